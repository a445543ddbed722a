//! Source files as the input.

use std::fs;

use crate::{Bench, assert_says};

const SHADER: &str = "// A private comment.\n#version 450\nlayout(location = 0) out vec4 colour;\n\
    float brightness(float level) { return sqrt(level) * 2.0; }\n\
    void main() {\n  float unused = 3.0;\n  colour = vec4(brightness(colour.x));\n}\n";

/// A test script that stands in for a compiler: it needs `main` and a call of `sqrt`.
const TEST: &str = r#"case $1 in *.frag) grep -q 'void main() {' "$1" && grep -q 'sqrt(.*).*;' "$1" ;; *) false ;; esac"#;

fn reduced(bench: &Bench, source: impl AsRef<[u8]>) -> String {
    fs::write(bench.path("in.frag"), source).unwrap();
    bench.expect(0, "reduce in.frag -o out.frag -- './my test'");
    let result = bench.text("out.frag");
    fs::remove_file(bench.path("out.frag")).unwrap();
    result
}

#[test]
fn line_ends_marks_and_comments_do_not_change_the_result() {
    let bench = Bench::new(TEST);
    let clean = reduced(&bench, SHADER);
    assert_eq!(clean, "void main() {\n  sqrt();\n}\n");
    let latin = [b"// caf\xe9\n", SHADER.as_bytes()].concat();
    let windows = format!("\u{feff}/* 影 */\n{SHADER}").replace('\n', "\r\n");
    assert_eq!([reduced(&bench, latin), reduced(&bench, windows)], [clean.clone(), clean]);
}

#[test]
fn headers_are_brought_in_and_never_written_over() {
    let bench = Bench::new(r#"grep -q '^int .*() {' "$3" && grep -q 'return 42' "$3""#);
    fs::create_dir(bench.path("headers")).unwrap();
    fs::write(bench.path("in.hlsl"), "#include \"near.hlsl\"\n#include \"near.hlsl\"\n").unwrap();
    fs::write(bench.path("near.hlsl"), "#pragma once\n#include <far.h>").unwrap();
    fs::write(bench.path("headers/far.h"), "int answer() { return 42; }").unwrap();
    let said = bench.expect(0, "reduce in.hlsl -o out.hlsl -- './my test' -I headers");
    assert_eq!(bench.text("out.hlsl"), "int a() {\n  return 42;\n}\n");
    assert_says(&said, &["undefined behaviour", "reduce app.spv --target"]);
    assert_says(&bench.expect(2, "reduce in.hlsl -o near.hlsl -- true"), &["is the input"]);
}

#[test]
fn bad_usage_with_source_names_the_cause() {
    let bench = Bench::new("true");
    fs::write(bench.path("in.frag"), SHADER).unwrap();
    assert_says(&bench.expect(2, "reduce in.frag"), &["needs a test"]);
    assert_says(&bench.expect(2, "reduce absent.wgsl -- true"), &["cannot read absent.wgsl"]);
    assert_says(&bench.expect(2, "reduce in.frag --no-undef -- true"), &["SPIR-V input"]);
    for output in ["out.spv", "out.wgsl", "out.spvasm"] {
        assert_says(
            &bench.expect(2, &format!("reduce in.frag -o {output} -- true")),
            &["end it in .frag"],
        );
    }
}
