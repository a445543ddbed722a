//! Plants each fault, and measures how soon a campaign on one core finds it and how well it is
//! reduced. Arguments choose faults by part of their name. `unseen.txt` lists those that were written
//! without sight of the generator, which it may miss.

use std::process::{Command, ExitCode};

use serde::Deserialize;

const SEEDS: [u64; 5] = [1, 2, 3, 4, 5];
const TIME_LIMIT: &str = "60s";
const UNSEEN: &str = include_str!("unseen.txt");

#[derive(Deserialize)]
struct Summary {
    cases: f64,
    seconds: f64,
    findings: Vec<Finding>,
}

#[derive(Deserialize)]
struct Finding {
    pass: Option<String>,
    instructions: f64,
    passes: Vec<String>,
}

fn campaign(fault: &str, seed: u64) -> Summary {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let output = Command::new(env!("CARGO_BIN_EXE_shadersmith"))
        .args([
            "fuzz",
            "--json",
            "--jobs",
            "1",
            "--stop-at-first",
            "--time",
            TIME_LIMIT,
            "--plant",
            fault,
        ])
        .args(["--seed", &seed.to_string(), "--out"])
        .arg(folder.path())
        .output()
        .expect("shadersmith runs");
    serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
}

/// The median and the maximum.
fn spread(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.last().map_or((f64::NAN, f64::NAN), |&most| (values[values.len() / 2], most))
}

/// Prints one row, and says whether every run found its fault and blamed its pass.
fn row(name: &str, runs: &[(&str, Summary)]) -> bool {
    let findings = || runs.iter().filter_map(|(pass, run)| Some((*pass, run.findings.first()?)));
    let blamed = findings().filter(|(pass, finding)| finding.pass.as_deref() == Some(pass)).count();
    let (cases, _) = spread(runs.iter().map(|(_, run)| run.cases));
    let (seconds, slowest) = spread(runs.iter().map(|(_, run)| run.seconds));
    let (size, largest) = spread(findings().map(|(_, finding)| finding.instructions));
    let (_, passes) = spread(findings().map(|(_, finding)| finding.passes.len() as f64));
    let (found, total) = (findings().count(), runs.len());
    println!(
        "{name:30} {:>7} {:>7} {cases:7} {seconds:8.2} {slowest:8.2} {size:5} {largest:8} {passes:7}",
        format!("{found}/{total}"),
        format!("{blamed}/{total}"),
    );
    blamed == total
}

fn main() -> ExitCode {
    let filters: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let is_chosen =
        |name: &str| filters.is_empty() || filters.iter().any(|filter| name.contains(filter));
    println!("{:30}   found  blamed   cases  seconds  slowest  size  largest  passes", "fault");
    let (mut tuned, mut unseen) = (Vec::new(), Vec::new());
    for (pass, fault) in shadersmith::check::faults().filter(|(_, fault)| is_chosen(fault.name)) {
        let runs = SEEDS.map(|seed| (pass, campaign(fault.name, seed)));
        row(fault.name, &runs);
        let is_unseen = UNSEEN.lines().any(|name| name == fault.name);
        if is_unseen { unseen.extend(runs) } else { tuned.extend(runs) }
    }
    row("all unseen", &unseen);
    if row("all others", &tuned) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
