//! What each instruction reads and writes.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::alias::{Aliases, Area, Place};
use crate::ir::{
    BlockId, Defs, Function, FunctionId, ImageOp, InstId, InstKind, Mode, Module, SecondaryMap,
    TempId,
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
    Place(Place),
    Images,
    Temp(TempId),
    /// Everything of this scope or a wider one: the reach of a call or barrier.
    All(Scope),
}

impl Access {
    pub(super) fn scope(self) -> Scope {
        match self {
            Self::Place(place) => Scope::of(place.storage),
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

type Accesses = SmallVec<[Access; 2]>;

impl Effects {
    pub(super) fn new(module: &Module, id: FunctionId) -> Self {
        let function = &module.functions[id];
        let defs = Defs::new(function);
        let aliases = Aliases::new(function, &defs, &module.types);
        let mut accesses = Vec::new();
        let mut bounds = SecondaryMap::with_capacity(function.insts.len());
        function.for_each_inst(|_, id, inst| {
            let (reads, writes) = accesses_of(&inst.kind, module, &defs, &aliases);
            let start = accesses.len();
            accesses.extend(reads.iter().chain(&writes));
            bounds[id] = [start, start + reads.len(), accesses.len()].map(|at| at as u32);
        });
        Self { defs, aliases, accesses, bounds }
    }

    pub(super) fn reads(&self, inst: InstId) -> &[Access] {
        let [start, end, _] = self.bounds[inst];
        &self.accesses[start as usize..end as usize]
    }

    pub(super) fn writes(&self, inst: InstId) -> &[Access] {
        let [_, start, end] = self.bounds[inst];
        &self.accesses[start as usize..end as usize]
    }

    /// Whether `access` may touch a lane of `place`.
    pub(super) fn touches(&self, access: Access, place: Place) -> bool {
        match access {
            Access::Place(other) => self.aliases.may_overlap(other, place),
            Access::All(scope) => Scope::of(place.storage) >= scope,
            Access::Images | Access::Temp(_) => false,
        }
    }

    /// The one area that an access stays within, if it does.
    pub(super) fn area(&self, access: Access) -> Option<Area> {
        match access {
            Access::Place(place) => Some(self.aliases.area(place)),
            Access::Images => Some(Area::Images),
            Access::Temp(temp) => Some(Area::Temp(temp)),
            Access::All(_) => None,
        }
    }
}

/// An instruction's reads and writes. Textures never change, so reading one does not count.
fn accesses_of(
    kind: &InstKind,
    module: &Module,
    defs: &Defs,
    aliases: &Aliases,
) -> (Accesses, Accesses) {
    let at = |pointer| Access::Place(aliases.place(pointer));
    let both = |access| (Some(access), Some(access));
    let (read, write) = match *kind {
        InstKind::Load { pointer } => (Some(at(pointer)), None),
        InstKind::Store { pointer, mask, .. } => {
            (None, Some(Access::Place(aliases.place(pointer).masked(mask))))
        }
        InstKind::Copy { to, from } => (Some(at(from)), Some(at(to))),
        InstKind::Atomic { pointer, .. } => both(at(pointer)),
        InstKind::ReadTemp(from) => (Some(Access::Temp(from.temp)), None),
        InstKind::WriteTemp { to, .. } => (None, Some(Access::Temp(to.temp))),
        InstKind::Image(access) => match access.op {
            ImageOp::Size => (None, None),
            ImageOp::Load { .. } => (Some(Access::Images), None),
            ImageOp::Store { .. } => (None, Some(Access::Images)),
            ImageOp::Atomic { .. } => both(Access::Images),
        },
        InstKind::Barrier(_) => both(Access::All(Scope::Device)),
        InstKind::Call { .. } => both(Access::All(Scope::Invocation)),
        _ => (None, None),
    };
    let (mut reads, mut writes) = (Accesses::from_iter(read), Accesses::from_iter(write));
    if let InstKind::Call { callee, args } = kind {
        for (param, &arg) in module.functions[*callee].params.iter().zip(args) {
            if defs.value_type(arg.value).pointer().is_some() {
                reads.extend(param.direction.copies_in().then(|| at(arg)));
                writes.extend(param.direction.copies_out().then(|| at(arg)));
            }
        }
    }
    (reads, writes)
}

/// A set of accesses, kept by area so that it answers in constant time.
#[derive(Default)]
pub(super) struct Footprint {
    areas: FxHashSet<Area>,
    /// The narrowest scope of which it holds everything.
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
