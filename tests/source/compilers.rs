//! Real front ends must accept what is emitted. `CASES=2000` gives each front end that many
//! generated cases.

use std::process::Command;
use std::{env, fs};

use shadersmith::generate::{self, Config};
use shadersmith::ir::analysis::Usage;
use shadersmith::ir::{Case, Feature, Profile, Stage};

use crate::{GLSL, HLSL, Language, WGSL, catalogue, golden};

fn cases(profile: Profile) -> impl Iterator<Item = Case> {
    let count = env::var("CASES").map_or(50, |count| count.parse().unwrap());
    let config = Config { profile, ..Config::default() };
    let generated = (0..count).map(move |seed| generate::from_seed(seed, &config));
    let golden = golden::cases().into_iter().map(|(_, case)| case);
    let golden =
        golden.filter(move |case| Usage::of(&case.module).features().is_subset(profile.features));
    golden
        .chain(catalogue::operations(profile))
        .chain(catalogue::textures(profile))
        .chain(generated)
}

/// A compiler's bug, which is recognized by how it shows and by what makes it go away.
struct KnownBug {
    name: &'static str,
    /// The compiler's status or output has one of these.
    symptoms: &'static [&'static str],
    avoid: Avoid,
}

/// How a program is changed so that it no longer triggers a bug.
enum Avoid {
    /// Its text is rewritten.
    Text(fn(&str) -> String),
    /// It is written without this idiom.
    Idiom(Feature),
}

/// The text of a case, with some bugs avoided.
fn avoiding(mut language: Language, case: &Case, bugs: &[&KnownBug]) -> String {
    let mut rewrites = Vec::new();
    for bug in bugs {
        match bug.avoid {
            Avoid::Text(rewrite) => rewrites.push(rewrite),
            Avoid::Idiom(feature) => language.2.features -= feature,
        }
    }
    rewrites.into_iter().fold(language.emit(case), |text, rewrite| rewrite(&text))
}

/// Compiles `text`. The error is the command's status and what it printed.
fn compile(command: &str, extension: &str, text: &str) -> Result<(), String> {
    let folder = tempfile::tempdir().unwrap();
    let input = format!("shader.{extension}");
    fs::write(folder.path().join(&input), text).unwrap();
    let words: Vec<_> = command.split_whitespace().collect();
    let output = Command::new(words[0]).args(&words[1..]).arg(input).current_dir(&folder).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run `{command}`: {error}"));
    if output.status.success() {
        return Ok(());
    }
    let said = [output.stdout, output.stderr].concat();
    Err(format!("{}: {}", output.status, String::from_utf8_lossy(&said)))
}

/// Runs a command on each case, with the name of its stage and its file after it. A case may fail
/// only if it is accepted once the known bugs that it shows are avoided.
fn assert_accepts(language: Language, command: &str, stages: [&str; 3], known_bugs: &[KnownBug]) {
    let mut refusals = Vec::new();
    for case in cases(language.2) {
        let stage = match case.module.stage {
            Stage::Compute { .. } => stages[0],
            Stage::Vertex => stages[1],
            Stage::Fragment => stages[2],
        };
        let (mut text, seed) = (language.emit(&case), case.origin.seed);
        let (mut untried, mut avoided) = (Vec::from_iter(known_bugs), Vec::new());
        while let Err(said) = compile(&format!("{command} {stage}"), language.0, &text) {
            let shows = |bug: &&KnownBug| bug.symptoms.iter().any(|symptom| said.contains(symptom));
            let Some(index) = untried.iter().position(shows) else {
                refusals.push(format!("{text}\nseed {seed:?}, {said}"));
                break;
            };
            let bug = untried.remove(index);
            println!("seed {seed:?} may meet a known bug: {}", bug.name);
            avoided.push(bug);
            text = avoiding(language, &case, &avoided);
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

/// Converts each scalar exponent that is the whole of an assigned value to an `i32`.
fn convert_exponents(text: &str) -> String {
    let convert = |line: &str| match line.split_once(" = frexp(") {
        Some((place, call)) if let Some(argument) = call.strip_suffix(").exp;") => {
            format!("{place} = i32(frexp({argument}).exp);\n")
        }
        _ => format!("{line}\n"),
    };
    text.lines().map(convert).collect()
}

#[test]
#[ignore = "needs naga"]
fn naga_accepts_wgsl() {
    let mut language = WGSL;
    // naga refuses `enable subgroups`, which WGSL requires.
    language.2.features -= Feature::Subgroups;
    let known_bugs = [
        KnownBug {
            name: "a `continuing` block is not a scope of its own",
            symptoms: &["redefinition of"],
            avoid: Avoid::Idiom(Feature::Shadowing),
        },
        KnownBug {
            name: "the exponent of an f16's `frexp` has 16 bits",
            symptoms: &["cannot convert elements of `i16` to `i32`"],
            avoid: Avoid::Text(convert_exponents),
        },
    ];
    assert_accepts(language, "naga", [""; 3], &known_bugs);
}

/// HLSL for shader model 5.0.
fn hlsl_5() -> Language {
    use Feature::*;
    let lacked = Int16 | Int64 | Float16 | Float64 | Templates | Methods | NonUniformIndexing;
    Language(HLSL.0, HLSL.1, Profile::portable(HLSL.2.features - lacked))
}

/// glslang also checks the shared memory, barriers and atomics that the vkd3d test leaves out.
#[test]
#[ignore = "needs glslang"]
fn glslang_accepts_hlsl() {
    assert_accepts(hlsl_5(), "glslang -D -V -Od -e main -S", GLSLANG_STAGES, &[]);
}

/// Gives three lanes to the third and fourth arguments of each `SampleGrad`.
fn widen_gradients(text: &str) -> String {
    // For each open parenthesis of such a call, the number of the argument being read.
    let (mut widened, mut open) = (String::new(), Vec::<Option<u32>>::new());
    for c in text.chars() {
        if matches!(c, ',' | ')') && matches!(open.last(), Some(Some(3 | 4))) {
            widened += ").xxx";
        }
        widened.push(c);
        match (c, open.last_mut()) {
            ('(', _) => open.push(widened.ends_with(".SampleGrad(").then_some(1)),
            (')', _) => _ = open.pop(),
            (',', Some(Some(argument))) => {
                *argument += 1;
                widened += if matches!(argument, 3 | 4) { "(" } else { "" };
            }
            _ => {}
        }
    }
    widened
}

#[test]
#[ignore = "needs vkd3d-compiler"]
fn vkd3d_accepts_hlsl() {
    use Feature::*;
    let mut language = hlsl_5();
    language.2.features -= SharedMemory | Barriers | Atomics | ImageAtomics;
    language.2.features -= DescriptorArrays | RuntimeArrays | BufferAddresses | Subgroups;
    language.2.features -= SpecializationConstants | SpecializationOverrides;
    language.2.features -= StructuredBuffers | ByteAddressBuffers;
    language.2.features -= SampleShading | ClipDistances | CullDistances;
    let known_bugs = [
        KnownBug {
            name: "unrolling a loop crashes, or takes minutes",
            // A hang ends at the limit on processor time, which load does not affect.
            symptoms: &["SIGSEGV", "SIGXCPU"],
            avoid: Avoid::Text(|text| {
                let loops = ["  for (", "  while (", "  do {"].into_iter();
                loops.fold(text.into(), |text: String, head| {
                    text.replace(head, &format!("[loop]{head}"))
                })
            }),
        },
        KnownBug {
            name: "`SampleGrad` wants a gradient for an array's layer too",
            symptoms: &["Can't implicitly convert from float2 to float3"],
            avoid: Avoid::Text(widen_gradients),
        },
    ];
    let command = "prlimit --core=0 --cpu=3:4 vkd3d-compiler -x hlsl -b spirv-binary -o out.spv -p";
    assert_accepts(language, command, ["cs_5_0", "vs_5_0", "ps_5_0"], &known_bugs);
}
