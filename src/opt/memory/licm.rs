//! Loop-invariant code motion.

use super::effects::{Access, Effects, Footprint, Scope};
use super::{Loop, each_function};
use crate::Fault;
use crate::ir::{Builder, Cfg, Function, FunctionId, InstKind, Module, Property};
use crate::opt::{Builtin, Context};

/// The `licm` pass.
pub const PASS: Builtin = Builtin {
    name: "licm",
    summary: "Hoists what is the same in every iteration out of its loop.",
    faults: &[CALL, GUARDED_LOAD, IMAGE_STORE],
    run: |module, context| each_function(module, |module, id| run(module, id, context)),
};

const CALL: Fault = Fault::new("licm-call", "What a call in the loop writes is not counted.");
const GUARDED_LOAD: Fault = Fault::new(
    "licm-guarded-load",
    "A load at a dynamic index is hoisted from under the condition that guards it.",
);
const IMAGE_STORE: Fault =
    Fault::new("licm-image-store", "An image load is hoisted from a loop that writes the image.");

fn run(module: &mut Module, id: FunctionId, context: &Context) -> bool {
    let loops = Loop::all(&module.functions[id]);
    if loops.is_empty() {
        return false;
    }
    let effects = Effects::new(module, id);
    let function = &mut module.functions[id];
    let mut hoister = Hoister { cfg: &Cfg::new(function), effects, context };
    // Inner loops go first, so that what leaves one may go on to leave the next.
    loops.iter().rev().fold(false, |changed, each| changed | hoister.hoist(function, each))
}

struct Hoister<'a> {
    cfg: &'a Cfg,
    effects: Effects,
    context: &'a Context,
}

impl Hoister<'_> {
    fn hoist(&mut self, function: &mut Function, from: &Loop) -> bool {
        let blocks = from.blocks(self.cfg);
        let written = Footprint::written(function, &self.effects, blocks, |kind| match kind {
            InstKind::Call { .. } => !self.context.planted(CALL),
            InstKind::Image(_) => !self.context.planted(IMAGE_STORE),
            _ => true,
        });
        let mut hoisted = Vec::new();
        for &block in
            blocks.iter().filter(|&&block| self.cfg.loop_header(block) == Some(from.header))
        {
            // Whatever reaches the loop runs its header, up to a call, which may discard.
            let mut always_runs = block == from.header && function.jump(from.before).is_none();
            let mut insts = std::mem::take(&mut function.blocks[block].insts);
            insts.retain(|&id| {
                let kind = &function.insts[id].kind;
                always_runs &= !matches!(kind, InstKind::Call { .. });
                let moves = self.is_invariant(kind, from)
                    && !self
                        .effects
                        .reads(id)
                        .iter()
                        .any(|&read| written.may_overlap(&self.effects, read))
                    && (always_runs || self.is_harmless(kind));
                if moves {
                    self.effects.defs.record(function, from.before, id);
                    hoisted.push(id);
                }
                !moves
            });
            function.blocks[block].insts = insts;
        }
        let mut builder = Builder::at_end(function, from.before);
        hoisted.iter().for_each(|&id| builder.place(id));
        !hoisted.is_empty()
    }

    /// Whether it only computes a result, from operands defined before the loop.
    fn is_invariant(&self, kind: &InstKind, from: &Loop) -> bool {
        let mut invariant = !kind.has_effect() && !kind.is_convergent() && !kind.is_phi();
        kind.for_each_src(|src| {
            let defined = self.effects.defs.block(src.value);
            invariant &= self.cfg.position(defined) < self.cfg.position(from.header);
        });
        invariant
    }

    /// Whether running it where the program did not can never be undefined behaviour.
    fn is_harmless(&self, kind: &InstKind) -> bool {
        match *kind {
            InstKind::Const(_) | InstKind::Undef | InstKind::Deref(_) => true,
            InstKind::Alu(ref alu) => !alu.op.is(Property::Traps),
            InstKind::ReadTemp(from) => from.relative.is_none(),
            InstKind::Load { pointer } => {
                let place = self.effects.aliases.place(pointer);
                // A new read of memory that other invocations write could be a data race.
                (place.in_bounds || self.context.planted(GUARDED_LOAD))
                    && Access::Place(place).scope() != Scope::Device
            }
            _ => false,
        }
    }
}
