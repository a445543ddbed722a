//! naga as a fuzz target: it must turn every WGSL program into SPIR-V that computes the right results.

use naga::back::spv;
use naga::compact::{KeepUnused, compact};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use shadersmith::check::fuzz::{Compiled, Target};
use shadersmith::emit::source::{WGSL, wgsl};
use shadersmith::ir::{Feature, Op, Profile};

/// It has the name and the passes of the `naga` preset, which can then reduce what it finds.
pub fn naga() -> Target {
    // naga refuses `enable subgroups`, and writes the default of each `override` into its SPIR-V.
    let lacking = Feature::Subgroups | Feature::SpecializationOverrides;
    // Open bugs that many cases would meet are kept out. naga gives `continuing` no scope of its
    // own, takes `discard` for a termination, panics on expressions of overrides, and gives the
    // `frexp` of an f16 a narrow exponent.
    let buggy = Feature::Shadowing | Feature::Demote | Feature::SpecializationConstants;
    let features = WGSL.features - lacking - buggy;
    let profile = Profile { features, missing_ops: Op::Fexponent | Op::Fmantissa, ..WGSL };
    // It also takes a `let` for a constant, and then refuses what only a constant must not be.
    let compile = |source: &String, passes: &[String]| {
        compile(source, passes).or_else(|_| compile(&with_variables(source), passes))
    };
    Target::new("naga", profile, wgsl, compile)
        .with_passes(&["-g", "--compact"])
        .with_known(include_str!("known.txt"))
}

/// The same program with `var` for each `let` that cannot hold a pointer or a texture.
fn with_variables(source: &str) -> String {
    let rewrite = |line: &str| {
        let value = line.split_once(" = ").map_or("", |(_, value)| value);
        let is_name = value.starts_with(['v', 't', 's']) && !value.contains(['(', ' ']);
        if is_name || value.trim_start_matches('(').starts_with('&') {
            line.into()
        } else {
            line.replacen("let ", "var ", 1)
        }
    };
    source.split_inclusive('\n').map(rewrite).collect()
}

fn compile(source: &str, passes: &[String]) -> Compiled {
    let has = |name: &str| passes.iter().any(|pass| pass == name);
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    let mut module = naga::front::wgsl::parse_str(source)?;
    let mut info = validator.validate(&module).map_err(|error| error.into_inner())?;
    if has("--compact") {
        compact(&mut module, KeepUnused::No);
        info = validator.validate(&module).map_err(|error| error.into_inner())?;
    }
    let mut options = spv::Options { lang_version: (1, 3), ..Default::default() };
    // By default naga flips the y of positions for Vulkan, but a case expects them unchanged.
    options.flags.remove(spv::WriterFlags::ADJUST_COORDINATE_SPACE);
    options.flags.set(spv::WriterFlags::DEBUG, has("-g"));
    Ok(spv::write_vec(&module, &info, &options, None)?)
}
