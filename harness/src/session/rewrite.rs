//! What a guilty pass did to a reduced program, read from the SPIR-V on each side of it.
//!
//! A reduced program still holds operations that only make a mistake visible, and these differ from one
//! program to the next. What the pass rewrote is the same in all of them.

use std::collections::{BTreeSet, HashSet};

use rspirv::spirv::{GlslStd450Op, Op};
use shadersmith::check::Failure;
use shadersmith::interpret::UndefinedKind;
use shadersmith::interpret::spirv::{self, Error};
use shadersmith::spirv::edit::{Draft, Options};
use shadersmith::spirv::{At, Id, Inst, Module, Operand};

use super::mark::refused_instruction;
use super::{Sample, Session};
use crate::{Result, Verdict};

impl Session {
    /// The opcodes of the operations at which the rewriting of a sample's last pass starts. There are
    /// none if the pass changes the control flow or the side effects, or replaces no operation. If the
    /// pass moves an instruction to where it is undefined, words that say so stand for its opcode. If the
    /// result is right once null vectors are written out, the opcode is `OpConstantNull`.
    ///
    /// `None` unless the compiler turns SPIR-V into SPIR-V and keeps its ids.
    pub fn rewritten(&mut self, sample: Sample<'_>) -> Result<Option<BTreeSet<String>>> {
        let Some([before, after]) = self.sides(sample)? else { return Ok(None) };
        let run = sample.launch().map(|launch| spirv::run(&after, launch, self.target.bindings));
        // Where an endless loop or a race is noticed is chance.
        if let Some(Err(Error::Undefined { kind, site: Some(site), .. })) = run
            && !matches!(kind, UndefinedKind::OutOfFuel | UndefinedKind::DataRace)
            && is_moved(&before, &after, after[site.index].id)
        {
            let what = if after[site.index].op == Op::Load { "load" } else { "operation" };
            return Ok(Some([format!("a moved {what}")].into()));
        }
        let replaced = first_replaced(&before, &after);
        // A pass that mishandles a null vector does so in whichever operation it is given to.
        if let Some(respelled) = without_null_vectors(&before).filter(|_| !replaced.is_empty()) {
            let (bytes, guilty) = (respelled.to_bytes(), &sample.passes[sample.passes.len() - 1..]);
            let respelled = sample.written_as(self.target.language, &bytes).with_passes(guilty);
            if self.hurried(|session| session.check(respelled))? == Verdict::Pass {
                return Ok(Some(["OpConstantNull".into()].into()));
            }
        }
        Ok(Some(replaced))
    }

    /// If `spirv-val` refuses an instruction because a sample's last pass gave it an operand of another
    /// type, says so in words that do not depend on the instruction.
    pub fn retyped(&self, sample: Sample<'_>, failure: &Failure) -> Result<Option<String>> {
        let Some((at, _)) = refused_instruction(&failure.detail) else { return Ok(None) };
        Ok(self.sides(sample)?.and_then(|[before, after]| retyped_operand(&before, &after, at)))
    }

    /// A sample's module just before its last pass, and just after it.
    fn sides(&self, sample: Sample<'_>) -> Result<Option<[Module; 2]>> {
        let Some((_, earlier)) = sample.passes.split_last() else { return Ok(None) };
        let side = |sample| -> Result<_> {
            Ok(self.transformed(sample)?.and_then(|bytes| Module::parse(&bytes).ok()))
        };
        let sides = side(sample.with_passes(earlier))?.zip(side(sample)?);
        Ok(sides.filter(|(before, after)| keeps_ids(before, after)).map(Into::into))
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

/// How the instruction `at` in `after` came by an operand of another type, if that is all that changed.
fn retyped_operand(before: &Module, after: &Module, at: At) -> Option<String> {
    let new = after.insts.get(at)?;
    // An instruction with no id, such as a store, is known by its place among those of its opcode.
    let place = after.insts[..at].iter().filter(|inst| inst.op == new.op).count();
    let old = match new.id {
        0 => before.insts.iter().filter(|inst| inst.op == new.op).nth(place)?,
        id => before.def(id).filter(|old| (old.op, old.ty) == (new.op, new.ty))?,
    };
    let operands = old.ids().zip(new.ids());
    let mut operands = operands.filter_map(|(old, new)| before.def(old).zip(after.def(new)));
    let (old, new) = operands.find(|(old, new)| old.ty != new.ty)?;
    Some(match old.id == new.id {
        true => "an operand's type is changed".into(),
        false => format!("{} is replaced by a value of another type", name(old)),
    })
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

/// The same module with the lanes of each null vector written out. `None` if it has no null vector.
fn without_null_vectors(module: &Module) -> Option<Module> {
    Draft::edit(module, &Options::default(), |draft| {
        for (at, null) in module.globals().filter(|(_, inst)| inst.op == Op::ConstantNull) {
            if let Some(vector) = module.def(null.ty).filter(|ty| ty.op == Op::TypeVector) {
                let lane = module.def(vector.word(0));
                let zero = match lane.filter(|lane| lane.op != Op::TypeBool) {
                    Some(lane) => vec![Operand::Literal(0); lane.word(0).div_ceil(32) as usize],
                    None => Vec::new(),
                };
                let op = if zero.is_empty() { Op::ConstantFalse } else { Op::Constant };
                let lanes = vec![
                    Operand::Id(draft.compute(at, op, vector.word(0), &zero));
                    vector.word(1) as usize
                ];
                draft.set(at, Inst::new(Op::ConstantComposite, null.ty, null.id, &lanes));
            }
        }
    })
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

#[cfg(test)]
mod tests {
    use shadersmith::text;

    use super::*;

    /// A module that stores `(x + x) * x`.
    fn module() -> Module {
        let text = "shir 1\ncompute\nssbo @b: u32\nfn @main() {\n%b = var @b\n%x = load %b\n\
                    %sum: u32 = iadd %x, %x\n%product: u32 = imul %sum, %x\nstore %b, %product\n}";
        Module::from_words(&text::parse(text).unwrap().to_spirv()).unwrap()
    }

    fn find(module: &Module, op: Op) -> At {
        module.code().find(|(_, inst)| inst.op == op).unwrap().0
    }

    fn edited(module: &Module, edit: impl FnOnce(&mut Vec<Inst>)) -> Module {
        let mut insts = module.insts.clone();
        edit(&mut insts);
        Module::new(module.header, insts)
    }

    #[test]
    fn only_the_first_operation_of_a_folded_chain_counts() {
        let before = module();
        let [sum, product, store] = [Op::IAdd, Op::IMul, Op::Store].map(|op| find(&before, op));
        let x = before[sum].operands[0];
        let last = edited(&before, |insts| insts[product].op = Op::ISub);
        assert_eq!(Vec::from_iter(first_replaced(&before, &last)), ["OpIMul"]);
        let both = edited(&before, |insts| {
            insts[store].operands[1] = x;
            insts.remove(product);
        });
        assert_eq!(Vec::from_iter(first_replaced(&before, &both)), ["OpIAdd"]);
        let unstored = edited(&both, |insts| insts.retain(|inst| inst.op != Op::Store));
        assert!(first_replaced(&before, &unstored).is_empty());
    }

    #[test]
    fn a_retyped_operand_reads_the_same_whatever_uses_it() {
        let before = module();
        let [load, sum, product] = [Op::Load, Op::IAdd, Op::IMul].map(|op| find(&before, op));
        let pointer = before[load].operands[0];
        for user in [sum, product] {
            let after = edited(&before, |insts| insts[user].operands[1] = pointer);
            let said = retyped_operand(&before, &after, user);
            assert_eq!(said.as_deref(), Some("OpLoad is replaced by a value of another type"));
            assert_eq!(retyped_operand(&before, &after, load), None);
        }
    }
}
