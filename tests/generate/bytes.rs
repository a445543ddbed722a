//! Tests of the generator on the kinds of bytes that fuzzers feed it.

use arbitrary::Unstructured;
use shadersmith::generate::{self, Config};
use shadersmith::ir::Profile;
use shadersmith::{Case, text};

use crate::{PORTABLE, config, run};

fn decode(bytes: &[u8], config: &Config) -> Case {
    generate::case(&mut Unstructured::new(bytes), config)
}

fn check(bytes: &[u8]) {
    for profile in [Profile::FULL, PORTABLE] {
        run(&decode(bytes, &config(profile, 200)), profile);
    }
}

#[test]
fn no_bytes_give_the_smallest_program() {
    let case = decode(&[], &Config::default());
    run(&case, Profile::FULL);
    assert_eq!((case.module.instruction_count(), case.module.variables.len()), (0, 0));
    assert_eq!(case.invocations(), 1);
}

#[test]
fn one_repeated_byte_gives_a_defined_case() {
    (0..=u8::MAX).for_each(|byte| check(&[byte; 8192]));
    check(&vec![0xff; 1 << 20]);
}

#[test]
fn short_cycles_of_bytes_give_defined_cases() {
    for seed in 0..400 {
        let mut bytes = generate::bytes(seed, 200);
        let period = [2, 3, 5, 16, 64][seed as usize % 5];
        (1024 + period..bytes.len()).for_each(|index| bytes[index] = bytes[index - period]);
        check(&bytes);
    }
}

#[test]
fn truncated_bytes_give_defined_cases() {
    for seed in 0..500 {
        check(&generate::bytes(seed, 200)[..seed as usize * 7]);
    }
}

#[test]
fn a_seed_only_fills_the_bytes() {
    let config = config(Profile::FULL, 200);
    let seeded = generate::from_seed(5, &config);
    assert_eq!(seeded.origin.seed, Some(5));
    assert_eq!(
        seeded,
        Case { origin: seeded.origin.clone(), ..decode(&generate::bytes(5, 200), &config) }
    );
    assert_ne!(seeded.module, generate::from_seed(6, &config).module);
}

#[test]
fn unneeded_bytes_are_left_in_the_input() {
    let (bytes, config) = (generate::bytes(1, 1000), config(Profile::FULL, 200));
    let mut input = Unstructured::new(&bytes);
    let case = generate::case(&mut input, &config);
    assert!(input.len() > bytes.len() / 2);
    assert_eq!(case, decode(&bytes[..bytes.len() - input.len() + 1], &config));
}

/// The lines of a case's text without their numbers, which any insertion shifts.
fn shapes_of_lines(case: &Case) -> Vec<String> {
    let text = text::print(case).replace(|c: char| c.is_ascii_digit() || c == ' ', "");
    let mut lines: Vec<String> = text.lines().map(String::from).collect();
    lines.sort();
    lines
}

#[test]
fn changing_a_byte_mostly_keeps_the_program() {
    let config = config(Profile::FULL, 200);
    let mut kept = Vec::new();
    for seed in 0..200 {
        let mut bytes = generate::bytes(seed, 200);
        let before = decode(&bytes, &config);
        // Changes the first byte of a 64-byte record. That byte chooses a statement's kind, so no
        // other byte of the record changes the program more.
        bytes[64 * (12 + seed as usize % 32)] ^= 0x80;
        let (old, mut new) = (shapes_of_lines(&before), shapes_of_lines(&decode(&bytes, &config)));
        let found =
            old.iter().filter(|line| new.binary_search(line).map(|at| new.remove(at)).is_ok());
        kept.push(100 * found.count() / old.len());
    }
    kept.sort();
    assert!(kept[kept.len() / 2] >= 80, "{kept:?}");
}

/// This test runs itself again in a child process, which acts as a fuzz target that fails.
#[test]
fn a_failing_fuzz_target_prints_its_case_and_how_to_reduce_it() {
    let bytes = generate::bytes(3, 20);
    let case: Case = arbitrary::Unstructured::new(&bytes).arbitrary().unwrap();
    assert!(std::env::var_os("FAIL_AS_A_FUZZ_TARGET").is_none(), "the compiler crashed");
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.args(["a_failing_fuzz_target", "--nocapture"]).env("FAIL_AS_A_FUZZ_TARGET", "1");
    let printed = String::from_utf8(child.output().unwrap().stderr).unwrap();
    for part in [&text::print(&case), "shadersmith reduce PATH --target", "the compiler crashed"] {
        assert!(printed.contains(part), "{printed}");
    }
}
