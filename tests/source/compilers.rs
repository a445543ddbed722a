//! Real front ends must accept what is emitted. `SEEDS=FIRST..END` chooses the generated cases.

use std::process::Command;
use std::{env, fs};

use shadersmith::ir::{Case, Feature, Profile, Stage};

use crate::{GLSL, HLSL, Language, WGSL, catalogue, golden};

/// Gives each case to a command, and gives what it said of those that it refused.
fn refusals(
    language: Language,
    cases: impl Iterator<Item = Case>,
    command: impl Fn(Stage) -> String,
) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let input = format!("shader.{}", language.0);
    let refusal = |case: Case| {
        let (text, command) = (language.emit(&case), command(case.module.stage));
        fs::write(folder.path().join(&input), &text).unwrap();
        let mut words = command.split(' ');
        let mut process = Command::new(words.next().unwrap());
        let output = process.args(words).arg(&input).current_dir(&folder).output();
        let output = output.unwrap_or_else(|error| panic!("cannot run `{command}`: {error}"));
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        (!output.status.success()).then(|| format!("{text}\n{}: {said}", output.status))
    };
    cases.filter_map(refusal).collect()
}

fn written(profile: Profile) -> impl Iterator<Item = Case> {
    let golden = golden::cases().into_iter().map(|(_, case)| case);
    golden.chain(catalogue::operations(profile)).chain(catalogue::textures())
}

fn assert_none(refusals: &[String]) {
    assert!(refusals.is_empty(), "{} were refused:\n{}", refusals.len(), refusals.join("\n"));
}

fn pick(stage: Stage, [compute, vertex, fragment]: [&'static str; 3]) -> &'static str {
    match stage {
        Stage::Compute { .. } => compute,
        Stage::Vertex => vertex,
        Stage::Fragment => fragment,
    }
}

#[test]
#[ignore = "needs glslang"]
fn glslang_accepts_glsl() {
    let command = |stage| {
        format!("glslang -V --target-env vulkan1.1 -S {}", pick(stage, ["comp", "vert", "frag"]))
    };
    assert_none(&refusals(GLSL, written(GLSL.2), command));
}

#[test]
#[ignore = "needs naga"]
fn naga_accepts_wgsl() {
    assert_none(&refusals(WGSL, written(WGSL.2), |_| "naga".into()));
}

#[test]
#[ignore = "needs vkd3d-compiler"]
fn vkd3d_accepts_hlsl() {
    use Feature::*;
    let lacked = SharedMemory | Barriers | Atomics | ImageAtomics | Int16 | Int64 | Float16;
    let profile = Profile::portable(HLSL.2.features - lacked);
    let command = |stage| {
        format!(
            "vkd3d-compiler -x hlsl -b spirv-binary -o out.spv -p {}_5_0",
            pick(stage, ["cs", "vs", "ps"])
        )
    };
    assert_none(&refusals(HLSL, written(profile), command));
}
