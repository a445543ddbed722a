//! Samplers, images and derivatives, in HLSL.

use super::Hlsl;
use crate::emit::source::print::{Level, Writer};
use crate::emit::source::subgroups;
use crate::emit::source::tree::{Expr, ExprId, Kind};
use crate::ir::TextureOperand::{
    Bias, Comparator, Component, Coord, Ddx, Ddy, Lod, Offset, Sample,
};
use crate::ir::{Axis, Dim, SamplerType, Scalar, Shape, TextureOp, VarId};

pub fn samples(op: TextureOp, sampler: SamplerType) -> bool {
    let filters = sampler.scalar == Scalar::F32;
    match op {
        TextureOp::Tex => filters,
        TextureOp::Txb | TextureOp::Txl | TextureOp::Txd => filters && !sampler.shadow,
        // vkd3d lacks `GatherCmp` and `CalculateLevelOfDetail`.
        TextureOp::Tg4 => !sampler.shadow || sampler.dim.is_cube(),
        TextureOp::Lod => false,
        _ => true,
    }
}

/// The type of a texture. After `RW`, it is that of an image.
pub fn texture_type(w: &mut Writer<Hlsl>, dim: Dim, texel: Shape) {
    w.put(if dim == Dim::Buffer { "" } else { "Texture" }).dim(dim).put("<").ty(texel).put(">");
}

pub fn declare_sampler(w: &mut Writer<Hlsl>, var: VarId, sampler: SamplerType, binding: usize) {
    texture_type(w, sampler.dim, sampler.scalar.by(4));
    w.put(" ").descriptors(var);
    w.put(" : register(t").number(binding).put(");");
    if sampler.dim.has_levels() {
        w.line().put(if sampler.shadow { "SamplerComparisonState" } else { "SamplerState" });
        w.put(" sampler_").var(var).put(" : register(s").number(binding).put(");");
    }
}

/// The type of an image's elements, which has only the channels of its format.
pub fn texel_shape(w: &Writer<Hlsl>, image: VarId) -> Shape {
    w.variable(image).format.expect("an image has its texture's format").texel()
}

pub fn store(w: &mut Writer<Hlsl>, place: ExprId, value: ExprId) {
    let place = w.at(place);
    let Kind::Texel(image) = place.kind else { unreachable!("this is no texel") };
    w.handle(image, place).form("[$0] = ", place);
    match texel_shape(w, image).lanes {
        1 => w.operand(value, Level::Postfix).put(".x"),
        _ => w.expr(value),
    };
}

pub fn access(w: &mut Writer<Hlsl>, expr: &Expr) {
    if let Kind::Texture(op, var, _) = expr.kind {
        return match op {
            TextureOp::Txs | TextureOp::QueryLevels => dimensions(w, var, w.sampler(var).dim, expr),
            _ => texture(w, op, var, expr),
        };
    }
    match expr.kind {
        Kind::Subgroup(op, scan) => w.form(subgroups::hlsl(op, scan), expr),
        Kind::Derivative(Axis::X) => w.form("ddx_fine($0)", expr),
        Kind::Derivative(Axis::Y) => w.form("ddy_fine($0)", expr),
        Kind::Texel(image) if texel_shape(w, image) == expr.shape() => {
            w.handle(image, expr).form("[$0]", expr)
        }
        Kind::Texel(image) => w.form("$R(", expr).handle(image, expr).form("[$0], 0, 0, 1)", expr),
        _ => unreachable!("the tree has no other access for HLSL"),
    };
}

/// Writes a query of a texture's size or number of levels. It calls a helper function, because
/// `GetDimensions` gives its results through `out` parameters.
fn dimensions(w: &mut Writer<Hlsl>, var: VarId, dim: Dim, expr: &Expr) {
    let levels = matches!(expr.kind, Kind::Texture(TextureOp::QueryLevels, ..));
    let lod = expr.operand(Lod);
    let size = ["x", "x, y", "x, y, z"][usize::from(dim.sizes()) - 1];
    let first = lod.map_or(if levels { "0, " } else { "" }, |_| "level, ");
    let arguments = [(lod, "uint level"), (expr.descriptor(), "uint index")];
    let arguments = arguments.into_iter().filter_map(|(value, param)| Some((value?, param)));
    let element = expr.descriptor().map_or("", |_| "[NonUniformResourceIndex(index)]");
    let element =
        if w.program.non_uniform[var] || element.is_empty() { element } else { "[index]" };
    let name = w.capture(|w| _ = w.put(if levels { "levels_" } else { "size_" }).var(var));
    w.helper(name, |w, name| {
        w.ty(expr.ty).put(" ").put(name).put("(");
        w.list(arguments.clone(), |w, (_, param)| _ = w.put(param)).put(")").open();
        w.line().show(format_args!("uint {size}, count;"));
        w.line().var(var).show(format_args!("{element}.GetDimensions({first}{size}"));
        w.put(if dim == Dim::Buffer { ");" } else { ", count);" });
        w.line()
            .form("return $R(", expr)
            .put(if levels { "count" } else { size })
            .put(");")
            .close();
    });
    w.put("(").list(arguments, |w, (value, _)| _ = w.argument(value)).put(")");
}

fn texture(w: &mut Writer<Hlsl>, op: TextureOp, var: VarId, expr: &Expr) {
    let sampler = w.sampler(var);
    let coord = expr.operand(Coord).expect("a sample has a coordinate");
    let component = expr.operand(Component).and_then(|id| w.at(id).literal());
    let method = match op {
        TextureOp::Txf if sampler.dim.has_levels() => {
            w.handle(var, expr).put(".Load(").ty(Scalar::I32.by(sampler.dim.coordinates() + 1));
            w.put("(").argument(coord).more_arguments([expr.operand(Lod)]).put("))");
            return;
        }
        TextureOp::Txf | TextureOp::TxfMs => {
            w.handle(var, expr).put(".Load(").argument(coord);
            w.more_arguments([expr.operand(Sample)]).put(")");
            return;
        }
        TextureOp::Tg4 if sampler.shadow => "GatherCmp",
        TextureOp::Tg4 => {
            let channel = component.expect("a gather's component is a literal")[0];
            ["GatherRed", "GatherGreen", "GatherBlue", "GatherAlpha"][channel as usize]
        }
        TextureOp::Txb => "SampleBias",
        TextureOp::Txl => "SampleLevel",
        TextureOp::Txd => "SampleGrad",
        _ if sampler.shadow => "SampleCmp",
        _ => "Sample",
    };
    w.handle(var, expr).put(".").put(method).put("(sampler_").var(var);
    let roles = [Coord, Comparator, Bias, Lod, Ddx, Ddy, Offset];
    w.more_arguments(roles.map(|role| expr.operand(role))).put(")");
}
