//! Literals that are written as specialization constants or as lengths of runtime arrays.

use enumset::EnumSet;
use smallvec::SmallVec;

use super::Tree;
use crate::emit::constants::Length;
use crate::emit::source::tree::{ExprId, Kind, Storage};
use crate::ir::{Op, Scalar, Shape, Spelling};

impl Tree<'_> {
    /// An operand of an operation with these spellings, which may replace a literal.
    pub fn spelled_operand(&mut self, spelling: EnumSet<Spelling>, operand: ExprId) -> ExprId {
        let expr = self.at(operand);
        let (Some(shape), Some(lanes)) = (expr.ty.shape(), expr.literal()) else { return operand };
        let lanes = SmallVec::<[u64; 4]>::from(lanes);
        let length = self.program.interface.lengths(spelling, shape.into(), lanes[0]).next();
        match length {
            Some(length) => self.array_length(length, shape.scalar),
            None => self.specialized(spelling, shape, &lanes).unwrap_or(operand),
        }
    }

    fn specialized(
        &mut self,
        spelling: EnumSet<Spelling>,
        shape: Shape,
        lanes: &[u64],
    ) -> Option<ExprId> {
        let find =
            |tree: &Self, bits| tree.program.interface.spec_constant(spelling, shape.scalar, bits);
        lanes.iter().find_map(|&bits| find(self, bits))?;
        let lane = |&bits: &u64| match find(self, bits) {
            Some(constant) => self.expr(shape.scalar, Kind::SpecConstant(constant.id), &[]),
            None => self.splat(shape.scalar, bits),
        };
        let lanes: SmallVec<[_; 4]> = lanes.iter().map(lane).collect();
        Some(self.vector(&lanes))
    }

    fn array_length(&mut self, Length { var, is_last_index }: Length, scalar: Scalar) -> ExprId {
        // An output's buffer has a variable of its own, which has taken over the binding.
        let resource = self.program.interface.resource(var).expect("a runtime array is a resource");
        let (bytes, count) = (resource.bytes.len() as u32, resource.runtime_length.unwrap_or(1));
        let mut resources = self.program.resources.iter();
        let &(buffer, _) = resources.find(|(_, at)| *at == resource.binding).expect("it is bound");
        let per_element = match self.program.storage[buffer] {
            Storage::Typed | Storage::Members => 1,
            Storage::Words(_) => bytes / count / 4,
            Storage::Rows => bytes / count / 16,
        };
        let mut length = self.expr(Scalar::U32, Kind::ArrayLength(buffer), &[]);
        if per_element > 1 {
            length = self.apply_number(Op::Idiv, length, per_element);
        }
        let length = self.apply_number(Op::Isub, length, is_last_index.into());
        self.cast(Op::Convert, length, scalar)
    }
}
