//! What each instruction reads and writes, with its pointers resolved by alias analysis.

use rustc_hash::FxHashSet;

use super::alias::{Aliases, Area, MemoryLocation};
use crate::ir::{
    BlockId, Defs, Description, Direction, Function, FunctionId, InstId, InstKind, Memory, Mode,
    Module, SecondaryMap, TempId,
};

/// Who can change a piece of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Scope {
    /// Nobody.
    ReadOnly,
    /// This call of this function.
    Call,
    /// Any function of this invocation.
    Invocation,
    /// Other invocations too.
    Device,
}

impl Scope {
    pub(super) fn of(mode: Mode) -> Self {
        match mode.storage() {
            Mode::FunctionTemp => Self::Call,
            Mode::ShaderTemp | Mode::ShaderOut => Self::Invocation,
            Mode::Shared | Mode::Ssbo => Self::Device,
            _ => Self::ReadOnly,
        }
    }
}

/// Something that an instruction may read or write.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Access {
    At(MemoryLocation),
    Images,
    Temp(TempId),
    /// Everything of this scope or a wider one: the reach of a call or barrier.
    All(Scope),
}

impl Access {
    pub(super) fn scope(self) -> Scope {
        match self {
            Self::At(location) => Scope::of(location.storage),
            Self::Images => Scope::Device,
            Self::Temp(_) => Scope::Call,
            Self::All(scope) => scope,
        }
    }
}

/// The accesses of every instruction in one function.
pub(super) struct Effects {
    pub(super) defs: Defs,
    pub(super) aliases: Aliases,
    /// Each instruction's reads, then its writes.
    accesses: Vec<Access>,
    /// Where in `accesses` an instruction's reads start, its writes start, and its writes end.
    bounds: SecondaryMap<InstId, [u32; 3]>,
}

impl Effects {
    pub(super) fn new(module: &Module, id: FunctionId) -> Self {
        let function = &module.functions[id];
        let defs = Defs::new(function);
        let aliases = Aliases::new(function, &defs, &module.types);
        let accesses = Vec::with_capacity(function.insts.len() / 2);
        let mut effects = Self { defs, aliases, accesses, bounds: function.inst_table() };
        function.for_each_inst(|_, id, inst| {
            let Description { reads, writes, .. } = inst.kind.describe();
            if reads.is_some() || writes.is_some() {
                let start = effects.accesses.len() as u32;
                let middle = effects.add(module, &inst.kind, reads, Direction::copies_in);
                let end = effects.add(module, &inst.kind, writes, Direction::copies_out);
                effects.bounds[id] = [start, middle, end];
            }
        });
        effects
    }

    /// Adds an instruction's reads or its writes, and gives where they end. A call also accesses
    /// the pointer arguments whose direction `is_copied`.
    fn add(
        &mut self,
        module: &Module,
        kind: &InstKind,
        memory: Option<Memory>,
        is_copied: fn(Direction) -> bool,
    ) -> u32 {
        self.accesses.extend(memory.map(|memory| match (memory, kind) {
            (Memory::Pointee(to), &InstKind::Store { mask, .. }) => {
                Access::At(self.aliases.location(to).masked(mask))
            }
            (Memory::Pointee(pointer), _) => Access::At(self.aliases.location(pointer)),
            (Memory::Temp(temp), _) => Access::Temp(temp),
            (Memory::Images, _) => Access::Images,
            (Memory::Shared, _) => Access::All(Scope::Device),
            (Memory::Callee, _) => Access::All(Scope::Invocation),
        }));
        if let InstKind::Call { callee, args } = kind {
            for (param, &arg) in module.functions[*callee].params.iter().zip(args) {
                if is_copied(param.direction) && self.defs.value_type(arg.value).pointer().is_some()
                {
                    self.accesses.push(Access::At(self.aliases.location(arg)));
                }
            }
        }
        self.accesses.len() as u32
    }

    pub(super) fn reads(&self, inst: InstId) -> &[Access] {
        let [start, end, _] = self.bounds[inst];
        &self.accesses[start as usize..end as usize]
    }

    pub(super) fn writes(&self, inst: InstId) -> &[Access] {
        let [_, start, end] = self.bounds[inst];
        &self.accesses[start as usize..end as usize]
    }

    /// Whether `access` may touch a lane of `location`.
    pub(super) fn touches(&self, access: Access, location: MemoryLocation) -> bool {
        match access {
            Access::At(other) => self.aliases.may_overlap(other, location),
            Access::All(scope) => Scope::of(location.storage) >= scope,
            Access::Images | Access::Temp(_) => false,
        }
    }

    /// The one area that an access stays within, if it does.
    pub(super) fn area(&self, access: Access) -> Option<Area> {
        match access {
            Access::At(location) => Some(self.aliases.area(location)),
            Access::Images => Some(Area::Images),
            Access::Temp(temp) => Some(Area::Temp(temp)),
            Access::All(_) => None,
        }
    }
}

/// A set of accesses, kept by area so that a test for overlap takes constant time.
#[derive(Default)]
pub(super) struct Footprint {
    areas: FxHashSet<Area>,
    /// If set, the footprint also covers all memory of this scope or a wider one.
    all: Option<Scope>,
}

impl Footprint {
    /// What some blocks write, counting the instructions that `counts` accepts.
    pub(super) fn written(
        function: &Function,
        effects: &Effects,
        blocks: &[BlockId],
        counts: impl Fn(&InstKind) -> bool,
    ) -> Self {
        let mut footprint = Self::default();
        for &id in blocks.iter().flat_map(|&block| &function.blocks[block].insts) {
            if counts(&function.insts[id].kind) {
                footprint.add(effects, effects.writes(id));
            }
        }
        footprint
    }

    pub(super) fn add(&mut self, effects: &Effects, accesses: &[Access]) {
        for &access in accesses {
            match effects.area(access) {
                Some(area) => self.add_area(area),
                None => self.all = self.all.into_iter().chain([access.scope()]).min(),
            }
        }
    }

    pub(super) fn add_area(&mut self, area: Area) {
        self.areas.insert(area);
    }

    pub(super) fn may_overlap(&self, effects: &Effects, access: Access) -> bool {
        self.all.is_some_and(|scope| access.scope() >= scope)
            || effects.area(access).is_none_or(|area| self.areas.contains(&area))
    }
}
