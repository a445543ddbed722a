//! Runs a module on a launch, and gathers what it leaves behind.

use std::collections::BTreeMap;

use super::bind::{Placement, little_endian};
use super::contents::{Contents, Value};
use super::error::{Error, Result, Site, unsupported};
use super::interface::{Component, UNWRITTEN, is_unwritten};
use super::lower::{Lowered, Mode, lower};
use crate::interpret::MAX_LANES;
use crate::interpret::float::Floats;
use crate::interpret::lane::Lane;
use crate::interpret::machine::{FrontEnd, Fuel, Grid, Machine, Position, Tally, Trap};
use crate::ir::{Scalar, Semantics};
use crate::launch::{Attribute, Bindings, Launch, Output, Readback, Work};
use crate::spirv::Module;

/// How far interpolation may move a value that all vertices agree on. Vulkan asks that such arithmetic
/// be accurate "to about 1 part in 10^5".
const INTERPOLATION_ERROR: f64 = 1e-5;

/// A run that ended, with no undefined behaviour.
pub struct Outcome {
    pub outputs: BTreeMap<Output, Contents>,
    /// The steps that all invocations took.
    pub executed: u64,
    /// How many blocks ran, and how many control flow can reach. Only a reference run counts them.
    pub coverage: (usize, usize),
}

impl Outcome {
    /// Its bytes, with these bits in place of each undefined value.
    pub fn readback(&self, undefined: u64) -> Readback {
        self.outputs.iter().map(|(&output, contents)| (output, contents.bytes(undefined))).collect()
    }
}

/// Feeds the inputs of a stage to the machine, and gathers its outputs.
struct Stage<'a> {
    module: &'a Module,
    lowered: &'a Lowered,
    launch: &'a Launch,
    mode: Mode,
    /// Each input component that the launch supplies, and its attribute there.
    inputs: Vec<(Component, &'a Attribute)>,
    /// For each output, the component of the module that is in each of its four places.
    outputs: Vec<(Output, [Option<Component>; 4], Contents)>,
}

/// Runs a module, which may take `fuel` steps in all.
pub fn execute(
    module: &Module,
    launch: &Launch,
    bindings: Bindings,
    mode: Mode,
    fuel: u64,
) -> Result<Outcome> {
    launch.validate()?;
    let mut lowered = lower(module, launch, bindings, mode)?;
    let blank_frame = std::mem::take(&mut lowered.blank_frame);
    let (program, interface) = (&lowered.program, &lowered.interface);
    let placement = Placement::new(launch, interface, bindings)?;
    let grid = Grid {
        work: launch.work,
        workgroup_size: interface.workgroup_size,
        subgroup_size: launch.subgroup_size,
    };
    if grid.invocations() == u32::MAX {
        return Err(unsupported("room for so many invocations"));
    }
    let semantics = if mode == Mode::Reference { Semantics::Portable } else { Semantics::Strict };
    let machine = Machine::new(
        program,
        grid,
        placement.map.clone(),
        semantics,
        Fuel { each: fuel, total: fuel },
    );
    let mut machine =
        machine.ok_or_else(|| unsupported(format!("room for more than {MAX_LANES} scalars")))?;
    machine.is_concrete = mode != Mode::Reference;
    machine.tally = (mode == Mode::Reference).then(|| Tally::new(program));
    machine.blank_frame = blank_frame;
    placement.load(&mut machine);

    let mut stage = Stage::new(module, &lowered, launch, mode)?;
    machine.run(&mut stage)?;

    let mut outputs = BTreeMap::new();
    for (output, _, mut contents) in stage.outputs {
        contents.values.sort_by_key(|value| value.at);
        outputs.insert(output, contents);
    }
    for (index, _) in launch.resources.iter().enumerate().filter(|(_, r)| r.kind.is_writable()) {
        let initial = placement.bytes(Some(index)).into_owned();
        let contents = match placement.texture(index) {
            Some(texture) => Contents::of_texture(initial, texture, &machine),
            None => Contents::of_buffer(initial, placement.buffer(index), &machine),
        };
        outputs.insert(Output::Resource(index), contents);
    }
    let has_run =
        |label| machine.tally.as_ref().is_some_and(|tally| tally.steps[program.step_at(label)] > 0);
    let reached = lowered.blocks.iter().filter(|&&label| has_run(label)).count();
    Ok(Outcome { outputs, executed: machine.executed, coverage: (reached, lowered.blocks.len()) })
}

impl<'a> Stage<'a> {
    fn new(
        module: &'a Module,
        lowered: &'a Lowered,
        launch: &'a Launch,
        mode: Mode,
    ) -> Result<Self> {
        let interface = &lowered.interface;
        let mut stage =
            Self { module, lowered, launch, mode, inputs: Vec::new(), outputs: Vec::new() };
        if matches!(launch.work, Work::Dispatch(_)) {
            return Ok(stage);
        }
        for &input in
            interface.inputs.iter().filter(|input| interface.used.contains(&input.variable))
        {
            let Output::Location(location) = input.place else { continue };
            let attribute = launch.inputs.iter().find(|attribute| attribute.location == location);
            let missing = || Error::Launch(format!("it has no input at location {location}"));
            stage.inputs.push((input, attribute.ok_or_else(missing)?));
        }
        let locations = launch.outputs.iter().map(|output| Output::Location(output.location));
        let built_in =
            if matches!(launch.work, Work::Vertices(_)) { Output::Position } else { Output::Depth };
        for output in locations.chain([built_in]) {
            let mut components = [None; 4];
            for &component in interface.outputs.iter().filter(|component| component.place == output)
            {
                components[component.index as usize] = Some(component);
            }
            let cleared = vec![0; launch.work.count() as usize * Launch::PIXEL];
            stage.outputs.push((output, components, Contents::new(cleared)));
        }
        Ok(stage)
    }

    /// A component of an attribute. Those that it lacks are `(_, 0, 0, 1)`.
    fn input(&self, component: Component, attribute: &Attribute, vertex: u32) -> Lane {
        let (index, lanes) = (component.index as usize, usize::from(attribute.lanes));
        if index >= lanes {
            return Lane::new(component.scalar.encode_int((index == 3).into()));
        }
        let bits = little_endian(&attribute.data[4 * (vertex as usize * lanes + index)..][..4]);
        if self.mode == Mode::Reference
            && component.is_interpolated
            && component.scalar.is_float()
            && bits != 0
        {
            let value = Scalar::F32.decode_float(bits);
            return singles().approximately(value, value.abs() * INTERPOLATION_ERROR);
        }
        Lane::new(bits)
    }
}

fn singles() -> Floats {
    Floats::plain(Scalar::F32, Semantics::Portable)
}

impl FrontEnd for Stage<'_> {
    type Error = Error;

    fn start(&self, grid: &Grid, position: Position, frame: &mut [Lane]) {
        let interface = &self.lowered.interface;
        let vertex =
            if matches!(self.launch.work, Work::Vertices(_)) { position.number } else { 0 };
        for &(component, attribute) in &self.inputs {
            frame[component.slot as usize] = self.input(component, attribute, vertex);
        }
        for input in &interface.built_ins {
            let lanes = input.value(grid, position).expect("an unknown built-in is not lowered");
            frame[input.slot as usize..][..input.lanes as usize]
                .copy_from_slice(&lanes[..input.lanes as usize]);
        }
        for axis in 0..2 {
            frame[interface.pixel as usize + axis] = Lane::new(position.group[axis].into());
        }
    }

    fn finish(&mut self, number: u32, frame: &[Lane]) -> Result {
        // A fragment whose mask leaves out its only sample writes nothing.
        let mask =
            self.lowered.interface.sample_mask.map_or(Some(1), |slot| frame[slot as usize].known());
        if mask.is_some_and(|mask| mask & 1 == 0) {
            return Ok(());
        }
        for (_, components, contents) in &mut self.outputs {
            for (at, component) in (number * Launch::PIXEL as u32..).step_by(4).zip(components) {
                let mut lane =
                    component.map_or(UNWRITTEN, |component| frame[component.slot as usize]);
                let is_written = !is_unwritten(lane);
                let scalar = component.map_or(Scalar::U32, |component| component.scalar);
                if mask.is_none() {
                    lane = Lane::POISON;
                } else if self.mode == Mode::Reference
                    && scalar.is_float()
                    && is_written
                    && component.is_some_and(|c| c.is_relaxed)
                {
                    let halves = Floats::plain(Scalar::F16, Semantics::Portable);
                    lane = singles().convert_float(halves.convert_float(lane, singles()), halves);
                }
                contents.values.push(Value { at, scalar, lane, is_written });
            }
        }
        Ok(())
    }

    fn explain(&self, Trap { kind, culprit }: Trap) -> Error {
        let site = culprit.map(|(step, _)| Site::new(self.module, self.lowered.origins[step]));
        Error::Undefined { kind, site, invocation: culprit.map(|(_, invocation)| invocation) }
    }
}
