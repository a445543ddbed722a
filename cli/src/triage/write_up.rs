//! Making a finding of a case that fails.

use anyhow::Result;
use shadersmith::Case;
use shadersmith::check::Phase;
use shadersmith::ir::Profile;
use shadersmith_harness::Target;
use shadersmith_harness::export::Suite;

use super::reduce::{OnBetter, Progress};
use super::{Failing, Triage, replay_command};
use crate::console::{interrupt, remark};
use crate::finding::{self, Bug, Finding, Group, Record};
use crate::worker::{self, Certainty, Subject, Worker};

/// A case that has been reduced as far as it will be.
pub struct Reduction {
    pub original: Failing,
    pub best: Failing,
    pub bug: Bug,
}

/// How far to go with the program that a finding shows in an outside compiler's language.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Polish {
    /// It is the reduced case, as it is emitted.
    None,
    /// It is reduced further in that language.
    Reduce,
}

impl Triage {
    /// Reduces a case and describes it. There is no finding unless its case has just failed again.
    pub fn write_up(
        &mut self,
        failing: Failing,
        polish: Polish,
        on_better: OnBetter<'_>,
    ) -> Result<Option<Finding>> {
        let reduction = self.reduction(failing, on_better)?;
        reduction.map(|reduction| self.describe(reduction, polish)).transpose()
    }

    /// Reduces a case, and learns what its bug needs. `None` unless it has just failed again.
    ///
    /// After a signal or an error nothing more can be run, so a failure that was already confirmed
    /// gives the smallest case so far, and is marked as not reduced.
    pub fn reduction(
        &mut self,
        mut original: Failing,
        on_better: OnBetter<'_>,
    ) -> Result<Option<Reduction>> {
        let mut progress = Progress::new(original.clone());
        let mut bug = None;
        let mut work = || {
            if original.certainty == Certainty::Unconfirmed {
                let Some(confirmed) = self.retry(&original, &original.case)? else {
                    return Ok(false);
                };
                original = confirmed;
            }
            original = self.on_blamed_driver(&original)?.unwrap_or(original.clone());
            progress.best = original.clone();
            let is_traced = original.is_outside() && self.has_time();
            if is_traced {
                self.trace_case(&mut progress.best, false)?;
            }
            if self.reduce(&mut progress, on_better)? {
            } else if let Some(again) = self.retry(&progress.best, &progress.best.case)? {
                progress.best = again;
            } else if let Some(again) = self.retry(&original, &original.case)? {
                progress = Progress::new(again);
                return Ok(true);
            } else {
                return Ok(false);
            }
            bug = is_traced.then(|| self.identify(&mut progress.best)).transpose()?;
            Ok(true)
        };
        match work() {
            Ok(true) => {}
            Ok(false) => return Ok(None),
            Err(error) if original.certainty == Certainty::Unconfirmed => return Err(error),
            Err(error) => {
                warn_unless_stopped(&error);
                progress.is_complete = false;
            }
        }
        let Progress { best, is_complete, neighbours } = progress;
        let mut bug = Bug { is_reduced: is_complete, ..bug.unwrap_or_else(|| as_it_is(&best)) };
        neighbours.add_to(&mut bug);
        Ok(Some(Reduction { original, best, bug }))
    }

    /// Learns what the bug of a reduced case needs, and gives a crash its backtrace.
    pub(super) fn identify(&mut self, failing: &mut Failing) -> Result<Bug> {
        let identify = |worker: &mut Worker| worker.identify(&failing.case, &failing.failure);
        let identified = self.experiment(&failing.setup, identify)?;
        let Some((bug, failure)) = identified else { return Ok(as_it_is(failing)) };
        failing.failure = failure;
        Ok(bug)
    }

    /// If a failure on a tool's target is blamed on the driver, tries the case on the driver's own
    /// preset, so that the bug can be reduced and reported without the tool.
    fn on_blamed_driver(&mut self, failing: &Failing) -> Result<Option<Failing>> {
        let blamed = &failing.failure.signature.target;
        if !Target::is_preset(blamed) || self.worker(&failing.setup)?.name() == *blamed {
            return Ok(None);
        }
        let setup = failing.setup.with(Subject::Outside(blamed.clone()));
        let case = Case { passes: Vec::new(), ..failing.case.clone() };
        self.retry(&Failing { setup, ..failing.clone() }, &case)
    }

    pub fn describe(&mut self, reduction: Reduction, polish: Polish) -> Result<Finding> {
        let Reduction { original, best, bug } = reduction;
        let Failing { case, setup, failure, certainty, index, .. } = &best;
        let worker = self.worker(setup)?;
        let text = |case: &Case| worker::document(case.clone(), &worker.name()).to_string().into();
        let mut finding = Finding {
            attachments: vec![
                (finding::ORIGINAL.into(), text(&original.case)),
                (finding::REDUCED.into(), text(case)),
            ],
            record: Record {
                first_case: *index,
                instructions: case.module.instruction_count(),
                original_instructions: original.case.module.instruction_count(),
                flaky: *certainty == Certainty::Flaky,
                versions: worker.greeting.versions.clone(),
                fault: setup.fault.clone(),
                commands: vec![replay_command(setup, finding::REDUCED)],
                ..Record::of_bug(bug, failure.detail.clone(), case.passes.clone())
            },
        };
        // If the failure is in shadersmith itself, other than in its runner, emitting the shader
        // could hit the same bug, so no shader is attached.
        let is_writable = matches!(failure.signature.phase(), None | Some(Phase::Runner));
        let mut evidence = None;
        if let Some(target) = worker.target.clone().filter(|_| is_writable) {
            let name = format!("reduced.{}", target.language.extension());
            let profile = Profile { features: worker.greeting.features, ..target.profile };
            let program = target.language.emit(case, &profile)?;
            finding.record.commands.extend(target.commands(
                Some(case.module.stage),
                &case.passes,
                &name,
            ));
            if let Some(suite) = Suite::of_target(&target) {
                finding.add_test(suite, suite.export(case, &profile));
            }
            finding.attach(name, program.clone());
            if polish == Polish::Reduce && !finding.record.cut_short && best.is_outside() {
                let polished = self.polish(&best, &target, &program, &mut finding);
                evidence = polished.inspect_err(warn_unless_stopped).ok().flatten();
            }
        }
        // Finding an outside compiler's guilty pass takes a run for each of its passes.
        if best.is_outside() && !self.has_time() {
            return Ok(finding);
        }
        match evidence.map_or_else(|| self.worker(setup)?.investigate(case, failure), Ok) {
            Ok(evidence) => finding.add_evidence(evidence),
            Err(error) => {
                warn_unless_stopped(&error);
                finding.record.cut_short = true;
            }
        }
        Ok(finding)
    }
}

/// What a reduced case shows of its bug with no experiment.
fn as_it_is(Failing { case, failure, .. }: &Failing) -> Bug {
    let signature = failure.signature.clone();
    Bug { group: Group::of(&signature, case), signature, cause: None, is_reduced: true }
}

fn warn_unless_stopped(error: &anyhow::Error) {
    if !interrupt::is_cause_of(error) {
        remark!("warning: the work on a finding was cut short: {error:#}");
    }
}
