//! The inputs and outputs that fixed functions act on: interpolated inputs, clip and cull distances,
//! and depth.

use strum::VariantArray;

use crate::generate::Generator;
use crate::generate::memory::{Access, Base};
use crate::generate::policy::weights::*;
use crate::generate::values::Range;
use crate::ir::{
    BuiltinOutput, Feature, Input, Interpolation, Io, Lanes, Mode, Op, Scalar, Src, Stage, Type,
    Variable,
};

/// The largest whole number in an interpolated input, a distance or a scaled depth.
const LARGEST: u32 = 31;

impl Generator<'_> {
    /// Now and then gives a fragment shader an interpolated input. Interpolation may round, so the
    /// input holds whole numbers, and the program sees only a copy that is rounded back to them.
    pub fn declare_interpolated_input(&mut self) {
        let is_allowed = self.case.module.stage == Stage::Fragment
            && self.policy.profile.has(Feature::Interpolation);
        if !is_allowed || !self.chance(INTERPOLATED_INPUT) {
            return;
        }
        let shape = Scalar::F32.by(self.any_lanes());
        let input = self.declare(Mode::ShaderIn, shape.into());
        self.case.module.variables[input].io.interpolation =
            self.choose.one_of(&[Interpolation::Smooth, Interpolation::NoPerspective]);
        let lane = |_| Scalar::F32.encode_int(self.choose.between(1, LARGEST).into());
        let lanes = (0..shape.lanes).map(lane).collect();
        self.case.data.insert(input, Input::Lanes(Lanes(lanes)));

        let pointer = self.pointer_to(input);
        let operands = [self.hidden_load(pointer), self.float(shape, 0.5)];
        let raised = self.hidden_op(Op::Fadd, shape, &operands);
        let rounded = self.hidden_op(Op::Ffloor, shape, &[raised]);
        let copy = self.declare(Mode::ShaderTemp, shape.into());
        let pointer = self.pointer_to(copy);
        self.store_whole(pointer, rounded);
        self.add_global(Base::Variable(copy), Access::Read);
    }

    /// Declares and writes some of the stage's built-in outputs.
    pub fn write_builtin_outputs(&mut self) {
        for &builtin in BuiltinOutput::VARIANTS {
            let is_allowed = self.case.module.stage == builtin.stage()
                && self.policy.profile.has(builtin.needs());
            if is_allowed && self.chance(BUILTIN_OUTPUT) {
                match builtin {
                    BuiltinOutput::FragDepth => self.write_depth(),
                    BuiltinOutput::ClipDistance | BuiltinOutput::CullDistance => {
                        self.write_distances(builtin);
                    }
                }
            }
        }
    }

    fn write_depth(&mut self) {
        let var = self.case.module.declare(output(BuiltinOutput::FragDepth, Scalar::F32.into()));
        let scaled = self.whole_and_a_half(0.0);
        let depth = self.with_float(Op::Fmul, scaled, 1.0 / f64::from(LARGEST + 1));
        let pointer = self.pointer_to(var);
        self.store_whole(pointer, depth);
    }

    fn write_distances(&mut self, builtin: BuiltinOutput) {
        let length = self.choose.between(1, BuiltinOutput::MOST_DISTANCES);
        let ty = self.case.module.types.array(Scalar::F32.into(), length);
        let var = self.case.module.declare(Variable { compact: true, ..output(builtin, ty) });
        for _ in 0..self.choose.between(1, 2) {
            let least = if self.chance(NEGATIVE_DISTANCE) { -1.0 } else { 0.0 };
            let distance = self.whole_and_a_half(least);
            let shape = self.index_shape();
            let index = self.leaf(shape.into());
            let (array, index) = (self.pointer_to(var), self.keep_below(index, length));
            let element = self.element(array, index);
            self.store_whole(element, distance);
        }
    }

    /// An `f32` that is half more than a whole number from `least` to [`LARGEST`]. It is never zero,
    /// whose sign a device may or may not heed.
    fn whole_and_a_half(&mut self, least: f64) -> Src {
        let value = self.any_expression(Scalar::F32);
        let whole = self.confine(value, Range::whole(least, LARGEST.into()));
        self.with_float(Op::Fadd, whole, 0.5)
    }
}

fn output(builtin: BuiltinOutput, ty: Type) -> Variable {
    let io = Io { builtin: Some(builtin), ..Io::default() };
    Variable { io, ..Variable::new(builtin.to_string(), Mode::ShaderOut, ty) }
}
