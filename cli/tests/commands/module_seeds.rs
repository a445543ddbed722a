//! SPIR-V modules in a campaign's corpus, on stand-ins for a compiler and for `spirv-val`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rspirv::spirv::{ExecutionModel, Op};
use serde_json::Value;
use shadersmith::spirv::{Module, Operand};

use crate::corpus::contents;
use crate::{Sandbox, findings, modules};

const MINE: &str = "--target mine.toml --size 10 --jobs 1 --seed 1";

/// Shell functions. Mutants keep their seed's header, so its mark tells them from generated cases.
const HELPERS: &str = r#"
is_ours() { LC_ALL=C grep -qa MINE "$1"; }
has() { od -An -v -tx4 "$1" | grep -q "$2"; }"#;
/// The first word of an `OpLoopMerge`, which the seed lacks.
const LOOP: &str = "000400f6";

/// A folder with `seeds/app.spv` and `mine.toml`. Its compiler runs `before` on the file `$1`, and
/// then turns subtractions into additions if it has the pass `--swap`. Its `spirv-val` runs `judge`.
fn sandbox(keys: &str, before: &str, judge: &str) -> Sandbox {
    let sandbox = modules::sandbox();
    let path = format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
    let target = modules::TARGET.replace("env = {", &format!("{keys}\nenv = {{ PATH = '{path}',"));
    sandbox.write("mine.toml", target);
    sandbox.write("opt.sh", format!("{HELPERS}\n{before}\n{}", sandbox.read("opt.sh")));
    let copy = "file=$(mktemp); trap 'rm $file' EXIT; cat >$file";
    sandbox.write("bin/spirv-val", format!("#!/bin/sh{HELPERS}\n{copy}\n{judge}\n"));
    fs::set_permissions(sandbox.path("bin/spirv-val"), PermissionsExt::from_mode(0o755)).unwrap();
    write_seed(&sandbox, "seeds/app.spv", |_| {});
    sandbox
}

fn write_seed(sandbox: &Sandbox, name: &str, edit: impl FnOnce(&mut Module)) {
    let mut module = Module::parse(&fs::read(sandbox.path("app.spv")).unwrap()).unwrap();
    module.header.generator = u32::from_le_bytes(*b"MINE");
    edit(&mut module);
    sandbox.write(name, module.to_bytes());
}

fn make_geometry_shader(module: &mut Module) {
    let entry = module.insts.iter_mut().find(|inst| inst.op == Op::EntryPoint).unwrap();
    entry.operands[0] = Operand::Literal(ExecutionModel::Geometry as u32);
}

fn skipped(summary: &Value) -> String {
    summary["skipped"].to_string()
}

#[test]
fn a_miscompiled_module_is_filed_and_can_be_known_replayed_and_reported() {
    let sandbox = sandbox("", "", "true");
    let (before, options) =
        (contents(&sandbox.path("seeds")), format!("{MINE} --corpus seeds --cases 1"));
    let summary = sandbox.fuzz(1, &options);
    let [finding] = findings(&summary) else { panic!("{summary}") };
    assert_eq!(finding["signature"], "miscompile:mine:opt:wrong result");
    assert_eq!(finding["passes"], serde_json::json!(["--swap"]));
    let folder = sandbox.path(finding["path"].as_str().unwrap());
    let size = |name| fs::metadata(folder.join(name)).unwrap().len();
    assert!(size("reduced.spv") < size("original.spv") && size("reduced.inputs.json") > 0);
    assert_eq!(contents(&sandbox.path("seeds")), before);

    assert!(sandbox.expect(1, "replay findings --target mine.toml").stdout.contains("FAILS"));
    assert!(sandbox.expect(0, "report findings").stdout.contains("OpISub"));
    let again = sandbox.fuzz(0, &format!("{options} --known findings"));
    assert_eq!(
        (&findings(&again)[0]["known"], &findings(&again)[0]["path"]),
        (&true.into(), &finding["path"])
    );

    sandbox.write("opt.sh", r#"cp "$1" "$2""#);
    let fixed = sandbox.fuzz(0, &format!("{options} --known findings"));
    assert_eq!(fixed["unused_known"]["fixed"].as_array().unwrap().len(), 1, "{fixed}");
    assert_eq!(fixed["corpus"]["modules_run"], 1);
}

#[test]
fn mutants_reach_the_compiler_only_if_spirv_val_accepts_them() {
    let crash = format!(r#"if is_ours "$1" && has "$1" {LOOP}; then kill -SEGV $$; fi"#);
    let options = format!("{MINE} --corpus seeds --cases 40 --passes idle --reduce-time 0s");
    let lax = sandbox("", &crash, "true");
    let summary = lax.fuzz(1, &format!("{options} --stop-at-first"));
    assert_eq!(findings(&summary)[0]["kind"], "crash");
    assert!(findings(&summary)[0]["first_case"].as_u64() > Some(0));

    let judge =
        format!("if is_ours $file && has $file {LOOP}; then echo 'error: a loop'; exit 1; fi");
    let summary = sandbox("", &crash, &judge).fuzz(0, &options);
    assert!(summary["corpus"]["modules"].as_u64() > Some(10), "{summary}");
}

#[test]
fn unusable_seeds_are_counted_and_named() {
    let sandbox = sandbox("", "exit 7", "echo 'error: no good'; exit 1");
    sandbox.write("seeds/garbage.spv", "not SPIR-V");
    let ran = sandbox.expect(2, &format!("fuzz {MINE} --corpus seeds --cases 1"));
    assert!(
        ran.stderr.contains("app.spv is left out of the corpus: spirv-val refuses"),
        "{}",
        ran.stderr
    );

    sandbox.write(
        "source.toml",
        "version = 1\nlanguage = 'glsl'\n[[steps]]\ncommand = ['cat', '{input}']",
    );
    for target in ["source.toml", "builtin"] {
        let ran = sandbox
            .expect(0, &format!("fuzz --target {target} --corpus seeds --cases 4 --size 10"));
        assert!(
            ran.stdout.contains("and not SPIR-V modules") && ran.stdout.contains("2 left out"),
            "{}",
            ran.stdout
        );
    }
}

#[test]
fn a_module_that_cannot_be_run_is_only_compiled_and_may_be_refused() {
    let options = format!("{MINE} --corpus seeds --cases 1 --reduce-time 0s");
    let check = |before: &str, status| {
        let sandbox = sandbox("", before, "true");
        write_seed(&sandbox, "seeds/app.spv", make_geometry_shader);
        sandbox.fuzz(status, &options)
    };
    let corpus = &check("", 0)["corpus"];
    assert_eq!((&corpus["modules"], &corpus["modules_run"]), (&1.into(), &0.into()));
    assert!(skipped(&check("echo 'error: no geometry'; exit 1", 2)).contains("refuses a module"));
    assert_eq!(findings(&check("kill -SEGV $$", 1))[0]["kind"], "crash");
    assert_eq!(findings(&check(r#"echo junk >"$2"; exit"#, 1))[0]["kind"], "invalid");
}

#[test]
fn a_target_file_says_which_modules_and_passes_to_leave_out() {
    let options = format!("{MINE} --corpus seeds --cases 1 --passes swap --reduce-time 0s");
    let check = |keys: &str, status| sandbox(keys, "", "true").fuzz(status, &options);
    // The module has `Matrix` only because `Shader` implies it.
    for property in ["OpISub", "GLCompute", "Shader", "Matrix"] {
        let summary = check(&format!("modules.without = ['{property}']"), 2);
        assert!(skipped(&summary).contains(&format!("the target lacks {property}")));
    }
    check("modules.unless.--swap = ['OpISub']", 0);
    check("modules = { without = ['vertex', 'SPV_KHR_ray_query'], unless.--swap = ['Int8'] }", 1);
    check("modules.ignore = ['byte 8']", 2);
    let misspelled = sandbox("modules.without = ['Raytracing']", "", "true");
    assert!(
        misspelled
            .expect(2, &format!("fuzz {options}"))
            .stderr
            .contains("`Raytracing` is no feature")
    );
}

#[test]
#[cfg(target_os = "linux")]
fn modules_that_reach_new_edges_are_kept_with_their_passes_and_can_be_minimized() {
    let sandbox = sandbox("", "", "true");
    sandbox.write("opt.sh", r#"cp "$1" "$2""#);
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/commands/instrumented.c");
    let built =
        std::process::Command::new("cc").arg(source).arg("-o").arg(sandbox.path("mine")).status();
    assert!(built.unwrap().success());
    let target = sandbox.read("mine.toml").replace("--swap", "--a").replace("--idle", "--b");
    sandbox.write("mine.toml", target + "\n[[steps]]\ncommand = ['./mine', '{input}', '{passes}']");
    let grown = sandbox.fuzz(0, &format!("{MINE} --corpus grown --corpus seeds --cases 30"));
    let files = contents(&sandbox.path("grown"));
    let kept =
        Vec::from_iter(files.keys().filter(|name| name.extension().is_some_and(|it| it == "spv")));
    assert!(!kept.is_empty(), "{grown}");
    assert!(kept.iter().all(|name| files.contains_key(&name.with_extension("passes.json"))));

    write_seed(&sandbox, "other/geometry.spv", make_geometry_shader);
    sandbox.expect(0, "corpus minimize other --target mine.toml -o one --reduce-time 0s");
    assert!(
        sandbox
            .expect(0, "replay one --target mine.toml")
            .stdout
            .contains("geometry.spv: compiles")
    );

    sandbox
        .expect(0, "corpus minimize seeds --target mine.toml -o suite --reduce-time 2s --jobs 1");
    let size = |name| fs::metadata(sandbox.path(name)).unwrap().len();
    assert!(size("suite/app.spv") < size("seeds/app.spv"));
    let edges =
        |folder| sandbox.fuzz(0, &format!("{MINE} --corpus {folder} --cases 1"))["edges"].as_u64();
    assert!(edges("suite") >= edges("seeds"));
    assert!(
        sandbox.expect(0, "replay suite --target mine.toml").stdout.contains("app.spv: passes")
    );
}
