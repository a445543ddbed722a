//! The qualifiers and locations of a vertex or fragment shader's inputs and outputs.

use std::fmt;

use enumset::{EnumSet, enum_set};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

use super::{Feature, List, Mode, Module, Scalar, Stage, Types, VarId, Variable};

/// An output that the pipeline itself acts on. It takes no location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum BuiltinOutput {
    /// Vertex: an array of `f32`. A vertex with a negative one is clipped, and leaves no outputs.
    ClipDistance,
    /// Vertex: the same, but the vertex is culled. For a point, that has the same effect.
    CullDistance,
    /// Fragment: an `f32` from 0 to 1.
    FragDepth,
}

/// How a value gets from the vertices to a fragment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Interpolation {
    /// It is copied.
    #[default]
    Flat,
    /// It is interpolated with perspective, which may round it even if all vertices agree.
    Smooth,
    /// It is interpolated in screen space, which may round it too.
    NoPerspective,
}

/// Where in a pixel a value is interpolated. With one sample to a pixel, these are the same place.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumString, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Sampling {
    /// At the pixel's centre.
    #[default]
    Center,
    /// Somewhere that the primitive covers.
    Centroid,
    /// At each sample.
    Sample,
}

/// The qualifiers of a stage's input or output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Io {
    /// Which built-in output it is.
    pub builtin: Option<BuiltinOutput>,
    /// The first of its location's four components that it takes. See [`Locations`].
    pub component: u8,
    /// How a varying is interpolated.
    pub interpolation: Interpolation,
    /// Where a varying is interpolated.
    pub sampling: Sampling,
    /// Whether a varying is a member of the stage's one interface block.
    pub in_block: bool,
}

impl BuiltinOutput {
    /// The most clip distances, and the most cull distances. Every device that has them takes 8 in
    /// all.
    pub const MOST_DISTANCES: u32 = 4;

    /// The stage that has it.
    pub fn stage(self) -> Stage {
        match self {
            Self::ClipDistance | Self::CullDistance => Stage::Vertex,
            Self::FragDepth => Stage::Fragment,
        }
    }

    /// The feature that a target needs for it.
    pub fn needs(self) -> Feature {
        match self {
            Self::ClipDistance => Feature::ClipDistances,
            Self::CullDistance => Feature::CullDistances,
            Self::FragDepth => Feature::DepthOutput,
        }
    }
}

impl Io {
    /// The features that qualifiers may need.
    pub const FEATURES: EnumSet<Feature> = enum_set!(
        Feature::Components
            | Feature::Interpolation
            | Feature::SampleShading
            | Feature::IoBlocks
            | Feature::ClipDistances
            | Feature::CullDistances
            | Feature::DepthOutput
    );

    /// The features that a target needs for these qualifiers.
    pub fn needs(self) -> EnumSet<Feature> {
        let needs = [
            (self.component > 0).then_some(Feature::Components),
            self.is_interpolated().then_some(Feature::Interpolation),
            (self.sampling == Sampling::Sample).then_some(Feature::SampleShading),
            self.in_block.then_some(Feature::IoBlocks),
            self.builtin.map(BuiltinOutput::needs),
        ];
        needs.into_iter().flatten().collect()
    }

    /// Whether it is anything but flat.
    pub fn is_interpolated(self) -> bool {
        self.interpolation != Interpolation::Flat
    }

    /// The qualifiers that are one step nearer to none.
    pub fn simpler(self) -> Vec<Self> {
        let centered = Self { sampling: Sampling::Center, ..self };
        let steps = [
            Self { builtin: None, ..self },
            Self { component: 0, ..self },
            Self { interpolation: Interpolation::Flat, ..centered },
            centered,
            Self { in_block: false, ..self },
        ];
        steps.into_iter().filter(|&step| step != self).collect()
    }
}

/// Spells the qualifiers as `.shir` text does, each after a space.
impl fmt::Display for Io {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(builtin) = self.builtin {
            write!(f, " builtin {builtin}")?;
        }
        if self.component > 0 {
            write!(f, " component {}", self.component)?;
        }
        if self.is_interpolated() {
            write!(f, " {}", self.interpolation)?;
        }
        if self.sampling != Sampling::Center {
            write!(f, " {}", self.sampling)?;
        }
        f.write_str(if self.in_block { " block" } else { "" })
    }
}

/// Gives out locations to a stage's inputs, or to its outputs, in list order.
///
/// A variable shares the location of the one before it if its component is past that one's last
/// lane, and the two have the same lane type and other qualifiers. Otherwise it takes the next
/// location. So any list of variables has a valid assignment.
#[derive(Default)]
pub struct Locations {
    /// How many locations have been taken.
    pub count: u32,
    /// The last variable's lane type and qualifiers, with the first component after its own.
    last: Option<(Scalar, Io)>,
}

impl Locations {
    /// Gives the next variable its first location, unless it is built in.
    pub fn place(&mut self, types: &Types, variable: &Variable) -> Option<u32> {
        let (io, shape) = (variable.io, variable.ty.shape());
        if io.builtin.is_some() {
            return None;
        }
        let shares = self.last.zip(shape).is_some_and(|((scalar, last), shape)| {
            scalar == shape.scalar
                && last.component <= io.component
                && Io { component: io.component, ..last } == io
        });
        self.last = shape.map(|shape| {
            (shape.scalar, Io { component: io.component.saturating_add(shape.lanes), ..io })
        });
        let first = self.count - u32::from(shares);
        self.count = first + types.lane_count(variable.ty).div_ceil(4);
        Some(first)
    }
}

impl Stage {
    /// Whether variables of this mode are *varyings*, which pass from the vertex stage to the
    /// fragment stage.
    pub fn has_varyings_in(self, mode: Mode) -> bool {
        matches!((self, mode), (Self::Vertex, Mode::ShaderOut) | (Self::Fragment, Mode::ShaderIn))
    }
}

impl Module {
    /// The inputs or outputs that are not built in, each with its first location.
    pub fn locations(&self, list: List) -> Vec<(VarId, u32)> {
        let mut locations = Locations::default();
        let place = |&var| Some((var, locations.place(&self.types, &self.variables[var])?));
        self.list(list).iter().filter_map(place).collect()
    }

    /// The output that is this built-in one.
    pub fn builtin_output(&self, builtin: BuiltinOutput) -> Option<VarId> {
        let mut outputs = self.list(List::Outputs).iter().copied();
        outputs.find(|&var| self.variables[var].io.builtin == Some(builtin))
    }

    /// Each built-in output that it has, in a fixed order.
    pub fn builtin_outputs(&self) -> impl Iterator<Item = (VarId, BuiltinOutput)> {
        let all = BuiltinOutput::VARIANTS.iter();
        all.filter_map(|&builtin| Some((self.builtin_output(builtin)?, builtin)))
    }
}
