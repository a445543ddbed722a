//! Promoting locals to SSA registers.
//!
//! Each scalar or vector within a local is considered separately. It is promoted unless a dynamic
//! index may reach it, or a pointer to it goes anywhere but a load, store or copy. The rest of its
//! variable stays in memory.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::Fault;
use crate::ir::analysis::for_each_named_variable;
use crate::ir::edit::{Slot, Slots, sweep_derefs};
use crate::ir::{
    Builder, Cfg, Defs, Deref, EntityRef, Function, FunctionId, Inst, InstId, InstKind, Mask,
    Module, Part, SecondaryMap, Src, Swizzle, Type, Types, Value, ValueId, VarId, Variables,
};
use crate::opt::{Builtin, Context, Run};

/// The `vars-to-ssa` pass.
pub const PASS: Builtin = Builtin {
    name: "vars-to-ssa",
    summary: "Turns locals, and the parts of them that have constant indices, into SSA registers.",
    faults: &[DYNAMIC_INDEX, DEAD_EDGE, PRECISE, SELECTED, ESCAPED_LANE],
    run: Run::EachFunction(run),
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
const SELECTED: Fault = Fault::new(
    "vars-to-ssa-select",
    "A local is promoted, though a `select_pointer` may lead to it.",
);
const ESCAPED_LANE: Fault = Fault::new(
    "vars-to-ssa-escaped-lane",
    "A vector is promoted, though a pointer to one of its lanes escapes.",
);

/// Larger variables stay in memory.
const MAX_LANES: u32 = 256;

fn run(module: &mut Module, id: FunctionId, context: &mut Context) -> bool {
    let (function, types, variables) =
        (&mut module.functions[id], &module.types, &module.variables);
    if function.locals.is_empty() {
        return false;
    }
    let defs = Defs::new(function);
    let mut layout = Layout::new(function, &defs, types, variables);
    let mut accessed = layout.pin_escapes(function, context);
    accessed.retain(|&span| layout.pinned(span).contains(&false));
    if accessed.is_empty() {
        return false;
    }
    if accessed.iter().any(|span| variables[span.var].precise) && !context.planted(PRECISE) {
        function.mark_exact(variables);
    }

    let (slots, slot_at) = (Slots::default(), vec![None; layout.pinned.len()]);
    let mut promoter = Promoter { layout: &layout, variables, defs: &defs, slots, slot_at };
    function.rewrite(|cursor, id| {
        if promoter.rewrite(cursor, id).is_some() {
            cursor.remove();
        }
    });
    let (cfg, first_new) = (Cfg::new(function), function.insts.len());
    promoter.slots.finish(function, &cfg);
    if context.planted(DEAD_EDGE) {
        for id in (first_new..function.insts.len()).map(InstId::new) {
            if let InstKind::Phi(sources) = &mut function.insts[id].kind {
                sources.retain(|source| cfg.is_reachable(source.block));
            }
        }
    }

    sweep_derefs(function, |pointer| layout.spans[pointer].is_some());
    let mut gone: FxHashSet<VarId> = accessed.iter().map(|span| span.var).collect();
    for_each_named_variable(function, |var| _ = gone.remove(&var));
    function.locals.retain(|var| !gone.contains(var));
    true
}

/// The lanes of a local that constant indices lead to.
#[derive(Clone, Copy)]
struct Span {
    var: VarId,
    /// Where the variable starts, with all the locals laid flat.
    base: u32,
    /// Where the part starts within the variable.
    offset: u32,
    ty: Type,
    /// The lane, if the span is a single lane of a vector. The other fields then describe the
    /// vector.
    lane: Option<u8>,
}

impl Span {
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
    spans: SecondaryMap<ValueId, Option<Span>>,
    pinned: Vec<bool>,
}

impl<'a> Layout<'a> {
    fn new(function: &Function, defs: &Defs, types: &'a Types, variables: &Variables) -> Self {
        let mut wholes = FxHashMap::default();
        let mut base = 0;
        for &var in &function.locals {
            let ty = variables[var].ty;
            if !ty.is_handle() && types.lane_count(ty) <= MAX_LANES {
                wholes.insert(var, Span { var, base, offset: 0, ty, lane: None });
                base += types.lane_count(ty);
            }
        }
        let mut spans = function.value_table::<Option<Span>>();
        function.for_each_inst(|_, _, inst| {
            let (&InstKind::Deref(deref), Some(dest)) = (&inst.kind, inst.dest) else { return };
            let part = || {
                let parent = spans[deref.parent()?.value]?;
                let index = defs.constant_index(function, types, deref)?;
                Some(parent.part(types.parts(parent.ty).nth(index as usize)?))
            };
            spans[dest.id] = match deref {
                Deref::Var(var) => wholes.get(&var).copied(),
                _ => part(),
            };
        });
        Self { types, spans, pinned: vec![false; base as usize] }
    }

    fn lanes(&self, span: Span) -> Range<usize> {
        let start = (span.base + span.offset) as usize;
        start..start + self.types.lane_count(span.ty) as usize
    }

    fn pinned(&self, span: Span) -> &[bool] {
        &self.pinned[self.lanes(span)]
    }

    /// Pins to memory each span whose pointer is used in any other way than by a load, store, copy or
    /// constant step. Gives the spans that are loaded, stored or copied.
    fn pin_escapes(&mut self, function: &Function, context: &Context) -> Vec<Span> {
        let mut accessed = Vec::new();
        function.for_each_inst(|_, _, Inst { dest, kind, .. }| {
            kind.for_each_src(|src| {
                let Some(span) = self.spans[src.value] else { return };
                match kind {
                    InstKind::Load { .. } | InstKind::Store { .. } | InstKind::Copy { .. } => {
                        accessed.push(span);
                    }
                    _ if dest.is_some_and(|dest| self.spans[dest.id].is_some()) => {}
                    InstKind::Deref(_) if span.offset > 0 && context.planted(DYNAMIC_INDEX) => {}
                    InstKind::SelectPointer { .. } if context.planted(SELECTED) => {}
                    _ if span.lane.is_some() && context.planted(ESCAPED_LANE) => {}
                    _ => {
                        let lanes = self.lanes(span);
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
    variables: &'a Variables,
    defs: &'a Defs,
    slots: Slots,
    /// The slot that starts at each lane of the layout.
    slot_at: Vec<Option<Slot>>,
}

impl Promoter<'_> {
    /// Inserts what replaces an access to promoted parts. Gives `None` for any other instruction.
    fn rewrite(&mut self, builder: &mut Builder, id: InstId) -> Option<()> {
        let promoted = |pointer: Src| {
            self.layout.spans[pointer.value].filter(|&p| self.layout.pinned(p).contains(&false))
        };
        let Inst { dest, ref kind, .. } = builder.function.insts[id];
        match *kind {
            InstKind::Load { pointer } => {
                let (ty, dest) = (promoted(pointer)?.ty, dest?);
                let mut values = self.read(builder, pointer).into_iter();
                let value = builder.assemble(self.layout.types, ty, &mut values);
                self.slots.replace(dest.id, value);
            }
            InstKind::Store { pointer, value, mask } => match promoted(pointer)?.ty {
                Type::Shape(_) => self.write(builder, pointer, &[value], Some(mask)),
                ty => {
                    let mut values = SmallVec::<[Src; 4]>::new();
                    builder
                        .disassemble(self.layout.types, ty, value, &mut |part| values.push(part));
                    self.write(builder, pointer, &values, None);
                }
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
        let pointer = self.defs.value(pointer);
        let mut cells = Cells::new();
        self.add_cells(builder, pointer, self.layout.spans[pointer.id], &mut cells);
        cells
    }

    fn add_cells(
        &mut self,
        builder: &mut Builder,
        pointer: Value,
        span: Option<Span>,
        cells: &mut Cells,
    ) {
        let ty = pointer.ty.pointer().expect("an access takes a pointer").pointee;
        if let Some(span) = span.filter(|&span| !self.layout.pinned(span).contains(&true)) {
            return self.add_slots(span, cells);
        }
        if ty.shape().is_some() || ty.is_address() {
            return cells.push(Cell::Memory(pointer));
        }
        for part in self.layout.types.parts(ty) {
            let inner = builder.part(pointer, part);
            self.add_cells(builder, inner, span.map(|span| span.part(part)), cells);
        }
    }

    fn add_slots(&mut self, span: Span, cells: &mut Cells) {
        if span.ty.shape().is_none() && !span.ty.is_address() {
            for part in self.layout.types.parts(span.ty) {
                self.add_slots(span.part(part), cells);
            }
            return;
        }
        let slot = *self.slot_at[self.layout.lanes(span).start].get_or_insert_with(|| {
            let lanes = self.variables[span.var].initializer.as_ref();
            let count = self.layout.lanes(span).len();
            let initial = lanes.map(|all| all[span.offset as usize..][..count].into());
            self.slots.declare(span.ty, initial)
        });
        cells.push(Cell::Slot { slot, lane: span.lane });
    }
}
