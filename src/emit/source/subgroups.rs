//! The names of subgroup operations, as forms that the printer fills in with the operands.

use super::tree::{Kind, Program};
use crate::ir::{Scan, SubgroupOp, SubgroupOp::*};

/// Whether a program has a subgroup operation or system value.
pub fn are_used(program: &Program) -> bool {
    program.module.has_subgroup_values() || operations(program).next().is_some()
}

fn operations(program: &Program) -> impl Iterator<Item = SubgroupOp> {
    program.exprs.values().filter_map(|expr| match expr.kind {
        Kind::Subgroup(op, _) => Some(op),
        _ => None,
    })
}

/// The GLSL name of an operation, after `subgroup` and the kind of scan, and the last word of its
/// extension's name.
fn in_glsl(op: SubgroupOp) -> (&'static str, &'static str) {
    match op {
        Elect => ("Elect()", "basic"),
        All => ("All($0)", "vote"),
        Any => ("Any($0)", "vote"),
        AllEqual => ("AllEqual($0)", "vote"),
        Ballot => ("Ballot($0)", "ballot"),
        InverseBallot => ("InverseBallot($0)", "ballot"),
        BallotBit => ("BallotBitExtract($0, $1)", "ballot"),
        BallotCount => ("BitCount($0)", "ballot"),
        BallotLsb => ("BallotFindLSB($0)", "ballot"),
        BallotMsb => ("BallotFindMSB($0)", "ballot"),
        First => ("BroadcastFirst($0)", "ballot"),
        Shuffle => ("Shuffle($0, $1)", "shuffle"),
        ShuffleXor => ("ShuffleXor($0, $1)", "shuffle"),
        ShuffleUp => ("ShuffleUp($0, $1)", "shuffle_relative"),
        ShuffleDown => ("ShuffleDown($0, $1)", "shuffle_relative"),
        Add => ("Add($0)", "arithmetic"),
        Mul => ("Mul($0)", "arithmetic"),
        Min => ("Min($0)", "arithmetic"),
        Max => ("Max($0)", "arithmetic"),
        And | LogicalAnd => ("And($0)", "arithmetic"),
        Or | LogicalOr => ("Or($0)", "arithmetic"),
        Xor | LogicalXor => ("Xor($0)", "arithmetic"),
    }
}

/// The GLSL extensions that a program's use of subgroups needs.
pub fn glsl_extensions(program: &Program) -> Vec<String> {
    let basic = are_used(program).then_some("basic");
    let mut names = Vec::from_iter(operations(program).map(|op| in_glsl(op).1).chain(basic));
    names.sort_unstable();
    names.dedup();
    names.iter().map(|name| format!("KHR_shader_subgroup_{name}")).collect()
}

/// The form in GLSL. WGSL has the same names for the operations that it is given.
pub fn glsl(op: SubgroupOp, scan: Scan) -> String {
    let prefix = if op == BallotCount { "subgroupBallot" } else { "subgroup" };
    let scan = match scan {
        Scan::Reduce => "",
        Scan::Inclusive => "Inclusive",
        Scan::Exclusive => "Exclusive",
    };
    format!("{prefix}{scan}{}", in_glsl(op).0)
}

/// The form in HLSL, of an operation that needs only [`Feature::Subgroups`](crate::ir::Feature).
pub fn hlsl(op: SubgroupOp, scan: Scan) -> &'static str {
    match (op, scan) {
        (Elect, _) => "WaveIsFirstLane()",
        (All, _) => "WaveActiveAllTrue($0)",
        (Any, _) => "WaveActiveAnyTrue($0)",
        (Ballot, _) => "WaveActiveBallot($0)",
        (First, _) => "WaveReadLaneFirst($0)",
        (Shuffle, _) => "WaveReadLaneAt($0, $1)",
        (Add, Scan::Reduce) => "WaveActiveSum($0)",
        (Add, Scan::Exclusive) => "WavePrefixSum($0)",
        (Mul, Scan::Reduce) => "WaveActiveProduct($0)",
        (Mul, Scan::Exclusive) => "WavePrefixProduct($0)",
        (Min, Scan::Reduce) => "WaveActiveMin($0)",
        (Max, Scan::Reduce) => "WaveActiveMax($0)",
        // The bitwise reductions take only unsigned integers.
        (And, Scan::Reduce) => "$R(WaveActiveBitAnd($U($0)))",
        (Or, Scan::Reduce) => "$R(WaveActiveBitOr($U($0)))",
        (Xor, Scan::Reduce) => "$R(WaveActiveBitXor($U($0)))",
        _ => unreachable!("HLSL's profile has no `{scan} {op}`"),
    }
}
