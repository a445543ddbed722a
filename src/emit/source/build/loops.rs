//! Loops, as whichever of `for`, `while`, `do` and `loop` fits.

use super::control::Enclosing;
use super::function::{Move, Translator};
use crate::emit::source::tree::{Body, ExprId, Kind, Name, Stmt};
use crate::ir::{BlockId, Region, Src};

/// The most assignments in the head of a `for`. A front end recurses once for each comma there.
const MAX_STEPS: usize = 4;

/// A loop before its form is chosen.
struct Parts {
    body: Body,
    continuing: Body,
    /// The exit test. It reads only locals from outside the loop, as `do ... while` requires.
    break_if: Option<ExprId>,
    /// Whether the body has a `continue`.
    continued: bool,
    /// Whether the continuing part has a `return`, as it may after a call that discards.
    returns_late: bool,
}

impl Translator<'_, '_> {
    pub fn translate_loop(
        &mut self,
        before: BlockId,
        regions: [&Region; 2],
        break_if: Option<Src>,
        merge: BlockId,
    ) {
        let (header, end) = (regions[0].entry, self.cfg.position(merge));
        let phis = self.function.phis(header).iter().filter_map(|&id| self.function.insts[id].dest);
        for phi in phis.clone() {
            // The phi's local already has its next value when `break_if` leaves the loop.
            self.carried[phi.id] = break_if.is_some() && self.reads[phi.id].last >= end;
        }
        let moves = self.moves(before);
        self.assign_phis(moves);
        let returns = self.returns;
        let mut parts = self.parts(regions, break_if);
        if self.tree.language.continuing && !self.cfg.is_reachable(merge) && self.returns == returns
        {
            // WGSL refuses a loop that has no way out, even one that is never entered.
            parts.body.insert(0, Stmt::If(self.tree.boolean(false), vec![Stmt::Break], Vec::new()));
        }
        let mut stmt = self.choose_form(parts);
        if let Stmt::For { init, step, .. } = &mut stmt
            && let Some(&Stmt::Assign(counter, _)) = step.last()
            && let Kind::Local(counter) = self.tree.at(counter).kind
            && phis
                .clone()
                .any(|phi| self.phis[phi.id] == Some(counter) && self.reads[phi.id].last < end)
        {
            // The counter is dead after the loop, so its declaration can move into the `for`. Only
            // other declarations and phi moves lie between the declaration and the loop.
            let depth = self.tree.depth();
            let scope = &mut self.tree.scopes[depth].body;
            let declares = |stmt: &Stmt| matches!(stmt, Stmt::Declare(Name::Local(local), _) if *local == counter);
            *init = scope.iter().rposition(declares).map(|at| Box::new(scope.remove(at)));
        }
        self.tree.push(stmt);
    }

    fn parts(&mut self, [body, continuing]: [&Region; 2], break_if: Option<Src>) -> Parts {
        self.enclosing.push(Enclosing::Loop { continued: false });
        self.terse = true;
        let body = self.region(body);
        let continued = matches!(self.enclosing.pop(), Some(Enclosing::Loop { continued: true }));

        let (returns, last) = (self.returns, continuing.exit());
        self.tree.open(self.cfg.position(last));
        self.terse = true;
        let mut test = None;
        if self.fill(continuing) {
            let (condition, moves) = (break_if.map(|src| self.src(src)), self.moves(last));
            test = condition.map(|condition| {
                self.after_moves(condition, &moves).unwrap_or_else(|| {
                    let local = self.local_until(self.cfg.position(last) + 1, condition);
                    self.tree.local(local)
                })
            });
            self.assign_phis(moves);
        }
        let (continuing, returns_late) = (self.tree.close(), self.returns != returns);
        Parts { body, continuing, break_if: test, continued, returns_late }
    }

    /// An expression that gives the present value of `id` after `moves` have been made, and reads
    /// no local of the open scope. With the move `i = next`, `next < 4` becomes `i < 4`.
    fn after_moves(&mut self, id: ExprId, moves: &[Move]) -> Option<ExprId> {
        let expr = self.tree.at(id);
        let (ty, kind, mut operands) = (expr.ty, expr.kind.clone(), expr.operands.clone());
        if let Kind::Local(local) = kind {
            let outside = self.tree.program.locals[local].depth < self.tree.depth();
            if outside && moves.iter().all(|&(phi, _)| self.phis[phi] != Some(local)) {
                return Some(id);
            }
            let mut holders = moves.iter().filter(|&&(_, value)| self.tree.at(value).kind == kind);
            let holder = holders.find_map(|&(phi, _)| self.phis[phi])?;
            return Some(self.tree.local(holder));
        }
        for operand in &mut operands {
            *operand = self.after_moves(*operand, moves)?;
        }
        Some(self.tree.expr(ty, kind, &operands))
    }

    /// Chooses the most natural statement that does what these parts do.
    fn choose_form(&mut self, parts: Parts) -> Stmt {
        let Parts { mut body, mut continuing, break_if, continued, returns_late } = parts;
        let wgsl = self.tree.language.continuing;
        let steps = continuing.len() <= if wgsl { 1 } else { MAX_STEPS }
            && continuing.iter().all(|stmt| matches!(stmt, Stmt::Assign(..)));
        if steps && break_if.is_none() {
            return self.tested_first(body, continuing);
        }
        if wgsl && !returns_late {
            return Stmt::Loop { body, continuing, break_if };
        }
        let inline = !continued || continuing.is_empty();
        if let Some(condition) = break_if {
            if inline && !wgsl {
                body.extend(continuing);
                return Stmt::DoWhile(body, self.tree.negate(condition));
            }
            continuing.push(Stmt::If(condition, vec![Stmt::Break], Vec::new()));
        }
        if inline {
            body.extend(continuing);
            return self.tested_first(body, Vec::new());
        }
        // A `continue` would skip a continuing part at the end of the body. So that part goes at the
        // start, under a flag that is false only in the first iteration.
        let (no, yes) = (self.tree.boolean(false), self.tree.boolean(true));
        let again = self.tree.mutable(self.tree.depth(), no);
        body.insert(0, Stmt::If(again, continuing, Vec::new()));
        Stmt::For { init: None, test: None, step: vec![Stmt::Assign(again, yes)], body }
    }

    /// Makes a `for` or `while`. If the body starts with an `if` that has only a `break` in one arm,
    /// the condition of that `if` becomes the loop's test.
    fn tested_first(&mut self, mut body: Body, step: Body) -> Stmt {
        let breaks = |arm: &Body| matches!(arm[..], [Stmt::Break]);
        let (test, rest) = match body.first_mut() {
            Some(Stmt::If(condition, then, rest)) if breaks(then) => {
                (self.tree.negate(*condition), rest)
            }
            Some(Stmt::If(condition, rest, otherwise)) if breaks(otherwise) => (*condition, rest),
            _ => return Stmt::For { init: None, test: None, step, body },
        };
        let rest = std::mem::take(rest);
        body.splice(..1, rest);
        Stmt::For { init: None, test: Some(test), step, body }
    }
}
