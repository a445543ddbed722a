//! Runs the files in `cases/`. A file may hold several cases, each starting at `shir 1`.
//!
//! Comments say what to expect: `// expect @name = LANES` gives all of a result's lanes,
//! `// bound @name = LIMIT` says that its widest error bound is between the limit and half of it, and
//! `// undefined KIND` marks the line at fault. A result with no bound must be exact. A comment holds
//! under both semantics, unless it starts with `strict` or `portable`.

use std::collections::HashSet;
use std::fs;

use shadersmith::interpret::{self, Run, UndefinedKind};
use shadersmith::ir::{Case, Input, Outputs, Semantics, Type};
use shadersmith::text;
use strum::VariantArray;

use crate::{bits, valid, widest_bound};

/// Each case's name and text. The text is padded with blank lines to keep the file's line numbers.
fn cases() -> Vec<(String, String)> {
    let mut cases = Vec::new();
    for entry in
        fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interpret/cases")).unwrap()
    {
        let path = entry.unwrap().path();
        let mut line = 0;
        for body in fs::read_to_string(&path).unwrap().split("shir 1\n").skip(1) {
            let name = format!("{}:{}", path.display(), line + 1);
            cases.push((name, format!("{}shir 1\n{body}", "\n".repeat(line))));
            line += body.lines().count() + 1;
        }
    }
    cases
}

/// What follows `word` in the comments that apply, with line numbers.
fn notes<'s>(source: &'s str, semantics: Semantics, word: &str) -> Vec<(usize, &'s str)> {
    let only = format!("{semantics:?} ").to_lowercase();
    let comments =
        (1..).zip(source.lines()).filter_map(|(n, line)| Some((n, line.split_once("// ")?.1)));
    comments
        .filter_map(|(n, comment)| {
            Some((n, comment.strip_prefix(&only).unwrap_or(comment).strip_prefix(word)?))
        })
        .collect()
}

/// The run's outputs, with the lanes that the comments give put in.
fn expected_outputs(case: &Case, run: &Run, notes: &[(usize, &str)]) -> Outputs {
    let mut outputs = run.outputs.clone();
    for (_, note) in notes {
        let (name, lanes) = note.split_once(" = ").unwrap();
        let (var, variable) = case.module.variables.iter().find(|(_, v)| &*v.name == name).unwrap();
        let scalars = match (variable.ty, case.data.get(&var)) {
            (Type::Image(_), Some(Input::Texture(texture))) => vec![texture.format.channel()],
            (ty, _) => case.module.types.lane_types(ty),
        };
        let lanes = lanes.split(", ").zip(scalars.iter().cycle());
        let lanes: Vec<_> = lanes.map(|(lane, &scalar)| bits(scalar, lane)).collect();
        assert_eq!(lanes.len(), outputs[&var].len(), "the lanes of @{name}");
        outputs.insert(var, lanes);
    }
    outputs
}

fn check_bounds(case: &Case, run: &Run, notes: &[(usize, &str)]) -> Result<(), String> {
    for &var in run.outputs.keys() {
        let name = &*case.module.variables[var].name;
        let stated =
            notes.iter().find_map(|(_, note)| note.strip_prefix(name)?.strip_prefix(" = "));
        let stated = stated.map_or(0.0, |limit| limit.parse().unwrap());
        let bound = widest_bound(run, var);
        if !(stated / 2.0..=stated).contains(&bound) {
            return Err(format!("the bound of @{name} is {bound:.1e}"));
        }
    }
    Ok(())
}

fn check(source: &str, semantics: Semantics) -> Result<(), String> {
    let (case, lines) = (valid(source), text::Document::parse(source).unwrap().1);
    let expected = notes(source, semantics, "expect @");
    match (interpret::run(&case, semantics), &notes(source, semantics, "undefined ")[..]) {
        (Ok(run), []) if !expected.is_empty() => {
            let outputs = expected_outputs(&case, &run, &expected);
            run.compare(&outputs)
                .map_err(|difference| format!("the interpreter has {difference}"))?;
            check_bounds(&case, &run, &notes(source, semantics, "bound @"))
        }
        (Ok(_), _) => Err("the run is defined, and no comment gives its results".into()),
        (Err(undefined), marked) => {
            let found = (lines.line(undefined.location).unwrap_or(0), undefined.kind.into());
            if marked == [found] { Ok(()) } else { Err(format!("{found:?}, not {marked:?}")) }
        }
    }
}

#[test]
fn every_case_does_what_its_comments_say() {
    let mut failures = Vec::new();
    for (name, source) in cases() {
        for semantics in [Semantics::Strict, Semantics::Portable] {
            let failure = check(&source, semantics).err();
            failures.extend(failure.map(|failure| format!("{name} ({semantics:?}): {failure}")));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_kind_of_undefined_behaviour_has_a_case() {
    let cases = cases();
    let marked =
        cases.iter().flat_map(|(_, source)| notes(source, Semantics::Portable, "undefined "));
    let marked: HashSet<UndefinedKind> = marked.map(|(_, kind)| kind.parse().unwrap()).collect();
    for kind in UndefinedKind::VARIANTS {
        assert!(marked.contains(kind), "{kind:?}");
    }
}
