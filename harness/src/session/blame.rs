//! Deciding whom a failure accuses: a pass, a tool, the driver behind it, or shadersmith itself.
//!
//! `docs/targets.md` has the rules as a table.

use serde::{Deserialize, Serialize};
use shadersmith::check::{Failure, Kind, Phase, Signature};
use shadersmith::launch::Bindings;

use super::{Sample, Session};
use crate::runner::RunnerKind;
use crate::target::Written;
use crate::{Language, Result, Verdict, message, retrying};

/// The pass or step at which a miscompile begins.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Culprit {
    /// Its name.
    pub name: String,
    /// How that is known, as a sentence.
    pub reason: String,
    /// For a pass, what the compiler writes just before it and just after it.
    pub before_and_after: Option<[Vec<u8>; 2]>,
    /// The language of the programs in `before_and_after`.
    pub language: Language,
}

impl Session {
    /// Finds the step or pass at which a sample's miscompile begins. `None` if nothing more precise
    /// than the step in the failure's signature can be blamed.
    pub fn culprit(&mut self, sample: Sample<'_>) -> Result<Option<Culprit>> {
        let Some(language) = self.target.runner.language() else { return Ok(None) };
        retrying(|| match self.guilty_later_step(sample, language)? {
            None => self.guilty_pass(sample, language),
            step => Ok(step),
        })
    }

    /// What the step that a signature blames writes for a sample, under the name that
    /// [`Target::commands`](crate::Target::commands) gives it.
    pub fn blamed_output(
        &self,
        sample: Sample<'_>,
        signature: &Signature,
    ) -> Result<Option<(String, Vec<u8>)>> {
        let Ok(ours) = sample.emit(self.target.language, &self.profile) else { return Ok(None) };
        let written = retrying(|| self.target.compile(sample, &ours))?.unwrap_or_default();
        let blamed = written.into_iter().find(|file| Some(&file.step) == signature.pass.as_ref());
        Ok(blamed.map(|file| (file.name, file.bytes)))
    }

    /// Looks for a later step that miscompiles the program even when shadersmith writes that step's
    /// input itself. Source text between two steps cannot be run, but this shows that the earlier
    /// steps are not needed for the bug.
    fn guilty_later_step(
        &mut self,
        sample: Sample<'_>,
        language: Language,
    ) -> Result<Option<Culprit>> {
        for (name, tail) in self.target.clone().tails() {
            let Ok(ours) = sample.emit(tail.language, &self.profile) else { continue };
            let Ok(written) = tail.compile(sample, &ours)? else { continue };
            let program = written.last().map_or(&ours, |last| &last.bytes);
            if self.wrong_result(sample, program, tail.bindings)?.is_some() {
                let reason = format!("{name} gets it wrong without the steps before it too.");
                return Ok(Some(Culprit {
                    name: name.into(),
                    reason,
                    before_and_after: None,
                    language,
                }));
            }
        }
        Ok(None)
    }

    /// Compiles with no pass, then one, then two, until the result is wrong. A later pass can hide
    /// an earlier one's mistake, so bisecting could miss the first.
    fn guilty_pass(&mut self, sample: Sample<'_>, language: Language) -> Result<Option<Culprit>> {
        let passes = self.target.expand_passes(sample.passes);
        let Ok(ours) = sample.emit(self.target.language, &self.profile) else { return Ok(None) };
        let mut before = None;
        for count in (0..=passes.len()).filter(|_| !passes.is_empty()) {
            let compiled = self.target.compile(sample.with_passes(&passes[..count]), &ours)?;
            let Some(after) = compiled.ok().and_then(|mut written| written.pop()) else {
                before = None;
                continue;
            };
            let Some(difference) = self.wrong_result(sample, &after.bytes, self.target.bindings)?
            else {
                before = Some(after.bytes);
                continue;
            };
            return Ok(before.map(|before| {
                let (name, total) = (passes[count - 1].clone(), passes.len());
                let mut reason =
                    format!("The result is right before {name}, pass {count} of {total}.");
                // After the last pass, the difference is the one that the failure itself gives.
                if count < total {
                    reason += &format!(" After it, {difference}");
                }
                Culprit { name, reason, before_and_after: Some([before, after.bytes]), language }
            }));
        }
        Ok(None)
    }

    /// The first value that `program` gets wrong, if it runs and gets one wrong.
    fn wrong_result(
        &mut self,
        sample: Sample<'_>,
        program: &[u8],
        bindings: Bindings,
    ) -> Result<Option<String>> {
        Ok(match self.compare(sample, program, bindings)? {
            Verdict::Fail(failure) if failure.signature.kind == Kind::Miscompile => {
                Some(failure.detail)
            }
            _ => None,
        })
    }

    /// Decides whether the steps or the runner are at fault, when the steps' final output failed on
    /// the runner.
    pub(super) fn blame(
        &mut self,
        sample: Sample<'_>,
        written: &[Written],
        mut failure: Failure,
    ) -> Result<Verdict> {
        let runner = self.target.runner;
        let (Some(language), Some(last)) = (runner.language(), written.last()) else {
            return Ok(Verdict::Fail(failure));
        };
        if language.is_spirv()
            && let Some(objection) = self.timed(|this| this.target.objection(&last.bytes))?
        {
            let headline = format!("spirv-val refused what {} wrote", last.step);
            return Ok(self.target.refusal(Kind::Invalid, Some(&last.step), &headline, &objection));
        }
        if failure.signature.phase().is_some() {
            return Ok(Verdict::Fail(failure));
        }
        let untouched = match sample.emit(language, &self.profile) {
            Ok(untouched) => untouched,
            Err(reason) => return Ok(Verdict::Skipped(reason)),
        };
        match self.compare(sample, &untouched, Bindings::Numbers)? {
            Verdict::Pass => {}
            Verdict::Fail(failure) => return self.blame_runner(sample, &untouched, failure),
            skipped => return Ok(skipped),
        }
        let signature = &mut failure.signature;
        (signature.kind, signature.pass) = match (signature.kind, runner) {
            (Kind::Miscompile, _) => (Kind::Miscompile, Some(self.first_wrong(sample, written)?)),
            (Kind::Invalid, _) => (Kind::Invalid, Some(last.step.clone())),
            // No validator checks a tool's GLSL, so the driver's refusal is taken to mean that the
            // tool wrote invalid GLSL.
            (Kind::Rejected, RunnerKind::Opengl) => (Kind::Invalid, Some(last.step.clone())),
            // No valid program should make a driver crash, hang or refuse, so the driver is named.
            (kind, _) => (kind, Some(runner.to_string())),
        };
        if runner != RunnerKind::Interpreter {
            failure.detail += "\nThe same driver runs the untouched program correctly.";
        }
        Ok(Verdict::Fail(failure))
    }

    /// The step to blame for a wrong result: the first step that wrote a file after the last output
    /// that was run and found right.
    fn first_wrong(&mut self, sample: Sample<'_>, written: &[Written]) -> Result<String> {
        let mut suspect = 0;
        // Earlier outputs have not been validated, so they are run only on the interpreter.
        if self.target.runner == RunnerKind::Interpreter {
            let earlier = written[..written.len() - 1].iter().enumerate();
            for (index, output) in earlier.filter(|(_, output)| output.is_spirv) {
                match self.compare(sample, &output.bytes, self.target.bindings)? {
                    Verdict::Pass => suspect = index + 1,
                    Verdict::Skipped(_) => {}
                    Verdict::Fail(_) => break,
                }
            }
        }
        Ok(written[suspect].step.clone())
    }

    /// The verdict on a runner that fails on a program which no step has touched.
    fn blame_runner(
        &mut self,
        sample: Sample<'_>,
        untouched: &[u8],
        mut failure: Failure,
    ) -> Result<Verdict> {
        let runner = self.target.runner;
        if runner == RunnerKind::Interpreter {
            let phase = if sample.is_ours() { Phase::Emit } else { Phase::Interpret };
            let detail = format!("shadersmith disagrees with itself\n{}", failure.detail);
            failure = phase.failure(failure.signature.kind, failure.signature.symptom, detail);
        } else if failure.signature.phase().is_none() {
            failure.signature.target = runner.to_string();
        }
        let is_spirv = runner.language().is_some_and(Language::is_spirv);
        self.unless_input_is_invalid(sample, is_spirv.then_some(untouched), Verdict::Fail(failure))
    }

    /// Withdraws a failure if the SPIR-V that went in is not valid. If we wrote it, the bug is ours.
    pub(super) fn unless_input_is_invalid(
        &mut self,
        sample: Sample<'_>,
        input: Option<&[u8]>,
        verdict: Verdict,
    ) -> Result<Verdict> {
        let (Verdict::Fail(_), Some(input)) = (&verdict, input) else { return Ok(verdict) };
        let Some(objection) = self.timed(|this| this.target.objection(input))? else {
            return Ok(verdict);
        };
        let symptom = message::refusal(&objection);
        if !sample.is_ours() {
            return Ok(Verdict::Skipped(format!("the module is not valid: {symptom}")));
        }
        let detail = message::excerpt(&format!("shadersmith wrote invalid SPIR-V\n{objection}"));
        Ok(Verdict::Fail(Phase::Emit.failure(Kind::Invalid, symptom, detail)))
    }
}
