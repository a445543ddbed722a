//! Arrays of samplers and of images.

use crate::generate::Generator;
use crate::generate::policy::weights::*;
use crate::generate::policy::when;
use crate::ir::{Feature, Scalar, Src, VarId};

#[derive(Clone, Copy)]
enum Index {
    Literal,
    Opaque,
    Computed,
}

impl Generator<'_> {
    /// May make a new sampler or image an array of descriptors.
    pub(super) fn draw_descriptors(&mut self, var: VarId) {
        if self.policy.profile.has(Feature::DescriptorArrays) && self.chance(DESCRIPTOR_ARRAY) {
            self.case.module.variables[var].descriptors = Some(self.choose.one_of(DESCRIPTORS));
        }
    }

    /// An index into a sampler or image, if it is an array. Sampling that takes derivatives is
    /// defined only if its whole quad picks one texture, which `in_quad` asks for.
    pub(super) fn descriptor_index(&mut self, var: VarId, in_quad: bool) -> Option<Src> {
        let (count, int) = (self.case.module.variables[var].descriptors?, Scalar::I32.by(1));
        let computed = when(self.policy.profile.has(Feature::NonUniformIndexing), 2);
        let number = self.choose.below(count as usize) as i32;
        let kinds = [(1, Index::Literal), (1, Index::Opaque), (computed, Index::Computed)];
        Some(match self.choose.weighted(&kinds) {
            Index::Literal => self.int(int, number),
            Index::Opaque => self.opaque(Scalar::I32, number),
            Index::Computed if in_quad => self.uniformly(|this| this.computed_below(int, count)),
            Index::Computed => self.computed_below(int, count),
        })
    }
}
