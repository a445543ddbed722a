//! Trying anyone's SPIR-V module on a target, against the interpreter's run of the same module.
//!
//! No worker is needed: the steps and the driver are supervised children already.

mod reduce;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use shadersmith::check::{Failure, Kind};
use shadersmith::interpret::spirv::{self, Reference};
use shadersmith::launch::Launch;
use shadersmith::spirv::Module;
use shadersmith_harness::{
    Comparison, Language, Repeats, Sample, Session, Target, Verdict, message,
};

use crate::files::{input, launch};
use crate::finding::{self, Record};
use crate::worker::{DID_NOT_REPEAT, Selection, Setup, Subject};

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

    fn launch(&self) -> Option<&Launch> {
        self.reference.as_deref().map(Reference::launch)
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

/// A valid module, and the target that it is to be tried on.
pub struct ModuleTriage {
    setup: Setup,
    pub session: Session,
    /// The module as it was read, with no inputs yet.
    pub case: ModuleCase,
}

impl ModuleTriage {
    /// A finding's module is tried on its preset and with its passes, unless others are named.
    pub fn open(selection: &Selection, path: &Path) -> Result<Self> {
        let module = input::read_module(path)?;
        let folder = std::path::absolute(path)?.parent().map(Path::to_owned);
        let record = folder.filter(|at| finding::is_finding(at)).map(|at| Record::open(&at));
        let record = record.transpose()?;
        let setup = match &record {
            Some(record) if !selection.is_named && Target::is_preset(&record.signature.target) => {
                let setup = selection.setup.with(Subject::Outside(record.signature.target.clone()));
                selection.for_failure(setup, &record.signature)
            }
            _ => selection.setup.clone(),
        };
        let Some(mut target) = setup.subject.target()? else {
            bail!("a SPIR-V module needs a compiler to be tried on: add, say, --target spirv-opt");
        };
        let (name, language) = (&target.name, target.language);
        ensure!(
            language == Language::Spirv,
            "the target `{name}` reads {language}, not SPIR-V for Vulkan"
        );
        let passes = match (&selection.passes, record) {
            (Some(named), _) => target.admit_passes(named)?,
            (None, Some(record)) if record.signature.target == target.name => record.passes,
            (None, _) => target.usual_passes(),
        };
        // A compiler may do anything with an invalid module, and none is given one.
        if let Some(objection) = target.objection(&module.to_bytes())? {
            bail!("the module is not valid for Vulkan: {}", message::excerpt(&objection));
        }
        let session = Session::start(target, &setup.options())?;
        Ok(Self { setup, session, case: ModuleCase { module, passes, reference: None } })
    }

    /// The same run at the subgroup size of the device, if there is one.
    pub fn fit(&self, reference: Reference) -> Result<Reference, spirv::Error> {
        let mut launch = reference.launch().clone();
        match self.session.subgroup_size() {
            Some(size) if size != launch.subgroup_size => launch.subgroup_size = size,
            _ => return Ok(reference),
        }
        Reference::new(&self.case.module, &launch)
    }

    /// Tries the module on each set of inputs, up to the first that shows a failure.
    pub fn replay(&mut self, path: &Path, inputs: &Inputs) -> Result<ModuleReplayed> {
        let (mut case, module) = (self.case.clone(), self.case.module.clone());
        let (mut comparison, mut is_compared) = (self.session.comparison().clone(), false);
        let is_run = comparison == Comparison::Made || self.session.target().is_driver();
        for reference in inputs.references(path, &module)?.take_while(|_| is_run) {
            match reference.and_then(|reference| self.fit(reference)) {
                Ok(reference) if reference.known_values() > 0 => {
                    case.reference = Some(reference.into())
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

    /// The sentence that names the pass or step at which a miscompile begins, if one can be named.
    pub fn blame(&mut self, failing: &FailingModule) -> Result<Option<String>> {
        if failing.failure.signature.kind != Kind::Miscompile {
            return Ok(None);
        }
        Ok(self.session.culprit(failing.case.sample())?.map(|culprit| culprit.reason))
    }
}
