//! Tests the notes in which the `graft` pass says what it did with each candidate variable.

use std::fs;

use shadersmith::opt::{self, Context, Pass};
use shadersmith::text;

#[test]
fn graft_says_where_each_candidate_went() {
    let expected: &[(&str, &[&str])] = &[
        ("aggregate", &["@t: grafted into a copy", "@u: grafted into an argument"]),
        ("call-and-barrier", &["@t: killed by a call", "@u: killed by a barrier"]),
        (
            "condition",
            &["@t: grafted into the uses of %6", "@later: killed by the end of the block"],
        ),
        ("image", &["@t: not taken, as it is an image"]),
        (
            "out-argument",
            &[
                "@y: not taken, as it is an out or inout parameter",
                "@t: killed by its use as an out or inout argument",
            ],
        ),
        (
            "past-write",
            &["@data: not taken, as it is a storage buffer", "@t: killed by a write to @data"],
        ),
    ];
    for (name, notes) in expected {
        let source = fs::read_to_string(format!("tests/opt/memory/graft/{name}.shir")).unwrap();
        let mut context = Context::with_notes();
        opt::find("graft").unwrap().run(&mut text::parse(&source).unwrap().module, &mut context);
        assert_eq!(context.notes.unwrap(), *notes, "{name}");
    }
}
