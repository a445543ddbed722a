//! Which variables can be reached by address.

use rustc_hash::FxHashSet;

use super::Defs;
use crate::ir::{Address, InstKind, Module, VarId};

/// The variables that the operand of some `address_of` may point into, in the order of their
/// declarations. Unlike the order of their ids, that is the same after a case is saved and read.
pub fn escaped_variables(module: &Module) -> Vec<VarId> {
    let mut escaped = FxHashSet::default();
    for function in module.functions.values().filter(|_| module.types.has_addresses()) {
        let mut pointers = Vec::new();
        function.for_each_inst(|_, _, inst| {
            if let InstKind::Address(Address::Of { pointer }) = inst.kind {
                pointers.push(pointer.value);
            }
        });
        if !pointers.is_empty() {
            escaped.extend(Defs::new(function).possible_roots(function, pointers));
        }
    }
    module.declared().filter(|var| escaped.contains(var)).collect()
}
