//! Finding out what a pass changed, whatever it says of itself.
//!
//! A [`Snapshot`] is a copy of a module that is compared with it after each pass. Most of a module
//! is instructions, and a pass changes few of them. So their arena keeps a journal of those that it
//! has lent out mutably, and only those are compared.
//!
//! No pass can get around the journal. An arena with checkpoint `c` equals what it was at `c`, but
//! for the entries in its journal and those pushed since. Every method that could break that also
//! drops the checkpoint, no two checkpoints are alike, and arenas that do not share one are compared
//! in full. That covers a pass that swaps two functions, or puts back an old copy of one.

use std::ops::{Deref, DerefMut, Index, IndexMut};
use std::sync::atomic::{AtomicU64, Ordering};

use super::{EntityRef, Function, FunctionId, Inst, InstId, Module, PrimaryMap};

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

    /// Makes this equal to `newer`, and says whether they differed.
    fn catch_up(&mut self, newer: &mut Self) -> bool {
        debug_assert!(self.journal.is_empty(), "nothing edits a snapshot");
        let mut differs = self.len() != newer.len();
        if self.checkpoint.is_some() && self.checkpoint == newer.checkpoint {
            for inst in &newer.items.values().as_slice()[self.len()..] {
                self.items.push(inst.clone());
            }
            for &id in &newer.journal {
                differs |= catch_up(&mut self.items[id], &newer.items[id]);
            }
        } else {
            differs = catch_up(&mut self.items, &newer.items);
        }
        self.share_checkpoint(newer);
        differs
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
        // A journal that has grown as long as the arena saves nothing.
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

/// How a module differs from a snapshot of it.
#[derive(Debug, Default)]
pub(crate) struct Changes {
    /// Whether anything differs that is not inside a function's body: a type, a variable, a list
    /// of variables, or a function's signature.
    pub declarations: bool,
    /// The functions that differ in any way, in order.
    pub functions: Vec<FunctionId>,
}

impl Changes {
    pub fn any(&self) -> bool {
        self.declarations || !self.functions.is_empty()
    }
}

/// A module as it was when it was last looked at.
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
        if self.0.functions.len() != module.functions.len() {
            *self = Self::new(module);
            return Changes { declarations: true, functions: module.functions.keys().collect() };
        }
        // Every field is named, here and below, so that a new one cannot be forgotten.
        let (old, Module { stage, types, variables, functions, entry, lists }) =
            (&mut self.0, module);
        let declarations = catch_up(&mut old.stage, stage)
            | catch_up(&mut old.types, types)
            | catch_up_arena(&mut old.variables, variables)
            | catch_up(&mut old.entry, entry)
            | catch_up(&mut old.lists, lists);
        let mut changes = Changes { declarations, functions: Vec::new() };
        for ((id, old), new) in old.functions.iter_mut().zip(functions.values_mut()) {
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
            let code = catch_up(&mut old.name, name)
                | catch_up(&mut old.temps, temps)
                | catch_up(&mut old.body, body)
                | catch_up_arena(&mut old.blocks, blocks)
                | old.insts.catch_up(insts)
                | catch_up(&mut old.value_count, value_count)
                | catch_up(&mut old.spelling, spelling);
            changes.declarations |= declarations;
            if declarations || code {
                changes.functions.push(id);
            }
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
