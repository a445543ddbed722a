//! The interface, the shared lowerings and the SPIR-V emitter.

mod control;
mod emitter;
mod forms;
mod interface;
mod kernel;
mod layouts;
mod lower;
mod resources;
mod spellings;
mod spirv_val;
mod values;
mod varyings;

use shadersmith::generate::{self, Config};
use shadersmith::ir::Profile;
use shadersmith::{Case, text, validate};

const POINTERS: &str = include_str!("cases/pointers.shir");
const ADDRESSES: &str = include_str!("cases/addresses.shir");
const HANDLES: &str = include_str!("cases/handles.shir");
const SPELLED: &str = include_str!("cases/spelled.shir");
const DEAD: &str = include_str!("cases/dead.shir");
const FORMS: &str = include_str!("cases/forms.shir");

fn parse(source: &str) -> Case {
    let case = text::parse(source).unwrap_or_else(|error| panic!("{error}"));
    assert_valid(&case);
    case
}

fn load(words: &[u32]) -> rspirv::dr::Module {
    let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    shadersmith::spirv::load(&bytes).unwrap()
}

fn assert_valid(case: &Case) {
    if let Err(errors) = validate::case(case) {
        panic!("{}\n{}", errors[0], text::print(case));
    }
}

/// The written cases, and then `count` generated ones.
fn cases(profile: Profile, count: u64) -> impl Iterator<Item = Case> {
    let config = Config { profile, size: 200, passes: Vec::new() };
    let generated = (0..count).map(move |seed| generate::from_seed(seed, &config));
    [POINTERS, ADDRESSES, HANDLES, SPELLED, DEAD].into_iter().map(parse).chain(generated)
}
