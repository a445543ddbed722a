//! SPIR-V has no precise variables, only operations that may not be contracted.

use cranelift_entity::SecondaryMap;

use crate::ir::{Defs, InstKind, Module, Src, ValueId};

/// Marks as `exact` the operations that may feed a store to a `precise` variable.
pub(super) fn mark_exact(module: &mut Module) {
    let precise = module.variables.values().filter(|variable| variable.precise);
    let mut modes: Vec<_> = precise.map(|variable| variable.mode).collect();
    modes.sort_unstable();
    modes.dedup();
    for function in module.functions.values_mut().filter(|_| !modes.is_empty()) {
        let defs = Defs::new(function);
        let may_be_precise = |pointer: Src| match defs.root(function, pointer.value) {
            Some(var) => module.variables[var].precise,
            None => (defs.value_type(pointer.value).pointer())
                .is_some_and(|pointer| modes.contains(&pointer.mode.storage())),
        };
        let mut pending = Vec::new();
        function.for_each_inst(|_, _, inst| match inst.kind {
            InstKind::Store { pointer, value, .. } if may_be_precise(pointer) => {
                pending.push(value.value);
            }
            _ => {}
        });
        let mut seen = SecondaryMap::<ValueId, bool>::new();
        while let Some(value) = pending.pop() {
            let kind = &mut function.insts[defs.inst(value)].kind;
            if let InstKind::Alu(alu) = kind {
                alu.exact = true;
            }
            let feeds = matches!(kind, InstKind::Alu(_) | InstKind::Phi(_));
            if feeds && !std::mem::replace(&mut seen[value], true) {
                kind.for_each_src(|src| pending.push(src.value));
            }
        }
    }
}
