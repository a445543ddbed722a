//! One lane of a register or of memory, and how much is known of it.

/// How far every correct compiler agrees on something. What is computed from several lanes is as
/// doubtful as the worst of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    /// All agree.
    None,
    /// All agree if it goes on to a `precise` variable.
    UnlessPrecise,
    /// They may differ, within bounds.
    Bounded,
    /// Nothing is known.
    Poison,
}

/// What a compiler could make of the arithmetic that led to a float, by rearranging it.
///
/// All zero for a *fresh* lane, whose own value says everything.
#[derive(Clone, Copy, Debug)]
pub(super) struct History {
    /// No intermediate result is larger, in any order of evaluation. At least 1.
    pub span: f32,
    /// The error that does not come from `roundings`.
    pub error: f32,
    /// How many additions and multiplications may round.
    pub roundings: u16,
    /// No intermediate result has more binary digits after the point.
    pub fraction: u16,
}

impl History {
    pub const FRESH: Self = Self { span: 0.0, error: 0.0, roundings: 0, fraction: 0 };
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Lane {
    /// The value; for a doubtful float, the one that IEEE arithmetic gives.
    pub bits: u64,
    /// Only a float has any doubt between none and poison.
    pub doubt: Doubt,
    /// The doubt about a zero's sign or a NaN's bits.
    pub encoding: Doubt,
    pub history: History,
}

impl Lane {
    pub const POISON: Self = Self { doubt: Doubt::Poison, ..Self::new(0) };

    pub const fn new(bits: u64) -> Self {
        Self { bits, doubt: Doubt::None, encoding: Doubt::None, history: History::FRESH }
    }

    /// A lane with these bits, or poison.
    #[inline]
    pub fn or_poison(bits: Option<u64>) -> Self {
        bits.map_or(Self::POISON, Self::new)
    }

    /// The bits, if the value is beyond doubt.
    #[inline]
    pub fn known(self) -> Option<u64> {
        (self.doubt == Doubt::None).then_some(self.bits)
    }

    /// The lane as a variable, temp register or call passes it on.
    #[inline]
    pub fn stored(self, precise: bool) -> Self {
        let settle = |doubt| match doubt {
            Doubt::UnlessPrecise if precise => Doubt::None,
            Doubt::UnlessPrecise => Doubt::Bounded,
            other => other,
        };
        let recovered = precise && self.doubt == Doubt::UnlessPrecise;
        Self {
            bits: self.bits,
            doubt: settle(self.doubt),
            encoding: settle(self.encoding),
            history: if recovered { History::FRESH } else { self.history },
        }
    }
}
