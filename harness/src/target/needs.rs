//! Whether a case stays within a profile. One that was written for another target may not, and a
//! compiler is right to refuse it.

use enumset::EnumSet;
use shadersmith::ir::{
    Case, Dim, Feature, ImageOp, InstKind, List, Module, Op, Profile, SamplerType, Scalar, Stage,
    TextureOp, Type,
};

/// The first feature or operation that `case` uses and `profile` lacks.
pub fn lacking(case: &Case, profile: &Profile) -> Option<String> {
    let (features, ops) = used(&case.module);
    let feature = (features - profile.features).iter().map(|feature| feature.to_string());
    feature.chain((ops & profile.missing_ops).iter().map(|op| op.to_string())).next()
}

fn used(module: &Module) -> (EnumSet<Feature>, EnumSet<Op>) {
    let mut features = match module.stage {
        Stage::Compute { .. } => EnumSet::empty(),
        Stage::Vertex => Feature::Vertex.into(),
        Stage::Fragment => Feature::Fragment.into(),
    };
    if !module.list(List::Shared).is_empty() {
        features |= Feature::SharedMemory;
    }
    let locals = module.functions.values().flat_map(|function| function.locals.iter().copied());
    for var in module.listed().chain(locals) {
        features |= of_type(module, module.variables[var].ty);
    }
    let mut ops = EnumSet::empty();
    for function in module.functions.values() {
        function.for_each_inst(|_, _, inst| {
            if let Some(ty) = inst.dest.and_then(|dest| dest.ty.data()) {
                features |= of_type(module, ty);
            }
            if let InstKind::Alu(alu) = &inst.kind {
                ops |= alu.op;
            }
            features.extend(of_instruction(&inst.kind));
        });
    }
    (features, ops)
}

fn of_instruction(kind: &InstKind) -> Option<Feature> {
    Some(match kind {
        InstKind::Atomic { .. } => Feature::Atomics,
        InstKind::Barrier(_) => Feature::Barriers,
        InstKind::Derivative { .. } => Feature::Derivatives,
        InstKind::Image(access) if matches!(access.op, ImageOp::Atomic { .. }) => {
            Feature::ImageAtomics
        }
        InstKind::Texture(access) if access.op == TextureOp::Tg4 => Feature::Gather,
        InstKind::Texture(access) if access.op == TextureOp::Lod => Feature::QueryLod,
        InstKind::Texture(access) if access.op == TextureOp::QueryLevels => Feature::QueryLevels,
        _ => return None,
    })
}

fn of_type(module: &Module, ty: Type) -> EnumSet<Feature> {
    let of_dim = |dim| match dim {
        Dim::D1 => Feature::Textures1d.into(),
        Dim::D2Multisample => Feature::Multisample.into(),
        _ => EnumSet::empty(),
    };
    match ty {
        Type::Shape(shape) => of_scalar(shape.scalar),
        Type::Matrix(matrix) => of_scalar(matrix.column.scalar) | Feature::Matrices,
        Type::Array(id) => of_type(module, module.types.array_parts(id).0),
        Type::Struct(id) => module.types.members(id).iter().map(|&ty| of_type(module, ty)).sum(),
        Type::Sampler(SamplerType { dim, shadow: true, .. }) => {
            of_dim(dim) | Feature::Textures | Feature::ShadowSamplers
        }
        Type::Sampler(sampler) => of_dim(sampler.dim) | Feature::Textures,
        Type::Image(image) => of_dim(image.dim) | Feature::Images,
    }
}

fn of_scalar(scalar: Scalar) -> EnumSet<Feature> {
    match scalar {
        Scalar::Bool | Scalar::I32 | Scalar::U32 | Scalar::F32 => EnumSet::empty(),
        Scalar::I8 | Scalar::U8 => Feature::Int8.into(),
        Scalar::I16 | Scalar::U16 => Feature::Int16.into(),
        Scalar::I64 | Scalar::U64 => Feature::Int64.into(),
        Scalar::F16 => Feature::Float16.into(),
        Scalar::F64 => Feature::Float64.into(),
    }
}
