//! naga as a fuzz target: it must turn every WGSL program into SPIR-V that computes the right results.

use naga::back::{pipeline_constants, spv};
use naga::compact::{KeepUnused, compact};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use shadersmith::check::fuzz::{Compiled, Target};
use shadersmith::emit::source::{WGSL, wgsl};
use shadersmith::ir::{Feature, Profile};

/// Its name, profile and passes are those of the `naga` preset, which can then reduce what it finds.
pub fn naga() -> Target {
    // naga refuses `enable subgroups`, and writes the default of each `override` into its SPIR-V.
    let features = WGSL.features - Feature::Subgroups - Feature::SpecializationOverrides;
    Target::new("naga", Profile { features, ..WGSL }, wgsl, |source, passes| {
        compile(source, passes)
    })
    .with_passes(&["-g", "--compact"])
    .with_known(include_str!("known.txt"))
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
    let (module, info) =
        pipeline_constants::process_overrides(&module, &info, None, &Default::default())?;
    let mut options = spv::Options { lang_version: (1, 3), ..Default::default() };
    // By default naga flips the y of positions for Vulkan, but a case expects them unchanged.
    options.flags.remove(spv::WriterFlags::ADJUST_COORDINATE_SPACE);
    options.flags.set(spv::WriterFlags::DEBUG, has("-g"));
    Ok(spv::write_vec(&module, &info, &options, None)?)
}
