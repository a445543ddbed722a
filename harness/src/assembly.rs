//! `spirv-as` and `spirv-dis`, which turn SPIR-V assembly into a module and back.

use std::fs;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::process::{Group, Limit, Log};
use crate::{Error, Result, message, retrying};

/// What a tool wrote, or else what it has against its input.
pub type Conversion = std::result::Result<Vec<u8>, String>;

/// The module that a text stands for in an environment such as `spv1.3`. Numeric ids are kept.
pub fn assemble(text: &str, environment: &str) -> Result<Conversion> {
    convert("spirv-as", &["--preserve-numeric-ids", "--target-env", environment], text.as_bytes())
}

/// A module as text.
pub fn disassemble(module: &[u8]) -> Result<Conversion> {
    convert("spirv-dis", &[], module)
}

fn convert(tool: &str, flags: &[&str], input: &[u8]) -> Result<Conversion> {
    let program = which::which(tool).map_err(|_| Error::BrokenStep {
        step: tool.into(),
        printed: "it is not on PATH; it comes with the `spirv-tools` package".into(),
    })?;
    retrying(|| {
        let (folder, log) = (TempDir::with_prefix("shadersmith-")?, Log::new()?);
        let (from, to) = (folder.path().join("input"), folder.path().join("output"));
        fs::write(&from, input)?;
        let mut command = Command::new(&program);
        command.args(flags).arg(from).arg("-o").arg(&to).stdin(Stdio::null());
        let ending = Group::spawn(command, &log, &log)?.wait(Limit::default())?.undisturbed()?;
        if ending.status().is_some_and(|status| status.success()) {
            Ok(Ok(fs::read(to)?))
        } else {
            Ok(Err(message::excerpt(&log.take()?)))
        }
    })
}
