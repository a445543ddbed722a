//! The cases in `corpus/regressions`.

use std::path::{Path, PathBuf};
use std::process::Command;

use shadersmith::check::{self, Checker, Signature};
use shadersmith::ir::Semantics;
use shadersmith::text::{self, Document};

use crate::corpus::contents;

/// The regressions of outside compilers, or else those of the built-in optimizer and validator.
fn regressions(outside: bool) -> Vec<(PathBuf, Document)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../corpus/regressions");
    let mut cases = Vec::new();
    for (name, bytes) in contents(&folder) {
        if name.extension().is_some_and(|extension| extension == "shir") {
            let case = text::decode(&bytes).and_then(|source| Document::parse(&source));
            let (case, _) =
                case.unwrap_or_else(|error| panic!("{}", error.render(&name.to_string_lossy())));
            let target = case.target.as_deref().unwrap_or(check::OPTIMIZER);
            if outside != [check::OPTIMIZER, check::VALIDATOR].contains(&target) {
                cases.push((folder.join(name), case));
            }
        }
    }
    assert!(!cases.is_empty(), "{} has none", folder.display());
    cases
}

/// Replays cases, which must pass. The command inherits `SHADERSMITH_PLANT`, so a fault can be
/// planted from outside the test.
fn replay(cases: Vec<(PathBuf, Document)>) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_shadersmith"));
    let output = command.arg("replay").args(cases.iter().map(|(path, _)| path)).output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{said}");
    said
}

#[test]
fn those_of_the_optimizer_and_validator_pass() {
    replay(regressions(false));
}

#[test]
fn those_of_outside_compilers_are_valid_and_defined() {
    for (path, case) in regressions(true) {
        if let Err(error) = Checker::default().expected(&case.case, Semantics::Portable) {
            panic!("{}: {error}", path.display());
        }
        for known in &case.known_failures {
            assert!(known.signature.parse::<Signature>().is_ok(), "{}", path.display());
        }
    }
}

#[test]
#[ignore = "needs Mesa, and every preset's compiler but Slang and Tint"]
fn those_of_outside_compilers_pass_or_fail_as_recorded() {
    // No package that `.ci/install` can use holds these two.
    let is_installed = |target: &str| !["slang", "tint", "tint-spirv"].contains(&target);
    let mut cases = regressions(true);
    cases.retain(|(_, case)| case.target.as_deref().is_some_and(is_installed));
    let said = replay(cases);
    assert!(!said.contains("results were not compared"), "{said}");
}
