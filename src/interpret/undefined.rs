//! The ways in which a run can have no defined result.

use strum::{EnumString, IntoStaticStr, VariantArray};
use thiserror::Error;

use super::MAX_LANES;
use crate::ir::Location;

/// The first undefined behaviour of a run, or a limit that it passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Error)]
#[error("{kind}{}", invocation.map(|number| format!(", in invocation {number}")).unwrap_or_default())]
pub struct Undefined {
    /// What happened.
    pub kind: UndefinedKind,
    /// Where it happened.
    pub location: Location,
    /// The invocation that caused it; `None` if no single invocation did.
    pub invocation: Option<u32>,
}

/// A kind of undefined behaviour. It displays as a phrase, and converts to and from a short name.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Error, EnumString, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[expect(missing_docs, reason = "each message says what its variant means")]
pub enum UndefinedKind {
    #[error("a condition or selector is poison")]
    PoisonBranch,
    #[error("a divisor is poison")]
    PoisonDivisor,
    #[error("an index is poison")]
    PoisonIndex,
    #[error("a texture or image operand is poison")]
    PoisonTextureOperand,
    #[error("an atomic's operand or memory is poison")]
    PoisonAtomic,
    #[error("poison is left in a result")]
    PoisonResult,
    #[error("a result is approximate, and its error has no bound")]
    ApproximateResult,
    #[error("an access through a pointer that is poison or out of range")]
    BadPointer,
    #[error("an index is out of range")]
    IndexOutOfRange,
    #[error("a texel is out of range")]
    TexelOutOfRange,
    #[error("division by zero")]
    DivisionByZero,
    #[error("division overflows")]
    DivisionOverflow,
    #[error("a float may not fit the integer type that it is converted to")]
    ConversionOverflow,
    #[error("a clip or cull distance is not finite, or its sign is in doubt")]
    DoubtfulDistance,
    #[error("a depth may be outside the range from 0 to 1")]
    DepthOutOfRange,
    #[error("a data race")]
    DataRace,
    #[error("not all of the workgroup reaches a barrier")]
    DivergentBarrier,
    #[error("not all of the quad reaches a derivative")]
    DivergentDerivative,
    #[error("not all of the workgroup reaches a subgroup operation")]
    DivergentSubgroup,
    #[error("the results depend on how invocations are divided into subgroups")]
    DependsOnSubgroups,
    #[error("an instruction that is marked unreachable is reached")]
    Unreachable,
    #[error("out of fuel")]
    OutOfFuel,
    #[error("the case needs more than the interpreter's {MAX_LANES} lanes of memory")]
    TooMuchMemory,
}

impl UndefinedKind {
    pub(super) fn at(self, location: Location, invocation: Option<u32>) -> Undefined {
        Undefined { kind: self, location, invocation }
    }
}
