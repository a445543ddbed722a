//! Moves on entry points and their execution modes.

use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, Op};
use rustc_hash::FxHashSet;
use shadersmith::spirv::{Hold, Inst, Operand};

use super::{Rule, Site, remove, sites_where};

/// The operand of an `OpEntryPoint` at which its name starts.
const ENTRY_NAME: usize = 2;

pub(super) const REMOVE: Rule = Rule::new(
    "remove entry points",
    |module| {
        let sites = sites_where(module.globals(), |inst| inst.op == Op::EntryPoint);
        if sites.len() > 1 { sites } else { Vec::new() }
    },
    |draft, sites| {
        remove(draft, sites);
        let module = draft.module;
        let left = module.globals().filter_map(|(at, _)| draft.get(at));
        let left: FxHashSet<_> =
            left.filter(|inst| inst.op == Op::EntryPoint).map(|inst| inst.word(1)).collect();
        remove(
            draft,
            &sites_where(module.globals(), |inst| is_mode(inst) && !left.contains(&inst.word(0))),
        );
    },
)
.guess();

/// The name of an entry point may be private. It becomes `main`, or else a single letter.
pub(super) const RENAME: Rule = Rule::new(
    "rename entry points",
    |module| {
        sites_where(module.globals(), |inst| inst.op == Op::EntryPoint && !has_plain_name(inst))
    },
    |draft, sites| {
        let entry_points = draft.module.insts.iter().filter(|inst| inst.op == Op::EntryPoint);
        let mut taken: FxHashSet<_> = entry_points.map(|inst| inst.string(ENTRY_NAME)).collect();
        for &Site { at, .. } in sites {
            let operands = &draft.module[at].operands[ENTRY_NAME..];
            let words =
                operands.iter().take_while(|word| matches!(word, Operand::Literal(_))).count();
            // With its terminator, `main` takes two words, and a candidate may not grow.
            let main = Some("main".to_owned()).filter(|_| words > 1);
            let mut names = main.into_iter().chain(('a'..='z').map(String::from));
            let Some(name) = names.find(|name| !taken.contains(name)) else { return };
            let mut bytes = name.clone().into_bytes();
            bytes.resize(name.len() / 4 * 4 + 4, 0);
            let literal =
                bytes.as_chunks().0.iter().map(|&word| Operand::Literal(u32::from_le_bytes(word)));
            draft.change(at, |inst| {
                inst.operands.drain(ENTRY_NAME..ENTRY_NAME + words);
                inst.operands.insert_many(ENTRY_NAME, literal);
            });
            taken.insert(name);
        }
    },
);

pub(super) fn has_plain_name(entry_point: &Inst) -> bool {
    let name = entry_point.string(ENTRY_NAME);
    name == "main" || name.len() <= 1
}

/// With one invocation in a workgroup, the index arithmetic that keeps invocations apart can go.
pub(super) const SHRINK_WORKGROUPS: Rule = Rule::new(
    "use workgroups of one",
    |module| sites_where(module.globals(), has_large_workgroup),
    |draft, sites| {
        let module = draft.module;
        for &Site { at, .. } in sites {
            let operands = [1, 1, 1].map(Operand::Literal);
            let operands = [
                &[module[at].operands[0], Operand::Literal(ExecutionMode::LocalSize as u32)],
                &operands[..],
            ]
            .concat();
            draft.set(at, Inst::new(Op::ExecutionMode, 0, 0, &operands));
        }
        // A constant with this decoration would override the mode.
        let size =
            [Decoration::BuiltIn as u32, BuiltIn::WorkgroupSize as u32].map(Operand::Literal);
        let overrides = |inst: &Inst| {
            inst.op == Op::Decorate
                && inst.hold != Hold::Frozen
                && inst.operands[1..] == size
                && module.def(inst.word(0)).is_some_and(|target| target.op.is_constant())
        };
        remove(draft, &sites_where(module.globals(), overrides));
    },
);

/// Whether an instruction gives a workgroup size that is not plainly 1, 1, 1.
pub(super) fn has_large_workgroup(inst: &Inst) -> bool {
    is_mode(inst)
        && match ExecutionMode::from_u32(inst.word(1)) {
            Some(ExecutionMode::LocalSize) => {
                inst.operands[2..].iter().any(|side| side.word() != 1)
            }
            mode => mode == Some(ExecutionMode::LocalSizeId),
        }
}

pub(super) fn is_mode(inst: &Inst) -> bool {
    matches!(inst.op, Op::ExecutionMode | Op::ExecutionModeId)
}
