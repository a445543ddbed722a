//! Signals: a command stops at once, saves what it has, and leaves no process behind.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::{Sandbox, findings};

/// A compiler script that starts a child, appends its id to the file `hung`, and waits for it.
const HANG: &str = "sleep 600 & echo $! >>\"$1/hung\"; wait";

/// Notes how many lines the first program that it is given has, and crashes on any with exactly that
/// many. So the reducer's shorter candidates do not crash it.
const CRASH_UNLESS_REDUCED: &str = "[ -f \"$1/lines\" ] || wc -l <$0 >\"$1/lines\"; \
                                    wc -l <$0 | cmp -s - \"$1/lines\" && kill -SEGV $$";

/// Far less than any time limit here, and long enough for a busy machine.
const SOON: Duration = Duration::from_secs(20);

fn spawn(mut command: Command) -> Child {
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[track_caller]
fn wait_until(is_so: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < SOON);
        sleep(Duration::from_millis(5));
    }
}

/// Signals a command once its compiler hangs. Gives the command's status and output, after waiting
/// for the hung processes to end.
fn interrupt(sandbox: &Sandbox, line: &str, signal: Signal) -> (Option<i32>, Vec<u8>) {
    let child = spawn(sandbox.command(line));
    wait_until(|| fs::metadata(sandbox.path("hung")).is_ok_and(|file| file.len() > 0));
    let start = Instant::now();
    kill_process(Pid::from_child(&child), signal).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(start.elapsed() < SOON);
    for process in sandbox.read("hung").lines() {
        // A process that is not yet reaped has no command.
        wait_until(|| fs::read(format!("/proc/{process}/cmdline")).unwrap_or_default().is_empty());
    }
    fs::remove_file(sandbox.path("hung")).unwrap();
    (output.status.code(), output.stdout)
}

#[test]
fn a_signal_ends_any_command_on_a_hung_compiler() {
    let sandbox = Sandbox::with_compiler("timeout = '1min'", HANG);
    sandbox.expect(0, "gen --target mine.toml --size 5 -o case.shir");
    for command in
        ["fuzz", "replay case.shir", "run case.shir", "reduce case.shir", "corpus add case.shir"]
    {
        let line = format!("{command} --target mine.toml");
        assert_eq!(interrupt(&sandbox, &line, Signal::INT).0, Some(130), "{command}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn no_child_outlives_a_kill() {
    let sandbox = Sandbox::with_compiler("timeout = '1min'", HANG);
    assert_eq!(interrupt(&sandbox, "fuzz --target mine.toml", Signal::KILL).0, None);
}

#[test]
fn an_interrupted_run_says_so() {
    let sandbox = Sandbox::with_compiler("timeout = '1min'", HANG);
    let (status, json) =
        interrupt(&sandbox, "fuzz --target mine.toml --seed 1 --json", Signal::TERM);
    let summary: Value = serde_json::from_slice(&json).unwrap();
    assert_eq!((status, &summary["interrupted"]), (Some(143), &true.into()));
    assert!(sandbox.read("findings/runs/1-1-1.json").contains("\"interrupted\": true"));
}

#[test]
fn a_finding_whose_reduction_is_interrupted_is_saved() {
    let sandbox =
        Sandbox::with_compiler("timeout = '1min'", &format!("{CRASH_UNLESS_REDUCED}; {HANG}"));
    let line = "fuzz --target mine.toml --seed 1 --cases 1 --json";
    let (status, json) = interrupt(&sandbox, line, Signal::INT);
    let summary: Value = serde_json::from_slice(&json).unwrap();
    assert_eq!((status, &findings(&summary)[0]["cut_short"]), (Some(1), &true.into()));
    sandbox.expect(1, "replay findings --target mine.toml");
}

#[test]
fn the_reduce_time_bounds_a_reduction_that_meets_a_hang() {
    let sandbox =
        Sandbox::with_compiler("timeout = '1min'", &format!("{CRASH_UNLESS_REDUCED}; {HANG}"));
    let start = Instant::now();
    let summary = sandbox.fuzz(1, "--target mine.toml --seed 1 --cases 1 --reduce-time 300ms");
    assert!(start.elapsed() < SOON && findings(&summary)[0]["cut_short"] == true);
}

#[test]
fn nohup_is_respected() {
    let sandbox = Sandbox::new();
    let mut command = Command::new("nohup");
    command.args([env!("CARGO_BIN_EXE_shadersmith"), "fuzz", "--json", "--cases", "300"]);
    command.current_dir(sandbox.path("")).stdin(Stdio::null()).env_remove("SHADERSMITH_PLANT");
    let mut child = spawn(command);
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().starts_with("fuzzing")));
    kill_process(Pid::from_child(&child), Signal::HUP).unwrap();
    let output = child.wait_with_output().unwrap();
    let summary: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), &summary["cases"]), (Some(0), &300.into()));
}
