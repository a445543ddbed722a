//! Bytes that are saved as numbers, so that a person can read and type them.

use std::ops::{Deref, DerefMut};

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Little-endian bytes.
///
/// In JSON they are a list of typed runs, laid end to end with no padding:
/// `[{"f32": [0.5, 1]}, {"zeros": 8}, {"u32": [3]}]` is 20 bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Data(pub Vec<u8>);

/// Some numbers of one type.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Numbers {
    U8(Vec<u8>),
    U16(Vec<u16>),
    U32(Vec<u32>),
    U64(Vec<u64>),
    I8(Vec<i8>),
    I16(Vec<i16>),
    I32(Vec<i32>),
    I64(Vec<i64>),
    F16(Vec<f32>),
    F32(Vec<f32>),
    F64(Vec<f64>),
    /// This many zero bytes.
    Zeros(u32),
}

impl Data {
    /// The most bytes that data read from JSON may hold. A limit is needed because a short `zeros`
    /// entry can ask for gigabytes.
    const MAX_BYTES: usize = 256 << 20;

    /// Whether the words are likely to be floats: each is zero or of a usual size, and not all are zero.
    pub fn looks_like_floats(&self) -> bool {
        let words = self.as_chunks::<4>().0.iter();
        let mut others = words.filter(|&&word| word != [0; 4]).peekable();
        others.peek().is_some() && others.all(|&word| looks_like_float(word))
    }

    /// Guesses the type of each word. A wrong guess is only harder to read: the bytes are the same.
    fn numbers(&self) -> Vec<Numbers> {
        let (words, rest) = self.as_chunks::<4>();
        let is_zero = |word: &[u8; 4]| *word == [0; 4];
        let mut runs = Vec::new();
        for words in words.chunk_by(|a, b| is_zero(a) == is_zero(b)) {
            if words.len() > 4 && is_zero(&words[0]) {
                runs.push(Numbers::Zeros(4 * words.len() as u32));
                continue;
            }
            for &word in words {
                let (integer, float) = (u32::from_le_bytes(word), f32::from_le_bytes(word));
                let is_float = looks_like_float(word);
                match runs.last_mut() {
                    Some(Numbers::F32(run)) if is_float || integer == 0 => run.push(float),
                    Some(Numbers::U32(run)) if !is_float => run.push(integer),
                    _ if is_float => runs.push(Numbers::F32(vec![float])),
                    _ => runs.push(Numbers::U32(vec![integer])),
                }
            }
        }
        if !rest.is_empty() {
            runs.push(Numbers::U8(rest.to_vec()));
        }
        runs
    }

    fn append(&mut self, numbers: Numbers) {
        fn bytes<T, const N: usize>(run: Vec<T>, encode: fn(T) -> [u8; N]) -> Vec<u8> {
            run.into_iter().flat_map(encode).collect()
        }
        self.0.extend(match numbers {
            Numbers::U8(run) => run,
            Numbers::U16(run) => bytes(run, u16::to_le_bytes),
            Numbers::U32(run) => bytes(run, u32::to_le_bytes),
            Numbers::U64(run) => bytes(run, u64::to_le_bytes),
            Numbers::I8(run) => bytes(run, i8::to_le_bytes),
            Numbers::I16(run) => bytes(run, i16::to_le_bytes),
            Numbers::I32(run) => bytes(run, i32::to_le_bytes),
            Numbers::I64(run) => bytes(run, i64::to_le_bytes),
            Numbers::F16(run) => bytes(run, |value| half::f16::from_f32(value).to_le_bytes()),
            Numbers::F32(run) => bytes(run, f32::to_le_bytes),
            Numbers::F64(run) => bytes(run, f64::to_le_bytes),
            Numbers::Zeros(count) => vec![0; (count as usize).min(Self::MAX_BYTES + 1)],
        });
    }
}

fn looks_like_float(word: [u8; 4]) -> bool {
    (1e-6..1e6).contains(&f32::from_le_bytes(word).abs())
}

impl Serialize for Data {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            self.numbers().serialize(serializer)
        } else {
            self.0.serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return Vec::deserialize(deserializer).map(Self);
        }
        let mut data = Self::default();
        for numbers in Vec::<Numbers>::deserialize(deserializer)? {
            data.append(numbers);
            if data.len() > Self::MAX_BYTES {
                let limit = Self::MAX_BYTES >> 20;
                return Err(D::Error::custom(format!("the data is larger than {limit} MiB")));
            }
        }
        Ok(data)
    }
}

impl Deref for Data {
    type Target = Vec<u8>;

    fn deref(&self) -> &Vec<u8> {
        &self.0
    }
}

impl DerefMut for Data {
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.0
    }
}
