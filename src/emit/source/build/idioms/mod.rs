//! Rewrites a finished tree with the idioms that the case's spellings ask for.
//!
//! The plain tree has one effect in each statement, and spells every type and conversion out. People
//! do not, and a front end has code of its own for each of their shortcuts. A function that has one of
//! these spellings uses the idiom wherever the language defines it to mean the same.

mod conditionals;
mod constants;
mod conversions;
mod effects;
mod functions;
mod pointers;
mod shadows;
mod walk;

pub use constants::find_constant_variables;

use super::Tree;
use super::analysis::ModuleInfo;
use crate::emit::source::tree::{ExprId, Idiom, Kind};
use crate::ir::{Spelling, Type};

impl Tree<'_> {
    pub fn use_idioms(&mut self, info: &ModuleInfo) {
        self.settle_function_forms();
        let mut functions = std::mem::take(&mut self.program.functions);
        for (id, body) in &mut functions {
            let spelling = self.program.module.functions[*id].spelling;
            // The first steps look for literals and places, which the later ones disguise.
            effects::nest(self, info, spelling, body);
            if spelling.contains(Spelling::PointerLets) {
                self.take_pointers(body, &mut Vec::new());
            }
            if !spelling.is_disjoint(Spelling::ImplicitConversions | Spelling::AbstractLiterals) {
                self.leave_types_implicit(body);
            }
            if spelling.contains(Spelling::Constants) {
                self.name_constants(body);
            }
            if spelling.contains(Spelling::Shadowing) {
                self.shadow_names(body);
            }
        }
        self.make_methods(&mut functions);
        self.program.functions = functions;
    }

    fn idiom(&mut self, idiom: Idiom, ty: impl Into<Type>, operands: &[ExprId]) -> ExprId {
        self.expr(ty, Kind::Idiom(idiom), operands)
    }

    /// An idiom of one operand, whose type it has.
    fn wrap(&mut self, idiom: Idiom, operand: ExprId) -> ExprId {
        self.idiom(idiom, self.at(operand).ty, &[operand])
    }
}
