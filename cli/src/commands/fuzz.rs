//! `shadersmith fuzz`

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;
use shadersmith::check;

use super::Status;
use super::options::{JobsOption, PlantOption, SizeOption, TargetOptions, duration};
use crate::campaign::{self, Filed, Plan, Shard, Tally};
use crate::finding::Known;
use crate::interrupt;
use crate::output::{counted, printable, say};

const DEFAULT_TIME: Duration = Duration::from_secs(30);

/// Search for bugs, and reduce each one to a finding
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  shadersmith fuzz --plant graft-past-write --stop-at-first\n  \
                        shadersmith fuzz --target spirv-opt --time 10m --known corpus/regressions"
)]
pub struct Args {
    #[command(flatten)]
    target: TargetOptions,
    /// Makes the run repeatable, within one version [default: random; 0 with --shard]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Stop after this many cases, over all shards
    #[arg(long, value_name = "N")]
    cases: Option<u64>,
    /// Stop searching after this long, such as 90s or 10m [default: 30s, without --cases]
    #[arg(long, value_parser = duration)]
    time: Option<Duration>,
    #[command(flatten)]
    jobs: JobsOption,
    /// Run only part I of N, counting from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    size: SizeOption,
    #[command(flatten)]
    plant: PlantOption,
    /// Stop at the first finding that is not known
    #[arg(long)]
    stop_at_first: bool,
    /// Findings, regressions or a list of signatures that do not fail the run; may repeat
    #[arg(long, value_name = "PATH")]
    known: Vec<PathBuf>,
    /// The folder that findings are added to
    #[arg(long, value_name = "DIR", default_value = "findings")]
    out: PathBuf,
    /// How many of an outside compiler's wrong results or silent crashes to reduce, to tell bugs apart
    #[arg(long, value_name = "N", default_value_t = 12, value_parser = clap::value_parser!(u64).range(1..))]
    reductions: u64,
    /// How long one reduction may take
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = duration)]
    reduce_time: Duration,
    /// Print the summary as one JSON object
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let mut known = Known::default();
        self.known.iter().try_for_each(|path| known.add(path))?;
        // Shards split one run, so they must agree on its seed.
        let random = || u64::from(RandomState::new().hash_one(()) as u32);
        let plan = Plan {
            setup: self.target.setup(self.plant.fault()),
            seed: self.seed.or(self.shard.map(|_| 0)).unwrap_or_else(random),
            size: self.size.get(),
            cases: self.cases,
            time: self.time.or(self.cases.is_none().then_some(DEFAULT_TIME)),
            jobs: self.jobs.count(),
            shard: self.shard.unwrap_or(Shard { number: 1, count: 1 }),
            stop_at_first: self.stop_at_first,
            known,
            reductions: self.reductions,
            reduce_time: self.reduce_time,
        };
        if let Some(fault) = self.plant.fault().filter(|_| !plan.setup.is_outside()) {
            let home = check::target_of(fault);
            ensure!(
                plan.setup.target == home,
                "`{}` is a fault of the target `{home}`",
                fault.name
            );
        }
        interrupt::listen()?;
        let (tally, filed) = campaign::run(&plan, &self.out)?;
        if self.json { print_json(&tally, &filed) } else { print_summary(&tally, &filed) }?;
        Ok(if filed.iter().all(|filed| filed.is_known) { Status::Clean } else { Status::Found })
    }
}

fn print_json(tally: &Tally, filed: &[Filed]) -> Result<()> {
    let findings = filed.iter().map(|Filed { folder, finding, first_case, count, is_known }| {
        json!({
            "signature": finding.signature,
            "kind": finding.kind,
            "pass": finding.pass,
            "first_case": first_case,
            "count": count,
            "instructions": finding.instructions,
            "path": folder.to_string_lossy(),
            "passes": finding.passes,
            "group": finding.group,
            "flaky": finding.flaky,
            "known": is_known,
        })
    });
    let summary = json!({
        "cases": tally.run.cases,
        "seconds": tally.run.seconds,
        "mean_passes": tally.mean_passes(),
        "mean_executed": tally.mean_executed(),
        "findings": findings.collect::<Vec<_>>(),
        "seed": tally.run.seed,
        "skipped": tally.skipped,
        "results_compared": tally.not_compared.is_none(),
        "outside_seconds": tally.outside_time.as_secs_f64(),
    });
    Ok(say!("{summary}")?)
}

fn print_summary(tally: &Tally, filed: &[Filed]) -> Result<()> {
    let run = &tally.run;
    let rate = run.cases as f64 / run.seconds.max(f64::EPSILON);
    say!(
        "{} in {:.1} s ({rate:.0} a second) on {}, seed {}",
        counted(run.cases, "case"),
        run.seconds,
        run.target,
        run.seed
    )?;
    for (reason, count) in &tally.skipped {
        say!("{count} skipped: {}", printable(reason))?;
    }
    if let Some(reason) = &tally.not_compared {
        say!("results were not compared: {reason}")?;
    }
    for Filed { folder, finding, first_case, count, is_known } in filed {
        let marks = [(*is_known, " (known)"), (finding.flaky, " (flaky)")];
        let marks: String =
            marks.iter().filter(|(is_set, _)| *is_set).map(|(_, mark)| *mark).collect();
        say!("\n{}{marks}", printable(&finding.signature.to_string()))?;
        say!("  {}", printable(finding.detail.lines().next().unwrap_or_default()))?;
        let (from, to) = (finding.original_instructions, finding.instructions);
        say!(
            "  seen in {}, first in case {first_case}; reduced from {from} instructions to {to}",
            counted(*count, "case")
        )?;
        say!("  {}", folder.display())?;
    }
    let new = filed.iter().filter(|filed| !filed.is_known).count();
    Ok(match filed.len() {
        0 => say!("no findings"),
        all => say!("\nfindings: {new} new, {} known", all - new),
    }?)
}
