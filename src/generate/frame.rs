//! The function under construction: appending to it, and what is known about its values.

use std::mem;

use smallvec::SmallVec;

use super::Generator;
use super::join::{Join, Target};
use super::place::{Path, RootId};
use super::range::Range;
use super::swarm::Topic;
use crate::ir::{
    Alu, BlockId, Construct, ConstructKind, EntityRef, Function, Inst, InstId, InstKind, Op,
    Region, Scalar, Shape, Src, TempId, Type, Value, ValueId, ValueType,
};

/// How far back a search for an operand looks. A bound keeps generation linear, and a small one
/// makes expressions share operands.
const WINDOW: usize = 24;

#[derive(Clone, Copy)]
pub(super) struct Facts {
    pub ty: ValueType,
    pub range: Range,
    /// Whether a whole workgroup, or a whole quad, sees the same value.
    pub uniform: bool,
    pub inst: InstId,
}

/// How much of each of the frame's stacks belongs to the regions around one.
#[derive(Clone, Copy)]
pub(super) struct Scope {
    pub first_value: ValueId,
    pub values: usize,
    pub locals: usize,
    pub registers: usize,
    refinements: usize,
}

pub(super) struct Frame {
    pub function: Function,
    /// The block being appended to, and the constructs before it in its region.
    pub block: BlockId,
    constructs: Vec<Construct>,
    facts: Vec<Facts>,
    pub scopes: Vec<Scope>,
    /// The defined values that dominate this point, oldest first.
    pub values: Vec<Value>,
    /// Those among them that nothing has used yet.
    pub unused: Vec<Value>,
    /// The ranges that values had before a branch narrowed them.
    refinements: Vec<(ValueId, Range)>,
    pub locals: Vec<RootId>,
    pub registers: Vec<TempId>,
    /// The addresses last accessed, oldest first.
    pub paths: Vec<Path>,
    pub joins: Vec<Join>,
    pub targets: Vec<Target>,
    /// The invocation's number in the launch and in its workgroup, once computed.
    pub numbers: [Option<Src>; 2],
    /// Whether some invocations may have returned already.
    pub diverged: bool,
    /// Whether it has a barrier or derivative, which every caller must reach together.
    pub convergent: bool,
    pub discards: bool,
}

impl Frame {
    pub fn new(function: Function) -> Self {
        Self {
            block: function.body.entry,
            function,
            constructs: Vec::new(),
            facts: Vec::with_capacity(256),
            scopes: Vec::new(),
            values: Vec::with_capacity(64),
            unused: Vec::new(),
            refinements: Vec::new(),
            locals: Vec::new(),
            registers: Vec::new(),
            paths: Vec::new(),
            joins: Vec::new(),
            targets: Vec::new(),
            numbers: [None; 2],
            diverged: false,
            convergent: false,
            discards: false,
        }
    }

    pub fn finish(mut self) -> Function {
        self.function.body.constructs = self.constructs;
        self.function
    }

    pub fn next_value(&self) -> ValueId {
        ValueId::from_u32(self.function.value_count)
    }

    pub fn open_scope(&mut self) {
        self.reopen_scope(self.next_value(), &[]);
    }

    /// Opens a scope that takes over `values` from a closed one, which began at `first_value`.
    pub fn reopen_scope(&mut self, first_value: ValueId, values: &[Value]) {
        self.scopes.push(Scope {
            first_value,
            values: self.values.len(),
            locals: self.locals.len(),
            registers: self.registers.len(),
            refinements: self.refinements.len(),
        });
        self.values.extend(values);
    }

    pub fn scope(&self) -> Scope {
        *self.scopes.last().expect("a scope is open")
    }

    /// Forgets what the innermost scope declared, and gives its values.
    pub fn close_scope(&mut self) -> Vec<Value> {
        let scope = self.scopes.pop().expect("a scope is open");
        for (id, range) in self.refinements.drain(scope.refinements..).rev() {
            self.facts[id.index()].range = range;
        }
        let ended = &self.locals[scope.locals..];
        self.paths.retain(|path| !ended.contains(&path.root));
        self.paths.iter_mut().for_each(|path| path.forget_values_from(scope.first_value));
        self.locals.truncate(scope.locals);
        self.registers.truncate(scope.registers);
        self.unused.retain(|value| value.id < scope.first_value);
        self.values.split_off(scope.values)
    }

    /// Narrows a scalar register's range until the scope ends.
    pub fn refine(&mut self, src: Src, range: Range) {
        if src.swizzle().is_none() {
            let old = mem::replace(&mut self.facts[src.value.index()].range, range);
            self.refinements.push((src.value, old));
        }
    }
}

impl Generator<'_> {
    pub(super) fn facts(&self, src: Src) -> &Facts {
        &self.frame.facts[src.value.index()]
    }

    pub(super) fn facts_mut(&mut self, src: Src) -> &mut Facts {
        &mut self.frame.facts[src.value.index()]
    }

    pub(super) fn range(&self, src: Src) -> Range {
        self.facts(src).range
    }

    /// Records a range that holds for a reason that [`Range::of_op`] cannot see.
    pub(super) fn assume(&mut self, src: Src, range: Range) -> Src {
        self.facts_mut(src).range = range;
        src
    }

    pub(super) fn type_of(&self, src: Src) -> Type {
        src.result_type(self.facts(src).ty).data().expect("the operand is not a pointer")
    }

    pub(super) fn shape(&self, src: Src) -> Shape {
        self.type_of(src).shape().expect("the operand is a scalar or vector")
    }

    pub(super) fn scalar(&self, src: Src) -> Scalar {
        self.type_of(src).scalar().expect("the operand has lanes")
    }

    /// The register that an operand reads.
    pub(super) fn register(&self, src: Src) -> Value {
        Value { id: src.value, ty: self.facts(src).ty }
    }

    fn append(&mut self, dest: Option<Value>, kind: InstKind) -> InstId {
        if !matches!(kind, InstKind::Const(_) | InstKind::Deref(_)) {
            self.count_instruction();
        }
        let function = &mut self.frame.function;
        let inst = function.insts.push(Inst::new(dest, kind));
        let insts = &mut function.blocks[self.frame.block].insts;
        if insts.is_empty() {
            insts.reserve(16);
        }
        insts.push(inst);
        inst
    }

    fn count_instruction(&mut self) {
        self.spent += 1;
        self.work += self.context.repeats;
    }

    /// Appends an instruction with no result.
    pub(super) fn effect(&mut self, kind: InstKind) {
        self.append(None, kind);
    }

    /// Appends an instruction, and keeps its result from other expressions.
    pub(super) fn define(
        &mut self,
        ty: impl Into<ValueType>,
        kind: InstKind,
        range: Range,
        uniform: bool,
    ) -> Value {
        let value = self.frame.function.new_value(ty);
        let inst = self.append(Some(value), kind);
        self.frame.facts.push(Facts { ty: value.ty, range, uniform, inst });
        value
    }

    /// Offers a value, which must be defined in every lane, to later expressions.
    pub(super) fn publish(&mut self, value: Value) -> Src {
        self.frame.values.push(value);
        value.src()
    }

    /// Appends and publishes an instruction whose result comes from memory or the like.
    pub(super) fn fetch(&mut self, ty: Type, kind: InstKind) -> Src {
        let range = self.stored_range(ty.scalar().expect("the result has lanes"));
        let value = self.define(ty, kind, range, false);
        self.publish(value)
    }

    /// Notes that a published value still needs a use.
    pub(super) fn leave_unused(&mut self, src: Src) {
        let value = self.register(src);
        if !self.frame.unused.contains(&value) {
            self.frame.unused.push(value);
        }
    }

    /// Appends a plain operation whose result may be poison or approximate, so is not published.
    pub(super) fn private_op(&mut self, op: Op, ty: impl Into<Type>, operands: &[Src]) -> Src {
        self.define(ty.into(), InstKind::alu(op, operands), Range::WILD, false).src()
    }

    pub(super) fn result_range(&self, op: Op, ty: Type, operands: &[Src]) -> Range {
        let ranges: SmallVec<[Range; 4]> = operands.iter().map(|&src| self.range(src)).collect();
        let scalar = ty.scalar().expect("an operation's result has lanes");
        Range::of_op(op, self.type_of(operands[0]), scalar, &ranges)
    }

    /// Appends and publishes an operation on operands that are known to be in its domain.
    pub(super) fn op(&mut self, op: Op, ty: impl Into<Type>, operands: &[Src]) -> Src {
        let ty = ty.into();
        let range = self.result_range(op, ty, operands);
        let uniform = operands.iter().all(|&src| self.facts(src).uniform);
        let on_floats =
            self.scalar(operands[0]).is_float() || ty.scalar().is_some_and(Scalar::is_float);
        let exact = on_floats
            && super::operations::HAS_EXACT_FORM.contains(op)
            && (self.swarm.has(Topic::Ieee)
                || operands.iter().any(|&src| self.range(src).is_wild())
                || self.swarm.has(Topic::ExactFlags) && self.choose.percent(40));
        let kind = InstKind::Alu(Alu { op, exact, operands: SmallVec::from_slice(operands) });
        let value = self.define(ty, kind, range, uniform);
        self.publish(value)
    }

    /// [`Self::op`] where the result has the type of the last operand.
    pub(super) fn same(&mut self, op: Op, operands: &[Src]) -> Src {
        self.op(op, self.type_of(operands[operands.len() - 1]), operands)
    }

    /// `a op constant`, of `a`'s type.
    pub(super) fn with_int(&mut self, op: Op, a: Src, constant: impl Into<i64>) -> Src {
        let constant = self.int(self.shape(a), constant);
        self.same(op, &[a, constant])
    }

    pub(super) fn with_float(&mut self, op: Op, a: Src, constant: f64) -> Src {
        let constant = self.float(self.shape(a), constant);
        self.same(op, &[a, constant])
    }

    pub(super) fn compare(&mut self, op: Op, a: Src, b: Src) -> Src {
        self.op(op, Scalar::Bool.by(self.shape(a).lanes), &[a, b])
    }

    pub(super) fn compare_with(&mut self, op: Op, a: Src, constant: impl Into<i64>) -> Src {
        let constant = self.int(self.shape(a), constant);
        self.compare(op, a, constant)
    }

    /// A vector of scalars, or the only one.
    pub(super) fn vector(&mut self, lanes: &[Src]) -> Src {
        match *lanes {
            [only] => only,
            _ => {
                let count = lanes.len() as u8;
                self.op(Op::vector(count), self.scalar(lanes[0]).by(count), lanes)
            }
        }
    }

    /// One of the last few visible values that `suits`.
    pub(super) fn recent_value(&mut self, suits: impl Fn(&Facts) -> bool) -> Option<Src> {
        let skip = self.choose.one_of(&[0, 0, 1, 1, 2, 3, 4, 6]);
        let usable = |value: &&Value| {
            let facts = &self.frame.facts[value.id.index()];
            suits(facts) && (facts.uniform || !self.context.only_uniform)
        };
        let found = self.frame.values.iter().rev().take(WINDOW).filter(usable).take(skip + 1);
        found.last().map(|value| value.src())
    }

    /// Builds a region in a new block.
    pub(super) fn region(&mut self, build: impl FnOnce(&mut Self)) -> Region {
        let entry = self.frame.function.new_block();
        let outer = mem::take(&mut self.frame.constructs);
        self.frame.block = entry;
        build(self);
        Region { entry, constructs: mem::replace(&mut self.frame.constructs, outer) }
    }

    /// Appends a construct whose regions are built, and moves on to its merge block.
    pub(super) fn append_construct(&mut self, kind: ConstructKind) {
        self.count_instruction();
        let merge = self.frame.function.new_block();
        self.frame.constructs.push(Construct::new(kind, merge));
        self.frame.block = merge;
    }
}
