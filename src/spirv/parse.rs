//! Reading a binary by the grammar. What the grammar does not cover is carried as opaque words.

use std::sync::LazyLock;

use rspirv::dr;
use rspirv::grammar::{self, LogicalOperand, OperandKind as Kind, OperandQuantifier};
use rspirv::spirv::{self, Op};
use rustc_hash::FxHashMap;

use super::inst::{Id, Inst, Operand};
use super::module::{Header, Module};

const HEADER_WORDS: usize = 5;

/// The most bytes that a module may have.
pub const MAX_BYTES: usize = 64 << 20;

/// Why bytes are not a SPIR-V module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it all")]
pub enum ParseError {
    #[error("it is empty")]
    Empty,
    #[error("it does not start with the SPIR-V magic number")]
    NotSpirv,
    #[error("it is larger than the limit of {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("it is truncated: its {0} bytes are not a whole number of words")]
    PartialWord(usize),
    #[error("it is truncated inside its header")]
    ShortHeader,
    #[error("it is truncated: the instruction at byte {at} has {needs} words, but {left} are left")]
    ShortInstruction { at: usize, needs: usize, left: usize },
    #[error("it is truncated: nothing follows its header")]
    OnlyHeader,
    #[error("it is truncated inside its last function")]
    OpenFunction,
    #[error("the instruction at byte {0} has a word count of 0")]
    EmptyInstruction(usize),
}

/// Whether bytes start as a module does, in either byte order.
fn has_magic_number(bytes: &[u8]) -> bool {
    let magic = spirv::MAGIC_NUMBER;
    bytes.starts_with(&magic.to_le_bytes()) || bytes.starts_with(&magic.to_be_bytes())
}

impl Module {
    /// Reads a module in either byte order. It need not be valid.
    pub fn parse(bytes: &[u8]) -> Result<Self, ParseError> {
        let (words, is_big_endian) = words(bytes)?;
        let mut module = Self::from_words(&words)?;
        module.header.is_big_endian = is_big_endian;
        Ok(module)
    }

    /// Reads a module from the words that a compiler gives. It need not be valid.
    pub fn from_words(words: &[u32]) -> Result<Self, ParseError> {
        match words.first() {
            None => return Err(ParseError::Empty),
            Some(&first) if first != spirv::MAGIC_NUMBER => return Err(ParseError::NotSpirv),
            Some(_) if size_of_val(words) > MAX_BYTES => return Err(ParseError::TooLarge),
            Some(_) => {}
        }
        let Some((&[_, version, generator, bound, schema], mut rest)) =
            words.split_first_chunk::<HEADER_WORDS>()
        else {
            return Err(ParseError::ShortHeader);
        };
        let (mut context, mut insts) = (Context::default(), Vec::with_capacity(words.len() / 4));
        while let [first, ..] = rest {
            let (at, needs, left) =
                (4 * (words.len() - rest.len()), *first as usize >> 16, rest.len());
            if needs == 0 {
                return Err(ParseError::EmptyInstruction(at));
            } else if needs > left {
                return Err(ParseError::ShortInstruction { at, needs, left });
            }
            insts.push(context.read(*first as u16, &rest[1..needs]));
            rest = &rest[needs..];
        }
        let last_bound =
            insts.iter().rfind(|inst| matches!(inst.op, Op::Function | Op::FunctionEnd));
        if insts.is_empty() {
            return Err(ParseError::OnlyHeader);
        } else if last_bound.is_some_and(|inst| inst.op == Op::Function) {
            return Err(ParseError::OpenFunction);
        }
        Ok(Self::new(
            Header { version, generator, bound, schema, is_big_endian: false, serials: 0 },
            insts,
        ))
    }
}

fn words(bytes: &[u8]) -> Result<(Vec<u32>, bool), ParseError> {
    let (words, remainder) = bytes.as_chunks::<4>();
    if bytes.is_empty() {
        Err(ParseError::Empty)
    } else if !has_magic_number(bytes) {
        Err(ParseError::NotSpirv)
    } else if bytes.len() > MAX_BYTES {
        Err(ParseError::TooLarge)
    } else if !remainder.is_empty() {
        Err(ParseError::PartialWord(bytes.len()))
    } else {
        let is_big_endian = words[0] == spirv::MAGIC_NUMBER.to_be_bytes();
        let read = if is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        Ok((words.iter().copied().map(read).collect(), is_big_endian))
    }
}

/// What the grammar says of an opcode.
pub fn grammar_of(opcode: u32) -> Option<&'static grammar::Instruction<'static>> {
    static TABLE: LazyLock<FxHashMap<u32, &grammar::Instruction<'_>>> = LazyLock::new(|| {
        grammar::INSTRUCTION_TABLE.iter().map(|row| (row.opcode as u32, row)).collect()
    });
    TABLE.get(&opcode).copied()
}

/// What earlier instructions say about the layout of later ones.
#[derive(Default)]
struct Context {
    /// How many words a literal takes, by the id of an integer type or of a value of that type.
    literal_words: FxHashMap<Id, usize>,
    set_names: FxHashMap<Id, String>,
}

impl Context {
    fn read(&mut self, opcode: u16, words: &[u32]) -> Inst {
        let inst = self.read_known(opcode, words).unwrap_or_else(|| {
            let operands = words.iter().copied().map(Operand::Opaque).collect();
            Inst { opcode, operands, ..Inst::new(Op::Nop, 0, 0, &[]) }
        });
        if inst.op == Op::TypeInt {
            self.literal_words.insert(inst.id, inst.word(0).div_ceil(32) as usize);
        } else if inst.op == Op::ExtInstImport {
            self.set_names.insert(inst.id, inst.string(0));
        } else if let Some(&words) = self.literal_words.get(&inst.ty) {
            self.literal_words.insert(inst.id, words);
        }
        inst
    }

    fn read_known(&self, opcode: u16, words: &[u32]) -> Option<Inst> {
        let grammar = grammar_of(opcode.into())?;
        let mut reader =
            Reader { context: self, words, inst: Inst::new(grammar.opcode, 0, 0, &[]) };
        reader.operands(grammar.operands)?;
        reader.rest(Operand::Opaque);
        Some(reader.inst)
    }
}

/// Reads one instruction. Its methods give `None` if words are missing.
struct Reader<'a> {
    context: &'a Context,
    words: &'a [u32],
    inst: Inst,
}

impl Reader<'_> {
    fn operands(&mut self, operands: &[LogicalOperand]) -> Option<()> {
        for operand in operands {
            let (least, most) = match operand.quantifier {
                OperandQuantifier::One => (1, 1),
                OperandQuantifier::ZeroOrOne => (0, 1),
                OperandQuantifier::ZeroOrMore => (0, usize::MAX),
            };
            for count in 0..most {
                if count >= least && self.words.is_empty() {
                    break;
                }
                self.operand(operand.kind)?;
            }
        }
        Some(())
    }

    fn operand(&mut self, kind: Kind) -> Option<()> {
        match kind {
            Kind::IdResultType => self.inst.ty = self.result()?,
            Kind::IdResult => self.inst.id = self.result()?,
            Kind::IdRef | Kind::IdScope | Kind::IdMemorySemantics => _ = self.take(Operand::Id)?,
            Kind::LiteralString => {
                while !self.take(Operand::Literal)?.to_le_bytes().contains(&0) {}
            }
            Kind::LiteralContextDependentNumber => {
                self.take(Operand::Literal)?;
                self.rest(Operand::Literal);
            }
            Kind::PairIdRefIdRef => _ = (self.take(Operand::Id)?, self.take(Operand::Id)?),
            Kind::PairIdRefLiteralInteger => {
                _ = (self.take(Operand::Id)?, self.take(Operand::Literal)?);
            }
            Kind::PairLiteralIntegerIdRef => {
                for _ in 0..*self.context.literal_words.get(&self.inst.word(0))? {
                    self.take(Operand::Literal)?;
                }
                self.take(Operand::Id)?;
            }
            Kind::LiteralSpecConstantOpInteger => {
                let inner = grammar_of(self.take(Operand::Literal)?)?;
                self.operands(inner.operands.get(2..).filter(|_| inner.opcode != self.inst.op)?)?;
            }
            Kind::LiteralExtInstInteger => {
                let number = self.take(Operand::Literal)?;
                let set = self.context.set_names.get(&self.inst.word(0));
                self.operands(set.and_then(|set| extended_operands(set, number)).unwrap_or(&[]))?;
            }
            _ => match parameters(kind, self.take(Operand::Literal)?) {
                Some(parameters) => self.operands(&parameters)?,
                None => self.rest(Operand::Opaque),
            },
        }
        Some(())
    }

    fn result(&mut self) -> Option<Id> {
        self.words.split_off_first().copied().filter(|&id| id != 0)
    }

    fn take(&mut self, operand: fn(u32) -> Operand) -> Option<u32> {
        let &word = self.words.split_off_first()?;
        self.inst.operands.push(operand(word));
        Some(word)
    }

    fn rest(&mut self, operand: fn(u32) -> Operand) {
        while self.take(operand).is_some() {}
    }
}

/// The operands of an extended instruction, in the few sets where not all of them are ids.
fn extended_operands(set: &str, number: u32) -> Option<&'static [LogicalOperand]> {
    let table = match set {
        "OpenCL.std" => &grammar::OPENCL_STD_100_INSTRUCTION_TABLE,
        "OpenCL.DebugInfo.100" => &grammar::OPENCL_DEBUGINFO_100_INSTRUCTION_TABLE,
        "DebugInfo" => &grammar::DEBUGINFO_INSTRUCTION_TABLE,
        _ => return None,
    };
    Some(table.lookup_opcode(number)?.operands)
}

/// The operands that follow an enumerant; `None` if the grammar does not know it.
fn parameters(kind: Kind, word: u32) -> Option<Vec<LogicalOperand>> {
    use dr::Operand as Known;
    let flag: fn(u32) -> Option<Known> = match kind {
        Kind::Decoration => {
            return Some(
                Known::Decoration(spirv::Decoration::from_u32(word)?).additional_operands(),
            );
        }
        Kind::ExecutionMode => {
            let mode = spirv::ExecutionMode::from_u32(word)?;
            return Some(Known::ExecutionMode(mode).additional_operands());
        }
        Kind::ImageOperands => |bit| spirv::ImageOperands::from_bits(bit).map(Known::ImageOperands),
        Kind::LoopControl => |bit| spirv::LoopControl::from_bits(bit).map(Known::LoopControl),
        Kind::MemoryAccess => |bit| spirv::MemoryAccess::from_bits(bit).map(Known::MemoryAccess),
        Kind::TensorOperands => {
            |bit| spirv::TensorOperands::from_bits(bit).map(Known::TensorOperands)
        }
        Kind::TensorAddressingOperands => |bit| {
            spirv::TensorAddressingOperands::from_bits(bit).map(Known::TensorAddressingOperands)
        },
        _ => return Some(Vec::new()),
    };
    // A mask's parameters come in the order of its bits.
    let bits = (0..u32::BITS).map(|shift| word & 1 << shift).filter(|&bit| bit != 0);
    let each = bits.map(|bit| Some(flag(bit)?.additional_operands()));
    Some(each.collect::<Option<Vec<_>>>()?.concat())
}
