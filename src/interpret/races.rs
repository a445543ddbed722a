//! Finds data races.
//!
//! Workgroups run one after another, and between two barriers (a *phase*) so do their invocations.
//! An access is therefore unordered with those of earlier workgroups, and with those of earlier
//! invocations in its own phase. Each location keeps just the kinds of access in those two sets.

use std::ops::Range;

use enumset::{EnumSet, EnumSetType};

use super::UndefinedKind;
use super::layout::{Layout, texture, writable_uniforms};
use crate::ir::{Case, List, Type, Types};

/// A way to touch memory. Accesses of one kind, other than writes, give one result in any order.
#[derive(EnumSetType, Debug)]
#[enumset(repr = "u16")]
pub(super) enum Access {
    Read,
    Write,
    Add,
    SignedMin,
    SignedMax,
    UnsignedMin,
    UnsignedMax,
    And,
    Or,
    Xor,
}

/// One lane. Only the first lane of a vector or texel records accesses.
#[derive(Clone, Copy, Default)]
struct Cell {
    /// How far back that first lane is.
    lane: u8,
    /// When the last access was, and by whom.
    phase: u64,
    invocation: u32,
    by_invocation: EnumSet<Access>,
    by_others_in_phase: EnumSet<Access>,
    by_workgroup: EnumSet<Access>,
    by_other_workgroups: EnumSet<Access>,
}

/// The accesses so far to the writable start of memory.
#[derive(Default)]
pub(super) struct Races {
    cells: Vec<Cell>,
    shared_start: usize,
    phase: u64,
    workgroup_start: u64,
}

impl Races {
    pub fn new(case: &Case, layout: &Layout) -> Self {
        let module = &case.module;
        let mut cells = vec![Cell::default(); layout.shared.end as usize];
        for var in writable_uniforms(module).chain(module.list(List::Shared).iter().copied()) {
            let cells = &mut cells[layout.contents(case, var)];
            match module.variables[var].ty {
                Type::Image(_) => group(cells, texture(case, var).format.texel().lanes),
                ty => group_vectors(cells, ty, &module.types),
            }
        }
        Self { cells, shared_start: layout.shared.start as usize, ..Self::default() }
    }

    /// Begins a workgroup, which has new shared variables.
    pub fn start_workgroup(&mut self) {
        self.pass_barrier();
        self.workgroup_start = self.phase;
        for cell in &mut self.cells[self.shared_start..] {
            *cell = Cell { lane: cell.lane, ..Cell::default() };
        }
    }

    pub fn pass_barrier(&mut self) {
        self.phase += 1;
    }

    /// Records an access to every vector that `lanes` overlaps.
    #[inline]
    pub fn touch(
        &mut self,
        lanes: Range<usize>,
        access: Access,
        invocation: u32,
    ) -> Result<(), UndefinedKind> {
        let Some(cell) = self.cells.get(lanes.start) else { return Ok(()) };
        for index in lanes.start - usize::from(cell.lane)..lanes.end {
            if self.cells[index].lane == 0 {
                self.record(index, access, invocation)?;
            }
        }
        Ok(())
    }

    fn record(&mut self, at: usize, access: Access, invocation: u32) -> Result<(), UndefinedKind> {
        let cell = &mut self.cells[at];
        if cell.phase < self.workgroup_start {
            cell.by_other_workgroups |= std::mem::take(&mut cell.by_workgroup);
        }
        if cell.phase != self.phase {
            cell.by_invocation.clear();
            cell.by_others_in_phase.clear();
        } else if cell.invocation != invocation {
            cell.by_others_in_phase |= std::mem::take(&mut cell.by_invocation);
        }
        (cell.phase, cell.invocation) = (self.phase, invocation);
        cell.by_invocation |= access;
        cell.by_workgroup |= access;
        let harmless = EnumSet::only(access) - Access::Write;
        match (cell.by_others_in_phase | cell.by_other_workgroups).is_subset(harmless) {
            true => Ok(()),
            false => Err(UndefinedKind::DataRace),
        }
    }
}

/// Makes each run of `lanes` cells one location.
fn group(cells: &mut [Cell], lanes: u8) {
    cells.iter_mut().zip((0..lanes).cycle()).for_each(|(cell, lane)| cell.lane = lane);
}

/// Makes each vector one location, in cells that hold any number of `ty`.
fn group_vectors(cells: &mut [Cell], ty: Type, types: &Types) {
    match ty {
        Type::Shape(shape) => group(cells, shape.lanes),
        Type::Matrix(matrix) => group(cells, matrix.column.lanes),
        Type::Array(id) => group_vectors(cells, types.array_parts(id).0, types),
        Type::Struct(id) => {
            for mut rest in cells.chunks_mut(types.lane_count(ty) as usize) {
                for &member in types.members(id) {
                    let (cells, after) = rest.split_at_mut(types.lane_count(member) as usize);
                    group_vectors(cells, member, types);
                    rest = after;
                }
            }
        }
        Type::Sampler(_) | Type::Image(_) => {}
    }
}
