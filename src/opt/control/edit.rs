//! Edits of a function's tree.
//!
//! A phi names the block that an edge leaves. So when a block is split or two are joined, the
//! later part keeps its id, and no phi elsewhere needs to change.

use std::mem::take;

use crate::ir::{
    BlockId, Builder, Construct, ConstructKind, Function, InstKind, Jump, Region, Src, Substitution,
};
use crate::opt::ssa::repair;

/// The deepest nesting that is valid. Passes that add a level stop there.
pub(super) const MAX_DEPTH: usize = 256;

/// Splits `block` before the instruction at `position`, and puts a construct between the halves.
///
/// Gives the first half, which is a new block; `block` becomes the construct's merge block.
/// `position` must be past the phis. Call [`repair`] if the construct holds jumps that leave it.
pub fn split_block(
    function: &mut Function,
    block: BlockId,
    position: usize,
    between: ConstructKind,
) -> BlockId {
    let head = split_off_head(function, block, position);
    let (region, index) = function.body.locate_mut(block).expect("the block is in the tree");
    *block_before_mut(region, index) = head;
    region.constructs.insert(index, Construct::new(between, block));
    head
}

/// Replaces the construct whose merge block is `merge` by one of its regions, and repairs SSA.
///
/// `arm` counts in the order of [`ConstructKind::regions`]; `None` removes the whole construct.
/// Jumps that targeted the construct are dropped, and so is code that follows any other jump.
pub fn splice(function: &mut Function, merge: BlockId, arm: Option<usize>) {
    let mut body = take(&mut function.body);
    let (region, next) = body.locate_mut(merge).expect("the merge block is in the tree");
    let rest = Region { entry: merge, constructs: region.constructs.split_off(next) };
    let mut kind = region.constructs.pop().expect("a construct precedes its merge block").kind;
    let mut substitution = Substitution::default();
    if let Some(arm) = arm.and_then(|arm| kind.regions_mut().nth(arm).map(take)) {
        for (block, jump) in leaving_jumps(function, &arm) {
            if catches(&kind, jump) {
                function.blocks[block].insts.pop();
            }
        }
        append(function, region, arm, &mut substitution);
    }
    append(function, region, rest, &mut substitution);
    function.body = body;
    function.substitute(&substitution);
    repair(function);
}

/// Moves the instructions before `position` to a new block, which is not yet in the tree.
pub(super) fn split_off_head(function: &mut Function, block: BlockId, position: usize) -> BlockId {
    let head = function.new_block();
    function.blocks[head].insts = function.blocks[block].insts.drain(..position).collect();
    head
}

/// The id of the block that precedes `region.constructs[index]`, to change it.
pub(super) fn block_before_mut(region: &mut Region, index: usize) -> &mut BlockId {
    match index.checked_sub(1) {
        Some(previous) => &mut region.constructs[previous].merge,
        None => &mut region.entry,
    }
}

/// Continues `region` with `tail`, unless it ends in a jump.
///
/// The phis that lead `tail` give way to their sources from the end of `region`.
pub(super) fn append(
    function: &mut Function,
    region: &mut Region,
    tail: Region,
    substitution: &mut Substitution,
) {
    let exit = region.exit();
    if function.jump(exit).is_some() {
        return;
    }
    let mut insts = take(&mut function.blocks[exit].insts);
    for id in take(&mut function.blocks[tail.entry].insts) {
        let inst = &mut function.insts[id];
        if let (InstKind::Phi(sources), Some(dest)) = (&inst.kind, inst.dest) {
            if let Some(source) = sources.iter().find(|source| source.block == exit) {
                substitution.insert(dest.id, substitution.resolve(source.src));
                continue;
            }
            inst.kind = InstKind::Undef;
        }
        insts.push(id);
    }
    function.blocks[tail.entry].insts = insts;
    *block_before_mut(region, region.constructs.len()) = tail.entry;
    region.constructs.extend(tail.constructs);
}

/// Whether `jump`, directly inside a construct of this kind, goes no further than it.
pub(super) fn catches(kind: &ConstructKind, jump: Jump) -> bool {
    matches!(
        (kind, jump),
        (ConstructKind::Loop { .. }, Jump::Break | Jump::Continue)
            | (ConstructKind::Switch { .. }, Jump::Break)
    )
}

/// The jumps that leave `region`, with their blocks.
pub(super) fn leaving_jumps(function: &Function, region: &Region) -> Vec<(BlockId, Jump)> {
    let ending = |block| Some((block, function.jump(block)?));
    let mut jumps = Vec::from_iter(ending(region.entry));
    for Construct { kind, merge, .. } in &region.constructs {
        let inner = kind.regions().flat_map(|inner| leaving_jumps(function, inner));
        jumps.extend(inner.filter(|&(_, jump)| !catches(kind, jump)).chain(ending(*merge)));
    }
    jumps
}

/// A loop around `body`, which ends in a jump. Its `break`s skip to the end.
pub(super) fn run_once(function: &mut Function, body: Region) -> ConstructKind {
    if function.jump(body.exit()).is_none() {
        push_jump(function, body.exit(), Jump::Break);
    }
    ConstructKind::Loop { body, continuing: Region::new(function.new_block()), break_if: None }
}

/// `if condition { break }`.
pub(super) fn break_when(function: &mut Function, condition: Src) -> ConstructKind {
    let [then, otherwise] = [(); 2].map(|()| Region::new(function.new_block()));
    push_jump(function, then.entry, Jump::Break);
    ConstructKind::If { condition, then, otherwise }
}

/// How deeply constructs nest in `region`.
pub(super) fn depth(region: &Region) -> usize {
    let inner = region.constructs.iter().flat_map(|construct| construct.kind.regions());
    inner.map(|inner| depth(inner) + 1).max().unwrap_or(0)
}

pub(super) fn push_jump(function: &mut Function, block: BlockId, jump: Jump) {
    Builder::at_end(function, block).effect(InstKind::Jump(jump));
}
