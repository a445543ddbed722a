//! What every check shares: the module, the place being checked, and the errors so far.
//!
//! A check returns `Option<()>`. `None` means that it, or a check that it relies on, found an error
//! or had nothing to look at, and `?` then skips the checks that would only repeat that error.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Write};

use super::{Error, Rule};
use crate::Fault;
use crate::ir::{Case, FunctionId, Location, Module, Stage, ValueType, VarId};

/// Reports a broken rule at the current place.
macro_rules! report {
    ($cx:expr, $rule:ident, $($message:tt)+) => {
        $cx.report($crate::validate::Rule::$rule, None, format_args!($($message)+))
    };
}

/// Reports a broken rule, and gives `None`.
macro_rules! fail {
    ($($error:tt)+) => {{
        report!($($error)+);
        None
    }};
}

/// Reports a broken rule unless a condition holds. With `?`, skips the checks that rely on it.
macro_rules! require {
    ($cx:expr, $condition:expr, $($error:tt)+) => {
        if $condition { Some(()) } else { fail!($cx, $($error)+) }
    };
}

pub(super) struct Context<'a> {
    pub module: &'a Module,
    pub case: Option<&'a Case>,
    fault: Option<Fault>,
    location: Cell<Location>,
    errors: RefCell<Vec<Error>>,
}

impl<'a> Context<'a> {
    pub fn new(module: &'a Module, case: Option<&'a Case>, fault: Option<Fault>) -> Self {
        let location = Cell::new(Location::Module);
        Self { module, case, fault, location, errors: RefCell::default() }
    }

    /// Sets the place that errors point at from now on.
    pub fn at(&self, location: Location) {
        self.location.set(location);
    }

    pub fn location(&self) -> Location {
        self.location.get()
    }

    #[cold]
    pub fn report(&self, rule: Rule, definition: Option<Location>, message: fmt::Arguments) {
        let (location, message) = (self.location.get(), message.to_string());
        let error = Error { rule, location, message, definition };
        let mut errors = self.errors.borrow_mut();
        // An instruction may make the same mistake in two operands.
        if errors.last() != Some(&error) {
            errors.push(error);
        }
    }

    pub fn error_count(&self) -> usize {
        self.errors.borrow().len()
    }

    pub fn finish(self) -> Result<(), Vec<Error>> {
        let errors = self.errors.into_inner();
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    pub fn planted(&self, fault: Fault) -> bool {
        self.fault.is_some_and(|planted| planted.name == fault.name)
    }

    pub fn is_compute(&self) -> bool {
        matches!(self.module.stage, Stage::Compute { .. })
    }

    /// Spells a type. A long one is cut short, which also bounds the recursion into a deep one.
    pub fn show(&self, ty: impl Into<ValueType>) -> String {
        quote(self.module.types.display(ty))
    }

    pub fn variable_name(&self, id: VarId) -> String {
        name_or(&self.module.variables[id].name, id)
    }

    pub fn function_name(&self, id: FunctionId) -> String {
        name_or(&self.module.functions[id].name, id)
    }
}

fn name_or(name: &str, id: impl fmt::Display) -> String {
    if name.is_empty() { quote(id) } else { quote(name.escape_debug()) }
}

fn quote(text: impl fmt::Display) -> String {
    let mut excerpt = Excerpt(String::new());
    let rest = if write!(excerpt, "{text}").is_ok() { "" } else { "..." };
    format!("`{}{rest}`", excerpt.0)
}

/// A string whose writes fail once it is a line long, which stops the formatting early.
struct Excerpt(String);

impl Write for Excerpt {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() >= 80 {
            return Err(fmt::Error);
        }
        self.0.write_str(text)
    }
}
