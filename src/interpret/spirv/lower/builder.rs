//! Arithmetic on scalars, vectors and matrices, from which the meaning of instructions is put together.

use smallvec::SmallVec;

use super::{Def, Lowering, Mode, Value, word};
use crate::interpret::lane::Lane;
use crate::interpret::program::{Action, Operand, Operation, Step};
use crate::interpret::spirv::error::{Result, invalid, require, unsupported};
use crate::interpret::spirv::types::TypeId;
use crate::ir::{Matrix, Op, Scalar, Swizzle, Type, ValueType};
use crate::spirv::{Id, Inst};

/// The one lane at a slot, as a pointer or a handle.
pub fn word_at(slot: u32) -> Operand {
    Operand::whole(slot, Scalar::U64.into())
}

/// The integer type of a width.
pub fn integer(bits: u32, is_signed: bool) -> Option<Scalar> {
    let candidates = if is_signed { Scalar::SIGNED } else { Scalar::UNSIGNED };
    candidates.iter().find(|scalar| scalar.bits() == bits)
}

impl Operand {
    /// The type of a scalar, vector or matrix.
    pub(super) fn ty(self) -> Type {
        let column = self.scalar.by(self.rows() as u8);
        match self.count() / self.rows() {
            1 => column.into(),
            columns => Matrix { column, columns: columns as u8 }.into(),
        }
    }

    /// The same lanes, read as another type. SPIR-V takes signedness from the instruction, not the
    /// type.
    pub(super) fn cast(mut self, scalar: Scalar) -> Self {
        self.scalar = scalar;
        self
    }

    pub(super) fn with_sign(self, is_signed: bool) -> Self {
        let scalar = integer(self.scalar.bits(), is_signed).filter(|_| self.scalar.is_int());
        self.cast(scalar.unwrap_or(self.scalar))
    }

    pub(super) fn signed(self) -> Self {
        self.with_sign(true)
    }

    pub(super) fn unsigned(self) -> Self {
        self.with_sign(false)
    }

    /// Up to four of the lanes of a whole operand, from `first` on.
    pub(super) fn part(self, first: usize, count: usize) -> Self {
        debug_assert!(first + count <= self.count());
        Self::whole((self.slots().start + first) as u32, self.scalar.by(count as u8).into())
    }

    pub(super) fn lane(self, index: usize) -> Self {
        self.part(index, 1)
    }

    /// A scalar, once for each row of `like`. A vector is left as it is.
    pub(super) fn spread(self, like: Self) -> Self {
        if self.count() == 1 {
            self.swizzled(Swizzle::new((0..like.rows()).map(|_| 0)))
        } else {
            self
        }
    }
}

impl Lowering<'_> {
    pub(super) fn register(&mut self, ty: Type) -> Result<Operand> {
        let register = Operand::whole(0, ty.into());
        Ok(register.at(self.allocate(register.count() as u32)?))
    }

    /// A type that must be a scalar, vector or matrix.
    pub(super) fn number_type(&self, ty: TypeId) -> Result<Type> {
        self.out.types[ty].number.ok_or_else(|| invalid("a scalar, vector or matrix is needed"))
    }

    /// The type of an instruction's result, as an operand that has no slots yet.
    pub(super) fn result_like(&self, inst: &Inst) -> Result<Operand> {
        Ok(Operand::whole(0, self.number_type(self.ty(inst.ty)?)?.into()))
    }

    /// The operand for an id that must be a scalar, vector or matrix. All arithmetic and branches
    /// read through here, so this is where `Mode::Frozen` replaces poison.
    pub(super) fn number(&mut self, id: Id) -> Result<Operand> {
        let value = self.value(id)?;
        let operand = Operand::whole(value.slot, self.number_type(value.ty)?.into());
        if let Mode::Frozen(bits) = self.mode {
            self.push(operand, Action::Freeze(bits));
        }
        Ok(operand)
    }

    /// Like `number`, for the operand of `inst` at `index`.
    pub(super) fn operand(&mut self, inst: &Inst, index: usize) -> Result<Operand> {
        self.number(word(inst, index)?)
    }

    /// Like `number`, for `N` operands of `inst`, from `first` on.
    pub(super) fn operands<const N: usize>(
        &mut self,
        inst: &Inst,
        first: usize,
    ) -> Result<[Operand; N]> {
        let mut operands = [Operand::NONE; N];
        for (index, operand) in (first..).zip(&mut operands) {
            *operand = self.operand(inst, index)?;
        }
        Ok(operands)
    }

    /// An operand that must be one integer.
    pub(super) fn index(&mut self, id: Id) -> Result<Operand> {
        let index = self.number(id)?;
        require(index.scalar.is_int() && index.count() == 1, "an integer is needed")?;
        Ok(index)
    }

    /// A constant of the type of `like`, with these bits in each lane.
    pub(super) fn splat(&mut self, like: Operand, bits: u64) -> Result<Operand> {
        let (dest, bits) = (self.register(like.ty())?, bits & like.scalar.mask());
        if self.is_global {
            self.out.blank_frame[dest.slots()].fill(Lane::new(bits));
        } else {
            self.out.program.invariants.push(Step { action: Action::Splat(bits), dest, weight: 0 });
        }
        Ok(dest)
    }

    /// A float constant of the type of `like`.
    pub(super) fn real(&mut self, like: Operand, value: f64) -> Result<Operand> {
        self.splat(like, like.scalar.encode_float(value))
    }

    /// Adds an operation whose types the caller has checked.
    pub(super) fn push_operation(&mut self, op: Op, args: &[Operand], dest: Operand) {
        let mut operands = [Operand::NONE; 4];
        operands[..args.len()].copy_from_slice(args);
        let exact = self.mode != Mode::Reference;
        self.push(dest, Action::Alu(Operation { op, exact, operands }));
    }

    /// Adds an operation whose result has the type of `like`, if its signature allows those types.
    pub(super) fn emit(&mut self, op: Op, args: &[Operand], like: Operand) -> Result<Operand> {
        let types: SmallVec<[ValueType; 4]> = args.iter().map(|arg| arg.ty().into()).collect();
        let signature = op.signature();
        if signature.check(&types, like.ty().into()).is_err() {
            let scalar = args[0].scalar;
            if scalar.is_int()
                && scalar.bits() != 32
                && signature.scalars.contains(Scalar::U32)
                && !signature.scalars.contains(scalar)
            {
                return Err(unsupported(format!("this operation on {scalar}")));
            }
            return Err(invalid("an operand or the result has the wrong type"));
        }
        if self.is_relaxed && signature.scalars.contains(Scalar::F16) && op != Op::Bitcast {
            return self.emit_relaxed(op, args, like);
        }
        let dest = self.register(like.ty())?;
        self.push_operation(op, args, dest);
        Ok(dest)
    }

    /// Adds a `RelaxedPrecision` operation, computed with halves as an implementation may do. The
    /// error bounds of halves also cover every implementation that is more precise.
    fn emit_relaxed(&mut self, op: Op, args: &[Operand], like: Operand) -> Result<Operand> {
        let halved = |scalar| if scalar == Scalar::F32 { Scalar::F16 } else { scalar };
        let mut halves = SmallVec::<[Operand; 4]>::new();
        for &arg in args {
            halves.push(self.convert(arg, halved(arg.scalar))?);
        }
        let dest = self.register(like.cast(halved(like.scalar)).ty())?;
        self.push_operation(op, &halves, dest);
        self.convert(dest, like.scalar)
    }

    /// Adds an operation whose result has the type of its first operand.
    pub(super) fn apply<const N: usize>(&mut self, op: Op, args: [Operand; N]) -> Result<Operand> {
        self.emit(op, &args, args[0])
    }

    /// Adds a comparison.
    pub(super) fn test(&mut self, op: Op, a: Operand, b: Operand) -> Result<Operand> {
        self.emit(op, &[a, b], a.cast(Scalar::Bool))
    }

    pub(super) fn select(&mut self, condition: Operand, a: Operand, b: Operand) -> Result<Operand> {
        self.emit(Op::Select, &[condition.spread(a), a, b], a)
    }

    /// The same numbers with another lane type.
    pub(super) fn convert(&mut self, from: Operand, to: Scalar) -> Result<Operand> {
        if from.scalar == to
            || (from.scalar.is_int() && to.is_int() && from.scalar.bits() == to.bits())
        {
            return Ok(from.cast(to));
        }
        let dest = self.register(from.cast(to).ty())?;
        self.push_operation(Op::Convert, &[from], dest);
        Ok(dest)
    }

    /// A vector of one to four scalars.
    pub(super) fn gather(&mut self, lanes: &[Operand]) -> Result<Operand> {
        require((1..=4).contains(&lanes.len()), "a vector has the wrong number of components")?;
        let dest = self.register(lanes[0].scalar.by(lanes.len() as u8).into())?;
        self.push_operation(Op::vector(lanes.len() as u8), lanes, dest);
        Ok(dest)
    }

    /// A whole operand as a value of a type, which may differ from it only in signedness.
    pub(super) fn typed(&self, operand: Operand, ty: TypeId) -> Result<Value> {
        let wanted = Operand::whole(0, self.number_type(ty)?.into());
        let fits = operand.unsigned().ty() == wanted.unsigned().ty();
        require(fits, "an operand or the result has the wrong type")?;
        Ok(Value { ty, slot: operand.slots().start as u32, is_constant: false })
    }

    /// Makes a whole operand the result of an instruction.
    pub(super) fn finish(&mut self, inst: &Inst, operand: Operand) -> Result {
        let value = self.typed(operand, self.ty(inst.ty)?)?;
        self.define(inst.id, Def::Value(value))
    }

    /// Makes two whole operands the members of an instruction's result.
    pub(super) fn finish_pair(&mut self, inst: &Inst, pair: [Operand; 2]) -> Result {
        let result = self.result(inst)?;
        require(self.out.types.part_count(result.ty) == 2, "the result must have two members")?;
        for (index, operand) in (0..).zip(pair) {
            let member = self.out.types.part(result.ty, index)?;
            let value = self.typed(operand, member.ty)?;
            self.copy(result.slot + member.lane, value);
        }
        Ok(())
    }

    /// Rounds `f32` lanes to halves and back, as `RelaxedPrecision` allows. Other types are unchanged.
    pub(super) fn relaxed(&mut self, value: Value) -> Result<Value> {
        let ty = self.out.types[value.ty].number.filter(|ty| ty.scalar() == Some(Scalar::F32));
        let Some(ty) = ty else { return Ok(value) };
        let halves = self.convert(Operand::whole(value.slot, ty.into()), Scalar::F16)?;
        let singles = self.convert(halves, Scalar::F32)?;
        self.typed(singles, value.ty)
    }
}
