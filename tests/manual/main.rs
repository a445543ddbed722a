//! The manual's generated tables and `.shir` examples. `UPDATE_EXPECT=1` rewrites the tables.

use std::{env, fs};

use enumset::EnumSet;
use shadersmith::check::{self, Checker};
use shadersmith::ir::{Instance, Op, Property, Scalar, Types};
use shadersmith::{opt, text};

const MARKER: &str = "<!-- generated -->\n";

/// Checks all that follows the marker in a page.
fn expect_tail(page: &str, tail: &str) {
    let old = fs::read_to_string(page).unwrap();
    let new = format!("{}{MARKER}\n{tail}", old.split_once(MARKER).unwrap().0);
    if env::var_os("UPDATE_EXPECT").is_some() {
        fs::write(page, &new).unwrap();
    } else {
        assert!(old == new, "{page} is out of date; run with UPDATE_EXPECT=1");
    }
}

fn operation_row(op: Op) -> String {
    let (signature, types) = (op.signature(), Types::default());
    let usual = [Scalar::I32, Scalar::U32, Scalar::F32, Scalar::Bool];
    let scalar = usual.into_iter().find(|&scalar| signature.scalars.contains(scalar)).unwrap();
    let instance = Instance { scalar, target: Scalar::F32, counts: [3, 2, 4] };
    let operands: Vec<_> =
        signature.operand_types(instance).map(|ty| types.display(ty).to_string()).collect();
    let scalars = match signature.scalars {
        all if all == EnumSet::all() => "any".into(),
        Scalar::INTS => "integers".into(),
        Scalar::SIGNED => "signed".into(),
        Scalar::FLOATS => "floats".into(),
        some => some.iter().map(|scalar| scalar.to_string()).collect::<Vec<_>>().join(", "),
    };
    let notes = [(Property::Traps, " Trapping."), (Property::Approximate, " Approximate.")];
    let notes: String =
        notes.iter().filter(|(property, _)| op.is(*property)).map(|note| note.1).collect();
    let (result, meaning) =
        (types.display(signature.result_type(instance)), op.meaning().replace('|', "\\|"));
    format!("| `{op}` | `{} -> {result}` | {scalars} | {meaning}{notes} |\n", operands.join(", "))
}

#[test]
fn the_table_of_operations_is_current() {
    let rows: String = EnumSet::<Op>::all().iter().map(operation_row).collect();
    expect_tail(
        "docs/operations.md",
        &format!("| Name | Signature | Lane types | Meaning |\n|---|---|---|---|\n{rows}"),
    );
}

#[test]
fn the_table_of_passes_is_current() {
    let passes = opt::passes().map(|pass| (pass.name, pass.summary));
    let validator = (check::VALIDATOR, "Not a pass. The rule breaker finds these faults.");
    let mut table = String::from("| Pass | Fault | What it does |\n|---|---|---|\n");
    for (name, summary) in passes.chain([validator]) {
        table += &format!("| **`{name}`** | | {summary} |\n");
        for (_, fault) in check::faults().filter(|(owner, _)| *owner == name) {
            table += &format!("| | `{}` | {} |\n", fault.name, fault.mistake.replace('|', "\\|"));
        }
    }
    expect_tail("docs/passes.md", &table);
}

#[test]
fn every_case_in_the_manual_passes_its_check() {
    let pages = fs::read_dir("docs")
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain(["README.md".into()]);
    let mut cases = 0;
    for page in pages {
        for block in fs::read_to_string(&page).unwrap().split("```shir\n").skip(1) {
            let (document, _) = text::Document::parse(block.split_once("```").unwrap().0).unwrap();
            let mut case = document.case;
            // An outside compiler's passes are not ours to run.
            case.passes.retain(|_| document.target.is_none());
            Checker::default()
                .check(&case)
                .unwrap_or_else(|error| panic!("{}: {error}", page.display()));
            cases += 1;
        }
    }
    assert!(cases >= 2);
}
