//! Finding the source lines that a reduced module came from.
//!
//! A reduction removes debug information first. But each instruction keeps its serial number as it
//! is edited and moved, and that leads back to the same instruction in the input.

use std::collections::BTreeSet;

use rspirv::spirv::Op;
use rustc_hash::FxHashSet;
use shadersmith::spirv::{Id, Inst, Module};

/// The name of the instruction set, less its version.
const DEBUG_INFO_SET: &str = "NonSemantic.Shader.DebugInfo.";
const DEBUG_LINE: u32 = 103;
const DEBUG_NO_LINE: u32 = 104;

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceLine {
    /// The file's name, as the compiler recorded it.
    pub file: String,
    /// The line's number, from 1.
    pub line: u32,
}

/// The lines that the code of `reduced` was compiled from, by the `OpLine` and `DebugLine`
/// instructions of `input`, which it must have been reduced from in this process.
pub fn source_lines(input: &Module, reduced: &Module) -> BTreeSet<SourceLine> {
    // Every function has labels, branches and a return, so their lines would say nothing.
    let is_telling =
        |inst: &Inst| !matches!(inst.op, Op::Label | Op::Branch | Op::Return | Op::Variable);
    let left: FxHashSet<_> =
        reduced.code().filter(|(_, inst)| is_telling(inst)).map(|(_, inst)| inst.serial).collect();
    let (mut lines, mut current) = (BTreeSet::new(), None);
    for (_, inst) in input.code() {
        match (inst.op, debug_opcode(input, inst)) {
            (Op::Line, _) => current = Some((inst.word(0), inst.word(1))),
            (_, Some(DEBUG_LINE)) => current = debug_line(input, inst),
            (Op::NoLine | Op::Label, _) | (_, Some(DEBUG_NO_LINE)) => current = None,
            _ if left.contains(&inst.serial) => {
                if let Some((file, line)) = current.filter(|&(_, line)| line > 0) {
                    let file = input.def(file).map_or(String::new(), |name| name.string(0));
                    lines.insert(SourceLine { file, line });
                }
            }
            _ => {}
        }
    }
    lines
}

fn debug_opcode(module: &Module, inst: &Inst) -> Option<u32> {
    let set = module.def(inst.ids().next().filter(|_| inst.op == Op::ExtInst)?)?;
    set.string(0).starts_with(DEBUG_INFO_SET).then(|| inst.word(1))
}

/// The file's name and the first line of a `DebugLine`, whose operands are a `DebugSource` and constants.
fn debug_line(module: &Module, inst: &Inst) -> Option<(Id, u32)> {
    let operand = |index: usize| module.def(inst.operands.get(index)?.word());
    Some((operand(2)?.operands.get(2)?.word(), operand(3)?.operands.first()?.word()))
}
