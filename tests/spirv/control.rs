//! The forms of control flow that front ends write.

use rspirv::dr;
use rspirv::spirv::Op;
use shadersmith::emit::spirv;
use shadersmith::generate::{self, Config};
use shadersmith::ir::Profile;
use shadersmith::ir::analysis::{Ingredient, Usage};

use crate::parse;

const COUNTED: &str = include_str!("cases/counted.shir");

/// The opcodes of each block that a case is emitted as. The module must give the case's results.
fn blocks(source: &str) -> Vec<Vec<Op>> {
    let case = parse(source);
    let words = spirv::emit(&case, &Profile::FULL).unwrap();
    case.verify_spirv(&words).unwrap();
    let module = dr::load_words(words).unwrap();
    let opcodes = |block: &dr::Block| block.instructions.iter().map(|i| i.class.opcode).collect();
    module.functions[0].blocks.iter().map(opcodes).collect()
}

fn without(spelling: &str) -> Vec<Vec<Op>> {
    blocks(&COUNTED.replace(&format!("[{spelling}] "), ""))
}

#[test]
fn a_loop_is_tested_in_its_header_or_in_a_block_of_its_own() {
    use Op::*;
    assert_eq!(blocks(COUNTED)[1], [Phi, ULessThan, LoopMerge, BranchConditional]);
    let apart = without("test_in_header");
    assert_eq!(apart[1..3], [vec![Phi, LoopMerge, Branch], vec![ULessThan, BranchConditional]]);
    assert_eq!(without("conditional_jump")[2], [ULessThan, SelectionMerge, BranchConditional]);
}

#[test]
fn phis_that_swap_may_be_kept_in_variables() {
    let phis = |blocks: Vec<Vec<Op>>| blocks.concat().iter().filter(|&&op| op == Op::Phi).count();
    assert_eq!([phis(blocks(COUNTED)), phis(without("in_memory"))], [1, 3]);
}

#[test]
fn dead_code_stays_only_if_it_is_spelled() {
    assert!(blocks(COUNTED).last().unwrap().ends_with(&[Op::IMul, Op::Unreachable]));
    assert_eq!(without("dead_code").last().unwrap(), &[Op::Unreachable]);
}

#[test]
fn a_fragment_is_killed_terminated_or_demoted() {
    for (statement, op) in [
        ("discard", Op::Kill),
        ("[terminate] discard", Op::TerminateInvocation),
        ("demote", Op::DemoteToHelperInvocation),
    ] {
        let source =
            format!("shir 2\nfragment\nshader_out @out: f32\nfn @main() {{\n{statement}\n}}");
        assert!(blocks(&source)[0].contains(&op), "{statement}");
    }
}

#[test]
fn generated_nests_and_subgroup_operations_keep_their_results() {
    let config = Config { profile: Profile::portable(Profile::FULL.features), ..Config::default() };
    let (mut nests, mut subgroups) = (0, 0);
    for case in (0..60).map(|seed| generate::from_seed(seed, &config)) {
        let usage = Usage::of(&case.module);
        let has_nest = usage.contains(Ingredient::AffineIndex);
        let has_subgroups = usage.ingredients().any(|it| matches!(it, Ingredient::Subgroup(_)));
        if has_nest || has_subgroups {
            case.verify_spirv(&spirv::emit(&case, &config.profile).unwrap()).unwrap();
        }
        nests += usize::from(has_nest);
        subgroups += usize::from(has_subgroups);
    }
    assert!(nests >= 5 && subgroups >= 1, "{nests} and {subgroups}");
}
