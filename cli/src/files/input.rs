//! Reading cases: `.shir` files, fuzzers' artifacts and SPIR-V modules.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use shadersmith::check::Unusable;
use shadersmith::ir::Location;
use shadersmith::text::{self, Document, Lines, ParseError, Problem};
use shadersmith::{spirv, validate};

/// An error message that already has its `error:` prefix and location, and is printed as it is.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Diagnostic(pub String);

/// A parsed `.shir` file.
pub struct CaseFile {
    pub document: Document,
    name: String,
    source: String,
    lines: Lines,
}

/// A file that `replay` or `reduce` was given.
pub enum Input {
    Text(Box<CaseFile>),
    /// What a fuzzer fed to a fuzz target.
    Artifact(Vec<u8>),
}

/// Reads a file, stopping one byte past the size limit for a case.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    read_up_to(path, text::MAX_BYTES)
}

/// Reads a file, stopping one byte past `limit`, so the caller can tell that it is too large.
pub fn read_up_to(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}

pub fn read_module(path: &Path) -> Result<spirv::Module> {
    spirv::Module::parse(&read_up_to(path, spirv::MAX_BYTES)?)
        .with_context(|| format!("cannot read {} as SPIR-V", path.display()))
}

impl CaseFile {
    pub fn open(path: &Path) -> Result<Self> {
        Self::parse(path, &read(path)?).map_err(|error| diagnose(path, &error))
    }

    /// Opens a case that has to be valid.
    pub fn open_valid(path: &Path) -> Result<Self> {
        let file = Self::open(path)?;
        file.validate().map_err(Invalid)?;
        Ok(file)
    }

    fn parse(path: &Path, bytes: &[u8]) -> Result<Self, ParseError> {
        let source = text::decode(bytes)?.into_owned();
        let (document, lines) = Document::parse(&source)?;
        Ok(Self { document, name: path.display().to_string(), source, lines })
    }

    /// Every broken rule, each beside its line.
    pub fn validate(&self) -> Result<(), String> {
        validate::case(&self.document.case)
            .map_err(|errors| self.explain(&Unusable::Invalid(errors)))
    }

    /// Fails with the reason that the case cannot be used.
    pub fn refuse<T>(&self, reason: &Unusable) -> Result<T> {
        match reason {
            Unusable::Invalid(_) | Unusable::Undefined(_) => bail!(Invalid(self.explain(reason))),
            _ => bail!(Diagnostic(self.explain(reason))),
        }
    }

    /// Why the case cannot be used, beside the lines at fault.
    pub fn explain(&self, reason: &Unusable) -> String {
        let lines: Vec<&str> = text::split_lines(&self.source).collect();
        match reason {
            Unusable::Invalid(errors) => {
                let shown = errors.iter().map(|error| {
                    let first = error.definition.and_then(|location| self.lines.line(location));
                    let first = first.map_or(String::new(), |line| format!(" (line {line})"));
                    self.beside(&lines, error.location, &format!("{error}{first}"))
                });
                shown.collect::<Vec<_>>().join("\n\n")
            }
            Unusable::Undefined(undefined) => {
                self.beside(&lines, undefined.location, &reason.to_string())
            }
            _ => format!("error: {}: {reason}", self.name),
        }
    }

    fn beside(&self, lines: &[&str], location: Location, message: &str) -> String {
        let message = self.lines.with_source_names(location, message);
        let Some(number) = self.lines.line(location) else {
            return format!("error: {}: {message}", self.name);
        };
        let line = lines[number - 1].trim_end();
        text::render_at(
            &message,
            &self.name,
            number,
            line,
            line.len() - line.trim_start().len()..line.len(),
        )
    }
}

/// A case that breaks rules or has undefined behaviour, which is exit status 1 and not 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

fn diagnose(path: &Path, error: &ParseError) -> anyhow::Error {
    Diagnostic(error.render(&path.display().to_string())).into()
}

impl Input {
    /// Opens a file as `.shir` text. If it does not parse and is named like a fuzzer's artifact, it
    /// is taken as an artifact.
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = read(path)?;
        match CaseFile::parse(path, &bytes) {
            Ok(file) => Ok(Self::Text(Box::new(file))),
            Err(error) if is_artifact_name(path) && error.problem != Problem::TooLarge => {
                Ok(Self::Artifact(bytes))
            }
            Err(error) => Err(diagnose(path, &error)),
        }
    }
}

/// Whether a file is named like a fuzzer's artifact: no extension, `.bin`, or AFL++'s `id:` prefix.
pub fn is_artifact_name(path: &Path) -> bool {
    // AFL++ puts the seed's name, dots and all, into the names of its files.
    let is_afl = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"id:"));
    is_afl || path.extension().is_none_or(|extension| extension == "bin")
}
