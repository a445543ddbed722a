//! Marks what the clean-up after a move must leave alone.
//!
//! A compiler's bug may need dead code, or two blocks that could be one. If every candidate lost
//! those, every candidate would fail. So they are marked before a move, and the clean-up takes only
//! what the move itself has made useless. What the options protect is marked as frozen.

use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};
use shadersmith::spirv::edit::stub_terminator;
use shadersmith::spirv::{At, Hold, Id, Inst, Module};

use super::Options;
use super::liveness::Liveness;
use super::tidy;

/// The module with each instruction's [`Hold`] set.
pub(super) fn place(module: &Module, options: &Options) -> Module {
    let mut module = module.clone();
    let hold = |module: &mut Module, places: Vec<At>, hold| {
        for at in places {
            module.insts[at].hold = hold;
        }
    };
    for inst in &mut module.insts {
        inst.hold = Hold::Free;
    }
    let frozen = [
        tied_to_opaque_words(&module),
        options.target_function.map_or(Vec::new(), |function| outside(&module, function)),
        if options.keep_interface { interface(&module) } else { Vec::new() },
    ]
    .concat();
    // What is frozen keeps other code alive, so it is marked before the dead code is found, and
    // again afterwards because that mark must win.
    hold(&mut module, frozen.clone(), Hold::Frozen);
    let (unjoined, dead) = (unjoined(&module), [dead(&module), unreachable(&module)].concat());
    hold(&mut module, unjoined, Hold::Unjoined);
    hold(&mut module, dead, Hold::Dead);
    hold(&mut module, frozen, Hold::Frozen);
    module
}

/// The labels of the blocks that could be joined to their predecessors.
fn unjoined(module: &Module) -> Vec<At> {
    let flow = &module.flow;
    tidy::chains(module)
        .iter()
        .flat_map(|chain| &chain[1..])
        .map(|&block| flow[block].label)
        .collect()
}

/// Dead code, and the dead declarations that nothing else would keep.
fn dead(module: &Module) -> Vec<At> {
    let (liveness, used, flow) = (Liveness::new(module), used_ids(module), &module.flow);
    let is_held = |&(at, inst): &(At, &Inst)| match flow.block_at(at).map(|block| &flow[block]) {
        Some(block) if at == block.terminator => block.merge.is_some(),
        Some(block) => at != block.label && at != block.tail,
        None if flow.function_at(at).is_some() => inst.op == Op::Function,
        None => inst.id != 0 && !used.contains(&inst.id),
    };
    module
        .iter()
        .filter(|&(at, _)| !liveness.is_live(at))
        .filter(is_held)
        .map(|(at, _)| at)
        .collect()
}

/// The ids that some instruction needs.
pub(super) fn used_ids(module: &Module) -> FxHashSet<Id> {
    let users = module.insts.iter().filter(|inst| inst.op != Op::EntryPoint);
    users.flat_map(|inst| inst.mentions().skip(usize::from(inst.target().is_some()))).collect()
}

/// The labels of unreachable blocks, but for the empty ones that a header must name.
fn unreachable(module: &Module) -> Vec<At> {
    let reachable = module.flow.reachable([].into_iter());
    let blocks = module.flow.blocks.iter().zip(reachable).filter(|(block, is_reachable)| {
        let is_stub = block.named_by.is_some_and(|header| {
            let stub = stub_terminator(&module.flow[header], block.id, module);
            let first = module.insts.get(block.label + 1);
            first.is_some_and(|first| (first.op, &first.operands) == (stub.op, &stub.operands))
        });
        !is_reachable && !is_stub
    });
    blocks.map(|(block, _)| block.label).collect()
}

/// What an opaque word may refer to, and the unknown instructions that may define an id in use.
fn tied_to_opaque_words(module: &Module) -> Vec<At> {
    let (mut tied, mut definers) = (Vec::new(), FxHashMap::default());
    for (at, inst) in module.iter() {
        for word in inst.opaque_words() {
            match module.position(word) {
                Some(def) => tied.push(def),
                None => _ = definers.entry(word).or_insert(at),
            }
        }
    }
    for (at, inst) in module.iter().filter(|(_, inst)| inst.target().is_none()) {
        tied.extend(inst.mentions().filter_map(|id| definers.get(&id)).filter(|&&def| def != at));
    }
    tied
}

/// All that must stay as it is when only one function may change.
fn outside(module: &Module, function: Id) -> Vec<At> {
    let start = module.position(function);
    let is_outside =
        |&at: &At| module.flow.function_at(at).is_none_or(|own| Some(own.start) != start);
    // The `OpFunction` is frozen, since callers depend on it. The names and decorations of the ids
    // inside the function are not, although they stand outside it.
    let is_inside = |id| module.position(id).is_some_and(|def| !is_outside(&def));
    let names_outside = |&at: &At| !module[at].target().is_some_and(is_inside);
    (0..module.insts.len()).filter(is_outside).filter(names_outside).chain(start).collect()
}

/// Entry points, their modes, and all that a pipeline binds or sets, with its types and decorations.
fn interface(module: &Module) -> Vec<At> {
    let is_outward = |inst: &Inst| match inst.op {
        Op::EntryPoint | Op::ExecutionMode | Op::ExecutionModeId => true,
        Op::Variable | Op::UntypedVariableKHR => {
            !matches!(inst.class(), Some(StorageClass::Private | StorageClass::Workgroup))
        }
        Op::Decorate => {
            inst.word(1) == Decoration::SpecId as u32
                || (inst.word(1) == Decoration::BuiltIn as u32
                    && inst.word(2) == BuiltIn::WorkgroupSize as u32)
        }
        _ => false,
    };
    let mut pending: Vec<_> =
        module.globals().filter(|(_, inst)| is_outward(inst)).map(|(at, _)| at).collect();
    let (attachments, mut seen) = (module.attachments(), vec![false; module.insts.len()]);
    while let Some(at) = pending.pop() {
        let inst = &module[at];
        if !std::mem::replace(&mut seen[at], true) && inst.op != Op::EntryPoint {
            let globals = inst.mentions().filter_map(|id| module.position(id));
            pending.extend(globals.filter(|&def| module.flow.function_at(def).is_none()));
            let attached = attachments.get(&inst.id).into_iter().flatten();
            pending.extend(attached.filter(|&&at| !module[at].op.is_debug()));
        }
    }
    (0..seen.len()).filter(|&at| seen[at]).collect()
}
