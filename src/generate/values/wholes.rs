//! Arrays, structs and addresses in registers, which are called *wholes* here because no operation
//! computes with their lanes. They go through phis, parameters and results as any value does, but
//! are never visible to expressions.

use super::Range;
use crate::generate::Generator;
use crate::generate::policy::Topic;
use crate::generate::policy::weights::*;
use crate::ir::{Direction, InstKind, Mode, Src, Type};

/// Whether a register of this type is a whole.
pub fn is_whole(ty: Type) -> bool {
    ty.is_aggregate() || ty.is_address()
}

impl Generator<'_> {
    /// Now and then, the type of a whole for a phi or a result.
    pub fn whole_type(&mut self) -> Option<Type> {
        if self.topic_chance(Topic::AggregateValues, AGGREGATE_PASSED) {
            return Some(self.aggregate_type());
        }
        let is_address = !self.context.pure && self.topic_chance(Topic::Addresses, ADDRESS_PASSED);
        is_address.then(|| self.address_type(&[Mode::Ssbo, Mode::Shared]))?
    }

    /// Now and then, a parameter that takes a whole. It may have the type of the `last` parameter,
    /// so that two addresses can be of one place.
    pub fn whole_parameter(&mut self, last: Option<Type>) -> Option<(Direction, Type)> {
        if self.topic_chance(Topic::AggregateValues, AGGREGATE_PASSED) {
            return Some((Direction::ValueIn, self.aggregate_type()));
        }
        self.topic_chance(Topic::Addresses, ADDRESS_PARAMETER).then_some(())?;
        let ty = match last.filter(|ty| ty.is_address() && self.choose.flip()) {
            Some(last) => last,
            None => self.address_type(&[
                Mode::Ssbo,
                Mode::Shared,
                Mode::ShaderTemp,
                Mode::FunctionTemp,
            ])?,
        };
        let is_stored = !self.is_private(ty) && self.choose.flip();
        Some((if is_stored { Direction::In } else { Direction::ConstIn }, ty))
    }

    /// A whole of this type.
    pub fn whole(&mut self, ty: Type) -> Src {
        if ty.is_address() { self.address(ty) } else { self.aggregate(ty, 1) }
    }

    /// The last whole of this type that is in scope.
    pub fn recent_whole(&self, ty: Type) -> Option<Src> {
        self.values.wholes.iter().rfind(|value| value.ty == ty.into()).map(|value| value.src())
    }

    /// Appends an instruction that yields a whole, and uses that.
    pub fn fetch_whole(&mut self, ty: Type, kind: InstKind) {
        let value = self.define(ty, kind, Range::UNKNOWN, false);
        self.use_whole(value.src());
    }

    /// Uses a whole, and offers it to the code that follows.
    pub fn use_whole(&mut self, whole: Src) {
        let value = self.register(whole);
        self.values.wholes.push(value);
        if self.type_of(whole).is_address() {
            self.use_address(whole)
        } else {
            self.use_aggregate(value)
        }
    }
}
