//! Generated cases must give each idiom something to work on. `cases/idioms.shir` shows each one.

use shadersmith::generate::{self, Config};
use shadersmith::ir::{Feature, Profile};

use crate::{LANGUAGES, Language};

#[test]
fn each_idiom_changes_some_generated_programs() {
    for language in LANGUAGES {
        let config = Config { profile: language.2, ..Config::default() };
        let mut unseen = Feature::IDIOMS & language.2.features;
        for seed in 0..200 {
            let case = generate::from_seed(seed, &config);
            let text = language.emit(&case);
            for feature in unseen {
                let profile = Profile::portable(language.2.features - feature);
                if Language(language.0, language.1, profile).emit(&case) != text {
                    unseen -= feature;
                }
            }
            if unseen.is_empty() {
                break;
            }
        }
        assert!(unseen.is_empty(), "{}: {unseen:?}", language.0);
    }
}
