//! Which operations feed a store to a `precise` variable, and so behave as `exact`.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;

use super::Defs;
use crate::ir::{Function, InstKind, Mode, Scalar, SecondaryMap, Src, ValueId, Variables};

/// Tells which pointers and registers may lead into a `precise` variable.
pub(crate) struct Precise<'v> {
    variables: &'v Variables,
    /// The modes that have a `precise` variable. This is computed only when a pointer's variable is
    /// not known, as after a phi or select.
    modes: OnceCell<FxHashSet<Mode>>,
}

impl<'v> Precise<'v> {
    pub fn new(variables: &'v Variables) -> Self {
        Self { variables, modes: OnceCell::new() }
    }

    /// Whether `pointer` may lead into a `precise` variable.
    pub fn may_reach(&self, function: &Function, defs: &Defs, pointer: Src) -> bool {
        if let Some(root) = defs.root(function, pointer.value) {
            return self.variables[root].precise;
        }
        let precise = self.variables.values().filter(|variable| variable.precise);
        let modes = self.modes.get_or_init(|| precise.map(|variable| variable.mode).collect());
        modes.contains(&defs.pointer_type(pointer).mode.storage())
    }

    /// The registers that feed, through operations and phis, a store that may be `precise`.
    pub fn feeders(&self, function: &Function, defs: &Defs) -> SecondaryMap<ValueId, bool> {
        let mut worklist = Vec::new();
        function.for_each_inst(|_, _, inst| {
            if let InstKind::Store { pointer, value, .. } = inst.kind
                && self.may_reach(function, defs, pointer)
            {
                worklist.push(value.value);
            }
        });
        let mut feeders = SecondaryMap::<ValueId, bool>::new();
        while let Some(value) = worklist.pop() {
            let kind = defs.kind(function, value);
            if matches!(kind, InstKind::Alu(_) | InstKind::Phi(_)) && !feeders[value] {
                feeders[value] = true;
                kind.for_each_src(|src| worklist.push(src.value));
            }
        }
        feeders
    }
}

impl Function {
    /// Marks as `exact` the float operations that feed a store which may be `precise`, so that they
    /// stay exact once that store is gone. Says whether it marked any.
    pub(crate) fn mark_exact(&mut self, variables: &Variables) -> bool {
        if !variables.values().any(|variable| variable.precise) {
            return false;
        }
        let defs = Defs::new(self);
        let is_float = |value| {
            defs.value_type(value).data().and_then(|ty| ty.scalar()).is_some_and(Scalar::is_float)
        };
        let mut changed = false;
        for (value, &feeds) in Precise::new(variables).feeders(self, &defs).iter() {
            if feeds
                && let InstKind::Alu(alu) = &mut self.insts[defs.inst(value)].kind
                && !alu.exact
                && (is_float(value) || alu.operands.iter().any(|src| is_float(src.value)))
            {
                alu.exact = true;
                changed = true;
            }
        }
        changed
    }
}
