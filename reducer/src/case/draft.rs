//! A case while it is being edited. Ids stay as they were until it is finished.

use rustc_hash::FxHashSet;
use shadersmith::ir::{
    BlockId, Builder, Case, Constant, Function, FunctionId, InstId, InstKind, SecondaryMap, Src,
    Substitution, Types, ValueId, VarId,
};
use shadersmith::opt::{Builtin, Context, Pass, ssa};
use shadersmith::validate;

use super::{Candidate, sweep};

pub(super) struct Draft<'a> {
    pub case: Case,
    /// The case before any edit.
    pub base: &'a Candidate,
    /// Whether to remove the instructions that the edits leave unused. A bug may need dead code.
    pub sweeps: bool,
    /// Whether jumps or constructs were edited.
    pub needs_repair: bool,
    /// Whether a pass rewrote the module, so that the base's ids mean nothing in it.
    pub is_rewritten: bool,
    /// Whether to remove the functions that nothing called even before the edits.
    pub drops_orphans: bool,
    /// Passes that tidy up after the edits.
    pub tidy: &'static [&'static Builtin],
    substitutions: SecondaryMap<FunctionId, Substitution>,
    removed: FxHashSet<(FunctionId, InstId)>,
    /// Dead instructions that need not be kept.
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
            tidy: &[],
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

    /// Lets an instruction go if nothing needs it, even if it was dead before.
    pub fn release(&mut self, function: FunctionId, inst: InstId) {
        self.released.insert((function, inst));
    }

    /// Lets a variable go that was unused before.
    pub fn release_variable(&mut self, var: VarId) {
        self.released_variables[var] = true;
    }

    /// Makes the uses of `value` read `src`, unless that would go round in a circle.
    pub fn replace(&mut self, function: FunctionId, value: ValueId, src: Src) {
        let substitution = &mut self.substitutions[function];
        let src = substitution.resolve(src);
        if src.value != value && !substitution.contains(value) {
            substitution.insert(value, src);
            self.remove(function, self.base.defs(function).inst(value));
        }
    }

    /// The candidate, if it is valid.
    pub fn finish(mut self) -> Option<Candidate> {
        if !self.is_rewritten {
            self.case.module.functions.keys().for_each(|id| self.settle(id));
        }
        let module = &mut self.case.module;
        if !self.tidy.is_empty() {
            validate::module(module).ok()?;
            self.tidy.iter().for_each(|pass| _ = pass.run(module, &mut Context::default()));
            module
                .functions
                .values_mut()
                .for_each(|function| sweep::instructions(function, |_| false));
        }
        // What was already unused stays: it has moves of its own, because the bug may need it.
        let base = &self.base.case.module;
        let (was_called, is_called) = (sweep::called(base), sweep::called(module));
        if self.drops_orphans || base.functions.keys().all(|id| was_called[id]) {
            module.retain_functions(|id| is_called[id]);
        }
        let (was_named, is_named) = (sweep::named(base), sweep::named(module));
        let stays =
            |var| base.variables.is_valid(var) && !was_named[var] && !self.released_variables[var];
        module.retain_variables(|var, _| is_named[var] || stays(var));
        let listed: FxHashSet<_> = module.listed().collect();
        self.case.data.retain(|var, _| listed.contains(var));

        validate::case(&self.case).ok()?;
        Some(Candidate::new(self.case, self.base.semantics))
    }

    fn settle(&mut self, id: FunctionId) {
        let Self { case, base, substitutions, removed, released, .. } = self;
        let function = &mut case.module.functions[id];
        function.substitute(&substitutions[id]);
        function.retain_insts(|inst, _| !removed.contains(&(id, inst)));
        for block in function.blocks.values_mut() {
            block.insts.sort_by_key(|&inst| !function.insts[inst].kind.is_phi());
        }
        if self.needs_repair {
            ssa::repair(function);
        }
        zero_new_undefs(function, &base.case.module.functions[id]);
        sweep::instructions(function, |inst| {
            (!self.sweeps || base.liveness().is_dead(id, inst)) && !released.contains(&(id, inst))
        });
        sweep::temps(function);
    }
}

/// Poison would soon be undefined behaviour, and the candidate refused.
fn zero_new_undefs(function: &mut Function, original: &Function) {
    for (id, inst) in &mut function.insts {
        let is_new = original.insts.get(id).is_none_or(|old| old.kind != InstKind::Undef);
        let ty = inst.dest.and_then(|dest| dest.ty.data()).filter(|ty| ty.scalar().is_some());
        if let (true, InstKind::Undef, Some(ty)) = (is_new, &inst.kind, ty) {
            let lanes = Types::default().lane_count(ty);
            inst.kind = InstKind::Const(Constant::from_elem(0, lanes as usize));
        }
    }
}

/// A cursor just before `inst`, which is in `block`, or after the phis if it is one.
pub(super) fn before(function: &mut Function, block: BlockId, inst: InstId) -> Builder<'_> {
    let position = function.blocks[block].insts.iter().position(|&other| other == inst);
    let position = position.unwrap_or(0).max(function.phis(block).len());
    Builder::at(function, block, position)
}
