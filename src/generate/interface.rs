//! The stage, the launch, and the variables that the whole module shares.

use super::Generator;
use super::choices::{Choices, when};
use super::place::{Access, Base};
use super::range::Range;
use super::swarm::Topic;
use crate::ir::{
    AtomicOp, Case, Feature, Input, Lanes, List, Mode, Module, Op, Profile, Scalar, Src, Stage,
    SystemValue, Type, VarId, Variable,
};
use enumset::EnumSet;

/// The most storage buffers and outputs, which every driver can bind. One is the checksum.
const MOST_RESULTS: usize = 6;

/// How many numbers the table of opaque constants holds.
const OPAQUE: u32 = 16;

/// The atomics whose outcome does not depend on their order.
pub(super) const ORDER_FREE: [AtomicOp; 6] =
    [AtomicOp::Add, AtomicOp::Xor, AtomicOp::Or, AtomicOp::Max, AtomicOp::Min, AtomicOp::And];

/// An empty case. A handful of invocations take branches both ways, and more only cost time.
pub(super) fn draw_launch(choose: &mut Choices, profile: &Profile) -> Case {
    let compute = |workgroup_size| Stage::Compute { workgroup_size };
    let (vertex, fragment) = (profile.has(Feature::Vertex), profile.has(Feature::Fragment));
    let (stage, launch) = choose.weighted(&[
        (4, (compute([1, 1, 1]), [1, 1, 1])),
        (12, (compute([1, 1, 1]), [4, 1, 1])),
        (28, (compute([4, 1, 1]), [1, 1, 1])),
        (10, (compute([2, 1, 1]), [2, 1, 1])),
        (6, (compute([2, 2, 1]), [1, 1, 1])),
        (6, (compute([5, 1, 1]), [1, 1, 1])),
        (6, (compute([3, 1, 1]), [2, 1, 1])),
        (3, (compute([8, 1, 1]), [1, 1, 1])),
        (3, (compute([2, 1, 2]), [1, 2, 1])),
        (when(vertex, 5), (Stage::Vertex, [4, 1, 1])),
        (when(vertex, 3), (Stage::Vertex, [5, 1, 1])),
        (when(fragment, 10), (Stage::Fragment, [2, 2, 1])),
        (when(fragment, 4), (Stage::Fragment, [4, 2, 1])),
    ]);
    Case { launch, ..Case::new(Module::new(stage)) }
}

impl Generator<'_> {
    pub(super) fn is_compute(&self) -> bool {
        matches!(self.case.module.stage, Stage::Compute { .. })
    }

    /// How many invocations share a workgroup.
    pub(super) fn group_size(&self) -> u32 {
        match self.case.module.stage {
            Stage::Compute { workgroup_size } => workgroup_size.iter().product(),
            _ => 1,
        }
    }

    /// Declares a variable, named by its mode and number.
    pub(super) fn declare(&mut self, mode: Mode, ty: Type) -> VarId {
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
        self.results += usize::from(matches!(mode, Mode::Ssbo | Mode::ShaderOut));
        self.case.module.declare(Variable::new(name, mode, ty))
    }

    /// Whether another output or storage buffer fits beside the checksum.
    pub(super) fn has_room_for_result(&self) -> bool {
        self.results + usize::from(self.checksum.is_none()) < MOST_RESULTS
    }

    /// Whether an output may have this type.
    pub(super) fn suits_output(&self, ty: Type) -> bool {
        ty.scalar() != Some(Scalar::Bool)
            && (self.is_compute() || ty.shape().is_some_and(|shape| shape.scalar.bits() == 32))
    }

    fn declare_with_data(&mut self, mode: Mode, ty: Type, runs: u32) -> VarId {
        let var = self.declare(mode, ty);
        let lanes = (0..runs).flat_map(|_| self.data_lanes(ty)).collect();
        self.case.data.insert(var, Input::Lanes(Lanes(lanes)));
        var
    }

    /// Reads one record for each kind of variable, whether or not the case has any.
    pub(super) fn declare_interface(&mut self) {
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
        let mut lacking = self.swarm.scalars - Scalar::Bool;
        for _ in 0..self.choose.weighted(&[(2, 0), (4, 1), (2, 2)]) {
            let ty = self.variable_type(true);
            lacking -= self.scalars_in(ty);
            self.declare_uniform(ty);
        }
        // With an input of every lane type, edge values reach operations with no conversion between.
        if !lacking.is_empty() && self.choose.percent(95) {
            let member = |scalar: Scalar| match self.swarm.has(Topic::Vectors) {
                true => scalar.by(self.choose.between(2, 4) as u8).into(),
                false => self.case.module.types.array(scalar.into(), 3),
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
        if self.choose.percent(35) {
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
        for _ in 0..self.choose.weighted(&[(3, 0), (4, 1), (2, 2)]) {
            let ty = if self.is_compute() { self.variable_type(true) } else { self.stage_type() };
            let var = self.declare(Mode::ShaderOut, ty);
            self.case.module.variables[var].compact = ty.is_aggregate() && !self.is_compute();
            self.add_global(Base::Variable(var), Access::Write);
        }
    }

    /// The type of a vertex or fragment shader's input or output, of one or two locations.
    fn stage_type(&mut self) -> Type {
        let shape = self.any_shape(Scalar::U32 | Scalar::I32 | Scalar::F32);
        if self.swarm.has(Topic::Aggregates) && self.choose.percent(30) {
            let length = self.choose.between(2, 6);
            return self.case.module.types.array(shape.scalar.into(), length);
        }
        shape.into()
    }

    fn declare_buffers(&mut self) {
        for _ in 0..when(self.swarm.has(Topic::Buffers), self.choose.between(1, 2)) {
            let (ty, access) = self.sharable_type(true);
            let slots = self.case.invocations();
            let access =
                if self.is_compute() && !self.choose.percent(15) { access } else { Access::Read };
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
    pub(super) fn sharable_type(&mut self, host_visible: bool) -> (Type, Access) {
        if !self.swarm.has(Topic::Atomics) || !self.choose.percent(60) {
            return (self.variable_type(host_visible), Access::Write);
        }
        let word = self.any_scalar(Scalar::U32 | Scalar::I32).into();
        let ty = match self.choose.between(1, 4) {
            1 | 2 => word,
            length => self.case.module.types.array(word, length),
        };
        let reduces = self.choose.percent(30);
        (ty, if reduces { Access::Reduce(self.choose.one_of(&ORDER_FREE)) } else { Access::Write })
    }

    fn declare_globals(&mut self) {
        for _ in 0..when(self.swarm.has(Topic::Globals), self.choose.between(1, 3)) {
            let ty = self.variable_type(false);
            let var = self.declare(Mode::ShaderTemp, ty);
            self.give_first_value(var);
            // One that is never written again is a table of constants.
            let access = if self.choose.percent(15) { Access::Read } else { Access::Write };
            self.add_global(Base::Variable(var), access);
        }
    }

    fn system_value(&mut self, builtin: SystemValue) -> VarId {
        let module = &mut self.case.module;
        let declared = module.list(List::SystemValues).iter();
        let found = declared.copied().find(|&var| module.variables[var].builtin == Some(builtin));
        found.unwrap_or_else(|| {
            let variable = Variable::new(builtin.to_string(), Mode::SystemValue, builtin.shape());
            module.declare(Variable { builtin: Some(builtin), ..variable })
        })
    }

    /// Loads a system value that the launch keeps below `count`.
    pub(super) fn load_system_value(&mut self, builtin: SystemValue, count: u32) -> Src {
        let var = self.system_value(builtin);
        let pointer = self.pointer_to(var);
        let value = self.load(pointer);
        let range = match builtin {
            SystemValue::FragCoord => Range { lo: 0.5, hi: f64::from(count) - 0.5, fraction: 1 },
            _ => Range::whole(0.0, (count - 1).into()),
        };
        self.assume(value, range)
    }

    /// A `u32` that tells this invocation from all others. A workgroup's numbers are consecutive.
    pub(super) fn invocation(&mut self) -> Src {
        self.number(0, |this| {
            let ([width, height, _], count) = (this.case.launch, this.case.invocations());
            let flatten = |this: &mut Self, position: Src| {
                let rows = this.with_int(Op::Imul, position.lane(1), width);
                this.same(Op::Iadd, &[rows, position.lane(0)])
            };
            let number = match this.case.module.stage {
                Stage::Vertex => this.load_system_value(SystemValue::VertexIndex, count),
                Stage::Fragment => {
                    let pixel = this.load_system_value(SystemValue::FragCoord, width.max(height));
                    let pixel = this.op(Op::Convert, Scalar::U32.by(2), &[pixel]);
                    flatten(this, pixel)
                }
                Stage::Compute { workgroup_size: [size, ..] } if size * width == count => {
                    this.load_system_value(SystemValue::GlobalInvocationId, count).lane(0)
                }
                Stage::Compute { .. } => {
                    let group = this.load_system_value(SystemValue::WorkgroupId, count);
                    let group = flatten(this, group);
                    let first = this.with_int(Op::Imul, group, this.group_size());
                    let local = this.local_invocation();
                    this.same(Op::Iadd, &[first, local])
                }
            };
            this.assume(number, Range::whole(0.0, (count - 1).into()))
        })
    }

    /// This invocation's number within its workgroup.
    pub(super) fn local_invocation(&mut self) -> Src {
        self.number(1, |this| {
            this.load_system_value(SystemValue::LocalInvocationIndex, this.group_size())
        })
    }

    /// Computes a number once for each function, in its first block.
    fn number(&mut self, which: usize, compute: impl FnOnce(&mut Self) -> Src) -> Src {
        if let Some(number) = self.frame.numbers[which] {
            return number;
        }
        let block = std::mem::replace(&mut self.frame.block, self.frame.function.body.entry);
        let number = compute(self);
        self.frame.block = block;
        *self.frame.numbers[which].insert(number)
    }

    /// A small number that the generator knows and the compiler does not, so it needs no guard
    /// and cannot be folded. It is a literal once the table is full.
    pub(super) fn opaque(&mut self, scalar: Scalar, number: i32) -> Src {
        let bits = Scalar::I32.encode_int(number.into());
        let index =
            self.opaque.iter().position(|&known| known == bits).unwrap_or(self.opaque.len());
        if index == OPAQUE as usize {
            return self.int(scalar.by(1), number);
        }
        let table = self.opaque_table.unwrap_or_else(|| {
            let ty = self.case.module.types.array(Scalar::I32.into(), OPAQUE);
            self.declare(Mode::Ubo, ty)
        });
        self.opaque_table = Some(table);
        if index == self.opaque.len() {
            self.opaque.push(bits);
            self.case.data.insert(table, Input::Lanes(Lanes(self.opaque.clone())));
        }
        let (table, index) = (self.pointer_to(table), self.int(Scalar::U32.by(1), index as u32));
        let element = self.element(table, index);
        let value = self.load(element);
        self.assume(value, Range::whole(number.into(), number.into()));
        self.convert(value, scalar)
    }

    /// The lane types that atomics and indices may have.
    pub(super) fn words(&self) -> EnumSet<Scalar> {
        self.swarm.scalars & (Scalar::U32 | Scalar::I32)
    }
}
