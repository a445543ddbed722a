use std::collections::BTreeSet;

use rspirv::binary::Assemble;
use rspirv::dr::{self, Operand};
use rspirv::spirv::{Capability, Decoration, Op};
use shadersmith::Case;
use shadersmith::emit::spirv;
use shadersmith::ir::Profile;

use crate::{ADDRESSES, DEAD, POINTERS, cases, load, parse};

fn emit(case: &Case, profile: Profile) -> dr::Module {
    load(&spirv::emit(case, &profile).unwrap())
}

fn count(module: &dr::Module, op: Op) -> usize {
    module.all_inst_iter().filter(|inst| inst.class.opcode == op).count()
}

fn capabilities(module: &dr::Module) -> Vec<Capability> {
    module.capabilities.iter().map(|inst| inst.operands[0].unwrap_capability()).collect()
}

fn decorated(module: &dr::Module, decoration: Decoration) -> usize {
    let decoration = Operand::from(decoration);
    module.annotations.iter().filter(|inst| inst.operands.contains(&decoration)).count()
}

#[test]
fn generated_modules_hold_130_opcodes() {
    let mut opcodes = BTreeSet::new();
    for case in cases(Profile::FULL, 1000) {
        let words = spirv::emit(&case, &Profile::FULL).unwrap();
        let module = load(&words);
        // The header aside, rspirv's form holds every word of the module.
        assert_eq!(module.assemble()[5..], words[5..], "{:?}", case.origin);
        opcodes.extend(module.all_inst_iter().map(|inst| inst.class.opcode));
    }
    assert!(opcodes.len() >= 130, "{} opcodes: {opcodes:?}", opcodes.len());
}

#[test]
fn the_baseline_needs_only_the_shader_capability() {
    for case in cases(Profile::BASELINE, 100) {
        assert_eq!(capabilities(&emit(&case, Profile::BASELINE)), [Capability::Shader]);
    }
}

#[test]
fn pointers_are_kept_where_the_profile_allows() {
    let kept = |source| capabilities(&emit(&parse(source), Profile::FULL));
    assert_eq!(kept(POINTERS), [Capability::Shader, Capability::VariablePointers]);
    assert_eq!(kept(ADDRESSES), [Capability::Shader, Capability::PhysicalStorageBufferAddresses]);
}

#[test]
fn value_phis_stay_and_dead_code_goes() {
    let module = emit(&parse(DEAD), Profile::BASELINE);
    assert_eq!(count(&module, Op::Phi), 2);
    assert_eq!(count(&module, Op::IAdd), 0);
    assert_eq!(count(&module, Op::Unreachable), 3);
}

#[test]
fn buffers_are_coherent_only_beside_a_barrier() {
    let coherent = |source| decorated(&emit(&parse(source), Profile::FULL), Decoration::Coherent);
    assert_eq!((coherent(POINTERS), coherent(ADDRESSES)), (3, 0));
}

#[test]
fn exact_and_precise_forbid_contraction() {
    let case = parse(
        "shir 1
        compute 1
        shader_out @out: f32 precise
        fn @main() {
          %a: f32 = const 2.0
          %exact: f32 = exact fadd %a, %a
          %plain: f32 = fsub %a, %a
          %stored: f32 = fmul %a, %a
          %out = var @out
          store %out, %stored
        }",
    );
    assert_eq!(decorated(&emit(&case, Profile::BASELINE), Decoration::NoContraction), 2);
}

#[test]
fn names_become_plain_identifiers() {
    let mut case = parse("shir 1\ncompute 1\nssbo @x: u32\nfn @main() {\n}");
    let name = format!("gl__\0x\"; é{}", "y".repeat(300_000));
    case.module.variables.values_mut().for_each(|variable| variable.name = name.as_str().into());
    let module = emit(&case, Profile::BASELINE);
    let name = module.debug_names[0].operands[1].unwrap_literal_string();
    assert!(name.starts_with('v') && name.contains("_gl_x_yyy") && name.len() < 80, "{name}");
}

#[test]
fn what_cannot_be_emitted_is_named() {
    let error = |variable: &str| {
        let case = parse(&format!("shir 1\ncompute 1\n{variable}\nfn @main() {{\n}}"));
        spirv::emit(&case, &Profile::BASELINE).unwrap_err().to_string()
    };
    assert_eq!(error("ssbo @x: f64"), "the SPIR-V target lacks the type f64");
    let long = format!("shader_temp @x: [u32; 65536] = [{}]", vec!["1"; 65536].join(", "));
    assert_eq!(error(&long), "the SPIR-V target lacks instructions of over 65,535 words");
}

#[test]
fn a_variable_pointer_chooses_between_buffers_only_for_one_invocation() {
    let is_kept = |invocations: u32| {
        let case = parse(&format!(
            "shir 2\ncompute {invocations}\nssbo @a: u32\nssbo @b: u32\nshader_out @out: u32\n\
             system_value @id: u32 builtin local_invocation_index\nfn @main() {{\n%a = var @a\n%b = var @b\n\
             %p = var @id\n%id = load %p\n%c: bool = convert %id\n%q: *ssbo u32 = select_pointer %c, %a, %b\n\
             %v = load %q\n%out = var @out\nstore %out, %v\n}}"
        ));
        capabilities(&emit(&case, Profile::FULL)).contains(&Capability::VariablePointers)
    };
    assert!(is_kept(1) && !is_kept(2));
}
