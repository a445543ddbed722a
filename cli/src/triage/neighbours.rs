//! The other ways in which a reduced program's pass goes wrong, one step of reduction away.
//!
//! When a pass breaks a value, a validator complains of whatever uses the value, so one bug has many
//! messages. The candidates that a reducer tries last are the reduced program with a little taken away.
//! That is too small to hold a second bug by chance, so their messages are those of the same bug.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard};

use shadersmith::check::{Failure, Kind};
use shadersmith_harness::message;

use crate::finding::Bug;

/// The gists of the candidates that have been refused since a reduction last improved.
#[derive(Default)]
pub(super) struct Neighbours(Mutex<BTreeSet<String>>);

impl Neighbours {
    fn gists(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.0.lock().expect("no test panics")
    }

    /// Notes a candidate's failure, if it is invalid output of the same step as the original's.
    pub fn note(&self, failure: &Failure, original: &Failure) {
        let (own, theirs) = (&failure.signature, &original.signature);
        if [own.kind, theirs.kind] == [Kind::Invalid; 2]
            && (&own.target, &own.pass) == (&theirs.target, &theirs.pass)
        {
            self.gists().insert(message::gist(failure));
        }
    }

    pub fn forget(&self) {
        self.gists().clear();
    }

    /// Adds them to the bug of the reduced program. Without a guilty pass they are left out, since a
    /// whole compiler has so many bugs that a candidate may well meet another.
    pub fn add_to(&self, bug: &mut Bug) {
        if let Some(cause) = bug.cause.as_mut().filter(|it| bug.is_reduced && !it.passes.is_empty())
        {
            cause.gists.append(&mut self.gists());
        }
    }
}
