//! With the real SPIR-V tools and glslang.

use std::fs;
use std::process::Command;

use crate::{Bench, assert_says};

const SHADER: &str = "#version 450\nlayout(binding = 0) buffer Data { uint first, second; };\n\
    void main() {\n  first += 3u;\n  second = bitfieldReverse(second);\n}\n";

fn bench_with_tools(test: &str) -> Bench {
    let bench = Bench::new(test);
    fs::remove_file(bench.path("bin/spirv-val")).unwrap();
    fs::write(bench.path("a.comp"), SHADER).unwrap();
    bench
}

fn run(bench: &Bench, line: &str) {
    let output = Command::new("sh").args(["-c", line]).current_dir(&bench.0).output().unwrap();
    assert!(output.status.success(), "{line}: {output:?}");
}

#[test]
#[ignore = "needs glslang and SPIRV-Tools"]
fn assembly_is_read_tested_and_written() {
    let bench =
        bench_with_tools(r#"case $1 in *.spvasm) grep -q OpBitReverse "$1" ;; *) false ;; esac"#);
    run(&bench, "glslang -V a.comp -o a.spv && spirv-dis a.spv -o a.spvasm");
    bench.expect(0, "reduce a.spvasm -o small.spvasm -- './my test'");
    let small = bench.text("small.spvasm");
    assert_says(&small, &["; Version: 1.0", "OpBitReverse"]);
    assert!(!small.contains("OpIAdd") && !small.contains("second"), "{small}");
    bench.expect(0, "reduce small.spvasm -o small.spv -- './my test'");
    run(&bench, "spirv-val small.spv");
}

#[test]
#[ignore = "needs glslang and SPIRV-Tools"]
fn either_kind_of_debug_information_gives_the_source_line() {
    let bench = bench_with_tools(r#"spirv-dis "$1" | grep -q OpBitReverse"#);
    for flag in ["-g", "-gV"] {
        run(&bench, &format!("glslang -V {flag} a.comp -o a.spv"));
        assert_says(
            &bench.expect(0, "reduce a.spv -o small.spv -- './my test'"),
            &["from line 5 of a.comp"],
        );
    }
}

#[test]
#[ignore = "needs glslang and SPIRV-Tools"]
fn source_that_must_compile_shrinks_to_a_few_lines_with_plain_names() {
    let bench =
        bench_with_tools(r#"grep -q 'Reverse(' "$1" && glslang -V "$1" -o "$TMPDIR/a.spv""#);
    bench.expect(0, "reduce a.comp -o small.comp -- './my test'");
    assert_eq!(bench.text("small.comp"), "#version 450\nvoid main() {\n  bitfieldReverse(1);\n}\n");
}
