//! One bug makes one finding, which a maintainer can act on.

use std::process::Command;

use serde_json::Value;

use crate::corpus::CASE;
use crate::{Sandbox, findings};

const MINE: &str = "--target mine.toml --size 30";

fn sorted(summary: &Value, field: &str) -> Vec<String> {
    let mut values =
        Vec::from_iter(findings(summary).iter().map(|it| it[field].as_str().unwrap().into()));
    values.sort();
    values
}

fn readme(sandbox: &Sandbox, summary: &Value) -> String {
    sandbox.read(format!("{}/README.md", findings(summary)[0]["path"].as_str().unwrap()))
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn crashes_are_told_apart_by_where_they_happen_in_every_command() {
    // The compiler is behind a wrapper, which outlives it.
    let sandbox = Sandbox::with_compiler("", "\"$1/cc\" \"$0\"; exit $?");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/commands/crashing.c");
    let built = Command::new("cc").arg(source).arg("-o").arg(sandbox.path("cc")).status();
    assert!(built.unwrap().success());

    let summary = sandbox.fuzz(1, &format!("{MINE} --seed 1 --cases 90 --out all/1"));
    let titles = ["fold", "lower"].map(|place| format!("mine: sh crashes in {place}: SIGSEGV"));
    assert_eq!(sorted(&summary, "title"), titles);
    assert!(readme(&sandbox, &summary).contains("\n#1 main (cc+0x"));

    let again = sandbox.fuzz(1, &format!("{MINE} --seed 2 --cases 90 --out all/2"));
    assert_eq!(sorted(&again, "title"), titles);
    assert!(sandbox.expect(0, "report all").stdout.contains("<h1>2 findings"));

    let first = findings(&summary)[0]["path"].as_str().unwrap();
    sandbox.expect(0, &format!("corpus add {first} --dir bugs"));
    let partly = sandbox.fuzz(1, &format!("{MINE} --seed 2 --cases 90 --known bugs"));
    assert_eq!(findings(&partly).iter().filter(|it| it["known"] == true).count(), 1);
    let said = sandbox.expect(0, "corpus add all --dir bugs --target mine.toml").stdout;
    assert_eq!(said.matches("added").count(), 1, "{said}");
    sandbox.fuzz(0, &format!("{MINE} --seed 3 --cases 90 --known bugs"));
}

#[test]
fn refusals_that_differ_in_their_operator_are_one_finding() {
    let script = "grep -q findMSB $0 && op=FindMsb; grep -q bitCount $0 && op=BitCount; \
                  [ -z \"$op\" ] || ! echo \"error: no rule for operation $op\"";
    let sandbox = Sandbox::with_compiler("", script);
    let summary = sandbox.fuzz(1, &format!("{MINE} --seed 1 --cases 150"));
    assert_eq!(findings(&summary).len(), 1, "{summary}");
    for operator in ["FindMsb", "BitCount"] {
        sandbox.write("list", format!("rejected:mine:sh:no rule for operation {operator}"));
        sandbox.fuzz(0, &format!("{MINE} --seed 1 --cases 150 --known list"));
    }
}

#[test]
fn a_crash_on_what_an_earlier_pass_broke_is_that_passs_bug() {
    let sandbox = Sandbox::new();
    // Two passes share a mistake, which leaves no output. Two others crash after it.
    let script = "out=$2; shift 2; for pass; do case $pass in fold|simplify) broken=1;; \
                  inline|unroll) [ $broken ] && kill -SEGV $$;; esac; done; [ $broken ] || echo >$out";
    sandbox.write("cc", script);
    sandbox.write(
        "mine.toml",
        "version = 2\nlanguage = 'glsl'\npasses.choices = ['fold', 'simplify', 'inline', 'unroll', 'dce']\n\
         [[steps]]\ncommand = ['sh', 'cc', '{input}', '{output}', '{passes}']\noutput = 'txt'",
    );
    let summary = sandbox.fuzz(1, "--target mine.toml --size 5 --seed 1 --cases 20");
    assert_eq!(sorted(&summary, "signature"), ["invalid:mine:sh:no output"]);
    assert_eq!(findings(&summary)[0]["cause"]["passes"], serde_json::json!(["fold", "simplify"]));

    sandbox.write("list", "crash:mine:sh:SIGSEGV");
    sandbox.fuzz(0, "--target mine.toml --size 5 --cases 1 --passes fold,inline --known list");
}

#[test]
fn failures_that_a_fresh_start_cures_are_the_bug_of_the_pass_before_it() {
    let sandbox = Sandbox::new();
    // `renumber` changes the header and leaves something behind, on which one pass crashes and another refuses to go on.
    let script = "cp $1 $2; out=$2; shift 2; for pass; do case $pass$stale in \
                  renumber*) stale=!; echo | dd of=$out bs=1 seek=8 conv=notrunc;; \
                  peel!) kill -SEGV $$;; unroll!) echo error: no such block; exit 1;; esac; done";
    sandbox.write("cc", script);
    sandbox.write(
        "mine.toml",
        "version = 2\nlanguage = 'spirv'\npasses.choices = ['renumber', 'peel', 'unroll']\n\
         [[steps]]\ncommand = ['sh', 'cc', '{input}', '{output}', '{passes}']",
    );
    let line = "--target mine.toml --size 5 --cases 1 --passes renumber";
    let summary = sandbox.fuzz(1, &format!("{line},peel --out first"));
    assert_eq!(findings(&summary)[0]["cause"]["stale_pass"], "renumber");
    assert!(readme(&sandbox, &summary).contains("started afresh on what `renumber` writes"));
    sandbox.fuzz(0, &format!("{line},unroll --known first"));
    sandbox.expect(0, "corpus add first --dir bugs");
    sandbox.fuzz(0, &format!("{line},unroll --known bugs"));
}

#[test]
fn refusals_of_what_a_compiler_evaluates_are_one_finding() {
    let script = "grep -q 777 $0 || exit 0; grep -q findMSB $0 && echo error: no bit is set here \
                  || echo error: the count overflows; exit 1";
    let sandbox = Sandbox::with_compiler("", script);
    for op in ["find_msb", "bit_count"] {
        let body = format!("%x: u32 = const 777\n  %one: u32 = {op} %x");
        sandbox.write("case.shir", CASE.replace("%one: u32 = const 1", &body));
        sandbox.expect(0, "reduce case.shir --target mine.toml -o out/");
    }
    assert!(sandbox.expect(0, "report out").stdout.contains("<h1>1 finding"));
}

#[test]
fn a_known_hang_of_a_pass_is_not_reduced_again() {
    let sandbox = Sandbox::new();
    sandbox.write("cc", "[ $3 ] && echo >>\"$2/hangs\" && sleep 600; true");
    sandbox.write(
        "mine.toml",
        "version = 2\nlanguage = 'glsl'\ntimeout = '500ms'\npasses.choices = ['spin']\n\
         [[steps]]\ncommand = ['sh', 'cc', '{input}', '{dir}', '{passes}']",
    );
    let line = "--target mine.toml --cases 1 --passes spin --jobs 1";
    sandbox.fuzz(1, &format!("{line} --size 1 --out first"));
    sandbox.write("hangs", "");
    sandbox.fuzz(0, &format!("{line} --size 100 --known first"));
    // The case hangs and is tried again, and so is the known one.
    assert_eq!(sandbox.read("hangs").lines().count(), 3);
}

#[test]
fn a_campaign_steers_around_a_common_failure_whatever_its_jobs() {
    let sandbox = Sandbox::with_compiler("", "! grep -q switch $0 || ! echo error: no switch here");
    let failures = |options: &str| {
        let line =
            format!("--target mine.toml --size 40 --seed 1 --cases 400 --reduce-time 0s {options}");
        findings(&sandbox.fuzz(1, &line))[0]["count"].as_u64().unwrap()
    };
    let (blind, steered) = (failures("--no-steering"), failures("--jobs 1"));
    assert!(steered < blind * 2 / 3, "{steered} against {blind}");
    assert_eq!(steered, failures("--jobs 3"));
}

#[test]
fn a_compilers_own_validator_fails_it_though_it_carries_on() {
    let sandbox = Sandbox::with_compiler("alarms = ['BAD IR: (.*)']", "echo BAD IR: a phi is late");
    let summary = sandbox.fuzz(1, &format!("{MINE} --cases 1 --reduce-time 0s"));
    assert_eq!(sorted(&summary, "signature"), ["invalid:mine:sh:a phi is late"]);
}

#[test]
fn wrong_code_is_marked_and_the_pass_that_cures_it_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("case.shir", CASE);
    sandbox.write("wrong.shir", CASE.replace("const 1", "const 2"));
    sandbox.expect(0, "convert wrong.shir -o wrong.spv");
    let script = "[ $PRINT ] && printf 'pass parse\\nx = 1\\npass dce\\npass fold\\nx = 2\\npass lower\\ny = 2\\n'\n\
                  if [ \"$SKIP\" = fold ]; then cp \"$1\" \"$2\"; else cp \"$3\" \"$2\"; fi";
    sandbox.write("cc", script);
    sandbox.write(
        "mine.toml",
        "version = 2\nlanguage = 'spirv'\n[switches]\nskip = 'SKIP'\npass = 'pass (\\w+)'\nextension = 'ir'\n\
         print = { compute.PRINT = '1', vertex = {}, fragment = {} }\n\
         [[steps]]\ncommand = ['sh', 'cc', '{input}', '{output}', 'wrong.spv']",
    );
    sandbox.expect(0, "reduce case.shir --target mine.toml --step-limit 1 -o out/");
    let folder = sandbox.path("out").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let readme = sandbox.read(folder.max().unwrap().join("README.md"));
    let marked = readme.lines().find(|line| line.ends_with("; <-- this writes the wrong value"));
    assert!(marked.is_some_and(|line| line.contains("OpStore")), "{readme}");
    for part in ["# `mine`: `fold` gives a wrong result", "right with SKIP=fold.", "-x = 1\n+x = 2"]
    {
        assert!(readme.contains(part), "{part} is missing from {readme}");
    }
    // A run that compares no results cannot tell that wrong code is fixed.
    let summary =
        sandbox.fuzz(0, "--target mine.toml --cases 1 --size 1 --compile-only --known out");
    assert_eq!(summary["unused_known"]["fixed"], serde_json::json!([]));
}

#[test]
fn replay_answers_git_bisect() {
    let sandbox = Sandbox::with_compiler("", ". \"$1/revision\"");
    sandbox.write("revision", "kill -SEGV $$");
    sandbox.fuzz(1, "--target mine.toml --size 5 --cases 1");
    sandbox.expect(0, "corpus add findings");
    for (revision, [bug, fix]) in [
        ("kill -SEGV $$", [1, 0]),
        ("true", [0, 1]),
        ("! echo error: something else", [125, 125]),
        ("no-such-compiler", [125, 125]),
    ] {
        sandbox.write("revision", revision);
        sandbox.expect(bug, "replay corpus/regressions --target mine.toml --bisect");
        sandbox.expect(fix, "replay findings --target mine.toml --bisect=fix");
    }
    sandbox.expect(255, "replay mistyped --target mine.toml --bisect");
}

#[test]
#[ignore = "needs SPIRV-Tools, glslang and llvmpipe"]
fn a_finding_is_minimal_in_the_compilers_own_language() {
    let regressions = concat!(env!("CARGO_MANIFEST_DIR"), "/../corpus/regressions");
    let sandbox = Sandbox::new();
    sandbox.expect(0, &format!("reduce {regressions}/glslang/abs-of-constant.shir -o small.glsl"));
    let source = sandbox.read("small.glsl");
    assert!(source.contains("abs(") && !source.contains("fn0_main"), "{source}");
    assert!(source.lines().count() <= 10, "{source}");

    sandbox
        .expect(0, &format!("reduce {regressions}/spirv-opt/ccp-null-vectors.shir -o small.spv"));
    sandbox.expect(0, "convert small.spv -o small.spvasm");
    assert!(!sandbox.read("small.spvasm").contains("BuiltIn"));
    sandbox.expect(1, "replay small.spv --target spirv-opt --passes=--ccp");
}
