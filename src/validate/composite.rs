//! Arrays and structs in registers.

use super::body::Body;
use super::{Context, Rule};
use crate::ir::{Composite, Src, Type, Types, Value, ValueType};

const RULE: Rule = Rule::CompositeType;

impl Context<'_> {
    /// Checks the type of an array or struct that a register holds.
    pub fn check_aggregate_value(&self, ty: Type) -> Option<()> {
        self.check_type_id(ty)?;
        self.check_type(ty)?;
        let fits = self.module.types.lane_count(ty) <= Types::REGISTER_LANES;
        require!(self, fits, SsaAggregate, "a register cannot hold {}", self.show(ty))
    }
}

impl Body<'_> {
    pub fn check_composite(&self, composite: &Composite, dest: Option<&Value>) -> Option<()> {
        let (cx, types) = (self.cx, &self.cx.module.types);
        match *composite {
            Composite::Construct(ref parts) => {
                let ty = self.aggregate(*self.result_type(dest)?).or_else(|| {
                    self.forget_type(dest);
                    None
                })?;
                let (given, needed) = (parts.len(), types.parts(ty).count());
                require!(cx, given == needed, CompositeType, "it gives {given} of {needed} parts")?;
                for (part, &src) in types.parts(ty).zip(parts) {
                    self.expect(RULE, "part", src, part.ty);
                }
                Some(())
            }
            Composite::Extract { whole, ref path } => {
                self.expect_result(RULE, dest, self.part_type(whole, path)?)
            }
            Composite::Insert { whole, part, ref path } => {
                self.expect(RULE, "part", part, self.part_type(whole, path)?);
                self.expect_result(RULE, dest, *self.type_of(whole)?)
            }
            Composite::Index { array, index } => {
                self.expect_index(RULE, "index", index);
                let ty = self.aggregate(*self.type_of(array)?)?;
                let Some((element, _)) = types.elements(ty) else {
                    return fail!(cx, CompositeType, "{} has no elements", cx.show(ty));
                };
                self.expect_result(RULE, dest, element)
            }
            Composite::Select { condition, then, otherwise } => {
                self.check_condition(condition, false);
                let ty = self.aggregate(*self.type_of(then)?)?;
                self.expect(RULE, "choice", otherwise, ty);
                self.expect_result(RULE, dest, ty)
            }
        }
    }

    fn aggregate(&self, ty: ValueType) -> Option<Type> {
        let missing =
            || fail!(self.cx, CompositeType, "{} is no array or struct", self.cx.show(ty));
        ty.data().filter(|ty| ty.is_aggregate()).or_else(missing)
    }

    fn part_type(&self, whole: Src, path: &[u32]) -> Option<Type> {
        let (cx, ty) = (self.cx, self.aggregate(*self.type_of(whole)?)?);
        let missing = || fail!(cx, CompositeType, "{} has no part at {path:?}", cx.show(ty));
        cx.module.types.part_at(ty, path).map(|part| part.ty).or_else(missing)
    }
}
