//! What errors say.

use shadersmith::ir::{EntityRef, InstId, Location};
use shadersmith::validate;

use crate::compute;

fn only_error(lines: &str) -> validate::Error {
    let [error] = validate::case(&compute(lines)).unwrap_err().try_into().unwrap();
    error
}

#[test]
fn a_dimension_error_names_both_dimensions_and_the_first_appearance() {
    let error = only_error("fn @main() {\n%0: i32 = undef\n%1: i32x2 = undef\n%2: i32 = mov %1\n}");
    assert_eq!(
        error.to_string(),
        "ssa-dimension: %1 has scalar dimension here, but was first seen with vector dimension \
         at its definition, instruction 2 of block b0"
    );
    let Location::Inst(function, _) = error.location else { panic!("{:?}", error.location) };
    assert_eq!(error.definition, Some(Location::Inst(function, InstId::new(1))));
}

#[test]
fn a_list_error_names_both_lists() {
    assert_eq!(
        only_error("ssbo @data: i32 in shared\nfn @main() {\n}").to_string(),
        "variable-list: `data` is in `shared`, but has mode `ssbo`, which belongs in `uniforms`"
    );
}

#[test]
fn a_module_is_checked_without_its_launch_and_data() {
    let case = compute("launch 0\nuniform @s: sampler<2d, f32>\nfn @main() {\n}");
    assert_eq!(validate::module(&case.module), Ok(()));
    assert_eq!(validate::case(&case).unwrap_err().len(), 2);
}
