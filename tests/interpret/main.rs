//! Tests of the interpreter, against results worked out without it.

mod assemble;
mod cases;
mod hostile;
mod modules;
mod operations;
mod runs;
mod snippet;

use shadersmith::interpret::Run;
use shadersmith::ir::{Case, Scalar, VarId};
use shadersmith::{text, validate};

/// Parses a case that must be valid.
fn valid(source: &str) -> Case {
    let case = text::parse(source).unwrap_or_else(|error| panic!("{error}\n{source}"));
    validate::case(&case).unwrap_or_else(|errors| panic!("{}\n{source}", errors[0]));
    case
}

/// The bits of a lane, from a decimal value or from raw bits in hexadecimal.
fn bits(scalar: Scalar, literal: &str) -> u64 {
    match literal.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).unwrap(),
        None if scalar.is_float() => scalar.encode_float(literal.parse().unwrap()),
        None => literal.parse::<i128>().unwrap() as u64 & scalar.mask(),
    }
}

/// The widest error bound among the lanes of a result, found by making each lane wrong in turn and
/// reading the tolerance that the comparison reports.
fn widest_bound(run: &Run, var: VarId) -> f64 {
    let bound_of = |index: usize| {
        let mut outputs = run.outputs.clone();
        // All ones is a NaN of any width.
        outputs.get_mut(&var).unwrap()[index] = u64::MAX;
        run.compare(&outputs).map_or_else(|wrong| wrong.tolerance, |()| 0.0)
    };
    (0..run.outputs[&var].len()).map(bound_of).fold(0.0, f64::max)
}
