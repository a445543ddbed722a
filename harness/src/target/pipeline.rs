//! Taking a program through a target's steps.

use std::io;
use std::path::Path;
use std::process::ExitStatus;

use rspirv::spirv::{MAGIC_NUMBER, Op};
use shadersmith::check::Kind;
use shadersmith::ir::Stage;

use super::Target;
use super::step::{Step, Values};
use crate::coverage::Coverage;
use crate::process::Ending;
use crate::{Error, Result, Sample, Verdict, message};

/// How shells, `env` and the dynamic linker say that a program is missing or cannot be run.
const NOT_RUN: [i32; 2] = [126, 127];

/// With less room than this on the disk, a step may have failed for want of it.
const LEAST_ROOM: u64 = 1 << 20;

/// A step, ready to run.
pub(super) struct Planned<'a> {
    step: &'a Step,
    pub arguments: Vec<String>,
    output: Option<String>,
}

/// A file that a step wrote.
pub(crate) struct Written {
    pub step: String,
    /// What the step's command calls it, without the folder.
    pub name: String,
    pub is_spirv: bool,
    pub bytes: Vec<u8>,
}

/// What came of taking a program through the steps.
#[derive(Default)]
pub(crate) struct Compiled {
    pub written: Vec<Written>,
    /// What the steps that succeeded printed.
    pub printed: String,
    /// The verdict on the step that failed, or the reason why none was run.
    pub stop: Option<Verdict>,
}

impl Compiled {
    fn skipped(reason: String) -> Self {
        Self { stop: Some(Verdict::Skipped(reason)), ..Self::default() }
    }
}

impl Target {
    /// Each step, with its command line and the file that it writes. Outputs go in `folder`.
    pub(super) fn plan(
        &self,
        stage: Option<Stage>,
        passes: &[String],
        input: &str,
        folder: &Path,
    ) -> Vec<Planned<'_>> {
        let (mut plan, mut input) = (Vec::new(), input.to_owned());
        for (step, number) in self.steps.iter().zip(1..) {
            let name = |extension| folder.join(format!("step{number}.{extension}"));
            let output = step.writes().map(|extension| name(extension).display().to_string());
            let values = Values {
                input: &input,
                output: output.as_deref().unwrap_or_default(),
                passes,
                stage,
            };
            let arguments = step.arguments(&self.conditions, &values);
            input = output.clone().unwrap_or(input);
            plan.push(Planned { step, arguments, output });
        }
        plan
    }

    /// Runs the steps on `program`, in a folder that is removed afterwards.
    pub(crate) fn compile(&self, sample: Sample<'_>, program: &[u8]) -> Result<Compiled> {
        self.compile_with(sample, program, &mut Coverage::default())
    }

    /// As [`Self::compile`], and lets `coverage` measure each step.
    pub(crate) fn compile_with(
        &self,
        sample: Sample<'_>,
        program: &[u8],
        coverage: &mut Coverage,
    ) -> Result<Compiled> {
        // A case's passes become arguments, so only those that the target lists get through.
        if !self.passes.is_empty()
            && let Some(pass) = sample.passes.iter().find(|pass| !self.passes.contains(pass))
        {
            return Err(Error::UnknownPass { target: self.name.clone(), pass: pass.clone() });
        }
        if let Some(pass) = sample.passes.iter().find(|pass| self.passes.is_lacking(pass)) {
            return Ok(Compiled::skipped(format!("the installed compiler lacks {pass}")));
        }
        let (mut compiled, stage) = (Compiled::default(), sample.stage());
        if self.is_driver() {
            return Ok(compiled);
        }
        let takes_stage = |step: &Step| step.uses("stage") || step.uses("hlsl_stage");
        if stage.is_none() && self.steps.iter().any(takes_stage) {
            return Ok(Compiled::skipped("the target's commands lack its stage".into()));
        }
        let folder = temporary_folder()?;
        let input = folder.path().join(format!("input.{}", self.language.extension()));
        std::fs::write(&input, program)?;
        let plan = self.plan(stage, sample.passes, &input.to_string_lossy(), folder.path());
        for (index, planned) in plan.into_iter().enumerate() {
            let name = planned.step.name();
            let (ending, printed) = coverage.step(index, |variables| {
                self.conditions.run_with(&planned.arguments, folder.path(), variables)
            })?;
            let verdict = match ending {
                Ending::Hung => self.hang(Some(name), name),
                // UBSan by default reports and carries on, so the step may even succeed.
                Ending::Exited(status)
                    if !status.success() || message::is_sanitizer_report(&printed) =>
                {
                    let author = compiled.written.last().map(|last| last.step.as_str());
                    self.judge_exit(name, author, status, &printed)?
                }
                Ending::Exited(_) if let Some(alarm) = self.alarm(Some(name), name, &printed) => {
                    alarm
                }
                Ending::Exited(_) => match planned.output.as_deref().map(read_output) {
                    None => continue,
                    Some(Ok(bytes)) => {
                        let is_spirv = planned.step.writes() == Some("spv");
                        let path = Path::new(planned.output.as_deref().unwrap_or_default());
                        let file = path.file_name().unwrap_or_default().display().to_string();
                        compiled.written.push(Written {
                            step: name.into(),
                            name: file,
                            is_spirv,
                            bytes,
                        });
                        compiled.printed += &printed;
                        continue;
                    }
                    Some(Err(flaw)) => {
                        let detail = format!("{name} succeeded, with {flaw}\n{printed}");
                        Verdict::Fail(self.failure(Kind::Invalid, Some(name), flaw, &detail))
                    }
                },
            };
            ensure_no_shortage(&printed, folder.path())?;
            return Ok(Compiled { stop: Some(verdict), ..compiled });
        }
        Ok(compiled)
    }

    /// The verdict on a step that failed. `author` is the step that wrote its input, or `None` if
    /// shadersmith did.
    fn judge_exit(
        &self,
        step: &str,
        author: Option<&str>,
        status: ExitStatus,
        printed: &str,
    ) -> Result<Verdict> {
        if status.code().is_some_and(|code| NOT_RUN.contains(&code)) {
            return Err(Error::BrokenStep {
                step: step.into(),
                printed: message::excerpt(printed),
            });
        }
        Ok(match (message::crash(status, printed), author) {
            (Some(_), _) => self.crash(Some(step), step, status, printed),
            (None, None) => {
                let headline = format!("{step} refused the program");
                self.refusal(Kind::Rejected, Some(step), &headline, printed)
            }
            (None, Some(author)) => {
                let headline = format!("{step} refused what {author} wrote");
                self.refusal(Kind::Invalid, Some(author), &headline, printed)
            }
        })
    }

    /// For each step that writes a language which shadersmith can emit, a target made of only the
    /// steps after it, shortest first. Each comes with the name of its first step that writes a
    /// file, and is left out if it has no such step.
    pub(crate) fn tails(&self) -> impl Iterator<Item = (&str, Self)> {
        self.steps.iter().enumerate().rev().filter_map(|(index, step)| {
            let (language, rest) =
                (self.language.compiled_to(step.writes()?)?, &self.steps[index + 1..]);
            let author = rest.iter().find(|step| step.writes().is_some())?;
            Some((author.name(), Self { language, steps: rest.to_vec(), ..self.clone() }))
        })
    }
}

/// Fails if a step may have failed because the machine ran out of something.
fn ensure_no_shortage(printed: &str, folder: &Path) -> Result<()> {
    if let Some(shortage) = message::shortage(printed) {
        return Err(Error::Disturbed(shortage.into()));
    }
    // A compiler that does not check its writes leaves half a file, and says nothing.
    let disk = rustix::fs::statvfs(folder).map_err(io::Error::from)?;
    if disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < LEAST_ROOM {
        return Err(io::Error::from(io::ErrorKind::StorageFull).into());
    }
    Ok(())
}

pub(super) fn temporary_folder() -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix("shadersmith-").tempdir()
}

/// A step's output, or what is plainly wrong with it.
fn read_output(path: &str) -> std::result::Result<Vec<u8>, &'static str> {
    let bytes = Path::new(path).is_file().then(|| std::fs::read(path).ok()).flatten();
    let bytes = bytes.filter(|bytes| !bytes.is_empty()).ok_or("no output")?;
    if path.ends_with(".spv") && !is_spirv(&bytes) {
        return Err("output that is not SPIR-V");
    }
    Ok(bytes)
}

/// Whether this is a header followed by whole instructions, with an entry point among them.
fn is_spirv(bytes: &[u8]) -> bool {
    let Ok(words) = ash::util::read_spv(&mut io::Cursor::new(bytes)) else { return false };
    let [MAGIC_NUMBER, _, _, _, _, instructions @ ..] = &words[..] else { return false };
    let (mut rest, mut has_entry) = (instructions, false);
    while let Some(first) = rest.first() {
        has_entry |= first & 0xffff == Op::EntryPoint as u32;
        match rest.get((first >> 16) as usize..) {
            Some(after) if after.len() < rest.len() => rest = after,
            _ => return false,
        }
    }
    has_entry
}
