//! Checking cases against a target that is ready for them.

mod blame;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use shadersmith::check::{Kind, Phase, Signature};
use shadersmith::interpret::Run;
use shadersmith::ir::{Case, Outputs, Profile};

use crate::runner::{self, Api, Bindings, Outcome, Runner};
use crate::target::needs;
use crate::{Error, Result, Target, Verdict, message, retrying};

/// A failure that comes this many times in a row is taken to come always.
const STREAK: u32 = 5;
/// A failure with one chance in three comes within this many tries 99 times in 100.
const TRIES: u32 = 12;
/// Each try at a hang costs the whole time limit, so it needs one in this many.
const HANG_TRIES: u32 = 2;

/// How to start a [`Session`].
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Part of the name of the device to run on. Without it, a software device is used.
    pub device: Option<String>,
    /// Look for crashes, hangs, refusals and invalid output, and compare no results.
    pub compile_only: bool,
    /// The program that holds a driver, in place of the one that [`runner::host`] describes.
    pub runner_host: Option<PathBuf>,
}

/// Whether a session compares results, which is how wrong code is found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Comparison {
    /// It does.
    #[default]
    Made,
    /// The target or the options ask for none, for this reason.
    NotAsked(String),
    /// It should, but cannot, for this reason.
    Impossible(String),
}

/// How reliably a failure comes back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeats {
    /// On every try.
    Always,
    /// On some tries: it is flaky.
    Sometimes,
    /// On none.
    Never,
}

/// A target that is ready for cases. Dropping it shuts its runner down.
pub struct Session {
    target: Target,
    profile: Profile,
    runner: Option<Runner>,
    comparison: Comparison,
    outside: Duration,
}

/// What the next stage needs; or else the verdict, if there is no going on.
type OrVerdict<T> = Result<std::result::Result<T, Verdict>>;

impl Session {
    /// Finds the target's tools and starts its runner.
    ///
    /// A target with steps of its own carries on without a driver: see [`Self::comparison`].
    pub fn start(target: Target, options: &Options) -> Result<Self> {
        let mut needs = target.missing_tools();
        let mut comparison = match target.runner {
            _ if options.compile_only => {
                Comparison::NotAsked("only compiling was asked for".into())
            }
            None => Comparison::NotAsked("the target has no runner".into()),
            Some(_) => Comparison::Made,
        };
        // A target with no steps is a driver, whose compiler runs only when a case is set up on it.
        let is_driver = target.steps.is_empty();
        let mut runner = None;
        if let Some(api) = target.runner.filter(|_| is_driver || !options.compile_only) {
            match retrying(|| Runner::start(api, options, target.conditions.env.clone())) {
                Ok(started) => runner = Some(started),
                Err(Error::NoDevice(why)) if options.device.is_some() => {
                    needs.push(format!("another device: {why}"));
                }
                Err(Error::NoDevice(why)) if is_driver => needs.push(software_driver(api, &why)),
                Err(Error::NoDevice(why)) => {
                    comparison = Comparison::Impossible(format!(
                        "running them needs {}",
                        software_driver(api, &why)
                    ));
                }
                Err(error) => return Err(error),
            }
        }
        if !needs.is_empty() {
            return Err(Error::Missing { target: target.name, needs });
        }
        let mut profile = target.profile;
        if let Some(runner) = &runner {
            profile.features &= runner.device().features;
        }
        Ok(Self { target, profile, runner, comparison, outside: Duration::ZERO })
    }

    /// What a target needs that this machine lacks, and how to get each. This starts its runner.
    pub fn needs(target: &Target, options: &Options) -> Vec<String> {
        let driver = target.runner.and_then(|api| {
            let error = Runner::start(api, options, target.conditions.env.clone()).err()?;
            Some(software_driver(api, &error.to_string()))
        });
        target.missing_tools().into_iter().chain(driver).collect()
    }

    /// The target.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// What cases may use: the target's profile, narrowed to the device.
    pub fn profile(&self) -> Profile {
        self.profile
    }

    /// Whether results are compared.
    pub fn comparison(&self) -> &Comparison {
        &self.comparison
    }

    /// A line for each tool that tells its version, and one for the driver.
    pub fn versions(&self) -> Result<Vec<String>> {
        let mut lines = retrying(|| self.target.tool_versions())?;
        if let Some(runner) = &self.runner {
            let device = runner.device();
            lines.push(format!("{}: {}, on {}", runner.api(), device.driver, device.name));
        }
        Ok(lines)
    }

    /// How long compilers and the driver have taken so far.
    pub fn outside_time(&self) -> Duration {
        self.outside
    }

    /// Does some work with the time limit cut to a tenth, as the reduction of a hang needs.
    pub fn hurried<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let whole = self.target.conditions.timeout;
        self.target.conditions.timeout = whole / 10;
        let result = work(self);
        self.target.conditions.timeout = whole;
        result
    }

    /// Compiles and runs a valid case, and gives what it computed.
    pub fn run(&mut self, case: &Case) -> Result<Outputs> {
        let ours = self.emit(case).map_err(Error::NotRun)?;
        let outputs =
            retrying(|| match self.timed(|this| this.target.compile(case, ours.clone()))? {
                Ok(program) => self.execute(case, &program, self.target.bindings),
                Err(verdict) => Ok(Err(verdict)),
            })?;
        outputs.map_err(|verdict| match verdict {
            Verdict::Fail(failure) => Box::new(failure).into(),
            Verdict::Skipped(reason) => Error::NotRun(reason),
            Verdict::Pass => unreachable!("a stage that passes gives its result"),
        })
    }

    /// Makes one attempt at a valid case, whose results should be `expected`.
    ///
    /// An attempt that the machine disturbs is made again, and in the end skipped.
    pub fn check(&mut self, case: &Case, expected: &Run) -> Result<Verdict> {
        let ours = match self.emit(case) {
            Ok(program) => program,
            Err(reason) => return Ok(Verdict::Skipped(reason)),
        };
        match retrying(|| self.attempt(case, &ours, expected)) {
            Err(trouble @ Error::Disturbed(_)) => Ok(Verdict::Skipped(trouble.to_string())),
            verdict => verdict,
        }
    }

    /// Tries a failure again, in a new driver process.
    pub fn repeats(
        &mut self,
        case: &Case,
        expected: &Run,
        signature: &Signature,
    ) -> Result<Repeats> {
        if let Some(runner) = &mut self.runner {
            runner.retire();
        }
        let (streak, most) =
            if signature.kind == Kind::Hang { (1, HANG_TRIES) } else { (STREAK, TRIES) };
        let mut hits = 0;
        for tries in 1..=most {
            let verdict = self.check(case, expected)?;
            hits += u32::from(matches!(verdict, Verdict::Fail(f) if f.signature == *signature));
            if hits > 0 && hits < tries {
                return Ok(Repeats::Sometimes);
            } else if hits == streak {
                return Ok(Repeats::Always);
            }
        }
        Ok(Repeats::Never)
    }

    fn attempt(&mut self, case: &Case, ours: &[u8], expected: &Run) -> Result<Verdict> {
        let verdict = match self.timed(|this| this.target.compile(case, ours.to_vec()))? {
            Err(verdict) => verdict,
            Ok(_) if self.runner.is_none() => Verdict::Pass,
            Ok(program) => match self.compare(case, &program, self.target.bindings, expected)? {
                Verdict::Fail(failure) => self.blame(case, &program, expected, failure)?,
                verdict => verdict,
            },
        };
        self.unless_ours_is_invalid(self.target.language, ours, verdict)
    }

    /// The case in the target's language, or why the target cannot take it.
    fn emit(&self, case: &Case) -> std::result::Result<Vec<u8>, String> {
        match needs::lacking(case, &self.profile) {
            Some(what) => Err(format!("the target lacks {what}")),
            None => {
                self.target.language.emit(case, &self.profile).map_err(|error| error.to_string())
            }
        }
    }

    fn compare(
        &mut self,
        case: &Case,
        program: &[u8],
        bindings: Bindings,
        expected: &Run,
    ) -> Result<Verdict> {
        let actual = match self.execute(case, program, bindings)? {
            Ok(actual) => actual,
            Err(verdict) => return Ok(verdict),
        };
        Ok(match expected.compare(&actual) {
            Err(difference) if self.comparison == Comparison::Made => {
                let detail = difference.to_string();
                Verdict::Fail(self.target.failure(Kind::Miscompile, None, "wrong result", &detail))
            }
            _ => Verdict::Pass,
        })
    }

    fn execute(&mut self, case: &Case, program: &[u8], bindings: Bindings) -> OrVerdict<Outputs> {
        let timeout = self.target.conditions.timeout;
        let outcome = self.timed(|this| match (&mut this.runner, &this.comparison) {
            (Some(runner), _) => runner.run(case, program, bindings, timeout),
            (None, Comparison::Impossible(why)) => Err(Error::NotRun(why.clone())),
            (None, _) => Err(Error::NotRun("the target has no runner".into())),
        })?;
        Ok(Err(match outcome {
            Outcome::Ran(outputs) => return Ok(Ok(outputs)),
            Outcome::Unsupported(reason) => Verdict::Skipped(reason),
            Outcome::Hung => self.target.hang(None, "the driver"),
            Outcome::Refused(printed) => self.target.refusal(
                Kind::Rejected,
                None,
                "the driver refused the program",
                &printed,
            ),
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

    fn timed<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let start = Instant::now();
        let result = work(self);
        self.outside += start.elapsed();
        result
    }
}

/// Names the driver to install, and says `why` none was found.
fn software_driver(api: Api, why: &str) -> String {
    match api {
        Api::Vulkan => format!("lavapipe (Debian: mesa-vulkan-drivers): {why}"),
        Api::Opengl => format!("llvmpipe (Debian: libegl1, libgl1-mesa-dri): {why}"),
    }
}
