//! A module's run as the reference, and the comparison of other runs with it.

use std::fmt;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::bind::little_endian;
use super::contents::{Contents, Value};
use super::error::{Error, unsupported};
use super::execute::{Outcome, execute};
use super::lower::Mode;
use super::{DEFAULT_FUEL, Verdict, verify_compiled};
use crate::interpret::machine::Buffers;
use crate::interpret::tolerance::{Tolerance, write_values};
use crate::ir::{Scalar, Semantics};
use crate::launch::{Address, Bindings, Launch, Output, Readback};
use crate::spirv::Module;

/// A run of a module that had no undefined behaviour, and so says what any correct compiler or driver
/// must make of that module and launch.
///
/// A value that is undefined, or whose error no specification bounds, is *unknown*: any run may have
/// anything there. [`Self::unknown_values`] counts them.
pub struct Reference {
    launch: Launch,
    pub(super) outcome: Outcome,
}

/// A value of a run that no correct compiler could have given.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub struct WrongValue {
    /// The output that holds it.
    pub output: Output,
    /// That output and the place in it, in words.
    pub place: String,
    /// Its type.
    pub scalar: Scalar,
    /// The reference's bits.
    pub expected: u64,
    /// How far from `expected` a correct compiler's float may be. It is 0 if the value is exact.
    pub tolerance: f64,
    /// The bits found.
    pub actual: u64,
    /// Whether compiled SPIR-V left an undefined value there. The bits found then mean nothing.
    pub is_undefined: bool,
}

/// Why another run does not agree with a [`Reference`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum CompareError {
    /// The first value that differs.
    #[error(transparent)]
    Wrong(#[from] WrongValue),
    /// An output, named here, is missing from what was read back or has another size.
    #[error("{0} was not read back whole")]
    Incomplete(String),
    /// A compiler's output could not be run to its end. [`Error::Undefined`] means that the compiler
    /// added undefined behaviour.
    #[error(transparent)]
    Compiled(#[from] Error),
}

impl Verdict for CompareError {
    fn mark_undefined(&mut self) {
        if let Self::Wrong(value) = self {
            value.is_undefined = true;
        }
    }
}

impl fmt::Display for WrongValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.place)?;
        write_values(
            f,
            self.scalar,
            self.expected,
            self.tolerance,
            Some(self.actual),
            self.is_undefined,
        )
    }
}

impl fmt::Debug for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reference").field("launch", &self.launch).finish_non_exhaustive()
    }
}

impl Reference {
    /// Runs a module as the reference.
    pub fn new(module: &Module, launch: &Launch) -> Result<Self, Error> {
        Self::with_fuel(module, launch.clone(), DEFAULT_FUEL, &mut 0)
    }

    /// Like [`Self::new`], but a run of more than `steps` steps counts as one that does not end.
    pub fn within(module: &Module, launch: Launch, steps: u64) -> Result<Self, Error> {
        Self::with_fuel(module, launch, steps, &mut 0)
    }

    pub(super) fn with_fuel(
        module: &Module,
        launch: Launch,
        fuel: u64,
        spent: &mut u64,
    ) -> Result<Self, Error> {
        let outcome = execute(module, &launch, Bindings::Numbers, Mode::Reference, fuel, spent)?;
        Ok(Self { launch, outcome })
    }

    /// The launch that the module ran on.
    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    /// The results of the run, with zeros for undefined values. A correct compiler's may differ.
    pub fn outputs(&self) -> Readback {
        self.outcome.readback(0)
    }

    /// How many blocks ran, and how many the entry point's control flow can reach.
    pub fn coverage(&self) -> (usize, usize) {
        self.outcome.coverage
    }

    /// How many steps all invocations took.
    pub fn executed(&self) -> u64 {
        self.outcome.executed
    }

    /// How many of the values that the shader wrote can be checked.
    pub fn known_values(&self) -> usize {
        self.written().filter(|value| self.tolerance(value).is_some()).count()
    }

    /// How many of the values that the shader wrote cannot be checked.
    pub fn unknown_values(&self) -> usize {
        self.written().count() - self.known_values()
    }

    /// How many different values among the known ones there are. More of them show more mistakes.
    pub(super) fn distinct_values(&self) -> usize {
        let known = self.written().filter(|value| self.tolerance(value).is_some());
        known.map(|value| value.lane.bits).collect::<FxHashSet<_>>().len()
    }

    fn written(&self) -> impl Iterator<Item = &Value> {
        self.outcome
            .outputs
            .values()
            .flat_map(|contents| &contents.values)
            .filter(|value| value.is_written)
    }

    /// What a correct run may have in place of a value; `None` if it may have anything.
    pub(super) fn tolerance(&self, value: &Value) -> Option<Tolerance> {
        // A buffer's address cannot be checked, since a device's addresses differ from ours.
        let is_address = |address: &Address| {
            value.lane.bits / Buffers::SPACING == Buffers::address(address.of) / Buffers::SPACING
        };
        if value.scalar.bits() == 64
            && value.scalar.is_int()
            && self.launch.addresses.iter().any(is_address)
        {
            return None;
        } else if !value.is_written && value.lane.known().is_some() {
            return Some(Tolerance::SameBits);
        }
        let tolerance = Tolerance::of(value.lane, value.scalar, Semantics::Portable).ok();
        tolerance.filter(|&tolerance| tolerance != Tolerance::UNBOUNDED)
    }

    /// Finds the first value of another run, such as a driver's, that is wrong.
    pub fn compare(&self, actual: &Readback) -> Result<(), CompareError> {
        for (&output, contents) in &self.outcome.outputs {
            match actual.get(&output) {
                Some(bytes) if bytes.len() == contents.initial.len() => {
                    self.compare_output(output, contents, bytes)?
                }
                None if matches!(output, Output::Position | Output::Depth) => {}
                _ => return Err(CompareError::Incomplete(self.launch.describe(output))),
            }
        }
        Ok(())
    }

    fn compare_output(
        &self,
        output: Output,
        contents: &Contents,
        bytes: &[u8],
    ) -> Result<(), WrongValue> {
        let mut end = 0;
        for value in &contents.values {
            if contents.format.is_none() {
                self.compare_unchanged(output, contents, bytes, end..value.at as usize)?;
                end = (value.at + value.scalar.bytes()) as usize;
            }
            let (scalar, expected, actual) =
                (value.scalar, value.lane.bits, contents.read(bytes, value));
            if let Some(tolerance) =
                self.tolerance(value).filter(|t| !t.allows(scalar, expected, actual))
            {
                let place = self.place(output, contents, value.at as usize);
                return Err(WrongValue {
                    output,
                    place,
                    scalar,
                    expected,
                    tolerance: tolerance.distance(),
                    actual,
                    is_undefined: false,
                });
            }
        }
        if contents.format.is_none() {
            self.compare_unchanged(output, contents, bytes, end..bytes.len())?;
        }
        Ok(())
    }

    /// Compares bytes that the reference did not write. A difference is shown as the word around it.
    fn compare_unchanged(
        &self,
        output: Output,
        contents: &Contents,
        bytes: &[u8],
        range: Range<usize>,
    ) -> Result<(), WrongValue> {
        let is_changed = |&at: &usize| bytes[at] != contents.initial[at];
        let Some(at) = range.clone().filter(is_changed).find(|&at| !self.holds_address(output, at))
        else {
            return Ok(());
        };
        let word = (at & !3).max(range.start)..((at & !3) + 4).min(range.end);
        let [expected, actual] =
            [&contents.initial[..], bytes].map(|bytes| little_endian(&bytes[word.clone()]));
        let place = self.place(output, contents, word.start);
        Err(WrongValue {
            output,
            place,
            scalar: Scalar::U32,
            expected,
            tolerance: 0.0,
            actual,
            is_undefined: false,
        })
    }

    /// Whether a byte of an output starts as part of an address, which differs on a device.
    pub(super) fn holds_address(&self, output: Output, at: usize) -> bool {
        let is_own = |address: &&Address| address.within.map(Output::Resource) == Some(output);
        self.launch.addresses.iter().filter(is_own).any(|a| a.offset as usize / 8 == at / 8)
    }

    fn place(&self, output: Output, contents: &Contents, at: usize) -> String {
        let name = self.launch.describe(output);
        match (output, contents.format.map(|format| format.channels().len())) {
            (_, Some(channels)) => {
                format!("{name}, texel {}, channel {}", at / channels, at % channels)
            }
            (Output::Resource(_), None) => format!("{name}, byte {at}"),
            _ => format!(
                "{name}, invocation {}, component {}",
                at / Launch::PIXEL,
                at % Launch::PIXEL / 4
            ),
        }
    }

    /// Runs what a compiler made of the module, and compares its results.
    pub fn verify(&self, compiled: &Module) -> Result<(), CompareError> {
        let compare = |readback| self.compare(&readback);
        let verdict =
            verify_compiled(compiled, &self.launch, Bindings::Numbers, self.executed(), compare);
        // Some compilers are meant to fix specialization constants at their defaults. So if the
        // launch sets a constant that the compiler removed, a failure is reported as unsupported.
        let is_declared = |id| compiled.specialization_constants().any(|(own, _)| own == id);
        match self.launch.specialization.keys().find(|&&id| verdict.is_err() && !is_declared(id)) {
            Some(id) => Err(unsupported(format!(
                "a way to set specialization constant {id}, which the compiler removed"
            ))
            .into()),
            None => verdict,
        }
    }

    /// Runs a reducer's candidate on the same launch, and gives that run if it is as well defined
    /// as this one: it has no undefined behaviour, writes no more unknown values, and does not take
    /// much longer. The candidate may stop using resources, and may rename its only entry point.
    pub fn admits(&self, candidate: &Module) -> Option<Self> {
        let fuel = (1 << 16) + 8 * self.executed();
        let (mut launch, mut entries) = (self.launch.clone(), candidate.entry_points());
        if let (Some(only), None) = (entries.next(), entries.next()) {
            launch.entry = only.name;
        }
        let run = Self::with_fuel(candidate, launch, fuel, &mut 0).ok()?;
        (run.unknown_values() <= self.unknown_values()).then_some(run)
    }
}
