//! Reading a binary into rspirv's form, which can be disassembled.
//!
//! rspirv refuses three things that are valid. Each is given to it as an instruction that it does
//! take, or is kept from it, and is put right afterwards.

use rspirv::binary::{self, Consumer, ParseAction, ParseResult};
use rspirv::dr::{self, Instruction, Loader, ModuleHeader, Operand};
use rspirv::grammar::INSTRUCTION_TABLE;
use rspirv::spirv::Op;
use rustc_hash::FxHashMap;

/// The bytes before the first instruction.
const HEADER: usize = 20;

/// Like [`dr::load_bytes`], which refuses a module that has an `OpExecutionModeId`, an extended
/// instruction outside a function, or an `OpSpecConstantOp` with several literals.
pub fn load(bytes: &[u8]) -> ParseResult<dr::Module> {
    let (mut bytes, mut consumer) = (bytes.to_vec(), Lenient::default());
    let operations = disguise_operations(&mut bytes);
    binary::parse_bytes(&bytes, &mut consumer)?;
    let mut module = consumer.loader.module();
    module.execution_modes.append(&mut consumer.modes);
    for inst in &mut module.types_global_values {
        // A real `OpUndef` has no operands.
        if inst.class.opcode == Op::Undef && !inst.operands.is_empty() {
            inst.class = INSTRUCTION_TABLE.get(Op::ExtInst);
        } else if let Some(&op) = inst.result_id.and_then(|id| operations.get(&id)) {
            restore_operation(inst, op);
        }
    }
    Ok(module)
}

/// Makes an `OpSpecConstantComposite`, which takes any number of words, of each `OpSpecConstantOp`
/// that may have several literals. Gives their operations by their result ids.
fn disguise_operations(bytes: &mut [u8]) -> FxHashMap<u32, Op> {
    let mut operations = FxHashMap::default();
    let mut words = bytes.get_mut(HEADER..).unwrap_or_default().as_chunks_mut::<4>().0;
    while let Some(&first) = words.first() {
        let first = u32::from_le_bytes(first);
        let Some(inst) = words.split_off_mut(..(first as usize >> 16).max(1)) else { break };
        if let [opcode, _, id, inner, ..] = inst
            && first & 0xffff == Op::SpecConstantOp as u32
            && let Some(op @ (Op::VectorShuffle | Op::CompositeExtract | Op::CompositeInsert)) =
                Op::from_u32(u32::from_le_bytes(*inner))
        {
            *opcode = (first & !0xffff | Op::SpecConstantComposite as u32).to_le_bytes();
            operations.insert(u32::from_le_bytes(*id), op);
        }
    }
    operations
}

fn restore_operation(inst: &mut Instruction, op: Op) {
    let ids = if op == Op::CompositeExtract { 1 } else { 2 };
    inst.class = INSTRUCTION_TABLE.get(Op::SpecConstantOp);
    for (index, operand) in inst.operands.iter_mut().enumerate() {
        match *operand {
            _ if index == 0 => *operand = Operand::LiteralSpecConstantOpInteger(op),
            Operand::IdRef(word) if index > ids => *operand = Operand::LiteralBit32(word),
            _ => {}
        }
    }
}

#[derive(Default)]
struct Lenient {
    loader: Loader,
    modes: Vec<Instruction>,
    is_past_globals: bool,
}

impl Consumer for Lenient {
    fn initialize(&mut self) -> ParseAction {
        self.loader.initialize()
    }

    fn finalize(&mut self) -> ParseAction {
        self.loader.finalize()
    }

    fn consume_header(&mut self, header: ModuleHeader) -> ParseAction {
        self.loader.consume_header(header)
    }

    fn consume_instruction(&mut self, mut inst: Instruction) -> ParseAction {
        match inst.class.opcode {
            Op::ExecutionModeId => {
                self.modes.push(inst);
                return ParseAction::Continue;
            }
            Op::Function => self.is_past_globals = true,
            // The loader keeps an `OpUndef` in its place among the globals.
            Op::ExtInst if !self.is_past_globals => inst.class = INSTRUCTION_TABLE.get(Op::Undef),
            _ => {}
        }
        self.loader.consume_instruction(inst)
    }
}
