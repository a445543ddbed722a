//! Following a failing case back to its guilty pass, in a worker.

use anyhow::Result;
use shadersmith::check::{Checker, Error, Failure, Oracle};
use shadersmith::{Case, opt, text};
use shadersmith_harness::{Sample, Session};

use super::Tester;
use super::protocol::Evidence;

impl Evidence {
    /// What an outside compiler's failure looks like from the inside.
    pub fn gather(session: &mut Session, sample: Sample<'_>, failure: &Failure) -> Result<Self> {
        let culprit = session.culprit(sample, &failure.signature)?;
        Ok(Self { attachments: session.blamed_output(sample, failure)?, culprit })
    }
}

impl Tester {
    /// The case's passes with groups such as `-O` spelled out, so that the guilty one can be found.
    pub(super) fn expand_passes(&self, checker: &Checker<'_>, case: &Case) -> Vec<String> {
        if let Self::Outside(session, _) = self {
            return session.target().expand_passes(&case.passes);
        }
        if !case.passes.iter().any(|name| name == opt::OPTIMIZE) {
            return case.passes.clone();
        }
        let mut passes = Vec::new();
        let outcome = checker.trace(case, |step| {
            if step.changed {
                passes.push(step.pass.to_owned());
            }
        });
        if let Err(Error::Failed(failure)) = outcome {
            passes.extend(failure.signature.pass.filter(|name| opt::find(name).is_some()));
        }
        passes
    }

    pub(super) fn outside(&mut self) -> &mut Session {
        match self {
            Self::Outside(session, _) => session,
            Self::Optimizer | Self::Validator => unreachable!("a signature names a built-in pass"),
        }
    }

    /// See [`Session::origin`].
    pub(super) fn origin(
        &mut self,
        case: &Case,
        failure: &Failure,
        may_differ: bool,
    ) -> Result<(Vec<String>, Failure)> {
        let oracle = Oracle::new(case)?;
        Ok(self.outside().origin(Sample::of_case(case, &oracle), failure, may_differ)?)
    }

    pub(super) fn investigate(
        &mut self,
        checker: &Checker<'_>,
        case: &Case,
        failure: &Failure,
    ) -> Result<Evidence> {
        let mut evidence = Evidence::default();
        match self {
            Self::Optimizer => {
                let mut before = case.clone();
                // The trace's error is ignored: it is the failure that is being investigated.
                let _ = checker.trace(case, |step| {
                    if step.changed && Some(step.pass) == failure.signature.pass.as_deref() {
                        let file = |name: &str, case| (name.into(), text::print(case).into());
                        evidence.attachments =
                            vec![file("before.shir", &before), file("after.shir", step.case)];
                    }
                    before.clone_from(step.case);
                });
            }
            Self::Outside(session, _) if failure.signature.phase().is_none() => {
                let oracle = Oracle::new(case)?;
                evidence = Evidence::gather(session, Sample::of_case(case, &oracle), failure)?;
            }
            Self::Outside(..) | Self::Validator => {}
        }
        Ok(evidence)
    }
}
