//! Arrays, structs and addresses as values.

use rspirv::spirv::Op;
use shadersmith::emit::{lower, source, spirv};
use shadersmith::ir::{Feature, InstKind, Profile, Spelling};
use shadersmith::spirv::Module;
use shadersmith::{Case, interpret};

use crate::{assert_valid, cases, parse};

const VALUES: &str = include_str!("cases/values.shir");
const PORTABLE: Profile = Profile::portable(Profile::FULL.features);

/// The opcodes of a case's functions, after checking that the module gives the case's results.
fn opcodes(case: &Case, profile: &Profile) -> Vec<Op> {
    let words = spirv::emit(case, profile).unwrap();
    case.verify_spirv(&words).unwrap();
    Module::from_words(&words).unwrap().code().map(|(_, inst)| inst.op).collect()
}

#[test]
fn each_form_of_a_device_address_gives_the_same_results() {
    for (spelling, op) in [
        (None, Op::PtrAccessChain),
        (Some(Spelling::IntegerAddresses), Op::ConvertUToPtr),
        (Some(Spelling::WordAddresses), Op::IAddCarry),
    ] {
        let mut case = parse(VALUES);
        case.module.spelling.extend(spelling);
        assert!(opcodes(&case, &PORTABLE).contains(&op), "{spelling:?}");
    }
}

#[test]
fn a_target_without_such_pointers_gets_integers() {
    let features = PORTABLE.features - Feature::BufferAddresses - Feature::VariablePointers;
    assert!(!opcodes(&parse(VALUES), &Profile::portable(features)).contains(&Op::PtrAccessChain));
}

#[test]
fn a_layout_changes_by_one_instruction_only_from_1_4_on() {
    let mut case = parse(VALUES);
    case.module.spelling |= Spelling::CopyLogical;
    assert!(!opcodes(&case, &PORTABLE).contains(&Op::CopyLogical));
    case.module.spelling |= Spelling::Spirv14;
    assert!(opcodes(&case, &PORTABLE).contains(&Op::CopyLogical));
}

#[test]
fn each_language_keeps_the_addresses_that_it_has() {
    let case = parse(VALUES);
    let glsl = source::glsl(&case, &PORTABLE).unwrap();
    assert!(glsl.contains("buffer_reference") && !glsl.contains("bump"), "{glsl}");
    let wgsl = source::wgsl(&case, &PORTABLE).unwrap();
    assert!(wgsl.contains("ptr<function, u32>") && wgsl.contains("bump"), "{wgsl}");
}

#[test]
fn addresses_become_integers() {
    let is_on_address = |inst: &shadersmith::ir::Inst| matches!(inst.kind, InstKind::Address(_));
    let has_addresses =
        |case: &Case| case.module.functions.values().any(|f| f.any_inst(is_on_address));
    let mut changed = 0;
    for mut case in cases(Profile::FULL, 300).filter(has_addresses) {
        let expected = interpret::run(&case, Profile::FULL.semantics).unwrap();
        lower::addresses(&mut case.module, &[], "any").unwrap();
        assert_valid(&case);
        assert!(!has_addresses(&case));
        expected.compare(&interpret::run(&case, Profile::FULL.semantics).unwrap().outputs).unwrap();
        changed += 1;
    }
    assert!(changed >= 20, "only {changed} cases had addresses");
}
