//! `shadersmith gen`

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use shadersmith::check::{self, stats::Stats};
use shadersmith::generate::{self, Config};
use shadersmith::ir::Profile;
use shadersmith::{Case, mutate};
use shadersmith_harness::process;

use super::Status;
use super::options::{SizeOption, TargetOptions};
use crate::console::{remark, say};
use crate::files::{Format, output};
use crate::worker::{self, Tester};

/// Generate cases
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  shadersmith gen --seed 7 --size 30\n  \
                        shadersmith gen --count 100 --format spv -o shaders\n  shadersmith gen --count 100 --stats")]
pub struct Args {
    /// The first seed. A seed means the same only within one version
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many cases, from consecutive seeds; -o is then a folder for <seed>.<format>
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    #[command(flatten)]
    size: SizeOption,
    #[command(flatten)]
    target: TargetOptions,
    /// The format [default: from the output's extension, or shir]. Without --target, a case uses
    /// all that its format can express
    #[arg(long)]
    format: Option<Format>,
    /// Give the cases that a campaign makes of these seeds, most of which are mutated
    #[arg(long)]
    mutate: bool,
    /// Print what the cases contain and execute
    #[arg(long)]
    stats: bool,
    /// Where to write [default: standard output]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let output = self.output.as_deref();
        let folder = output.filter(|path| {
            output::names_folder(path) || (self.count.is_some() && Format::of_path(path).is_none())
        });
        let file = output.filter(|_| folder.is_none());
        let format = Format::for_output(file, self.format)?.unwrap_or(Format::Shir);
        output::ensure_distinct(self.target.files(), file)?;
        let count = self.count.unwrap_or(1);
        ensure!(
            count <= 1 || folder.is_some() || (self.stats && output.is_none()),
            "several cases need a folder: give -o DIR"
        );
        if let Some(folder) = folder {
            fs::create_dir_all(folder)
                .with_context(|| format!("cannot create {}", folder.display()))?;
        }

        let tester = Tester::start(&self.target.setup())?;
        let format = format.for_reader(tester.language());
        let by_format = matches!(tester, Tester::Optimizer) && format != Format::Shir;
        let profile = if by_format { format.profile() } else { tester.profile() };
        ensure!(
            !matches!(tester, Tester::Validator) || (format == Format::Shir && !self.stats),
            "cases for `{}` are invalid on purpose, so they can only be written as shir",
            check::VALIDATOR
        );
        let mut stats = Stats::default();
        let seeds = (0..count).map(|offset| self.seed.wrapping_add(offset));
        for seed in seeds.take_while(|_| !process::is_stopped()) {
            let case = if by_format {
                self.within(profile, seed)
            } else if self.mutate {
                tester.generate_and_mutate(seed, self.size.get())
            } else {
                tester.generate(seed, self.size.get())
            };
            if self.stats {
                stats.add(&case, profile.semantics);
            }
            if output.is_some() || !self.stats {
                Format::ensure_stage(file, case.module.stage)?;
                let bytes = match format.render(&worker::document(case, tester.name()), &profile) {
                    // No profile can leave out all that a format of tests lacks.
                    Err(error) if count > 1 && format.suite().is_some() => {
                        remark!("warning: seed {seed} is left out: {error}");
                        continue;
                    }
                    bytes => bytes?,
                };
                match folder.map(|folder| folder.join(format!("{seed}.{}", format.extension()))) {
                    // Syncing each of thousands of files would take longer than generating them.
                    Some(file) => fs::write(&file, bytes)
                        .with_context(|| format!("cannot write {}", file.display()))?,
                    None => output::write(output, &bytes)?,
                }
            }
        }
        if self.stats {
            say!("{stats}")?;
        }
        Ok(Status::Clean)
    }

    fn within(&self, profile: Profile, seed: u64) -> Case {
        let from_seed = if self.mutate { mutate::from_seed } else { generate::from_seed };
        from_seed(seed, &Config { profile, size: self.size.get(), passes: Vec::new() })
    }
}
