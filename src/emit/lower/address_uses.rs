//! How a module uses the addresses of each kind of storage, which decides whether a target can keep
//! them as pointers.

use std::collections::BTreeMap;

use enumset::EnumSet;

use super::points_to::{Derivation, PointsTo};
use crate::ir::{Address, Defs, Direction, Function, InstKind, Mode, Module, Type, VarId};

/// All that a module does with the addresses of one kind of storage.
#[derive(Debug, Default)]
pub(in crate::emit) struct AddressUses {
    /// What went into the pointers that they are made of, and the pointers that are made of them.
    pub derivations: EnumSet<Derivation>,
    /// The variables that those pointers may lead into.
    pub roots: Vec<VarId>,
    /// Whether any is compared with another, or subtracted from one.
    pub are_compared: bool,
    /// Whether any is more than a whole variable that is handed down through `const_in` parameters.
    are_data: bool,
}

impl AddressUses {
    /// The uses for each kind of storage that has addresses.
    pub fn of(module: &Module) -> BTreeMap<Mode, Self> {
        let mut all = BTreeMap::new();
        if !module.types.has_addresses() {
            return all;
        }
        let params = module.functions.values().flat_map(|function| &function.params);
        let params: Vec<_> = params
            .filter(|param| param.direction == Direction::ConstIn)
            .map(|param| param.var)
            .collect();
        for var in module.declared().filter(|var| !params.contains(var)) {
            note_data(module, module.variables[var].ty, &mut all);
        }
        for function in module.functions.values() {
            if let Some(result) = function.result {
                note_data(module, result, &mut all);
            }
            note_instructions(module, function, &mut all);
        }
        all
    }

    /// Whether they only name whole variables, and are only handed down as parameters.
    pub fn are_only_parameters(&self) -> bool {
        !self.are_data && self.derivations.is_subset(Derivation::Address | Derivation::Matrix)
    }
}

fn note_data(module: &Module, ty: Type, all: &mut BTreeMap<Mode, AddressUses>) {
    if let Some(target) = module.types.target(ty) {
        let uses = all.entry(target.mode.storage()).or_default();
        uses.are_data = true;
        if module.types.any_part(target.pointee, &|part| matches!(part, Type::Matrix(_))) {
            uses.derivations |= Derivation::Matrix;
        }
    }
}

fn note_instructions(module: &Module, function: &Function, all: &mut BTreeMap<Mode, AddressUses>) {
    let (types, defs) = (&module.types, Defs::new(function));
    let points_to = PointsTo::new(types, function, &defs);
    function.for_each_inst(|_, _, inst| {
        let Some(dest) = inst.dest else { return };
        // A load through a pointer that is undefined is lowered to an `undef`.
        let is_undefined = match inst.kind {
            InstKind::Load { pointer } => {
                points_to.reach[pointer.value].derivations.contains(Derivation::Undef)
            }
            _ => inst.kind == InstKind::Undef,
        };
        let mut add = |pointer, more: EnumSet<Derivation>| {
            let reach = &points_to.reach[pointer];
            let mode = defs.value_type(pointer).pointer().expect("it is a pointer").mode;
            let uses = all.entry(mode.storage()).or_default();
            uses.derivations |= reach.derivations | more;
            uses.roots.extend(reach.paths.iter().map(|path| points_to.paths[path].var));
        };
        if points_to.reach[dest.id].derivations.contains(Derivation::Address) {
            add(dest.id, EnumSet::empty());
        }
        let is_plain = match inst.kind {
            InstKind::Address(Address::Of { pointer }) => {
                let has_matrix =
                    types.any_part(defs.pointee(pointer), &|ty| matches!(ty, Type::Matrix(_)));
                add(
                    pointer.value,
                    if has_matrix { Derivation::Matrix.into() } else { EnumSet::empty() },
                );
                defs.whole_variable(function, pointer.value).is_some()
            }
            InstKind::Address(
                Address::Distance { from: first, .. } | Address::Equal { left: first, .. },
            ) => {
                let target = defs.src_type(first).data().and_then(|ty| types.target(ty));
                let uses = all.entry(target.expect("it is an address").mode.storage()).or_default();
                (uses.are_compared, uses.are_data) = (true, true);
                return;
            }
            // SPIR-V lets no logical pointer come from an `OpUndef`, even in code that never runs.
            _ if is_undefined
                && let Some(target) = dest.ty.data().and_then(|ty| types.target(ty)) =>
            {
                all.entry(target.mode.storage()).or_default().derivations |= Derivation::Undef;
                false
            }
            InstKind::Load { pointer } => defs.whole_variable(function, pointer.value).is_some(),
            _ => false,
        };
        if let Some(ty) = dest.ty.data().filter(|_| !is_plain) {
            note_data(module, ty, all);
        }
    });
}
