//! `shadersmith opt`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use shadersmith::check::{self, Checker, Error, Step};
use shadersmith::text::Document;
use shadersmith::{Case, opt, text};

use super::Status;
use super::options::PlantOption;
use crate::console::remark;
use crate::files::input::{CaseFile, Invalid};
use crate::files::{Format, output};
use crate::finding;

/// Run built-in passes on a case, validating after each, and print the result
#[derive(clap::Args)]
#[command(after_help = "Example:\n  shadersmith opt case.shir --passes inline,graft --trace")]
pub struct Args {
    /// A .shir file
    file: PathBuf,
    /// Passes from `list passes`; -O repeats most of them until nothing changes
    /// [default: the case's own, or -O]
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true)]
    passes: Vec<String>,
    /// The same as --passes=-O
    #[arg(short = 'O', conflicts_with = "passes")]
    optimize: bool,
    #[command(flatten)]
    plant: PlantOption,
    /// Print the case to standard error after each run of this pass; may repeat
    #[arg(long, value_name = "PASS")]
    print_after: Vec<String>,
    /// Say on standard error what each pass did and declined to do
    #[arg(long)]
    trace: bool,
    /// Where to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let named = self.passes.iter().map(|name| name.trim()).filter(|name| !name.is_empty());
        let mut passes: Vec<String> = named.map(Into::into).collect();
        for name in passes.iter().filter(|name| *name != opt::OPTIMIZE).chain(&self.print_after) {
            ensure!(
                opt::find(name).is_some(),
                "there is no pass `{name}`; see `shadersmith list passes`"
            );
        }
        let output = self.output.as_deref();
        let format = Format::for_output(output, None)?.unwrap_or(Format::Shir);
        output::ensure_distinct(finding::with_its_finding(&self.file)?, output)?;
        let file = CaseFile::open_valid(&self.file)?;
        let Document { case, target, .. } = &file.document;
        Format::ensure_stage(output, case.module.stage)?;
        if self.passes.is_empty() {
            let is_own = target.is_none() && !case.passes.is_empty() && !self.optimize;
            passes = if is_own { case.passes.clone() } else { vec![opt::OPTIMIZE.into()] };
        }

        check::catch_panics();
        let checker = Checker::default().with_fault(self.plant.fault());
        let listener = |step: Step<'_>| self.show(&step);
        let case = Case { passes, ..case.clone() };
        let optimized = if self.trace || !self.print_after.is_empty() {
            checker.trace(&case, listener)
        } else {
            checker.optimize(&case)
        };
        let mut optimized = match optimized {
            Ok(optimized) => Case { passes: Vec::new(), origin: Default::default(), ..optimized },
            Err(Error::Unusable(reason)) => return file.refuse(&reason),
            Err(Error::Failed(failure)) => return Err(Invalid(failure.to_string()).into()),
        };
        optimized.compact();
        let optimized = Document { case: optimized, ..file.document };
        output::write(output, &format.render(&optimized, &format.profile())?)?;
        Ok(Status::Clean)
    }

    fn show(&self, step: &Step<'_>) {
        if self.trace {
            remark!("{}: {}", step.pass, if step.changed { "changed" } else { "no change" });
            for note in &step.notes {
                remark!("  {note}");
            }
        }
        if self.print_after.iter().any(|name| name == step.pass) {
            remark!("// after {}\n{}", step.pass, text::print(step.case));
        }
    }
}
