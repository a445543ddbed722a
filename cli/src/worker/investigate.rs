//! Experiments on a failing case, in a worker: which pass is guilty, and what its bug needs.

use std::collections::BTreeSet;

use anyhow::Result;
use enumset::EnumSet;
use shadersmith::check::{Checker, Error, Failure, Kind, Oracle, Phase};
use shadersmith::ir::analysis::Usage;
use shadersmith::ir::{InstKind, Op, Semantics};
use shadersmith::{Case, opt, text};
use shadersmith_harness::{Sample, Session, site};

use super::Tester;
use super::protocol::Evidence;
use crate::finding::{Bug, Cause, Group};

/// How many other operations are tried in the place of one.
const MOST_SWAPS: usize = 12;

impl Evidence {
    /// What an outside compiler's failure looks like from the inside.
    pub fn gather(session: &mut Session, sample: Sample<'_>, failure: &Failure) -> Result<Self> {
        let culprit = session.culprit(sample, &failure.signature)?;
        Ok(Self { attachments: session.blamed_output(sample, failure)?, culprit })
    }
}

impl Cause {
    /// Tries a reduced sample with other passes in the place of its last, which is the guilty one.
    /// Gives its failure too, with a backtrace if it is a crash.
    pub fn survey(
        session: &mut Session,
        sample: Sample<'_>,
        passes: &[String],
        failure: Failure,
    ) -> Result<(Self, Failure)> {
        let failure = session.with_backtrace(sample, failure)?;
        let mut cause = Self::of(&failure, passes);
        // Each variation of a hang would cost a tenth of the time limit.
        if failure.signature.kind != Kind::Hang {
            for (pass, alike) in session.alike_passes(sample, &failure)? {
                cause.add(&alike, Some(&pass));
            }
        }
        if passes.is_empty() {
            cause.inner_pass = session.culprit(sample, &failure.signature)?.map(|it| it.name);
        }
        Ok((cause, failure))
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

    fn outside(&mut self) -> &mut Session {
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

    /// Learns what the bug of a reduced case needs. Gives its failure too, with any backtrace.
    ///
    /// A reduced case still holds operations that only make the bug visible, such as a sum that
    /// carries a wrong value to an output. Each operation is therefore swapped for others of its type.
    /// If the case still fails, the bug does not need that operation, and the variation's message is
    /// one more of the same bug.
    pub(super) fn identify(
        &mut self,
        checker: &Checker<'_>,
        case: &Case,
        failure: Failure,
    ) -> Result<(Bug, Failure)> {
        let (session, oracle) = (self.outside(), Oracle::new(case)?);
        let (mut cause, failure) =
            Cause::survey(session, Sample::of_case(case, &oracle), &case.passes, failure)?;
        let (signature, mut spared) = (failure.signature.clone(), BTreeSet::new());
        let is_worth_it = signature.kind != Kind::Hang && site(&failure.detail).is_empty();
        let ops = Usage::of(&case.module).ops();
        for op in ops.iter().filter(|&op| is_worth_it && Group::family(op).is_some()) {
            let (mut is_tried, mut is_needed) = (false, true);
            for (variation, oracle) in swaps(checker, case, op).take(MOST_SWAPS) {
                let probe = || session.probe(Sample::of_case(&variation, &oracle));
                let Ok(other) = checker.step(Phase::Emit.name(), probe) else { continue };
                is_tried = true;
                let is_alike = |other: &Failure| match signature.kind {
                    Kind::Invalid | Kind::Rejected => other.signature.kind == signature.kind,
                    _ => other.signature == signature,
                };
                if let Some(other) = other?.filter(is_alike) {
                    cause.add(&other, None);
                    is_needed = false;
                }
            }
            if is_tried && is_needed {
                cause.operations.extend(Group::family(op));
            } else if is_tried {
                spared.insert(op);
            }
        }
        // Beside an operation that is sure to be needed, one that has no substitute is likely not.
        let is_spared = |op| match Group::family(op) {
            Some(family) if !cause.operations.is_empty() => !cause.operations.contains(&family),
            _ => spared.contains(&op),
        };
        let guilty = Case { passes: Vec::from_iter(case.passes.last().cloned()), ..case.clone() };
        let group =
            Group::without(&signature, &guilty, ops.iter().filter(|&op| is_spared(op)).collect());
        Ok((Bug { signature, cause: Some(cause), group, is_reduced: true }, failure))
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

/// The valid and defined cases in which an operation of another family stands for each use of `op`.
fn swaps<'a>(
    checker: &'a Checker<'_>,
    case: &'a Case,
    op: Op,
) -> impl Iterator<Item = (Case, Oracle)> {
    let is_other =
        move |&other: &Op| Group::family(other).is_some_and(|it| Some(it) != Group::family(op));
    EnumSet::<Op>::all().iter().filter(is_other).filter_map(move |other| {
        let mut variation = case.clone();
        for function in variation.module.functions.values_mut() {
            function.for_each_inst_mut(|inst| match &mut inst.kind {
                InstKind::Alu(alu) if alu.op == op => alu.op = other,
                _ => {}
            });
        }
        let expected = checker.expected(&variation, Semantics::Portable).ok()?;
        let oracle = Oracle::with_run(&variation, expected);
        Some((variation, oracle))
    })
}
