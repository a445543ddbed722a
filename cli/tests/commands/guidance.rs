//! `fuzz --corpus` and `corpus minimize --target`, on a stand-in that reports coverage.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use shadersmith::text::Document;

use crate::corpus::{CASE, contents};
use crate::{Sandbox, findings};

const MINE: &str = "--target mine.toml --size 20 --jobs 1";

/// A folder with `mine.toml`, whose one step is `instrumented.c`. The C compiler that builds it is
/// the one that building shadersmith needs.
fn instrumented(keys: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/commands/instrumented.c");
    let built = Command::new("cc").arg(source).arg("-o").arg(sandbox.path("mine")).status();
    assert!(built.unwrap().success());
    let step = "[[steps]]\ncommand = ['./mine', '{input}', '{passes}']";
    sandbox.write("mine.toml", format!("version = 1\nlanguage = 'glsl'\n{keys}\n{step}"));
    sandbox
}

fn with_three_passes() -> Sandbox {
    instrumented("[passes]\nmost = 2\nchoices = ['--a', '--b', '--c']")
}

fn number(value: &Value) -> usize {
    value.as_u64().unwrap() as usize
}

/// The summary of a campaign that checks a folder's cases and no others.
fn check_stored(sandbox: &Sandbox, folder: &str) -> Value {
    let files = contents(&sandbox.path(folder));
    let cases = files.keys().filter(|name| name.extension().is_some_and(|it| it == "shir")).count();
    sandbox.fuzz(0, &format!("{MINE} --corpus {folder} --cases {cases}"))
}

/// A campaign that runs until it is dropped, and is then killed with no warning.
struct Running(Child);

impl Running {
    fn start(sandbox: &Sandbox, options: &str) -> Self {
        let mut command = sandbox.command(&format!("fuzz --time 10m {options}"));
        command.env("TMPDIR", sandbox.path("")).stdout(Stdio::null()).stderr(Stdio::null());
        Self(command.spawn().unwrap())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}

fn count_files(folder: &Path) -> usize {
    folder.read_dir().map_or(0, Iterator::count)
}

#[test]
fn cases_that_reach_new_edges_are_kept_and_a_later_run_starts_from_them() {
    let sandbox = with_three_passes();
    let first = sandbox.fuzz(0, &format!("{MINE} --corpus grown --seed 1 --cases 60"));
    let (files, corpus) = (contents(&sandbox.path("grown")), &first["corpus"]);
    assert_eq!(number(&corpus["added"]), files.len());
    assert!(number(&first["edges"]) > 6 && corpus["edges"] == first["edges"], "{first}");
    assert!((2..=number(&first["edges"])).contains(&files.len()) && number(&corpus["mutants"]) > 5);
    for text in files.values() {
        let (document, _) = Document::parse(std::str::from_utf8(text).unwrap()).unwrap();
        assert_eq!(document.target.as_deref(), Some("mine"));
        assert!((1..=2).contains(&document.case.passes.len()));
    }
    let second = check_stored(&sandbox, "grown");
    assert_eq!((&second["edges"], &second["corpus"]["added"]), (&first["edges"], &0.into()));
    assert_eq!(contents(&sandbox.path("grown")), files);
}

#[test]
fn edges_are_reported_with_no_corpus_and_only_for_an_instrumented_step() {
    let summary = with_three_passes().fuzz(0, &format!("{MINE} --seed 1 --cases 5"));
    assert!(number(&summary["edges"]) > 2 && summary["corpus"].is_null());

    let plain = Sandbox::with_compiler("", "true");
    plain.write("seeds/one.shir", CASE);
    let summary = plain.fuzz(0, &format!("{MINE} --corpus seeds --seed 1 --cases 12"));
    assert!(summary["edges"].is_null() && number(&summary["corpus"]["mutants"]) > 0);
    assert_eq!(contents(&plain.path("seeds")).len(), 1);
    let refused = plain.expect(2, "corpus minimize seeds --target mine.toml -o small");
    assert!(refused.stderr.contains("AFL++") && !plain.path("small").exists());
}

#[test]
fn a_step_that_cannot_take_the_map_is_not_blamed() {
    let sandbox = Sandbox::with_compiler("", "test -z \"$__AFL_SHM_ID\"");
    let summary = sandbox.fuzz(0, &format!("{MINE} --seed 1 --cases 4"));
    assert_eq!(summary["skipped"]["a failure that did not repeat"], 1);
}

#[test]
fn a_failing_case_is_a_finding_and_not_an_entry() {
    let sandbox = instrumented("[passes]\nmost = 1\nchoices = ['--a', '--x']");
    let options = "--corpus grown --seed 1 --cases 20 --reduce-time 0s --reductions 1";
    let summary = sandbox.fuzz(1, &format!("{MINE} {options}"));
    assert_eq!(findings(&summary)[0]["kind"], "crash");
    assert!(number(&summary["corpus"]["edges"]) < number(&summary["edges"]));
    sandbox.expect(0, "replay grown --target mine.toml");
}

#[test]
fn unusable_stored_cases_are_counted_and_never_changed() {
    let sandbox = with_three_passes();
    let for_mine = |line: &str| CASE.replace("compute", &format!("target mine\n{line}\ncompute"));
    sandbox.write("seeds/good.shir", format!("// my notes\n{}", for_mine(r#"passes "--a""#)));
    sandbox.write("seeds/notes.txt", "not a case");
    sandbox.write("seeds/bad/garbled.shir", "shir 1\nnonsense");
    sandbox.write("seeds/bad/binary.shir", [0xff, 0, 0xfe]);
    sandbox.write("seeds/bad/undefined.shir", CASE.replace("const 1", "undef"));
    sandbox.write("seeds/bad/invalid.shir", CASE.replace("%one: u32", "%one: i32"));
    sandbox.write("seeds/bad/pass.shir", for_mine(r#"passes "--x""#));
    sandbox.write("seeds/bad/wide.shir", CASE.replace("u32", "u8"));
    let before = contents(&sandbox.path("seeds"));
    let ran = sandbox.expect(0, &format!("fuzz {MINE} --corpus new --corpus seeds --cases 20"));
    assert!(ran.stdout.contains("of 7 stored: 6 left out, 0 not checked"), "{}", ran.stdout);
    assert_eq!(ran.stderr.matches("seeds/bad/").count(), 6, "{}", ran.stderr);
    assert!(count_files(&sandbox.path("new")) > 0);

    sandbox.fuzz(0, &format!("{MINE} --corpus seeds --cases 20"));
    let after = contents(&sandbox.path("seeds"));
    assert!(before.iter().all(|(name, bytes)| after[name] == *bytes));
    sandbox.expect(2, &format!("fuzz {MINE} --corpus new --corpus missing"));
    sandbox.expect(2, "fuzz --target validator --corpus seeds");
}

#[test]
fn a_killed_campaign_leaves_a_corpus_that_opens_whole() {
    let sandbox = with_three_passes();
    let grown = sandbox.path("grown");
    sandbox.write("grown/mine.shir", CASE);
    // Each campaign is killed as soon as a new file appears, which is while it is being written.
    for seed in 0..3 {
        let before = count_files(&grown);
        let _running = Running::start(&sandbox, &format!("{MINE} --corpus grown --seed {seed}"));
        wait_until(|| count_files(&grown) > before);
    }
    assert_eq!(check_stored(&sandbox, "grown")["corpus"]["left_out"], 0);
    sandbox.expect(0, "replay grown --target mine.toml");
    assert_eq!(sandbox.read("grown/mine.shir"), CASE);
}

#[test]
fn a_running_campaign_picks_up_what_others_add() {
    let script = "echo >>\"$1/runs\"; ! grep -q 0x75bc371 \"$0\"";
    let sandbox = Sandbox::with_compiler("", script);
    let options = format!("{MINE} --corpus shared --stop-at-first --reduce-time 0s");
    let mut running = Running::start(&sandbox, &options);
    wait_until(|| sandbox.path("runs").exists());
    sandbox.write("theirs/case.shir", CASE.replace("const 1", "const 0x75bc371"));
    std::fs::rename(sandbox.path("theirs"), sandbox.path("shared")).unwrap();
    wait_until(|| running.0.try_wait().unwrap().is_some());
    assert_eq!(running.0.wait().unwrap().code(), Some(1));
}

#[test]
fn the_built_in_optimizer_checks_stored_cases_and_mutates_them() {
    let sandbox = Sandbox::new();
    let search = "--plant graft-output --stop-at-first --jobs 1";
    sandbox.fuzz(1, &format!("{search} --seed 1 --cases 20000 --out first"));
    let again = sandbox.fuzz(1, &format!("{search} --corpus first --cases 1"));
    assert_eq!(again["corpus"]["left_out"], 1);
    let fixed = sandbox.fuzz(0, "--corpus first --seed 1 --cases 200 --size 20 --jobs 1");
    assert!(number(&fixed["corpus"]["mutants"]) > 40 && fixed["corpus"]["added"] == 0, "{fixed}");
}

#[test]
fn minimizing_keeps_every_edge_in_fewer_and_smaller_cases() {
    let sandbox = with_three_passes();
    let grown = sandbox.fuzz(0, &format!("{MINE} --corpus grown --seed 2 --cases 8"));
    let mut before = contents(&sandbox.path("grown"));
    let copy = before.values().next().unwrap().clone();
    sandbox.write("grown/copy.shir", &copy);
    before.insert("copy.shir".into(), copy);

    let minimize = "corpus minimize grown --target mine.toml --jobs 2 --reduce-time 3s";
    sandbox.expect(2, &format!("{minimize} -o grown/small"));
    sandbox.expect(0, &format!("{minimize} -o suite"));
    let suite = contents(&sandbox.path("suite"));
    assert!(suite.len() < before.len());
    assert!(suite.iter().any(|(name, text)| text.len() < before[name].len() * 3 / 4));
    assert_eq!(check_stored(&sandbox, "suite")["edges"], grown["edges"]);
    assert_eq!(contents(&sandbox.path("grown")), before);
    sandbox.expect(0, "replay suite --target mine.toml");
}

#[test]
fn named_passes_replace_those_that_are_drawn() {
    let sandbox = instrumented("[passes]\nchoices = ['--a', '--x']");
    sandbox.fuzz(0, &format!("{MINE} --corpus grown --seed 1 --cases 12 --passes a,a"));
    assert_eq!(sandbox.fuzz(0, "--passes dce --cases 3 --jobs 1")["mean_passes"], 1.0);
    assert!(sandbox.expect(2, "fuzz --passes nonesuch").stderr.contains("nonesuch"));
}

#[test]
fn after_a_hang_slow_cases_are_cut_short_and_counted_as_skipped() {
    let sandbox = instrumented("timeout = '500ms'\n[passes]\nmost = 1\nchoices = ['--a', '--h']");
    let options = "--corpus grown --seed 1 --cases 12 --reduce-time 0s --reductions 1";
    let summary = sandbox.fuzz(1, &format!("{MINE} {options}"));
    assert_eq!(findings(&summary)[0]["kind"], "hang");
    assert!(summary["skipped"].to_string().contains("slow"));
}
