//! Making and checking the SPIR-V modules of a search, in a worker.
//!
//! Unlike a case, a module may be invalid, undefined, or of a stage that nothing here can run. So
//! `spirv-val` sees each one before the compiler does, and its results are compared only if the
//! interpreter finds inputs on which it is defined. A module with no such inputs is never run.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use arbitrary::Unstructured;
use shadersmith::check::{Checker, Phase};
use shadersmith::interpret::spirv::{self, Reference};
use shadersmith::ir::Feature;
use shadersmith::launch::Launch;
use shadersmith::mutate;
use shadersmith::spirv::Module;
use shadersmith_harness::{self as harness, Comparison, Edges, Sample, Session, Verdict};

use super::protocol::{Certainty, Change, ModuleEntry, Outcome, Terms};
use super::tester::{self, Tester};
use crate::files::launch;
use crate::files::passes::SavedPasses;

/// How many times over [`Change::MuchCode`] mutates a module.
const MANY_ROUNDS: u64 = 4;
/// How many mutants are made before a piece of work is given up.
const ATTEMPTS: u64 = 3;
/// One mutant in this many is first tried on new inputs, and the others only on their parent's.
const NEW_INPUTS: u64 = 5;
/// A module that takes more steps than this is only compiled. Running it would take longer than
/// compiling many others.
const MOST_STEPS: u64 = 1 << 18;
/// About how many sets of inputs are tried for a seed. Its mutants inherit the best.
const SEED_PLANS: u32 = 8;

/// A module, the passes to compile it with, and its right answer if it has one.
#[derive(Clone)]
pub struct ModuleCase {
    pub module: Module,
    pub passes: Vec<String>,
    pub reference: Option<Arc<Reference>>,
}

impl ModuleCase {
    pub fn sample(&self) -> Sample<'_> {
        Sample::of_module(&self.module, self.reference.as_deref(), &self.passes)
    }

    pub fn launch(&self) -> Option<&Launch> {
        self.reference.as_deref().map(Reference::launch)
    }

    /// The module of an entry that a worker has made, run on that entry's inputs.
    pub fn of_entry(entry: &ModuleEntry) -> Result<Self> {
        let module = Module::parse(&entry.binary)?;
        let reference = entry.launch()?.map(|launch| Reference::new(&module, &launch));
        let passes = entry.passes.as_ref().map_or(Vec::new(), |saved| saved.passes.clone());
        Ok(Self { reference: reference.transpose()?.map(Arc::new), module, passes })
    }

    pub(super) fn entry(&self, target: &str) -> ModuleEntry {
        let inputs =
            self.launch().map(|inputs| launch::render(inputs).expect("a launch is plain data"));
        let passes = SavedPasses::new(target.into(), self.passes.clone(), inputs.is_none());
        ModuleEntry { binary: self.module.to_bytes(), passes: Some(passes), inputs }
    }
}

impl ModuleEntry {
    fn launch(&self) -> Result<Option<Launch>> {
        self.inputs.as_deref().map(launch::parse).transpose()
    }
}

/// The same run at the subgroup size of the session's device, if there is one.
pub fn fit(session: &Session, module: &Module, run: Reference) -> Result<Reference, spirv::Error> {
    let Some(size) = session.subgroup_size().filter(|&size| size != run.launch().subgroup_size)
    else {
        return Ok(run);
    };
    let mut launch = run.launch().clone();
    launch.subgroup_size = size;
    Reference::new(module, &launch)
}

/// Whether the session runs what it compiles. A driver compiles only what it runs.
fn runs(session: &Session) -> bool {
    *session.comparison() == Comparison::Made || session.target().is_driver()
}

/// The methods that make a module fail with the reason for skipping it.
impl Tester {
    fn session(&self) -> Result<&Session> {
        match self {
            Self::Outside(session, _) => Ok(session),
            Self::Optimizer | Self::Validator => {
                bail!("the target reads cases, and not SPIR-V modules")
            }
        }
    }

    /// A module that anyone has stored, with its own passes and inputs where it has them.
    pub(super) fn stored_module(&self, entry: &ModuleEntry, terms: &Terms) -> Result<ModuleCase> {
        let (session, module) = (self.session()?, Module::parse(&entry.binary)?);
        if let Some(reason) = session.target().excludes(&module)? {
            bail!(reason);
        }
        let saved = entry.passes.as_ref().filter(|saved| saved.target == self.name());
        let run = match entry.launch().context("the module's inputs cannot be read")? {
            _ if !runs(session) || saved.is_some_and(|saved| saved.compile_only) => None,
            Some(launch) => Some(
                Reference::new(&module, &launch)
                    .context("the module has no right answer on its inputs")?,
            ),
            None => spirv::make_up_within(&module, 0, SEED_PLANS, MOST_STEPS).ok(),
        };
        let passes = saved.map_or(session.target().usual_passes(), |saved| saved.passes.clone());
        self.complete(module, passes, run, terms)
    }

    /// A change to a module that has passed.
    pub(super) fn mutant_module(
        &self,
        parent: &ModuleEntry,
        donor: Option<&ModuleEntry>,
        change: Change,
        seed: u64,
        terms: &Terms,
    ) -> Result<ModuleCase> {
        let (session, mut module) = (self.session()?, Module::parse(&parent.binary)?);
        let donor = donor.map(|donor| Module::parse(&donor.binary)).transpose()?;
        let (target, mut launch) = (session.target(), parent.launch()?);
        let mut passes = parent.passes.as_ref().map_or(Vec::new(), |saved| saved.passes.clone());
        // A seed starts with the usual passes, and most of its mutants would otherwise get no others.
        if change == Change::Passes || passes == target.usual_passes() {
            passes = target.vary_passes(&passes, seed);
        }
        let rounds = match change {
            Change::Passes => 0,
            Change::Code => 1,
            Change::MuchCode | Change::Program => MANY_ROUNDS,
        };
        if rounds > 0 {
            module = self.mutate(&module, donor.as_ref(), rounds, seed)?;
        }
        // A mutation may have frozen a specialization constant.
        if let Some(launch) = &mut launch {
            launch
                .specialization
                .retain(|&id, _| module.specialization_constants().any(|(own, _)| own == id));
        }
        // An odd seed sets specialization constants.
        let inputs_seed =
            if target.lacks(Feature::SpecializationOverrides) { seed & !1 } else { seed };
        let mut run = None;
        let is_compile_only = parent.passes.as_ref().is_some_and(|saved| saved.compile_only);
        if runs(session) && !is_compile_only && seed.is_multiple_of(NEW_INPUTS) {
            run = spirv::make_up_within(&module, inputs_seed, 1, MOST_STEPS / 8).ok();
        }
        let run = run.or_else(|| Reference::within(&module, launch?, MOST_STEPS).ok());
        self.complete(module, passes, run, terms)
    }

    fn mutate(
        &self,
        parent: &Module,
        donor: Option<&Module>,
        rounds: u64,
        seed: u64,
    ) -> Result<Module> {
        let target = self.session()?.target();
        for attempt in 0..ATTEMPTS {
            let mut module = parent.clone();
            for round in 0..rounds {
                let seed = seed
                    .wrapping_mul(ATTEMPTS * MANY_ROUNDS)
                    .wrapping_add(attempt * MANY_ROUNDS + round);
                let bytes = mutate::bytes(seed);
                module = mutate::module(&mut Unstructured::new(&bytes), &module, donor)
                    .unwrap_or(module);
            }
            match target.excludes(&module)? {
                Some(reason) => log::debug!("a mutant is dropped: {reason}"),
                None => return Ok(module),
            }
        }
        bail!("no mutant of a module was valid for the target")
    }

    /// Keeps a module's run if it can show a failure, and the passes that suit both.
    fn complete(
        &self,
        module: Module,
        passes: Vec<String>,
        run: Option<Reference>,
        terms: &Terms,
    ) -> Result<ModuleCase> {
        let session = self.session()?;
        let (target, run) = (session.target(), run.and_then(|run| fit(session, &module, run).ok()));
        let reference =
            run.filter(|run| run.known_values() > 0 || target.is_driver()).map(Arc::new);
        ensure!(
            reference.is_some() || !target.is_driver(),
            "a driver gets only the modules that the interpreter can run and finds defined"
        );
        let mut passes = terms.passes.clone().unwrap_or(passes);
        target.retain_suitable(&mut passes, &module, reference.as_deref().map(Reference::launch));
        Ok(ModuleCase { module, passes, reference })
    }
}

impl Tester {
    /// Checks a module of a search.
    pub(super) fn search_module(
        &mut self,
        checker: &Checker<'_>,
        case: &ModuleCase,
        terms: &Terms,
    ) -> Result<(Outcome, Edges)> {
        let Self::Outside(session, sure) = self else {
            unreachable!("only a compiler is given modules")
        };
        let attempt = |session: &mut Session| {
            let verdict =
                match checker.step(Phase::Interpret.name(), || session.check(case.sample())) {
                    Ok(Err(harness::Error::UnknownPass { .. })) => Verdict::Skipped(
                        "a module names a pass that the target does not list".into(),
                    ),
                    Ok(verdict) => verdict?,
                    // Modules are reduced outside the workers, where a panic would end the campaign.
                    Err(panic) => Verdict::Skipped(format!(
                        "shadersmith panicked on a module: {}",
                        panic.signature.symptom
                    )),
                };
            Ok(match verdict {
                Verdict::Pass => {
                    let executed = case.reference.as_ref().map_or(0, |run| run.executed());
                    Outcome::Passed { passes: case.passes.len() as u64, executed }
                }
                Verdict::Skipped(reason) => Outcome::Skipped(reason),
                Verdict::Fail(failure) => match session.target().excuses(&failure) {
                    Some(reason) => Outcome::Skipped(reason),
                    None => Outcome::Failed(failure, Certainty::Unconfirmed),
                },
            })
        };
        let confirm = |session: &mut Session, failure| {
            tester::repeat(session, checker, case.sample(), failure)
        };
        tester::search_outside(session, sure, terms, attempt, confirm)
    }
}
