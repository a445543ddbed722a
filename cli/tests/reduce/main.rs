//! `shadersmith reduce` with a test, as a user runs it. Shell scripts stand in for compilers.

mod failures;
mod options;
mod protocol;
mod safety;
mod source;
mod tools;

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use shadersmith_reducer::spirv::Module;
use tempfile::TempDir;

/// Each script can ask whether the module at `$1` has an instruction that starts with a word.
const PRELUDE: &str = "#!/bin/sh\nfile=$1\nhas() { od -An -v -tx4 \"$file\" | grep -q \"$1\"; }\n\
    store=0003003e sum=00050080\n";

/// Stores a sum and its square.
const INSTRUCTIONS: &[(u32, &[u32])] = &[
    (17, &[1]),             // OpCapability Shader
    (14, &[0, 1]),          // OpMemoryModel
    (15, &[0, 7, 0x6d, 5]), // OpEntryPoint Vertex %7 "m" %5
    (71, &[5, 30, 0]),      // OpDecorate %5 Location 0
    (19, &[1]),             // %1 = OpTypeVoid
    (33, &[2, 1]),          // %2 = OpTypeFunction
    (21, &[3, 32, 0]),      // %3 = OpTypeInt
    (32, &[4, 3, 3]),       // %4 = OpTypePointer Output
    (59, &[4, 5, 3]),       // %5 = OpVariable
    (43, &[3, 6, 9]),       // %6 = OpConstant 9
    (54, &[1, 7, 0, 2]),    // %7 = OpFunction
    (248, &[8]),            // OpLabel
    (132, &[3, 11, 6, 6]),  // %11 = OpIMul %6 %6
    (128, &[3, 9, 11, 6]),  // %9 = OpIAdd %11 %6
    (62, &[5, 9]),          // OpStore
    (132, &[3, 10, 9, 9]),  // %10 = OpIMul %9 %9
    (62, &[5, 10]),         // OpStore
    (253, &[]),             // OpReturn
    (56, &[]),              // OpFunctionEnd
];

/// The size of the module with only its sum left.
const SUM_ALONE: usize = 12;

fn input(order: fn(u32) -> [u8; 4]) -> Vec<u8> {
    let code = INSTRUCTIONS.iter().flat_map(|&(opcode, operands)| {
        [&[(operands.len() as u32 + 1) << 16 | opcode], operands].concat()
    });
    [0x0723_0203, 0x0001_0000, 0, 12, 0].into_iter().chain(code).flat_map(order).collect()
}

/// A folder with `in put.spv`, a test, and a `spirv-val` that accepts everything.
struct Bench(TempDir);

impl Bench {
    fn new(test: &str) -> Self {
        let bench = Self(TempDir::with_prefix("shader smith ").unwrap());
        fs::create_dir(bench.path("bin")).unwrap();
        fs::create_dir(bench.path("tmp")).unwrap();
        fs::write(bench.path("in put.spv"), input(u32::to_ne_bytes)).unwrap();
        bench.script("my test", test);
        bench.validator("true");
        bench
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn script(&self, name: &str, body: &str) {
        // A shell writes the script. If this process did, a child forked by another test could
        // inherit the open file, and running the script would fail with "text file busy".
        let mut write = Command::new("sh");
        write
            .args(["-c", r#"printf %s "$1" >"$0""#])
            .arg(self.path(name))
            .arg(format!("{PRELUDE}{body}\n"));
        assert!(write.status().unwrap().success());
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn validator(&self, body: &str) {
        self.script("bin/spirv-val", &format!("file=/dev/stdin\n{body}"));
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn output(&self) -> Module {
        Module::parse(&fs::read(self.path("out put.spv")).unwrap()).unwrap()
    }

    fn output_has(&self, word: u32) -> bool {
        self.output().to_bytes().as_chunks().0.contains(&word.to_ne_bytes())
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_shadersmith"));
        let path = format!("{}:{}", self.path("bin").display(), env::var("PATH").unwrap());
        command.args(shell_words::split(line).unwrap()).current_dir(&self.0);
        command.env("PATH", path).env("TMPDIR", self.path("tmp"));
        command
    }

    /// Runs a command that must end with `status`, and gives its standard error.
    #[track_caller]
    fn expect(&self, status: i32, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        assert_eq!(output.status.code(), Some(status), "{line}\n{stderr}");
        stderr
    }

    /// Reduces the input under the test, with some options.
    #[track_caller]
    fn reduce(&self, status: i32, options: &str) -> String {
        self.expect(status, &reduce_line(options))
    }
}

fn reduce_line(options: &str) -> String {
    format!("reduce {options} 'in put.spv' -o 'out put.spv' -- './my test'")
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} in:\n{text}");
}
