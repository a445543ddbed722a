//! What a check reports.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};

use super::OPTIMIZER;

/// The kind of a failure: which check it did not pass.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Display,
    EnumString,
    Serialize,
    Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    /// A panic, signal or assertion.
    Crash,
    /// Valid input became invalid output.
    Invalid,
    /// The results differ from the interpreter's on the original.
    Miscompile,
    /// An outside compiler refuses a valid program.
    Rejected,
    /// A time limit passed, or passes never reach a fixed point.
    Hang,
    /// A program that breaks a rule was accepted.
    UnsoundValidator,
}

/// A part of shadersmith's own work on a case, other than a pass. A failure in a phase is a bug in
/// shadersmith.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Phase {
    /// Making a case from bytes.
    Generate,
    /// Checking that a case is valid.
    Validate,
    /// Working out the right answer.
    Interpret,
    /// Writing a case in a target's language.
    Emit,
    /// Setting a case up on a driver.
    Runner,
}

impl Phase {
    /// The phase's name, which a signature holds in its `pass` field.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// A failure of this phase.
    pub fn failure(self, kind: Kind, symptom: String, detail: String) -> Failure {
        let (target, pass) = (OPTIMIZER.into(), Some(self.name().into()));
        Failure { signature: Signature { kind, target, pass, symptom }, detail }
    }
}

/// What identifies a failure from case to case, and stays fixed while one is reduced.
///
/// Its text is `kind:target:pass:symptom`, with `-` for no pass.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Signature {
    /// The kind of failure.
    pub kind: Kind,
    /// What was being tested.
    pub target: String,
    /// The pass at fault, or an outside target's step.
    pub pass: Option<String>,
    /// The rule, panic site or message, without ids, addresses or temporary paths.
    pub symptom: String,
}

impl Signature {
    /// Reads a list with a signature on each line, and gives each with the number of its line.
    ///
    /// A `#` may start a comment or be part of a compiler's message, so a line has two readings.
    pub fn parse_list(
        text: &str,
    ) -> impl Iterator<Item = (usize, Result<Vec<Self>, BadSignature>)> {
        let lines = (1..).zip(crate::text::split_lines(text).map(str::trim));
        lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).map(
            |(number, line)| {
                let readings = [line, line.split(" #").next().unwrap_or(line).trim_end()];
                (number, readings.into_iter().map(str::parse).collect())
            },
        )
    }

    /// The phase at fault, if the fault is in shadersmith itself and not in a pass or a compiler.
    pub fn phase(&self) -> Option<Phase> {
        self.pass.as_ref().filter(|_| self.target == OPTIMIZER)?.parse().ok()
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A colon in a name would shift the fields when the text is read back.
        let name = |name: &str| name.replace(':', "_");
        let pass = name(self.pass.as_deref().unwrap_or("-"));
        write!(f, "{}:{}:{pass}:{}", self.kind, name(&self.target), self.symptom)
    }
}

/// Text that is not a [`Signature`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a signature, which reads `kind:target:pass:symptom`")]
pub struct BadSignature(String);

impl FromStr for Signature {
    type Err = BadSignature;

    fn from_str(text: &str) -> Result<Self, BadSignature> {
        let bad = || BadSignature(text.into());
        let [kind, target, pass, symptom] = text.splitn(4, ':').collect::<Vec<_>>()[..] else {
            return Err(bad());
        };
        Ok(Self {
            kind: kind.parse().map_err(|_| bad())?,
            target: target.into(),
            pass: (pass != "-").then(|| pass.into()),
            symptom: symptom.into(),
        })
    }
}

impl TryFrom<String> for Signature {
    type Error = BadSignature;

    fn try_from(text: String) -> Result<Self, BadSignature> {
        text.parse()
    }
}

impl From<Signature> for String {
    fn from(signature: Signature) -> Self {
        signature.to_string()
    }
}

/// A compiler's wrong behaviour on one case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{signature}\n{detail}")]
pub struct Failure {
    /// What identifies it.
    pub signature: Signature,
    /// What a person needs to see: expected and actual values, or the compiler's own words.
    pub detail: String,
}
