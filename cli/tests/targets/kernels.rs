//! Targets that read OpenCL kernels.

use rspirv::dr::{self, Operand};
use rspirv::spirv::{Op, StorageClass};
use shadersmith_harness::{Sample, Session, Target, Verdict};

use crate::{SHADERSMITH, case, hosted_by};

/// Whether a module has a phi whose sources are all variables of a function.
fn has_phi_of_locals(module: &dr::Module) -> bool {
    let is_local = |operand: &Operand| {
        module.all_inst_iter().any(|inst| {
            inst.result_id == operand.id_ref_any()
                && inst.class.opcode == Op::Variable
                && inst.operands[0] == StorageClass::Function.into()
        })
    };
    let mut phis = module.all_inst_iter().filter(|inst| inst.class.opcode == Op::Phi);
    phis.any(|phi| phi.operands.iter().step_by(2).all(is_local))
}

/// `OPENCL_HOST` may name a wrapper of `shadersmith`, for a driver that needs one to be loaded.
#[test]
#[ignore = "needs rusticl or PoCL"]
fn a_phi_of_pointers_to_locals_runs() {
    let host = std::env::var_os("OPENCL_HOST").unwrap_or(SHADERSMITH.into());
    let mut session = Session::start(Target::load("opencl").unwrap(), &hosted_by(host)).unwrap();
    let (case, oracle) = case("local_phi");
    let kernel = session.target().language.emit(&case, &session.profile()).unwrap();
    assert!(has_phi_of_locals(&dr::load_bytes(kernel).unwrap()));

    let (readback, verdict) = session.run(Sample::of_case(&case, &oracle)).unwrap();
    assert_eq!(verdict, Verdict::Pass);
    let interface = case.inputs();
    let outputs = interface.decode(&interface.results(readback)).unwrap();
    let (early, late) = ([10, 2, 1, 101], [1, 20, 2, 100]);
    assert_eq!(Vec::from_iter(outputs.into_values()), [[early, early, late, late].concat()]);
}

#[test]
fn a_runner_must_take_the_targets_flavour_of_spirv() {
    let file = tempfile::NamedTempFile::with_suffix(".toml").unwrap();
    for (keys, problem) in [
        ("language = 'spirv'\nrunner = 'opencl'", "needs `language = \"kernel\"`"),
        ("language = 'kernel'\nrunner = 'vulkan'", "cannot run kernels"),
    ] {
        std::fs::write(&file, format!("version = 2\n{keys}")).unwrap();
        let error = Target::load(file.path()).unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
    }
}
