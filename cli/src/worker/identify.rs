//! The experiments that show what the bug of a reduced program needs. `docs/findings.md` lists them.

use anyhow::Result;
use enumset::EnumSet;
use shadersmith::Case;
use shadersmith::check::{Checker, Failure, Kind, Oracle, Phase, Signature};
use shadersmith::ir::analysis::Usage;
use shadersmith::ir::{Op, Semantics};
use shadersmith_harness::{Sample, Session, message, site};

use super::Tester;
use super::variations::{other_constants, other_consumers, swaps};
use crate::finding::{Bug, Cause, Group, without_argument};

/// How many other operations are tried in the place of one.
const MOST_SWAPS: usize = 12;

impl Cause {
    /// Makes the experiments on a reduced sample that leave its program as it is. The last of its passes
    /// is the guilty one. Gives its failure too, with a backtrace if it is a crash.
    pub fn survey(
        session: &mut Session,
        sample: Sample<'_>,
        passes: &[String],
        failure: Failure,
    ) -> Result<(Self, Failure)> {
        let failure = session.with_backtrace(sample, failure)?;
        let guilty = session.target().guilty_pass(passes, &failure.signature);
        let mut cause = Self::of(&failure, guilty);
        if passes.is_empty() {
            cause.inner_pass = session.culprit(sample, &failure.signature)?.map(|it| it.name);
        }
        // Each variation of a hang would cost a tenth of the time limit.
        if guilty.is_none() || failure.signature.kind == Kind::Hang {
            return Ok((cause, failure));
        }
        cause.stale_pass = session.stale_pass(sample)?.map(|pass| without_argument(&pass).into());
        // Nearly any pass can show what an earlier one has left behind, which says nothing of this bug.
        if cause.stale_pass.is_none() {
            for (pass, alike) in session.alike_passes(sample, &failure)? {
                cause.add(&alike, Some(&pass));
            }
        }
        match failure.signature.kind {
            Kind::Miscompile => cause.rewritten = session.rewritten(sample)?,
            Kind::Invalid => cause.gists.extend(session.retyped(sample, &failure)?),
            _ => {}
        }
        Ok((cause, failure))
    }
}

impl Tester {
    /// Learns what the bug of a reduced case needs. Gives its failure too, with any backtrace.
    pub(super) fn identify(
        &mut self,
        checker: &Checker<'_>,
        case: &Case,
        failure: Failure,
    ) -> Result<(Bug, Failure)> {
        let (session, oracle) = (self.outside(), Oracle::new(case)?);
        let (cause, failure) =
            Cause::survey(session, Sample::of_case(case, &oracle), &case.passes, failure)?;
        let signature = failure.signature.clone();
        let executed = checker.expected(case, Semantics::Portable)?.executed;
        let mut trials = Trials { session, checker, case, signature: &signature, executed, cause };
        let mut spared = EnumSet::empty();
        if signature.kind != Kind::Hang && site(&failure.detail).is_empty() {
            spared = trials.swap_operations()?;
        }
        if trials.cause.passes.is_empty() {
            trials.name_triggers()?;
        }
        let cause = trials.cause;
        let guilty = Case { passes: Vec::from_iter(case.passes.last().cloned()), ..case.clone() };
        let group = match cause.rewritten {
            Some(_) => Group::of_structure(&signature, &guilty),
            None => Group::without(&signature, &guilty, spared),
        };
        Ok((Bug { signature, cause: Some(cause), group, is_reduced: true }, failure))
    }
}

/// What comes of a variation.
#[derive(PartialEq, Eq)]
enum Trial {
    Fails,
    Cured,
    /// Its result is right, but it takes another path through the program, which may go round the bug.
    Diverted,
}

/// Variations of a reduced case, and what they have shown so far.
struct Trials<'a> {
    session: &'a mut Session,
    checker: &'a Checker<'a>,
    case: &'a Case,
    signature: &'a Signature,
    /// How many instructions the case executes.
    executed: u64,
    cause: Cause,
}

impl Trials<'_> {
    fn is_refused(&self) -> bool {
        matches!(self.signature.kind, Kind::Invalid | Kind::Rejected)
    }

    /// Tries a variation, unless it is invalid or undefined. If it fails, that is one more sight of the
    /// same bug.
    fn vary(&mut self, variation: &Case) -> Result<Option<Trial>> {
        let Ok(expected) = self.checker.expected(variation, Semantics::Portable) else {
            return Ok(None);
        };
        let is_diverted =
            self.signature.kind == Kind::Miscompile && expected.executed != self.executed;
        let oracle = Oracle::with_run(variation, expected);
        let sample = Sample::of_case(variation, &oracle);
        let Ok(other) = self.checker.step(Phase::Emit.name(), || self.session.probe(sample)) else {
            return Ok(None);
        };
        let is_alike = |Failure { signature, .. }: &Failure| {
            signature == self.signature
                || (self.is_refused() && signature.kind == self.signature.kind)
        };
        let Some(other) = other?.filter(is_alike) else {
            return Ok(Some(if is_diverted { Trial::Diverted } else { Trial::Cured }));
        };
        self.cause.add(&other, None);
        if let Some(rewritten) = self.cause.rewritten.as_mut().filter(|it| !it.is_empty()) {
            rewritten.extend(self.session.rewritten(sample)?.into_iter().flatten());
        }
        Ok(Some(Trial::Fails))
    }

    /// Notes the operations that the bug needs, and gives those that it does not.
    ///
    /// A reduced case still holds operations that only make the bug visible, such as a sum that carries
    /// a wrong value to an output. Each operation is therefore swapped for others of its type.
    fn swap_operations(&mut self) -> Result<EnumSet<Op>> {
        let (case, mut spared) = (self.case, EnumSet::empty());
        let ops = Usage::of(&case.module).ops();
        // One swap can hide a wrong result by chance, as when the right one becomes the same.
        let least_cures = if self.is_refused() { 1 } else { 2 };
        for op in ops {
            if self.is_refused() {
                for variation in other_consumers(case, op) {
                    self.vary(&variation)?;
                }
            }
            let trials = swaps(case, op).filter_map(|variation| self.vary(&variation).transpose());
            let trials = trials.take(MOST_SWAPS).collect::<Result<Vec<_>>>()?;
            let cures = trials.iter().filter(|trial| **trial == Trial::Cured).count();
            if trials.contains(&Trial::Fails) || (cures == 0 && !trials.is_empty()) {
                spared.insert(op);
            } else if cures >= least_cures {
                self.cause.operations.extend(Group::family(op));
            }
        }
        // Beside an operation that is sure to be needed, one that has no substitute is likely not.
        let needed = &self.cause.operations;
        let is_spared = |&op: &Op| match Group::family(op) {
            Some(family) if !needed.is_empty() => !needed.contains(&family),
            _ => spared.contains(op),
        };
        Ok(ops.iter().filter(is_spared).collect())
    }

    /// Adds gists that name what sets the bug off. Without a guilty pass there is only a message to go
    /// by, and these are the kinds of bug that have many.
    fn name_triggers(&mut self) -> Result<()> {
        let spellings =
            Vec::from_iter(self.case.module.all_spellings().iter().map(|it| it.to_string()));
        let mut triggers = Vec::new();
        // What is mishandled at an unusual width upsets each of its users in another way.
        let types = Vec::from_iter(Group::unusual_types(self.case)).join(" and ");
        if self.is_refused() && !types.is_empty() {
            triggers
                .extend(self.cause.operations.iter().map(|family| format!("{family} of {types}")));
        }
        // A compiler that evaluates what it should leave until run time has a complaint for each operation.
        if self.signature.kind == Kind::Rejected && self.is_cured_by_constants()? {
            triggers
                .extend(spellings.iter().map(|spelling| format!("the constants, with {spelling}")));
            triggers.extend(spellings.is_empty().then(|| "the constants".into()));
        }
        // A broken invariant is noticed wherever it is first relied on.
        if let Some(words) = message::panic_words(self.signature) {
            triggers.extend(spellings.iter().map(|spelling| format!("{words}, with {spelling}")));
        }
        self.cause.gists.extend(triggers);
        Ok(())
    }

    fn is_cured_by_constants(&mut self) -> Result<bool> {
        for variation in other_constants(self.case) {
            if self.vary(&variation)? == Some(Trial::Cured) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
