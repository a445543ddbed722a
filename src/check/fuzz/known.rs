//! The failures that a fuzz target is told of, so that one open bug does not end every run.

use std::error::Error;
use std::path::Path;
use std::sync::OnceLock;
use std::{env, fs};

use crate::check::{Failure, Kind, Signature, panics};
use crate::ir::Case;
use crate::ir::analysis::Usage;
use crate::text;

/// The environment variable that names files and folders of known failures, as `PATH` does folders.
pub const KNOWN_VARIABLE: &str = "SHADERSMITH_KNOWN";

#[derive(Clone, Default)]
pub(super) struct Known {
    signatures: Vec<Signature>,
    cases: Vec<Case>,
    /// What is excused, once the environment has been read and the cases have been tried.
    excused: OnceLock<Vec<(Signature, Option<Usage>)>>,
}

impl Known {
    /// Adds a `.shir` case, or a list of signatures.
    pub fn add(&mut self, bytes: &[u8]) -> Result<(), Box<dyn Error>> {
        let text = &*text::decode(bytes)?;
        if text::split_lines(text).any(|line| line.trim_start().starts_with("shir ")) {
            self.cases.push(text::parse(text)?);
            return Ok(());
        }
        for (number, readings) in Signature::parse_list(text) {
            self.signatures.extend(readings.map_err(|error| format!("line {number}: {error}"))?);
        }
        Ok(())
    }

    /// Adds a file, or the `.shir` files in a folder and below it.
    fn add_path(&mut self, path: &Path) -> Result<(), Box<dyn Error>> {
        if !path.is_dir() {
            return self.add(&fs::read(path)?);
        }
        for entry in fs::read_dir(path)? {
            let path = entry?.path();
            if path.is_dir() || path.extension().is_some_and(|extension| extension == "shir") {
                self.add_path(&path)?;
            }
        }
        Ok(())
    }

    /// Gives the test of whether a case's failure is known. The first call tries each known case
    /// with `check`, so one whose bug has been fixed excuses nothing.
    ///
    /// All wrong results have one signature. So a known case excuses a wrong result only in a case
    /// that has all of its ingredients, and the smaller it is, the more it excuses.
    pub fn test(
        &self,
        check: impl Fn(&Case) -> Result<(), Box<Failure>>,
    ) -> impl Fn(&Failure, &Case) -> bool {
        let excused = self.excused.get_or_init(|| {
            let mut all = Self { excused: OnceLock::new(), ..self.clone() };
            let paths = env::var_os(KNOWN_VARIABLE).unwrap_or_default();
            for path in env::split_paths(&paths).filter(|path| !path.as_os_str().is_empty()) {
                let added = all.add_path(&path);
                added.unwrap_or_else(|error| {
                    panic!("{KNOWN_VARIABLE}: {}: {error}", path.display())
                });
            }
            let failing = all.cases.iter().filter_map(|case| {
                // A case that is invalid or undefined has a failure too, which is not the target's.
                let signature =
                    check(case).err().filter(|own| own.signature.phase().is_none())?.signature;
                let is_wrong_result = signature.kind == Kind::Miscompile;
                Some((signature, is_wrong_result.then(|| Usage::of(&case.module))))
            });
            let listed = all.signatures.iter().map(|signature| (signature.clone(), None));
            let excused = Vec::from_iter(listed.chain(failing));
            if !excused.is_empty() {
                panics::catch_panics();
            }
            excused
        });
        move |failure, case| {
            let mut alike = excused.iter().filter(|(signature, _)| *signature == failure.signature);
            let usage = Usage::of(&case.module);
            alike.any(|(_, needed)| {
                needed
                    .iter()
                    .flat_map(Usage::ingredients)
                    .all(|ingredient| usage.contains(ingredient))
            })
        }
    }
}
