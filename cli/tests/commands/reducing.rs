use shadersmith::check::{self, Checker};
use shadersmith::generate::{self, Config};

use crate::Sandbox;

const FAULT: &str = "graft-output";

/// Inputs on which the `optimize` fuzz target fails, given the fault.
pub fn artifacts(count: usize) -> Vec<Vec<u8>> {
    let (checker, size) =
        (Checker::default().with_fault(check::find_fault(FAULT)), Config::default().size);
    let inputs = (0..).map(|seed| generate::bytes(seed, size));
    inputs.filter(|bytes| checker.check(&check::decode(bytes, size)).is_err()).take(count).collect()
}

#[test]
fn a_raw_artifact_reduces_to_a_case() {
    let sandbox = Sandbox::new();
    sandbox.write("crash-0123", &artifacts(1)[0]);
    sandbox.expect(1, &format!("replay crash-0123 --plant {FAULT}"));
    assert!(sandbox.expect(2, "reduce crash-0123").stderr.contains("does not fail"));

    sandbox.expect(0, &format!("reduce crash-0123 --plant {FAULT} -o small.shir"));
    let small = shadersmith::text::parse(&sandbox.read("small.shir")).unwrap();
    assert!(small.module.instruction_count() <= 6 && small.passes == ["graft"]);
    sandbox.expect(1, &format!("replay small.shir --plant {FAULT}"));
    sandbox.expect(0, "replay small.shir");
    assert!(
        sandbox
            .expect(2, &format!("reduce small.shir --plant {FAULT} -o ./small.shir"))
            .stderr
            .contains("is the input")
    );
}

#[test]
fn a_folder_of_crashes_is_grouped_by_signature() {
    let sandbox = Sandbox::new();
    sandbox.write("crashes/README.txt", "Command line used to find this crash");
    for (index, bytes) in artifacts(3).iter().enumerate() {
        sandbox.write(&format!("crashes/id:00000{index},sig:06,orig:seed.1"), bytes);
    }
    let stdout = sandbox.expect(0, &format!("reduce crashes --plant {FAULT} -o out")).stdout;
    assert!(stdout.starts_with("miscompile:builtin:graft:wrong result\n  3 cases"), "{stdout}");
    sandbox.expect(1, &format!("replay out --plant {FAULT}"));
    sandbox.write("crashes/broken.shir", "not a case");
    sandbox.expect(2, &format!("reduce crashes --plant {FAULT} -o out"));
}

#[test]
fn limits_and_the_output_are_heeded_with_no_test_too() {
    let sandbox = Sandbox::new();
    sandbox.write("crash-0123", &artifacts(1)[0]);
    let reduce = format!("reduce crash-0123 --plant {FAULT}");
    sandbox.expect(0, &format!("{reduce} --step-limit 1 -o some.shir"));
    let some = shadersmith::text::parse(&sandbox.read("some.shir")).unwrap();
    assert!(some.module.instruction_count() > 6);
    let stderr = sandbox.expect(2, &format!("{reduce} -o absent/small.shir")).stderr;
    assert!(stderr.starts_with("error: cannot write absent/small.shir"), "{stderr}");
    sandbox.expect(0, &format!("{reduce} -o folder/"));
    assert!(sandbox.path("folder").is_dir());
}

#[test]
fn reducing_a_broken_case_keeps_its_break() {
    let sandbox = Sandbox::new();
    let plant = "--plant validator-ssa-dimension";
    let summary = sandbox.fuzz(1, &format!("{plant} --seed 1 --cases 5000 --stop-at-first"));
    let path = crate::findings(&summary)[0]["path"].as_str().unwrap();
    sandbox.expect(0, &format!("reduce {path} {plant} -o again.shir"));
    sandbox.expect(1, &format!("replay again.shir {plant}"));
    sandbox.expect(0, "replay again.shir");
}
