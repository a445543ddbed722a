//! Mistakes that can be planted in the validator. Each lets an invalid case through.

use crate::Fault;

pub(super) const PHI_UNIFORM: Fault = Fault::new(
    "validator-phi-uniform",
    "The ban on deref phis lists shader_out twice and misses uniform.",
);
pub(super) const ANY_LIST: Fault =
    Fault::new("validator-any-list", "A module-level variable is accepted in any list.");
pub(super) const SSA_DIMENSION: Fault = Fault::new(
    "validator-ssa-dimension",
    "An operand needs a dimension, but is not compared with the register's other appearances.",
);
pub(super) const PROGRAM_ORDER: Fault = Fault::new(
    "validator-program-order",
    "A definition in an earlier block is taken to dominate its use.",
);
pub(super) const UNSORTED_CASES: Fault = Fault::new(
    "validator-unsorted-cases",
    "Switch values are not sorted before neighbours are compared.",
);
pub(super) const DIRECT_RECURSION: Fault = Fault::new(
    "validator-direct-recursion",
    "Only a function that calls itself directly counts as recursive.",
);
pub(super) const NESTED_CONTINUING: Fault = Fault::new(
    "validator-nested-continuing",
    "A loop inside a continuing part forgets that it is in one, so a return may leave it.",
);

/// The faults that [`case_with_fault`](super::case_with_fault) knows.
pub const FAULTS: &[Fault] = &[
    PHI_UNIFORM,
    ANY_LIST,
    SSA_DIMENSION,
    PROGRAM_ORDER,
    UNSORTED_CASES,
    DIRECT_RECURSION,
    NESTED_CONTINUING,
];
