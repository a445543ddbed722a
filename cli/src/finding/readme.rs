//! A finding's `README.md`, fit to paste into a bug report.

use super::{Finding, REDUCED};
use crate::files::listing;

/// A fenced block that `text` cannot close early.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}

pub(super) fn render(Finding { record, attachments }: &Finding) -> String {
    let mut facts = vec![format!("signature: {}", record.signature)];
    facts.extend(record.versions.iter().map(|version| format!("version:   {version}")));
    facts.push(format!("found by:  shadersmith {}", record.tool));
    facts.extend(record.fault.iter().map(|fault| format!("planted:   {fault}")));
    let flaky = if record.flaky { " It fails only some of the time." } else { "" };
    let mut sections = vec![
        format!("# Shader compiler finding: {}\n", record.kind),
        format!("The case is {}.{flaky}\n", record.reduction()),
        fenced("text", &facts.join("\n")),
        "## Expected and actual\n".into(),
        fenced("text", &record.detail),
        "## To repeat it\n\nIn this folder:\n".into(),
        fenced("sh", &record.command_lines().join("\n")),
    ];
    for (name, bytes) in attachments {
        let Some(language) = name.rsplit('.').next().filter(|_| name.starts_with("reduced."))
        else {
            continue;
        };
        let inputs = if name == REDUCED { ", with its inputs" } else { "" };
        sections.extend([format!("## `{name}`{inputs}\n"), fenced(language, &listing(bytes))]);
    }
    sections.join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn compiler_output_cannot_close_its_fence() {
        assert_eq!(super::fenced("text", "a\n```\nb"), "````text\na\n```\nb\n````\n");
    }
}
