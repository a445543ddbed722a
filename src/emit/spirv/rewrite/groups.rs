//! Decoration groups: a decoration that several ids or members share is written once.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::Op;
use rustc_hash::FxHashMap;

use crate::emit::spirv::writer::{Writer, instruction, operands};

/// How many of a decoration's operands name its target, and the opcode that applies a group there.
fn target_form(inst: &Instruction) -> Option<(usize, Op)> {
    match inst.class.opcode {
        Op::Decorate => Some((1, Op::GroupDecorate)),
        Op::MemberDecorate => Some((2, Op::GroupMemberDecorate)),
        _ => None,
    }
}

impl Writer<'_> {
    pub(super) fn group_decorations(&mut self) {
        let decorations = std::mem::take(&mut self.module.annotations);
        let mut targets = FxHashMap::<_, Vec<&[Operand]>>::default();
        for inst in &decorations {
            if let Some((count, op)) = target_form(inst) {
                let (target, decoration) = inst.operands.split_at(count);
                targets.entry((op, decoration)).or_default().push(target);
            }
        }
        for inst in &decorations {
            let key = target_form(inst).map(|(count, op)| (op, &inst.operands[count..]));
            let Some((op, decoration)) = key else {
                self.module.annotations.push(inst.clone());
                continue;
            };
            // A group takes the place of the first of its decorations.
            match targets.remove(&(op, decoration)) {
                None => {}
                Some(targets) if targets.len() == 1 => self.module.annotations.push(inst.clone()),
                Some(targets) => {
                    let group = self.id();
                    let about_group = |op, rest: &[Operand]| {
                        instruction(op, None, None, [&[Operand::from(group)], rest].concat())
                    };
                    self.module.annotations.extend([
                        about_group(Op::Decorate, decoration),
                        instruction(Op::DecorationGroup, None, Some(group), operands![]),
                        about_group(op, &targets.concat()),
                    ]);
                }
            }
        }
    }
}
