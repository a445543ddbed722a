//! `shadersmith corpus add`

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use shadersmith::check::{self, Checker, Error, Signature, Unusable};
use shadersmith::ir::Origin;
use shadersmith::text::{self, Document, KnownFailure};
use shadersmith::{Case, opt};
use shadersmith_harness::{Comparison, process};

use crate::commands::options::TargetOptions;
use crate::commands::{Status, complain};
use crate::console::say;
use crate::files::input::{self, CaseFile};
use crate::files::{Format, digest, output, slug};
use crate::finding::{self, Record, guilty_version};
use crate::triage::{Excuse, Known, Replayed, Triage};
use crate::worker::{self, Selection, Subject};

/// File cases as regressions, as they are
///
/// An outside compiler's failure is recorded with the compiler's version, and `replay` then takes it
/// as known on that version. A finding whose bug has a regression already is left out. A .shir file for an outside compiler is run to see how it fails.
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
    /// File every finding, even one whose bug already has a regression
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    target: TargetOptions,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let selection = self.target.selection(None, &Default::default());
        let mut triage = Triage::new(1, Default::default());
        let mut corpus = Corpus { root: &self.dir, folders: HashMap::new(), bugs: Vec::new() };
        let mut known = if self.all || !self.dir.is_dir() {
            Known::default()
        } else {
            Known::open(&[&self.dir])?
        };
        let mut status = Status::Clean;
        for path in
            finding::cases_of_all(&self.paths)?.iter().take_while(|_| !process::is_stopped())
        {
            let added = regression(&mut triage, &selection, path).and_then(|new| {
                let is_reduced = !self.all && path.ends_with(finding::REDUCED);
                let record = is_reduced.then(|| finding::record_of(path)).transpose()?.flatten();
                let twin = record.as_ref().and_then(|record| {
                    // A regression stands for a bug only while it fails, so it must be possible to run it.
                    let setup = selection.setup_for(&new).ok().filter(|_| !known.is_empty())?;
                    match known.excuse(&mut triage, &setup, &record.bug(), &record.signature) {
                        Excuse::Sure(source) => Some(source.into()),
                        Excuse::Doubtful | Excuse::None => None,
                    }
                });
                corpus.add(&new, record, twin)
            });
            match added {
                Ok((filed, how)) => say!("{}: {how}", filed.display())?,
                Err(error) => status = status.max(complain(&error)),
            }
        }
        Ok(status)
    }
}

/// The case at `path`, with the failures that its regression should record.
fn regression(triage: &mut Triage, selection: &Selection, path: &Path) -> Result<Document> {
    ensure!(
        Format::of_path(path) != Some(Format::Spv),
        "{} is a SPIR-V module; keep its finding's folder, which `replay` and `--known` take",
        path.display()
    );
    ensure!(
        Format::of_path(path) == Some(Format::Shir),
        "{} is not a .shir case; `shadersmith reduce` makes one of a fuzzer's artifact",
        path.display()
    );
    let file = CaseFile::open(path)?;
    let finding = path.parent().filter(|folder| {
        path.ends_with(finding::REDUCED) && !selection.is_named && finding::is_finding(folder)
    });
    let subject = match finding {
        // Nothing is run, so the target need not be a preset.
        Some(_) => Subject::of(&file.document),
        None => selection.setup_for(&file.document)?.subject,
    };
    if !subject.is_outside() {
        let name = subject.to_string();
        let case = worker::adopt(&file.document, &name);
        return ensure_usable(&file, &case, &subject).map(|()| worker::document(case, &name));
    }
    ensure_usable(&file, &file.document.case, &subject)?;
    match finding.map(Record::open).transpose()? {
        Some(record) => Ok(failing(file.document, &record.signature, &record.versions)),
        None => tried(triage, selection, path, file.document).context(path.display().to_string()),
    }
}

/// Refuses a case that could never pass, however right its target is.
fn ensure_usable(file: &CaseFile, case: &Case, subject: &Subject) -> Result<()> {
    let checker = Checker::default();
    let error = match (subject, case.passes.iter().find(|name| !opt::is_known(name))) {
        (Subject::Validator, _) => checker.check_broken(case).err(),
        (Subject::Optimizer, Some(name)) => Some(Unusable::UnknownPass(name.clone()).into()),
        _ => checker.expected(case, subject.semantics()).err(),
    };
    match error {
        Some(Error::Unusable(reason)) => file.refuse(&reason),
        _ => Ok(()),
    }
}

/// Runs a case on an outside compiler, and records how it fails, if it does.
fn tried(
    triage: &mut Triage,
    selection: &Selection,
    path: &Path,
    old: Document,
) -> Result<Document> {
    let replayed = triage.replay(selection, path)?;
    let worker = triage.worker(&selection.setup_for(&old)?)?;
    let name = worker.name();
    let new = Document { case: worker::adopt(&old, &name), target: Some(name), ..old };
    Ok(match replayed {
        Replayed::Failed(how, _) => failing(new, &how.failure.signature, &worker.greeting.versions),
        Replayed::Passed(Comparison::Impossible(why)) => bail!("results were not compared: {why}"),
        Replayed::Passed(_) | Replayed::PassedAsBytes => new,
        Replayed::Skipped(reason) => bail!("the target skips it: {reason}"),
        Replayed::FailedAsText(failure) => bail!(failure),
    })
}

fn failing(mut document: Document, signature: &Signature, versions: &[String]) -> Document {
    let version = guilty_version(signature, versions).unwrap_or("any version").into();
    let known = KnownFailure { signature: signature.to_string(), version };
    if !document.known_failures.contains(&known) {
        document.known_failures.push(known);
    }
    document
}

/// The text of a case without its origin and known failures, for recognising duplicates.
fn essence(Document { case, target, .. }: &Document) -> String {
    Document::new(Case { origin: Origin::default(), ..case.clone() }, target.clone()).to_string()
}

/// A folder of regressions.
struct Corpus<'a> {
    root: &'a Path,
    /// For each target's folder that has been read, its files by their [`essence`].
    folders: HashMap<PathBuf, HashMap<String, PathBuf>>,
    /// The findings that this command has filed.
    bugs: Vec<(Record, PathBuf)>,
}

impl Corpus<'_> {
    /// Files a case once, whatever its file has been renamed to. A finding comes with its record, and
    /// with any older regression of its bug. Gives the file, and what was done.
    fn add(
        &mut self,
        new: &Document,
        record: Option<Record>,
        twin: Option<PathBuf>,
    ) -> Result<(PathBuf, &'static str)> {
        let folder = self.root.join(slug(new.target.as_deref().unwrap_or(check::OPTIMIZER)));
        let files = match self.folders.entry(folder.clone()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(index(&folder)?),
        };
        let essence = essence(new);
        if let Some(path) = files.get(&essence) {
            let old = CaseFile::open(path)?.document;
            let mut known_failures = new.known_failures.clone();
            known_failures.retain(|known| !old.known_failures.contains(known));
            if known_failures.is_empty() {
                return Ok((path.clone(), "already filed"));
            }
            add_lines(path, &Document { known_failures, ..old })?;
            return Ok((path.clone(), "recorded another failure"));
        }
        let is_same =
            |(old, _): &&(Record, _)| record.as_ref().is_some_and(|new| old.is_same_bug(new));
        if let Some(twin) = twin.or(self.bugs.iter().find(is_same).map(|(_, path)| path.clone())) {
            return Ok((twin, "already has this bug"));
        }
        // The file is named after the case's contents, since the input file's name might reveal
        // which fault was planted.
        let topic = new.case.breaks.as_ref().or(new.case.passes.last());
        let name = slug(topic.map_or("case", String::as_str));
        let name = format!("{name}-{}.shir", digest([essence.as_bytes()]));
        let path = output::add(&folder.join(name), new.to_string().as_bytes())?;
        files.insert(essence, path.clone());
        self.bugs.extend(record.map(|record| (record, path.clone())));
        Ok((path, "added"))
    }
}

fn index(folder: &Path) -> Result<HashMap<String, PathBuf>> {
    let paths = if folder.exists() { finding::cases(folder)? } else { Vec::new() };
    let entry = |path: PathBuf| Some((essence(&CaseFile::open(&path).ok()?.document), path));
    Ok(paths.into_iter().rev().filter_map(entry).collect())
}

/// Inserts a document's `fails` lines under the `target` line of a file. The rest of the file,
/// including its comments and names, is left as it is.
fn add_lines(path: &Path, document: &Document) -> Result<()> {
    let (bytes, printed) = (input::read(path)?, document.to_string());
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
