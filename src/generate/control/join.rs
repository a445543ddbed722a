//! Joins, the blocks where edges meet, and their phis.
//!
//! A construct chooses the types of its phis first. Each edge then makes its own sources just
//! before it leaves, so every predecessor has one, whether or not it can be reached.

use smallvec::SmallVec;

use crate::generate::Generator;
use crate::generate::memory::PointerKind;
use crate::generate::policy::Topic;
use crate::generate::policy::weights::*;
use crate::generate::values::Range;
use crate::ir::{BlockId, InstKind, PhiSource, Scalar, Src, Type, ValueType};

/// What one phi holds.
#[derive(Clone, Copy, PartialEq)]
pub enum PhiKind {
    Data(Type),
    /// An array, struct or address.
    Whole(Type),
    Pointer(PointerKind),
}

impl PhiKind {
    pub fn ty(self) -> ValueType {
        match self {
            Self::Data(ty) | Self::Whole(ty) => ty.into(),
            Self::Pointer(pointer) => pointer.ty.into(),
        }
    }
}

/// A position on the stack of open joins.
pub type JoinIndex = usize;
pub type PhiKinds = SmallVec<[PhiKind; 4]>;
pub type Sources = SmallVec<[Src; 4]>;

/// A block where edges meet, with the edges that have been made so far.
#[derive(Default)]
pub struct Join {
    pub kinds: PhiKinds,
    pub edges: Vec<(BlockId, Sources)>,
    /// If this join starts a loop's continuing part: the header's phis, whose next values the edges
    /// supply. Otherwise empty.
    pub carried: Sources,
    /// Values from before the construct, which each edge passes to the phis in a rotated order.
    /// Empty if each edge makes its own sources.
    pub ready: Sources,
    /// The depth of the scope that all edges start within.
    pub scope: usize,
    /// How many of the visible values dominate every edge so far.
    pub common_values: Option<usize>,
}

impl Generator<'_> {
    /// Draws types for `count` phis. Phis often share a type, so that they can swap values.
    pub fn draw_phi_kinds(&mut self, count: u32) -> PhiKinds {
        let mut kinds = PhiKinds::new();
        for _ in 0..count {
            let pointer = self.topic_chance(Topic::PointerJoins, POINTER_PHI);
            let kind = match kinds.last() {
                Some(&last) if self.chance(PHI_LIKE_LAST) => Some(last),
                _ if pointer && !self.context.pure => {
                    self.draw_pointer_kind().map(PhiKind::Pointer)
                }
                _ if self.chance(BOOL_PHI) => Some(PhiKind::Data(Scalar::Bool.into())),
                _ => self.whole_type().map(PhiKind::Whole),
            };
            kinds.push(kind.unwrap_or_else(|| PhiKind::Data(self.value_type())));
        }
        kinds
    }

    /// Opens a join whose edges start within the next scope to be opened, and gives its index.
    pub fn open_join(&mut self, kinds: PhiKinds) -> JoinIndex {
        self.control.frame.joins.push(Join {
            kinds,
            scope: self.values.depth(),
            ..Join::default()
        });
        self.control.frame.joins.len() - 1
    }

    /// Opens the join after an `if` or `switch`.
    pub fn open_merge(&mut self, kinds: PhiKinds) -> JoinIndex {
        let alike = kinds.len() > 1 && kinds.iter().all(|&kind| kind == kinds[0]);
        let dealt = if alike && self.chance(PERMUTED_PHIS) { kinds.as_slice() } else { &[] };
        let ready = dealt.iter().map(|&kind| self.source(kind)).collect();
        let join = self.open_join(kinds);
        self.control.frame.joins[join].ready = ready;
        join
    }

    pub fn close_join(&mut self) -> Join {
        self.control.frame.joins.pop().expect("a join is open")
    }

    /// Makes a source for one phi.
    pub fn source(&mut self, kind: PhiKind) -> Src {
        match kind {
            PhiKind::Data(ty) => {
                let depth = self.choose.weighted(SOURCE_DEPTHS);
                if self.chance(LITERAL_SOURCE) {
                    self.literal(ty)
                } else {
                    self.expression(ty, depth)
                }
            }
            PhiKind::Whole(ty) => self.whole(ty),
            PhiKind::Pointer(pointer) => self.pointer_source(pointer),
        }
    }

    /// The next value of the loop phi `carried[index]`: another phi, so that they rotate or form
    /// a chain, or an update of itself.
    fn carried_source(&mut self, kinds: &[PhiKind], carried: &[Src], index: usize) -> Src {
        let kind = kinds[index];
        let mut others = (1..kinds.len()).map(|offset| (index + offset) % kinds.len());
        let other = others.find(|&other| kinds[other] == kind).map(|other| carried[other]);
        let is_data = kind.ty().shape().is_some();
        let source = match (self.choose.below(16), other) {
            (0..=6, Some(other)) => other,
            (7..=8, Some(other)) if is_data => self.combine(carried[index], other),
            (15, _) => carried[index],
            (0..=12, _) if is_data => self.updated(carried[index]),
            _ => self.source(kind),
        };
        self.carriable(kind, source)
    }

    /// Confines `source` to the range that a loop's phi is assumed to have. That range is fixed
    /// before the body is built.
    pub fn carriable(&mut self, kind: PhiKind, source: Src) -> Src {
        if matches!(kind, PhiKind::Data(_)) { self.storable(source) } else { source }
    }

    /// Makes sources for a join's phis, finds a use for the scope's leftovers, and records an edge
    /// to the join from the current block.
    pub fn add_edge(&mut self, join: JoinIndex) {
        let Join { kinds, carried, ready, .. } = &self.control.frame.joins[join];
        let (kinds, carried, ready) = (kinds.clone(), carried.clone(), ready.clone());
        if !kinds.is_empty() {
            self.choose.next_record();
        }
        let mut sources = Sources::new();
        for (index, &kind) in kinds.iter().enumerate() {
            sources.push(if !carried.is_empty() {
                self.carried_source(&kinds, &carried, index)
            } else if !ready.is_empty() {
                let turn = self.control.frame.joins[join].edges.len()
                    + usize::from(self.chance(SKIP_A_TURN));
                ready[(index + turn) % ready.len()]
            } else {
                self.source(kind)
            });
        }
        self.mix_leftovers_into(&kinds, &mut sources);
        self.observe_leftovers();
        self.record_edge(join, sources);
    }

    /// Uses up leftovers by combining them with the source of a phi. Unlike adding them to the
    /// checksum, this gives the region no side effect.
    fn mix_leftovers_into(&mut self, kinds: &[PhiKind], sources: &mut [Src]) {
        let carrier = kinds.iter().position(|kind| kind.ty().shape().is_some());
        let Some(index) = carrier.filter(|_| self.context.pure || self.chance(LEFTOVERS_IN_PHI))
        else {
            return;
        };
        for leftover in self.take_leftovers() {
            if self.type_of(leftover).shape().is_none() {
                self.leave_over(leftover);
                continue;
            }
            let adapted = self.adapt(leftover, self.type_of(sources[index]));
            let mixed = self.combine(sources[index], adapted);
            sources[index] = self.storable(mixed);
        }
    }

    fn record_edge(&mut self, join: JoinIndex, sources: Sources) {
        let join = &mut self.control.frame.joins[join];
        let outside = self.values.visible_within(join.scope + 1);
        join.common_values = Some(join.common_values.map_or(outside, |known| known.min(outside)));
        join.edges.push((self.draft.block, sources));
    }

    /// Starts the current block with a phi for each kind, unless no edge leads here.
    pub fn phis(&mut self, kinds: &[PhiKind], edges: &[(BlockId, Sources)]) -> Sources {
        if edges.is_empty() {
            return Sources::new();
        }
        let phi = |(index, kind): (usize, &PhiKind)| {
            let sources =
                edges.iter().map(|(block, srcs)| PhiSource { block: *block, src: srcs[index] });
            let ranges = edges.iter().map(|(_, srcs)| self.range(srcs[index]));
            let range = ranges.reduce(Range::union).unwrap_or(Range::UNKNOWN);
            self.define(kind.ty(), InstKind::Phi(sources.collect()), range, false).src()
        };
        kinds.iter().enumerate().map(phi).collect()
    }

    /// Makes phis available to what follows, and makes sure that each is used.
    pub fn offer_phis(&mut self, kinds: &[PhiKind], phis: &[Src]) {
        for (&kind, &phi) in kinds.iter().zip(phis) {
            let value = self.register(phi);
            match kind {
                PhiKind::Data(_) => {
                    self.values.show(value);
                    self.leave_over(phi);
                }
                PhiKind::Whole(_) => self.use_whole(phi),
                PhiKind::Pointer(pointer) => self.offer_pointer(value, pointer),
            }
        }
    }
}
