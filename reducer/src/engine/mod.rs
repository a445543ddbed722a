//! The search that every reducer shares. It sees only the sizes of candidates and the test's
//! verdicts, and knows nothing about programs.
//!
//! Each move lists the sites where it could act. The search applies the move to runs of consecutive
//! sites, long runs first, and keeps a candidate that is smaller and still interesting. It ends
//! when no move helps at any single site.

mod search;

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

pub use search::{reduce, reduce_in_stages};

/// Something that can be reduced.
pub trait Subject: Send + Sync + Sized {
    /// A measure of the subject. Every accepted step must lower it, so that the search ends.
    type Size: Ord + Send;

    /// At first, a move's sites are divided into at most this many runs. The search tries shorter
    /// runs only once no move helps.
    ///
    /// Trying a candidate takes time in proportion to the subject, so to try every site of a large
    /// one takes quadratic time. A low number lets every move take its big steps first.
    const FIRST_RESOLUTION: usize = usize::MAX;

    /// Its size.
    fn size(&self) -> Self::Size;

    /// Equal for candidates that the test cannot tell apart.
    fn fingerprint(&self) -> u64;

    /// Ids of the edits that made this candidate. An edit keeps its id as the subject shrinks.
    ///
    /// An edit that failed alone will most likely fail again, so the search puts it off until
    /// nothing else helps.
    fn edits(&self) -> &[u64] {
        &[]
    }
}

/// One kind of simplification.
pub struct Move<'m, T> {
    /// A name for progress reports.
    pub name: &'static str,
    /// Finds where the move could act on a subject.
    pub sites: FindSites<'m, T>,
}

type FindSites<'m, T> = Box<dyn for<'s> Fn(&'s T) -> Sites<'s, T> + Sync + 'm>;

/// The places where a move could act on one subject.
pub struct Sites<'s, T> {
    /// How many sites there are.
    pub count: usize,
    /// The most sites that are worth trying at once: 1 where sites are alternatives to each other.
    pub longest_run: usize,
    /// Gives the subject with the move applied at a range of sites; `None` if that gives nothing
    /// worth testing.
    pub apply: Box<dyn Fn(Range<usize>) -> Option<T> + Sync + 's>,
}

/// When to stop early, and how much to do at once.
#[derive(Clone, Copy, Debug)]
pub struct Limits<'a> {
    /// How many tests may run at once. The result is the same for any number.
    pub jobs: usize,
    /// The most candidates to try.
    pub steps: Option<u64>,
    /// When to stop.
    pub deadline: Option<Instant>,
    /// Stops the search once it is set.
    pub stop: Option<&'a AtomicBool>,
}

impl Default for Limits<'_> {
    fn default() -> Self {
        Self { jobs: 1, steps: None, deadline: None, stop: None }
    }
}

/// Why the search ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// No single move helps.
    Minimal,
    /// [`Limits::steps`] candidates were tried.
    StepLimit,
    /// [`Limits::deadline`] passed.
    Deadline,
    /// [`Limits::stop`] was set.
    Stopped,
}

/// What the search tells whoever is watching.
pub enum Event<'a, T> {
    /// A candidate of the named move was tested, and is not interesting.
    Refused(&'static str),
    /// A candidate of the named move is the new best.
    Improved(&'static str, &'a T),
    /// The named move panicked, and is not used again.
    MoveLost(&'static str),
}

/// The end of a search.
pub struct Reduced<T> {
    /// The smallest subject that passed the test.
    pub best: T,
    /// Why the search ended.
    pub ending: Ending,
    /// How many candidates were tried.
    pub steps: u64,
}
