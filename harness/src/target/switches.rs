//! The switches with which a compiler shows and skips the passes that no argument controls.

use std::collections::BTreeMap;

use serde::Deserialize;
use shadersmith::ir::Stage;

use super::file::Pattern;

/// The `[switches]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Switches {
    /// The variable that names a pass to skip.
    pub skip: String,
    /// The variables that make the compiler print each pass's name, and the program after it.
    print: Stages,
    /// Matches a line that names a pass, and captures the name.
    pass: Pattern,
    /// The extension of files that hold the printed program.
    pub extension: String,
}

/// Variables for each stage, so that a pipeline's other shaders are not printed.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stages {
    compute: BTreeMap<String, String>,
    vertex: BTreeMap<String, String>,
    fragment: BTreeMap<String, String>,
}

/// A run of a pass that changed the program.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Change<'a> {
    pub pass: &'a str,
    pub before: &'a str,
    pub after: &'a str,
}

impl Switches {
    pub fn printing(&self, stage: Stage) -> BTreeMap<String, String> {
        match stage {
            Stage::Compute { .. } => self.print.compute.clone(),
            Stage::Vertex => self.print.vertex.clone(),
            Stage::Fragment => self.print.fragment.clone(),
        }
    }

    /// The changes that a compiler's output shows, in order.
    pub fn changes<'a>(&self, printed: &'a str) -> Vec<Change<'a>> {
        let names = Vec::from_iter(self.pass.0.captures_iter(printed));
        let ends = names.iter().skip(1).map(|next| next.get_match().start());
        let (mut changes, mut before) = (Vec::new(), "");
        for (name, end) in names.iter().zip(ends.chain([printed.len()])) {
            let after = printed[name.get_match().end()..end].trim_start();
            if !after.is_empty() && after != before {
                let pass = name.get(1).unwrap_or(name.get_match()).as_str();
                changes.push(Change { pass, before, after });
                before = after;
            }
        }
        changes
    }
}
