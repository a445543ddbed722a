//! How the test is run and judged.

use std::fs;

use shadersmith::generate::{self, Config};
use shadersmith::{emit, text};

use crate::{Bench, SUM_ALONE, assert_says, input};

/// Crashes in one way on a sum, and in another on anything else.
const COMPILER: &str = r#"if has $sum; then what='sum'; else what='other'; fi
echo "cc: fold.c:$$: fold: Assertion \`$what' failed." >&2; exit 3"#;

#[test]
fn the_candidate_comes_last_and_the_test_runs_in_the_users_folder() {
    let bench = Bench::new(r#"[ "$1" = 'a b' ] && [ -f 'in put.spv' ] && file=$2 && has $sum"#);
    let said = bench.expect(0, "reduce 'in put.spv' './my test' 'a b' -o 'out put.spv'");
    assert_says(&said, &["reduced from 19 instructions", "no single move helps"]);
    assert!(bench.output().instruction_count() <= SUM_ALONE && !said.contains("warning"), "{said}");
    assert_eq!(fs::read(bench.path("in put.spv")).unwrap(), input(u32::to_ne_bytes));
    bench
        .expect(0, r#"reduce 'in put.spv' -o 'out put.spv' --step-limit=1 -- "'./my test' 'a b'""#);
}

#[test]
fn a_crash_keeps_its_signature() {
    let bench = Bench::new(&format!("file=${{1#--in=}}\n{COMPILER}"));
    let said =
        bench.expect(0, "reduce 'in put.spv' -o 'out put.spv' --crash -- './my test' --in=@@ -O");
    assert_says(&said, &["keeping the failure: fold: Assertion `sum' failed"]);
    assert!(bench.output_has(0x0005_0080) && bench.output().instruction_count() <= SUM_ALONE);
}

#[test]
fn an_exit_code_or_a_pattern_narrows_what_is_interesting() {
    let bench =
        Bench::new("has $store && echo stored >&2; echo stored; has $sum && exit 3; exit 4");
    bench.reduce(0, "--exit-code 3");
    assert!(bench.output_has(0x0005_0080) && !bench.output_has(0x0003_003e));
    bench.reduce(0, "--stderr-matches 'st.red'");
    assert!(!bench.output_has(0x0005_0080) && bench.output_has(0x0003_003e));
    assert_says(&bench.reduce(2, "--crash --exit-code 4"), &["not interesting", "--exit-code"]);
}

#[test]
fn a_first_test_that_fails_is_shown_in_full() {
    let bench = Bench::new("echo to out; echo to err >&2; exit 7");
    assert_says(
        &bench.reduce(2, ""),
        &["command: './my test' ", "exit status: 7", "to out", "to err"],
    );
    assert!(!bench.path("out put.spv").exists());
    assert_says(&Bench::new("true").reduce(2, "--crash"), &["needs a test that fails"]);
    assert_says(
        &bench.expect(2, "reduce 'in put.spv' -o o.spv -- ./absent"),
        &["cannot start ./absent"],
    );
}

#[test]
fn a_flaky_test_and_one_that_passes_on_anything_are_pointed_out() {
    assert_says(&Bench::new("mkdir once").reduce(0, "--step-limit=2"), &["flaky"]);
    assert_says(&Bench::new("true").reduce(0, ""), &["passes on an empty module"]);
}

#[test]
fn any_number_of_jobs_gives_the_same_result_and_no_candidate_is_tested_twice() {
    let bench = Bench::new(r#"cksum <"$1" >>seen; has $sum && has $store"#);
    bench.reduce(0, "--jobs 1");
    let (alone, seen) = (bench.output().to_bytes(), bench.text("seen"));
    // Only the input, the result and now and then the best so far are run again, to find out a flaky test.
    let (distinct, runs) =
        (seen.lines().collect::<std::collections::BTreeSet<_>>(), seen.lines().count());
    assert!((2..=runs.ilog2() as usize).contains(&(runs - distinct.len())), "{runs}");
    bench.reduce(0, "--jobs 4");
    assert_eq!(bench.output().to_bytes(), alone);
}

#[test]
fn a_case_is_reduced_under_a_test_of_its_glsl() {
    let bench = Bench::new(
        r#"case $1 in *.glsl) grep -q '^#version' "$1" && grep -q ' = ' "$1" ;; *) false ;; esac"#,
    );
    let config = Config { profile: emit::source::GLSL, size: 10, ..Config::default() };
    fs::write(bench.path("big.shir"), text::print(&generate::from_seed(1, &config))).unwrap();
    bench.expect(0, "reduce big.shir --format glsl --step-limit=12 -o small.shir -- './my test'");
    bench.expect(0, "validate small.shir");
    assert!(bench.text("small.shir").len() < bench.text("big.shir").len());
    assert_says(&bench.expect(2, "reduce big.shir -o small.glsl -- './my test'"), &["--format"]);
    assert_says(&bench.expect(2, "reduce big.shir --no-undef -- './my test'"), &["SPIR-V input"]);
}

#[test]
fn an_abort_keeps_what_the_compiler_said_last() {
    let bench =
        Bench::new("if has $sum; then echo no sums; else echo nothing; fi >&2; kill -ABRT $$");
    assert_says(&bench.reduce(0, "--crash"), &["keeping the failure: SIGABRT: no sums"]);
    assert!(bench.output_has(0x0005_0080));
}

#[test]
fn a_test_may_be_shell_text() {
    let bench = Bench::new(r#"[ "$MODE" = on ] && has $sum"#);
    for test in ["MODE=on './my test'", r#""MODE=on './my test' @@ 2>/dev/null""#] {
        bench.expect(0, &format!("reduce 'in put.spv' -o 'out put.spv' -- {test}"));
        assert!(bench.output_has(0x0005_0080) && bench.output().instruction_count() <= SUM_ALONE);
    }
}

#[test]
fn a_test_that_cannot_run_beside_itself_gets_one_job() {
    // The script accepts any candidate while another run is under way, and otherwise only the
    // input.
    let bench = Bench::new(r#"mkdir busy || exit 0; sleep 0.1; rmdir busy; cmp "$1" in?put.spv"#);
    assert_says(&bench.reduce(0, "--jobs 4"), &["starting again with --jobs 1"]);
    assert!(bench.output_has(0x0005_0080));
}
