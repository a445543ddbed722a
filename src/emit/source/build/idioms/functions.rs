//! Functions as overloads of one name, and as HLSL's methods and templates.

use rustc_hash::FxHashSet;

use super::Tree;
use super::walk::for_each_stmt;
use crate::emit::source::tree::{Body, ExprId, Idiom, Kind, Name, Stmt};
use crate::ir::{FunctionId, Module, Spelling, Type};

impl Tree<'_> {
    /// Leaves each function at most one of these spellings, and only one that it can have. The
    /// parameter that has a template's type gets that spelling too.
    pub(super) fn settle_function_forms(&mut self) {
        use Spelling::{Method, Overloaded, Template};
        let Module { functions, variables, .. } = &mut self.program.module;
        for variable in variables.values_mut() {
            variable.spelling -= Template;
        }
        let mut signatures = FxHashSet::default();
        for &(id, _) in &self.program.functions {
            let function = &mut functions[id];
            let mut asked = function.spelling;
            // HLSL names an array result with a `typedef`, which must come before all else.
            if matches!(function.result, Some(Type::Array(_))) {
                asked -= Method | Template;
            }
            function.spelling -= Method | Template | Overloaded;
            let params = function.params.iter().map(|param| param.var);
            if asked.contains(Method) {
                function.spelling |= Method;
            } else if asked.contains(Template)
                && let Some(var) = params.clone().find(|&var| variables[var].ty.shape().is_some())
            {
                function.spelling |= Template;
                variables[var].spelling |= Template;
            } else if asked.contains(Overloaded)
                && signatures.insert(Vec::from_iter(params.map(|var| variables[var].ty)))
            {
                function.spelling |= Overloaded;
            }
        }
    }

    /// Makes a method's first parameter the member of its object, if calls only read that argument.
    /// Other methods are static.
    pub(super) fn make_methods(&mut self, functions: &mut [(FunctionId, Body)]) {
        for (id, body) in &mut *functions {
            let function = &self.program.module.functions[*id];
            if !function.spelling.contains(Spelling::Method)
                || function.params.is_empty()
                || !self.takes_value(*id, 0)
            {
                continue;
            }
            let function = &mut self.program.module.functions[*id];
            let var = function.params.remove(0).var;
            function.locals.push(var);
            let ty = self.program.module.variables[var].ty;
            body.insert(0, Stmt::Declare(Name::Var(var), Some(self.idiom(Idiom::Field, ty, &[]))));
            self.program.fields.insert(*id, ty);
        }
        if self.program.fields.is_empty() {
            return;
        }
        let move_field_last = |tree: &mut Self, kind: &Kind, operands: &mut [ExprId]| {
            if matches!(kind, Kind::Call(callee) if tree.program.fields.contains_key(callee)) {
                operands.rotate_left(1);
            }
        };
        for (_, body) in functions {
            for_each_stmt(body, &mut |stmt| {
                for operand in stmt.operands_mut() {
                    *operand = self.rebuild(*operand, &move_field_last);
                }
            });
        }
    }
}
