//! Checking the validator: it must report the rule that a case breaks on purpose.

use arbitrary::Unstructured;

use super::{Checker, Error, Failure, Kind, Signature, Unusable, VALIDATOR};
use crate::generate::{self, Config};
use crate::invalidate;
use crate::ir::{Case, Profile};
use crate::validate::{self, Rule};

/// How many of a fuzzer's bytes choose which rule to break, and where. They come first, so that a
/// long program cannot use them up.
const BREAK_BYTES: usize = 256;

/// The size of the generated programs. Each rule concerns a small piece of code, so small programs
/// test the rules as well as large programs do, and faster.
const SIZE: usize = 60;

impl Checker<'_> {
    /// Checks that the validator reports the rule in [`Case::breaks`].
    pub fn check_broken(&self, case: &Case) -> Result<(), Error> {
        let name = case.breaks.clone().unwrap_or_default();
        let rule: Rule = name.parse().map_err(|_| Unusable::UnbrokenRule(name.clone()))?;
        let errors = self.step(VALIDATOR, || validate::case_with_fault(case, self.fault))?.err();
        let reported: Vec<String> =
            errors.iter().flatten().map(|error| error.rule.to_string()).collect();
        if reported.contains(&name) {
            return Ok(());
        }
        let reported = if reported.is_empty() { "nothing".into() } else { reported.join(", ") };
        let (target, pass) = (VALIDATOR.into(), Some(VALIDATOR.into()));
        Err(Error::Failed(Box::new(Failure {
            detail: format!("the case breaks `{rule}`, but the validator reports {reported}"),
            signature: Signature { kind: Kind::UnsoundValidator, target, pass, symptom: name },
        })))
    }
}

/// A valid case, and the bytes that choose how to break it.
#[derive(Clone, Debug)]
pub struct Breakable {
    /// The case before the break.
    pub valid: Case,
    /// The bytes from which the rule breaker makes its choices.
    pub choices: Vec<u8>,
}

impl Breakable {
    /// Decodes a fuzzer's bytes as the `validate` fuzz target does.
    pub fn decode(bytes: &[u8]) -> Self {
        let (choices, program) = bytes.split_at(BREAK_BYTES.min(bytes.len()));
        let config = Config { profile: Profile::FULL, size: SIZE, passes: Vec::new() };
        Self {
            valid: generate::case(&mut Unstructured::new(program), &config),
            choices: choices.into(),
        }
    }

    /// The case and choices that a seed generates.
    pub fn from_seed(seed: u64) -> Self {
        Self::decode(&generate::bytes(seed, SIZE))
    }

    /// New choices that break the same rule as `self.choices`, at a place and in a way that `bytes`
    /// choose.
    pub fn elsewhere(&self, bytes: &[u8]) -> Vec<u8> {
        self.choices.iter().take(1).chain(bytes).copied().collect()
    }

    /// The case with one rule broken, and named in [`Case::breaks`].
    pub fn broken(&self) -> Case {
        let mut case = self.valid.clone();
        invalidate::break_rule(&mut Unstructured::new(&self.choices), &mut case);
        case
    }
}
