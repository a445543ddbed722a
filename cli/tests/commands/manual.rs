//! Runs the `shadersmith` commands that the README and the manual show.

use std::fs;
use std::path::Path;

use crate::Sandbox;

/// The blocks of a page that are in `language`.
fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let opening = format!("```{language}\n");
    page.split(&opening).skip(1).filter_map(|block| Some(block.split_once("```")?.0)).collect()
}

/// A command's arguments, with its search cut short. `None` if it is another program's.
fn arguments(line: &str) -> Option<Vec<String>> {
    let line = line.strip_prefix("shadersmith ").or(line.strip_prefix("cargo run --release -- "))?;
    let mut words = shell_words::split(&line.replace("$RUN_ID", "1")).unwrap();
    if words[0] == "fuzz" {
        let cases = if words.contains(&"--plant".into()) { "20000" } else { "4" };
        words.extend(["--cases", cases, "--reduce-time", "5s"].map(String::from));
        words.extend(
            (cases != "4" && !line.contains("--stop-at-first")).then(|| "--stop-at-first".into()),
        );
    }
    Some(words)
}

/// The files that the manual takes its reader to have.
fn readers_folder(page: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.expect(0, "gen --size 20 -o case.shir");
    sandbox.expect(0, "convert case.shir -o shader.spv");
    sandbox.expect(1, "fuzz --plant graft-output --seed 1 --stop-at-first");
    sandbox.expect(0, "corpus add findings");
    let crash = &crate::reducing::artifacts(1)[0];
    sandbox.write("fuzz/artifacts/optimize/crash-1", crash);
    sandbox.write("out/default/crashes/id:000000", crash);
    blocks(page, "toml").first().inspect(|target| {
        sandbox.write("my-opt.toml", target.replace("./build/my-opt", "spirv-opt"))
    });
    sandbox
}

fn run_commands(needs_tools: bool) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let pages = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut ran = 0;
    for path in pages.chain([root.join("README.md")]) {
        let page = fs::read_to_string(&path).unwrap();
        let lines = blocks(&page, "sh").into_iter().flat_map(str::lines);
        let is_outside = |line: &str| {
            (line.contains("--target") && !line.contains("--target validator"))
                || line.contains(".spv")
        };
        let commands: Vec<_> =
            lines.filter(|line| is_outside(line) == needs_tools).filter_map(arguments).collect();
        if commands.is_empty() {
            continue;
        }
        let sandbox = readers_folder(&page);
        for words in commands {
            let mut command = sandbox.command(&shell_words::join(&words));
            if words[0] == "reduce" && !needs_tools {
                command.env("SHADERSMITH_PLANT", "graft-output");
            }
            let output = command.output().unwrap();
            // A planted fault must be found, and a real compiler may have a bug.
            let is_planted = words.contains(&"--plant".into())
                && ["fuzz", "replay"].contains(&words[0].as_str());
            let allowed: &[i32] = if is_planted {
                &[1]
            } else if needs_tools && words[0] == "fuzz" {
                &[0, 1]
            } else {
                &[0]
            };
            let stderr = String::from_utf8_lossy(&output.stderr);
            assert!(
                allowed.contains(&output.status.code().unwrap()),
                "{}: {words:?}\n{stderr}",
                path.display()
            );
            ran += 1;
        }
    }
    assert!(ran >= 3);
}

#[test]
fn the_manuals_commands_work() {
    run_commands(false);
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn the_manuals_commands_for_real_compilers_work() {
    run_commands(true);
}

const README: &str = include_str!("../../../README.md");

/// The README's prose, on one line.
fn readme_prose() -> String {
    README.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn the_readmes_planted_fault_reduces_as_it_says() {
    let line = README.lines().find(|line| line.contains("--plant")).unwrap();
    let sandbox = Sandbox::new();
    let said = sandbox.expect(1, line.strip_prefix("cargo run --release -- ").unwrap()).stdout;
    let reduction = said.lines().find_map(|line| line.split_once("; ")).unwrap().1;
    assert!(
        readme_prose().contains(&format!("{reduction}.")),
        "the README should say: {reduction}"
    );
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn the_readmes_miscompile_shows_as_it_says_with_no_driver() {
    let sandbox = Sandbox::new();
    sandbox.write("bug.shir", blocks(README, "shir")[0]);
    let transcript = blocks(README, "console")[0];
    let (command, shown) =
        transcript.strip_prefix("$ shadersmith ").unwrap().split_once('\n').unwrap();
    let output = sandbox.command(command).env("VK_DRIVER_FILES", "/dev/null").output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), shown);
}
