//! Module-level variables and the entry point.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use enumset::EnumSet;
use rspirv::spirv::{
    BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass,
};
use rustc_hash::FxHashMap;

use super::flavour::Flavour;
use super::writer::{Id, Writer, ids, instruction, operands};
use crate::emit::Interface;
use crate::ir::{
    Barrier, FunctionId, InstKind, List, Mode, Module, Scalar, Shape, Spelling, Stage, SystemValue,
    Type, VarId, Variable,
};

/// Where a module-level variable of the IR is in the SPIR-V module.
#[derive(Clone, Copy, Debug)]
pub(super) enum Home {
    /// It is this variable.
    Direct(Id, StorageClass),
    /// It is the member with this index of this interface block.
    Member(Id, StorageClass, u32),
    /// It is this block, or its one member.
    Block(Id, StorageClass),
    /// It is an argument or a local of a kernel, and other functions are passed a pointer to it.
    Passed(StorageClass),
    /// It is this invocation's element of the one member of this storage buffer.
    Slot(Id),
    /// It is a block of type `block`, or its one member, whose address is push constant `index`.
    Addressed { index: u32, block: Id },
}

/// A `Private` variable that the code uses in place of an input or output whose real type differs.
/// A compact array, for example, is really one vector for each location.
#[derive(Debug)]
pub(super) struct StandIn {
    pub var: VarId,
    /// The real variables. Their lanes, in order, are the stand-in's lanes and then padding.
    pub parts: Vec<(Home, Shape)>,
}

/// What every function may refer to.
pub(super) struct Globals<'m> {
    pub module: &'m Module,
    pub interface: &'m Interface,
    pub functions: PrimaryMap<FunctionId, Id>,
    pub homes: SecondaryMap<VarId, Option<Home>>,
    /// The variables that each function of a kernel takes pointers to, after its own parameters.
    pub passed: SecondaryMap<FunctionId, Vec<VarId>>,
    pub stand_ins: Vec<StandIn>,
    /// Each specialization constant, by its `SpecId`.
    pub constants: FxHashMap<u32, Id>,
    /// The sampler of each texture that is declared apart from it.
    pub samplers: FxHashMap<VarId, Id>,
    /// A vertex shader's position and point size.
    pub point: Vec<Home>,
    /// The built-in inputs.
    builtins: Vec<(BuiltIn, Id)>,
    /// The push constants.
    pub addresses: Id,
    /// Every `Input` and `Output` variable.
    stage_variables: Vec<Id>,
    /// Whether invocations may read each other's writes to buffers and images.
    coherent: bool,
}

impl<'m> Globals<'m> {
    pub fn declare(
        writer: &mut Writer,
        module: &'m Module,
        interface: &'m Interface,
        addressed: &[VarId],
    ) -> Self {
        let mut coherent = false;
        for function in module.functions.values() {
            function.for_each_inst(|_, _, inst| {
                coherent |= matches!(inst.kind, InstKind::Barrier(Barrier::Workgroup));
            });
        }
        let mut this = Self {
            module,
            interface,
            functions: module.functions.keys().map(|_| writer.id()).collect(),
            homes: SecondaryMap::new(),
            passed: SecondaryMap::new(),
            stand_ins: Vec::new(),
            constants: FxHashMap::default(),
            samplers: FxHashMap::default(),
            point: Vec::new(),
            builtins: Vec::new(),
            addresses: Id::default(),
            stage_variables: Vec::new(),
            coherent,
        };
        if writer.flavour == Flavour::Kernel {
            this.kernel_variables(writer);
            this.entry_point(writer);
            return this;
        }
        this.declare_spec_constants(writer);
        this.addressed_buffers(writer, addressed);
        for (var, binding) in module.bindings() {
            if !addressed.contains(&var) {
                this.homes[var] = Some(this.resource(writer, var, binding));
            }
        }
        for &var in module.list(List::Shared).iter().chain(module.list(List::Globals)) {
            this.homes[var] = Some(this.plain_variable(writer, var));
        }
        for (list, class) in
            [(&interface.inputs, StorageClass::Input), (&interface.outputs, StorageClass::Output)]
        {
            this.attributes(writer, list, class);
        }
        for &var in module.list(List::SystemValues) {
            this.system_value(writer, var);
        }
        this.entry_point(writer);
        this
    }

    /// A built-in variable that has been declared.
    pub fn builtin(&self, builtin: BuiltIn) -> Option<Id> {
        self.builtins.iter().find(|(other, _)| *other == builtin).map(|&(_, id)| id)
    }

    /// Declares the buffers that are reached through an address in the push constants. They get no
    /// descriptor as well, because Vulkan orders an invocation's own accesses to memory only when
    /// they go through the same reference.
    fn addressed_buffers(&mut self, writer: &mut Writer, addressed: &[VarId]) {
        if addressed.is_empty() {
            return;
        }
        let class = StorageClass::PhysicalStorageBuffer;
        writer.require(Capability::PhysicalStorageBufferAddresses);
        let mut pointers = Vec::new();
        for (index, &var) in (0..).zip(addressed) {
            let block = self.block(writer, &self.module.variables[var], class);
            pointers.push(writer.pointer(class, block));
            self.homes[var] = Some(Home::Addressed { index, block });
        }
        let constants = writer.declare(Op::TypeStruct, None, ids(pointers));
        writer.decorate(constants, Decoration::Block, None);
        for index in 0..addressed.len() as u32 {
            writer.decorate_member(constants, index, Decoration::Offset, Some(8 * index));
        }
        self.addresses = variable(writer, StorageClass::PushConstant, constants, None);
    }

    fn resource(&mut self, writer: &mut Writer, var: VarId, binding: u32) -> Home {
        let declared = &self.module.variables[var];
        let class = match declared.mode {
            _ if declared.ty.is_handle() => StorageClass::UniformConstant,
            _ if declared.spelling.contains(Spelling::PushConstant) => StorageClass::PushConstant,
            Mode::Uniform | Mode::Ubo => StorageClass::Uniform,
            _ => StorageClass::StorageBuffer,
        };
        let ty = match declared.ty {
            ty if ty.is_handle() => handle_type(writer, declared),
            ty if let Some((ty, _)) = declared.descriptors.and(writer.types.elements(ty)) => self
                .block(
                    writer,
                    &Variable { ty, spelling: EnumSet::empty(), ..declared.clone() },
                    class,
                ),
            _ => self.block(writer, declared, class),
        };
        let ty = writer.descriptors(declared, ty);
        let id = variable(writer, class, ty, None);
        writer.name(id, &declared.name);
        if class != StorageClass::PushConstant {
            bind(writer, id, binding);
        }
        if declared.spelling.contains(Spelling::SeparateSampler) {
            let ty = writer.intern(Op::TypeSampler, None, operands![]);
            let sampler = variable(writer, class, ty, None);
            bind(writer, sampler, binding + Interface::SAMPLER_OFFSET);
            self.samplers.insert(var, sampler);
        }
        if let (Type::Image(_), Some(access)) = (declared.ty, self.access()) {
            writer.decorate(id, access, None);
        }
        match class {
            StorageClass::UniformConstant => Home::Direct(id, class),
            _ if declared.mode == Mode::ShaderOut => Home::Slot(id),
            _ => Home::Block(id, class),
        }
    }

    /// The decoration for storage buffers and images. Vertex and fragment shaders never write them,
    /// and must mark them `NonWritable` to run on a device that lacks the optional feature for such
    /// writes.
    fn access(&self) -> Option<Decoration> {
        match self.module.stage {
            Stage::Compute { .. } => self.coherent.then_some(Decoration::Coherent),
            Stage::Vertex | Stage::Fragment => Some(Decoration::NonWritable),
        }
    }

    fn block(&self, writer: &mut Writer, declared: &Variable, class: StorageClass) -> Id {
        let layout = declared.buffer_layout();
        let is_runtime = declared.spelling.contains(Spelling::RuntimeArray);
        let member = match declared.mode {
            Mode::ShaderOut if is_runtime => writer.runtime_array(declared.ty, Some(layout)),
            _ if is_runtime && let Some((element, _)) = writer.types.elements(declared.ty) => {
                writer.runtime_array(element, Some(layout))
            }
            Mode::ShaderOut => writer.array(declared.ty, self.interface.invocations, Some(layout)),
            _ => writer.laid_out(declared.ty, Some(layout)),
        };
        let (mut block, mut members) = (member, 1);
        if let Some(id) = layout.block {
            members = self.module.types.members(id).len() as u32;
        } else {
            block = writer.declare(Op::TypeStruct, None, operands![member]);
            writer.decorate(block, Decoration::Block, None);
            writer.place_member(block, 0, 0, declared.ty, layout);
        }
        if let (Mode::Ssbo, Some(access)) = (declared.mode, self.access())
            && writer.qualified_blocks.insert(block)
        {
            for member in 0..members {
                writer.decorate_member(block, member, access, None);
            }
        }
        let narrow = match class {
            StorageClass::Uniform => [
                (8, Capability::UniformAndStorageBuffer8BitAccess),
                (16, Capability::UniformAndStorageBuffer16BitAccess),
            ],
            _ => [
                (8, Capability::StorageBuffer8BitAccess),
                (16, Capability::StorageBuffer16BitAccess),
            ],
        };
        for (bits, capability) in narrow {
            let is_narrow = |ty: Type| ty.scalar().is_some_and(|scalar| scalar.bits() == bits);
            if self.module.types.any_part(declared.ty, &is_narrow) {
                writer.require(capability);
            }
        }
        block
    }

    fn system_value(&mut self, writer: &mut Writer, var: VarId) {
        let value = self.module.variables[var].builtin.expect("a system value says which it is");
        let builtin = builtin_of(value);
        if value.subgroup_feature().is_some() {
            writer.require(Capability::GroupNonUniform);
        }
        let shape = if builtin == BuiltIn::FragCoord { Scalar::F32.by(4) } else { value.shape() };
        let id = self.declare_builtin(writer, builtin, StorageClass::Input, shape);
        self.connect(writer, var, vec![(Home::Direct(id, StorageClass::Input), shape)]);
    }

    /// Gives `var` its home. If `parts` is a single variable of the same type, that variable is used
    /// directly. Otherwise `var` gets a stand-in.
    pub fn connect(&mut self, writer: &mut Writer, var: VarId, parts: Vec<(Home, Shape)>) {
        let declared = &self.module.variables[var];
        self.homes[var] = Some(match parts[..] {
            [(home, shape)] if declared.ty == shape.into() => {
                if let Home::Direct(id, _) = home {
                    writer.name(id, &declared.name);
                }
                home
            }
            _ => {
                self.stand_ins.push(StandIn { var, parts });
                self.plain_variable(writer, var)
            }
        });
    }

    /// Declares a variable that the pipeline does not see.
    pub fn plain_variable(&self, writer: &mut Writer, var: VarId) -> Home {
        let declared = &self.module.variables[var];
        let shared = declared.mode == Mode::Shared;
        let class = if shared { StorageClass::Workgroup } else { StorageClass::Private };
        let initializer =
            declared.initializer.as_ref().map(|lanes| writer.constant(declared.ty, lanes));
        let ty = self.plain_type(writer, var);
        let id = variable(writer, class, ty, initializer);
        writer.let_contents_alias(id, declared.ty);
        writer.name(id, &declared.name);
        Home::Direct(id, class)
    }

    pub fn stage_variable(&mut self, writer: &mut Writer, class: StorageClass, ty: Id) -> Id {
        let id = variable(writer, class, ty, None);
        self.stage_variables.push(id);
        id
    }

    pub fn declare_builtin(
        &mut self,
        writer: &mut Writer,
        builtin: BuiltIn,
        class: StorageClass,
        shape: Shape,
    ) -> Id {
        self.builtin(builtin).unwrap_or_else(|| {
            let ty = writer.ty(writer.flavour.builtin_shape(shape));
            let id = self.stage_variable(writer, class, ty);
            writer.decorate(id, Decoration::BuiltIn, Some(builtin.into()));
            self.builtins.push((builtin, id));
            id
        })
    }

    fn entry_point(&mut self, writer: &mut Writer) {
        let entry = self.functions[self.module.entry];
        let input = StorageClass::Input;
        self.builtin_outputs(writer);
        let (model, mode) = match self.module.stage {
            Stage::Compute { workgroup_size } => {
                let [x, y, z] = self.default_workgroup_size(workgroup_size);
                if !self.module.list(List::Outputs).is_empty() {
                    let (index, group) = (BuiltIn::LocalInvocationIndex, BuiltIn::WorkgroupId);
                    self.declare_builtin(writer, index, input, Scalar::U32.by(1));
                    self.declare_builtin(writer, group, input, Scalar::U32.by(3));
                }
                let model = match writer.flavour {
                    Flavour::Shader => ExecutionModel::GLCompute,
                    Flavour::Kernel => ExecutionModel::Kernel,
                };
                (model, Some(operands![entry, ExecutionMode::LocalSize, x, y, z]))
            }
            Stage::Vertex => (ExecutionModel::Vertex, None),
            Stage::Fragment => {
                (ExecutionModel::Fragment, Some(operands![entry, ExecutionMode::OriginUpperLeft]))
            }
        };
        let mut operands = operands![model, entry, "main"];
        operands.extend(ids(self.stage_variables.iter().copied()));
        writer.module.entry_points.push(instruction(Op::EntryPoint, None, None, operands));
        let mode = mode.map(|operands| instruction(Op::ExecutionMode, None, None, operands));
        writer.module.execution_modes.extend(mode);
        if self.interface.depth.is_some() {
            let operands = operands![entry, ExecutionMode::DepthReplacing];
            writer.module.execution_modes.push(instruction(
                Op::ExecutionMode,
                None,
                None,
                operands,
            ));
        }
    }
}

pub(super) fn builtin_of(value: SystemValue) -> BuiltIn {
    match value {
        SystemValue::LocalInvocationId => BuiltIn::LocalInvocationId,
        SystemValue::LocalInvocationIndex => BuiltIn::LocalInvocationIndex,
        SystemValue::GlobalInvocationId => BuiltIn::GlobalInvocationId,
        SystemValue::WorkgroupId => BuiltIn::WorkgroupId,
        SystemValue::NumWorkgroups => BuiltIn::NumWorkgroups,
        SystemValue::SubgroupSize => BuiltIn::SubgroupSize,
        SystemValue::SubgroupInvocationId => BuiltIn::SubgroupLocalInvocationId,
        SystemValue::SubgroupId => BuiltIn::SubgroupId,
        SystemValue::NumSubgroups => BuiltIn::NumSubgroups,
        SystemValue::VertexIndex => BuiltIn::VertexIndex,
        SystemValue::InstanceIndex => BuiltIn::InstanceIndex,
        SystemValue::FragCoord => BuiltIn::FragCoord,
        SystemValue::FrontFacing => BuiltIn::FrontFacing,
    }
}

/// The type of a uniform sampler or image.
pub(super) fn handle_type(writer: &mut Writer, uniform: &Variable) -> Id {
    match (uniform.ty, uniform.format) {
        (Type::Image(image), Some(format)) => writer.storage_image(image, format),
        (Type::Sampler(sampler), _) if uniform.spelling.contains(Spelling::SeparateSampler) => {
            writer.sampled_image(sampler)
        }
        (sampler, _) => writer.ty(sampler),
    }
}

fn bind(writer: &mut Writer, variable: Id, binding: u32) {
    writer.decorate(variable, Decoration::DescriptorSet, Some(0u32.into()));
    writer.decorate(variable, Decoration::Binding, Some(binding.into()));
}

fn variable(writer: &mut Writer, class: StorageClass, ty: Id, initializer: Option<Id>) -> Id {
    let pointer = writer.pointer(class, ty);
    let mut operands = operands![class];
    operands.extend(ids(initializer));
    writer.declare(Op::Variable, Some(pointer), operands)
}
