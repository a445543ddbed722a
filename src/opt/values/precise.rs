//! Finds the operations that feed a store to a `precise` variable, and so behave as `exact`.

use crate::ir::{
    Alu, Defs, Function, InstKind, PrimaryMap, Scalar, SecondaryMap, ValueId, VarId, Variable,
};

/// Marks as `exact` the float operations that feed any store which may reach a `precise` variable.
/// Says whether it marked any.
pub fn mark_exact(function: &mut Function, variables: &PrimaryMap<VarId, Variable>) -> bool {
    if !variables.values().any(|variable| variable.precise) {
        return false;
    }
    let defs = Defs::new(function);
    let feeders = feeders(function, &defs, variables);
    let mut changed = false;
    function.for_each_inst_mut(|inst| {
        if let (Some(dest), InstKind::Alu(alu)) = (inst.dest, &mut inst.kind)
            && feeders[dest.id]
            && !alu.exact
            && works_on_floats(alu, dest.id, &defs)
        {
            alu.exact = true;
            changed = true;
        }
    });
    changed
}

/// The registers that feed, through operations and phis, a store that may be `precise`.
pub(crate) fn feeders(
    function: &Function,
    defs: &Defs,
    variables: &PrimaryMap<VarId, Variable>,
) -> SecondaryMap<ValueId, bool> {
    let stores = PreciseStores::new(variables);
    let mut pending = Vec::new();
    function.for_each_inst(|_, _, inst| {
        if let InstKind::Store { pointer, value, .. } = inst.kind
            && stores.may_go_through(function, defs, pointer.value)
        {
            pending.push(value.value);
        }
    });
    let mut feeders = SecondaryMap::new();
    while let Some(value) = pending.pop() {
        let kind = defs.kind(function, value);
        if matches!(kind, InstKind::Alu(_) | InstKind::Phi(_))
            && !std::mem::replace(&mut feeders[value], true)
        {
            kind.for_each_src(|src| pending.push(src.value));
        }
    }
    feeders
}

/// Tells which pointers may lead into a `precise` variable.
pub(crate) struct PreciseStores<'v> {
    variables: &'v PrimaryMap<VarId, Variable>,
    /// One bit for each mode that has such a variable.
    modes: u32,
}

impl<'v> PreciseStores<'v> {
    pub(crate) fn new(variables: &'v PrimaryMap<VarId, Variable>) -> Self {
        let precise = variables.values().filter(|variable| variable.precise);
        let modes = precise.fold(0, |modes, variable| modes | 1 << variable.mode as u32);
        Self { variables, modes }
    }

    pub(crate) fn may_go_through(
        &self,
        function: &Function,
        defs: &Defs,
        pointer: ValueId,
    ) -> bool {
        let ty = defs.value_type(pointer).pointer();
        ty.is_some_and(|ty| self.modes >> ty.mode.storage() as u32 & 1 == 1)
            && defs.root(function, pointer).is_none_or(|root| self.variables[root].precise)
    }
}

/// Whether an operation takes or gives floats, so that `exact` means something on it.
pub(super) fn works_on_floats(alu: &Alu, result: ValueId, defs: &Defs) -> bool {
    let registers = alu.operands.iter().map(|src| src.value).chain([result]);
    registers.filter_map(|value| defs.value_type(value).data()?.scalar()).any(Scalar::is_float)
}
