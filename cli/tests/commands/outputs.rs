//! An output is in the format that its name says, and replaces no input and no better result.

use std::fs::File;

use crate::{Sandbox, findings};

#[test]
fn standard_output_by_name_is_appended_to() {
    let sandbox = Sandbox::new();
    sandbox.write("log", "earlier\n");
    let log = File::options().append(true).open(sandbox.path("log")).unwrap();
    assert!(sandbox.command("gen --size 5 -o /dev/stdout").stdout(log).status().unwrap().success());
    assert!(sandbox.read("log").starts_with("earlier\nshir "));
}

#[test]
fn a_name_gives_its_format_or_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("case.shir", "shir 1\ncompute\nfn @main() {\n}\n");
    sandbox.expect(0, "fuzz --cases 1");
    for (command, name) in [
        ("gen --format glsl -o", "y.spv"),
        ("gen -o", "y.metal"),
        ("opt case.shir -o", "y.slang"),
        ("convert case.shir -o", "y.frag"),
        ("report findings -o", "y.sarif"),
        ("report findings --sarif", "y.html"),
    ] {
        assert!(sandbox.expect(2, &format!("{command} {name}")).stderr.contains(name));
        assert!(!sandbox.path(name).exists());
    }
    for command in ["convert", "opt"] {
        sandbox.expect(0, &format!("{command} case.shir -o {command}.comp"));
        assert!(sandbox.read(format!("{command}.comp")).starts_with("#version"));
    }
}

#[test]
fn no_command_replaces_its_target_or_its_finding() {
    let sandbox = Sandbox::new();
    sandbox.write("cc", "kill -SEGV $$");
    let step = "[[steps]]\ncommand = ['sh', 'cc', '{input}']";
    sandbox.write("mine.toml", format!("version = 1\nlanguage = 'glsl'\n{step}"));
    let summary = sandbox.fuzz(1, "--target mine.toml --seed 1 --cases 1 --size 5");
    let finding = findings(&summary)[0]["path"].as_str().unwrap();
    for line in [
        "gen --target mine.toml -o mine.toml".into(),
        format!("reduce {finding} --target mine.toml -o cc"),
        format!("reduce {finding} --target mine.toml -o {finding}/finding.json"),
        format!("reduce {finding}/reduced.shir --target mine.toml -o {finding}/original.shir"),
        format!("opt {finding}/original.shir -o {finding}/reduced.shir"),
        "reduce findings --target mine.toml".into(),
        "report findings --sarif findings/runs/1-1-1.json".into(),
    ] {
        assert!(sandbox.expect(2, &line).stderr.contains("the input"), "{line}");
    }
}

#[test]
fn a_reduced_case_is_not_replaced_by_a_larger_one() {
    let sandbox = Sandbox::new();
    let summary = sandbox.fuzz(1, "--plant graft-output --seed 1 --cases 3000 --stop-at-first");
    let original = format!("{}/original.shir", findings(&summary)[0]["path"].as_str().unwrap());
    let reduce = format!("reduce {original} --plant graft-output -o small.shir");
    sandbox.expect(0, &reduce);
    let small = sandbox.read("small.shir");
    assert!(sandbox.expect(0, &format!("{reduce} --step-limit 1")).stderr.contains("stays"));
    assert_eq!(sandbox.read("small.shir"), small);
}
