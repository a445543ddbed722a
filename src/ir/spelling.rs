//! Choices among ways of writing the same code.

use enumset::EnumSetType;
use strum::{Display, EnumString, VariantArray};

/// A hint, or one of several equivalent forms, for an instruction, construct or function.
///
/// Real front ends differ in these, and a compiler's bug may need one of them. They are kept in the
/// case so that editing one part of it never changes how another part is emitted.
///
/// A spelling does not affect results. Any set is valid anywhere, an emitter ignores the spellings
/// that do not apply, and a pass may keep or drop them. Only SPIR-V has any so far.
#[derive(EnumSetType, Debug, Hash, Display, EnumString, VariantArray)]
#[enumset(repr = "u16")]
#[strum(serialize_all = "snake_case")]
pub enum Spelling {
    /// Asks for an `if` or `switch` to run without branching.
    Flatten,
    /// Asks for an `if` or `switch` to stay a branch.
    DontFlatten,
    /// Asks for a loop to be unrolled.
    Unroll,
    /// Asks for a loop not to be unrolled.
    DontUnroll,
    /// Asks for a function to be inlined.
    Inline,
    /// Asks for a function not to be inlined.
    DontInline,
    /// An access to memory promises that its indices are in range, with `OpInBoundsAccessChain`.
    InBounds,
    /// A masked write to private memory loads, shuffles and stores the whole vector, instead of
    /// storing lane by lane.
    WholeVector,
    /// A copy is one `OpCopyMemory`, instead of a load and a store.
    CopyMemory,
    /// A float comparison is the negation of the opposite one.
    Negated,
    /// An atomic addition subtracts the negated value.
    Subtract,
    /// A memory barrier has the scope of the device, instead of the workgroup.
    DeviceScope,
}
