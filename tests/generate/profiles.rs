//! Cases keep to the profile and the size that they were asked for.

use enumset::EnumSet;
use shadersmith::check::stats::features;
use shadersmith::generate::{self, REQUIRED_OPS};
use shadersmith::ir::analysis::Usage;
use shadersmith::ir::{Feature, List, Mode, Op, Profile, Type};
use shadersmith::text;

use crate::{PORTABLE, config, run};

#[test]
fn seeds_give_defined_cases() {
    for (index, profile) in (0..).zip([Profile::FULL, PORTABLE, Profile::BASELINE]) {
        for seed in index * 1000..index * 1000 + 800 {
            run(&generate::from_seed(seed, &config(profile, 200)), profile);
        }
    }
}

/// What a case must not contain without a feature.
fn needing(feature: Feature) -> &'static [&'static str] {
    match feature {
        Feature::Int8 => &["type:i8", "type:u8"],
        Feature::Int16 => &["type:i16", "type:u16"],
        Feature::Int64 => &["type:i64", "type:u64"],
        Feature::Float16 => &["type:f16"],
        Feature::Float64 => &["type:f64"],
        Feature::Matrices => &["type:matrix"],
        Feature::AggregateValues => &["instruction:composite_extract", "aggregate-value:load"],
        Feature::Addresses => &["type:address"],
        Feature::AddressVariables => &["address-of:ssbo", "address-value:phi"],
        Feature::AddressArithmetic => &["instruction:address_add", "instruction:address_eq"],
        Feature::SharedMemory => &["mode:shared"],
        Feature::Barriers => &["instruction:workgroup_barrier", "instruction:memory_barrier"],
        Feature::Atomics => &["instruction:atomic"],
        Feature::Textures => &["type:sampler"],
        Feature::Textures1d => &["dim:1d"],
        Feature::ShadowSamplers => &["texture-operand:comparator"],
        Feature::Multisample => &["dim:2d_ms"],
        Feature::Gather => &["texture:tg4"],
        Feature::QueryLod => &["texture:lod"],
        Feature::QueryLevels => &["texture:query_levels"],
        Feature::Images => &["type:image"],
        Feature::ImageAtomics => &["instruction:image_atomic"],
        Feature::Vertex => &["stage:vertex"],
        Feature::Fragment => &["stage:fragment"],
        Feature::Derivatives => &["instruction:derivative"],
        Feature::CubeMaps => &["dim:cube", "dim:cube_array"],
        Feature::TexelBuffers => &["dim:buffer"],
        Feature::Subgroups => &["instruction:subgroup"],
        Feature::Demote => &["instruction:demote"],
        // `Usage` and the profile's spellings stand for the rest.
        _ => &[],
    }
}

#[test]
fn missing_features_are_not_used() {
    for seed in 0..1000 {
        let coins = generate::bytes(!seed, 0);
        let kept = EnumSet::<Feature>::all().iter().filter(|&feature| coins[feature as usize] > 80);
        let profile = Profile::portable(kept.collect());
        let case = generate::from_seed(seed, &config(profile, 150));
        run(&case, profile);
        let found = features(&case);
        for name in (!profile.features).iter().flat_map(needing) {
            assert!(!found.contains(*name), "seed {seed} has {name}");
        }
        assert!(Usage::of(&case.module).features().is_subset(profile.features), "seed {seed}");
        let allowed = profile.spellings();
        case.module.for_each_spelling(|_, used| assert!(used.is_subset(allowed), "seed {seed}"));
    }
}

#[test]
fn missing_operations_are_not_used() {
    let missing_ops: EnumSet<Op> = !REQUIRED_OPS;
    for seed in 0..500 {
        let profile = Profile { missing_ops, ..[Profile::FULL, PORTABLE][seed as usize % 2] };
        let case = generate::from_seed(seed, &config(profile, 200));
        run(&case, profile);
        let found = features(&case);
        assert_eq!(missing_ops.iter().find(|op| found.contains(&format!("op:{op}"))), None);
    }
}

#[test]
fn resources_stay_within_what_any_driver_binds() {
    for seed in 0..200 {
        let module = generate::from_seed(seed, &config(PORTABLE, 1000)).module;
        let resources = module.list(List::Uniforms).iter().chain(module.list(List::Outputs));
        let mut resources: Vec<_> = resources.map(|&var| &module.variables[var]).collect();
        // A built-in output takes no binding and no location.
        resources.retain(|var| var.io.builtin.is_none());
        let results =
            resources.iter().filter(|var| matches!(var.mode, Mode::Ssbo | Mode::ShaderOut));
        let images = resources.iter().filter(|var| matches!(var.ty, Type::Image(_)));
        assert!(
            resources.len() <= 16 && results.count() <= 6 && images.count() <= 4,
            "seed {seed}"
        );
    }
}

#[test]
fn programs_and_runs_grow_with_the_size() {
    for (size, seeds) in [(1, 100), (20, 100), (200, 100), (2000, 20), (100_000, 1)] {
        let (mut instructions, mut steps) = (0, 0);
        for seed in 0..seeds {
            let case = generate::from_seed(seed as u64, &config(Profile::FULL, size));
            instructions += case.module.instruction_count();
            steps += run(&case, Profile::FULL).executed as usize / case.invocations() as usize;
        }
        let (instructions, steps) = (instructions / seeds, steps / seeds);
        assert!(instructions.abs_diff(size) <= size / 10 + 15, "{instructions} for size {size}");
        // An invocation takes one side of each branch, and goes round each loop a few times.
        assert!((size / 4..10 * size + 30).contains(&steps), "{steps} steps for size {size}");
    }
}

#[test]
fn cases_have_enough_passes_and_invocations() {
    let cases: Vec<_> =
        (0..1000).map(|seed| generate::from_seed(seed, &config(Profile::FULL, 1))).collect();
    assert!(cases.iter().map(|case| case.passes.len()).sum::<usize>() >= 8 * cases.len());
    assert!(cases.iter().map(|case| case.invocations() as usize).sum::<usize>() >= 4 * cases.len());
    assert!(cases.iter().filter(|case| features(case).contains("stage:compute")).count() >= 700);
}

#[test]
fn only_a_trap_branches_on_undef() {
    let branches_on_undef = |profile: Profile| {
        (0..300).any(|seed| {
            let text = text::print(&generate::from_seed(seed, &config(profile, 150)));
            let lines: Vec<_> = text.lines().map(str::trim).collect();
            lines.windows(2).any(|pair| {
                let register = pair[0].strip_suffix(": bool = undef");
                register.is_some_and(|register| pair[1] == format!("if {register} {{"))
            })
        })
    };
    assert!(branches_on_undef(PORTABLE));
    assert!(!branches_on_undef(Profile::portable(PORTABLE.features - Feature::Traps)));
}
