//! What a run leaves behind, and what else a correct compiler may leave.

use std::fmt;
use std::sync::Arc;

use thiserror::Error;

use super::layout::texture;
use crate::interpret::lane::Lane;
use crate::interpret::tolerance::{Tolerance, write_values};
use crate::interpret::{Options, UndefinedKind};
use crate::ir::{BuiltinOutput, Case, Mode, Outputs, Scalar, Type, VarId};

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
    /// How far from `expected` a correct compiler's float may be. It is 0 if the lane is exact.
    pub tolerance: f64,
    /// The bits found, or `None` if the lane is missing.
    pub actual: Option<u64>,
    /// Whether compiled SPIR-V left an undefined value there. The bits found then mean nothing.
    pub is_undefined: bool,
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
        write!(f, ", lane {}: ", self.lane)?;
        write_values(f, self.scalar, self.expected, self.tolerance, self.actual, self.is_undefined)
    }
}

/// How the run of an optimized case departs from the run of the original.
#[derive(Clone, Debug, PartialEq, Error)]
#[non_exhaustive]
pub enum Mismatch {
    /// A lane is wrong.
    #[error(transparent)]
    Wrong(#[from] Difference),
    /// A lane has the right value, but the next compiler is now free to change it.
    #[error("{name}, lane {lane}: the result was exact, and is now only approximate")]
    NoLongerExact {
        /// The variable's name.
        name: Arc<str>,
        /// The lane within the variable, laid flat.
        lane: usize,
    },
}

/// An output, storage buffer or image, and how each of its lanes may differ from the interpreter's.
#[derive(Clone, Debug)]
pub(in crate::interpret) struct Recorded {
    pub variable: VarId,
    name: Arc<str>,
    is_output: bool,
    /// Whether results may lack it. A device shows clip and cull distances only by their effect.
    is_optional: bool,
    /// The type of each of the variable's lanes. An output repeats these lanes for each invocation.
    scalars: Vec<Scalar>,
    tolerances: Vec<Tolerance>,
}

impl Recorded {
    /// An empty record for a variable that has `lanes` lanes, counting every invocation's.
    pub fn new(case: &Case, variable: VarId, lanes: usize) -> Self {
        let declared = &case.module.variables[variable];
        Self {
            variable,
            name: declared.name.clone(),
            is_output: declared.mode == Mode::ShaderOut,
            is_optional: declared
                .io
                .builtin
                .is_some_and(|builtin| builtin != BuiltinOutput::FragDepth),
            scalars: match declared.ty {
                Type::Image(_) => vec![texture(case, variable).format.channel(); lanes],
                ty => case.module.types.lane_types(ty),
            },
            tolerances: vec![Tolerance::SameBits; lanes],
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
            let tolerance = Tolerance::of(lane, scalar, options.semantics)?;
            if tolerance == Tolerance::UNBOUNDED && !options.optimized {
                return Err(UndefinedKind::ApproximateResult);
            }
            (bits[index], self.tolerances[index]) = (lane.bits, tolerance);
        }
        Ok(())
    }

    /// How far off each lane may be.
    pub fn distances(&self) -> impl Iterator<Item = f64> {
        self.tolerances.iter().map(|tolerance| tolerance.distance())
    }

    /// Finds the first lane of `actual` that is outside its tolerance.
    pub fn compare(&self, expected: &Outputs, actual: &Outputs) -> Result<(), Difference> {
        if self.is_optional && !actual.contains_key(&self.variable) {
            return Ok(());
        }
        let actual = actual.get(&self.variable).map_or(&[][..], Vec::as_slice);
        for (index, &expected) in expected[&self.variable].iter().enumerate() {
            let (actual, tolerance) = (actual.get(index).copied(), self.tolerances[index]);
            if actual == Some(expected) {
                continue;
            }
            let (run, lane) = (index / self.scalars.len(), index % self.scalars.len());
            let scalar = self.scalars[lane];
            if !actual.is_some_and(|actual| tolerance.allows(scalar, expected, actual)) {
                return Err(Difference {
                    variable: self.variable,
                    name: self.name.clone(),
                    invocation: self.is_output.then_some(run as u32),
                    lane,
                    scalar,
                    expected,
                    tolerance: tolerance.distance(),
                    actual,
                    is_undefined: false,
                });
            }
        }
        Ok(())
    }

    /// Finds the first lane that is exact here, and only approximate in `optimized`.
    pub fn check_still_exact(&self, optimized: &Self) -> Result<(), Mismatch> {
        let mut lanes = self.tolerances.iter().zip(&optimized.tolerances);
        match lanes.position(|(old, new)| old.distance() == 0.0 && new.distance() > 0.0) {
            Some(index) => {
                let lane = index % self.scalars.len();
                Err(Mismatch::NoLongerExact { name: self.name.clone(), lane })
            }
            None => Ok(()),
        }
    }
}
