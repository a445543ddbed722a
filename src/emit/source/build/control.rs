//! Blocks, jumps, `if` and `switch`. Unreachable blocks are left out.

use super::function::Translator;
use crate::emit::source::tree::{Arm, Body, ExprId, Stmt};
use crate::ir::{
    BlockId, Construct, ConstructKind, InstKind, Jump, Op, Region, Scalar, Spelling, SwitchCase,
};

/// A construct that `break` leaves.
pub enum Enclosing {
    Loop {
        /// Whether it has a `continue`.
        continued: bool,
    },
    Switch {
        /// The depth of the scope that holds it.
        depth: usize,
        /// A flag that stands for a `continue` inside it, if the language allows none there.
        continued: Option<ExprId>,
    },
}

impl Translator<'_, '_> {
    /// Translates a region in a scope of its own, and ends it by assigning its successor's phis.
    pub fn region(&mut self, region: &Region) -> Body {
        self.tree.open(self.cfg.position(region.exit()));
        if self.fill(region) {
            let moves = self.moves(region.exit());
            self.assign_phis(moves);
        }
        self.tree.close()
    }

    /// Adds a region to the open scope, and says whether control may reach its end.
    pub fn fill(&mut self, region: &Region) -> bool {
        let mut goes_on = self.block(region.entry);
        for (index, construct) in region.constructs.iter().enumerate() {
            if goes_on {
                self.construct(region.block_before(index), construct);
                goes_on = self.block(construct.merge);
            }
        }
        goes_on
    }

    /// Whether control reaches the end of a block without jumping.
    fn runs_on(&self, block: BlockId) -> bool {
        self.cfg.is_reachable(block) && self.function.jump(block).is_none()
    }

    fn block(&mut self, block: BlockId) -> bool {
        if self.cfg.is_reachable(block) {
            for inst in self.function.blocks[block].insts.iter().map(|&id| &self.function.insts[id])
            {
                match inst.kind {
                    InstKind::Jump(Jump::Discard)
                        if inst.spelling.contains(Spelling::Terminate) =>
                    {
                        self.tree.program.terminates = true;
                        self.tree.push(Stmt::Terminate);
                    }
                    InstKind::Jump(jump) => self.jump(block, jump),
                    _ => self.instruction(inst),
                }
            }
        }
        self.terse = false;
        self.runs_on(block)
    }

    fn jump(&mut self, block: BlockId, jump: Jump) {
        let moves = self.moves(block);
        self.assign_phis(moves);
        let stmt = match jump {
            Jump::Break => Stmt::Break,
            Jump::Continue => self.continuation(),
            Jump::Return(value) => {
                self.returns += 1;
                Stmt::Return(value.map(|src| self.src(src)))
            }
            Jump::Discard if self.tree.language.demotes => {
                if let Some(flag) = self.discarded {
                    let stmt = Stmt::Assign(self.tree.var(flag), self.tree.boolean(true));
                    self.tree.push(stmt);
                }
                self.tree.push(Stmt::Discard);
                self.return_anything()
            }
            Jump::Discard => Stmt::Discard,
            // No source language can say this, and any statement will do.
            Jump::Unreachable => self.return_anything(),
        };
        self.tree.push(stmt);
    }

    /// The statement for a `continue`. Where a language forbids one inside a switch, it sets a flag
    /// and breaks, and the code after the switch tests that flag.
    fn continuation(&mut self) -> Stmt {
        for enclosing in self.enclosing.iter_mut().rev() {
            match enclosing {
                Enclosing::Switch { .. } if self.tree.language.continues_in_switch => {}
                Enclosing::Switch { depth, continued } => {
                    let (no, yes) = (self.tree.boolean(false), self.tree.boolean(true));
                    let flag = *continued.get_or_insert_with(|| self.tree.mutable(*depth, no));
                    self.tree.push(Stmt::Assign(flag, yes));
                    return Stmt::Break;
                }
                Enclosing::Loop { continued } => {
                    *continued = true;
                    break;
                }
            }
        }
        Stmt::Continue
    }

    fn construct(&mut self, before: BlockId, construct: &Construct) {
        let mut enter = |src| {
            let (operand, moves) = (self.src(src), self.moves(before));
            self.assign_phis(moves);
            operand
        };
        match &construct.kind {
            ConstructKind::If { condition, then, otherwise } => {
                let condition = enter(*condition);
                let stmt = match (self.region(then), self.region(otherwise)) {
                    (then, otherwise) if then.is_empty() && !otherwise.is_empty() => {
                        Stmt::If(self.tree.negate(condition), otherwise, then)
                    }
                    (then, otherwise) => Stmt::If(condition, then, otherwise),
                };
                self.tree.push(stmt);
            }
            ConstructKind::Switch { selector, cases, default } => {
                let selector = enter(*selector);
                self.switch(selector, cases, default);
            }
            ConstructKind::Loop { body, continuing, break_if } => {
                self.translate_loop(before, [body, continuing], *break_if, construct.merge);
            }
        }
    }

    fn switch(&mut self, mut selector: ExprId, cases: &[SwitchCase], default: &Region) {
        let falls = |case: &SwitchCase| case.falls_through && self.runs_on(case.body.exit());
        let falls: Vec<bool> = cases.iter().map(falls).chain([false]).collect();
        let merges = !self.tree.language.falls_through;
        if merges && falls.contains(&true) {
            selector = self.tree.share(selector);
        }
        let ty = self.tree.at(selector).ty;
        self.enclosing.push(Enclosing::Switch { depth: self.tree.depth(), continued: None });
        let parts =
            cases.iter().map(|case| (&case.values[..], &case.body)).chain([(&[][..], default)]);
        let (mut arms, mut chain) = (Vec::new(), Vec::new());
        for ((values, region), falls) in parts.zip(falls) {
            let labels = values.iter().map(|&value| self.tree.splat(ty, value.into())).collect();
            let mut arm = Arm { labels, body: self.region(region) };
            if !falls && !arm.body.last().is_some_and(Stmt::is_jump) {
                arm.body.push(Stmt::Break);
            }
            if merges && falls {
                chain.push(arm);
            } else {
                arms.push(self.merge_arms(selector, std::mem::take(&mut chain), arm));
            }
        }
        self.tree.push(Stmt::Switch(selector, arms));
        if let Some(Enclosing::Switch { continued: Some(flag), .. }) = self.enclosing.pop() {
            self.tree.open(0);
            let jump = self.continuation();
            self.tree.push(jump);
            let then = self.tree.close();
            self.tree.push(Stmt::If(flag, then, Vec::new()));
        }
    }

    /// Joins arms that fall through into `last`, for a language that has no fallthrough. Each arm's
    /// body runs if the selector matched that arm or an earlier arm. So `case 1: a; case 2: b;`
    /// becomes `case 1, 2: entered = entered || selector == 1; if (entered) { a; } b;`.
    fn merge_arms(&mut self, selector: ExprId, chain: Vec<Arm>, last: Arm) -> Arm {
        if chain.is_empty() {
            return last;
        }
        let mut labels = Vec::new();
        let mut body = self.tree.scoped(|tree| {
            let no = tree.boolean(false);
            let entered = tree.mutable(tree.depth(), no);
            for arm in chain {
                for &label in &arm.labels {
                    let chosen = tree.op(Op::Ieq, Scalar::Bool, &[selector, label]);
                    let now = tree.apply(Op::Or, &[entered, chosen]);
                    tree.push(Stmt::Assign(entered, now));
                }
                tree.push(Stmt::If(entered, arm.body, Vec::new()));
                labels.extend(arm.labels);
            }
        });
        body.extend(last.body);
        // An arm with no labels is the default, which then covers the labels of the chain too.
        if last.labels.is_empty() {
            labels.clear();
        }
        labels.extend(last.labels);
        Arm { labels, body }
    }
}
