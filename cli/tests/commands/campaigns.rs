use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::Value;

use crate::{Sandbox, findings, listed};

/// Each signature with its count.
fn counts(summary: &Value) -> BTreeMap<String, u64> {
    let entry = |finding: &Value| {
        (finding["signature"].as_str().unwrap().into(), finding["count"].as_u64().unwrap())
    };
    findings(summary).iter().map(entry).collect()
}

#[test]
fn nothing_is_found_when_nothing_is_planted() {
    for target in ["builtin", "validator"] {
        let summary = Sandbox::new().fuzz(0, &format!("--target {target} --seed 1 --cases 300"));
        assert_eq!(summary["cases"], 300);
        assert!(findings(&summary).is_empty());
    }
}

#[test]
fn planted_faults_are_found_blamed_reduced_and_replayed() {
    let passes: BTreeMap<_, _> = listed("faults").into_iter().collect();
    for fault in [
        "graft-output",
        "graft-past-write",
        "graft-out-argument",
        "deref-phi-chase",
        "variable-wrong-list",
        "ssa-dimension-change",
        "validator-phi-uniform",
    ] {
        let sandbox = Sandbox::new();
        let summary =
            sandbox.fuzz(1, &format!("--plant {fault} --seed 1 --cases 50000 --stop-at-first"));
        let [finding] = findings(&summary) else { panic!("{summary}") };
        assert_eq!(finding["pass"], passes[fault]);
        assert!(finding["instructions"].as_u64().unwrap() <= 12, "{finding}");
        assert!(finding["passes"].as_array().unwrap().len() <= 2, "{finding}");
        assert_eq!(summary["cases"], finding["first_case"].as_u64().unwrap() + 1);

        let folder = finding["path"].as_str().unwrap();
        assert!(!sandbox.read(format!("{folder}/reduced.shir")).contains(fault));
        assert!(sandbox.read(format!("{folder}/README.md")).contains(&format!("--plant {fault}")));
        for path in [folder.into(), format!("{folder}/original.shir")] {
            sandbox.expect(1, &format!("replay {path} --plant {fault}"));
            sandbox.expect(0, &format!("replay {path}"));
        }
    }
}

#[test]
fn a_stack_overflow_and_an_endless_loop_become_findings() {
    let passes: BTreeMap<_, _> = listed("faults").into_iter().collect();
    for (fault, kind) in [("phi-cycle-overflow", "crash"), ("phi-cycle-hang", "hang")] {
        let options = format!(
            "--plant {fault} --seed 1 --cases 50000 --stop-at-first --reduce-time 1s --jobs 1"
        );
        let summary = Sandbox::new().fuzz(1, &options);
        assert_eq!(findings(&summary)[0]["kind"], kind);
        assert_eq!(findings(&summary)[0]["pass"], passes[fault]);
    }
}

#[test]
fn two_bugs_with_one_signature_are_two_findings_on_one_reduction_each() {
    let sandbox = Sandbox::with_compiler("", "! grep -q -e switch -e findMSB $0 || kill -SEGV $$");
    let summary =
        sandbox.fuzz(1, "--target mine.toml --seed 1 --cases 150 --size 30 --reductions 1");
    let mut groups: Vec<_> = findings(&summary).iter().map(|f| f["group"].to_string()).collect();
    groups.sort();
    assert_eq!(groups, [r#"["find_msb"]"#, r#"["switch"]"#]);
}

#[test]
fn a_compilers_hang_is_reduced() {
    let sandbox = Sandbox::with_compiler("timeout = '1s'", "! grep -q switch $0 || sleep 600");
    let summary = sandbox.fuzz(1, "--target mine.toml --seed 1 --size 15 --stop-at-first --jobs 1");
    let [finding] = findings(&summary) else { panic!("{summary}") };
    assert_eq!((&finding["kind"], &finding["instructions"]), (&"hang".into(), &1.into()));
}

#[test]
fn findings_do_not_depend_on_jobs_or_shards() {
    let run = "--plant graft-past-write --seed 2 --cases 403";
    let (one, three) = (Sandbox::new(), Sandbox::new());
    let whole = one.fuzz(1, &format!("{run} --jobs 1"));
    assert_eq!(whole["findings"], three.fuzz(1, &format!("{run} --jobs 3"))["findings"]);
    let reduced = format!("{}/reduced.shir", findings(&whole)[0]["path"].as_str().unwrap());
    assert_eq!(one.read(&reduced), three.read(&reduced));

    let (sandbox, mut cases, mut merged) = (Sandbox::new(), 0, BTreeMap::new());
    for shard in 1..=4 {
        let part: Value = serde_json::from_str(
            &sandbox.run(&format!("fuzz --json {run} --shard {shard}/4")).stdout,
        )
        .unwrap();
        cases += part["cases"].as_u64().unwrap();
        counts(&part)
            .into_iter()
            .for_each(|(signature, count)| *merged.entry(signature).or_default() += count);
    }
    assert_eq!((cases, merged), (403, counts(&whole)));
}

#[test]
fn a_second_run_adds_to_the_folder_and_known_findings_pass() {
    let sandbox = Sandbox::new();
    let run = "--plant graft-output --seed 1 --cases 300";
    let first = sandbox.fuzz(1, run);
    let second = sandbox.fuzz(0, &format!("{run} --known findings"));
    assert_eq!(findings(&second)[0]["known"], true);

    let finding = &findings(&first)[0];
    let record: Value = serde_json::from_str(
        &sandbox.read(format!("{}/finding.json", finding["path"].as_str().unwrap())),
    )
    .unwrap();
    assert_eq!(record["count"], 2 * finding["count"].as_u64().unwrap());

    sandbox.fuzz(
        1,
        "--plant variable-wrong-list --seed 1 --cases 2000 --stop-at-first --known findings",
    );
    let list: String =
        counts(&first).keys().map(|signature| format!("{signature} # why\r\n")).collect();
    sandbox.write("known.txt", format!("\u{feff}# known\r\n{list}"));
    sandbox.fuzz(0, &format!("{run} --known known.txt"));
}

#[test]
fn a_kill_loses_nothing_that_was_reported() {
    let sandbox = Sandbox::new();
    let mut campaign = sandbox
        .command("fuzz --plant graft-output --time 5m")
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(campaign.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.starts_with("found ")));
    campaign.kill().unwrap();
    campaign.wait().unwrap();

    // A kill in the middle of a write leaves such a folder. It is passed over, and not removed.
    sandbox.write("findings/.staging/finding.json", "{");
    sandbox.expect(1, "replay findings --plant graft-output");
    sandbox.fuzz(1, "--plant variable-wrong-list --seed 1 --cases 2000 --stop-at-first");
    assert_eq!(sandbox.read("findings/.staging/finding.json"), "{");
}

#[test]
fn bad_usage_is_refused_with_its_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("file", "");
    for (options, cause) in [
        ("--plant nothing", "list faults"),
        ("--shard 0/4", "from 1"),
        ("--target nothing", "no target `nothing`"),
        ("--time soon", "--time"),
        ("--target validator --plant graft-output", "target `builtin`"),
        ("--known missing", "missing"),
        ("--out file/findings", "file/findings"),
    ] {
        let stderr = sandbox.expect(2, &format!("fuzz {options}")).stderr;
        assert!(stderr.contains(cause), "{stderr}");
    }
}

#[test]
fn a_stored_finding_that_no_longer_fails_does_not_absorb_a_new_one() {
    let sandbox = Sandbox::new();
    let run = "--plant graft-output --seed 1 --cases 500 --stop-at-first";
    let path = |summary| findings(&summary)[0]["path"].as_str().unwrap().to_owned();
    let first = path(sandbox.fuzz(1, run));
    sandbox.write(&format!("{first}/reduced.shir"), "shir 1\ncompute\nfn @main() {\n}\n");
    let second = path(sandbox.fuzz(1, run));
    assert_ne!(first, second);
    sandbox.expect(1, &format!("replay {second} --plant graft-output"));

    let third = path(sandbox.fuzz(1, &run.replace("graft-output", "graft-ssbo")));
    sandbox.expect(1, &format!("replay {third} --plant graft-ssbo"));
}

#[test]
fn a_copy_of_a_preset_has_its_own_name_and_finds_the_files_beside_it() {
    let sandbox = Sandbox::new();
    sandbox.write("own/cc", "kill -SEGV $$");
    sandbox.write(
        "own/glslang.toml",
        "version = 1\nlanguage = 'glsl'\n[[steps]]\ncommand = ['sh', 'cc', '{input}']",
    );
    let summary = sandbox.fuzz(1, "--target own/glslang.toml --seed 1 --cases 1 --size 5");
    assert_eq!(findings(&summary)[0]["signature"], "crash:custom-glslang:sh:SIGSEGV");
    assert!(sandbox.expect(2, "replay findings").stderr.contains("--target"));
}

#[test]
fn a_campaign_outlives_whoever_reads_its_progress() {
    let sandbox = Sandbox::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = sandbox.command("fuzz --plant graft-output --seed 1 --cases 100");
    assert_eq!(command.stderr(writer).output().unwrap().status.code(), Some(1));
    assert!(sandbox.path("findings/runs/1-1-1.json").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn a_campaign_outlives_its_own_executable() {
    use std::process::Command;

    let sandbox = Sandbox::new();
    let copy = sandbox.path("shadersmith");
    // `cp` makes the copy. If this process wrote it, another test's child could inherit the open
    // file, and running the copy would fail with "text file busy".
    let copied = Command::new("cp").arg(env!("CARGO_BIN_EXE_shadersmith")).arg(&copy).status();
    assert!(copied.unwrap().success());
    sandbox.write("cc", r#"rm -f "$1/shadersmith"; kill -SEGV $$"#);
    sandbox.write(
        "cc.toml",
        "version = 1\nlanguage = 'glsl'\n[[steps]]\ncommand = ['sh', 'cc', '{dir}', '{input}']",
    );
    let arguments = "fuzz --target cc.toml --seed 1 --cases 1 --size 5".split(' ');
    let output =
        Command::new(&copy).args(arguments).current_dir(sandbox.path("")).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(!copy.exists());
}
