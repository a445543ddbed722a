//! The instructions that mutations leave alone, because the module makes a promise about them that
//! no validator checks. A compiler could not be blamed for what it did once the promise was broken.
//!
//! - A loop marked `Unroll` is short. With a bound of 2^31, unrolling it would look like a hang.
//! - An index into an array of descriptors is uniform, unless it is decorated otherwise.

use rspirv::spirv::{LoopControl, Op, StorageClass};

use crate::spirv::{At, Inst, Module};

/// For each instruction, whether a promise depends on it.
pub fn find(module: &Module) -> Vec<bool> {
    let flow = &module.flow;
    let indices = module.code().filter(|(_, inst)| chooses_descriptor(module, inst));
    let mut pending: Vec<At> = indices.map(|(at, _)| at).collect();
    for header in flow.blocks.iter().filter(|block| block.continues.is_some()) {
        if module[header.tail].word(2) & LoopControl::UNROLL.bits() != 0 {
            let exits = header.merge.iter().flat_map(|&merge| &flow[merge].predecessors);
            pending.extend(exits.map(|&exit| flow[exit].terminator));
        }
    }
    let stores = module.group(|inst| (inst.op == Op::Store).then(|| module.local(inst.word(0)))?);
    let (calls, mut pinned) = (module.calls(), vec![false; module.insts.len()]);
    while let Some(at) = pending.pop() {
        let Some(function) = flow.function_at(at).filter(|_| !pinned[at]) else { continue };
        pinned[at] = true;
        pending.extend(module[at].ids().filter_map(|id| module.position(id)));
        pending.extend(stores.get(&at).into_iter().flatten());
        if module[at].op == Op::FunctionParameter {
            pending.extend(calls.get(&module[function.start].id).into_iter().flatten());
        }
    }
    pinned
}

fn chooses_descriptor(module: &Module, inst: &Inst) -> bool {
    use StorageClass::{StorageBuffer, Uniform, UniformConstant};
    let is_resource = |base: &Inst| {
        base.op == Op::Variable
            && matches!(base.class(), Some(UniformConstant | Uniform | StorageBuffer))
    };
    inst.is_access_chain()
        && module.def(inst.word(0)).is_some_and(is_resource)
        && module.indexed_type(inst, 1).is_some_and(|ty| ty.op != Op::TypeStruct)
}
