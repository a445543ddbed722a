//! Dead-store removal: drops the lanes of a write that are overwritten before anything reads them,
//! and writes to locals that nothing later reads.
//!
//! Blocks are visited backward, with the locations that every path from there writes before reading
//! them. In `a.xy = 1; a.x = 2`, the first store needs only y. Such facts never flow around a loop,
//! because `a[i]` is another element in each iteration.

use super::alias::{Base, MemoryLocation};
use super::effects::{Access, Effects, Footprint, Scope};
use super::remember;
use crate::Fault;
use crate::ir::analysis::Loop;
use crate::ir::{Cfg, Direction, Function, FunctionId, InstId, InstKind, Mask, Mode, Module, Src};
use crate::opt::{Builtin, Context, Run};

/// The `dead-store` pass.
pub const PASS: Builtin = Builtin {
    name: "dead-store",
    summary: "Removes stores and copies whose lanes nothing can read.",
    faults: &[ATOMIC, MASK, NEXT_ITERATION, DEREF_PHI_CHASE, INOUT, GLOBAL, CONTINUING],
    run: Run::EachFunction(run),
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
const INOUT: Fault = Fault::new(
    "dead-store-inout",
    "Only out parameters count as read when a function returns, and inout ones do not.",
);
const GLOBAL: Fault = Fault::new(
    "dead-store-global",
    "A store to a global is dropped, like one to a local, if its function does not read it later.",
);
const CONTINUING: Fault = Fault::new(
    "dead-store-continuing",
    "Reads in a loop's continuing part are not counted for the next iteration.",
);

fn run(module: &mut Module, id: FunctionId, context: &mut Context) -> bool {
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
        if param.direction == Direction::InOut && context.planted(INOUT) {
            continue;
        }
        pass.read_later
            .add_area(effects.aliases.variable_area(param.var, &module.variables[param.var]));
    }
    let mut outer_loops = Loop::all(function);
    outer_loops.retain(|each| cfg.loop_header(each.before).is_none());

    let mut overwritten_before = function.block_table::<Vec<MemoryLocation>>();
    let mut dead = function.inst_table::<bool>();
    let mut trimmed = false;
    for &block in cfg.order().iter().rev() {
        // A loop's header has not been visited yet, so a back edge brings no facts.
        let mut successors = cfg.successors(block).iter().map(|&to| &overwritten_before[to]);
        pass.overwritten = successors.next().cloned().unwrap_or_default();
        for theirs in successors {
            pass.overwritten.retain(|location| theirs.contains(location));
        }
        for &id in function.blocks[block].insts.iter().rev() {
            let Some(needed) = pass.visit(function, id) else { continue };
            if needed == Mask(0) {
                dead[id] = true;
            } else if let InstKind::Store { mask, .. } = &mut function.insts[id].kind {
                trimmed |= *mask != needed;
                *mask = needed;
            }
        }
        overwritten_before[block] = std::mem::take(&mut pass.overwritten);
        // The next iteration may read what this one writes, so every read in a loop counts as
        // coming after every write in it.
        if let Some(entered) = outer_loops.pop_if(|last| last.merge == block)
            && !context.planted(NEXT_ITERATION)
        {
            let end = if context.planted(CONTINUING) { entered.continuing } else { entered.merge };
            for &block in cfg.blocks_between(entered.header..end) {
                for &id in &function.blocks[block].insts {
                    pass.read_later.add(&effects, effects.reads(id));
                }
            }
        }
    }
    function.retain_insts(|id, _| !dead[id]) | trimmed
}

struct Sweeper<'a> {
    effects: &'a Effects,
    context: &'a Context,
    /// The locations that every path from here writes before it reads them.
    overwritten: Vec<MemoryLocation>,
    /// What some path from here may read.
    read_later: Footprint,
}

impl Sweeper<'_> {
    /// Steps back over an instruction. For a store or copy, gives the lanes that it must write.
    fn visit(&mut self, function: &Function, id: InstId) -> Option<Mask> {
        let needed = match function.insts[id].kind {
            InstKind::Store { pointer, mask, .. } => Some(self.write(function, pointer, mask)),
            InstKind::Copy { to, .. } => {
                Some(self.write(function, to, Mask::whole(self.effects.defs.pointee(to))))
            }
            InstKind::Atomic { .. } if self.context.planted(ATOMIC) => return None,
            _ => None,
        };
        for &read in self.effects.reads(id) {
            self.overwritten.retain(|&location| !self.effects.touches(read, location));
        }
        self.read_later.add(self.effects, self.effects.reads(id));
        needed
    }

    fn write(&mut self, function: &Function, pointer: Src, mask: Mask) -> Mask {
        let Effects { aliases, defs, .. } = self.effects;
        let whole = aliases.location(pointer);
        if self.context.planted(DEREF_PHI_CHASE)
            && let Base::Opaque(start) = whole.base
        {
            assert!(!defs.kind(function, start).is_phi(), "a deref chain starts at a variable");
        }
        let location = whole.masked(mask);
        let live = location.lanes.0 & !self.dead_lanes(location);
        if live != 0 {
            remember(
                &mut self.overwritten,
                if self.context.planted(MASK) { whole } else { location },
            );
        }
        Mask(live >> whole.lanes.0.trailing_zeros())
    }

    fn dead_lanes(&self, location: MemoryLocation) -> u8 {
        let access = Access::At(location);
        let is_local = access.scope() == Scope::Call
            || location.storage == Mode::ShaderTemp && self.context.planted(GLOBAL);
        if is_local && !self.read_later.may_overlap(self.effects, access) {
            return location.lanes.0;
        }
        let mut lanes = 0;
        for &later in &self.overwritten {
            if later.shares_path(location) {
                lanes |= later.lanes.0;
            } else if later.is_whole() && self.effects.aliases.encloses(later, location) {
                lanes |= location.lanes.0;
            }
        }
        lanes
    }
}
