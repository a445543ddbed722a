//! Padding, row-major matrices, scalar layout and blocks of several members.

use rspirv::binary::Disassemble;
use shadersmith::emit::{Interface, source, spirv};
use shadersmith::ir::analysis::Usage;
use shadersmith::ir::{Feature, Layout, Profile};
use shadersmith::text;

use crate::{load, parse};

const LAYOUTS: &str = include_str!("cases/layouts.shir");

#[test]
fn layouts_print_back() {
    let printed = text::print(&parse(LAYOUTS));
    for line in LAYOUTS.lines().filter(|line| line.contains("padding")) {
        assert!(printed.contains(line), "{line}");
    }
}

#[test]
fn inputs_are_packed_as_their_layout_says() {
    let interface = Interface::new(&parse(LAYOUTS));
    let words = interface.resources[0].bytes.as_chunks().0.iter();
    let floats: Vec<f32> = words.map(|&word| f32::from_le_bytes(word)).collect();
    assert_eq!(floats, [0., 1., 0., 2., 3., 4., 0., 5., 7., 9., 6., 8., 10., 0., 0., 0.]);
}

#[test]
fn the_module_gives_each_offset_and_stride_and_computes_the_same() {
    let case = parse(LAYOUTS);
    let words = spirv::emit(&case, &Profile::FULL).unwrap();
    case.verify_spirv(&words).unwrap();
    let module = load(&words).disassemble();
    for trace in ["2 Offset 28", "2 RowMajor", "MatrixStride 12", "MatrixStride 16", "Stride 56"] {
        assert!(module.contains(trace), "{trace}");
    }
    // No struct wraps the two that are blocks themselves.
    assert_eq!(module.matches("OpTypeStruct").count(), 3);
}

#[test]
fn a_language_refuses_a_layout_that_it_cannot_give() {
    let case = parse(LAYOUTS);
    assert!(Usage::of(&case.module).features().is_superset(Layout::FEATURES));
    let error = source::glsl(&case, &Profile::FULL).unwrap_err().to_string();
    assert!(error.contains(&Feature::ExplicitStrides.to_string()), "{error}");
    assert!(source::hlsl(&case, &Profile::FULL).is_ok());
}
