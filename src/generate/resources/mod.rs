//! The interface of a case: its inputs and results, its textures and images.

mod cube;
mod descriptors;
mod image;
mod interface;
mod raster;
mod system;
mod texture;

use super::Generator;
use crate::generate::values::Range;
use crate::ir::{Input, Lanes, Mode, Scalar, Src, Stage, Type, VarId, Variable};
use image::Image;
use texture::Sampler;

/// A case has at most this many storage buffers and outputs, including the checksum, so that every
/// driver can bind them all.
pub const MOST_RESULTS: usize = 6;

/// How many numbers the table of opaque constants holds.
const OPAQUE: u32 = 16;

#[derive(Default)]
pub struct Resources {
    samplers: Vec<Sampler>,
    images: Vec<Image>,
    /// How many outputs and storage buffers there are.
    results: usize,
    checksum: Option<VarId>,
    approximate_outputs: Vec<VarId>,
    /// The uniform that holds the opaque numbers, once there is one, and those numbers.
    opaque_table: Option<VarId>,
    opaque: Vec<u64>,
}

impl Generator<'_> {
    pub fn is_compute(&self) -> bool {
        matches!(self.case.module.stage, Stage::Compute { .. })
    }

    /// How many invocations share a workgroup.
    pub fn group_size(&self) -> u32 {
        match self.case.module.stage {
            Stage::Compute { workgroup_size } => workgroup_size.iter().product(),
            _ => 1,
        }
    }

    /// Declares a variable, named by its mode and number.
    pub fn declare(&mut self, mode: Mode, ty: Type) -> VarId {
        let prefix = match mode {
            _ if ty.is_handle() => 't',
            Mode::ShaderIn => 'a',
            Mode::ShaderOut => 'o',
            Mode::Uniform | Mode::Ubo => 'u',
            Mode::Shared => 's',
            Mode::ShaderTemp => 'g',
            Mode::Ssbo => 'b',
            _ => 'v',
        };
        let name = format!("{prefix}{}", self.case.module.variables.len());
        self.resources.results += usize::from(matches!(mode, Mode::Ssbo | Mode::ShaderOut));
        self.case.module.declare(Variable::new(name, mode, ty))
    }

    /// Whether another output or storage buffer fits beside the checksum.
    pub fn has_room_for_result(&self) -> bool {
        self.resources.results + usize::from(self.resources.checksum.is_none()) < MOST_RESULTS
    }

    /// Whether an output may have this type.
    pub fn suits_output(&self, ty: Type) -> bool {
        ty.scalar() != Some(Scalar::Bool)
            && (self.is_compute() || ty.shape().is_some_and(|shape| shape.scalar.bits() == 32))
    }

    /// The output that values with no other use are added to.
    pub fn checksum(&mut self) -> VarId {
        let ty = Scalar::U32.by(4).into();
        let var = self.resources.checksum.unwrap_or_else(|| self.declare(Mode::ShaderOut, ty));
        *self.resources.checksum.insert(var)
    }

    /// An output of four lanes that nothing reads back, if there is one or room for one.
    pub fn approximate_output(&mut self, scalar: Scalar) -> Option<VarId> {
        let (variables, ty) = (&self.case.module.variables, scalar.by(4).into());
        let known =
            self.resources.approximate_outputs.iter().copied().find(|&var| variables[var].ty == ty);
        known.or_else(|| {
            let var = self.has_room_for_result().then(|| self.declare(Mode::ShaderOut, ty))?;
            self.resources.approximate_outputs.push(var);
            Some(var)
        })
    }

    /// An *opaque* number: one that the generator knows and the compiler does not, since it comes
    /// from a uniform. It needs no guard and cannot be folded. It is a literal once the table is
    /// full.
    pub fn opaque(&mut self, scalar: Scalar, number: i32) -> Src {
        let bits = Scalar::I32.encode_int(number.into());
        let index = self
            .resources
            .opaque
            .iter()
            .position(|&known| known == bits)
            .unwrap_or(self.resources.opaque.len());
        if index == OPAQUE as usize {
            return self.int(scalar.by(1), number);
        }
        let table = self.resources.opaque_table.unwrap_or_else(|| {
            let ty = self.case.module.types.array(Scalar::I32.into(), OPAQUE);
            self.declare(Mode::Ubo, ty)
        });
        self.resources.opaque_table = Some(table);
        if index == self.resources.opaque.len() {
            self.resources.opaque.push(bits);
            self.case.data.insert(table, Input::Lanes(Lanes(self.resources.opaque.clone())));
        }
        let (table, index) = (self.pointer_to(table), self.int(Scalar::U32.by(1), index as u32));
        let element = self.element(table, index);
        let value = self.load(element);
        self.assume(value, Range::whole(number.into(), number.into()));
        self.convert(value, scalar)
    }
}
