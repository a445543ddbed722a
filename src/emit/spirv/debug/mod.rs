//! Debug information, as front ends write it.
//!
//! A case has no source text, so lines are simply counted. They are `OpLine` instructions, unless the
//! module is spelled `debug_info`. Such a module describes its types, variables, functions and scopes
//! with `NonSemantic.Shader.DebugInfo.100`, and has `DebugLine` in place of `OpLine`.

mod function;
mod types;

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op, SourceLanguage};
use rustc_hash::FxHashMap;

use super::flavour::Flavour;
use super::function::FunctionWriter;
use super::version::Version;
use super::writer::{Id, Writer, ids, instruction, operands};
use crate::ir::Spelling;

const FILE_NAME: &str = "shader.glsl";

/// Values of `DebugInfoFlags`.
const IS_PUBLIC: u32 = 3;
const IS_LOCAL: u32 = 4;
const IS_DEFINITION: u32 = 8;

/// The debug information that a module has so far.
#[derive(Default)]
pub(super) struct DebugInfo {
    /// The last line that was given out.
    line: u32,
    strings: FxHashMap<String, Id>,
    /// The description of each SPIR-V type.
    types: FxHashMap<Id, Id>,
    /// The imported instructions, the `DebugSource` and the `DebugCompilationUnit`. They are 0 unless
    /// the module is spelled `debug_info`.
    set: Id,
    source: Id,
    unit: Id,
}

impl Writer<'_> {
    /// Makes the module one that describes itself, from the next function on.
    pub fn start_debug_info(&mut self) {
        self.require_extension("SPV_KHR_non_semantic_info", Version::V1_6);
        self.debug.set = self.id();
        let name = operands!["NonSemantic.Shader.DebugInfo.100"];
        let import = instruction(Op::ExtInstImport, None, Some(self.debug.set), name);
        self.module.ext_inst_imports.push(import);
        let file = self.string(FILE_NAME);
        self.debug.source = self.describe(DebugOp::DebugSource, &[file]);
        let [version, dwarf, language] = [1, 4, SourceLanguage::GLSL as u32].map(|n| self.index(n));
        let unit = [version, dwarf, self.debug.source, language];
        self.debug.unit = self.describe(DebugOp::DebugCompilationUnit, &unit);
    }

    /// Names the source file if any line refers to it, and describes the global variables.
    pub fn finish_debug_info(&mut self) {
        if let Some(&file) = self.debug.strings.get(FILE_NAME) {
            let operands = match self.flavour {
                Flavour::Shader => operands![SourceLanguage::GLSL, 450u32, file],
                Flavour::Kernel => operands![SourceLanguage::Unknown, 0u32, file],
            };
            self.module.debug_string_source.push(instruction(Op::Source, None, None, operands));
        }
        if !self.has_debug_info() {
            return;
        }
        let declarations = self.module.types_global_values.iter();
        let variables: Vec<_> =
            declarations.filter(|inst| inst.class.opcode == Op::Variable).cloned().collect();
        for variable in &variables {
            let Some((id, [name, ty])) = self.name_and_type(variable) else { continue };
            let ([source, line, column], flags) = (self.position(), self.index(IS_DEFINITION));
            let args = [name, ty, source, line, column, self.debug.unit, name, id, flags];
            self.describe(DebugOp::DebugGlobalVariable, &args);
        }
    }

    fn has_debug_info(&self) -> bool {
        self.debug.set != Id::default()
    }

    fn string(&mut self, text: &str) -> Id {
        if let Some(&id) = self.debug.strings.get(text) {
            return id;
        }
        let id = self.id();
        let string = instruction(Op::String, None, Some(id), operands![text]);
        self.module.debug_string_source.push(string);
        self.debug.strings.insert(text.into(), id);
        id
    }

    /// The debug name of an id, as an `OpString`.
    fn name_string(&mut self, id: Id) -> Option<Id> {
        let names = |inst: &&Instruction| inst.operands[0] == id.into();
        let name = self.module.debug_names.iter().rfind(names)?.operands.get(1)?.clone();
        let Operand::LiteralString(name) = name else { return None };
        Some(self.string(&name))
    }

    /// A variable or pointer parameter, with its name and the description of what it holds. One that
    /// has no name is a temporary, which front ends do not describe.
    fn name_and_type(&mut self, variable: &Instruction) -> Option<(Id, [Id; 2])> {
        let id = Id(variable.result_id?);
        let pointer = self.declaration(Id(variable.result_type?))?;
        let pointee =
            pointer.operands.get(1).filter(|_| pointer.class.opcode == Op::TypePointer)?;
        let pointee = Id(pointee.id_ref_any()?);
        Some((id, [self.name_string(id)?, self.debug_type(pointee)]))
    }

    fn next_line(&mut self) -> u32 {
        self.debug.line += 1;
        self.debug.line
    }

    /// The source, line and column of a new declaration.
    fn position(&mut self) -> [Id; 3] {
        let line = self.next_line();
        [self.debug.source, self.index(line), self.index(0)]
    }

    /// The result type and operands of a debug instruction.
    fn debug_operands(&mut self, op: DebugOp, args: &[Id]) -> (Id, Vec<Operand>) {
        let mut operands = operands![self.debug.set, op as u32];
        operands.extend(ids(args.iter().copied()));
        (self.intern(Op::TypeVoid, None, operands![]), operands)
    }

    /// Adds a debug instruction outside functions, unless it is already there.
    fn describe(&mut self, op: DebugOp, args: &[Id]) -> Id {
        let (void, operands) = self.debug_operands(op, args);
        self.intern(Op::ExtInst, Some(void), operands)
    }

    /// A debug instruction for a block.
    fn note(&mut self, op: DebugOp, args: &[Id]) -> Instruction {
        let (void, operands) = self.debug_operands(op, args);
        instruction(Op::ExtInst, Some(void), Some(self.id()), operands)
    }
}

impl FunctionWriter<'_, '_> {
    /// Starts a new line, or leaves the last one, if the instruction being emitted is spelled so.
    pub fn mark_line(&mut self) {
        if self.is_spelled(Spelling::Line) {
            let operands = operands![self.writer.string(FILE_NAME), self.writer.next_line(), 0u32];
            self.effect(Op::Line, operands);
        } else if self.is_spelled(Spelling::NoLine) {
            self.effect(Op::NoLine, operands![]);
        }
    }
}
