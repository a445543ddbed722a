//! Texture accesses. Samplers always pick the nearest texel, so an access that a language lacks can
//! be emulated with texel fetches.

use smallvec::SmallVec;

use super::Tree;
use crate::emit::source::tree::{ExprId, Kind, shape_of};
use crate::ir::TextureOperand::{
    self, Bias, Comparator, Component, Coord, Ddx, Ddy, Lod, Offset, Projector,
};
use crate::ir::{
    Axis, Dim, Input, Op, SamplerType, Scalar, Swizzle, Texture, TextureOp, Type, VarId, Wrap,
};

const F32: Scalar = Scalar::F32;

/// A texture instruction whose operands are expressions.
pub struct Access {
    pub op: TextureOp,
    pub var: VarId,
    /// The index into `var`, if it is an array of descriptors.
    pub descriptor: Option<ExprId>,
    pub operands: SmallVec<[(TextureOperand, ExprId); 4]>,
}

impl Access {
    /// Another access to the same texture.
    fn other(&self, op: TextureOp, operands: &[(TextureOperand, ExprId)]) -> Self {
        Self { op, operands: operands.into(), ..*self }
    }

    fn slot(&mut self, role: TextureOperand) -> Option<&mut ExprId> {
        self.operands.iter_mut().find(|(other, _)| *other == role).map(|(_, expr)| expr)
    }

    fn take(&mut self, role: TextureOperand) -> Option<ExprId> {
        let at = self.operands.iter().position(|&(other, _)| other == role)?;
        Some(self.operands.remove(at).1)
    }
}

impl Tree<'_> {
    fn sampler(&self, var: VarId) -> SamplerType {
        let Type::Sampler(ty) = self.program.module.variables[var].ty else {
            unreachable!("it is sampled")
        };
        ty
    }

    fn description(&self, var: VarId) -> &Texture {
        let Some(Input::Texture(texture)) = self.case.data.get(&var) else {
            unreachable!("a valid case gives each handle a texture")
        };
        texture
    }

    pub fn image_size(&mut self, image: VarId, descriptor: Option<ExprId>, ty: Type) -> ExprId {
        if self.language.measures_images {
            return self.expr(ty, Kind::ImageSize(image), descriptor.as_slice());
        }
        let size = self.description(image).size.into_iter().map(u64::from);
        self.literal(ty, size.take(shape_of(ty).lanes.into()).collect())
    }

    /// A coordinate in a texture or image. If the layer is a separate argument, the coordinate is
    /// written twice, so it is evaluated first.
    pub fn coordinate(&mut self, var: VarId, coord: ExprId) -> ExprId {
        let layered = match self.program.module.variables[var].ty {
            Type::Image(image) => image.dim.is_array(),
            _ => self.sampler(var).dim.is_array(),
        };
        if layered && self.language.splits_layers { self.share(coord) } else { coord }
    }

    pub fn texture(&mut self, mut access: Access) -> ExprId {
        let sampler = self.sampler(access.var);
        if !self.language.projects {
            self.fold_into_coordinate(&mut access);
        }
        if !(self.language.samples)(access.op, sampler) {
            return self.emulate(access, sampler);
        }
        let var = access.var;
        if let Some(coord) = access.slot(Coord) {
            *coord = self.coordinate(var, *coord);
        }
        access.operands.extend(access.descriptor.map(|index| (TextureOperand::Descriptor, index)));
        let (roles, operands): (_, SmallVec<[_; 4]>) = access.operands.into_iter().unzip();
        self.expr(access.op.result(sampler), Kind::Texture(access.op, var, roles), &operands)
    }

    /// Divides the coordinate and comparator by the projector, or adds a fetch's offset to the
    /// coordinate, for a language that has no such operands.
    fn fold_into_coordinate(&mut self, access: &mut Access) {
        if let Some(projector) = access.take(Projector) {
            let projector = self.share(projector);
            for (_, operand) in
                access.operands.iter_mut().filter(|(role, _)| matches!(role, Coord | Comparator))
            {
                // Unlike the IR, HLSL and WGSL can divide a vector by a scalar.
                *operand = self.apply(Op::Fdiv, &[*operand, projector]);
            }
        }
        if access.op == TextureOp::Txf
            && let Some(offset) = access.take(Offset)
            && let Some(coord) = access.slot(Coord)
        {
            let shape = self.at(*coord).shape();
            let lanes = self.at(offset).literal().expect("an offset is a literal").iter().copied();
            let offset = self.literal(shape, lanes.chain([0]).take(shape.lanes.into()).collect());
            *coord = self.apply(Op::Iadd, &[*coord, offset]);
        }
    }

    fn emulate(&mut self, mut access: Access, sampler: SamplerType) -> ExprId {
        for (_, operand) in &mut access.operands {
            *operand = self.share(*operand);
        }
        access.descriptor = access.descriptor.map(|index| self.share(index));
        let coord = access.take(Coord).expect("only sampling is emulated");
        if access.op == TextureOp::Tg4 {
            return self.gather(access, coord);
        }
        let lod = self.level_of_detail(&mut access, coord);
        let levels = self.texture(access.other(TextureOp::QueryLevels, &[]));
        let levels = self.cast(Op::Convert, levels, F32);
        let nearest = self.apply(Op::FroundEven, &[lod]);
        let level = self.clamp_below(nearest, levels);
        if access.op == TextureOp::Lod {
            return self.vector(&[level, lod]);
        }
        let level = self.cast(Op::Convert, level, Scalar::I32);
        let level = self.bind(level);
        let texel = self.fetch(&mut access, coord, level, &[0.0; 3][..sampler.dim.axes().into()]);
        self.compare(&mut access, texel).unwrap_or(texel)
    }

    fn level_of_detail(&mut self, access: &mut Access, coord: ExprId) -> ExprId {
        if let Some(lod) = access.take(Lod) {
            return lod;
        }
        let axes = Swizzle::identity(self.sampler(access.var).dim.axes());
        let base = self.splat(Scalar::I32, 0);
        let size = self.size(access, base);
        let [position, size] = [coord, size].map(|vector| self.swizzle(vector, axes));
        let lengths = [(Ddx, Axis::X), (Ddy, Axis::Y)].map(|(role, axis)| {
            let ty = self.at(position).ty;
            let gradient = access
                .take(role)
                .unwrap_or_else(|| self.expr(ty, Kind::Derivative(axis), &[position]));
            let texels = self.apply(Op::Fmul, &[gradient, size]);
            self.op(if axes.count() == 1 { Op::Fabs } else { Op::Flength }, F32, &[texels])
        });
        // The logarithm of zero is undefined. A floor of 2^-60 still selects the first level.
        let operands = [self.apply(Op::Fmax, &lengths), self.floats(&[2f64.powi(-60)])];
        let longest = self.apply(Op::Fmax, &operands);
        let lod = self.apply(Op::Flog2, &[longest]);
        let lod = access.take(Bias).map_or(lod, |bias| self.apply(Op::Fadd, &[lod, bias]));
        self.bind(lod)
    }

    fn gather(&mut self, mut access: Access, coord: ExprId) -> ExprId {
        let base = self.splat(Scalar::I32, 0);
        let channel = access.take(Component);
        let lanes = [[-0.5, 0.5], [0.5, 0.5], [0.5, -0.5], [-0.5, -0.5]].map(|corner| {
            let texel = self.fetch(&mut access, coord, base, &corner);
            self.compare(&mut access, texel)
                .unwrap_or_else(|| self.index(texel, channel.unwrap_or(base)))
        });
        self.vector(&lanes)
    }

    /// The texel of a level that is `shift` texels from where a coordinate points.
    fn fetch(
        &mut self,
        access: &mut Access,
        coord: ExprId,
        level: ExprId,
        shift: &[f64],
    ) -> ExprId {
        let (var, axes) = (access.var, Swizzle::identity(shift.len() as u8));
        let whole_size = self.size(access, level);
        let [position, size] = [coord, whole_size].map(|vector| self.swizzle(vector, axes));
        let mut shift = SmallVec::<[f64; 3]>::from(shift);
        let offset = access.slot(Offset).and_then(|offset| self.at(*offset).literal());
        for (shift, &offset) in shift.iter_mut().zip(offset.unwrap_or_default()) {
            *shift += Scalar::I32.sign_extend(offset) as f64;
        }
        let operands = [self.apply(Op::Fmul, &[position, size]), self.floats(&shift)];
        let position = self.apply(Op::Fadd, &operands);
        let position = match self.description(var).wrap {
            Wrap::Repeat => self.apply(Op::Fmod, &[position, size]),
            Wrap::Clamp => position,
        };
        let position = self.apply(Op::Ffloor, &[position]);
        let mut position = self.clamp_below(position, size);
        if self.sampler(var).dim == Dim::D2Array {
            let [layer, layers] = [coord, whole_size].map(|vector| self.lane(vector, 2));
            let (layer, xy) = (self.apply(Op::FroundEven, &[layer]), self.bind(position));
            let lanes = [self.lane(xy, 0), self.lane(xy, 1), self.clamp_below(layer, layers)];
            position = self.vector(&lanes);
        }
        let position = self.cast(Op::Convert, position, Scalar::I32);
        let operands = [(Coord, self.bind(position)), (Lod, level)];
        self.texture(access.other(TextureOp::Txf, &operands))
    }

    /// The result of a shadow sampler's comparison with a texel; `None` for any other sampler.
    fn compare(&mut self, access: &mut Access, texel: ExprId) -> Option<ExprId> {
        let operands = [*access.slot(Comparator)?, self.lane(texel, 0)];
        let passes = self.op(Op::Fle, Scalar::Bool, &operands);
        Some(self.cast(Op::Convert, passes, F32))
    }

    /// The size of a level, in floats.
    fn size(&mut self, access: &Access, level: ExprId) -> ExprId {
        let size = self.texture(access.other(TextureOp::Txs, &[(Lod, level)]));
        let size = self.cast(Op::Convert, size, F32);
        self.bind(size)
    }

    /// A whole number, clamped from zero up to one less than `count`.
    fn clamp_below(&mut self, value: ExprId, count: ExprId) -> ExprId {
        let ty = self.at(value).ty;
        let (zero, one) = (self.splat(ty, 0), self.splat(ty, F32.encode_int(1)));
        let last = self.apply(Op::Fsub, &[count, one]);
        self.apply(Op::Fclamp, &[value, zero, last])
    }

    fn floats(&mut self, lanes: &[f64]) -> ExprId {
        self.literal(
            F32.by(lanes.len() as u8),
            lanes.iter().map(|&lane| F32.encode_float(lane)).collect(),
        )
    }
}
