//! The presets, on the real compilers.

use shadersmith::generate::{self, Config};
use shadersmith::interpret;
use shadersmith::ir::Semantics;
use shadersmith_harness::{Comparison, Session, Target, Verdict};

use crate::{SHADERSMITH, case, hosted_by};

const SEEDS: u64 = 20;

/// Runs a case for each thing that a runner sets up, and then generated ones, of which `spared` may
/// meet the compiler's own bugs and gaps.
fn agrees_with_the_interpreter(preset: &str, unsupported: &[&str], spared: usize) {
    let mut session =
        Session::start(Target::load(preset).unwrap(), &hosted_by(SHADERSMITH)).unwrap();
    assert_eq!(session.comparison(), &Comparison::Made);
    for name in ["sum", "vertex", "fragment", "textures", "samples", "image"] {
        let (case, expected) = case(name);
        match session.check(&case, &expected).unwrap() {
            Verdict::Skipped(_) if unsupported.contains(&name) => {}
            verdict => assert_eq!(verdict, Verdict::Pass, "{name}"),
        }
    }

    let config = Config { profile: session.profile(), size: 60, passes: Vec::new() };
    let mut others = Vec::new();
    for seed in 0..SEEDS {
        let mut case = generate::from_seed(seed, &config);
        case.passes = session.target().draw_passes(seed);
        let expected = interpret::run(&case, Semantics::Portable).unwrap();
        match session.check(&case, &expected).unwrap() {
            Verdict::Pass => {}
            verdict => others.push((seed, verdict)),
        }
    }
    assert!(others.len() <= spared, "{others:#?}");
}

macro_rules! presets {
    ($($test:ident: $preset:literal, $needs:literal, $unsupported:expr, $spared:literal;)*) => {$(
        #[test]
        #[ignore = $needs]
        fn $test() {
            agrees_with_the_interpreter($preset, &$unsupported, $spared);
        }
    )*};
}

presets! {
    vulkan: "vulkan", "needs lavapipe", [], 1;
    opengl: "opengl", "needs llvmpipe", [], 1;
    spirv_opt: "spirv-opt", "needs lavapipe and SPIRV-Tools", [], 3;
    vkd3d: "vkd3d", "needs lavapipe, SPIRV-Tools and vkd3d-compiler", [], 8;
    naga: "naga", "needs lavapipe, SPIRV-Tools and naga", [], 10;
    naga_spirv: "naga-spirv", "needs lavapipe, SPIRV-Tools and naga", ["textures", "samples"], 14;
    glslang: "glslang", "needs lavapipe, SPIRV-Tools and glslang", [], 1;
    spirv_cross: "spirv-cross", "needs lavapipe, SPIRV-Tools, SPIRV-Cross and glslang", [], 4;
}
