//! The corpus that a campaign draws on and adds to.
//!
//! Each stored entry is first checked as it is, and joins the [`Pool`] if it passes. After that the
//! [`Mix`] chooses between fresh cases and mutants of the pool's entries. A case that passes, and
//! reaches an edge that no entry does, joins the pool and is written to the first folder.

mod folders;
mod mix;
mod pool;

use std::path::{Path, PathBuf};

use anyhow::Result;
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use serde::Serialize;

use crate::worker::{Change, Checked, Entry, Outcome, Work};
use folders::Folders;
pub use folders::{files, read, store};
use mix::{Mix, Strategy};
use pool::Pool;

/// A case that does not pass is tried with other passes if it was the first to reach this many edges.
const WORTH_RETRYING: usize = 4;
/// It is tried with this many lists.
const RETRIES: usize = 3;

pub struct Corpus {
    folders: Folders,
    pool: Pool,
    mix: Mix,
    /// Cases that reached new code and then did not pass. With other passes they may do both.
    retries: Vec<Entry>,
    totals: Totals,
}

/// What became of a corpus in one campaign.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Totals {
    /// The stored entries that were met, those that others added meanwhile included.
    pub stored: u64,
    /// How many of them were unreadable, were skipped or failed.
    pub left_out: u64,
    /// How many of them the campaign ended before checking.
    pub unchecked: u64,
    /// The entries that this campaign wrote.
    pub added: u64,
    /// The entries in use at the end.
    pub entries: u64,
    /// The edges that those reach.
    pub edges: u64,
    /// How many of the cases were mutants.
    pub mutants: u64,
    /// How many of the cases that passed were SPIR-V modules.
    pub modules: u64,
    /// How many of those were run, and not only compiled.
    pub modules_run: u64,
}

/// Why a piece of work was drawn.
pub enum Source {
    /// It is the entry in this file.
    Stored(PathBuf),
    Retry,
    Strategy(Strategy),
}

impl Corpus {
    /// New entries go to the first folder, which need not exist yet.
    pub fn open(folders: &[PathBuf]) -> Result<Self> {
        let (pool, mix, retries, totals) = Default::default();
        Ok(Self { folders: Folders::open(folders)?, pool, mix, retries, totals })
    }

    /// The next work to do. `warn` is told of each file that cannot be used.
    pub fn draw(&mut self, seed: u64, warn: &dyn Fn(&Path, &str)) -> (Work, Source) {
        while let Some(path) = self.folders.next_unread() {
            self.totals.stored += 1;
            match read(&path) {
                Ok(entry) => return (Work::Stored(entry), Source::Stored(path)),
                Err(error) => self.leave_out(&path, &error.root_cause().to_string(), warn),
            }
        }
        if let Some(parent) = self.retries.pop() {
            let (donor, change) = (parent.clone(), Change::Passes);
            return (Work::Mutant { seed, parent, donor, change }, Source::Retry);
        }
        // The worker draws from the same seed, so these choices take a stream of their own.
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        rng.set_stream(1);
        let strategy =
            if self.pool.is_empty() { Strategy::Fresh } else { self.mix.choose(&mut rng) };
        let work = match strategy {
            Strategy::Fresh => Work::Fresh { seed },
            Strategy::Mutant(change) => {
                let (parent, donor) = (self.pool.parent(&mut rng), self.pool.any(&mut rng));
                Work::Mutant { seed, parent, donor, change }
            }
        };
        (work, Source::Strategy(strategy))
    }

    /// Takes in what came of a piece of work.
    pub fn learn(
        &mut self,
        (work, source): (Work, Source),
        checked: &Checked,
        warn: &dyn Fn(&Path, &str),
    ) -> Result<()> {
        let Checked { outcome, entry, edges, time, time_to_make, .. } = checked;
        let time_to_check = time.saturating_sub(*time_to_make);
        let has_passed = matches!(outcome, Outcome::Passed { .. });
        let unseen = self.pool.count(edges);
        self.totals.mutants += u64::from(matches!(work, Work::Mutant { .. }));
        if let Work::Stored(Entry::Module(_)) | Work::Mutant { parent: Entry::Module(_), .. } = work
            && let Outcome::Passed { executed, .. } = *outcome
        {
            self.totals.modules += 1;
            self.totals.modules_run += u64::from(executed > 0);
        }
        if let (Work::Stored(stored), Source::Stored(file)) = (work, &source) {
            match outcome {
                // The worker gives a module the passes and inputs that it lacked.
                Outcome::Passed { .. } => match (stored, entry) {
                    (Entry::Module(_), Some(whole)) => {
                        self.pool.add(whole.clone(), edges, time_to_check)
                    }
                    (stored, _) => self.pool.add(stored, edges, time_to_check),
                },
                Outcome::Skipped(reason) => self.leave_out(file, reason, warn),
                Outcome::Failed(..) | Outcome::Unusable(_) => {
                    self.leave_out(file, "it fails", warn)
                }
            }
            return Ok(());
        }
        let gain = if has_passed { edges.difference_len(self.pool.edges()) } else { 0 };
        if let Some(entry) = entry.as_ref().filter(|_| gain > 0) {
            self.folders.write(entry)?;
            self.pool.add(entry.clone(), edges, time_to_check);
            self.totals.added += 1;
        }
        if !has_passed && !outcome.is_hang() && unseen >= WORTH_RETRYING {
            self.retries.extend(entry.iter().cycle().take(RETRIES).cloned());
        }
        // With no coverage there is nothing to go by, and the mix then depends on no timing.
        if let Source::Strategy(strategy) = source
            && !self.pool.edges().is_empty()
        {
            log::debug!("{strategy:?} took {time:?}, and reached {gain} new edges");
            self.mix.record(strategy, gain, *time);
        }
        Ok(())
    }

    fn leave_out(&mut self, file: &Path, reason: &str, warn: &dyn Fn(&Path, &str)) {
        /// The summary counts the rest.
        const MOST_WARNINGS: u64 = 10;
        self.totals.left_out += 1;
        if self.totals.left_out <= MOST_WARNINGS {
            warn(file, reason);
        }
    }

    pub fn totals(&self) -> Totals {
        let unchecked = self.folders.unread() as u64;
        Totals {
            stored: self.totals.stored + unchecked,
            unchecked,
            entries: self.pool.len() as u64,
            edges: self.pool.edges().len(),
            ..self.totals
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_case_that_reaches_new_code_and_does_not_pass_is_tried_with_other_passes() {
        let folder = tempfile::tempdir().unwrap();
        let mut corpus = Corpus::open(&[folder.path().into()]).unwrap();
        let (entry, warn) = (Entry::Case("text".into()), &|_: &Path, _: &str| {});
        let skipped = Outcome::Skipped(String::new()).into();
        let checked = Checked { entry: Some(entry.clone()), edges: (1..10).collect(), ..skipped };
        let mut retries = 0;
        for seed in 0..10 {
            let drawn = corpus.draw(seed, warn);
            if let Work::Mutant { parent, change, .. } = &drawn.0 {
                assert_eq!((parent, *change), (&entry, Change::Passes));
                retries += 1;
            }
            corpus.learn(drawn, &checked, warn).unwrap();
        }
        assert_eq!((retries, corpus.totals().added), (RETRIES, 0));
    }
}
