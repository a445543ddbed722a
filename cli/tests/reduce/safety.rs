//! Tests that hang or litter, and reductions that are cut short.

use std::fs::{self, File};
use std::io::Read;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::{Bench, INSTRUCTIONS, SUM_ALONE, assert_says, reduce_line};

fn make_pipe(bench: &Bench) {
    assert!(Command::new("mkfifo").arg(bench.path("pipe")).status().unwrap().success());
}

#[test]
fn a_test_that_hangs_is_uninteresting_and_leaves_nothing_behind() {
    // The first candidate with no sum starts a child that holds a pipe open.
    let bench = Bench::new(
        r#"mkdir "$TMPDIR/litter" || touch shared
        has $sum && exit 0
        mkdir hung || exit 1
        sleep 600 >pipe &
        wait"#,
    );
    make_pipe(&bench);
    let mut reducer =
        bench.command(&reduce_line("--jobs 1")).stderr(Stdio::null()).spawn().unwrap();
    // Reading the pipe blocks until the `sleep` that holds it open has been killed.
    assert_eq!(bench.text("pipe"), "");
    assert!(reducer.wait().unwrap().success() && bench.output_has(0x0005_0080));
    assert!(!bench.path("shared").exists());
    assert_eq!(fs::read_dir(bench.path("tmp")).unwrap().count(), 0);
}

/// Signals a reduction while its test hangs, after one improvement. Gives what it printed.
fn cut_short(bench: &Bench, signal: Signal) -> String {
    bench.script("my test", r#"cmp -s 'in put.spv' 'out put.spv' || [ ! -f 'out put.spv' ] || exec sleep 600 >pipe; has $sum"#);
    make_pipe(bench);
    let reducer = bench
        .command(&reduce_line("--jobs 1 --timeout 1h"))
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut pipe = File::open(bench.path("pipe")).unwrap();
    kill_process(Pid::from_child(&reducer), signal).unwrap();
    let printed = reducer.wait_with_output().unwrap().stderr;
    // Reading the pipe blocks until the hanging test script has been killed.
    assert_eq!(pipe.read(&mut [0]).unwrap(), 0);
    assert!(
        bench.output_has(0x0005_0080) && bench.output().instruction_count() < INSTRUCTIONS.len()
    );
    String::from_utf8(printed).unwrap()
}

#[test]
fn ctrl_c_ends_the_test_and_keeps_the_best() {
    assert_says(&cut_short(&Bench::new(""), Signal::INT), &["interrupted"]);
}

#[test]
#[cfg(target_os = "linux")]
fn after_a_kill_reducing_the_output_carries_on() {
    let bench = Bench::new("");
    cut_short(&bench, Signal::KILL);
    fs::rename(bench.path("out put.spv"), bench.path("in put.spv")).unwrap();
    bench.script("my test", "has $sum");
    bench.reduce(0, "");
    assert!(bench.output().instruction_count() <= SUM_ALONE);
}

#[test]
fn the_output_may_not_be_the_test() {
    let bench = Bench::new("has $sum");
    bench.script("bin/judge", "has $sum");
    for (output, test) in [
        ("'my test'", "'./my test'"),
        ("'my test'", "sh 'my test'"),
        ("bin/judge", "judge"),
        ("bin/judge", "'$PWD/bin/judge 2>/dev/null'"),
    ] {
        let stderr = bench.expect(2, &format!("reduce 'in put.spv' -o {output} -- {test}"));
        assert_says(&stderr, &["the output is the input"]);
    }
    assert_says(&(bench.text("my test") + &bench.text("bin/judge")), &["has $sum"]);
}

#[test]
fn an_earlier_result_stays_until_a_smaller_one_is_found() {
    let bench = Bench::new("has $sum");
    bench.reduce(0, "");
    let earlier = bench.output().to_bytes();
    fs::write(bench.path("earlier"), &earlier).unwrap();
    bench.script("my test", "cmp -s earlier 'out put.spv' || touch replaced; has $sum");
    assert_says(&bench.reduce(0, "--step-limit 2"), &["already holds a smaller result"]);
    assert!(bench.output().to_bytes() == earlier && !bench.path("replaced").exists());

    // The earlier result may lack what `--keep-interface` must keep, so a complete result replaces
    // it even if larger. A result that was cut short does not.
    bench.reduce(0, "--keep-interface --step-limit 2");
    assert!(bench.output().to_bytes() == earlier && !bench.path("replaced").exists());
    bench.reduce(0, "--keep-interface");
    assert!(bench.output().to_bytes().len() > earlier.len());

    // An earlier result that does not pass the new test is replaced.
    bench.script("my test", "has $store");
    bench.reduce(0, "");
    assert!(bench.output_has(0x0003_003e));
}

#[test]
fn the_outputs_name_must_say_spirv() {
    let bench = Bench::new("has $sum");
    for name in ["x.shir", "x.glsl", "x.slang"] {
        bench.expect(2, &format!("reduce 'in put.spv' -o {name} -- './my test'"));
        assert!(!bench.path(name).exists());
    }
}

#[test]
fn spirv_reduces_shell_words_and_repeated_flags_work() {
    let bench = Bench::new("");
    bench.script("t.sh", "echo noise >&2; has $sum");
    for line in [
        "-o x.spv -- ./t.sh '2>/dev/null'",
        "-o x.spv -- ./t.sh '>' log '2>&1'",
        "-o x.spv -- '$PWD/t.sh'",
        "-o x.spv -- sh '${PWD}/t.sh'",
        "-o y.spv -o x.spv --step-limit=1 --step-limit=900 --relax-block-layout --relax-block-layout -- ./t.sh",
    ] {
        bench.expect(0, &format!("reduce 'in put.spv' {line}"));
        fs::rename(bench.path("x.spv"), bench.path("out put.spv")).unwrap();
        assert!(bench.output().instruction_count() <= SUM_ALONE, "{line}");
    }
    assert_eq!(bench.text("log"), "noise\n");
}
