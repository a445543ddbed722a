//! Variable copy propagation: a load takes the value that its place is known to hold, or reads the
//! source of the copy that filled it.
//!
//! Facts flow forward. A merge keeps those that every predecessor has, and a loop's header those
//! that nothing in the loop can change.

use smallvec::SmallVec;

use super::alias::{Base, Place, pointee};
use super::effects::{Access, Effects, Footprint};
use super::{Loop, blocks_between, each_function, remember};
use crate::Fault;
use crate::ir::{
    BlockId, Builder, Cfg, Deref, Function, FunctionId, InstId, InstKind, Module, Op, Scalar,
    SecondaryMap, Src, Substitution, Swizzle, Value,
};
use crate::opt::values::copy_prop::gather;
use crate::opt::values::precise::PreciseStores;
use crate::opt::values::replace;
use crate::opt::{Builtin, Context};

/// The `var-copy-prop` pass.
pub const PASS: Builtin = Builtin {
    name: "var-copy-prop",
    summary: "Replaces loads with values stored or loaded before, and reads through copies.",
    faults: &[ATOMIC, DYNAMIC_LANE, COPY_SOURCE, POINTER_PHI, CONTINUING],
    run: |module, context| each_function(module, |module, id| run(module, id, context)),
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

/// Something known about memory.
#[derive(Clone, Copy, PartialEq)]
enum Fact {
    /// Each of the place's lanes holds the same lane of `value`. A scalar is in every lane.
    Holds { place: Place, value: Src, scalar: Scalar },
    /// `place` holds what `from` points at.
    Copied { place: Place, from: Src },
}

fn run(module: &mut Module, id: FunctionId, context: &Context) -> bool {
    let effects = Effects::new(module, id);
    let function = &mut module.functions[id];
    let cfg = Cfg::new(function);
    let mut loops = Loop::all(function).into_iter().peekable();
    let mut pass = Propagator {
        effects: &effects,
        precise: PreciseStores::new(&module.variables),
        context,
        facts: Vec::new(),
        substitution: Substitution::default(),
        changed: false,
    };
    let mut facts_after = SecondaryMap::<BlockId, Vec<Fact>>::new();
    for &block in cfg.order() {
        let mut earlier = cfg
            .predecessors(block)
            .iter()
            .filter(|&&from| cfg.position(from) < cfg.position(block));
        pass.facts = earlier.next().map(|&from| facts_after[from].clone()).unwrap_or_default();
        earlier.for_each(|&from| pass.facts.retain(|fact| facts_after[from].contains(fact)));
        if let Some(entered) = loops.next_if(|next| next.header == block) {
            pass.enter_loop(function, &cfg, &entered);
        }
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let mut builder = Builder::at(function, block, 0);
        for id in insts {
            pass.visit(&mut builder, id);
            builder.place(id);
        }
        facts_after[block] = std::mem::take(&mut pass.facts);
    }
    replace(function, &pass.substitution) | pass.changed
}

struct Propagator<'a> {
    effects: &'a Effects,
    precise: PreciseStores<'a>,
    context: &'a Context,
    facts: Vec<Fact>,
    substitution: Substitution,
    /// Whether a load was rewritten in place.
    changed: bool,
}

impl Propagator<'_> {
    fn enter_loop(&mut self, function: &Function, cfg: &Cfg, entered: &Loop) {
        let end = if self.context.planted(CONTINUING) { entered.continuing } else { entered.merge };
        let blocks = blocks_between(cfg, entered.header..end);
        let written = Footprint::written(function, self.effects, blocks, |_| true);
        let is_written = |place| written.may_overlap(self.effects, Access::Place(place));
        self.facts.retain(|fact| match *fact {
            Fact::Holds { place, .. } => !is_written(place),
            Fact::Copied { place, from } => {
                !is_written(place) && !is_written(self.effects.aliases.place(from))
            }
        });
    }

    fn visit(&mut self, builder: &mut Builder, id: InstId) {
        let Effects { defs, aliases, .. } = self.effects;
        let inst = &builder.function.insts[id];
        match inst.kind {
            InstKind::Atomic { .. } if self.context.planted(ATOMIC) => {}
            _ => self.effects.writes(id).iter().for_each(|&write| self.forget(write)),
        }
        match (&inst.kind, inst.dest) {
            (&InstKind::Load { pointer }, Some(dest)) => self.load(builder, id, pointer, dest),
            // A precise variable holds the exact value, which the register need not.
            (&InstKind::Store { pointer, value, mask }, _)
                if !self.precise.may_go_through(builder.function, defs, pointer.value) =>
            {
                self.learn(aliases.place(pointer).masked(mask), value, pointer);
            }
            (&InstKind::Copy { to, from }, _) if !pointee(defs, to).is_handle() => {
                let place = aliases.place(to);
                if !aliases.may_overlap(place, aliases.place(from)) {
                    remember(&mut self.facts, Fact::Copied { place, from });
                }
            }
            _ => {}
        }
    }

    fn forget(&mut self, write: Access) {
        let touches = |place| self.effects.touches(write, place);
        let aliases = &self.effects.aliases;
        // The lanes of a place that the write may change.
        let changed = |place: Place| match write {
            Access::Place(written) if written.shares_path(place) => written.lanes.0,
            Access::Place(lane)
                if self.context.planted(DYNAMIC_LANE) && aliases.encloses(place, lane) =>
            {
                1
            }
            Access::Place(written)
                if self.context.planted(POINTER_PHI)
                    && matches!(aliases.base(written), Base::Opaque(_)) =>
            {
                0
            }
            _ if touches(place) => place.lanes.0,
            _ => 0,
        };
        self.facts.retain_mut(|fact| match fact {
            Fact::Holds { place, .. } => {
                place.lanes.0 &= !changed(*place);
                place.lanes.0 != 0
            }
            Fact::Copied { place, from } => {
                !touches(*place)
                    && (!touches(aliases.place(*from)) || self.context.planted(COPY_SOURCE))
            }
        });
    }

    /// Handles are left alone: an image's format comes from the variable that it is loaded from.
    fn learn(&mut self, place: Place, value: Src, pointer: Src) {
        if let Some(scalar) = pointee(&self.effects.defs, pointer).scalar() {
            let is_vector = self.effects.defs.src_type(value).is_vector();
            let value = if is_vector { value } else { value.swizzled(Swizzle::new([0; 4])) };
            remember(&mut self.facts, Fact::Holds { place, value, scalar });
        }
    }

    fn load(&mut self, builder: &mut Builder, id: InstId, pointer: Src, dest: Value) {
        let place = self.effects.aliases.place(pointer);
        let known: Option<SmallVec<[Src; 4]>> =
            place.lanes.lanes().map(|lane| self.known_lane(place, lane, dest)).collect();
        let rewritten = match known {
            Some(lanes) if let Some(value) = gather(&lanes) => {
                return self.substitution.insert(dest.id, value);
            }
            Some(lanes) => Some(InstKind::alu(Op::vector(lanes.len() as u8), &lanes)),
            None => self
                .through_copy(builder, pointer)
                .map(|from| InstKind::Load { pointer: from.src() }),
        };
        if let Some(kind) = rewritten {
            builder.function.insts[id].kind = kind;
            self.changed = true;
        }
        self.learn(place, dest.src(), pointer);
    }

    /// The scalar in one lane of a place. A cast between it and the load would change its type.
    fn known_lane(&self, wanted: Place, lane: u8, load: Value) -> Option<Src> {
        self.facts.iter().rev().find_map(|fact| match *fact {
            Fact::Holds { place, value, scalar } => (place.shares_path(wanted)
                && place.lanes.contains(lane)
                && load.ty.data()?.scalar() == Some(scalar))
            .then(|| value.lane(lane)),
            Fact::Copied { .. } => None,
        })
    }

    /// If `pointer` leads into the target of a copy, builds the same steps from its source.
    fn through_copy(&self, builder: &mut Builder, pointer: Src) -> Option<Value> {
        let Effects { defs, aliases, .. } = self.effects;
        let (wanted, ty) = (aliases.place(pointer), pointee(defs, pointer));
        for fact in &self.facts {
            if let Fact::Copied { place, from } = *fact
                && place == wanted
                && pointee(defs, from) == ty
            {
                return Some(Value { id: from.value, ty: defs.value_type(from.value) });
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
