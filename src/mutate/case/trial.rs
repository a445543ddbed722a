//! The trial that a changed case must pass before it is kept.

use crate::generate::{Config, MOST_RESULTS};
use crate::interpret::{self, Counts, Options, Undefined};
use crate::ir::analysis::{Loop, Usage};
use crate::ir::{
    Barrier, Case, Defs, Deref, Feature, InstKind, Module, Profile, Semantics, Speculation, Type,
};
use crate::validate;

/// A case may execute this many instructions for each one of [`Config::size`]. Without a limit, a
/// long line of descent would end in cases that take all the time.
const EXECUTIONS: u64 = 40;
/// One change may make a run twice as long, and this much longer still.
const SPARE_FUEL: u64 = 400;
/// One change may keep a quarter of the instructions from running, and this many more.
const MAY_DIE: usize = 4;
/// Every driver can bind this many uniform buffers.
const MOST_UNIFORM_BUFFERS: u32 = 6;
/// Direct3D has this many slots for them, and their bindings are their slots.
const UNIFORM_SLOTS: u32 = 14;

/// Judges the changes that are made to one case, and knows how the latest that it admitted ran.
pub(super) struct Trial {
    profile: Profile,
    most_instructions: usize,
    most_executions: u64,
    most_descriptors: Descriptors,
    counts: Counts,
    executed: u64,
}

impl Trial {
    /// Gives `None` if the valid case is undefined. What the case already has is never held
    /// against it.
    pub fn new(case: &Case, config: &Config) -> Option<Self> {
        let mut profile = config.profile;
        let options = Options { profile: true, ..Options::new(profile.semantics) };
        let run = interpret::run_with(case, &options).ok()?;
        if profile != Profile::FULL {
            let usage = Usage::of(&case.module);
            profile.features |= usage.features();
            profile.missing_ops -= usage.ops();
        }
        let [results, uniforms, samplers, images, slots] = descriptors(&case.module);
        let (results, uniforms) =
            (results.max(MOST_RESULTS as u32), uniforms.max(MOST_UNIFORM_BUFFERS));
        Some(Self {
            profile,
            most_instructions: case.module.instruction_count().max(2 * config.size),
            most_executions: run.executed.max(EXECUTIONS * config.size as u64),
            most_descriptors: [results, uniforms, samplers, images, slots.max(UNIFORM_SLOTS)],
            counts: run.profile?,
            executed: run.executed,
        })
    }

    pub fn counts(&self) -> &Counts {
        &self.counts
    }

    /// Admits a case that is valid, defined, within the limits, and runs most of the code that ran
    /// before. The error says what was undefined, if that was the reason.
    pub fn admit(&mut self, case: &Case) -> Result<(), Option<Undefined>> {
        if case.module.instruction_count() > self.most_instructions || validate::case(case).is_err()
        {
            return Err(None);
        }
        let mut options = Options { profile: true, ..Options::new(self.profile.semantics) };
        options.fuel = options.fuel.min(2 * self.executed + SPARE_FUEL);
        let run = interpret::run_with(case, &options)?;
        let counts = run.profile.expect("the options ask for it");
        if run.executed > self.most_executions
            || counts.reached() + MAY_DIE < self.counts.reached() * 3 / 4
            || (self.profile != Profile::FULL && !self.suits_target(&case.module, &counts))
        {
            return Err(None);
        }
        (self.counts, self.executed) = (counts, run.executed);
        Ok(())
    }

    /// Whether the target is bound to accept a module. A run cannot show that, because compilers
    /// also judge code without running it.
    fn suits_target(&self, module: &Module, counts: &Counts) -> bool {
        let is_bindable = || {
            let mut kinds = descriptors(module).into_iter().zip(self.most_descriptors);
            kinds.all(|(count, most)| count <= most)
        };
        Usage::of(module).beyond(&self.profile).is_none()
            && (self.profile.semantics == Semantics::Strict || is_bindable())
            && (self.profile.has(Feature::DynamicUniformity) || !has_workgroup_barrier(module))
            && (self.profile.has(Feature::Traps) || !may_hide_trap(module, counts))
    }
}

/// How many results, uniform buffers, samplers and images a module binds, and how many slots its
/// uniform buffers span.
type Descriptors = [u32; 5];

fn descriptors(module: &Module) -> Descriptors {
    let [mut results, mut uniforms, mut samplers, mut images, mut slots] = [0; 5];
    for (var, binding) in module.bindings() {
        let (variable, count) = (&module.variables[var], module.variables[var].descriptor_count());
        match variable.ty {
            Type::Image(_) => images += count,
            Type::Sampler(_) => samplers += count,
            _ if variable.mode.is_read_only() => {
                (uniforms, slots) = (uniforms + count, slots.max(binding + count));
            }
            _ => results += count,
        }
    }
    [results, uniforms, samplers, images, slots]
}

fn has_workgroup_barrier(module: &Module) -> bool {
    let mut functions = module.functions.values();
    functions.any(|function| {
        function.any_inst(|inst| inst.kind == InstKind::Barrier(Barrier::Workgroup))
    })
}

/// Whether code that never ran might be undefined or endless if it did.
fn may_hide_trap(module: &Module, counts: &Counts) -> bool {
    let mut found = false;
    for (id, function) in &module.functions {
        let defs = Defs::new(function);
        function.for_each_inst(|_, inst_id, inst| {
            let may_trap = || match inst.kind {
                InstKind::Deref(deref @ Deref::Element { .. }) => {
                    defs.constant_index(function, &module.types, deref).is_none()
                }
                InstKind::Alu(_) | InstKind::Composite(_) | InstKind::ReadTemp(_) => {
                    inst.kind.describe().speculation != Speculation::Safe
                }
                InstKind::WriteTemp { to, .. } => to.relative.is_some(),
                _ => false,
            };
            found |= counts.executions(id, inst_id) == 0 && may_trap();
        });
        let mut loops = Loop::all(function).into_iter();
        found |= loops.any(|found| counts.iterations(id, found.merge) == 0);
    }
    found
}
