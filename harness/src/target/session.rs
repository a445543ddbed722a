//! Checking cases against a target, and deciding whom a failure accuses.

use std::path::Path;
use std::time::{Duration, Instant};

use shadersmith::check::{Failure, Kind, Signature};
use shadersmith::interpret::Run;
use shadersmith::ir::{Case, Outputs, Profile};

use super::pipeline::{Compiled, TIME_LIMIT, temporary_folder};
use super::{Error, Language, Target, message, needs};
use crate::runner::{Api, Bindings, Outcome, Runner};

/// A failure that comes this many times in a row is taken to come always.
const STREAK: u32 = 5;
/// The same for a hang, each of which costs the whole time limit.
const HANG_STREAK: u32 = 2;
/// A failure with one chance in three comes within this many tries 99 times in 100.
const TRIES: u32 = 12;

/// The outcome of one attempt at one case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Nothing went wrong.
    Pass,
    /// The case says nothing about the compiler, for this reason. Reasons are fit to be counted.
    Skipped(String),
    /// A compiler is at fault.
    Fail(Failure),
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
    /// The runner, or why results are not compared.
    runner: Result<Runner, String>,
    outside: Duration,
}

impl Session {
    /// Finds the target's tools and starts its runner, on a software device unless one is named.
    ///
    /// A target with steps of its own carries on without a driver, and compares no results.
    pub fn start(target: Target, device: Option<&str>) -> Result<Self, Error> {
        let mut needs = target.missing_tools();
        let runner = match target.runner.map(|api| target.start_runner(api, device)) {
            None => Err("the target has no runner".into()),
            Some(Ok(runner)) => Ok(runner),
            Some(Err(need)) => {
                needs.extend((target.steps.is_empty() || device.is_some()).then(|| need.clone()));
                Err(format!("running them needs {need}"))
            }
        };
        if !needs.is_empty() {
            return Err(Error::Missing { target: target.name, needs });
        }
        let mut profile = target.profile;
        if let Ok(runner) = &runner {
            profile.features &= runner.device().features;
        }
        Ok(Self { target, profile, runner, outside: Duration::ZERO })
    }

    /// The target.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// What cases may use: the target's profile, narrowed to the device.
    pub fn profile(&self) -> Profile {
        self.profile
    }

    /// Whether compiled programs are run, so that wrong code can be found.
    pub fn compares_results(&self) -> bool {
        self.runner.is_ok()
    }

    /// Why results are not compared, if they are not.
    pub fn why_not_compared(&self) -> Option<&str> {
        self.runner.as_ref().err().map(String::as_str)
    }

    /// The passes for a case with this seed; none if the target lists none.
    pub fn draw_passes(&self, seed: u64) -> Vec<String> {
        self.target.passes.draw(seed)
    }

    /// The same passes with each group, such as `-O`, spelled out.
    pub fn expand_passes(&self, passes: &[String]) -> Vec<String> {
        self.target.passes.expand(passes)
    }

    /// A line for each tool that tells its version, and one for the driver.
    pub fn versions(&self) -> Vec<String> {
        let conditions = &self.target.conditions;
        let steps = self.target.steps.iter().filter(|step| !step.version.is_empty());
        let tools = steps.filter_map(|step| {
            let folder = temporary_folder().ok()?;
            let (_, printed) =
                conditions.run(&step.version_command(conditions), folder.path()).ok()?;
            let excerpt = message::excerpt(printed.trim());
            Some(format!("{}: {}", step.name(), excerpt.lines().next()?))
        });
        let driver = self.runner.iter().map(|runner| {
            let device = runner.device();
            format!("{}: {}, on {}", runner.api(), device.driver, device.name)
        });
        tools.chain(driver).collect()
    }

    /// The compiler's own commands for a case that is saved, in the target's language, as `file_name`.
    pub fn commands(&self, case: &Case, file_name: &str) -> Vec<Vec<String>> {
        let env = &self.target.conditions.env;
        let settings = env.iter().map(|(name, value)| format!("{name}={value}"));
        let prefix: Vec<_> =
            (!env.is_empty()).then(|| "env".into()).into_iter().chain(settings).collect();
        let plan = self.target.plan(case, file_name, Path::new(""));
        plan.into_iter().map(|planned| [prefix.clone(), planned.arguments].concat()).collect()
    }

    /// How long compilers and the driver have taken so far.
    pub fn outside_time(&self) -> Duration {
        self.outside
    }

    /// Compiles and runs a valid case, and gives what it computed.
    pub fn run(&mut self, case: &Case) -> Result<Outputs, Error> {
        let program = self.emit(case).map_err(Error::NotRun)?;
        let program = self.compile(case, program)?.program.map_err(Box::new)?;
        match self.execute(case, &program, self.target.bindings)? {
            Ok(outputs) => Ok(outputs),
            Err(Stop::Skipped(reason)) => Err(Error::NotRun(reason)),
            Err(Stop::Failed(failure)) => Err(Box::new(failure).into()),
        }
    }

    /// Makes one attempt at a valid case, whose results should be `expected`.
    pub fn check(&mut self, case: &Case, expected: &Run) -> Result<Verdict, Error> {
        let ours = match self.emit(case) {
            Ok(program) => program,
            Err(reason) => return Ok(Verdict::Skipped(reason)),
        };
        let Compiled { program, printed } = self.compile(case, ours.clone())?;
        let verdict = match program {
            Err(failure) => Verdict::Fail(failure),
            Ok(_) if !self.compares_results() => Verdict::Pass,
            Ok(program) => match self.compare(case, &program, self.target.bindings, expected)? {
                Verdict::Fail(failure) => self.blame(case, &program, expected, failure)?,
                verdict => verdict,
            },
        };
        let Verdict::Fail(failure) = &verdict else { return Ok(verdict) };
        if let Some(line) = self.ignored_line(&[&printed, &failure.detail]) {
            return Ok(Verdict::Skipped(format!("ignored: {}", message::symptom(line))));
        }
        self.unless_ours_is_invalid(case, self.target.language, &ours, verdict)
    }

    /// Tries a failure again, in a new driver process.
    pub fn repeats(&mut self, case: &Case, expected: &Run, signature: &Signature) -> Repeats {
        if let Ok(runner) = &mut self.runner {
            runner.retire();
        }
        let streak = if signature.kind == Kind::Hang { HANG_STREAK } else { STREAK };
        let mut hits = 0;
        for tries in 1..=TRIES {
            let verdict = self.check(case, expected);
            hits += u32::from(matches!(verdict, Ok(Verdict::Fail(f)) if f.signature == *signature));
            match hits {
                0 => {}
                _ if hits < tries => return Repeats::Sometimes,
                _ if hits == streak => return Repeats::Always,
                _ => {}
            }
        }
        Repeats::Never
    }

    /// A step after the first that miscompiles the case even as shadersmith itself writes it.
    pub fn later_culprit(&mut self, case: &Case, expected: &Run) -> Result<Option<String>, Error> {
        for (name, tail) in self.target.clone().tails() {
            let Ok(ours) = tail.language.emit(case, &self.profile) else { continue };
            if let Ok(program) = tail.compile(case, ours)?.program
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
    fn blame(
        &mut self,
        case: &Case,
        program: &[u8],
        expected: &Run,
        mut failure: Failure,
    ) -> Result<Verdict, Error> {
        let mut authors = self.target.steps.iter().filter(|step| step.writes().is_some());
        let first = authors.clone().next().map(|step| step.name().to_owned());
        let last = authors.next_back().map(|step| step.name().to_owned());
        let (Some(api), Some(last)) = (self.target.runner, last) else {
            return Ok(Verdict::Fail(failure));
        };
        if api == Api::Vulkan
            && let Some(objection) = self.timed(|this| this.target.objection(case, program))?
        {
            let detail = format!("spirv-val refused what {last} wrote\n{objection}");
            let symptom = message::refusal(&objection);
            return Ok(Verdict::Fail(self.target.failure(
                Kind::Invalid,
                Some(&last),
                &symptom,
                &detail,
            )));
        }
        let untouched = match Language::of(api).emit(case, &self.profile) {
            Ok(untouched) => untouched,
            Err(error) => return Ok(Verdict::Skipped(error.to_string())),
        };
        match self.compare(case, &untouched, Bindings::Numbers, expected)? {
            Verdict::Fail(mut failure) => {
                failure.signature.target = api.to_string();
                self.unless_ours_is_invalid(
                    case,
                    Language::of(api),
                    &untouched,
                    Verdict::Fail(failure),
                )
            }
            Verdict::Pass => {
                let signature = &mut failure.signature;
                (signature.kind, signature.pass) = match (signature.kind, api) {
                    (Kind::Miscompile, _) => (Kind::Miscompile, first),
                    // Nothing but the driver vouches for a tool's GLSL.
                    (Kind::Rejected, Api::Opengl) => (Kind::Invalid, Some(last)),
                    // No valid program should stop a driver, whoever wrote it.
                    (kind, _) => (kind, Some(api.to_string())),
                };
                failure.detail += "\nThe same driver runs the untouched program correctly.";
                Ok(Verdict::Fail(failure))
            }
            skipped => Ok(skipped),
        }
    }

    /// Withdraws a failure if the program that we wrote is not valid.
    fn unless_ours_is_invalid(
        &mut self,
        case: &Case,
        language: Language,
        ours: &[u8],
        verdict: Verdict,
    ) -> Result<Verdict, Error> {
        if language == Language::Spirv
            && let Some(objection) = self.timed(|this| this.target.objection(case, ours))?
        {
            let symptom = message::refusal(&objection);
            return Ok(Verdict::Skipped(format!("shadersmith wrote invalid SPIR-V: {symptom}")));
        }
        Ok(verdict)
    }

    fn ignored_line<'a>(&self, texts: &[&'a str]) -> Option<&'a str> {
        let mut lines = texts.iter().flat_map(|text| text.lines());
        lines.find(|line| self.target.ignore.iter().any(|pattern| pattern.is_match(line)))
    }

    /// The case in the target's language, or why the target cannot take it.
    fn emit(&self, case: &Case) -> Result<Vec<u8>, String> {
        match needs::lacking(case, &self.profile) {
            Some(what) => Err(format!("the target lacks {what}")),
            None => {
                self.target.language.emit(case, &self.profile).map_err(|error| error.to_string())
            }
        }
    }

    fn compile(&mut self, case: &Case, program: Vec<u8>) -> Result<Compiled, Error> {
        let Target { name, passes, .. } = &self.target;
        // A case's passes become arguments, so only those that the target lists get through.
        if !passes.is_empty()
            && let Some(pass) = case.passes.iter().find(|pass| !passes.contains(pass))
        {
            return Err(Error::UnknownPass { target: name.clone(), pass: pass.clone() });
        }
        self.timed(|this| this.target.compile(case, program))
    }

    fn compare(
        &mut self,
        case: &Case,
        program: &[u8],
        bindings: Bindings,
        expected: &Run,
    ) -> Result<Verdict, Error> {
        Ok(match self.execute(case, program, bindings)?.map(|actual| expected.compare(&actual)) {
            Ok(Ok(())) => Verdict::Pass,
            Ok(Err(difference)) => {
                let detail = difference.to_string();
                Verdict::Fail(self.target.failure(Kind::Miscompile, None, "wrong result", &detail))
            }
            Err(Stop::Skipped(reason)) => Verdict::Skipped(reason),
            Err(Stop::Failed(failure)) => Verdict::Fail(failure),
        })
    }

    fn execute(
        &mut self,
        case: &Case,
        program: &[u8],
        bindings: Bindings,
    ) -> Result<Result<Outputs, Stop>, Error> {
        let outcome = self.timed(|this| match &mut this.runner {
            Ok(runner) => runner.run(case, program, bindings),
            Err(reason) => Ok(Outcome::Unsupported(reason.clone())),
        })?;
        let (kind, symptom, detail) = match outcome {
            Outcome::Ran(outputs) => return Ok(Ok(outputs)),
            Outcome::Unsupported(reason) => return Ok(Err(Stop::Skipped(reason))),
            Outcome::Hung => (Kind::Hang, TIME_LIMIT.into(), self.target.overdue()),
            Outcome::Refused(log) => {
                (Kind::Rejected, message::refusal(&log), format!("refused the program\n{log}"))
            }
            Outcome::Died(status, log) => {
                let symptom = message::crash(status, &log).unwrap_or(status.to_string());
                (Kind::Crash, symptom, format!("crashed ({status})\n{log}"))
            }
        };
        Ok(Err(Stop::Failed(self.target.failure(
            kind,
            None,
            &symptom,
            &format!("the driver {detail}"),
        ))))
    }

    fn timed<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let start = Instant::now();
        let result = work(self);
        self.outside += start.elapsed();
        result
    }
}

/// Why a driver gave no results.
enum Stop {
    Skipped(String),
    Failed(Failure),
}
