//! The types that a module may load, convert and store, but not compute with.
//!
//! `StorageBuffer16BitAccess` and its relatives allow 8-bit and 16-bit types without `Int8`, `Int16`
//! or `Float16`. There can then be no constant, undefined value or plain variable of such a type, or
//! of a composite that holds one.

use rspirv::spirv::{Capability, Op};
use rustc_hash::FxHashSet;

use crate::spirv::{Id, Module};

pub(super) fn types(module: &Module) -> FxHashSet<Id> {
    let capabilities = module.insts.iter().take_while(|inst| inst.op == Op::Capability);
    let capabilities: Vec<_> = capabilities.map(|inst| inst.word(0)).collect();
    let lacks = |capability: Capability| !capabilities.contains(&(capability as u32));
    let mut types = FxHashSet::default();
    for inst in module.insts.iter().take_while(|inst| inst.op != Op::Function) {
        let is_storage_only = match inst.op {
            Op::TypeInt if inst.word(0) == 8 => lacks(Capability::Int8),
            Op::TypeInt if inst.word(0) == 16 => lacks(Capability::Int16),
            Op::TypeFloat if inst.word(0) == 16 => lacks(Capability::Float16),
            // A struct that ends in a runtime array has no values either.
            Op::TypeRuntimeArray => true,
            Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeStruct => {
                inst.ids().any(|part| types.contains(&part))
            }
            _ => false,
        };
        if is_storage_only {
            types.insert(inst.id);
        }
    }
    types
}
