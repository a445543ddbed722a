//! Where the parts of a case stand in its text.

use rustc_hash::FxHashMap;

use crate::ir::{FunctionId, Location};

/// The line of each [`Location`], and the names that the text gave to registers and blocks.
#[derive(Clone, Debug, Default)]
pub struct Lines {
    pub(super) lines: FxHashMap<Location, usize>,
    pub(super) names: FxHashMap<(FunctionId, String), String>,
}

impl Lines {
    /// The number of the line that `location` is on, counted from 1.
    pub fn line(&self, location: Location) -> Option<usize> {
        let implied = match location {
            Location::Launch => Location::Module,
            Location::Input(var) => Location::Variable(var),
            _ => location,
        };
        self.lines.get(&location).or(self.lines.get(&implied)).copied()
    }

    /// A message about `location`, with registers and blocks called what the text calls them.
    pub fn with_source_names(&self, location: Location, message: &str) -> String {
        let (Location::Inst(function, _) | Location::Construct(function, _)) = location else {
            return message.into();
        };
        let ends_word = |c: char| !c.is_alphanumeric() && c != '%';
        let pieces = message.split_inclusive(ends_word).flat_map(|piece| {
            let (word, rest) = piece.split_at(piece.trim_end_matches(ends_word).len());
            [self.names.get(&(function, word.into())).map_or(word, String::as_str), rest]
        });
        pieces.collect()
    }
}
