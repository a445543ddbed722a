//! Real front ends must accept what is emitted. `CASES=2000` gives each that many generated cases.

use std::process::Command;
use std::{env, fs};

use shadersmith::generate::{self, Config};
use shadersmith::ir::{Case, Feature, Profile, Stage};

use crate::{GLSL, HLSL, Language, WGSL, catalogue, golden};

fn cases(profile: Profile) -> impl Iterator<Item = Case> {
    let count = env::var("CASES").map_or(50, |count| count.parse().unwrap());
    let config = Config { profile, ..Config::default() };
    let generated = (0..count).map(move |seed| generate::from_seed(seed, &config));
    let golden = golden::cases().into_iter().map(|(_, case)| case);
    golden.chain(catalogue::operations(profile)).chain(catalogue::textures()).chain(generated)
}

/// Runs a command on each case, with the name of its stage and its file after it. It may fail only
/// in the ways of its `known_bugs`.
fn assert_accepts(language: Language, command: &str, stages: [&str; 3], known_bugs: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    let input = format!("shader.{}", language.0);
    let mut refusals = Vec::new();
    for case in cases(language.2) {
        let stage = match case.module.stage {
            Stage::Compute { .. } => stages[0],
            Stage::Vertex => stages[1],
            Stage::Fragment => stages[2],
        };
        let (text, line) = (language.emit(&case), format!("{command} {stage} {input}"));
        fs::write(folder.path().join(&input), &text).unwrap();
        let words: Vec<_> = line.split_whitespace().collect();
        let output = Command::new(words[0]).args(&words[1..]).current_dir(&folder).output();
        let output = output.unwrap_or_else(|error| panic!("cannot run `{line}`: {error}"));
        let said = [output.stdout, output.stderr].concat();
        let said = format!("{}: {}", output.status, String::from_utf8_lossy(&said));
        match known_bugs.iter().find(|&bug| said.contains(bug)) {
            _ if output.status.success() => {}
            Some(bug) => println!("seed {:?} meets a known bug: {bug}", case.origin.seed),
            None => refusals.push(format!("{text}\nseed {:?}, {said}", case.origin.seed)),
        }
    }
    assert!(refusals.is_empty(), "{} were refused:\n{}", refusals.len(), refusals.join("\n"));
}

const GLSLANG_STAGES: [&str; 3] = ["comp", "vert", "frag"];

#[test]
#[ignore = "needs glslang"]
fn glslang_accepts_glsl() {
    assert_accepts(GLSL, "glslang -V --target-env vulkan1.1 -S", GLSLANG_STAGES, &[]);
}

#[test]
#[ignore = "needs naga"]
fn naga_accepts_wgsl() {
    assert_accepts(WGSL, "naga", [""; 3], &[]);
}

/// HLSL for shader model 5.0.
fn hlsl_5() -> Language {
    let lacked = Feature::Int16 | Feature::Int64 | Feature::Float16;
    Language(HLSL.0, HLSL.1, Profile::portable(HLSL.2.features - lacked))
}

/// This covers what vkd3d lacks.
#[test]
#[ignore = "needs glslang"]
fn glslang_accepts_hlsl() {
    assert_accepts(hlsl_5(), "glslang -D -V -Od -e main -S", GLSLANG_STAGES, &[]);
}

#[test]
#[ignore = "needs vkd3d-compiler"]
fn vkd3d_accepts_hlsl() {
    use Feature::{Atomics, Barriers, ImageAtomics, SharedMemory};
    let mut language = hlsl_5();
    language.2.features -= SharedMemory | Barriers | Atomics | ImageAtomics;
    let known_bugs = [
        // Unrolling a loop may crash, or take minutes, which `timeout` reports as 124.
        "SIGSEGV",
        "exit status: 124",
        // `SampleGrad` wants a gradient for an array's layer too.
        "Can't implicitly convert from float2 to float3",
    ];
    let command = "timeout 3 vkd3d-compiler -x hlsl -b spirv-binary -o out.spv -p";
    assert_accepts(language, command, ["cs_5_0", "vs_5_0", "ps_5_0"], &known_bugs);
}
