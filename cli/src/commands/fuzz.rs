//! `shadersmith fuzz`

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;
use shadersmith::check;
use shadersmith::ir::Feature;
use shadersmith_harness::Comparison;

use super::Status;
use super::options::{CheckOptions, JobsOption, PlantOption, SizeOption, TargetOptions, duration};
use crate::campaign::{self, Filed, Plan, Shard, Summary};
use crate::console::{counted, interrupt, printable, say};
use crate::corpus::Totals;
use crate::finding::{Listed, Stored};
use crate::triage::Known;
use crate::worker::{Setup, Subject};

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
    /// Start from the .shir cases in this folder, and mutate them; may repeat. Cases that reach new
    /// edges of a compiler built with AFL++ are added to the first folder
    #[arg(long, value_name = "DIR")]
    corpus: Vec<PathBuf>,
    /// The passes to compile every case with [default: drawn for each case]
    #[arg(long, value_name = "A,B", allow_hyphen_values = true)]
    passes: Option<String>,
    /// Look for crashes, hangs, refusals and invalid output, and compare no results
    #[arg(long)]
    compile_only: bool,
    /// Leave these features out of the target's profile, as for an older compiler
    #[arg(long, value_name = "FEATURE,...", value_delimiter = ',', value_parser = feature)]
    without: Vec<Feature>,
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
    /// Check every case that is drawn, though it looks like many that have failed in one way
    #[arg(long)]
    no_steering: bool,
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

fn feature(name: &str) -> Result<Feature, &'static str> {
    name.parse().map_err(|_| "there is no such feature; docs/targets.md lists them")
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let known = Known::open(&self.known)?;
        // Shards split one run, so they must agree on its seed.
        let random = || u64::from(RandomState::new().hash_one(()) as u32);
        let check = CheckOptions { compile_only: self.compile_only, passes: self.passes };
        let selection = self.target.selection(self.plant.fault(), &check);
        let (passes, setup) = (selection.checked_passes()?, selection.setup);
        ensure!(
            self.corpus.is_empty() || setup.subject != Subject::Validator,
            "the validator takes no --corpus, since its cases are invalid and cannot be mutated"
        );
        let plan = Plan {
            is_steered: setup.subject.is_outside() && !self.no_steering,
            setup: Setup { without: self.without.into_iter().collect(), ..setup },
            seed: self.seed.or(self.shard.map(|_| 0)).unwrap_or_else(random),
            size: self.size.get(),
            passes,
            corpus: self.corpus,
            cases: self.cases,
            time: self.time.or(self.cases.is_none().then_some(DEFAULT_TIME)),
            jobs: self.jobs.count(),
            shard: self.shard.unwrap_or(Shard { number: 1, count: 1 }),
            stop_at_first: self.stop_at_first,
            reductions: self.reductions,
            reduce_time: self.reduce_time,
        };
        if let Some(fault) = self.plant.fault().filter(|_| !plan.setup.subject.is_outside()) {
            let home = check::target_of(fault);
            ensure!(
                plan.setup.subject == Subject::named(home),
                "`{}` is a fault of the target `{home}`",
                fault.name
            );
        }
        interrupt::wait_for_saving();
        let summary = campaign::run(&plan, known, &self.out)?;
        if self.json { print_json(&summary) } else { print_summary(&summary) }?;
        Ok(if summary.filed.iter().any(|filed| !filed.is_known()) {
            Status::Found
        } else if summary.tally.run.shortfall().is_some() {
            Status::Unchecked
        } else {
            Status::Clean
        })
    }
}

fn print_json(Summary { tally, filed, unused, corpus }: &Summary) -> Result<()> {
    let findings = filed.iter().map(|filed @ Filed { stored, first_case, .. }| {
        let Stored { folder, record } = stored;
        json!({
            "signature": record.signature,
            "kind": record.kind,
            "pass": record.pass,
            "first_case": first_case,
            "title": record.title(str::to_owned),
        "count": filed.count(),
            "instructions": record.instructions,
            "path": folder.to_string_lossy(),
            "passes": record.passes,
            "group": record.group,
            "flaky": record.flaky,
            "cut_short": record.cut_short,
            "cause": record.cause,
        "known": filed.is_known(),
        })
    });
    let sources = |listed: &[Listed]| Vec::from_iter(listed.iter().map(|it| it.source.clone()));
    let summary = json!({
        "cases": tally.run.cases,
        "seconds": tally.run.seconds,
        "mean_passes": tally.mean_passes(),
        "mean_executed": tally.mean_executed(),
        "findings": findings.collect::<Vec<_>>(),
        "seed": tally.run.seed,
        "skipped": tally.run.skipped,
        "results_compared": tally.comparison == Comparison::Made,
        "outside_seconds": tally.outside_time.as_secs_f64(),
        "interrupted": tally.run.interrupted,
        "unchecked": tally.run.shortfall(),
        "unused_known": {
            "fixed": sources(&unused.fixed),
            "unmatched": sources(&unused.unmatched),
            "for_other_targets": unused.for_other_targets,
        },
        "redrawn": tally.run.redrawn,
        "steering": tally.run.steering,
        "edges": tally.run.edges,
        "corpus": corpus,
    });
    Ok(say!("{summary}")?)
}

fn print_summary(Summary { tally, filed, unused, corpus }: &Summary) -> Result<()> {
    let run = &tally.run;
    let (cases, seconds) = (counted(run.cases, "case"), run.seconds);
    let rate = run.cases as f64 / seconds.max(f64::EPSILON);
    say!("{cases} in {seconds:.1} s ({rate:.0} a second) on {}, seed {}", run.target, run.seed)?;
    if let Some(edges) = run.edges {
        say!("{} reached", counted(edges, "edge"))?;
    }
    if let Some(corpus) = corpus {
        print_corpus(corpus, run.edges.is_some())?;
    }
    for (reason, count) in &run.skipped {
        say!("{count} skipped: {}", printable(reason))?;
    }
    if run.redrawn > 0 {
        say!("{} drawn again, to steer around common failures", counted(run.redrawn, "case"))?;
    }
    if let Comparison::NotAsked(reason) = &tally.comparison {
        say!("results were not compared: {reason}")?;
    }
    for Listed { source, .. } in &unused.fixed {
        say!("known, but no longer fails here: {}", printable(source))?;
    }
    for Listed { source, .. } in &unused.unmatched {
        say!("known, but matched nothing: {}", printable(source))?;
    }
    if unused.for_other_targets > 0 {
        say!("known, but for other targets: {}", counted(unused.for_other_targets, "failure"))?;
    }
    for filed @ Filed { stored: Stored { folder, record }, first_case, .. } in filed {
        let known = if filed.is_known() { " (known)" } else { "" };
        let flaky = if record.flaky { " (flaky)" } else { "" };
        say!("\n{}{known}{flaky}", printable(&record.signature.to_string()))?;
        say!("  {}", printable(&record.title(str::to_owned)))?;
        let cases = counted(filed.count(), "case");
        say!("  seen in {cases}, first in case {first_case}; {}", record.reduction())?;
        say!("  {}", folder.display())?;
    }
    let new = filed.iter().filter(|filed| !filed.is_known()).count();
    let shortfall =
        run.shortfall().map_or(String::new(), |why| format!(", but {}", printable(&why)));
    Ok(match filed.len() {
        0 => say!("no findings{shortfall}"),
        all => say!("\nfindings: {new} new, {} known{shortfall}", all - new),
    }?)
}

fn print_corpus(totals: &Totals, has_edges: bool) -> Result<()> {
    let Totals {
        stored,
        left_out,
        unchecked,
        added,
        entries,
        edges,
        mutants,
        modules,
        modules_run,
    } = *totals;
    let (entries, mutants) = (counted(entries, "case"), counted(mutants, "mutant"));
    if has_edges {
        say!("corpus: {entries} with {}; {added} added, {mutants} tried", counted(edges, "edge"))?;
    } else {
        say!("corpus: {entries}; {mutants} tried; none added, as no step reported coverage")?;
    }
    if modules > 0 {
        let (passed, others) = (counted(modules, "SPIR-V module"), modules - modules_run);
        say!("{passed} passed: {modules_run} run, {others} only compiled")?;
    }
    if left_out + unchecked > 0 {
        say!("of {stored} stored: {left_out} left out, {unchecked} not checked before the end")?;
    }
    Ok(())
}
