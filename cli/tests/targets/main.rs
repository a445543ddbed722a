//! Target files, stand-in compilers with known faults, and the real compilers.

mod files;
mod kernels;
mod real;
mod second_opinion;
mod stand_ins;
mod symptoms;
mod validation_layer;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use enumset::EnumSet;
use shadersmith::check::{Failure, Oracle};
use shadersmith::ir::{Case, Feature};
use shadersmith::{text, validate};
use shadersmith_harness::{Options, Sample, Session, Target, Verdict};
use tempfile::TempDir;

const SHADERSMITH: &str = env!("CARGO_BIN_EXE_shadersmith");
const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/targets");

/// One of the files in `cases/`, and its right results.
fn case(name: &str) -> (Case, Oracle) {
    let case =
        text::parse(&fs::read_to_string(format!("{HERE}/cases/{name}.shir")).unwrap()).unwrap();
    validate::case(&case).unwrap();
    let expected = Oracle::new(&case).unwrap();
    (case, expected)
}

/// Options that start `program` as the child process that loads the driver.
fn hosted_by(program: impl Into<PathBuf>) -> Options {
    Options { runner_host: Some(program.into()), ..Options::default() }
}

/// The features of a preset that the installed compiler is too old for. The `vkd3d` preset is for
/// release 2.1, but `.ci/install` can build only 1.14.
fn too_new(preset: &str) -> EnumSet<Feature> {
    let version = || Command::new("vkd3d-compiler").arg("--version").output().unwrap().stdout;
    if preset == "vkd3d" && String::from_utf8_lossy(&version()).contains("vkd3d-shader 1.") {
        use Feature::*;
        let compute = SharedMemory | Barriers | Atomics | ImageAtomics;
        return compute | StructuredBuffers | ClipDistances | CullDistances;
    }
    EnumSet::empty()
}

/// A preset, less the features that are [`too_new`].
fn installed(preset: &str) -> Target {
    let mut target = Target::load(preset).unwrap();
    target.profile.features -= too_new(preset);
    target
}

/// The arguments that keep `fuzz` from the features that are [`too_new`].
fn without_too_new(preset: &str) -> Vec<String> {
    too_new(preset).iter().map(|feature| format!("--without={feature}")).collect()
}

fn check_sum(session: &mut Session) -> Verdict {
    let (case, expected) = case("sum");
    session.check(Sample::of_case(&case, &expected)).unwrap()
}

fn failure(verdict: Verdict) -> Failure {
    match verdict {
        Verdict::Fail(failure) => failure,
        other => panic!("expected a failure, not {other:?}"),
    }
}

/// A target whose steps are `stand-in.sh`, each named for its fault.
struct StandIn {
    notes: TempDir,
}

impl StandIn {
    /// `keys` go at the top level of the target's file, and `env` goes in its `env` table.
    fn new(faults: &[&str], keys: &str, env: &str) -> Self {
        let notes = TempDir::new().unwrap();
        let mut file = format!(
            "version = 1\nlanguage = 'spirv'\n{keys}\n\
             [env]\nNOTES = '{}'\nSHADERSMITH = '{SHADERSMITH}'\n{env}\n",
            notes.path().display()
        );
        for fault in faults {
            let passes = if *fault == "passes" { ", '{passes}'" } else { "" };
            file += &format!(
                "[[steps]]\nname = '{fault}'\n\
                 command = ['{HERE}/stand-in.sh', '{fault}', '{{input}}', '{{output}}'{passes}]\n"
            );
        }
        fs::write(notes.path().join("mine.toml"), file).unwrap();
        Self { notes }
    }

    /// Sets what the faults `refuse` and `abort` print.
    fn saying(self, message: &str) -> Self {
        fs::write(self.notes.path().join("message"), message).unwrap();
        self
    }

    fn target(&self) -> Target {
        Target::load(self.notes.path().join("mine.toml")).unwrap()
    }

    fn options(&self, device: Option<&str>) -> Options {
        Options { device: device.map(Into::into), ..hosted_by(format!("{HERE}/stand-in.sh")) }
    }

    fn start(&self) -> Session {
        Session::start(self.target(), &self.options(None)).unwrap()
    }

    fn noted(&self, list: &str) -> Vec<String> {
        let text = fs::read_to_string(self.notes.path().join(list)).unwrap_or_default();
        text.lines().map(Into::into).collect()
    }

    fn assert_nothing_is_left(&self) {
        for folder in self.noted("folders") {
            assert!(!Path::new(&folder).exists(), "{folder} is left");
        }
        let processes = self.noted("processes");
        assert!(!processes.is_empty());
        for process in processes {
            // A signal takes a moment to land, and a process that is not yet reaped has no command.
            let is_gone = |_| {
                std::thread::sleep(Duration::from_millis(5));
                fs::read(format!("/proc/{process}/cmdline")).unwrap_or_default().is_empty()
            };
            assert!((0..2000).any(is_gone), "process {process} is left");
        }
    }
}
