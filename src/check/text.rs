//! Checking that no input file makes the parser, printer, validator, interpreter or passes
//! misbehave.

use super::checker::failure;
use super::{Checker, Error, Failure, Kind};
use crate::ir::Case;
use crate::{opt, text};

impl Checker<'_> {
    /// Checks that `bytes` give an error or a case, that a case prints back stably and validates
    /// without a panic, and that a valid one is interpreted and optimized correctly.
    pub fn check_text(&self, bytes: &[u8]) -> Result<(), Box<Failure>> {
        let parse = || text::decode(bytes).and_then(|source| text::parse(&source));
        let Ok(case) = self.step("parse", || parse().map_err(|error| error.render("input")))?
        else {
            return Ok(());
        };
        let printed = self.step("print", || text::print(&case))?;
        let again = self.step("print", || text::parse(&printed).map(|case| text::print(&case)))?;
        if again.as_ref() != Ok(&printed) {
            let again = again.unwrap_or_else(|error| error.render("printed"));
            return Err(failure(
                Kind::Invalid,
                "print",
                "unstable text",
                format!("{printed}\nreads back as\n{again}"),
            ));
        }

        let mut passes = case.passes.clone();
        passes.retain(|name| opt::find(name).is_some());
        passes.push(opt::OPTIMIZE.into());
        let case = Case { passes, ..case };
        // A case with undefined behaviour has no results to compare, but passes must still run on
        // it without failing.
        let outcome = match self.check(&case) {
            Err(Error::Unusable(_)) => self.optimize(&case).err(),
            outcome => outcome.err(),
        };
        match outcome {
            Some(Error::Failed(failure)) => Err(failure),
            _ => Ok(()),
        }
    }
}
