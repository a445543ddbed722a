//! Hostile names, huge cases, and what a language lacks.

use std::fmt::Write;

use shadersmith::emit::source;
use shadersmith::generate::{self, Config};
use shadersmith::ir::Profile;

use crate::{LANGUAGES, parse};

#[test]
fn text_grows_in_step_with_generated_cases() {
    for language in LANGUAGES {
        for (size, seeds) in [(100, 0..100), (5000, 0..3)] {
            for seed in seeds {
                let config = Config { profile: language.2, size, ..Config::default() };
                let case = generate::from_seed(seed, &config);
                let lines = language.emit(&case).lines().count();
                assert!(lines < 200 + 8 * case.module.instruction_count(), "seed {seed}: {lines}");
            }
        }
    }
}

#[test]
fn names_are_reduced_to_words() {
    let case = parse(
        r#"shir 1
        compute 1
        ssbo @"gl_x; } // \n#define é__": u32
        shader_temp @"__": u32
        shader_temp @"__".1: u32
        fn @"main()"() {
        }
        fn @main() {
          call @"main()"()
        }"#,
    );
    for language in LANGUAGES {
        let text = language.emit(&case);
        for expected in [" v0_gl_x_define", " v1", " v2", " fn0_main()", " fn1_main()", " main("] {
            assert!(text.contains(expected), "no `{expected}` in\n{text}");
        }
        assert!(text.is_ascii() && !text.contains("__") && !text.contains("//"), "{text}");
    }
}

#[test]
fn a_long_chain_becomes_short_lines() {
    let mut text =
        "shir 1\ncompute 1\nssbo @x: u32\nfn @main() {\n%x = var @x\n%0 = load %x\n".to_owned();
    text += "%one: u32 = const 1\n";
    let length = 50_000;
    for index in 1..=length {
        writeln!(text, "%{index}: u32 = ixor %{}, %one", index - 1).unwrap();
    }
    let case = parse(&format!("{text}store %x, %{length}\n}}"));
    for language in LANGUAGES {
        let text = language.emit(&case);
        assert_eq!(text.matches('^').count(), length);
        assert!(text.lines().all(|line| line.len() < 100));
    }
}

#[test]
fn the_deepest_nesting_fits_on_the_stack() {
    let (open, close) = ("if %c {\n".repeat(255), "}\n".repeat(255));
    let case =
        parse(&format!("shir 1\ncompute 1\nfn @main() {{\n%c: bool = const true\n{open}{close}}}"));
    for language in LANGUAGES {
        assert_eq!(language.emit(&case).matches("if ").count(), 255);
    }
}

#[test]
fn a_refusal_names_what_is_lacking() {
    let case = parse("shir 1\ncompute 1\nssbo @x: [(f64x2, u32); 2]\nfn @main() {\n}");
    let refusal = source::wgsl(&case, &Profile::FULL).unwrap_err();
    assert_eq!(refusal.to_string(), "the WGSL target lacks the type f64");
    assert!(source::glsl(&case, &Profile::FULL).is_ok());
    assert!(source::glsl(&case, &Profile::BASELINE).is_err());
}

#[test]
fn a_value_that_only_an_unreachable_construct_reads_is_not_written_outside_its_scope() {
    let case = parse(
        "shir 1\ncompute 1\nssbo @x: [u32; 2]\nshared @y: u32\nfn @main() {\n%y = var @y\n\
         %zero: u32 = const 0\nloop {\n%x = var @x\n%i = load %y\n%e = element %x, %i\n%v = load %e\n\
         break\nswitch %v {\n}\n}\nstore %y, %zero\n}",
    );
    for language in LANGUAGES {
        let text = language.emit(&case);
        let (_, after_the_loop) = text.split_once("break;").unwrap();
        assert!(!after_the_loop.contains("v0_x"), "{text}");
    }
}
