use serde_json::{Value, json};

use crate::{Sandbox, findings};

const CAMPAIGN: &str = "--plant graft-output --seed 1 --cases 2000 --stop-at-first";

/// Runs a campaign into `folder`, and gives its one finding's folder.
fn find(sandbox: &Sandbox, folder: &str) -> String {
    let summary = sandbox.fuzz(1, &format!("{CAMPAIGN} --out '{folder}'"));
    findings(&summary)[0]["path"].as_str().unwrap().into()
}

fn results(sandbox: &Sandbox, folders: &str) -> Vec<Value> {
    sandbox.expect(0, &format!("report {folders} --sarif log.sarif"));
    let log: Value = serde_json::from_str(&sandbox.read("log.sarif")).unwrap();
    assert_eq!(log["version"], "2.1.0");
    log["runs"][0]["results"].as_array().unwrap().clone()
}

fn edit(sandbox: &Sandbox, finding: &str, field: &str, value: Value) {
    let path = format!("{finding}/finding.json");
    let mut record: Value = serde_json::from_str(&sandbox.read(&path)).unwrap();
    record[field] = value;
    sandbox.write(&path, record.to_string());
}

#[test]
fn equal_findings_of_several_folders_are_merged() {
    let sandbox = Sandbox::new();
    let (first, second) = (find(&sandbox, "shards/no 1"), find(&sandbox, "shards/no 2"));
    edit(&sandbox, &first, "count", json!(3));
    edit(&sandbox, &second, "count", json!(4));
    let [merged] = &results(&sandbox, "shards './shards/no 2'")[..] else { panic!("not merged") };
    assert_eq!((&merged["ruleId"], &merged["occurrenceCount"]), (&json!("miscompile"), &json!(7)));
    // The alert is the same whichever shards showed the bug.
    let alone = &results(&sandbox, "'shards/no 2'")[0];
    assert_eq!(merged["partialFingerprints"], alone["partialFingerprints"]);
    assert!(merged["partialFingerprints"]["primaryLocationLineHash"].is_string());
    let location = &merged["locations"][0]["physicalLocation"];
    let uri = format!("{}/reduced.shir", first.replace("shards/no 1", "findings"));
    assert_eq!(location["artifactLocation"]["uri"], uri);
    let lines = sandbox.read(format!("{first}/reduced.shir")).lines().count();
    assert_eq!(
        location["region"],
        json!({ "startLine": 1, "startColumn": 1, "endLine": lines, "endColumn": 2 })
    );

    let page = sandbox.expect(0, "report shards").stdout;
    assert_eq!(page.matches("<section id=").count(), 1);
    assert_eq!(page.matches("<polyline").count(), 2);
    for part in ["builtin:graft", "fn @main", "<del>-", "replay reduced.shir", "class=\"part\""] {
        assert!(page.contains(part), "{part} is missing from {page}");
    }

    edit(&sandbox, &first, "group", json!(["iadd"]));
    edit(&sandbox, &second, "group", json!(["imul"]));
    assert_eq!(results(&sandbox, "shards").len(), 2);
}

#[test]
fn findings_are_new_known_or_fixed() {
    let sandbox = Sandbox::new();
    find(&sandbox, "old");
    let counts = |line: &str| {
        let page = sandbox.expect(0, &format!("report {line}")).stdout;
        ["new", "known", "fixed"].map(|status| page.contains(&format!(">1 {status}<")))
    };
    find(&sandbox, "same");
    assert_eq!(counts("same"), [true, false, false]);
    assert_eq!(counts("same --known old"), [false, true, false]);
    assert_eq!(results(&sandbox, "same --known old")[0]["baselineState"], "unchanged");

    sandbox.fuzz(0, "--seed 1 --cases 3 --out cured");
    assert_eq!(counts("cured --known old"), [false, false, true]);
    // A campaign's own verdicts need no `--known` in the report.
    sandbox.fuzz(0, "--plant graft-output --seed 1 --cases 300 --known old --out told");
    assert_eq!(counts("told"), [false, true, false]);
    sandbox.fuzz(0, "--seed 1 --cases 3 --known old --out old");
    assert_eq!(counts("old"), [false, false, true]);
    assert!(results(&sandbox, "old").is_empty());
}

#[test]
fn compiler_output_stays_text() {
    let (sandbox, markup) = (Sandbox::new(), "</pre><script>{{ 1 }}</script>[a](b)\u{1b}");
    let folder = find(&sandbox, "<script>");
    edit(&sandbox, &folder, "signature", json!(format!("crash:cc:-:{markup}")));
    for field in ["detail", "pass", "fault"] {
        edit(&sandbox, &folder, field, json!(markup));
    }
    edit(&sandbox, &folder, "versions", json!([markup]));
    edit(&sandbox, &folder, "group", json!([markup]));
    edit(&sandbox, &folder, "commands", json!([[markup]]));
    sandbox.write(&format!("{folder}/reduced.wgsl"), markup);
    sandbox.write(&format!("{folder}/after.shir"), markup);

    let page = sandbox.expect(0, "report .").stdout;
    assert!(page.contains("&lt;script&gt;{{ 1 }}") && !page.contains("<script"));
    assert!(!page.contains('\u{1b}'));
    let message = results(&sandbox, ".")[0]["message"]["text"].to_string();
    assert!(message.contains("{{{{ 1 }}}}") && !message.contains("]("), "{message}");
}

#[test]
fn a_clean_run_has_a_page_and_a_wrong_folder_has_none() {
    let sandbox = Sandbox::new();
    sandbox.fuzz(0, "--seed 1 --cases 3");
    sandbox.expect(0, "report findings -o page.html");
    assert!(sandbox.read("page.html").contains("<h1>No findings</h1>"));
    assert!(results(&sandbox, "findings").is_empty());

    sandbox.write("notes/todo.txt", "");
    assert!(sandbox.expect(2, "report notes").stderr.contains("holds no findings"));
    assert!(sandbox.expect(2, "report absent").stderr.contains("cannot read absent"));
    sandbox.expect(2, "report findings -o same --sarif ./same");
}

#[test]
fn a_report_never_replaces_a_finding() {
    let sandbox = Sandbox::new();
    let case = format!("{}/reduced.shir", find(&sandbox, "findings"));
    let before = sandbox.read(&case);
    sandbox.expect(2, &format!("report findings -o {case}"));
    assert_eq!(sandbox.read(&case), before);
}
