//! spirv-reduce's flags, the validator, and the input.

use std::fs;

use crate::{Bench, INSTRUCTIONS, assert_says, input, reduce_line};

#[test]
fn a_step_limit_stops_the_search_and_a_prefix_keeps_the_candidates() {
    let bench = Bench::new("has $sum");
    assert_says(
        &bench.reduce(0, "--jobs 1 --step-limit=2 --temp-file-prefix=t_"),
        &["step limit", "in 5 tests"],
    );
    assert_eq!(fs::read(bench.path("t_0000.spv")).unwrap(), input(u32::to_ne_bytes));
    assert!(bench.path("t_0004.spv").exists());
    assert_says(&bench.reduce(0, "--time 0s"), &["time was up"]);
    let resumed = "reduce t_0000.spv -o o.spv --temp-file-prefix=./t_ -- true";
    assert_says(&bench.expect(2, resumed), &["would write over t_0000.spv"]);
}

#[test]
fn options_limit_the_moves() {
    // The output loses its stores, and so gets an initializer.
    let (undef, variable, constant) = (0x0003_0001, 0x0005_003b, 0x0004_002b);
    let bench = Bench::new("has $sum");
    bench.reduce(0, "--no-undef --keep-interface");
    assert!(!bench.output_has(undef) && bench.output_has(variable));
    let bench = Bench::new("true");
    bench.reduce(0, "--target-function=7");
    assert!(bench.output_has(constant) && !bench.output_has(0x0005_0080));
    assert_says(&bench.reduce(2, "--target-function=6"), &["no function with id 6"]);
}

#[test]
fn the_test_sees_only_what_the_validator_accepts() {
    let bench = Bench::new("has $store || touch saw-invalid");
    bench.validator(r#"echo "$@" >flags; has $store || { echo no store; false; }"#);
    bench.reduce(0, "--relax-block-layout --skip-block-layout --target-env vulkan1.1");
    assert!(!bench.path("saw-invalid").exists());
    assert_eq!(
        bench.text("flags"),
        "--relax-block-layout --skip-block-layout --target-env vulkan1.1 -\n"
    );
    assert_says(&bench.reduce(2, "--fail-on-validation-error"), &["not valid: no store"]);
    assert!(bench.output_has(0x0003_003e));
}

#[test]
fn a_module_for_vulkan_stays_one_for_a_compiler_and_otherwise_the_user_is_told() {
    let bench = Bench::new("has $sum && exit ${STATUS:-0}; exit 9");
    bench.validator(r#"case $* in *vulkan*) has $store ;; esac"#);
    assert_says(&bench.reduce(0, ""), &["not valid for Vulkan"]);
    assert!(!bench.output_has(0x0003_003e));
    assert!(
        bench
            .command(&reduce_line("--crash"))
            .env("STATUS", "1")
            .output()
            .unwrap()
            .status
            .success()
    );
    assert!(bench.output_has(0x0003_003e));
}

#[test]
fn an_invalid_input_keeps_its_flaw_and_gains_no_other() {
    let bench = Bench::new("has $sum");
    bench.validator("has $store && echo bad id || echo no store; false");
    assert_says(&bench.reduce(0, ""), &["the input is not valid", "bad id"]);
    assert!(
        bench.output().instruction_count() < INSTRUCTIONS.len() && bench.output_has(0x0003_003e)
    );
}

#[test]
fn a_missing_validator_comes_with_advice() {
    let bench = Bench::new("true");
    let output = bench.command(&reduce_line("")).env("PATH", bench.path("tmp")).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_says(&String::from_utf8_lossy(&output.stderr), &["spirv-val", "spirv-tools"]);
}

#[test]
fn the_other_byte_order_is_read_and_kept() {
    let bench = Bench::new("has 80000500");
    fs::write(bench.path("in put.spv"), input(|word| word.swap_bytes().to_ne_bytes())).unwrap();
    bench.reduce(0, "");
    assert!(
        bench.output_has(0x8000_0500) && bench.output().instruction_count() < INSTRUCTIONS.len()
    );
}

#[test]
fn bad_input_and_bad_usage_name_the_cause() {
    let bench = Bench::new("true");
    assert_says(&bench.expect(2, "reduce 'in put.spv' -o o.spv"), &["needs a test"]);
    assert_says(&bench.expect(2, "reduce 'in put.spv' -- true"), &["-o"]);
    assert_says(
        &bench.expect(2, "reduce 'in put.spv' -o './in put.spv' -- true"),
        &["is the input"],
    );
    assert_says(&bench.expect(2, "reduce 'in put.spv' -o absent/o.spv -- true"), &["cannot write"]);
    fs::write(bench.path("in put.spv"), &input(u32::to_ne_bytes)[..24]).unwrap();
    assert_says(&bench.reduce(2, ""), &["in put.spv", "truncated"]);
    fs::write(bench.path("in put.spv"), "#version 450").unwrap();
    assert_says(&bench.reduce(2, ""), &["magic number"]);
}
