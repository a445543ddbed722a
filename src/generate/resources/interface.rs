//! Declaring the variables that the whole module shares.

use crate::generate::Generator;
use crate::generate::memory::{Access, Base, ORDER_FREE};
use crate::generate::policy::weights::*;
use crate::generate::policy::{Topic, when};
use crate::ir::{Input, Lanes, Mode, Scalar, Stage, SystemValue, Type, VarId};

impl Generator<'_> {
    /// Declares an input, with `runs` values of its type.
    pub fn declare_with_data(&mut self, mode: Mode, ty: Type, runs: u32) -> VarId {
        let var = self.declare(mode, ty);
        let lanes = (0..runs).flat_map(|_| self.data_lanes(ty)).collect();
        self.case.data.insert(var, Input::Lanes(Lanes(lanes)));
        var
    }

    /// Declares the module-level variables. Each kind of variable takes a record of the input even
    /// if the case has none of that kind, so that later records keep their places.
    pub fn declare_interface(&mut self) {
        let steps: [fn(&mut Self); 7] = [
            Self::declare_uniforms,
            Self::declare_stage_variables,
            Self::declare_buffers,
            Self::declare_globals,
            Self::declare_samplers,
            Self::declare_images,
            Self::declare_shared,
        ];
        for step in steps {
            self.choose.next_record();
            step(self);
        }
    }

    fn declare_uniforms(&mut self) {
        let mut lacking = self.policy.scalars - Scalar::Bool;
        for _ in 0..self.choose.weighted(UNIFORMS) {
            let ty = self.variable_type(true);
            lacking -= self.scalars_in(ty);
            self.declare_uniform(ty);
        }
        // With an input of every lane type, edge values reach operations with no conversion between.
        if !lacking.is_empty() && self.chance(UNIFORM_OF_EACH_TYPE) {
            let member = |scalar: Scalar| {
                if self.policy.has(Topic::Vectors) {
                    scalar.by(self.choose.between(2, 4) as u8).into()
                } else {
                    self.case.module.types.array(scalar.into(), 3)
                }
            };
            let members: Vec<Type> = lacking.iter().map(member).collect();
            let ty = self.case.module.types.structure(&members);
            self.declare_uniform(ty);
        }
    }

    fn declare_uniform(&mut self, ty: Type) {
        let mode = self.choose.one_of(&[Mode::Uniform, Mode::Ubo]);
        let var = self.declare_with_data(mode, ty, 1);
        self.add_global(Base::Variable(var), Access::Read);
    }

    fn declare_stage_variables(&mut self) {
        let builtins: &[SystemValue] = match self.case.module.stage {
            Stage::Compute { .. } => &[
                SystemValue::LocalInvocationId,
                SystemValue::LocalInvocationIndex,
                SystemValue::GlobalInvocationId,
                SystemValue::WorkgroupId,
                SystemValue::NumWorkgroups,
            ],
            Stage::Vertex => &[SystemValue::VertexIndex, SystemValue::InstanceIndex],
            Stage::Fragment => &[SystemValue::FragCoord, SystemValue::FrontFacing],
        };
        if self.chance(SYSTEM_VALUE) {
            let builtin = self.choose.one_of(builtins);
            let var = self.system_value(builtin);
            self.add_global(Base::Variable(var), Access::Read);
        }
        let runs = if self.case.module.stage == Stage::Vertex { self.case.launch[0] } else { 1 };
        for _ in 0..when(!self.is_compute(), self.choose.between(1, 3)) {
            let ty = self.stage_type();
            let var = self.declare_with_data(Mode::ShaderIn, ty, runs);
            self.case.module.variables[var].compact = ty.is_aggregate();
            self.add_global(Base::Variable(var), Access::Read);
        }
        self.declare_interpolated_input();
        for _ in 0..self.choose.weighted(OUTPUTS) {
            let ty = if self.is_compute() { self.variable_type(true) } else { self.stage_type() };
            let var = self.declare(Mode::ShaderOut, ty);
            self.case.module.variables[var].compact = ty.is_aggregate() && !self.is_compute();
            self.add_global(Base::Variable(var), Access::Write);
        }
    }

    /// The type of a vertex or fragment shader's input or output, of one or two locations.
    fn stage_type(&mut self) -> Type {
        let shape = self.any_shape(Scalar::U32 | Scalar::I32 | Scalar::F32);
        if self.policy.has(Topic::Aggregates) && self.chance(COMPACT_ARRAY) {
            let length = self.choose.between(2, 6);
            return self.case.module.types.array(shape.scalar.into(), length);
        }
        shape.into()
    }

    fn declare_buffers(&mut self) {
        for _ in 0..when(self.policy.has(Topic::Buffers), self.choose.between(1, 2)) {
            let (ty, access) = self.sharable_type(true);
            let slots = self.case.invocations();
            let access = if self.is_compute() && !self.chance(READ_ONLY_BUFFER) {
                access
            } else {
                Access::Read
            };
            if access == Access::Write && slots > 1 {
                let array = self.case.module.types.array(ty, slots);
                let var = self.declare_with_data(Mode::Ssbo, array, 1);
                self.add_global(Base::Slot(var), access);
            } else {
                let var = self.declare_with_data(Mode::Ssbo, ty, 1);
                self.add_global(Base::Variable(var), access);
            }
        }
    }

    /// A type for memory that invocations share, and how they keep from racing in it.
    pub fn sharable_type(&mut self, host_visible: bool) -> (Type, Access) {
        if !self.policy.has(Topic::Atomics) || !self.chance(ATOMIC_WORDS) {
            return (self.variable_type(host_visible), Access::Write);
        }
        let word = self.any_scalar(Scalar::U32 | Scalar::I32).into();
        let ty = match self.choose.between(1, 4) {
            1 | 2 => word,
            length => self.case.module.types.array(word, length),
        };
        let reduces = self.chance(REDUCTION);
        (ty, if reduces { Access::Reduce(self.choose.one_of(&ORDER_FREE)) } else { Access::Write })
    }

    fn declare_globals(&mut self) {
        for _ in 0..when(self.policy.has(Topic::Globals), self.choose.between(1, 3)) {
            let ty = self.variable_type(false);
            let var = self.declare(Mode::ShaderTemp, ty);
            self.give_first_value(var);
            // A global that is never written again serves as a table of constants.
            let access = if self.chance(CONSTANT_TABLE) { Access::Read } else { Access::Write };
            self.add_global(Base::Variable(var), access);
        }
    }
}
