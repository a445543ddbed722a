//! Parse errors, and showing a message beside its line.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::{MAX_BYTES, MAX_NESTING, MAX_NUMBERED, VERSION};

/// What is wrong with a file's text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant means")]
pub enum Problem {
    #[error("expected {expected}, found {found}")]
    Expected { expected: String, found: String },
    #[error("this is not a .shir case: it looks like {0}")]
    WrongFormat(&'static str),
    #[error("a .shir case starts with the line `shir {VERSION}`")]
    NoVersion,
    #[error("this case is in format {0}, and this release reads formats 1 to {VERSION}")]
    UnknownVersion(u32),
    #[error("the file is larger than the limit of {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("this nests deeper than the limit of {MAX_NESTING}")]
    TooDeep,
    #[error("the file numbers more than the limit of {MAX_NUMBERED} registers and blocks")]
    TooManyNumbers,
    #[error("there is no {what} `{name}`")]
    Unknown { what: &'static str, name: String },
    #[error("{0} is given twice")]
    Duplicate(String),
    #[error("this `{{` is never closed")]
    Unclosed,
    #[error("the case has no {0}")]
    Missing(&'static str),
    #[error("`{literal}` is not a value of type {ty}")]
    BadLiteral { literal: String, ty: String },
    #[error("{given} values are given for {needed} lanes; end the list with `...` to repeat them")]
    ShortList { given: usize, needed: u32 },
    #[error("a variable has one mode")]
    TwoModes,
    #[error("an SSA register has no relative address; only a temp register does")]
    RelativeSsa,
    #[error("a label goes at the start of a block")]
    MisplacedLabel,
    #[error("this result needs a type, as in `%0: i32 =`")]
    NeedsType,
    #[error("a variable of this mode belongs in a function")]
    NoList,
}

/// A [`Problem`] and where it is.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{problem}", .place.as_ref().map_or(String::new(), |p| format!("{}:{}: ", p.line, p.column())))]
pub struct ParseError {
    /// What is wrong.
    pub problem: Problem,
    place: Option<Box<Span>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Span {
    line: usize,
    text: String,
    span: Range<usize>,
}

impl Span {
    fn column(&self) -> usize {
        self.text[..self.span.start].chars().count() + 1
    }
}

impl ParseError {
    pub(super) fn of_file(problem: Problem) -> Self {
        Self { problem, place: None }
    }

    pub(super) fn at(problem: Problem, line: usize, text: &str, span: Range<usize>) -> Self {
        Self { problem, place: Some(Box::new(Span { line, text: text.into(), span })) }
    }

    /// The line and column, from 1, unless the whole file is at fault.
    pub fn position(&self) -> Option<(usize, usize)> {
        self.place.as_ref().map(|place| (place.line, place.column()))
    }

    /// The message with the file's name, the line and column, and the line itself.
    pub fn render(&self, path: &str) -> String {
        match self.place.as_deref() {
            Some(Span { line, text, span }) => {
                render_at(&self.problem.to_string(), path, *line, text, span.clone())
            }
            None => format!("error: {path}: {}", self.problem),
        }
    }
}

/// Shows `message` above line number `line` of a file, with the bytes in `span` underlined.
pub fn render_at(message: &str, path: &str, line: usize, text: &str, span: Range<usize>) -> String {
    let snippet = Snippet::source(text).path(path).line_start(line);
    let snippet = snippet.annotation(AnnotationKind::Primary.span(span));
    Renderer::plain().render(&[Level::ERROR.primary_title(message).element(snippet)])
}
