//! A case while it is being edited. Ids are not renumbered until the draft is finished.

use rustc_hash::{FxHashMap, FxHashSet};
use shadersmith::ir::analysis::{CallGraph, named_variables};
use shadersmith::ir::edit::{Keep, repair, splice, sweep, sweep_temps};
use shadersmith::ir::{
    BlockId, Builder, Case, Constant, Function, FunctionId, InstId, InstKind, SecondaryMap, Src,
    Substitution, Types, ValueId, VarId,
};
use shadersmith::validate;

use super::moves::stretches;
use super::{Candidate, passes};

pub(super) struct Draft<'a> {
    pub case: Case,
    /// The case before any edit.
    pub base: &'a Candidate,
    /// Whether to remove the instructions that the edits leave unused. A bug may need dead code.
    pub sweeps: bool,
    /// Whether jumps or constructs were edited.
    pub needs_repair: bool,
    /// Whether a pass rewrote the module, so that ids from `base` no longer apply.
    pub is_rewritten: bool,
    /// Whether to remove the functions that nothing called even before the edits.
    pub drops_orphans: bool,
    /// Whether to give every variable a starting value, because the edits may have removed its store.
    pub initializes: bool,
    /// The built-in passes to run after the edits.
    pub tidy: Vec<&'static str>,
    /// The constructs to remove, by merge block, and which part of each to keep.
    pub splices: FxHashMap<(FunctionId, BlockId), Keep>,
    substitutions: SecondaryMap<FunctionId, Substitution>,
    removed: FxHashSet<(FunctionId, InstId)>,
    /// Instructions to remove if they are unused. Other code that was already dead in `base` stays.
    released: FxHashSet<(FunctionId, InstId)>,
    released_variables: SecondaryMap<VarId, bool>,
}

impl<'a> Draft<'a> {
    pub fn new(base: &'a Candidate) -> Self {
        let (substitutions, removed, released, released_variables) = Default::default();
        Self {
            case: base.case.clone(),
            base,
            sweeps: true,
            needs_repair: false,
            is_rewritten: false,
            drops_orphans: false,
            initializes: false,
            tidy: Vec::new(),
            splices: FxHashMap::default(),
            substitutions,
            removed,
            released,
            released_variables,
        }
    }

    pub fn function(&mut self, id: FunctionId) -> &mut Function {
        &mut self.case.module.functions[id]
    }

    pub fn kind(&mut self, function: FunctionId, inst: InstId) -> &mut InstKind {
        &mut self.function(function).insts[inst].kind
    }

    /// Removes an instruction. Whatever reads its result reads zero.
    pub fn remove(&mut self, function: FunctionId, inst: InstId) {
        if self.function(function).insts[inst].dest.is_some() {
            *self.kind(function, inst) = InstKind::Undef;
            self.release(function, inst);
        } else {
            self.needs_repair |= matches!(self.kind(function, inst), InstKind::Jump(_));
            self.removed.insert((function, inst));
        }
    }

    /// Allows an unused instruction to be removed, even if it was dead before the edits.
    pub fn release(&mut self, function: FunctionId, inst: InstId) {
        self.released.insert((function, inst));
    }

    /// Allows an unused variable to be removed, even if it was unused before the edits.
    pub fn release_variable(&mut self, var: VarId) {
        self.released_variables[var] = true;
    }

    /// Makes the uses of `value` read `src`, unless `src` is itself to be replaced by `value`.
    pub fn replace(&mut self, function: FunctionId, value: ValueId, src: Src) {
        let substitution = &mut self.substitutions[function];
        let src = substitution.resolve(src);
        if src.value != value && !substitution.contains(value) {
            substitution.insert(value, src);
            self.remove(function, self.base.defs(function).inst(value));
        }
    }

    /// Applies the edits, and gives the resulting candidate if it is valid.
    pub fn finish(mut self) -> Option<Candidate> {
        if !self.is_rewritten {
            for id in self.case.module.functions.keys() {
                self.settle(id);
            }
        }
        let module = &mut self.case.module;
        if self.initializes {
            stretches::initialize(module);
        }
        if !self.tidy.is_empty() {
            validate::module(module).ok()?;
            for name in &self.tidy {
                passes::run(name, module);
            }
            for function in module.functions.values_mut() {
                sweep(function, |_, inst| inst.kind.has_effect());
            }
        }
        // A function or variable that was already unused stays, because the bug may need it. The
        // move "remove unused declarations" tries the case without it.
        let base = &self.base.case.module;
        let (old_calls, new_calls) = (CallGraph::new(base), CallGraph::new(module));
        if self.drops_orphans || base.functions.keys().all(|id| old_calls.is_reachable(id)) {
            module.retain_functions(|id| new_calls.is_reachable(id));
        }
        let (was_named, is_named) = (named_variables(base), named_variables(module));
        let stays =
            |var| base.variables.is_valid(var) && !was_named[var] && !self.released_variables[var];
        module.retain_variables(|var, _| is_named[var] || stays(var));
        let listed: FxHashSet<_> = module.listed().collect();
        self.case.data.retain(|var, _| listed.contains(var));

        validate::case(&self.case).ok()?;
        Some(Candidate::new(self.case, self.base.semantics))
    }

    /// Carries out the edits that were noted for a function, and tidies up after them.
    fn settle(&mut self, id: FunctionId) {
        let Self { case, base, substitutions, removed, released, splices, .. } = self;
        let function = &mut case.module.functions[id];
        function.substitute(&substitutions[id]);
        function.retain_insts(|inst, _| !removed.contains(&(id, inst)));
        for block in function.blocks_in_order() {
            function.move_phis_first(block);
        }
        if !splices.is_empty() {
            splice(function, |construct| splices.get(&(id, construct.merge)).copied());
        }
        if self.needs_repair {
            repair(function);
        }
        zero_new_undefs(function, &base.case.module.functions[id], &case.module.types);
        // Code that was already dead stays, because the bug may need it.
        let stays =
            |inst| (!self.sweeps || base.is_dead(id, inst)) && !released.contains(&(id, inst));
        sweep(function, |inst_id, inst| inst.kind.has_effect() || stays(inst_id));
        sweep_temps(function);
    }
}

/// Turns each `undef` that the edits made into zero. As poison, it would most likely make the
/// candidate undefined.
fn zero_new_undefs(function: &mut Function, original: &Function, types: &Types) {
    for (id, inst) in function.insts.iter_mut() {
        let is_new = original.insts.get(id).is_none_or(|old| old.kind != InstKind::Undef);
        let ty = inst
            .dest
            .and_then(|dest| dest.ty.data())
            .filter(|ty| ty.scalar().is_some() || ty.is_aggregate());
        if is_new
            && inst.kind == InstKind::Undef
            && let Some(ty) = ty
        {
            let lanes = types.lane_count(ty);
            inst.kind = InstKind::Const(Constant::from_elem(0, lanes as usize));
        }
    }
}

/// A builder just before `inst`, which is in `block`. If `inst` is a phi, the builder is just after
/// the block's phis.
pub(super) fn before(function: &mut Function, block: BlockId, inst: InstId) -> Builder<'_> {
    let position = function.blocks[block].insts.iter().position(|&other| other == inst);
    let position = position.unwrap_or(0).max(function.phis(block).len());
    Builder::at(function, block, position)
}
