//! Breaks the rules on ids, the tree's size, and types.

use super::{Breaker, Row, Stages::All};
use crate::ir::analysis::nesting;
use crate::ir::{
    ArrayId, BlockId, Deref, Dim, EntityRef, FunctionId, ImageType, Input, InstId, InstKind, Lanes,
    List, Matrix, Mode, Region, SamplerType, Scalar, StructId, Temp, TempId, TempRef, Type, VarId,
};

pub(super) const ROWS: &[Row] = &[
    ("id-range", All, id_range),
    ("placed-once", All, placed_once),
    ("nesting-limit", All, nesting_limit),
    ("register-limit", All, register_limit),
    ("type-shape", All, type_shape),
    ("type-limit", All, type_limit),
];

fn id_range(b: &mut Breaker) {
    let var = VarId::new(b.module().variables.len());
    let function = FunctionId::new(b.module().functions.len());
    match b.below(10) {
        0 => b.module().entry = function,
        1 => b.module().list_mut(List::Globals).push(var),
        2 => b.function().locals.push(var),
        3 => _ = b.case.data.insert(var, Input::Lanes(Lanes::default())),
        4 => _ = b.value(Scalar::U32, InstKind::Deref(Deref::Var(var))),
        5 => b.effect(InstKind::Call { callee: function, args: Default::default() }),
        6 => {
            let temp = TempId::new(b.function().temps.len());
            b.value(Scalar::U32, InstKind::ReadTemp(TempRef { temp, offset: 0, relative: None }));
        }
        7 => b.build(|builder| builder.place(InstId::new(builder.function.insts.len()))),
        8 => {
            b.add_construct();
            let block = BlockId::new(b.function().blocks.len());
            set_first_region(b, block);
        }
        _ => {
            let far = 1 << 30;
            let ty = b.pick([Type::Array(ArrayId::new(far)), Type::Struct(StructId::new(far))]);
            b.declare(Mode::ShaderTemp, ty);
        }
    }
}

/// Makes `block` the first region of the construct just before the cursor.
fn set_first_region(b: &mut Breaker, block: BlockId) {
    let first = b.construct_before(b.at.block).regions_mut().next();
    *first.expect("a construct has a region") = Region::new(block);
}

fn placed_once(b: &mut Breaker) {
    if b.flip() {
        let [_, second] = b.add_construct();
        return set_first_region(b, second);
    }
    b.seek_kind(|kind| !kind.is_phi(), Breaker::add_mov);
    let place = b.at;
    let inst = b.function().blocks[place.block].insts[place.position];
    b.go_into_function(place.function);
    b.build(|builder| builder.place(inst));
}

fn nesting_limit(b: &mut Breaker) {
    let block = b.at.block;
    let depth = nesting(b.function())[block].depth;
    for _ in depth..=256 {
        let [inner, _] = b.add_construct();
        b.go_to_start(inner);
    }
}

fn register_limit(b: &mut Breaker) {
    let count: u32 = b.module().functions.values().map(|function| function.value_count).sum();
    b.function().value_count += (1 << 22) + 1 - count;
}

fn type_shape(b: &mut Breaker) {
    let (float, dim) = (Scalar::F32, Dim::D2);
    let ty = match b.below(10) {
        0 => b.shape().scalar.by(b.pick([5, 0, 16])).into(),
        1 => Matrix { column: b.pick(!Scalar::FLOATS).by(2), columns: 2 }.into(),
        2 => Matrix { column: float.by(b.pick([1, 5])), columns: 3 }.into(),
        3 => Matrix { column: float.by(4), columns: b.pick([1, 0, 5]) }.into(),
        4 => b.module().types.array(float.into(), 0),
        5 => b.module().types.structure(&[]),
        6 => {
            let scalar = b.pick(!(Scalar::I32 | Scalar::U32 | float));
            let sampler = Type::Sampler(SamplerType { dim, scalar, shadow: false });
            b.pick([sampler, Type::Image(ImageType { dim, scalar })])
        }
        7 => {
            let (dim, scalar) =
                b.pick([(dim, Scalar::U32), (Dim::D3, float), (Dim::D2Multisample, float)]);
            Type::Sampler(SamplerType { dim, scalar, shadow: true })
        }
        8 => b.pick([
            Type::Image(ImageType { dim: Dim::D2Multisample, scalar: float }),
            Type::Image(ImageType { dim: Dim::Cube, scalar: float }),
            Type::Sampler(SamplerType { dim: Dim::Cube, scalar: Scalar::I32, shadow: false }),
        ]),
        _ => {
            let temp = b.pick([(5, None), (1, Some(0))]);
            b.function().temps.push(Temp { shape: float.by(temp.0), length: temp.1 });
            return;
        }
    };
    if ty.scalar().is_some() && b.flip() {
        b.value(ty, InstKind::Undef);
    } else {
        let ty = if ty.is_handle() { ty } else { b.nested(ty) };
        b.declare(Mode::FunctionTemp, ty);
    }
}

fn type_limit(b: &mut Breaker) {
    let shape = b.shape();
    let length = (1 << 16) / u32::from(shape.lanes) + 1;
    let ty = match b.below(5) {
        0 => b.module().types.array(shape.into(), length),
        1 => (0..33).fold(shape.into(), |ty, _| b.module().types.array(ty, 1)),
        2 => b.module().types.structure(&[shape.into(); 1025]),
        // This type's lane count wraps to zero in 32 bits, which a careless check would accept.
        3 => (0..2).fold(shape.into(), |ty, _| b.module().types.array(ty, 1 << 16)),
        _ => {
            b.function().temps.push(Temp { shape, length: Some(length) });
            return;
        }
    };
    let mode = b.pick([Mode::ShaderTemp, Mode::FunctionTemp]);
    b.declare(mode, ty);
}
