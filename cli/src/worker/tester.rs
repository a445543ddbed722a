//! Making and checking cases for one subject, in this process.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Result, ensure};
use shadersmith::check::{
    self, Breakable, Checker, Error, Failure, Oracle, Phase, Signature, Summary,
};
use shadersmith::generate::{self, Config};
use shadersmith::ir::{Origin, Profile, Semantics};
use shadersmith::{Case, mutate, opt};
use shadersmith_harness::{Comparison, Edges, Language, Repeats, Sample, Session, Verdict};

use super::protocol::{Certainty, DID_NOT_REPEAT, Effort, Greeting, Outcome, Terms};
use super::{Setup, Subject};

/// A [`Subject`] that is ready for cases.
pub enum Tester {
    Optimizer,
    Validator,
    /// An outside compiler's session, and the signatures that a search has seen repeat on every try.
    Outside(Box<Session>, HashSet<Signature>),
}

impl Tester {
    pub fn start(setup: &Setup) -> Result<Self> {
        let Some(mut target) = setup.subject.target()? else {
            setup.ensure_no_driver()?;
            ensure!(setup.without.is_empty(), "--without needs an outside --target");
            let is_validator = setup.subject == Subject::Validator;
            return Ok(if is_validator { Self::Validator } else { Self::Optimizer });
        };
        ensure!(
            setup.fault.is_none(),
            "a fault can be planted only in the built-in optimizer or validator"
        );
        target.leave_out(setup.without);
        Ok(Self::Outside(Box::new(Session::start(target, &setup.options())?), HashSet::new()))
    }

    /// What findings and cases call it.
    pub fn name(&self) -> &str {
        match self {
            Self::Optimizer => check::OPTIMIZER,
            Self::Validator => check::VALIDATOR,
            Self::Outside(session, _) => &session.target().name,
        }
    }

    pub fn profile(&self) -> Profile {
        match self {
            Self::Outside(session, _) => session.profile(),
            Self::Optimizer | Self::Validator => Profile::FULL,
        }
    }

    /// What an outside compiler reads.
    pub fn language(&self) -> Option<Language> {
        match self {
            Self::Outside(session, _) => Some(session.target().language),
            Self::Optimizer | Self::Validator => None,
        }
    }

    pub(super) fn greeting(&self) -> Result<Greeting> {
        let (versions, comparison) = match self {
            Self::Outside(session, _) => (session.versions()?, session.comparison().clone()),
            Self::Optimizer | Self::Validator => {
                (vec![format!("shadersmith {}", env!("CARGO_PKG_VERSION"))], Comparison::Made)
            }
        };
        Ok(Greeting { versions, comparison, features: self.profile().features })
    }

    /// The time spent so far in outside programs.
    pub(super) fn outside_time(&self) -> Duration {
        match self {
            Self::Outside(session, _) => session.outside_time(),
            Self::Optimizer | Self::Validator => Duration::ZERO,
        }
    }

    /// What its cases may hold. An outside target draws its own passes.
    pub(super) fn config(&self, size: usize) -> Config {
        let passes = match self {
            Self::Optimizer => opt::passes().map(|pass| pass.name.into()).collect(),
            Self::Validator | Self::Outside(..) => Vec::new(),
        };
        Config { profile: self.profile(), size, passes }
    }

    /// The case that is generated from a seed.
    pub fn generate(&self, seed: u64, size: usize) -> Case {
        self.make_case(seed, size, check::optimizer_case, generate::from_seed)
    }

    /// The case that a campaign makes of a seed, which is usually mutated too.
    pub fn generate_and_mutate(&self, seed: u64, size: usize) -> Case {
        self.make_case(seed, size, check::campaign_case, mutate::from_seed)
    }

    fn make_case(
        &self,
        seed: u64,
        size: usize,
        for_optimizer: fn(u64, usize) -> Case,
        for_outside: fn(u64, &Config) -> Case,
    ) -> Case {
        match self {
            Self::Optimizer => for_optimizer(seed, size),
            Self::Validator => {
                Case { origin: Origin::of_seed(seed), ..Breakable::from_seed(seed).broken() }
            }
            Self::Outside(session, _) => {
                let (target, case) = (session.target(), for_outside(seed, &self.config(size)));
                let mut passes = target.draw_passes(seed);
                passes.retain(|pass| target.pass_suits(pass, &case));
                Case { passes, ..case }
            }
        }
    }

    /// Checks a case of a search.
    pub(super) fn search(
        &mut self,
        checker: &Checker<'_>,
        case: &Case,
        terms: &Terms,
    ) -> Result<(Outcome, Edges)> {
        let Self::Outside(session, sure) = self else {
            return Ok((self.check(checker, case, Effort::Once)?, Edges::new()));
        };
        let once = |session: &mut Session| attempt(session, checker, case);
        let again = |session: &mut Session, failure| confirm(session, checker, case, failure);
        search_outside(session, sure, terms, once, again)
    }

    pub(super) fn check(
        &mut self,
        checker: &Checker<'_>,
        case: &Case,
        effort: Effort,
    ) -> Result<Outcome> {
        Ok(match self {
            Self::Optimizer => own_outcome(checker.check(case)),
            Self::Validator => own_outcome(checker.check_broken(case).map(|()| Summary::default())),
            Self::Outside(session, _) => match effort {
                Effort::Hurried => session.hurried(|session| attempt(session, checker, case))?,
                Effort::Once => attempt(session, checker, case)?,
                Effort::Traced => session.tracing(|session| attempt(session, checker, case))??,
                Effort::Confirm => match attempt(session, checker, case)? {
                    Outcome::Failed(failure, Certainty::Unconfirmed) => {
                        confirm(session, checker, case, failure)?
                    }
                    outcome => outcome,
                },
            },
        })
    }
}

/// Checks a program of a search. A failure is confirmed by repeating it only until its signature
/// has once repeated on every try, or a common bug would take most of the time. Later cases with
/// that signature are tried again before they are filed.
pub(super) fn search_outside(
    session: &mut Session,
    sure: &mut HashSet<Signature>,
    terms: &Terms,
    once: impl Fn(&mut Session) -> Result<Outcome>,
    confirm: impl Fn(&mut Session, Failure) -> Result<Outcome>,
) -> Result<(Outcome, Edges)> {
    let (outcome, edges) = session
        .measured(|session| if terms.is_hurried { session.hurried(once) } else { once(session) });
    let outcome = match outcome? {
        hang if hang.is_hang() && terms.is_hurried => Outcome::Skipped(
            "it was slow, and a recent hang had cut the time limit to a tenth".into(),
        ),
        hang if hang.is_hang() && terms.is_guided => hang,
        Outcome::Failed(failure, Certainty::Unconfirmed) if !sure.contains(&failure.signature) => {
            confirm(session, failure)?
        }
        outcome => outcome,
    };
    if let Outcome::Failed(failure, Certainty::Sure) = &outcome {
        sure.insert(failure.signature.clone());
    }
    Ok((outcome, edges))
}

/// The outcome of a built-in check. Such checks are deterministic, so a failure needs no repeat.
fn own_outcome(result: Result<Summary, Error>) -> Outcome {
    match result {
        Ok(Summary { passes, executed, .. }) => Outcome::Passed { passes, executed },
        Err(Error::Failed(failure)) => Outcome::Failed(*failure, Certainty::Sure),
        Err(error) => Outcome::Unusable(error.blame_generator()),
    }
}

/// Takes a case through an outside compiler once.
fn attempt(session: &mut Session, checker: &Checker<'_>, case: &Case) -> Result<Outcome> {
    let expected = match checker.expected(case, Semantics::Portable) {
        Ok(expected) => expected,
        Err(error) => return Ok(own_outcome(Err(error))),
    };
    let executed = expected.executed;
    let check = || session.check(Sample::of_case(case, &Oracle::with_run(case, expected)));
    let verdict = match checker.step(Phase::Emit.name(), check) {
        Ok(verdict) => verdict?,
        Err(panic) => return Ok(own_outcome(Err(panic.into()))),
    };
    Ok(match verdict {
        Verdict::Pass => Outcome::Passed { passes: case.passes.len() as u64, executed },
        Verdict::Skipped(reason) => Outcome::Skipped(reason),
        Verdict::Fail(failure) => Outcome::Failed(failure, Certainty::Unconfirmed),
    })
}

fn confirm(
    session: &mut Session,
    checker: &Checker<'_>,
    case: &Case,
    failure: Failure,
) -> Result<Outcome> {
    repeat(session, checker, Sample::of_case(case, &Oracle::new(case)?), failure)
}

/// Tries a failure again, to see how sure it is.
pub(super) fn repeat(
    session: &mut Session,
    checker: &Checker<'_>,
    sample: Sample<'_>,
    failure: Failure,
) -> Result<Outcome> {
    let repeats = || session.repeats(sample, &failure.signature);
    Ok(match checker.step(Phase::Emit.name(), repeats)?? {
        Repeats::Always => Outcome::Failed(failure, Certainty::Sure),
        Repeats::Sometimes => Outcome::Failed(failure, Certainty::Flaky),
        Repeats::Never => Outcome::Skipped(DID_NOT_REPEAT.into()),
    })
}
