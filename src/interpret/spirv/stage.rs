//! Feeds each invocation its inputs, and gathers a vertex or fragment shader's outputs.

use std::collections::BTreeMap;

use super::bind::little_endian;
use super::contents::{Contents, Value};
use super::error::{Error, Result, Site};
use super::interface::{Component, UNWRITTEN, is_unwritten};
use super::lower::{Lowered, Mode};
use crate::interpret::float::Floats;
use crate::interpret::lane::{Doubt, Lane};
use crate::interpret::machine::{FrontEnd, Grid, Position, Trap};
use crate::interpret::raster;
use crate::ir::{Scalar, Semantics};
use crate::launch::{Attribute, Launch, Output, Work};
use crate::spirv::Module;

/// The machine's front end for one run of a module.
pub struct Stage<'a> {
    module: &'a Module,
    lowered: &'a Lowered,
    launch: &'a Launch,
    mode: Mode,
    /// Each input component that is used, and the launch's attribute for it.
    inputs: Vec<(Component, &'a Attribute)>,
    /// For each output, the module's component in each of its four places.
    outputs: Vec<(Output, [Option<Component>; 4], Contents)>,
}

impl<'a> Stage<'a> {
    pub fn new(
        module: &'a Module,
        lowered: &'a Lowered,
        launch: &'a Launch,
        mode: Mode,
    ) -> Result<Self> {
        let interface = &lowered.interface;
        let mut stage =
            Self { module, lowered, launch, mode, inputs: Vec::new(), outputs: Vec::new() };
        let built_in = match launch.work {
            Work::Dispatch(_) => return Ok(stage),
            Work::Vertices(_) => Output::Position,
            Work::Fragments(_) => Output::Depth,
        };
        let is_used = |input: &&Component| interface.used.contains(&input.variable);
        for &input in interface.inputs.iter().filter(is_used) {
            let Output::Location(location) = input.place else { continue };
            let attribute = launch.inputs.iter().find(|attribute| attribute.location == location);
            let missing = || Error::Launch(format!("it has no input at location {location}"));
            stage.inputs.push((input, attribute.ok_or_else(missing)?));
        }
        let locations = launch.outputs.iter().map(|output| Output::Location(output.location));
        for output in locations.chain([built_in]) {
            let mut components = [None; 4];
            for &component in interface.outputs.iter().filter(|own| own.place == output) {
                components[component.index as usize] = Some(component);
            }
            let cleared = vec![0; launch.work.count() as usize * Launch::PIXEL];
            stage.outputs.push((output, components, Contents::new(cleared)));
        }
        Ok(stage)
    }

    pub fn into_outputs(self) -> BTreeMap<Output, Contents> {
        let mut outputs = BTreeMap::new();
        for (output, _, mut contents) in self.outputs {
            // Fragments finish quad by quad, and not row by row.
            contents.values.sort_by_key(|value| value.at);
            outputs.insert(output, contents);
        }
        outputs
    }

    /// A component of an attribute. Those that the attribute lacks are `(_, 0, 0, 1)`.
    fn input(&self, component: Component, attribute: &Attribute, vertex: u32) -> Lane {
        let (index, lanes) = (component.index as usize, usize::from(attribute.lanes));
        if index >= lanes {
            return Lane::new(component.scalar.encode_int((index == 3).into()));
        }
        let bits = little_endian(&attribute.data[4 * (vertex as usize * lanes + index)..][..4]);
        let mut lane = Lane::new(bits);
        if self.mode == Mode::Reference && component.is_interpolated && component.scalar.is_float()
        {
            lane = raster::interpolated(bits);
        }
        convert(lane, component.attribute_type(), component.scalar, self.mode)
    }
}

fn floats(scalar: Scalar) -> Floats {
    Floats::plain(scalar, Semantics::Portable)
}

/// The same number with another width.
fn convert(lane: Lane, from: Scalar, to: Scalar, mode: Mode) -> Lane {
    if from == to || lane.doubt == Doubt::Poison {
        lane
    } else if from.is_int() {
        let number = if from.is_signed() { from.sign_extend(lane.bits) } else { lane.bits as i64 };
        Lane::new(to.encode_int(number))
    } else if mode == Mode::Reference {
        floats(to).convert_float(lane, floats(from))
    } else {
        floats(to).constant(from.decode_float(lane.bits))
    }
}

/// The value that an output component leaves in its attribute, and that value's type.
fn output(component: Component, frame: &[Lane], mode: Mode) -> (Lane, Scalar) {
    let (mut lane, mut scalar) = (frame[component.slot as usize], component.scalar);
    if mode == Mode::Reference && component.is_relaxed && scalar == Scalar::F32 {
        (lane, scalar) = (convert(lane, scalar, Scalar::F16, mode), Scalar::F16);
    }
    (convert(lane, scalar, component.attribute_type(), mode), component.attribute_type())
}

impl FrontEnd for Stage<'_> {
    type Error = Error;

    fn start(&self, grid: &Grid, position: Position, frame: &mut [Lane]) {
        let interface = &self.lowered.interface;
        let vertex = if let Work::Vertices(_) = self.launch.work { position.number } else { 0 };
        for &(component, attribute) in &self.inputs {
            frame[component.slot as usize] = self.input(component, attribute, vertex);
        }
        for input in &interface.built_ins {
            let lanes = input.value(grid, position).expect("an unknown built-in is not lowered");
            let count = input.lanes as usize;
            frame[input.slot as usize..][..count].copy_from_slice(&lanes[..count]);
        }
        for axis in 0..2 {
            frame[interface.pixel as usize + axis] = Lane::new(position.group[axis].into());
        }
    }

    fn finish(&mut self, number: u32, frame: &[Lane]) -> Result {
        // A fragment whose mask leaves out its only sample writes nothing, and nor does a clipped
        // vertex.
        let slot = self.lowered.interface.sample_mask;
        let mask = slot.map_or(Some(1), |slot| frame[slot as usize].known());
        let distances = self.lowered.interface.distances.iter().map(|&slot| frame[slot as usize]);
        let is_drawn = raster::is_drawn(distances, Semantics::Strict);
        if mask.is_some_and(|mask| mask & 1 == 0) || is_drawn == Some(false) {
            return Ok(());
        }
        for (_, components, contents) in &mut self.outputs {
            for (at, component) in (number * Launch::PIXEL as u32..).step_by(4).zip(components) {
                let written = component.map(|component| output(component, frame, self.mode));
                let (lane, scalar) = written.unwrap_or((UNWRITTEN, Scalar::U32));
                let is_written = !is_unwritten(lane);
                let lane = if mask.is_some() && is_drawn.is_some() { lane } else { Lane::POISON };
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
