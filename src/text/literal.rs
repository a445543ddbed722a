//! Lanes as text. Hexadecimal always gives raw bits.

use std::fmt;

use crate::ir::Scalar;

/// Spells one lane, so that it reads back as the same bits.
pub fn lane(scalar: Scalar, bits: u64) -> impl fmt::Display {
    fmt::from_fn(move |f| match scalar {
        _ if bits > scalar.mask() => write!(f, "{bits:#x}"),
        Scalar::Bool => write!(f, "{}", bits == 1),
        _ if scalar.is_signed() => write!(f, "{}", scalar.sign_extend(bits)),
        _ if scalar.is_int() && bits <= 0xffff => write!(f, "{bits}"),
        _ if scalar.is_int() || scalar.decode_float(bits).is_nan() => write!(f, "{bits:#x}"),
        Scalar::F64 => write!(f, "{:?}", scalar.decode_float(bits)),
        _ => write!(f, "{:?}", scalar.decode_float(bits) as f32),
    })
}

/// The bits that `text` spells; `None` if it is no value of this type.
pub(super) fn read(scalar: Scalar, text: &str) -> Option<u64> {
    if let Some(digits) = text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        return u64::from_str_radix(digits, 16).ok();
    }
    let bits = match scalar {
        Scalar::Bool => text.parse::<bool>().ok()?.into(),
        Scalar::F32 => text.parse::<f32>().ok()?.to_bits().into(),
        Scalar::F16 | Scalar::F64 => scalar.encode_float(text.parse().ok()?),
        _ if scalar.is_signed() => {
            let value = text.parse().ok()?;
            Some(scalar.encode_int(value)).filter(|&bits| scalar.sign_extend(bits) == value)?
        }
        _ => text.parse().ok().filter(|&bits| bits <= scalar.mask())?,
    };
    let overflowed = scalar.is_float()
        && scalar.decode_float(bits).is_infinite()
        && text.contains(|c: char| c.is_ascii_digit());
    (!overflowed).then_some(bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_reads_back() {
        for bits in 0..=0xffff {
            assert_eq!(read(Scalar::F16, &lane(Scalar::F16, bits).to_string()), Some(bits));
        }
    }

    #[test]
    fn values_out_of_range_are_refused() {
        assert_eq!(read(Scalar::I8, "-128"), Some(0x80));
        for (scalar, text) in [(Scalar::I8, "128"), (Scalar::U8, "-1"), (Scalar::F16, "70000")] {
            assert_eq!(read(scalar, text), None);
        }
    }
}
