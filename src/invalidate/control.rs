//! Breaks the rules on phis, constructs and jumps.

use super::{Breaker, Row, Stages::All};
use crate::ir::{BlockId, ConstructKind, InstKind, Jump, PhiSource, Scalar, SwitchCase};

pub(super) const ROWS: &[Row] = &[
    ("phi-position", All, phi_position),
    ("phi-sources", All, phi_sources),
    ("phi-type", All, phi_type),
    ("condition-type", All, condition_type),
    ("switch-values", All, switch_values),
    ("jump-position", All, jump_position),
    ("jump-target", All, jump_target),
];

impl Breaker<'_, '_> {
    /// Goes to a block of the cursor's function that is in no construct.
    pub fn go_to_top_level(&mut self) {
        let count = self.function().body.constructs.len();
        let index = self.below(count + 1);
        let block = self.function().body.block_before(index);
        self.go_into(block);
    }
}

/// Goes to a phi that has a source, and gives its sources.
fn seek_phi(b: &mut Breaker) -> Vec<PhiSource> {
    b.seek_kind(|kind| kind.is_phi() && !kind.srcs().is_empty(), Breaker::add_phi);
    let InstKind::Phi(sources) = &b.inst().kind else { unreachable!("a phi was sought") };
    sources.to_vec()
}

fn phi_position(b: &mut Breaker) {
    if b.below(4) == 3 {
        let entry = b.function().body.entry;
        b.go_to_start(entry);
        b.value(Scalar::U32, InstKind::Phi(Default::default()));
    } else {
        seek_phi(b);
        b.zero(Scalar::U32);
    }
}

fn phi_sources(b: &mut Breaker) {
    let mut sources = seek_phi(b);
    let index = b.below(sources.len());
    let blocks = b.function().body.blocks();
    let is_stranger = |block: &BlockId| sources.iter().all(|source| source.block != *block);
    // A phi's own block is never its predecessor, so there is always a non-predecessor to pick.
    let block = b.pick(blocks.into_iter().filter(is_stranger));
    match b.below(5) {
        0 => _ = sources.remove(index),
        1 => sources.push(sources[index]),
        2 => sources.push(PhiSource { block, ..sources[index] }),
        3 if index > 0 => sources[index] = sources[0],
        _ => sources[index].block = block,
    }
    b.inst().kind = InstKind::Phi(sources.into());
}

fn phi_type(b: &mut Breaker) {
    let sources = seek_phi(b);
    if b.flip() {
        return b.retype_result();
    }
    // The constant goes to the end of a predecessor, which is not the phi's own block.
    let (phi, index) = (b.at, b.below(sources.len()));
    let ty = b.type_of(sources[index].src);
    b.go_to_end(sources[index].block);
    let other = b.other_than(ty);
    b.at = phi;
    b.set_operand(index, other);
}

fn condition_type(b: &mut Breaker) {
    if b.below(4) == 3 {
        b.seek_select();
        return b.retype_operand(0);
    }
    let merge = b.seek_construct(|kind| kind.condition().is_some(), Breaker::add_construct);
    let wrong = match b.construct_before(merge) {
        ConstructKind::Switch { .. } => b.non_index(),
        _ => b.other_than(Scalar::Bool),
    };
    *b.construct_before(merge).condition_mut().expect("a condition was sought") = wrong;
}

fn cases<'a>(b: &'a mut Breaker, merge: BlockId) -> &'a mut [SwitchCase] {
    match b.construct_before(merge) {
        ConstructKind::Switch { cases, .. } => cases,
        _ => unreachable!("a switch was sought"),
    }
}

fn switch_values(b: &mut Breaker) {
    let has_cases = |kind: &ConstructKind| matches!(kind, ConstructKind::Switch { cases, .. } if !cases.is_empty());
    let merge = b.seek_construct(has_cases, Breaker::add_switch);
    let values: Vec<u32> = cases(b, merge).iter().flat_map(|case| case.values.clone()).collect();
    let count = cases(b, merge).len();
    let (index, repeated) = (b.below(count), b.pick(values));
    if b.below(4) == 3 {
        cases(b, merge)[index].values.clear();
    } else {
        cases(b, merge)[index].values.push(repeated);
    }
}

fn jump_position(b: &mut Breaker) {
    b.seek_kind(
        |kind| matches!(kind, InstKind::Jump(_)),
        |b| {
            b.go_to_top_level();
            b.enter_if();
            b.add_return();
        },
    );
    // The block still ends in its jump, so the edges stay as they are.
    b.fork();
    if b.flip() {
        b.at.position += 1;
        b.add_mov();
    }
}

fn jump_target(b: &mut Breaker) {
    let in_continuing = b.flip();
    if in_continuing {
        let is_loop = |kind: &ConstructKind| matches!(kind, ConstructKind::Loop { .. });
        b.seek_construct(is_loop, Breaker::add_loop);
    } else {
        b.go_to_top_level();
    }
    let ways = 2 + usize::from(in_continuing) + usize::from(in_continuing && b.is_fragment());
    let way = b.below(ways);
    // The jump is put inside a random construct of a kind that cannot be its target.
    let [inner, _] = match b.below(way.min(2) + 1) {
        0 => b.add_if(),
        1 => b.add_switch(),
        _ => b.add_loop(),
    };
    b.go_to_start(inner);
    b.enter_if();
    match way {
        0 => b.effect(InstKind::Jump(Jump::Break)),
        1 => b.effect(InstKind::Jump(Jump::Continue)),
        2 if b.flip() => b.effect(InstKind::Jump(Jump::Unreachable)),
        2 => b.add_return(),
        _ => b.effect(InstKind::Jump(Jump::Discard)),
    }
}
