//! Samplers, images and derivatives, in GLSL.

use super::Glsl;
use crate::emit::source::print::Writer;
use crate::emit::source::subgroups;
use crate::emit::source::tree::{Expr, ExprId, Kind};
use crate::ir::TextureOperand::{
    Bias, Comparator, Component, Coord, Ddx, Ddy, Lod, Offset, Projector, Sample,
};
use crate::ir::{Axis, Dim, Scalar, TextureOp, Type, VarId};

pub fn handle_type(w: &mut Writer<Glsl>, ty: Type) {
    let (kind, dim, scalar, shadow) = match ty {
        Type::Sampler(ty) => ("sampler", ty.dim, ty.scalar, ty.shadow),
        Type::Image(ty) => ("image", ty.dim, ty.scalar, false),
        _ => unreachable!("it is a handle"),
    };
    w.put(prefix(scalar)).put(kind).dim(dim).put(if shadow { "Shadow" } else { "" });
}

/// How the name of a handle's type starts, for texels of this type.
pub fn prefix(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::I32 => "i",
        Scalar::U32 => "u",
        _ => "",
    }
}

/// Whether `expr` samples a shadow array with a bias or a level, which needs an extension.
pub fn needs_shadow_lod(w: &Writer<Glsl>, expr: &Expr) -> bool {
    matches!(expr.kind, Kind::Texture(TextureOp::Txb | TextureOp::Txl, var, _)
        if w.sampler(var).shadow && w.sampler(var).dim == Dim::D2Array)
}

/// An image and a coordinate, as two arguments.
pub fn texel(w: &mut Writer<Glsl>, place: ExprId) {
    let place = w.at(place);
    let Kind::Texel(image) = place.kind else { unreachable!("GLSL has no atomic words") };
    w.handle(image, place).form(", $0", place);
}

pub fn access(w: &mut Writer<Glsl>, expr: &Expr) {
    if let Kind::Texture(op, sampler, _) = expr.kind {
        return texture(w, op, sampler, expr);
    }
    match expr.kind {
        Kind::Subgroup(op, scan) => w.form(&subgroups::glsl(op, scan), expr),
        Kind::Derivative(Axis::X) => w.form("dFdxFine($0)", expr),
        Kind::Derivative(Axis::Y) => w.form("dFdyFine($0)", expr),
        Kind::Texel(image) => w.put("imageLoad(").handle(image, expr).form(", $0)", expr),
        Kind::ArrayLength(array) => w.put("uint(").var(array).put(".length())"),
        Kind::ImageSize(image) => w.put("imageSize(").handle(image, expr).put(")"),
        _ => unreachable!("GLSL has no atomic words"),
    };
}

fn texture(w: &mut Writer<Glsl>, op: TextureOp, sampler: VarId, expr: &Expr) {
    let has = |role, text| if expr.operand(role).is_some() { text } else { "" };
    let (family, variant) = match op {
        TextureOp::Tex | TextureOp::Txb => ("texture", ""),
        TextureOp::Txl => ("texture", "Lod"),
        TextureOp::Txd => ("texture", "Grad"),
        TextureOp::Txf | TextureOp::TxfMs => ("texel", "Fetch"),
        TextureOp::Txs => ("texture", "Size"),
        TextureOp::Lod => ("texture", "QueryLod"),
        TextureOp::Tg4 => ("texture", "Gather"),
        TextureOp::QueryLevels => ("texture", "QueryLevels"),
    };
    w.put(family).put(has(Projector, "Proj")).put(variant).put(has(Offset, "Offset"));
    w.put(if super::vulkan::is_separate(w, sampler) { "(combined_" } else { "(" })
        .handle(sampler, expr);
    let [coord, comparator, projector] = [Coord, Comparator, Projector].map(|r| expr.operand(r));
    // A gather's comparator is an argument of its own, and so is one that no lane is left for.
    let is_apart = op == TextureOp::Tg4 || w.sampler(sampler).dim == Dim::CubeArray;
    match coord {
        Some(coord) if !is_apart && comparator.or(projector).is_some() => {
            // GLSL puts the comparator in the third lane or later, even for a 1D texture.
            let own = w.at(coord).shape().lanes;
            let padded = comparator.is_some() && own == 1;
            let extra = [padded, comparator.is_some(), projector.is_some()].map(u8::from);
            w.put(", ").ty(Scalar::F32.by(own + extra.iter().sum::<u8>())).put("(").argument(coord);
            w.put(if padded { ", 0.0" } else { "" })
                .more_arguments([comparator, projector])
                .put(")")
        }
        _ => w.more_arguments([coord, comparator]),
    };
    let rest = [Lod, Sample, Ddx, Ddy, Offset, Bias, Component];
    w.more_arguments(rest.map(|role| expr.operand(role))).put(")");
}
