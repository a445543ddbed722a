//! Every pass's faults can be shown by small cases.

use std::fs;
use std::path::Path;

use shadersmith::check::{self, Checker, Error};
use shadersmith::{Case, opt, text};

const MOST_INSTRUCTIONS: usize = 12;
/// These faults crash or hang the process, so only a supervised campaign can run them.
const FATAL: [&str; 2] = ["phi-cycle-overflow", "phi-cycle-hang"];

#[test]
fn each_fault_shows_in_a_small_case_of_its_pass() {
    check::catch_panics();
    for pass in opt::passes() {
        let mut folders = ["values", "memory", "variables", "control", "ssa"]
            .map(|group| Path::new("tests/opt").join(group).join(pass.name))
            .into_iter();
        let folder = folders.find(|folder| folder.is_dir()).expect("each pass has tests");
        let read = |path| text::parse(&fs::read_to_string(path).unwrap()).unwrap();
        let mut cases: Vec<Case> = super::cases(&folder).into_iter().map(read).collect();
        cases.retain(|case| case.module.instruction_count() <= MOST_INSTRUCTIONS);
        for &fault in pass.faults.iter().filter(|fault| !FATAL.contains(&fault.name)) {
            let shows = |case| {
                matches!(
                    Checker::default().with_fault(Some(fault)).check(case),
                    Err(Error::Failed(_))
                )
            };
            assert!(cases.iter().any(shows), "no case shows {}", fault.name);
        }
    }
}
