//! The HTML page. The template escapes every value, so what a compiler said stays text.

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, context};
use serde::Serialize;

use super::{Entry, Report, charts};
use crate::console::printable;
use crate::files::listing;
use crate::finding::{REDUCED, Record};

/// The unchanged lines to show around a change: enough for all of a reduced case.
const DIFF_CONTEXT: usize = 40;

#[derive(Serialize)]
struct Section<'a> {
    finding: &'a Record,
    reduction: String,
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
        warnings => Serde(report.warnings()),
        targets => Serde(charts::targets(&report.runs)),
    };
    // The name's extension is what switches escaping on.
    let page = environment.render_named_str("page.html", include_str!("page.html"), values)?;
    Ok(printable(&page.replace("\r\n", "\n")) + "\n")
}

fn section(Entry { finding, folders }: &Entry) -> Section<'_> {
    let reduced = finding.attachments.iter().filter(|(name, _)| name.starts_with("reduced."));
    let mut listings: Vec<_> = reduced.map(|(name, bytes)| (&name[..], listing(bytes))).collect();
    listings.sort_by_key(|&(name, _)| name != REDUCED);
    Section {
        finding: &finding.record,
        reduction: finding.record.reduction(),
        folders: folders.iter().map(|folder| folder.display().to_string()).collect(),
        commands: finding.record.command_lines().join("\n"),
        listings,
        diff: finding.diff(DIFF_CONTEXT).unwrap_or_default().lines().map(Into::into).collect(),
    }
}
