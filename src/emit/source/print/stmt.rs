//! Statements.

use super::{Dialect, Level, Syntax, Writer};
use crate::emit::source::tree::{Arm, ExprId, Kind, Name, Stmt};

impl<D: Dialect> Writer<'_, D> {
    pub fn statements(&mut self, body: &[Stmt]) -> &mut Self {
        for stmt in body {
            self.statement(stmt);
        }
        self
    }

    fn block(&mut self, body: &[Stmt]) -> &mut Self {
        self.open().statements(body).close()
    }

    fn statement(&mut self, stmt: &Stmt) -> &mut Self {
        if let Stmt::Barrier(barrier) = *stmt {
            for call in D::barrier(self.program, barrier) {
                self.line().put(call).put("();");
            }
            return self;
        }
        self.line();
        match stmt {
            Stmt::Atomic(atomic) => {
                D::atomic(self, *atomic);
                self
            }
            Stmt::If(condition, then, otherwise) => self.branch(*condition, then, otherwise),
            Stmt::Switch(selector, arms) => {
                self.put("switch").head(*selector).open();
                for arm in arms {
                    self.arm(arm);
                }
                self.close()
            }
            Stmt::For { init: None, test, step, body } if step.is_empty() => match *test {
                Some(test) => self.put("while").head(test).block(body),
                None => self.put(if D::LIKE_C { "while (true)" } else { "loop" }).block(body),
            },
            Stmt::For { init, test, step, body } => {
                self.put("for (").list(init, |w, init| _ = w.clause(init)).put(";");
                if let Some(test) = *test {
                    self.put(" ").expr(test);
                }
                self.put(if step.is_empty() { ";" } else { "; " });
                self.list(step, |w, stmt| _ = w.clause(stmt)).put(")").block(body)
            }
            Stmt::DoWhile(body, test) => {
                self.put("do").block(body).put(" while").head(*test).put(";")
            }
            Stmt::Loop { body, continuing, break_if } => {
                self.put("loop").open().statements(body);
                self.line().put("continuing").open().statements(continuing);
                if let Some(condition) = *break_if {
                    self.line().put("break if ").expr(condition).put(";");
                }
                self.close().close()
            }
            _ => self.clause(stmt).put(";"),
        }
    }

    /// Writes a simple statement without its semicolon, as the head of a `for` needs.
    fn clause(&mut self, stmt: &Stmt) -> &mut Self {
        match *stmt {
            Stmt::Declare(name, value) => self.declaration(name, value),
            Stmt::Assign(place, value) => self.assignment(place, value),
            Stmt::Call(call) => self.expr(call),
            Stmt::Break => self.put("break"),
            Stmt::Continue => self.put("continue"),
            Stmt::Discard => self.put("discard"),
            Stmt::Terminate => self.put("terminateInvocation"),
            Stmt::Demote => self.put(if D::LANGUAGE.demotes { "discard" } else { "demote" }),
            Stmt::Return(None) => self.put("return"),
            Stmt::Return(Some(value)) => self.put("return ").expr(value),
            _ => unreachable!("this statement has lines of its own"),
        }
    }

    /// Writes the condition or selector that follows `if`, `while` or `switch`.
    fn head(&mut self, condition: ExprId) -> &mut Self {
        if D::LIKE_C {
            self.put(" (").expr(condition).put(")")
        } else {
            self.put(" ").expr(condition)
        }
    }

    fn branch(&mut self, condition: ExprId, then: &[Stmt], otherwise: &[Stmt]) -> &mut Self {
        self.put("if").head(condition).block(then);
        match otherwise {
            [] => self,
            [Stmt::If(condition, then, rest)] => self.put(" else ").branch(*condition, then, rest),
            _ => self.put(" else").block(otherwise),
        }
    }

    fn arm(&mut self, arm: &Arm) -> &mut Self {
        if arm.labels.is_empty() {
            self.line().put("default:");
        } else if D::LIKE_C {
            for &label in &arm.labels {
                self.line().put("case ").expr(label).put(":");
            }
        } else {
            self.line().put("case ").list(&arm.labels, |w, &label| _ = w.expr(label)).put(":");
        }
        match &arm.body[..] {
            [body @ .., Stmt::Break] if !D::LIKE_C => self.block(body),
            body => self.block(body),
        }
    }

    fn declaration(&mut self, name: Name, value: Option<ExprId>) -> &mut Self {
        let (ty, mutable, precise) = match name {
            Name::Local(local) => {
                let local = &self.program.locals[local];
                (local.ty, local.mutable, local.precise)
            }
            Name::Var(var) => (self.variable(var).ty, true, self.variable(var).precise),
            Name::Constant(_) => unreachable!("a constant is declared outside functions"),
            Name::Member(_) | Name::MemberOf(..) => {
                unreachable!("a member is declared with its struct")
            }
        };
        match (D::LIKE_C, mutable) {
            (true, _) => self.precise(precise).declarator(name, ty),
            (false, false) => self.put("let ").name(name),
            (false, true) if value.is_some() => self.put("var ").name(name),
            (false, true) => self.put("var ").declarator(name, ty),
        };
        match (value, name) {
            (Some(value), _) => self.put(" = ").expr(value),
            (None, Name::Var(var)) => self.initializer(var),
            (None, _) => self,
        }
    }

    pub(super) fn assignment(&mut self, place: ExprId, value: ExprId) -> &mut Self {
        if matches!(self.at(place).kind, Kind::Texel(_) | Kind::AtomicWord(_)) {
            D::store(self, place, value);
            return self;
        }
        let expr = self.at(value);
        match (self.syntax(expr), &expr.operands[..]) {
            (Some(Syntax::Infix(symbol)), &[left, right])
                if assigns(symbol) && self.program.same(place, left) =>
            {
                if let Some(step) = self.step(place, value) {
                    self.operand(place, Level::Postfix).put(step)
                } else {
                    self.expr(place).put(" ").put(symbol).put("= ").expr(right)
                }
            }
            _ => self.expr(place).put(" = ").expr(value),
        }
    }
}

/// Whether an operator has a compound assignment.
fn assigns(symbol: &str) -> bool {
    matches!(symbol, "+" | "-" | "*" | "/" | "%" | "&" | "|" | "^" | "<<" | ">>")
}
