//! Flattening small ifs: both arms run, and selects take the place of phis.

use std::mem::take;

use smallvec::SmallVec;

use super::edit::append;
use crate::Fault;
use crate::ir::{
    BlockId, Builder, Construct, ConstructKind, Defs, Deref, Function, Inst, InstKind, Mode,
    Module, Op, Property, Region, Scalar, Src, Substitution, Swizzle, Types, ValueType,
};
use crate::opt::variables::derefs::constant_index;
use crate::opt::{Builtin, Context};

/// The `if-to-select` pass.
pub const PASS: Builtin = Builtin {
    name: "if-to-select",
    summary: "Runs both arms of a small, harmless if, and selects between their values.",
    faults: &[GUARDED_LOAD, GUARDED_DIVISION],
    run,
};

const GUARDED_LOAD: Fault = Fault::new(
    "select-guarded-load",
    "A load through a dynamic index loses the condition that guarded it.",
);
const GUARDED_DIVISION: Fault =
    Fault::new("select-guarded-division", "A division loses the condition that guarded it.");

/// The most operations and loads that may come to run needlessly.
const SPECULATION_BUDGET: usize = 16;

fn run(module: &mut Module, context: &mut Context) -> bool {
    let mut changed = false;
    for function in module.functions.values_mut().filter(|f| !f.body.constructs.is_empty()) {
        let defs = Defs::new(function);
        let mut body = take(&mut function.body);
        let (types, substitution) = (&module.types, Substitution::default());
        let mut flattener = Flattener { function, types, defs, context, substitution };
        changed |= flattener.region(&mut body);
        let substitution = flattener.substitution;
        function.body = body;
        function.substitute(&substitution);
    }
    changed
}

struct Flattener<'a> {
    function: &'a mut Function,
    types: &'a Types,
    defs: Defs,
    context: &'a Context,
    substitution: Substitution,
}

impl Flattener<'_> {
    fn region(&mut self, region: &mut Region) -> bool {
        let mut changed = false;
        for Construct { mut kind, merge, spelling } in take(&mut region.constructs) {
            kind.regions_mut().for_each(|inner| changed |= self.region(inner));
            match kind {
                ConstructKind::If { condition, then, otherwise }
                    if self.function.jump(region.exit()).is_none()
                        && self.can_flatten([&then, &otherwise], merge) =>
                {
                    self.phis_to_selects(merge, condition, [then.entry, otherwise.entry]);
                    for part in [then, otherwise, Region::new(merge)] {
                        append(self.function, region, part, &mut self.substitution);
                    }
                    changed = true;
                }
                kind => region.constructs.push(Construct { kind, merge, spelling }),
            }
        }
        changed
    }

    fn can_flatten(&self, arms: [&Region; 2], merge: BlockId) -> bool {
        let function = &*self.function;
        let insts = || {
            let ids = arms.iter().flat_map(|arm| &function.blocks[arm.entry].insts);
            ids.map(|&id| &function.insts[id].kind)
        };
        let costs = |kind: &&InstKind| matches!(kind, InstKind::Alu(_) | InstKind::Load { .. });
        let mut merged = function.phis(merge).iter().filter_map(|&phi| function.insts[phi].dest);
        arms.iter().all(|arm| arm.constructs.is_empty())
            && insts().filter(costs).count() <= SPECULATION_BUDGET
            && insts().all(|kind| self.is_harmless(kind))
            && merged.all(|dest| dest.ty.shape().is_some() || dest.ty.pointer().is_some())
    }

    /// Whether running an instruction is defined whatever its operands are, and has no effect.
    fn is_harmless(&self, kind: &InstKind) -> bool {
        match kind {
            InstKind::Const(_) | InstKind::Undef | InstKind::Deref(_) => true,
            InstKind::Alu(alu) if alu.op == Op::Idiv => self.context.planted(GUARDED_DIVISION),
            InstKind::Alu(alu) => !alu.op.is(Property::Traps),
            InstKind::ReadTemp(place) => place.relative.is_none(),
            InstKind::Load { pointer } => {
                // Another invocation may write these, which would make the load a race.
                let mode = self.defs.src_type(*pointer).pointer().map(|ty| ty.mode.storage());
                !matches!(mode, Some(Mode::Ssbo | Mode::Shared)) && self.is_in_range(*pointer)
            }
            _ => false,
        }
    }

    fn is_in_range(&self, mut pointer: Src) -> bool {
        loop {
            pointer = match *self.defs.kind(self.function, pointer.value) {
                InstKind::Deref(Deref::Var(_)) => return true,
                InstKind::Deref(Deref::Field { parent, .. } | Deref::Cast { parent }) => parent,
                InstKind::Deref(deref @ Deref::Element { parent, .. })
                    if constant_index(self.function, &self.defs, self.types, deref).is_some()
                        || self.context.planted(GUARDED_LOAD) =>
                {
                    parent
                }
                _ => return false,
            };
        }
    }

    fn phis_to_selects(&mut self, merge: BlockId, condition: Src, arms: [BlockId; 2]) {
        for phi in self.function.phis(merge).to_vec() {
            let Inst { dest: Some(dest), kind: InstKind::Phi(sources), .. } =
                &self.function.insts[phi]
            else {
                continue;
            };
            let first_is_then = sources[0].block == arms[0];
            let [then, otherwise] =
                [!first_is_then, first_is_then].map(|i| sources[i as usize].src);
            self.function.insts[phi].kind = match dest.ty {
                ValueType::Pointer(_) => InstKind::SelectPointer { condition, then, otherwise },
                ty => {
                    let lanes = ty.shape().map_or(1, |shape| shape.lanes);
                    let conditions = self.broadcast(arms[1], condition, lanes);
                    InstKind::alu(Op::Select, &[conditions, then, otherwise])
                }
            };
        }
    }

    /// `condition` in each of `lanes` lanes.
    fn broadcast(&mut self, block: BlockId, condition: Src, lanes: u8) -> Src {
        if lanes == 1 || condition.swizzle().is_some() {
            return condition.swizzled(Swizzle::new((0..lanes).map(|_| 0)));
        }
        let copies = SmallVec::<[Src; 4]>::from_elem(condition, lanes.into());
        let mut builder = Builder::at_end(self.function, block);
        builder.alu(Op::vector(lanes), Scalar::Bool.by(lanes), &copies).src()
    }
}
