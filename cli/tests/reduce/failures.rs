//! Hangs, failures that show only sometimes, and the arguments that a failure needs.

use crate::{Bench, SUM_ALONE, assert_says};

/// Counts the runs of a script in `$runs`.
const COUNTER: &str = "echo >>runs; runs=$(wc -c <runs)";

#[test]
fn a_hang_is_kept() {
    let bench = Bench::new("has $sum && exec sleep 600; exit 1");
    assert_says(&bench.reduce(0, "--crash --timeout 0.3s"), &["keeping the failure: a hang"]);
    assert!(bench.output_has(0x0005_0080) && bench.output().instruction_count() <= SUM_ALONE);
    assert_says(&bench.reduce(2, "--timeout 0.3s"), &["--crash keeps a hang"]);
}

#[test]
fn a_failure_that_shows_one_time_in_three_gets_enough_runs() {
    let bench = Bench::new(&format!("{COUNTER}; [ $((runs % 3)) = 0 ] && has $sum"));
    assert_says(
        &bench.reduce(0, "--jobs 1"),
        &["the input was interesting in 6 of 20 runs", "up to 9"],
    );
    assert!(bench.output_has(0x0005_0080) && bench.output().instruction_count() <= SUM_ALONE);
}

#[test]
fn a_test_that_turns_flaky_midway_is_noticed() {
    let bench = Bench::new(&format!("{COUNTER}; [ $runs -lt 3 -o $((runs % 7)) = 0 ] && has $sum"));
    assert_says(&bench.reduce(0, "--jobs 1"), &["the test is flaky", "now gets up to"]);
    assert!(bench.output_has(0x0005_0080) && bench.output().instruction_count() <= SUM_ALONE);
}

#[test]
fn the_options_that_a_crash_does_not_need_are_dropped() {
    let bench = Bench::new(
        r#"echo "$*" >>commands; case $* in *--fold*--sink*) has $sum && kill -SEGV $$ ;; esac; exit 0"#,
    );
    let test = "'./my test' @@ --inline --fold -I folder --unroll=4 --sink --merge -o /dev/null";
    let said = bench.expect(0, &format!("reduce 'in put.spv' -o small.spv --crash -- {test}"));
    assert_says(&said, &["fewer arguments: './my test' small.spv --fold --sink -o /dev/null\n"]);
    for command in bench.text("commands").lines() {
        assert!(
            command.ends_with("-o /dev/null")
                && command.contains(" -I ") == command.contains("folder")
        );
    }
}
