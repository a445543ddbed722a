//! Statements and control flow.
//!
//! Barriers, derivatives and subgroup operations are defined only where a whole workgroup or quad
//! arrives together, so this part also keeps track of where the invocations are *converged*.

mod affine;
mod branch;
mod call;
mod counter;
mod join;
mod jump;
mod loops;
mod nest;
mod statement;
mod switch;
mod trap;
mod unreachable;

use std::rc::Rc;

use super::Generator;
use crate::generate::policy::Topic;
use crate::generate::policy::weights::*;
use crate::ir::Stage;
use call::Callee;
use join::Join;
use jump::Breakable;

#[derive(Default)]
pub struct Control {
    frame: Frame,
    /// The functions that are finished.
    callees: Vec<Rc<Callee>>,
    /// Whether some fragments may have been discarded by now.
    discarded: bool,
}

/// What belongs to the function under construction.
#[derive(Default)]
struct Frame {
    /// The blocks that edges are being made to, outermost first.
    joins: Vec<Join>,
    /// The loops and switches around this point, outermost first.
    breakables: Vec<Breakable>,
    /// Whether some invocations may have returned already.
    diverged: bool,
    /// Whether the function has a barrier or derivative. If so, it may be called only where the
    /// invocations are converged.
    convergent: bool,
    discards: bool,
}

impl Generator<'_> {
    /// Whether all of a workgroup, or of a quad, is here together.
    pub fn is_converged(&self) -> bool {
        self.context.converged && !self.control.frame.diverged
    }

    /// Whether to keep the next construct uniform, so that barriers and derivatives can go in it.
    pub fn wants_convergence(&mut self) -> bool {
        let derivatives = self.may_take_derivatives()
            && (self.policy.has(Topic::Derivatives) || self.policy.has(Topic::Textures));
        (derivatives || self.policy.has(Topic::Barriers) || self.policy.has(Topic::Subgroups))
            && self.is_converged()
            && self.chance(STAY_CONVERGED)
    }

    /// Whether a derivative is defined here.
    pub fn may_take_derivatives(&self) -> bool {
        self.case.module.stage == Stage::Fragment && self.is_converged() && !self.control.discarded
    }

    /// Notes that the function has a barrier, a derivative or a subgroup operation.
    pub fn require_convergence(&mut self) {
        self.control.frame.convergent = true;
    }
}
