//! The numbers behind the page's charts, for each target that was run.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use shadersmith::check::stats::Stats;

use crate::finding::Run;

/// The plot's size in SVG units, as the template draws its axes.
const PLOT: (f64, f64) = (400.0, 200.0);

/// About how many stretches a run's rate is averaged over.
const STRETCHES: usize = 40;

#[derive(Serialize)]
pub struct Target<'a> {
    name: &'a str,
    versions: BTreeSet<&'a str>,
    runs: Vec<Line<'a>>,
    cases: u64,
    /// How many of the cases were skipped, by reason.
    skipped: BTreeMap<&'a str, u64>,
    /// The ends of the throughput chart's axes.
    longest: f64,
    fastest: f64,
    sampled: u64,
    families: Vec<Family>,
}

#[derive(Serialize)]
struct Line<'a> {
    run: &'a Run,
    /// For an SVG `polyline`.
    points: String,
}

/// The features with one prefix, such as `op`.
#[derive(Default, Serialize)]
struct Family {
    name: String,
    reached: Vec<(String, u64)>,
    missed: Vec<String>,
}

/// Separate chart data for each target, since targets differ too much in speed and features to share
/// a chart.
pub fn targets(runs: &[Run]) -> Vec<Target<'_>> {
    let mut by_name = BTreeMap::<&str, Vec<&Run>>::new();
    for run in runs {
        by_name.entry(&run.target).or_default().push(run);
    }
    by_name.into_iter().map(|(name, runs)| target(name, &runs)).collect()
}

fn target<'a>(name: &'a str, runs: &[&'a Run]) -> Target<'a> {
    let rates: Vec<_> = runs.iter().map(|run| rates(run)).collect();
    let longest = axis_end(rates.iter().flatten().map(|&(seconds, _)| seconds));
    let fastest = axis_end(rates.iter().flatten().map(|&(_, rate)| rate));
    let point = |&(seconds, rate): &(f64, f64)| {
        format!("{:.1},{:.1} ", PLOT.0 * seconds / longest, PLOT.1 * (1.0 - rate / fastest))
    };
    let lines = runs.iter().zip(&rates);
    let total =
        |count: fn(&Run) -> u64| runs.iter().map(|run| count(run)).fold(0, u64::saturating_add);
    Target {
        name,
        versions: runs.iter().flat_map(|run| &run.versions).map(String::as_str).collect(),
        runs: lines
            .map(|(run, rates)| Line { run, points: rates.iter().map(point).collect() })
            .collect(),
        cases: total(|run| run.cases),
        skipped: skipped(runs.iter().copied()),
        longest,
        fastest,
        sampled: total(|run| run.sampled),
        families: families(runs),
    }
}

/// How many cases some runs skipped, by reason.
pub fn skipped<'a>(runs: impl IntoIterator<Item = &'a Run>) -> BTreeMap<&'a str, u64> {
    let mut totals = BTreeMap::<&str, u64>::new();
    for (reason, &count) in runs.into_iter().flat_map(|run| &run.skipped) {
        let total = totals.entry(reason).or_default();
        *total = total.saturating_add(count);
    }
    totals
}

/// Cases a second, at the start and the end of each stretch of a run.
fn rates(run: &Run) -> Vec<(f64, f64)> {
    let step = run.timeline.len().div_ceil(STRETCHES).max(1);
    let mut marks: Vec<(f64, u64)> = run.timeline.iter().copied().step_by(step).collect();
    // What is left at the end joins the last stretch, since a short one would be mostly noise.
    marks.truncate(marks.len().saturating_sub(1).max(1));
    marks.push((run.seconds, run.cases));
    let stretches = marks.array_windows().filter(|[(start, _), (end, _)]| end > start);
    let ends = stretches.flat_map(|&[(start, before), (end, after)]| {
        let rate = after.saturating_sub(before) as f64 / (end - start);
        [(start, rate), (end, rate)]
    });
    ends.collect()
}

/// The first round number that is no less than any of `values`, and whose half is whole.
fn axis_end(values: impl Iterator<Item = f64>) -> f64 {
    let most = values.fold(2.0, f64::max);
    let unit = 10f64.powf((most / 2.0).log10().floor());
    (most / 2.0 / unit).ceil() * unit * 2.0
}

fn families(runs: &[&Run]) -> Vec<Family> {
    let every_feature = Stats::default().unreached().into_iter();
    let mut counts: BTreeMap<String, u64> = every_feature.map(|name| (name, 0)).collect();
    for (name, &count) in runs.iter().flat_map(|run| &run.features) {
        let total = counts.entry(name.clone()).or_default();
        *total = total.saturating_add(count);
    }
    let mut families = BTreeMap::<&str, Family>::new();
    for (feature, &count) in &counts {
        let (name, member) = feature.split_once(':').unwrap_or(("other", feature));
        let family = families
            .entry(name)
            .or_insert_with(|| Family { name: name.into(), ..Family::default() });
        match count {
            0 => family.missed.push(member.into()),
            _ => family.reached.push((member.into(), count)),
        }
    }
    families.into_values().collect()
}

/// A number, rounded, with commas between its thousands.
pub fn grouped(number: f64) -> String {
    indicatif::HumanCount(number.round() as u64).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_is_that_of_its_own_stretch() {
        let timeline = vec![(0.0, 0), (1.0, 100), (3.0, 200)];
        let run = Run { timeline, seconds: 5.0, cases: 300, ..Run::default() };
        assert_eq!(rates(&run), [(0.0, 100.0), (1.0, 100.0), (1.0, 50.0), (5.0, 50.0)]);
        assert_eq!(rates(&Run::default()), []);
    }

    #[test]
    fn axes_end_on_round_numbers() {
        assert_eq!(
            [0.0, 7.0, 30.0, 1730.0].map(|most| axis_end([most].into_iter())),
            [2.0, 8.0, 40.0, 1800.0]
        );
    }
}
