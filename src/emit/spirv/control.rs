//! Blocks, constructs and phis.
//!
//! Unreachable code is left out, except for the merge and continue blocks that SPIR-V requires,
//! which are empty unless the function is spelled `dead_code`. A phi is emitted with no operands,
//! which are filled in once every edge into its block is known.

use cranelift_entity::SecondaryMap;
use rspirv::dr::{self, Operand};
use rspirv::spirv::{LoopControl, Op, SelectionControl};
use rustc_hash::FxHashMap;

use super::function::FunctionWriter;
use super::version::Version;
use super::writer::{Id, Writer, instruction, operands};
use crate::ir::analysis::conditional_jump;
use crate::ir::{
    BlockId, Cfg, Construct, ConstructKind, Function, InstId, InstKind, Jump, Region, Spelling,
    Src, SwitchCase, ValueType,
};

/// What is known of a function's control flow.
pub(super) struct Flow {
    cfg: Cfg,
    labels: SecondaryMap<BlockId, Id>,
    /// For each edge, as `(from, to)`, the phis of `to` and the source that each takes on it.
    sources: FxHashMap<(BlockId, BlockId), Vec<(InstId, Src)>>,
    /// For each phi, the value and label of each edge so far. An unreachable edge has no value.
    incoming: SecondaryMap<InstId, Vec<(Option<Id>, Id)>>,
    /// Each phi that has been emitted, with the index of its block and its index in that block.
    phis: Vec<(InstId, usize, usize)>,
    /// The label of the block being filled.
    current: Id,
    /// The operands of an `OpLoopMerge` that waits for the conditional branch that ends its header.
    loop_merge: Option<Vec<Operand>>,
}

/// Where control goes from the region being emitted.
#[derive(Clone, Copy, Default)]
struct Targets {
    break_to: Option<BlockId>,
    continue_to: Option<BlockId>,
    /// Whether the region is in a loop's continuing part. There even an unreachable block must lead
    /// to the back edge.
    in_continuing: bool,
}

/// What the end of a region does.
#[derive(Clone, Copy)]
enum End {
    Return,
    Branch(BlockId),
    BreakIf { condition: Src, merge: BlockId, header: BlockId },
}

impl Flow {
    pub fn new(writer: &mut Writer, function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let mut labels = SecondaryMap::new();
        let mut sources = FxHashMap::<_, Vec<_>>::default();
        for &block in cfg.order() {
            labels[block] = writer.id();
            for &phi in function.phis(block) {
                let InstKind::Phi(list) = &function.insts[phi].kind else { continue };
                for source in list {
                    sources.entry((source.block, block)).or_default().push((phi, source.src));
                }
            }
        }
        let (incoming, phis, current, loop_merge) = Default::default();
        Self { cfg, labels, sources, incoming, phis, current, loop_merge }
    }

    pub fn label(&self, block: BlockId) -> Id {
        self.labels[block]
    }
}

impl FunctionWriter<'_, '_> {
    pub fn start_first_block(&mut self) {
        self.start(self.flow.labels[self.function.body.entry]);
    }

    /// Emits the body into the block that has been started.
    pub fn control_flow(&mut self) {
        self.contents(&self.function.body, End::Return, Targets::default());
        for &(phi, block, position) in &self.flow.phis {
            let emitted = &mut self.blocks[block].instructions[position];
            let ty = Id(emitted.result_type.expect("a phi has a type"));
            for &(value, label) in &self.flow.incoming[phi] {
                let value = value.unwrap_or_else(|| self.writer.undef(ty));
                emitted.operands.extend([value, label].map(Operand::from));
            }
        }
    }

    fn start(&mut self, label: Id) {
        self.flow.current = label;
        let label = Some(instruction(Op::Label, None, Some(label), operands![]));
        self.blocks.push(dr::Block { label, instructions: Vec::new() });
    }

    /// Starts a block, and emits its phis without their sources.
    fn enter(&mut self, block: BlockId) {
        self.start(self.flow.labels[block]);
        if !self.flow.cfg.is_reachable(block) {
            return;
        }
        for &phi in self.function.phis(block) {
            let inst = &self.function.insts[phi];
            let dest = inst.dest.expect("a phi has a result");
            if self.in_memory[dest.id].is_some() {
                continue;
            }
            let emitted = self.blocks.len() - 1;
            self.flow.phis.push((phi, emitted, self.blocks[emitted].instructions.len()));
            match dest.ty {
                ValueType::Data(ty) => self.values[dest.id] = self.op(Op::Phi, ty, operands![]),
                ValueType::Pointer(pointer) => {
                    // The phi takes its storage class from a source that is already emitted. There
                    // is always such a source, since not every edge into a block is a back edge.
                    let mut places = inst.kind.srcs().into_iter();
                    let known = places.find_map(|src| self.chains[src.value].as_ref());
                    let class = known.expect("a live block has a live predecessor").class;
                    let merged = self.merge_pointers(Op::Phi, class, pointer.pointee, operands![]);
                    self.chains[dest.id] = Some(merged);
                }
            }
        }
    }

    fn region(&mut self, region: &Region, end: End, targets: Targets) {
        self.enter(region.entry);
        self.contents(region, end, targets);
    }

    /// Emits a region whose first block has been entered.
    fn contents(&mut self, region: &Region, end: End, targets: Targets) {
        for index in 0..=region.constructs.len() {
            let block = region.block_before(index);
            if !self.flow.cfg.is_reachable(block) {
                return self.dead_end(block, end, targets);
            }
            let jump = self.straight_line(block);
            match (jump, region.constructs.get(index)) {
                (Some(jump), _) => return self.jump(block, jump, targets),
                (None, Some(construct)) => self.construct(block, construct, targets),
                (None, None) => self.end(block, end),
            }
        }
    }

    /// Emits what lies between a block's phis and its jump, and gives the jump.
    fn straight_line(&mut self, block: BlockId) -> Option<Jump> {
        let jump = self.function.jump(block);
        let insts = &self.function.blocks[block].insts;
        for &inst in &insts[self.function.phis(block).len()..insts.len() - jump.iter().len()] {
            self.instruction(&self.function.insts[inst]);
        }
        jump
    }

    /// Fills and ends an unreachable block. It stands for the rest of its region too.
    fn dead_end(&mut self, block: BlockId, end: End, targets: Targets) {
        // With no predecessor, a block uses only values of the reachable code that dominates it.
        let function = self.function;
        let is_kept = function.spelling.contains(Spelling::DeadCode)
            && self.flow.cfg.predecessors(block).is_empty()
            && function.phis(block).is_empty();
        if is_kept {
            self.straight_line(block);
        }
        // The edge from here gives each phi an undefined value, which a pointer cannot have.
        let is_pointer = |&phi: &InstId| {
            function.insts[phi].dest.is_some_and(|dest| dest.ty.pointer().is_some())
        };
        match end {
            End::Branch(to) | End::BreakIf { header: to, .. }
                if targets.in_continuing
                    || is_kept && !function.phis(to).iter().any(is_pointer) =>
            {
                for &phi in self.function.phis(to) {
                    self.flow.incoming[phi].push((None, self.flow.current));
                }
                self.effect(Op::Branch, operands![self.flow.labels[to]]);
            }
            _ => self.effect(Op::Unreachable, operands![]),
        }
    }

    fn end(&mut self, block: BlockId, end: End) {
        match end {
            End::Return => self.leave(None),
            End::Branch(to) => self.branch(block, to),
            End::BreakIf { condition, merge, header } => {
                let condition = self.src(condition);
                let operands =
                    operands![condition, self.edge(block, merge), self.edge(block, header)];
                self.effect(Op::BranchConditional, operands);
            }
        }
    }

    fn jump(&mut self, block: BlockId, jump: Jump, targets: Targets) {
        match jump {
            Jump::Break => self.branch(block, targets.break_to.expect("a break has a target")),
            Jump::Continue => self.branch(block, targets.continue_to.expect("a loop to continue")),
            Jump::Return(value) => self.leave(value),
            Jump::Discard => {
                let last = self.function.blocks[block].insts.last().expect("the block has a jump");
                if !self.function.insts[*last].spelling.contains(Spelling::Terminate) {
                    return self.effect(Op::Kill, operands![]);
                }
                self.writer.require_extension("SPV_KHR_terminate_invocation", Version::V1_6);
                self.effect(Op::TerminateInvocation, operands![]);
            }
            Jump::Unreachable => self.effect(Op::Unreachable, operands![]),
        }
    }

    fn leave(&mut self, value: Option<Src>) {
        if self.is_entry {
            self.leave_stage();
        }
        match value.map(|value| self.src(value)) {
            Some(value) => self.effect(Op::ReturnValue, operands![value]),
            None => self.effect(Op::Return, operands![]),
        }
    }

    fn branch(&mut self, from: BlockId, to: BlockId) {
        let operands = operands![self.edge(from, to)];
        self.effect(Op::Branch, operands);
    }

    /// Works out what the phis of `to` take from the current block, and gives the label to branch to.
    fn edge(&mut self, from: BlockId, to: BlockId) -> Id {
        let sources = self.flow.sources.remove(&(from, to)).unwrap_or_default();
        let values: Vec<_> = sources.into_iter().map(|(phi, src)| (phi, self.src(src))).collect();
        for (phi, value) in values {
            let dest = self.function.insts[phi].dest.expect("a phi has a result").id;
            match self.in_memory[dest] {
                Some(_) => self.define(dest, value),
                None => self.flow.incoming[phi].push((Some(value), self.flow.current)),
            }
        }
        self.flow.labels[to]
    }

    fn construct(&mut self, before: BlockId, construct: &Construct, targets: Targets) {
        let merge = construct.merge;
        match &construct.kind {
            ConstructKind::If { .. } if self.is_conditional_jump(construct) => {
                self.conditional_jump(before, construct, targets);
            }
            ConstructKind::If { condition, then, otherwise } => {
                let condition = self.src(*condition);
                let labels = [then, otherwise].map(|arm| self.arm_label(before, arm, merge, then));
                self.selection_merge(construct);
                self.effect(Op::BranchConditional, operands![condition, labels[0], labels[1]]);
                for (arm, label) in [then, otherwise].into_iter().zip(labels) {
                    if label != self.flow.labels[merge] {
                        self.region(arm, End::Branch(merge), targets);
                    }
                }
            }
            ConstructKind::Switch { selector, cases, default } => {
                let targets = Targets { break_to: Some(merge), ..targets };
                self.switch(before, *selector, cases, default, construct);
                for (case, next) in cases.iter().zip(construct.kind.regions().skip(1)) {
                    let to = if case.falls_through { next.entry } else { merge };
                    self.region(&case.body, End::Branch(to), targets);
                }
                self.region(default, End::Branch(merge), targets);
            }
            ConstructKind::Loop { body, continuing, break_if } => {
                let header = body.entry;
                self.branch(before, header);
                self.loop_header(body, continuing.entry, construct);
                let inner = Targets {
                    break_to: Some(merge),
                    continue_to: Some(continuing.entry),
                    ..targets
                };
                self.contents(body, End::Branch(continuing.entry), inner);
                let end = break_if.map_or(End::Branch(header), |condition| End::BreakIf {
                    condition,
                    merge,
                    header,
                });
                self.region(continuing, end, Targets { in_continuing: true, ..Targets::default() });
            }
        }
        self.enter(merge);
    }

    /// Whether an `if` is written as a plain branch. Its merge block is then no merge block in
    /// SPIR-V, so it has to be reachable.
    fn is_conditional_jump(&self, construct: &Construct) -> bool {
        construct.spelling.contains(Spelling::ConditionalJump)
            && self.flow.cfg.is_reachable(construct.merge)
            && conditional_jump(self.function, &construct.kind).is_some()
    }

    /// Branches straight to where one arm jumps, and otherwise goes on with the other arm.
    fn conditional_jump(&mut self, before: BlockId, construct: &Construct, targets: Targets) {
        let Construct { kind, merge, .. } = construct;
        let (ConstructKind::If { condition, then, otherwise }, Some((when, jump))) =
            (kind, conditional_jump(self.function, kind))
        else {
            unreachable!("the construct is a conditional jump")
        };
        let (jumping, other) = if when { (then, otherwise) } else { (otherwise, then) };
        let to = if jump == Jump::Break { targets.break_to } else { targets.continue_to };
        let condition = self.src(*condition);
        self.straight_line(jumping.entry);
        let away = self.edge(jumping.entry, to.expect("the jump has a target"));
        let on = self.arm_label(before, other, *merge, jumping);
        if let Some(operands) = self.flow.loop_merge.take() {
            self.effect(Op::LoopMerge, operands);
        }
        let labels = if when { [away, on] } else { [on, away] };
        self.effect(Op::BranchConditional, operands![condition, labels[0], labels[1]]);
        if on != self.flow.labels[*merge] {
            self.region(other, End::Branch(*merge), targets);
        }
    }

    /// Where an arm of an `if` starts. As front ends do, an empty `else` goes straight to the merge.
    fn arm_label(&mut self, before: BlockId, arm: &Region, merge: BlockId, then: &Region) -> Id {
        let empty = arm.constructs.is_empty() && self.function.blocks[arm.entry].insts.is_empty();
        if empty && arm.entry != then.entry {
            self.edge(arm.entry, merge)
        } else {
            self.edge(before, arm.entry)
        }
    }

    fn switch(
        &mut self,
        before: BlockId,
        selector: Src,
        cases: &[SwitchCase],
        default: &Region,
        construct: &Construct,
    ) {
        let mut operands = operands![self.src(selector), self.edge(before, default.entry)];
        for case in cases {
            let label = self.edge(before, case.body.entry);
            operands.extend(case.values.iter().flat_map(|&value| [value.into(), label.into()]));
        }
        self.selection_merge(construct);
        self.effect(Op::Switch, operands);
    }

    fn selection_merge(&mut self, &Construct { merge, spelling, .. }: &Construct) {
        use SelectionControl as Hint;
        let hints =
            [(Spelling::Flatten, Hint::FLATTEN), (Spelling::DontFlatten, Hint::DONT_FLATTEN)];
        let hint = self.writer.hint(spelling, hints, Hint::NONE);
        self.effect(Op::SelectionMerge, operands![self.flow.labels[merge], hint]);
    }

    /// A SPIR-V block can head only one construct, and the IR's header may end in an `if`. So the
    /// emitted header holds only the phis, and a new block takes the other instructions, unless
    /// that `if` is a plain branch and the loop is spelled to have its test in the header.
    fn loop_header(
        &mut self,
        body: &Region,
        continuing: BlockId,
        &Construct { merge, spelling, .. }: &Construct,
    ) {
        use LoopControl as Hint;
        self.enter(body.entry);
        let hints = [(Spelling::Unroll, Hint::UNROLL), (Spelling::DontUnroll, Hint::DONT_UNROLL)];
        let hint = self.writer.hint(spelling, hints, Hint::NONE);
        let labels = &self.flow.labels;
        let operands = operands![labels[merge], labels[continuing], hint];
        let is_tested = body.constructs.first().is_some_and(|test| self.is_conditional_jump(test));
        if is_tested && spelling.contains(Spelling::TestInHeader) {
            self.flow.loop_merge = Some(operands);
            return;
        }
        self.effect(Op::LoopMerge, operands);
        let body = self.writer.id();
        self.effect(Op::Branch, operands![body]);
        self.start(body);
    }
}
