//! A finding's `README.md`, fit to paste into a bug report.

use super::{Dossier, REDUCED};

/// A fenced block that `text` cannot close early.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}

pub(super) fn render(Dossier { finding, files }: &Dossier) -> String {
    let mut facts = vec![format!("signature: {}", finding.signature)];
    facts.extend(finding.versions.iter().map(|version| format!("version:   {version}")));
    facts.push(format!("found by:  shadersmith {}", finding.tool));
    facts.extend(finding.fault.iter().map(|fault| format!("planted:   {fault}")));
    let flaky = if finding.flaky { " It fails only some of the time." } else { "" };
    let mut sections = vec![
        format!("# Shader compiler finding: {}\n", finding.kind),
        format!(
            "Reduced from {} instructions to {}.{flaky}\n",
            finding.original_instructions, finding.instructions
        ),
        fenced("text", &facts.join("\n")),
        "## Expected and actual\n".into(),
        fenced("text", &finding.detail),
        "## To repeat it\n\nIn this folder:\n".into(),
        fenced("sh", &finding.command_lines().join("\n")),
    ];
    for (name, bytes) in files {
        let Some(language) = name.strip_prefix("reduced.") else { continue };
        let text = match rspirv::dr::load_bytes(bytes) {
            Ok(module) => rspirv::binary::Disassemble::disassemble(&module),
            Err(_) => String::from_utf8_lossy(bytes).into(),
        };
        let inputs = if name == REDUCED { ", with its inputs" } else { "" };
        sections.extend([format!("## `{name}`{inputs}\n"), fenced(language, &text)]);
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
