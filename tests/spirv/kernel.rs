use std::process::Command;

use rspirv::dr;
use rspirv::spirv::{Op, StorageClass};
use shadersmith::Case;
use shadersmith::emit::KernelInterface;
use shadersmith::emit::spirv::{KERNEL, kernel};
use shadersmith::generate::{self, Config};
use shadersmith::launch::Output;
use shadersmith::text;

use crate::{HANDLES, parse};

fn generated(count: u64) -> impl Iterator<Item = Case> {
    let config = Config { profile: KERNEL, size: 200, passes: Vec::new() };
    (0..count).map(move |seed| generate::from_seed(seed, &config))
}

#[test]
fn phis_of_pointers_stay_in_every_storage_class() {
    use StorageClass::{CrossWorkgroup, Function, UniformConstant, Workgroup};
    let mut missing = vec![Function, Workgroup, CrossWorkgroup, UniformConstant];
    for case in generated(500) {
        let module = dr::load_words(kernel(&case, &KERNEL).unwrap()).unwrap();
        for phi in module.all_inst_iter().filter(|inst| inst.class.opcode == Op::Phi) {
            let ty = module.types_global_values.iter().find(|ty| ty.result_id == phi.result_type);
            missing.retain(|&class| ty.unwrap().operands.first() != Some(&class.into()));
        }
    }
    assert_eq!(missing, []);
}

#[test]
fn a_case_beyond_a_kernel_is_refused() {
    let error = kernel(&parse(HANDLES), &KERNEL).unwrap_err().to_string();
    assert!(error.starts_with("the OpenCL target lacks "), "{error}");
}

#[test]
fn three_lanes_take_the_room_of_four() {
    let case = parse(
        "shir 2\ncompute 1\nssbo @b: (u32x3, u32)\ninput @b = [1, 2, 3, 4]\nfn @main() {\n}\n",
    );
    let bytes = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    let interface = KernelInterface::new(&case);
    assert_eq!(*interface.launch().resources[0].data, bytes(&[1, 2, 3, 0, 4, 0, 0, 0]));

    let written = [(Output::Resource(0), bytes(&[5, 6, 7, 99, 8, 99, 99, 99]))];
    let usual = interface.to_usual_layout(written.into());
    assert_eq!(usual[&Output::Resource(0)], bytes(&[5, 6, 7, 8]));
}

#[test]
#[ignore = "needs spirv-val"]
fn spirv_val_accepts_kernels() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for case in generated(250) {
        let words = kernel(&case, &KERNEL).unwrap();
        std::fs::write(&file, Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes)))
            .unwrap();
        let mut command = Command::new("spirv-val");
        command.args(["--target-env", "opencl2.2"]).arg(file.path());
        let output = command.output().expect("spirv-val is on PATH");
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{message}\n{}", text::print(&case));
    }
}
