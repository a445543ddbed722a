//! The experiments that show what the bug of a reduced program needs. `docs/findings.md` lists them.

use std::collections::BTreeSet;

use anyhow::Result;
use enumset::EnumSet;
use shadersmith::Case;
use shadersmith::check::{Checker, Failure, Kind, Oracle, Phase, Signature};
use shadersmith::ir::analysis::Usage;
use shadersmith::ir::{Feature, Op, Semantics, Spelling};
use shadersmith_harness::{Sample, Session, Verdict, message, site};

use super::Tester;
use super::variations::{other_constants, other_consumers, swaps};
use crate::finding::{Bug, Cause, Group, Rewrite, structure};

/// How many other operations are tried in the place of one.
const MOST_SWAPS: usize = 12;

impl Cause {
    /// Makes the experiments on a reduced sample that leave its program as it is. The last of its passes
    /// is the guilty one, and `structure` is for its [`Rewrite`]. Gives its failure too, with a backtrace if it is a crash.
    pub fn survey(
        session: &mut Session,
        sample: Sample<'_>,
        mut structure: BTreeSet<String>,
        failure: Failure,
    ) -> Result<(Self, Failure)> {
        let passes = sample.passes;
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
        let stale = session.stale_pass(sample)?;
        if let Some(index) = stale {
            cause = Self::of(&failure, Some(&passes[index]));
            cause.stale_pass = Some(passes[index].clone());
        }
        for (pass, alike) in
            session.alike_passes(sample, stale.unwrap_or(passes.len() - 1), &failure)?
        {
            cause.add(&alike, Some(&pass));
        }
        match failure.signature.kind {
            Kind::Miscompile => {
                // An `if` is mostly a loop's exit, or only there to part two blocks, as other constructs do too.
                structure.remove("if");
                cause.rewrite =
                    session.rewritten(sample)?.map(|opcodes| Rewrite { opcodes, structure });
            }
            Kind::Invalid => cause.triggers.extend(session.retyped(sample, &failure)?),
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
            Cause::survey(session, Sample::of_case(case, &oracle), structure(case), failure)?;
        let signature = failure.signature.clone();
        let executed = checker.expected(case, Semantics::Portable)?.executed;
        let rewritten = BTreeSet::new();
        let mut trials =
            Trials { session, checker, case, signature: &signature, executed, cause, rewritten };
        let mut spared = EnumSet::empty();
        // A variation's crash can be told from another only by a backtrace, unless it is a panic.
        let is_panic = message::panic_words(&signature).is_some();
        if signature.kind != Kind::Hang && (is_panic || site(&failure.detail).is_empty()) {
            spared = trials.swap_operations()?;
        }
        match trials.cause.passes.is_empty() {
            true => trials.name_triggers()?,
            false => trials
                .cause
                .triggers
                .extend(encoding(case).filter(|_| signature.kind == Kind::Invalid)),
        }
        let cause = Some(trials.cause);
        let guilty = Case { passes: Vec::from_iter(case.passes.last().cloned()), ..case.clone() };
        let group = Group::without(&signature, &guilty, spared);
        Ok((Bug { signature, cause, group, is_reduced: true }, failure))
    }
}

/// All the spellings of a case, if one of them changes how the whole module is written, as decoration
/// groups do. A pass that misreads such a module breaks it in whatever way its ids happen to dictate.
fn encoding(case: &Case) -> Option<String> {
    let is_version =
        |it: &Spelling| matches!(it.needs(), Some(Feature::EarlySpirv | Feature::LateSpirv));
    let names =
        case.module.all_spellings().iter().filter(|it| !is_version(it)).map(|it| it.to_string());
    let is_of_module = case.module.spelling.iter().any(|it| !is_version(&it));
    is_of_module.then(|| Vec::from_iter(names).join(" and "))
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
    /// The opcodes that the guilty pass rewrites first in the variations that fail.
    rewritten: BTreeSet<String>,
}

impl Trials<'_> {
    fn is_refused(&self) -> bool {
        matches!(self.signature.kind, Kind::Invalid | Kind::Rejected)
    }

    /// Tries a variation. If it fails alike, that is one more sight of the same bug. `None` if it is
    /// invalid or undefined, or fails in another way.
    fn vary(&mut self, variation: &Case) -> Result<Option<Trial>> {
        let Ok(expected) = self.checker.expected(variation, Semantics::Portable) else {
            return Ok(None);
        };
        let is_diverted =
            self.signature.kind == Kind::Miscompile && expected.executed != self.executed;
        let oracle = Oracle::with_run(variation, expected);
        let sample = Sample::of_case(variation, &oracle);
        let check = || self.session.hurried(|session| session.check(sample));
        let Ok(verdict) = self.checker.step(Phase::Emit.name(), check) else { return Ok(None) };
        let is_alike = |signature: &Signature| {
            signature == self.signature
                || (self.is_refused() && signature.kind == self.signature.kind)
        };
        let other = match verdict? {
            Verdict::Pass if is_diverted => return Ok(Some(Trial::Diverted)),
            Verdict::Pass => return Ok(Some(Trial::Cured)),
            Verdict::Fail(other) if is_alike(&other.signature) => other,
            // A program that is no longer refused may go on to meet a bug in the output.
            Verdict::Fail(other)
                if (self.signature.kind, other.signature.kind)
                    == (Kind::Rejected, Kind::Invalid) =>
            {
                return Ok(Some(Trial::Cured));
            }
            Verdict::Fail(_) | Verdict::Skipped(_) => return Ok(None),
        };
        self.cause.add(&other, None);
        if self.cause.rewrite.as_ref().is_some_and(|rewrite| !rewrite.opcodes.is_empty()) {
            self.rewritten.extend(self.session.rewritten(sample)?.into_iter().flatten());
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
        let least_cures = if Group::applies_to(self.signature) { 2 } else { 1 };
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
        // One other opcode that is miscompiled may be a second bug. Several show that any will do.
        if let Some(Rewrite { opcodes, .. }) = &mut self.cause.rewrite
            && self.rewritten.difference(opcodes).count() >= 2
        {
            opcodes.append(&mut self.rewritten);
        }
        // Beside an operation that is sure to be needed, one that has no substitute is likely not.
        let needed = &self.cause.operations;
        let is_spared = |&op: &Op| match Group::family(op) {
            Some(family) if !needed.is_empty() => !needed.contains(&family),
            _ => spared.contains(op),
        };
        Ok(ops.iter().filter(is_spared).collect())
    }

    /// Names what sets off a failure that has no guilty pass, for three kinds of bug that show under many
    /// different messages.
    fn name_triggers(&mut self) -> Result<()> {
        let spellings =
            Vec::from_iter(self.case.module.all_spellings().iter().map(|it| it.to_string()));
        let mut triggers = Vec::new();
        // If an operation's result has the wrong width, each user of it fails in another way.
        let types = Vec::from_iter(Group::unusual_types(self.case)).join(" and ");
        if !Group::applies_to(self.signature) && !types.is_empty() {
            triggers
                .extend(self.cause.operations.iter().map(|family| format!("{family} of {types}")));
        }
        // A compiler that evaluates what it should leave until run time has a complaint for each operation.
        if self.signature.kind == Kind::Rejected && self.is_cured_by_constants()? {
            triggers
                .extend(spellings.iter().map(|spelling| format!("the constants, with {spelling}")));
            triggers.extend(spellings.is_empty().then(|| "the constants".into()));
        }
        // A broken invariant, such as "every expression is cached", panics at each place that relies on it.
        if let Some(words) = message::panic_words(self.signature) {
            triggers.extend(spellings.iter().map(|spelling| format!("{words}, with {spelling}")));
        }
        self.cause.triggers.extend(triggers);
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
