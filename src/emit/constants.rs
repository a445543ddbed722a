//! The literals of a case that are written as specialization constants or as lengths of runtime
//! arrays.
//!
//! The spelling that asks for this is on what uses a literal, and not on the `const`, because the
//! same `const` may also be used where a language demands a literal.

use enumset::EnumSet;

use super::Interface;
use crate::ir::{Defs, Deref, InstKind, Module, Scalar, Spelling, Stage, Type, VarId};

/// The most specialization constants that a shader gets. Further literals stay as they are.
const MOST_CONSTANTS: usize = 64;

/// A specialization constant. All literals of one value and spelling share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SpecConstant {
    /// Its `SpecId`, `constant_id` or `@id`.
    pub id: u32,
    /// Its type.
    pub scalar: Scalar,
    /// The bits of the value that it must have when the shader runs.
    pub bits: u64,
    /// Whether the shader declares another default, so that the pipeline must supply the value.
    pub is_overridden: bool,
    /// The axis whose workgroup size it is. GLSL cannot use such an id for anything else.
    axis: Option<usize>,
}

impl SpecConstant {
    /// The bits of the value that the shader declares.
    pub fn default(&self) -> u64 {
        let Self { scalar, bits, .. } = *self;
        if !self.is_overridden {
            bits
        } else if scalar.is_float() {
            scalar.encode_int(1 + i64::from(bits == scalar.encode_int(1)))
        } else {
            // A larger default keeps constant indices within an array that it is the length of.
            bits.wrapping_add(1) & scalar.mask()
        }
    }

    /// The value as a pipeline takes it. A `bool` takes four bytes.
    pub fn bytes(&self) -> Vec<u8> {
        self.bits.to_le_bytes()[..self.scalar.bytes() as usize].into()
    }

    /// The spelling that asks for it.
    pub(super) fn spelling(&self) -> Spelling {
        if self.is_overridden { Spelling::Overridden } else { Spelling::Specializable }
    }

    fn is(&self, spelling: EnumSet<Spelling>, scalar: Scalar, bits: u64) -> bool {
        (self.scalar, self.bits) == (scalar, bits) && spelling.contains(self.spelling())
    }
}

/// Whether every language can declare a constant with this value, which takes a plain literal.
fn has_literal(scalar: Scalar, bits: u64) -> bool {
    let value = scalar.decode_float(bits);
    !scalar.is_float() || bits == 0 || (value as f32).is_normal()
}

#[derive(Default)]
struct Collector(Vec<SpecConstant>);

impl Collector {
    fn add(&mut self, spelling: EnumSet<Spelling>, scalar: Scalar, bits: u64, axis: Option<usize>) {
        let is_known =
            |known: &SpecConstant| known.is(spelling, scalar, bits) && known.axis == axis;
        if Spelling::specializes(spelling)
            && self.0.len() < MOST_CONSTANTS
            && has_literal(scalar, bits)
            && !self.0.iter().any(is_known)
        {
            let (id, is_overridden) =
                (self.0.len() as u32, spelling.contains(Spelling::Overridden));
            self.0.push(SpecConstant { id, scalar, bits, is_overridden, axis });
        }
    }
}

/// The specialization constants of a module, numbered in the order of their first uses.
pub(super) fn spec_constants(module: &Module) -> Vec<SpecConstant> {
    let mut constants = Collector::default();
    if let Stage::Compute { workgroup_size } = module.stage {
        for (axis, size) in workgroup_size.into_iter().enumerate() {
            constants.add(module.spelling, Scalar::U32, size.into(), Some(axis));
        }
    }
    for variable in module.declared().map(|var| &module.variables[var]) {
        if let Type::Array(id) = variable.ty {
            let (_, length) = module.types.array_parts(id);
            constants.add(variable.spelling, Scalar::U32, length.into(), None);
        }
    }
    for function in module.functions.values() {
        let mut defs = None;
        function.for_each_inst(|_, _, inst| {
            let operands = match &inst.kind {
                _ if !Spelling::specializes(inst.spelling) => return,
                InstKind::Alu(alu) => &alu.operands[..],
                InstKind::Deref(Deref::Element { index, .. }) => std::slice::from_ref(index),
                _ => return,
            };
            let defs = defs.get_or_insert_with(|| Defs::new(function));
            for &src in operands {
                let Some(shape) = defs.src_type(src).shape() else { continue };
                for bits in defs.constant(function, src).unwrap_or_default() {
                    constants.add(inst.spelling, shape.scalar, bits, None);
                }
            }
        });
    }
    constants.0
}

/// A literal as the length of a runtime array.
#[derive(Clone, Copy)]
pub(super) struct Length {
    pub var: VarId,
    /// Whether the literal is one less than the length.
    pub is_last_index: bool,
}

impl Interface {
    /// The specialization constant for one lane of a literal, in something with these spellings.
    pub(super) fn spec_constant(
        &self,
        spelling: EnumSet<Spelling>,
        scalar: Scalar,
        bits: u64,
    ) -> Option<SpecConstant> {
        self.value_constants().find(|constant| constant.is(spelling, scalar, bits))
    }

    /// The specialization constants that are not the size of a workgroup.
    pub(super) fn value_constants(&self) -> impl Iterator<Item = SpecConstant> {
        self.constants.iter().copied().filter(|constant| constant.axis.is_none())
    }

    /// The specialization constants for the size of a workgroup, if it has them.
    pub(super) fn workgroup_constants(&self) -> Option<[SpecConstant; 3]> {
        self.constants.first_chunk().copied().filter(|[x, _, _]| x.axis.is_some())
    }

    /// The specialization constant for the length of an array variable, if it has one.
    pub(super) fn length_constant(&self, module: &Module, var: VarId) -> Option<SpecConstant> {
        let variable = &module.variables[var];
        let (_, length) = module.types.elements(variable.ty)?;
        self.spec_constant(variable.spelling, Scalar::U32, length.into())
    }

    /// The runtime arrays that can stand for an operand of an operation with these spellings.
    pub(super) fn lengths(
        &self,
        spelling: EnumSet<Spelling>,
        ty: Type,
        bits: u64,
    ) -> impl Iterator<Item = Length> {
        let is_word = ty == Scalar::U32.into() || ty == Scalar::I32.into();
        let applies = is_word && spelling.contains(Spelling::ArrayLength);
        self.resources.iter().filter(move |_| applies).filter_map(move |resource| {
            let excess = u64::from(resource.runtime_length?).checked_sub(bits)?;
            (excess <= 1).then_some(Length { var: resource.var, is_last_index: excess == 1 })
        })
    }
}
