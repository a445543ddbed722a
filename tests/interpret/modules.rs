//! Tests of the SPIR-V front end.

use std::process::Command;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rspirv::spirv::Op;
use shadersmith::check::{self, VerifyError};
use shadersmith::generate::{self, Config};
use shadersmith::interpret::UndefinedKind;
use shadersmith::interpret::spirv::{self, CompareError, Error, Reference, make_up};
use shadersmith::ir::Profile;
use shadersmith::launch::{Bindings, Launch, Readback};
use shadersmith::spirv::Module;

use crate::assemble::assemble;
use crate::snippet::{Expected, Snippet, snippets};

fn read(readback: &Readback, lane: &Expected) -> f64 {
    let bytes = *readback[&lane.output][lane.offset..].first_chunk().unwrap();
    match lane.ty {
        "u" => u32::from_le_bytes(bytes).into(),
        "i" => i32::from_le_bytes(bytes).into(),
        _ => f32::from_le_bytes(bytes).into(),
    }
}

fn check_values(snippet: &Snippet, readback: &Readback, is_reference: bool) -> Result<(), String> {
    for lane in snippet.expected.iter().filter(|lane| lane.is_known || !is_reference) {
        let found = read(readback, lane);
        if lane.value.is_some_and(|value| (found - value).abs() > 1e-5 || found.is_nan()) {
            return Err(format!("expected {:?} at byte {}, got {found}", lane.value, lane.offset));
        }
    }
    Ok(())
}

/// Whether an error is the one that a comment names, on a line with this opcode.
fn is_named(error: &Error, comment: &str, opcode: &str) -> bool {
    let (word, text) = comment.trim_start_matches("reference ").split_once(' ').unwrap();
    match (word, error) {
        ("undefined", Error::Undefined { kind, .. }) => {
            text.parse() == Ok(*kind) && error.to_string().contains(opcode)
        }
        ("unsupported", Error::Unsupported { .. })
        | ("invalid", Error::Invalid { .. })
        | ("launch-error", Error::Launch(_)) => error.to_string().contains(text),
        _ => false,
    }
}

fn check_snippet(snippet: &Snippet) -> Result<(), String> {
    let module = assemble(&snippet.text);
    let named = snippet.error.as_ref();
    match (
        spirv::run(&module, &snippet.launch, Bindings::Numbers),
        named.filter(|(c, _)| !c.starts_with("reference")),
    ) {
        (Ok(readback), None) => check_values(snippet, &readback, false)?,
        (Err(error), Some((comment, opcode))) if is_named(&error, comment, opcode) => {}
        (result, _) => return Err(format!("the concrete run gave {:?}", result.map(drop))),
    }
    let reference = match (Reference::new(&module, &snippet.launch), named) {
        (Ok(reference), None) => reference,
        (Err(error), Some((comment, opcode))) if is_named(&error, comment, opcode) => return Ok(()),
        (result, _) => return Err(format!("the reference run gave {:?}", result.map(drop))),
    };
    check_values(snippet, &reference.outputs(), true)?;
    reference.verify(&module).map_err(|error| error.to_string())?;
    // Corrupting a lane must fail the comparison if, and only if, the reference knows that lane.
    for lane in &snippet.expected {
        let mut wrong = reference.outputs();
        wrong.get_mut(&lane.output).unwrap()[lane.offset + 3] ^= 0x40;
        if reference.compare(&wrong).is_err() != lane.is_known {
            return Err(format!("byte {} should be known: {}", lane.offset, lane.is_known));
        }
    }
    Ok(())
}

#[test]
fn every_snippet_does_what_its_comments_say() {
    let snippets = snippets();
    let failure =
        |snippet: &Snippet| Some(format!("{}: {}", snippet.name, check_snippet(snippet).err()?));
    let failures: Vec<String> = snippets.iter().filter_map(failure).collect();
    assert!(snippets.len() > 40 && failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
#[ignore = "needs spirv-val"]
fn the_snippets_are_valid_unless_they_say_not() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut failures = Vec::new();
    for snippet in snippets() {
        std::fs::write(&file, assemble(&snippet.text).to_bytes()).unwrap();
        let mut command = Command::new("spirv-val");
        let output = command.args(["--target-env", "vulkan1.3"]).arg(file.path()).output().unwrap();
        if output.status.success()
            == snippet.error.is_some_and(|(comment, _)| comment.starts_with("invalid"))
        {
            failures.push(format!("{}: {}", snippet.name, String::from_utf8_lossy(&output.stderr)));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn made_up_launches_are_defined_and_survive_being_saved() {
    for snippet in snippets().iter().filter(|snippet| snippet.error.is_none()) {
        let module = assemble(&snippet.text);
        let made =
            make_up(&module, None, 1).unwrap_or_else(|error| panic!("{}: {error}", snippet.name));
        let saved: Launch =
            serde_json::from_str(&serde_json::to_string(made.launch()).unwrap()).unwrap();
        assert_eq!(&saved, made.launch());
        assert_eq!(Reference::new(&module, &saved).unwrap().outputs(), made.outputs());
        made.verify(&module).unwrap_or_else(|error| panic!("{}: {error}", snippet.name));
    }
}

#[test]
fn a_launch_that_contradicts_itself_says_how() {
    let error = |fields: &str| match serde_json::from_str::<Launch>(&format!("{{{fields}}}")) {
        Ok(launch) => launch.validate().unwrap_err().to_string(),
        Err(error) => error.to_string(),
    };
    let start = r#""format": 1, "work": {"vertices": 2}"#;
    let texture = r#"{"storage": {"view": "2d", "format": "rgba8", "size": [2, 2, 1]}}"#;
    for (fields, message) in [
        (r#""format": 2, "work": {"vertices": 2}"#.to_owned(), "its format is 2"),
        (format!(r#"{start}, "resource": []"#), "unknown field `resource`"),
        (
            format!(r#"{start}, "resources": [{{"binding": 3, "kind": {texture}}}]"#),
            "binding 3 has 0 bytes, but its texture takes 16",
        ),
        (
            format!(
                r#"{start}, "inputs": [{{"location": 1, "scalar": "f32", "lanes": 1, "data": [{{"f32": [1]}}]}}]"#
            ),
            "location 1 has 4 bytes, not 8",
        ),
        (
            format!(r#"{start}, "addresses": [{{"offset": 0, "of": 0}}]"#),
            "does not fit at offset 0",
        ),
    ] {
        assert!(error(&fields).contains(message), "{}", error(&fields));
    }
}

#[test]
fn emitted_spirv_gives_the_results_of_the_ir() {
    for seed in 0..300 {
        check::fuzz::emit(&generate::bytes(seed, Config::default().size));
    }
}

#[test]
fn a_compiler_that_adds_where_it_should_subtract_is_caught() {
    let mut caught = 0;
    for seed in 0..40 {
        let case =
            generate::from_seed(seed, &Config { profile: Profile::BASELINE, ..Config::default() });
        let mut module = Module::from_words(&case.to_spirv()).unwrap();
        for inst in module.insts.iter_mut().filter(|inst| inst.op == Op::ISub) {
            inst.opcode = Op::IAdd as u16;
        }
        match case.verify_spirv(&module.words().collect::<Vec<_>>()) {
            Ok(()) => {}
            Err(VerifyError::Wrong(_) | VerifyError::Compiled(Error::Undefined { .. })) => {
                caught += 1
            }
            Err(other) => panic!("{other}"),
        }
    }
    assert!(caught >= 10, "{caught}");
}

/// A fragment shader that writes `%result` to location 0, given the input `%x`.
fn fragment_shader(body: &str) -> Module {
    let text = format!(
        r#"OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %main "main" %input %output
        OpExecutionMode %main OriginUpperLeft
        OpDecorate %input Location 2
        OpDecorate %input Flat
        OpDecorate %output Location 0
        %void = OpTypeVoid
        %bool = OpTypeBool
        %u = OpTypeInt 32 0
        %zero = OpConstant %u 0
        %one = OpConstant %u 1
        %any = OpUndef %u
        %signature = OpTypeFunction %void
        %in = OpTypePointer Input %u
        %out = OpTypePointer Output %u
        %input = OpVariable %in Input
        %output = OpVariable %out Output
        %main = OpFunction %void None %signature
        %start = OpLabel
        %x = OpLoad %u %input
        {body}
        OpStore %output %result
        OpReturn
        OpFunctionEnd"#
    );
    assemble(&text)
}

fn successor() -> Reference {
    let launch = r#"{"format": 1, "work": {"fragments": [2, 1]},
        "inputs": [{"location": 2, "scalar": "u32", "lanes": 1, "data": [{"u32": [41]}]}],
        "outputs": [{"location": 0, "scalar": "u32", "lanes": 1}]}"#;
    let module = fragment_shader("%result = OpIAdd %u %x %one");
    Reference::new(&module, &serde_json::from_str(launch).unwrap()).unwrap()
}

#[test]
fn a_compilers_output_is_judged_by_its_results_and_its_undefined_behaviour() {
    let verify = |body| successor().verify(&fragment_shader(body));
    assert_eq!(verify("%result = OpIAdd %u %one %x"), Ok(()));
    assert_eq!(
        verify("%result = OpISub %u %x %one").unwrap_err().to_string(),
        "output location 0, invocation 0, component 0: expected 42 (0x2a), got 40 (0x28)"
    );
    let speculated = verify("%unused = OpUDiv %u %x %zero \n %result = OpIAdd %u %x %one");
    let kind = UndefinedKind::DivisionByZero;
    assert!(
        matches!(speculated, Err(CompareError::Compiled(Error::Undefined { kind: k, .. })) if k == kind)
    );
    let endless =
        "OpBranch %loop \n %loop = OpLabel \n OpLoopMerge %end %loop None \n OpBranch %loop
        %end = OpLabel \n %result = OpIAdd %u %x %one";
    assert!(verify(endless).unwrap_err().to_string().starts_with("out of fuel"));
}

#[test]
fn an_undefined_value_counts_against_a_compiler_only_if_it_matters() {
    let with = |mask: &str| {
        let body = format!(
            "%junk = OpBitwiseAnd %u %any {mask} \n %sum = OpIAdd %u %x %junk \n %result = OpIAdd %u %sum %one"
        );
        successor().verify(&fragment_shader(&body))
    };
    assert_eq!(with("%zero"), Ok(()));
    assert!(
        with("%one")
            .unwrap_err()
            .to_string()
            .ends_with("expected 42 (0x2a), got an undefined value")
    );
}

#[test]
fn a_reduction_may_not_slide_into_undefined_behaviour() {
    let admits = |body| successor().admits(&fragment_shader(body)).is_some();
    assert!(admits("%result = OpCopyObject %u %one"));
    assert!(!admits("%result = OpIAdd %u %any %one"));
    assert!(!admits("%result = OpUDiv %u %one %zero"));
}

#[test]
fn results_that_were_not_read_back_do_not_pass() {
    assert_eq!(
        successor().compare(&Readback::new()),
        Err(CompareError::Incomplete("output location 0".into()))
    );
}

#[test]
fn damaged_modules_never_panic() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    for snippet in snippets() {
        let words: Vec<u32> = assemble(&snippet.text).words().collect();
        for _ in 0..200 {
            let mut words = words.clone();
            for _ in 0..random.random_range(1..4) {
                // The low half of a word mostly becomes a small number. That may well be a valid id,
                // opcode or enumerant, so most of these modules still parse.
                let at = random.random_range(5..words.len());
                let low = [random.random_range(0..words[3]), random.random_range(0..400)]
                    [random.random_range(0..2)];
                words[at] = if random.random_ratio(1, 16) {
                    u32::MAX >> random.random_range(0..8)
                } else {
                    words[at] & !0xffff | low
                };
            }
            check::fuzz::spirv(&words.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>());
        }
    }
}

#[test]
fn the_launch_in_the_manual_is_valid() {
    let page = std::fs::read_to_string("docs/spirv.md").unwrap();
    let json = page.split_once("```json").unwrap().1.split_once("```").unwrap().0;
    serde_json::from_str::<Launch>(json).unwrap().validate().unwrap();
}
