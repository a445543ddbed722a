//! Deciding whom a failure accuses: a tool, the driver behind it, or shadersmith itself.
//!
//! `docs/targets.md` has the rules as a table.

use shadersmith::check::{Failure, Kind, Phase};
use shadersmith::interpret::Run;
use shadersmith::ir::Case;

use super::Session;
use crate::runner::{Api, Bindings};
use crate::{Language, Result, Verdict, message};

impl Session {
    /// A step after the first that miscompiles the case even as shadersmith itself writes it.
    pub fn later_culprit(&mut self, case: &Case, expected: &Run) -> Result<Option<String>> {
        for (name, tail) in self.target.clone().tails() {
            let Ok(ours) = tail.language.emit(case, &self.profile) else { continue };
            if let Ok(program) = tail.compile(case, ours)?
                && let Verdict::Fail(failure) =
                    self.compare(case, &program, tail.bindings, expected)?
                && failure.signature.kind == Kind::Miscompile
            {
                return Ok(Some(name.into()));
            }
        }
        Ok(None)
    }

    /// Decides between the tool and the driver, when the tool's `program` failed on the driver.
    pub(super) fn blame(
        &mut self,
        case: &Case,
        program: &[u8],
        expected: &Run,
        mut failure: Failure,
    ) -> Result<Verdict> {
        let authors = self.target.steps.iter().filter(|step| step.writes().is_some());
        let authors: Vec<String> = authors.map(|step| step.name().into()).collect();
        let (Some(api), Some(last)) = (self.target.runner, authors.last()) else {
            return Ok(Verdict::Fail(failure));
        };
        if api == Api::Vulkan
            && let Some(objection) = self.timed(|this| this.target.objection(program))?
        {
            let headline = format!("spirv-val refused what {last} wrote");
            return Ok(self.target.refusal(Kind::Invalid, Some(last), &headline, &objection));
        }
        if failure.signature.phase().is_some() {
            return Ok(Verdict::Fail(failure));
        }
        let untouched = match Language::of(api).emit(case, &self.profile) {
            Ok(untouched) => untouched,
            Err(error) => return Ok(Verdict::Skipped(error.to_string())),
        };
        match self.compare(case, &untouched, Bindings::Numbers, expected)? {
            Verdict::Fail(mut failure) if failure.signature.phase().is_none() => {
                failure.signature.target = api.to_string();
                self.unless_ours_is_invalid(Language::of(api), &untouched, Verdict::Fail(failure))
            }
            Verdict::Pass => {
                let signature = &mut failure.signature;
                (signature.kind, signature.pass) = match (signature.kind, api) {
                    (Kind::Miscompile, _) => (Kind::Miscompile, authors.first().cloned()),
                    // Nothing but the driver vouches for a tool's GLSL.
                    (Kind::Rejected, Api::Opengl) => (Kind::Invalid, Some(last.clone())),
                    // No valid program should stop a driver, whoever wrote it.
                    (kind, _) => (kind, Some(api.to_string())),
                };
                failure.detail += "\nThe same driver runs the untouched program correctly.";
                Ok(Verdict::Fail(failure))
            }
            verdict => Ok(verdict),
        }
    }

    /// Takes the blame for a failure if the program that we wrote is not valid.
    pub(super) fn unless_ours_is_invalid(
        &mut self,
        language: Language,
        ours: &[u8],
        verdict: Verdict,
    ) -> Result<Verdict> {
        if matches!(verdict, Verdict::Fail(_))
            && language == Language::Spirv
            && let Some(objection) = self.timed(|this| this.target.objection(ours))?
        {
            let symptom = message::refusal(&objection);
            let detail =
                message::excerpt(&format!("shadersmith wrote invalid SPIR-V\n{objection}"));
            return Ok(Verdict::Fail(Phase::Emit.failure(Kind::Invalid, symptom, detail)));
        }
        Ok(verdict)
    }
}
