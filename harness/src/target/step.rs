//! One command of a target.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use regex::{Captures, Regex};
use rustix::process::Resource;
use serde::Deserialize;
use shadersmith::ir::Stage;

use crate::process::{self, Ending, Group, Limit, Log};

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\$?)\{([a-z_]+)\}").expect("a valid pattern"));

const PLACEHOLDERS: [&str; 6] = ["input", "output", "passes", "stage", "hlsl_stage", "dir"];

/// A `[[steps]]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    name: Option<String>,
    command: Vec<String>,
    /// The extension of `{output}`.
    output: Option<String>,
    /// A command that prints the tool's version.
    #[serde(default)]
    pub version: Vec<String>,
    /// How to get the tool.
    install: Option<String>,
}

/// What a step's placeholders stand for.
pub struct Values<'a> {
    pub input: &'a str,
    pub output: &'a str,
    pub passes: &'a [String],
    /// `None` for a user's module that is not a compute, vertex or fragment shader.
    pub stage: Option<Stage>,
}

/// What all of a target's commands run under.
#[derive(Clone, Debug)]
pub struct Conditions {
    /// The folder of the target's file.
    pub dir: PathBuf,
    pub env: BTreeMap<String, String>,
    pub timeout: Duration,
    /// When set, a command that is still running at this moment is stopped.
    pub deadline: Option<Instant>,
    /// The most memory that a command may take, in bytes.
    pub memory: Option<u64>,
}

impl Step {
    /// What findings call it: by default, its program's file name.
    pub fn name(&self) -> &str {
        let program = &self.command[0];
        self.name.as_deref().unwrap_or(program.rsplit('/').next().unwrap_or(program))
    }

    pub fn uses(&self, placeholder: &str) -> bool {
        self.command.iter().any(|argument| placeholders(argument).any(|name| name == placeholder))
    }

    /// The extension of the file that it writes. A step that writes none only checks its input.
    pub fn writes(&self) -> Option<&str> {
        self.uses("output").then(|| self.output.as_deref().unwrap_or("spv"))
    }

    /// Says what is wrong with it.
    pub fn validate(&self) -> Result<(), String> {
        if self.command.first().is_none_or(String::is_empty) {
            return Err("`command` needs a program".into());
        }
        for argument in &self.command {
            if let Some(name) = placeholders(argument).find(|name| !PLACEHOLDERS.contains(name)) {
                let known = PLACEHOLDERS.map(|name| format!("{{{name}}}")).join(", ");
                return Err(format!("`{{{name}}}` is not one of {known}"));
            }
            if argument.contains("{passes}") && argument != "{passes}" {
                return Err("`{passes}` must be a whole argument".into());
            }
        }
        match &self.output {
            _ if !self.uses("input") => Err("`command` has no `{input}`".into()),
            Some(_) if !self.uses("output") => Err("`command` has no `{output}`".into()),
            Some(text) if !is_extension(text) => {
                Err("`output` must be a file extension, such as `spv`".into())
            }
            _ => Ok(()),
        }
    }

    /// Prefixes `{dir}/` to each argument that names a file in `dir`, since steps run in a temporary
    /// folder.
    pub fn anchor(&mut self, dir: &Path) {
        let arguments = self.command.iter_mut().skip(1).chain(self.version.iter_mut().skip(1));
        for argument in
            arguments.filter(|word| !word.starts_with('/') && dir.join(word.as_str()).is_file())
        {
            argument.insert_str(0, "{dir}/");
        }
    }

    /// Names a program that it needs and says how to get it, unless all are installed.
    pub fn missing(&self, conditions: &Conditions) -> Option<String> {
        let mut programs = self.command.first().into_iter().chain(self.version.first());
        programs.find(|program| conditions.find(program).is_none()).map(|program| {
            let place = if program.contains('/') { "as an executable file" } else { "on PATH" };
            let how = self.install.as_ref().map_or(String::new(), |how| format!(" ({how})"));
            format!("`{}` {place}{how}", conditions.program(program))
        })
    }

    /// The files of the user's that it runs or reads.
    pub fn files(&self, conditions: &Conditions) -> Vec<PathBuf> {
        let anchored = self.command[1..].iter().filter_map(|word| word.strip_prefix("{dir}/"));
        anchored
            .map(|name| conditions.dir.join(name))
            .chain(conditions.find(&self.command[0]))
            .collect()
    }

    /// The command line that prints its version.
    pub fn version_command(&self, conditions: &Conditions) -> Vec<String> {
        let dir = conditions.dir.to_string_lossy();
        self.version.iter().map(|word| word.replace("{dir}", &dir)).collect()
    }

    /// Its command line.
    pub fn arguments(&self, conditions: &Conditions, values: &Values) -> Vec<String> {
        let (stage, hlsl_stage) = match values.stage {
            Some(Stage::Compute { .. }) => ("comp", "cs"),
            Some(Stage::Vertex) => ("vert", "vs"),
            Some(Stage::Fragment) => ("frag", "ps"),
            None => ("", ""),
        };
        let value = |found: &Captures| match &found[2] {
            _ if !found[1].is_empty() => found[0].to_owned(),
            "input" => values.input.into(),
            "output" => values.output.into(),
            "stage" => stage.into(),
            "hlsl_stage" => hlsl_stage.into(),
            _ => conditions.dir.display().to_string(),
        };
        let mut arguments = vec![conditions.program(&self.command[0])];
        for argument in &self.command[1..] {
            match argument.as_str() {
                "{passes}" => arguments.extend_from_slice(values.passes),
                _ => arguments.push(PLACEHOLDER.replace_all(argument, value).into_owned()),
            }
        }
        arguments
    }
}

pub fn is_extension(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric())
}

/// The names in braces, apart from a shell's `${name}`.
fn placeholders(argument: &str) -> impl Iterator<Item = &str> {
    let found = PLACEHOLDER.captures_iter(argument).map(|found| found.extract().1);
    found.filter_map(|[dollar, name]| dollar.is_empty().then_some(name))
}

impl Conditions {
    pub fn limit(&self) -> Limit {
        Limit { own_time: Some(self.timeout), deadline: self.deadline }
    }

    /// A program's name, or its path taken from the target's folder.
    fn program(&self, program: &str) -> String {
        let program =
            program.strip_prefix("{dir}").map_or(program.into(), |rest| format!(".{rest}"));
        if !program.contains('/') {
            return program;
        }
        self.dir.join(program).components().collect::<PathBuf>().display().to_string()
    }

    /// Where a program is, as a whole path, since commands run in a folder of their own.
    pub fn find(&self, program: &str) -> Option<PathBuf> {
        let path = self.env.get("PATH").map(Into::into).or_else(|| std::env::var_os("PATH"));
        let found = which::which_in(self.program(program), path, &self.dir).ok()?;
        std::path::absolute(found).ok()
    }

    /// Runs a command in `folder`. Gives how it ended, and what it printed.
    pub fn run(&self, arguments: &[String], folder: &Path) -> crate::Result<(Ending, String)> {
        self.run_with(arguments, folder, &[])
    }

    /// As [`Self::run`], with more environment variables.
    pub fn run_with(
        &self,
        arguments: &[String],
        folder: &Path,
        variables: &[(&str, String)],
    ) -> crate::Result<(Ending, String)> {
        let mut command = Command::new(self.find(&arguments[0]).unwrap_or((&arguments[0]).into()));
        command.args(&arguments[1..]).current_dir(folder).stdin(Stdio::null());
        command.env("TMPDIR", folder).env("NO_COLOR", "1").envs(&self.env);
        command.envs(variables.iter().cloned());
        if let Some(bytes) = self.memory {
            process::lower_limit(&mut command, Resource::Data, bytes);
        }
        let log = Log::new()?;
        let ending = Group::spawn(command, &log, &log)?.wait(self.limit())?;
        Ok((ending.undisturbed()?, log.take()?.replace(&format!("{}/", folder.display()), "")))
    }
}
