//! The HTML page. The template escapes every value, so what a compiler said stays text.

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, context};
use serde::Serialize;

use super::{Entry, Report, Status, charts};
use crate::console::printable;
use crate::files::listing;
use crate::finding::{REDUCED, Record};

/// The unchanged lines to show around a change: enough for all of a reduced case.
const DIFF_CONTEXT: usize = 40;

#[derive(Serialize)]
struct Section<'a> {
    finding: &'a Record,
    status: Status,
    /// The title, in parts that are plain and code by turns.
    title: Vec<String>,
    reduction: String,
    folders: Vec<String>,
    commands: String,
    /// The program in the target's language, what was made of it, and the reduced case.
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
        fixed => Serde(&report.fixed),
        unmet => Serde(&report.unmet),
        warnings => Serde(report.warnings()),
        targets => Serde(charts::targets(&report.runs)),
    };
    // The name's extension is what switches escaping on.
    let page = environment.render_named_str("page.html", include_str!("page.html"), values)?;
    Ok(printable(&page.replace("\r\n", "\n")) + "\n")
}

fn section(Entry { finding, folders, status }: &Entry) -> Section<'_> {
    let is_shown = |name: &str| name.starts_with("reduced.") || name.ends_with(".spvasm");
    let shown = finding.attachments.iter().filter(|(name, _)| is_shown(name));
    let mut listings: Vec<_> = shown.map(|(name, bytes)| (&name[..], listing(bytes))).collect();
    listings.sort_by_key(|&(name, _)| (name == REDUCED, name.ends_with(".json")));
    // No printable text holds a null, so that can mark where code starts and ends.
    let title = finding.record.title(|code| format!("\0{}\0", printable(code)));
    Section {
        finding: &finding.record,
        status: *status,
        title: title.split('\0').map(Into::into).collect(),
        reduction: finding.record.reduction(),
        folders: folders.iter().map(|folder| folder.display().to_string()).collect(),
        commands: finding.record.command_lines().join("\n"),
        listings,
        diff: finding.diff(DIFF_CONTEXT).unwrap_or_default().lines().map(Into::into).collect(),
    }
}
