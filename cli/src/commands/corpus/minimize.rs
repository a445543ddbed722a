//! `shadersmith corpus minimize`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use shadersmith::text;

use super::features::{Coverage, FuzzTarget, cover};
use super::save;
use crate::commands::Status;
use crate::console::{printable, remark, say};
use crate::files::input;
use crate::finding;

/// Choose a subset of a corpus that has all its features. The corpus is left as it is
#[derive(clap::Args)]
#[command(after_help = "Example:\n  shadersmith corpus minimize fuzz/corpus/optimize -o smaller")]
pub struct Args {
    /// Folders of a fuzzer's inputs, or of .shir cases
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// The folder to copy the subset to [default: only list it]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// The fuzz target that the files are for [default: `parse` for a .shir file; else the one that
    /// the nearest folder is named after; else `optimize`]
    #[arg(long)]
    target: Option<FuzzTarget>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let mut files = Vec::new();
        for folder in &self.folders {
            ensure!(folder.is_dir(), "{} is not a folder", folder.display());
            files.extend(finding::cases(folder)?.into_iter().map(|file| (folder, file)));
        }
        ensure!(!files.is_empty(), "there are no inputs: no .shir files, and none of a fuzzer's");
        let coverages = files.iter().map(|(_, file)| self.coverage(file));
        let coverages = coverages.collect::<Result<Vec<_>>>()?;

        let kept = BTreeSet::from_iter(cover(&coverages));
        for (folder, file) in kept.iter().map(|&index| &files[index]) {
            let path = match &self.output {
                Some(output) => {
                    save(&output.join(file.strip_prefix(folder)?), &input::read(file)?)?
                }
                None => file.clone(),
            };
            say!("{}", printable(&path.to_string_lossy()))?;
        }
        let features: BTreeSet<_> = coverages.iter().flat_map(|input| &input.features).collect();
        remark!("{} of {} inputs have all {} features", kept.len(), files.len(), features.len());
        Ok(Status::Clean)
    }

    fn coverage(&self, file: &Path) -> Result<Coverage> {
        let bytes = input::read(file)?;
        let limit = text::MAX_BYTES;
        ensure!(bytes.len() <= limit, "{} is over {} MiB", file.display(), limit >> 20);
        Ok(self.target.unwrap_or_else(|| implied_target(file)).coverage(&bytes))
    }
}

fn implied_target(file: &Path) -> FuzzTarget {
    if file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("shir")) {
        return FuzzTarget::Parse;
    }
    let mut names = file.iter().rev().skip(1).filter_map(|name| name.to_str());
    names.find_map(|name| FuzzTarget::from_str(name, false).ok()).unwrap_or(FuzzTarget::Optimize)
}
