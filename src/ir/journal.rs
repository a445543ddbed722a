//! Finding out what a pass changed, without trusting the pass's own report.
//!
//! A [`Snapshot`] is a copy of a module that is compared with the module after each pass. Most of a
//! module is instructions, and a pass changes few of them. So the arena of instructions keeps a
//! journal of the entries that were borrowed mutably, and only those entries are compared.
//!
//! No pass can get around the journal. A checkpoint is a unique number that an arena and its copy
//! are given when they are equal. While an arena keeps its checkpoint, it has changed only in the
//! entries that are in its journal or were pushed since. Every method that could change it in
//! another way drops the checkpoint, and arenas that do not share a checkpoint are compared in
//! full. That covers a pass that swaps two functions, or puts back an old copy of one.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut, Index, IndexMut};
use std::sync::atomic::{AtomicU64, Ordering};

use super::{EntityRef, Function, FunctionId, Inst, InstId, Module, PrimaryMap, SecondaryMap};

/// A function's arena of instructions. It is used as the [`PrimaryMap`] that it holds.
#[derive(Clone, Debug, Default)]
pub struct Insts {
    items: PrimaryMap<InstId, Inst>,
    checkpoint: Option<u64>,
    journal: Vec<InstId>,
}

impl Insts {
    /// Adds an instruction, which is in no block yet.
    #[inline]
    pub fn push(&mut self, inst: Inst) -> InstId {
        self.items.push(inst)
    }

    /// Gives two equal arenas a new checkpoint.
    fn share_checkpoint(&mut self, other: &mut Self) {
        static CHECKPOINTS: AtomicU64 = AtomicU64::new(0);
        let checkpoint = Some(CHECKPOINTS.fetch_add(1, Ordering::Relaxed));
        for arena in [self, other] {
            arena.checkpoint = checkpoint;
            arena.journal.clear();
        }
    }

    /// The instructions that may differ in `newer`, or be missing from it.
    fn suspects(&self, newer: &Self) -> Vec<InstId> {
        debug_assert!(self.journal.is_empty(), "nothing edits a snapshot");
        if self.checkpoint.is_some() && self.checkpoint == newer.checkpoint {
            newer.journal.iter().copied().filter(|&id| self.is_valid(id)).collect()
        } else {
            self.keys().collect()
        }
    }

    /// Makes this equal to `newer`, given the instructions that differ.
    fn catch_up(&mut self, newer: &Self, edited: &[InstId]) {
        if newer.len() < self.len() {
            return self.items.clone_from(&newer.items);
        }
        for &id in edited {
            self.items[id] = newer[id].clone();
        }
        for inst in &newer.as_values_slice()[self.len()..] {
            self.items.push(inst.clone());
        }
    }
}

impl Index<InstId> for Insts {
    type Output = Inst;

    #[inline]
    fn index(&self, id: InstId) -> &Inst {
        &self.items[id]
    }
}

impl IndexMut<InstId> for Insts {
    #[inline]
    fn index_mut(&mut self, id: InstId) -> &mut Inst {
        // Once the journal is as long as the arena, stop keeping it: a full comparison is no
        // slower.
        if self.journal.len() >= self.items.len() {
            self.checkpoint = None;
        }
        if self.checkpoint.is_some() {
            self.journal.push(id);
        }
        &mut self.items[id]
    }
}

impl Deref for Insts {
    type Target = PrimaryMap<InstId, Inst>;

    fn deref(&self) -> &Self::Target {
        &self.items
    }
}

impl DerefMut for Insts {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.checkpoint = None;
        &mut self.items
    }
}

impl PartialEq for Insts {
    fn eq(&self, other: &Self) -> bool {
        self.items == other.items
    }
}

/// For each instruction, whether it was in its function's body before, and is still the same. It
/// may have moved, or have left the body since.
pub(crate) type Kept = SecondaryMap<InstId, bool>;

/// How a module differs from a snapshot of it.
#[derive(Debug, Default)]
pub(crate) struct Changes {
    /// Whether anything differs that is not inside a function's body: a type, a variable, a list
    /// of variables, or a function's signature.
    pub declarations: bool,
    /// The functions that differ in any way, each with the instructions that it kept.
    pub functions: BTreeMap<FunctionId, Kept>,
}

impl Changes {
    pub fn any(&self) -> bool {
        self.declarations || !self.functions.is_empty()
    }

    /// Notes how `new` differs from `old`, and makes `old` equal to it.
    fn add_function(&mut self, id: FunctionId, old: &mut Function, new: &Function) {
        let Function {
            name,
            params,
            result,
            locals,
            temps,
            body,
            blocks,
            insts,
            value_count,
            spelling,
        } = new;
        let declarations = catch_up(&mut old.params, params)
            | catch_up(&mut old.result, result)
            | catch_up(&mut old.locals, locals);
        let details = catch_up(&mut old.name, name)
            | catch_up(&mut old.temps, temps)
            | catch_up(&mut old.value_count, value_count)
            | catch_up(&mut old.spelling, spelling);
        let mut edited = old.insts.suspects(insts);
        edited.retain(|&id| old.insts.get(id) != insts.get(id));
        let same_insts = edited.is_empty() && old.insts.len() == insts.len();
        if !declarations && !details && same_insts && old.blocks == *blocks && old.body == *body {
            return;
        }

        let mut kept = old.inst_table();
        old.for_each_inst(|_, id, _| kept[id] = true);
        for &id in &edited {
            kept[id] = false;
        }
        self.declarations |= declarations;
        self.functions.insert(id, kept);
        old.insts.catch_up(insts, &edited);
        catch_up(&mut old.body, body);
        catch_up_arena(&mut old.blocks, blocks);
    }
}

/// A valid module as it was at the last call of `new` or `update`.
pub(crate) struct Snapshot(Module);

impl Snapshot {
    pub fn new(module: &mut Module) -> Self {
        let mut copy = module.clone();
        for (old, new) in copy.functions.values_mut().zip(module.functions.values_mut()) {
            old.insts.share_checkpoint(&mut new.insts);
        }
        Self(copy)
    }

    /// Brings the snapshot up to date, and says how `module` had changed.
    pub fn update(&mut self, module: &mut Module) -> Changes {
        // Every field is named, here and below, so that a new one cannot be forgotten.
        let (old, Module { stage, types, variables, functions, entry, spelling, lists }) =
            (&mut self.0, &mut *module);
        // If the types or the number of functions changed, ids may have new meanings, so everything
        // counts as changed.
        if old.functions.len() != functions.len() || old.types != *types {
            let functions = functions.keys().map(|id| (id, Kept::new())).collect();
            *self = Self::new(module);
            return Changes { declarations: true, functions };
        }
        let declarations = catch_up(&mut old.stage, stage)
            | catch_up_arena(&mut old.variables, variables)
            | catch_up(&mut old.entry, entry)
            | catch_up(&mut old.spelling, spelling)
            | catch_up(&mut old.lists, lists);
        let mut changes = Changes { declarations, functions: BTreeMap::new() };
        for ((id, old), new) in old.functions.iter_mut().zip(functions.values_mut()) {
            changes.add_function(id, old, new);
            old.insts.share_checkpoint(&mut new.insts);
        }
        changes
    }
}

/// Makes `old` equal to `new`, and says whether they differed.
fn catch_up<T: Clone + PartialEq>(old: &mut T, new: &T) -> bool {
    let differs = old != new;
    if differs {
        old.clone_from(new);
    }
    differs
}

/// As [`catch_up`], but copies only the entries that differ.
fn catch_up_arena<K: EntityRef, V: Clone + PartialEq>(
    old: &mut PrimaryMap<K, V>,
    new: &PrimaryMap<K, V>,
) -> bool {
    let mut differs = old.len() != new.len();
    if old.len() > new.len() {
        old.clear();
    }
    for (id, item) in new {
        match old.get_mut(id) {
            Some(old) => differs |= catch_up(old, item),
            None => _ = old.push(item.clone()),
        }
    }
    differs
}
