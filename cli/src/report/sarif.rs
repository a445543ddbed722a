//! SARIF 2.1.0: a rule for each kind of failure, and a result for each finding, at its reduced case.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use shadersmith::check::Kind;

use super::{Entry, Report, Status, charts};
use crate::console::{counted, printable};
use crate::files::digest;
use crate::finding::{folder_name, reduced_in};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

pub fn sarif(report: &Report) -> Value {
    // A service closes the alert of a result that is no longer there.
    let open = || report.entries.iter().filter(|entry| entry.status != Status::Fixed);
    let kinds: BTreeSet<Kind> = open().map(|entry| entry.finding.record.kind).collect();
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "shadersmith",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": kinds.into_iter().map(rule).collect::<Vec<_>>(),
            }},
            "invocations": [invocation(report)],
            "results": open().map(result).collect::<Vec<_>>(),
        }],
    })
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

/// GitHub follows an alert from run to run by its rule, its path and its `primaryLocationLineHash`. So
/// the last two depend on the bug alone, and not on the shard or the case that showed it.
fn result(Entry { finding, folders, status }: &Entry) -> Value {
    let (text, finding) = (finding.reduced(), &finding.record);
    let file = reduced_in(&folders[0]).file_name().unwrap_or_default().display().to_string();
    let group = finding.group.iter().flat_map(|group| group.0.iter().cloned());
    let identity: Vec<String> = [finding.signature.to_string()].into_iter().chain(group).collect();
    let key = finding.bug().key();
    let key = key.iter().chain(&finding.fault).map(String::as_str).chain(finding.device());
    let last_line = text.lines().last().unwrap_or_default();
    let is_new = *status == Status::New;
    json!({
        "ruleId": finding.kind,
        "level": if is_new { "error" } else { "warning" },
        "baselineState": if is_new { "new" } else { "unchanged" },
        "message": { "text": literal(&format!("{}\n{}", finding.title(str::to_owned), finding.detail)) },
        "locations": [{ "physicalLocation": {
            "artifactLocation": { "uri": format!("findings/{}/{file}", folder_name(finding)) },
            "region": {
                "startLine": 1,
                "startColumn": 1,
                "endLine": text.lines().count().max(1),
                "endColumn": last_line.encode_utf16().count() + 1,
            },
        }}],
        "occurrenceCount": finding.count.max(1),
        "partialFingerprints": {
            "primaryLocationLineHash": format!("{}:1", digest(key.map(str::as_bytes))),
            "signature/v1": identity.join(" "),
        },
        "properties": {
            "signature": finding.signature,
            "versions": finding.versions,
            "flaky": finding.flaky,
            "cutShort": finding.cut_short,
            "commands": finding.command_lines(),
            "folders": folders.iter().map(|folder| folder.to_string_lossy()).collect::<Vec<_>>(),
            "found": finding.found,
        },
    })
}

/// Escapes text so that a SARIF viewer sees no placeholder, such as `{0}`, or link, such as
/// `[a](b)`.
fn literal(text: &str) -> String {
    printable(text).replace('{', "{{").replace('}', "}}").replace("](", "] (")
}
