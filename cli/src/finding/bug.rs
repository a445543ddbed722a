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

use super::cause::agree;
use super::{Cause, Group, without_argument};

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
        if let (Some(first), Some(second)) = (&self.cause, &other.cause) {
            // These bugs may show as any kind of failure.
            let is_near =
                self.signature.target == other.signature.target && first.shares_a_pass(second);
            let are_reduced = self.is_reduced && other.is_reduced;
            match (&first.stale_pass, &second.stale_pass) {
                (Some(_), Some(_)) => return is_near,
                (None, None)
                    if is_near && are_reduced && !first.triggers.is_disjoint(&second.triggers) =>
                {
                    return true;
                }
                _ => {}
            }
        }
        if !self.fails_like(other) {
            return false;
        }
        let Some(mut needs) = self.needs_beside(other) else { return true };
        if let Some((first, second)) = self.cause.as_ref().zip(other.cause.as_ref()) {
            let mut operations = [&first.operations, &second.operations];
            if let (Some(first), Some(second)) = (&first.rewrite, &second.rewrite) {
                operations = [&first.opcodes, &second.opcodes];
                needs = [first, second].map(|it| it.structure.iter().map(String::as_str).collect());
            }
            if !agree(operations[0], operations[1]) {
                return false;
            }
        }
        let [own, theirs] = needs;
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
                let shares_a_place = !first.place.is_empty() && first.place == second.place;
                agree(&first.gists, &second.gists)
                    && (first.shares_a_pass(second) || shares_a_place)
                    && first.stale_pass.is_some() == second.stale_pass.is_some()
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
            // The first release stored no cause, and wrote `PLAIN` only in a group that had no pass.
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
        if cause.stale_pass.is_some() {
            return [&self.signature.target]
                .into_iter()
                .chain(cause.passes.first())
                .cloned()
                .collect();
        }
        // Which other messages a refusal's variations give differs from case to case.
        let symptom = match (cause.triggers.first(), self.signature.kind) {
            (Some(trigger), _) if self.is_reduced => trigger.clone(),
            (_, Kind::Invalid | Kind::Rejected) => gist(&self.signature),
            _ => cause.gists.first().cloned().unwrap_or_default(),
        };
        let needs = match &cause.rewrite {
            Some(it) => Vec::from_iter(it.opcodes.first().into_iter().chain(&it.structure)),
            None => group.filter(|part| !cause.passes.contains(without_argument(part))).collect(),
        };
        let parts = cause.passes.first().into_iter().chain(&cause.inner_pass).chain(needs).cloned();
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
    use crate::finding::Rewrite;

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
    fn passes_that_crash_in_one_place_share_a_bug() {
        let crash = |function, pass| {
            let stack = format!("\nbacktrace:\n#0 {function} (cc+0x1)");
            bug("crash:cc:cc:SIGSEGV", &stack, pass, "")
        };
        assert!(crash("subscripts", "fuse").is(&crash("subscripts", "split")));
        assert!(!crash("subscripts", "fuse").is(&crash("liveness", "split")));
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

    #[test]
    fn wrong_results_of_a_spirv_optimizer_are_told_apart_by_what_it_rewrites() {
        let wrong = |group, opcodes, structure| {
            let mut bug = bug("miscompile:cc:cc:wrong result", "", "fold", group);
            let rewrite = Rewrite { opcodes: set(opcodes), structure: set(structure) };
            bug.cause.as_mut().unwrap().rewrite = Some(rewrite);
            bug
        };
        let first = wrong("fold select", "OpVectorShuffle", "");
        assert!(first.is(&wrong("fold not switch", "OpVectorShuffle", "switch")));
        assert!(!first.is(&wrong("fold select", "OpSelect", "")));
        // A finding of the first release has only its group to go by.
        assert!(!first.is(&Bug { cause: None, ..wrong("fold convert equality", "", "") }));
    }

    #[test]
    fn a_trigger_counts_only_for_a_reduced_program() {
        let [first, second] =
            ["rejected:cc:cc:no such conversion", "crash:cc:cc:unreachable"].map(|signature| {
                let mut bug = bug(signature, "", "", "");
                bug.cause.as_mut().unwrap().triggers = set("frexp");
                bug
            });
        assert!(first.is(&second) && !first.is(&Bug { is_reduced: false, ..second }));
    }

    #[test]
    fn a_stale_pass_hides_no_bug_of_the_pass_that_trips_over_it() {
        let own = bug("invalid:cc:cc:no such block", "", "peel", "");
        let mut stale = own.clone();
        stale.cause.as_mut().unwrap().stale_pass = Some("renumber".into());
        assert!(!stale.is(&own) && !stale.may_explain(&own));
    }
}
