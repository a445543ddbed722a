//! Checking cases against a target that is ready for them.

mod blame;
mod culprit;
mod execute;
mod mark;
mod origin;
mod rewrite;
mod sample;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use shadersmith::check::{Kind, Signature};
use shadersmith::ir::Profile;

use crate::backtrace::Tracer;
use crate::coverage::{Coverage, Edges};
use crate::runner::{Api, Runner, RunnerKind};
use crate::target::Compiled;
use crate::{Error, Result, Target, Verdict, retrying};
pub use culprit::Culprit;
pub use sample::Sample;

/// A failure that comes this many times in a row is taken to come always.
const STREAK: u32 = 5;
/// A failure with one chance in three comes within this many tries 99 times in 100.
const TRIES: u32 = 12;
/// A hang is tried at most this many times, since each try costs the whole time limit.
const HANG_TRIES: u32 = 2;

/// How to start a [`Session`].
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The runner to use in place of the target's own, as a second opinion.
    pub runner: Option<RunnerKind>,
    /// Part of the name of the device to run on, in place of the interpreter or a software device.
    pub device: Option<String>,
    /// Look for crashes, hangs, refusals and invalid output, and compare no results.
    pub compile_only: bool,
    /// The program that holds a driver, in place of the one that [`host`](crate::runner::host) describes.
    pub runner_host: Option<PathBuf>,
}

/// Whether a session compares results, which is how wrong code is found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Comparison {
    /// Results are compared.
    #[default]
    Made,
    /// The target or the options ask for no comparison, for this reason.
    NotAsked(String),
    /// Results should be compared but cannot be, for this reason.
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
    driver: Option<Runner>,
    comparison: Comparison,
    outside: Duration,
    coverage: Coverage,
    /// It is made when a backtrace is first wanted.
    tracer: Option<Tracer>,
    /// What the steps and the driver printed in the latest attempt, as far as they succeeded.
    printed: String,
}

impl Session {
    /// Finds the target's tools and starts its runner.
    ///
    /// A target with steps of its own carries on without a driver: see [`Self::comparison`].
    pub fn start(mut target: Target, options: &Options) -> Result<Self> {
        target.runner = match (options.runner, target.runner) {
            (Some(runner), _) => runner,
            (None, RunnerKind::Interpreter) if options.device.is_some() => RunnerKind::Vulkan,
            (None, own) => own,
        };
        if let Err(problem) = target.validate() {
            return Err(Error::Unsuitable { target: target.name, problem });
        }
        let mut needs = target.missing_tools();
        let mut comparison = match target.runner {
            _ if options.compile_only => {
                Comparison::NotAsked("only compiling was asked for".into())
            }
            RunnerKind::None => Comparison::NotAsked("the target has no runner".into()),
            _ => Comparison::Made,
        };
        // If the driver is itself the target, it is started even with `compile_only`, since its
        // compiler runs only when a case is set up on it.
        let (is_driver, mut driver) = (target.is_driver(), None);
        if let Some(api) = target.runner.api().filter(|_| is_driver || !options.compile_only) {
            match retrying(|| Runner::start(api, options, target.conditions.env.clone())) {
                Ok(started) => driver = Some(started),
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
        retrying(|| target.find_optional_passes())?;
        let mut profile = target.profile;
        if let Some(driver) = &driver {
            profile.features &= driver.device().features;
        }
        let (outside, coverage, tracer, printed) = Default::default();
        Ok(Self { target, profile, driver, comparison, outside, coverage, tracer, printed })
    }

    /// What a target needs that this machine lacks, and how to get each. This starts its runner.
    pub fn needs(target: &Target, options: &Options) -> Vec<String> {
        let driver = target.runner.api().and_then(|api| {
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
        if let Some(device) = self.driver.as_ref().map(Runner::device) {
            lines.push(format!("{}: {}, on {}", self.target.runner, device.driver, device.name));
        }
        Ok(lines)
    }

    /// The invocations in a subgroup of the device, if there is one and it has subgroups.
    pub fn subgroup_size(&self) -> Option<u32> {
        self.driver.as_ref()?.device().subgroup_size
    }

    /// How long compilers and the driver have taken so far.
    pub fn outside_time(&self) -> Duration {
        self.outside
    }

    /// Makes whatever is running at this moment, or starts after it, fail with [`Error::Stopped`].
    pub fn set_deadline(&mut self, deadline: Option<Instant>) {
        self.target.conditions.deadline = deadline;
    }

    /// Does some work with the time limit cut to a tenth, as the reduction of a hang needs.
    pub fn hurried<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let whole = self.target.conditions.timeout;
        self.target.conditions.timeout = whole / 10;
        let result = work(self);
        self.target.conditions.timeout = whole;
        result
    }

    /// Does some work with more environment variables for the steps and the driver.
    fn with_env<T>(
        &mut self,
        variables: impl IntoIterator<Item = (String, String)>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let usual = self.target.conditions.env.clone();
        self.target.conditions.env.extend(variables);
        let result = work(self);
        self.target.conditions.env = usual;
        result
    }

    /// Does some work, and gives the edges that its [checks](Self::check) reached in the steps that
    /// were built with AFL++'s compilers. There are none if no step was, or on a system other than Linux.
    pub fn measured<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Edges) {
        self.coverage.start();
        let result = work(self);
        (result, self.coverage.finish())
    }

    /// Makes one attempt at a sample.
    ///
    /// An attempt that the machine disturbs is made again, and in the end skipped.
    pub fn check(&mut self, sample: Sample<'_>) -> Result<Verdict> {
        let ours = match sample.emit(self.target.language, &self.profile) {
            Ok(program) => program,
            Err(reason) => return Ok(Verdict::Skipped(reason)),
        };
        match retrying(|| self.attempt(sample, &ours)) {
            Err(trouble @ Error::Disturbed(_)) => Ok(Verdict::Skipped(trouble.to_string())),
            verdict => verdict,
        }
    }

    /// Tries a failure again, in a new driver process.
    pub fn repeats(&mut self, sample: Sample<'_>, signature: &Signature) -> Result<Repeats> {
        if let Some(driver) = &mut self.driver {
            driver.retire();
        }
        let (streak, most) =
            if signature.kind == Kind::Hang { (1, HANG_TRIES) } else { (STREAK, TRIES) };
        let mut hits = 0;
        for tries in 1..=most {
            let verdict = self.check(sample)?;
            hits += u32::from(matches!(verdict, Verdict::Fail(f) if f.signature == *signature));
            if hits > 0 && hits < tries {
                return Ok(Repeats::Sometimes);
            } else if hits == streak {
                return Ok(Repeats::Always);
            }
        }
        Ok(Repeats::Never)
    }

    fn attempt(&mut self, sample: Sample<'_>, ours: &[u8]) -> Result<Verdict> {
        let is_run = self.target.is_driver()
            || (self.comparison == Comparison::Made && sample.launch().is_some());
        let compile = |this: &mut Self| this.target.compile_with(sample, ours, &mut this.coverage);
        let Compiled { written, printed, stop } = self.timed(compile)?;
        self.printed = printed;
        let mut verdict = match stop {
            Some(verdict) => verdict,
            None if !is_run => Verdict::Pass,
            None => {
                let program = written.last().map_or(ours, |last| &last.bytes);
                match self.compare(sample, program, self.target.bindings)? {
                    Verdict::Fail(failure) => self.blame(sample, &written, failure)?,
                    verdict => verdict,
                }
            }
        };
        if let Some(backtrace) = self.tracer.as_mut().map(Tracer::take).transpose()?
            && let Verdict::Fail(failure) = &mut verdict
            && failure.signature.kind == Kind::Crash
        {
            failure.detail += &backtrace;
        }
        let is_spirv = self.target.language.is_spirv();
        self.unless_input_is_invalid(sample, is_spirv.then_some(ours), verdict)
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
        Api::Opencl => format!("rusticl (Debian 13: mesa-opencl-icd) or PoCL with SPIR-V: {why}"),
    }
}
