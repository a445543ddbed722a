//! Reducing with shadersmith's own checks as the test.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use shadersmith::check::Signature;
use shadersmith::text;

use super::Args;
use crate::commands::{Status, complain};
use crate::finding::{self, Group, Store};
use crate::output::{self, Format, printable, say};
use crate::shrink::Failing;
use crate::subject::Setup;
use crate::trial::{Trial, Trials};
use crate::{input, interrupt};

pub(super) fn run(args: &Args) -> Result<Status> {
    interrupt::listen()?;
    let mut trials = Trials::new(&args.target, args.plant.fault(), args.jobs.count(), None);
    let files = input::collect_all(std::slice::from_ref(&args.input))?;
    let output = args.output.as_deref();
    let is_one_case = args.input.is_file() || args.input.join(finding::RECORD).exists();
    match output.filter(|path| Format::of_path(path).is_some()) {
        Some(file) => to_file(&mut trials, &files, Some(file)),
        None if is_one_case && !output.is_some_and(Path::is_dir) => {
            to_file(&mut trials, &files, output)
        }
        None => to_findings(&mut trials, &files, output.unwrap_or(Path::new("findings"))),
    }
}

/// The cases that fail alike, smallest first.
type Alike = Vec<(Box<Failing>, Setup)>;

fn failure(trials: &mut Trials<'_>, path: &Path) -> Result<(Box<Failing>, Setup)> {
    let name = path.display();
    match trials.run(path)? {
        Trial::Failed(failing, setup) => Ok((failing, setup)),
        Trial::Passed { .. } => bail!("{name} does not fail. Does it need --plant or --target?"),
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

fn to_file(trials: &mut Trials<'_>, files: &[PathBuf], output: Option<&Path>) -> Result<Status> {
    files.iter().try_for_each(|file| output::ensure_distinct(file, output))?;
    let groups = sort_by_signature(trials, files)?;
    if groups.len() > 1 {
        bail!("the cases fail in {} different ways; give a folder as the output", groups.len());
    }
    let (failing, setup) = groups.into_values().flatten().next().expect("no group is empty");
    let dossier = trials.shrinker(&setup)?.write_up(*failing)?;
    let format = output.and_then(Format::of_path).unwrap_or(Format::Shir);
    let bytes = match dossier.file(&format!("reduced.{format}")) {
        Some(bytes) => bytes.to_vec(),
        None => format.render(&text::parse(&dossier.reduced())?, &format.profile())?,
    };
    // The reduction took time, so it is shown even if it cannot be saved.
    output::write(output, &bytes).with_context(|| dossier.reduced().into_owned())?;
    let finding = &dossier.finding;
    let (from, to) = (finding.original_instructions, finding.instructions);
    eprintln!(
        "{}: reduced from {from} instructions to {to}",
        printable(&finding.signature.to_string())
    );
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
            let mut dossier = trials.shrinker(&setup)?.write_up(*failing)?;
            dossier.finding.count = count as u64;
            let (path, finding) = store.add(&dossier)?;
            let (signature, size) = (printable(&signature.to_string()), finding.instructions);
            say!(
                "{signature}\n  {count} cases, reduced to {size} instructions\n  {}",
                path.display()
            )?;
        }
    }
    Ok(Status::Clean)
}
