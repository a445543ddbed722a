//! Moves on constructs and jumps.

use shadersmith::ir::edit::Keep;
use shadersmith::ir::{
    BlockId, Construct, ConstructKind, FunctionId, InstKind, Region, SwitchCase,
};

use super::{Edit, Site, edit, instructions};
use crate::case::Candidate;

/// Every construct, outer before inner.
fn constructs(base: &Candidate) -> Vec<(FunctionId, &Construct)> {
    let mut constructs = Vec::new();
    for (id, function) in &base.case.module.functions {
        function.body.for_each_construct(&mut |_, construct| constructs.push((id, construct)));
    }
    constructs
}

fn keep(function: FunctionId, merge: BlockId, keep: Keep) -> Edit {
    edit(move |draft| _ = draft.splices.insert((function, merge), keep))
}

pub(super) fn remove_constructs(base: &Candidate) -> Vec<Edit> {
    constructs(base)
        .into_iter()
        .map(|(function, construct)| keep(function, construct.merge, Keep::Nothing))
        .collect()
}

/// Replaces each construct in which only one arm ran by that arm, which usually leaves the results
/// unchanged.
pub(super) fn keep_taken_arms(base: &Candidate) -> Vec<Edit> {
    let Some(counts) = base.counts() else { return Vec::new() };
    let each = |(function, construct): (FunctionId, &Construct)| {
        let blocks = &base.case.module.functions[function].blocks;
        let ran = |region: &Region| {
            let insts = region.blocks().into_iter().flat_map(|block| &blocks[block].insts);
            insts.take(8).any(|&inst| counts.executions(function, inst) > 0)
        };
        let taken: Vec<usize> = (0..)
            .zip(construct.kind.regions())
            .filter(|(_, arm)| ran(arm))
            .map(|(i, _)| i)
            .collect();
        (taken.len() == 1).then(|| keep(function, construct.merge, Keep::Region(taken[0])))
    };
    constructs(base).into_iter().filter_map(each).collect()
}

pub(super) fn keep_one_arm(base: &Candidate) -> Vec<Edit> {
    let each = |(function, construct): (FunctionId, &Construct)| {
        let merge = construct.merge;
        (0..construct.kind.regions().count())
            .map(move |arm| keep(function, merge, Keep::Region(arm)))
    };
    constructs(base).into_iter().flat_map(each).collect()
}

pub(super) fn remove_jumps(base: &Candidate) -> Vec<Edit> {
    let jumps = instructions(base).filter(|site| matches!(site.inst.kind, InstKind::Jump(_)));
    jumps.map(|Site { function, id, .. }| edit(move |draft| draft.remove(function, id))).collect()
}

/// Drops a switch's cases, values and fallthroughs, and a loop's `break_if`.
pub(super) fn simplify(base: &Candidate) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (function, &Construct { ref kind, merge, .. }) in constructs(base) {
        let mut propose = |simpler: ConstructKind| {
            edits.push(edit(move |draft| {
                if let Some((_, construct)) =
                    draft.function(function).body.find_construct_mut(merge)
                {
                    construct.kind = simpler.clone();
                }
                draft.needs_repair = true;
            }));
        };
        match kind.clone() {
            ConstructKind::Loop { body, continuing, break_if: Some(_) } => {
                propose(ConstructKind::Loop { body, continuing, break_if: None });
            }
            ConstructKind::Switch { selector, cases, default } => {
                for (index, case) in cases.iter().enumerate() {
                    let mut replace = |by| {
                        let mut cases = cases.clone();
                        cases.splice(index..=index, by);
                        propose(ConstructKind::Switch {
                            selector,
                            cases,
                            default: default.clone(),
                        });
                    };
                    replace(None);
                    replace(Some(SwitchCase { falls_through: false, ..case.clone() }));
                    for &value in &case.values {
                        replace(Some(SwitchCase { values: vec![value], ..case.clone() }));
                    }
                }
            }
            _ => {}
        }
    }
    edits
}
