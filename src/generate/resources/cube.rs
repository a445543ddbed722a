//! Directions into cube maps.

use smallvec::SmallVec;

use super::texture::Request;
use crate::generate::Generator;
use crate::ir::{Op, Src, TextureOp};

impl Generator<'_> {
    /// A direction that points well inside one texel of one face, and then an array's layer.
    ///
    /// The direction is a point on a face of the cube from -1 to 1. Faces are square, and differ
    /// only in the order and signs of their axes, so a safe position on one is safe on all.
    pub(super) fn cube_coordinate(&mut self, Request { op, sampler, .. }: Request) -> Src {
        let size = sampler.size[0];
        let mut lanes = SmallVec::<[Src; 4]>::new();
        for axis in 0..2 {
            let texels = if op.needs_derivatives() {
                self.quad_position(axis, size / 4)
            } else {
                // A gather samples at a corner, where all four texels must be on the face.
                let gathers = op == TextureOp::Tg4;
                let whole = self.whole_float(size - u32::from(gathers));
                self.with_float(Op::Fadd, whole, if gathers { 1.0 } else { 0.5 })
            };
            let scaled = self.with_float(Op::Fmul, texels, 2.0 / f64::from(size));
            lanes.push(self.with_float(Op::Fsub, scaled, 1.0));
        }
        // The level of detail is defined only if the whole quad points at one face.
        let side = match op.needs_derivatives() {
            true => self.uniformly(|this| this.whole_float(2)),
            false => self.whole_float(2),
        };
        let side = self.with_float(Op::Fmul, side, 2.0);
        lanes.push(self.with_float(Op::Fsub, side, 1.0));
        lanes.rotate_left(self.choose.below(3));
        if !op.needs_derivatives() && self.choose.flip() {
            let length = self.power(3);
            for lane in &mut lanes {
                *lane = self.simple_op(Op::Fmul, &[*lane, length]);
            }
        }
        if sampler.ty.dim.is_array() {
            lanes.push(self.whole_float(sampler.size[2]));
        }
        self.vector(&lanes)
    }
}
