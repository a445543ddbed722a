//! A finding's `README.md`, fit to paste into a bug report.
//!
//! It is written for a maintainer of the compiler, who has no shadersmith. So the compiler's own
//! commands and language come first, and the case last.

use shadersmith::check::Kind;

use super::{Finding, REDUCED, Record};
use crate::console::printable;
use crate::files::listing;

/// The unchanged lines to show around what a pass changed.
const DIFF_CONTEXT: usize = 3;

/// More backticks than `text` has in a row, and at least `least`.
fn backticks(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

/// A fenced block that `text` cannot close early.
fn fenced(language: &str, text: &str) -> String {
    let fence = backticks(text, 3);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}

/// A span of code on one line, which `text` cannot close early.
fn code(text: &str) -> String {
    let (text, ticks) = (printable(text).replace('\n', " "), backticks(text, 1));
    let space = if text.contains('`') { " " } else { "" };
    format!("{ticks}{space}{text}{space}{ticks}")
}

/// The versions of the step at fault and of those that wrote its input. What comes after it only
/// showed the fault.
fn versions(Record { signature, versions, .. }: &Record) -> &[String] {
    let guilty = super::guilty_version(signature, versions);
    let last =
        versions.iter().position(|line| guilty.is_some_and(|guilty| line.starts_with(guilty)));
    last.map_or(versions, |last| &versions[..=last])
}

pub(super) fn render(finding @ Finding { record, attachments }: &Finding) -> String {
    let mut facts =
        Vec::from_iter(versions(record).iter().map(|line| format!("version:   {line}")));
    let date = record.found.as_ref().and_then(|time| time.split_once('T'));
    let date = date.map_or(String::new(), |(date, _)| format!(", on {date}"));
    facts.push(format!("found by:  shadersmith {}{date}", record.tool));
    facts.push(format!("signature: {}", record.signature));
    facts.extend(record.fault.iter().map(|fault| format!("planted:   {fault}")));
    let flaky = if record.flaky { " It fails only some of the time." } else { "" };
    let is_wrong = record.kind == Kind::Miscompile;
    let mut sections = vec![
        format!("# {}\n", record.title(code)),
        format!("The case is {}.{flaky}\n", record.reduction()),
        fenced("text", &facts.join("\n")),
        format!("## {}\n", if is_wrong { "Expected and actual" } else { "What happens" }),
        fenced("text", &record.detail),
    ];
    sections.extend(record.bug().stale_pass().map(|pass| {
        format!(
            "It does not fail if the compiler is started afresh on what {} writes. So that pass \
             probably leaves an analysis out of date.\n",
            code(pass)
        )
    }));
    sections.push("## To repeat it\n".into());
    let lines = record.command_lines();
    let (ours, theirs) = lines.split_at(lines.len().min(1));
    if !theirs.is_empty() {
        sections.extend(["In this folder:\n".into(), fenced("sh", &theirs.join("\n"))]);
    }
    sections.extend(record.test_note.iter().map(|note| fenced("text", note)));
    let how = if theirs.is_empty() { "In this folder" } else { "Or, with shadersmith" };
    sections.extend([format!("{how}:\n"), fenced("sh", &ours.join("\n"))]);

    let show = |(name, bytes): &(String, Vec<u8>), what: &str| {
        let extension = name.rsplit('.').next().unwrap_or_default();
        [format!("## `{name}`{what}\n"), fenced(extension, &listing(bytes))]
    };
    // A test holds its module and inputs, so it is shown in place of them unless it may pass.
    let is_test = |name: &str| name.ends_with(".amber") || name.ends_with(".shader_test");
    let has_amber = finding.attachment("reduced.amber").is_some() && record.test_note.is_none();
    for file @ (name, _) in attachments {
        let is_input = name.starts_with("reduced.") && name != REDUCED && !is_test(name);
        if is_input && !has_amber && (is_wrong || !name.ends_with(".json")) {
            sections.extend(show(file, ""));
        }
    }
    for file in attachments.iter().filter(|(name, _)| is_test(name)) {
        sections.extend(show(file, ", with inputs and expected values"));
    }
    // Marked assembly comes after its binary.
    if let Some(file @ (name, _)) = attachments.iter().rfind(|(name, _)| name.starts_with("step")) {
        let mark = if name.ends_with("asm") { " at `<--`" } else { "" };
        sections.extend(show(file, &format!(", which is wrong{mark}")));
    }
    if let Some(diff) = finding.diff(DIFF_CONTEXT) {
        sections.extend(["## What the pass did\n".into(), fenced("diff", &diff)]);
    }
    for file in attachments.iter().filter(|(name, _)| name == REDUCED) {
        sections.extend(show(file, ", with its inputs"));
    }
    sections.join("\n")
}

#[cfg(test)]
mod tests {
    use shadersmith::check::Failure;

    use super::*;

    #[test]
    fn compiler_output_cannot_close_its_fence() {
        assert_eq!(fenced("text", "a\n```\nb"), "````text\na\n```\nb\n````\n");
        assert_eq!(code("a `b`\n# c"), "`` a `b` # c ``");
    }

    #[test]
    fn the_compilers_own_side_comes_first() {
        let signature = "miscompile:cross:cc:wrong result".parse().unwrap();
        let record = Record {
            versions: ["front: 1", "cc: 2", "check: 3"].map(String::from).into(),
            commands: vec![vec!["shadersmith".into()], vec!["cc".into(), "reduced.glsl".into()]],
            ..Record::new(Failure { signature, detail: "1 is not 2".into() }, vec!["fold".into()])
        };
        let names = [REDUCED, "reduced.glsl", "step1.glsl", "before.glsl", "after.glsl"];
        let attachments = names.map(|name| (name.into(), format!("in {name}\n").into())).into();
        let readme = render(&Finding { record, attachments });
        let mut rest = readme.strip_prefix("# `cross`: `fold` gives a wrong result\n").unwrap();
        for part in ["cc: 2", "cc reduced.glsl", "\nshadersmith\n", "in reduced.glsl", "in step1"] {
            rest = rest.split_once(part).expect(part).1;
        }
        assert!(rest.contains("-in before.glsl\n+in after.glsl\n```\n\n## `reduced.shir`"));
        assert!(!readme.contains("check: 3"));
    }
}
