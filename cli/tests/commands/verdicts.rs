//! No false finding, and no status 0 unless every check was made.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::{Sandbox, findings};

const NO_DRIVER: &str = "env = { VK_DRIVER_FILES = '/dev/null', VK_ICD_FILENAMES = '/dev/null' }";
const SMALL: &str = "--target mine.toml --seed 1 --size 5";

fn folder(summary: &Value) -> &str {
    findings(summary)[0]["path"].as_str().unwrap()
}

#[test]
#[cfg(target_os = "linux")]
fn waiting_for_a_processor_is_no_hang() {
    // The step computes until it has had 0.1 s, by the kernel's count. On one core with eleven
    // others like it, that takes over a second.
    let script = "while read -r line </proc/$$/stat && set -- $line && \
                  [ $((${14} + ${15})) -lt 10 ]; do :; done";
    let sandbox = Sandbox::with_compiler("timeout = '600ms'", script);
    let core = rustix::thread::sched_getcpu().to_string();
    let output = Command::new("taskset")
        .args(["-c", &core, env!("CARGO_BIN_EXE_shadersmith")])
        .args(format!("fuzz --json {SMALL} --cases 12 --jobs 12").split(' '))
        .current_dir(sandbox.path(""))
        .output()
        .unwrap();
    let summary: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(output.status.success() && summary["skipped"] == serde_json::json!({}), "{summary}");
    assert!(summary["seconds"].as_f64().unwrap() > 0.6, "{summary}");
}

#[test]
fn the_interpreters_own_time_is_no_hang() {
    // Interpreting this takes several times the limit that a pass has for so small a case.
    let sandbox = Sandbox::new();
    sandbox.write("slow.shir", include_str!("slow.shir"));
    sandbox.expect(0, "replay slow.shir");
}

#[test]
fn a_failure_that_does_not_come_back_is_not_filed() {
    // The compiler crashes on its first `runs` runs only. Six are enough for the search to confirm
    // the failure, which is then gone by the time the case is reduced.
    for runs in [1, 6] {
        let script =
            format!("echo >>\"$1/runs\"; [ $(wc -l <\"$1/runs\") -gt {runs} ] || kill -SEGV $$");
        let summary = Sandbox::with_compiler("", &script)
            .fuzz(0, &format!("{SMALL} --cases 3 --jobs 1 --stop-at-first"));
        assert!(findings(&summary).is_empty());
        assert_eq!(summary["skipped"]["a failure that did not repeat"], 1);
    }
}

#[test]
fn a_killed_compiler_or_worker_is_not_a_finding() {
    for victim in ["$$", "$PPID"] {
        let script = format!(
            "echo >>\"$1/runs\"; [ $(($(wc -l <\"$1/runs\") % 3)) = 0 ] || kill -KILL {victim}"
        );
        let summary =
            Sandbox::with_compiler("", &script).fuzz(0, &format!("{SMALL} --cases 4 --jobs 1"));
        assert_eq!((&summary["cases"], &summary["skipped"]), (&4.into(), &serde_json::json!({})));
    }
}

#[test]
fn a_run_that_checked_nothing_does_not_pass() {
    let sandbox = Sandbox::with_compiler("ignore = ['not yet']", "echo error: not yet; exit 1");
    let summary = sandbox.fuzz(2, &format!("{SMALL} --cases 5"));
    assert_eq!(summary["unchecked"], "no case was checked");
    sandbox.expect(0, "report findings -o report.html --sarif report.sarif");
    for name in ["report.html", "report.sarif"] {
        let report = sandbox.read(name);
        assert!(
            report.contains("no case was checked") && report.contains("ignored: error: not yet")
        );
    }
    sandbox.expect(0, "gen --target mine.toml --size 5 -o case.shir");
    sandbox.expect(2, "replay case.shir --target mine.toml");
    fs::create_dir(sandbox.path("empty")).unwrap();
    assert!(sandbox.expect(2, "replay empty").stderr.contains("no cases"));

    let sandbox =
        Sandbox::with_compiler("ignore = ['not yet']", "mkdir \"$1/once\" || ! echo not yet");
    let script = sandbox.read("mine.toml").replace("once\"", "once\" 2>/dev/null");
    sandbox.write("mine.toml", script);
    let summary = sandbox.fuzz(2, &format!("{SMALL} --cases 11"));
    assert_eq!(summary["unchecked"], "only 1 of 11 cases were checked");
}

#[test]
fn results_that_could_not_be_compared_do_not_pass_unless_only_compiling_was_asked_for() {
    let sandbox = Sandbox::new();
    let step = "[[steps]]\ncommand = ['cp', '{input}', '{output}']";
    let keys = format!("version = 1\nlanguage = 'spirv'\nrunner = 'vulkan'\n{NO_DRIVER}");
    sandbox.write("mine.toml", format!("{keys}\n{step}"));
    sandbox.expect(0, "gen --target mine.toml --size 5 -o case.shir");
    for command in [&format!("fuzz {SMALL} --cases 2"), "replay case.shir --target mine.toml"] {
        assert!(sandbox.expect(2, command).stdout.contains("results were not compared"));
        sandbox.expect(0, &format!("{command} --compile-only"));
    }
}

#[test]
fn a_case_that_a_compiler_may_get_either_way_is_no_finding() {
    let sandbox = Sandbox::with_compiler("", "kill -SEGV $$");
    let body = "%0: i32 = const 0\n%1: i32 = idiv %0, %0\n%2 = var @o\nstore %2, %1";
    sandbox.write(
        "case.shir",
        format!("shir 1\ncompute\nshader_out @o: i32\nfn @main() {{\n{body}\n}}"),
    );
    let said = sandbox.expect(2, "replay case.shir --target mine.toml").stdout;
    assert!(said.contains("no one right answer"), "{said}");
}

#[test]
fn an_ignored_warning_does_not_hide_a_crash() {
    let sandbox =
        Sandbox::with_compiler("ignore = ['not yet']", "echo warning: not yet; kill -SEGV $$");
    let summary = sandbox.fuzz(1, &format!("{SMALL} --cases 1"));
    assert_eq!(findings(&summary)[0]["kind"], "crash");
}

#[test]
fn invalid_spirv_of_our_own_fails_the_run() {
    let sandbox = Sandbox::new();
    let path = format!("{}:{}", sandbox.path("").display(), std::env::var("PATH").unwrap());
    let step = "[[steps]]\ncommand = ['false', '{input}']";
    sandbox.write(
        "mine.toml",
        format!("version = 1\nlanguage = 'spirv'\nenv.PATH = '{path}'\n{step}"),
    );
    // A shell writes the script, as a file that this process had open might still be open in a fork.
    let write = "printf '#!/bin/sh\necho error: bad id; exit 1' >spirv-val; chmod +x spirv-val";
    assert!(
        Command::new("sh")
            .args(["-c", write])
            .current_dir(sandbox.path(""))
            .status()
            .unwrap()
            .success()
    );
    let summary = sandbox.fuzz(1, &format!("{SMALL} --cases 1"));
    assert_eq!(findings(&summary)[0]["signature"], "invalid:builtin:emit:bad id");
}

#[test]
fn a_known_case_that_no_longer_fails_excuses_nothing() {
    let sandbox = Sandbox::new();
    let run = "--seed 1 --cases 3000 --stop-at-first";
    let old = sandbox.fuzz(1, &format!("--plant graft-output {run} --out known"));
    // Another mistake in the same pass has the same signature.
    let new = sandbox.fuzz(1, &format!("--plant graft-past-write {run} --known known"));
    assert_eq!(findings(&old)[0]["signature"], findings(&new)[0]["signature"]);
    assert_eq!(new["unused_known"]["fixed"][0], format!("{}/reduced.shir", folder(&old)));

    sandbox.write("list.txt", "crash:builtin:graft:nowhere\n");
    let said = sandbox.expect(0, "fuzz --cases 5 --known list.txt --known known").stdout;
    assert!(
        said.contains("matched nothing: list.txt:1") && said.contains("no longer fails"),
        "{said}"
    );
}

#[test]
fn a_recorded_failure_depends_on_the_guilty_tools_version_alone() {
    let sandbox = Sandbox::new();
    let install = |guilty: u32, other: u32| {
        let step = |name, command, version| {
            format!(
                "[[steps]]\nname = '{name}'\ncommand = ['{command}', '{{input}}']\nversion = ['echo', '{version}']\n"
            )
        };
        let steps = step("other", "true", other) + &step("guilty", "false", guilty);
        sandbox.write("mine.toml", format!("version = 1\nlanguage = 'glsl'\n{steps}"));
    };
    install(1, 1);
    sandbox.fuzz(1, &format!("{SMALL} --cases 1"));
    sandbox.expect(0, "corpus add findings");
    install(1, 2);
    sandbox.expect(0, "replay corpus/regressions --target mine.toml");
    install(11, 1);
    sandbox.expect(1, "replay corpus/regressions --target mine.toml");
}

#[test]
fn a_reduction_that_was_cut_short_is_marked_and_later_improved() {
    let sandbox = Sandbox::new();
    let run = "--plant graft-output --seed 1 --cases 3000 --stop-at-first";
    let first = sandbox.fuzz(1, &format!("{run} --reduce-time 0s"));
    assert_eq!(findings(&first)[0]["cut_short"], true);
    let [readme, original] =
        ["README.md", "original.shir"].map(|name| format!("{}/{name}", folder(&first)));
    assert!(sandbox.read(&readme).contains("unreduced"));
    let before = sandbox.read(&original);

    let second = sandbox.fuzz(1, run);
    assert_eq!(
        (folder(&second), &findings(&second)[0]["cut_short"]),
        (folder(&first), &false.into())
    );
    assert!(findings(&second)[0]["instructions"].as_u64().unwrap() <= 12);
    assert!(!sandbox.read(&readme).contains("unreduced") && sandbox.read(&original) == before);
}

#[test]
fn a_damaged_finding_is_reported_and_blocks_nothing() {
    let run = "--plant graft-output --seed 1 --cases 3000 --stop-at-first";
    for (name, contents) in
        [("finding.json", Some("{")), ("finding.json", None), ("reduced.shir", None)]
    {
        let sandbox = Sandbox::new();
        let damaged = folder(&sandbox.fuzz(1, run)).to_owned();
        match contents {
            Some(contents) => sandbox.write(&format!("{damaged}/{name}"), contents),
            None => fs::remove_file(sandbox.path(&damaged).join(name)).unwrap(),
        }
        let ran = sandbox.expect(1, &format!("fuzz {run} --known findings"));
        assert!(ran.stderr.contains("is damaged") && ran.stdout.contains(&format!("{damaged}-2")));
        let report = sandbox.expect(0, "report findings");
        assert!(report.stderr.contains(&damaged) && report.stdout.contains("damaged: "));
        assert!(report.stdout.contains("<h1>1 finding</h1>"));
        assert!(sandbox.path(&damaged).join("original.shir").exists());
    }
}

#[test]
fn a_new_bug_does_not_pass_for_a_known_one_for_want_of_a_reduction() {
    let sandbox = Sandbox::with_compiler("", "! grep -q -f \"$1/bugs\" $0 || kill -SEGV $$");
    sandbox.write("bugs", "switch");
    let run = "--target mine.toml --seed 1 --size 30 --jobs 1";
    sandbox.fuzz(1, &format!("{run} --stop-at-first --out switch"));
    let summary = sandbox.fuzz(2, &format!("{run} --cases 20 --known switch --reduce-time 0s"));
    assert!(summary["unchecked"].as_str().unwrap().contains("not reduced far enough"));

    // With one reduction allowed, a run that sees a case with no `switch` must reduce that too.
    sandbox.write("bugs", "switch\nmain");
    let line = format!("{run} --cases 30 --known switch --reductions 1 --out other");
    assert!(findings(&sandbox.fuzz(1, &line)).iter().any(|finding| finding["known"] == false));
}

#[test]
fn a_sanitizers_report_is_a_crash_even_if_the_step_succeeds() {
    let report = "echo SUMMARY: UndefinedBehaviorSanitizer: undefined-behavior a.c:1:2";
    let summary = Sandbox::with_compiler("", report).fuzz(1, &format!("{SMALL} --cases 1"));
    assert_eq!(findings(&summary)[0]["kind"], "crash");
}

#[test]
fn a_runner_with_nothing_to_run_is_refused() {
    let stderr = Sandbox::new().expect(2, "fuzz --cases 1 --runner vulkan").stderr;
    assert!(stderr.contains("outside --target"), "{stderr}");
}
