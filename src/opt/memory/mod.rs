//! Passes that reason about which accesses touch the same memory.

mod alias;
pub mod dead_store;
mod effects;
pub mod graft;
pub mod licm;
pub mod sink;
pub mod var_copy_prop;

use std::ops::Range;

use super::Builtin;
use crate::ir::{BlockId, Cfg, ConstructKind, Function, FunctionId, Module};

pub(super) const PASSES: &[Builtin] =
    &[graft::PASS, var_copy_prop::PASS, dead_store::PASS, licm::PASS, sink::PASS];

/// How many facts about memory a pass carries at once. Forgetting the oldest keeps it linear.
const MAX_FACTS: usize = 32;

fn remember<T>(facts: &mut Vec<T>, fact: T) {
    if facts.len() == MAX_FACTS {
        facts.remove(0);
    }
    facts.push(fact);
}

/// Runs `transform` on every function, and says whether it changed any.
fn each_function(
    module: &mut Module,
    mut transform: impl FnMut(&mut Module, FunctionId) -> bool,
) -> bool {
    module.functions.keys().fold(false, |changed, id| changed | transform(module, id))
}

/// The blocks around and within a loop.
struct Loop {
    before: BlockId,
    header: BlockId,
    continuing: BlockId,
    merge: BlockId,
}

impl Loop {
    /// A function's loops, in the program order of their headers.
    fn all(function: &Function) -> Vec<Self> {
        let mut loops = Vec::new();
        function.body.for_each_construct(&mut |before, construct| {
            if let ConstructKind::Loop { body, continuing, .. } = &construct.kind {
                let (header, continuing) = (body.entry, continuing.entry);
                loops.push(Self { before, header, continuing, merge: construct.merge });
            }
        });
        loops
    }

    /// Its blocks, in program order.
    fn blocks<'c>(&self, cfg: &'c Cfg) -> &'c [BlockId] {
        blocks_between(cfg, self.header..self.merge)
    }
}

fn blocks_between(cfg: &Cfg, range: Range<BlockId>) -> &[BlockId] {
    &cfg.order()[cfg.position(range.start) as usize..cfg.position(range.end) as usize]
}
