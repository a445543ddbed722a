//! Passes that reason about which accesses touch the same memory.

mod alias;
mod dead_store;
mod effects;
mod graft;
mod licm;
mod sink;
mod var_copy_prop;

use super::Builtin;

pub(super) const PASSES: &[Builtin] =
    &[graft::PASS, var_copy_prop::PASS, dead_store::PASS, licm::PASS, sink::PASS];

/// How many facts about memory a pass carries at once. Forgetting the oldest keeps the pass's time
/// linear.
const MAX_FACTS: usize = 32;

fn remember<T>(facts: &mut Vec<T>, fact: T) {
    if facts.len() == MAX_FACTS {
        facts.remove(0);
    }
    facts.push(fact);
}
