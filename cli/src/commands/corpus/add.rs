//! `shadersmith corpus add`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use shadersmith::check::{self, Checker, Error, Signature, Unusable};
use shadersmith::ir::{KnownFailure, Origin};
use shadersmith::{Case, opt, text};

use super::{digest, save};
use crate::commands::options::TargetOptions;
use crate::commands::{Status, complain};
use crate::finding::{self, Finding};
use crate::input::{self, CaseFile};
use crate::output::{self, say};
use crate::subject::{Setup, adopt};
use crate::trial::{Trial, Trials};

/// File cases as regressions, as they are
///
/// An outside compiler's failure is recorded with the compiler's version, and `replay` then takes it
/// as known on that version. A .shir file for an outside compiler is run to see how it fails.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  shadersmith corpus add findings\n  \
                        shadersmith corpus add small.shir --dir tests/shaders")]
pub struct Args {
    /// .shir files, findings, or folders of either
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The folder that gets a folder for each target
    #[arg(long, short = 'o', value_name = "DIR", default_value = "corpus/regressions")]
    dir: PathBuf,
    #[command(flatten)]
    target: TargetOptions,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let mut trials = Trials::new(&self.target, None, 1, Default::default());
        let mut status = Status::Clean;
        for path in input::collect_all(&self.paths)? {
            match self.regression(&mut trials, &path).and_then(|case| file(&self.dir, &case)) {
                Ok((filed, how)) => say!("{}: {how}", filed.display())?,
                Err(error) => status = status.max(complain(&error)),
            }
        }
        Ok(status)
    }

    /// The case at `path`, with the failures that its regression should record.
    fn regression(&self, trials: &mut Trials<'_>, path: &Path) -> Result<Case> {
        ensure!(
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("shir")),
            "{} is not a .shir case; `shadersmith reduce` makes one of a fuzzer's artifact",
            path.display()
        );
        let file = CaseFile::open(path)?;
        let record = path.parent().filter(|folder| {
            let is_reduced = path.ends_with(finding::REDUCED);
            is_reduced && self.target.target.is_none() && folder.join(finding::RECORD).exists()
        });
        let setup = match (record, &file.case.target) {
            // Nothing is run, so the target need not be a preset.
            (Some(_), Some(target)) => self.target.setup_or(target, None),
            _ => self.target.setup_for(&file.case, None)?,
        };
        if !setup.is_outside() {
            let target = Some(setup.target.clone()).filter(|name| name != check::OPTIMIZER);
            let case = Case { known_failures: Vec::new(), ..adopt(file.case.clone(), target) };
            return ensure_usable(&file, &case, &setup).map(|()| case);
        }
        ensure_usable(&file, &file.case, &setup)?;
        match record.map(Finding::open).transpose()? {
            Some(finding) => Ok(failing(file.case, &finding.signature, &finding.versions)),
            None => tried(trials, path, file.case, &setup).context(path.display().to_string()),
        }
    }
}

/// Refuses a case that could never pass, however right its target is.
fn ensure_usable(file: &CaseFile, case: &Case, setup: &Setup) -> Result<()> {
    let checker = Checker::default();
    let unknown = case.passes.iter().find(|name| !opt::is_known(name));
    let error = match (setup.target.as_str(), unknown) {
        (check::VALIDATOR, _) => checker.check_broken(case).err(),
        (check::OPTIMIZER, Some(name)) => Some(Unusable::UnknownPass(name.clone()).into()),
        _ => checker.expected(case, setup.semantics()).err(),
    };
    match error {
        Some(Error::Unusable(reason)) => input::refuse(file, &reason),
        _ => Ok(()),
    }
}

/// Runs a case on an outside compiler, and records how it fails, if it does.
fn tried(trials: &mut Trials<'_>, path: &Path, case: Case, setup: &Setup) -> Result<Case> {
    let trial = trials.run(path)?;
    let worker = trials.shrinker(setup)?.worker();
    let case = worker.adopt(case);
    Ok(match trial {
        Trial::Failed(how, _) => failing(case, &how.failure.signature, &worker.greeting.versions),
        Trial::Passed { .. } | Trial::PassedAsBytes => case,
        Trial::Skipped(reason) => bail!("the target skips it: {reason}"),
        Trial::FailedAsText(failure) => bail!(failure),
    })
}

fn failing(mut case: Case, signature: &Signature, versions: &[String]) -> Case {
    let known =
        KnownFailure { signature: signature.to_string(), version: finding::version_key(versions) };
    if !case.known_failures.contains(&known) {
        case.known_failures.push(known);
    }
    case
}

/// The text of a case, less where it came from and what it fails on.
fn essence(case: &Case) -> String {
    text::print(&Case { known_failures: Vec::new(), origin: Origin::default(), ..case.clone() })
}

/// Text from a case as part of a file name, safe on every file system.
fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    format!("{:.60}", words.collect::<Vec<_>>().join("-").to_lowercase())
}

/// Files a case once, whatever its file has been renamed to. Gives the file, and what was done.
fn file(corpus: &Path, case: &Case) -> Result<(PathBuf, &'static str)> {
    let folder = corpus.join(slug(case.target.as_deref().unwrap_or(check::OPTIMIZER)));
    let wanted = essence(case);
    let neighbours = if folder.exists() { input::collect(&folder)? } else { Vec::new() };
    for path in neighbours {
        if let Some(old) = CaseFile::open(&path).ok().filter(|old| essence(&old.case) == wanted) {
            let mut new = case.known_failures.clone();
            new.retain(|known| !old.case.known_failures.contains(known));
            if new.is_empty() {
                return Ok((path, "already filed"));
            }
            add_lines(&path, &Case { known_failures: new, ..old.case })?;
            return Ok((path, "recorded another failure"));
        }
    }
    // The name comes from the case alone, since the input's own might give away a planted fault.
    let topic = slug(case.breaks.as_ref().or(case.passes.last()).map_or("case", String::as_str));
    let name = format!("{topic}-{}.shir", digest(wanted.as_bytes()));
    Ok((save(&folder.join(name), text::print(case).as_bytes())?, "added"))
}

/// Puts a case's `fails` lines under the `target` line of a file, whose comments and names stay.
fn add_lines(path: &Path, case: &Case) -> Result<()> {
    let (bytes, printed) = (input::read(path)?, text::print(case));
    let source = text::decode(&bytes)?;
    let mut lines: Vec<&str> = source.split_inclusive('\n').collect();
    let is_target = |line: &&str| line.split_whitespace().next() == Some("target");
    let above = lines.iter().position(|line| is_target(line) && line.ends_with('\n'));
    let above = above.with_context(|| format!("cannot place a line in {}", path.display()))?;
    let end = if lines[above].ends_with("\r\n") { "\r\n" } else { "\n" };
    let new = printed.lines().filter(|line| line.starts_with("fails "));
    lines.splice(above + 1..above + 1, new.flat_map(|line| [line, end]));
    output::write(Some(path), lines.concat().as_bytes())
}
