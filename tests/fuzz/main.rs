//! Fuzz targets whose inputs are cases, run with no fuzzer.

use std::panic::{AssertUnwindSafe, catch_unwind};

use shadersmith::check::Kind;
use shadersmith::check::fuzz::{Compiled, Target};
use shadersmith::ir::analysis::Usage;
use shadersmith::ir::{InstKind, Op, Profile};
use shadersmith::{Case, generate, text};

/// A case that stores the result of one operation on 7 and 2.
fn case(op: &str) -> String {
    format!(
        "shir 2\ncompute\nshader_out @o: u32\nfn @main() {{\n  %a: u32 = const 7\n  %b: u32 = const 2\n  \
         %c: u32 = {op} %a, %b\n  %o = var @o\n  store %o, %c\n}}\n"
    )
}

/// A compiler that gets subtractions and exclusive ors wrong, refuses divisions and crashes on
/// remainders.
fn buggy() -> Target {
    let compile = |case: &Case, _: &[String]| -> Compiled {
        let (mut case, ops) = (case.clone(), Usage::of(&case.module).ops());
        assert!(!ops.contains(Op::Irem), "a remainder");
        if ops.contains(Op::Idiv) {
            return Err("cannot divide `a` at line 6".into());
        }
        case.module.functions[case.module.entry].for_each_inst_mut(|inst| match &mut inst.kind {
            InstKind::Alu(alu) if matches!(alu.op, Op::Isub | Op::Ixor) => alu.op = Op::Iadd,
            _ => {}
        });
        Ok(case.to_spirv())
    };
    Target::new("buggy", Profile::BASELINE, |case, _| Ok(case.clone()), compile)
}

fn stops(target: &Target, op: &str) -> bool {
    catch_unwind(AssertUnwindSafe(|| target.test(case(op).as_bytes()))).is_err()
}

#[test]
fn each_way_to_fail_has_its_signature() {
    let check =
        |op| buggy().check(&text::parse(&case(op)).unwrap()).map_err(|error| error.signature);
    assert_eq!(check("iadd"), Ok(()));
    assert_eq!(check("isub").unwrap_err().to_string(), "miscompile:buggy:buggy:wrong result");
    assert_eq!(check("idiv").unwrap_err().symptom, "cannot divide _ at line _");
    assert_eq!(check("irem").unwrap_err().kind, Kind::Crash);
    assert_eq!(
        ["iadd", "isub", "idiv", "irem"].map(|op| stops(&buggy(), op)),
        [false, true, true, true]
    );
}

#[test]
fn a_known_failure_excuses_itself_and_nothing_else() {
    let target = (buggy().with_known(&case("isub")).with_known(&case("irem"))).with_known(
        "\u{feff}# Reported.\r\nrejected:buggy:buggy:cannot divide _ at line _ # Still open.\r\n",
    );
    assert_eq!(
        ["isub", "irem", "idiv", "ixor"].map(|op| stops(&target, op)),
        [false, false, false, true]
    );
}

#[test]
fn a_known_case_that_no_longer_fails_excuses_nothing() {
    let without_code = "shir 2\ncompute\nfn @main() {\n}\n";
    assert!(stops(&buggy().with_known(without_code), "isub"));
}

#[test]
#[should_panic(expected = "line 2: `wrong result` is not a signature")]
fn a_mistyped_list_is_refused() {
    buggy().with_known("\nwrong result\n");
}

#[test]
fn any_input_stands_for_a_valid_case_and_text_stands_for_itself() {
    let (undefined, invalid) = (case("idiv").replace("const 2", "const 0"), case("fadd"));
    let too_wide = case("iadd").replace("u32", "u64");
    for target in [Target::optimizer(), Target::emitter()] {
        let stored = target.generate(1);
        assert_eq!(target.decode(target.encode(&stored).as_bytes()), stored);
        for input in [&[][..], &generate::bytes(1, 50), undefined.as_bytes(), invalid.as_bytes()] {
            target.check(&target.decode(input)).unwrap();
            target.test(input);
        }
    }
    assert_ne!(buggy().decode(too_wide.as_bytes()), text::parse(&too_wide).unwrap());
}

#[test]
fn mutants_are_text_that_reads_back_and_keeps_to_the_limit() {
    const LIMIT: usize = 8000;
    let target = Target::optimizer();
    let (mut input, other) = (Vec::new(), case("imul"));
    for seed in 0..60 {
        let mutant = target.mutate_within(&input, Some(other.as_bytes()), seed, LIMIT);
        assert!(mutant != input && mutant.len() <= LIMIT);
        let case = text::parse(str::from_utf8(&mutant).unwrap()).unwrap();
        assert_eq!(target.encode(&case).as_bytes(), mutant);
        target.test(&mutant);
        input = mutant;
    }
}
