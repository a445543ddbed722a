use std::process::Command;

use shadersmith::emit::spirv;
use shadersmith::generate::Config;
use shadersmith::ir::Profile;
use shadersmith::{mutate, text};

use crate::{cases, parse};

const UNDEFINED_ADDRESSES: [&str; 2] = [
    include_str!("cases/undefined-address.shir"),
    include_str!("cases/address-through-undefined-pointer.shir"),
];

fn accepts_modules(profile: Profile) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let config = Config { profile: Profile::portable(profile.features), ..Config::default() };
    let mutants = (0..100).map(|seed| mutate::from_seed(seed, &config));
    for case in cases(profile, 150).chain(mutants).chain(UNDEFINED_ADDRESSES.map(parse)) {
        let words = spirv::emit(&case, &profile).unwrap();
        let earliest = match words[1] >> 8 & 0xff {
            0 => "vulkan1.0",
            1..=3 => "vulkan1.1",
            4 | 5 => "vulkan1.2",
            _ => "vulkan1.3",
        };
        let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
        std::fs::write(&file, bytes).unwrap();
        for environment in [earliest, "vulkan1.3"] {
            let mut command = Command::new("spirv-val");
            command.args(["--scalar-block-layout", "--target-env", environment]).arg(file.path());
            let output = command.output().expect("spirv-val is on PATH");
            let message = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.success(), "{environment}: {message}\n{}", text::print(&case));
        }
    }
}

#[test]
#[ignore = "needs spirv-val"]
fn accepts_every_feature() {
    accepts_modules(Profile::FULL);
}

#[test]
#[ignore = "needs spirv-val"]
fn accepts_the_baseline() {
    accepts_modules(Profile::BASELINE);
}
