//! Declaring locals, and giving variables their first values.

use super::derefs::pointer_type;
use super::paths::{Goal, Purpose};
use super::{Access, Base, RootId};
use crate::generate::Generator;
use crate::generate::policy::Topic;
use crate::generate::policy::weights::*;
use crate::ir::{InstKind, Mode, Type, Value, VarId};

impl Generator<'_> {
    /// Declares a local that is not a root, so only the caller accesses it.
    pub fn local_variable(&mut self, ty: Type) -> VarId {
        let var = self.declare(Mode::FunctionTemp, ty);
        self.draft.function.locals.push(var);
        var
    }

    /// Declares a local that is not a root, and gives a pointer to it.
    pub fn fresh_local(&mut self, ty: Type) -> Value {
        let var = self.local_variable(ty);
        self.pointer_to(var)
    }

    pub fn local_statement(&mut self) {
        let ty = self.variable_type(false);
        let root = self.new_local_root(ty);
        let path = self.path_into(root, Goal::Value);
        if ty.is_aggregate() { self.store_to(path) } else { self.remember(path, true) }
    }

    /// Declares a local, gives it a value, and makes it a root.
    pub fn new_local_root(&mut self, ty: Type) -> RootId {
        let var = self.local_variable(ty);
        self.give_first_value(var);
        self.add_local(Base::Variable(var), Access::Write)
    }

    /// Initializes a local or global, either by stores to all of it or by an initializer, which
    /// costs no instructions.
    pub fn give_first_value(&mut self, var: VarId) {
        let ty = self.case.module.variables[var].ty;
        if self.chance(if ty.is_aggregate() { FILL_AGGREGATE } else { FILL_VALUE }) {
            let pointer = self.pointer_to(var);
            self.fill(pointer);
        } else {
            self.case.module.variables[var].initializer = Some(self.data_lanes(ty).into());
        }
    }

    /// Writes every lane behind a pointer.
    pub fn fill(&mut self, pointer: Value) {
        let ty = pointer_type(pointer).pointee;
        if self.policy.has(Topic::Copies)
            && self.chance(if ty.is_aggregate() { COPY_AGGREGATE } else { COPY_VALUE })
            && let Some(mut from) = self.find_path(Purpose::Read, Goal::Exactly(ty))
        {
            let source = self.walk(&mut from);
            return self.effect(InstKind::Copy { to: pointer.src(), from: source.src() });
        }
        match ty {
            Type::Array(id) => {
                for index in 0..self.case.module.types.array_parts(id).1 {
                    let element = self.constant_element(pointer, index);
                    self.fill(element);
                }
            }
            Type::Struct(id) => {
                for member in 0..self.case.module.types.members(id).len() as u32 {
                    let field = self.field(pointer, member);
                    self.fill(field);
                }
            }
            _ => {
                let value = if self.choose.flip() {
                    self.leaf(ty)
                } else {
                    let lanes = self.data_lanes(ty);
                    self.constant(ty, lanes.into())
                };
                let value = self.storable(value);
                self.store_whole(pointer, value);
            }
        }
    }
}
