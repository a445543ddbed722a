//! Runs the `.shir` files. Each error must be on a line that says `// error: rule-name`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use shadersmith::validate::{self, Rule};
use shadersmith::{Case, text};
use strum::VariantArray;

use crate::structure::UNSPELLABLE;

/// The path and text of each file in a folder beside this one.
fn read(folder: &str) -> Vec<(PathBuf, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/validate").join(folder);
    let paths: BTreeSet<_> = fs::read_dir(folder).unwrap().map(|e| e.unwrap().path()).collect();
    paths.into_iter().map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// The valid cases that sit at the edges of the rules.
pub fn edge_cases() -> Vec<Case> {
    read("valid").iter().map(|(_, source)| text::parse(source).unwrap()).collect()
}

fn expected_errors(source: &str) -> Vec<(usize, Rule)> {
    let marks = (1..).zip(source.lines()).filter_map(|(number, line)| {
        let name = line.split_once("// error: ")?.1;
        Some((number, name.parse().unwrap_or_else(|_| panic!("no rule is called `{name}`"))))
    });
    marks.collect()
}

fn check(source: &str) -> Result<(), String> {
    let (text::Document { case, .. }, lines) =
        text::Document::parse(source).map_err(|error| error.to_string())?;
    let errors = validate::case(&case).err().unwrap_or_default();
    let line = |error: &validate::Error| lines.line(error.location).unwrap_or(0);
    let mut actual: Vec<_> = errors.iter().map(|error| (line(error), error.rule)).collect();
    actual.sort();
    let expected = expected_errors(source);
    if actual == expected {
        return Ok(());
    }
    let listed = errors.iter().map(|error| format!("\n  line {}: {error}", line(error)));
    Err(format!("expected {expected:?}, but got:{}", listed.collect::<String>()))
}

#[test]
fn each_file_has_exactly_the_errors_that_it_marks() {
    let files = read("rules").into_iter().chain(read("valid"));
    let failures: Vec<_> = files
        .filter_map(|(path, source)| Some(format!("{}: {}", path.display(), check(&source).err()?)))
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn each_rule_has_a_file_that_breaks_it() {
    let files = read("rules");
    for &rule in Rule::VARIANTS.iter().filter(|rule| !UNSPELLABLE.contains(rule)) {
        let file = files.iter().find(|(path, _)| path.ends_with(format!("{rule}.shir")));
        let (_, source) = file.unwrap_or_else(|| panic!("`{rule}` has no file"));
        assert!(expected_errors(source).iter().any(|&(_, marked)| marked == rule), "{rule}");
    }
}

#[test]
fn valid_files_mark_no_errors() {
    for (path, source) in read("valid") {
        assert_eq!(expected_errors(&source), [], "{}", path.display());
    }
}
