//! Building values from parts, taking them apart, and choosing between them.

use rspirv::spirv::Op as Spv;
use smallvec::SmallVec;

use super::{Def, Lowering, Value, word, words};
use crate::interpret::program::Operand;
use crate::interpret::spirv::error::{Result, invalid, require};
use crate::ir::{Op, Scalar, Type};
use crate::spirv::Inst;

/// The index with which a shuffle asks for an undefined component.
const UNDEFINED_COMPONENT: u32 = u32::MAX;

impl Lowering<'_> {
    pub(super) fn composite(&mut self, inst: &Inst) -> Result<bool> {
        match inst.op {
            Spv::CompositeConstruct => self.construct(inst)?,
            Spv::CompositeConstructReplicateEXT => self.replicate(inst)?,
            Spv::CompositeExtract => {
                let whole = self.value(word(inst, 0)?)?;
                let part = self.part(whole, words(inst, 1))?;
                self.alias(inst, part)?;
            }
            Spv::CompositeInsert => {
                let (new, whole) = (self.value(word(inst, 0)?)?, self.value(word(inst, 1)?)?);
                let result = self.result(inst)?;
                let part = self.part(result, words(inst, 2))?;
                self.check_type(whole.ty, result.ty)?;
                self.check_type(new.ty, part.ty)?;
                self.copy(result.slot, whole);
                self.copy(part.slot, new);
            }
            Spv::CopyObject | Spv::ExpectKHR => {
                let id = word(inst, 0)?;
                if let Def::Pointer(_) = self.def(id)? {
                    let pointer = self.pointer(id)?;
                    self.define(inst.id, Def::Pointer(pointer))?;
                } else if let texel @ Def::Texel { .. } = self.def(id)? {
                    self.define(inst.id, texel.clone())?;
                } else {
                    let value = self.value(id)?;
                    self.alias(inst, value)?;
                }
            }
            Spv::CopyLogical => {
                let (from, result) = (self.value(word(inst, 0)?)?, self.result(inst)?);
                let fits = self.out.types.match_logically(from.ty, result.ty);
                require(fits, "the types of a logical copy do not match")?;
                self.copy(result.slot, from);
            }
            Spv::VectorShuffle => self.shuffle(inst)?,
            Spv::VectorExtractDynamic => {
                let [vector, index] = self.operands(inst, 0)?;
                let args = [vector, self.small(index)?];
                let result = self.emit(Op::Extract, &args, vector.lane(0))?;
                self.finish(inst, result)?;
            }
            Spv::VectorInsertDynamic => {
                let [vector, new, index] = self.operands(inst, 0)?;
                let args = [vector, self.small(index)?, new];
                let result = self.apply(Op::Insert, args)?;
                self.finish(inst, result)?;
            }
            Spv::Select => self.choose(inst)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Makes slots that are already filled the result of an instruction.
    ///
    /// No copy is needed, because the slots cannot change while the result is in use. Only the
    /// instruction that defined them writes them, and since it dominates `inst`, it cannot run
    /// again between `inst` and a use of the result.
    fn alias(&mut self, inst: &Inst, value: Value) -> Result {
        let ty = self.ty(inst.ty)?;
        self.check_type(value.ty, ty)?;
        self.define(inst.id, Def::Value(Value { ty, ..value }))
    }

    /// The part of a value that some indices lead to.
    fn part(&self, mut value: Value, indices: impl Iterator<Item = u32>) -> Result<Value> {
        for index in indices {
            let part = self.out.types.part(value.ty, index)?;
            value = Value { ty: part.ty, slot: value.slot + part.lane, ..value };
        }
        Ok(value)
    }

    pub(super) fn construct(&mut self, inst: &Inst) -> Result {
        let ty = self.ty(inst.ty)?;
        if let Some(Type::Shape(shape)) = self.out.types[ty].number {
            // The parts of a vector may be vectors themselves.
            let mut lanes = SmallVec::<[Operand; 4]>::new();
            for id in words(inst, 0) {
                let part = self.number(id)?;
                require(part.scalar == shape.scalar, "a component has the wrong type")?;
                lanes.extend((0..part.count()).map(|lane| part.lane(lane)));
            }
            let vector = self.gather(&lanes)?;
            return self.finish(inst, vector);
        }
        let result = self.new_value(ty)?;
        let is_complete = inst.operands.len() == self.out.types.part_count(ty) as usize;
        require(is_complete, "a composite has the wrong number of parts")?;
        for (index, id) in (0..).zip(words(inst, 0)) {
            let (part, value) = (self.part(result, [index].into_iter())?, self.value(id)?);
            self.check_type(value.ty, part.ty)?;
            self.copy(part.slot, value);
        }
        self.define(inst.id, Def::Value(result))
    }

    /// A composite whose parts are all one value.
    pub(super) fn replicate(&mut self, inst: &Inst) -> Result {
        let (value, result) = (self.value(word(inst, 0)?)?, self.result(inst)?);
        require(self.out.types[value.ty].lanes > 0, "a value is needed")?;
        for index in 0..self.out.types.part_count(result.ty) {
            let part = self.part(result, [index].into_iter())?;
            self.check_type(value.ty, part.ty)?;
            self.copy(part.slot, value);
        }
        Ok(())
    }

    fn shuffle(&mut self, inst: &Inst) -> Result {
        let [a, b] = self.operands(inst, 0)?;
        require(a.scalar == b.scalar, "a component has the wrong type")?;
        let mut lanes = SmallVec::<[Operand; 4]>::new();
        for index in words(inst, 2) {
            lanes.push(match index as usize {
                // Nothing ever writes a new register, so it stays poison.
                _ if index == UNDEFINED_COMPONENT => self.register(a.scalar.by(1).into())?,
                index if index < a.count() => a.lane(index),
                index if index < a.count() + b.count() => b.lane(index - a.count()),
                _ => return Err(invalid("an index is out of range")),
            });
        }
        let result = self.gather(&lanes)?;
        self.finish(inst, result)
    }

    /// Lowers `OpSelect`, whose operands may be of any type if its condition is a scalar.
    fn choose(&mut self, inst: &Inst) -> Result {
        let condition = self.operand(inst, 0)?;
        let (a, b) = (self.value(word(inst, 1)?)?, self.value(word(inst, 2)?)?);
        let result = self.result(inst)?;
        self.check_type(a.ty, result.ty)?;
        self.check_type(b.ty, result.ty)?;
        let ty = &self.out.types[result.ty];
        let is_lanewise =
            ty.number.and_then(Type::shape).is_some_and(|s| condition.count() == s.lanes.into());
        let fits = condition.scalar == Scalar::Bool && (is_lanewise || condition.count() == 1);
        require(fits, "the condition has the wrong type")?;
        let lanes = ty.lanes;
        for first in (0..lanes).step_by(4) {
            // Selecting copies lanes as they are, so their type does not matter.
            let shape = Scalar::U64.by((lanes - first).min(4) as u8);
            let [a, b, dest] =
                [a, b, result].map(|value| Operand::whole(value.slot + first, shape.into()));
            self.push_operation(Op::Select, &[condition, a, b], dest);
        }
        Ok(())
    }
}
