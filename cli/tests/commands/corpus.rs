use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use shadersmith::check::{self, Checker, stats};
use shadersmith::generate::{self, Config};
use shadersmith::text;
use walkdir::WalkDir;

use crate::Sandbox;

pub const CASE: &str = "shir 1\ncompute\nshader_out @o: u32\nfn @main() {\n  %o = var @o\n  \
                    %one: u32 = const 1\n  store %o, %one\n}\n";

/// The files under a folder, by their paths within it.
pub fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    let read =
        |path: PathBuf| (path.strip_prefix(folder).unwrap().into(), std::fs::read(&path).unwrap());
    paths.filter(|path| path.is_file()).map(read).collect()
}

/// Adds one case, and gives the file that holds it.
#[track_caller]
fn add(sandbox: &Sandbox, arguments: &str, expected: &str) -> String {
    let stdout = sandbox.expect(0, &format!("corpus add {arguments}")).stdout;
    let (path, how) = stdout.trim_end().split_once(": ").unwrap();
    assert_eq!(how, expected);
    path.into()
}

/// Writes `refuser.toml`, a compiler that refuses everything.
fn install_refuser(sandbox: &Sandbox, version: &str) {
    let step = format!(
        "name = 'cc'\ncommand = ['sh', '-c', 'echo error: no >&2; exit 1', '{{input}}']\nversion = ['echo', '{version}']"
    );
    sandbox.write("refuser.toml", format!("version = 1\nlanguage = 'spirv'\n[[steps]]\n{step}\n"));
}

#[test]
fn a_regression_fails_with_its_fault_and_passes_without() {
    let (_, in_validator) = check::faults().find(|(pass, _)| *pass == check::VALIDATOR).unwrap();
    for (fault, target) in [("graft-output", "builtin"), (in_validator.name, "validator")] {
        let sandbox = Sandbox::new();
        sandbox.fuzz(1, &format!("--plant {fault} --seed 1 --cases 20000 --stop-at-first"));
        let path = add(&sandbox, "findings", "added");
        assert!(path.starts_with(&format!("corpus/regressions/{target}/")), "{path}");
        let (document, _) = text::Document::parse(&sandbox.read(&path)).unwrap();
        assert!(document.known_failures.is_empty());
        assert!(target == "validator" || !(sandbox.read(&path) + &path).contains(fault));
        sandbox.expect(1, &format!("replay corpus/regressions --plant {fault}"));
        sandbox.expect(0, "replay corpus/regressions");
        assert_eq!(add(&sandbox, "findings", "already filed"), path);
    }
}

#[test]
fn an_outside_failure_is_known_on_each_version_that_was_added() {
    let sandbox = Sandbox::new();
    let replay = "replay bugs --target refuser.toml";
    install_refuser(&sandbox, "cc 1.0");
    sandbox.fuzz(1, "--target refuser.toml --seed 1 --cases 1 --size 1");
    let path = add(&sandbox, "findings --dir bugs", "added");
    assert!(sandbox.expect(0, replay).stdout.contains("known failure"));
    sandbox.fuzz(0, "--target refuser.toml --seed 2 --cases 1 --size 1 --known bugs");

    install_refuser(&sandbox, "cc 2.0");
    sandbox.expect(1, replay);
    let annotated = format!("// reported upstream\n{}", sandbox.read(&path));
    sandbox.write(&path, &annotated);
    add(&sandbox, &format!("{path} --dir bugs --target refuser.toml"), "recorded another failure");
    sandbox.expect(0, replay);
    let text = sandbox.read(&path);
    let (new, old): (Vec<_>, Vec<_>) = text.lines().partition(|line| line.contains("cc 2.0"));
    assert_eq!((new.len(), old), (1, annotated.lines().collect()));
}

#[test]
fn adding_keeps_other_contents_and_refuses_unusable_cases() {
    let sandbox = Sandbox::new();
    sandbox.write("case.shir", CASE);
    let first = add(&sandbox, "case.shir", "added");
    sandbox.write(&first, "my notes");
    assert_ne!(add(&sandbox, "case.shir", "added"), first);
    assert_eq!(sandbox.read(&first), "my notes");

    sandbox.write("undefined.shir", CASE.replace("const 1", "undef"));
    sandbox.expect(1, "corpus add undefined.shir");
    sandbox.write("unknown.shir", CASE.replace("compute", "passes nonesuch\ncompute"));
    assert!(sandbox.expect(2, "corpus add unknown.shir").stderr.contains("nonesuch"));
    sandbox.write("crash-01", [1, 2, 3]);
    assert!(sandbox.expect(2, "corpus add crash-01").stderr.contains("reduce"));
    assert_eq!(contents(&sandbox.path("corpus")).len(), 2);
}

#[test]
fn seeds_pass_and_are_the_same_each_time() {
    let sandbox = Sandbox::new();
    sandbox.expect(0, "corpus seed --count 2");
    let seeds = contents(&sandbox.path("corpus/seeds"));
    for (name, target) in [("optimize", "builtin"), ("validate", "validator"), ("parse", "parse")] {
        assert_eq!(seeds.keys().filter(|path| path.starts_with(name)).count(), 2);
        sandbox.expect(0, &format!("replay corpus/seeds/{name} --target {target}"));
    }
    sandbox.expect(0, "corpus seed --count 2");
    assert_eq!(contents(&sandbox.path("corpus/seeds")), seeds);
}

#[test]
fn minimizing_keeps_every_feature_and_every_file() {
    let sandbox = Sandbox::new();
    for index in 0..24 {
        sandbox.write(&format!("queue/{index}"), generate::bytes(index % 12, 10));
    }
    let before = contents(&sandbox.path("queue"));
    sandbox.expect(0, "corpus minimize queue -o small");
    let kept = contents(&sandbox.path("small"));
    let features = |files: &BTreeMap<PathBuf, Vec<u8>>| -> BTreeSet<String> {
        let cases = files.values().map(|bytes| check::decode(bytes, Config::default().size));
        cases.flat_map(|case| stats::features(&case)).collect()
    };
    assert!(kept.len() <= 12);
    assert_eq!(features(&kept), features(&before));

    let taken = Path::new("mine").join(kept.keys().next().unwrap());
    sandbox.write(taken.to_str().unwrap(), "my notes");
    sandbox.expect(0, "corpus minimize queue -o mine");
    assert_eq!(sandbox.read(&taken), "my notes");
    assert_eq!(contents(&sandbox.path("mine")).len(), kept.len() + 1);
    sandbox.expect(0, "corpus minimize queue -o queue");
    assert_eq!(contents(&sandbox.path("queue")), before);
}

#[test]
fn the_shipped_seeds_pass_their_fuzz_targets() {
    let seeds = Path::new(env!("CARGO_MANIFEST_DIR")).join("../corpus/seeds");
    let checker = Checker::default();
    for bytes in contents(&seeds.join("optimize")).values() {
        checker.check(&text::parse(&text::decode(bytes).unwrap()).unwrap()).unwrap();
    }
    for bytes in contents(&seeds.join("validate")).values() {
        checker.check_broken(&check::Breakable::decode(bytes).broken()).unwrap();
    }
    for bytes in contents(&seeds.join("parse")).values() {
        text::parse(&text::decode(bytes).unwrap()).unwrap();
        checker.check_text(bytes).unwrap();
    }
}
