//! Where paths meet: phis of values and of pointers, and pointer selects.
//!
//! A construct chooses its phis' types first. Each edge then makes its own sources just before it
//! leaves, so every predecessor has one, whether or not it can be reached.

use smallvec::SmallVec;

use super::Generator;
use super::loops::Counter;
use super::place::{Access, Base, Goal, Purpose, RootId};
use super::range::Range;
use super::swarm::Topic;
use crate::ir::{BlockId, InstKind, Mode, PhiSource, Pointer, Scalar, Src, Type, Value, ValueType};

/// What one phi holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Slot {
    Data(Type),
    /// `root` is sure to offer such a pointer.
    Pointer {
        ty: Pointer,
        access: Access,
        root: RootId,
    },
}

impl Slot {
    pub fn ty(self) -> ValueType {
        match self {
            Self::Data(ty) => ty.into(),
            Self::Pointer { ty, .. } => ty.into(),
        }
    }
}

pub(super) type Slots = SmallVec<[Slot; 4]>;
pub(super) type Sources = SmallVec<[Src; 4]>;

/// A block that edges lead to, while those are being made.
#[derive(Default)]
pub(super) struct Join {
    pub slots: Slots,
    pub edges: Vec<(BlockId, Sources)>,
    /// The header's phis, if the sources go round a loop into them.
    pub carried: Sources,
    /// Values from before the construct, which the edges deal out among the phis.
    pub ready: Sources,
    /// The depth of the scope that all edges start within.
    pub scope: usize,
    /// How many of the frame's values dominate every edge so far.
    pub common_values: Option<usize>,
}

/// A loop or switch that jumps may leave.
pub(super) struct Target {
    /// The index of the join that `break` leads to.
    pub exit: usize,
    /// The same for `continue`, where that is allowed.
    pub next: Option<usize>,
    /// A loop's counter.
    pub counter: Option<Counter>,
    /// Whether all invocations must leave it together.
    pub convergent: bool,
}

impl Generator<'_> {
    /// Types for `count` phis. They are often alike, so that they can swap.
    pub(super) fn draw_slots(&mut self, count: u32) -> Slots {
        let mut slots = Slots::new();
        for _ in 0..count {
            let pointer = self.choose.percent(self.swarm.weight(Topic::PointerJoins, 22));
            let slot = match slots.last() {
                Some(&last) if self.choose.percent(60) => Some(last),
                _ if pointer && !self.context.pure => self.pointer_slot(),
                _ if self.choose.percent(12) => Some(Slot::Data(Scalar::Bool.into())),
                _ => None,
            };
            slots.push(slot.unwrap_or_else(|| Slot::Data(self.value_type())));
        }
        slots
    }

    fn pointer_slot(&mut self) -> Option<Slot> {
        let purpose = self.choose.one_of(&[Purpose::Write, Purpose::Read]);
        let path = self.find_path(purpose, Goal::Anything)?;
        let (mut mode, mut access) =
            (self.roots[path.root].pointer.mode, self.roots[path.root].access);
        if matches!(mode, Mode::ShaderIn | Mode::ShaderOut | Mode::Uniform) {
            return None;
        }
        if self.swarm.has(Topic::Casts) {
            mode = self.cast_mode(mode, purpose == Purpose::Write);
        }
        if mode.is_read_only() {
            access = Access::Read;
        }
        if mode == Mode::FunctionTemp && self.choose.percent(50) {
            // Without a second variable of the type, all sources might be the same.
            let var = self.local_variable(path.ty);
            self.initialized_local(var);
        }
        Some(Slot::Pointer { ty: Pointer { mode, pointee: path.ty }, access, root: path.root })
    }

    /// Opens a join whose edges start within the next scope to be opened, and gives its index.
    pub(super) fn open_join(&mut self, slots: Slots) -> usize {
        self.frame.joins.push(Join { slots, scope: self.frame.scopes.len(), ..Join::default() });
        self.frame.joins.len() - 1
    }

    /// The same for an `if` or `switch`. Phis of one type may differ only in which edge brings what.
    pub(super) fn open_merge(&mut self, slots: Slots) -> usize {
        let alike = slots.len() > 1 && slots.iter().all(|&slot| slot == slots[0]);
        let dealt = if alike && self.choose.percent(40) { slots.as_slice() } else { &[] };
        let ready = dealt.iter().map(|&slot| self.source(slot)).collect();
        let join = self.open_join(slots);
        self.frame.joins[join].ready = ready;
        join
    }

    pub(super) fn close_join(&mut self) -> Join {
        self.frame.joins.pop().expect("a join is open")
    }

    pub(super) fn source(&mut self, slot: Slot) -> Src {
        match slot {
            Slot::Data(ty) => {
                let depth = self.choose.weighted(&[(5, 0), (4, 1), (1, 2)]);
                if self.choose.percent(10) { self.literal(ty) } else { self.expression(ty, depth) }
            }
            Slot::Pointer { ty, access, root } => {
                if ty.mode == Mode::FunctionTemp && !self.context.pure && self.choose.percent(25) {
                    // A variable that is read through this pointer alone.
                    let pointer = self.fresh_local(ty.pointee);
                    self.fill(pointer);
                    return pointer.src();
                }
                let goal = Goal::Exactly(ty.pointee);
                let found = self.find_path(Purpose::Join(ty.mode, access), goal);
                let mut path = found.unwrap_or_else(|| self.path_into(root, goal));
                let pointer = self.walk(&mut path);
                // What is written through the phi should be read by name, too.
                self.remember(path, access == Access::Write);
                if pointer.ty == ty.into() { pointer.src() } else { self.cast(pointer, ty).src() }
            }
        }
    }

    /// The next value of the loop phi `carried[index]`: another phi, so that they rotate or form
    /// a chain, or an update of itself.
    fn carried_source(&mut self, slots: &[Slot], carried: &[Src], index: usize) -> Src {
        let slot = slots[index];
        let mut others = (1..slots.len()).map(|offset| (index + offset) % slots.len());
        let other = others.find(|&other| slots[other] == slot).map(|other| carried[other]);
        let is_data = slot.ty().shape().is_some();
        let source = match (self.choose.below(16), other) {
            (0..=6, Some(other)) => other,
            (7..=8, Some(other)) if is_data => self.combine(carried[index], other),
            (15, _) => carried[index],
            (0..=12, _) if is_data => self.updated(carried[index]),
            _ => self.source(slot),
        };
        if matches!(slot, Slot::Data(_)) { self.storable(source) } else { source }
    }

    /// Makes sources for a join's phis, and records an edge to it from the current block. Where
    /// `ends_scope`, it also finds a use for all that the scope leaves unused.
    pub(super) fn add_edge(&mut self, join: usize, ends_scope: bool) {
        let Join { slots, carried, ready, .. } = &self.frame.joins[join];
        let (slots, carried, ready) = (slots.clone(), carried.clone(), ready.clone());
        if !slots.is_empty() {
            self.choose.next_record();
        }
        let mut sources = Sources::new();
        for (index, &slot) in slots.iter().enumerate() {
            sources.push(if !carried.is_empty() {
                self.carried_source(&slots, &carried, index)
            } else if !ready.is_empty() {
                let turn =
                    self.frame.joins[join].edges.len() + usize::from(self.choose.percent(20));
                ready[(index + turn) % ready.len()]
            } else {
                self.source(slot)
            });
        }
        if ends_scope {
            self.mix_leftovers_into(&slots, &mut sources);
            self.observe_leftovers();
        }
        self.record_edge(join, sources);
    }

    /// Lets a phi carry unused values out, which unlike the checksum keeps a region free of effects.
    fn mix_leftovers_into(&mut self, slots: &[Slot], sources: &mut [Src]) {
        let carrier = slots.iter().position(|slot| slot.ty().shape().is_some());
        let Some(index) = carrier.filter(|_| self.context.pure || self.choose.percent(40)) else {
            return;
        };
        for leftover in self.take_leftovers() {
            if self.type_of(leftover).shape().is_none() {
                self.leave_unused(leftover);
                continue;
            }
            let adapted = self.adapt(leftover, self.type_of(sources[index]));
            let mixed = self.combine(sources[index], adapted);
            sources[index] = self.storable(mixed);
        }
    }

    pub(super) fn record_edge(&mut self, join: usize, sources: Sources) {
        let frame = &mut self.frame;
        let join = &mut frame.joins[join];
        let outside =
            frame.scopes.get(join.scope + 1).map_or(frame.values.len(), |inner| inner.values);
        join.common_values = Some(join.common_values.map_or(outside, |known| known.min(outside)));
        join.edges.push((frame.block, sources));
    }

    /// Starts the current block with a phi for each slot, unless no edge leads here.
    pub(super) fn phis(&mut self, slots: &[Slot], edges: &[(BlockId, Sources)]) -> Sources {
        if edges.is_empty() {
            return Sources::new();
        }
        let phi = |(index, slot): (usize, &Slot)| {
            let sources =
                edges.iter().map(|(block, srcs)| PhiSource { block: *block, src: srcs[index] });
            let ranges = edges.iter().map(|(_, srcs)| self.range(srcs[index]));
            let range = ranges.reduce(Range::union).unwrap_or(Range::WILD);
            self.define(slot.ty(), InstKind::Phi(sources.collect()), range, false).src()
        };
        slots.iter().enumerate().map(phi).collect()
    }

    /// Offers phis to what follows, and sees to it that they are used.
    pub(super) fn offer_phis(&mut self, slots: &[Slot], phis: &[Src]) {
        for (&slot, &phi) in slots.iter().zip(phis) {
            let value = self.register(phi);
            match slot {
                Slot::Data(_) => {
                    self.publish(value);
                    self.leave_unused(phi);
                }
                Slot::Pointer { access, .. } => self.offer_pointer(value, access),
            }
        }
    }

    fn offer_pointer(&mut self, pointer: Value, access: Access) {
        let root = self.add_local(Base::Pointer(pointer), access);
        let path = self.path_into(root, Goal::Value);
        if access == Access::Write && !self.context.pure && self.choose.percent(55) {
            self.store_to(path);
        } else {
            let value = self.load_path(path);
            self.leave_unused(value);
        }
    }

    pub(super) fn pointer_select(&mut self) -> Option<()> {
        let slot @ Slot::Pointer { ty, access, .. } = self.pointer_slot()? else { return None };
        let (then, otherwise, condition) = (self.source(slot), self.source(slot), self.condition());
        let select = InstKind::SelectPointer { condition, then, otherwise };
        let pointer = self.define(ty, select, Range::WILD, false);
        self.choose.next_record();
        self.offer_pointer(pointer, access);
        Some(())
    }
}
