//! Texture and image instructions.

use rspirv::dr::Operand;
use rspirv::spirv::{Capability, ImageOperands, Op, StorageClass};

use super::descriptors::Handle;
use super::function::FunctionWriter;
use super::memory::AccessChain;
use super::writer::{Id, ids, operands};
use crate::ir::{
    Dim, ImageAccess, ImageOp, Scalar, TextureAccess, TextureOp, TextureOperand as Role, Type,
};

/// The optional operands, in the order of their bits.
const OPTIONAL: [(Role, ImageOperands); 6] = [
    (Role::Bias, ImageOperands::BIAS),
    (Role::Lod, ImageOperands::LOD),
    (Role::Ddx, ImageOperands::GRAD),
    (Role::Ddy, ImageOperands::GRAD),
    (Role::Offset, ImageOperands::CONST_OFFSET),
    (Role::Sample, ImageOperands::SAMPLE),
];

impl FunctionWriter<'_, '_> {
    /// A texture on its own or combined with its sampler, whichever way it is declared.
    fn texture_handle(&mut self, access: &TextureAccess, takes_image: bool) -> Id {
        let Some(Type::Sampler(ty)) = self.defs.src_type(access.sampler).data() else {
            unreachable!("a texture instruction takes a sampler");
        };
        let handle = self.handle(access.sampler, access.operand(Role::Descriptor));
        let made = match (self.globals.samplers.get(&handle.var), takes_image) {
            _ if ty.dim == Dim::Buffer => return handle.value,
            (None, false) | (Some(_), true) => return handle.value,
            (None, true) => {
                let image = self.writer.sampled_image(ty);
                self.typed(Op::Image, image, operands![handle.value])
            }
            (Some(&sampler), false) => {
                let sampler_type = self.writer.intern(Op::TypeSampler, None, operands![]);
                let sampler = self.typed(Op::Load, sampler_type, operands![sampler]);
                self.op(Op::SampledImage, Type::Sampler(ty), operands![handle.value, sampler])
            }
        };
        self.mark(made, handle.is_non_uniform)
    }

    pub fn texture(&mut self, access: &TextureAccess, ty: Type) -> Id {
        let op = texture_opcode(access);
        let takes_image = matches!(
            op,
            Op::ImageFetch | Op::ImageQuerySize | Op::ImageQuerySizeLod | Op::ImageQueryLevels
        );
        let handle = self.texture_handle(access, takes_image);
        if matches!(access.op, TextureOp::Txs | TextureOp::Lod | TextureOp::QueryLevels) {
            self.writer.require(Capability::ImageQuery);
        }
        let mut operands = operands![handle];
        operands.extend(ids(self.coordinate(access)));
        operands.extend(ids(self.operand(access, Role::Comparator)));
        operands.extend(ids(self.operand(access, Role::Component)));
        match access.op {
            TextureOp::Txs => operands.extend(ids(self.operand(access, Role::Lod))),
            _ => operands.extend(self.optional_operands(access)),
        }
        self.op(op, ty, operands)
    }

    fn operand(&mut self, access: &TextureAccess, role: Role) -> Option<Id> {
        let src = access.operand(role)?;
        // An offset or component must be a constant instruction, so a swizzle is applied here.
        Some(match self.defs.constant(self.function, src) {
            Some(lanes) => self.writer.constant(self.shape(src), &lanes),
            None => self.src(src),
        })
    }

    /// The coordinate, with the projector as one more lane.
    fn coordinate(&mut self, access: &TextureAccess) -> Option<Id> {
        let lanes = self.shape(access.operand(Role::Coord)?).lanes;
        let coordinate = self.operand(access, Role::Coord)?;
        Some(self.operand(access, Role::Projector).map_or(coordinate, |projector| {
            self.op(
                Op::CompositeConstruct,
                Scalar::F32.by(lanes + 1),
                operands![coordinate, projector],
            )
        }))
    }

    fn optional_operands(&mut self, access: &TextureAccess) -> Vec<Operand> {
        let mut present = ImageOperands::empty();
        let mut operands = Vec::new();
        for (role, bit) in OPTIONAL {
            if let Some(id) = self.operand(access, role) {
                present |= bit;
                operands.push(id.into());
            }
        }
        if !present.is_empty() {
            operands.insert(0, present.into());
        }
        operands
    }

    /// Emits an image instruction and gives its result. A store gives the null id, 0.
    pub fn image(&mut self, ImageAccess { op, image, descriptor, .. }: ImageAccess) -> Id {
        let Some(Type::Image(ty)) = self.defs.src_type(image).data() else {
            unreachable!("an image instruction takes an image");
        };
        let Handle { pointer: variable, value: image, is_non_uniform, .. } =
            self.handle(image, descriptor);
        match op {
            ImageOp::Load { coord } => {
                let operands = operands![image, self.src(coord)];
                self.op(Op::ImageRead, ty.scalar.by(4), operands)
            }
            ImageOp::Store { coord, texel } => {
                let operands = operands![image, self.src(coord), self.src(texel)];
                self.effect(Op::ImageWrite, operands);
                Id::default()
            }
            ImageOp::Atomic { op, coord, value, comparand } => {
                let pointer = self.writer.pointer_to(StorageClass::Image, ty.scalar.into(), None);
                let operands = operands![variable, self.src(coord), self.writer.index(0)];
                let texel = self.typed(Op::ImageTexelPointer, pointer, operands);
                let texel = self.mark(texel, is_non_uniform);
                let chain = AccessChain::new(texel, StorageClass::Image, ty.scalar.into());
                self.atomic(op, &chain, value, comparand)
            }
            ImageOp::Size => {
                self.writer.require(Capability::ImageQuery);
                self.op(Op::ImageQuerySize, Scalar::I32.by(ty.dim.coordinates()), operands![image])
            }
        }
    }
}

fn texture_opcode(access: &TextureAccess) -> Op {
    let has = |role| access.operand(role).is_some();
    let [implicit, explicit] = match (has(Role::Projector), has(Role::Comparator)) {
        (false, false) => [Op::ImageSampleImplicitLod, Op::ImageSampleExplicitLod],
        (false, true) => [Op::ImageSampleDrefImplicitLod, Op::ImageSampleDrefExplicitLod],
        (true, false) => [Op::ImageSampleProjImplicitLod, Op::ImageSampleProjExplicitLod],
        (true, true) => [Op::ImageSampleProjDrefImplicitLod, Op::ImageSampleProjDrefExplicitLod],
    };
    match access.op {
        TextureOp::Tex | TextureOp::Txb => implicit,
        TextureOp::Txl | TextureOp::Txd => explicit,
        TextureOp::Txf | TextureOp::TxfMs => Op::ImageFetch,
        TextureOp::Txs if has(Role::Lod) => Op::ImageQuerySizeLod,
        TextureOp::Txs => Op::ImageQuerySize,
        TextureOp::Lod => Op::ImageQueryLod,
        TextureOp::Tg4 if has(Role::Comparator) => Op::ImageDrefGather,
        TextureOp::Tg4 => Op::ImageGather,
        TextureOp::QueryLevels => Op::ImageQueryLevels,
    }
}
