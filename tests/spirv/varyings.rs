//! Components, blocks, interpolation and built-in outputs.

use rspirv::binary::Disassemble;
use shadersmith::emit::{source, spirv};
use shadersmith::ir::Profile;
use shadersmith::launch::Launch;
use shadersmith::text;

use crate::parse;

const VARYINGS: &str = include_str!("cases/varyings.shir");
const DEPTH: &str = include_str!("../source/cases/entry_point.shir");

#[test]
fn qualifiers_print_back() {
    let printed = text::print(&parse(VARYINGS));
    for line in VARYINGS.lines().filter(|line| line.starts_with("shader_")) {
        assert!(printed.contains(line), "{line}");
    }
}

#[test]
fn variables_share_a_location_only_if_they_fit_and_are_qualified_alike() {
    let launch = Launch::from(&parse(VARYINGS));
    launch.validate().unwrap();
    let [input] = &launch.inputs[..] else { panic!("{:?}", launch.inputs) };
    let floats = input.data.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word));
    assert_eq!(Vec::from_iter(floats), [1., 0., 2., 3., -1., 0., 4., 5.]);
    let declared = launch.outputs.iter().map(|output| output.declared.as_ref().unwrap());
    let counts = declared.map(|declared| (declared.variables.len(), declared.in_block));
    assert_eq!(Vec::from_iter(counts), [(2, true), (1, false)]);
}

#[test]
fn each_qualifier_is_emitted() {
    let case = parse(VARYINGS);
    let module = rspirv::dr::load_words(spirv::emit(&case, &Profile::FULL).unwrap()).unwrap();
    let module = module.disassemble();
    for trace in ["1 Component 3", "0 NoPerspective", "1 Centroid", "3 BuiltIn CullDistance"] {
        assert!(module.contains(trace), "{trace}");
    }
    assert_eq!(module.matches("0 Invariant").count(), 2);
    let glsl = source::glsl(&case, &Profile::FULL).unwrap();
    assert!(glsl.contains("(location = 0, component = 3) noperspective centroid float at0_3;"));
    assert!(source::wgsl(&case, &Profile::FULL).is_err());
}

/// A module that was made from another case stands in for a compiler's mistake.
#[test]
fn clipping_and_depth_are_compared() {
    for (source, write) in [(VARYINGS, "copy %7, %0"), (DEPTH, "copy %1, %0")] {
        let emit = |source: &str| spirv::emit(&parse(source), &Profile::FULL).unwrap();
        let case = parse(source);
        case.verify_spirv(&emit(source)).unwrap();
        assert!(case.verify_spirv(&emit(&source.replace(write, ""))).is_err());
    }
}
