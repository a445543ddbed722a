//! Bindings, layouts and spellings are data in the case.

use std::fs;

use enumset::EnumSet;
use rspirv::binary::Disassemble;
use shadersmith::emit::{Interface, Layout, source, spirv};
use shadersmith::ir::{Feature, Profile, Spelling};
use shadersmith::launch::Launch;
use shadersmith::text;

use crate::{ADDRESSES, SPELLED, cases, load, parse};

/// What each spelling in `cases/spelled.shir` puts in the disassembly.
const TRACES: [(&str, &str); 8] = [
    ("dont_inline", "DontInline"),
    ("in_bounds", "OpInBoundsAccessChain"),
    ("negated", "OpFUnordGreaterThanEqual"),
    ("flatten", "Flatten"),
    ("whole_vector", "OpVectorShuffle"),
    ("copy_memory", "OpCopyMemory"),
    ("unroll", "Unroll"),
    ("subtract", "OpAtomicISub"),
];

fn disassemble(source: &str) -> String {
    let words = spirv::emit(&parse(source), &Profile::FULL).unwrap();
    load(&words).disassemble()
}

#[test]
fn spellings_print_back() {
    assert_eq!(text::print(&parse(SPELLED)), SPELLED.replace("\r\n", "\n"));
}

#[test]
fn each_spelling_decides_its_own_instruction_and_no_other() {
    for (removed, _) in TRACES {
        let module = disassemble(&SPELLED.replace(&format!("[{removed}] "), ""));
        for (spelling, trace) in TRACES {
            assert_eq!(module.contains(trace), spelling != removed, "{trace} without {removed}");
        }
    }
    assert_ne!(disassemble(SPELLED), disassemble(&SPELLED.replace("[device_scope] ", "")));
}

#[test]
fn earlier_code_does_not_change_later_spellings() {
    for count in 1..20 {
        let padding: String = (0..count).map(|i| format!("%pad{i}: i32 = const {i}\n")).collect();
        let module = disassemble(&SPELLED.replace("@main() {", &format!("@main() {{\n{padding}")));
        for (_, trace) in TRACES {
            assert!(module.contains(trace), "{trace} after {count} constants");
        }
    }
}

#[test]
fn variables_choose_their_bindings_and_layouts() {
    let interface = Interface::new(&parse(SPELLED));
    let resources = interface.resources.iter().map(|r| (&*r.name, r.binding, r.bytes.len()));
    assert_eq!(Vec::from_iter(resources), [("limit", 0, 16), ("tight", 1, 16), ("wide", 3, 32)]);
    let module = disassemble(SPELLED);
    for decoration in ["Binding 3", "ArrayStride 16", "ArrayStride 4"] {
        assert!(module.contains(decoration), "{decoration}");
    }
}

#[test]
fn an_address_follows_its_buffer_to_another_binding() {
    let mut case = parse(ADDRESSES);
    let addressed = Interface::new(&case).resources[0].clone();
    case.module.variables[addressed.var].binding = Some(9);
    let launch = Launch::from(&case);
    assert_eq!(launch.resources[launch.addresses[0].of].binding, Some(9));
}

#[test]
fn the_generator_draws_every_choice() {
    let (mut drawn, mut shuffled, mut std140) = (EnumSet::empty(), false, false);
    for case in cases(Profile::FULL, 300).filter(|case| case.origin.seed.is_some()) {
        case.module.for_each_spelling(|_, spellings| drawn |= spellings);
        shuffled |= !case.module.bindings().is_sorted_by_key(|&(_, binding)| binding);
        std140 |= case.module.variables.values().any(|v| v.layout == Some(Layout::Std140));
    }
    assert!(shuffled && std140);
    assert_eq!(!drawn, EnumSet::<Spelling>::empty());
}

/// Release 0.1.0 wrote each `.shir` file in `format1/` and the `.spv` file beside it. A failure that
/// it stored may depend on any detail of the module, so the same case must still give the same
/// words.
#[test]
fn a_case_in_format_1_is_emitted_as_it_was() {
    for name in ["compute", "vertex", "fragment"] {
        let path = format!("{}/tests/spirv/format1/{name}", env!("CARGO_MANIFEST_DIR"));
        let case = parse(&fs::read_to_string(format!("{path}.shir")).unwrap());
        let stored = rspirv::dr::load_bytes(fs::read(format!("{path}.spv")).unwrap()).unwrap();
        let rewritten = text::print(&case);
        assert!(rewritten.starts_with("shir 1\n"));
        assert_eq!(disassemble(&rewritten), stored.disassemble(), "{name}");
    }
}

/// Saving a case must not change what is emitted, or a finding would not hold the case that failed.
#[test]
fn a_saved_case_is_emitted_as_it_was_before() {
    for case in cases(Profile::FULL, 200) {
        let saved = parse(&text::print(&case));
        for profile in
            [Profile::FULL, Profile::portable(EnumSet::all() - Feature::VariablePointers)]
        {
            assert!(
                spirv::emit(&case, &profile) == spirv::emit(&saved, &profile),
                "{:?}",
                case.origin
            );
        }
        for emit in [source::glsl, source::hlsl, source::wgsl] {
            assert_eq!(emit(&case, &Profile::FULL), emit(&saved, &Profile::FULL));
        }
    }
}
