//! Taking a program through a target's steps.

use std::io;
use std::path::Path;

use rspirv::spirv::{MAGIC_NUMBER, Op};
use shadersmith::check::{Failure, Kind, Signature};
use shadersmith::ir::Case;

use super::step::{Step, Values};
use super::{Error, Language, Target, message};

/// The symptom of every hang.
pub const TIME_LIMIT: &str = "time limit";

/// How shells, `env` and the dynamic linker say that a program is missing or cannot be run.
const NOT_RUN: [i32; 2] = [126, 127];

/// What came of a target's steps.
pub struct Compiled {
    /// The last file written.
    pub program: Result<Vec<u8>, Failure>,
    /// All that the steps printed.
    pub printed: String,
}

impl Target {
    pub(super) fn failure(
        &self,
        kind: Kind,
        pass: Option<&str>,
        symptom: &str,
        detail: &str,
    ) -> Failure {
        let (target, pass) = (self.name.clone(), pass.map(Into::into));
        let signature = Signature { kind, target, pass, symptom: symptom.into() };
        Failure { signature, detail: message::excerpt(detail) }
    }

    /// Each step, with its command line and the file that it writes. Outputs go in `folder`.
    pub(super) fn plan(&self, case: &Case, input: &str, folder: &Path) -> Vec<Planned<'_>> {
        let mut input = input.to_owned();
        let plan = |(step, number): (_, u32)| {
            let name = |extension| folder.join(format!("step{number}.{extension}"));
            let output = Step::writes(step).map(|extension| name(extension).display().to_string());
            let values = Values {
                input: &input,
                output: output.as_deref().unwrap_or_default(),
                passes: &case.passes,
                stage: case.module.stage,
            };
            let arguments = step.arguments(&self.conditions, &values);
            input = output.clone().unwrap_or(input.clone());
            Planned { step, arguments, output }
        };
        self.steps.iter().zip(1..).map(plan).collect()
    }

    /// Runs the steps on `program`, in a folder that is removed afterwards.
    pub(super) fn compile(&self, case: &Case, mut program: Vec<u8>) -> Result<Compiled, Error> {
        let mut all = String::new();
        if self.steps.is_empty() {
            return Ok(Compiled { program: Ok(program), printed: all });
        }
        let folder = temporary_folder()?;
        let input = folder.path().join(format!("input.{}", self.language.extension()));
        std::fs::write(&input, &program)?;
        // A later step that refuses its input accuses the step that wrote it.
        let mut author = None;
        for Planned { step, arguments, output } in
            self.plan(case, &input.to_string_lossy(), folder.path())
        {
            let (status, printed) = self.conditions.run(&arguments, folder.path())?;
            all += &printed;
            let name = step.name();
            let (kind, pass, symptom, what) = match status {
                None => (Kind::Hang, name, TIME_LIMIT.into(), self.overdue()),
                Some(status) if status.success() => {
                    let Some(output) = output else { continue };
                    match read_output(&output) {
                        Ok(bytes) => {
                            (program, author) = (bytes, Some(name));
                            continue;
                        }
                        Err(flaw) => {
                            (Kind::Invalid, name, flaw.into(), format!("succeeded, with {flaw}"))
                        }
                    }
                }
                Some(status) if status.code().is_some_and(|code| NOT_RUN.contains(&code)) => {
                    let (step, printed) = (name.into(), message::excerpt(&printed));
                    return Err(Error::BrokenStep { step, printed });
                }
                Some(status) => match (message::crash(status, &printed), author) {
                    (Some(symptom), _) => {
                        (Kind::Crash, name, symptom, format!("crashed ({status})"))
                    }
                    (None, None) => (
                        Kind::Rejected,
                        name,
                        message::refusal(&printed),
                        "refused the program".into(),
                    ),
                    (None, Some(author)) => {
                        let what = format!("refused what {author} wrote");
                        (Kind::Invalid, author, message::refusal(&printed), what)
                    }
                },
            };
            let failure =
                self.failure(kind, Some(pass), &symptom, &format!("{name} {what}\n{printed}"));
            return Ok(Compiled { program: Err(failure), printed: all });
        }
        Ok(Compiled { program: Ok(program), printed: all })
    }

    /// What is left of it after each step that writes a language of ours, shortest first, if a
    /// later step writes too. Each comes with the name of its own first such step.
    pub(super) fn tails(&self) -> impl Iterator<Item = (&str, Self)> {
        self.steps.iter().enumerate().rev().filter_map(|(index, step)| {
            let (language, rest) =
                (Language::of_extension(step.writes()?)?, &self.steps[index + 1..]);
            let author = rest.iter().find(|step| step.writes().is_some())?;
            Some((author.name(), Self { language, steps: rest.to_vec(), ..self.clone() }))
        })
    }

    /// Cuts the time limit to a tenth.
    pub fn hurry(&mut self) {
        self.conditions.timeout /= 10;
    }

    pub(super) fn overdue(&self) -> String {
        format!("did not finish within {}", humantime::format_duration(self.conditions.timeout))
    }

    /// What spirv-val says against a module, if it is installed and has anything to say.
    pub(super) fn objection(&self, case: &Case, module: &[u8]) -> io::Result<Option<String>> {
        let step = Step::spirv_val();
        if step.missing(&self.conditions).is_some() {
            return Ok(None);
        }
        let folder = temporary_folder()?;
        std::fs::write(folder.path().join("input.spv"), module)?;
        let values =
            Values { input: "input.spv", output: "", passes: &[], stage: case.module.stage };
        let arguments = step.arguments(&self.conditions, &values);
        let (status, printed) = self.conditions.run(&arguments, folder.path())?;
        Ok((status.and_then(|status| status.code()) == Some(1)).then_some(printed))
    }
}

/// A step, ready to run.
pub struct Planned<'a> {
    step: &'a Step,
    pub arguments: Vec<String>,
    output: Option<String>,
}

pub fn temporary_folder() -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix("shadersmith-").tempdir()
}

/// A step's output, or what is plainly wrong with it.
fn read_output(path: &str) -> Result<Vec<u8>, &'static str> {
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
