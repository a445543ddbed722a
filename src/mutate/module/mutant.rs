//! A module that is being changed, and the random choice of places in it.

use std::ops::Range;

use arbitrary::Unstructured;
use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};

use super::operations::is_arithmetic;
use super::pins;
use super::values::{Declared, length};
use crate::choose::Choose;
use crate::spirv::edit::Draft;
use crate::spirv::{At, Block, Dominators, Function, Id, Inst, Module, Operand};

/// The most instructions that are wrapped in a new construct or function.
const LONGEST_STRETCH: usize = 12;
/// An array whose length is not a constant is taken to have this many elements.
const GUESSED_LENGTH: u32 = 2;

pub(super) struct Mutant<'a, 'm, 'data> {
    pub draft: &'a mut Draft<'m>,
    /// The module before this mutation, which all positions refer to.
    pub module: &'m Module,
    pub u: &'a mut Unstructured<'data>,
    pub donor: Option<&'a Module>,
    /// New code goes just before this instruction.
    pub cursor: At,
    pub dominators: Dominators,
    pub declared: Declared,
    /// Whether a block has gained a predecessor, so that phis and dominance need mending.
    pub has_new_edge: bool,
    /// For each instruction, whether mutations leave it alone.
    pinned: Vec<bool>,
}

/// An operand that any other value of its type could stand for.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub user: At,
    pub index: usize,
    /// Where it is read: before its instruction, or for a phi at the end of the predecessor.
    pub point: At,
    pub value: Id,
    pub ty: Id,
    /// If it is an index, how many elements it chooses from.
    pub bound: Option<u32>,
}

impl<'a, 'm, 'data> Mutant<'a, 'm, 'data> {
    pub fn new(
        draft: &'a mut Draft<'m>,
        u: &'a mut Unstructured<'data>,
        donor: Option<&'a Module>,
    ) -> Self {
        let module = draft.module;
        let (dominators, pinned) = (Dominators::new(&module.flow), pins::find(module));
        let declared = Declared::new(draft);
        Self {
            draft,
            module,
            u,
            donor,
            cursor: 0,
            dominators,
            declared,
            has_new_edge: false,
            pinned,
        }
    }

    /// The block that holds the cursor.
    pub fn block(&self) -> &'m Block {
        &self.module.flow[self.module.flow.block_at(self.cursor).expect("the cursor is in code")]
    }

    /// The function that holds the cursor.
    pub fn function(&self) -> &'m Function {
        self.module.flow.function_at(self.cursor).expect("the cursor is in code")
    }

    /// Inserts an instruction with no result.
    pub fn insert(&mut self, op: Op, operands: &[Operand]) {
        self.draft.insert(self.cursor, Inst::new(op, 0, 0, operands));
    }

    /// Inserts an instruction whose operands are all ids, and gives its result.
    pub fn emit(&mut self, op: Op, ty: Id, ids: &[Id]) -> Id {
        self.emit_with(op, ty, ids, &[])
    }

    /// As [`Self::emit`], with literals after the ids.
    pub fn emit_with(&mut self, op: Op, ty: Id, ids: &[Id], literals: &[u32]) -> Id {
        let ids = ids.iter().copied().map(Operand::Id);
        let operands = Vec::from_iter(ids.chain(literals.iter().copied().map(Operand::Literal)));
        self.draft.compute(self.cursor, op, ty, &operands)
    }

    /// A copy of an instruction, with its decorations, that uses the ids in `names`. Its own new id
    /// is added there.
    pub fn copy(&mut self, at: At, names: &mut FxHashMap<Id, Id>) -> Inst {
        let mut copy = Inst { serial: 0, ..self.module[at].clone() };
        if copy.id != 0 {
            let id = self.draft.fresh();
            names.insert(copy.id, id);
            for (_, inst) in self.module.globals() {
                if inst.op == Op::Decorate && inst.word(0) == copy.id {
                    let operands = [&[Operand::Id(id)], &inst.operands[1..]].concat();
                    self.draft.annotate(Inst::new(Op::Decorate, 0, 0, &operands));
                }
            }
        }
        copy.rename(|id| *names.get(&id).unwrap_or(&id));
        copy
    }

    /// Whether an instruction does some work, and could do it in another place.
    pub fn is_movable(&self, at: At) -> bool {
        let inst = &self.module[at];
        let is_fixed =
            matches!(inst.op, Op::Label | Op::Phi | Op::Variable | Op::UntypedVariableKHR)
                || inst.is_terminator()
                || inst.is_merge()
                || inst.is_unknown()
                || self.module.is_non_semantic(inst);
        self.module.flow.block_at(at).is_some() && !is_fixed && !self.pinned[at]
    }

    /// A movable instruction that is `wanted`. The cursor goes just before it.
    pub fn instruction(&mut self, wanted: impl Fn(&Inst) -> bool) -> Option<At> {
        let found = self.module.code().filter(|&(at, inst)| wanted(inst) && self.is_movable(at));
        self.cursor = self.u.pick(Vec::from_iter(found))?.0;
        Some(self.cursor)
    }

    /// The positions in a block before which code may be inserted.
    pub fn points(&self, block: &Block) -> Range<At> {
        let comes_first = |&at: &At| {
            matches!(self.module[at].op, Op::Phi | Op::Variable | Op::UntypedVariableKHR)
        };
        block.insts().rfind(comes_first).unwrap_or(block.label) + 1..block.tail + 1
    }

    /// The positions of [`Self::points`] in all of the module.
    pub fn all_points(&self) -> Vec<At> {
        self.module.flow.blocks.iter().flat_map(|block| self.points(block)).collect()
    }

    /// Whether a block may be split just before an instruction. A loop's header may not, because its
    /// back edge must reach its merge instruction; and a sampled image is used only in its own block.
    pub fn is_seam(&self, at: At) -> bool {
        let flow = &self.module.flow;
        let Some(block) = flow.block_at(at).map(|block| &flow[block]) else { return false };
        let is_cut_off = |id| {
            let def = self.module.position(id);
            def.is_some_and(|def| def < at && self.module[def].op == Op::SampledImage)
        };
        block.continues.is_none()
            && self.points(block).contains(&at)
            && !(at..block.tail).any(|user| self.module[user].ids().any(is_cut_off))
    }

    /// Some movable instructions in a row, between two seams, for which `suits` holds. Only data
    /// escapes from them. The cursor goes just before the first.
    pub fn stretch(&mut self, suits: impl Fn(&Self, Range<At>) -> bool) -> Option<Range<At>> {
        let start = self.instruction(|_| true).filter(|&at| self.is_seam(at))?;
        let most = 1 + self.u.below(LONGEST_STRETCH);
        let movable = (start..).take(most).take_while(|&at| self.is_movable(at)).count();
        (1..=movable).rev().map(|length| start..start + length).find(|stretch| {
            self.is_seam(stretch.end)
                && suits(self, stretch.clone())
                && self.escapes(stretch).iter().all(|inst| self.draft.has_constants(inst.ty))
        })
    }

    /// The instructions of a stretch whose results are used outside it.
    pub fn escapes(&self, stretch: &Range<At>) -> Vec<&'m Inst> {
        let (module, function) = (self.module, self.function());
        let outside = (function.start..stretch.start).chain(stretch.end..function.end);
        let used: FxHashSet<Id> = outside.flat_map(|at| module[at].ids()).collect();
        module.insts[stretch.clone()].iter().filter(|inst| used.contains(&inst.id)).collect()
    }

    /// Has the code outside a stretch use `new` in place of `old`.
    pub fn redirect(&mut self, stretch: &Range<At>, old: Id, new: Id) {
        let function = self.function();
        for at in (function.start..stretch.start).chain(stretch.end..function.end) {
            if self.module[at].ids().any(|id| id == old) {
                self.draft.change(at, |inst| inst.rename(|id| if id == old { new } else { id }));
            }
        }
    }

    /// Every operand that may be replaced.
    pub fn uses(&self) -> Vec<Use> {
        let (module, mut uses) = (self.module, Vec::new());
        for (user, inst) in module.code() {
            if self.pinned[user] || inst.op == Op::Variable || module.is_non_semantic(inst) {
                continue;
            }
            for index in 0..inst.operands.len() {
                uses.extend(self.free_operand(user, index));
            }
        }
        uses
    }

    fn free_operand(&self, user: At, index: usize) -> Option<Use> {
        let (module, flow) = (self.module, &self.module.flow);
        let inst = &module[user];
        let Operand::Id(value) = inst.operands[index] else { return None };
        let def = module.def(value).filter(|def| module.gives_data(def))?;
        let bound = match inst.op {
            _ if inst.is_access_chain() => {
                let indexed =
                    module.indexed_type(inst, index).filter(|ty| ty.op != Op::TypeStruct)?;
                Some(length(module, indexed).unwrap_or(GUESSED_LENGTH))
            }
            Op::VectorExtractDynamic | Op::VectorInsertDynamic
                if index + 1 == inst.operands.len() =>
            {
                length(module, module.type_of(inst.word(0))?)
            }
            Op::Store if index == 1 => None,
            Op::Phi | Op::FunctionCall | Op::ReturnValue => None,
            Op::BranchConditional | Op::Switch => None,
            _ if is_arithmetic(module, inst) => None,
            // Many other instructions require a constant in some places, such as a scope or an offset.
            _ if def.op.is_constant() => return None,
            _ => None,
        };
        let point = match inst.op {
            Op::Phi => flow[flow.block_named(inst.operands.get(index + 1)?.word())?].tail,
            _ => user.min(flow[flow.block_at(user)?].tail),
        };
        let found = Use { user, index, point, value, ty: def.ty, bound };
        self.draft.has_constants(def.ty).then_some(found)
    }

    /// An operand that is `wanted`. The cursor goes to where it is read.
    pub fn operand(&mut self, wanted: impl Fn(&Self, &Use) -> bool) -> Option<Use> {
        let mut uses = self.uses();
        uses.retain(|found| wanted(self, found));
        let found = self.u.pick(uses)?;
        self.cursor = found.point;
        Some(found)
    }

    /// Replaces an operand. An index is kept within its bound, by code at the cursor.
    pub fn set_operand(&mut self, operand: Use, mut value: Id) {
        if let Some((bound, shape)) = operand.bound.zip(self.shape(operand.ty)) {
            value = self.clamp(value, shape, bound);
        }
        self.draft.change(operand.user, |inst| inst.operands[operand.index] = Operand::Id(value));
    }

    /// Whether what is inserted before the instruction at `from` may be used at `to`.
    pub fn reaches(&self, from: At, to: At) -> bool {
        from == to || self.dominators.reaches(self.module, from, to)
    }
}
