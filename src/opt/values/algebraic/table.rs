//! The algebraic rules. The first rule that matches is applied, and no sequence of rules may turn
//! an expression back into itself.
//!
//! No rule may make a lane poison that was not: so `select a, b, false` never becomes `and a, b`,
//! which is poison if `b` is, even where `a` is false.

use super::rule::{Expr, Lane, Number, Rule, expr, rules};
use crate::ir::Op;

/// Every rule of the `algebraic` pass.
pub static RULES: &[Rule] = &rules! {
    (Not (Not a)) => a;
    (And a a) => a;
    (And a true) => a;
    (And a false) => false;
    (And a (Not a)) => false;
    (And (Not a) (Not b)) => (Not (Or a b));
    (Or a a) => a;
    (Or a false) => a;
    (Or a true) => true;
    (Or a (Not a)) => true;
    (Or (Not a) (Not b)) => (Not (And a b));
    (Xor a a) => false;
    (Xor a false) => a;
    (Xor a true) => (Not a);
    (Xnor a a) => true;
    (Xnor a true) => a;
    (Xnor a false) => (Not a);

    (Select true a b) => a;
    (Select false a b) => b;
    (Select c a a) => a;
    (Select (Not c) a b) => (Select c b a);
    (Select c (Select c a b) b) => (Select c a b);
    (Select (Ilt a b) a b) => (Imin a b);
    (Select (Ilt a b) b a) => (Imax a b);
    (Select (Ieq a b) a b) => b;

    (Iadd a 0) => a;
    (Iadd a (Ineg b)) => (Isub a b);
    (Iadd (Isub a b) b) => a;
    (Iadd (Iadd a j) k) => (Iadd a (Iadd j k));
    (Iadd (Imul a b) (Imul a c)) => (Imul a (Iadd b c));
    (Isub a 0) => a;
    (Isub a a) => 0;
    (Isub 0 a) => (Ineg a) if signed;
    (Isub a (Ineg b)) => (Iadd a b);
    (Isub (Iadd a b) b) => a;
    (Ineg (Ineg a)) => a;
    (Ineg (Isub a b)) => (Isub b a);
    (Iabs (Iabs a)) => (Iabs a);
    (Iabs (Ineg a)) => (Iabs a);
    (Isign (Isign a)) => (Isign a);
    (Imul a 0) => 0;
    (Imul a 1) => a;
    (Imul a (-1)) => (Ineg a) if signed;
    (Imul (Imul a j) k) => (Imul a (Imul j k));
    (Imul a k) => (Ishl a (log2 k)) if power_of_two;
    (ImulHigh a 0) => 0;
    (ImulHigh a 1) => 0 if unsigned;
    (Idiv a 1) => a;
    (Idiv a (-1)) => (Ineg a) if signed;
    (Idiv a k) => (Ishr a (log2 k)) if unsigned_power_of_two;
    (Irem a 1) => 0;
    (Irem a k) => (Iand a (Isub k 1)) if unsigned_power_of_two;
    (AddCarry a 0) => 0;
    (SubBorrow a 0) => 0;

    (Imin a a) => a;
    (Imin a MAX) => a;
    (Imin a MIN) => MIN;
    (Imin (Imax a b) a) => a;
    (Imin (Imin a j) k) => (Imin a (Imin j k));
    (Imax a a) => a;
    (Imax a MIN) => a;
    (Imax a MAX) => MAX;
    (Imax (Imin a b) a) => a;
    (Imax a (Ineg a)) => (Iabs a);
    (Imax (Imax a j) k) => (Imax a (Imax j k));
    (Iclamp a b b) => b;
    (Iclamp a MIN b) => (Imin a b);
    (Iclamp a b MAX) => (Imax a b);

    (Ieq a a) => true;
    (Ieq (Isub a b) 0) => (Ieq a b);
    (Ieq (Iadd a j) k) => (Ieq a (Isub k j));
    (Ine a a) => false;
    (Ine (Ixor a b) 0) => (Ine a b);
    (Ilt a a) => false;
    (Ilt a MIN) => false;
    (Ilt MAX a) => false;
    (Ile a a) => true;
    (Ile MIN a) => true;
    (Ile a MAX) => true;
    (Igt a b) => (Ilt b a);
    (Ige a b) => (Ile b a);
    (Not (Ieq a b)) => (Ine a b);
    (Not (Ine a b)) => (Ieq a b);
    (Not (Ilt a b)) => (Ile b a);
    (Not (Ile a b)) => (Ilt b a);

    (Inot (Inot a)) => a;
    (Iand a a) => a;
    (Iand a 0) => 0;
    (Iand a (-1)) => a;
    (Iand a (Inot a)) => 0;
    (Iand a (Ior a b)) => a;
    (Iand (Iand a j) k) => (Iand a (Iand j k));
    (Iand (Ishr a j) k) => (Ishr a j) if mask_keeps_all;
    (Ior a a) => a;
    (Ior a 0) => a;
    (Ior a (-1)) => (-1);
    (Ior a (Iand a b)) => a;
    (Ior (Ior a j) k) => (Ior a (Ior j k));
    (Ixor a a) => 0;
    (Ixor a 0) => a;
    (Ixor a (-1)) => (Inot a);
    (Ixor (Ixor a b) b) => a;
    (Ishl a 0) => a;
    (Ishl 0 a) => 0;
    (Ishl (Ishl a j) k) => (Ishl a (Iadd j k)) if shifts_fit;
    (Ishr a 0) => a;
    (Ishr 0 a) => 0;
    (Ishr (Ishr a j) k) => (Ishr a (Iadd j k)) if shifts_fit;
    (BitReverse (BitReverse a)) => a;
    (BitCount (BitReverse a)) => (BitCount a);
    (BitfieldExtract a b 0) => 0;
    (BitfieldExtract a 0 32) => a;
    (BitfieldInsert a b c 0) => a;

    (Fneg (Fneg a)) => a;
    (Fabs (Fneg a)) => (Fabs a);
    (Fabs (Fabs a)) => (Fabs a);
    (Fsign (Fsign a)) => (Fsign a);
    (Fadd a (-0)) => a;
    (Fadd a 0) ~> a;
    (Fadd a (Fneg b)) => (Fsub a b);
    (Fsub a 0) => a;
    (Fsub a a) ~> 0;
    (Fsub 0 a) ~> (Fneg a);
    (Fsub a (Fneg b)) => (Fadd a b);
    (Fmul a 1) => a;
    (Fmul a (-1)) => (Fneg a);
    (Fmul a 0) ~> 0;
    (Fmul (Fneg a) (Fneg b)) => (Fmul a b);
    (Fscale a 1) => a;
    (Ffma a 1 b) => (Fadd a b);
    (Ffma a 0 b) ~> b;
    (Ffma a b 0) ~> (Fmul a b);
    (Fmin a a) => a;
    (Fmax a a) => a;
    (Fmax a (Fneg a)) ~> (Fabs a);
    (Ffloor (Ffloor a)) => (Ffloor a);
    (Fceil (Ffloor a)) => (Ffloor a);
    (Ftrunc (Ffloor a)) => (Ffloor a);
    (Ffloor (Ftrunc a)) => (Ftrunc a);
    (Ffract (Ffloor a)) ~> 0;
    (Fmix a b 0) ~> a;
    (Fmix a b 1) ~> b;
    (Fldexp a 0) => a;
    (Fdiv a 1) ~> a;
    (Fdiv 1 (Fsqrt a)) ~> (Frsq a);
    (Fpow a 1) ~> a;
    (Fpow 2 a) ~> (Fexp2 a);
    (Flog2 (Fexp2 a)) ~> a;

    (Feq a a) ~> true;
    (Fne a a) => (IsNan a);
    (Flt a a) => false;
    (Flt (Fabs a) 0) => false;
    (Flt (Fneg a) (Fneg b)) => (Flt b a);
    (Fgt a b) => (Flt b a);
    (Fge a b) => (Fle b a);
    (Not (Feq a b)) => (Fne a b);
    (Not (Fne a b)) => (Feq a b);
    (Not (Flt a b)) ~> (Fle b a);
    (Not (Fle a b)) ~> (Flt b a);

    (Convert a) => a if same_type;
    (Bitcast a) => a if same_type;
    (Bitcast (Bitcast a)) => (Bitcast a);
    (PackBytes (UnpackBytes a)) => a;
    (PackShorts (UnpackShorts a)) => a;
    (PackWords (UnpackWords a)) => a;
    (UnpackWords (PackWords a)) => a;
    (Transpose (Transpose a)) => a;
};

fn signed(lane: Lane) -> bool {
    lane.scalar.is_signed()
}

fn unsigned(lane: Lane) -> bool {
    !signed(lane)
}

fn same_type(lane: Lane) -> bool {
    lane.scalar == lane.result
}

pub(super) fn power_of_two(lane: Lane) -> bool {
    lane.k.is_power_of_two()
}

fn unsigned_power_of_two(lane: Lane) -> bool {
    unsigned(lane) && power_of_two(lane)
}

fn shifts_fit(lane: Lane) -> bool {
    lane.j + lane.k < lane.scalar.bits().into()
}

/// Whether `k` has every bit that can be set after shifting right by `j`.
pub(super) fn mask_keeps_all(lane: Lane) -> bool {
    unsigned(lane) && mask_keeps_low_bits(lane)
}

/// Whether `k` has every bit below those that shifting right by `j` brings in.
pub(super) fn mask_keeps_low_bits(lane: Lane) -> bool {
    lane.scalar.mask().unbounded_shr(lane.j as u32) & !lane.k == 0
}
