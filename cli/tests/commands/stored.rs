//! What each release stored still opens, and means the same. The files under `stored/` were written
//! by the release that their folder is named after, and must never change.

use std::path::Path;

use crate::corpus::contents;
use crate::{Sandbox, findings};

fn stored_by(release: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/commands/stored").join(release);
    for (name, bytes) in contents(&folder) {
        sandbox.write(name.to_str().unwrap(), bytes);
    }
    sandbox
}

#[test]
fn findings_are_replayed_reported_known_and_added_to() {
    let sandbox = stored_by("0.1.0");
    let finding = "findings/miscompile-graft-8416fa2c";
    for path in [finding.into(), format!("{finding}/original.shir")] {
        sandbox.expect(1, &format!("replay {path} --plant graft-output"));
        sandbox.expect(0, &format!("replay {path}"));
    }
    let report = sandbox.expect(0, "report findings").stdout;
    for part in ["<h1>2 findings", "From 315 cases", "reduced from 21 instructions to 2", "--ccp"] {
        assert!(report.contains(part), "{part}");
    }
    assert!(!report.contains("Not everything was checked"));

    let summary = sandbox.fuzz(0, "--plant graft-output --seed 1 --cases 1500 --known findings");
    assert_eq!(findings(&summary)[0]["path"], finding);
    assert_eq!(sandbox.expect(0, "corpus add findings").stdout.matches("added").count(), 2);
}

#[test]
fn a_target_file_with_every_key_runs() {
    let summary = stored_by("0.1.0").fuzz(1, "--target target.toml --seed 1 --cases 1 --size 5");
    assert_eq!(findings(&summary)[0]["signature"], "crash:mine:mine:SIGSEGV");
}
