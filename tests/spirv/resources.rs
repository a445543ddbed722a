//! Push constants, specialization constants, runtime arrays and the other forms of resources.

use rspirv::binary::Disassemble;
use shadersmith::Case;
use shadersmith::check::Oracle;
use shadersmith::emit::{source, spirv};
use shadersmith::interpret::spirv::run;
use shadersmith::ir::{Feature, Profile, Semantics};
use shadersmith::launch::{Bindings, Launch};
use shadersmith::spirv::Module;
use shadersmith::{interpret, text, validate};

use crate::{load, parse};

const RESOURCES: &str = include_str!("cases/resources.shir");
const DESCRIPTORS: &str = include_str!("cases/descriptors.shir");

fn disassemble(case: &Case, profile: &Profile) -> String {
    load(&spirv::emit(case, profile).unwrap()).disassemble()
}

/// Whether a case's module gives the right answer when its launch has been changed.
fn is_right(case: &Case, profile: &Profile, change: impl FnOnce(&mut Launch)) -> bool {
    let module = Module::from_words(&spirv::emit(case, profile).unwrap()).unwrap();
    let oracle = Oracle::new(case).unwrap();
    let mut launch = oracle.launch().clone();
    change(&mut launch);
    let Ok(mut actual) = run(&module, &launch, Bindings::Numbers) else { return false };
    for (output, length) in oracle.launch().read_back() {
        actual.entry(output).or_default().truncate(length);
    }
    oracle.verify(actual).is_ok()
}

#[test]
fn results_depend_on_what_the_pipeline_supplies() {
    let case = parse(RESOURCES);
    let changes: [fn(&mut Launch); 3] = [
        |launch| launch.specialization.clear(),
        |launch| launch.push_constants.fill(0),
        |launch| launch.resources[1].data.extend([0; 4]),
    ];
    let plain = Profile::portable(Feature::VERSION_1);
    assert!(is_right(&case, &Profile::FULL, |_| ()));
    for change in changes {
        assert!(!is_right(&case, &Profile::FULL, change));
        assert!(is_right(&case, &plain, change));
    }
}

#[test]
fn each_form_is_written_only_for_a_target_that_has_it() {
    use Feature::*;
    let case = parse(RESOURCES);
    for (feature, in_spirv, in_glsl, in_wgsl) in [
        (PushConstants, "PushConstant", "push_constant", Some("var<immediate>")),
        (RuntimeArrays, "OpArrayLength", ".length()", Some("arrayLength(&")),
        (SeparateSamplers, "OpSampledImage", "uniform texture2D", None),
        (SpecializationOverrides, "WorkgroupSize", "local_size_x_id", Some("@workgroup_size(k0")),
        (SpecializationConstants, "OpSpecConstantOp", "k4 * k5", Some("k4 * k5")),
    ] {
        for features in [Profile::FULL.features, Profile::FULL.features - feature] {
            let (profile, has) = (Profile::portable(features), features.contains(feature));
            assert_eq!(disassemble(&case, &profile).contains(in_spirv), has, "{feature}");
            assert_eq!(source::glsl(&case, &profile).unwrap().contains(in_glsl), has, "{feature}");
            let wgsl = source::wgsl(&case, &profile).unwrap();
            assert!(in_wgsl.is_none_or(|text| wgsl.contains(text) == has), "{feature}");
        }
    }
}

#[test]
fn an_array_that_is_used_whole_keeps_its_length() {
    let whole = RESOURCES.replace("copy %9, %13", "copy %8, %8");
    assert!(!disassemble(&parse(&whole), &Profile::FULL).contains("OpArrayLength"));
}

#[test]
fn each_access_picks_its_own_descriptor() {
    let case = parse(DESCRIPTORS);
    let outputs = interpret::run(&case, Semantics::Portable).unwrap().outputs;
    let [texels, slots] = Vec::from_iter(outputs.into_values()).try_into().unwrap();
    assert_eq!(texels, [10, 25, 30, 45]);
    // The direction points at the fourth face of the second cube.
    assert_eq!([slots[0], slots[4]], [u64::from(9f32.to_bits()); 2]);
    assert_eq!(Launch::from(&case).resources.len(), 7);
    assert!(is_right(&case, &Profile::FULL, |_| ()));
    assert_eq!(text::print(&parse(&text::print(&case))), text::print(&case));

    let beyond = parse(&DESCRIPTORS.replace("input @which = [1]", "input @which = [2]"));
    assert!(interpret::run(&beyond, Semantics::Portable).is_err());
}

#[test]
fn only_an_index_that_may_vary_is_non_uniform() {
    let case = parse(DESCRIPTORS);
    let module = disassemble(&case, &Profile::FULL);
    assert!(module.contains("StorageBufferArrayNonUniformIndexing"));
    assert!(module.contains("SampledImageArrayDynamicIndexing"));
    assert!(!module.contains("SampledImageArrayNonUniformIndexing"));
    let glsl = source::glsl(&case, &Profile::FULL).unwrap();
    assert!(glsl.contains("_slots[nonuniformEXT(") && !glsl.contains("_cubes[nonuniformEXT("));
    assert!(source::wgsl(&case, &Profile::FULL).is_err());
}

#[test]
fn a_split_array_of_descriptors_finds_its_elements() {
    let case = parse(DESCRIPTORS);
    let module = Module::from_words(&spirv::emit(&case, &Profile::FULL).unwrap()).unwrap();
    let launch = Launch::from(&case);
    let descriptors = module.descriptors(&shadersmith::spirv::Annotations::new(&module));
    let mut descriptor = descriptors.into_iter().rfind(|found| found.is_array).unwrap();
    let elements = launch.resources_for(&descriptor, Bindings::Numbers).unwrap();
    descriptor.is_array = false;
    for element in elements {
        assert_eq!(launch.resources_for(&descriptor, Bindings::Numbers), Ok(vec![element]));
        descriptor.binding += 1;
    }
    assert!(launch.resources_for(&descriptor, Bindings::Numbers).is_err());
}

#[test]
fn an_array_of_descriptors_takes_consecutive_bindings() {
    let bindings = parse(DESCRIPTORS).module.bindings().into_iter().map(|(_, binding)| binding);
    assert_eq!(Vec::from_iter(bindings), [0, 1, 3, 5]);
    let overlapping = DESCRIPTORS
        .replace("@which: i32", "@which: i32 binding 4")
        .replace("r32ui descriptors 2", "r32ui descriptors 2 binding 3");
    assert!(validate::case(&text::parse(&overlapping).unwrap()).is_err());
}
