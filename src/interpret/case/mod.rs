//! The front end for cases in shadersmith's own IR.

mod counts;
mod groupings;
mod layout;
mod lower;
mod results;

pub use counts::Counts;
use groupings::Grouping;
use layout::{Layout, load_data, texture, writable_uniforms};
pub(super) use results::Recorded;
pub use results::{Difference, Mismatch};

use super::lane::Lane;
use super::machine::{FrontEnd, Fuel, Grid, Machine, MemoryMap, Position, Tally, Trap};
use super::program::Program;
use super::{Options, Run, Undefined, UndefinedKind, raster};
use crate::ir::{BuiltinOutput, Case, List, Location, Outputs, Stage, Type, VarId};
use crate::launch::Work;

/// The fuel for a whole run is this many times the fuel for one invocation.
const FULL_TANKS: u64 = 512;

/// Feeds a case's data to the machine, and gathers its results.
struct CaseRun<'a> {
    case: &'a Case,
    layout: &'a Layout,
    options: &'a Options,
    /// Where each step came from.
    locations: &'a [Location],
    builtin_outputs: Vec<(VarId, BuiltinOutput)>,
    outputs: Outputs,
    /// One for each output in the order of their list, then one for each storage buffer and image.
    results: Vec<Recorded>,
}

pub(super) fn run(case: &Case, options: &Options) -> Result<Run, Undefined> {
    let layout = Layout::new(case);
    let (program, source) = lower::lower(&case.module, &layout, options);
    let run = |grouping| run_grouped(case, options, &layout, (&program, &source), grouping);
    let widest = run(groupings::WIDEST)?;
    if groupings::matter(&case.module, &program) {
        for grouping in groupings::OTHERS {
            if run(grouping)?.outputs != widest.outputs {
                return Err(UndefinedKind::DependsOnSubgroups.at(Location::Launch, None));
            }
        }
    }
    Ok(widest)
}

fn run_grouped(
    case: &Case,
    options: &Options,
    layout: &Layout,
    (program, source): (&Program, &lower::SourceMap),
    grouping: Grouping,
) -> Result<Run, Undefined> {
    let outputs = case.module.list(List::Outputs);
    let output_lanes: u64 = outputs.iter().map(|&v| layout.contents(case, v).len() as u64).sum();
    let results = output_lanes.saturating_mul(case.invocations().into());
    let map = MemoryMap { shared: layout.shared.clone(), common: layout.common, results };

    let scale = program.steps.len().div_ceil(1000) * if options.optimized { 8 } else { 1 };
    let each = options.fuel.saturating_mul(scale as u64);
    let fuel = Fuel { each, total: each.saturating_mul(FULL_TANKS) };
    let mut machine = Machine::new(program, grid(case, grouping), map, options.semantics, fuel)
        .ok_or(UndefinedKind::TooMuchMemory.at(Location::Module, None))?;
    layout.load(case, &mut machine);
    machine.tally = options.profile.then(|| Tally::new(program));

    let mut run = CaseRun::new(case, layout, options, &source.locations);
    machine.run(&mut run)?;
    for index in outputs.len()..run.results.len() {
        let var = run.results[index].variable;
        if let Type::Image(_) = case.module.variables[var].ty {
            // The machine holds texels as a shader sees them, and results hold them as stored.
            let stored = texture(case, var).format.channel().mask();
            for lane in &mut machine.memory[layout.contents(case, var)] {
                lane.bits &= stored;
            }
        }
        run.record(index, &machine.memory, None)?;
    }
    Ok(Run {
        outputs: run.outputs,
        executed: machine.executed,
        profile: machine.tally.map(|tally| Counts::new(tally, program, source)),
        results: run.results,
    })
}

fn grid(case: &Case, (subgroup_size, is_reversed): Grouping) -> Grid {
    let workgroup_size = match case.module.stage {
        Stage::Compute { workgroup_size } => workgroup_size,
        Stage::Vertex | Stage::Fragment => [1; 3],
    };
    Grid {
        work: Work::of(case.module.stage, case.launch),
        workgroup_size,
        subgroup_size,
        is_reversed,
    }
}

impl<'a> CaseRun<'a> {
    fn new(
        case: &'a Case,
        layout: &'a Layout,
        options: &'a Options,
        locations: &'a [Location],
    ) -> Self {
        let (mut outputs, mut results) = (Outputs::new(), Vec::new());
        let per_invocation =
            case.module.list(List::Outputs).iter().map(|&v| (v, case.invocations()));
        for (var, runs) in per_invocation.chain(writable_uniforms(&case.module).map(|v| (v, 1))) {
            let lanes = layout.contents(case, var).len() * runs as usize;
            results.push(Recorded::new(case, var, lanes));
            outputs.insert(var, vec![0; lanes]);
        }
        let builtin_outputs = case.module.builtin_outputs().collect();
        Self { case, layout, options, locations, builtin_outputs, outputs, results }
    }

    /// Takes the final lanes of result `index` from the memory or frame that holds its variable.
    fn record(&mut self, index: usize, memory: &[Lane], by: Option<u32>) -> Result<(), Undefined> {
        let result = &mut self.results[index];
        let var = result.variable;
        let lanes = &memory[self.layout.contents(self.case, var)];
        let bits = self.outputs.get_mut(&var).expect("every result has an entry");
        let first = by.unwrap_or(0) as usize * lanes.len();
        (result.record(lanes, bits, first, self.options))
            .map_err(|kind| kind.at(Location::Variable(var), by))
    }

    /// Whether an invocation's outputs reach the targets, going by its built-in outputs.
    fn is_drawn(&self, number: u32, frame: &[Lane]) -> Result<bool, Undefined> {
        let (semantics, mut is_drawn) = (self.options.semantics, true);
        for &(var, builtin) in &self.builtin_outputs {
            let lanes = &frame[self.layout.contents(self.case, var)];
            let verdict = match builtin {
                BuiltinOutput::ClipDistance | BuiltinOutput::CullDistance => {
                    raster::is_drawn(lanes.iter().copied(), semantics)
                        .ok_or(UndefinedKind::DoubtfulDistance)
                }
                BuiltinOutput::FragDepth if raster::is_valid_depth(lanes[0], semantics) => Ok(true),
                BuiltinOutput::FragDepth => Err(UndefinedKind::DepthOutOfRange),
            };
            is_drawn &= verdict.map_err(|kind| kind.at(Location::Variable(var), Some(number)))?;
        }
        Ok(is_drawn)
    }
}

impl FrontEnd for CaseRun<'_> {
    type Error = Undefined;

    fn start(&self, grid: &Grid, position: Position, frame: &mut [Lane]) {
        let (case, module) = (self.case, &self.case.module);
        for &var in module.list(List::Inputs) {
            let lanes = &mut frame[self.layout.contents(case, var)];
            let run = if module.stage == Stage::Vertex { position.number as usize } else { 0 };
            load_data(case, var, run * lanes.len(), lanes);
            if module.stage == Stage::Fragment && module.variables[var].io.is_interpolated() {
                for lane in lanes {
                    *lane = raster::interpolated(lane.bits);
                }
            }
        }
        for &var in module.list(List::SystemValues) {
            let builtin = module.variables[var].builtin.expect("a system value has a builtin");
            let lanes = frame[self.layout.contents(case, var)].iter_mut();
            for (lane, bits) in lanes.zip(grid.system_value(builtin, position)) {
                *lane = Lane::new(bits.into());
            }
        }
    }

    fn finish(&mut self, number: u32, frame: &[Lane]) -> Result<(), Undefined> {
        if !self.is_drawn(number, frame)? {
            return Ok(());
        }
        for index in 0..self.case.module.list(List::Outputs).len() {
            self.record(index, frame, Some(number))?;
        }
        Ok(())
    }

    fn explain(&self, Trap { kind, culprit }: Trap) -> Undefined {
        match culprit {
            Some((step, invocation)) => kind.at(self.locations[step], Some(invocation)),
            None => kind.at(Location::Launch, None),
        }
    }
}
