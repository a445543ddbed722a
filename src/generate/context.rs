//! What is allowed at the point being generated.

use std::mem;

use super::Generator;
use crate::generate::policy::weights::*;

#[derive(Clone, Copy)]
pub struct Context {
    /// All invocations take the same way through every branch around this point.
    pub converged: bool,
    /// Only the first invocation gets here.
    pub alone: bool,
    /// Nothing here may have an effect.
    pub pure: bool,
    /// Expressions must have the same value in every invocation.
    pub only_uniform: bool,
    /// Expressions must be made of literals.
    pub only_literals: bool,
    pub may_jump: bool,
    pub may_discard: bool,
    pub in_callee: bool,
    /// How many constructs and calls are around this point.
    pub depth: u32,
    /// How many times the enclosing loops may run the code at this point.
    pub repeats: usize,
    /// The percentage of new indices that are not literals.
    pub dynamic_indices: u32,
}

impl Context {
    /// How deep constructs and calls may nest. Deeper nesting seldom reaches new code in a pass.
    pub const MOST_DEPTH: u32 = 5;

    /// The context at the start of the entry point.
    pub const ENTRY: Self = Self {
        converged: true,
        alone: false,
        pure: false,
        only_uniform: false,
        only_literals: false,
        may_jump: true,
        may_discard: true,
        in_callee: false,
        depth: 0,
        repeats: 1,
        dynamic_indices: DYNAMIC_INDEX,
    };

    /// The same context, within one more construct or call.
    pub fn deeper(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }

    /// Whether an expression may have any operands.
    pub fn is_unrestricted(self) -> bool {
        !self.only_uniform && !self.only_literals
    }
}

impl Generator<'_> {
    /// Runs `build` in another context.
    pub fn within<T>(&mut self, context: Context, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = mem::replace(&mut self.context, context);
        let result = build(self);
        self.context = outer;
        result
    }

    /// Builds something from values that all invocations agree on.
    pub fn uniformly<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        self.within(Context { only_uniform: true, ..self.context }, build)
    }
}
