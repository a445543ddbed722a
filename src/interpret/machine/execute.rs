//! Runs the steps of one invocation.

use std::ops::Range;

use super::grid::Position;
use super::sampling::Sampling;
use super::{LANES_PER_STEP, Machine, Trap};
use crate::interpret::lane::{Doubt, Lane};
use crate::interpret::program::{
    Access, Action, LoopId, Operand, Step, Switch, SyncPoint, TempElement, fill,
};
use crate::interpret::{UndefinedKind, alu};
use crate::ir::Mask;

type Result<T = ()> = std::result::Result<T, UndefinedKind>;

/// Marks a pointer into a `precise` variable. The bits below it are the address.
const PRECISE: u64 = 1 << 32;

/// An invocation that can be stopped and resumed.
pub(super) struct Invocation {
    pub number: u32,
    /// Where its frame starts.
    pub base: usize,
    /// The step that it takes next.
    pub next: usize,
    /// The step after each call under way.
    pub returns: Vec<usize>,
    pub fuel: u64,
    pub state: State,
    /// Whether it is a fragment that runs only to complete its 2x2 quad. Its writes are dropped.
    pub is_helper: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Running,
    /// At a sync point of its subgroup or quad.
    Waiting,
    AtBarrier,
    Returned,
    Discarded,
}

impl Invocation {
    pub fn new(position: Position, base: usize, next: usize, fuel: u64) -> Self {
        let Position { number, is_helper, .. } = position;
        Self { number, base, next, returns: Vec::new(), fuel, state: State::Running, is_helper }
    }

    /// A trap that blames this invocation and the step at which it stopped.
    pub fn trap(&self, kind: UndefinedKind) -> Trap {
        Trap { kind, culprit: Some((self.last_step(), self.number)) }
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
    pub(super) fn resume(&mut self, invocation: &mut Invocation) -> Result {
        let program = self.program;
        while invocation.state == State::Running {
            let (index, step) = (invocation.next, &program.steps[invocation.next]);
            invocation.next += 1;
            invocation.spend(1)?;
            self.executed += u64::from(step.weight);
            self.step(step, invocation)?;
            // A sync point is counted later, once its result is there.
            if self.tally.is_some() && !matches!(step.action, Action::Sync(_)) {
                self.count(index, invocation.base);
            }
        }
        Ok(())
    }

    /// Adds a step that has just run to the tally, if there is one.
    pub(super) fn count(&mut self, step: usize, base: usize) {
        if let Some(tally) = &mut self.tally {
            tally.count(self.program, step, &self.memory[base..]);
        }
    }

    #[inline(always)]
    fn step(&mut self, step: &Step, invocation: &mut Invocation) -> Result {
        let (program, semantics) = (self.program, self.semantics);
        let (base, dest) = (invocation.base, step.dest);
        let frame = &mut self.memory[base..];
        match step.action {
            Action::Const(_) | Action::Splat(_) | Action::Address { .. } => {
                set_invariant(frame, base, step);
            }
            Action::Undef(Range { start, end }) => {
                invocation.spend((end - start) as usize / LANES_PER_STEP)?;
                frame[start as usize..end as usize].fill(Lane::POISON);
            }
            Action::Freeze(bits) => {
                for lane in frame[dest.slots()].iter_mut().filter(|l| l.doubt == Doubt::Poison) {
                    *lane = Lane::new(bits & dest.scalar.mask());
                }
            }
            Action::Require(value, kind) => {
                if frame[value.slots()].iter().any(|lane| lane.doubt == Doubt::Poison) {
                    return Err(kind);
                }
            }
            Action::Alu(ref operation) => {
                alu::evaluate(frame, operation, dest, semantics)?;
                if self.is_concrete && dest.scalar.is_float() {
                    fill(frame, dest, |frame, lane| without_doubt(dest.read(frame, lane)));
                }
            }
            Action::MoveSlots { to, from, lanes } => {
                invocation.spend(lanes as usize / LANES_PER_STEP)?;
                frame.copy_within(from as usize..(from + lanes) as usize, to as usize);
            }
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
                let pointer = pointer.map(|(start, index)| start.wrapping_add(index * stride));
                frame[dest.slots().start] = Lane::or_poison(pointer);
            }
            Action::Offset { parent, distance } => {
                let pointer = parent.known(frame).map(|start| start.wrapping_add(distance.into()));
                frame[dest.slots().start] = Lane::or_poison(pointer);
            }
            Action::Advance { pointer, count, ref arrays } => {
                let count = count.known(frame).ok_or(UndefinedKind::PoisonIndex)?;
                let lanes = arrays.step(address(frame, pointer)?, count as i32)?;
                let bits = pointer.read(frame, 0).bits.wrapping_add_signed(lanes);
                frame[dest.slots().start] = Lane::new(bits);
            }
            Action::Distance { from, to, ref arrays } => {
                let count = arrays.distance(address(frame, from)?, address(frame, to)?)?;
                frame[dest.slots().start] = Lane::new(count.cast_unsigned().into());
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
            Action::LoadBuffer(ref transfer) => {
                invocation.spend(transfer.lanes.len() / 4)?;
                self.load_buffer(transfer, invocation)?;
            }
            Action::StoreBuffer(ref transfer) => {
                invocation.spend(transfer.lanes.len() / 4)?;
                self.store_buffer(transfer, invocation)?;
            }
            Action::UpdateBuffer { pointer, ref update } => {
                self.update_buffer(pointer, update, dest, invocation)?;
            }
            Action::MeasureBuffer(pointer) => {
                let bytes = self.bytes_left(pointer, base)?;
                self.write(base, dest, &[bytes]);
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
                let texel = Sampling::new(self, texture, base)?.evaluate(None)?;
                self.write(base, dest, &texel);
            }
            Action::Image(ref image) => self.image(image, dest, invocation)?,
            Action::Sync(SyncPoint::Barrier { .. }) => invocation.state = State::AtBarrier,
            Action::Sync(_) => invocation.state = State::Waiting,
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
                None => invocation.state = State::Returned,
            },
            Action::Discard => invocation.state = State::Discarded,
            Action::Demote => invocation.is_helper = true,
            Action::IsHelper => fill(frame, dest, |_, _| Lane::new(invocation.is_helper.into())),
            Action::Unreachable => return Err(UndefinedKind::Unreachable),
            Action::Goto(label) => invocation.next = program.step_at(label),
            Action::Branch { condition, otherwise } => {
                if decide(frame, condition)? == 0 {
                    invocation.next = program.step_at(otherwise);
                }
            }
            Action::Switch(ref switch) => {
                let Switch { selector, ref cases, default } = **switch;
                let selector = decide(frame, selector)?;
                let found = cases.binary_search_by_key(&selector, |&(value, _)| value);
                invocation.next = program.step_at(found.map_or(default, |index| cases[index].1));
            }
            Action::Enter(id) => self.begin_iteration(id, base, |_| 1),
            Action::Repeat { id, break_if } => {
                if break_if.map_or(Ok(0), |condition| decide(frame, condition))? == 0 {
                    self.begin_iteration(id, base, |previous| previous + 1);
                    invocation.next = program.step_at(program.loops[id].header);
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn begin_iteration(&mut self, id: LoopId, base: usize, number: impl FnOnce(u64) -> u64) {
        let counter = &mut self.memory[base + self.program.loops[id].counter as usize].bits;
        *counter = number(*counter);
        if let Some(tally) = &mut self.tally {
            tally.iterations[id] = tally.iterations[id].max(*counter);
        }
    }

    /// Copies the leading `lanes` into the register `dest`, as many as the register holds.
    pub(super) fn write(&mut self, base: usize, dest: Operand, lanes: &[Lane]) {
        for (slot, &lane) in dest.slots().zip(lanes) {
            self.memory[base + slot] = self.settled(lane);
        }
    }

    /// A newly computed lane, with its error bound dropped if this run is concrete.
    pub(super) fn settled(&self, lane: Lane) -> Lane {
        if self.is_concrete { without_doubt(lane) } else { lane }
    }

    /// Checks that an access through a pointer is defined, and gives the lanes that it touches.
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
        // Only a vector has a mask.
        let is_whole = value.count() != value.rows();
        for lane in 0..value.count() {
            if is_whole || mask.contains(lane as u8) {
                self.memory[to + lane] = value.read(&self.memory[base..], lane).stored(precise);
            }
        }
    }
}

/// A lane whose value is taken as certain, unless it is poison.
#[inline]
fn without_doubt(lane: Lane) -> Lane {
    if lane.doubt == Doubt::Poison { lane } else { Lane::new(lane.bits) }
}

/// Runs a step whose result depends only on where its frame starts.
pub(super) fn set_invariant(frame: &mut [Lane], base: usize, step: &Step) {
    match step.action {
        Action::Const(bits) => fill(frame, step.dest, |_, lane| Lane::new(bits[lane])),
        Action::Splat(bits) => fill(frame, step.dest, |_, _| Lane::new(bits)),
        Action::Address { start, private, precise } => {
            let address = u64::from(start) + if private { base as u64 } else { 0 };
            frame[step.dest.slots().start] = Lane::new(address | if precise { PRECISE } else { 0 });
        }
        _ => unreachable!("no other step is invariant"),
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
    if index >= element.length {
        return Err(UndefinedKind::IndexOutOfRange);
    }
    Ok(element.slot as usize + index as usize * lanes)
}
