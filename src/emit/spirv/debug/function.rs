//! The description of a function: its scopes, its variables and its named values.
//!
//! It is added to the function's finished blocks, so the code that writes them knows nothing of it.

use std::mem::take;

use rspirv::dr::{Block, Instruction};
use rspirv::spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{IS_LOCAL, IS_PUBLIC};
use crate::emit::spirv::function::FunctionWriter;
use crate::emit::spirv::writer::{Id, Writer};
use crate::ir::{Region, Spelling};

/// A value of `DebugOperation`.
const DEREF: u32 = 0;

/// A function or a lexical block.
#[derive(Clone, Copy)]
struct Scope {
    id: Id,
    /// Where the function that it belongs to was inlined, if it was.
    inlined_at: Option<Id>,
    /// The index of the scope around it. An outer scope has a lower index, and the function has 0.
    parent: usize,
}

/// What is known of the function being described.
struct Description {
    scopes: Vec<Scope>,
    /// The index of the scope that starts or resumes at each label where the scope changes.
    changes: FxHashMap<Id, usize>,
    /// For each scope, the instructions that go at its start.
    declarations: FxHashMap<usize, Vec<Instruction>>,
    /// The pointers whose stores are reported, each with its debug variable and its indices in that.
    watched: FxHashMap<Id, (Id, Vec<Id>)>,
    /// The results that get a debug variable of their own.
    named: FxHashSet<Id>,
    /// The operands of the last `DebugLine`, unless a `DebugNoLine` has followed it.
    line: Option<[Id; 5]>,
}

impl FunctionWriter<'_, '_> {
    /// Describes the function `id`, of type `ty`, if the module has debug information.
    pub fn describe(&mut self, id: Id, ty: Id, parameters: &[Instruction]) {
        if !self.writer.has_debug_info() {
            return;
        }
        let name = self.writer.name_string(id).unwrap_or_else(|| self.writer.string("main"));
        let function = self.writer.debug_function(name, ty);
        if self.is_entry {
            let [compiler, arguments] = ["shadersmith", ""].map(|text| self.writer.string(text));
            let args = [function, self.writer.debug.unit, compiler, arguments];
            self.writer.describe(DebugOp::DebugEntryPoint, &args);
        }
        let definition = self.writer.note(DebugOp::DebugFunctionDefinition, &[function, id]);
        let mut description = Description {
            scopes: vec![Scope { id: function, inlined_at: None, parent: 0 }],
            changes: FxHashMap::default(),
            declarations: [(0, vec![definition])].into_iter().collect(),
            watched: FxHashMap::default(),
            named: FxHashSet::default(),
            line: None,
        };
        self.nest(&self.function.body, 0, &mut description);
        self.describe_variables(parameters, &mut description);
        self.function.for_each_inst(|_, _, inst| {
            let dest = inst.dest.filter(|_| inst.spelling.contains(Spelling::DebugValue));
            description.named.extend(dest.map(|dest| self.values[dest.id]));
        });
        let scopes = description.block_scopes(&self.blocks);
        for (block, scope) in self.blocks.iter_mut().zip(scopes) {
            description.annotate(self.writer, block, scope);
        }
    }

    /// Makes the scopes within a region whose own scope is `outer`.
    fn nest(&mut self, region: &Region, outer: usize, description: &mut Description) {
        for construct in &region.constructs {
            for inner in construct.kind.regions() {
                let (around, next) = (description.scopes[outer], description.scopes.len());
                if construct.spelling.contains(Spelling::Inlined) {
                    description.scopes.push(self.writer.inlined_function(around, outer));
                } else if construct.spelling.contains(Spelling::Scope) {
                    let [source, line, column] = self.writer.position();
                    let args = [source, line, column, around.id];
                    let id = self.writer.describe(DebugOp::DebugLexicalBlock, &args);
                    description.scopes.push(Scope { id, parent: outer, ..around });
                }
                let scope = if description.scopes.len() > next { next } else { outer };
                description.changes.insert(self.flow.label(inner.entry), scope);
                self.nest(inner, scope, description);
            }
            description.changes.insert(self.flow.label(construct.merge), outer);
        }
    }

    /// Declares each parameter at the start of the function, and each local at the start of the
    /// innermost scope that holds all of its uses.
    fn describe_variables(&mut self, parameters: &[Instruction], description: &mut Description) {
        let homes = description.common_scopes(&self.blocks);
        let is_variable = |inst: &&Instruction| inst.class.opcode == Op::Variable;
        let locals = self.blocks[0].instructions.iter().take_while(is_variable);
        let definitions: FxHashMap<_, _> =
            locals.chain(parameters).filter_map(|inst| Some((Id(inst.result_id?), inst))).collect();
        let writer = &mut *self.writer;
        for (number, var) in (1..).zip(self.function.variables()) {
            let id = self.locals.get(&var).filter(|id| !self.address_parameters.contains(id));
            let definition = id.and_then(|id| definitions.get(id));
            let Some((id, [name, ty])) = definition.and_then(|inst| writer.name_and_type(inst))
            else {
                continue;
            };
            let argument = (number as usize <= self.function.params.len()).then_some(number);
            let home = homes.get(&id).filter(|_| argument.is_none()).copied().unwrap_or(0);
            let variable = writer.local_variable(name, ty, description.scopes[home], argument);
            let spelling = self.globals.module.variables[var].spelling;
            let declaration = if spelling.contains(Spelling::DebugValue) {
                description.watched.insert(id, (variable, Vec::new()));
                continue;
            } else if spelling.contains(Spelling::DebugDeref) {
                let deref = writer.index(DEREF);
                let deref = writer.describe(DebugOp::DebugOperation, &[deref]);
                let expression = writer.describe(DebugOp::DebugExpression, &[deref]);
                writer.note(DebugOp::DebugValue, &[variable, id, expression])
            } else {
                let expression = writer.describe(DebugOp::DebugExpression, &[]);
                writer.note(DebugOp::DebugDeclare, &[variable, id, expression])
            };
            description.declarations.entry(home).or_default().push(declaration);
        }
    }
}

impl Description {
    /// The scope of each block. One that starts no region and merges none stays in the scope of the
    /// block before it.
    fn block_scopes(&self, blocks: &[Block]) -> Vec<usize> {
        let (mut scopes, mut scope) = (Vec::new(), 0);
        for block in blocks {
            let change = block.label_id().and_then(|label| self.changes.get(&Id(label)));
            scope = change.copied().unwrap_or(scope);
            scopes.push(scope);
        }
        scopes
    }

    /// For each id that the blocks use, the innermost scope that holds all of its uses.
    fn common_scopes(&self, blocks: &[Block]) -> FxHashMap<Id, usize> {
        let mut common = FxHashMap::default();
        for (block, scope) in blocks.iter().zip(self.block_scopes(blocks)) {
            let operands = block.instructions.iter().flat_map(|inst| &inst.operands);
            for id in operands.filter_map(|operand| operand.id_ref_any()) {
                let (known, mut other) = (common.entry(Id(id)).or_insert(scope), scope);
                while *known != other {
                    let inner = if *known > other { &mut *known } else { &mut other };
                    *inner = self.scopes[*inner].parent;
                }
            }
        }
        common
    }

    /// Adds the debug instructions of one block. A scope and a line both end with their block, so
    /// each block states them again. They may not come before its phis or variables.
    fn annotate(&mut self, writer: &mut Writer, block: &mut Block, index: usize) {
        let scope = self.scopes[index];
        let leads = |inst: &&Instruction| matches!(inst.class.opcode, Op::Phi | Op::Variable);
        let mut code = take(&mut block.instructions);
        let rest = code.split_off(code.iter().take_while(leads).count());
        let phi_values: Vec<_> =
            code.iter().filter_map(|phi| self.value(writer, phi, scope)).collect();
        let args: Vec<_> = [scope.id].into_iter().chain(scope.inlined_at).collect();
        code.push(writer.note(DebugOp::DebugScope, &args));
        code.extend(self.line.map(|line| writer.note(DebugOp::DebugLine, &line)));
        code.extend(self.declarations.remove(&index).unwrap_or_default());
        code.extend(phi_values);
        for inst in rest {
            match inst.class.opcode {
                Op::Line => {
                    let line = writer.index(inst.operands[1].unwrap_literal_bit32());
                    let column = writer.index(0);
                    let args = self.line.insert([writer.debug.source, line, line, column, column]);
                    code.push(writer.note(DebugOp::DebugLine, args));
                }
                Op::NoLine => {
                    self.line = None;
                    code.push(writer.note(DebugOp::DebugNoLine, &[]));
                }
                _ => {
                    let value = self.value(writer, &inst, scope);
                    code.push(inst);
                    code.extend(value);
                }
            }
        }
        block.instructions = code;
    }

    /// The `DebugValue` that follows an instruction, if one does.
    fn value(
        &mut self,
        writer: &mut Writer,
        inst: &Instruction,
        scope: Scope,
    ) -> Option<Instruction> {
        let operand = |index: usize| Id(inst.operands[index].unwrap_id_ref());
        let (variable, value, indices) = match inst.class.opcode {
            Op::AccessChain | Op::InBoundsAccessChain => {
                let (variable, mut indices) = self.watched.get(&operand(0))?.clone();
                indices.extend((1..inst.operands.len()).map(operand));
                if indices.iter().all(|&index| writer.constant_word(index).is_some()) {
                    self.watched.insert(Id(inst.result_id?), (variable, indices));
                }
                return None;
            }
            Op::Store => {
                let (variable, indices) = self.watched.get(&operand(0))?;
                (*variable, operand(1), &indices[..])
            }
            _ => {
                let id = Id(inst.result_id?);
                let ty = Id(inst.result_type.filter(|_| self.named.contains(&id))?);
                let (name, ty) = (writer.string(&format!("v{}", id.0)), writer.debug_type(ty));
                (writer.local_variable(name, ty, scope, None), id, &[][..])
            }
        };
        let own = [variable, value, writer.describe(DebugOp::DebugExpression, &[])];
        Some(writer.note(DebugOp::DebugValue, &[&own, indices].concat()))
    }
}

impl Writer<'_> {
    fn debug_function(&mut self, name: Id, ty: Id) -> Id {
        let (ty, flags) = (self.debug_type(ty), self.index(IS_PUBLIC));
        let [source, line, column] = self.position();
        let args = [name, ty, source, line, column, self.debug.unit, name, flags, line];
        self.describe(DebugOp::DebugFunction, &args)
    }

    /// The scope of a function that has no code but what was inlined into `caller`, whose index is
    /// `parent`.
    fn inlined_function(&mut self, caller: Scope, parent: usize) -> Scope {
        let void = self.intern(Op::TypeVoid, None, Vec::new());
        let ty = self.intern(Op::TypeFunction, None, vec![void.into()]);
        let name = self.string(&format!("inlined{}", self.debug.line));
        let (id, [_, line, _]) = (self.debug_function(name, ty), self.position());
        let args: Vec<_> = [line, caller.id].into_iter().chain(caller.inlined_at).collect();
        Scope { id, inlined_at: Some(self.describe(DebugOp::DebugInlinedAt, &args)), parent }
    }

    /// Describes a local variable, or the parameter with this number.
    fn local_variable(&mut self, name: Id, ty: Id, scope: Scope, argument: Option<u32>) -> Id {
        let [source, line, column] = self.position();
        let mut args = vec![name, ty, source, line, column, scope.id, self.index(IS_LOCAL)];
        args.extend(argument.map(|number| self.index(number)));
        self.describe(DebugOp::DebugLocalVariable, &args)
    }
}
