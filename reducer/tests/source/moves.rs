//! What each move makes of a small program. The cases are in `moves.txt`.

use std::collections::BTreeSet;

use shadersmith_reducer::source::{self, Language, Options};

use crate::{candidates, formatted};

/// The move, the language, the program, and one of the candidates that the move must give.
pub fn cases() -> impl Iterator<Item = (&'static str, Language, String, String)> {
    include_str!("moves.txt").split("\n\n").map(|case| {
        let [title, before, after] = case.lines().collect::<Vec<_>>()[..] else { panic!("{case}") };
        let (extension, name) = title.split_once(": ").unwrap();
        (
            name,
            Language::of_extension(extension).unwrap(),
            before.replace("\\n", "\n"),
            after.replace("\\n", "\n"),
        )
    })
}

#[test]
fn each_move_gives_the_candidate_that_it_is_for() {
    let mut faults = Vec::new();
    for (name, language, before, after) in cases() {
        let made = candidates(&formatted(&before, language), name);
        let made: Vec<_> = made.iter().map(|candidate| candidate.text()).collect();
        if !made.contains(&formatted(&after, language).text()) {
            faults.push(format!("{name}: {after}\nis not among {made:#?}\n"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.concat());
}

#[test]
fn every_move_on_tokens_has_a_case() {
    let tested: BTreeSet<_> = cases().map(|(name, ..)| name).collect();
    let names = source::stages(&Options::default()).into_iter().flatten().map(|step| step.name);
    let untested: Vec<_> = names.filter(|name| !tested.contains(name)).collect();
    assert_eq!(untested, ["format", "remove lines", "remove characters"]);
}

#[test]
fn a_candidate_that_would_not_compile_is_not_offered() {
    let program = formatted("vec2 a; vec3 b; void main() { a.x = b.z; }", Language::Glsl);
    let made = candidates(&program, "use an operand");
    assert!(made.is_empty(), "{}", made[0].text());
}
