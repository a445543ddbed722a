//! The machine that runs a [`Program`], whichever front end made it.
//!
//! Memory is one array of lanes. It holds, in order: writable buffers and images, a workgroup's
//! shared memory, read-only data, and a frame for each invocation in flight.
//!
//! Invocations run one at a time, each until it ends or reaches a *sync point*: a barrier, a
//! derivative or a subgroup operation. One order is enough, because a program whose result depends on
//! the order has a data race, and races are found whatever the order.

mod atomic;
mod buffer;
mod execute;
mod grid;
mod image;
mod races;
mod sampling;
mod subgroup;
mod sync;
mod tally;
mod texture;

use std::ops::Range;

pub use buffer::{Buffer, Buffers};
use execute::{Invocation, State, set_invariant};
pub use grid::{Grid, Position};
pub use races::Races;
pub use tally::Tally;
pub use texture::{BoundTexture, Texels, array_handle, decode, encode, handle, unpack};

use super::lane::Lane;
use super::program::Program;
use super::{MAX_LANES, UndefinedKind};
use crate::ir::Semantics;

/// How many lanes can be copied for one unit of fuel.
const LANES_PER_STEP: usize = 32;

/// What the machine asks of a front end while it runs.
pub trait FrontEnd {
    type Error;

    /// Puts an invocation's inputs into its frame.
    fn start(&self, grid: &Grid, position: Position, frame: &mut [Lane]);

    /// Takes the outputs of an invocation that returned. One that was discarded has none.
    fn finish(&mut self, number: u32, frame: &[Lane]) -> Result<(), Self::Error>;

    /// Says where in the source a trap happened.
    fn explain(&self, trap: Trap) -> Self::Error;
}

/// Undefined behaviour, or a limit that was passed.
pub struct Trap {
    pub kind: UndefinedKind,
    /// The step that trapped and the number of its invocation; `None` if no one invocation did.
    pub culprit: Option<(usize, u32)>,
}

/// How many steps may be taken.
#[derive(Clone, Copy)]
pub struct Fuel {
    /// The limit for each invocation.
    pub each: u64,
    /// The limit for all invocations together.
    pub total: u64,
}

/// The state of a run. A front end makes one, loads its resources into it, and runs it.
pub struct Machine<'a> {
    program: &'a Program<'a>,
    grid: Grid,
    semantics: Semantics,
    /// Whether each float is taken to be just what was computed, with no error bound.
    pub is_concrete: bool,
    /// The bits that an atomic finds in memory that nothing wrote, if it may read such memory.
    pub unwritten_bits: Option<u64>,
    pub memory: Vec<Lane>,
    /// Where the first frame starts.
    frames: usize,
    shared: Range<usize>,
    /// The initial values of a frame's first lanes, copied in when an invocation starts.
    pub blank_frame: Vec<Lane>,
    pub buffers: Buffers,
    /// The textures that handles stand for.
    pub textures: Vec<BoundTexture<'a>>,
    pub races: Races,
    pub executed: u64,
    pub tally: Option<Tally>,
    fuel: Fuel,
}

/// The parts of memory that come before the frames.
#[derive(Clone)]
pub struct MemoryMap {
    /// A workgroup's shared memory. Only what lies before its end can be raced on.
    pub shared: Range<u32>,
    /// The lanes before the first frame.
    pub common: u32,
    /// How many lanes the front end will keep as results, which count against the limit too.
    pub results: u64,
}

impl<'a> Machine<'a> {
    /// A machine whose memory is all poison; `None` if it would pass [`MAX_LANES`].
    pub fn new(
        program: &'a Program<'a>,
        grid: Grid,
        map: MemoryMap,
        semantics: Semantics,
        fuel: Fuel,
    ) -> Option<Self> {
        let in_flight = if program.has_sync_points { grid.group_size() } else { 1 };
        let lanes = u64::from(map.common) + u64::from(in_flight) * u64::from(program.frame);
        if lanes.saturating_add(map.results) > MAX_LANES.into() {
            return None;
        }
        let mut memory = vec![Lane::POISON; lanes as usize];
        for frame in 0..in_flight {
            let base = (map.common + frame * program.frame) as usize;
            for step in &program.invariants {
                set_invariant(&mut memory[base..], base, step);
            }
        }
        let shared = map.shared.start as usize..map.shared.end as usize;
        Some(Self {
            program,
            grid,
            semantics,
            is_concrete: false,
            unwritten_bits: None,
            memory,
            frames: map.common as usize,
            races: Races::new(shared.clone()),
            shared,
            blank_frame: Vec::new(),
            buffers: Buffers::default(),
            textures: Vec::new(),
            executed: 0,
            tally: None,
            fuel,
        })
    }

    /// Runs every invocation. Each workgroup starts with what shared memory held before this call.
    pub fn run<F: FrontEnd>(&mut self, front_end: &mut F) -> Result<(), F::Error> {
        let group = self.grid.group_size();
        // Without sync points, each invocation can finish before the next starts, in the same frame.
        let in_flight = if self.program.has_sync_points { group } else { 1 };
        let blank_shared = self.memory[self.shared.clone()].to_vec();
        let mut batch = Vec::with_capacity(in_flight as usize);
        for first in (0..self.grid.invocations()).step_by(in_flight as usize) {
            let mut copied = in_flight as usize * self.blank_frame.len();
            if first % group == 0 {
                self.memory[self.shared.clone()].copy_from_slice(&blank_shared);
                self.races.start_workgroup();
                copied += blank_shared.len();
            }
            batch.clear();
            for frame in 0..in_flight {
                let position = self.grid.position(first + frame);
                let base = self.frames + (frame * self.program.frame) as usize;
                let lanes = &mut self.memory[base..][..self.blank_frame.len()];
                lanes.copy_from_slice(&self.blank_frame);
                front_end.start(&self.grid, position, lanes);
                let entry = self.program.step_at(self.program.entry);
                batch.push(Invocation::new(position, base, entry, self.fuel.each));
            }
            let ran = self.spend((copied / LANES_PER_STEP) as u64);
            ran.and_then(|()| self.run_together(&mut batch)).map_err(|t| front_end.explain(t))?;
            for invocation in &batch {
                if invocation.state == State::Returned && !invocation.is_helper {
                    front_end.finish(invocation.number, &self.memory[invocation.base..])?;
                }
            }
        }
        Ok(())
    }

    /// Takes fuel from the total that all invocations share.
    fn spend(&mut self, fuel: u64) -> Result<(), Trap> {
        let left = self.fuel.total.checked_sub(fuel);
        self.fuel.total = left.ok_or(Trap { kind: UndefinedKind::OutOfFuel, culprit: None })?;
        Ok(())
    }
}
