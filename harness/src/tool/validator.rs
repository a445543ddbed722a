//! `spirv-val`, which keeps invalid candidates from the test.

use std::io::{self, Seek, Write};
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use crate::tool::process::{Group, Log};

/// The `spirv-val` on `PATH`, with its flags.
pub struct Validator {
    /// Passed as they are.
    pub flags: Vec<String>,
}

impl Validator {
    /// What it has against a module, if anything. A run that `stop` cuts short is an objection.
    pub fn objection(&self, module: &[u8], stop: &AtomicBool) -> io::Result<Option<String>> {
        let mut file = tempfile::tempfile()?;
        file.write_all(module)?;
        file.rewind()?;
        let (mut command, log) = (Command::new("spirv-val"), Log::new()?);
        command.args(&self.flags).arg("-").stdin(file);
        match Group::spawn(command, &log)?.wait_unless(Duration::MAX, stop)? {
            Some(status) if status.success() => Ok(None),
            _ => log.text().map(Some),
        }
    }
}
