//! The HTML page. The template escapes every value, so what a compiler said stays text.

use std::time::Duration;

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, context};
use rspirv::binary::Disassemble;
use serde::Serialize;
use similar::TextDiff;

use super::{Entry, Report, charts};
use crate::finding::{Dossier, Finding, REDUCED};
use crate::output::printable;

/// The unchanged lines to show around a change: enough for all of a reduced case.
const DIFF_CONTEXT: usize = 40;

/// After this long, a diff settles for being right and not also shortest.
const DIFF_TIME: Duration = Duration::from_secs(2);

#[derive(Serialize)]
struct Section<'a> {
    finding: &'a Finding,
    folders: Vec<String>,
    commands: String,
    /// The reduced case, then the same in the target's language.
    listings: Vec<(&'a str, String)>,
    /// A unified diff, line by line.
    diff: Vec<String>,
}

/// One page that needs no other file, and runs no script.
pub fn html(report: &Report) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_filter("grouped", charts::grouped);
    let values = context! {
        version => env!("CARGO_PKG_VERSION"),
        sections => Serde(report.entries.iter().map(section).collect::<Vec<_>>()),
        targets => Serde(charts::targets(&report.runs)),
    };
    // The name's extension is what switches escaping on.
    let page = environment.render_named_str("page.html", include_str!("page.html"), values)?;
    Ok(printable(&page.replace("\r\n", "\n")) + "\n")
}

fn section(Entry { dossier, folders }: &Entry) -> Section<'_> {
    let reduced = dossier.files.iter().filter(|(name, _)| name.starts_with("reduced."));
    let mut listings: Vec<_> = reduced.map(|(name, bytes)| (&name[..], listing(bytes))).collect();
    listings.sort_by_key(|&(name, _)| name != REDUCED);
    Section {
        finding: &dossier.finding,
        folders: folders.iter().map(|folder| folder.display().to_string()).collect(),
        commands: dossier.finding.command_lines().join("\n"),
        listings,
        diff: diff(dossier).unwrap_or_default(),
    }
}

fn listing(bytes: &[u8]) -> String {
    match rspirv::dr::load_bytes(bytes) {
        Ok(module) => module.disassemble(),
        Err(_) => String::from_utf8_lossy(bytes).into(),
    }
}

/// What the guilty pass changed, where the finding has the IR on both sides of it.
fn diff(dossier: &Dossier) -> Option<Vec<String>> {
    let before = listing(dossier.file("before.shir")?);
    let after = listing(dossier.file("after.shir")?);
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&before, &after);
    let unified = diff.unified_diff().context_radius(DIFF_CONTEXT).to_string();
    Some(unified.lines().map(Into::into).collect())
}
