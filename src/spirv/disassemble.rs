//! A module as text that `spirv-as` assembles to the same instructions.
//!
//! rspirv spells the operands. Its own text names no ids, and cannot always be assembled: it writes
//! 16-bit floats, NaNs, specialization constants and strings in ways that `spirv-as` misreads.

use rspirv::binary::{Disassemble, ParseResult};
use rspirv::dr::{Instruction, Operand};
use rspirv::grammar::{GLSL_STD_450_INSTRUCTION_TABLE, OPENCL_STD_100_INSTRUCTION_TABLE};
use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{At, Id};
use crate::ir::Scalar;

/// The width of the column of result ids, which is that of `spirv-dis`.
const ID_WIDTH: usize = 12;

/// An id keeps its number if its name would be longer than this, as that of a nested type may be.
const MAX_NAME: usize = 64;

/// The text of a binary. Ids are named after their debug names, types and values.
pub fn disassemble(bytes: &[u8]) -> ParseResult<String> {
    listing(bytes, None)
}

/// As [`disassemble`], with a comment of one line after the instruction at a position.
pub fn disassemble_with_note(bytes: &[u8], at: At, note: &str) -> ParseResult<String> {
    listing(bytes, Some((at, note)))
}

fn listing(bytes: &[u8], note: Option<(At, &str)>) -> ParseResult<String> {
    let module = super::load(bytes)?;
    let mut printer = Printer::default();
    for inst in module.all_inst_iter() {
        printer.note(inst);
    }
    let mut text = String::from("; SPIR-V\n");
    if let Some((major, minor)) = module.header.as_ref().map(|header| header.version()) {
        text += &format!("; Version: {major}.{minor}\n");
    }
    for (at, inst) in module.all_inst_iter().enumerate() {
        text += &printer.line(inst);
        if let Some((_, note)) = note.filter(|&(noted, _)| noted == at) {
            text += &format!(" ; {note}");
        }
        text.push('\n');
    }
    Ok(text)
}

#[derive(Default)]
struct Printer<'m> {
    definitions: FxHashMap<Id, &'m Instruction>,
    names: FxHashMap<Id, String>,
    taken: FxHashSet<String>,
}

impl<'m> Printer<'m> {
    fn note(&mut self, inst: &'m Instruction) {
        if let (Op::Name, [Operand::IdRef(id), Operand::LiteralString(name)]) =
            (inst.class.opcode, &inst.operands[..])
        {
            self.give_name(*id, name);
        } else if let Some(id) = inst.result_id {
            self.definitions.insert(id, inst);
            if let Some(name) = self.natural_name(inst) {
                self.give_name(id, &name);
            }
        }
    }

    /// The name that says what a type or constant is.
    fn natural_name(&self, inst: &Instruction) -> Option<String> {
        let operand = |index: usize| match inst.operands.get(index)? {
            Operand::IdRef(id) => Some(self.name(*id)),
            other => Some(other.to_string()),
        };
        Some(match inst.class.opcode {
            Op::TypeVoid => "void".into(),
            Op::TypeBool => "bool".into(),
            Op::TypeInt | Op::TypeFloat => type_name(self.scalar(inst.result_id?)?).into(),
            Op::TypeVector => format!("v{}{}", operand(1)?, operand(0)?),
            Op::TypeMatrix => format!("mat{}{}", operand(1)?, operand(0)?),
            Op::TypeArray => format!("_arr_{}_{}", operand(0)?, operand(1)?),
            Op::TypeRuntimeArray => format!("_runtimearr_{}", operand(0)?),
            Op::TypeStruct => format!("_struct_{}", inst.result_id?),
            Op::TypePointer => format!("_ptr_{}_{}", operand(0)?, operand(1)?),
            Op::ConstantTrue => "true".into(),
            Op::ConstantFalse => "false".into(),
            Op::Constant => {
                let value = self.operand(inst, inst.operands.first()?).replace('-', "n");
                format!("{}_{value}", self.name(inst.result_type?))
            }
            _ => return None,
        })
    }

    fn give_name(&mut self, id: Id, wanted: &str) {
        if wanted.is_empty() || wanted.len() > MAX_NAME || self.names.contains_key(&id) {
            return;
        }
        let mut name = wanted.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        // Numbers are the names of the ids that have no other.
        if name.starts_with(|c: char| c.is_ascii_digit()) {
            name.insert(0, '_');
        }
        while !self.taken.insert(name.clone()) {
            name += &format!("_{id}");
        }
        self.names.insert(id, name);
    }

    fn name(&self, id: Id) -> String {
        self.names.get(&id).map_or_else(|| id.to_string(), String::clone)
    }

    fn line(&self, inst: &Instruction) -> String {
        let result = inst.result_id.map(|id| format!("%{}", self.name(id)));
        let equals = if result.is_some() { '=' } else { ' ' };
        let mut line =
            format!("{:>ID_WIDTH$} {equals} Op{}", result.unwrap_or_default(), inst.class.opname);
        for operand in inst.result_type.map(Operand::IdRef).iter().chain(&inst.operands) {
            line += &format!(" {}", self.operand(inst, operand));
        }
        line
    }

    fn operand(&self, inst: &Instruction, operand: &Operand) -> String {
        let first = || self.definitions.get(&inst.operands.first()?.id_ref_any()?).copied();
        let number = |bits: u64| {
            let ty = match inst.class.opcode {
                Op::Constant | Op::SpecConstant => inst.result_type,
                Op::Switch => first().and_then(|selector| selector.result_type),
                _ => None,
            };
            literal(ty.and_then(|ty| self.scalar(ty)).unwrap_or(Scalar::U64), bits)
        };
        match *operand {
            Operand::IdRef(id) | Operand::IdScope(id) | Operand::IdMemorySemantics(id) => {
                format!("%{}", self.name(id))
            }
            Operand::LiteralBit32(bits) => number(bits.into()),
            Operand::LiteralBit64(bits) => number(bits),
            Operand::LiteralString(ref text) => {
                format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
            }
            Operand::LiteralExtInstInteger(number) => match first().map(|set| &set.operands[..]) {
                Some([Operand::LiteralString(set)]) => extended_instruction(set, number),
                _ => number.to_string(),
            },
            _ => operand.disassemble(),
        }
    }

    fn scalar(&self, ty: Id) -> Option<Scalar> {
        use Operand::LiteralBit32 as Word;
        let inst = self.definitions.get(&ty)?;
        let (kind, bits) = match (inst.class.opcode, &inst.operands[..]) {
            (Op::TypeInt, &[Word(bits), Word(0)]) => (Scalar::UNSIGNED, bits),
            (Op::TypeInt, &[Word(bits), _]) => (Scalar::SIGNED, bits),
            (Op::TypeFloat, &[Word(bits)]) => (Scalar::FLOATS, bits),
            _ => return None,
        };
        kind.iter().find(|scalar| scalar.bits() == bits)
    }
}

/// After `!`, the assembler takes a word as it is.
fn literal(scalar: Scalar, word: u64) -> String {
    let bits = word & scalar.mask();
    if !scalar.is_float() {
        return if scalar.is_signed() {
            scalar.sign_extend(bits).to_string()
        } else {
            bits.to_string()
        };
    }
    let value = scalar.decode_float(bits);
    let text = match scalar {
        Scalar::F64 if bits == 0 || value.is_normal() => format!("{value:?}"),
        Scalar::F64 => return format!("!{:#x} !{:#x}", bits as u32, bits >> 32),
        _ if bits == 0 || (value as f32).is_normal() => format!("{:?}", value as f32),
        _ => return format!("!{bits:#x}"),
    };
    text.strip_suffix(".0").unwrap_or(&text).into()
}

fn extended_instruction(set: &str, number: u32) -> String {
    let known = match set {
        "GLSL.std.450" => GLSL_STD_450_INSTRUCTION_TABLE.lookup_opcode(number),
        "OpenCL.std" => OPENCL_STD_100_INSTRUCTION_TABLE.lookup_opcode(number),
        // The assembler takes a plain number only in these sets.
        _ if set.starts_with("NonSemantic.") => return number.to_string(),
        _ => None,
    };
    known.map_or_else(|| format!("!{number}"), |inst| inst.opname.into())
}

/// The names that `spirv-dis` gives.
fn type_name(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Bool => "bool",
        Scalar::I8 => "char",
        Scalar::I16 => "short",
        Scalar::I32 => "int",
        Scalar::I64 => "long",
        Scalar::U8 => "uchar",
        Scalar::U16 => "ushort",
        Scalar::U32 => "uint",
        Scalar::U64 => "ulong",
        Scalar::F16 => "half",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
    }
}
