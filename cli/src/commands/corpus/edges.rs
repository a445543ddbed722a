//! `shadersmith corpus minimize` for an outside compiler: few and small cases with the same edges.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use roaring::MultiOps;
use shadersmith::generate::Config;
use shadersmith::ir::Semantics;
use shadersmith::text::Document;
use shadersmith_harness::Edges;
use shadersmith_reducer as reducer;
use shadersmith_reducer::spirv::{Candidate, Module, Options};

use super::cover::cover;
use crate::console::interrupt::unless_stopped;
use crate::console::{Meter, counted};
use crate::corpus;
use crate::triage::{Budget, with_a_free};
use crate::worker::{self, Entry, ModuleEntry, Outcome, Setup, Terms, Work, Worker};

/// An entry that passes.
pub struct Measured {
    /// The index of its file.
    pub index: usize,
    pub entry: Entry,
    /// The edges that it reached on each of two runs. Others come and go, as with the order of a
    /// hash table, and no case can be kept for them.
    pub edges: Edges,
}

pub struct Minimizer {
    workers: Vec<Mutex<Worker>>,
    /// What cases call the target.
    name: String,
    pub meter: Meter,
}

/// The edges of a case that passes, or else why it is of no use.
type Reached = Result<Edges, String>;

fn terms() -> Terms {
    Terms {
        hung_passes: Vec::new(),
        size: Config::default().size,
        passes: None,
        is_guided: false,
        is_hurried: false,
        rules: None,
    }
}

impl Minimizer {
    pub fn start(setup: &Setup, jobs: usize) -> Result<Self> {
        let workers = (0..jobs).map(|_| Worker::start(setup)).collect::<Result<Vec<_>>>()?;
        let name = workers[0].name();
        Ok(Self {
            workers: workers.into_iter().map(Mutex::new).collect(),
            name,
            meter: Meter::bar(),
        })
    }

    /// Runs an entry once, and gives the edges that it reaches.
    fn run(&self, entry: &Entry, deadline: Option<Instant>) -> Result<Reached> {
        let mut batch = with_a_free(&self.workers, |worker| {
            worker.deadline = deadline;
            worker.search(&[Work::Stored(entry.clone())], &terms())
        })?;
        let checked = batch.checked.pop().expect("there is one for each piece of work");
        let has_inputs = matches!(entry, Entry::Module(ModuleEntry { inputs: Some(_), .. }));
        Ok(match checked.outcome {
            // `replay` would take such a module for one that it could not check.
            Outcome::Passed { executed: 0, .. } if has_inputs => {
                Err("none of its results is known".into())
            }
            Outcome::Passed { .. } => Ok(checked.edges),
            Outcome::Skipped(reason) => Err(reason),
            Outcome::Failed(failure, _) | Outcome::Unusable(failure) => {
                Err(format!("it fails with {}", failure.signature))
            }
        })
    }

    /// Runs an entry twice, and gives the edges that it reaches both times.
    fn run_twice(&self, entry: &Entry) -> Result<Reached> {
        Ok(match self.run(entry, None)? {
            Ok(first) => self.run(entry, None)?.map(|second| first & second),
            unusable => unusable,
        })
    }

    /// Gives a module the passes and inputs that it lacks, so that they are saved with it.
    fn complete(&self, entry: Entry) -> Result<Entry> {
        let Entry::Module(_) = entry else { return Ok(entry) };
        let work = Work::Stored(entry.clone());
        Ok(with_a_free(&self.workers, |worker| worker.make(&work, &terms()))?.unwrap_or(entry))
    }

    fn measure(&self, index: usize, file: &Path) -> Result<Option<Measured>> {
        let reached = match corpus::read(file) {
            Ok(entry) => {
                let entry = self.complete(entry)?;
                self.run_twice(&entry)?.map(|edges| Measured { index, entry, edges })
            }
            Err(error) => Err(error.root_cause().to_string()),
        };
        match reached {
            Ok(measured) => {
                ensure!(
                    !measured.edges.is_empty(),
                    "no step of the target `{}` reports coverage; build the compiler with AFL++'s \
                     afl-clang-fast or afl-cc, and run it on Linux",
                    self.name
                );
                Ok(Some(measured))
            }
            Err(reason) => {
                self.meter.say(&format!("warning: {} is left out: {reason}", file.display()));
                Ok(None)
            }
        }
    }

    /// Measures every file, and chooses entries that have all the edges, those with the most first.
    pub fn choose(&self, files: &[&PathBuf]) -> Result<Vec<Measured>> {
        let (next, all) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let work = || {
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(file) = files.get(index) else { return anyhow::Ok(()) };
                self.meter.fill(index as f64 / files.len() as f64);
                self.meter.status(&format!("measuring case {} of {}", index + 1, files.len()));
                let measured = self.measure(index, file);
                let measured =
                    measured.inspect_err(|_| next.store(files.len(), Ordering::Relaxed))?;
                all.lock().expect("measuring does not panic").extend(measured);
            }
        };
        thread::scope(|scope| {
            let threads: Vec<_> = self.workers.iter().map(|_| scope.spawn(work)).collect();
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().expect("measuring does not panic"))
        })?;
        let mut all = all.into_inner().expect("measuring does not panic");
        ensure!(!all.is_empty(), "none of the cases passes on the target `{}`", self.name);
        all.sort_by_key(|measured| measured.index);
        let chosen = cover(&Vec::from_iter(all.iter().map(|one| (&one.edges, one.entry.size()))));
        let mut all: Vec<_> = all.into_iter().map(Some).collect();
        Ok(chosen.into_iter().filter_map(|index| all[index].take()).collect())
    }

    /// Reduces each entry for as long as it keeps those of the `wanted` edges that no other has, and
    /// gives it to `save`. An entry with no such edge is dropped. After a signal, the rest are saved
    /// as they are, so that no edge is lost.
    ///
    /// The last entries were chosen for the fewest edges, so they go first and shrink the most.
    pub fn reduce_all(
        &self,
        mut waiting: Vec<Measured>,
        wanted: &Edges,
        time: Duration,
        mut save: impl FnMut(&Measured) -> Result<()>,
    ) -> Result<()> {
        let (total, mut saved) = (waiting.len(), Edges::new());
        while let Some(mut next) = waiting.pop() {
            let others = waiting.iter().map(|other| &other.edges).union();
            let needed = (&next.edges & wanted) - &saved - others;
            if needed.is_empty() {
                continue;
            }
            let (number, edges) = (total - waiting.len(), counted(needed.len(), "edge"));
            self.meter.fill((number - 1) as f64 / total as f64);
            self.meter.status(&format!("reducing case {number} of {total}, kept for {edges}"));
            let smaller = self.reduce(&next.entry, &needed, time)?;
            if smaller != next.entry
                && let Some(Ok(edges)) = unless_stopped(self.run_twice(&smaller))?
                && needed.is_subset(&edges)
            {
                (next.entry, next.edges) = (smaller, edges);
            }
            save(&next)?;
            saved |= next.edges;
        }
        Ok(())
    }

    fn reduce(&self, entry: &Entry, needed: &Edges, time: Duration) -> Result<Entry> {
        if time.is_zero() {
            return Ok(entry.clone());
        }
        let limits = Budget { time: Some(time), steps: None }.limits(self.workers.len());
        let keeps_edges = |entry: &Entry| matches!(self.run(entry, limits.deadline), Ok(Ok(edges)) if needed.is_subset(&edges));
        match entry {
            Entry::Case(text) => {
                let case = worker::adopt(&Document::parse(text)?.0, &self.name);
                let entry = |case| Entry::Case(worker::document(case, &self.name).to_string());
                let test = |case: &shadersmith::Case| keeps_edges(&entry(case.clone()));
                Ok(entry(reducer::case::reduce(&case, Semantics::Portable, &limits, test)))
            }
            Entry::Module(whole) => {
                let entry = |module: &Module| {
                    Entry::Module(ModuleEntry { binary: module.to_bytes(), ..whole.clone() })
                };
                // Its saved inputs must go on fitting it, and its results should stay known.
                let is_run = whole.inputs.is_some();
                let options =
                    Options { no_undef: is_run, keep_interface: is_run, target_function: None };
                let test = |candidate: &Candidate| keeps_edges(&entry(&candidate.module));
                let module = Module::parse(&whole.binary)?;
                Ok(entry(
                    &reducer::spirv::reduce(module, &options, &limits, test, &mut |_| {})
                        .best
                        .module,
                ))
            }
        }
    }
}
