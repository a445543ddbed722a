//! What a run leaves behind, and what else a correct compiler may leave.

use std::fmt;
use std::sync::Arc;

use thiserror::Error;

use super::case::texture;
use super::float::Floats;
use super::lane::{Doubt, Lane};
use super::{Options, UndefinedKind};
use crate::ir::{Case, Mode, Outputs, Scalar, Semantics, Type, VarId};

/// A lane of the outputs that is wrong.
#[derive(Clone, Debug, PartialEq, Error)]
pub struct Difference {
    /// The output, storage buffer or image.
    pub variable: VarId,
    /// The variable's name.
    pub name: Arc<str>,
    /// The invocation that it belongs to, if it is an output.
    pub invocation: Option<u32>,
    /// The lane within the variable, laid flat.
    pub lane: usize,
    /// The lane's type.
    pub scalar: Scalar,
    /// The interpreter's bits.
    pub expected: u64,
    /// The bits found, or `None` if the lane is missing.
    pub actual: Option<u64>,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.name {
            "" => write!(f, "{}", self.variable)?,
            name => f.write_str(name)?,
        }
        if let Some(invocation) = self.invocation {
            write!(f, ", invocation {invocation}")?;
        }
        let scalar = self.scalar;
        let show = |bits: u64| match scalar {
            _ if scalar.is_float() => format!("{:?} ({bits:#x})", scalar.decode_float(bits)),
            _ if scalar.is_signed() => format!("{} ({bits:#x})", scalar.sign_extend(bits)),
            _ => format!("{bits} ({bits:#x})"),
        };
        let actual = self.actual.map_or("nothing".into(), show);
        write!(f, ", lane {}: expected {}, got {actual}", self.lane, show(self.expected))
    }
}

/// How one variable's lanes may differ from the interpreter's.
#[derive(Clone, Debug)]
pub(super) struct Leeway {
    pub variable: VarId,
    name: Arc<str>,
    is_output: bool,
    /// The types of its lanes, or of one invocation's.
    scalars: Vec<Scalar>,
    tolerance: Option<f64>,
    /// For each lane, whether it is a zero of unknown sign or a NaN of unknown bits.
    any_encoding: Vec<bool>,
}

impl Leeway {
    /// For an output, storage buffer or image of `lanes` lanes in all.
    pub fn new(case: &Case, variable: VarId, lanes: usize) -> Self {
        let declared = &case.module.variables[variable];
        Self {
            variable,
            name: declared.name.clone(),
            is_output: declared.mode == Mode::ShaderOut,
            scalars: match declared.ty {
                Type::Image(_) => vec![texture(case, variable).format.channel(); lanes],
                ty => case.module.types.lane_types(ty),
            },
            tolerance: declared.tolerance.map(f64::from),
            any_encoding: vec![false; lanes],
        }
    }

    /// Checks that the final `lanes` are defined, and writes them to `bits` from index `first` on.
    pub fn record(
        &mut self,
        lanes: &[Lane],
        bits: &mut [u64],
        first: usize,
        options: &Options,
    ) -> Result<(), UndefinedKind> {
        for ((index, &lane), &scalar) in (first..).zip(lanes).zip(&self.scalars) {
            bits[index] = lane.bits;
            if lane.doubt == Doubt::Poison {
                return Err(UndefinedKind::PoisonResult);
            }
            if scalar.is_float() {
                let floats = Floats::plain(scalar, options.semantics);
                self.check_float(lane, floats, options)?;
                self.any_encoding[index] = floats.bits(lane).is_none();
            }
        }
        Ok(())
    }

    fn check_float(
        &self,
        lane: Lane,
        floats: Floats,
        options: &Options,
    ) -> Result<(), UndefinedKind> {
        let survives_copies = options.semantics == Semantics::Strict || floats.is_ordinary(lane);
        match (lane.doubt, self.margin(floats.value(lane))) {
            (Doubt::None, _) if survives_copies => Ok(()),
            (Doubt::None, _) => Err(UndefinedKind::PoisonResult),
            (_, Some(margin)) if options.optimized || floats.error(lane) < margin => Ok(()),
            _ => Err(UndefinedKind::ApproximateResult),
        }
    }

    fn margin(&self, expected: f64) -> Option<f64> {
        self.tolerance.map(|tolerance| tolerance * expected.abs().max(1.0))
    }

    pub fn compare(&self, expected: &Outputs, actual: &Outputs) -> Result<(), Difference> {
        let actual = actual.get(&self.variable).map_or(&[][..], Vec::as_slice);
        for (index, &expected) in expected[&self.variable].iter().enumerate() {
            let actual = actual.get(index).copied();
            if !actual
                .is_some_and(|actual| actual == expected || self.allows(index, expected, actual))
            {
                let (run, lane) = (index / self.scalars.len(), index % self.scalars.len());
                return Err(Difference {
                    variable: self.variable,
                    name: self.name.clone(),
                    invocation: self.is_output.then_some(run as u32),
                    lane,
                    scalar: self.scalars[lane],
                    expected,
                    actual,
                });
            }
        }
        Ok(())
    }

    /// Whether bits that differ are still right.
    fn allows(&self, index: usize, expected: u64, actual: u64) -> bool {
        let scalar = self.scalars[index % self.scalars.len()];
        if !scalar.is_float() {
            return false;
        }
        let (expected, actual) = (scalar.decode_float(expected), scalar.decode_float(actual));
        let same = expected == actual || expected.is_nan() && actual.is_nan();
        let near = |margin: f64| margin.is_finite() && (expected - actual).abs() <= margin;
        same && self.any_encoding[index] || self.margin(expected).is_some_and(near)
    }
}
