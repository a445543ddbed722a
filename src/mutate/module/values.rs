//! Types, constants, and the choice of a value.

use rspirv::spirv::{Capability, Op};
use rustc_hash::FxHashMap;

use super::mutant::Mutant;
use crate::choose::Choose;
use crate::generate;
use crate::ir::{Scalar, Shape};
use crate::spirv::edit::Draft;
use crate::spirv::{Id, Inst, Module, Operand};

/// Half of all values are chosen among this many, which are defined nearest to their use.
const NEAREST: usize = 4;
/// A composite with more parts than this is not taken apart.
const MOST_PARTS: u32 = 16;

pub const GLSL: &str = "GLSL.std.450";

/// What the module declares, with what this mutation has added.
pub struct Declared {
    /// The scalar and vector types that the module may compute with.
    shapes: FxHashMap<Id, Shape>,
    capabilities: Vec<Capability>,
    glsl: Option<Id>,
}

impl Declared {
    pub fn new(draft: &Draft<'_>) -> Self {
        let module = draft.module;
        let globals = || module.globals().map(|(_, inst)| inst);
        let shapes = globals().filter_map(|ty| Some((ty.id, module.shape(ty.id)?)));
        let glsl = globals().find(|set| set.op == Op::ExtInstImport && set.string(0) == GLSL);
        Self {
            shapes: shapes.filter(|&(ty, _)| draft.has_constants(ty)).collect(),
            capabilities: module.capabilities().flatten().collect(),
            glsl: glsl.map(|set| set.id),
        }
    }
}

/// How many parts a composite type has, if that is a constant.
pub fn length(module: &Module, ty: &Inst) -> Option<u32> {
    match ty.op {
        Op::TypeVector | Op::TypeMatrix => Some(ty.word(1)),
        Op::TypeArray => module.def(ty.word(1)).filter(|n| n.op == Op::Constant).map(|n| n.word(0)),
        Op::TypeStruct => Some(ty.operands.len() as u32),
        _ => None,
    }
}

/// The types of the parts of a composite type, unless there are many.
pub fn parts(module: &Module, ty: Id) -> Option<Vec<Id>> {
    let ty = module.def(ty)?;
    let length = length(module, ty).filter(|length| (1..=MOST_PARTS).contains(length))?;
    Some(if ty.op == Op::TypeStruct {
        ty.ids().collect()
    } else {
        vec![ty.word(0); length as usize]
    })
}

fn capability(scalar: Scalar) -> Option<Capability> {
    match scalar {
        Scalar::Bool | Scalar::I32 | Scalar::U32 | Scalar::F32 => None,
        Scalar::I8 | Scalar::U8 => Some(Capability::Int8),
        Scalar::I16 | Scalar::U16 => Some(Capability::Int16),
        Scalar::I64 | Scalar::U64 => Some(Capability::Int64),
        Scalar::F16 => Some(Capability::Float16),
        Scalar::F64 => Some(Capability::Float64),
    }
}

/// The words of a number. SPIR-V extends the sign of a narrow signed integer.
pub fn literal(scalar: Scalar, lane: u64) -> Vec<Operand> {
    let bits = if scalar.is_signed() { scalar.sign_extend(lane) as u64 } else { lane };
    let words = [bits as u32, (bits >> 32) as u32].map(Operand::Literal);
    words[..scalar.bits().div_ceil(32) as usize].into()
}

impl Mutant<'_, '_, '_> {
    pub(super) fn shape(&self, ty: Id) -> Option<Shape> {
        self.declared.shapes.get(&ty).copied()
    }

    /// The type of a shape, which is declared with its capability unless it already is.
    pub(super) fn ty(&mut self, shape: Shape) -> Id {
        let Shape { scalar, lanes } = shape;
        if let Some(needed) = capability(scalar).filter(|c| !self.declared.capabilities.contains(c))
        {
            self.declared.capabilities.push(needed);
            self.draft
                .insert(0, Inst::new(Op::Capability, 0, 0, &[Operand::Literal(needed as u32)]));
        }
        let [bits, sign] = [scalar.bits(), scalar.is_signed().into()].map(Operand::Literal);
        let ty = match scalar {
            _ if lanes > 1 => {
                let operands = [Operand::Id(self.ty(scalar.by(1))), Operand::Literal(lanes.into())];
                self.draft.declare(Op::TypeVector, 0, &operands)
            }
            Scalar::Bool => self.draft.declare(Op::TypeBool, 0, &[]),
            _ if scalar.is_int() => self.draft.declare(Op::TypeInt, 0, &[bits, sign]),
            _ => self.draft.declare(Op::TypeFloat, 0, &[bits]),
        };
        self.declared.shapes.insert(ty, shape);
        ty
    }

    /// A type of lane. It seldom needs a new capability, which a compiler may lack.
    pub(super) fn scalar(&mut self) -> Scalar {
        let (is_any, declared) = (self.u.one_in(12), &self.declared.capabilities);
        let is_free = |&scalar: &Scalar| capability(scalar).is_none_or(|c| declared.contains(&c));
        let scalars = enumset::EnumSet::<Scalar>::all().iter().filter(|s| is_any || is_free(s));
        self.u.pick(scalars).expect("32-bit types need no capability")
    }

    /// The id of GLSL's instruction set, which is imported unless it already is.
    pub(super) fn glsl(&mut self) -> Id {
        *self.declared.glsl.get_or_insert_with(|| {
            let model = self.module.globals().find(|(_, inst)| inst.op == Op::MemoryModel);
            let mut bytes = GLSL.as_bytes().to_vec();
            bytes.resize(GLSL.len() / 4 * 4 + 4, 0);
            let words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
            let name = Vec::from_iter(words.map(Operand::Literal));
            self.draft.compute(model.map_or(0, |(at, _)| at), Op::ExtInstImport, 0, &name)
        })
    }

    /// One lane of a constant. Folding rules look for zeros and ones above all.
    pub(super) fn lane(&mut self, scalar: Scalar) -> u64 {
        if scalar == Scalar::Bool || self.u.one_in(4) {
            return scalar.encode_int(self.u.below(2) as i64);
        }
        // An infinity or a NaN makes all that is computed from it unknown.
        let is_extreme = self.u.one_in(8);
        generate::edge_lane(scalar, self.u.arbitrary().unwrap_or_default(), is_extreme)
    }

    /// A constant with these lanes, or with one of them in every place.
    pub(super) fn constant_of(&mut self, shape: Shape, lanes: &[u64]) -> Id {
        let (scalar, ty) = (shape.scalar, self.ty(shape));
        if shape.lanes > 1 {
            let lanes = lanes.iter().cycle().take(shape.lanes.into());
            let parts =
                Vec::from_iter(lanes.map(|&n| Operand::Id(self.constant_of(scalar.by(1), &[n]))));
            return self.draft.declare(Op::ConstantComposite, ty, &parts);
        }
        match (scalar, lanes[0]) {
            (Scalar::Bool, 0) => self.draft.declare(Op::ConstantFalse, ty, &[]),
            (Scalar::Bool, _) => self.draft.declare(Op::ConstantTrue, ty, &[]),
            (_, lane) => self.draft.declare(Op::Constant, ty, &literal(scalar, lane)),
        }
    }

    /// A constant whose lanes are drawn and then passed through `adjust`. They are usually equal,
    /// which most folding rules require.
    pub(super) fn constant_where(&mut self, shape: Shape, adjust: impl Fn(u64) -> u64) -> Id {
        let count = if self.u.one_in(3) { shape.lanes } else { 1 };
        let lanes = Vec::from_iter((0..count).map(|_| adjust(self.lane(shape.scalar))));
        self.constant_of(shape, &lanes)
    }

    /// Any constant of a type that has constants.
    pub(super) fn constant(&mut self, ty: Id) -> Id {
        match (self.shape(ty), parts(self.module, ty)) {
            _ if self.u.one_in(10) => self.null(ty),
            (Some(shape), _) => self.constant_where(shape, |lane| lane),
            (None, Some(parts)) if parts.iter().all(|&part| self.shape(part).is_some()) => {
                let parts =
                    Vec::from_iter(parts.iter().map(|&part| Operand::Id(self.constant(part))));
                self.draft.declare(Op::ConstantComposite, ty, &parts)
            }
            _ => self.null(ty),
        }
    }

    pub(super) fn null(&mut self, ty: Id) -> Id {
        self.draft.declare(Op::ConstantNull, ty, &[])
    }

    /// A computed value that may be read at the cursor, and whose type is `wanted`.
    pub(super) fn existing(&mut self, wanted: impl Fn(&Self, Id) -> bool) -> Option<(Id, Id)> {
        let (module, most) = (self.module, if self.u.one_in(2) { usize::MAX } else { NEAREST });
        let defs = (self.function().start + 1..self.cursor).rev().filter(|&def| {
            module[def].ty != 0 && wanted(self, module[def].ty) && self.reaches(def, self.cursor)
        });
        let def = self.u.pick(Vec::from_iter(defs.take(most)))?;
        Some((module[def].id, module[def].ty))
    }

    /// A value of a type that has constants: a constant, or one that may be read at the cursor.
    pub(super) fn value(&mut self, ty: Id) -> Id {
        let existing = if self.u.one_in(2) { None } else { self.existing(|_, own| own == ty) };
        existing.map_or_else(|| self.constant(ty), |(value, _)| value)
    }

    /// A value of a shape that is computed at run time, if there is any to compute it from.
    pub(super) fn unknown(&mut self, shape: Shape) -> Id {
        let existing = self.existing(|this, ty| this.shape(ty).is_some());
        match existing.and_then(|(value, ty)| Some((value, self.shape(ty)?))) {
            Some((value, from)) => self.adapt(value, from, shape),
            None => self.constant_where(shape, |lane| lane),
        }
    }
}
