//! Texture and image instructions.

use std::ops::RangeInclusive;

use strum::VariantArray;

use super::Rule;
use super::body::Body;
use crate::ir::{
    Deref, Format, ImageAccess, ImageOp, Input, InstKind, SamplerType, Scalar, Src, TextureAccess,
    TextureOperand, Type, Value, VarId,
};

impl Body<'_> {
    pub fn check_texture(&self, access: &TextureAccess, dest: Option<&Value>) -> Option<()> {
        let (cx, op) = (self.cx, access.op);
        if op.needs_derivatives() {
            self.check_in_fragment("derivatives to choose a level by");
        }
        let ty = *self.type_of(access.sampler)?;
        let sampler = match ty.data() {
            Some(Type::Sampler(sampler)) if op.accepts(sampler) => sampler,
            _ => return fail!(cx, TextureSampler, "`{op}` does not apply to {}", cx.show(ty)),
        };
        self.check_texture_operands(access, sampler);
        self.expect_result(Rule::TextureResult, dest, op.result(sampler))
    }

    fn check_texture_operands(&self, access: &TextureAccess, sampler: SamplerType) {
        let (cx, op) = (self.cx, access.op);
        let mut given = [false; TextureOperand::VARIANTS.len()];
        for &(role, src) in &access.operands {
            let repeated = std::mem::replace(&mut given[role as usize], true);
            require!(cx, !repeated, TextureOperands, "`{role}` is given twice");
            self.check_texture_operand(access, sampler, role, src);
        }
        for (&role, given) in TextureOperand::VARIANTS.iter().zip(given) {
            let satisfied = given || role.is_optional() || op.operand(role, sampler).is_none();
            require!(cx, satisfied, TextureOperands, "`{op}` needs `{role}`");
        }
    }

    fn check_texture_operand(
        &self,
        &TextureAccess { op, sampler: handle, .. }: &TextureAccess,
        sampler: SamplerType,
        role: TextureOperand,
        src: Src,
    ) -> Option<()> {
        let Some(shape) = op.operand(role, sampler) else {
            let sampler = self.cx.show(Type::Sampler(sampler));
            return fail!(self.cx, TextureOperands, "`{op}` of {sampler} takes no `{role}`");
        };
        self.expect(Rule::TextureOperands, role, src, shape)?;
        match role {
            TextureOperand::Offset => self.check_literal(role, src, -8..=7),
            TextureOperand::Component => self.check_literal(role, src, 0..=3),
            TextureOperand::Descriptor => self.check_is_array(Rule::TextureOperands, handle),
            _ => Some(()),
        }
    }

    /// Checks that a handle was loaded from an array of descriptors.
    fn check_is_array(&self, rule: Rule, handle: Src) -> Option<()> {
        let var = self.handle_variable(self.loaded_from(handle)?)?;
        if self.cx.module.variables[var].descriptors.is_some() {
            return Some(());
        }
        let name = self.cx.variable_name(var);
        self.cx.report(rule, None, format_args!("{name} has no `descriptors` to choose from"));
        None
    }

    /// Checks that an `i32` operand comes from `const`, and that the lanes it reads are in range.
    fn check_literal(
        &self,
        role: TextureOperand,
        src: Src,
        range: RangeInclusive<i64>,
    ) -> Option<()> {
        let InstKind::Const(lanes) = self.definition(src)? else {
            return fail!(self.cx, TextureLiteral, "the {role} does not come from `const`");
        };
        let is_read = |lane| src.swizzle().is_none_or(|swizzle| swizzle.lanes().any(|l| l == lane));
        let read = (0..4).zip(lanes).filter(|&(lane, _)| is_read(lane));
        let mut values = read.map(|(_, &bits)| Scalar::I32.sign_extend(bits));
        let outside = values.find(|value| !range.contains(value))?;
        let (least, most) = range.into_inner();
        fail!(self.cx, TextureLiteral, "the {role} {outside} is not from {least} to {most}")
    }

    pub fn check_image(&self, access: ImageAccess, dest: Option<&Value>) -> Option<()> {
        let (cx, rule) = (self.cx, Rule::ImageOperands);
        let ty = *self.type_of(access.image)?;
        let Some(Type::Image(image)) = ty.data() else {
            return fail!(cx, ImageOperands, "the handle is {}, not an image", cx.show(ty));
        };
        let format = self.check_access_format(access);
        if let Some(index) = access.descriptor {
            self.expect(rule, "descriptor", index, Scalar::I32);
            self.check_is_array(rule, access.image);
        }
        let (position, texel) = (Scalar::I32.by(image.dim.coordinates()), image.scalar.by(4));
        match access.op {
            ImageOp::Size => self.expect_result(rule, dest, position),
            ImageOp::Load { coord } => {
                self.expect(rule, "coordinate", coord, position);
                self.expect_result(rule, dest, texel)
            }
            ImageOp::Store { coord, texel: value } => {
                self.check_stage_writes("an image");
                self.expect(rule, "coordinate", coord, position);
                self.expect(rule, "texel", value, texel)
            }
            ImageOp::Atomic { op, coord, value, comparand } => {
                self.check_stage_writes("an image");
                self.expect(rule, "coordinate", coord, position);
                let format = format?;
                let is_word = matches!(format, Format::R32ui | Format::R32i);
                require!(cx, is_word, ImageFormat, "an atomic cannot update `{format}`")?;
                self.check_atomic_operands(op, image.scalar, value, comparand, dest)
            }
        }
    }

    /// Checks that an image instruction has the format of its handle's variable, and gives the
    /// format.
    fn check_access_format(&self, access: ImageAccess) -> Option<Format> {
        let (cx, format) = (self.cx, access.format);
        let var = self.handle_variable(self.loaded_from(access.image)?)?;
        let name = || cx.variable_name(var);
        match cx.module.variables[var].format {
            Some(own) if own == format => Some(format),
            Some(own) => {
                fail!(cx, ImageFormat, "the format is `{format}`, but {} is `{own}`", name())
            }
            None => fail!(cx, ImageFormat, "the format is `{format}`, but {} has none", name()),
        }
    }

    /// Checks that the image behind the pointer `from` has the format of the local behind `to`.
    ///
    /// An instruction's format must be that of its variable, and each copy keeps the format. So an
    /// instruction always has the format of the texture that it ends up using.
    pub fn check_image_copy(&self, to: Src, from: Src) -> Option<()> {
        let (cx, variables) = (self.cx, &self.cx.module.variables);
        let (to, from) = (self.handle_variable(to)?, self.handle_variable(from)?);
        let held = variables[from].format.or_else(|| match cx.case?.data.get(&from)? {
            Input::Texture(texture) => Some(texture.format),
            Input::Lanes(_) => None,
        })?;
        let own = variables[to].format?;
        let (from, to) = (|| cx.variable_name(from), || cx.variable_name(to));
        require!(cx, held == own, ImageFormat, "{} is `{held}`, but {} is `{own}`", from(), to())
    }

    /// The pointer that a handle was loaded through.
    pub fn loaded_from(&self, handle: Src) -> Option<Src> {
        match *self.definition(handle)? {
            InstKind::Load { pointer } => Some(pointer),
            _ => None,
        }
    }

    /// The variable behind a pointer to a handle.
    fn handle_variable(&self, pointer: Src) -> Option<VarId> {
        match *self.definition(pointer)? {
            InstKind::Deref(Deref::Var(var)) => self.owners[var].map(|_| var),
            _ => None,
        }
    }
}
