//! Values for a mutation to use, and uses for the values that it makes.

use enumset::EnumSet;
use smallvec::SmallVec;

use super::mutant::{Mutant, NEAREST};
use crate::choose::Choose;
use crate::generate::MOST_RESULTS;
use crate::ir::edit::Point;
use crate::ir::{
    Cfg, Input, Lanes, List, Matrix, Mode, Op, Scalar, Semantics, Shape, Src, Stage, Swizzle, Type,
    Value, ValueType, Variable,
};

/// The most results of a compute shader for the built-in optimizer, which binds nothing.
const MOST_UNBOUND_RESULTS: usize = 16;

impl Mutant<'_, '_> {
    /// The registers that may be read at a point, the nearest first.
    fn available(&mut self, at: Point) -> Vec<Value> {
        let function = self.function(at);
        let (cfg, mut values) = (Cfg::new(function), Vec::new());
        for block in std::iter::successors(Some(at.block), |&block| cfg.dominator(block)) {
            let insts = &function.blocks[block].insts;
            let insts = if block == at.block { &insts[..at.position] } else { insts };
            values.extend(insts.iter().rev().filter_map(|&inst| function.insts[inst].dest));
        }
        values
    }

    /// A register that is `wanted` and may be read at a point.
    pub(super) fn register(&mut self, at: Point, wanted: impl Fn(&Value) -> bool) -> Option<Value> {
        let most = if self.one_in(2) { usize::MAX } else { NEAREST };
        let values = self.available(at).into_iter();
        self.pick(values.filter(wanted).take(most))
    }

    /// An operand that yields `ty` from a register that may be read at a point.
    pub(super) fn existing(&mut self, at: Point, ty: ValueType) -> Option<Src> {
        let value = self.register(at, |value| value.src().fitted(value.ty, ty).is_some())?;
        self.fit(value, ty)
    }

    /// An operand that yields `ty` from some lanes of a register, if one can.
    pub(super) fn fit(&mut self, value: Value, ty: ValueType) -> Option<Src> {
        let fitted = value.src().fitted(value.ty, ty)?;
        match (value.ty.shape(), ty.shape()) {
            (Some(have), Some(want)) if have.lanes > 1 && self.one_in(2) => {
                let lanes = (0..want.lanes).map(|_| self.below(have.lanes.into()) as u8);
                Some(Src::vector(value.id, Swizzle::new(lanes)))
            }
            _ => Some(fitted),
        }
    }

    /// An operand of type `ty`: mostly an existing one, and otherwise a new one.
    pub(super) fn value(&mut self, at: &mut Point, ty: ValueType) -> Option<Src> {
        if !self.one_in(4)
            && let Some(existing) = self.existing(*at, ty)
        {
            return Some(existing);
        }
        match ty {
            ValueType::Pointer(pointer) => Some(self.place(at, pointer)?.src()),
            ValueType::Data(ty) if ty.is_handle() => self.handle(at, ty),
            ValueType::Data(Type::Shape(shape))
                if shape.scalar == Scalar::Bool || self.one_in(4) =>
            {
                self.converted(at, shape)
            }
            ValueType::Data(ty) if ty.scalar().is_some() && !self.one_in(4) => {
                Some(self.input(at, ty, None))
            }
            ValueType::Data(ty) => self.literal(at, ty),
        }
    }

    /// Loads a new uniform, which holds `lanes` or any numbers. A compiler cannot know its value.
    pub(super) fn input(&mut self, at: &mut Point, ty: Type, lanes: Option<&[u64]>) -> Src {
        let scalars = self.case.module.types.lane_types(ty);
        let mut draw = || scalars.iter().map(|&scalar| self.input_lane(scalar)).collect();
        let lanes = lanes.map_or_else(&mut draw, Vec::from);
        self.case.data.insert(self.case.module.variables.next_key(), Input::Lanes(Lanes(lanes)));
        let pointer = self.declare(at, Variable::new("", Mode::Uniform, ty));
        self.build(at, |builder| builder.load(pointer)).src()
    }

    /// A type for a new value or variable: a scalar, a vector, or now and then a matrix.
    pub(super) fn ty(&mut self, at: Point) -> Option<Type> {
        let shape = self.scalar(at, EnumSet::all())?.by([1, 1, 2, 3, 4, 4][self.below(6)]);
        if shape.scalar.is_float() && shape.lanes > 1 && self.one_in(4) {
            return Some(Matrix { column: shape, columns: [2, shape.lanes][self.below(2)] }.into());
        }
        Some(shape.into())
    }

    /// A value of some other lane type, converted, so that even a type that the case does not use
    /// yet gets operands that are no literals.
    fn converted(&mut self, at: &mut Point, shape: Shape) -> Option<Src> {
        let Some(value) = self.register(*at, |value| value.ty.shape().is_some()) else {
            return self.literal(at, shape.into());
        };
        let from = value.ty.shape()?;
        let lanes = (0..shape.lanes).map(|lane| value.src().lane(lane % from.lanes));
        let lanes = SmallVec::<[Src; 4]>::from_iter(lanes);
        Some(self.build(at, |builder| {
            let gathered =
                builder.alu(Op::vector(shape.lanes), from.scalar.by(shape.lanes), &lanes);
            builder.alu(Op::Convert, shape, &[gathered.src()]).src()
        }))
    }

    /// One of the lane types that the target has: often one that is in use near a point.
    pub(super) fn scalar(&mut self, at: Point, among: EnumSet<Scalar>) -> Option<Scalar> {
        let among = among.iter().filter(|&scalar| self.config.profile.has_scalar(scalar));
        let among = EnumSet::from_iter(among);
        let favoured = match self.below(4) {
            0 => {
                let used = self.register(at, |value| value.ty.shape().is_some());
                used.and_then(|value| value.ty.shape())
                    .map(|shape| shape.scalar)
                    .into_iter()
                    .collect()
            }
            1 | 2 => Scalar::I32 | Scalar::U32 | Scalar::F32,
            _ => among,
        };
        self.pick(among & favoured).or_else(|| self.pick(among))
    }

    /// Makes a new value matter. It replaces a later operand or goes to an output, either here or at
    /// the end of the function. SSA form then needs repair.
    pub(super) fn observe(&mut self, at: &mut Point, value: Value) -> Option<()> {
        if (self.one_in(4) || value.ty.data().is_none_or(|ty| ty.is_handle() || ty.is_address()))
            && self.replace_later_operand(*at, value).is_some()
        {
            return Some(());
        }
        if self.one_in(3) {
            let block = self.function(*at).body.exit();
            let mut end = self.end_of(Point { block, ..*at });
            return self.output(&mut end, value);
        }
        self.output(at, value)
    }

    pub(super) fn replace_later_operand(&mut self, at: Point, value: Value) -> Option<()> {
        let (defs, mut uses, mut is_later) = (self.defs(at), Vec::new(), false);
        let function = self.function(at);
        for block in function.blocks_in_order() {
            let first = if block == at.block { at.position } else { function.phis(block).len() };
            is_later |= block == at.block;
            for &inst in function.blocks[block].insts[first..].iter().filter(|_| is_later) {
                for (index, src) in function.insts[inst].kind.srcs().into_iter().enumerate() {
                    let fitted = value.src().fitted(value.ty, defs.src_type(src));
                    uses.extend(fitted.map(|src| (inst, index, src)));
                }
            }
        }
        let (inst, index, src) = self.pick(uses.into_iter().take(2 * NEAREST))?;
        self.function(at).insts[inst].kind.set_src(index, src);
        Some(())
    }

    /// Stores a value in a new output, or else mixes it into one that holds integers.
    pub(super) fn output(&mut self, at: &mut Point, value: Value) -> Option<()> {
        let module = &self.case.module;
        let is_compute = matches!(module.stage, Stage::Compute { .. });
        let is_result =
            |&var: &_| matches!(module.variables[var].mode, Mode::ShaderOut | Mode::Ssbo);
        let is_bound = !is_compute || self.config.profile.semantics == Semantics::Portable;
        let most = if is_bound { MOST_RESULTS } else { MOST_UNBOUND_RESULTS };
        let is_full = module.listed().filter(is_result).count() >= most;
        // A sum keeps something of every value that a loop gives, and a store only the last.
        let is_integer = value.ty.shape().is_some_and(|shape| !shape.scalar.is_float());
        if (is_full || (is_integer && self.one_in(3))) && self.mix_into_output(at, value).is_some()
        {
            return Some(());
        }
        if is_full {
            return None;
        }
        let (mut ty, mut src) = (value.ty.data()?, value.src());
        if let Some(Shape { scalar, lanes }) = ty.shape()
            && (scalar == Scalar::Bool || (!is_compute && scalar.bits() != 32))
        {
            ty = if scalar.is_float() { Scalar::F32 } else { Scalar::U32 }.by(lanes).into();
            src = self.build(at, |builder| builder.alu(Op::Convert, ty, &[src])).src();
        }
        let output = self.declare(at, Variable::new("", Mode::ShaderOut, ty));
        self.build(at, |builder| builder.store(output, src));
        Some(())
    }

    pub(super) fn mix_into_output(&mut self, at: &mut Point, value: Value) -> Option<()> {
        let (module, have) = (&self.case.module, value.ty.shape()?);
        let with_shape = |&var: &_| Some((var, module.variables[var].ty.shape()?));
        let outputs = module.list(List::Outputs).iter().filter_map(with_shape);
        let outputs = Vec::from_iter(outputs.filter(|(_, shape)| {
            shape.scalar.is_int()
                && shape.lanes >= have.lanes
                && shape.scalar.bits() >= have.scalar.bits().min(32)
        }));
        let (var, want) = self.pick(outputs)?;
        let output = self.pointer_to(at, var);
        self.build(at, |builder| {
            let mut src =
                value.src().swizzled(Swizzle::new((0..want.lanes).map(|lane| lane % have.lanes)));
            if have.lanes == 1 && want.lanes > 1 {
                let copies = vec![src; want.lanes.into()];
                src =
                    builder.alu(Op::vector(want.lanes), have.scalar.by(want.lanes), &copies).src();
            }
            if have.scalar != want.scalar {
                src = builder.alu(Op::Convert, want, &[src]).src();
            }
            let old = builder.load(output).src();
            let mixed = builder.alu(Op::Iadd, want, &[old, src]);
            builder.store(output, mixed.src());
        });
        Some(())
    }
}
