//! What the tree of constructs says about its blocks and jumps.

use crate::ir::{
    BlockId, Construct, ConstructKind, Function, InstKind, Jump, Region, SecondaryMap,
};

/// The constructs around a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Nesting {
    /// How many constructs enclose the block.
    pub depth: u32,
    /// Whether any enclosing construct is a loop.
    pub in_loop: bool,
    /// Whether the block is in a loop's continuing part, which no jump may leave.
    pub in_continuing: bool,
}

/// The constructs around each block.
pub fn nesting(function: &Function) -> SecondaryMap<BlockId, Nesting> {
    fn walk(region: &Region, outer: Nesting, table: &mut SecondaryMap<BlockId, Nesting>) {
        table[region.entry] = outer;
        for Construct { kind, merge, .. } in &region.constructs {
            let mut inner = Nesting { depth: outer.depth + 1, ..outer };
            let is_loop = matches!(kind, ConstructKind::Loop { .. });
            inner.in_loop |= is_loop;
            for (index, region) in kind.regions().enumerate() {
                inner.in_continuing |= is_loop && index == 1;
                walk(region, inner, table);
            }
            table[*merge] = outer;
        }
    }
    let mut table = function.block_table();
    walk(&function.body, Nesting::default(), &mut table);
    table
}

/// How deeply constructs nest in `region`.
pub fn depth(region: &Region) -> u32 {
    let inner = region.constructs.iter().flat_map(|construct| construct.kind.regions());
    inner.map(|inner| depth(inner) + 1).max().unwrap_or(0)
}

/// The jumps that leave `region`, with their blocks.
pub fn leaving_jumps(function: &Function, region: &Region) -> Vec<(BlockId, Jump)> {
    let ending = |block| Some((block, function.jump(block)?));
    let mut jumps = Vec::from_iter(ending(region.entry));
    for Construct { kind, merge, .. } in &region.constructs {
        let inner = kind.regions().flat_map(|inner| leaving_jumps(function, inner));
        jumps.extend(inner.filter(|&(_, jump)| !kind.catches(jump)));
        jumps.extend(ending(*merge));
    }
    jumps
}

/// If a construct is an `if` with an arm that only breaks or continues, gives the truth of the
/// condition that takes that arm, and the jump. The arm may define constants.
pub fn conditional_jump(function: &Function, kind: &ConstructKind) -> Option<(bool, Jump)> {
    let ConstructKind::If { then, otherwise, .. } = kind else { return None };
    let only_jump = |arm: &Region| {
        let jump = function.jump(arm.entry).filter(|_| arm.constructs.is_empty())?;
        let mut before = function.blocks[arm.entry].insts.iter().rev().skip(1);
        let is_bare = before.all(|&inst| matches!(function.insts[inst].kind, InstKind::Const(_)));
        (is_bare && matches!(jump, Jump::Break | Jump::Continue)).then_some(jump)
    };
    only_jump(then).map(|jump| (true, jump)).or_else(|| Some((false, only_jump(otherwise)?)))
}

/// Whether any block but the function's last ends in a `return`.
pub fn returns_early(function: &Function) -> bool {
    let (mut found, last) = (false, function.body.exit());
    function.body.for_each_block(&mut |block| {
        found |= block != last && matches!(function.jump(block), Some(Jump::Return(_)));
    });
    found
}

/// The blocks that bound a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loop {
    /// The block before it.
    pub before: BlockId,
    /// The first block of its body.
    pub header: BlockId,
    /// The first block of its continuing part.
    pub continuing: BlockId,
    /// The block after it.
    pub merge: BlockId,
}

impl Loop {
    /// A function's loops, in the program order of their headers.
    pub fn all(function: &Function) -> Vec<Self> {
        let mut loops = Vec::new();
        function.body.for_each_construct(&mut |before, construct| {
            if let ConstructKind::Loop { body, continuing, .. } = &construct.kind {
                let (header, continuing) = (body.entry, continuing.entry);
                loops.push(Self { before, header, continuing, merge: construct.merge });
            }
        });
        loops
    }
}
