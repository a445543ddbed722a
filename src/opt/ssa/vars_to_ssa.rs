//! Promoting locals to SSA registers.
//!
//! The unit is the scalar or vector. One is promoted unless a dynamic index may reach it, or a
//! pointer to it goes anywhere but a load, store or copy. The rest of its variable stays in memory.

use std::mem::take;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Slot, Slots};
use crate::Fault;
use crate::ir::{
    Builder, Cfg, Defs, Deref, Function, Inst, InstId, InstKind, Mask, Module, Op, PrimaryMap,
    SecondaryMap, Src, Swizzle, Type, Types, Value, ValueId, VarId, Variable,
};
use crate::opt::values::precise::mark_exact;
use crate::opt::variables::derefs::{Part, constant_index, for_each_mention, parts, remove_unused};
use crate::opt::{Builtin, Context};

/// The `vars-to-ssa` pass.
pub const PASS: Builtin = Builtin {
    name: "vars-to-ssa",
    summary: "Turns locals, and the parts of them that have constant indices, into SSA registers.",
    faults: &[DYNAMIC_INDEX, DEAD_EDGE, PRECISE],
    run,
};

const DYNAMIC_INDEX: Fault = Fault::new(
    "vars-to-ssa-dynamic-index",
    "The elements of a nested array are promoted, though a dynamic index reaches them.",
);
const DEAD_EDGE: Fault =
    Fault::new("vars-to-ssa-dead-edge", "A new phi has no source for an unreachable predecessor.");
const PRECISE: Fault = Fault::new(
    "vars-to-ssa-precise",
    "A precise local is promoted without marking what fed it as exact.",
);

/// Larger variables stay in memory.
const MAX_LANES: u32 = 256;

fn run(module: &mut Module, context: &mut Context) -> bool {
    let functions = module.functions.values_mut().filter(|function| !function.locals.is_empty());
    functions
        .fold(false, |changed, f| changed | promote(f, &module.types, &module.variables, context))
}

fn promote(
    function: &mut Function,
    types: &Types,
    variables: &PrimaryMap<VarId, Variable>,
    context: &Context,
) -> bool {
    let defs = Defs::new(function);
    let mut layout = Layout::new(function, &defs, types, variables);
    let mut accessed = layout.pin_escapes(function, context);
    accessed.retain(|&place| layout.pinned(place).contains(&false));
    if accessed.is_empty() {
        return false;
    }
    if accessed.iter().any(|place| variables[place.var].precise) && !context.planted(PRECISE) {
        mark_exact(function, variables);
    }

    let cfg = Cfg::new(function);
    let mut slots = Slots::default();
    slots.forgets_dead_edges = context.planted(DEAD_EDGE);
    let slot_at = vec![None; layout.pinned.len()];
    let mut promoter = Promoter { layout: &layout, variables, defs: &defs, slots, slot_at };
    for &block in cfg.order() {
        let insts = take(&mut function.blocks[block].insts);
        let mut builder = Builder::at(function, block, 0);
        for id in insts {
            if promoter.rewrite(&mut builder, id).is_none() {
                builder.place(id);
            }
        }
    }
    promoter.slots.finish(function, &cfg);

    remove_unused(function, |pointer| layout.places[pointer].is_some());
    let mut gone: FxHashSet<VarId> = accessed.iter().map(|place| place.var).collect();
    for_each_mention(function, |var| _ = gone.remove(&var));
    function.locals.retain(|var| !gone.contains(var));
    true
}

/// A part of a local that constant indices lead to.
#[derive(Clone, Copy)]
struct Place {
    var: VarId,
    /// Where the variable starts, with all the locals laid flat.
    base: u32,
    /// Where the part starts within the variable.
    offset: u32,
    ty: Type,
    /// For one lane of a vector, which. The other fields then describe the vector.
    lane: Option<u8>,
}

impl Place {
    fn part(self, part: Part) -> Self {
        match self.ty {
            Type::Shape(_) => Self { lane: Some(part.index as u8), ..self },
            _ => Self { offset: self.offset + part.offset, ty: part.ty, ..self },
        }
    }
}

/// Where each pointer leads, and which lanes must stay in memory.
struct Layout<'a> {
    types: &'a Types,
    places: SecondaryMap<ValueId, Option<Place>>,
    pinned: Vec<bool>,
}

impl<'a> Layout<'a> {
    fn new(
        function: &Function,
        defs: &Defs,
        types: &'a Types,
        variables: &PrimaryMap<VarId, Variable>,
    ) -> Self {
        let mut wholes = FxHashMap::default();
        let mut base = 0;
        for &var in &function.locals {
            let ty = variables[var].ty;
            if !ty.is_handle() && types.lane_count(ty) <= MAX_LANES {
                wholes.insert(var, Place { var, base, offset: 0, ty, lane: None });
                base += types.lane_count(ty);
            }
        }
        let mut places = SecondaryMap::<ValueId, Option<Place>>::new();
        function.for_each_inst(|_, _, inst| {
            let (&InstKind::Deref(deref), Some(dest)) = (&inst.kind, inst.dest) else { return };
            let part = || {
                let parent = places[deref.parent()?.value]?;
                let index = constant_index(function, defs, types, deref)?;
                Some(parent.part(parts(types, parent.ty).nth(index as usize)?))
            };
            places[dest.id] = match deref {
                Deref::Var(var) => wholes.get(&var).copied(),
                _ => part(),
            };
        });
        Self { types, places, pinned: vec![false; base as usize] }
    }

    fn lanes(&self, place: Place) -> Range<usize> {
        let start = (place.base + place.offset) as usize;
        start..start + self.types.lane_count(place.ty) as usize
    }

    fn pinned(&self, place: Place) -> &[bool] {
        &self.pinned[self.lanes(place)]
    }

    /// Pins what escapes, and gives the places that are loaded, stored or copied.
    fn pin_escapes(&mut self, function: &Function, context: &Context) -> Vec<Place> {
        let mut accessed = Vec::new();
        function.for_each_inst(|_, _, Inst { dest, kind, .. }| {
            kind.for_each_src(|src| {
                let Some(place) = self.places[src.value] else { return };
                match kind {
                    InstKind::Load { .. } | InstKind::Store { .. } | InstKind::Copy { .. } => {
                        accessed.push(place);
                    }
                    _ if dest.is_some_and(|dest| self.places[dest.id].is_some()) => {}
                    InstKind::Deref(_) if place.offset > 0 && context.planted(DYNAMIC_INDEX) => {}
                    _ => {
                        let lanes = self.lanes(place);
                        self.pinned[lanes].fill(true);
                    }
                }
            });
        });
        accessed
    }
}

/// Where one scalar or vector of an access is.
#[derive(Clone, Copy)]
enum Cell {
    Slot { slot: Slot, lane: Option<u8> },
    Memory(Value),
}

type Cells = SmallVec<[Cell; 4]>;

struct Promoter<'a> {
    layout: &'a Layout<'a>,
    variables: &'a PrimaryMap<VarId, Variable>,
    defs: &'a Defs,
    slots: Slots,
    /// The slot that starts at each lane of the layout.
    slot_at: Vec<Option<Slot>>,
}

impl Promoter<'_> {
    /// Does what an access to promoted parts does; `None` for any other instruction.
    fn rewrite(&mut self, builder: &mut Builder, id: InstId) -> Option<()> {
        let promoted = |pointer: Src| {
            self.layout.places[pointer.value].filter(|&p| self.layout.pinned(p).contains(&false))
        };
        let Inst { dest, ref kind, .. } = builder.function.insts[id];
        match *kind {
            InstKind::Load { pointer } => {
                let (ty, dest) = (promoted(pointer)?.ty, dest?);
                let values = self.read(builder, pointer);
                let value = match values[..] {
                    [value] => value,
                    _ => builder
                        .alu([Op::Mat2, Op::Mat3, Op::Mat4][values.len() - 2], ty, &values)
                        .src(),
                };
                self.slots.replace(dest.id, value);
            }
            InstKind::Store { pointer, value, mask } => match promoted(pointer)?.ty {
                Type::Matrix(matrix) => {
                    let column = |index: u8| {
                        let index = builder.index(index.into()).src();
                        builder.alu(Op::Column, matrix.column, &[value, index]).src()
                    };
                    let columns: SmallVec<[Src; 4]> = (0..matrix.columns).map(column).collect();
                    self.write(builder, pointer, &columns, None);
                }
                _ => self.write(builder, pointer, &[value], Some(mask)),
            },
            InstKind::Copy { to, from } => {
                promoted(to).or(promoted(from))?;
                let values = self.read(builder, from);
                self.write(builder, to, &values, None);
            }
            _ => return None,
        }
        Some(())
    }

    fn read(&mut self, builder: &mut Builder, pointer: Src) -> SmallVec<[Src; 4]> {
        let cells = self.cells(builder, pointer).into_iter();
        let read = |cell| match cell {
            Cell::Memory(pointer) => builder.load(pointer).src(),
            Cell::Slot { slot, lane } => {
                let value = self.slots.read(builder.function, builder.block, slot);
                lane.map_or(value, |lane| value.lane(lane))
            }
        };
        cells.map(read).collect()
    }

    fn write(&mut self, builder: &mut Builder, pointer: Src, values: &[Src], mask: Option<Mask>) {
        for (cell, &value) in self.cells(builder, pointer).into_iter().zip(values) {
            match (cell, mask) {
                (Cell::Memory(pointer), _) => _ = builder.store(pointer, value),
                (Cell::Slot { slot, lane: Some(lane) }, _) => {
                    let everywhere = value.swizzled(Swizzle::new([0; 4]));
                    self.slots.write_masked(builder, slot, everywhere, Mask(1 << lane));
                }
                (Cell::Slot { slot, .. }, Some(mask)) => {
                    self.slots.write_masked(builder, slot, value, mask);
                }
                (Cell::Slot { slot, .. }, None) => self.slots.write(builder.block, slot, value),
            }
        }
    }

    /// The scalars and vectors behind `pointer`, in order.
    fn cells(&mut self, builder: &mut Builder, pointer: Src) -> Cells {
        let pointer = Value { id: pointer.value, ty: self.defs.src_type(pointer) };
        let mut cells = Cells::new();
        self.add_cells(builder, pointer, self.layout.places[pointer.id], &mut cells);
        cells
    }

    fn add_cells(
        &mut self,
        builder: &mut Builder,
        pointer: Value,
        place: Option<Place>,
        cells: &mut Cells,
    ) {
        let ty = pointer.ty.pointer().expect("an access takes a pointer").pointee;
        if let Some(place) = place.filter(|&place| !self.layout.pinned(place).contains(&true)) {
            return self.add_slots(place, cells);
        }
        if ty.shape().is_some() {
            return cells.push(Cell::Memory(pointer));
        }
        for part in parts(self.layout.types, ty) {
            let inner = part.deref(builder, pointer);
            self.add_cells(builder, inner, place.map(|place| place.part(part)), cells);
        }
    }

    fn add_slots(&mut self, place: Place, cells: &mut Cells) {
        let Type::Shape(shape) = place.ty else {
            let parts = parts(self.layout.types, place.ty);
            return parts.for_each(|part| self.add_slots(place.part(part), cells));
        };
        let slot = *self.slot_at[self.layout.lanes(place).start].get_or_insert_with(|| {
            let lanes = self.variables[place.var].initializer.as_ref();
            let initial =
                lanes.map(|all| all[place.offset as usize..][..shape.lanes.into()].into());
            self.slots.declare(shape, initial)
        });
        cells.push(Cell::Slot { slot, lane: place.lane });
    }
}
