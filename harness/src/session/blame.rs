//! Deciding whom a failure accuses: a tool, the driver behind it, or shadersmith itself.
//!
//! `docs/targets.md` has the rules as a table.

use shadersmith::check::{Failure, Kind, Phase};
use shadersmith::launch::Bindings;

use super::{Sample, Session};
use crate::runner::RunnerKind;
use crate::target::Written;
use crate::{Language, Result, Verdict, message};

impl Session {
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
