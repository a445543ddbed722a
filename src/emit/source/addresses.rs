//! Deciding which addresses a language can keep: GLSL's buffer references, and WGSL's pointers as
//! parameters. The rest are lowered to integers.

use std::collections::BTreeSet;

use super::tree::Language;
use crate::emit::Interface;
use crate::emit::lower::{AddressUses, Derivation};
use crate::ir::analysis::{CallGraph, for_each_named_variable};
use crate::ir::{
    Address, Defs, Feature, Function, InstKind, Layout, Mode, Module, Profile, SecondaryMap, Type,
    VarId,
};

/// The kinds of storage whose addresses are kept.
pub(super) fn kept(
    module: &Module,
    interface: &Interface,
    profile: &Profile,
    language: &Language,
) -> Vec<Mode> {
    let is_referenced = |&var: &VarId| {
        let variable = &module.variables[var];
        interface
            .resource(var)
            .is_some_and(|resource| interface.addressed.contains(&resource.binding))
            && variable.buffer_layout() == Layout::Std430
            && !variable.precise
    };
    let (all, mut kept) = (AddressUses::of(module), Vec::new());
    let are_parameters = |storage| {
        all.get(&storage).is_none_or(|uses| {
            language.by_reference && uses.are_only_parameters() && suits_wgsl(module, storage)
        })
    };
    for (&storage, uses) in &all {
        let is_kept = match storage {
            Mode::Ssbo => {
                profile.features.is_superset(Feature::BufferAddresses | Feature::Int64)
                    && uses
                        .derivations
                        .is_subset(Derivation::Address | Derivation::Cast | Derivation::Matrix)
                    && !uses.roots.is_empty()
                    && uses.roots.iter().all(is_referenced)
            }
            Mode::FunctionTemp => are_parameters(storage),
            // Lowering the addresses of locals inlines calls, which turns parameters into variables.
            Mode::ShaderTemp => are_parameters(storage) && are_parameters(Mode::FunctionTemp),
            _ => false,
        };
        kept.extend(is_kept.then_some(storage));
    }
    kept
}

/// Whether addresses that are only parameters obey WGSL's further rules. No call may reach one
/// variable in two ways. And no variable holds a pointer, so each must be in scope where it is used.
fn suits_wgsl(module: &Module, storage: Mode) -> bool {
    let is_address = |ty: Option<Type>| {
        ty.and_then(|ty| module.types.target(ty)).is_some_and(|target| target.mode == storage)
    };
    let mut named = SecondaryMap::<_, BTreeSet<VarId>>::new();
    let mut suits = true;
    for &id in CallGraph::new(module).callees_first() {
        let (function, mut own) = (&module.functions[id], BTreeSet::new());
        let (defs, entry) = (Defs::new(function), function.body.entry);
        for_each_named_variable(function, |var| _ = own.insert(var));
        function.for_each_inst(|block, _, inst| {
            let mut reached = BTreeSet::new();
            if let InstKind::Call { callee, .. } = inst.kind {
                reached.clone_from(&named[callee]);
                own.extend(&reached);
            }
            for src in
                inst.kind.srcs().into_iter().filter(|&src| is_address(defs.src_type(src).data()))
            {
                let is_target = matches!(inst.kind, InstKind::Address(Address::Target { .. }));
                let home = if is_target { entry } else { defs.block(src.value) };
                suits &= (home == block || home == entry && !is_target)
                    && origin(function, &defs, defs.kind(function, src.value))
                        .is_some_and(|var| reached.insert(var));
            }
        });
        named[id] = own;
    }
    suits
}

/// The variable that an address is of, or the parameter that it came in.
fn origin(function: &Function, defs: &Defs, address: &InstKind) -> Option<VarId> {
    let (InstKind::Address(Address::Of { pointer }) | InstKind::Load { pointer }) = *address else {
        return None;
    };
    defs.whole_variable(function, pointer.value)
}
