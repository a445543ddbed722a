//! SARIF 2.1.0: a rule for each kind of failure, and a result for each finding, at its reduced case.

use std::collections::BTreeSet;
use std::env;
use std::path::{self, Path};

use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};
use shadersmith::check::Kind;

use super::{Entry, Report, charts};
use crate::console::{counted, printable};
use crate::finding::reduced_in;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

const NOT_IN_A_URI_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_');

pub fn sarif(report: &Report) -> Result<Value> {
    let kinds: BTreeSet<Kind> =
        report.entries.iter().map(|entry| entry.finding.record.kind).collect();
    Ok(json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "shadersmith",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": kinds.into_iter().map(rule).collect::<Vec<_>>(),
            }},
            "invocations": [invocation(report)],
            "results": report.entries.iter().map(result).collect::<Result<Vec<_>>>()?,
        }],
    }))
}

/// The SARIF invocation, which lists what was not checked as notifications, apart from the results.
fn invocation(report: &Report) -> Value {
    let notification =
        |level, text: &str| json!({ "level": level, "message": { "text": literal(text) } });
    let warnings = report.warnings();
    let mut notifications: Vec<_> =
        warnings.iter().map(|text| notification("error", text)).collect();
    for (reason, count) in charts::skipped(&report.runs) {
        notifications
            .push(notification("note", &format!("{} skipped: {reason}", counted(count, "case"))));
    }
    json!({ "executionSuccessful": warnings.is_empty(), "toolExecutionNotifications": notifications })
}

fn rule(kind: Kind) -> Value {
    let meaning = match kind {
        Kind::Crash => "The compiler crashes on a valid program.",
        Kind::Invalid => "The compiler turns a valid program into an invalid one.",
        Kind::Miscompile => "The compiled program gives wrong results.",
        Kind::Rejected => "The compiler refuses a valid program.",
        Kind::Hang => "The compiler or the compiled program does not finish.",
        Kind::UnsoundValidator => "The validator accepts a program that breaks a rule.",
    };
    json!({
        "id": kind,
        "shortDescription": { "text": meaning },
        "fullDescription": { "text": meaning },
        "help": { "text": "The README.md beside the reduced case says how to repeat the failure." },
    })
}

fn result(Entry { finding, folders }: &Entry) -> Result<Value> {
    let finding = &finding.record;
    let parts = finding.group.iter().flat_map(|group| group.0.iter().cloned());
    let identity: Vec<String> = [finding.signature.to_string()].into_iter().chain(parts).collect();
    Ok(json!({
        "ruleId": finding.kind,
        "level": "error",
        "message": { "text": literal(&format!("{}\n{}", finding.signature, finding.detail)) },
        "locations": [{ "physicalLocation": {
            "artifactLocation": { "uri": uri(&reduced_in(&folders[0]))? },
            "region": { "startLine": 1 },
        }}],
        "occurrenceCount": finding.count.max(1),
        "partialFingerprints": { "signature/v1": identity.join(" ") },
        "properties": {
            "signature": finding.signature,
            "versions": finding.versions,
            "flaky": finding.flaky,
            "cutShort": finding.cut_short,
            "commands": finding.command_lines(),
        },
    }))
}

/// Escapes text so that a SARIF viewer sees no placeholder, such as `{0}`, or link, such as
/// `[a](b)`.
fn literal(text: &str) -> String {
    printable(text).replace('{', "{{").replace('}', "}}").replace("](", "] (")
}

/// A file's URI. It is relative if the file is under the current folder, so that a code-scanning
/// service can match it to a file in the repository.
fn uri(path: &Path) -> Result<String> {
    let path = path::absolute(path)?;
    let (scheme, path) = match path.strip_prefix(env::current_dir()?) {
        Ok(relative) => ("", relative),
        Err(_) => ("file://", path.as_path()),
    };
    Ok(format!(
        "{scheme}{}",
        percent_encode(path.as_os_str().as_encoded_bytes(), NOT_IN_A_URI_PATH)
    ))
}
