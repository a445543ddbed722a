//! Well-formed types, and the storage that may hold them.

use enumset::EnumSet;

use super::{Context, Rule, limits};
use crate::ir::{Dim, ImageType, Matrix, Mode, Pointer, SamplerType, Scalar, Type, Types};

/// What is wrong with a type.
pub(super) struct TypeError(Rule, &'static str);

/// The lane types of a well-formed type whose id is in range.
pub(super) fn inspect(types: &Types, ty: Type) -> Result<EnumSet<Scalar>, TypeError> {
    // Each part of a well-formed type has at least one lane, so this limit also bounds the time
    // that the walk takes.
    if types.lane_count(ty) > limits::TYPE_LANES {
        return Err(TypeError(Rule::TypeLimit, "has too many lanes"));
    }
    walk(types, ty, 0)
}

fn walk(types: &Types, ty: Type, depth: u32) -> Result<EnumSet<Scalar>, TypeError> {
    let malformed = |why| Err(TypeError(Rule::TypeShape, why));
    match ty {
        Type::Shape(shape) if (1..=4).contains(&shape.lanes) => Ok(shape.scalar.into()),
        Type::Shape(_) => malformed("has a vector that is not of 2 to 4 lanes"),
        Type::Matrix(Matrix { column, columns: 2..=4 })
            if column.scalar.is_float() && (2..=4).contains(&column.lanes) =>
        {
            Ok(column.scalar.into())
        }
        Type::Matrix(_) => malformed("has a matrix that is not of 2 to 4 float vectors"),
        Type::Array(_) | Type::Struct(_) if depth == limits::TYPE_DEPTH => {
            Err(TypeError(Rule::TypeLimit, "nests too deeply"))
        }
        Type::Array(id) => match types.array_parts(id) {
            (_, 0) => malformed("has an array of no elements"),
            (element, _) => walk(types, element, depth + 1),
        },
        Type::Struct(id) => match types.members(id) {
            [] => malformed("has a struct of no members"),
            members if members.len() > limits::MEMBERS => {
                Err(TypeError(Rule::TypeLimit, "has too many members"))
            }
            members => members.iter().try_fold(EnumSet::empty(), |scalars, &member| {
                Ok(scalars | walk(types, member, depth + 1)?)
            }),
        },
        Type::Address(_) if depth > 0 => {
            Err(TypeError(Rule::AddressStorage, "has an address inside another type"))
        }
        Type::Address(_) => match types.target(ty) {
            Some(Pointer { mode, pointee })
                if mode.has_addresses() && types.lane_count(pointee) <= limits::TYPE_LANES =>
            {
                walk(types, pointee, 1).map(|_| EnumSet::empty())
            }
            _ => malformed("is an address of something that cannot have one"),
        },
        Type::Sampler(_) | Type::Image(_) if depth > 0 => {
            Err(TypeError(Rule::HandleStorage, "has a handle inside an array or struct"))
        }
        Type::Sampler(SamplerType { scalar, .. }) | Type::Image(ImageType { scalar, .. })
            if scalar.bits() != 32 =>
        {
            malformed("has texels that are not `f32`, `i32` or `u32`")
        }
        Type::Sampler(sampler) if !sampler.is_valid() => malformed(match sampler.shadow {
            true => "is a shadow sampler that is not `f32` and `1d`, `2d`, `2d_array` or a cube",
            false => "is a cube whose texels are not `f32`",
        }),
        Type::Image(image) if image.dim.is_cube() => malformed("is an image of cubes"),
        Type::Image(ImageType { dim: Dim::D2Multisample, .. }) => {
            malformed("is a multisampled image")
        }
        Type::Sampler(_) | Type::Image(_) => Ok(EnumSet::empty()),
    }
}

/// Visits each run of lanes of one type in a well-formed type, laid flat, until `visit` refuses.
fn try_runs(
    types: &Types,
    ty: Type,
    visit: &mut impl FnMut(Scalar, u32) -> Option<()>,
) -> Option<()> {
    match ty {
        Type::Array(id) => match types.array_parts(id) {
            (element, length) if element.is_aggregate() => {
                for _ in 0..length {
                    try_runs(types, element, visit)?;
                }
            }
            (element, _) => visit(element.scalar()?, types.lane_count(ty))?,
        },
        Type::Struct(id) => {
            for &member in types.members(id) {
                try_runs(types, member, visit)?;
            }
        }
        _ => visit(ty.scalar()?, types.lane_count(ty))?,
    }
    Some(())
}

impl Context<'_> {
    pub fn check_type_id(&self, ty: Type) -> Option<()> {
        require!(self, self.module.types.contains(ty), IdRange, "{ty:?} is not of this module")
    }

    /// Checks that a type is well formed, and gives its lane types.
    pub fn check_type(&self, ty: Type) -> Option<EnumSet<Scalar>> {
        let report = |TypeError(rule, why)| {
            self.report(rule, None, format_args!("{} {why}", self.show(ty)));
        };
        inspect(&self.module.types, ty).map_err(report).ok()
    }

    /// Checks that this stage has storage of `mode`, and that it may hold `ty`.
    pub fn check_storage(&self, mode: Mode, ty: Type) -> Option<EnumSet<Scalar>> {
        let foreign = if self.is_compute() { Mode::ShaderIn } else { Mode::Shared };
        let stage = self.module.stage;
        require!(self, mode != foreign, StageMode, "a {stage} shader has no `{mode}` storage");
        let scalars = self.check_type(ty)?;
        let internal = matches!(
            mode,
            Mode::Shared | Mode::ShaderTemp | Mode::FunctionTemp | Mode::SystemValue
        );
        let bools_fit = internal || !scalars.contains(Scalar::Bool);
        require!(self, bools_fit, ExternalBool, "`{mode}` storage cannot hold a `bool`")?;
        let handle_fits = !ty.is_handle() || matches!(mode, Mode::Uniform | Mode::FunctionTemp);
        require!(self, handle_fits, HandleStorage, "`{mode}` storage cannot hold a handle")?;
        if ty.is_address() {
            self.check_address_storage(mode, ty)?;
        }
        Some(scalars)
    }

    /// Checks that lanes of one type set no bit above its width.
    pub fn check_bits(&self, scalar: Scalar, lanes: impl IntoIterator<Item = u64>) -> Option<()> {
        match lanes.into_iter().find(|&bits| bits > scalar.mask()) {
            Some(bits) => fail!(self, UnusedBits, "{bits:#x} does not fit in a `{scalar}` lane"),
            None => Some(()),
        }
    }

    /// Checks the bits of `lanes`, repeated as needed to fill a well-formed type.
    pub fn check_flat_bits(&self, ty: Type, lanes: &[u64]) -> Option<()> {
        let mut lanes = lanes.iter().copied().cycle();
        try_runs(&self.module.types, ty, &mut |scalar, count| {
            self.check_bits(scalar, lanes.by_ref().take(count as usize))
        })
    }
}
