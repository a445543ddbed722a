//! The custom mutator of libFuzzer and AFL++.

use std::cell::RefCell;

use super::Target;
use crate::ir::Case;

/// How many mutants are made before none is taken to fit the fuzzer's limit on length.
const TRIES: u64 = 8;

thread_local! {
    /// The latest mutant. libFuzzer tests it next and often mutates it again, in the same process,
    /// and neither need read its text.
    static LATEST: RefCell<Option<(String, Case)>> = const { RefCell::new(None) };
}

impl Target {
    /// The text of a mutant, as [`Self::mutate`] makes it, that is at most `limit` bytes long. It is
    /// empty if the limit is too low for any.
    pub fn mutate_within(
        &self,
        input: &[u8],
        other: Option<&[u8]>,
        seed: u64,
        limit: usize,
    ) -> Vec<u8> {
        for attempt in 0..TRIES {
            let case = self.mutate(input, other, seed ^ (attempt << 56));
            let text = self.encode(&case);
            if text.len() <= limit {
                LATEST.set(Some((text.clone(), case)));
                return text.into();
            }
        }
        Vec::new()
    }
}

/// The case of an input that is the latest mutant.
pub(super) fn latest(input: &[u8]) -> Option<Case> {
    LATEST.with_borrow(|latest| {
        latest.as_ref().filter(|(text, _)| text.as_bytes() == input).map(|(_, case)| case.clone())
    })
}
