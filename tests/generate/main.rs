//! The generator's promises: any bytes give a valid and defined case, within the profile, and the
//! cases together use every part of the IR.

mod bytes;
mod precision;
mod profiles;
mod reach;

use shadersmith::generate::Config;
use shadersmith::ir::{Profile, Semantics};
use shadersmith::{Case, interpret, text, validate};

const PORTABLE: Profile = Profile { semantics: Semantics::Portable, ..Profile::FULL };

fn config(profile: Profile, size: usize) -> Config {
    Config { profile, size, passes: ["a", "b", "c"].map(String::from).into() }
}

/// Runs a case, which must be valid and defined.
fn run(case: &Case, profile: Profile) -> interpret::Run {
    if let Err(errors) = validate::case(case) {
        panic!("{}\n{}", errors[0], text::print(case));
    }
    interpret::run(case, profile.semantics)
        .unwrap_or_else(|undefined| panic!("{undefined}\n{}", text::print(case)))
}
