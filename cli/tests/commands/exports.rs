//! Amber scripts, piglit tests and SPIR-V assembly.
//!
//! Each case in `exports/` is beside its tests, which pass under Amber and `shader_runner`.
//! `UPDATE_EXPECT=1` rewrites them, and they should then be run under those programs again.

use std::path::{Path, PathBuf};
use std::{env, fs};

use shadersmith::spirv::Module;
use shadersmith_harness::assembly;

use crate::Sandbox;

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// A folder in which `case.shir` is a copy of this file.
fn with_case(path: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("case.shir", fs::read(in_repository(path)).unwrap());
    sandbox
}

#[track_caller]
fn assert_golden(sandbox: &Sandbox, name: &str) {
    let (path, text) =
        (in_repository(&format!("cli/tests/commands/exports/{name}")), sandbox.read(name));
    if env::var_os("UPDATE_EXPECT").is_some() {
        fs::write(&path, &text).unwrap();
    }
    assert!(fs::read_to_string(&path).unwrap() == text, "{name} is now:\n{text}");
}

#[test]
fn tests_are_as_expected() {
    for name in ["compute", "vertex", "fragment", "textures"] {
        let sandbox = with_case(&format!("cli/tests/commands/exports/{name}.shir"));
        for extension in ["amber", "shader_test"] {
            sandbox.expect(0, &format!("convert case.shir -o {name}.{extension}"));
            assert_golden(&sandbox, &format!("{name}.{extension}"));
        }
    }
}

#[test]
fn a_module_is_exported_with_its_launch() {
    let sandbox = with_case("cli/tests/commands/exports/compute.shir");
    sandbox.expect(0, "convert case.shir -o module.spv");
    sandbox.write("module.inputs.json", include_str!("exports/module.inputs.json"));
    sandbox.expect(0, "convert module.spv -o module.amber");
    assert_golden(&sandbox, "module.amber");
    sandbox.expect(0, "convert module.spv --seed 1 -o other.amber");
    assert_ne!(sandbox.read("other.amber"), sandbox.read("module.amber"));
    assert!(sandbox.expect(2, "convert module.spv -o a.shader_test").stderr.contains("only as"));
    assert!(sandbox.expect(2, "convert case.shir --seed 1 -o a.amber").stderr.contains("--seed"));
}

#[test]
fn what_a_format_lacks_is_named() {
    let sandbox = with_case("corpus/regressions/opengl/multisample-array-index.shir");
    for name in ["a.amber", "a.shader_test"] {
        let said = sandbox.expect(2, &format!("convert case.shir -o {name}")).stderr;
        assert!(said.contains("multisampled") && !sandbox.path(name).exists(), "{said}");
    }
}

#[test]
fn a_change_to_the_shader_is_told() {
    let sandbox =
        with_case("corpus/regressions/duplicates/vulkan/buffer-address-in-dead-loop.shir");
    let said = sandbox.expect(0, "convert case.shir -o a.amber").stderr;
    let change = said.strip_prefix("warning: ").unwrap();
    assert!(change.contains("address") && sandbox.read("a.amber").contains(change));
}

#[test]
fn a_name_cannot_end_an_amber_shader() {
    let sandbox = Sandbox::new();
    sandbox.write("case.shir", "shir 1\ncompute\nshader_out @BLEND: u32\nfn @main() {\n}\n");
    sandbox.expect(0, "convert case.shir -o a.amber");
    let script = sandbox.read("a.amber");
    assert!(script.contains(r"BLE\ND") && script.split_once("END").unwrap().0.ends_with("End\n"));
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn assembly_gives_the_same_module_back() {
    let sandbox = Sandbox::new();
    for format in ["spv", "spvasm"] {
        sandbox.expect(0, &format!("gen --count 60 --format {format} -o ."));
    }
    for seed in 0..60 {
        let text = sandbox.read(format!("{seed}.spvasm"));
        let version = text.lines().find_map(|line| line.strip_prefix("; Version: ")).unwrap();
        let assembled = assembly::assemble(&text, &format!("spv{version}")).unwrap().unwrap();
        let emitted = fs::read(sandbox.path(format!("{seed}.spv"))).unwrap();
        let [new, old] = [assembled, emitted].map(|bytes| Module::parse(&bytes).unwrap());
        assert_eq!(new.fingerprint(), old.fingerprint(), "seed {seed}");
    }
}

#[test]
#[ignore = "needs lavapipe and llvmpipe"]
fn a_drivers_finding_has_a_test_and_its_command() {
    for (case, name, command) in [
        ("vulkan/find-msb-of-converted-float", "reduced.amber", "amber -d -v 1.3 reduced.amber"),
        ("opengl/index-of-swizzle", "reduced.shader_test", "shader_runner reduced.shader_test"),
    ] {
        let sandbox = with_case(&format!("corpus/regressions/{case}.shir"));
        sandbox.expect(0, "reduce case.shir --step-limit 1 -o findings/");
        let entries = fs::read_dir(sandbox.path("findings")).unwrap().map(|e| e.unwrap().path());
        let folder = entries.into_iter().find(|folder| folder.join(name).exists()).expect(name);
        let readme = sandbox.read(folder.join("README.md"));
        assert!(readme.contains(command) && readme.contains(&sandbox.read(folder.join(name))));
    }
}
