//! Moves that replace a type by a simpler one, everywhere in the module.

use std::collections::BTreeSet;

use shadersmith::ir::{
    Defs, Deref, Function, Input, InstKind, Lanes, Mask, Matrix, Part, Pointer, Scalar, Shape, Src,
    Type, Types, ValueType,
};

use super::{Edit, Site, edit, instructions};
use crate::case::Candidate;
use crate::case::draft::{Draft, before};

/// What becomes of one type.
#[derive(Clone, Copy)]
pub(super) enum Change {
    /// An aggregate, matrix or vector variable is replaced by its part at this index.
    Collapse(Type, u32),
    /// A struct loses this member.
    DropMember(Type, u32),
    /// An array is cut to this length, and constant indices wrap.
    Shorten(Type, u32),
    /// Lanes of the first type become the second.
    Scalar(Scalar, Scalar),
}

impl Change {
    /// Whether part `index` of a `ty` survives.
    pub(super) fn keeps(self, ty: Type, index: u32) -> bool {
        match self {
            Self::Collapse(of, part) if of == ty => index == part,
            Self::DropMember(of, member) if of == ty => index != member,
            Self::Shorten(of, length) if of == ty => index < length,
            _ => true,
        }
    }

    fn ty(self, types: &mut Types, ty: Type) -> Type {
        let shape = |shape: Shape| match self {
            Self::Scalar(from, to) if shape.scalar == from => to.by(shape.lanes),
            _ => shape,
        };
        match (self, ty) {
            (Self::Collapse(of, part), _) if of == ty => {
                let part = types.parts(ty).nth(part as usize).expect("the part exists");
                self.ty(types, part.ty)
            }
            (_, Type::Shape(old)) => shape(old).into(),
            (_, Type::Matrix(old)) => Matrix { column: shape(old.column), ..old }.into(),
            (_, Type::Array(id)) => {
                let (element, length) = types.array_parts(id);
                let element = self.ty(types, element);
                types.array(
                    element,
                    (0..length).filter(|&index| self.keeps(ty, index)).count() as u32,
                )
            }
            (_, Type::Struct(_)) => {
                let kept: Vec<_> =
                    types.parts(ty).filter(|part| self.keeps(ty, part.index)).collect();
                let members: Vec<Type> = kept.iter().map(|part| self.ty(types, part.ty)).collect();
                types.structure(&members)
            }
            (_, Type::Address(_)) if let Some(Pointer { mode, pointee }) = types.target(ty) => {
                let pointee = self.ty(types, pointee);
                types.address(Pointer { mode, pointee })
            }
            _ => ty,
        }
    }

    /// Takes one `ty`'s lanes from `old`, and adds those that survive to `new`.
    fn lanes(
        self,
        types: &Types,
        ty: Type,
        old: &mut impl Iterator<Item = u64>,
        new: &mut Vec<u64>,
    ) {
        if let Some(Shape { scalar, lanes: 1 }) = ty.shape() {
            new.extend(old.next().map(|bits| match self {
                Self::Scalar(from, to) if from == scalar && to.is_float() => {
                    to.encode_float(from.decode_float(bits))
                }
                Self::Scalar(from, to) if from == scalar && to.is_signed() => {
                    to.encode_int(from.sign_extend(bits))
                }
                Self::Scalar(from, to) if from == scalar => bits & to.mask(),
                _ => bits,
            }));
        }
        for Part { index, ty: part, .. } in types.parts(ty) {
            let start = new.len();
            self.lanes(types, part, old, new);
            if !self.keeps(ty, index) {
                new.truncate(start);
            }
        }
    }

    fn data(self, types: &Types, ty: Type, old: &[u64]) -> Vec<u64> {
        // A list of lanes shorter than `ty` repeats to fill it. A longer list holds one `ty` for
        // each vertex.
        let runs = old.len().div_ceil(types.lane_count(ty) as usize);
        let (mut old, mut new) = (old.iter().copied().cycle(), Vec::new());
        for _ in 0..runs {
            self.lanes(types, ty, &mut old, &mut new);
        }
        new
    }

    fn apply(self, draft: &mut Draft<'_>) {
        for site in instructions(draft.base) {
            self.fix_deref(draft, site);
            self.fix_composite(draft, site);
        }
        let module = &mut draft.case.module;
        let types = &mut module.types;
        for (var, variable) in &mut module.variables {
            if let Some(Input::Lanes(Lanes(lanes))) = draft.case.data.get_mut(&var) {
                *lanes = self.data(types, variable.ty, lanes);
            }
            variable.initializer = variable
                .initializer
                .as_ref()
                .map(|lanes| self.data(types, variable.ty, lanes).into());
            variable.ty = self.ty(types, variable.ty);
            variable.compact &= variable.ty.is_aggregate();
        }
        for function in module.functions.values_mut() {
            function.result = function.result.map(|ty| self.ty(types, ty));
            for temp in function.temps.values_mut() {
                temp.shape = self.ty(types, temp.shape.into()).shape().unwrap_or(temp.shape);
            }
            for inst in function.insts.values_mut() {
                let Some(dest) = &mut inst.dest else { continue };
                if let (InstKind::Const(lanes), ValueType::Data(ty)) = (&mut inst.kind, dest.ty) {
                    *lanes = self.data(types, ty, lanes).into();
                }
                let (ValueType::Data(ty) | ValueType::Pointer(Pointer { pointee: ty, .. })) =
                    &mut dest.ty;
                *ty = self.ty(types, *ty);
            }
            if let Self::Collapse(Type::Shape(_), _) = self {
                to_scalar_operands(function);
            }
        }
    }

    fn fix_deref(self, draft: &mut Draft<'_>, Site { function, block, id, inst }: Site<'_>) {
        let (InstKind::Deref(deref), Some(dest)) = (&inst.kind, inst.dest) else { return };
        let (defs, body) = (draft.base.defs(function), &draft.base.case.module.functions[function]);
        let pointee = deref.parent().map(|parent| defs.pointee(parent));
        match (self, *deref) {
            (
                Self::Collapse(of, _),
                Deref::Element { parent, .. } | Deref::Field { parent, .. },
            ) if Some(of) == pointee => {
                draft.replace(function, dest.id, parent);
            }
            (Self::DropMember(of, dropped), Deref::Field { parent, member })
                if Some(of) == pointee && member > dropped =>
            {
                *draft.kind(function, id) =
                    InstKind::Deref(Deref::Field { parent, member: member - 1 });
            }
            (Self::Shorten(of, length), Deref::Element { parent, index })
                if Some(of) == pointee =>
            {
                if let Some(old) = defs.constant(body, index).filter(|old| old[0] >= length.into())
                {
                    let index = before(draft.function(function), block, id)
                        .index(old[0] as u32 % length)
                        .src();
                    *draft.kind(function, id) = InstKind::Deref(Deref::Element { parent, index });
                }
            }
            _ => {}
        }
    }
}

/// Fixes swizzles and write masks after a vector type has been replaced by a scalar.
fn to_scalar_operands(function: &mut Function) {
    let defs = Defs::new(function);
    function.for_each_src_mut(|src| {
        if !defs.value_type(src.value).is_vector() {
            *src = Src::scalar(src.value);
        }
    });
    let is_scalar = |ty: ValueType| ty.shape().is_some_and(|shape| shape.lanes == 1);
    function.for_each_inst_mut(|inst| match &mut inst.kind {
        InstKind::Store { pointer, value, mask } if is_scalar(defs.pointee(*pointer).into()) => {
            (*value, *mask) = (value.lane(0), Mask(1));
        }
        InstKind::Alu(alu)
            if alu.op.is_lanewise() && inst.dest.is_some_and(|dest| is_scalar(dest.ty)) =>
        {
            for src in &mut alu.operands {
                *src = src.lane(0);
            }
        }
        _ => {}
    });
}

/// Every type that the module uses, nested ones too.
fn used_types(base: &Candidate) -> BTreeSet<Type> {
    let module = &base.case.module;
    let values = instructions(base).filter_map(|site| site.inst.dest?.ty.data());
    let mut worklist: Vec<Type> =
        module.variables.values().map(|variable| variable.ty).chain(values).collect();
    let mut used = BTreeSet::new();
    while let Some(ty) = worklist.pop() {
        if used.insert(ty) {
            worklist.extend(module.types.parts(ty).map(|part| part.ty));
        }
    }
    used
}

fn edits(changes: impl IntoIterator<Item = Change>) -> Vec<Edit> {
    changes.into_iter().map(|change| edit(move |draft| change.apply(draft))).collect()
}

pub(super) fn simplify_aggregates(base: &Candidate) -> Vec<Edit> {
    /// A type is collapsed only to one of its first this many parts. A long array is shortened by
    /// other edits.
    const PARTS: u32 = 8;
    let mut changes = Vec::new();
    for ty in used_types(base).into_iter().rev() {
        let count = base.case.module.types.parts(ty).count() as u32;
        changes.extend((0..count.min(PARTS)).map(|part| Change::Collapse(ty, part)));
        match ty {
            Type::Struct(_) if count > 1 => {
                changes.extend((0..count).map(|member| Change::DropMember(ty, member)))
            }
            Type::Array(_) if count > 1 => {
                changes.extend([count / 2, count - 1].map(|length| Change::Shorten(ty, length)))
            }
            _ => {}
        }
    }
    edits(changes)
}

pub(super) fn widen_scalars(base: &Candidate) -> Vec<Edit> {
    let scalars: BTreeSet<Scalar> = used_types(base).into_iter().filter_map(Type::scalar).collect();
    edits(scalars.into_iter().filter(|scalar| !matches!(scalar.bits(), 1 | 32)).map(|from| {
        match from {
            _ if from.is_float() => Change::Scalar(from, Scalar::F32),
            _ if from.is_signed() => Change::Scalar(from, Scalar::I32),
            _ => Change::Scalar(from, Scalar::U32),
        }
    }))
}
