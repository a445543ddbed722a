//! Runs a module on a launch, and gathers what it leaves behind.

use std::collections::BTreeMap;

use super::bind::Placement;
use super::contents::Contents;
use super::error::{Result, unsupported};
use super::lower::{Mode, lower};
use super::stage::Stage;
use crate::interpret::MAX_LANES;
use crate::interpret::machine::{Fuel, Grid, Machine, Tally};
use crate::launch::{Bindings, Launch, Output, Readback};
use crate::spirv::Module;

/// A run that ended, with no undefined behaviour.
pub struct Outcome {
    pub outputs: BTreeMap<Output, Contents>,
    /// The steps that all invocations took.
    pub executed: u64,
    /// How many blocks ran, and how many are reachable. Only a reference run counts blocks that ran.
    pub coverage: (usize, usize),
}

impl Outcome {
    /// The bytes of each output, with the bits of `undefined` in place of each undefined value.
    pub fn readback(&self, undefined: u64) -> Readback {
        self.outputs.iter().map(|(&output, contents)| (output, contents.bytes(undefined))).collect()
    }
}

/// Runs a module, which may take `fuel` steps in all. Whether or not it ends well, `spent` grows by
/// about what the run cost, in steps.
pub fn execute(
    module: &Module,
    launch: &Launch,
    bindings: Bindings,
    mode: Mode,
    fuel: u64,
    spent: &mut u64,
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
        is_reversed: false,
    };
    if grid.invocations() == u32::MAX {
        return Err(unsupported("room for so many invocations"));
    }
    let semantics = mode.semantics();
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
    if let Mode::Frozen(bits) = mode {
        machine.unwritten_bits = Some(bits);
    }
    machine.tally = (mode == Mode::Reference).then(|| Tally::new(program));
    machine.blank_frame = blank_frame;
    placement.load(&mut machine);

    let mut stage = Stage::new(module, &lowered, launch, mode)?;
    let ran = machine.run(&mut stage);
    *spent += machine.executed + (4 * module.insts.len() + machine.memory.len()) as u64;
    ran?;

    let mut outputs = stage.into_outputs();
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
