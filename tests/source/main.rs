//! The GLSL, HLSL and WGSL emitters.

mod catalogue;
mod compilers;
mod golden;
mod idioms;
mod limits;

use shadersmith::emit::{Error, source};
use shadersmith::ir::{Case, Profile};
use shadersmith::{text, validate};

/// A language: its file extension, its emitter and its profile.
#[derive(Clone, Copy)]
struct Language(&'static str, fn(&Case, &Profile) -> Result<String, Error>, Profile);

const GLSL: Language = Language("glsl", source::glsl, source::GLSL);
const HLSL: Language = Language("hlsl", source::hlsl, source::HLSL);
const WGSL: Language = Language("wgsl", source::wgsl, source::WGSL);
const LANGUAGES: [Language; 3] = [GLSL, HLSL, WGSL];

impl Language {
    fn emit(self, case: &Case) -> String {
        self.1(case, &self.2).unwrap()
    }
}

/// A case from its text, which must be valid.
fn parse(source: &str) -> Case {
    let case = text::parse(source).unwrap_or_else(|error| panic!("{error}\n{source}"));
    validate::case(&case).unwrap_or_else(|errors| panic!("{}\n{source}", errors[0]));
    case
}
