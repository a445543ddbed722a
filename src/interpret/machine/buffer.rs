//! Memory that is addressed by bytes, as SPIR-V's explicit layouts and physical pointers need.
//!
//! A buffer is cut into *cells* as wide as the narrowest scalar that the program keeps in any buffer,
//! and each cell is one lane of the machine's memory. A wider scalar is spread over several cells,
//! each with its share of the bits and a copy of its error bound. Each cell also remembers the type
//! that was stored in it. Reading the same type back keeps the bound, and reading another type gives
//! poison unless the bits are certain.

use std::ops::Range;

use super::Machine;
use super::execute::Invocation;
use crate::interpret::UndefinedKind;
use crate::interpret::lane::{Doubt, Lane};
use crate::interpret::program::{Access, Operand, Transfer, Update};
use crate::ir::Scalar;

type Result<T = ()> = std::result::Result<T, UndefinedKind>;

/// A buffer in the machine's memory.
#[derive(Clone, Copy)]
pub struct Buffer {
    /// Its first cell.
    pub start: usize,
    pub bytes: u32,
    pub is_writable: bool,
}

/// The buffers that pointers can lead into.
#[derive(Default)]
pub struct Buffers {
    pub list: Vec<Buffer>,
    /// The bytes of a cell: 1, 2 or 4.
    pub cell_bytes: u32,
    /// For each cell that can be written, the type that was last stored in it.
    pub stored_as: Vec<Option<Scalar>>,
}

impl Buffers {
    /// How far apart the addresses of two buffers are. No offset within a buffer comes near it.
    pub const SPACING: u64 = 1 << 40;

    /// The address of a buffer's first byte. Address 0 is in no buffer.
    pub fn address(index: usize) -> u64 {
        (index as u64 + 1) * Self::SPACING
    }

    /// The buffer that a pointer leads into, and its offset there.
    fn find(&self, pointer: Option<u64>) -> Result<(Buffer, u64)> {
        let address = pointer.ok_or(UndefinedKind::BadPointer)?;
        let buffer = self.list.get(((address / Self::SPACING) as usize).wrapping_sub(1));
        Ok((*buffer.ok_or(UndefinedKind::BadPointer)?, address % Self::SPACING))
    }

    /// The cells of a scalar, if it is aligned and inside the buffer.
    #[inline]
    pub fn cells(&self, buffer: Buffer, offset: u64, scalar: Scalar) -> Option<Range<usize>> {
        let (width, shift) = (u64::from(scalar.bytes()), self.cell_bytes.trailing_zeros());
        let cell = |offset: u64| buffer.start + (offset >> shift) as usize;
        let fits = offset & (width - 1) == 0 && offset + width <= buffer.bytes.into();
        fits.then(|| cell(offset)..cell(offset + width))
    }

    /// The scalar in some cells.
    #[inline]
    pub fn read(&self, memory: &[Lane], cells: Range<usize>, scalar: Scalar) -> Lane {
        let (mut bits, mut is_whole, mut is_certain) = (0, true, true);
        let mut worst = memory[cells.start];
        for cell in cells.rev() {
            let lane = memory[cell];
            bits = bits << (8 * self.cell_bytes) | lane.bits;
            is_whole &= self.stored_as.get(cell) == Some(&Some(scalar));
            is_certain &= lane.doubt == Doubt::None && lane.encoding == Doubt::None;
            worst.doubt = worst.doubt.max(lane.doubt);
        }
        let bits = bits & scalar.mask();
        if is_whole { Lane { bits, ..worst } } else { Lane::or_poison(is_certain.then_some(bits)) }
    }

    #[inline]
    fn write(&mut self, memory: &mut [Lane], cells: Range<usize>, scalar: Scalar, lane: Lane) {
        let (mut bits, cell_bits) = (lane.bits, 8 * self.cell_bytes);
        for cell in cells {
            memory[cell] = Lane { bits: bits & ((1 << cell_bits) - 1), ..lane };
            self.stored_as[cell] = Some(scalar);
            bits >>= cell_bits;
        }
    }
}

impl Machine<'_> {
    /// Checks that an access to a scalar is in bounds, allowed and race-free, and gives its cells.
    #[inline]
    fn touch_cells(
        &mut self,
        (buffer, offset): (Buffer, u64),
        scalar: Scalar,
        access: Access,
        invocation: &Invocation,
    ) -> Result<Range<usize>> {
        let cells = self.buffers.cells(buffer, offset, scalar);
        let cells = cells.filter(|_| buffer.is_writable || access == Access::Read);
        let cells = cells.ok_or(UndefinedKind::BadPointer)?;
        self.races.touch(cells.clone(), access, invocation.number)?;
        Ok(cells)
    }

    pub(super) fn load_buffer(&mut self, transfer: &Transfer, invocation: &Invocation) -> Result {
        let pointer = transfer.pointer.known(&self.memory[invocation.base..]);
        let (buffer, start) = self.buffers.find(pointer)?;
        let slots = invocation.base + transfer.slot as usize..;
        for (&(offset, scalar), slot) in transfer.lanes.iter().zip(slots) {
            let place = (buffer, start + u64::from(offset));
            let cells = self.touch_cells(place, scalar, Access::Read, invocation)?;
            self.memory[slot] = self.buffers.read(&self.memory, cells, scalar);
        }
        Ok(())
    }

    pub(super) fn store_buffer(&mut self, transfer: &Transfer, invocation: &Invocation) -> Result {
        if invocation.is_helper {
            return Ok(());
        }
        let pointer = transfer.pointer.known(&self.memory[invocation.base..]);
        let (buffer, start) = self.buffers.find(pointer)?;
        let slots = invocation.base + transfer.slot as usize..;
        for (&(offset, scalar), slot) in transfer.lanes.iter().zip(slots) {
            let place = (buffer, start + u64::from(offset));
            let cells = self.touch_cells(place, scalar, Access::Write, invocation)?;
            let lane = self.memory[slot];
            self.buffers.write(&mut self.memory, cells, scalar, lane);
        }
        Ok(())
    }

    pub(super) fn update_buffer(
        &mut self,
        pointer: Operand,
        update: &Update,
        dest: Operand,
        invocation: &Invocation,
    ) -> Result {
        let mut old = Lane::POISON;
        if !invocation.is_helper {
            let place = self.buffers.find(pointer.known(&self.memory[invocation.base..]))?;
            let scalar = update.value.scalar;
            let cells = self.touch_cells(place, scalar, update.access, invocation)?;
            old = self.buffers.read(&self.memory, cells.clone(), scalar);
            let new = self.updated(old, update, invocation.base)?;
            self.buffers.write(&mut self.memory, cells, scalar, new);
        }
        self.write(invocation.base, dest, &[old]);
        Ok(())
    }

    /// How many bytes lie between a pointer and the end of its buffer.
    pub(super) fn bytes_left(&self, pointer: Operand, base: usize) -> Result<Lane> {
        let (buffer, offset) = self.buffers.find(pointer.known(&self.memory[base..]))?;
        Ok(Lane::new(u64::from(buffer.bytes).saturating_sub(offset)))
    }
}
