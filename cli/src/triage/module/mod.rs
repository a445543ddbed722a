//! Trying anyone's SPIR-V module on a target, against the interpreter's run of the same module.
//!
//! No worker is needed: the steps and the driver are supervised children already.

mod reduce;

use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use shadersmith::check::{Failure, Signature};
use shadersmith::interpret::spirv::{self, Reference};
use shadersmith::spirv::Module;
use shadersmith_harness::{Comparison, Language, Repeats, Session, Target, Verdict, message};

use super::Triage;
use crate::files::{input, launch};
use crate::finding::{self, Bug, Cause, Finding, Group, module_structure};
use crate::worker::{DID_NOT_REPEAT, ModuleCase, Selection, Setup, Subject, fit};

/// How many sets of inputs are made up before a module is taken to be compiled correctly.
const INPUT_SETS: u64 = 8;

/// Where a module's inputs come from. With nothing set, they are those saved beside it, or made up.
#[derive(Clone, Default, PartialEq)]
pub struct Inputs {
    pub file: Option<PathBuf>,
    pub seed: Option<u64>,
    /// The entry point to make inputs up for.
    pub entry: Option<String>,
}

impl Inputs {
    /// The file that holds the inputs of the module at `path`, unless they are to be made up.
    pub fn file_for(&self, path: &Path) -> Option<PathBuf> {
        let beside = Some(launch::path_beside(path)).filter(|beside| beside.is_file());
        self.file.clone().or(beside.filter(|_| self.seed.is_none() && self.entry.is_none()))
    }

    /// The module's reference run on each set of inputs, which is made when it is asked for.
    pub fn references<'a>(
        &'a self,
        path: &Path,
        module: &'a Module,
    ) -> Result<impl Iterator<Item = Result<Reference, spirv::Error>> + use<'a>> {
        let given = self.file_for(path).map(|file| launch::read(&file)).transpose()?;
        let first = self.seed.unwrap_or(0);
        let count = if given.is_some() || self.seed.is_some() { 1 } else { INPUT_SETS };
        Ok((0..count).map(move |offset| match &given {
            Some(launch) => Reference::new(module, launch),
            None => spirv::make_up(module, self.entry.as_deref(), first + offset),
        }))
    }
}

/// A module that fails.
#[derive(Clone)]
pub struct FailingModule {
    pub case: ModuleCase,
    pub failure: Failure,
    pub is_flaky: bool,
}

/// What came of one module.
pub enum ModuleReplayed {
    Passed(Comparison),
    Skipped(String),
    Failed(Box<FailingModule>),
}

/// A target that is ready for modules.
pub struct ModuleTriage {
    setup: Setup,
    pub session: Session,
}

impl ModuleTriage {
    pub fn start(setup: &Setup) -> Result<Self> {
        let session = Session::start(target_for_modules(setup)?, &setup.options())?;
        Ok(Self { setup: setup.clone(), session })
    }

    /// Reads a valid module, which has no inputs yet, and starts its target. A module of a finding or
    /// a corpus is tried on its preset and with its passes, unless others are named.
    pub fn open(selection: &Selection, path: &Path) -> Result<(Self, ModuleCase)> {
        let (module, saved) = (input::read_module(path)?, finding::passes_of(path)?);
        let mut setup = selection.setup.clone();
        if let Some(saved) =
            saved.as_ref().filter(|saved| !selection.is_named && Target::is_preset(&saved.target))
        {
            setup = setup.with(Subject::Outside(saved.target.clone()));
            if let Some(record) = finding::record_of(path)? {
                setup = selection.for_failure(setup, &record.signature);
            }
        }
        let mut target = target_for_modules(&setup)?;
        let passes = match (&selection.passes, saved) {
            (Some(named), _) => target.admit_passes(named)?,
            (None, Some(saved)) if saved.target == target.name => {
                setup.compile_only |= saved.compile_only;
                saved.passes
            }
            (None, _) => target.usual_passes(),
        };
        // A compiler may do anything with an invalid module, and none is given one.
        if let Some(objection) = target.objection(&module.to_bytes())? {
            bail!("the module is not valid for Vulkan: {}", message::excerpt(&objection));
        }
        let session = Session::start(target, &setup.options())?;
        Ok((Self { setup, session }, ModuleCase { module, passes, reference: None }))
    }

    /// Tries the module on each set of inputs, up to the first that shows a failure.
    pub fn replay(
        &mut self,
        mut case: ModuleCase,
        path: &Path,
        inputs: &Inputs,
    ) -> Result<ModuleReplayed> {
        let module = case.module.clone();
        let (mut comparison, mut is_compared) = (self.session.comparison().clone(), false);
        let is_run = comparison == Comparison::Made || self.session.target().is_driver();
        for reference in inputs.references(path, &module)?.take_while(|_| is_run) {
            match reference.and_then(|reference| fit(&self.session, &module, reference)) {
                Ok(reference) if reference.known_values() > 0 => {
                    case.reference = Some(reference.into())
                }
                // A driver compiles only what it runs, and may crash though no result can be compared.
                Ok(reference) if self.session.target().is_driver() => {
                    let reference = Some(reference.into());
                    match self.attempt(&ModuleCase { reference, ..case.clone() })? {
                        failed @ ModuleReplayed::Failed(_) => return Ok(failed),
                        ModuleReplayed::Passed(_) | ModuleReplayed::Skipped(_) => continue,
                    }
                }
                Ok(_) => continue,
                Err(error) if inputs.file_for(path).is_some() => {
                    return Err(error).context("the module has no right answer on its inputs");
                }
                Err(_) if is_compared => continue,
                Err(error) => {
                    comparison = Comparison::Impossible(error.to_string());
                    break;
                }
            }
            match self.attempt(&case)? {
                ModuleReplayed::Passed(_) => is_compared = true,
                other => return Ok(other),
            }
        }
        if is_compared {
            return Ok(ModuleReplayed::Passed(comparison));
        }
        // With no right answer to compare with, the compiler can still crash or write nonsense.
        Ok(match (self.attempt(&ModuleCase { reference: None, ..case })?, comparison) {
            (ModuleReplayed::Passed(_), Comparison::Made) => ModuleReplayed::Passed(
                Comparison::Impossible("the specification fixes none of its outputs".into()),
            ),
            (ModuleReplayed::Passed(_), comparison) => ModuleReplayed::Passed(comparison),
            (ModuleReplayed::Skipped(_), Comparison::Impossible(why)) => {
                ModuleReplayed::Skipped(why)
            }
            (other, _) => other,
        })
    }

    /// Checks a module, and repeats a failure before it counts.
    fn attempt(&mut self, case: &ModuleCase) -> Result<ModuleReplayed> {
        let failure = match self.session.check(case.sample())? {
            Verdict::Pass => return Ok(ModuleReplayed::Passed(self.session.comparison().clone())),
            Verdict::Skipped(reason) => return Ok(ModuleReplayed::Skipped(reason)),
            Verdict::Fail(failure) => failure,
        };
        Ok(match self.session.repeats(case.sample(), &failure.signature)? {
            Repeats::Never => ModuleReplayed::Skipped(DID_NOT_REPEAT.into()),
            repeats => {
                let (case, is_flaky) = (case.clone(), repeats == Repeats::Sometimes);
                ModuleReplayed::Failed(Box::new(FailingModule { case, failure, is_flaky }))
            }
        })
    }

    /// The sentence that names the pass or step at which a failure begins, if one can be named.
    pub fn blame(&mut self, failing: &FailingModule) -> Result<Option<String>> {
        let culprit = self.session.culprit(failing.case.sample(), &failing.failure.signature)?;
        Ok(culprit.map(|culprit| culprit.reason))
    }

    /// Like [`Triage::trace_case`].
    pub(super) fn trace(&mut self, failing: &mut FailingModule, may_differ: bool) -> Result<()> {
        let (passes, failure) =
            self.session.origin(failing.case.sample(), &failing.failure, may_differ)?;
        // The earlier failure may be one that a module can earn by itself.
        if failure.signature == failing.failure.signature
            || self.session.target().excuses(&failure).is_none()
        {
            (failing.case.passes, failing.failure) = (passes, failure);
        }
        Ok(())
    }

    /// Like [`Triage::identify`].
    pub(super) fn identify(&mut self, failing: &mut FailingModule) -> Result<Bug> {
        let (case, failure) = (&failing.case, failing.failure.clone());
        let structure = module_structure(&case.module);
        let (cause, failure) = Cause::survey(&mut self.session, case.sample(), structure, failure)?;
        // The passes before the guilty one only prepare the ground.
        let guilty = Vec::from_iter(case.passes.last().cloned());
        let signature = failure.signature.clone();
        let group = Group::of_module(&signature, &case.module, &guilty);
        failing.failure = failure;
        Ok(Bug { signature, cause: Some(cause), group, is_reduced: true })
    }
}

fn target_for_modules(setup: &Setup) -> Result<Target> {
    let Some(target) = setup.subject.target()? else {
        bail!("a SPIR-V module needs a compiler to be tried on: add, say, --target spirv-opt");
    };
    let (name, language) = (&target.name, target.language);
    ensure!(
        language == Language::Spirv,
        "the target `{name}` reads {language}, not SPIR-V for Vulkan"
    );
    Ok(target)
}

impl Triage {
    /// The target for modules, which is started unless it already is.
    pub fn for_modules(&mut self, setup: &Setup) -> Result<&mut ModuleTriage> {
        Ok(match self.modules.entry(setup.clone()) {
            Entry::Occupied(started) => started.into_mut(),
            Entry::Vacant(place) => place.insert(ModuleTriage::start(setup)?),
        })
    }

    /// Reduces a module within the budget. There is no finding unless it fails again.
    pub fn write_up_module(
        &mut self,
        setup: &Setup,
        failing: &FailingModule,
    ) -> Result<Option<Finding>> {
        let limits = self.budget.limits(self.jobs);
        self.for_modules(setup)?.write_up(failing, &limits, &mut |_| {})
    }

    /// Like [`Self::revisit`], for the module of a finding. Gives the setup that it failed on too.
    pub fn revisit_module(
        setup: &Setup,
        path: &Path,
        signature: &Signature,
    ) -> Result<Option<(Setup, FailingModule)>> {
        let selection = Selection { setup: setup.clone(), is_named: false, passes: None };
        let (mut triage, case) = ModuleTriage::open(&selection, path)?;
        Ok(match triage.replay(case, path, &Inputs::default())? {
            ModuleReplayed::Failed(failing) if failing.failure.signature == *signature => {
                Some((triage.setup, *failing))
            }
            _ => None,
        })
    }
}
