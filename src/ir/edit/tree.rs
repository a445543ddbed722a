//! Replacing and removing constructs.

use std::mem::take;

use smallvec::SmallVec;

use super::{Builder, Cursor, repair};
use crate::ir::analysis::leaving_jumps;
use crate::ir::{Cfg, Construct, ConstructKind, Function, InstKind, Jump, Region, Src};

/// The deepest nesting that is valid. An edit that would nest deeper is not made.
pub(crate) const MAX_DEPTH: u32 = 256;

/// The regions that run, one after another, in place of a construct.
pub type Replacement = SmallVec<[Region; 2]>;

impl Cursor<'_> {
    /// Visits every construct, inner before outer, with the cursor at the end of the block before it.
    ///
    /// `visit` may change the construct, or give its replacement. If a replacement ends in a jump,
    /// the rest of the enclosing region is dropped. Says whether any construct was replaced. While
    /// `visit` runs, the tree is reached through the construct, and not through [`Function::body`].
    pub fn rewrite_constructs(
        &mut self,
        mut visit: impl FnMut(&mut Self, &mut Construct) -> Option<Replacement>,
    ) -> bool {
        let mut body = take(&mut self.function.body);
        let replaced = self.rewrite_region(&mut body, &mut visit);
        self.function.body = body;
        replaced
    }

    fn rewrite_region(
        &mut self,
        region: &mut Region,
        visit: &mut impl FnMut(&mut Self, &mut Construct) -> Option<Replacement>,
    ) -> bool {
        let mut replaced = false;
        let constructs = take(&mut region.constructs);
        region.constructs.reserve(constructs.len());
        for mut construct in constructs {
            for inner in construct.kind.regions_mut() {
                replaced |= self.rewrite_region(inner, visit);
            }
            self.go_to_end(region.exit());
            let Some(parts) = visit(self, &mut construct) else {
                region.constructs.push(construct);
                continue;
            };
            replaced = true;
            for part in parts.into_iter().chain([Region::new(construct.merge)]) {
                if self.function.jump(region.exit()).is_some() {
                    return true;
                }
                self.append(region, part);
            }
        }
        replaced
    }

    /// Appends `tail` to `region`, unless `region` ends in a jump. Neither may be in the tree.
    ///
    /// Each phi that leads `tail` is replaced by its source from the end of `region`, or by `undef`
    /// if it has none.
    pub fn append(&mut self, region: &mut Region, tail: Region) {
        let exit = region.exit();
        if self.function.jump(exit).is_some() {
            return;
        }
        let mut insts = take(&mut self.function.blocks[exit].insts);
        for id in take(&mut self.function.blocks[tail.entry].insts) {
            let inst = &self.function.insts[id];
            if let (true, Some(dest)) = (inst.kind.is_phi(), inst.dest) {
                if let Some(src) = inst.kind.phi_source(exit) {
                    self.replace(dest.id, src);
                    continue;
                }
                self.function.insts[id].kind = InstKind::Undef;
            }
            insts.push(id);
        }
        self.function.blocks[tail.entry].insts = insts;
        *region.exit_mut() = tail.entry;
        region.constructs.extend(tail.constructs);
    }
}

impl Function {
    /// A loop that runs `body` once, so that a `break` in it skips to its end.
    pub fn run_once(&mut self, body: Region) -> ConstructKind {
        if self.jump(body.exit()).is_none() {
            Builder::at_end(self, body.exit()).jump(Jump::Break);
        }
        ConstructKind::Loop { body, continuing: Region::new(self.new_block()), break_if: None }
    }

    /// `if condition { break }`.
    pub fn break_when(&mut self, condition: Src) -> ConstructKind {
        let (then, otherwise) = (Region::new(self.new_block()), Region::new(self.new_block()));
        Builder::at_end(self, then.entry).jump(Jump::Break);
        ConstructKind::If { condition, then, otherwise }
    }
}

/// What [`splice`] leaves of a construct.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// None of it.
    Nothing,
    /// The region with this index in [`ConstructKind::regions`].
    Region(usize),
}

/// Replaces each construct for which `choose` has an answer, and repairs SSA form.
///
/// Jumps that targeted the construct are dropped, and so is the code that follows any other jump.
pub fn splice(function: &mut Function, choose: impl Fn(&Construct) -> Option<Keep>) {
    let replace = |cursor: &mut Cursor<'_>, construct: &mut Construct| {
        let Keep::Region(index) = choose(construct)? else { return Some(Replacement::new()) };
        let region = take(construct.kind.regions_mut().nth(index)?);
        for (block, jump) in leaving_jumps(cursor.function, &region) {
            if construct.kind.catches(jump) {
                cursor.function.remove_jump(block);
            }
        }
        Some(Replacement::from_iter([region]))
    };
    if function.edit(|cursor| cursor.rewrite_constructs(replace)) {
        repair(function);
    }
}

/// Empties the blocks that no path reaches, and removes the constructs that no path enters. Says
/// whether there were any, in which case SSA form needs [`repair`].
pub fn remove_unreachable(function: &mut Function, cfg: &Cfg) -> bool {
    let mut changed = false;
    function.body.for_each_region_mut(&mut |region| {
        let is_entered = |index: &usize| {
            let first = region.constructs[*index].kind.regions().next();
            first.is_some_and(|first| cfg.is_reachable(first.entry))
        };
        let entered = (0..region.constructs.len()).take_while(is_entered).count();
        changed |= entered < region.constructs.len();
        region.constructs.truncate(entered);
        if !cfg.is_reachable(region.exit()) {
            changed |= !take(&mut function.blocks[region.exit()].insts).is_empty();
        }
    });
    changed
}
