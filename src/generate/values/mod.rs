//! Values and expressions, and what is known about each register of the function under
//! construction.
//!
//! A register is *visible* if later expressions may use it, which requires that every lane of it is
//! exactly defined. One that may be poison or approximate is *hidden*: only the code that made it
//! uses it. A *leftover* is a visible value that has no use yet. Expressions prefer leftovers, and
//! those that remain when their scope ends go into the checksum, so that no instruction is dead.

mod aggregates;
mod append;
mod arithmetic;
mod condition;
mod effects;
mod expression;
mod guard;
mod inexact;
mod observe;
mod precise;
mod repeat;
mod subgroup;
mod undef;
mod wholes;

use std::mem;

use super::Generator;
use crate::ir::{EntityRef, InstId, InstKind, Scalar, Shape, Src, Type, Value, ValueId, ValueType};

pub(super) use crate::ir::analysis::{Range, power_of_two};
pub use condition::Test;
pub use wholes::is_whole;

/// How far back a search for an operand looks. A bound keeps generation linear, and a small one
/// makes expressions share operands.
const WINDOW: usize = 24;

/// What is known about one register.
#[derive(Clone, Copy)]
pub struct Facts {
    pub ty: ValueType,
    pub range: Range,
    /// Whether a whole workgroup, or a whole quad, sees the same value.
    pub uniform: bool,
    pub inst: InstId,
}

/// Where a region's own entries start on the stacks of [`Values`].
#[derive(Clone, Copy)]
struct Scope {
    first_value: ValueId,
    visible: usize,
    refinements: usize,
}

#[derive(Default)]
pub struct Values {
    /// The facts of every register, by its id.
    facts: Vec<Facts>,
    /// The visible values that dominate this point, oldest first.
    visible: Vec<Value>,
    leftovers: Vec<Value>,
    /// The arrays, structs and addresses that dominate this point, oldest first.
    wholes: Vec<Value>,
    /// The ranges that values had before a branch narrowed them.
    refinements: Vec<(ValueId, Range)>,
    scopes: Vec<Scope>,
    /// The invocation's number in the launch and in its workgroup, once this function has them.
    pub invocation_numbers: [Option<Src>; 2],
}

impl Values {
    pub fn with_capacity(values: usize) -> Self {
        let (facts, visible) = (Vec::with_capacity(values), Vec::with_capacity(values / 2));
        Self { facts, visible, ..Self::default() }
    }

    pub fn open_scope(&mut self) {
        self.scopes.push(Scope {
            first_value: ValueId::new(self.facts.len()),
            visible: self.visible.len(),
            refinements: self.refinements.len(),
        });
    }

    /// Makes the new innermost scope continue a closed one, which began at `first_value`.
    pub fn continue_scope(&mut self, first_value: ValueId, values: &[Value]) {
        self.scopes.last_mut().expect("a scope is open").first_value = first_value;
        self.visible.extend(values);
    }

    /// The first register that was defined within the innermost scope.
    pub fn first_of_scope(&self) -> ValueId {
        self.scopes.last().expect("a scope is open").first_value
    }

    /// Ends the innermost scope, and leaves its values to the one around it.
    pub fn merge_scope(&mut self) {
        self.scopes.pop();
    }

    pub fn close_scope(&mut self) -> Vec<Value> {
        let scope = self.scopes.pop().expect("a scope is open");
        for (id, range) in self.refinements.drain(scope.refinements..).rev() {
            self.facts[id.index()].range = range;
        }
        self.leftovers.retain(|value| value.id < scope.first_value);
        self.wholes.retain(|value| value.id < scope.first_value);
        self.visible.split_off(scope.visible)
    }

    /// How many scopes are open.
    pub fn depth(&self) -> usize {
        self.scopes.len()
    }

    pub fn visible(&self) -> &[Value] {
        &self.visible
    }

    /// How many of the visible values belong to the outermost `depth` scopes.
    pub fn visible_within(&self, depth: usize) -> usize {
        self.scopes.get(depth).map_or(self.visible.len(), |inner| inner.visible)
    }

    /// Offers a value to later expressions.
    pub fn show(&mut self, value: Value) -> Src {
        self.visible.push(value);
        value.src()
    }

    /// Offers values of a closed scope that dominate what follows.
    pub fn show_all(&mut self, values: &[Value]) {
        self.visible.extend(values);
    }

    /// Takes the newest leftover, if it is a `bool`.
    pub fn take_newest_flag(&mut self) -> Option<Src> {
        self.leftovers.pop_if(|value| value.ty == Scalar::Bool.into()).map(Value::src)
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
    pub fn facts(&self, src: Src) -> &Facts {
        &self.values.facts[src.value.index()]
    }

    pub fn facts_mut(&mut self, src: Src) -> &mut Facts {
        &mut self.values.facts[src.value.index()]
    }

    pub fn range(&self, src: Src) -> Range {
        self.facts(src).range
    }

    /// Records a range that holds for a reason that [`Range::of_op`] cannot see.
    pub fn assume(&mut self, src: Src, range: Range) -> Src {
        self.facts_mut(src).range = range;
        src
    }

    /// The type of an operand, after its swizzle.
    pub fn type_of(&self, src: Src) -> Type {
        src.result_type(self.facts(src).ty).data().expect("the operand is not a pointer")
    }

    pub fn shape(&self, src: Src) -> Shape {
        self.type_of(src).shape().expect("the operand is a scalar or vector")
    }

    pub fn scalar(&self, src: Src) -> Scalar {
        self.type_of(src).scalar().expect("the operand has lanes")
    }

    /// The register that an operand reads.
    pub fn register(&self, src: Src) -> Value {
        Value { id: src.value, ty: self.facts(src).ty }
    }

    /// Makes a visible value a leftover.
    pub fn leave_over(&mut self, src: Src) {
        let value = self.register(src);
        if !self.values.leftovers.contains(&value) {
            self.values.leftovers.push(value);
        }
    }

    /// One of the last few visible values that `suits`.
    pub fn recent_value(&mut self, suits: impl Fn(&Facts) -> bool) -> Option<Src> {
        let skip = self.choose.one_of(&[0, 0, 1, 1, 2, 3, 4, 6]);
        let usable = |value: &&Value| {
            let facts = &self.values.facts[value.id.index()];
            suits(facts) && (facts.uniform || !self.context.only_uniform)
        };
        let found = self.values.visible.iter().rev().take(WINDOW).filter(usable).take(skip + 1);
        found.last().map(|value| value.src())
    }

    /// The instruction that defines an operand's register.
    fn definition(&self, src: Src) -> &InstKind {
        &self.draft.function.insts[self.facts(src).inst].kind
    }
}
