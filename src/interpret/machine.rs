//! Launches invocations, and brings them together at barriers and derivatives.

use super::counts::Tally;
use super::execute::{Invocation, Stop, set_invariant};
use super::float::Floats;
use super::lane::Lane;
use super::layout::{Layout, load_data, writable_uniforms};
use super::program::{Action, Meeting, Program};
use super::races::Races;
use super::results::Leeway;
use super::texture::Sampling;
use super::{MAX_LANES, Options, Run, Undefined, UndefinedKind};
use crate::ir::{Axis, Case, List, Location, Outputs, Scalar, Stage, SystemValue};

/// How many lanes can be copied for one unit of fuel.
pub(super) const LANES_PER_STEP: usize = 32;

/// How many invocations can each use all of their fuel.
const FULL_TANKS: u64 = 512;

/// The state of a run.
pub(super) struct Machine<'a> {
    pub case: &'a Case,
    pub layout: &'a Layout,
    pub program: &'a Program<'a>,
    pub options: &'a Options,
    pub memory: Vec<Lane>,
    pub blank_frame: Vec<Lane>,
    pub races: Races,
    pub executed: u64,
    pub tally: Option<Tally>,
    invocation_fuel: u64,
    /// What is left for all invocations together.
    fuel: u64,
    outputs: Outputs,
    /// The outputs' first, in list order.
    leeways: Vec<Leeway>,
}

/// The invocations of a workgroup or quad.
fn group_size(stage: Stage) -> u32 {
    match stage {
        Stage::Compute { workgroup_size } => workgroup_size.into_iter().product(),
        Stage::Vertex => 1,
        Stage::Fragment => 4,
    }
}

/// The position of item `index` in a box that is laid flat with x fastest.
fn position(index: u32, [width, height, _]: [u32; 3]) -> [u32; 3] {
    [index % width, index / width % height, index / width / height]
}

/// How many invocations must be in flight at once.
fn batch_size(case: &Case, program: &Program) -> u32 {
    if program.meets { group_size(case.module.stage) } else { 1 }
}

/// The lanes of memory that a run needs, if it is within the limit.
fn memory_size(case: &Case, layout: &Layout, program: &Program) -> Result<usize, Undefined> {
    let frames = u64::from(batch_size(case, program)) * u64::from(program.frame);
    let memory = u64::from(layout.common) + frames;
    let outputs = (case.module.list(List::Outputs).iter())
        .map(|&var| layout.contents(case, var).len() as u64 * u64::from(case.invocations()));
    match outputs.fold(memory, u64::saturating_add) <= MAX_LANES.into() {
        true => Ok(memory as usize),
        false => Err(UndefinedKind::TooMuchMemory.at(Location::Module, None)),
    }
}

impl<'a> Machine<'a> {
    pub fn new(
        case: &'a Case,
        layout: &'a Layout,
        program: &'a Program<'a>,
        options: &'a Options,
    ) -> Result<Self, Undefined> {
        let mut memory = vec![Lane::POISON; memory_size(case, layout, program)?];
        layout.load_uniforms(case, &mut memory);
        let frames = batch_size(case, program);
        for step in &program.invariants {
            for frame in 0..frames {
                let base = (layout.common + frame * program.frame) as usize;
                set_invariant(&mut memory[base..], base, step);
            }
        }

        let outputs = case.module.list(List::Outputs).iter().map(|&var| (var, case.invocations()));
        let results = outputs.chain(writable_uniforms(&case.module).map(|var| (var, 1)));
        let (leeways, outputs) = results
            .map(|(var, runs)| {
                let lanes = layout.contents(case, var).len() * runs as usize;
                (Leeway::new(case, var, lanes), (var, vec![0; lanes]))
            })
            .unzip();

        let scale = program.steps.len().div_ceil(1000) * if options.optimized { 8 } else { 1 };
        let invocation_fuel = options.fuel.saturating_mul(scale as u64);
        Ok(Self {
            case,
            layout,
            program,
            options,
            memory,
            blank_frame: layout.blank_frame(case),
            races: Races::new(case, layout),
            executed: 0,
            tally: options.profile.then(|| Tally::new(program)),
            invocation_fuel,
            fuel: invocation_fuel.saturating_mul(FULL_TANKS),
            outputs,
            leeways,
        })
    }

    pub fn run(mut self) -> Result<Run, Undefined> {
        let (group, size) =
            (group_size(self.case.module.stage), batch_size(self.case, self.program));
        let mut batch = Vec::with_capacity(size as usize);
        for first in (0..self.case.invocations()).step_by(size as usize) {
            if first % group == 0 {
                let shared = &self.layout.shared;
                self.memory[shared.start as usize..shared.end as usize].fill(Lane::POISON);
                self.races.start_workgroup();
                self.spend((shared.len() / LANES_PER_STEP) as u64)?;
            }
            batch.clear();
            batch.extend((0..size).map(|member| self.launch(first + member, member)));
            self.spend((batch.len() * self.blank_frame.len() / LANES_PER_STEP) as u64)?;
            self.run_together(&mut batch)?;
        }
        for index in self.case.module.list(List::Outputs).len()..self.leeways.len() {
            self.record(index, 0, None)?;
        }
        Ok(Run {
            outputs: self.outputs,
            executed: self.executed,
            profile: self.tally.map(|tally| tally.finish(self.program)),
            leeways: self.leeways,
        })
    }

    fn spend(&mut self, fuel: u64) -> Result<(), Undefined> {
        let left = self.fuel.checked_sub(fuel);
        self.fuel = left.ok_or(UndefinedKind::OutOfFuel.at(Location::Launch, None))?;
        Ok(())
    }

    /// Prepares a frame for the invocation that runs `order`th. Fragments run quad by quad.
    fn launch(&mut self, order: u32, frame: u32) -> Invocation {
        let (case, module) = (self.case, &self.case.module);
        let number = match (module.stage, case.launch) {
            (Stage::Fragment, [width, height, _]) => {
                let [x, y, _] = position(order / 4, [width / 2, height / 2, 1]);
                (2 * y + order / 2 % 2) * width + 2 * x + order % 2
            }
            _ => order,
        };
        let base = (self.layout.common + frame * self.program.frame) as usize;
        let frame = &mut self.memory[base..][..self.blank_frame.len()];
        frame.copy_from_slice(&self.blank_frame);
        for &var in module.list(List::Inputs) {
            let lanes = &mut frame[self.layout.contents(case, var)];
            let run = if module.stage == Stage::Vertex { number as usize } else { 0 };
            load_data(case, var, run * lanes.len(), lanes);
        }
        for &var in module.list(List::SystemValues) {
            let builtin = module.variables[var].builtin.expect("a system value has a builtin");
            let lanes = frame[self.layout.contents(case, var)].iter_mut();
            lanes.zip(system_value(case, builtin, number)).for_each(|(lane, bits)| {
                *lane = Lane::new(bits.into());
            });
        }
        Invocation::new(
            number,
            base,
            self.program.step_at(self.program.entry),
            self.invocation_fuel,
        )
    }

    fn run_together(&mut self, batch: &mut [Invocation]) -> Result<(), Undefined> {
        loop {
            let mut waiting = None;
            for (index, invocation) in batch.iter_mut().enumerate() {
                let fuel = invocation.fuel;
                let stop = self.resume(invocation).map_err(|kind| self.blame(kind, invocation))?;
                self.spend(fuel - invocation.fuel)?;
                match stop {
                    Stop::Waiting => waiting = waiting.or(Some(index)),
                    Stop::Returned => {
                        for index in 0..self.case.module.list(List::Outputs).len() {
                            self.record(index, invocation.base, Some(invocation.number))?;
                        }
                    }
                    Stop::Discarded => {}
                }
            }
            match waiting {
                Some(index) => self.meet(batch, &batch[index])?,
                None => return Ok(()),
            }
        }
    }

    fn blame(&self, kind: UndefinedKind, invocation: &Invocation) -> Undefined {
        kind.at(self.program.origins[invocation.last_step()].location, Some(invocation.number))
    }

    /// Carries out the step at which `leader` waits, for all of `batch`.
    fn meet(&mut self, batch: &[Invocation], leader: &Invocation) -> Result<(), Undefined> {
        let step = &self.program.steps[leader.last_step()];
        let Action::Meet(meeting) = &step.action else { unreachable!("nothing else waits") };
        if !batch.iter().all(|other| self.in_step(leader, other)) {
            let kind = match meeting {
                Meeting::Barrier => UndefinedKind::DivergentBarrier,
                _ => UndefinedKind::DivergentDerivative,
            };
            return Err(self.blame(kind, leader));
        }
        let semantics = self.options.semantics;
        match *meeting {
            Meeting::Barrier => self.races.pass_barrier(),
            Meeting::Derivative(axis, value) => {
                let floats = Floats::plain(Scalar::F32, semantics);
                let across = if axis == Axis::X { 1 } else { 2 };
                for (index, fragment) in batch.iter().enumerate() {
                    for (lane, slot) in step.dest.slots().enumerate() {
                        let [before, after] = [index & !across, index | across]
                            .map(|other| value.read(&self.memory[batch[other].base..], lane));
                        self.memory[fragment.base + slot] = floats.sub(after, before);
                    }
                }
            }
            Meeting::Texture(ref texture) => {
                for (index, fragment) in batch.iter().enumerate() {
                    let quad = [0, 1, 2, 3].map(|other| &self.memory[batch[other].base..]);
                    let texel = Sampling::new(self.case, texture, quad[index], semantics)
                        .and_then(|sampling| sampling.evaluate(&quad))
                        .map_err(|kind| self.blame(kind, fragment))?;
                    self.write(fragment.base, step.dest, &texel);
                }
            }
        }
        batch.iter().for_each(|member| self.note(leader.last_step(), member.base));
        Ok(())
    }

    /// Whether two invocations are at one step, through the same calls and loop iterations.
    fn in_step(&self, a: &Invocation, b: &Invocation) -> bool {
        let steps = a.returns.iter().map(|next| next - 1).chain([a.last_step()]);
        let mut counters = steps.flat_map(|step| self.program.counters_around(step));
        (a.next, &a.returns) == (b.next, &b.returns)
            && counters.all(|at| self.memory[a.base + at].bits == self.memory[b.base + at].bits)
    }

    /// Takes the final lanes of result `index`, whose variable's address counts from `base`.
    fn record(&mut self, index: usize, base: usize, by: Option<u32>) -> Result<(), Undefined> {
        let leeway = &mut self.leeways[index];
        let var = leeway.variable;
        let lanes = &self.memory[base..][self.layout.contents(self.case, var)];
        let bits = self.outputs.get_mut(&var).expect("every result has an entry");
        let first = by.unwrap_or(0) as usize * lanes.len();
        (leeway.record(lanes, bits, first, self.options))
            .map_err(|kind| kind.at(Location::Variable(var), by))
    }
}

/// The bits of a system value in invocation `number`, padded to three lanes.
fn system_value(case: &Case, builtin: SystemValue, number: u32) -> [u32; 3] {
    let size = match case.module.stage {
        Stage::Compute { workgroup_size } => workgroup_size,
        Stage::Vertex | Stage::Fragment => [1; 3],
    };
    let count: u32 = size.into_iter().product();
    let (local, group) = (position(number % count, size), position(number / count, case.launch));
    match builtin {
        SystemValue::LocalInvocationId => local,
        SystemValue::LocalInvocationIndex => [number % count; 3],
        SystemValue::GlobalInvocationId => std::array::from_fn(|i| group[i] * size[i] + local[i]),
        SystemValue::WorkgroupId => group,
        SystemValue::NumWorkgroups => case.launch,
        SystemValue::VertexIndex => [number; 3],
        SystemValue::InstanceIndex => [0; 3],
        SystemValue::FragCoord => group.map(|pixel| (pixel as f32 + 0.5).to_bits()),
        SystemValue::FrontFacing => [1; 3],
    }
}
