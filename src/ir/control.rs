//! Control flow, as a tree of regions and constructs.

use cranelift_entity::packed_option::ReservedValue;
use enumset::EnumSet;

use super::{BlockId, Jump, Spelling, Src};

/// A block, then any number of constructs, each with the block that follows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    /// The first block.
    pub entry: BlockId,
    /// What follows it.
    pub constructs: Vec<Construct>,
}

/// An `if`, `switch` or `loop`. Its merge block identifies it within its function.
#[derive(Clone, Debug, PartialEq)]
pub struct Construct {
    /// What it is.
    pub kind: ConstructKind,
    /// The block that follows it.
    pub merge: BlockId,
    /// How it is written.
    pub spelling: EnumSet<Spelling>,
}

impl Construct {
    /// A construct with no spellings.
    pub fn new(kind: ConstructKind, merge: BlockId) -> Self {
        Self { kind, merge, spelling: EnumSet::empty() }
    }
}

/// The parts of a construct.
#[derive(Clone, Debug, PartialEq)]
pub enum ConstructKind {
    /// Runs one of two regions.
    If {
        /// A `bool`, read at the end of the block before.
        condition: Src,
        /// Runs when it is true.
        then: Region,
        /// Runs when it is false.
        otherwise: Region,
    },
    /// Runs the region that an integer selects.
    Switch {
        /// An `i32` or `u32`, read at the end of the block before.
        selector: Src,
        /// The cases, in order.
        cases: Vec<SwitchCase>,
        /// Runs when no case matches. It comes last.
        default: Region,
    },
    /// Repeats `body` and `continuing`.
    Loop {
        /// Its entry is the loop's header.
        body: Region,
        /// Where `continue` and the end of the body go. No jump may leave it.
        continuing: Region,
        /// A `bool`, read at the end of `continuing`, that leaves the loop when true.
        break_if: Option<Src>,
    },
}

/// One arm of a switch.
#[derive(Clone, Debug, PartialEq)]
pub struct SwitchCase {
    /// The selector's bits that choose it.
    pub values: Vec<u32>,
    /// What it runs.
    pub body: Region,
    /// Whether its end goes on into the next arm, and not to the merge block.
    pub falls_through: bool,
}

/// A placeholder that names no block, so that a region can be moved out of its construct.
impl Default for Region {
    fn default() -> Self {
        Self::new(BlockId::reserved_value())
    }
}

impl Region {
    /// A region of one block.
    pub fn new(entry: BlockId) -> Self {
        Self { entry, constructs: Vec::new() }
    }

    /// The last block.
    pub fn exit(&self) -> BlockId {
        self.block_before(self.constructs.len())
    }

    /// The id of the last block, to change it.
    pub(super) fn exit_mut(&mut self) -> &mut BlockId {
        self.constructs.last_mut().map_or(&mut self.entry, |last| &mut last.merge)
    }

    /// The block that precedes `constructs[index]`.
    pub fn block_before(&self, index: usize) -> BlockId {
        index.checked_sub(1).map_or(self.entry, |previous| self.constructs[previous].merge)
    }

    /// Visits every block in program order, which puts a block after those that dominate it.
    pub fn for_each_block(&self, visit: &mut impl FnMut(BlockId)) {
        visit(self.entry);
        for construct in &self.constructs {
            for region in construct.kind.regions() {
                region.for_each_block(visit);
            }
            visit(construct.merge);
        }
    }

    /// Every block, in program order.
    pub fn blocks(&self) -> Vec<BlockId> {
        let mut blocks = Vec::new();
        self.for_each_block(&mut |block| blocks.push(block));
        blocks
    }

    /// Visits every construct, outer before inner, with the block that precedes it.
    pub fn for_each_construct<'a>(&'a self, visit: &mut impl FnMut(BlockId, &'a Construct)) {
        for (index, construct) in self.constructs.iter().enumerate() {
            visit(self.block_before(index), construct);
            for region in construct.kind.regions() {
                region.for_each_construct(visit);
            }
        }
    }

    /// Visits this region and every nested one, outer before inner.
    pub fn for_each_region_mut(&mut self, visit: &mut impl FnMut(&mut Region)) {
        visit(self);
        for construct in &mut self.constructs {
            for region in construct.kind.regions_mut() {
                region.for_each_region_mut(visit);
            }
        }
    }

    /// Visits the operand of every construct.
    pub fn for_each_condition_mut(&mut self, visit: &mut impl FnMut(&mut Src)) {
        self.for_each_region_mut(&mut |region| {
            for construct in &mut region.constructs {
                if let Some(condition) = construct.kind.condition_mut() {
                    visit(condition);
                }
            }
        });
    }

    /// Renames every block in the tree.
    pub fn map_blocks(&mut self, rename: &mut impl FnMut(BlockId) -> BlockId) {
        self.for_each_region_mut(&mut |region| {
            region.entry = rename(region.entry);
            for construct in &mut region.constructs {
                construct.merge = rename(construct.merge);
            }
        });
    }

    /// The construct whose merge block is `merge`, at any depth, with the block that precedes it.
    pub fn find_construct_mut(&mut self, merge: BlockId) -> Option<(BlockId, &mut Construct)> {
        match self.constructs.iter().position(|construct| construct.merge == merge) {
            Some(index) => Some((self.block_before(index), &mut self.constructs[index])),
            None => (self.constructs.iter_mut())
                .flat_map(|construct| construct.kind.regions_mut())
                .find_map(|region| region.find_construct_mut(merge)),
        }
    }
}

impl ConstructKind {
    /// Its regions, in program order.
    pub fn regions(&self) -> impl Iterator<Item = &Region> {
        let (first, cases, last) = match self {
            Self::If { then: first, otherwise: last, .. }
            | Self::Loop { body: first, continuing: last, .. } => (Some(first), &[][..], last),
            Self::Switch { cases, default, .. } => (None, &cases[..], default),
        };
        first.into_iter().chain(cases.iter().map(|case| &case.body)).chain([last])
    }

    /// Its regions, in program order, to change them.
    pub fn regions_mut(&mut self) -> impl Iterator<Item = &mut Region> {
        let (first, cases, last) = match self {
            Self::If { then: first, otherwise: last, .. }
            | Self::Loop { body: first, continuing: last, .. } => (Some(first), &mut [][..], last),
            Self::Switch { cases, default, .. } => (None, &mut cases[..], default),
        };
        first.into_iter().chain(cases.iter_mut().map(|case| &mut case.body)).chain([last])
    }

    /// Whether a construct of this kind is the target of a `jump` directly inside it.
    pub fn catches(&self, jump: Jump) -> bool {
        matches!(
            (self, jump),
            (Self::Loop { .. }, Jump::Break | Jump::Continue) | (Self::Switch { .. }, Jump::Break)
        )
    }

    /// Its operand: a condition, a selector or a loop's `break_if`.
    pub fn condition(&self) -> Option<Src> {
        match *self {
            Self::If { condition: src, .. } | Self::Switch { selector: src, .. } => Some(src),
            Self::Loop { break_if, .. } => break_if,
        }
    }

    /// Its operand, to change it.
    pub fn condition_mut(&mut self) -> Option<&mut Src> {
        match self {
            Self::If { condition: src, .. } | Self::Switch { selector: src, .. } => Some(src),
            Self::Loop { break_if, .. } => break_if.as_mut(),
        }
    }

    /// The block at whose end its operand is read, given the block that precedes it.
    pub fn condition_block(&self, before: BlockId) -> BlockId {
        match self {
            Self::Loop { continuing, .. } => continuing.exit(),
            _ => before,
        }
    }
}
