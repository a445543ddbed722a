//! Subgroup operations.
//!
//! No API says which invocations share a subgroup, so the result of one operation is mostly
//! unknown, and stays hidden. A statement either computes one thing in two ways and observes the
//! difference, or adds each subgroup's total to a total of the whole launch. Both come out the same
//! however the invocations are grouped.

use crate::generate::Generator;
use crate::generate::policy::when;
use crate::generate::values::Range;
use crate::ir::{
    AtomicOp, Feature, InstKind, Op, Scalar, Scan, Shape, Src, SubgroupOp, SystemValue,
};

const BOOL: Shape = Shape { scalar: Scalar::Bool, lanes: 1 };
const WORD: Shape = Shape { scalar: Scalar::U32, lanes: 1 };

/// Builds two values of one type that must be equal.
type Identity<'a> = fn(&mut Generator<'a>) -> [Src; 2];

impl<'a> Generator<'a> {
    /// Appends a few subgroup operations. The whole workgroup must be here.
    pub fn subgroup_statement(&mut self) {
        self.require_convergence();
        let extras = self.has_subgroup_extras();
        let may_total = self.policy.profile.has(Feature::Atomics) && self.has_room_for_result();
        let identity = self.choose.weighted::<Option<Identity<'a>>>(&[
            (2, Some(Self::uniform_identity)),
            (4, Some(Self::reduction_identity)),
            (3, Some(Self::shuffle_identity)),
            (3, Some(Self::vote_identity)),
            (2, Some(Self::ballot_identity)),
            (2, Some(Self::built_in_identity)),
            (when(extras, 4), Some(Self::scan_identity)),
            (when(extras, 4), Some(Self::neighbour_identity)),
            (when(extras, 4), Some(Self::ballot_query_identity)),
            (when(may_total, 6), None),
        ]);
        let Some(identity) = identity else { return self.add_to_total() };
        let sides = identity(self).map(|side| self.as_integer(side));
        let difference = self.hidden_op(Op::Isub, self.shape(sides[0]), &sides);
        self.assume(difference, Range::ordinary(self.scalar(difference)));
        // It stays hidden, since a near repeat of it would let one side into the results.
        self.observe(&[difference]);
    }

    fn has_subgroup_extras(&self) -> bool {
        self.policy.profile.has(Feature::SubgroupExtras)
    }

    fn scan(&mut self, scan: Scan, op: SubgroupOp, operands: &[Src]) -> Src {
        let shapes = Vec::from_iter(operands.iter().map(|&src| self.shape(src)));
        let shape = op.result(&shapes).expect("the operands suit the operation");
        let kind = InstKind::Subgroup { op, scan, operands: operands.into() };
        self.define(shape, kind, Range::UNKNOWN, false).src()
    }

    fn subgroup(&mut self, op: SubgroupOp, operands: &[Src]) -> Src {
        self.scan(Scan::Reduce, op, operands)
    }

    /// Loads a system value that depends on how the invocations are grouped.
    fn built_in(&mut self, builtin: SystemValue) -> Src {
        let var = self.system_value(builtin);
        let pointer = self.pointer_to(var);
        self.hidden_load(pointer)
    }

    /// This invocation's number within its subgroup.
    fn own_id(&mut self) -> Src {
        self.built_in(SystemValue::SubgroupInvocationId)
    }

    fn as_integer(&mut self, value: Src) -> Src {
        match self.shape(value) {
            Shape { scalar: Scalar::Bool, lanes } => {
                self.hidden_op(Op::Convert, Scalar::U32.by(lanes), &[value])
            }
            _ => value,
        }
    }

    fn words(&mut self) -> Shape {
        self.any_shape(Scalar::U32 | Scalar::I32)
    }

    /// A value that mostly differs between invocations. It is observed, since an identity holds
    /// whatever it is.
    fn contribution(&mut self, shape: Shape) -> Src {
        let word =
            if shape.scalar == Scalar::Bool { self.condition() } else { self.varying_word() };
        let value = self.adapt(word, shape.into());
        self.observe(&[value]);
        value
    }

    /// Joins two values as `op` joins those of a subgroup.
    fn joined(&mut self, op: SubgroupOp, a: Src, b: Src) -> Src {
        let shape = self.shape(a);
        match op.joins_with().expect("the operation is a reduction") {
            // A target may lack `xor`.
            Op::Xor => {
                let flipped = self.hidden_op(Op::Not, shape, &[a]);
                self.hidden_op(Op::Select, shape, &[b, flipped, a])
            }
            op => self.hidden_op(op, shape, &[a, b]),
        }
    }

    /// Picking among equal values gives that value.
    fn uniform_identity(&mut self) -> [Src; 2] {
        use SubgroupOp::*;
        let (op, shape) = (self.choose.one_of(&[First, Min, Max, And, Or]), self.words());
        let value = self.uniformly(|this| this.expression(shape, 1));
        [self.subgroup(op, &[value]), value]
    }

    /// A reduction is the last invocation's exclusive scan, joined with its own value.
    fn reduction_identity(&mut self) -> [Src; 2] {
        use SubgroupOp::*;
        let ops = [Add, Mul, Min, Max, And, Or, Xor];
        let op = self.choose.one_of(if self.has_subgroup_extras() { &ops } else { &ops[..2] });
        let shape = self.words();
        let (value, own) = (self.contribution(shape), self.own_id());
        let before = self.scan(Scan::Exclusive, op, &[value]);
        let (so_far, last) = (self.joined(op, before, value), self.subgroup(Max, &[own]));
        [self.subgroup(Shuffle, &[so_far, last]), self.subgroup(op, &[value])]
    }

    /// An inclusive scan is the exclusive one, joined with the invocation's own value.
    fn scan_identity(&mut self) -> [Src; 2] {
        use SubgroupOp::*;
        let ops = [Add, Mul, Min, Max, And, Or, Xor, LogicalAnd, LogicalOr, LogicalXor];
        let op = self.choose.one_of(&ops);
        let shape = if op.result(&[BOOL]).is_some() { BOOL } else { self.words() };
        let value = self.contribution(shape);
        let before = self.scan(Scan::Exclusive, op, &[value]);
        [self.scan(Scan::Inclusive, op, &[value]), self.joined(op, before, value)]
    }

    /// What two invocations hold, if each holds `id * factor + offset` for one factor and offset.
    fn held_by(&mut self, ids: [Src; 2]) -> [Src; 2] {
        let shape = Scalar::U32.by(self.any_lanes());
        let factor = self.literal(shape.into());
        let offset = self.uniformly(|this| this.expression(shape, 1));
        ids.map(|mut id| {
            if shape.lanes > 1 {
                id = self.hidden_op(Op::vector(shape.lanes), shape, &[id; 4][..shape.lanes.into()]);
            }
            let scaled = self.hidden_op(Op::Imul, shape, &[id, factor]);
            self.hidden_op(Op::Iadd, shape, &[scaled, offset])
        })
    }

    /// A shuffle from an invocation that is known to exist gives what that one holds.
    fn shuffle_identity(&mut self) -> [Src; 2] {
        use SubgroupOp::*;
        let (own, pick) = (self.own_id(), self.choose.one_of(&[First, Min, Max]));
        let mut other = self.subgroup(pick, &[own]);
        if self.choose.flip() {
            let stays = self.contribution(BOOL);
            other = self.hidden_op(Op::Select, WORD, &[stays, own, other]);
        }
        let [mine, theirs] = self.held_by([own, other]);
        [self.subgroup(Shuffle, &[mine, other]), theirs]
    }

    /// So does a shuffle from a neighbour, if a ballot shows that there is one.
    fn neighbour_identity(&mut self) -> [Src; 2] {
        use SubgroupOp::*;
        let (own, number) = (self.own_id(), self.choose.between(0, 3));
        let index = self.int(WORD, number);
        let (op, other) = match self.choose.below(4) {
            0 => (Shuffle, index),
            1 => (ShuffleXor, self.hidden_op(Op::Ixor, WORD, &[own, index])),
            2 => (ShuffleUp, self.hidden_op(Op::Isub, WORD, &[own, index])),
            _ => (ShuffleDown, self.hidden_op(Op::Iadd, WORD, &[own, index])),
        };
        // A ballot's bits end at the size of the subgroup.
        let size = self.built_in(SystemValue::SubgroupSize);
        let in_range = self.hidden_op(Op::Ilt, BOOL, &[other, size]);
        let bit = self.hidden_op(Op::Select, WORD, &[in_range, other, own]);
        let everyone = self.everyone();
        let is_present = self.subgroup(BallotBit, &[everyone, bit]);
        let mut exists = self.hidden_op(Op::And, BOOL, &[in_range, is_present]);

        let [mine, theirs] = self.held_by([own, other]);
        let (shape, received) = (self.shape(mine), self.subgroup(op, &[mine, index]));
        if shape.lanes > 1 {
            let lanes = &[exists; 4][..shape.lanes.into()];
            exists = self.hidden_op(Op::vector(shape.lanes), Scalar::Bool.by(shape.lanes), lanes);
        }
        [self.hidden_op(Op::Select, shape, &[exists, received, theirs]), theirs]
    }

    /// A vote is a reduction of its `bool`s as numbers.
    fn vote_identity(&mut self) -> [Src; 2] {
        use SubgroupOp::*;
        let extras = self.has_subgroup_extras();
        let (vote, reduction) = self.choose.weighted(&[
            (3, (All, Min)),
            (3, (Any, Max)),
            (when(extras, 1), (LogicalAnd, And)),
            (when(extras, 1), (LogicalOr, Or)),
            (when(extras, 1), (LogicalXor, Xor)),
            (when(extras, 2), (AllEqual, First)),
        ]);
        let condition = self.contribution(BOOL);
        let number = self.as_integer(condition);
        let reduced = self.subgroup(reduction, &[number]);
        if vote != AllEqual {
            return [self.subgroup(vote, &[condition]), reduced];
        }
        let is_like_first = self.hidden_op(Op::Ieq, BOOL, &[number, reduced]);
        [self.subgroup(AllEqual, &[number]), self.subgroup(All, &[is_like_first])]
    }

    /// The first word of a ballot is made of one bit from each of the first 32 invocations.
    fn ballot_identity(&mut self) -> [Src; 2] {
        let (condition, own) = (self.contribution(BOOL), self.own_id());
        let last = self.int(WORD, 31);
        let is_early = self.hidden_op(Op::Ile, BOOL, &[own, last]);
        let counts = self.hidden_op(Op::And, BOOL, &[condition, is_early]);
        let (bit, position) =
            (self.as_integer(counts), self.hidden_op(Op::Iand, WORD, &[own, last]));
        let bit = self.hidden_op(Op::Ishl, WORD, &[bit, position]);
        let join = self.choose.one_of(&[SubgroupOp::Or, SubgroupOp::Xor, SubgroupOp::Add]);
        [self.subgroup(SubgroupOp::Ballot, &[condition]).lane(0), self.subgroup(join, &[bit])]
    }

    /// The ballot that has a bit for each invocation of the subgroup.
    fn everyone(&mut self) -> Src {
        let yes = self.int(BOOL, 1);
        self.subgroup(SubgroupOp::Ballot, &[yes])
    }

    /// What a ballot tells can be found without one.
    fn ballot_query_identity(&mut self) -> [Src; 2] {
        use SubgroupOp::*;
        let queries = [BallotBit, InverseBallot, BallotCount, BallotCount, BallotLsb, BallotMsb];
        let query = self.choose.one_of(&queries);
        if let BallotLsb | BallotMsb = query {
            let (everyone, own) = (self.everyone(), self.own_id());
            let extreme = if query == BallotLsb { Min } else { Max };
            return [self.subgroup(query, &[everyone]), self.subgroup(extreme, &[own])];
        }
        let condition = self.contribution(BOOL);
        let ballot = self.subgroup(Ballot, &[condition]);
        match query {
            BallotBit => {
                let own = self.own_id();
                [self.subgroup(BallotBit, &[ballot, own]), condition]
            }
            InverseBallot => [self.subgroup(InverseBallot, &[ballot]), condition],
            _ => {
                let scan = self.choose.one_of(&[Scan::Reduce, Scan::Inclusive, Scan::Exclusive]);
                let number = self.as_integer(condition);
                [self.scan(scan, BallotCount, &[ballot]), self.scan(scan, Add, &[number])]
            }
        }
    }

    /// Each number is below its count, and the invocation with the lowest number is elected.
    fn built_in_identity(&mut self) -> [Src; 2] {
        use SystemValue::*;
        let numbered = match self.choose.below(if self.has_subgroup_extras() { 3 } else { 2 }) {
            0 => {
                let own = self.own_id();
                let lowest = self.subgroup(SubgroupOp::Min, &[own]);
                let is_lowest = self.hidden_op(Op::Ieq, BOOL, &[own, lowest]);
                return [self.subgroup(SubgroupOp::Elect, &[]), is_lowest];
            }
            1 => [SubgroupInvocationId, SubgroupSize],
            _ => [SubgroupId, NumSubgroups],
        };
        let operands = numbered.map(|builtin| self.built_in(builtin));
        [self.hidden_op(Op::Ilt, BOOL, &operands), self.int(BOOL, 1)]
    }

    /// `total = reduce(x); if (elect()) atomic(buffer, total);`, by which real shaders save atomics.
    fn add_to_total(&mut self) {
        let shape = self.index_shape();
        let (pointer, op) = self.new_total(shape.scalar);
        let reduction = match op {
            AtomicOp::Add => SubgroupOp::Add,
            AtomicOp::Min => SubgroupOp::Min,
            AtomicOp::Max => SubgroupOp::Max,
            AtomicOp::And => SubgroupOp::And,
            AtomicOp::Or => SubgroupOp::Or,
            AtomicOp::Xor => SubgroupOp::Xor,
            AtomicOp::Exchange | AtomicOp::CompareExchange => unreachable!("its order matters"),
        };
        let word = self.varying_word();
        let word = self.adapt(word, shape.into());
        let value = self.subgroup(reduction, &[word]);
        let elected = self.subgroup(SubgroupOp::Elect, &[]);
        self.only_if(elected, |this| {
            this.effect(InstKind::Atomic { op, pointer: pointer.src(), value, comparand: None });
        });
    }
}
