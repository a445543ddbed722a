//! The verdict on a compiler or driver that crashed, hung or refused a program.

use std::process::ExitStatus;

use shadersmith::check::{Failure, Kind, Signature};

use super::Target;
use super::file::Pattern;
use crate::message;

/// The outcome of one attempt at one case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Nothing went wrong.
    Pass,
    /// The case says nothing about the compiler, for this reason. Campaigns count skips by reason.
    Skipped(String),
    /// A compiler is at fault; or, if the signature has a [`phase`](Signature::phase), we are.
    Fail(Failure),
}

/// In each of these, `step` is the step that the signature blames, and `who` is what the detail
/// calls the program that failed.
impl Target {
    pub(crate) fn failure(
        &self,
        kind: Kind,
        step: Option<&str>,
        symptom: &str,
        detail: &str,
    ) -> Failure {
        let (target, pass) = (self.name.clone(), step.map(Into::into));
        let signature = Signature { kind, target, pass, symptom: symptom.into() };
        Failure { signature, detail: message::excerpt(detail) }
    }

    pub(crate) fn wrong_result(&self, difference: &str) -> Verdict {
        Verdict::Fail(self.failure(Kind::Miscompile, None, "wrong result", difference))
    }

    pub(crate) fn hang(&self, step: Option<&str>, who: &str) -> Verdict {
        let limit = humantime::format_duration(self.conditions.timeout);
        let detail = format!("{who} did not finish within {limit}");
        Verdict::Fail(self.failure(Kind::Hang, step, "time limit", &detail))
    }

    pub(crate) fn crash(
        &self,
        step: Option<&str>,
        who: &str,
        status: ExitStatus,
        printed: &str,
    ) -> Verdict {
        let symptom = message::crash(status, printed).unwrap_or(status.to_string());
        let ending = if status.success() { String::new() } else { format!(" ({status})") };
        let detail = format!("{who} crashed{ending}\n{printed}");
        let failure = self.failure(Kind::Crash, step, &symptom, &detail);
        self.unless_ignored(failure, &message::crash_message(&symptom, printed))
    }

    pub(crate) fn refusal(
        &self,
        kind: Kind,
        step: Option<&str>,
        headline: &str,
        printed: &str,
    ) -> Verdict {
        let detail = format!("{headline}\n{printed}");
        let failure = self.failure(kind, step, &message::refusal(printed), &detail);
        self.unless_ignored(failure, &message::refusal_message(printed))
    }

    /// The verdict on a compiler that says that its own validator has failed, though it carries on.
    pub(crate) fn alarm(&self, step: Option<&str>, who: &str, printed: &str) -> Option<Verdict> {
        let found = self.alarms.iter().find_map(|Pattern(pattern)| pattern.captures(printed))?;
        let (whole, line) = (found.get_match(), found.get(1).unwrap_or(found.get_match()).as_str());
        let detail = format!("{who} fails its own validation\n{}", &printed[whole.start()..]);
        let failure = self.failure(Kind::Invalid, step, &message::symptom(line), &detail);
        Some(self.unless_ignored(failure, &[line]))
    }

    /// A failure is skipped only if `ignore` matches its own message.
    fn unless_ignored(&self, failure: Failure, message: &[&str]) -> Verdict {
        let is_ignored = |line: &&&str| self.ignore.iter().any(|pattern| pattern.is_match(line));
        match message.iter().find(is_ignored) {
            Some(line) => Verdict::Skipped(format!("ignored: {}", message::symptom(line))),
            None => Verdict::Fail(failure),
        }
    }
}
