//! The entries that a campaign mutates, and which of them it favours.
//!
//! Each edge is held by the cheapest entry that reaches it. An edge is worth more the fewer runs have
//! reached it, since the code beside it is then the least explored. An entry is drawn by the worth
//! of its edges for its cost, and less each time, so that one whose edges lead nowhere gives way.

use std::collections::HashMap;
use std::time::Duration;

use rand::Rng;
use rand::seq::{IndexedMutRandom, IndexedRandom};
use rustc_hash::FxBuildHasher;
use shadersmith_harness::Edges;

use crate::worker::Entry;

/// The worth of an entry that holds no edge. With no coverage, all entries have just this.
const LEAST_WORTH: f64 = 0.01;
/// An edge keeps most of its worth for about this many runs, so that it gets several mutants.
const GRACE: f64 = 4.0;
/// How many parents are drawn before the entries' worth is worked out again.
const STALE_AFTER: u32 = 16;

#[derive(Default)]
pub(super) struct Pool {
    members: Vec<Member>,
    /// The edges that the members reach.
    edges: Edges,
    records: HashMap<u32, Record, FxBuildHasher>,
    /// How many more parents may be drawn with the worth as it stands.
    fresh_for: u32,
}

struct Member {
    entry: Entry,
    /// Its size and its time to check, as one number.
    cost: f64,
    worth: f64,
    /// How often it has been a parent.
    drawn: u32,
}

/// What is known of one edge.
#[derive(Default)]
struct Record {
    /// How many runs have reached it.
    runs: u32,
    /// The index of the member that holds it.
    holder: Option<usize>,
}

impl Pool {
    pub fn len(&self) -> usize {
        self.members.len()
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn edges(&self) -> &Edges {
        &self.edges
    }

    /// Counts a run that reached these edges, and gives how many of them no run had reached.
    pub fn count(&mut self, edges: &Edges) -> usize {
        let before = self.records.len();
        for edge in edges {
            let runs = &mut self.records.entry(edge).or_default().runs;
            *runs = runs.saturating_add(1);
        }
        self.records.len() - before
    }

    /// Adds an entry whose run has been counted.
    pub fn add(&mut self, entry: Entry, edges: &Edges, time: Duration) {
        // With no coverage, the choice of parents depends on no timing, so that a run can be repeated.
        let seconds = if edges.is_empty() { 1.0 } else { time.as_secs_f64().max(1e-6) };
        let cost = (seconds * entry.size().max(1) as f64).sqrt();
        for edge in edges {
            let holder = &mut self.records.entry(edge).or_default().holder;
            if holder.is_none_or(|holder| cost < self.members[holder].cost) {
                *holder = Some(self.members.len());
            }
        }
        self.edges |= edges;
        self.members.push(Member { entry, cost, worth: 0.0, drawn: 0 });
        self.fresh_for = 0;
    }

    /// Draws an entry to mutate. The pool must not be empty.
    pub fn parent(&mut self, rng: &mut impl Rng) -> Entry {
        if self.fresh_for == 0 {
            self.appraise();
            self.fresh_for = STALE_AFTER;
        }
        self.fresh_for -= 1;
        let weight = |member: &Member| {
            // A lone rare edge is often chance, such as a table that grew. Many together are new code.
            (member.worth.powf(1.5) + LEAST_WORTH) / member.cost / (f64::from(member.drawn) + GRACE)
        };
        let member = self.members.choose_weighted_mut(rng, weight).expect("there is a member");
        member.drawn += 1;
        member.entry.clone()
    }

    /// Draws any entry. The pool must not be empty.
    pub fn any(&self, rng: &mut impl Rng) -> Entry {
        self.members.choose(rng).expect("there is a member").entry.clone()
    }

    fn appraise(&mut self) {
        for member in &mut self.members {
            member.worth = 0.0;
        }
        for Record { runs, holder } in self.records.values() {
            if let Some(holder) = *holder {
                // The square keeps thousands of common edges from outweighing one rare edge.
                self.members[holder].worth += (GRACE / (f64::from(*runs) + GRACE)).powi(2);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::ChaCha8Rng;

    use super::*;

    /// Which of two entries is drawn more often, after a hundred runs have reached edge 1.
    fn favourite(entries: [(&str, &[u32], u64); 2]) -> String {
        let (mut pool, mut rng) = (Pool::default(), ChaCha8Rng::seed_from_u64(1));
        for _ in 0..100 {
            pool.count(&Edges::from([1]));
        }
        for (text, edges, millis) in entries {
            let edges = Edges::from_iter(edges);
            pool.count(&edges);
            pool.add(Entry::Case(text.into()), &edges, Duration::from_millis(millis));
        }
        let first = Entry::Case(entries[0].0.into());
        match (0..1000).filter(|_| pool.parent(&mut rng) == first).count() {
            ..400 => entries[1].0.into(),
            601.. => entries[0].0.into(),
            _ => "neither".into(),
        }
    }

    #[test]
    fn small_and_quick_entries_with_rare_edges_are_favoured() {
        assert_eq!(favourite([("rare", &[1, 2], 10), ("dull", &[1], 9)]), "rare");
        assert_eq!(favourite([("slow", &[1, 2], 100), ("fast", &[1, 3], 10)]), "fast");
        assert_eq!(favourite([(&"large\n".repeat(40), &[2], 10), ("small", &[2], 10)]), "small");
        assert_eq!(favourite([("this", &[2], 10), ("that", &[3], 10)]), "neither");
    }
}
