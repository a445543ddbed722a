//! Wrong code found with no driver: in generated cases, in fuzzers' artifacts and in anyone's module.

use std::fs;

use shadersmith::spirv::Module;

use crate::{Sandbox, findings};

/// Copies a module. With the pass `--swap`, which `-O` includes, it turns each `OpISub` into an `OpIAdd`.
const OPTIMIZER: &str = r#"
input=$1 output=$2; shift 2
case " $* " in
*" --swap "* | *" -O "*) LC_ALL=C sed 's/\x82\x00\x05\x00/\x80\x00\x05\x00/g' "$input" >"$output" ;;
*) cp "$input" "$output" ;;
esac"#;

pub const TARGET: &str = "version = 1
language = 'spirv'
env = { VK_DRIVER_FILES = '/dev/null', VK_ICD_FILENAMES = '/dev/null' }
passes = { choices = ['--idle', '--swap'], most = 3, groups = { -O = ['--idle', '--swap', '--idle'] } }
[[steps]]
name = 'opt'
command = ['sh', 'opt.sh', '{input}', '{output}', '{passes}']";

/// A folder with that optimizer as `mine.toml`, and `app.spv`, which subtracts.
pub fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("opt.sh", OPTIMIZER);
    sandbox.write("mine.toml", TARGET);
    sandbox.write("app.shir", include_str!("app.shir"));
    sandbox.expect(0, "convert app.shir -o app.spv");
    sandbox
}

#[test]
fn a_campaign_finds_a_miscompile_and_its_pass() {
    let sandbox = sandbox();
    let summary =
        sandbox.fuzz(1, "--target mine.toml --seed 1 --cases 200 --size 30 --stop-at-first");
    let [finding] = findings(&summary) else { panic!("{summary}") };
    assert_eq!(finding["signature"], "miscompile:mine:opt:wrong result");
    assert_eq!((&finding["pass"], &summary["results_compared"]), (&"--swap".into(), &true.into()));
    let report = sandbox.expect(0, "report findings").stdout;
    assert!(report.contains("Before and after --swap") && report.contains("OpIAdd"));
}

#[test]
fn a_target_file_may_keep_a_driver_or_have_no_runner() {
    let sandbox = sandbox();
    let replay = "replay app.shir --target mine.toml --passes swap";
    assert!(sandbox.expect(1, replay).stdout.contains("right before --swap, pass 1 of 1"));
    assert!(sandbox.expect(2, &format!("{replay} --runner vulkan")).stdout.contains("lavapipe"));
    for (runner, status) in [("vulkan", 2), ("none", 0)] {
        sandbox.write("mine.toml", format!("runner = '{runner}'\n{TARGET}"));
        assert!(sandbox.expect(status, replay).stdout.contains("not compared"));
    }
}

#[test]
fn the_first_step_whose_output_is_wrong_is_blamed() {
    let sandbox = sandbox();
    let step = |name: &str| {
        format!(
            "[[steps]]\nname = '{name}'\ncommand = ['sh', 'opt.sh', '{{input}}', '{{output}}', '--{name}']\n"
        )
    };
    let steps = ["first", "swap", "last"].map(step).concat();
    sandbox.write("mine.toml", format!("version = 1\nlanguage = 'spirv'\n{steps}"));
    let said = sandbox.expect(1, "replay app.shir --target mine.toml").stdout;
    assert!(said.contains("miscompile:mine:swap:wrong result"), "{said}");
}

#[test]
fn a_case_targets_artifact_is_converted_replayed_and_reduced() {
    let sandbox = sandbox();
    let options = "--target mine.toml --passes swap";
    let fails = |seed| {
        sandbox.write("crash-1", shadersmith::generate::bytes(seed, 200));
        sandbox.run(&format!("replay crash-1 {options}")).status == 1
    };
    assert!((0..40).any(fails));
    sandbox.expect(0, "convert crash-1 -o whole.shir");
    sandbox.expect(1, &format!("replay whole.shir {options}"));
    sandbox.expect(0, &format!("reduce crash-1 {options} -o small.shir"));
    assert!(sandbox.read("small.shir").lines().count() < 30);
}

#[test]
fn a_module_runs_on_made_up_saved_or_typed_inputs() {
    let sandbox = sandbox();
    let first = sandbox.expect(0, "run app.spv --seed 1 --save-inputs saved.json").stdout;
    assert_eq!(sandbox.expect(0, "run app.spv --inputs saved.json").stdout, first);
    assert_ne!(sandbox.expect(0, "run app.spv --seed 2").stdout, first);

    let typed = r#"{ "format": 1, "work": { "dispatch": [1, 1, 1] }, "resources": [
        { "binding": 0, "kind": "storage-buffer", "data": [{ "u32": [12, 3, 0] }] }] }"#;
    sandbox.write("app.inputs.json", format!("\u{feff}{}", typed.replace('\n', "\r\n")));
    assert!(sandbox.expect(0, "run app.spv").stdout.contains("[12,3,36]"));
    for (from, to, status, cause) in [
        ("\"format\": 1", "\"format\": 2", 2, "format 2"),
        ("\"binding\": 0", "\"binding\": 5", 2, "binding 0"),
        ("\"kind\"", "\"knid\"", 2, "knid"),
    ] {
        sandbox.write("app.inputs.json", typed.replace(from, to));
        let stderr = sandbox.expect(status, "run app.spv").stderr;
        assert!(stderr.contains(cause), "{stderr}");
    }
}

#[test]
fn a_module_is_replayed_against_what_a_compiler_makes_of_it() {
    let sandbox = sandbox();
    sandbox.expect(0, "replay app.spv --target mine.toml --passes idle");
    sandbox.expect(1, "run app.spv --target mine.toml");
    let said = sandbox.expect(1, "replay app.spv --target mine.toml").stdout;
    assert!(said.contains("right before --swap, pass 2 of 3"), "{said}");
    assert!(sandbox.expect(2, "replay app.spv").stderr.contains("--target"));
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_modules_miscompile_is_reduced_with_no_script_and_stays_defined() {
    let sandbox = sandbox();
    let stderr = sandbox.expect(0, "reduce app.spv --target mine.toml -o small.spv").stderr;
    assert!(stderr.contains("--passes=--swap"), "{stderr}");
    let size = |name: &str| {
        Module::parse(&fs::read(sandbox.path(name)).unwrap()).unwrap().instruction_count()
    };
    assert!(size("small.spv") <= 30 && size("small.spv") < size("app.spv"));
    assert!(sandbox.expect(0, "run small.spv").stderr.contains("small.inputs.json"));
    sandbox.expect(1, "replay small.spv --target mine.toml --passes swap");

    sandbox.expect(0, "reduce app.spv --target mine.toml -o findings/");
    sandbox.expect(1, "replay findings --target mine.toml");
    assert!(sandbox.expect(0, "report findings").stdout.contains("reduced.inputs.json"));
}

#[test]
#[ignore = "needs lavapipe"]
fn a_driver_is_compared_with_the_interpreter_on_a_module() {
    let sandbox = sandbox();
    let ours = sandbox.expect(0, "run app.spv").stdout;
    assert_eq!(sandbox.expect(0, "run app.spv --target vulkan").stdout, ours);
}

#[test]
fn a_compiler_that_changes_the_interface_or_breaks_the_module_is_not_skipped() {
    let sandbox = sandbox();
    // The first edit moves binding 0 to 40, and the second gives `OpISub` the opcode of `OpLoad`.
    for edit in
        [r"s/\x21\x00\x00\x00\x00/\x21\x00\x00\x00\x28/", r"s/\x82\x00\x05\x00/\x3d\x00\x05\x00/"]
    {
        sandbox.write("opt.sh", format!(r#"LC_ALL=C sed '{edit}' "$1" >"$2""#));
        let said = sandbox.expect(1, "replay app.shir --target mine.toml").stdout;
        assert!(said.contains("invalid:mine:opt:"), "{said}");
    }
}
