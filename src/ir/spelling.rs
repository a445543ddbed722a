//! Choices among ways of writing the same code.

use enumset::EnumSetType;
use strum::{Display, EnumString};

/// A hint, or one of several equal forms, for an instruction, construct or function.
///
/// A spelling has no meaning: any set is valid anywhere, and an emitter ignores those that do not
/// apply. So a pass may keep or drop them.
#[derive(EnumSetType, Debug, Hash, Display, EnumString)]
#[enumset(repr = "u16")]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "the names are the text's own")]
pub enum Spelling {
    Flatten,
    DontFlatten,
    Unroll,
    DontUnroll,
    Inline,
    DontInline,
    InBounds,
    WholeVector,
    CopyMemory,
    Negated,
    DeviceScope,
}
