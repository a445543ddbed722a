//! Variable copy propagation: a load takes the value that its location is known to hold, or reads the
//! source of the copy that filled it.
//!
//! Facts flow forward. A merge block keeps the facts that every predecessor has, and a loop's
//! header keeps the facts that nothing in the loop can change. After `a = b; b.x = 1; c = a`,
//! nothing is known of `a`, and a load of `c.y` becomes one of `a.y`.

use smallvec::SmallVec;

use super::alias::{Base, MemoryLocation};
use super::effects::{Access, Effects, Footprint};
use super::remember;
use crate::Fault;
use crate::ir::analysis::{Loop, Precise};
use crate::ir::edit::Cursor;
use crate::ir::{
    Builder, Cfg, Deref, Function, FunctionId, InstId, InstKind, Module, Op, Scalar, Src, Swizzle,
    Value,
};
use crate::opt::{Builtin, Context, Run};

/// The `var-copy-prop` pass.
pub const PASS: Builtin = Builtin {
    name: "var-copy-prop",
    summary: "Replaces loads with values stored or loaded before, and reads through copies.",
    faults: &[
        ATOMIC,
        DYNAMIC_LANE,
        COPY_SOURCE,
        POINTER_PHI,
        CONTINUING,
        THIRD_PREDECESSOR,
        PRECISE,
        CAST,
        COPY_TARGET,
        LANE_ARGUMENT,
    ],
    run: Run::EachFunction(run),
};

const ATOMIC: Fault = Fault::new("var-copy-prop-atomic", "An atomic is not counted as a write.");
const DYNAMIC_LANE: Fault = Fault::new(
    "var-copy-prop-dynamic-lane",
    "A store to a vector's lane at a dynamic index invalidates only lane x.",
);
const COPY_SOURCE: Fault = Fault::new(
    "var-copy-prop-copy-source",
    "A copy is still read through after its source is written.",
);
const POINTER_PHI: Fault = Fault::new(
    "var-copy-prop-pointer-phi",
    "A write through a pointer phi or select is taken to change no variable.",
);
const CONTINUING: Fault = Fault::new(
    "var-copy-prop-continuing",
    "Writes in a loop's continuing part are missed at its header.",
);
const THIRD_PREDECESSOR: Fault = Fault::new(
    "var-copy-prop-third-predecessor",
    "A merge keeps what its first two predecessors know, though a switch or loop gives it more.",
);
const PRECISE: Fault = Fault::new(
    "var-copy-prop-precise",
    "A value is forwarded from a store to a precise variable, and so is no longer exact.",
);
const CAST: Fault = Fault::new(
    "var-copy-prop-cast",
    "A value is forwarded to a load through a cast, though its signedness differs.",
);
const COPY_TARGET: Fault = Fault::new(
    "var-copy-prop-copy-target",
    "A copy is still read through after an element or member of its target is written.",
);
const LANE_ARGUMENT: Fault = Fault::new(
    "var-copy-prop-lane-argument",
    "A call's write to an argument that is one lane of a vector is missed.",
);

/// Something known about memory.
#[derive(Clone, Copy, PartialEq)]
enum Fact {
    /// Each of the location's lanes holds the same lane of `value`. A scalar is in every lane.
    Holds { location: MemoryLocation, value: Src, scalar: Scalar },
    /// `location` holds what `from` points at.
    Copied { location: MemoryLocation, from: Src },
}

fn run(module: &mut Module, id: FunctionId, context: &mut Context) -> bool {
    let effects = Effects::new(module, id);
    let function = &mut module.functions[id];
    let cfg = Cfg::new(function);
    let mut loops = Loop::all(function).into_iter().peekable();
    let precise = Precise::new(&module.variables);
    let mut pass =
        Propagator { effects: &effects, precise, context, facts: Vec::new(), changed: false };
    let mut facts_after = function.block_table::<Vec<Fact>>();
    function.edit(|cursor| {
        for &block in cfg.order() {
            let predecessors = cfg.predecessors(block).iter();
            let mut earlier =
                predecessors.filter(|&&from| cfg.position(from) < cfg.position(block));
            pass.facts = earlier.next().map(|&from| facts_after[from].clone()).unwrap_or_default();
            for &from in earlier {
                pass.facts.retain(|fact| facts_after[from].contains(fact));
                if pass.context.planted(THIRD_PREDECESSOR) {
                    break;
                }
            }
            if let Some(entered) = loops.next_if(|next| next.header == block) {
                pass.enter_loop(cursor.function, &cfg, &entered);
            }
            cursor.rewrite_block(block, |cursor, id| pass.visit(cursor, id));
            facts_after[block] = std::mem::take(&mut pass.facts);
        }
    });
    pass.changed
}

struct Propagator<'a> {
    effects: &'a Effects,
    precise: Precise<'a>,
    context: &'a Context,
    facts: Vec<Fact>,
    changed: bool,
}

impl Propagator<'_> {
    fn enter_loop(&mut self, function: &Function, cfg: &Cfg, entered: &Loop) {
        let end = if self.context.planted(CONTINUING) { entered.continuing } else { entered.merge };
        let blocks = cfg.blocks_between(entered.header..end);
        let written = Footprint::written(function, self.effects, blocks, |_| true);
        let is_written = |location| written.may_overlap(self.effects, Access::At(location));
        self.facts.retain(|fact| match *fact {
            Fact::Holds { location, .. } => !is_written(location),
            Fact::Copied { location, from } => {
                !is_written(location) && !is_written(self.effects.aliases.location(from))
            }
        });
    }

    fn visit(&mut self, cursor: &mut Cursor<'_>, id: InstId) {
        let Effects { defs, aliases, .. } = self.effects;
        let inst = &cursor.function.insts[id];
        for &write in self.effects.writes(id) {
            match (&inst.kind, write) {
                (InstKind::Atomic { .. }, _) if self.context.planted(ATOMIC) => {}
                (InstKind::Call { .. }, Access::At(argument))
                    if !argument.is_whole() && self.context.planted(LANE_ARGUMENT) => {}
                _ => self.forget(write),
            }
        }
        match (&inst.kind, inst.dest) {
            (&InstKind::Load { pointer }, Some(dest)) => self.load(cursor, id, pointer, dest),
            // Nothing is learned from a store to a precise variable: it writes the exact result,
            // which the stored register need not hold.
            (&InstKind::Store { pointer, value, mask }, _)
                if !self.precise.may_reach(cursor.function, defs, pointer)
                    || self.context.planted(PRECISE) =>
            {
                self.learn(aliases.location(pointer).masked(mask), value, pointer);
            }
            (&InstKind::Copy { to, from }, _) if !defs.pointee(to).is_handle() => {
                let location = aliases.location(to);
                if !aliases.may_overlap(location, aliases.location(from)) {
                    remember(&mut self.facts, Fact::Copied { location, from });
                }
            }
            _ => {}
        }
    }

    fn forget(&mut self, write: Access) {
        let touches = |location| self.effects.touches(write, location);
        let aliases = &self.effects.aliases;
        // The lanes of a location that the write may change.
        let changed = |location: MemoryLocation| match write {
            Access::At(written) if written.shares_path(location) => written.lanes.0,
            Access::At(lane)
                if self.context.planted(DYNAMIC_LANE) && aliases.encloses(location, lane) =>
            {
                1
            }
            Access::At(written)
                if self.context.planted(POINTER_PHI) && matches!(written.base, Base::Opaque(_)) =>
            {
                0
            }
            _ if touches(location) => location.lanes.0,
            _ => 0,
        };
        let is_missed = |target| {
            self.context.planted(COPY_TARGET)
                && matches!(write, Access::At(part) if aliases.encloses(target, part))
        };
        self.facts.retain_mut(|fact| match fact {
            Fact::Holds { location, .. } => {
                location.lanes.0 &= !changed(*location);
                location.lanes.0 != 0
            }
            Fact::Copied { location, from } => {
                (!touches(*location) || is_missed(*location))
                    && (!touches(aliases.location(*from)) || self.context.planted(COPY_SOURCE))
            }
        });
    }

    /// Notes that `location` holds `value`, unless `value` is a handle. Loads of handles must stay,
    /// because an image's format comes from the variable that it is loaded from.
    fn learn(&mut self, location: MemoryLocation, value: Src, pointer: Src) {
        if let Some(scalar) = self.effects.defs.pointee(pointer).scalar() {
            let is_vector = self.effects.defs.src_type(value).is_vector();
            let value = if is_vector { value } else { value.swizzled(Swizzle::new([0; 4])) };
            remember(&mut self.facts, Fact::Holds { location, value, scalar });
        }
    }

    fn load(&mut self, cursor: &mut Cursor<'_>, id: InstId, pointer: Src, dest: Value) {
        let location = self.effects.aliases.location(pointer);
        let known: Option<SmallVec<[Src; 4]>> =
            location.lanes.lanes().map(|lane| self.known_lane(location, lane, dest)).collect();
        let rewritten = match known {
            Some(lanes) if let Some(value) = Src::gather(&lanes) => {
                self.changed = true;
                return cursor.replace(dest.id, value);
            }
            Some(lanes) => Some(InstKind::alu(Op::vector(lanes.len() as u8), &lanes)),
            None => self
                .through_copy(cursor, pointer)
                .map(|from| InstKind::Load { pointer: from.src() }),
        };
        if let Some(kind) = rewritten {
            cursor.function.insts[id].kind = kind;
            self.changed = true;
        }
        self.learn(location, dest.src(), pointer);
    }

    /// The scalar that one lane of a location holds, if it is known and has the type that `load` wants.
    /// A cast of the pointer can make the types differ.
    fn known_lane(&self, wanted: MemoryLocation, lane: u8, load: Value) -> Option<Src> {
        self.facts.iter().rev().find_map(|fact| match *fact {
            Fact::Holds { location, value, scalar } => (location.shares_path(wanted)
                && location.lanes.contains(lane)
                && (load.ty.data()?.scalar() == Some(scalar) || self.context.planted(CAST)))
            .then(|| value.lane(lane)),
            Fact::Copied { .. } => None,
        })
    }

    /// If `pointer` leads into the target of a copy, builds the same steps from its source.
    fn through_copy(&self, builder: &mut Builder, pointer: Src) -> Option<Value> {
        let Effects { defs, aliases, .. } = self.effects;
        let (wanted, ty) = (aliases.location(pointer), defs.pointee(pointer));
        for fact in &self.facts {
            if let Fact::Copied { location, from } = *fact
                && location == wanted
                && defs.pointee(from) == ty
            {
                return Some(defs.value(from));
            }
        }
        match *defs.kind(builder.function, pointer.value) {
            InstKind::Deref(Deref::Element { parent, index }) => {
                self.through_copy(builder, parent).map(|parent| builder.element(parent, index, ty))
            }
            InstKind::Deref(Deref::Field { parent, member }) => {
                self.through_copy(builder, parent).map(|parent| builder.field(parent, member, ty))
            }
            _ => None,
        }
    }
}
