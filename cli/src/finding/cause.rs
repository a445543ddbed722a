//! What experiments on a failing program have shown of its bug.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use shadersmith::check::Failure;
use shadersmith_harness::{message, site};

/// What running a failing program again, and variations of it, showed of its bug.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cause {
    /// The guilty pass and those that fail alike in its place, without their arguments. It is empty
    /// if the failure needs no pass.
    pub passes: BTreeSet<String>,
    /// The [gist](message::gist) of the failure, and of those of its variations.
    pub gists: BTreeSet<String>,
    /// The [place](site) of a crash. Passes that crash in the same place share the code there.
    #[serde(default)]
    pub place: Vec<String>,
    /// What sets the bug off, in words that are the same whichever message it leads to. They mean
    /// something only if the program is fully reduced.
    #[serde(default)]
    pub triggers: BTreeSet<String>,
    /// The families of operations that cure the failure when they are swapped for any other.
    pub operations: BTreeSet<String>,
    /// For a wrong result of a SPIR-V optimizer, what its guilty pass did.
    #[serde(default)]
    pub rewrite: Option<Rewrite>,
    /// The [earlier pass](shadersmith_harness::Session::stale_pass) that the last one trips over. It
    /// then counts as the guilty one in `passes`.
    #[serde(default)]
    pub stale_pass: Option<String>,
    /// The pass inside a driver without which the result is right.
    pub inner_pass: Option<String>,
}

/// Two wrong results that both have one of these are compared by it, and not by their groups.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rewrite {
    /// The [operations that the pass rewrites first](shadersmith_harness::Session::rewritten).
    pub opcodes: BTreeSet<String>,
    /// The program's group, without any operation, pass or `if`.
    pub structure: BTreeSet<String>,
}

impl Cause {
    /// What one failure shows, with its guilty pass if it has one.
    pub fn of(failure: &Failure, pass: Option<&String>) -> Self {
        let place = site(&failure.detail).into_iter().map(Into::into).collect();
        let mut cause = Self { place, ..Self::default() };
        cause.add(failure, pass);
        cause
    }

    /// Notes another failure of the same bug.
    pub fn add(&mut self, failure: &Failure, pass: Option<&String>) {
        self.passes.extend(pass.map(|pass| without_argument(pass).into()));
        self.gists.insert(match self.passes.is_empty() {
            true => message::gist(failure),
            false => message::gist_in_a_pass(failure),
        });
    }

    /// Whether a pass is guilty of both, or neither needs a pass.
    pub fn shares_a_pass(&self, other: &Self) -> bool {
        agree(&self.passes, &other.passes)
    }
}

/// A pass's name, without any `=` and what follows it.
pub fn without_argument(pass: &str) -> &str {
    pass.split('=').next().unwrap_or(pass)
}

/// Whether two sets share a member, or are both empty.
pub(super) fn agree(first: &BTreeSet<String>, second: &BTreeSet<String>) -> bool {
    first == second || !first.is_disjoint(second)
}
