//! Experiments on a failing case, in a worker: which pass is guilty, and what its bug needs.

use std::collections::BTreeSet;

use anyhow::Result;
use enumset::EnumSet;
use shadersmith::check::{Checker, Error, Failure, Kind, Oracle, Phase};
use shadersmith::ir::analysis::Usage;
use shadersmith::ir::{Alu, Defs, InstKind, Op, Scalar, Semantics, Type, Value, ValueType};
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
        let guilty =
            passes.last().filter(|_| session.target().may_blame_a_pass(&failure.signature));
        let mut cause = Self::of(&failure, guilty);
        // Each variation of a hang would cost a tenth of the time limit.
        if guilty.is_some() && failure.signature.kind != Kind::Hang {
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
        let (signature, mut spared) = (failure.signature.clone(), EnumSet::empty());
        let is_worth_it = signature.kind != Kind::Hang && site(&failure.detail).is_empty();
        let is_refused = matches!(signature.kind, Kind::Invalid | Kind::Rejected);
        // Gives whether a variation still fails, or `None` if it cannot be tried.
        let mut vary = |variation: Case| -> Result<Option<bool>> {
            let Ok(expected) = checker.expected(&variation, Semantics::Portable) else {
                return Ok(None);
            };
            let oracle = Oracle::with_run(&variation, expected);
            let probe = || session.probe(Sample::of_case(&variation, &oracle));
            let Ok(other) = checker.step(Phase::Emit.name(), probe) else { return Ok(None) };
            let is_alike = |other: &Failure| {
                other.signature == signature
                    || (is_refused && other.signature.kind == signature.kind)
            };
            Ok(Some(other?.filter(is_alike).map(|other| cause.add(&other, None)).is_some()))
        };
        let (ops, mut needed) = (Usage::of(&case.module).ops(), BTreeSet::new());
        for op in ops.iter().filter(|_| is_worth_it) {
            if is_refused {
                for variation in other_consumers(case, op) {
                    vary(variation)?;
                }
            }
            let verdicts = swaps(case, op).filter_map(|variation| vary(variation).transpose());
            let verdicts = verdicts.take(MOST_SWAPS).collect::<Result<Vec<_>>>()?;
            if verdicts.contains(&true) {
                spared.insert(op);
            } else if !verdicts.is_empty() {
                needed.extend(Group::family(op));
            }
        }
        cause.operations = needed;
        // Beside an operation that is sure to be needed, one that has no substitute is likely not.
        let is_spared = |op| match Group::family(op) {
            Some(family) if !cause.operations.is_empty() => !cause.operations.contains(&family),
            _ => spared.contains(op),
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

/// The case with `edit` made to each instruction that does `op`. The edit gets its first operand's type.
fn edited(case: &Case, op: Op, edit: impl Fn(&mut Alu, &mut Value, ValueType)) -> Case {
    let mut variation = case.clone();
    for function in variation.module.functions.values_mut() {
        let defs = Defs::new(function);
        function.for_each_inst_mut(|inst| match (&mut inst.kind, &mut inst.dest) {
            (InstKind::Alu(alu), Some(dest)) if alu.op == op => {
                edit(alu, dest, defs.src_type(alu.operands[0]));
            }
            _ => {}
        });
    }
    variation
}

/// The cases, valid or not, in which an operation of another family stands for `op`.
fn swaps(case: &Case, op: Op) -> impl Iterator<Item = Case> {
    let families = move |other| Group::family(op).zip(Group::family(other));
    let is_other = move |&other: &Op| families(other).is_some_and(|(own, other)| own != other);
    let others = EnumSet::<Op>::all().iter().filter(is_other);
    others.map(move |other| edited(case, op, |alu, _, _| alu.op = other))
}

/// The cases, valid or not, in which a bitcast stands for `op`. When a compiler breaks a value, its
/// validator complains of whatever uses the value, and a bitcast can use one of any type.
fn other_consumers(case: &Case, op: Op) -> impl Iterator<Item = Case> {
    EnumSet::<Scalar>::all().iter().map(move |scalar| {
        edited(case, op, |alu, dest, operand| {
            if let Some(shape) = operand.data().and_then(Type::shape) {
                (alu.op, dest.ty) = (Op::Bitcast, scalar.by(shape.lanes).into());
                alu.operands.truncate(1);
            }
        })
    })
}
