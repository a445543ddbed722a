//! Just enough of an assembler for the modules in these tests, so that they need no outside tool.

use std::collections::HashMap;
use std::str::FromStr;

use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::{self, MAGIC_NUMBER};
use shadersmith::spirv::Module;

fn named<T: FromStr>(name: &str, number: fn(T) -> u32) -> Option<u32> {
    name.parse().ok().map(number)
}

/// The number of an enumerant. The opcode says which kind it is, where names are shared.
fn enumerant(opcode: &str, name: &str) -> Option<u32> {
    let of_instruction =
        || INSTRUCTION_TABLE.iter().find(|row| row.opname == name).map(|row| row.opcode as u32);
    match (opcode, name) {
        (_, "None" | "PackedVectorFormat4x8Bit") => Some(0),
        (_, "Aligned" | "Lod") => Some(2),
        ("Capability", _) => named(name, |x: spirv::Capability| x as u32),
        ("EntryPoint", _) => named(name, |x: spirv::ExecutionModel| x as u32),
        ("ExecutionMode", _) => named(name, |x: spirv::ExecutionMode| x as u32),
        ("ExtInst", _) => (0..100).find(|&n| {
            spirv::GlslStd450Op::from_u32(n).is_some_and(|op| format!("{op:?}") == name)
        }),
        ("SpecConstantOp", _) => of_instruction(),
        ("MemoryModel", _) => named(name, |x: spirv::AddressingModel| x as u32)
            .or(named(name, |x: spirv::MemoryModel| x as u32)),
        ("Decorate" | "MemberDecorate", _) => named(name, |x: spirv::Decoration| x as u32)
            .or(named(name, |x: spirv::BuiltIn| x as u32)),
        ("TypeImage", _) => named(&format!("Dim{name}"), |x: spirv::Dim| x as u32)
            .or(named(name, |x: spirv::ImageFormat| x as u32)),
        _ => named(name, |x: spirv::StorageClass| x as u32)
            .or(named(name, |x: spirv::GroupOperation| x as u32)),
    }
}

/// Assembles SPIR-V 1.6. Strings have no spaces, and the float type is called `%f`.
pub fn assemble(text: &str) -> Module {
    let (mut words, mut ids) = (vec![MAGIC_NUMBER, 0x1_0600, 0, 0, 0], HashMap::new());
    for line in text.lines().filter(|line| !line.is_empty()) {
        let mut tokens: Vec<&str> = line.split_whitespace().filter(|&token| token != "=").collect();
        let result = tokens[0].starts_with('%').then(|| tokens.remove(0));
        let opcode = tokens.remove(0).strip_prefix("Op").unwrap();
        let row = INSTRUCTION_TABLE
            .iter()
            .find(|row| row.opname == opcode)
            .unwrap_or_else(|| panic!("{line}"));
        if let Some(result) = result {
            tokens.insert(usize::from(row.operands[0].kind == OperandKind::IdResultType), result);
        }
        let start = words.len();
        words.push(row.opcode as u32);
        for &token in &tokens {
            let next = ids.len() as u32 + 1;
            if token.starts_with('%') {
                words.push(*ids.entry(token).or_insert(next));
            } else if token.starts_with('"') {
                let mut bytes = token.trim_matches('"').as_bytes().to_vec();
                bytes.resize(bytes.len() / 4 * 4 + 4, 0);
                words.extend(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
            } else if opcode == "Constant" && tokens[0] == "%f" {
                words.push(token.parse::<f32>().unwrap().to_bits());
            } else if let Ok(number) = token.parse::<i64>() {
                words.push(number as u32);
                // A number this large takes two words. Only the case values of a 64-bit switch need
                // that.
                if number > u32::MAX.into() {
                    words.push((number >> 32) as u32);
                }
            } else {
                words.push(enumerant(opcode, token).unwrap_or_else(|| panic!("{token} in {line}")));
            }
        }
        words[start] |= ((words.len() - start) as u32) << 16;
    }
    words[3] = ids.len() as u32 + 1;
    Module::from_words(&words).unwrap()
}
