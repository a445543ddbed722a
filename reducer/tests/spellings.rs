//! Reducing a case whose failure depends on how it is spelled.

use shadersmith::emit::spirv;
use shadersmith::generate::{self, Config};
use shadersmith::ir::{Profile, Semantics};
use shadersmith::spirv::Module;
use shadersmith::{Case, text};
use shadersmith_reducer::{Limits, case};

/// Stands in for a compiler that fails on any loop that asks to be unrolled.
fn unrolls(case: &Case) -> bool {
    let module = Module::from_words(&spirv::emit(case, &Profile::FULL).unwrap()).unwrap();
    let unroll = rspirv::spirv::LoopControl::UNROLL.bits();
    module
        .insts
        .iter()
        .any(|inst| inst.op == rspirv::spirv::Op::LoopMerge && inst.word(2) == unroll)
}

#[test]
fn only_the_spelling_that_matters_is_kept() {
    let config = Config { size: 100, ..Config::default() };
    let original = (0..100).map(|seed| generate::from_seed(seed, &config)).find(unrolls).unwrap();
    let reduced = case::reduce(&original, Semantics::Strict, &Limits::default(), unrolls);
    let printed = text::print(&reduced);
    assert!(printed.contains("[unroll] loop") && !printed.contains("binding"), "{printed}");
    assert_eq!(printed.matches("] ").count(), 1, "{printed}");
    assert!(reduced.module.instruction_count() <= 2, "{printed}");
}

#[test]
fn a_format_1_case_that_needs_no_spelling_moves_to_format_2() {
    let original = text::parse("shir 1\ncompute\nfn @main() {\nloop {\nbreak\n}\n}").unwrap();
    let loops = |case: &Case| text::print(case).contains("loop");
    let reduced = case::reduce(&original, Semantics::Strict, &Limits::default(), loops);
    assert!(text::print(&reduced).starts_with("shir 2\n"));
}

#[test]
fn a_layout_keeps_only_the_part_that_matters() {
    let buffer = "ssbo @b: mat<f32x2, 2> scalar row_major member_padding 1 matrix_padding 2";
    let original = text::parse(&format!("shir 2\ncompute\n{buffer}\nfn @main() {{\n}}")).unwrap();
    let is_row_major = |case: &Case| text::print(case).contains("row_major");
    let reduced = case::reduce(&original, Semantics::Strict, &Limits::default(), is_row_major);
    assert!(text::print(&reduced).contains(" std140 row_major\n"));
}
