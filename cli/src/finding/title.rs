//! One line that says who is at fault, and what they do.

use shadersmith::check::Kind;
use shadersmith_harness::site;

use super::{Group, Record};

/// What nearly every case or module holds, and so would only make a title longer.
const COMMON: [&str; 4] = [Group::PLAIN, "OpLabel", "OpBranch", "OpReturn"];

impl Record {
    /// Its title, with each name and message from a compiler passed through `quote`.
    pub fn title(&self, quote: impl Fn(&str) -> String) -> String {
        let Self { signature, kind, pass, .. } = self;
        let mut who = quote(&signature.target);
        if let Some(device) = self.device() {
            who += &format!(" on {}", quote(device));
        }
        if let Some(pass) = pass.as_ref().filter(|&pass| *pass != signature.target) {
            who += &format!(": {}", quote(pass));
        }
        let cause = self.cause.as_ref();
        if let Some(stale) = cause.and_then(|cause| cause.stale_pass.as_ref()) {
            who += &format!(" after {}", quote(stale));
        }
        let sets = match cause.and_then(|cause| cause.rewrite.as_ref()) {
            // If many operations fail alike, none of them is what the bug is about.
            Some(rewrite) if rewrite.opcodes.len() > 2 => vec![&rewrite.structure],
            Some(rewrite) => vec![&rewrite.opcodes, &rewrite.structure],
            None => self.group.iter().map(|group| &group.0).collect(),
        };
        let parts = Vec::from_iter(sets.into_iter().flatten().filter(|_| !self.cut_short));
        // `atomic` adds nothing to `atomic add`.
        let is_implied = |part: &str| parts.iter().any(|it| it.starts_with(&format!("{part} ")));
        let needs = parts
            .iter()
            .filter(|part| !self.passes.contains(part) && !COMMON.contains(&part.as_str()))
            .filter(|part| !is_implied(part))
            .map(|part| quote(part));
        let needs = match Vec::from_iter(needs).join(", ") {
            none if none.is_empty() => none,
            needs => format!(" with {needs}"),
        };
        let symptom = quote(&signature.symptom);
        match (kind, site(&self.detail).first()) {
            (Kind::Miscompile, _) => format!("{who} gives a wrong result{needs}"),
            (Kind::Hang, _) => format!("{who} does not finish{needs}"),
            (Kind::Crash, Some(place)) => format!("{who} crashes in {}: {symptom}", quote(place)),
            (Kind::Crash, None) => format!("{who} crashes{needs}: {symptom}"),
            (Kind::Invalid, _) => format!("{who} writes an invalid program: {symptom}"),
            (Kind::Rejected, _) => format!("{who} refuses a valid program{needs}: {symptom}"),
            (Kind::UnsoundValidator, _) => format!("{who} accepts an invalid program: {symptom}"),
        }
    }
}
