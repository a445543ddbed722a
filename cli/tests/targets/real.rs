//! The presets, on the real compilers.

use std::process::Command;

use serde_json::Value;
use shadersmith_harness::{Comparison, Sample, Session, Verdict};

use crate::{SHADERSMITH, case, hosted_by, installed, without_too_new};

/// Runs a case for each thing that a runner sets up. The preset lacks those named `unsupported`.
fn runs_every_kind_of_case(preset: &str, unsupported: &[&str]) {
    let mut session = Session::start(installed(preset), &hosted_by(SHADERSMITH)).unwrap();
    assert_eq!(session.comparison(), &Comparison::Made);
    for name in ["sum", "vertex", "fragment", "textures", "samples", "image"] {
        let (case, expected) = case(name);
        match session.check(Sample::of_case(&case, &expected)).unwrap() {
            Verdict::Skipped(_) if unsupported.contains(&name) => {}
            verdict => assert_eq!(verdict, Verdict::Pass, "{name}"),
        }
    }
}

/// A short campaign may meet only the bugs that `corpus/regressions` holds, and skip only what the
/// preset's `ignore` names. When it meets another, make sure of it, and `shadersmith corpus add` it.
fn meets_only_known_bugs(preset: &str) {
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new(SHADERSMITH)
        .args([
            "fuzz", "--json", "--target", preset, "--seed", "1", "--cases", "20", "--size", "60",
        ])
        .args(["--known", concat!(env!("CARGO_MANIFEST_DIR"), "/../corpus/regressions")])
        .args(without_too_new(preset))
        .current_dir(&folder)
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{said}");
    let summary: Value = serde_json::from_slice(&output.stdout).unwrap();
    let mut reasons = summary["skipped"].as_object().unwrap().keys();
    assert!(reasons.all(|reason| reason.starts_with("ignored: ")), "{said}");
}

macro_rules! presets {
    ($($test:ident: $preset:literal, $needs:literal, $unsupported:expr;)*) => {$(
        #[test]
        #[ignore = $needs]
        fn $test() {
            runs_every_kind_of_case($preset, &$unsupported);
            meets_only_known_bugs($preset);
        }
    )*};
}

presets! {
    vulkan: "vulkan", "needs lavapipe", [];
    opengl: "opengl", "needs llvmpipe", [];
    opencl: "opencl", "needs rusticl or PoCL", ["vertex", "fragment", "textures", "samples", "image"];
    spirv_opt: "spirv-opt", "needs SPIRV-Tools", [];
    vkd3d: "vkd3d", "needs SPIRV-Tools and vkd3d-compiler", [];
    naga: "naga", "needs SPIRV-Tools and naga", [];
    naga_spirv: "naga-spirv", "needs SPIRV-Tools and naga", ["textures", "samples"];
    glslang: "glslang", "needs SPIRV-Tools and glslang", [];
    spirv_cross: "spirv-cross", "needs SPIRV-Tools, SPIRV-Cross and glslang", [];
}
