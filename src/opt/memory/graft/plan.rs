//! Scans each block once, and decides which candidate variables are grafted, and where their stored
//! expressions move.

use std::fmt;

use rustc_hash::FxHashMap;

use super::candidates::name;
use super::{COPY_SOURCE, MASKED_STORE, OUT_ARGUMENT, PAST_WRITE, SHARED};
use crate::ir::analysis::use_counts;
use crate::ir::{
    BlockId, Function, FunctionId, InstId, InstKind, Mask, Memory, Module, SecondaryMap, Src,
    Substitution, ValueId, VarId,
};
use crate::opt::Context;
use crate::opt::memory::alias::Area;
use crate::opt::memory::effects::Effects;

/// The most instructions that one graft moves; the rest of a tree stays put. A chain of grafts
/// moves the same tree again and again, and would take quadratic time without this limit.
const MAX_TREE: usize = 64;

/// The grafts of one function.
pub(super) struct Plan {
    /// In program order.
    pub(super) grafts: Vec<Graft>,
    /// Where each instruction goes. Instructions with the same position keep their order.
    pub(super) positions: SecondaryMap<InstId, u32>,
}

pub(super) struct Graft {
    pub(super) block: BlockId,
    /// The store or copy to drop.
    pub(super) store: InstId,
    pub(super) edit: Edit,
}

/// What becomes of the variable's read.
#[derive(Clone, Copy)]
pub(super) enum Edit {
    /// The stored value replaces a load's result.
    Result { load: ValueId, value: Src },
    /// In `user`, the pointer to the variable is replaced by the source that the variable was
    /// filled from.
    Operand { user: InstId, pointer: Src, source: Src },
}

/// A write of the whole of a candidate, whose read has not been met yet.
#[derive(Clone, Copy)]
struct Pending {
    store: InstId,
    /// The value stored, or the pointer copied from.
    source: Src,
    /// What a copy reads.
    copied: Option<Area>,
}

/// Why a candidate cannot be grafted.
enum Obstacle {
    Write(Area),
    Call,
    Barrier,
    BlockEnd,
    OutArgument,
    Atomic,
    /// The read is of a part of the variable, or wants a pointer where there is only a value.
    NotASite,
}

pub(super) struct Planner<'a> {
    module: &'a Module,
    function: &'a Function,
    candidates: &'a SecondaryMap<VarId, bool>,
    context: &'a mut Context,
    effects: Effects,
    uses: SecondaryMap<ValueId, u32>,
    /// The loads that grafts have replaced so far.
    grafted: Substitution,
    /// For each instruction whose pointer a graft has replaced, the new pointer and the area that
    /// it reads.
    redirected: FxHashMap<InstId, (Src, Area)>,
    /// The candidates written since the fence, in order.
    pending: Vec<VarId>,
    /// The write of each pending candidate whose read has not been met yet.
    writes: FxHashMap<VarId, Pending>,
    /// The position of the last write to each area.
    last_write: FxHashMap<Area, u32>,
    /// The position of the last call, barrier or block's end, none of which a tree may cross.
    fence: u32,
    plan: Plan,
}

impl<'a> Planner<'a> {
    pub(super) fn new(
        module: &'a Module,
        id: FunctionId,
        candidates: &'a SecondaryMap<VarId, bool>,
        context: &'a mut Context,
    ) -> Self {
        let function = &module.functions[id];
        Self {
            module,
            function,
            candidates,
            context,
            effects: Effects::new(module, id),
            uses: use_counts(function),
            grafted: Substitution::default(),
            redirected: FxHashMap::default(),
            pending: Vec::new(),
            writes: FxHashMap::default(),
            last_write: FxHashMap::default(),
            fence: 0,
            plan: Plan { grafts: Vec::new(), positions: function.inst_table() },
        }
    }

    pub(super) fn plan(mut self) -> Plan {
        let mut position = 0;
        for block in self.function.blocks_in_order() {
            for &id in &self.function.blocks[block].insts {
                position += 1;
                self.plan.positions[id] = position;
                self.visit(block, id, position);
            }
            self.stop_all(position, &Obstacle::BlockEnd);
        }
        self.plan
    }

    /// An instruction reads before it writes, so `t = a + 1; a = t` grafts.
    fn visit(&mut self, block: BlockId, id: InstId, position: u32) {
        let kind = &self.function.insts[id].kind;
        if !self.writes.is_empty() && !matches!(kind, InstKind::Alu(_) | InstKind::Deref(_)) {
            for (index, src) in kind.srcs().into_iter().enumerate() {
                self.visit_operand(block, id, index, src);
            }
        }
        for &write in self.effects.writes(id) {
            self.last_write.extend(self.effects.area(write).map(|area| (area, position)));
        }
        match kind.describe().writes {
            Some(Memory::Callee) => self.stop_all(position, &Obstacle::Call),
            Some(Memory::Shared) => self.stop_all(position, &Obstacle::Barrier),
            Some(Memory::Pointee(_) | Memory::Temp(_) | Memory::Images) | None => {}
        }
        match *kind {
            InstKind::Store { pointer, value, mask }
                if mask == Mask::whole(self.effects.defs.src_type(value))
                    || self.context.planted(MASKED_STORE) =>
            {
                self.start(pointer, Pending { store: id, source: value, copied: None });
            }
            InstKind::Copy { to, from } => {
                let source = self.redirected.get(&id).map_or(from, |&(source, _)| source);
                self.start(to, Pending { store: id, source, copied: self.area_read(id) });
            }
            _ => {}
        }
    }

    fn visit_operand(&mut self, block: BlockId, user: InstId, index: usize, src: Src) {
        let Some(var) = self.effects.defs.root(self.function, src.value) else { return };
        let Some(pending) = self.writes.remove(&var) else { return };
        match self.graft(block, pending, user, index, src) {
            Ok(()) => self.context.note(|| {
                format!("{}: grafted into {}", name(self.module, var), site(self.function, user))
            }),
            Err(obstacle) => self.stop(var, &obstacle),
        }
    }

    fn start(&mut self, pointer: Src, pending: Pending) {
        if let Some(var) = self.whole_variable(pointer).filter(|&var| self.candidates[var]) {
            self.writes.insert(var, pending);
            self.pending.push(var);
        }
    }

    fn whole_variable(&self, pointer: Src) -> Option<VarId> {
        self.effects.defs.whole_variable(self.function, pointer.value)
    }

    fn stop_all(&mut self, position: u32, obstacle: &Obstacle) {
        self.fence = position;
        for var in std::mem::take(&mut self.pending) {
            if self.writes.remove(&var).is_some() {
                self.stop(var, obstacle);
            }
        }
    }

    fn stop(&mut self, var: VarId, obstacle: &Obstacle) {
        let module = self.module;
        self.context
            .note(|| format!("{}: killed by {}", name(module, var), obstacle.display(module)));
    }

    /// Tries to graft into operand `index` of `user`, which is a pointer into the candidate.
    fn graft(
        &mut self,
        block: BlockId,
        pending: Pending,
        user: InstId,
        index: usize,
        pointer: Src,
    ) -> Result<(), Obstacle> {
        let edit = self.edit(pending, user, index, pointer)?;
        let source = self.grafted.resolve(pending.source);
        for inst in self.tree(pending, source)? {
            self.plan.positions[inst] = self.plan.positions[user];
        }
        if let Edit::Result { load, value } = edit {
            self.grafted.insert(load, value);
            self.uses[source.value] = self.uses[source.value] - 1 + self.uses[load];
        }
        self.redirected.extend(pending.copied.map(|area| (user, (source, area))));
        self.plan.grafts.push(Graft { block, store: pending.store, edit });
        Ok(())
    }

    fn edit(
        &self,
        pending: Pending,
        user: InstId,
        index: usize,
        pointer: Src,
    ) -> Result<Edit, Obstacle> {
        let inst = &self.function.insts[user];
        let operand = |source| Ok(Edit::Operand { user, pointer, source });
        match inst.kind {
            _ if self.whole_variable(pointer).is_none() => Err(Obstacle::NotASite),
            InstKind::Call { callee, .. }
                if self.module.functions[callee].params[index].direction.copies_out() =>
            {
                if self.context.planted(OUT_ARGUMENT) {
                    operand(pending.source)
                } else {
                    Err(Obstacle::OutArgument)
                }
            }
            InstKind::Atomic { .. } if self.context.planted(SHARED) => operand(pointer),
            InstKind::Atomic { .. } => Err(Obstacle::Atomic),
            _ if pending.copied.is_some() => operand(pending.source),
            InstKind::Load { .. } if let Some(dest) = inst.dest => {
                Ok(Edit::Result { load: dest.id, value: pending.source })
            }
            _ => Err(Obstacle::NotASite),
        }
    }

    /// The instructions that move: those of this block that exist only to compute `root`.
    fn tree(&self, pending: Pending, root: Src) -> Result<Vec<InstId>, Obstacle> {
        let stored = self.plan.positions[pending.store];
        let written_after =
            |area, position| self.last_write.get(&area).is_some_and(|&at| at > position);
        let check = |area| {
            let is_stale = written_after(area, stored) && !self.context.planted(PAST_WRITE);
            if is_stale { Err(Obstacle::Write(area)) } else { Ok(()) }
        };
        pending.copied.filter(|_| !self.context.planted(COPY_SOURCE)).map_or(Ok(()), check)?;
        let mut tree = Vec::new();
        let mut operands = vec![root];
        while let Some(Src { value, .. }) = operands.pop().filter(|_| tree.len() < MAX_TREE) {
            let id = self.effects.defs.inst(value);
            let (kind, position) = (&self.function.insts[id].kind, self.plan.positions[id]);
            if self.uses[value] > 1 || position <= self.fence || kind.has_effect() || kind.is_phi()
            {
                continue;
            }
            if let Some(area) = self.area_read(id) {
                check(area)?;
                // If its memory was written between the load and the store, the load must stay put.
                if written_after(area, position) && !written_after(area, stored) {
                    continue;
                }
            }
            tree.push(id);
            kind.for_each_src(|src| operands.push(self.grafted.resolve(src)));
        }
        Ok(tree)
    }

    fn area_read(&self, id: InstId) -> Option<Area> {
        match self.redirected.get(&id) {
            Some(&(_, area)) => Some(area),
            None => self.effects.area(*self.effects.reads(id).first()?),
        }
    }
}

fn site(function: &Function, user: InstId) -> String {
    let inst = &function.insts[user];
    match (&inst.kind, inst.dest) {
        (InstKind::Load { .. }, Some(dest)) => format!("the uses of {}", dest.id),
        (InstKind::Copy { .. }, _) => "a copy".to_owned(),
        _ => "an argument".to_owned(),
    }
}

impl Obstacle {
    fn display(&self, module: &Module) -> impl fmt::Display {
        fmt::from_fn(move |f| match self {
            Self::Write(Area::Variable(var)) => write!(f, "a write to {}", name(module, *var)),
            Self::Write(Area::Merged(mode)) => write!(f, "a write to {mode} memory"),
            Self::Write(Area::Images) => f.write_str("a write to an image"),
            Self::Write(Area::Temp(temp)) => write!(f, "a write to {temp}"),
            Self::Call => f.write_str("a call"),
            Self::Barrier => f.write_str("a barrier"),
            Self::BlockEnd => f.write_str("the end of the block"),
            Self::OutArgument => f.write_str("its use as an out or inout argument"),
            Self::Atomic => f.write_str("its use as an atomic's pointer"),
            Self::NotASite => f.write_str("a read that cannot take an expression"),
        })
    }
}
