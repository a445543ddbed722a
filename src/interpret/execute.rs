//! Runs the steps of one invocation.

use std::ops::Range;

use super::lane::Lane;
use super::machine::{LANES_PER_STEP, Machine};
use super::program::{Action, LoopId, Operand, Step, Switch, TempElement, Update};
use super::races::Access;
use super::texture::Sampling;
use super::{UndefinedKind, alu};
use crate::ir::{AtomicOp, Mask};

type Result<T = ()> = std::result::Result<T, UndefinedKind>;

/// Marks a pointer into a `precise` variable. The bits below it are the address.
const PRECISE: u64 = 1 << 32;

/// An invocation that can be stopped and resumed.
pub(super) struct Invocation {
    pub number: u32,
    /// Where its frame starts.
    pub base: usize,
    pub next: usize,
    /// The step after each call under way.
    pub returns: Vec<usize>,
    pub fuel: u64,
}

/// Why an invocation stopped.
#[derive(PartialEq, Eq)]
pub(super) enum Stop {
    Waiting,
    Returned,
    Discarded,
}

impl Invocation {
    pub fn new(number: u32, base: usize, next: usize, fuel: u64) -> Self {
        Self { number, base, next, returns: Vec::new(), fuel }
    }

    /// The step that it stopped at.
    pub fn last_step(&self) -> usize {
        self.next - 1
    }

    #[inline]
    fn spend(&mut self, fuel: usize) -> Result {
        self.fuel = self.fuel.checked_sub(fuel as u64).ok_or(UndefinedKind::OutOfFuel)?;
        Ok(())
    }
}

impl Machine<'_> {
    /// Runs an invocation until it ends or must wait.
    pub fn resume(&mut self, invocation: &mut Invocation) -> Result<Stop> {
        let program = self.program;
        loop {
            let (index, step) = (invocation.next, &program.steps[invocation.next]);
            invocation.next += 1;
            invocation.spend(1)?;
            self.executed += u64::from(step.weight);
            let stop = self.step(step, invocation)?;
            // A meeting is noted once it has taken place.
            if stop != Some(Stop::Waiting) {
                self.note(index, invocation.base);
            }
            if let Some(stop) = stop {
                return Ok(stop);
            }
        }
    }

    /// Adds a step that has just run to the profile.
    #[inline]
    pub fn note(&mut self, step: usize, base: usize) {
        if let Some(tally) = &mut self.tally {
            tally.note(self.program, step, &self.memory[base..]);
        }
    }

    #[inline(always)]
    fn step(&mut self, step: &Step, invocation: &mut Invocation) -> Result<Option<Stop>> {
        let (program, semantics) = (self.program, self.options.semantics);
        let (base, dest) = (invocation.base, step.dest);
        let frame = &mut self.memory[base..];
        match step.action {
            Action::Const(_) | Action::Address { .. } => set_invariant(frame, base, step),
            Action::Undef => fill(frame, dest, |_, _| Lane::POISON),
            Action::Alu(ref operation) => alu::evaluate(frame, operation, dest, semantics)?,
            Action::Move(from) => fill(frame, dest, |frame, lane| from.read(frame, lane)),
            Action::Pass(from) => {
                fill(frame, dest, |frame, lane| from.read(frame, lane).stored(false));
            }
            Action::Perturb => {
                fill(frame, dest, |frame, lane| alu::add_one(dest.read(frame, lane), dest.scalar));
            }
            Action::Element { parent, index, stride, length } => {
                let index = index.known(frame).filter(|&index| index < length.into());
                let pointer = parent.known(frame).zip(index);
                let pointer = pointer.map(|(start, index)| start + index * u64::from(stride));
                frame[dest.slots().start] = Lane::or_poison(pointer);
            }
            Action::Offset { parent, lanes } => {
                let pointer = parent.known(frame).map(|start| start + u64::from(lanes));
                frame[dest.slots().start] = Lane::or_poison(pointer);
            }
            Action::Load { pointer } => {
                let from = self.access(pointer, dest.count(), Access::Read, invocation)?;
                for (from, slot) in from.zip(dest.slots()) {
                    self.memory[base + slot] = self.memory[from];
                }
            }
            Action::Store { pointer, value, mask } => {
                let precise = pointer.read(frame, 0).bits & PRECISE != 0;
                let to = self.access(pointer, value.count(), Access::Write, invocation)?;
                self.store(to.start, base, value, mask, precise);
            }
            Action::Copy { to, from, lanes } => {
                let from = self.access(from, lanes as usize, Access::Read, invocation)?;
                let to = self.access(to, lanes as usize, Access::Write, invocation)?;
                invocation.spend(from.len() / LANES_PER_STEP)?;
                self.memory.copy_within(from, to.start);
            }
            Action::Atomic { pointer, ref update } => {
                let address = address(frame, pointer)?;
                self.atomic(address, update, dest, invocation)?;
            }
            Action::ReadTemp(ref from) => {
                let from = temp_slot(frame, from, dest.count())?;
                fill(frame, dest, |frame, lane| frame[from + lane]);
            }
            Action::WriteTemp { ref to, value, mask } => {
                let to = temp_slot(frame, to, value.count())?;
                self.store(base + to, base, value, mask, false);
            }
            Action::Texture(ref texture) => {
                let texel = Sampling::new(self.case, texture, frame, semantics)?.evaluate(&[])?;
                self.write(base, dest, &texel);
            }
            Action::Image(ref image) => self.image(image, dest, invocation)?,
            Action::Meet(_) => return Ok(Some(Stop::Waiting)),
            Action::Nothing => {}
            Action::Reset(Range { start, end }) => {
                let slots = start as usize..end as usize;
                invocation.spend(slots.len() / LANES_PER_STEP)?;
                frame[slots.clone()].copy_from_slice(&self.blank_frame[slots]);
            }
            Action::Call(callee) => {
                invocation.returns.push(invocation.next);
                invocation.next = program.step_at(callee);
            }
            Action::Return => match invocation.returns.pop() {
                Some(next) => invocation.next = next,
                None => return Ok(Some(Stop::Returned)),
            },
            Action::Discard => return Ok(Some(Stop::Discarded)),
            Action::Goto(label) => invocation.next = program.step_at(label),
            Action::Branch { condition, otherwise } => {
                if decide(frame, condition)? == 0 {
                    invocation.next = program.step_at(otherwise);
                }
            }
            Action::Switch(ref switch) => {
                let Switch { selector, ref cases, default } = **switch;
                let selector = decide(frame, selector)? as u32;
                let found = cases.binary_search_by_key(&selector, |&(value, _)| value);
                invocation.next = program.step_at(found.map_or(default, |index| cases[index].1));
            }
            Action::Enter(id) => self.begin_iteration(id, base, |_| 1),
            Action::Repeat { id, header, break_if } => {
                if break_if.map_or(Ok(0), |condition| decide(frame, condition))? == 0 {
                    self.begin_iteration(id, base, |previous| previous + 1);
                    invocation.next = program.step_at(header);
                }
            }
        }
        Ok(None)
    }

    #[inline]
    fn begin_iteration(&mut self, id: LoopId, base: usize, number: impl FnOnce(u64) -> u64) {
        let counter = &mut self.memory[base + self.program.loops[id].counter as usize].bits;
        *counter = number(*counter);
        if let Some(tally) = &mut self.tally {
            tally.iterations[id] = tally.iterations[id].max(*counter);
        }
    }

    /// Sets a register from the first of `lanes`.
    pub fn write(&mut self, base: usize, dest: Operand, lanes: &[Lane]) {
        fill(&mut self.memory[base..], dest, |_, lane| lanes[lane]);
    }

    /// The lanes that a pointer points at, once it is known that touching them is defined.
    #[inline]
    fn access(
        &mut self,
        pointer: Operand,
        lanes: usize,
        access: Access,
        invocation: &Invocation,
    ) -> Result<Range<usize>> {
        let start = address(&self.memory[invocation.base..], pointer)?;
        self.races.touch(start..start + lanes, access, invocation.number)?;
        Ok(start..start + lanes)
    }

    #[inline]
    fn store(&mut self, to: usize, base: usize, value: Operand, mask: Mask, precise: bool) {
        let is_matrix = value.count() != value.rows();
        for lane in 0..value.count() {
            if is_matrix || mask.contains(lane as u8) {
                self.memory[to + lane] = value.read(&self.memory[base..], lane).stored(precise);
            }
        }
    }

    pub fn atomic(
        &mut self,
        address: usize,
        &Update { op, value, comparand }: &Update,
        dest: Operand,
        invocation: &Invocation,
    ) -> Result {
        let signed = value.scalar.is_signed();
        let access = match op {
            // The old value depends on the order, whatever the operation.
            _ if dest.count() > 0 => Access::Write,
            AtomicOp::Add => Access::Add,
            AtomicOp::Min if signed => Access::SignedMin,
            AtomicOp::Max if signed => Access::SignedMax,
            AtomicOp::Min => Access::UnsignedMin,
            AtomicOp::Max => Access::UnsignedMax,
            AtomicOp::And => Access::And,
            AtomicOp::Or => Access::Or,
            AtomicOp::Xor => Access::Xor,
            AtomicOp::Exchange | AtomicOp::CompareExchange => Access::Write,
        };
        self.races.touch(address..address + 1, access, invocation.number)?;

        let frame = &self.memory[invocation.base..];
        let word =
            |lane: Lane| lane.known().map(|bits| bits as u32).ok_or(UndefinedKind::PoisonAtomic);
        let (old, value) = (word(self.memory[address])?, word(value.read(frame, 0))?);
        let comparand = comparand.map(|operand| word(operand.read(frame, 0))).transpose()?;
        let order = |&word: &u32| if signed { i64::from(word.cast_signed()) } else { word.into() };
        let new = match op {
            AtomicOp::Add => old.wrapping_add(value),
            AtomicOp::Min => std::cmp::min_by_key(old, value, order),
            AtomicOp::Max => std::cmp::max_by_key(old, value, order),
            AtomicOp::And => old & value,
            AtomicOp::Or => old | value,
            AtomicOp::Xor => old ^ value,
            AtomicOp::CompareExchange if comparand != Some(old) => old,
            AtomicOp::Exchange | AtomicOp::CompareExchange => value,
        };
        self.memory[address] = Lane::new(new.into());
        self.write(invocation.base, dest, &[Lane::new(old.into())]);
        Ok(())
    }
}

/// Runs a step whose result depends only on where its frame starts.
pub(super) fn set_invariant(frame: &mut [Lane], base: usize, step: &Step) {
    match step.action {
        Action::Const(bits) => fill(frame, step.dest, |_, lane| Lane::new(bits[lane])),
        Action::Address { start, private, precise } => {
            let address = u64::from(start) + if private { base as u64 } else { 0 };
            frame[step.dest.slots().start] = Lane::new(address | if precise { PRECISE } else { 0 });
        }
        _ => unreachable!("no other step is invariant"),
    }
}

/// Sets each lane of a register.
#[inline(always)]
pub(super) fn fill(frame: &mut [Lane], dest: Operand, lane: impl Fn(&[Lane], usize) -> Lane) {
    for (index, slot) in dest.slots().enumerate() {
        frame[slot] = lane(frame, index);
    }
}

#[inline]
fn decide(frame: &[Lane], operand: Operand) -> Result<u64> {
    operand.known(frame).ok_or(UndefinedKind::PoisonBranch)
}

#[inline]
fn address(frame: &[Lane], pointer: Operand) -> Result<usize> {
    pointer.known(frame).map(|bits| (bits & !PRECISE) as usize).ok_or(UndefinedKind::BadPointer)
}

#[inline]
fn temp_slot(frame: &[Lane], element: &TempElement, lanes: usize) -> Result<usize> {
    let relative = element.relative.map_or(Some(0), |relative| relative.known(frame));
    let index = element.offset.wrapping_add(relative.ok_or(UndefinedKind::PoisonIndex)? as u32);
    match index < element.length {
        true => Ok(element.slot as usize + index as usize * lanes),
        false => Err(UndefinedKind::IndexOutOfRange),
    }
}
