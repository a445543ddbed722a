//! The source reducer reads any text, and none of its moves panics on it.

#![no_main]

use shadersmith_reducer::source::{self, Candidate, Language, Options};

const LANGUAGES: [Language; 4] = [Language::Glsl, Language::Hlsl, Language::Slang, Language::Wgsl];

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut base = Candidate::new(text.into(), LANGUAGES[text.len() % LANGUAGES.len()]);
    for step in source::stages(&Options::default()).iter().flatten() {
        let sites = (step.sites)(&base);
        let candidate =
            (sites.count > 0).then(|| (sites.apply)(sites.count / 2..sites.count)).flatten();
        drop(sites);
        // The other moves start from the formatted text.
        if !base.is_formatted() {
            base = candidate.expect("any text can be formatted");
        }
    }
});
