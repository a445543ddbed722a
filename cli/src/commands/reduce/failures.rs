//! Reducing with shadersmith's own checks as the test.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use shadersmith::check::Signature;
use shadersmith::{Case, text};

use super::Args;
use crate::commands::{Status, complain};
use crate::finding::{self, Group, Store};
use crate::meter::Meter;
use crate::output::{self, Format, counted, printable, remark, say};
use crate::shrink::Failing;
use crate::subject::Setup;
use crate::trial::{Trial, Trials};
use crate::{input, interrupt};

pub(super) fn run(args: &Args) -> Result<Status> {
    interrupt::listen()?;
    let mut trials =
        Trials::new(&args.target, args.plant.fault(), args.jobs.count(), args.budget());
    let files = input::collect_all(std::slice::from_ref(&args.input))?;
    let output = args.output.as_deref();
    let is_one_case = args.input.is_file() || args.input.join(finding::RECORD).exists();
    let names_case = output.and_then(Format::of_path).is_some();
    match names_case || (is_one_case && !output.is_some_and(output::names_folder)) {
        true => to_file(args, &mut trials, &files),
        false => to_findings(&mut trials, &files, output.unwrap_or(Path::new("findings"))),
    }
}

/// The cases that fail alike, smallest first.
type Alike = Vec<(Box<Failing>, Setup)>;

fn failure(trials: &mut Trials<'_>, path: &Path) -> Result<(Box<Failing>, Setup)> {
    let name = path.display();
    match trials.run(path)? {
        Trial::Failed(failing, setup) => Ok((failing, setup)),
        Trial::Passed { .. } => bail!("{name} does not fail. Does it need --plant or --target?"),
        Trial::PassedAsBytes => bail!(
            "{name} is not .shir text, and does not fail as a fuzzer's input. Does it need --plant?"
        ),
        Trial::Skipped(reason) => bail!("{name} was skipped: {reason}"),
        Trial::FailedAsText(failure) => {
            bail!("{name} fails as text, which `cargo fuzz tmin` reduces: {failure}")
        }
    }
}

fn sort_by_signature(
    trials: &mut Trials<'_>,
    files: &[PathBuf],
) -> Result<BTreeMap<Signature, Alike>> {
    let mut groups = BTreeMap::<Signature, Alike>::new();
    for (index, path) in (0..).zip(files).take_while(|_| !interrupt::requested()) {
        match failure(trials, path) {
            Ok((mut failing, setup)) => {
                failing.index = index;
                groups.entry(failing.failure.signature.clone()).or_default().push((failing, setup));
            }
            Err(error) if files.len() == 1 => return Err(error),
            Err(error) => _ = complain(&error),
        }
    }
    if groups.is_empty() {
        bail!("no case fails, so there is nothing to reduce");
    }
    groups.values_mut().for_each(|alike| {
        alike.sort_by_key(|(failing, _)| failing.case.module.instruction_count())
    });
    Ok(groups)
}

fn to_file(args: &Args, trials: &mut Trials<'_>, files: &[PathBuf]) -> Result<Status> {
    let (output, original) = (args.output.as_deref(), args.input.join(finding::ORIGINAL));
    files.iter().chain([&original]).try_for_each(|file| output::ensure_distinct(file, output))?;
    let groups = sort_by_signature(trials, files)?;
    if groups.len() > 1 {
        bail!("the cases fail in {} different ways; give a folder as the output", groups.len());
    }
    let (failing, setup) = groups.into_values().flatten().next().expect("no group is empty");
    let format = output.and_then(Format::of_path).unwrap_or(Format::Shir);
    let meter = Meter::spinner();
    // Only a case can be reduced further, so no other format is saved along the way.
    let save = |case: &Case| {
        meter.status(&counted(case.module.instruction_count(), "instruction"));
        if format == Format::Shir {
            args.save_progress(text::print(case).as_bytes())
        } else {
            Ok(())
        }
    };
    save(&failing.case)?;
    // If a later save fails, so will the last, which says why.
    let dossier = trials.shrinker(&setup)?.write_up(*failing, &mut |case| _ = save(case))?;
    drop(meter);
    let bytes = match dossier.file(&format!("reduced.{format}")) {
        Some(bytes) => bytes.to_vec(),
        None => format.render(&text::parse(&dossier.reduced())?, &format.profile())?,
    };
    // The reduction took time, so it is shown even if it cannot be saved.
    output::write(output, &bytes).inspect_err(|_| remark!("{}", dossier.reduced()))?;
    let finding = &dossier.finding;
    let (from, to) = (finding.original_instructions, finding.instructions);
    remark!("{}: reduced from {from} instructions to {to}", finding.signature);
    Ok(Status::Clean)
}

fn to_findings(trials: &mut Trials<'_>, files: &[PathBuf], folder: &Path) -> Result<Status> {
    let groups = sort_by_signature(trials, files)?;
    let store = Store::create(folder)?;
    for (signature, alike) in groups {
        // Where a signature may hide several bugs, every case is reduced.
        let (reductions, count) =
            if Group::applies_to(&signature) { (alike.len(), 1) } else { (1, alike.len()) };
        for (failing, setup) in alike.into_iter().take(reductions) {
            let shrinker = trials.shrinker(&setup)?;
            let mut dossier = shrinker.write_up(*failing, &mut |_| {})?;
            dossier.finding.count = count as u64;
            let (path, finding) = store.add(&dossier, |at, old| shrinker.still_shows(at, old))?;
            let (signature, size) = (printable(&signature.to_string()), finding.instructions);
            let (count, size) = (counted(count, "case"), counted(size, "instruction"));
            say!("{signature}\n  {count}, reduced to {size}\n  {}", path.display())?;
        }
    }
    Ok(Status::Clean)
}
