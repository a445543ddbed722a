//! Progress on standard error: a live line on a terminal, and a line now and then elsewhere.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::{printable, remark};

const STEPS: u64 = 1000;
const LINE_EVERY: Duration = Duration::from_secs(10);

/// A progress display. Dropping it clears its line from the terminal.
pub struct Meter {
    bar: ProgressBar,
    last_line: Mutex<Instant>,
}

impl Meter {
    /// A progress bar, for work of known length.
    pub fn bar() -> Self {
        Self::new("{spinner} [{bar:24}] {elapsed} {wide_msg}")
    }

    /// A spinner, for work of unknown length.
    pub fn spinner() -> Self {
        Self::new("{spinner} {elapsed} {wide_msg}")
    }

    fn new(template: &str) -> Self {
        let style = ProgressStyle::with_template(template).expect("it is valid");
        let bar = ProgressBar::new(STEPS).with_style(style.progress_chars("=> "));
        bar.enable_steady_tick(Duration::from_millis(200));
        Self { bar, last_line: Mutex::new(Instant::now()) }
    }

    /// Fills this much of the bar, from 0 to 1.
    pub fn fill(&self, share: f64) {
        self.bar.set_position((share * STEPS as f64) as u64);
    }

    /// Says what is happening now. Without a terminal, it is shown only now and then.
    pub fn status(&self, message: &str) {
        let mut last_line = self.last_line.lock().expect("printing does not panic");
        if self.bar.is_hidden() && last_line.elapsed() >= LINE_EVERY {
            remark!("{message}");
            *last_line = Instant::now();
        }
        self.bar.set_message(printable(message));
    }

    /// Prints a permanent line above the progress display.
    pub fn say(&self, line: &str) {
        self.suspend(|| remark!("{line}"));
    }

    /// Takes the progress display off the terminal while `print` runs.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
