//! Constructs, jumps and phis.

use smallvec::SmallVec;

use super::body::Body;
use super::ssa::Point;
use super::{Rule, faults};
use crate::ir::{
    BlockId, Construct, ConstructKind, InstKind, Jump, Location, PhiSource, Region, Scalar, Src,
    SwitchCase, Value,
};

/// The jumps that the constructs around a block allow.
#[derive(Clone, Copy, Default)]
struct Scope {
    can_break: bool,
    can_continue: bool,
    in_continuing: bool,
}

impl Body<'_> {
    /// Checks the whole tree.
    pub fn check_control(&self) {
        let function = self.function;
        self.check_region(&function.body, Scope::default());
        let exit = function.body.exit();
        if function.result.is_some() && self.cfg.is_reachable(exit) {
            let mut insts = function.blocks[exit].insts.iter().rev();
            let jumps = insts.any(|&inst| matches!(function.insts[inst].kind, InstKind::Jump(_)));
            self.cx.at(Location::Function(self.id));
            require!(self.cx, jumps, MissingReturn, "control can reach the end with no `return`");
        }
    }

    fn check_region(&self, region: &Region, scope: Scope) {
        self.check_block(region.entry, scope);
        for (index, construct) in region.constructs.iter().enumerate() {
            self.check_construct(construct, region.block_before(index), scope);
            self.check_block(construct.merge, scope);
        }
    }

    fn check_construct(&self, construct: &Construct, before: BlockId, scope: Scope) {
        self.cx.at(Location::Construct(self.id, construct.merge));
        let kind = &construct.kind;
        if let Some(condition) = kind.condition() {
            self.check_use(condition, Point::end(kind.condition_block(before)));
            self.check_condition(condition, matches!(kind, ConstructKind::Switch { .. }));
        }
        match kind {
            ConstructKind::If { then, otherwise, .. } => {
                self.check_region(then, scope);
                self.check_region(otherwise, scope);
            }
            ConstructKind::Switch { cases, .. } => {
                self.check_switch_values(cases);
                let scope = Scope { can_break: true, ..scope };
                for arm in kind.regions() {
                    self.check_region(arm, scope);
                }
            }
            ConstructKind::Loop { body, continuing, .. } => {
                let in_continuing =
                    scope.in_continuing && !self.cx.planted(faults::NESTED_CONTINUING);
                self.check_region(
                    body,
                    Scope { can_break: true, can_continue: true, in_continuing },
                );
                self.check_region(continuing, Scope { in_continuing: true, ..Scope::default() });
            }
        }
    }

    pub fn check_condition(&self, src: Src, is_selector: bool) -> Option<()> {
        let is_deref = self.type_of(src)?.pointer().is_some();
        require!(self.cx, !is_deref, DerefPhiMode, "the condition {src} is a deref")?;
        if is_selector {
            return self.expect_index(Rule::ConditionType, "selector", src);
        }
        self.expect(Rule::ConditionType, "condition", src, Scalar::Bool)
    }

    fn check_switch_values(&self, cases: &[SwitchCase]) -> Option<()> {
        let all_chosen = cases.iter().all(|case| !case.values.is_empty());
        require!(self.cx, all_chosen, SwitchValues, "a case has no value");
        let mut values: SmallVec<[u32; 16]> =
            cases.iter().flat_map(|case| &case.values).copied().collect();
        if !self.cx.planted(faults::UNSORTED_CASES) {
            values.sort_unstable();
        }
        let repeated = values.windows(2).find(|pair| pair[0] == pair[1])?[0];
        fail!(self.cx, SwitchValues, "the value {repeated} appears twice")
    }

    fn check_block(&self, block: BlockId, scope: Scope) {
        let (cx, insts) = (self.cx, &self.function.blocks[block].insts);
        let mut leading = true;
        for (index, &id) in (0..).zip(insts) {
            let inst = &self.function.insts[id];
            if self.is_still_valid(id, &inst.kind, Point { block, index }) {
                leading = false;
                continue;
            }
            cx.at(Location::Inst(self.id, id));
            if inst.kind.is_phi() {
                require!(cx, leading, PhiPosition, "a phi follows another kind of instruction");
            } else {
                leading = false;
                inst.kind.for_each_src(|src| _ = self.check_use(src, Point { block, index }));
            }
            if let InstKind::Jump(jump) = inst.kind {
                let is_last = insts.last() == Some(&id);
                require!(cx, is_last, JumpPosition, "an instruction follows the jump");
                self.check_jump_target(jump, scope);
            }
            self.check_inst(inst, block);
        }
    }

    fn check_jump_target(&self, jump: Jump, scope: Scope) -> Option<()> {
        let why = match jump {
            Jump::Break if scope.can_break => return Some(()),
            Jump::Continue if scope.can_continue => return Some(()),
            _ if scope.in_continuing => "the jump leaves a continuing part",
            Jump::Break => "`break` is outside any loop or switch",
            Jump::Continue => "`continue` is outside any loop",
            Jump::Return(_) | Jump::Discard | Jump::Unreachable => return Some(()),
        };
        fail!(self.cx, JumpTarget, "{why}")
    }

    pub fn check_phi(
        &self,
        sources: &[PhiSource],
        dest: Option<&Value>,
        block: BlockId,
    ) -> Option<()> {
        let is_entry = block == self.function.body.entry;
        require!(self.cx, !is_entry, PhiPosition, "a phi is in the function's first block")?;
        if self.check_predecessors(sources, block).is_some() {
            for source in sources {
                self.check_use(source.src, Point::end(source.block));
            }
        }
        self.check_not_handle(dest)?;
        let ty = self.result_type(dest)?;
        for source in sources {
            self.expect(Rule::PhiType, "source", source.src, *ty)
                .or_else(|| self.forget_type(dest))?;
        }
        let pointer = ty.pointer()?;
        self.check_merged_pointer(pointer)?;
        if !self.cfg.is_reachable(block) {
            // A pointer's type is normally checked at the variable that it comes from. In unreachable
            // code a phi may be its own only source, so its type is checked here.
            self.cx.check_storage(pointer.mode, pointer.pointee);
        }
        Some(())
    }

    fn check_predecessors(&self, sources: &[PhiSource], block: BlockId) -> Option<()> {
        let predecessors = self.cfg.predecessors(block);
        let named = sources.iter().map(|source| &source.block);
        if named.clone().eq(predecessors) {
            return Some(());
        }
        let mut named: SmallVec<[BlockId; 8]> = named.copied().collect();
        let mut actual: SmallVec<[BlockId; 8]> = predecessors.into();
        named.sort_unstable();
        actual.sort_unstable();
        require!(
            self.cx,
            named == actual,
            PhiSources,
            "the sources are for {named:?}, but the predecessors are {actual:?}"
        )
    }
}
