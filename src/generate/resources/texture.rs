//! Samplers, and texture operations for which every implementation reads the same texel and level.

use smallvec::SmallVec;
use strum::VariantArray;

use crate::generate::policy::weights::*;
use crate::generate::policy::{Topic, when};
use crate::generate::values::Range;
use crate::generate::{Context, Generator};
use crate::ir::{
    Dim, Feature, Format, Input, InstKind, Lanes, Mode, Op, SamplerType, Scalar, Shape, Src,
    SystemValue, Texture, TextureAccess, TextureOp, TextureOperand, Type, VarId, Wrap,
};

/// How many channels of data a texture has before they repeat. It is a prime, so that rows differ.
const TEXELS: usize = 67;

/// Every format but depth.
pub const COLOR_FORMATS: [Format; 8] = [
    Format::R32ui,
    Format::R32i,
    Format::R32f,
    Format::Rgba32f,
    Format::Rgba32ui,
    Format::Rgba32i,
    Format::Rgba16ui,
    Format::Rgba8i,
];

#[derive(Clone, Copy)]
pub struct Sampler {
    var: VarId,
    pub(super) ty: SamplerType,
    pub(super) size: [u32; 3],
    levels: u32,
}

/// What the operands of one instruction must agree on.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub op: TextureOp,
    pub sampler: Sampler,
    projector: Option<Src>,
    /// A fetch's offset on every axis.
    shift: i32,
}

const INT: Shape = Scalar::I32.by(1);
const FLOAT: Shape = Scalar::F32.by(1);

impl Generator<'_> {
    pub fn declare_samplers(&mut self) {
        let has = |feature| self.policy.profile.has(feature);
        let dims = [
            (6, Dim::D2),
            (when(has(Feature::Textures1d), 2), Dim::D1),
            (2, Dim::D2Array),
            (2, Dim::D3),
            (when(has(Feature::Multisample), 2), Dim::D2Multisample),
            (when(has(Feature::CubeMaps), 2), Dim::Cube),
            (when(has(Feature::CubeMaps), 1), Dim::CubeArray),
            (when(has(Feature::TexelBuffers), 2), Dim::Buffer),
        ];
        let shadows = when(has(Feature::ShadowSamplers), SHADOW_SAMPLER);
        for _ in 0..when(self.policy.has(Topic::Textures), self.choose.between(1, 3)) {
            let dim = self.choose.weighted(&dims);
            let shadow = self.chance(shadows) && dim.has_levels() && dim != Dim::D3;
            let format = if shadow {
                Format::D32f
            } else if self.chance(ANY_FORMAT) && !dim.is_cube() {
                self.choose.one_of(&COLOR_FORMATS)
            } else {
                Format::Rgba32f
            };
            let levels = if dim.has_levels() { self.choose.between(1, 3) } else { 1 };
            let mut size = std::array::from_fn(|axis| match axis as u8 {
                axis if axis < dim.axes() => self.choose.one_of(&[4, 8]),
                axis if axis < dim.sizes() => self.choose.between(2, 3),
                _ => 1,
            });
            if dim.is_cube() {
                size[1] = size[0];
            }
            let ty = SamplerType { dim, scalar: format.texel().scalar, shadow };
            let var = self.declare(Mode::Uniform, Type::Sampler(ty));
            self.draw_descriptors(var);
            let wrap = self.choose.one_of(&[Wrap::Clamp, Wrap::Repeat]);
            self.bind_texture(
                var,
                Texture { format, size, levels, wrap, texels: Lanes::default() },
            );
            self.resources.samplers.push(Sampler { var, ty, size, levels });
        }
    }

    /// Fills a texture with data, and gives it to a variable.
    pub fn bind_texture(&mut self, var: VarId, mut texture: Texture) {
        let lanes = self.case.module.variables[var].texel_lanes(&texture);
        let texels = (0..TEXELS.min(lanes as usize)).map(|_| match texture.format {
            Format::D32f => {
                Scalar::F32.encode_float(f64::from(self.choose.data_pair()[0] % 9) / 8.0)
            }
            format => self.data_lane(format.channel()),
        });
        texture.texels = Lanes(texels.collect());
        self.case.data.insert(var, Input::Texture(texture));
    }

    /// Loads a sampler or image handle from its uniform, sometimes by way of a local. If an image's
    /// uniform does not declare `format`, the handle always goes through a local that does. An
    /// array of descriptors cannot be indexed in a local, so its handle never does.
    pub fn handle(&mut self, var: VarId, format: Option<Format>) -> Src {
        let variable = &self.case.module.variables[var];
        let (ty, needs_local) = (variable.ty, variable.format != format);
        let is_direct = self.context.pure || variable.descriptors.is_some();
        let uniform = self.pointer_to(var);
        let handle = self.hidden_load(uniform);
        if !needs_local && (is_direct || !self.chance(HANDLE_IN_LOCAL)) {
            return handle;
        }
        let local = self.local_variable(ty);
        self.case.module.variables[local].format = format;
        let pointer = self.pointer_to(local);
        self.store_whole(pointer, handle);
        self.hidden_load(pointer)
    }

    fn may_use(&self, op: TextureOp, sampler: SamplerType) -> bool {
        let has = |feature| self.policy.profile.has(feature);
        let filters = sampler.scalar == Scalar::F32 || has(Feature::IntegerSampling);
        op.accepts(sampler)
            && (!op.needs_derivatives() || self.may_take_derivatives())
            && match op {
                TextureOp::Txf | TextureOp::TxfMs | TextureOp::Txs => true,
                TextureOp::QueryLevels => has(Feature::QueryLevels),
                TextureOp::Lod => filters && has(Feature::QueryLod) && !self.context.pure,
                TextureOp::Tg4 => filters && has(Feature::Gather),
                _ => filters,
            }
    }

    /// Appends a texture operation. The result of `lod` is approximate, so it goes straight to an
    /// output and is not returned.
    pub fn sample(&mut self) -> Option<Src> {
        let sampler = self.choose.any_of(&self.resources.samplers)?;
        let ops = TextureOp::VARIANTS.iter().filter(|&&op| self.may_use(op, sampler.ty));
        let weight = |op| if matches!(op, TextureOp::Txs | TextureOp::QueryLevels) { 1 } else { 3 };
        let ops: SmallVec<[_; 10]> = ops.map(|&op| (weight(op), op)).collect();
        let op = self.choose.weighted(&ops);
        let output =
            if op == TextureOp::Lod { Some(self.approximate_output(Scalar::F32)?) } else { None };
        // No operand may call a function that discards, or nest further samples without end.
        let context = Context { may_discard: false, depth: self.context.depth + 2, ..self.context };
        if context.depth > Context::MOST_DEPTH + 3 {
            return None;
        }
        let (request, mut access) = self.within(context, |this| this.texture_access(op, sampler));
        if op.needs_derivatives() {
            self.require_convergence();
        }
        let ty = op.result(sampler.ty);
        if let Some(output) = output {
            let lod = self.define(ty, InstKind::Texture(access), Range::UNKNOWN, false);
            self.store_approximate(output, lod.src());
            return None;
        }
        if !access.operands.is_empty() && self.topic_chance(Topic::Repeats, REPEAT_SAMPLE) {
            // The operation is done twice, with at most one operand changed.
            let first = self.fetch(ty.into(), InstKind::Texture(access.clone()));
            self.leave_over(first);
            let changed = self.choose.below(access.operands.len());
            let role = access.operands[changed].0;
            access.operands[changed].1 =
                self.within(context, |this| this.texture_operand(request, role));
        }
        Some(self.fetch(ty.into(), InstKind::Texture(access)))
    }

    fn texture_access(&mut self, op: TextureOp, sampler: Sampler) -> (Request, TextureAccess) {
        self.choose.next_record();
        let allows = |role| op.operand(role, sampler.ty).is_some();
        let offset = allows(TextureOperand::Offset) && self.choose.flip();
        let shift = if offset { self.choose.between(0, 15) as i32 - 8 } else { 0 };
        let projector =
            (allows(TextureOperand::Projector) && self.chance(PROJECTED)).then(|| self.power(3));
        let request = Request { op, sampler, projector, shift };
        let mut operands = Vec::new();
        for &role in TextureOperand::VARIANTS {
            let wanted = match role {
                TextureOperand::Offset => offset,
                TextureOperand::Projector => projector.is_some(),
                TextureOperand::Descriptor => {
                    self.case.module.variables[sampler.var].descriptors.is_some()
                }
                _ => allows(role),
            };
            if wanted {
                operands.push((role, self.texture_operand(request, role)));
            }
        }
        (request, TextureAccess { op, sampler: self.handle(sampler.var, None), operands })
    }

    fn texture_operand(&mut self, request: Request, role: TextureOperand) -> Src {
        let Request { op, sampler, projector, shift } = request;
        let shape = op.operand(role, sampler.ty).expect("the operation takes this operand");
        let value = match (role, op) {
            (TextureOperand::Offset, TextureOp::Txf) => return self.int(shape, shift),
            (TextureOperand::Offset, _) => {
                let lanes = (0..shape.lanes).map(|_| i64::from(self.choose.between(0, 15)) - 8);
                let lanes = lanes.map(|lane| Scalar::I32.encode_int(lane)).collect();
                return self.constant(shape.into(), lanes);
            }
            (TextureOperand::Component, _) => {
                let component = self.choose.between(0, 3);
                return self.int(shape, component);
            }
            (TextureOperand::Descriptor, _) => {
                let index = self.descriptor_index(sampler.var, op.needs_derivatives());
                return index.expect("only an array is indexed");
            }
            (TextureOperand::Projector, _) => projector.expect("the request has a projector"),
            (TextureOperand::Coord, _) if sampler.ty.dim.is_cube() => {
                self.choose.next_record();
                self.cube_coordinate(request)
            }
            (TextureOperand::Coord, _) => {
                self.choose.next_record();
                let lanes = (0..shape.lanes).map(|axis| self.coordinate(request, axis));
                let lanes: SmallVec<[Src; 4]> = lanes.collect();
                self.vector(&lanes)
            }
            (TextureOperand::Comparator, _) => {
                // Texels are eighths, so an odd number of sixteenths equals none of them.
                let eighths = self.whole_float(8);
                let between = self.with_float(Op::Fadd, eighths, 0.5);
                let depth = self.with_float(Op::Fmul, between, 0.125);
                projector.map_or(depth, |projector| self.simple_op(Op::Fmul, &[depth, projector]))
            }
            (TextureOperand::Bias, _) if self.chance(ZERO_BIAS) => self.float(FLOAT, 0.0),
            (TextureOperand::Bias, _) => {
                let natural = self.whole_float(4);
                self.with_float(Op::Fsub, natural, 1.0)
            }
            (TextureOperand::Lod, TextureOp::Txl) => self.whole_float(4),
            (TextureOperand::Lod, _) => self.number_below(INT, sampler.levels),
            (TextureOperand::Sample, _) => self.number_below(INT, Texture::SAMPLES),
            (TextureOperand::Ddx | TextureOperand::Ddy, _) => {
                let axis = usize::from(role == TextureOperand::Ddy) % usize::from(shape.lanes);
                let mut lanes = [self.float(FLOAT, 0.0); 3];
                let texels = self.power(3);
                lanes[axis] =
                    self.with_float(Op::Fmul, texels, 0.75 / f64::from(sampler.size[axis]));
                self.vector(&lanes[..shape.lanes.into()])
            }
        };
        self.maybe_through_temporary(value)
    }

    /// A whole `f32` in `0..count`.
    pub(super) fn whole_float(&mut self, count: u32) -> Src {
        let whole = self.texel_index(count);
        self.op(Op::Convert, FLOAT, &[whole])
    }

    /// An `i32` in `0..count`, which mostly is not a literal.
    pub fn texel_index(&mut self, count: u32) -> Src {
        if self.choose.flip() {
            self.computed_below(INT, count)
        } else {
            self.number_below(INT, count)
        }
    }

    /// One of the first `count` powers of two, as an `f32`.
    pub(super) fn power(&mut self, count: u32) -> Src {
        let exponent = self.number_below(Scalar::U32.by(1), count);
        let one = self.int(INT, 1);
        let power = self.op(Op::Ishl, INT, &[one, exponent]);
        self.op(Op::Convert, FLOAT, &[power])
    }

    fn coordinate(&mut self, request: Request, axis: u8) -> Src {
        let Request { op, sampler, projector, shift } = request;
        let (size, is_layer) = (sampler.size[usize::from(axis)], axis >= sampler.ty.dim.axes());
        let texels = match op {
            TextureOp::Txf | TextureOp::TxfMs if is_layer => return self.texel_index(size),
            TextureOp::Txf | TextureOp::TxfMs => {
                let index = self.texel_index(size >> (sampler.levels - 1));
                return if shift == 0 { index } else { self.with_int(Op::Isub, index, shift) };
            }
            _ if is_layer => return self.whole_float(size),
            _ if op.needs_derivatives() => self.quad_position(axis, 2),
            _ => {
                // A gather samples at a texel's corner. Any other operation samples at the centre of a
                // texel of level 0, which is well inside a texel of each other level too.
                let whole = self.whole_float(2 * size);
                let within = if op == TextureOp::Tg4 { 0.0 } else { 0.5 };
                self.with_float(Op::Fadd, whole, within - 2.0)
            }
        };
        let coordinate = self.with_float(Op::Fmul, texels, 1.0 / f64::from(size));
        projector.map_or(coordinate, |projector| self.simple_op(Op::Fmul, &[coordinate, projector]))
    }

    /// A position in texels that differs by 3/4, 3/2 or 3 between neighbouring pixels of a quad.
    /// Such a step leaves no doubt about the mip level, and both pixels' positions are well inside a
    /// texel of every level. They are in one of the first `blocks` runs of four texels.
    pub(super) fn quad_position(&mut self, axis: u8, blocks: u32) -> Src {
        let block = self.uniformly(|this| this.whole_float(blocks));
        let block = self.with_float(Op::Fmul, block, 4.0);
        let first = self.with_float(Op::Fadd, block, 11.0 / 16.0);
        if axis > 1 {
            return first;
        }
        let pixel = self.load_system_value(SystemValue::FragCoord, self.case.launch[0]);
        let pixel = self.op(Op::Convert, INT, &[pixel.lane(axis)]);
        let odd = self.with_int(Op::Iand, pixel, 1);
        let odd = self.op(Op::Convert, FLOAT, &[odd]);
        let step = self.choose.one_of(&[0.75, 1.5, 3.0]);
        let step = self.with_float(Op::Fmul, odd, step);
        self.simple_op(Op::Fadd, &[first, step])
    }
}
