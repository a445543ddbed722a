//! Running what a compiler wrote, on the interpreter or on a driver.

use shadersmith::check::{Kind, Phase};
use shadersmith::interpret::spirv::{self, Error as SpirvError};
use shadersmith::launch::{Bindings, Launch, Readback};
use shadersmith::spirv::Module;

use super::{Comparison, OrVerdict, Sample, Session};
use crate::runner::{self, Job, Outcome, RunnerKind};
use crate::{Error, Result, Target, Verdict, message};

impl Session {
    /// Runs `program`, which was compiled from the sample, and judges its results.
    pub(super) fn compare(
        &mut self,
        sample: Sample<'_>,
        program: &[u8],
        bindings: Bindings,
    ) -> Result<Verdict> {
        let actual = match self.execute(sample, program, bindings)? {
            Ok(actual) => actual,
            Err(verdict) => return Ok(verdict),
        };
        Ok(match sample.difference(actual) {
            Some(difference) if self.comparison == Comparison::Made => {
                self.target.wrong_result(&difference)
            }
            _ => Verdict::Pass,
        })
    }

    pub(super) fn execute(
        &mut self,
        sample: Sample<'_>,
        program: &[u8],
        bindings: Bindings,
    ) -> OrVerdict<Readback> {
        let Some(launch) = sample.launch() else {
            return Ok(Err(Verdict::Skipped("the module has no inputs to run on".into())));
        };
        if self.target.runner == RunnerKind::Interpreter {
            return Ok(interpret(&self.target, &launch, program, bindings));
        }
        let job = Job { launch, program: program.into(), bindings, is_emitted: sample.is_ours() };
        let timeout = self.target.conditions.timeout;
        let outcome = self.timed(|this| match (&mut this.driver, &this.comparison) {
            (Some(driver), _) => driver.run(&job, timeout),
            (None, Comparison::Impossible(why) | Comparison::NotAsked(why)) => {
                Err(Error::NotRun(why.clone()))
            }
            (None, Comparison::Made) => unreachable!("results are compared only with a runner"),
        })?;
        Ok(Err(match outcome {
            Outcome::Ran(readback) => return Ok(Ok(readback)),
            Outcome::Unsupported(reason) => Verdict::Skipped(reason),
            Outcome::Hung => self.target.hang(None, "the driver"),
            Outcome::Refused(printed) => {
                let headline = "the driver refused the program";
                self.target.refusal(Kind::Rejected, None, headline, &printed)
            }
            Outcome::Died(status, printed) if status.code() == Some(runner::PANICKED) => {
                let symptom = message::crash(status, &printed).unwrap_or(status.to_string());
                let detail = message::excerpt(&format!("shadersmith's runner failed\n{printed}"));
                Verdict::Fail(Phase::Runner.failure(Kind::Crash, symptom, detail))
            }
            Outcome::Died(status, printed) => {
                self.target.crash(None, "the driver", status, &printed)
            }
        }))
    }
}

fn interpret(
    target: &Target,
    launch: &Launch,
    program: &[u8],
    bindings: Bindings,
) -> std::result::Result<Readback, Verdict> {
    let module = Module::parse(program).map_err(SpirvError::from);
    module.and_then(|module| spirv::run(&module, launch, bindings)).map_err(|error| match error {
        // One mistake can show as a wrong value or as undefined behaviour, so they share a signature.
        SpirvError::Undefined { .. } => {
            target.wrong_result(&format!("the compiler added undefined behaviour: {error}"))
        }
        SpirvError::Unsupported { what, site } => {
            log::debug!("the interpreter lacks {what}, at {site:?}");
            Verdict::Skipped(format!("the interpreter lacks {what}"))
        }
        SpirvError::Invalid { .. } => {
            let detail = error.to_string();
            Verdict::Fail(target.failure(Kind::Invalid, None, &message::symptom(&detail), &detail))
        }
        _ => Verdict::Skipped(message::symptom(&error.to_string())),
    })
}
