//! Outside compilers: the files that describe them, and the commands that run them.
//!
//! `docs/targets.md` gives the file format.

mod file;
mod language;
mod modules;
mod passes;
mod pipeline;
mod step;
mod switches;
mod verdict;

use std::path::{Path, PathBuf};

use regex::Regex;
use shadersmith::check::{Kind, Signature};
use shadersmith::ir::analysis::Usage;
use shadersmith::ir::{Case, Profile, Spelling, Stage};
use shadersmith::launch::Bindings;

use crate::{Error, RunnerKind, Validator, message};
use file::Pattern;
pub use language::Language;
use modules::Modules;
use passes::Passes;
pub(crate) use pipeline::{Compiled, Written};
use step::{Conditions, Step};
use switches::Switches;
pub use verdict::Verdict;

/// An outside compiler, and how to give it a program and run what it makes.
#[derive(Clone, Debug)]
pub struct Target {
    /// What findings call it.
    pub name: String,
    /// One line on what it tests.
    pub description: String,
    /// What it reads.
    pub language: Language,
    /// What it supports, before a device narrows that.
    pub profile: Profile,
    /// The text of its file.
    pub source: String,
    /// Where its file is, unless it is a preset.
    pub path: Option<PathBuf>,
    pub(crate) runner: RunnerKind,
    pub(crate) bindings: Bindings,
    pub(crate) steps: Vec<Step>,
    pub(crate) passes: Passes,
    pub(crate) conditions: Conditions,
    pub(crate) switches: Option<Switches>,
    ignore: Vec<Regex>,
    alarms: Vec<Pattern>,
    modules: Modules,
}

impl Target {
    /// The passes for a case with this seed; none if the target lists none.
    pub fn draw_passes(&self, seed: u64) -> Vec<String> {
        self.passes.draw(seed)
    }

    /// A list of passes that is like `old`, or else a new one. [`Self::draw_passes`] could give it too.
    pub fn vary_passes(&self, old: &[String], seed: u64) -> Vec<String> {
        self.passes.vary(old, seed)
    }

    /// Whether a pass keeps the meaning of this case, as far as the target's file says.
    pub fn pass_suits(&self, pass: &str, case: &Case) -> bool {
        let conflicts = self.passes.conflicts(pass);
        if conflicts.is_empty() {
            return true;
        }
        let mut used = Usage::of(&case.module).features();
        used.extend(case.module.all_spellings().iter().filter_map(Spelling::needs));
        conflicts.is_disjoint(used)
    }

    /// The passes for a module whose user names none: the first group, such as `-O`.
    pub fn usual_passes(&self) -> Vec<String> {
        self.passes.usual()
    }

    /// Adds passes that the user has typed to those that the target allows. Unlike a stored case's
    /// passes, they can be trusted. Gives them as the compiler spells them.
    pub fn admit_passes(&mut self, named: &[String]) -> crate::Result<Vec<String>> {
        if self.passes.is_empty() && !named.is_empty() {
            let (target, problem) = (self.name.clone(), "it takes no passes".into());
            return Err(Error::Unsuitable { target, problem });
        }
        Ok(named.iter().map(|pass| self.passes.admit(pass)).collect())
    }

    /// The last of a failure's passes, which is the guilty one. There is none for the crash of a step
    /// that is given no passes, such as a validator.
    pub fn guilty_pass<'a>(
        &self,
        passes: &'a [String],
        signature: &Signature,
    ) -> Option<&'a String> {
        let is_named = |step: &&Step| signature.pass.as_deref() == Some(step.name());
        let may_be_guilty = signature.kind != Kind::Crash
            || self.steps.iter().filter(is_named).any(|step| step.uses("passes"));
        passes.last().filter(|_| may_be_guilty)
    }

    /// Whether it has no steps, so that what it tests is the compiler inside a driver.
    pub fn is_driver(&self) -> bool {
        self.steps.is_empty()
    }

    /// The same passes with each group, such as `-O`, spelled out.
    pub fn expand_passes(&self, passes: &[String]) -> Vec<String> {
        self.passes.expand(passes)
    }

    /// The compiler's own commands for a program that is saved, in the target's language, as `file_name`.
    pub fn commands(
        &self,
        stage: Option<Stage>,
        passes: &[String],
        file_name: &str,
    ) -> Vec<Vec<String>> {
        let settings = self.conditions.env.iter().map(|(name, value)| format!("{name}={value}"));
        let mut prefix: Vec<_> = settings.collect();
        if !prefix.is_empty() {
            prefix.insert(0, "env".into());
        }
        let plan = self.plan(stage, passes, file_name, Path::new(""));
        plan.into_iter().map(|planned| [prefix.clone(), planned.arguments].concat()).collect()
    }

    /// Its own file, and the programs and scripts that its steps name.
    pub fn files(&self) -> Vec<PathBuf> {
        let named = self.steps.iter().flat_map(|step| step.files(&self.conditions));
        named.chain(self.path.clone()).collect()
    }

    /// Each tool that it needs and this machine lacks, and how to get it.
    pub(crate) fn missing_tools(&self) -> Vec<String> {
        let mut missing: Vec<_> =
            self.steps.iter().filter_map(|step| step.missing(&self.conditions)).collect();
        missing.dedup();
        missing
    }

    /// A line for each tool that tells its version, starting with the name of its step.
    pub(crate) fn tool_versions(&self) -> crate::Result<Vec<String>> {
        let mut lines = Vec::new();
        for step in self.steps.iter().filter(|step| !step.version.is_empty()) {
            let folder = pipeline::temporary_folder()?;
            let command = step.version_command(&self.conditions);
            let (_, printed) = self.conditions.run(&command, folder.path())?;
            if let Some(line) = message::excerpt(printed.trim()).lines().next() {
                lines.push(format!("{}: {line}", step.name()));
            }
        }
        Ok(lines)
    }

    /// Asks the installed compiler which of the optional passes it has.
    pub(crate) fn find_optional_passes(&mut self) -> crate::Result<()> {
        if self.passes.has_optional() {
            let folder = pipeline::temporary_folder()?;
            let dir = self.conditions.dir.to_string_lossy();
            let help = self.passes.help.iter().map(|word| word.replace("{dir}", &dir));
            let (_, printed) = self.conditions.run(&help.collect::<Vec<_>>(), folder.path())?;
            self.passes.adopt_optional(&printed);
        }
        Ok(())
    }

    /// The `spirv-val` that its steps would find.
    pub fn validator(&self) -> Option<Validator> {
        let program = self.conditions.find("spirv-val")?;
        Some(Validator { program, flags: Validator::flags_for(self.language) })
    }

    /// What `spirv-val` says against a module, if it is installed and has anything to say.
    pub fn objection(&self, module: &[u8]) -> crate::Result<Option<String>> {
        let Some(validator) = self.validator() else { return Ok(None) };
        let objection = validator.objection(module)?;
        // A `spirv-val` that crashes has not judged the module.
        Ok(objection.filter(|printed| printed.contains("error")))
    }
}
