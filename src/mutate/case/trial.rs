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
    /// Gives `None` if the valid case is undefined. The size, features and resources that the case
    /// already has are never held against it.
    pub fn new(case: &Case, config: &Config) -> Option<Self> {
        let mut profile = config.profile;
        let options = Options { profile: true, ..Options::new(profile.semantics) };
        let run = interpret::run_with(case, &options).ok()?;
        if profile != Profile::FULL {
            let usage = Usage::of(&case.module);
            profile.features |= usage.features();
            profile.missing_ops -= usage.ops();
        }
        let own = Descriptors::of(&case.module);
        Some(Self {
            profile,
            most_instructions: case.module.instruction_count().max(2 * config.size),
            most_executions: run.executed.max(EXECUTIONS * config.size as u64),
            most_descriptors: Descriptors {
                results: own.results.max(MOST_RESULTS as u32),
                uniforms: own.uniforms.max(MOST_UNIFORM_BUFFERS),
                slots: own.slots.max(UNIFORM_SLOTS),
                ..own
            },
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
        Usage::of(module).beyond(&self.profile).is_none()
            && (self.profile.semantics == Semantics::Strict
                || Descriptors::of(module).is_within(&self.most_descriptors))
            && unproven(module, counts, &self.profile).is_none()
    }
}

/// How many resources of each kind a module binds.
#[derive(Default)]
struct Descriptors {
    results: u32,
    uniforms: u32,
    samplers: u32,
    images: u32,
    /// How many slots its uniform buffers span.
    slots: u32,
}

impl Descriptors {
    fn of(module: &Module) -> Self {
        let mut all = Self::default();
        for (var, binding) in module.bindings() {
            let (variable, count) =
                (&module.variables[var], module.variables[var].descriptor_count());
            match variable.ty {
                Type::Image(_) => all.images += count,
                Type::Sampler(_) => all.samplers += count,
                _ if variable.mode.is_read_only() => {
                    all.uniforms += count;
                    all.slots = all.slots.max(binding + count);
                }
                _ => all.results += count,
            }
        }
        all
    }

    fn is_within(&self, most: &Self) -> bool {
        self.results <= most.results
            && self.uniforms <= most.uniforms
            && self.samplers <= most.samplers
            && self.images <= most.images
            && self.slots <= most.slots
    }
}

/// A feature that a valid case may need and `profile` lacks, though [`Usage`] does not show it.
///
/// The generator proves that its barriers are uniform and its dead code harmless. Nothing proves that of
/// a case that was mutated for another target.
pub fn unproven_feature(case: &Case, profile: &Profile) -> Option<Feature> {
    let options = Options { profile: true, ..Options::new(profile.semantics) };
    unproven(&case.module, &interpret::run_with(case, &options).ok()?.profile?, profile)
}

fn unproven(module: &Module, counts: &Counts, profile: &Profile) -> Option<Feature> {
    if !profile.has(Feature::DynamicUniformity) && has_workgroup_barrier(module) {
        return Some(Feature::DynamicUniformity);
    }
    (!profile.has(Feature::Traps) && may_hide_trap(module, counts)).then_some(Feature::Traps)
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
