//! Dead-store removal: drops the lanes of a write that are overwritten before anything reads them,
//! and writes to locals that nothing later reads.
//!
//! Facts flow backward, but never around a loop, where one index would stand for many.

use super::alias::{Base, Place, pointee};
use super::effects::{Access, Effects, Footprint, Scope};
use super::{Loop, each_function, remember};
use crate::Fault;
use crate::ir::{
    BlockId, Cfg, Function, FunctionId, InstId, InstKind, Mask, Module, SecondaryMap, Src,
};
use crate::opt::{Builtin, Context};

/// The `dead-store` pass.
pub const PASS: Builtin = Builtin {
    name: "dead-store",
    summary: "Removes stores and copies whose lanes nothing can read.",
    faults: &[ATOMIC, MASK, NEXT_ITERATION, DEREF_PHI_CHASE],
    run: |module, context| each_function(module, |module, id| run(module, id, context)),
};

const ATOMIC: Fault = Fault::new("dead-store-atomic", "An atomic is not counted as a read.");
const MASK: Fault =
    Fault::new("dead-store-mask", "A store to some lanes is taken to overwrite the whole vector.");
const NEXT_ITERATION: Fault = Fault::new(
    "dead-store-next-iteration",
    "A store to a local is dropped although the loop's next iteration reads it.",
);
const DEREF_PHI_CHASE: Fault = Fault::new(
    "deref-phi-chase",
    "A store's derefs are followed back to a variable, which panics if they end in a phi.",
);

fn run(module: &mut Module, id: FunctionId, context: &Context) -> bool {
    let effects = Effects::new(module, id);
    let function = &mut module.functions[id];
    let cfg = Cfg::new(function);
    let mut pass = Sweeper {
        effects: &effects,
        context,
        overwritten: Vec::new(),
        read_later: Footprint::default(),
    };
    for param in function.params.iter().filter(|param| param.direction.copies_out()) {
        pass.read_later
            .add_area(effects.aliases.variable_area(param.var, &module.variables[param.var]));
    }
    let mut outer_loops = Loop::all(function);
    outer_loops.retain(|each| cfg.loop_header(each.before).is_none());

    let mut overwritten_before = SecondaryMap::<BlockId, Vec<Place>>::new();
    let mut dead = SecondaryMap::<InstId, bool>::new();
    let mut trimmed = false;
    for &block in cfg.order().iter().rev() {
        // A loop's header has not been visited yet, so a back edge brings no facts.
        let mut successors = cfg.successors(block).iter().map(|&to| &overwritten_before[to]);
        pass.overwritten = successors.next().cloned().unwrap_or_default();
        successors.for_each(|theirs| pass.overwritten.retain(|place| theirs.contains(place)));
        for &id in function.blocks[block].insts.iter().rev() {
            match (pass.visit(function, id), &mut function.insts[id].kind) {
                (Some(Mask(0)), _) => dead[id] = true,
                (Some(needed), InstKind::Store { mask, .. }) => {
                    trimmed |= std::mem::replace(mask, needed) != needed;
                }
                _ => {}
            }
        }
        overwritten_before[block] = std::mem::take(&mut pass.overwritten);
        if let Some(entered) = outer_loops.pop_if(|last| last.merge == block)
            && !context.planted(NEXT_ITERATION)
        {
            let insts =
                entered.blocks(&cfg).iter().flat_map(|&block| &function.blocks[block].insts);
            insts.for_each(|&id| pass.read_later.add(&effects, effects.reads(id)));
        }
    }
    function.retain_insts(|id, _| !dead[id]) | trimmed
}

struct Sweeper<'a> {
    effects: &'a Effects,
    context: &'a Context,
    /// The places that every path from here writes before it reads them.
    overwritten: Vec<Place>,
    /// What some path from here may read.
    read_later: Footprint,
}

impl Sweeper<'_> {
    /// Steps back over an instruction. For a store or copy, gives the lanes that it must write.
    fn visit(&mut self, function: &Function, id: InstId) -> Option<Mask> {
        let needed = match function.insts[id].kind {
            InstKind::Store { pointer, mask, .. } => Some(self.write(function, pointer, mask)),
            InstKind::Copy { to, .. } => {
                Some(self.write(function, to, Mask::whole(pointee(&self.effects.defs, to))))
            }
            InstKind::Atomic { .. } if self.context.planted(ATOMIC) => return None,
            _ => None,
        };
        for &read in self.effects.reads(id) {
            self.overwritten.retain(|&place| !self.effects.touches(read, place));
        }
        self.read_later.add(self.effects, self.effects.reads(id));
        needed
    }

    fn write(&mut self, function: &Function, pointer: Src, mask: Mask) -> Mask {
        let Effects { aliases, defs, .. } = self.effects;
        let whole = aliases.place(pointer);
        if self.context.planted(DEREF_PHI_CHASE)
            && let Base::Opaque(start) = aliases.base(whole)
        {
            assert!(!defs.kind(function, start).is_phi(), "a deref chain starts at a variable");
        }
        let place = whole.masked(mask);
        let live = place.lanes.0 & !self.dead_lanes(place);
        if live != 0 {
            remember(&mut self.overwritten, if self.context.planted(MASK) { whole } else { place });
        }
        Mask(live >> whole.lanes.0.trailing_zeros())
    }

    fn dead_lanes(&self, place: Place) -> u8 {
        let access = Access::Place(place);
        if access.scope() == Scope::Call && !self.read_later.may_overlap(self.effects, access) {
            return place.lanes.0;
        }
        let covered = |later: &Place| match later.shares_path(place) {
            true => later.lanes.0,
            false if later.is_whole() && self.effects.aliases.encloses(*later, place) => {
                place.lanes.0
            }
            false => 0,
        };
        self.overwritten.iter().map(covered).fold(0, |all, lanes| all | lanes)
    }
}
