//! Moves that simplify types.

use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};
use shadersmith::spirv::edit::Draft;
use shadersmith::spirv::{At, Hold, Id, Inst, Module, Operand, Operands};

use super::values::one_literal;
use super::{Rule, Site, sites_where};

/// How many earlier types of its kind a type is merged with.
const MOST_RELATIVES: usize = 3;

pub(super) const REMOVE_MEMBERS: Rule =
    Rule::new("remove members", unused_members, remove_members).guess();

/// Replaces a type by its element type, or by another type of its kind.
pub(super) const MERGE: Rule =
    Rule::new("merge types", relatives, merge).choosing_instruction().one_at_a_time().guess();

pub(super) const SHORTEN_ARRAYS: Rule = Rule::new(
    "shorten arrays",
    |module| sites_where(module.globals(), |inst| inst.op == Op::TypeArray),
    |draft, sites| {
        for &Site { at, .. } in sites {
            let Some(ty) = draft.module.type_of(draft.module[at].word(1)) else { continue };
            let Some(one) = one_literal(ty) else { continue };
            let length = draft.compute(at, Op::Constant, ty.id, one);
            draft.change(at, |array| array.operands[1] = Operand::Id(length));
        }
    },
)
.guess();

/// An operand that picks a member of a struct.
struct Pick {
    operand: usize,
    structure: Id,
    member: usize,
}

/// The struct members that an access chain, an extraction or an insertion goes through.
fn picks(module: &Module, inst: &Inst) -> Vec<Pick> {
    let pointee = || module.type_of(inst.word(0))?.operands.get(1).map(|ty| ty.word());
    let (start, first) = match inst.op {
        Op::AccessChain | Op::InBoundsAccessChain | Op::ArrayLength => (pointee(), 1),
        Op::PtrAccessChain | Op::InBoundsPtrAccessChain => (pointee(), 2),
        Op::CompositeExtract => (module.def(inst.word(0)).map(|def| def.ty), 1),
        Op::CompositeInsert => (Some(inst.ty), 2),
        _ => return Vec::new(),
    };
    let (mut next, mut picks) = (start, Vec::new());
    for (operand, &index) in inst.operands.iter().enumerate().skip(first) {
        let Some(ty) = next.and_then(|ty| module.def(ty)) else { break };
        let mut member = 0;
        if ty.op == Op::TypeStruct {
            let literal = match index {
                Operand::Id(id) => module.def(id).and_then(|def| def.operands.first().copied()),
                literal => Some(literal),
            };
            member = literal.map_or(0, Operand::word) as usize;
            picks.push(Pick { operand, structure: ty.id, member });
        }
        next = ty.operands.get(member).map(|inner| inner.word());
    }
    picks
}

fn unused_members(module: &Module) -> Vec<Site> {
    let picks = module.code().flat_map(|(_, inst)| picks(module, inst));
    let used: FxHashSet<_> = picks.map(|pick| (pick.structure, pick.member)).collect();
    let structs = module.globals().filter(|(_, inst)| inst.op == Op::TypeStruct);
    let members = structs
        .flat_map(|(at, inst)| (0..inst.operands.len()).map(move |choice| Site { at, choice }));
    members.filter(|site| !used.contains(&(module[site.at].id, site.choice))).collect()
}

fn remove_members(draft: &mut Draft<'_>, sites: &[Site]) {
    let module = draft.module;
    // Each list is in ascending order, as the sites are.
    let mut removed = FxHashMap::<Id, Vec<usize>>::default();
    for site in sites {
        removed.entry(module[site.at].id).or_default().push(site.choice);
    }
    // `Ok` means that a member is removed. `Err` tells how many of those before it are.
    let find = |structure, member| {
        removed.get(&structure).map_or(Err(0), |list| list.binary_search(&member))
    };
    for (at, inst) in module.iter() {
        let lists_members_of = match inst.op {
            Op::TypeStruct => inst.id,
            Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite => inst.ty,
            _ => 0,
        };
        if removed.contains_key(&lists_members_of) {
            let kept = inst
                .operands
                .iter()
                .enumerate()
                .filter(|&(member, _)| find(lists_members_of, member).is_err());
            draft.change(at, |inst| inst.operands = kept.map(|(_, &operand)| operand).collect());
        }
        let names_member =
            matches!(inst.op, Op::MemberName | Op::MemberDecorate | Op::MemberDecorateString);
        let named = names_member.then(|| Pick {
            operand: 1,
            structure: inst.word(0),
            member: inst.word(1) as usize,
        });
        for Pick { operand, structure, member } in picks(module, inst).into_iter().chain(named) {
            match find(structure, member) {
                Ok(_) => draft.remove(at),
                Err(0) => {}
                Err(before) => renumber(draft, at, operand, (member - before) as u32),
            }
        }
    }
}

fn renumber(draft: &mut Draft<'_>, at: At, operand: usize, member: u32) {
    let mut index = Operand::Literal(member);
    if let Operand::Id(old) = draft.module[at].operands[operand] {
        let ty = draft.module.def(old).map_or(0, |def| def.ty);
        index = Operand::Id(draft.declare(Op::Constant, ty, &[index]));
    }
    draft.change(at, |inst| inst.operands[operand] = index);
}

/// Sites that replace a type by its element type, or by a nearby type of the same kind. Two types
/// of a kind are tried in both directions.
fn relatives(module: &Module) -> Vec<Site> {
    let (mut kinds, mut sites) = (FxHashMap::<Op, Vec<At>>::default(), Vec::new());
    for (at, inst) in module
        .globals()
        .filter(|(_, inst)| module.is_data(inst.id) || inst.op == Op::TypeRuntimeArray)
    {
        let is_number = matches!(inst.op, Op::TypeInt | Op::TypeFloat);
        let earlier = kinds.entry(if is_number { Op::TypeInt } else { inst.op }).or_default();
        for &other in earlier.iter().rev().take(MOST_RELATIVES) {
            sites.extend([Site { at: other, choice: at }, Site { at, choice: other }]);
        }
        earlier.push(at);
        let element = inst.ids().next().and_then(|element| module.position(element));
        sites.extend(element.map(|choice| Site { at, choice }));
    }
    sites.reverse();
    sites
}

fn merge(draft: &mut Draft<'_>, sites: &[Site]) {
    let (module, Site { at, choice }) = (draft.module, sites[0]);
    // The earlier id is the one that stays, since all uses of both come after it.
    let (earlier, later) = (at.min(choice), at.max(choice));
    if module[later].hold == Hold::Frozen {
        return;
    }
    draft.set(earlier, Inst { id: module[earlier].id, ..module[choice].clone() });
    draft.replace(later, module[earlier].id);
    let mut seen = FxHashMap::<(Op, Id, Operands), Id>::default();
    for (index, _) in module.globals().filter(|(_, inst)| inst.hold != Hold::Frozen) {
        let Some(mut inst) = draft.get(index).cloned() else { continue };
        if inst.ty == module[at].id && inst.op == Op::ConstantComposite {
            inst = Inst::new(Op::ConstantNull, inst.ty, inst.id, &[]);
            draft.set(index, inst.clone());
        }
        // SPIR-V forbids two equal types, except for aggregates. Equal constants are merged too.
        let is_unique = matches!(inst.op, Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray);
        if (inst.op.is_type() && inst.id != 0 && !is_unique)
            || matches!(inst.op, Op::Undef | Op::Constant | Op::ConstantNull)
        {
            inst.rename(|id| draft.resolve(id));
            let first = *seen.entry((inst.op, inst.ty, inst.operands)).or_insert(inst.id);
            draft.replace(index, first);
        }
    }
}
