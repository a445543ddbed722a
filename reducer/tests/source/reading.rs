//! Any text is read, written and reduced.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};
use shadersmith_reducer::source::{self, Candidate, Language, Options};

use crate::{formatted, moves, reduce};

#[test]
fn formatting_gives_one_statement_to_a_line_and_keeps_tokens_apart() {
    let text = "# define f(x) x /* c */\nstruct S{int m;}s;void main(){if(a)b=- -c[0];else{for(;;)d++;}} // end";
    let expected = "# define f(x) x\nstruct S {\n  int m;\n} s;\nvoid main() {\n  if (a) b = - -c[0];\n  \
        else {\n    for (;;) d++;\n  }\n}\n";
    assert_eq!(formatted(text, Language::Glsl).text(), expected);
    let text = "/* a /* b */ c */ var<private>a:array<vec2<f32>>=b;";
    assert_eq!(formatted(text, Language::Wgsl).text(), "var<private> a: array<vec2<f32>> = b;\n");
}

#[test]
fn text_that_does_not_parse_still_shrinks() {
    let text = "void main( { int 3x = ]] a $ b; if ) { private ? } \"open";
    assert_eq!(reduce(text, Language::Glsl, |text| text.contains('$')).0, "$\n");
}

#[test]
fn a_comment_stays_only_if_the_test_needs_it() {
    let text = "int a;\nint b; // The trigger.\nint c;\n";
    assert_eq!(reduce(text, Language::Hlsl, |text| text.contains("trigger")).0, "trigger\n");
}

#[test]
fn a_long_program_takes_few_tests() {
    let step = |n| {
        format!("float f{}(float x) {{ float y = f{n}(x); o += y; return y * {n}.5; }}\n", n + 1)
    };
    let steps: String = (0..500).map(step).collect();
    let text = format!(
        "out float o; float f0(float x) {{ return x; }}\n{steps}void main() {{ o = f500(o); }}"
    );
    let (result, tests) = reduce(&text, Language::Glsl, |text| text.contains("* 250.5"));
    assert_eq!(result, "1 * 250.5;\n");
    assert!(tests < 500, "{tests}");
}

#[test]
fn deep_nesting_and_macros_that_double_are_survived() {
    let doubling: String = (0..40).map(|n| format!("#define m{} m{n} m{n}\n", n + 1)).collect();
    let texts = ["(", "{", "-", "a=", "if(a)", "a+"].map(|part| part.repeat(20_000) + "1;");
    let nested = format!("{}1{};", "f(".repeat(20_000), ")".repeat(20_000));
    for text in texts.into_iter().chain([nested, doubling + "m40"]) {
        let base = formatted(&text, Language::Hlsl);
        assert!(crate::candidates(&base, "preprocess").is_empty());
    }
}

/// Runs every move on the programs of `moves.txt`, with random words removed or replaced.
#[test]
fn no_move_panics_on_damaged_programs() {
    let cases: Vec<_> = moves::cases().collect();
    let words: Vec<_> = cases
        .iter()
        .flat_map(|(_, _, text, _)| text.split_inclusive(|c: char| !c.is_alphanumeric()))
        .collect();
    let (stages, mut random) = (source::stages(&Options::default()), ChaCha8Rng::seed_from_u64(0));
    for (_, language, text, _) in cases.iter().cycle().take(400) {
        let mut parts: Vec<_> = text.split_inclusive(|c: char| !c.is_alphanumeric()).collect();
        for _ in 0..random.random_range(1..4) {
            let at = random.random_range(0..parts.len());
            parts[at] = if random.random() { "" } else { words.choose(&mut random).unwrap() };
        }
        let base: Candidate = formatted(&parts.concat(), *language);
        for step in stages.iter().flatten() {
            let sites = (step.sites)(&base);
            for site in 0..sites.count.min(8) {
                (sites.apply)(site..sites.count.min(site + 2));
            }
        }
    }
}
