//! Atomic read-modify-write operations.

use super::Machine;
use super::execute::Invocation;
use crate::interpret::UndefinedKind;
use crate::interpret::float::Floats;
use crate::interpret::lane::Lane;
use crate::interpret::program::{Operand, Update};
use crate::ir::AtomicOp;

impl Machine<'_> {
    /// Updates the lane at `address`, and sets `dest` to what it held.
    pub(super) fn atomic(
        &mut self,
        address: usize,
        update: &Update,
        dest: Operand,
        invocation: &Invocation,
    ) -> Result<(), UndefinedKind> {
        self.races.touch(address..address + 1, update.access, invocation.number)?;
        let old = self.memory[address];
        self.memory[address] = self.updated(old, update, invocation.base)?;
        self.write(invocation.base, dest, &[old]);
        Ok(())
    }

    /// The value that an atomic update leaves in memory that held `old`.
    pub(super) fn updated(
        &self,
        old: Lane,
        &Update { op, value, comparand, .. }: &Update,
        base: usize,
    ) -> Result<Lane, UndefinedKind> {
        let (frame, scalar) = (&self.memory[base..], value.scalar);
        let value = value.read(frame, 0);
        if scalar.is_float() {
            let floats = Floats::plain(scalar, self.semantics);
            return Ok(self.settled(match op {
                AtomicOp::Add => floats.add(old, value),
                AtomicOp::Min => floats.min(old, value),
                AtomicOp::Max => floats.max(old, value),
                _ => value,
            }));
        }
        let known = |lane: Lane| lane.known().ok_or(UndefinedKind::PoisonAtomic);
        // A program may fill a shared word half by half, with `and` and `or`.
        let unwritten = self.unwritten_bits.map(|bits| bits & scalar.mask());
        let (old, value) = (known(old).or_else(|poison| unwritten.ok_or(poison))?, known(value)?);
        let comparand = comparand.map(|operand| known(operand.read(frame, 0))).transpose()?;
        // Flipping the sign bit puts signed numbers in the order of unsigned ones.
        let sign = if scalar.is_signed() { scalar.mask() / 2 + 1 } else { 0 };
        Ok(Lane::new(match op {
            AtomicOp::Add => old.wrapping_add(value) & scalar.mask(),
            AtomicOp::Min => (old ^ sign).min(value ^ sign) ^ sign,
            AtomicOp::Max => (old ^ sign).max(value ^ sign) ^ sign,
            AtomicOp::And => old & value,
            AtomicOp::Or => old | value,
            AtomicOp::Xor => old ^ value,
            AtomicOp::CompareExchange if comparand != Some(old) => old,
            AtomicOp::Exchange | AtomicOp::CompareExchange => value,
        }))
    }
}
