//! Brings invocations together at barriers, derivatives and subgroup operations.
//!
//! When all invocations of a subgroup or quad are waiting, those that are farthest behind go first.
//! Steps are laid out with each construct before its merge block, so an invocation that is farther
//! on can no longer join them. For example, after `if (odd) { a(); } b();` the odd invocations wait
//! at `a` and the even ones at `b`. The odd ones do `a` alone, and then all do `b` together.

use std::array::from_fn;

use smallvec::SmallVec;

use super::execute::{Invocation, State};
use super::sampling::Sampling;
use super::{Machine, Trap};
use crate::interpret::UndefinedKind;
use crate::interpret::float::Floats;
use crate::interpret::lane::{Doubt, Lane};
use crate::interpret::program::{Action, Derivative, Grain, SyncPoint};
use crate::ir::Axis;

/// How far an invocation has come. Two invocations with equal progress are at the same step, in the
/// same calls and loop iterations.
type Progress = SmallVec<[u64; 8]>;

impl<'a> Machine<'a> {
    /// Runs a workgroup or quad, or a lone invocation, to its end.
    pub(super) fn run_together(&mut self, batch: &mut [Invocation]) -> Result<(), Trap> {
        loop {
            for subgroup in batch.chunks_mut(self.grid.subgroup_size as usize) {
                self.run_to_barrier(subgroup)?;
            }
            let Some(leader) = batch.iter().find(|one| one.state == State::AtBarrier) else {
                return Ok(());
            };
            let progress = self.progress(leader);
            let is_with_leader = |other: &Invocation| {
                other.state == leader.state && self.progress(other) == progress
            };
            if !batch.iter().all(is_with_leader) {
                return Err(leader.trap(UndefinedKind::DivergentBarrier));
            }
            self.spend((batch.len() * progress.len()) as u64)?;
            let orders_buffers =
                matches!(self.sync_point(leader), SyncPoint::Barrier { orders_buffers: true });
            self.races.pass_barrier(orders_buffers);
            for invocation in batch.iter_mut() {
                self.release(invocation);
            }
        }
    }

    /// Runs a subgroup or quad until each of its invocations has ended or is at a barrier.
    fn run_to_barrier(&mut self, group: &mut [Invocation]) -> Result<(), Trap> {
        loop {
            for invocation in group.iter_mut().filter(|one| one.state == State::Running) {
                let fuel = invocation.fuel;
                match self.resume(invocation) {
                    // A helper invocation that branches on poison is just stopped. Its atomics give
                    // undefined values, which real shaders branch on, and since it writes nothing,
                    // only its part in derivatives is lost. A case gets no such allowance.
                    Err(UndefinedKind::PoisonBranch)
                        if invocation.is_helper && self.program.follows_vulkan =>
                    {
                        invocation.state = State::Discarded
                    }
                    ran => ran.map_err(|kind| invocation.trap(kind))?,
                }
                self.spend(fuel - invocation.fuel)?;
            }
            let waiting = group.iter().enumerate().filter(|(_, one)| one.state == State::Waiting);
            let waiting: SmallVec<[_; 4]> =
                waiting.map(|(i, one)| (self.progress(one), i)).collect();
            let Some((earliest, _)) = waiting.iter().min() else { return Ok(()) };
            let active = waiting.iter().filter(|(progress, _)| progress == earliest);
            let active: SmallVec<[usize; 8]> = active.map(|&(_, index)| index).collect();
            self.spend(waiting.iter().map(|(progress, _)| progress.len() as u64).sum())?;
            self.spend((active.len() * active.len() / 8) as u64)?;
            self.perform(group, &active)?;
            for index in active {
                self.release(&mut group[index]);
            }
        }
    }

    fn sync_point(&self, invocation: &Invocation) -> &'a SyncPoint {
        match &self.program.steps[invocation.last_step()].action {
            Action::Sync(point) => point,
            _ => unreachable!("an invocation waits only at a sync point"),
        }
    }

    fn release(&mut self, invocation: &mut Invocation) {
        self.count(invocation.last_step(), invocation.base);
        invocation.state = State::Running;
    }

    /// An invocation's progress. For each call under way, outermost first, this lists the start and
    /// the iteration of each enclosing loop, outermost first, and then the step.
    fn progress(&self, invocation: &Invocation) -> Progress {
        let mut progress = Progress::new();
        for &next in invocation.returns.iter().chain([&invocation.next]).rev() {
            progress.push(next as u64);
            for enclosing in self.program.loops_around(next - 1) {
                progress.push(self.memory[invocation.base + enclosing.counter as usize].bits);
                progress.push(self.program.step_at(enclosing.header) as u64 + 1);
            }
        }
        progress.reverse();
        progress
    }

    /// Carries out the step at which the `active` members of a subgroup or quad wait.
    fn perform(&mut self, group: &[Invocation], active: &[usize]) -> Result<(), Trap> {
        let leader = &group[active[0]];
        let (point, dest) = (self.sync_point(leader), self.program.steps[leader.last_step()].dest);
        if let SyncPoint::Subgroup(step) = point {
            // Invocations that have parted are promised to meet again only as a whole workgroup.
            if active.len() < group.len() && !self.program.follows_vulkan {
                return Err(leader.trap(UndefinedKind::DivergentSubgroup));
            }
            return self.subgroup(step, dest, group, active).map_err(|kind| leader.trap(kind));
        }
        let quad = <&[Invocation; 4]>::try_from(group).ok().filter(|_| active.len() == group.len());
        if quad.is_none() && !self.program.follows_vulkan {
            return Err(leader.trap(UndefinedKind::DivergentDerivative));
        }
        for &index in active {
            let fragment = &group[index];
            let frames = quad.map(|quad| quad.each_ref().map(|other| &self.memory[other.base..]));
            let lanes = match (point, frames) {
                (SyncPoint::Texture(step), _) => Sampling::new(self, step, fragment.base)
                    .and_then(|sampling| sampling.evaluate(frames))
                    .map_err(|kind| fragment.trap(kind))?,
                (SyncPoint::Derivative(derivative), Some(frames)) => from_fn(|lane| {
                    self.derivative(derivative, frames, index, lane.min(dest.count() - 1))
                }),
                _ => [Lane::POISON; 4],
            };
            self.write(fragment.base, dest, &lanes);
        }
        Ok(())
    }

    /// One lane of a derivative, for fragment `index` of a quad.
    fn derivative(&self, step: &Derivative, quad: [&[Lane]; 4], index: usize, lane: usize) -> Lane {
        let floats = Floats::plain(step.value.scalar, self.semantics);
        let (along, across) = if step.axis == Axis::X { (1, 2) } else { (2, 1) };
        let at = |fragment: usize| {
            let [before, after] = [fragment & !along, fragment | along];
            floats.sub(step.value.read(quad[after], lane), step.value.read(quad[before], lane))
        };
        let (own, other) = match step.grain {
            Grain::Fine => return at(index),
            Grain::Coarse if self.is_concrete => return at(0),
            Grain::Either if self.is_concrete => return at(index),
            Grain::Coarse | Grain::Either => (at(index), at(index ^ across)),
        };
        // An implementation may take either row or column of the quad.
        if own.doubt == Doubt::Poison || other.doubt == Doubt::Poison {
            return Lane::POISON;
        } else if own.known().is_some() && own.known() == other.known() {
            return own;
        }
        let apart = (floats.value(own) - floats.value(other)).abs();
        floats.approximately(floats.value(own), apart + floats.error(own) + floats.error(other))
    }
}
