//! What is being tested: the built-in optimizer, the validator, or an outside compiler.

use std::time::Duration;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use shadersmith::check::{self, Breakable, Checker, Error, Failure, Summary};
use shadersmith::generate::{self, Config};
use shadersmith::ir::{Origin, Profile, Semantics};
use shadersmith::{Case, Fault, opt};

use shadersmith_harness::target::{Repeats, Session, Target, Verdict};

/// Everything that a worker needs to know to build the same [`Subject`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Setup {
    /// `builtin`, `validator`, a preset's name or a target file's path.
    pub target: String,
    pub fault: Option<String>,
    pub device: Option<String>,
    /// An outside compiler gets a tenth of its time limit.
    pub is_hurried: bool,
}

impl Setup {
    pub fn is_outside(&self) -> bool {
        ![check::OPTIMIZER, check::VALIDATOR].contains(&self.target.as_str())
    }

    /// The semantics under which its cases must be defined.
    pub fn semantics(&self) -> Semantics {
        if self.is_outside() { Semantics::Portable } else { Semantics::Strict }
    }

    pub fn fault(&self) -> Option<Fault> {
        self.fault.as_deref().and_then(check::find_fault)
    }
}

/// What came of checking one case.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Outcome {
    Passed {
        passes: u64,
        executed: u64,
    },
    /// The target says that it does not support the case.
    Skipped(String),
    Failed {
        failure: Failure,
        flaky: bool,
    },
    /// The case is invalid or undefined. The failure is the generator's, if it was generated.
    Unusable(Failure),
}

/// What a bug report needs to know about a case, besides its failure.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Exhibits {
    /// Files by name: the program in the target's language, or the IR around the guilty pass.
    pub files: Vec<(String, Vec<u8>)>,
    /// The compiler's own commands that repeat the failure.
    pub commands: Vec<Vec<String>>,
    /// A later step that gives a wrong result with no help from the first.
    pub culprit: Option<String>,
}

/// A case for the target with this name. Passes that were meant for another target are dropped.
pub fn adopt(case: Case, target: Option<String>) -> Case {
    let own = case.target.clone().filter(|name| name != check::OPTIMIZER);
    let passes = if own == target { case.passes.clone() } else { Vec::new() };
    Case { passes, target, ..case }
}

pub enum Subject {
    Optimizer,
    Validator,
    Outside(Box<Session>),
}

impl Subject {
    pub fn start(setup: &Setup) -> Result<Self> {
        let subject = match setup.target.as_str() {
            check::OPTIMIZER => Self::Optimizer,
            check::VALIDATOR => Self::Validator,
            _ if setup.fault.is_some() => {
                bail!("a fault can be planted only in the built-in optimizer or validator")
            }
            name => {
                let mut target = Target::load(name)?;
                if setup.is_hurried {
                    target.hurry();
                }
                Self::Outside(Box::new(Session::start(target, setup.device.as_deref())?))
            }
        };
        Ok(subject)
    }

    pub fn profile(&self) -> Profile {
        match self {
            Self::Outside(session) => session.profile(),
            _ => Profile::FULL,
        }
    }

    /// The compilers and drivers in use, as they name themselves.
    pub fn versions(&self) -> Vec<String> {
        match self {
            Self::Outside(session) => session.versions(),
            _ => vec![format!("shadersmith {}", env!("CARGO_PKG_VERSION"))],
        }
    }

    /// What a case's `target` line calls it.
    pub fn name(&self) -> Option<String> {
        match self {
            Self::Optimizer => None,
            Self::Validator => Some(check::VALIDATOR.into()),
            Self::Outside(session) => Some(session.target().name.clone()),
        }
    }

    pub fn why_not_compared(&self) -> Option<String> {
        match self {
            Self::Outside(session) => session.why_not_compared().map(Into::into),
            _ => None,
        }
    }

    /// The time spent so far in outside programs.
    pub fn outside_time(&self) -> Duration {
        match self {
            Self::Outside(session) => session.outside_time(),
            _ => Duration::ZERO,
        }
    }

    /// The case that a seed stands for.
    pub fn generate(&self, seed: u64, size: usize) -> Case {
        match self {
            Self::Optimizer => check::optimizer_case(seed, size),
            Self::Validator => {
                Case { origin: Origin::of_seed(seed), ..Breakable::from_seed(seed).broken() }
            }
            Self::Outside(session) => {
                let case = generate::from_seed(
                    seed,
                    &Config { profile: session.profile(), size, passes: Vec::new() },
                );
                Case { passes: session.draw_passes(seed), target: self.name(), ..case }
            }
        }
    }

    /// Checks a case. With `confirm`, an outside failure is repeated before it counts.
    pub fn check(&mut self, checker: &Checker<'_>, case: &Case, confirm: bool) -> Result<Outcome> {
        let result = match self {
            Self::Optimizer => checker.check(case),
            Self::Validator => checker.check_broken(case).map(|()| Summary::default()),
            Self::Outside(session) => match checker.expected(case, Semantics::Portable) {
                Ok(expected) => {
                    let verdict = match checker.step("emit", || session.check(case, &expected)) {
                        Ok(verdict) => verdict?,
                        Err(failure) => {
                            return Ok(Outcome::Failed { failure: *failure, flaky: false });
                        }
                    };
                    return Ok(match verdict {
                        Verdict::Pass => Outcome::Passed {
                            passes: case.passes.len() as u64,
                            executed: expected.executed,
                        },
                        Verdict::Skipped(reason) => Outcome::Skipped(reason),
                        Verdict::Fail(failure) if !confirm => {
                            Outcome::Failed { failure, flaky: false }
                        }
                        Verdict::Fail(failure) => {
                            match session.repeats(case, &expected, &failure.signature) {
                                Repeats::Never => {
                                    Outcome::Skipped("a failure that did not repeat".into())
                                }
                                repeats => Outcome::Failed {
                                    failure,
                                    flaky: repeats == Repeats::Sometimes,
                                },
                            }
                        }
                    });
                }
                Err(error) => Err(error),
            },
        };
        Ok(match result {
            Ok(Summary { passes, executed }) => Outcome::Passed { passes, executed },
            Err(Error::Failed(failure)) => Outcome::Failed { failure: *failure, flaky: false },
            Err(error) => Outcome::Unusable(error.blame_generator()),
        })
    }

    /// The case's passes with groups such as `-O` spelled out, so that the guilty one can be found.
    pub fn expand_passes(&mut self, checker: &Checker<'_>, case: &Case) -> Vec<String> {
        if let Self::Outside(session) = self {
            return session.expand_passes(&case.passes);
        }
        if !case.passes.iter().any(|name| name == opt::OPTIMIZE) {
            return case.passes.clone();
        }
        let mut passes = Vec::new();
        let outcome =
            checker.trace(case, |step| passes.extend(step.changed.then(|| step.pass.to_owned())));
        if let Err(Error::Failed(failure)) = outcome {
            passes.extend(failure.signature.pass.filter(|name| opt::find(name).is_some()));
        }
        passes
    }

    pub fn exhibits(
        &mut self,
        checker: &Checker<'_>,
        case: &Case,
        guilty: Option<&str>,
    ) -> Result<Exhibits> {
        let mut exhibits = Exhibits::default();
        match self {
            Self::Optimizer => {
                let mut before = case.clone();
                // The failure is already known, and here only cuts the list of steps short.
                let _ = checker.trace(case, |step| {
                    if step.changed && Some(step.pass) == guilty {
                        let file =
                            |name: &str, case| (name.into(), shadersmith::text::print(case).into());
                        exhibits.files =
                            vec![file("before.shir", &before), file("after.shir", step.case)];
                    }
                    before.clone_from(step.case);
                });
            }
            Self::Validator => {}
            Self::Outside(session) => {
                let language = session.target().language;
                let name = format!("reduced.{}", language.extension());
                exhibits.commands = session.commands(case, &name);
                exhibits.files.push((name, language.emit(case, &session.profile())?));
                if let Ok(expected) = checker.expected(case, Semantics::Portable) {
                    exhibits.culprit = session.later_culprit(case, &expected)?;
                }
            }
        }
        Ok(exhibits)
    }
}

pub fn is_preset(name: &str) -> bool {
    Target::presets().iter().any(|preset| preset.name == name)
}
