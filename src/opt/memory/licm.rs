//! Loop-invariant code motion.
//!
//! An instruction gives the same result in every iteration if its operands come from before the loop
//! and the loop writes nothing that it reads. It may move in front of the loop if it would have run
//! anyway, or if running it needlessly is harmless.

use super::effects::{Effects, Footprint};
use crate::Fault;
use crate::ir::analysis::Loop;
use crate::ir::edit::Cursor;
use crate::ir::{Cfg, Function, FunctionId, InstId, InstKind, Module, Types};
use crate::opt::{Builtin, Context, Run};

/// The `licm` pass.
pub const PASS: Builtin = Builtin {
    name: "licm",
    summary: "Hoists what is the same in every iteration out of its loop.",
    faults: &[CALL, GUARDED_LOAD, IMAGE_STORE, CONTINUING, COPY, RELATIVE_READ],
    run: Run::EachFunction(run),
};

const CALL: Fault = Fault::new("licm-call", "What a call in the loop writes is not counted.");
const GUARDED_LOAD: Fault = Fault::new(
    "licm-guarded-load",
    "A load at a dynamic index is hoisted from under the condition that guards it.",
);
const IMAGE_STORE: Fault =
    Fault::new("licm-image-store", "An image load is hoisted from a loop that writes the image.");
const CONTINUING: Fault = Fault::new(
    "licm-continuing",
    "A loop's continuing part is taken always to run, though the body may break first.",
);
const COPY: Fault = Fault::new("licm-copy", "What a copy in the loop writes is not counted.");
const RELATIVE_READ: Fault = Fault::new(
    "licm-relative-read",
    "A read of a temp register at a relative address is hoisted from under its guard.",
);

fn run(module: &mut Module, id: FunctionId, context: &mut Context) -> bool {
    let loops = Loop::all(&module.functions[id]);
    if loops.is_empty() {
        return false;
    }
    let effects = Effects::new(module, id);
    let function = &mut module.functions[id];
    let mut hoister = Hoister { cfg: &Cfg::new(function), types: &module.types, effects, context };
    let mut changed = false;
    function.edit(|cursor| {
        // Inner loops go first, so that code hoisted from an inner loop can then be hoisted from
        // the outer loop.
        for each in loops.iter().rev() {
            changed |= hoister.hoist(cursor, each);
        }
    });
    changed
}

struct Hoister<'a> {
    cfg: &'a Cfg,
    types: &'a Types,
    effects: Effects,
    context: &'a Context,
}

impl Hoister<'_> {
    fn hoist(&mut self, cursor: &mut Cursor<'_>, from: &Loop) -> bool {
        let blocks = self.cfg.blocks_between(from.header..from.merge);
        let written =
            Footprint::written(cursor.function, &self.effects, blocks, |kind| match kind {
                InstKind::Call { .. } => !self.context.planted(CALL),
                InstKind::Image(_) => !self.context.planted(IMAGE_STORE),
                InstKind::Copy { .. } => !self.context.planted(COPY),
                _ => true,
            });
        let mut hoisted = Vec::new();
        for &block in
            blocks.iter().filter(|&&block| self.cfg.loop_header(block) == Some(from.header))
        {
            // The header runs whenever the loop is reached, but only as far as its first call,
            // because a callee may discard.
            let is_reached = block == from.header
                || block == from.continuing && self.context.planted(CONTINUING);
            let mut always_runs = is_reached && cursor.function.jump(from.before).is_none();
            cursor.rewrite_block(block, |cursor, id| {
                let (function, kind) = (&*cursor.function, &cursor.function.insts[id].kind);
                always_runs &= !matches!(kind, InstKind::Call { .. });
                if self.is_invariant(id, kind, from, &written)
                    && (always_runs || self.can_speculate(function, kind))
                {
                    self.effects.defs.record(function, from.before, id);
                    hoisted.push(id);
                    cursor.remove();
                }
            });
        }
        cursor.go_to_end(from.before);
        for &id in &hoisted {
            cursor.place(id);
        }
        !hoisted.is_empty()
    }

    /// Whether an instruction has no effect, and gives the same result in every iteration.
    fn is_invariant(&self, id: InstId, kind: &InstKind, from: &Loop, written: &Footprint) -> bool {
        let (effects, start) = (&self.effects, self.cfg.position(from.header));
        !(kind.has_effect()
            || kind.is_convergent()
            || kind.is_phi()
            || kind.any_src(|src| self.cfg.position(effects.defs.block(src.value)) >= start)
            || effects.reads(id).iter().any(|&read| written.may_overlap(effects, read)))
    }

    fn can_speculate(&self, function: &Function, kind: &InstKind) -> bool {
        let defs = &self.effects.defs;
        match *kind {
            InstKind::Load { pointer } if self.context.planted(GUARDED_LOAD) => {
                !defs.may_race(pointer)
            }
            InstKind::ReadTemp(_) if self.context.planted(RELATIVE_READ) => true,
            _ => defs.can_speculate(function, self.types, kind),
        }
    }
}
