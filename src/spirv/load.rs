//! Reading a binary into rspirv's form, which can be disassembled.

use rspirv::binary::{self, Consumer, ParseAction, ParseResult};
use rspirv::dr::{self, Instruction, Loader, ModuleHeader};
use rspirv::spirv::Op;

/// Like [`dr::load_bytes`], which refuses a module that has an `OpExecutionModeId`.
pub fn load(bytes: &[u8]) -> ParseResult<dr::Module> {
    let mut consumer = WithModeIds { loader: Loader::new(), modes: Vec::new() };
    binary::parse_bytes(bytes, &mut consumer)?;
    let mut module = consumer.loader.module();
    module.execution_modes.append(&mut consumer.modes);
    Ok(module)
}

struct WithModeIds {
    loader: Loader,
    modes: Vec<Instruction>,
}

impl Consumer for WithModeIds {
    fn initialize(&mut self) -> ParseAction {
        self.loader.initialize()
    }

    fn finalize(&mut self) -> ParseAction {
        self.loader.finalize()
    }

    fn consume_header(&mut self, header: ModuleHeader) -> ParseAction {
        self.loader.consume_header(header)
    }

    fn consume_instruction(&mut self, inst: Instruction) -> ParseAction {
        if inst.class.opcode != Op::ExecutionModeId {
            return self.loader.consume_instruction(inst);
        }
        self.modes.push(inst);
        ParseAction::Continue
    }
}
