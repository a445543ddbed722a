//! Moves that remove instructions.

use rspirv::spirv::Op;
use rustc_hash::FxHashSet;
use shadersmith::spirv::edit::Draft;
use shadersmith::spirv::{At, Hold, Inst, Module};

use super::{Aftermath, Rule, Site, control, release, sites_where, values};
use crate::spirv::holds;
use crate::spirv::probes::{Form, Probes};

pub(super) const REMOVE_DEAD: Rule = Rule::new(
    "remove dead code",
    |module| sites_where(module.iter(), |inst| inst.hold == Hold::Dead),
    |draft, sites| {
        for &site in sites {
            let inst = &draft.module[site.at];
            let is_code = draft.module.flow.block_at(site.at).is_some();
            if is_code && inst.op != Op::Label && !inst.is_terminator() {
                draft.remove(site.at);
            } else {
                release(draft, &[site]);
            }
        }
    },
);

/// Removes a run of instructions, and stores the values that they used to new variables. All other
/// code so stays alive, and the run can go unless the bug needs an instruction in it. That finds each
/// such instruction in a logarithmic number of tests, however long its path to an effect.
pub(super) const CUT: Rule = Rule::new(
    "cut out code",
    |module| {
        let is_site = |inst: &Inst| {
            (module.gives_data(inst) || module.has_effect(inst)) && inst.op != Op::FunctionCall
        };
        sites_where(module.code(), is_site)
    },
    |draft, sites| {
        let module = draft.module;
        let cut: FxHashSet<_> = sites.iter().map(|site| module[site.at].id).collect();
        let is_pointless = |inst: &Inst| {
            inst.op == Op::Store && inst.hold != Hold::Frozen && cut.contains(&inst.word(1))
        };
        remove_code(draft, sites);
        remove_code(draft, &sites_where(module.code(), is_pointless));
    },
)
.half_at_a_time()
.then(Aftermath::KeepAlive(Form::Block));

pub(super) const CUT_CLOSER: Rule =
    Rule { name: "cut out code with bare variables", ..CUT }.then(Aftermath::KeepAlive(Form::Bare));

/// Stores a value to a new variable, and removes all that was computed from it.
pub(super) const OBSERVE: Rule =
    Rule::new("store a value in place of its uses", values::data, |draft, sites| {
        let (module, at) = (draft.module, sites[0].at);
        if draft.options.keep_interface
            || Probes::new(module, Form::Bare).write(draft, at).is_none()
        {
            return;
        }
        let (mut tainted, mut users) = (FxHashSet::from_iter([module[at].id]), Vec::new());
        for (at, inst) in
            module.code().filter(|&(user, inst)| user > at && inst.hold != Hold::Frozen)
        {
            if !inst.is_terminator() && inst.ids().any(|id| tainted.contains(&id)) {
                tainted.insert(inst.id);
                users.push(Site { at, choice: 0 });
            }
        }
        remove_code(draft, &users);
    })
    .one_at_a_time();

pub(super) const REMOVE_EFFECTS: Rule =
    Rule::new("remove effects", effects, remove_code).half_at_a_time();

pub(super) const SLICE: Rule = Rule::new("slice to one effect", outward_effects, |draft, kept| {
    let module = draft.module;
    let mut others = outward_effects(module);
    others.retain(|site| site.at != kept[0].at && module[site.at].hold != Hold::Frozen);
    remove_code(draft, &others);
})
.one_at_a_time();

/// Removes an instruction and leaves its operands unused, for a bug that needs one of them to exist
/// but does not need it to be live.
pub(super) const REMOVE_ALONE: Rule = Rule::new(
    "remove an instruction but not its operands",
    |module| {
        let used = holds::used_ids(module);
        let is_unused = |inst: &Inst| {
            inst.hold == Hold::Dead
                && (inst.ty != 0 || inst.op.is_type())
                && inst.op != Op::Function
                && !used.contains(&inst.id)
        };
        let is_site = |(at, inst): &(At, &Inst)| {
            is_unused(inst) || (module.flow.block_at(*at).is_some() && is_effect(module, inst))
        };
        sites_where(module.iter().filter(is_site), |_| true)
    },
    remove_code,
)
.then(Aftermath::KeepDead);

fn is_effect(module: &Module, inst: &Inst) -> bool {
    module.has_effect(inst) || inst.op == Op::FunctionCall
}

fn effects(module: &Module) -> Vec<Site> {
    sites_where(module.code(), |inst| is_effect(module, inst))
}

fn outward_effects(module: &Module) -> Vec<Site> {
    let is_local = |inst: &Inst| inst.op == Op::Store && module.local(inst.word(0)).is_some();
    sites_where(module.code(), |inst| module.has_effect(inst) && !is_local(inst))
}

fn remove_code(draft: &mut Draft<'_>, sites: &[Site]) {
    for site in sites {
        if draft.module[site.at].is_terminator() {
            control::fall_through(draft, site.at);
        } else {
            draft.remove(site.at);
        }
    }
}
