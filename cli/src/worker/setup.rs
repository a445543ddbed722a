//! What is being tested, and how that follows from a command's options and a case's own target.

use std::fmt;

use anyhow::{Result, ensure};
use arbitrary::{Arbitrary, Unstructured};
use enumset::EnumSet;
use serde::{Deserialize, Serialize};
use shadersmith::check::{self, Breakable, Checker, Phase, Signature};
use shadersmith::generate::Config;
use shadersmith::ir::{Feature, Semantics};
use shadersmith::text::Document;
use shadersmith::{Case, Fault, opt};
use shadersmith_harness::{Options, RunnerKind, Target};

/// What is being tested.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Subject {
    Optimizer,
    Validator,
    /// An outside compiler, by its preset's name or its target file's path.
    Outside(String),
}

impl Subject {
    pub fn named(name: &str) -> Self {
        match name {
            check::OPTIMIZER => Self::Optimizer,
            check::VALIDATOR => Self::Validator,
            _ => Self::Outside(name.into()),
        }
    }

    /// What a case says that it is for.
    pub fn of(document: &Document) -> Self {
        if document.case.breaks.is_some() {
            return Self::Validator;
        }
        document.target.as_deref().map_or(Self::Optimizer, Self::named)
    }

    pub fn is_outside(&self) -> bool {
        matches!(self, Self::Outside(_))
    }

    /// The semantics under which its cases must be defined.
    pub fn semantics(&self) -> Semantics {
        if self.is_outside() { Semantics::Portable } else { Semantics::Strict }
    }

    /// The case that a fuzzer's bytes stand for.
    pub fn decode(&self, bytes: &[u8]) -> Result<Case> {
        Ok(Checker::default().step(Phase::Generate.name(), || match self {
            Self::Optimizer => check::decode(bytes, Config::default().size),
            Self::Validator => Breakable::decode(bytes).broken(),
            Self::Outside(_) => arbitrary_case(bytes),
        })?)
    }

    /// The description of an outside compiler.
    pub fn target(&self) -> Result<Option<Target>> {
        Ok(match self {
            Self::Outside(name) => Some(Target::load(name)?),
            Self::Optimizer | Self::Validator => None,
        })
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Optimizer => check::OPTIMIZER,
            Self::Validator => check::VALIDATOR,
            Self::Outside(name) => name,
        })
    }
}

/// The case that a `|case: Case|` fuzz target is given for these bytes.
pub fn arbitrary_case(bytes: &[u8]) -> Case {
    Case::arbitrary_take_rest(Unstructured::new(bytes)).expect("any bytes give a case")
}

/// A case's text for the target with this name. The built-in optimizer's cases name no target.
pub fn document(case: Case, target: &str) -> Document {
    Document::new(case, (target != check::OPTIMIZER).then(|| target.into()))
}

/// A document's case, for the target with this name. Passes meant for another target are dropped.
pub fn adopt(document: &Document, target: &str) -> Case {
    let mut case = document.case.clone();
    if document.target.as_deref().unwrap_or(check::OPTIMIZER) != target {
        case.passes.clear();
    }
    case
}

/// Everything that a worker needs to know before its first case.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Setup {
    pub subject: Subject,
    /// The name of the fault to plant.
    pub fault: Option<String>,
    pub runner: Option<RunnerKind>,
    pub device: Option<String>,
    pub compile_only: bool,
    /// Features to take out of an outside target's profile.
    pub without: EnumSet<Feature>,
}

impl Setup {
    pub fn fault(&self) -> Option<Fault> {
        self.fault.as_deref().and_then(check::find_fault)
    }

    pub fn options(&self) -> Options {
        let Self { runner, device, compile_only, .. } = self.clone();
        Options { runner, device, compile_only, runner_host: None }
    }

    /// Refuses options that choose what runs a compiler's output, where there is no such compiler.
    pub fn ensure_no_driver(&self) -> Result<()> {
        ensure!(
            self.runner.is_none() && self.device.is_none(),
            "--runner and --device need an outside --target, such as `vulkan`"
        );
        Ok(())
    }

    /// The same settings for another subject, as far as they apply to it.
    pub fn with(&self, subject: Subject) -> Self {
        if !subject.is_outside() {
            return Self { subject, runner: None, device: None, ..self.clone() };
        }
        Self { subject, ..self.clone() }
    }
}

/// What a command's options ask for. Where they name no target, each case may name its own.
pub struct Selection {
    /// The named target, or else the one that holds the planted fault, or else the optimizer.
    pub setup: Setup,
    pub is_named: bool,
    /// The passes to use in place of a case's own.
    pub passes: Option<Vec<String>>,
}

impl Selection {
    /// The setup for replaying a recorded failure. If the signature names Vulkan and the user named
    /// no target, Vulkan becomes the default runner, since the interpreter cannot show that failure.
    pub fn for_failure(&self, mut setup: Setup, signature: &Signature) -> Setup {
        let names = [Some(&signature.target), signature.pass.as_ref()];
        let is_vulkan = |name: &String| name.parse() == Ok(RunnerKind::Vulkan);
        if !self.is_named && names.into_iter().flatten().any(is_vulkan) {
            setup.runner.get_or_insert(RunnerKind::Vulkan);
        }
        setup
    }

    /// The case with the passes that were named, if any were.
    pub fn with_passes(&self, case: Case) -> Case {
        let Some(named) = &self.passes else { return case };
        let spelled = self
            .setup
            .subject
            .target()
            .ok()
            .flatten()
            .and_then(|mut target| target.admit_passes(named).ok());
        Case { passes: spelled.unwrap_or(named.clone()), ..case }
    }

    /// The passes that were named, as the target spells them. Fails if it cannot take them.
    pub fn checked_passes(&self) -> Result<Option<Vec<String>>> {
        let Some(named) = &self.passes else { return Ok(None) };
        if let Some(mut target) = self.setup.subject.target()? {
            return Ok(Some(target.admit_passes(named)?));
        }
        ensure!(self.setup.subject == Subject::Optimizer, "the validator takes no passes");
        for name in named {
            ensure!(
                opt::is_known(name),
                "there is no pass `{name}`; see `shadersmith list passes`"
            );
        }
        Ok(Some(named.clone()))
    }

    /// The target that was named; or else the case's own.
    pub fn setup_for(&self, document: &Document) -> Result<Setup> {
        if self.is_named {
            return Ok(self.setup.clone());
        }
        let mut setup = self.setup.with(Subject::of(document));
        if let Subject::Outside(name) = &setup.subject {
            // A target file holds commands, so only the user may choose one.
            ensure!(
                Target::is_preset(name),
                "the case is for the target `{name}`, which is not a preset; give its file with --target"
            );
            setup.fault = None;
            for signature in
                document.known_failures.iter().flat_map(|known| known.signature.parse())
            {
                setup = self.for_failure(setup, &signature);
            }
        }
        Ok(setup)
    }
}
