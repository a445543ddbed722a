//! The language that the table of rules is written in.

use std::fmt;

use crate::ir::{Op, Scalar};

/// An expression to look for, or to build.
#[derive(Clone, Copy, Debug)]
pub enum Expr {
    /// The operand with this place in [`Expr::NAMES`].
    Name(usize),
    /// A constant with the same number in every lane.
    Number(Number),
    /// The base-2 logarithm of the constant `k`.
    Log2K,
    /// An operation.
    Op(Op, &'static [Expr]),
}

impl Expr {
    /// What rules call operands. The last two match only constants.
    pub const NAMES: [&str; 5] = ["a", "b", "c", "j", "k"];
    /// The place of the first name that matches only constants.
    pub const FIRST_CONSTANT: usize = 3;
}

/// A number that takes its type from where it stands.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    /// A small whole number, wrapped to fit. As a `bool`, 1 is true.
    Whole(i8),
    /// The float -0.
    MinusZero,
    /// The least integer.
    Min,
    /// The greatest integer.
    Max,
}

impl Number {
    /// Its bits as a lane of type `scalar`.
    pub fn bits(self, scalar: Scalar) -> u64 {
        let max = scalar.mask() >> u8::from(scalar.is_signed());
        match self {
            Self::Whole(number) => scalar.encode_int(number.into()),
            Self::MinusZero => scalar.encode_float(-0.0),
            Self::Min => scalar.mask() ^ max,
            Self::Max => max,
        }
    }
}

/// What a rule's condition sees of a match, one lane at a time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lane {
    /// The type of `a`.
    pub(super) scalar: Scalar,
    /// The type of the result.
    pub(super) result: Scalar,
    /// The bits of the constants, or 0 if the rule has none.
    pub(super) j: u64,
    pub(super) k: u64,
}

/// An identity, to be applied from left to right.
#[derive(Debug)]
pub struct Rule {
    /// What it looks for. Commutative operations match either way round.
    pub from: Expr,
    /// What that becomes.
    pub to: Expr,
    /// Whether it holds only for plain floats, which are not `exact`, and so are taken to be finite
    /// and to have no sign of zero.
    pub plain: bool,
    pub(super) condition: Option<fn(Lane) -> bool>,
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} => {}", self.from, self.to)
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(index) => f.write_str(Self::NAMES[*index]),
            Self::Number(Number::Whole(number)) => write!(f, "{number}"),
            Self::Number(Number::MinusZero) => f.write_str("-0"),
            Self::Number(Number::Min) => f.write_str("MIN"),
            Self::Number(Number::Max) => f.write_str("MAX"),
            Self::Log2K => f.write_str("(log2 k)"),
            Self::Op(op, operands) => {
                write!(f, "({op}")?;
                operands.iter().try_for_each(|operand| write!(f, " {operand}"))?;
                f.write_str(")")
            }
        }
    }
}

/// An [`Expr`], written as `(Iadd a (Ineg b))`. A negative number goes in parentheses.
#[rustfmt::skip]
macro_rules! expr {
    (a) => { Expr::Name(0) };
    (b) => { Expr::Name(1) };
    (c) => { Expr::Name(2) };
    (j) => { Expr::Name(3) };
    (k) => { Expr::Name(4) };
    (MIN) => { Expr::Number(Number::Min) };
    (MAX) => { Expr::Number(Number::Max) };
    ((-0)) => { Expr::Number(Number::MinusZero) };
    ((-$number:literal)) => { Expr::Number(Number::Whole(-$number)) };
    ((log2 k)) => { Expr::Log2K };
    (($op:ident $($operand:tt)*)) => { Expr::Op(Op::$op, &[$(expr!($operand)),*]) };
    ($number:literal) => { Expr::Number(Number::Whole($number as i8)) };
}

/// An array of [`Rule`]s, each `from => to;` or, for a plain one, `from ~> to;`, with an optional
/// `if condition` before the semicolon.
macro_rules! rules {
    (@condition) => { None };
    (@condition $condition:ident) => { Some($condition) };
    ($($from:tt $(=>$exact:tt)? $(~>$plain:tt)? $(if $condition:ident)?;)*) => {
        [$(Rule {
            from: expr!($from),
            $(to: expr!($exact), plain: false,)?
            $(to: expr!($plain), plain: true,)?
            condition: rules!(@condition $($condition)?),
        }),*]
    };
}

pub(super) use {expr, rules};
