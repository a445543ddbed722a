//! The findings that a project already knows of.

use std::path::Path;

use anyhow::{Context, Result};
use shadersmith::check::Signature;

use super::{Finding, Group, RECORD};
use crate::input::{self, CaseFile};

/// Signatures, each with the group that it is known for if it has groups.
#[derive(Default)]
pub struct Known(Vec<(Signature, Option<Group>)>);

impl Known {
    /// Adds those of findings folders and of regressions' `fails` lines, or of a list of signatures.
    pub fn add(&mut self, path: &Path) -> Result<()> {
        let is_case = |path: &Path| path.extension().is_some_and(|extension| extension == "shir");
        if path.is_file() && !is_case(path) {
            return self.add_list(path);
        }
        for file in input::collect(path)?.iter().filter(|file| is_case(file)) {
            if let Some(folder) = file.parent().filter(|folder| folder.join(RECORD).exists()) {
                let Finding { signature, group, .. } = Finding::open(folder)?;
                self.0.push((signature, group));
                continue;
            }
            let case = CaseFile::open(file)?.case;
            for known in &case.known_failures {
                let signature =
                    known.signature.parse().with_context(|| file.display().to_string())?;
                let group = Group::of(&signature, &case);
                self.0.push((signature, group));
            }
        }
        Ok(())
    }

    fn add_list(&mut self, path: &Path) -> Result<()> {
        let bytes = input::read(path)?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        for (number, line) in (1..).zip(shadersmith::text::split_lines(&text).map(str::trim)) {
            if !line.is_empty() && !line.starts_with('#') {
                // A `#` may start a comment or be part of a compiler's message, so both are kept.
                for text in [line, line.split(" #").next().unwrap_or(line).trim_end()] {
                    let place = || format!("{}:{number}", path.display());
                    self.0.push((text.parse().with_context(place)?, None));
                }
            }
        }
        Ok(())
    }

    pub fn has_signature(&self, signature: &Signature) -> bool {
        self.0.iter().any(|(known, _)| known == signature)
    }

    pub fn covers(&self, finding: &Finding) -> bool {
        self.0.iter().any(|(signature, group)| {
            *signature == finding.signature && Group::covers(group.as_ref(), finding.group.as_ref())
        })
    }
}
