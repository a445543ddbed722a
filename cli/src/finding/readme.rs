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

/// Who is at fault, and what they do.
fn title(Record { signature, kind, pass, .. }: &Record) -> String {
    let mut who = code(&signature.target);
    if let Some(pass) = pass.as_ref().filter(|&pass| *pass != signature.target) {
        who += &format!(": {}", code(pass));
    }
    let symptom = code(&signature.symptom);
    match kind {
        Kind::Miscompile => format!("{who} gives a wrong result"),
        Kind::Hang => format!("{who} does not finish"),
        Kind::Crash => format!("{who} crashes: {symptom}"),
        Kind::Invalid => format!("{who} writes an invalid program: {symptom}"),
        Kind::Rejected => format!("{who} refuses a valid program: {symptom}"),
        Kind::UnsoundValidator => format!("{who} accepts an invalid program: {symptom}"),
    }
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
    facts.push(format!("found by:  shadersmith {}", record.tool));
    facts.push(format!("signature: {}", record.signature));
    facts.extend(record.fault.iter().map(|fault| format!("planted:   {fault}")));
    let flaky = if record.flaky { " It fails only some of the time." } else { "" };
    let mut sections = vec![
        format!("# {}\n", title(record)),
        format!("The case is {}.{flaky}\n", record.reduction()),
        fenced("text", &facts.join("\n")),
        "## Expected and actual\n".into(),
        fenced("text", &record.detail),
        "## To repeat it\n".into(),
    ];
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
    // A test holds the shader and its inputs, so it is shown in place of them unless it may pass.
    let is_test = |name: &str| name.ends_with(".amber") || name.ends_with(".shader_test");
    let has_test = attachments.iter().any(|(name, _)| is_test(name));
    for file @ (name, _) in attachments {
        let is_input = name.starts_with("reduced.") && name != REDUCED;
        if is_test(name) {
            sections.extend(show(file, ", with inputs and expected values"));
        } else if is_input && (!has_test || record.test_note.is_some()) {
            sections.extend(show(file, ""));
        }
    }
    for file in attachments.iter().filter(|(name, _)| name.starts_with("step")) {
        sections.extend(show(file, ", which is wrong"));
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
