//! A whole shader.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use enumset::EnumSet;
use rustc_hash::FxHashSet;
use strum::{Display, EnumCount, EnumString, VariantArray};

use super::{
    BlockId, Function, InstId, InstKind, Spelling, TempId, Types, VarId, Variable, Variables,
};

/// A function in [`Module::functions`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(u32);
entity_impl!(FunctionId, "fn");

/// The pipeline stage that a shader runs in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display)]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    /// Workgroups of invocations.
    Compute {
        /// Invocations along x, y and z.
        workgroup_size: [u32; 3],
    },
    /// One invocation for each point drawn.
    Vertex,
    /// One invocation for each pixel of the target.
    Fragment,
}

impl Stage {
    /// One workgroup, one vertex or one quad.
    pub fn smallest_launch(self) -> [u32; 3] {
        if self == Self::Fragment { [2, 2, 1] } else { [1; 3] }
    }
}

/// A module-level list of variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumCount, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum List {
    /// Modes `uniform`, `ubo` and `ssbo`.
    Uniforms,
    /// Mode `shader_in`.
    Inputs,
    /// Mode `shader_out`.
    Outputs,
    /// Mode `shared`.
    Shared,
    /// Mode `shader_temp`.
    Globals,
    /// Mode `system_value`.
    SystemValues,
}

/// A place in a case that a message can point at. Each is one line of its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    /// The stage.
    Module,
    /// The launch size.
    Launch,
    /// A variable's declaration.
    Variable(VarId),
    /// The data that a case gives a variable.
    Input(VarId),
    /// A function's header.
    Function(FunctionId),
    /// A temp register's declaration.
    Temp(FunctionId, TempId),
    /// A construct, by its merge block: the line of its operand, or else its first line.
    Construct(FunctionId, BlockId),
    /// An instruction.
    Inst(FunctionId, InstId),
}

/// A shader. Its arena may hold variables that no list names any more.
#[derive(Clone, Debug, PartialEq)]
pub struct Module {
    /// The stage that it runs in.
    pub stage: Stage,
    /// Its aggregate types.
    pub types: Types,
    /// The arena of variables, locals and parameters included.
    pub variables: Variables,
    /// Its functions.
    pub functions: PrimaryMap<FunctionId, Function>,
    /// The function that each invocation runs.
    pub entry: FunctionId,
    /// How it is written.
    pub spelling: EnumSet<Spelling>,
    pub(super) lists: [Vec<VarId>; List::COUNT],
}

impl Module {
    /// A module with an empty entry point.
    pub fn new(stage: Stage) -> Self {
        let mut functions = PrimaryMap::new();
        Self {
            stage,
            types: Types::default(),
            variables: PrimaryMap::new(),
            entry: functions.push(Function::new("main")),
            functions,
            spelling: EnumSet::empty(),
            lists: Default::default(),
        }
    }

    /// The variables in one list.
    pub fn list(&self, list: List) -> &[VarId] {
        &self.lists[list as usize]
    }

    /// The variables in one list, to change it.
    pub fn list_mut(&mut self, list: List) -> &mut Vec<VarId> {
        &mut self.lists[list as usize]
    }

    /// The variables of every module-level list.
    pub fn listed(&self) -> impl Iterator<Item = VarId> {
        self.lists.iter().flatten().copied()
    }

    /// The variables of every module-level list, then each function's parameters and locals.
    pub fn declared(&self) -> impl Iterator<Item = VarId> {
        self.listed().chain(self.functions.values().flat_map(Function::variables))
    }

    /// Each resource with its binding. The resources are the uniforms and then, in a compute
    /// shader, the outputs. Resources that name no binding take the lowest free bindings, in order.
    /// An array of descriptors also takes those that follow its own, as it does in OpenGL and HLSL.
    pub fn bindings(&self) -> Vec<(VarId, u32)> {
        let is_compute = matches!(self.stage, Stage::Compute { .. });
        let outputs = if is_compute { self.list(List::Outputs) } else { &[] };
        let resources = self.list(List::Uniforms).iter().chain(outputs).copied();
        let range = |var: VarId, first: u32| {
            first
                ..first
                    .saturating_add(self.variables[var].descriptor_count().min(Variable::BINDINGS))
        };
        let named = |var: VarId| Some(range(var, self.variables[var].binding?));
        let taken: FxHashSet<u32> = resources.clone().filter_map(named).flatten().collect();
        let mut next = 0;
        let mut place = |var| {
            while range(var, next).any(|binding| taken.contains(&binding)) {
                next += 1;
            }
            let first = next;
            next = range(var, first).end;
            first
        };
        resources
            .map(|var| (var, self.variables[var].binding.unwrap_or_else(|| place(var))))
            .collect()
    }

    /// Adds a variable to the list for its mode. A local or parameter has no such list, so the
    /// caller must add it to its function.
    pub fn declare(&mut self, variable: Variable) -> VarId {
        let list = variable.mode.list();
        let id = self.variables.push(variable);
        if let Some(list) = list {
            self.list_mut(list).push(id);
        }
        id
    }

    /// Takes the variables that `keep` refuses out of every list of globals or locals.
    pub fn retain_variables(&mut self, mut keep: impl FnMut(VarId, &Variable) -> bool) {
        let locals = self.functions.values_mut().map(|function| &mut function.locals);
        for list in self.lists.iter_mut().chain(locals) {
            list.retain(|&id| keep(id, &self.variables[id]));
        }
    }

    /// Removes the functions that `keep` refuses, and renumbers the rest. No call to a removed
    /// function may remain.
    pub fn retain_functions(&mut self, mut keep: impl FnMut(FunctionId) -> bool) {
        let mut renamed = SecondaryMap::with_default(self.entry);
        for (id, function) in std::mem::take(&mut self.functions) {
            if id == self.entry || keep(id) {
                renamed[id] = self.functions.push(function);
            }
        }
        self.entry = renamed[self.entry];
        for function in self.functions.values_mut() {
            function.for_each_inst_mut(|inst| {
                if let InstKind::Call { callee, .. } = &mut inst.kind {
                    *callee = renamed[*callee];
                }
            });
        }
    }

    /// The size that findings report; see [`Function::instruction_count`].
    pub fn instruction_count(&self) -> usize {
        self.functions.values().map(Function::instruction_count).sum()
    }
}
