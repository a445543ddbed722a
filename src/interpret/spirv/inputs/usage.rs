//! What a module's code says about the inputs that would suit it.

use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::spirv::{Id, Inst, Module};

pub struct Usage {
    /// The module's own small integers.
    pub constants: Vec<u64>,
    /// The variables whose images and samplers are used to compare depths.
    pub comparing: FxHashSet<Id>,
    /// Whether it makes pointers of integers, so that a 64-bit input may be an address.
    pub casts_to_pointers: bool,
    /// The `SpecId` of each specialization constant that is safe to change, and whether it is a
    /// Boolean.
    pub switches: Vec<(u32, bool)>,
}

impl Usage {
    pub fn new(module: &Module) -> Self {
        let constants = module.globals().filter(|(_, inst)| inst.op == Op::Constant);
        Self {
            constants: constants
                .map(|(_, inst)| inst.word(0).into())
                .filter(|&n| n <= 64)
                .collect(),
            comparing: comparing_variables(module),
            casts_to_pointers: module.code().any(|(_, inst)| inst.op == Op::ConvertUToPtr),
            switches: switches(module),
        }
    }
}

/// Finds the Boolean and 32-bit integer specialization constants that are safe to change. Constants
/// that may set an array's length or a workgroup's size are left out, since another value could
/// make the module invalid.
fn switches(module: &Module) -> Vec<(u32, bool)> {
    let mut sizes = FxHashSet::default();
    for (_, inst) in module.globals().filter(|(_, inst)| inst.op == Op::ExecutionModeId) {
        sizes.extend(inst.ids());
    }
    // A declaration comes after those that it uses, so one backward pass finds all that sizes depend on.
    for (_, inst) in module.globals().rev() {
        if matches!(inst.op, Op::TypeArray | Op::SpecConstantComposite) || sizes.contains(&inst.id)
        {
            sizes.extend(inst.ids());
        }
    }
    let is_word = |ty: &Inst| ty.op == Op::TypeBool || (ty.op == Op::TypeInt && ty.word(0) == 32);
    let free = module.specialization_constants().filter(|(_, inst)| !sizes.contains(&inst.id));
    let free = free.filter(|(_, inst)| module.def(inst.ty).is_some_and(is_word));
    free.map(|(id, inst)| (id, inst.op != Op::SpecConstant)).collect()
}

/// Follows the operands of each instruction that compares depths back to the variables that they may
/// come from, through loads, access chains and calls.
fn comparing_variables(module: &Module) -> FxHashSet<Id> {
    use Op::*;
    let (mut pending, mut arguments) = (Vec::new(), FxHashMap::<Id, Vec<Id>>::default());
    for (_, inst) in module.code() {
        match inst.op {
            ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod | ImageDrefGather => {
                pending.push(inst.word(0))
            }
            ImageSampleProjDrefImplicitLod | ImageSampleProjDrefExplicitLod => {
                pending.push(inst.word(0))
            }
            ImageSparseSampleDrefImplicitLod
            | ImageSparseSampleDrefExplicitLod
            | ImageSparseDrefGather => pending.push(inst.word(0)),
            FunctionCall => {
                let after_callee =
                    module.position(inst.word(0)).map_or(&[][..], |at| &module.insts[at + 1..]);
                let params = after_callee.iter().take_while(|param| param.op == FunctionParameter);
                for (param, argument) in params.zip(inst.ids().skip(1)) {
                    arguments.entry(param.id).or_default().push(argument);
                }
            }
            _ => {}
        }
    }
    let mut seen = FxHashSet::default();
    while let Some(id) = pending.pop() {
        match module.def(id).filter(|_| seen.insert(id)) {
            Some(inst) if inst.op == FunctionParameter => {
                pending.extend(arguments.get(&id).into_iter().flatten())
            }
            Some(inst) if inst.op == SampledImage => pending.extend(inst.ids()),
            Some(inst) => pending.extend(inst.ids().next()),
            None => {}
        }
    }
    seen
}
