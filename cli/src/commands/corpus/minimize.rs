//! `shadersmith corpus minimize`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use roaring::MultiOps;
use shadersmith::text;

use super::edges::Minimizer;
use super::features::{Coverage, FuzzTarget, cover};
use crate::commands::Status;
use crate::commands::options::{JobsOption, TargetOptions, duration};
use crate::console::{counted, interrupt, printable, remark, say};
use crate::files::{input, output};
use crate::worker::Setup;
use crate::{corpus, finding};

/// Choose a subset of a corpus that has all its features, or all its edges in a compiler. The corpus
/// is left as it is
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  shadersmith corpus minimize fuzz/corpus/optimize -o smaller\n  \
                        shadersmith corpus minimize grown --target spirv-opt -o suite"
)]
#[command(mut_arg("target", |target| target.help(TARGET_HELP)))]
pub struct Args {
    /// Folders of a fuzzer's inputs, or of .shir cases and, for a compiler, .spv modules
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// The folder to copy the subset to [default: only list it]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    target: TargetOptions,
    /// For a compiler: compare no results
    #[arg(long)]
    compile_only: bool,
    /// For a compiler: how long the reduction of one case may take
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = duration)]
    reduce_time: Duration,
    #[command(flatten)]
    jobs: JobsOption,
}

const TARGET_HELP: &str = "A preset or target file with a step that was built with AFL++; or the fuzz \
    target that the files are for [default: `parse` for a .shir file; else the fuzz target that the \
    nearest folder is named after; else `optimize`]";

/// A file, after the folder that it was found under.
type Found<'a> = (&'a PathBuf, PathBuf);

impl Args {
    pub fn run(self) -> Result<Status> {
        match self.target.target.as_deref().map(|name| FuzzTarget::from_str(name, false)) {
            Some(Err(_)) => self.keep_edges(),
            named => self.keep_features(named.and_then(Result::ok)),
        }?;
        Ok(Status::Clean)
    }

    fn files(&self, list: fn(&Path) -> Result<Vec<PathBuf>>) -> Result<Vec<Found<'_>>> {
        let mut files = Vec::new();
        for folder in &self.folders {
            ensure!(folder.is_dir(), "{} is not a folder", folder.display());
            files.extend(list(folder)?.into_iter().map(|file| (folder, file)));
        }
        Ok(files)
    }

    /// Has what is kept of a file written to the output, if there is one, and prints where it is.
    fn keep(
        &self,
        (folder, file): &Found<'_>,
        write: impl FnOnce(&Path) -> Result<PathBuf>,
    ) -> Result<()> {
        let path = match &self.output {
            Some(out) => write(&out.join(file.strip_prefix(folder)?))?,
            None => file.clone(),
        };
        Ok(say!("{}", printable(&path.to_string_lossy()))?)
    }

    fn keep_features(&self, target: Option<FuzzTarget>) -> Result<()> {
        self.target.setup().ensure_no_driver()?;
        let files = self.files(finding::cases)?;
        ensure!(!files.is_empty(), "there are no inputs: no .shir files, and none of a fuzzer's");
        let coverages = files.iter().map(|(_, file)| coverage(target, file));
        let coverages = coverages.collect::<Result<Vec<_>>>()?;

        let kept = BTreeSet::from_iter(cover(&coverages));
        for found in kept.iter().map(|&index| &files[index]) {
            self.keep(found, |path| output::add(path, &input::read(&found.1)?))?;
        }
        let features: BTreeSet<_> = coverages.iter().flat_map(|input| &input.features).collect();
        remark!("{} of {} inputs have all {} features", kept.len(), files.len(), features.len());
        Ok(())
    }

    fn keep_edges(&self) -> Result<()> {
        let files = self.files(corpus::files)?;
        ensure!(!files.is_empty(), "there are no cases to choose from");
        if let Some(out) = &self.output {
            self.ensure_outside(out)?;
        }
        let setup = Setup { compile_only: self.compile_only, ..self.target.setup() };
        let minimizer = Minimizer::start(&setup, self.jobs.count())?;
        let chosen = minimizer.choose(&Vec::from_iter(files.iter().map(|(_, file)| file)))?;
        let edges = chosen.iter().map(|measured| &measured.edges).union();

        interrupt::wait_for_saving();
        let time = if self.output.is_some() { self.reduce_time } else { Duration::ZERO };
        let mut kept = 0;
        minimizer.reduce_all(chosen, &edges, time, |measured| {
            kept += 1;
            let write = |path: &Path| corpus::store(path, &measured.entry);
            minimizer.meter.suspend(|| self.keep(&files[measured.index], write))
        })?;
        drop(minimizer);
        remark!(
            "{kept} of {} reach all {}",
            counted(files.len(), "case"),
            counted(edges.len(), "edge")
        );
        Ok(())
    }

    /// Reduced cases are new files, so they must not land in the corpus.
    fn ensure_outside(&self, out: &Path) -> Result<()> {
        let absolute = std::path::absolute(out)?;
        let existing = absolute.ancestors().find_map(|path| path.canonicalize().ok());
        for folder in &self.folders {
            ensure!(
                !existing.as_ref().is_some_and(|out| folder
                    .canonicalize()
                    .is_ok_and(|folder| out.starts_with(folder))),
                "the output is inside the corpus, {}; name another folder",
                folder.display()
            );
        }
        Ok(())
    }
}

fn coverage(target: Option<FuzzTarget>, file: &Path) -> Result<Coverage> {
    let bytes = input::read(file)?;
    let limit = text::MAX_BYTES;
    ensure!(bytes.len() <= limit, "{} is over {} MiB", file.display(), limit >> 20);
    Ok(target.unwrap_or_else(|| implied_target(file)).coverage(&bytes))
}

fn implied_target(file: &Path) -> FuzzTarget {
    if file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("shir")) {
        return FuzzTarget::Parse;
    }
    let mut names = file.iter().rev().skip(1).filter_map(|name| name.to_str());
    names.find_map(|name| FuzzTarget::from_str(name, false).ok()).unwrap_or(FuzzTarget::Optimize)
}
