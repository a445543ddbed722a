//! Reducing with shadersmith's own checks as the test.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use shadersmith::Case;
use shadersmith::check::Signature;
use shadersmith::text::{self, Document};
use shadersmith_harness::process;

use super::Args;
use super::destination::Destination;
use crate::commands::{Status, complain};
use crate::console::{Meter, counted, interrupt, printable, remark, say};
use crate::files::{Format, output};
use crate::finding::{self, Store};
use crate::triage::{Failing, Polish, Replayed, Triage};
use crate::worker::{self, Selection};

const NO_LONGER_FAILS: &str = "the case failed at first, but did not fail again";

pub(super) fn run(args: &Args) -> Result<Status> {
    let selection = args.selection();
    let mut triage = Triage::new(args.jobs.count(), args.budget());
    let files = finding::cases(&args.input)?;
    let output = args.output.as_deref();
    for file in &files {
        output::ensure_distinct(finding::with_its_finding(file)?, output)?;
    }
    let is_one_case = args.input.is_file() || finding::is_finding(&args.input);
    let names_case = Format::for_output(output, None)?.is_some();
    if names_case || (is_one_case && !output.is_some_and(output::names_folder)) {
        let (groups, status) = sort_by_signature(&mut triage, &selection, &files)?;
        let ways = groups.len();
        ensure!(ways == 1, "the cases fail in {ways} different ways; give a folder as the output");
        to_file(
            &mut triage,
            groups.into_values().flatten().next().expect("no group is empty"),
            output,
        )
        .map(|reduced| reduced.max(status))
    } else {
        let folder = output.unwrap_or(Path::new("findings"));
        ensure_not_filed(&files, folder)?;
        let (groups, status) = sort_by_signature(&mut triage, &selection, &files)?;
        Ok(to_findings(&mut triage, groups, &Store::create(folder)?)?.max(status))
    }
}

/// Refuses an output folder that is or holds an input finding. The result would only be counted as
/// a repeat of that finding.
fn ensure_not_filed(files: &[PathBuf], folder: &Path) -> Result<()> {
    for finding in
        files.iter().filter_map(|file| file.parent()).filter(|at| finding::is_finding(at))
    {
        let is_folder = |path: &Path| same_file::is_same_file(path, folder).unwrap_or(false);
        ensure!(
            !is_folder(finding) && !is_folder(&finding.join("..")),
            "the output holds the input, {}; name another folder with -o",
            finding.display()
        );
    }
    Ok(())
}

/// An input that was checked, and has no failure to reduce.
#[derive(Debug, thiserror::Error)]
#[error("{0}. Does it need --plant or --target?")]
struct DoesNotFail(String);

fn failure(triage: &mut Triage, selection: &Selection, path: &Path) -> Result<Failing> {
    let name = path.display();
    ensure!(
        Format::of_path(path) != Some(Format::Spv),
        "{name} is a SPIR-V module, which is reduced on its own"
    );
    match triage.replay(selection, path)? {
        Replayed::Failed(failing, _) => Ok(*failing),
        Replayed::Passed(_) => bail!(DoesNotFail(format!("{name} does not fail"))),
        Replayed::PassedAsBytes => bail!(DoesNotFail(format!(
            "{name} is not .shir text, and does not fail as a fuzzer's input"
        ))),
        Replayed::Skipped(reason) => bail!("{name} was skipped: {reason}"),
        Replayed::FailedAsText(failure) => {
            bail!("{name} fails as text, which `cargo fuzz tmin` reduces: {failure}")
        }
    }
}

/// The cases that fail with each signature, smallest first, and whether every file could be checked.
fn sort_by_signature(
    triage: &mut Triage,
    selection: &Selection,
    files: &[PathBuf],
) -> Result<(BTreeMap<Signature, Vec<Failing>>, Status)> {
    let mut status = Status::Clean;
    let mut groups = BTreeMap::<Signature, Vec<Failing>>::new();
    for (index, path) in (0..).zip(files).take_while(|_| !process::is_stopped()) {
        match failure(triage, selection, path) {
            Ok(failing) => {
                let signature = failing.failure.signature.clone();
                groups.entry(signature).or_default().push(Failing { index, ..failing });
            }
            Err(error) if files.len() == 1 => return Err(error),
            Err(error) => {
                complain(&error);
                if !error.is::<DoesNotFail>() {
                    status = Status::Unchecked;
                }
            }
        }
    }
    ensure!(!groups.is_empty(), "no case fails, so there is nothing to reduce");
    for alike in groups.values_mut() {
        alike.sort_by_key(|failing| failing.case.module.instruction_count());
    }
    Ok((groups, status))
}

fn to_file(triage: &mut Triage, failing: Failing, output: Option<&Path>) -> Result<Status> {
    let format = output.and_then(Format::of_path).unwrap_or(Format::Shir);
    let destination = Destination::new(output, |old| {
        // Only a case can be read back and checked.
        if format != Format::Shir {
            return None;
        }
        let Ok(Ok((old, _))) = text::decode(old).map(|source| Document::parse(&source)) else {
            return Some(false);
        };
        Some(triage.revisit(&failing.setup, &old, &failing.failure.signature).ok()?.is_some())
    });
    let (name, meter) = (triage.worker(&failing.setup)?.name(), Meter::spinner());
    // Only a case can be reduced further, so no other format is saved along the way.
    let save = |case: &Case| {
        meter.status(&counted(case.module.instruction_count(), "instruction"));
        if format != Format::Shir {
            return Ok(());
        }
        destination.save_progress(worker::document(case.clone(), &name).to_string().as_bytes())
    };
    save(&failing.case)?;
    // Errors in saving progress are ignored from here on: saving the result reports them.
    let polish = if format == Format::Shir { Polish::None } else { Polish::Reduce };
    let finding =
        triage.write_up(failing, polish, &mut |case| _ = save(case))?.context(NO_LONGER_FAILS)?;
    drop(meter);
    let (reduced, _) = Document::parse(&finding.reduced())?;
    let bytes = match finding.attachment(&format!("reduced.{format}")) {
        Some(bytes) => Ok(bytes.to_vec()),
        None => format.render(&reduced, &format.profile()),
    };
    // The reduction took time, so it is shown even if it cannot be saved.
    Format::ensure_stage(output, reduced.case.module.stage)
        .and_then(|()| destination.save_result(&bytes?, !finding.record.cut_short))
        .inspect_err(|_| remark!("{reduced}"))?;
    remark!("{}: {}", finding.record.signature, finding.record.reduction());
    Ok(Status::Clean)
}

fn to_findings(
    triage: &mut Triage,
    groups: BTreeMap<Signature, Vec<Failing>>,
    store: &Store,
) -> Result<Status> {
    let mut status = Status::Clean;
    for (signature, alike) in groups {
        // An outside compiler's signature may hide several bugs, so every case of it is reduced.
        let is_outside = alike[0].setup.subject.is_outside();
        let (reductions, count) = if is_outside { (alike.len(), 1) } else { (1, alike.len()) };
        let signature = printable(&signature.to_string());
        for (number, failing) in alike.into_iter().take(reductions).enumerate() {
            if number > 0 && interrupt::signal().is_some() {
                break;
            }
            let setup = failing.setup.clone();
            let Some(mut finding) = triage.write_up(failing, Polish::Reduce, &mut |_| {})? else {
                remark!("{signature}: {NO_LONGER_FAILS}");
                status = Status::Unchecked;
                continue;
            };
            finding.record.count = count as u64;
            let stored = store.add(&finding, |old| triage.still_fails(&setup, old))?;
            let (count, reduction) = (counted(count, "case"), stored.record.reduction());
            say!("{signature}\n  {count}, {reduction}\n  {}", stored.folder.display())?;
        }
    }
    Ok(status)
}
