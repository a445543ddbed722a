//! Following a failure back to where it begins, by which one bug is told from another.

use shadersmith::check::{Failure, Kind};

use super::{Sample, Session};
use crate::backtrace::Tracer;
use crate::{Result, Verdict, message, retrying};

/// How often a cure must work, so that a flaky failure does not seem cured by chance.
const CURES: usize = 4;
/// More passes than this that fail alike share no code. They all show a mistake that came before them.
const MOST_ALIKE: usize = 16;

impl Session {
    /// Does some work, in which the detail of each crash ends with a backtrace. That needs Linux, glibc,
    /// and a compiler that is linked dynamically.
    pub fn tracing<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Result<T> {
        if self.tracer.is_none() {
            self.tracer = Tracer::new()?;
        }
        let variables = self.tracer.as_ref().map(|it| it.variables(&self.target.conditions.env));
        Ok(self.with_env(variables.into_iter().flatten(), work))
    }

    /// Finds how many of a failing sample's passes it takes to fail, and how it fails then. Gives those
    /// passes, with groups spelled out, so that the last of them is the guilty one. A crash gets its
    /// backtrace.
    ///
    /// A pass often crashes on what an earlier one has broken. With `may_differ`, the result is then
    /// the earlier pass's failure. Without it, the signature stays the same.
    pub fn origin(
        &mut self,
        sample: Sample<'_>,
        failure: &Failure,
        may_differ: bool,
    ) -> Result<(Vec<String>, Failure)> {
        let is_like = |other: &Failure| {
            // A list that is cut between an option and its argument is refused, which is no bug.
            let is_fault =
                matches!(other.signature.kind, Kind::Crash | Kind::Invalid | Kind::Miscompile);
            other.signature == failure.signature
                || (may_differ && is_fault && other.signature.target == failure.signature.target)
        };
        let all = self.target.expand_passes(sample.passes);
        let mut best = (sample.passes.to_vec(), failure.clone());
        // It does not fail with `fewest - 1` passes, and does with `most`. A group may stand for other
        // passes in this release of the compiler, so the whole of its list must be tried too.
        let (mut fewest, mut most) = (0, all.len() + usize::from(all != sample.passes));
        while fewest < most {
            let middle = fewest.midpoint(most);
            match self.probe(sample.with_passes(&all[..middle]))?.filter(is_like) {
                Some(earlier) => (most, best) = (middle, (all[..middle].into(), earlier)),
                None => fewest = middle + 1,
            }
        }
        let (passes, failure) = best;
        let failure = self.with_backtrace(sample.with_passes(&passes), failure)?;
        Ok((passes, failure))
    }

    /// The passes of the target that, in place of a sample's pass at `index`, give the same failure. Passes
    /// share code, such as a constant folder, and with it their bugs.
    pub fn alike_passes(
        &mut self,
        sample: Sample<'_>,
        index: usize,
        failure: &Failure,
    ) -> Result<Vec<(String, Failure)>> {
        let mut alike = Vec::new();
        let guilty = &sample.passes[index];
        let essence = |failure: &Failure| match (
            failure.signature.kind,
            crate::site(&failure.detail).first(),
        ) {
            (Kind::Miscompile, _) => message::wrong_result(failure).into(),
            (Kind::Crash, Some(&innermost)) => innermost.into(),
            _ => message::gist(failure),
        };
        for pass in self.target.passes.singles().into_iter().filter(|pass| pass != guilty) {
            let mut passes = sample.passes.to_vec();
            passes[index].clone_from(&pass);
            let sample = sample.with_passes(&passes);
            let other = self.probe(sample)?;
            if let Some(other) = other.filter(|it| it.signature.kind == failure.signature.kind) {
                let other = self.with_backtrace(sample, other)?;
                alike.extend((essence(&other) == essence(failure)).then_some((pass, other)));
            }
        }
        Ok(if alike.len() > MOST_ALIKE { Vec::new() } else { alike })
    }

    /// The index of the pass after which a failure is cured by starting the compiler afresh, on that pass's output.
    /// Such a pass has left something wrong in the compiler's memory, as a rule an analysis that is out
    /// of date, and any later pass may be the one that trips over it.
    pub fn stale_pass(&mut self, sample: Sample<'_>) -> Result<Option<usize>> {
        let passes = sample.passes;
        if passes.len() < 2 {
            return Ok(None);
        }
        let outputs =
            (0..passes.len()).map(|count| self.transformed(sample.with_passes(&passes[..count])));
        let outputs = outputs.collect::<Result<Vec<_>>>()?;
        // What changes nothing may be an option, which the fresh start must be given too.
        let is_idle = |index: usize| outputs[index] == outputs[index + 1];
        for index in (0..passes.len() - 1).rev().filter(|&index| !is_idle(index)) {
            let Some(output) = &outputs[index + 1] else { continue };
            let rest = (0..passes.len()).filter(|&other| other > index || is_idle(other));
            let rest = Vec::from_iter(rest.map(|other| passes[other].clone()));
            let resumed = sample.written_as(self.target.language, output).with_passes(&rest);
            let verdicts = (0..CURES).map(|_| self.hurried(|session| session.check(resumed)));
            if verdicts.collect::<Result<Vec<_>>>()?.iter().all(|it| *it == Verdict::Pass) {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// What the first step makes of a sample, if it reads and writes SPIR-V as an optimizer does.
    pub(super) fn transformed(&self, sample: Sample<'_>) -> Result<Option<Vec<u8>>> {
        let language = self.target.language;
        let Some(ours) = sample.emit(language, &self.profile).ok().filter(|_| language.is_spirv())
        else {
            return Ok(None);
        };
        let first = retrying(|| self.target.compile(sample, &ours))?.written.into_iter().next();
        Ok(first.filter(|first| first.is_spirv).map(|first| first.bytes))
    }

    /// The same failure with a backtrace, if it is a crash and one can be had.
    pub fn with_backtrace(&mut self, sample: Sample<'_>, failure: Failure) -> Result<Failure> {
        if failure.signature.kind != Kind::Crash {
            return Ok(failure);
        }
        Ok(match self.tracing(|session| session.check(sample))?? {
            Verdict::Fail(traced) if traced.signature == failure.signature => traced,
            _ => failure,
        })
    }

    /// How a variation of a failing sample fails. It gets a tenth of the time limit, since it may hang.
    pub fn probe(&mut self, sample: Sample<'_>) -> Result<Option<Failure>> {
        Ok(match self.hurried(|session| session.check(sample))? {
            Verdict::Fail(failure) => Some(failure),
            Verdict::Pass | Verdict::Skipped(_) => None,
        })
    }
}
