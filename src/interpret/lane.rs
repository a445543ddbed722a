//! One lane of a register or of memory, and how much is known of it.

/// How far every correct compiler agrees on something. What is computed from several lanes is as
/// doubtful as the worst of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    /// All agree.
    None,
    /// All agree, provided that the value is stored in a `precise` variable.
    UnlessPrecise,
    /// They may differ, within bounds.
    Bounded,
    /// Nothing is known.
    Poison,
}

/// What a compiler could make of the arithmetic that led to a float, by rearranging it.
///
/// `float/bounds.rs` explains the fields. All are zero for a *fresh* lane, which is exact and has no
/// arithmetic behind it, so that its own value says everything.
#[derive(Clone, Copy, Debug)]
pub(super) struct History {
    pub span: f32,
    pub magnitude: f32,
    pub inherited: f32,
    pub terms: u16,
    pub degree: u16,
    pub fraction: u16,
    pub logarithms: u8,
    pub divisors: u8,
}

impl History {
    pub const FRESH: Self = Self {
        span: 0.0,
        magnitude: 0.0,
        inherited: 0.0,
        terms: 0,
        degree: 0,
        fraction: 0,
        logarithms: 0,
        divisors: 0,
    };
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Lane {
    /// The value; for a doubtful float, the one that IEEE arithmetic gives.
    pub bits: u64,
    /// How far compilers agree on the value. Unless it is a float, this is `None` or `Poison`.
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

    /// The lane once it is stored in a variable or temp register, or passed to or from a call. This
    /// settles `UnlessPrecise` doubt: to `None` if `precise`, and otherwise to `Bounded`.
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
