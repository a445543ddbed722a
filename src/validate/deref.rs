//! Instructions that yield pointers.

use std::fmt::Display;

use super::body::Body;
use super::variables::Owner;
use super::{Rule, faults};
use crate::ir::{Deref, Mode, Pointer, Src, Value, ValueType, VarId};

impl Body<'_> {
    /// The type of an operand that must be a pointer.
    pub fn expect_pointer(&self, rule: Rule, role: impl Display, src: Src) -> Option<&Pointer> {
        match self.type_of(src)? {
            ValueType::Pointer(pointer) => Some(pointer),
            &ValueType::Data(ty) => {
                let message = format_args!("the {role} is {}, not a pointer", self.cx.show(ty));
                self.cx.report(rule, None, message);
                None
            }
        }
    }

    pub fn check_deref(&self, deref: Deref, dest: Option<&Value>) -> Option<()> {
        let (cx, types) = (self.cx, &self.cx.module.types);
        let (parent, pointee) = match deref {
            Deref::Var(var) => {
                return match self.check_variable_use(var) {
                    Some(pointer) => self.expect_result(Rule::DerefType, dest, pointer),
                    None => self.forget_type(dest),
                };
            }
            Deref::Cast { parent } => return self.check_cast(parent, dest),
            Deref::Element { parent, index } => {
                self.expect_index(Rule::DerefIndex, "index", index);
                let parent = self.expect_pointer(Rule::DerefType, "parent", parent)?;
                let element = types.elements(parent.pointee).map(|(element, _)| element);
                let missing =
                    || fail!(cx, DerefType, "{} has no elements", cx.show(parent.pointee));
                (parent, element.or_else(missing)?)
            }
            Deref::Field { parent, member } => {
                let parent = self.expect_pointer(Rule::DerefType, "parent", parent)?;
                let ty = parent.pointee;
                let missing = || fail!(cx, DerefType, "{} has no member {member}", cx.show(ty));
                (parent, types.member(ty, member).or_else(missing)?)
            }
        };
        self.expect_result(Rule::DerefType, dest, Pointer { pointee, ..*parent })
    }

    /// The type of a pointer to `var`, if this function may use it.
    fn check_variable_use(&self, var: VarId) -> Option<Pointer> {
        let cx = self.cx;
        let Some(variable) = cx.module.variables.get(var) else {
            return fail!(cx, IdRange, "there is no variable {var}");
        };
        match self.owners[var] {
            None => fail!(cx, VariableList, "{} is in no list", cx.variable_name(var)),
            Some(Owner::Local(owner) | Owner::Parameter(owner)) if owner != self.id => {
                let (name, owner) = (cx.variable_name(var), cx.function_name(owner));
                fail!(cx, VariableList, "{name} belongs to another function, {owner}")
            }
            Some(_) => Some(variable.pointer()),
        }
    }

    fn check_cast(&self, parent: Src, dest: Option<&Value>) -> Option<()> {
        let from = self.expect_pointer(Rule::DerefCast, "parent", parent)?;
        self.check_not_handle(dest)?;
        let (cx, to) = (self.cx, *self.result_type(dest)?);
        let allowed = to.pointer().is_some_and(|to| {
            (to.mode == from.mode || to.mode.storage() == from.mode)
                && from.pointee.casts_to(to.pointee)
        });
        require!(cx, allowed, DerefCast, "{} cannot become {}", cx.show(*from), cx.show(to))
            .or_else(|| self.forget_type(dest))
    }

    pub fn check_select(&self, choices: [Src; 2], dest: Option<&Value>) -> Option<()> {
        let (cx, ty) = (self.cx, *self.result_type(dest)?);
        let Some(pointer) = ty.pointer() else {
            return fail!(cx, SelectType, "the result is {}, not a pointer", cx.show(ty));
        };
        self.check_not_handle(dest)?;
        for choice in choices {
            self.expect(Rule::SelectType, "choice", choice, ty)
                .or_else(|| self.forget_type(dest))?;
        }
        self.check_merged_pointer(pointer)
    }

    /// Checks the type of a pointer that a phi or select yields.
    pub fn check_merged_pointer(&self, pointer: Pointer) -> Option<()> {
        let third =
            if self.cx.planted(faults::PHI_UNIFORM) { Mode::ShaderOut } else { Mode::Uniform };
        let banned = [Mode::ShaderIn, Mode::ShaderOut, third];
        let mode = pointer.mode;
        let allowed = !banned.contains(&mode);
        require!(self.cx, allowed, DerefPhiMode, "a `{mode}` deref cannot feed a phi or select")
    }
}
