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
use crate::finding::{self, Finding, Group, Record};
use crate::worker::{self, Certainty, Evidence, Subject};

impl Triage {
    /// Reduces a case and describes it. There is no finding unless its case has just failed again.
    ///
    /// After a signal or an error nothing more can be run, so a failure that was already confirmed is written up
    /// with the smallest case so far, and marked as cut short.
    pub fn write_up(
        &mut self,
        failing: Failing,
        on_better: OnBetter<'_>,
    ) -> Result<Option<Finding>> {
        let mut original = failing;
        let mut progress = Progress { best: original.clone(), is_complete: false };
        let mut work = || {
            if original.certainty == Certainty::Unconfirmed {
                let Some(confirmed) = self.retry(&original, &original.case)? else {
                    return Ok(false);
                };
                original = confirmed;
            }
            original = self.on_blamed_driver(&original)?.unwrap_or(original.clone());
            progress.best = original.clone();
            if self.reduce(&mut progress, on_better)? {
                return Ok(true);
            }
            if let Some(again) = self.retry(&progress.best, &progress.best.case)? {
                progress.best = again;
            } else if let Some(again) = self.retry(&original, &original.case)? {
                progress = Progress { best: again, is_complete: false };
            } else {
                return Ok(false);
            }
            Ok(true)
        };
        match work() {
            Ok(true) => {}
            Ok(false) => return Ok(None),
            Err(error) if original.certainty == Certainty::Unconfirmed => return Err(error),
            Err(error) => warn_unless_stopped(&error),
        }
        self.describe(&original, progress).map(Some)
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

    fn describe(&mut self, original: &Failing, progress: Progress) -> Result<Finding> {
        let Failing { case, setup, failure, certainty, index, .. } = progress.best;
        let signature = &failure.signature;
        let worker = self.worker(&setup)?;
        let text = |case: &Case| worker::document(case.clone(), &worker.name()).to_string().into();
        let mut attachments = vec![
            (finding::ORIGINAL.into(), text(&original.case)),
            (finding::REDUCED.into(), text(&case)),
        ];
        let mut commands = vec![replay_command(&setup, finding::REDUCED)];
        // If the failure is in shadersmith itself, other than in its runner, emitting the shader
        // could hit the same bug, so no shader is attached.
        let is_writable = matches!(signature.phase(), None | Some(Phase::Runner));
        let mut test = None;
        if let Some(target) = worker.target.as_ref().filter(|_| is_writable) {
            let name = format!("reduced.{}", target.language.extension());
            let profile = Profile { features: worker.greeting.features, ..target.profile };
            commands.extend(target.commands(Some(case.module.stage), &case.passes, &name));
            attachments.push((name, target.language.emit(&case, &profile)?));
            test = Suite::of_target(target).map(|suite| (suite, suite.export(&case, &profile)));
        }
        let evidence = worker.investigate(&case, signature).inspect_err(warn_unless_stopped).ok();
        let is_complete = progress.is_complete && evidence.is_some();
        let Evidence { attachments: more, culprit } = evidence.unwrap_or_default();
        attachments.extend(more);
        let mut record = Record {
            group: Group::of(signature, &case),
            first_case: index,
            instructions: case.module.instruction_count(),
            original_instructions: original.case.module.instruction_count(),
            cut_short: !is_complete,
            flaky: certainty == Certainty::Flaky,
            versions: worker.greeting.versions.clone(),
            fault: setup.fault.clone(),
            commands,
            ..Record::new(failure, case.passes)
        };
        attachments.extend(test.and_then(|(suite, test)| record.add_test(suite, test)));
        if let Some(culprit) = culprit {
            attachments.extend(record.blame(culprit));
        }
        Ok(Finding { record, attachments })
    }
}

fn warn_unless_stopped(error: &anyhow::Error) {
    if !interrupt::is_cause_of(error) {
        remark!("warning: the work on a finding was cut short: {error:#}");
    }
}
