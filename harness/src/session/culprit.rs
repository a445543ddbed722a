//! Naming the pass at which a failure begins, with the program on each side of it.

use serde::{Deserialize, Serialize};
use shadersmith::check::{Kind, Signature};

use super::{Sample, Session};
use crate::target::Compiled;
use crate::{Result, Verdict, retrying};

/// The pass or step at which wrong code or invalid output begins.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Culprit {
    /// Its name.
    pub name: String,
    /// How that is known, as a sentence.
    pub reason: String,
    /// For a pass, the program just before it and just after it, as files by name.
    pub before_and_after: Option<[(String, Vec<u8>); 2]>,
}

impl Culprit {
    fn of_pass(name: &str, reason: String, extension: &str, [before, after]: [Vec<u8>; 2]) -> Self {
        let files =
            [(format!("before.{extension}"), before), (format!("after.{extension}"), after)];
        Self { name: name.into(), reason, before_and_after: Some(files) }
    }
}

impl Session {
    /// Finds the step or pass at which a sample's failure begins. `None` if nothing more precise than
    /// the step in its signature can be blamed.
    pub fn culprit(
        &mut self,
        sample: Sample<'_>,
        signature: &Signature,
    ) -> Result<Option<Culprit>> {
        retrying(|| match signature.kind {
            Kind::Miscompile => {
                if let Some(step) = self.guilty_later_step(sample)? {
                    return Ok(Some(step));
                }
                match self.guilty_pass(sample, signature.kind)? {
                    None => self.guilty_inner_pass(sample),
                    pass => Ok(pass),
                }
            }
            Kind::Invalid => self.guilty_pass(sample, signature.kind),
            Kind::Crash | Kind::Rejected | Kind::Hang | Kind::UnsoundValidator => Ok(None),
        })
    }

    /// Looks for a later step that miscompiles the program even when shadersmith writes that step's
    /// input itself. Source text between two steps cannot be run, but this shows that the earlier
    /// steps are not needed for the bug.
    fn guilty_later_step(&mut self, sample: Sample<'_>) -> Result<Option<Culprit>> {
        for (name, tail) in self.target.clone().tails() {
            let Ok(ours) = sample.emit(tail.language, &self.profile) else { continue };
            let Compiled { written, stop: None, .. } = tail.compile(sample, &ours)? else {
                continue;
            };
            let program = written.last().map_or(&ours, |last| &last.bytes);
            if let Verdict::Fail(failure) = self.compare(sample, program, tail.bindings)?
                && failure.signature.kind == Kind::Miscompile
            {
                let reason = format!("{name} gets it wrong without the steps before it too.");
                return Ok(Some(Culprit { name: name.into(), reason, before_and_after: None }));
            }
        }
        Ok(None)
    }

    /// Compiles with no pass, then one, then two, until there is a failure of this kind. A later pass
    /// can hide an earlier one's mistake, so bisecting could miss the first.
    fn guilty_pass(&mut self, sample: Sample<'_>, kind: Kind) -> Result<Option<Culprit>> {
        let passes = self.target.expand_passes(sample.passes);
        let Ok(ours) = sample.emit(self.target.language, &self.profile) else { return Ok(None) };
        let mut before = None;
        for count in (0..=passes.len()).filter(|_| !passes.is_empty()) {
            let Compiled { mut written, stop, .. } =
                self.target.compile(sample.with_passes(&passes[..count]), &ours)?;
            let Some(after) = written.pop() else {
                before = None;
                continue;
            };
            let verdict = match stop {
                None if kind == Kind::Invalid => Verdict::Pass,
                None => self.compare(sample, &after.bytes, self.target.bindings)?,
                Some(verdict) => verdict,
            };
            let failure = match verdict {
                Verdict::Fail(failure) if failure.signature.kind == kind => failure,
                other => {
                    before = (other == Verdict::Pass).then_some(after.bytes);
                    continue;
                }
            };
            return Ok(before.map(|before| {
                let (name, total) = (&passes[count - 1], passes.len());
                let sound =
                    if kind == Kind::Invalid { "output is valid" } else { "result is right" };
                let mut reason = format!("The {sound} before {name}, pass {count} of {total}.");
                // After the last pass, the difference is the one that the failure itself gives.
                if count < total && kind == Kind::Miscompile {
                    reason += &format!(" After it, {}", failure.detail);
                }
                let extension = after.name.rsplit('.').next().unwrap_or_default();
                Culprit::of_pass(name, reason, extension, [before, after.bytes])
            }));
        }
        Ok(None)
    }

    /// Uses the target's `[switches]` to skip each pass that changes the program, and names one without
    /// which the result is right.
    ///
    /// The passes are skipped one at a time. Bisecting would skip many at once, and a driver cannot do
    /// without those that lower the program. Skipping a pass that only prepares the ground for the
    /// guilty one cures the failure too, so the pass that first acts latest is named.
    fn guilty_inner_pass(&mut self, sample: Sample<'_>) -> Result<Option<Culprit>> {
        let (Some(switches), Some(stage)) = (self.target.switches.clone(), sample.stage()) else {
            return Ok(None);
        };
        self.with_env(switches.printing(stage), |session| session.check(sample))?;
        let printed = std::mem::take(&mut self.printed);
        let (changes, mut tried, mut cures) = (switches.changes(&printed), Vec::new(), Vec::new());
        for change in &changes {
            if tried.contains(&change.pass) {
                continue;
            }
            tried.push(change.pass);
            let skip = [(switches.skip.clone(), change.pass.into())];
            if self.with_env(skip, |session| session.hurried(|it| it.check(sample)))?
                == Verdict::Pass
            {
                cures.push(change);
            }
        }
        let Some((guilty, others)) = cures.split_last() else { return Ok(None) };
        let mut reason = format!("The result is right with {}={}.", switches.skip, guilty.pass);
        if !others.is_empty() {
            let names = Vec::from_iter(others.iter().map(|change| change.pass));
            reason += &format!(" Skipping one of these also cures it: {}.", names.join(", "));
        }
        let runs = changes.iter().filter(|change| change.pass == guilty.pass).count();
        if runs > 1 {
            reason +=
                &format!(" The pass changes the program {runs} times, and the first is shown.");
        }
        let sides = [guilty.before, guilty.after].map(Vec::from);
        Ok(Some(Culprit::of_pass(guilty.pass, reason, &switches.extension, sides)))
    }
}
