//! Running what a compiler wrote, on the interpreter or on a driver.

use std::process::ExitStatus;

use shadersmith::check::{Kind, Phase};
use shadersmith::emit::KernelInterface;
use shadersmith::interpret::spirv::{self, Error as SpirvError};
use shadersmith::launch::{Bindings, Launch, Readback};
use shadersmith::spirv::Module;

use super::sample::Mismatch;
use super::{Comparison, Sample, Session};
use crate::runner::{self, Job, Outcome, RunnerKind};
use crate::{Error, Result, Verdict, message, retrying, site};

const NO_INPUTS: &str = "the module has no inputs to run on";

impl Session {
    /// Compiles and runs a sample. Gives what it computed, and the verdict on that, with no search
    /// for who is to blame.
    pub fn run(&mut self, sample: Sample<'_>) -> Result<(Readback, Verdict)> {
        let ours = sample.emit(self.target.language, &self.profile).map_err(Error::NotRun)?;
        let launch = sample.launch().ok_or(Error::NotRun(NO_INPUTS.into()))?;
        let written = retrying(|| self.target.compile(sample, &ours))?;
        let written =
            written.stop.map_or(Ok(written.written), |stop| Err(without_results(stop)))?;
        let program = written.last().map_or(&ours, |last| &last.bytes);
        let bindings = self.target.bindings;
        if self.target.runner == RunnerKind::Interpreter {
            let module = Module::parse(program).map_err(SpirvError::from);
            let actual = module.and_then(|module| spirv::run(&module, launch, bindings));
            let actual = actual
                .map_err(|error| without_results(self.judge(Err(Mismatch::Stopped(error)))))?;
            return Ok((actual, self.compare(sample, program, bindings)?));
        }
        let actual = retrying(|| self.run_on_driver(sample, launch, program, bindings))?;
        let actual = actual.map_err(without_results)?;
        Ok((actual.clone(), self.judge(sample.verify(actual))))
    }

    /// Runs `program`, which was compiled from the sample, and judges its results.
    pub(super) fn compare(
        &mut self,
        sample: Sample<'_>,
        program: &[u8],
        bindings: Bindings,
    ) -> Result<Verdict> {
        let Some(launch) = sample.launch() else { return Ok(Verdict::Skipped(NO_INPUTS.into())) };
        if self.target.runner == RunnerKind::Interpreter {
            let verified = sample.verify_spirv(program, bindings);
            // If the interpreter finds the module invalid but `spirv-val` accepts it, skip the case.
            if let Err(Mismatch::Stopped(SpirvError::Invalid { why, .. })) = &verified
                && self.target.validator().is_some()
                && self.target.objection(program)?.is_none()
            {
                let why = message::symptom(why);
                return Ok(Verdict::Skipped(format!(
                    "only the interpreter finds it invalid: {why}"
                )));
            }
            return Ok(self.judge(verified));
        }
        Ok(match self.run_on_driver(sample, launch, program, bindings)? {
            Ok(actual) if self.comparison == Comparison::Made => self.judge(sample.verify(actual)),
            Ok(_) => Verdict::Pass,
            Err(verdict) => verdict,
        })
    }

    fn judge(&self, verified: std::result::Result<(), Mismatch>) -> Verdict {
        let error = match verified {
            Ok(()) => return Verdict::Pass,
            Err(Mismatch::Wrong(difference)) => return self.target.wrong_result(&difference),
            Err(Mismatch::Stopped(error)) => error,
        };
        log::debug!("{error}");
        let (detail, symptom) = (error.to_string(), message::symptom(&error.to_string()));
        match error {
            // One mistake can show as a wrong value or as undefined behaviour, so they share a signature.
            SpirvError::Undefined { .. } => self
                .target
                .wrong_result(&format!("the compiler added undefined behaviour: {detail}")),
            // The launch fits the program that went in, so the compiler has changed its interface.
            SpirvError::Invalid { .. } | SpirvError::Launch(_) => {
                Verdict::Fail(self.target.failure(Kind::Invalid, None, &symptom, &detail))
            }
            SpirvError::Unsupported { what, .. } => {
                Verdict::Skipped(format!("the interpreter lacks {what}"))
            }
            _ => Verdict::Skipped(symptom),
        }
    }

    /// Gives the results; or else the verdict on a driver that gave none.
    fn run_on_driver(
        &mut self,
        sample: Sample<'_>,
        launch: &Launch,
        program: &[u8],
        bindings: Bindings,
    ) -> Result<std::result::Result<Readback, Verdict>> {
        let is_kernel = self.target.runner == RunnerKind::Opencl;
        let kernel = is_kernel.then(|| sample.kernel_interface()).flatten();
        let launch = kernel.as_ref().map_or_else(|| launch.clone(), KernelInterface::launch);
        let job = &Job { launch, program: program.into(), bindings, is_emitted: sample.is_ours() };
        let limit = self.target.conditions.limit();
        let outcome = self.timed(|this| match (&mut this.driver, &this.comparison) {
            (Some(driver), _) => driver.run(job, &this.target.conditions.env, limit),
            (None, Comparison::Impossible(why) | Comparison::NotAsked(why)) => {
                Err(Error::NotRun(why.clone()))
            }
            (None, Comparison::Made) => unreachable!("results are compared only with a runner"),
        })?;
        Ok(Err(match outcome {
            Outcome::Ran(_, printed) | Outcome::Refused(printed)
                if let Some(alarm) = self.target.alarm(None, "the driver", &printed) =>
            {
                alarm
            }
            Outcome::Ran(readback, printed) => {
                self.printed += &printed;
                return Ok(Ok(match kernel {
                    Some(kernel) => kernel.to_usual_layout(readback),
                    None => readback,
                }));
            }
            Outcome::Unsupported(reason) => Verdict::Skipped(reason),
            Outcome::Hung => self.target.hang(None, "the driver"),
            // A compiler in Rust catches its own panic, and gives an error.
            Outcome::Refused(printed) if !site(&printed).is_empty() => {
                self.target.crash(None, "the driver", ExitStatus::default(), &printed)
            }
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

/// The error for a verdict that came before there were any results.
fn without_results(verdict: Verdict) -> Error {
    match verdict {
        Verdict::Fail(failure) => Box::new(failure).into(),
        Verdict::Skipped(reason) => Error::NotRun(reason),
        Verdict::Pass => unreachable!("a stage that passes gives its result"),
    }
}
