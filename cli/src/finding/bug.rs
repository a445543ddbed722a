//! When two failures are one bug. `fuzz`, `--known`, `report` and `corpus add` all ask here.
//!
//! A signature is both too coarse and too fine. Every wrong result of a compiler has the same one,
//! and so has every segmentation fault. Yet one mistake makes a validator name a different operator
//! in each message. So an outside compiler's bugs are told apart by what experiments show of them:
//! which passes are guilty, where a crash happens, and which operations cannot be swapped for others.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use shadersmith::check::{self, Failure, Kind, Signature};
use shadersmith_harness::{message, site};

use super::Group;

/// What running a failing program again, and variations of it, showed of its bug.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cause {
    /// The guilty pass and those that fail alike in its place, without their arguments. It is empty
    /// if the failure needs no pass.
    pub passes: BTreeSet<String>,
    /// The [gist](message::gist) of the failure, and of those of its variations.
    pub gists: BTreeSet<String>,
    /// The families of operations that cure the failure when they are swapped for any other.
    pub operations: BTreeSet<String>,
    /// For a guilty pass of a SPIR-V optimizer, the [operations that it rewrites
    /// first](shadersmith_harness::Session::rewritten) in the program and in its variations.
    #[serde(default)]
    pub rewritten: Option<BTreeSet<String>>,
    /// The [earlier pass](shadersmith_harness::Session::stale_pass) that the guilty one trips over.
    #[serde(default)]
    pub stale_pass: Option<String>,
    /// The pass inside a driver without which the result is right.
    pub inner_pass: Option<String>,
}

impl Cause {
    /// What one failure shows, with its guilty pass if it has one.
    pub fn of(failure: &Failure, pass: Option<&String>) -> Self {
        let mut cause = Self::default();
        cause.add(failure, pass);
        cause
    }

    /// Notes another failure of the same bug.
    pub fn add(&mut self, failure: &Failure, pass: Option<&String>) {
        self.passes.extend(pass.map(|pass| without_argument(pass).into()));
        match self.passes.is_empty() {
            true => self.gists.insert(message::gist(failure)),
            false => self.gists.insert(message::gist_in_a_pass(failure)),
        };
    }

    /// Whether the bugs lie in the same operations, as far as that is known of both.
    fn operates_like(&self, other: &Self) -> bool {
        match self.rewritten.as_ref().zip(other.rewritten.as_ref()) {
            Some((own, theirs)) => agree(own, theirs),
            None => agree(&self.operations, &other.operations),
        }
    }
}

/// A pass's name, without any `=` and what follows it.
pub fn without_argument(pass: &str) -> &str {
    pass.split('=').next().unwrap_or(pass)
}

/// Whether two sets share a member, or are both empty.
fn agree(first: &BTreeSet<String>, second: &BTreeSet<String>) -> bool {
    first == second || !first.is_disjoint(second)
}

/// All that is known of the bug behind a failure.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bug {
    pub signature: Signature,
    /// `None` for a built-in pass, whose signature says it all, and where no experiment was made.
    pub cause: Option<Cause>,
    pub group: Option<Group>,
    /// Whether the program is fully reduced, so that it needs all that is in its group.
    pub is_reduced: bool,
}

impl Bug {
    /// Whether only a reduced program can tell it from others, as for a wrong result.
    pub fn is_silent(&self) -> bool {
        let Signature { kind, symptom, .. } = &self.signature;
        let is_placed = |cause: &Cause| match kind {
            Kind::Crash => !cause.gists.contains(symptom),
            // Reducing a hang takes minutes, which is too much to spend on one that is known.
            Kind::Hang => !cause.passes.is_empty(),
            _ => false,
        };
        self.group.is_some() && !self.cause.as_ref().is_some_and(is_placed)
    }

    /// Whether both are one bug.
    pub fn is(&self, other: &Self) -> bool {
        let is_same_target = self.signature.target == other.signature.target;
        if is_same_target && self.stale_pass().is_some_and(|own| Some(own) == other.stale_pass()) {
            return true;
        } else if !self.fails_like(other) {
            return false;
        }
        let Some([own, theirs]) = self.needs_beside(other) else { return true };
        if let Some((first, second)) = self.cause.as_ref().zip(other.cause.as_ref())
            && !first.operates_like(second)
        {
            return false;
        }
        // A program that needs more than another is the same bug, less well reduced. But one that
        // is not reduced at all holds a little of everything by chance.
        own == theirs
            || (other.is_reduced && own.is_subset(&theirs))
            || (self.is_reduced && theirs.is_subset(&own))
    }

    /// Whether a program that is not yet reduced may turn out to show this bug.
    pub fn may_explain(&self, unreduced: &Self) -> bool {
        // A guilty pass says enough of a plain case to stand for what it contains.
        let has_pass = self.cause.as_ref().is_some_and(|cause| !cause.passes.is_empty());
        let is_within = |[own, theirs]: [BTreeSet<&str>; 2]| {
            own.is_subset(&theirs) || (has_pass && own.contains(Group::PLAIN))
        };
        self.fails_like(unreduced) && self.needs_beside(unreduced).is_none_or(is_within)
    }

    pub fn stale_pass(&self) -> Option<&str> {
        self.cause.as_ref()?.stale_pass.as_deref()
    }

    fn fails_like(&self, other: &Self) -> bool {
        let (first, second) = (&self.signature, &other.signature);
        if (first.kind, &first.target, &first.pass) != (second.kind, &second.target, &second.pass) {
            return false;
        }
        match self.cause.as_ref().zip(other.cause.as_ref()) {
            Some((first, second)) => {
                let inner = first.inner_pass.as_ref().zip(second.inner_pass.as_ref());
                agree(&first.gists, &second.gists)
                    && agree(&first.passes, &second.passes)
                    && inner.is_none_or(|(first, second)| first == second)
            }
            None => gist(first) == gist(second),
        }
    }

    /// What each of two programs needs, if that is what tells their bugs apart. Where the guilty passes
    /// have been compared already, they are left out.
    fn needs_beside<'a>(&'a self, other: &'a Self) -> Option<[BTreeSet<&'a str>; 2]> {
        let causes = self.cause.as_ref().zip(other.cause.as_ref());
        let is_guilty = |part: &str| {
            let pass = without_argument(part);
            causes.is_some_and(|(a, b)| a.passes.contains(pass) || b.passes.contains(pass))
        };
        let needs = |group: &'a Group| {
            // A group that was stored with no cause has passes in place of that word.
            let is_filler =
                |part: &str| causes.is_none() && part == Group::PLAIN && group.0.len() > 1;
            group
                .0
                .iter()
                .map(String::as_str)
                .filter(|part| !is_guilty(part) && !is_filler(part))
                .collect()
        };
        let groups = [self.group.as_ref()?, other.group.as_ref()?];
        (self.is_silent() || other.is_silent()).then(|| groups.map(needs))
    }

    /// Text that is the same in most runs that meet this bug, and differs from other bugs'.
    pub fn key(&self) -> Vec<String> {
        let group = self.group.iter().filter(|_| self.is_silent()).flat_map(|group| &group.0);
        let Some(cause) = &self.cause else {
            return [self.signature.to_string()].into_iter().chain(group.cloned()).collect();
        };
        if let Some(pass) = &cause.stale_pass {
            return vec![self.signature.target.clone(), pass.clone()];
        }
        let symptom = cause.gists.first().cloned().unwrap_or_default();
        let needs = group.filter(|part| !cause.passes.contains(without_argument(part)));
        let rewritten = cause.rewritten.iter().filter_map(BTreeSet::first);
        let passes = cause.passes.first().into_iter().chain(&cause.inner_pass);
        let parts = passes.chain(rewritten).chain(needs).cloned();
        [Signature { symptom, ..self.signature.clone() }.to_string()]
            .into_iter()
            .chain(parts)
            .collect()
    }
}

/// Whether the details of two crashes, in different revisions of a compiler, show them to be in different
/// functions. Offsets and lines are left out, since they move with each revision.
pub fn are_apart(first: &str, second: &str) -> bool {
    let [first, second] = [first, second].map(|detail| {
        let is_named = |frame: &&str| !frame.contains("+0x") && !frame.contains(".rs:");
        BTreeSet::from_iter(site(detail).into_iter().filter(is_named))
    });
    !first.is_empty() && !second.is_empty() && first.is_disjoint(&second)
}

/// What a signature alone says of its bug.
fn gist(signature: &Signature) -> String {
    if signature.target == check::OPTIMIZER || signature.target == check::VALIDATOR {
        return signature.symptom.clone();
    }
    message::gist(&Failure { signature: signature.clone(), detail: String::new() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(words: &str) -> BTreeSet<String> {
        words.split_whitespace().map(Into::into).collect()
    }

    fn bug(signature: &str, detail: &str, passes: &str, group: &str) -> Bug {
        let failure = Failure { signature: signature.parse().unwrap(), detail: detail.into() };
        let cause = Cause { passes: set(passes), ..Cause::of(&failure, None) };
        let group = Group::applies_to(&failure.signature).then(|| Group(set(group)));
        Bug { signature: failure.signature, cause: Some(cause), group, is_reduced: true }
    }

    #[test]
    fn crashes_are_told_apart_by_where_they_happen() {
        let crash = |signal, function, group| {
            let stack = format!("\nbacktrace:\n#0 free (libc.so.6+0x1)\n#1 {function} (cc+0x2)");
            bug(&format!("crash:cc:cc:{signal}"), &stack, "", group)
        };
        assert!(crash("SIGSEGV", "fold", "loop").is(&crash("SIGABRT", "fold", "call")));
        assert!(!crash("SIGSEGV", "fold", "loop").is(&crash("SIGSEGV", "hoist", "loop")));
    }

    #[test]
    fn refusals_are_told_apart_by_their_cause_and_their_pass() {
        let invalid = |symptom, passes| bug(&format!("invalid:cc:cc:{symptom}"), "", passes, "");
        let first = invalid("Expected a vector as operand: IAdd", "ccp fold");
        assert!(first.is(&invalid("Expected a vector as operand: BitwiseXor", "fold")));
        assert!(!first.is(&invalid("Expected a vector as operand: IAdd", "inline")));
        assert!(!first.is(&invalid("Unexpected a vector as operand: IAdd", "fold")));
        assert!(
            first.is(&Bug { cause: None, ..invalid("Expected a vector as operand: ISub", "") })
        );
    }

    #[test]
    fn wrong_results_are_told_apart_by_their_pass_and_what_cures_them() {
        let wrong = |passes, group| bug("miscompile:cc:cc:wrong result", "", passes, group);
        let (small, large) = (wrong("licm", "licm loop"), wrong("licm", "licm loop call"));
        assert!(small.is(&large) && large.is(&small));
        assert!(!small.is(&wrong("unroll", "unroll loop")));
        assert!(!large.is(&wrong("licm", "licm loop switch")));

        let mut division = wrong("licm", "licm loop idiv");
        division.cause.as_mut().unwrap().operations = set("idiv");
        assert!(!small.is(&division));

        let unreduced = Bug { is_reduced: false, ..large };
        assert!(small.may_explain(&unreduced) && !small.is(&unreduced));
    }
}
