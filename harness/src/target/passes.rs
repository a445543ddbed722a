//! The passes that a target's compiler can be asked to run.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;

use enumset::EnumSet;
use rand::rngs::ChaCha8Rng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};
use serde::Deserialize;
use shadersmith::ir::Feature;

/// The most choices that are added to a list when it is varied.
const MOST_ADDED: usize = 6;

/// The `[passes]` table. A pass is one argument of the compiler's.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Passes {
    /// What random lists are made of.
    choices: Vec<String>,
    /// More choices, each of several passes, such as one and those that prepare for it.
    sequences: Vec<Vec<String>>,
    /// More choices, which only some versions of the compiler have.
    optional: Vec<String>,
    /// A command that prints the passes that the installed version has.
    pub help: Vec<String>,
    /// For a pass that changes what some features mean, those features.
    unless: BTreeMap<String, EnumSet<Feature>>,
    /// The length of the shortest random list.
    fewest: usize,
    /// The length of the longest random list.
    most: NonZeroUsize,
    /// Arguments such as `-O`, and the passes that each stands for.
    groups: BTreeMap<String, Vec<String>>,
}

impl Default for Passes {
    fn default() -> Self {
        let most = NonZeroUsize::new(12).expect("not zero");
        let (choices, sequences, optional, help, unless, groups) = Default::default();
        Self { choices, sequences, optional, help, unless, fewest: 1, most, groups }
    }
}

impl Passes {
    /// The largest value allowed for `most`, so that a list of passes fits on a command line.
    pub const LIMIT: usize = 1000;

    /// The first group by its name without dashes, which is what users run; or else nothing.
    pub fn usual(&self) -> Vec<String> {
        self.groups
            .keys()
            .min_by_key(|name| name.trim_start_matches('-'))
            .into_iter()
            .cloned()
            .collect()
    }

    /// Adds a pass unless it is listed, with or without its dashes, and gives its spelling.
    pub fn admit(&mut self, pass: &str) -> String {
        let spellings = ["", "--", "-"].map(|dashes| format!("{dashes}{pass}"));
        spellings.into_iter().find(|name| self.contains(name)).unwrap_or_else(|| {
            self.choices.push(pass.into());
            pass.into()
        })
    }

    pub fn has_optional(&self) -> bool {
        !self.optional.is_empty()
    }

    /// Adds to the choices each optional pass that the compiler's help names. What follows a `=` is
    /// the pass's argument, and is not looked for.
    pub fn adopt_optional(&mut self, help: &str) {
        let is_separator = |c: char| !c.is_alphanumeric() && !"-_".contains(c);
        let words: BTreeSet<_> = help.split(is_separator).collect();
        let is_named =
            |pass: &mut String| pass.split('=').next().is_some_and(|name| words.contains(name));
        self.choices.extend(self.optional.extract_if(.., is_named));
    }

    /// Whether a pass is an optional one that the compiler is not known to have.
    pub fn is_lacking(&self, pass: &str) -> bool {
        self.optional.iter().any(|optional| optional == pass)
    }

    pub fn is_empty(&self) -> bool {
        self.choices.is_empty() && self.sequences.is_empty() && self.groups.is_empty()
    }

    pub fn fewest(&self) -> usize {
        self.fewest
    }

    pub fn most(&self) -> usize {
        self.most.get()
    }

    pub fn contains(&self, pass: &str) -> bool {
        let grouped = self.groups.iter().flat_map(|(name, passes)| passes.iter().chain([name]));
        let chosen = self.choices.iter().chain(self.sequences.iter().flatten());
        chosen.chain(&self.optional).chain(grouped).any(|known| known == pass)
    }

    /// One group, or a random list.
    pub fn draw(&self, seed: u64) -> Vec<String> {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        // One case in three gets a group, since groups are what users run. The others get random
        // lists, which try more orders of passes.
        let choices = self.all_choices();
        let grouped = choices.is_empty() || !self.groups.is_empty() && rng.random_ratio(1, 3);
        if grouped {
            return self.groups.keys().choose(&mut rng).into_iter().cloned().collect();
        }
        let length = rng.random_range(self.fewest..=self.most.get());
        (0..length).filter_map(|_| choices.choose(&mut rng).copied()).flatten().cloned().collect()
    }

    /// A list with a few choices of `old` removed and a few added; or, half of the time and for a
    /// group, a new list. Sequences stay whole, since one may be an option and its argument.
    pub fn vary(&self, old: &[String], seed: u64) -> Vec<String> {
        let (mut rng, choices) = (ChaCha8Rng::seed_from_u64(!seed), self.all_choices());
        let list = split(old, &choices).filter(|list| !list.is_empty() && rng.random());
        let Some(mut list) = list else { return self.draw(seed) };
        for _ in 0..rng.random_range(0..=list.len() / 2) {
            list.remove(rng.random_range(0..list.len()));
        }
        let length = (list.len() + rng.random_range(1..=MOST_ADDED)).max(self.fewest);
        while list.len() < length {
            let added = choices.choose(&mut rng).expect("the list is made of choices");
            list.insert(rng.random_range(0..=list.len()), added);
        }
        list.truncate(self.most.get());
        list.concat()
    }

    /// Each pass that may stand alone in a list.
    pub fn singles(&self) -> BTreeSet<String> {
        self.choices.iter().chain(self.groups.values().flatten()).cloned().collect()
    }

    /// Each choice and each sequence.
    fn all_choices(&self) -> Vec<&[String]> {
        let singles = self.choices.iter().map(std::slice::from_ref);
        singles.chain(self.sequences.iter().map(Vec::as_slice)).collect()
    }

    /// The features that a case must not use if it is to be given this pass.
    pub fn conflicts(&self, pass: &str) -> EnumSet<Feature> {
        self.unless.get(pass).copied().unwrap_or_default()
    }

    /// The same list with each group spelled out.
    pub fn expand(&self, passes: &[String]) -> Vec<String> {
        let single = |pass| self.groups.get(pass).map_or(std::slice::from_ref(pass), Vec::as_slice);
        passes.iter().flat_map(single).cloned().collect()
    }
}

/// The choices that a list is made of, if it is made of nothing else.
fn split<'a>(mut rest: &[String], choices: &[&'a [String]]) -> Option<Vec<&'a [String]>> {
    let mut list = Vec::new();
    while !rest.is_empty() {
        let matching =
            choices.iter().filter(|choice| !choice.is_empty() && rest.starts_with(choice));
        let longest = *matching.max_by_key(|choice| choice.len())?;
        list.push(longest);
        rest = &rest[longest.len()..];
    }
    Some(list)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_varied_list_keeps_sequences_whole_and_groups_alone() {
        let table = "fewest = 2\nmost = 5\nchoices = ['a', 'b']\nsequences = [['-n', '3']]\n\
                     groups = { '-O' = ['a'] }";
        let passes: Passes = toml::from_str(table).unwrap();
        let (mut list, mut lists) = (Vec::new(), BTreeSet::new());
        for seed in 0..500 {
            list = passes.vary(&list, seed);
            let length = split(&list, &passes.all_choices()).map(|choices| choices.len());
            assert!(list == ["-O"] || matches!(length, Some(2..=5)), "{list:?}");
            lists.insert(list.clone());
        }
        assert!(lists.len() > 100);
    }
}
