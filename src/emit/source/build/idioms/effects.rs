//! Moves a statement into the expression that uses its result.
//!
//! ```text
//! int t0 = i;
//! i = t0 + 1;          y = table[k] * f(i++);
//! int t1 = f(t0);
//! y = table[k] * t1;
//! ```
//!
//! GLSL and HLSL do not say in which order an operator evaluates its operands. So an effect goes only
//! where no other operand could observe it, as above if `table` and `k` are read-only. WGSL evaluates
//! from left to right, so there any operand may follow it.

use enumset::EnumSet;
use rustc_hash::FxHashMap;

use super::walk::for_each_stmt;
use super::{ModuleInfo, Tree};
use crate::emit::source::tree::{Body, ExprId, Idiom, Kind, LocalId, Name, Stmt};
use crate::ir::{Op, Spelling};

/// The height beyond which an expression takes in no more statements.
pub const MAX_HEIGHT: u32 = 12;
/// How many declarations may lie between the read and the write of an increment.
const MAX_GAP: usize = 4;

pub struct Nester<'t, 'a> {
    pub tree: &'t mut Tree<'a>,
    info: &'t ModuleInfo,
    pub spelling: EnumSet<Spelling>,
    /// How often each local is read or assigned, apart from its declaration.
    pub mentions: FxHashMap<LocalId, u32>,
}

/// A statement as an expression, and the expression that it may take the place of.
#[derive(Clone, Copy)]
struct Nested {
    value: ExprId,
    replaces: ExprId,
}

/// Uses the spellings that turn statements into expressions.
pub fn nest(tree: &mut Tree, info: &ModuleInfo, spelling: EnumSet<Spelling>, body: &mut Body) {
    if spelling
        .is_disjoint(Spelling::NestedEffects | Spelling::Conditional | Spelling::ShortCircuit)
    {
        return;
    }
    let mut mentions = FxHashMap::default();
    for_each_stmt(body, &mut |stmt| {
        for &mut operand in stmt.operands_mut() {
            let mut count = |local| *mentions.entry(local).or_default() += 1;
            tree.program.for_each_local(operand, &mut count);
        }
    });
    Nester { tree, info, spelling, mentions }.body(body);
}

impl Nester<'_, '_> {
    fn body(&mut self, body: &mut Body) {
        for mut stmt in std::mem::take(body) {
            for block in stmt.blocks_mut() {
                self.body(block);
            }
            self.append(stmt, body);
        }
    }

    fn append(&mut self, stmt: Stmt, body: &mut Body) {
        let mut stmt = self.branch_in_expression(stmt, body);
        if let Stmt::Assign(place, value) = stmt
            && self.may_nest_assignment(place)
            && self
                .increment(place, value, body)
                .or_else(|| self.chain(place, value, body))
                .is_some()
        {
            return;
        }
        while let Some(nested) = body.last().and_then(|last| self.as_expression(last))
            && self.take_in(&mut stmt, nested).is_some()
        {
            body.pop();
        }
        body.push(stmt);
    }

    /// Whether an assignment to `place` can be an expression.
    pub fn is_assignable(&self, place: ExprId) -> bool {
        !self.tree.language.continuing
            && !self.tree.at(place).ty.is_aggregate()
            && self.tree.path(place).is_some()
    }

    fn may_nest_assignment(&self, place: ExprId) -> bool {
        self.spelling.contains(Spelling::NestedEffects) && self.is_assignable(place)
    }

    /// Turns `t = x; x = t + 1;` into `t = x++;`.
    fn increment(&mut self, place: ExprId, value: ExprId, body: &mut Body) -> Option<()> {
        let sum = self.tree.at(value);
        let (&Kind::Op(op @ (Op::Iadd | Op::Isub)), &[old, step]) = (&sum.kind, &sum.operands[..])
        else {
            return None;
        };
        let Kind::Local(local) = self.tree.at(old).kind else { return None };
        self.tree.at(step).literal().filter(|lanes| lanes.iter().all(|&lane| lane == 1))?;
        for at in (0..body.len()).rev().take(MAX_GAP) {
            let Stmt::Declare(name, Some(read)) = body[at] else { return None };
            if name == Name::Local(local) && self.tree.program.same(read, place) {
                let value = self.tree.wrap(Idiom::Postfix(op), place);
                body.remove(at);
                body.push(Stmt::Declare(name, Some(value)));
                *self.mentions.get_mut(&local)? -= 1;
                return Some(());
            }
            if self.has_effects(read)
                || self.tree.any_part(read, &|kind| *kind == Kind::Local(local))
            {
                return None;
            }
        }
        None
    }

    /// Turns `t = x + 1; x = t;` into `t = ++x;`, if `t` is used again.
    fn chain(&mut self, place: ExprId, value: ExprId, body: &mut Body) -> Option<()> {
        let Stmt::Declare(Name::Local(local), Some(first)) = body.last_mut()? else { return None };
        let is_local = |kind: &Kind| *kind == Kind::Local(*local);
        let fits = is_local(&self.tree.at(value).kind)
            && self.mentions[local] > 1
            && !self.tree.any_part(place, &is_local)
            && self.may_assign(place, *first);
        if !fits {
            return None;
        }
        *first = self.assignment(place, *first);
        *self.mentions.get_mut(local)? -= 1;
        Some(())
    }

    pub fn assignment(&mut self, place: ExprId, value: ExprId) -> ExprId {
        self.tree.idiom(Idiom::Assign, self.tree.at(place).ty, &[place, value])
    }

    fn as_expression(&mut self, stmt: &Stmt) -> Option<Nested> {
        let nested = match *stmt {
            Stmt::Declare(Name::Local(local), Some(value)) => {
                let expr = self.tree.at(value);
                let branches = matches!(expr.kind, Kind::Idiom(idiom) if idiom.branches());
                let acts =
                    self.spelling.contains(Spelling::NestedEffects) && self.has_effects(value);
                // A local may be there to keep a front end from evaluating a constant.
                let is_needed = expr.constant
                    || expr.ty.is_aggregate()
                    || self.tree.program.locals[local].precise
                    || self.mentions.get(&local) != Some(&1);
                if is_needed || !branches && !acts {
                    return None;
                }
                Nested { value, replaces: self.tree.local(local) }
            }
            Stmt::Assign(place, value) if self.may_nest_assignment(place) => {
                // After `a[a[0]] = 1`, the same text may name another place.
                let value = self.assignment(place, value);
                let (_, indices) = self.tree.path(place)?;
                let stays = indices.iter().all(|&index| self.commutes(index, value));
                stays.then_some(Nested { value, replaces: place })?
            }
            _ => return None,
        };
        (self.tree.at(nested.value).height < MAX_HEIGHT).then_some(nested)
    }

    /// Puts an expression into the operand that a statement evaluates first, and only once.
    fn take_in(&mut self, stmt: &mut Stmt, nested: Nested) -> Option<()> {
        let operand = match stmt {
            Stmt::Assign(place, value) if self.may_assign(*place, nested.value) => value,
            Stmt::Declare(_, Some(value))
            | Stmt::Return(Some(value))
            | Stmt::Call(value)
            | Stmt::If(value, ..)
            | Stmt::Switch(value, _) => value,
            _ => return None,
        };
        *operand = self.substitute(*operand, nested)?;
        Some(())
    }

    fn substitute(&mut self, id: ExprId, nested: Nested) -> Option<ExprId> {
        if self.tree.program.same(id, nested.replaces) {
            return Some(nested.value);
        }
        let (kind, mut operands) =
            (self.tree.at(id).kind.clone(), self.tree.at(id).operands.clone());
        for at in 0..operands.len() {
            if self.is_first(&kind, &operands, at, nested.value)
                && let Some(operand) = self.substitute(operands[at], nested)
            {
                operands[at] = operand;
                return Some(self.tree.with_operands(id, &operands));
            }
        }
        None
    }

    /// Whether `value` would seem to run before the rest of an expression, if it were within the
    /// operand at index `at`.
    fn is_first(&self, kind: &Kind, operands: &[ExprId], at: usize, value: ExprId) -> bool {
        let is_ordered = match *kind {
            Kind::Idiom(idiom) if idiom.branches() => return at == 0,
            Kind::Idiom(Idiom::Assign) => return at == 1 && self.may_assign(operands[0], value),
            // These are written with `?:`, `&&` and `||`, which may skip their later operands.
            Kind::Op(Op::Select | Op::And | Op::Or) if at > 0 => return false,
            // WGSL's `select` takes its condition last.
            Kind::Op(Op::Select) | Kind::Index | Kind::Swizzle(_) | Kind::Member(_) => false,
            Kind::Op(_) => self.tree.language.orders_operands,
            Kind::Call(callee) if self.tree.takes_value(callee, at) => {
                self.tree.language.orders_operands
            }
            _ => return false,
        };
        let later = if is_ordered { &[] } else { &operands[at + 1..] };
        operands[..at].iter().chain(later).all(|&other| self.commutes(other, value))
    }

    /// Whether `value` may be evaluated within an assignment to `place`, instead of before it.
    fn may_assign(&self, place: ExprId, value: ExprId) -> bool {
        let Some((root, indices)) = self.tree.path(place) else { return false };
        let assigns = |kind: &Kind| matches!(kind, Kind::Idiom(Idiom::Assign | Idiom::Postfix(_)));
        // `x = x++` writes twice, in no fixed order.
        let may_write_twice = self.tree.any_part(value, &assigns)
            && self.tree.any_part(value, &|kind| *kind == self.tree.at(root).kind);
        !may_write_twice && indices.iter().all(|&index| self.commutes(index, value))
    }

    /// Whether two expressions give the same results in either order.
    fn commutes(&self, other: ExprId, value: ExprId) -> bool {
        if !self.has_effects(value) {
            return !self.has_effects(other);
        }
        let may_change = |kind: &Kind| {
            matches!(*kind, Kind::Local(local) if self.tree.program.locals[local].mutable)
                && self.tree.any_part(value, &|part| part == kind)
        };
        !self.tree.at(other).reads_memory && !self.tree.any_part(other, &may_change)
    }

    fn has_effects(&self, id: ExprId) -> bool {
        self.tree.any_part(id, &|kind| match *kind {
            Kind::Call(callee) => self.info.effects[callee].any,
            _ => matches!(kind, Kind::Idiom(Idiom::Assign | Idiom::Postfix(_))),
        })
    }
}
