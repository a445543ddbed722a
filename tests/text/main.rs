//! The `.shir` format: round trips, files as people save them, errors and limits.

use shadersmith::text::{self, MAX_BYTES, MAX_NESTING, Problem};

const EVERYTHING: &str = include_str!("everything.shir");

fn in_main(body: &str) -> String {
    format!("shir 1\ncompute\nfn @main() {{\n{body}\n}}\n")
}

fn problem(source: &str) -> Problem {
    text::parse(source).expect_err(source).problem
}

#[test]
fn canonical_text_prints_back_unchanged() {
    assert_eq!(
        text::Document::parse(EVERYTHING).unwrap().0.to_string(),
        EVERYTHING.replace("\r\n", "\n")
    );
}

#[test]
fn files_as_people_save_them_read_like_the_clean_one() {
    let clean = text::parse(EVERYTHING).unwrap();
    let utf16 = format!("\u{feff}{EVERYTHING}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [Vec<u8>; 9] = [
        EVERYTHING.replace('\n', "\r\n").into(),
        EVERYTHING.replace('\n', "\r").into(),
        format!("\u{feff}{EVERYTHING}").into(),
        EVERYTHING.replace("  ", "\t").into(),
        EVERYTHING.replace('\n', " \n\n").into(),
        EVERYTHING.replace('\n', " // größer, 更大\n").into(),
        [b"// caf\xe9\n", EVERYTHING.as_bytes()].concat(),
        EVERYTHING.trim_end().into(),
        utf16,
    ];
    for bytes in variants {
        assert_eq!(text::parse(&text::decode(&bytes).unwrap()).unwrap(), clean);
    }
}

#[test]
fn an_error_shows_file_line_column_and_the_line() {
    let error = text::parse(&in_main("  %0: i32 = iadd %1 %2")).unwrap_err();
    assert_eq!(error.position(), Some((4, 21)));
    let message = error.render("a.shir");
    assert!(
        message.contains("a.shir:4:21") && message.contains("%0: i32 = iadd %1 %2"),
        "{message}"
    );
}

#[test]
fn what_the_types_rule_out_is_reported() {
    assert_eq!(problem("shir 1\ncompute\nssbo shared @x: i32"), Problem::TwoModes);
    assert_eq!(problem(&in_main("%1: i32 = mov %0[%2]")), Problem::RelativeSsa);
    assert_eq!(problem(&in_main("return\nlate:")), Problem::MisplacedLabel);
    assert_eq!(problem(&in_main("if %0 {")), Problem::Unclosed);
    assert_eq!(problem("shir 3\n"), Problem::UnknownVersion(3));
    let short = in_main("") + "ssbo @x: i32x3\ninput @x = [1, 2]";
    assert_eq!(problem(&short), Problem::ShortList { given: 2, needed: 3 });
}

#[test]
fn a_wrong_format_is_named() {
    assert_eq!(problem("#version 450\nvoid main() {}"), Problem::WrongFormat("GLSL"));
    assert_eq!(problem("@compute fn main() {}"), Problem::WrongFormat("WGSL"));
    assert_eq!(problem("\n"), Problem::WrongFormat("an empty file"));
    let spirv = text::decode(&0x0723_0203_u32.to_le_bytes()).unwrap_err();
    assert_eq!(spirv.problem, Problem::WrongFormat("a SPIR-V binary"));
}

#[test]
fn input_past_a_limit_is_refused() {
    let deep = 100 * MAX_NESTING;
    assert_eq!(
        problem(&in_main(&("loop {\n".repeat(deep) + &"}\n".repeat(deep)))),
        Problem::TooDeep
    );
    assert_eq!(problem(&format!("shir 1\nssbo @x: {}", "[".repeat(deep))), Problem::TooDeep);
    assert_eq!(problem(&in_main("%4000000000: i32 = undef")), Problem::TooManyNumbers);
    assert_eq!(text::decode(&vec![b' '; MAX_BYTES + 1]).unwrap_err().problem, Problem::TooLarge);
}

#[test]
fn messages_use_the_names_in_the_text() {
    use shadersmith::ir::{InstId, Location};
    let (text::Document { case, .. }, lines) =
        text::Document::parse(&in_main("%sum: i32 = undef")).unwrap();
    let location = Location::Inst(case.module.entry, InstId::from_u32(0));
    assert_eq!(lines.line(location), Some(4));
    assert_eq!(lines.with_source_names(location, "%0.x, not %01"), "%sum.x, not %01");
}
