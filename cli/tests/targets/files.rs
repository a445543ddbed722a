//! Reading target files.

use std::fs;

use shadersmith::ir::{Feature, Op, Profile};
use shadersmith_harness::{Error, Language, Options, Session, Target};
use tempfile::TempDir;

use crate::case;

const HEAD: &str = "version = 1\nlanguage = 'spirv'\n";
const STEP: &str = "[[steps]]\ncommand = ['cp', '{input}', '{output}']\n";

fn load(bytes: impl AsRef<[u8]>) -> Result<Target, Error> {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("mine.toml");
    fs::write(&path, bytes).unwrap();
    Target::load(path)
}

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, words: &str) {
    let error = load(bytes).unwrap_err().to_string();
    assert!(error.contains("mine.toml") && error.contains(words), "{error}");
}

#[test]
fn presets_load_by_name() {
    for preset in Target::presets() {
        assert!(!preset.description.is_empty());
        assert_eq!(Target::load(&preset.name).unwrap().source, preset.source);
        assert_eq!(load(&preset.source).unwrap().profile, preset.profile);
    }
    assert!(Target::load("vulcan").unwrap_err().to_string().contains("vulkan, opengl"));
    assert!(Target::load("absent.toml").unwrap_err().to_string().starts_with("absent.toml: "));
}

#[test]
fn the_manuals_examples_load() {
    let manual = include_str!("../../../docs/targets.md");
    let examples: Vec<_> = manual.split("```toml\n").skip(1).collect();
    assert!(!examples.is_empty());
    for example in examples {
        load(example.split("```").next().unwrap()).unwrap();
    }
}

#[test]
fn a_file_may_come_from_windows() {
    let target = load(format!("\u{feff}{HEAD}{STEP}").replace('\n', "\r\n")).unwrap();
    assert_eq!((target.name.as_str(), target.language), ("mine", Language::Spirv));
    assert_eq!(target.profile, Profile::BASELINE);
    let utf16 = format!("\u{feff}{HEAD}");
    assert_refused(utf16.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), "UTF-8");
}

#[test]
fn a_profile_adds_and_removes() {
    let table = "[profile]\nwith = ['int64']\nwithout = ['atomics']\nwithout_ops = ['iadd']\n";
    let profile = load(format!("{HEAD}{table}{STEP}")).unwrap().profile;
    assert_eq!(profile.features, (Profile::BASELINE.features | Feature::Int64) - Feature::Atomics);
    assert_eq!(profile.missing_ops, "iadd".parse::<Op>().unwrap());
}

#[test]
fn mistakes_are_named() {
    assert_refused("language = 'spirv'", "version = 2");
    assert_refused("version = 3\nnew_key = 1", "not 3");
    assert_refused("version = 1\nlanguage = 'cobol'", "`wgsl`");
    assert_refused("version = 1\nlanguage = 'wgsl'\nrunner = 'vulkan'", "given .wgsl");
    assert_refused(HEAD, "`[[steps]]`, a `runner`");
    assert_refused(" ".repeat(2 << 20), "1 MiB");
    for (keys, words) in [
        ("langauge = 'glsl'", "unknown field `langauge`"),
        ("timeout = 'soon'", "`timeout`"),
        ("timeout = '0s'", "more than zero"),
        ("ignore = ['(']", "`ignore`"),
        ("name = ''", "`name`"),
        ("profile.with = ['int128']", "int128"),
        ("profile.without_ops = ['frobnicate']", "frobnicate"),
        ("passes.choices = ['-O']", "no step has `{passes}`"),
        ("passes.most = 100000", "at most 1000"),
        ("passes.fewest = 13", "at most `passes.most`"),
    ] {
        assert_refused(format!("{HEAD}{keys}\n{STEP}"), words);
    }
    for (step, words) in [
        ("command = []", "step 2: `command` needs a program"),
        ("command = 'cc {input}'", "expected a sequence"),
        ("command = ['cc']", "no `{input}`"),
        ("command = ['cc', '{inptu}']", "`{inptu}` is not one of"),
        ("command = ['cc', '{input}', '-p{passes}']", "whole argument"),
        ("command = ['cc', '{input}', '{passes}']", "lists none"),
        ("command = ['cc', '{input}', '{output}']\noutput = '../x'", "file extension"),
        ("command = ['cc', '{input}']\nshell = true", "unknown field `shell`"),
    ] {
        assert_refused(format!("{HEAD}{STEP}[[steps]]\n{step}"), words);
    }
}

#[test]
fn a_missing_tool_is_named_with_its_source() {
    let step = "[[steps]]\ncommand = ['no-such-compiler', '{input}']\ninstall = 'ask Ada'";
    let target = load(format!("{HEAD}{step}")).unwrap();
    assert_eq!(
        Session::needs(&target, &Options::default()),
        ["`no-such-compiler` on PATH (ask Ada)"]
    );
    let error = Session::start(target, &Options::default()).err().unwrap().to_string();
    assert_eq!(error, "the target `mine` needs `no-such-compiler` on PATH (ask Ada)");
}

#[test]
fn commands_repeat_the_steps() {
    let last = "[[steps]]\ncommand = ['echo', '-p{hlsl_stage}', '{input}', '${input}']";
    let target = load(format!("{HEAD}env.MODE = 'a b'\n{STEP}{last}")).unwrap();
    let commands = target.commands(Some(case("sum").0.module.stage), &[], "{stage} x.spv");
    assert_eq!(commands[0], ["env", "MODE=a b", "cp", "{stage} x.spv", "step1.spv"]);
    assert_eq!(commands[1], ["env", "MODE=a b", "echo", "-pcs", "step1.spv", "${input}"]);
}
