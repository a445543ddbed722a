//! Reading a binary into rspirv's form, which can be disassembled.

use rspirv::binary::{self, Consumer, ParseAction, ParseResult};
use rspirv::dr::{self, Instruction, Loader, ModuleHeader};
use rspirv::grammar::INSTRUCTION_TABLE;
use rspirv::spirv::Op;

/// Like [`dr::load_bytes`], which refuses a module that has an `OpExecutionModeId`, or an extended
/// instruction outside a function.
pub fn load(bytes: &[u8]) -> ParseResult<dr::Module> {
    let mut consumer = Lenient::default();
    binary::parse_bytes(bytes, &mut consumer)?;
    let mut module = consumer.loader.module();
    module.execution_modes.append(&mut consumer.modes);
    for inst in &mut module.types_global_values {
        // A real `OpUndef` has no operands.
        if inst.class.opcode == Op::Undef && !inst.operands.is_empty() {
            inst.class = INSTRUCTION_TABLE.get(Op::ExtInst);
        }
    }
    Ok(module)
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
