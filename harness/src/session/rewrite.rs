//! What a guilty pass did to a reduced program, read from the SPIR-V on each side of it.
//!
//! A reduced program still holds operations that only make a wrong value visible, and these differ from
//! one program to the next. The operation that the pass rewrote first is the same in all of them.

use std::collections::{BTreeSet, HashSet};

use rspirv::spirv::{GlslStd450Op, Op};
use shadersmith::interpret::spirv::{self, Error};
use shadersmith::spirv::{Id, Inst, Module};

use super::{Sample, Session};
use crate::Result;

/// Stands for any instruction that is undefined where a pass has moved it to, whatever its opcode.
const SPECULATED: &str = "a moved instruction";

impl Session {
    /// The opcodes of the operations at which the rewriting of a sample's last pass starts. There are
    /// none if the pass changes the control flow or the side effects, or replaces no operation.
    ///
    /// `None` unless the compiler turns SPIR-V into SPIR-V and keeps its ids.
    pub fn rewritten(&self, sample: Sample<'_>) -> Result<Option<BTreeSet<String>>> {
        let Some((_, earlier)) = sample.passes.split_last() else { return Ok(None) };
        let sides = self.transformed(sample.with_passes(earlier))?.zip(self.transformed(sample)?);
        Ok(sides.and_then(|(before, after)| {
            let (before, after) = (Module::parse(&before).ok()?, Module::parse(&after).ok()?);
            let run =
                sample.launch().map(|launch| spirv::run(&after, launch, self.target.bindings));
            let undefined = match run {
                Some(Err(Error::Undefined { site: Some(site), .. })) => after[site.index].id,
                _ => 0,
            };
            keeps_ids(&before, &after).then(|| match is_moved(&before, &after, undefined) {
                true => [SPECULATED.into()].into(),
                false => first_replaced(&before, &after),
            })
        }))
    }
}

/// Whether the types, functions and blocks that both modules have an id for are of the same sort.
fn keeps_ids(before: &Module, after: &Module) -> bool {
    let mut fixed = before.insts.iter().filter(|inst| inst.ty == 0 || inst.op == Op::Function);
    fixed.all(|old| after.def(old.id).is_none_or(|new| new.op == old.op))
}

/// Whether a value is computed in another block than it was.
fn is_moved(before: &Module, after: &Module, id: Id) -> bool {
    let block =
        |module: &Module| Some(module.flow.blocks[module.flow.block_at(module.position(id)?)?].id);
    let is_value = before.def(id).is_some_and(|inst| inst.ty != 0 && inst.op != Op::Phi);
    is_value && block(before).zip(block(after)).is_some_and(|(old, new)| old != new)
}

/// The operations that were replaced, and none of whose operands were.
fn first_replaced(before: &Module, after: &Module) -> BTreeSet<String> {
    if !skeleton(before).eq(skeleton(after)) {
        return BTreeSet::new();
    }
    let used = |module: &Module| HashSet::<Id>::from_iter(module.code().flat_map(|it| it.1.ids()));
    let (used_before, used_after) = (used(before), used(after));
    let is_replaced = |old: &Inst| {
        let is_forsaken = used_before.contains(&old.id) && !used_after.contains(&old.id);
        is_operation(before, old)
            && (is_forsaken || after.def(old.id).is_none_or(|new| new.op != old.op))
    };
    let replaced =
        Vec::from_iter(before.code().map(|(_, inst)| inst).filter(|inst| is_replaced(inst)));
    let ids = HashSet::<Id>::from_iter(replaced.iter().map(|inst| inst.id));
    let first = replaced.into_iter().filter(|inst| !inst.ids().any(|id| ids.contains(&id)));
    first.map(name).collect()
}

/// The opcodes that make up a module's control flow and side effects, in order.
fn skeleton(module: &Module) -> impl Iterator<Item = Op> {
    let is_kept = |inst: &&Inst| {
        inst.is_terminator()
            || inst.op == Op::FunctionCall
            || (module.has_effect(inst) && !module.is_non_semantic(inst))
    };
    module.code().map(|(_, inst)| inst).filter(is_kept).map(|inst| inst.op)
}

/// Whether an instruction computes data from its operands alone.
fn is_operation(module: &Module, inst: &Inst) -> bool {
    let only_carries = matches!(inst.op, Op::Phi | Op::Load | Op::CopyObject | Op::Undef);
    module.gives_data(inst) && !only_carries
}

fn name(inst: &Inst) -> String {
    match (inst.op == Op::ExtInst).then(|| GlslStd450Op::from_u32(inst.word(1))).flatten() {
        Some(extended) => format!("{extended:?}"),
        None => format!("Op{:?}", inst.op),
    }
}
