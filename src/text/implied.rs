//! What text leaves out because earlier lines imply it. The printer and the parser must agree.

use rustc_hash::FxHashMap;

use crate::ir::{
    Address, Case, Deref, InstKind, Mask, Mode, Module, Pointer, Scalar, Src, Stage, Texture, Type,
    Types, Value, ValueId, ValueType, VarId,
};

/// The types of the registers that a function's text has defined so far.
#[derive(Default)]
pub(super) struct RegisterTypes(FxHashMap<ValueId, ValueType>);

impl RegisterTypes {
    pub fn define(&mut self, value: Value) {
        self.0.insert(value.id, value.ty);
    }

    pub fn src_type(&self, src: Src) -> Option<ValueType> {
        Some(src.result_type(*self.0.get(&src.value)?))
    }

    /// The result type of a deref or load.
    pub fn result(&self, module: &Module, kind: &InstKind) -> Option<ValueType> {
        let pointer =
            |src| self.src_type(src)?.pointer().filter(|p| module.types.contains(p.pointee));
        Some(match *kind {
            InstKind::Deref(Deref::Var(var)) => module.variables.get(var)?.pointer().into(),
            InstKind::Deref(Deref::Element { parent, .. }) => {
                let Pointer { mode, pointee } = pointer(parent)?;
                Pointer { mode, pointee: module.types.elements(pointee)?.0 }.into()
            }
            InstKind::Deref(Deref::Field { parent, member }) => {
                let Pointer { mode, pointee } = pointer(parent)?;
                Pointer { mode, pointee: module.types.member(pointee, member)? }.into()
            }
            InstKind::Address(Address::Target { address }) => {
                module.types.target(self.src_type(address)?.data()?)?.into()
            }
            InstKind::Load { pointer: src } => pointer(src)?.pointee.into(),
            _ => return None,
        })
    }
}

/// The mask that writes all of `value`.
pub(super) fn mask(value: Src) -> Mask {
    Mask::whole(Scalar::U32.by(value.swizzle().map_or(1, |swizzle| swizzle.count())))
}

/// The type in which each of the first `count` lanes of `ty` is spelled. Past the last lane of `ty`,
/// the types repeat from its first lane.
pub(super) fn lane_types(
    types: &Types,
    ty: Option<Type>,
    count: usize,
) -> impl Iterator<Item = Scalar> + use<> {
    let mut lanes = Vec::new();
    if let Some(ty) = ty.filter(|&ty| types.contains(ty)) {
        push_lane_types(types, ty, count, &mut lanes);
    }
    lanes.into_iter().cycle().chain(std::iter::repeat(Scalar::U64))
}

/// Appends the type of each lane of `ty`. It stops when `lanes` has `limit` entries, since an
/// unvalidated type may have billions of lanes.
fn push_lane_types(types: &Types, ty: Type, limit: usize, lanes: &mut Vec<Scalar>) {
    let start = lanes.len();
    let end = limit.min(start + types.lane_count(ty) as usize);
    match ty {
        _ if start >= end => {}
        Type::Array(id) => {
            push_lane_types(types, types.array_parts(id).0, end, lanes);
            for index in start..start + end - lanes.len() {
                lanes.push(lanes[index]);
            }
        }
        Type::Struct(id) => {
            for &member in types.members(id) {
                push_lane_types(types, member, end, lanes);
            }
        }
        _ => lanes.resize(end, ty.scalar().unwrap_or(Scalar::U64)),
    }
}

/// How many lanes of data a case has to give a variable.
pub(super) fn input_lanes(case: &Case, var: VarId, texture: Option<&Texture>) -> u32 {
    let Module { stage, types, variables, .. } = &case.module;
    let Some(variable) = variables.get(var).filter(|variable| types.contains(variable.ty)) else {
        return 0;
    };
    match (texture, variable.ty) {
        (Some(texture), _) => variable.texel_lanes(texture),
        (None, ty) if variable.mode == Mode::ShaderIn && *stage == Stage::Vertex => {
            types.lane_count(ty).saturating_mul(case.invocations())
        }
        (None, ty) => types.lane_count(ty),
    }
}
