//! The `.shir` text format, which `docs/text.md` describes.
//!
//! Text can describe an invalid program, so that the validator can be tested.
//! The parser refuses only what the IR's types cannot hold.

mod cursor;
mod document;
mod error;
mod implied;
mod lines;
mod literal;
mod names;
mod parse;
mod print;
mod sniff;

pub use document::{Document, KnownFailure};
pub use error::{ParseError, Problem, render_at};
pub use lines::Lines;
pub use literal::lane;
pub use print::{print, print_annotated, variable_names};

use std::borrow::Cow;
use std::fmt;

use crate::ir::Case;

/// The newest version of the format. A case that was read in format 1 is written in format 1 again.
pub const VERSION: u32 = 2;
/// The largest file that is read.
pub const MAX_BYTES: usize = 64 << 20;
/// How deeply types, or constructs, may nest in text.
pub const MAX_NESTING: usize = 512;
/// How many SSA registers and blocks a file may number, over all its functions.
pub const MAX_NUMBERED: u32 = 1 << 22;

/// A case shows as its text, which is what `cargo fuzz` prints of a failing input.
impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&print(self))
    }
}

/// Reads a case. [`Document::parse`] also keeps its `target` and `fails` lines.
pub fn parse(source: &str) -> Result<Case, ParseError> {
    Document::parse(source).map(|(document, _)| document.case)
}

/// Turns a file's bytes into text to parse, or says what kind of binary file it is.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, ParseError> {
    if bytes.len() > MAX_BYTES {
        return Err(ParseError::of_file(Problem::TooLarge));
    }
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    match sniff::binary(bytes, &text) {
        Some(format) => Err(ParseError::of_file(Problem::WrongFormat(format))),
        None => Ok(text),
    }
}

/// The lines of a file, whichever of LF, CRLF and CR ends them.
pub fn split_lines(source: &str) -> impl Iterator<Item = &str> {
    source.lines().flat_map(|line| line.split('\r'))
}
