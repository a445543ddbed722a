//! Moves on what a module declares, and on the optional parts of instructions.

use rspirv::grammar::{OperandKind, OperandQuantifier};
use rspirv::spirv::{AddressingModel, Capability, MemoryModel, Op};
use rustc_hash::FxHashMap;
use shadersmith::spirv::{Hold, Inst, Module, Operand, grammar_of};

use super::entry_points::{has_large_workgroup, has_plain_name, is_mode};
use super::values::one_literal;
use super::{Aftermath, Rule, Site, remove, replace_by_choice, sites_where};
use crate::spirv::holds;

const PLAIN_MODEL: [u32; 2] = [AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32];
const MODEL_CAPABILITIES: [Capability; 2] =
    [Capability::PhysicalStorageBufferAddresses, Capability::VulkanMemoryModel];

pub(super) const REMOVE_DEBUG_INFO: Rule =
    Rule::new("remove debug information", debug_info, remove);

pub(super) const REMOVE_DECORATIONS: Rule = Rule::new(
    "remove decorations",
    |module| sites_where(module.globals(), |inst| inst.op.is_annotation()),
    remove,
)
.guess();

pub(super) const REMOVE_REQUIREMENTS: Rule = Rule::new(
    "remove capabilities, extensions and modes",
    |module| {
        let is_requirement = |inst: &Inst| matches!(inst.op, Op::Capability | Op::Extension);
        sites_where(module.globals(), |inst| {
            is_requirement(inst)
                || is_mode(inst)
                || inst.is_unknown()
                || inst.op == Op::TypeForwardPointer
        })
    },
    remove,
)
.guess();

/// Logical addresses and GLSL's memory model need no capability but `Shader`.
pub(super) const PLAIN_MEMORY_MODEL: Rule = Rule::new(
    "use the plain memory model",
    |module| {
        let models = module.globals().filter(|(_, inst)| inst.op == Op::MemoryModel);
        models
            .flat_map(|(at, inst)| unplain_operands(inst).map(move |choice| Site { at, choice }))
            .collect()
    },
    |draft, sites| {
        let module = draft.module;
        let declaring = |capability: Capability| {
            let declares =
                |inst: &Inst| inst.op == Op::Capability && inst.word(0) == capability as u32;
            sites_where(module.globals(), declares)
        };
        let mut has_shader = !declaring(Capability::Shader).is_empty();
        for &Site { at, choice } in sites {
            draft
                .change(at, |model| model.operands[choice] = Operand::Literal(PLAIN_MODEL[choice]));
            // A model's capability is illegal without the model, so it goes too. It may have been
            // what implied `Shader`, so it becomes `Shader` if the module does not declare that.
            for site in declaring(MODEL_CAPABILITIES[choice]) {
                if std::mem::replace(&mut has_shader, true) {
                    draft.remove(site.at);
                } else {
                    let shader = [Operand::Literal(Capability::Shader as u32)];
                    draft.set(site.at, Inst::new(Op::Capability, 0, 0, &shader));
                }
            }
        }
    },
)
.guess();

/// Empties the strings that cannot be removed. They may hold private paths, or a whole source file.
pub(super) const EMPTY_STRINGS: Rule = Rule::new(
    "empty strings",
    |module| sites_where(module.globals(), |inst| inst.op == Op::String && inst.operands.len() > 1),
    |draft, sites| {
        for site in sites {
            draft.change(site.at, |string| string.operands = [Operand::Literal(0)][..].into());
        }
    },
)
.guess();

/// Removes control bits, memory and image operands, branch weights and initializers.
pub(super) const REMOVE_HINTS: Rule = Rule::new(
    "remove hints",
    |module| sites_where(module.iter(), |inst| without_hints(inst).is_some()),
    |draft, sites| {
        for &Site { at, .. } in sites {
            let inst = &draft.module[at];
            if let Some(plain) =
                without_hints(inst).filter(|_| inst.op != Op::Variable || !draft.options.no_undef)
            {
                draft.set(at, plain);
            }
        }
    },
)
.guess();

/// Replaces a constant, an undefined value or a variable by another of its type.
pub(super) const MERGE: Rule =
    Rule::new("merge declarations", twins, replace_by_choice).choosing_instruction().guess();

pub(super) const LOWER_TO_ZERO: Rule = Rule::new(
    "set constants to zero",
    |module| {
        sites_where(module.globals(), |inst| {
            inst.op.is_constant() && constant_oddity(module, inst) > 0
        })
    },
    |draft, sites| {
        for &Site { at, .. } in sites {
            let inst = &draft.module[at];
            let zeros = vec![Operand::Literal(0); inst.operands.len()];
            let zero = match inst.op {
                Op::Constant | Op::SpecConstant => {
                    Inst::new(Op::Constant, inst.ty, inst.id, &zeros)
                }
                _ => Inst::new(Op::ConstantNull, inst.ty, inst.id, &[]),
            };
            draft.set(at, Inst { serial: inst.serial, ..zero });
        }
    },
)
.guess();

pub(super) const LOWER_TO_ONE: Rule = Rule::new(
    "set constants to one",
    |module| {
        sites_where(module.globals(), |inst| {
            inst.op.is_constant() && constant_oddity(module, inst) > 1
        })
    },
    |draft, sites| {
        for &Site { at, .. } in sites {
            let inst = &draft.module[at];
            if let Some(one) = draft.module.def(inst.ty).and_then(one_literal) {
                draft.set(
                    at,
                    Inst { serial: inst.serial, ..Inst::new(Op::Constant, inst.ty, inst.id, one) },
                );
            }
        }
    },
)
.guess();

pub(super) const COMPACT_IDS: Rule = Rule::new(
    "compact ids",
    |module| sites_where(module.globals(), |inst| inst.op == Op::MemoryModel),
    |_, _| {},
)
.then(Aftermath::Renumber);

/// How much of a module could be plainer without being shorter: constants other than zero, control
/// bits, an unusual memory model, and the names and workgroup sizes of entry points.
pub(in crate::spirv) fn oddity(module: &Module) -> usize {
    let of = |inst: &Inst| match control_mask(inst) {
        Some(mask) => usize::from(inst.word(mask) != 0),
        None if inst.op.is_constant() => constant_oddity(module, inst),
        None if inst.op == Op::MemoryModel => unplain_operands(inst).count(),
        None if inst.op == Op::EntryPoint => usize::from(!has_plain_name(inst)),
        None => usize::from(has_large_workgroup(inst)),
    };
    module.insts.iter().map(of).sum()
}

fn unplain_operands(model: &Inst) -> impl Iterator<Item = usize> {
    (0..PLAIN_MODEL.len()).filter(|&operand| model.word(operand) > PLAIN_MODEL[operand])
}

fn constant_oddity(module: &Module, constant: &Inst) -> usize {
    match constant.op {
        Op::ConstantNull | Op::ConstantFalse | Op::ConstantTrue => 0,
        Op::Constant if constant.operands.iter().all(|operand| operand.word() == 0) => 0,
        Op::Constant
            if module.def(constant.ty).and_then(one_literal) == Some(&constant.operands) =>
        {
            1
        }
        _ => 2,
    }
}

fn debug_info(module: &Module) -> Vec<Site> {
    sites_where(module.iter(), |inst| {
        module.is_non_semantic(inst) || (inst.op.is_debug() && inst.op != Op::String)
    })
}

/// Which operand holds an instruction's control bits.
fn control_mask(inst: &Inst) -> Option<usize> {
    match inst.op {
        Op::Function => Some(0),
        Op::SelectionMerge => Some(1),
        Op::LoopMerge => Some(2),
        _ => None,
    }
}

/// An instruction with no control bits and no optional operands, if it has any.
fn without_hints(inst: &Inst) -> Option<Inst> {
    let mut plain = inst.clone();
    if let Some(mask) = control_mask(inst) {
        plain.operands[mask] = Operand::Literal(0);
        plain.operands.truncate(if inst.op == Op::Function { 2 } else { mask + 1 });
    } else if inst.op == Op::BranchConditional {
        plain.operands.truncate(3);
    } else if !inst.op.is_debug() && !inst.op.is_type() && !inst.is_unknown() {
        let is_result = |kind| matches!(kind, OperandKind::IdResult | OperandKind::IdResultType);
        let mut operands = grammar_of(inst.opcode.into())?
            .operands
            .iter()
            .filter(|operand| !is_result(operand.kind));
        plain.operands.truncate(
            operands.position(|operand| operand.quantifier == OperandQuantifier::ZeroOrOne)?,
        );
    }
    (plain.operands != inst.operands).then_some(plain)
}

/// Sites that replace each constant, undefined value or variable by the first of the same type. One
/// more site replaces the first by the last, in case only the first can go.
fn twins(module: &Module) -> Vec<Site> {
    let (mut ends, mut sites) = (FxHashMap::default(), Vec::new());
    let is_value =
        |inst: &Inst| inst.op.is_constant() || matches!(inst.op, Op::Undef | Op::Variable);
    let used = holds::used_ids(module);
    let is_needed = |inst: &Inst| inst.hold != Hold::Dead || used.contains(&inst.id);
    for (at, inst) in module.iter().filter(|(_, inst)| is_value(inst) && is_needed(inst)) {
        let function = module.flow.function_at(at).map(|function| function.start);
        let (first, last) = ends.entry((function, inst.ty)).or_insert((at, at));
        *last = at;
        if *first != at {
            sites.push(Site { at, choice: *first });
        }
    }
    let mut reversed: Vec<_> = ends.into_values().filter(|(first, last)| first != last).collect();
    reversed.sort_unstable();
    sites.extend(reversed.into_iter().map(|(at, choice)| Site { at, choice }));
    sites
}
