//! Moves that replace a value by a simpler one.

use rspirv::spirv::{Op, StorageClass};
use rustc_hash::FxHashMap;
use shadersmith::spirv::edit::Draft;
use shadersmith::spirv::{At, Dominators, Hold, Id, Inst, Module, Operand};

use super::{Rule, Site, remove, replace_by_choice, sites_where};
use crate::spirv::probes::{Form, Probes};

/// How many operands of one instruction are tried in its place.
const MOST_OPERANDS: usize = 4;

pub(super) const UNDEFINE: Rule = Rule::new(
    "use undefined values",
    |module| {
        let is_value = |inst: &Inst| module.def(inst.ty).is_some() && inst.op != Op::Variable;
        sites_where(module.code(), |inst| is_value(inst) && !module.has_effect(inst))
    },
    remove,
);

pub(super) const USE_ZERO: Rule = Rule::new("use zero", data, |draft, sites| {
    for site in sites {
        if let Some(zero) = draft.zero(draft.module[site.at].ty) {
            draft.replace(site.at, zero);
        }
    }
});

pub(super) const USE_ONE: Rule = Rule::new("use one", data, |draft, sites| {
    for site in sites {
        if let Some(one) = one(draft, draft.module[site.at].ty) {
            draft.replace(site.at, one);
        }
    }
});

/// Replaces a value by a load from a new input. A compiler would fold a constant or an undefined
/// value, and might lose the bug with it.
pub(super) const READ_INPUT: Rule = Rule::new(
    "read an input",
    |module| sites_where(module.code(), |inst| module.gives_data(inst) && inst.op != Op::Phi),
    |draft, sites| {
        if !draft.options.keep_interface && !draft.options.no_undef {
            let mut probes = Probes::new(draft.module, Form::Block);
            for site in sites {
                probes.read(draft, site.at);
            }
        }
    },
)
.one_at_a_time();

pub(super) const FORWARD_OPERANDS: Rule =
    Rule::new("forward operands", operands_of_own_type, replace_by_choice).choosing_instruction();

pub(super) const FORWARD_STORES: Rule =
    Rule::new("forward stored values", stored_values, replace_by_choice).choosing_instruction();

/// A load of part of a variable becomes an extraction from the value that was stored to all of it.
pub(super) const FORWARD_PARTS: Rule =
    Rule::new("forward parts of stored values", stored_wholes, |draft, sites| {
        let module = draft.module;
        for &Site { at, choice } in sites {
            let indices =
                module.def(module[at].word(0)).and_then(|chain| constant_indices(module, chain));
            let operands =
                [vec![Operand::Id(module[choice].id)], indices.expect("the site has them")]
                    .concat();
            draft.set(at, Inst::new(Op::CompositeExtract, module[at].ty, module[at].id, &operands));
        }
    })
    .choosing_instruction()
    // This is a guess: an index out of range is valid in an access chain, but not in an extraction.
    .guess();

pub(super) const REUSE: Rule = Rule::new("reuse a value", earlier_values, replace_by_choice)
    .choosing_instruction()
    .one_at_a_time();

/// Removes a store that only keeps a value alive, and uses the value in place of a constant or
/// undefined operand of a later instruction.
pub(super) const FEED: Rule =
    Rule::new("feed a stored value to other code", feeds, |draft, sites| {
        let (module, Site { at, choice }) = (draft.module, sites[0]);
        let value = module[at].word(1);
        if let Some(index) = free_operand(module, choice, module.def(value).map_or(0, |def| def.ty))
        {
            draft.change(choice, |inst| inst.operands[index] = Operand::Id(value));
            draft.remove(at);
        }
    })
    .choosing_instruction()
    .one_at_a_time()
    .guess();

/// Replaces a single operand by an undefined value. That helps where other users still need the
/// value, and where the operand is a composite constant whose parts can then go.
pub(super) const UNDEFINE_OPERANDS: Rule =
    Rule::new("undefine an operand", operands, |draft, sites| {
        let Site { at, choice } = sites[0];
        let ty = draft.module.def(draft.module[at].word(choice)).map_or(0, |def| def.ty);
        if let Some(value) = draft.stand_in(ty) {
            draft.change(at, |inst| inst.operands[choice] = Operand::Id(value));
        }
    })
    .one_at_a_time()
    .guess();

/// A member or an element becomes a variable, which frees the types and the indices around it.
pub(super) const SPLIT_VARIABLES: Rule = Rule::new(
    "split variables",
    |module| sites_where(module.code(), Inst::is_access_chain),
    |draft, sites| {
        let (module, attachments) = (draft.module, draft.module.attachments());
        for &Site { at, .. } in sites {
            let Some(class) = module.def(module[at].ty).and_then(Inst::class) else { continue };
            let is_own = matches!(
                class,
                StorageClass::Function | StorageClass::Private | StorageClass::Workgroup
            );
            if class == StorageClass::PhysicalStorageBuffer
                || if is_own { draft.options.no_undef } else { draft.options.keep_interface }
            {
                continue;
            }
            let id = draft.variable(at, module[at].ty, class);
            draft.replace(at, id);
            // An input, an output or a resource is still bound as the whole was.
            let decorations = attachments.get(&module[at].word(0)).into_iter().flatten();
            for decoration in
                decorations.map(|&at| &module[at]).filter(|inst| inst.op == Op::Decorate)
            {
                let operands = [&[Operand::Id(id)], &decoration.operands[1..]].concat();
                draft.annotate(Inst::new(Op::Decorate, 0, 0, &operands));
            }
        }
    },
)
.guess();

pub(super) fn data(module: &Module) -> Vec<Site> {
    sites_where(module.code(), |inst| module.gives_data(inst))
}

/// The words of the number 1 in a scalar type.
pub(super) fn one_literal(ty: &Inst) -> Option<&'static [Operand]> {
    use Operand::Literal;
    Some(match (ty.op, ty.operands.first()?.word()) {
        (Op::TypeInt, ..=32) => &[Literal(1)],
        (Op::TypeInt, 64) => &[Literal(1), Literal(0)],
        (Op::TypeFloat, 16) => &[Literal(0x3c00)],
        (Op::TypeFloat, 32) => &[Literal(0x3f80_0000)],
        (Op::TypeFloat, 64) => &[Literal(0), Literal(0x3ff0_0000)],
        _ => return None,
    })
}

fn one(draft: &mut Draft<'_>, ty: Id) -> Option<Id> {
    let module = draft.module;
    let def = module.def(ty).filter(|_| draft.has_constants(ty))?;
    let mut scalar_one = |def: &Inst| match def.op {
        Op::TypeBool => Some(draft.declare(Op::ConstantTrue, def.id, &[])),
        _ => Some(draft.declare(Op::Constant, def.id, one_literal(def)?)),
    };
    if def.op != Op::TypeVector {
        return scalar_one(def);
    }
    let lane = Operand::Id(scalar_one(module.def(def.word(0))?)?);
    Some(draft.declare(Op::ConstantComposite, ty, &vec![lane; def.word(1).min(16) as usize]))
}

/// Each instruction with the operands that could replace it. All first choices are listed before any
/// second choice, so that a run of sites changes different instructions.
fn operands_of_own_type(module: &Module) -> Vec<Site> {
    let (dominators, mut ranked) = (Dominators::new(&module.flow), Vec::new());
    for (at, inst) in
        module.code().rev().filter(|(_, inst)| inst.ty != 0 && inst.op != Op::Variable)
    {
        let fits = |&def: &At| {
            module[def].ty == inst.ty
                && module[def].op != Op::Function
                && dominators.reaches(module, def, at)
        };
        let mut defs: Vec<_> =
            inst.ids().filter_map(|id| module.position(id)).filter(fits).collect();
        // What is computed comes before constants, since it is more likely to keep the bug.
        defs.sort_unstable_by(|a, b| b.cmp(a));
        defs.dedup();
        ranked.extend(
            defs.into_iter().map(|choice| Site { at, choice }).enumerate().take(MOST_OPERANDS),
        );
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, site)| site).collect()
}

/// Each load, with the value last stored through the same pointer.
fn stored_values(module: &Module) -> Vec<Site> {
    let dominators = Dominators::new(&module.flow);
    let (mut stored, mut sites) = (FxHashMap::default(), Vec::new());
    for (at, inst) in module.code() {
        if inst.op == Op::Store {
            stored.extend(module.position(inst.word(1)).map(|value| (inst.word(0), value)));
        } else if inst.op == Op::Load
            && let Some(&choice) = stored.get(&inst.word(0))
            && module[choice].ty == inst.ty
            && dominators.reaches(module, choice, at)
        {
            sites.push(Site { at, choice });
        }
    }
    sites.reverse();
    sites
}

/// Each load through an access chain of constants, with the value last stored to the chain's base.
fn stored_wholes(module: &Module) -> Vec<Site> {
    let dominators = Dominators::new(&module.flow);
    let (mut stored, mut sites) = (FxHashMap::default(), Vec::new());
    for (at, inst) in module.code() {
        if inst.op == Op::Store {
            stored.extend(module.position(inst.word(1)).map(|value| (inst.word(0), value)));
        } else if inst.op == Op::Load
            && let Some(chain) = module.def(inst.word(0))
            && constant_indices(module, chain).is_some()
            && let Some(&choice) = stored.get(&chain.word(0))
            && dominators.reaches(module, choice, at)
        {
            sites.push(Site { at, choice });
        }
    }
    sites.reverse();
    sites
}

/// The indices of an access chain as literals, if all are constants.
fn constant_indices(module: &Module, chain: &Inst) -> Option<Vec<Operand>> {
    let constants =
        chain.ids().skip(1).map(|id| module.def(id).filter(|index| index.op == Op::Constant));
    let indices: Option<Vec<_>> =
        constants.map(|constant| constant?.operands.first().copied()).collect();
    indices.filter(|_| chain.is_access_chain())
}

/// Each value, with the nearest one of its type before it.
fn earlier_values(module: &Module) -> Vec<Site> {
    let dominators = Dominators::new(&module.flow);
    let (mut latest, mut sites) = (FxHashMap::default(), Vec::new());
    for (at, inst) in module.iter().filter(|(_, inst)| module.gives_data(inst)) {
        let earlier = latest.insert(inst.ty, at).filter(|_| module.flow.block_at(at).is_some());
        let earlier = earlier.filter(|&choice| dominators.reaches(module, choice, at));
        sites.extend(earlier.map(|choice| Site { at, choice }));
    }
    sites.reverse();
    sites
}

/// The first operand of a type that is a constant or undefined.
fn free_operand(module: &Module, at: At, ty: Id) -> Option<usize> {
    module[at].operands.iter().position(|operand| {
        let def = matches!(operand, Operand::Id(_)).then(|| module.def(operand.word())).flatten();
        def.is_some_and(|def| def.ty == ty && (def.op == Op::Undef || def.op.is_constant()))
    })
}

/// Each store of a computed value, with the next instruction that could take the value.
fn feeds(module: &Module) -> Vec<Site> {
    let dominators = Dominators::new(&module.flow);
    let stores = module.group(|inst| (inst.op == Op::Store).then(|| inst.word(1)));
    let (mut takers, mut sites) = (FxHashMap::<Id, At>::default(), Vec::new());
    for (at, inst) in module.code().rev() {
        let taker = takers.get(&inst.ty).filter(|&&taker| dominators.reaches(module, at, taker));
        if let Some((&choice, stores)) = taker.zip(stores.get(&inst.id)) {
            sites.extend(stores.iter().map(|&at| Site { at, choice }));
        }
        if inst.op != Op::Phi && inst.hold != Hold::Frozen {
            let free = inst.ids().filter_map(|id| module.def(id));
            takers.extend(
                free.filter(|def| def.op == Op::Undef || def.op.is_constant())
                    .map(|def| (def.ty, at)),
            );
        }
    }
    sites
}

/// Each operand that is a number, a Boolean or a composite, and is not yet undefined.
fn operands(module: &Module) -> Vec<Site> {
    let each = module.code().rev().flat_map(|(at, inst)| {
        let is_defined_data = move |&choice: &usize| {
            let is_data = |def: &Inst| module.gives_data(def) && def.op != Op::Undef;
            matches!(inst.operands[choice], Operand::Id(id) if module.def(id).is_some_and(is_data))
        };
        (0..inst.operands.len()).filter(is_defined_data).map(move |choice| Site { at, choice })
    });
    each.collect()
}
