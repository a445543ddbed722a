//! Progress on standard error: a live bar on a terminal, and a line now and then elsewhere.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::{Plan, Tally};
use crate::output::printable;

const STEPS: u64 = 1000;
const LINE_EVERY: Duration = Duration::from_secs(10);

pub(super) struct Progress {
    bar: ProgressBar,
    cases: Option<u64>,
    time: Option<Duration>,
    last_line: Mutex<Instant>,
}

impl Progress {
    pub fn new(plan: &Plan) -> Self {
        let style = ProgressStyle::with_template("{spinner} [{bar:24}] {elapsed} {wide_msg}");
        let bar =
            ProgressBar::new(STEPS).with_style(style.expect("it is valid").progress_chars("=> "));
        bar.enable_steady_tick(Duration::from_millis(200));
        let cases = plan.cases.map(|total| plan.shard.share(total));
        let progress = Self { bar, cases, time: plan.time, last_line: Mutex::new(Instant::now()) };
        progress.say(&format!(
            "fuzzing {} with seed {} and {} jobs",
            plan.setup.target, plan.seed, plan.jobs
        ));
        progress
    }

    pub fn searched(&self, tally: &Tally) {
        let (cases, seconds) = (tally.run.cases, tally.run.seconds);
        let by_cases = self.cases.map_or(0.0, |total| cases as f64 / total as f64);
        let by_time = self.time.map_or(0.0, |time| seconds / time.as_secs_f64());
        self.bar.set_position((by_cases.max(by_time) * STEPS as f64) as u64);
        let (rate, signatures) = (cases as f64 / seconds, tally.failures.len());
        self.status(format!("{cases} cases, {rate:.0} a second, {signatures} signatures"));
    }

    /// Says what is happening now. Without a terminal, it is shown only now and then.
    pub fn status(&self, message: String) {
        let mut last_line = self.last_line.lock().expect("printing does not panic");
        if self.bar.is_hidden() && last_line.elapsed() >= LINE_EVERY {
            eprintln!("{}", printable(&message));
            *last_line = Instant::now();
        }
        self.bar.set_message(printable(&message));
    }

    /// Prints a line that stays.
    pub fn say(&self, line: &str) {
        self.bar.suspend(|| eprintln!("{}", printable(line)));
    }

    pub fn finish(&self) {
        self.bar.finish_and_clear();
    }
}
