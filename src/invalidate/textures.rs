//! Breaks the rules on texture and image instructions.

use strum::VariantArray;

use super::{Breaker, Row, Stages::All};
use crate::ir::{
    Defs, Dim, Format, ImageAccess, ImageOp, ImageType, Input, Inst, InstKind, Lanes, Mode,
    SamplerType, Scalar, Src, Texture, TextureAccess, TextureOp, TextureOperand, Type, VarId, Wrap,
};

pub(super) const ROWS: &[Row] = &[
    ("texture-sampler", All, texture_sampler),
    ("texture-operands", All, texture_operands),
    ("texture-literal", All, texture_literal),
    ("texture-result", All, texture_result),
    ("image-operands", All, image_operands),
    ("image-format", All, image_format),
];

const TEXELS: [Scalar; 3] = [Scalar::F32, Scalar::I32, Scalar::U32];

fn sampler_types() -> impl Iterator<Item = SamplerType> {
    let plain = Dim::VARIANTS.iter().flat_map(|&dim| TEXELS.map(|scalar| (dim, scalar, false)));
    let shadow = Dim::VARIANTS.iter().map(|&dim| (dim, Scalar::F32, true));
    let all = plain.chain(shadow).map(|(dim, scalar, shadow)| SamplerType { dim, scalar, shadow });
    all.filter(|ty| ty.is_valid())
}

/// The formats that suit a sampler or image type.
pub(super) fn formats(ty: Type) -> impl Iterator<Item = Format> {
    Format::VARIANTS.iter().copied().filter(move |&format| {
        let (scalar, depth) = (format.texel().scalar, format == Format::D32f);
        match ty {
            Type::Sampler(sampler) => sampler.scalar == scalar && sampler.shadow == depth,
            Type::Image(image) => image.scalar == scalar && !depth,
            _ => false,
        }
    })
}

impl Breaker<'_, '_> {
    fn image_type(&mut self) -> ImageType {
        let dim = self.pick([Dim::D2, Dim::D1, Dim::D2Array, Dim::D3, Dim::Buffer]);
        ImageType { dim, scalar: self.pick(TEXELS) }
    }

    pub fn handle_type(&mut self) -> Type {
        if self.flip() {
            Type::Image(self.image_type())
        } else {
            Type::Sampler(self.pick(sampler_types()))
        }
    }

    /// Declares a sampler or image, with a texture if it is a uniform.
    pub fn declare_handle(&mut self, mode: Mode, ty: Type) -> VarId {
        let format = self.pick(formats(ty));
        self.declare_with_format(mode, ty, format)
    }

    fn declare_with_format(&mut self, mode: Mode, ty: Type, format: Format) -> VarId {
        let id = self.declare(mode, ty);
        self.variable(id).format = matches!(ty, Type::Image(_)).then_some(format);
        if mode == Mode::Uniform {
            let (wrap, texels) = (Wrap::Clamp, Lanes::default());
            let texture = Texture { format, size: [1; 3], levels: 1, wrap, texels };
            self.case.data.insert(id, Input::Texture(texture));
        }
        id
    }

    fn load_variable(&mut self, id: VarId) -> Src {
        let pointer = self.pointer_to(id);
        self.load(pointer).src()
    }

    /// The handle of a new uniform.
    fn new_handle(&mut self, ty: Type) -> Src {
        let id = self.declare_handle(Mode::Uniform, ty);
        self.load_variable(id)
    }

    pub fn add_texture(&mut self, op: TextureOp) {
        let ty = self.pick(sampler_types().filter(|&ty| op.accepts(ty)));
        self.add_texture_of(op, ty);
    }

    fn add_texture_of(&mut self, op: TextureOp, ty: SamplerType) {
        let sampler = self.new_handle(Type::Sampler(ty));
        let roles = TextureOperand::VARIANTS.iter().filter(|role| !role.is_optional());
        let operands =
            roles.filter_map(|&role| Some((role, self.zero(op.operand(role, ty)?).src())));
        let access = TextureAccess { op, sampler, operands: operands.collect() };
        self.value(op.result(ty), InstKind::Texture(access));
    }

    /// A store to a new image, or an atomic on one.
    pub fn add_image_write(&mut self) {
        let (scalar, format) =
            self.pick([(Scalar::U32, Format::R32ui), (Scalar::I32, Format::R32i)]);
        let ty = ImageType { scalar, ..self.image_type() };
        let atomic = self.flip();
        self.write_image(ty, format, atomic);
    }

    fn write_image(&mut self, ty: ImageType, format: Format, atomic: bool) {
        let id = self.declare_with_format(Mode::Uniform, Type::Image(ty), format);
        let image = self.load_variable(id);
        let coord = self.zero(Scalar::I32.by(ty.dim.coordinates())).src();
        let op = if atomic {
            let (op, value, comparand) = self.atomic_parts(ty.scalar);
            ImageOp::Atomic { op, coord, value, comparand }
        } else {
            ImageOp::Store { coord, texel: self.zero(ty.scalar.by(4)).src() }
        };
        self.effect(InstKind::Image(ImageAccess { op, image, descriptor: None, format }));
    }

    /// Reads a texel or the size of a new image, and gives its variable.
    fn add_image_read(&mut self) -> VarId {
        let ty = self.image_type();
        let id = self.declare_handle(Mode::Uniform, Type::Image(ty));
        let (image, format) = (self.load_variable(id), self.texture(id).format);
        let position = Scalar::I32.by(ty.dim.coordinates());
        let (op, result) = if self.flip() {
            (ImageOp::Size, position)
        } else {
            (ImageOp::Load { coord: self.zero(position).src() }, ty.scalar.by(4))
        };
        self.value(result, InstKind::Image(ImageAccess { op, image, descriptor: None, format }));
        id
    }
}

/// Goes to a texture instruction that is `wanted`, and gives it with its sampler's type.
fn seek_access(
    b: &mut Breaker,
    wanted: impl Fn(TextureOp, SamplerType) -> bool,
) -> (TextureAccess, SamplerType) {
    b.seek(
        |inst: &Inst, defs: &Defs| {
            matches!(&inst.kind, InstKind::Texture(access)
                if matches!(defs.src_type(access.sampler).data(), Some(Type::Sampler(ty)) if wanted(access.op, ty)))
        },
        |b| {
            let is_fragment = b.is_fragment();
            let ops =
                TextureOp::VARIANTS.iter().filter(|op| is_fragment || !op.needs_derivatives());
            let pairs = ops.flat_map(|&op| sampler_types().map(move |ty| (op, ty)));
            let (op, ty) = b.pick(pairs.filter(|&(op, ty)| op.accepts(ty) && wanted(op, ty)));
            b.add_texture_of(op, ty);
        },
    );
    let InstKind::Texture(access) = b.inst().kind.clone() else {
        unreachable!("a texture instruction was sought")
    };
    match b.type_of(access.sampler).data() {
        Some(Type::Sampler(sampler)) => (access, sampler),
        _ => unreachable!("a valid texture instruction reads a sampler"),
    }
}

fn texture_sampler(b: &mut Breaker) {
    // `txs` applies to every sampler.
    let (TextureAccess { op, .. }, _) = seek_access(b, |op, _| op != TextureOp::Txs);
    let ty = match b.below(4) {
        0 => return b.retype_operand(0),
        1 => Type::Image(b.image_type()),
        _ => Type::Sampler(b.pick(sampler_types().filter(|&ty| !op.accepts(ty)))),
    };
    let handle = b.new_handle(ty);
    b.set_operand(0, handle);
}

fn texture_operands(b: &mut Breaker) {
    let is_query = |op| matches!(op, TextureOp::Txs | TextureOp::QueryLevels);
    let way = b.below(5);
    let (mut access, sampler) = seek_access(b, |op, _| way == 0 || !is_query(op));
    let (op, count) = (access.op, access.operands.len());
    match way {
        0 => {
            let roles = TextureOperand::VARIANTS.iter();
            let role = *b.pick(roles.filter(|&&role| op.operand(role, sampler).is_none()));
            access.operands.push((role, b.zero(Scalar::F32).src()));
        }
        1 => access.operands.push(access.operands[b.below(count)]),
        2 => {
            // The new uniform is no array.
            access.sampler = b.new_handle(Type::Sampler(sampler));
            access.operands.retain(|&(role, _)| role != TextureOperand::Descriptor);
            access.operands.push((TextureOperand::Descriptor, b.zero(Scalar::I32).src()));
        }
        3 => {
            let needed = (0..count).filter(|&index| !access.operands[index].0.is_optional());
            access.operands.remove(b.pick(needed));
        }
        _ => {
            let index = b.pick(1..=count);
            return b.retype_operand(index);
        }
    }
    b.inst().kind = InstKind::Texture(access);
}

fn texture_literal(b: &mut Breaker) {
    let has_offset = |op: TextureOp, ty| op.operand(TextureOperand::Offset, ty).is_some();
    let gathers = b.flip();
    let (mut access, sampler) =
        seek_access(b, |op, ty| has_offset(op, ty) && (!gathers || op == TextureOp::Tg4));
    let (role, outside) = if gathers && !sampler.shadow {
        (TextureOperand::Component, [4, -1])
    } else {
        (TextureOperand::Offset, [8, -9])
    };
    let shape = access.op.operand(role, sampler).expect("the operation takes this operand");
    let value = if b.flip() {
        let zero = b.zero(shape);
        b.mov(zero)
    } else {
        let mut lanes = vec![0; shape.lanes.into()];
        lanes[b.below(shape.lanes.into())] = Scalar::I32.encode_int(b.pick(outside));
        b.build(|builder| builder.constant(shape, &lanes))
    };
    access.operands.retain(|&(other, _)| other != role);
    access.operands.push((role, value.src()));
    b.inst().kind = InstKind::Texture(access);
}

fn texture_result(b: &mut Breaker) {
    seek_access(b, |_, _| true);
    b.retype_result();
}

fn image_operands(b: &mut Breaker) {
    // An atomic's value and comparand are left alone, because another rule covers them.
    let atomic = |inst: &Inst| {
        matches!(inst.kind, InstKind::Image(ImageAccess { op: ImageOp::Atomic { .. }, .. }))
    };
    let is_image = |inst: &Inst, _: &Defs| matches!(inst.kind, InstKind::Image(_));
    b.seek(is_image, |b| {
        if b.is_compute() && b.flip() { b.add_image_write() } else { _ = b.add_image_read() }
    });
    if atomic(b.inst()) {
        let index = b.below(2);
        b.retype_operand(index);
    } else if b.inst().dest.is_some() && b.flip() {
        b.retype_result();
    } else {
        b.retype_any_operand();
    }
}

fn image_format(b: &mut Breaker) {
    let image = b.image_type();
    let ty = Type::Image(image);
    let own = b.pick(formats(ty));
    let rival = b.pick(formats(ty).filter(|&format| format != own));
    match b.below(7) {
        0 => {
            b.seek_kind(|kind| matches!(kind, InstKind::Image(_)), Breaker::add_image_read);
            let InstKind::Image(access) = b.inst().kind else {
                unreachable!("an image was sought")
            };
            let format = *b.pick(Format::VARIANTS.iter().filter(|&&other| other != access.format));
            b.inst().kind = InstKind::Image(ImageAccess { format, ..access });
        }
        1 => {
            let id = b.add_image_read();
            b.variable(id).format = None;
        }
        2 => _ = b.declare(Mode::FunctionTemp, ty),
        3 => {
            let unsuited =
                Format::VARIANTS.iter().filter(|&&format| formats(ty).all(|f| f != format));
            let format = *b.pick(unsuited);
            b.declare_with_format(Mode::FunctionTemp, ty, format);
        }
        4 => {
            let id = b.declare_with_format(Mode::Uniform, ty, own);
            b.texture(id).format = rival;
        }
        5 if b.is_compute() => {
            let format = b.pick(formats(ty).filter(|f| !matches!(f, Format::R32ui | Format::R32i)));
            b.write_image(image, format, true);
        }
        _ => copy_across_formats(b, ty, own, rival),
    }
}

fn copy_across_formats(b: &mut Breaker, ty: Type, own: Format, rival: Format) {
    let source = b.declare_with_format(Mode::Uniform, ty, own);
    if b.flip() {
        // With no format on the uniform, the validator must take it from the texture.
        b.variable(source).format = None;
    }
    let local = b.declare_with_format(Mode::FunctionTemp, ty, rival);
    let (to, from) = (b.pointer_to(local), b.pointer_to(source));
    if b.flip() {
        b.effect(InstKind::Copy { to: to.src(), from: from.src() });
    } else {
        let handle = b.load(from).src();
        b.build(|builder| builder.store(to, handle));
    }
}
