//! Samplers, images and derivatives, in WGSL.

use super::Wgsl;
use crate::emit::Interface;
use crate::emit::source::print::{Level, Writer};
use crate::emit::source::subgroups;
use crate::emit::source::tree::{Expr, ExprId, Kind};
use crate::ir::TextureOperand::{
    Bias, Comparator, Component, Coord, Ddx, Ddy, Lod, Offset, Sample,
};
use crate::ir::{Axis, Dim, Format, SamplerType, Scalar, Stage, TextureOp, Type, VarId};

pub fn samples(op: TextureOp, sampler: SamplerType) -> bool {
    let filters = sampler.scalar == Scalar::F32 && sampler.dim != Dim::D1;
    match op {
        TextureOp::Tex => filters,
        TextureOp::Txb | TextureOp::Txl | TextureOp::Txd => filters && !sampler.shadow,
        TextureOp::Lod => false,
        _ => true,
    }
}

fn is_depth(sampler: SamplerType) -> bool {
    sampler.shadow && sampler.dim != Dim::D1
}

/// Finishes the declaration of a sampler or image, after the caller has written `var`.
pub fn declare(w: &mut Writer<Wgsl>, var: VarId, binding: usize) {
    w.var(var).put(": texture_");
    let variable = w.variable(var);
    if let (Type::Image(image), Some(format)) = (variable.ty, variable.format) {
        let writes = matches!(w.program.module.stage, Stage::Compute { .. });
        w.put("storage_").show(image.dim).put("<").put(format_name(format));
        w.put(if writes { ", read_write>;" } else { ", read>;" });
        return;
    }
    let sampler = w.sampler(var);
    match sampler.dim {
        Dim::D2Multisample => {
            w.put("multisampled_2d<").ty(sampler.scalar).put(">;");
            return;
        }
        dim if is_depth(sampler) => w.put("depth_").show(dim).put(";"),
        dim => w.show(dim).put("<").ty(sampler.scalar).put(">;"),
    };
    w.line().put("@group(0) @binding(").number(binding + Interface::SAMPLER_OFFSET as usize);
    w.put(") var sampler_").var(var);
    w.put(if sampler.shadow { ": sampler_comparison;" } else { ": sampler;" });
}

fn format_name(format: Format) -> &'static str {
    match format {
        Format::R32ui => "r32uint",
        Format::R32i => "r32sint",
        Format::R32f | Format::D32f => "r32float",
        Format::Rgba32ui => "rgba32uint",
        Format::Rgba32i => "rgba32sint",
        Format::Rgba32f => "rgba32float",
        Format::Rgba16ui => "rgba16uint",
        Format::Rgba8i => "rgba8sint",
    }
}

/// An image and a coordinate, as arguments.
pub fn texel(w: &mut Writer<Wgsl>, image: VarId, place: &Expr) {
    let dim = w.image(image).dim;
    coordinate(w.var(image), dim, place.operands[0]);
}

/// A coordinate after a comma. An array's layer is an integer argument of its own.
fn coordinate(w: &mut Writer<Wgsl>, dim: Dim, coord: ExprId) {
    w.put(", ");
    let (open, close) = match (dim, w.at(coord).shape().scalar) {
        (Dim::CubeArray, _) => (".xyz, i32(round(", ".w))"),
        (Dim::D2Array, Scalar::F32) => (".xy, i32(round(", ".z))"),
        (Dim::D2Array, _) => (".xy, ", ".z"),
        _ => {
            w.argument(coord);
            return;
        }
    };
    w.operand(coord, Level::Postfix).put(open).operand(coord, Level::Postfix).put(close);
}

pub fn access(w: &mut Writer<Wgsl>, expr: &Expr) {
    match expr.kind {
        Kind::Subgroup(op, scan) => _ = w.form(&subgroups::glsl(op, scan), expr),
        Kind::Derivative(Axis::X) => _ = w.form("dpdxFine($0)", expr),
        Kind::Derivative(Axis::Y) => _ = w.form("dpdyFine($0)", expr),
        Kind::Texel(image) => {
            texel(w.put("textureLoad("), image, expr);
            w.put(")");
        }
        Kind::ImageSize(image) => size(w, image, w.image(image).dim, expr),
        Kind::Texture(TextureOp::Txs, var, _) => size(w, var, w.sampler(var).dim, expr),
        Kind::Texture(TextureOp::QueryLevels, var, _) => {
            w.put("i32(textureNumLevels(").var(var).put("))");
        }
        Kind::Texture(op, var, _) => texture(w, op, var, expr),
        _ => unreachable!("this is no access"),
    }
}

fn size(w: &mut Writer<Wgsl>, var: VarId, dim: Dim, expr: &Expr) {
    let layered = dim.is_array();
    w.ty(expr.ty).put(if layered { "(vec3u(" } else { "(" });
    w.put("textureDimensions(").var(var).more_arguments([expr.operand(Lod)]).put(")");
    if layered {
        w.put(", textureNumLayers(").var(var).put("))");
    }
    w.put(")");
}

fn texture(w: &mut Writer<Wgsl>, op: TextureOp, var: VarId, expr: &Expr) {
    let sampler = w.sampler(var);
    let fetches = matches!(op, TextureOp::Txf | TextureOp::TxfMs);
    w.put(match op {
        _ if fetches && is_depth(sampler) => "vec4f(textureLoad(",
        _ if fetches => "textureLoad(",
        TextureOp::Tg4 if sampler.shadow => "textureGatherCompare(",
        TextureOp::Tg4 => "textureGather(",
        TextureOp::Txb => "textureSampleBias(",
        TextureOp::Txl => "textureSampleLevel(",
        TextureOp::Txd => "textureSampleGrad(",
        _ if sampler.shadow => "textureSampleCompare(",
        _ => "textureSample(",
    });
    if let Some(component) = expr.operand(Component) {
        w.argument(component).put(", ");
    }
    w.var(var);
    if !fetches {
        w.put(", sampler_").var(var);
    }
    coordinate(w, sampler.dim, expr.operand(Coord).expect("a sample has a coordinate"));
    let rest = [Comparator, Bias, Lod, Sample, Ddx, Ddy, Offset];
    w.more_arguments(rest.map(|role| expr.operand(role)));
    w.put(if fetches && is_depth(sampler) { "))" } else { ")" });
}
