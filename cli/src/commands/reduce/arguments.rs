//! Shrinking a compiler's command line, once its input is as small as it gets.
//!
//! The shorter commands are run on the user's machine, so none may come to mean something else. An
//! option only ever goes together with the word after it, which may be its value. Otherwise
//! `-I include other.spv` could become `-I other.spv`. Options that name an output stay, as does
//! every word that belongs to no option.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::Path;

use shadersmith_reducer::Limits;
use shadersmith_reducer::engine::{self, Move, Sites, Subject};

/// Programs whose options say what to run. Without `-c`, a shell would run the candidate.
const INTERPRETERS: [&str; 9] =
    ["sh", "bash", "dash", "zsh", "python", "python3", "perl", "ruby", "node"];

/// The positions of the words that are left.
struct Kept(Vec<usize>);

impl Subject for Kept {
    type Size = usize;

    fn size(&self) -> usize {
        self.0.len()
    }

    fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.0.hash(&mut hasher);
        hasher.finish()
    }
}

/// The shortest command that can be found for which `is_interesting` holds, as it must for `words`.
pub fn shrink(
    words: &[OsString],
    limits: &Limits<'_>,
    is_interesting: impl Fn(Vec<OsString>) -> bool + Sync,
) -> Vec<OsString> {
    let options = options(words);
    let spell = |kept: &Kept| kept.0.iter().map(|&at| words[at].clone()).collect();
    let step = Move { name: "remove options", sites: Box::new(|kept| removals(kept, &options)) };
    let start = Kept((0..words.len()).collect());
    spell(
        &engine::reduce(start, &[step], limits, &|kept| is_interesting(spell(kept)), &mut |_| {})
            .best,
    )
}

fn removals<'s>(kept: &'s Kept, options: &[Range<usize>]) -> Sites<'s, Kept> {
    let left: Vec<_> =
        options.iter().filter(|option| kept.0.contains(&option.start)).cloned().collect();
    Sites {
        count: left.len(),
        longest_run: usize::MAX,
        apply: Box::new(move |run| {
            let is_removed =
                |at: &usize| left[run.clone()].iter().any(|option| option.contains(at));
            Some(Kept(kept.0.iter().copied().filter(|at| !is_removed(at)).collect()))
        }),
    }
}

/// The words of each option that may be removed.
fn options(words: &[OsString]) -> Vec<Range<usize>> {
    let texts: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    let is_interpreter = |word: &OsString| {
        Path::new(word)
            .file_stem()
            .is_some_and(|name| INTERPRETERS.iter().any(|known| name == *known))
    };
    if words.iter().any(is_interpreter) {
        return Vec::new();
    }
    let mut options = Vec::new();
    for (at, word) in texts.iter().enumerate().skip(1) {
        let name = word.trim_start_matches('-');
        let names_output =
            ["o", "Fo", "Fc"].contains(&name) || name.starts_with("o=") || name.starts_with("out");
        if word.starts_with('-') && !name.is_empty() && !names_output && !word.contains("@@") {
            let has_value = texts
                .get(at + 1)
                .is_some_and(|next| !next.starts_with('-') && !next.contains("@@"));
            options.push(at..at + 1 + usize::from(has_value && !word.contains('=')));
        }
    }
    options
}
