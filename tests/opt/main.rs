//! Before-and-after tests of the passes.
//!
//! Each `<group>/<pass>/<name>.shir` is a valid case with a `passes` line, and `<name>.after.shir`
//! is what those passes make of it. A case with no such file must come through unchanged.
//! `UPDATE_EXPECT=1 cargo test --test opt` rewrites the expectations.

mod checker;
mod faults;
mod memory;
mod values;

use std::path::{Path, PathBuf};
use std::{env, fs};

use shadersmith::opt::{self, Context, Pass};
use shadersmith::{Case, text};

fn cases(folder: &Path) -> Vec<PathBuf> {
    let paths = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
    let is_case = |name: &str| name.ends_with(".shir") && !name.ends_with(".after.shir");
    let paths = paths.map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.to_str().is_some_and(is_case)).collect()
}

fn canonical(mut case: Case) -> String {
    case.compact();
    text::print(&case)
}

fn run(path: &Path) -> Result<(), String> {
    let before = text::parse(&fs::read_to_string(path).unwrap()).map_err(|e| e.to_string())?;
    let mut after = before.clone();
    for name in &before.passes {
        let pass = opt::find(name).ok_or(format!("no pass {name}"))?;
        pass.run(&mut after.module, &mut Context::default());
    }
    let (before, after) = (canonical(before), canonical(after));

    let expectation = path.with_extension("after.shir");
    if env::var_os("UPDATE_EXPECT").is_some() {
        let _ = fs::remove_file(&expectation);
        if after != before {
            fs::write(&expectation, &after).unwrap();
        }
    }
    let expected = fs::read_to_string(&expectation).unwrap_or(before);
    if after == expected { Ok(()) } else { Err(format!("expected\n{expected}\nbut got\n{after}")) }
}

#[test]
fn passes_give_the_expected_text() {
    let failures: Vec<String> = (cases(Path::new("tests/opt")).iter())
        .filter_map(|path| Some(format!("{}: {}", path.display(), run(path).err()?)))
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
