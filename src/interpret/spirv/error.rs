//! Why a module gave no results.

use std::fmt;

use crate::interpret::UndefinedKind;
use crate::launch::{InvalidLaunch, Unbound};
use crate::spirv::{At, Id, Module, ParseError, grammar_of};

pub(super) type Result<T = ()> = std::result::Result<T, Error>;

/// Why a module could not be run to its end.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The run has undefined behaviour, or does not end.
    #[error("{kind}{}{}", at(site), invocation.map_or(String::new(), |n| format!(", in invocation {n}")))]
    Undefined {
        /// What happened.
        kind: UndefinedKind,
        /// The instruction that did it.
        site: Option<Site>,
        /// The invocation that did it.
        invocation: Option<u32>,
    },
    /// The module needs something that the interpreter lacks. This says nothing about its compiler.
    #[error("the interpreter lacks {what}{}", at(site))]
    Unsupported {
        /// What is lacking.
        what: String,
        /// The instruction that needs it.
        site: Option<Site>,
    },
    /// The module breaks a rule of SPIR-V. The interpreter checks only the rules that it relies on.
    #[error("the module is invalid: {why}{}", at(site))]
    Invalid {
        /// What is wrong.
        why: String,
        /// The instruction at fault.
        site: Option<Site>,
    },
    /// The launch contradicts itself, or does not fit the module.
    #[error("the launch cannot be used: {0}")]
    Launch(String),
}

/// An instruction of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    /// Its position among the module's instructions, from 0.
    pub index: usize,
    /// The number of its opcode.
    pub opcode: u16,
    /// Its result, or 0.
    pub id: Id,
}

fn at(site: &Option<Site>) -> String {
    site.map_or(String::new(), |site| format!(", at {site}"))
}

/// An opcode as the specification spells it.
pub(super) fn opcode_name(opcode: u16) -> String {
    grammar_of(opcode.into()).map_or(format!("opcode {opcode}"), |row| format!("Op{}", row.opname))
}

impl Site {
    pub(super) fn new(module: &Module, index: At) -> Self {
        Self { index, opcode: module[index].opcode, id: module[index].id }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.id != 0 {
            write!(f, "%{} = ", self.id)?;
        }
        write!(f, "{} (instruction {})", opcode_name(self.opcode), self.index)
    }
}

pub(super) fn invalid(why: impl ToString) -> Error {
    Error::Invalid { why: why.to_string(), site: None }
}

pub(super) fn unsupported(what: impl ToString) -> Error {
    Error::Unsupported { what: what.to_string(), site: None }
}

/// Fails as invalid unless a rule holds.
pub(super) fn require(holds: bool, otherwise: &str) -> Result {
    if holds { Ok(()) } else { Err(invalid(otherwise)) }
}

impl Error {
    /// Blames an instruction, unless another is blamed already.
    pub(super) fn blame(mut self, module: &Module, index: At) -> Self {
        if let Self::Undefined { site, .. }
        | Self::Unsupported { site, .. }
        | Self::Invalid { site, .. } = &mut self
        {
            site.get_or_insert(Site::new(module, index));
        }
        self
    }
}

impl From<ParseError> for Error {
    fn from(error: ParseError) -> Self {
        invalid(error)
    }
}

impl From<InvalidLaunch> for Error {
    fn from(error: InvalidLaunch) -> Self {
        Self::Launch(error.to_string())
    }
}

impl From<Unbound> for Error {
    fn from(error: Unbound) -> Self {
        Self::Launch(error.to_string())
    }
}
