//! `spirv-val`, the judge of whether a SPIR-V module is valid.

use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use crate::process::{Group, Limit, Log};
use crate::{Error, Language, Result, message, retrying};

/// A module that takes longer than this to judge is not accepted.
const PATIENCE: Duration = Duration::from_secs(120);

/// A `spirv-val`, with its flags.
#[derive(Clone, Debug)]
pub struct Validator {
    /// Where it is.
    pub program: PathBuf,
    /// Passed as they are.
    pub flags: Vec<String>,
}

impl Validator {
    /// The `spirv-val` on `PATH`, if there is one.
    pub fn find(flags: Vec<String>) -> Option<Self> {
        which::which("spirv-val").ok().map(|program| Self { program, flags })
    }

    /// The `spirv-val` on `PATH`, set to check modules against the rules of Vulkan 1.3, on a device
    /// that has scalar block layout.
    pub fn for_vulkan() -> Result<Self> {
        Self::find(Self::flags_for(Language::Spirv)).ok_or(Error::NoValidator)
    }

    /// The flags for SPIR-V that is in this language, or was compiled from it.
    pub(crate) fn flags_for(language: Language) -> Vec<String> {
        let flags: &[&str] = match language {
            Language::Kernel => &["--target-env", "opencl2.2"],
            _ => &["--target-env", "vulkan1.3", "--scalar-block-layout"],
        };
        flags.iter().map(|&flag| flag.into()).collect()
    }

    /// What `spirv-val` printed if it does not accept a module, or `None` if the module is valid.
    pub fn objection(&self, module: &[u8]) -> Result<Option<String>> {
        let (is_valid, printed) = retrying(|| {
            let mut file = tempfile::tempfile()?;
            file.write_all(module)?;
            file.rewind()?;
            let (mut command, log) = (Command::new(&self.program), Log::new()?);
            command.args(&self.flags).arg("-").stdin(file);
            let ending =
                Group::spawn(command, &log, &log)?.wait(Limit::of(PATIENCE))?.undisturbed()?;
            Ok((ending.status().is_some_and(|status| status.success()), log.take()?))
        })?;
        if printed.contains("Unrecognized target env") {
            let printed = message::excerpt(&printed);
            return Err(Error::BrokenStep { step: "spirv-val".into(), printed });
        }
        Ok((!is_valid).then_some(printed))
    }
}
