//! The `shadersmith` command, as a user runs it.

mod bugs;
mod campaigns;
mod corpus;
mod exports;
mod files;
#[cfg(target_os = "linux")]
mod guidance;
mod interruptions;
mod manual;
mod module_seeds;
mod modules;
mod outputs;
mod reducing;
mod regressions;
mod report;
mod stored;
mod verdicts;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// A folder to run commands in. Its name has a space, as people's folders do.
struct Sandbox(TempDir);

struct Ran {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Sandbox {
    fn new() -> Self {
        Self(TempDir::with_prefix("shader smith ").unwrap())
    }

    /// A folder with `mine.toml`: a GLSL compiler that is this shell script, which reads `$0` and
    /// may keep notes in the folder `$1`.
    fn with_compiler(keys: &str, script: &str) -> Self {
        let sandbox = Self::new();
        let step = format!("[[steps]]\ncommand = ['sh', '-c', '{script}', '{{input}}', '{{dir}}']");
        sandbox.write("mine.toml", format!("version = 1\nlanguage = 'glsl'\n{keys}\n{step}"));
        sandbox
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: impl AsRef<Path>) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_shadersmith"));
        command
            .args(shell_words::split(line).unwrap())
            .current_dir(&self.0)
            .env_remove("SHADERSMITH_PLANT");
        command
    }

    fn run(&self, line: &str) -> Ran {
        let output = self.command(line).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into();
        Ran {
            status: output.status.code().unwrap(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// Runs a command that must end with `status`.
    #[track_caller]
    fn expect(&self, status: i32, line: &str) -> Ran {
        let ran = self.run(line);
        assert_eq!(ran.status, status, "{line}\n{}\n{}", ran.stdout, ran.stderr);
        ran
    }

    /// Runs a campaign, and gives its summary.
    #[track_caller]
    fn fuzz(&self, status: i32, options: &str) -> Value {
        serde_json::from_str(&self.expect(status, &format!("fuzz --json {options}")).stdout)
            .unwrap()
    }
}

fn findings(summary: &Value) -> &[Value] {
    summary["findings"].as_array().unwrap()
}

/// The first word of each row that `list` prints, and the second.
fn listed(what: &str) -> Vec<(String, String)> {
    let rows = Sandbox::new().expect(0, &format!("list {what}")).stdout;
    let cells = rows.lines().map(|row| row.split_whitespace().map(String::from));
    cells.map(|mut cells| (cells.next().unwrap(), cells.next().unwrap())).collect()
}
