//! `Cfg`, held to the definition of dominance. The validator and the passes both rely on it, so
//! neither would notice its mistakes.

use std::collections::BTreeSet;

use shadersmith::check::{self, Checker};
use shadersmith::ir::{BlockId, Cfg, ConstructKind, Function};

/// The blocks that can be reached from the entry without passing `avoided`, by these edges.
fn reachable(
    edges: &[(BlockId, BlockId)],
    entry: BlockId,
    avoided: Option<BlockId>,
) -> BTreeSet<BlockId> {
    let (mut seen, mut worklist) = (BTreeSet::new(), vec![entry]);
    while let Some(block) = worklist.pop() {
        if Some(block) != avoided && seen.insert(block) {
            worklist.extend(edges.iter().filter(|edge| edge.0 == block).map(|edge| edge.1));
        }
    }
    seen
}

/// Compares every pair of blocks, and gives how many blocks are unreachable.
fn assert_matches_the_definition(function: &Function) -> usize {
    let (cfg, entry) = (Cfg::new(function), function.body.entry);
    let blocks = cfg.order();
    let mut edges = Vec::new();
    for &block in blocks {
        edges.extend(cfg.successors(block).iter().map(|&to| (block, to)));
    }
    let live = reachable(&edges, entry, None);
    for &block in blocks {
        assert_eq!(cfg.is_reachable(block), live.contains(&block));
        let from = edges.iter().filter(|edge| edge.1 == block).map(|edge| edge.0);
        assert_eq!(cfg.predecessors(block), Vec::from_iter(from));
    }

    // A block that no earlier block leads to counts as following the block before its construct,
    // or the header if it starts a continuing part.
    let mut adopt = |parent, block| {
        if cfg.predecessors(block).iter().all(|&from| cfg.position(from) >= cfg.position(block)) {
            edges.push((parent, block));
        }
    };
    function.body.for_each_construct(&mut |before, construct| {
        if let ConstructKind::Loop { body, continuing, .. } = &construct.kind {
            adopt(before, body.entry);
            adopt(body.entry, continuing.entry);
        } else {
            for region in construct.kind.regions() {
                adopt(before, region.entry);
            }
        }
        adopt(before, construct.merge);
    });

    // `a` dominates `b` if `b` cannot be reached without passing `a`.
    for &a in blocks {
        let without = reachable(&edges, entry, Some(a));
        for &b in blocks {
            assert_eq!(cfg.dominates(a, b), !without.contains(&b), "{a} over {b}");
        }
    }
    for (&a, &b) in blocks.iter().zip(blocks.iter().rev()) {
        let last = |test: &dyn Fn(BlockId) -> bool| blocks.iter().copied().rfind(|&d| test(d));
        assert_eq!(cfg.dominator(a), last(&|d| d != a && cfg.dominates(d, a)));
        let common = last(&|d| cfg.dominates(d, a) && cfg.dominates(d, b));
        assert_eq!(Some(cfg.common_dominator(a, b)), common);
    }
    blocks.len() - live.len()
}

#[test]
fn dominators_match_their_definition() {
    let mut unreachable = 0;
    for seed in 0..300 {
        let case = check::optimizer_case(seed, 120);
        // Passes make shapes that the generator does not, such as loops that run once.
        let optimized = Checker::default().optimize(&case).unwrap();
        for function in case.module.functions.values().chain(optimized.module.functions.values()) {
            unreachable += assert_matches_the_definition(function);
        }
    }
    assert!(unreachable > 50, "only {unreachable} blocks were unreachable");
}
