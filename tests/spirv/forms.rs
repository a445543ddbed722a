//! Versions, debug information, and the other spellings that only SPIR-V has.

use rspirv::binary::Disassemble;
use rspirv::spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op};
use shadersmith::emit::spirv;
use shadersmith::ir::{Feature, Profile};
use shadersmith::spirv::{Inst, Module};

use crate::{FORMS, cases, load, parse};

/// The words of `cases/forms.shir` with these spellings on its stage.
fn emit(spellings: &str, profile: Profile) -> Vec<u32> {
    let case = parse(&FORMS.replace("compute", &format!("[{spellings}] compute")));
    let words = spirv::emit(&case, &profile).unwrap();
    case.verify_spirv(&words).unwrap();
    words
}

fn text(spellings: &str) -> String {
    load(&emit(spellings, Profile::FULL)).disassemble()
}

fn module(spellings: &str) -> Module {
    Module::from_words(&emit(spellings, Profile::FULL)).unwrap()
}

fn debug(module: &Module, op: DebugOp) -> Vec<&Inst> {
    let is_wanted = |inst: &&Inst| module.is_non_semantic(inst) && inst.word(1) == op as u32;
    module.insts.iter().filter(is_wanted).collect()
}

#[test]
fn a_version_decides_extensions_and_interface() {
    assert!(text("spirv10").contains("SPV_KHR_storage_buffer_storage_class"));
    assert!(!text("spirv14").contains("OpExtension"));
    let listed = |version| module(version).entry_points().next().unwrap().interface.len();
    assert_eq!((listed("spirv12"), listed("spirv14")), (2, 6));
    assert!(text("spirv16, local_size_id").contains("LocalSizeId"));
}

#[test]
fn a_version_is_raised_for_what_needs_it() {
    let version = |spellings| emit(spellings, Profile::FULL)[1];
    assert_eq!((version("spirv10"), version("spirv10, vulkan_memory_model")), (0x1_0000, 0x1_0300));
    assert!(!text("spirv10, vulkan_memory_model").contains("storage_class"));
}

#[test]
fn a_target_gets_only_the_forms_that_it_has() {
    let profile = Profile::portable(Feature::VERSION_1);
    let all = "spirv16, debug_info, vulkan_memory_model, decoration_groups";
    assert_eq!(emit(all, profile), emit("spirv10, buffer_block", profile));
}

#[test]
fn buffer_blocks_end_with_version_1_3() {
    let old = text("spirv10, buffer_block");
    assert_eq!(old.matches("BufferBlock").count(), 3);
    assert!(!old.contains("StorageBuffer") && !old.contains("OpExtension"));
    assert!(!text("spirv14, buffer_block").contains("BufferBlock"));
}

#[test]
fn a_struct_that_push_constants_share_with_a_buffer_stays_a_block() {
    let case = parse(
        "shir 2\n[buffer_block] compute\nubo @u: (u32) std430 [push_constant, block_members]\n\
         ssbo @b: (u32) [block_members]\nfn @main() {\n}\n",
    );
    let text = load(&spirv::emit(&case, &Profile::FULL).unwrap()).disassemble();
    assert!(text.contains(" Block") && !text.contains("BufferBlock"), "{text}");
}

#[test]
fn either_accesses_or_barriers_make_writes_available() {
    for (spellings, by_access) in
        [("vulkan_memory_model", true), ("vulkan_memory_model, available_at_barriers", false)]
    {
        let module = module(spellings);
        let barrier = module.insts.iter().find(|inst| inst.op == Op::ControlBarrier).unwrap();
        let semantics = module.def(barrier.word(2)).unwrap().word(0);
        assert_eq!(semantics & 0x6000 == 0, by_access);
        let stores = module.insts.iter().filter(|inst| inst.op == Op::Store);
        let masks: Vec<_> =
            stores.filter_map(|store| Some(store.operands.get(2)?.word())).collect();
        assert_eq!(masks, [if by_access { 0x28 } else { 0x20 }; 4]);
        assert!(!text(spellings).contains("Coherent"));
    }
}

#[test]
fn a_group_replaces_each_repeated_decoration() {
    let grouped = text("decoration_groups");
    assert_eq!(grouped.matches("DescriptorSet").count(), 1);
    assert!(grouped.contains("OpGroupMemberDecorate"));
}

#[test]
fn promises_are_made_only_where_ranges_prove_them() {
    let late = text("spirv14");
    let counts =
        ["NoSignedWrap", "NoUnsignedWrap", "RelaxedPrecision"].map(|d| late.matches(d).count());
    assert_eq!(counts, [2, 3, 1]);
    assert!(!text("spirv12").contains("Wrap"));
}

#[test]
fn an_index_is_narrow_only_if_the_last_element_fits() {
    let module = module("spirv14");
    let chains = module.insts.iter().filter(|inst| inst.is_access_chain());
    let widths = chains.map(|chain| module.type_of(chain.ids().last().unwrap()).unwrap().word(0));
    assert_eq!(Vec::from_iter(widths), [16, 32, 8, 32, 32]);
}

#[test]
fn lines_take_the_form_of_the_module() {
    let plain = text("spirv14");
    assert!(["OpLine", "OpNoLine", "OpSource"].iter().all(|op| plain.contains(op)));
    let described = module("debug_info");
    assert!(described.insts.iter().all(|inst| !matches!(inst.op, Op::Line | Op::NoLine)));
    let count = |op| debug(&described, op).len();
    assert_eq!((count(DebugOp::DebugLine), count(DebugOp::DebugNoLine)), (1, 1));
}

#[test]
fn locals_are_described_as_spelled_in_their_innermost_scope() {
    let module = module("debug_info");
    let operand = |inst: &Inst, index: usize| module.def(inst.word(index)).unwrap();
    let [outer, inner] = debug(&module, DebugOp::DebugDeclare)[..] else { panic!("two locals") };
    let scope = |declare| operand(operand(declare, 2), 7).id;
    let functions = debug(&module, DebugOp::DebugFunction);
    assert_eq!([scope(outer), scope(inner)], [functions[0].id, functions[1].id]);
    let block = debug(&module, DebugOp::DebugLexicalBlock)[0];
    assert_eq!(debug(&module, DebugOp::DebugInlinedAt)[0].word(3), block.id);

    // Each value's instruction, and how many operations and indices it comes with.
    let values = debug(&module, DebugOp::DebugValue).into_iter().map(|value| {
        (operand(value, 3).op, operand(value, 4).operands.len() - 2, value.operands.len() - 5)
    });
    assert_eq!(Vec::from_iter(values), [(Op::Variable, 1, 0), (Op::Load, 0, 0), (Op::IMul, 0, 1)]);
}

#[test]
fn generated_cases_keep_their_promises() {
    let profile = Profile::portable(Feature::LateSpirv | Feature::NoWrap | Feature::Int8);
    let mut promises = 0;
    for case in cases(profile, 60).filter(|case| case.origin.seed.is_some()) {
        let words = spirv::emit(&case, &profile).unwrap();
        case.verify_spirv(&words).unwrap();
        promises += load(&words).disassemble().matches("Wrap").count();
    }
    assert!(promises > 0);
}
