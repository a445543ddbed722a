//! Which variables can be reached by address.

use std::collections::BTreeSet;

use super::Defs;
use crate::ir::{Address, InstKind, Module, VarId};

/// The variables that the operand of some `address_of` may point into.
pub fn escaped_variables(module: &Module) -> BTreeSet<VarId> {
    let mut escaped = BTreeSet::new();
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
    escaped
}
