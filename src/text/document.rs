//! A whole `.shir` file: a case, and what campaigns have recorded about it.

use std::fmt;

use super::{Lines, ParseError, parse, print};
use crate::ir::Case;

/// A case with the lines of its file that say where to run it and what to expect there.
///
/// It displays as canonical text.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    /// The case.
    pub case: Case,
    /// The target that it was made for; `None` for the built-in optimizer.
    pub target: Option<String>,
    /// The compilers that are known to fail on it.
    pub known_failures: Vec<KnownFailure>,
}

/// A record that one version of a compiler fails on a case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KnownFailure {
    /// The failure's signature.
    pub signature: String,
    /// The compiler or driver, as it names itself and its version.
    pub version: String,
}

impl Document {
    /// A case for `target`, with no known failures.
    pub fn new(case: Case, target: Option<String>) -> Self {
        Self { case, target, known_failures: Vec::new() }
    }

    /// Reads a file's text, and notes where each part of the case stands in it.
    pub fn parse(source: &str) -> Result<(Self, Lines), ParseError> {
        parse::document(source.strip_prefix('\u{feff}').unwrap_or(source))
    }
}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&print::document(self))
    }
}
