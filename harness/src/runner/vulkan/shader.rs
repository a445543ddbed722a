//! The entry point under test, and what it asks of a device.

use std::collections::HashSet;

use ash::vk;
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};
use shadersmith::launch::{Bindings, Kind, Launch, TexelFormat, Work};
use shadersmith::spirv::{Annotations, Descriptor, DescriptorType, EntryPoint, Id, Inst, Module};

use super::Vulkan;
use crate::runner::protocol::Problem;

/// The newest version of SPIR-V that Vulkan 1.3 takes.
const SPIRV_1_6: u32 = 0x0001_0600;

/// How deeply the type of a stage output is followed. No real one comes near it.
const MAX_TYPE_DEPTH: u32 = 8;

/// The entry point of a module that a launch names.
pub struct Shader<'a> {
    pub module: &'a Module,
    pub annotations: Annotations<'a>,
    pub entry: EntryPoint,
    pub launch: &'a Launch,
}

impl<'a> Shader<'a> {
    pub fn new(module: &'a Module, launch: &'a Launch) -> Result<Self, Problem> {
        let model = match launch.work {
            Work::Dispatch(_) => ExecutionModel::GLCompute,
            Work::Vertices(_) => ExecutionModel::Vertex,
            Work::Fragments(_) => ExecutionModel::Fragment,
        };
        let name = &launch.entry;
        let entry = module.entry_points().find(|e| e.model == Some(model) && e.name == *name);
        let missing = || format!("the module has no {model:?} entry point `{name}`");
        let entry = entry.ok_or_else(|| Problem::Unsupported(missing()))?;
        Ok(Self { module, annotations: Annotations::new(module), entry, launch })
    }

    /// Refuses a module that needs more than the device has, since a driver may do anything with it.
    pub fn check(&self, vulkan: &Vulkan, bindings: Bindings) -> Result<(), Problem> {
        if self.module.header.version > SPIRV_1_6 {
            return Err(Problem::lacks("versions of SPIR-V after 1.6"));
        }
        for (_, inst) in self.module.globals() {
            match inst.op {
                Op::Capability => vulkan.support.check_capability(inst.word(0))?,
                Op::Extension => vulkan.support.check_extension(&inst.string(0))?,
                _ => {}
            }
        }
        if !self.mismatched_image_types(bindings).is_empty() {
            return Err(Problem::Unsupported(
                "an image is declared with another format than it has".into(),
            ));
        }
        let Work::Dispatch(groups) = self.launch.work else { return Ok(()) };
        let (limits, size) = (&vulkan.limits, self.workgroup_size().unwrap_or([1; 3]));
        for axis in 0..3 {
            let most = limits.max_compute_work_group_count[axis];
            Problem::check_limit("workgroups along an axis", groups[axis] as usize, most)?;
            let most = limits.max_compute_work_group_size[axis];
            Problem::check_limit("invocations along an axis", size[axis] as usize, most)?;
        }
        let all = size.map(|length| length as usize).iter().product();
        let most = limits.max_compute_work_group_invocations;
        Problem::check_limit("invocations to a workgroup", all, most)
    }

    /// The image types whose declared format differs from that of the storage image bound to them.
    /// Using such an image is undefined.
    pub fn mismatched_image_types(&self, bindings: Bindings) -> Vec<Id> {
        let mut types = Vec::new();
        for descriptor in self.module.descriptors(&self.annotations) {
            let image = self.element(descriptor.variable).filter(|ty| ty.op == Op::TypeImage);
            let Some(image) = image else { continue };
            let Some(declared) = TexelFormat::from_spirv(image.word(6)) else { continue };
            for index in self.launch.resources_for(&descriptor, bindings).unwrap_or_default() {
                let kind = self.launch.resources[index].kind;
                if matches!(kind, Kind::Storage(texture) if texture.format != declared) {
                    types.push(image.id);
                }
            }
        }
        types
    }

    pub fn stage(&self) -> vk::ShaderStageFlags {
        match self.launch.work {
            Work::Dispatch(_) => vk::ShaderStageFlags::COMPUTE,
            Work::Vertices(_) => vk::ShaderStageFlags::VERTEX,
            Work::Fragments(_) => vk::ShaderStageFlags::FRAGMENT,
        }
    }

    /// The size of a workgroup, unless the module computes it from specialization constants.
    fn workgroup_size(&self) -> Option<[u32; 3]> {
        let constants = |inst: &Inst, first: usize| {
            let axis = |i: usize| self.constant(inst.operands.get(first + i)?.word());
            Some([axis(0)?, axis(1)?, axis(2)?])
        };
        let mut size = None;
        for (_, inst) in self.module.globals() {
            let is_mode = |mode| inst.word(0) == self.entry.function && inst.word(1) == mode as u32;
            match inst.op {
                Op::ExecutionMode if is_mode(ExecutionMode::LocalSize) => {
                    size = Some([2, 3, 4].map(|operand| inst.word(operand)));
                }
                Op::ExecutionModeId if is_mode(ExecutionMode::LocalSizeId) => {
                    size = constants(inst, 2)
                }
                // This built-in takes precedence over the modes.
                _ if self.builtin(inst.id) == Some(BuiltIn::WorkgroupSize) => {
                    return constants(inst, 0);
                }
                _ => {}
            }
        }
        size
    }

    /// The value of a 32-bit constant, as the launch specializes it.
    pub fn constant(&self, id: Id) -> Option<u32> {
        let inst =
            self.module.def(id).filter(|i| matches!(i.op, Op::Constant | Op::SpecConstant))?;
        let spec_id = self.annotations.get(id, Decoration::SpecId);
        match spec_id.and_then(|spec_id| self.launch.specialization.get(&spec_id)) {
            Some(bytes) => Some(u32::from_le_bytes(*bytes.first_chunk()?)),
            None => Some(inst.word(0)),
        }
    }

    pub fn builtin(&self, id: Id) -> Option<BuiltIn> {
        BuiltIn::from_u32(self.annotations.get(id, Decoration::BuiltIn)?)
    }

    /// The definition of the type that a variable holds.
    pub fn pointee(&self, variable: Id) -> Option<&'a Inst> {
        let pointer = self.module.type_of(variable).filter(|ty| ty.op == Op::TypePointer)?;
        self.module.def(pointer.word(1))
    }

    /// The definition of the type of a descriptor, or of each one in an array of them.
    fn element(&self, variable: Id) -> Option<&'a Inst> {
        let ty = self.pointee(variable)?;
        let is_array = matches!(ty.op, Op::TypeArray | Op::TypeRuntimeArray);
        if is_array { self.module.def(ty.word(0)) } else { Some(ty) }
    }

    /// The entry point's variables of one storage class, each with the type that it holds.
    pub fn interface(&self, class: StorageClass) -> impl Iterator<Item = (Id, &'a Inst)> {
        let has_class = move |id: &Id| self.module.def(*id).and_then(Inst::class) == Some(class);
        let variables = self.entry.interface.iter().copied().filter(has_class);
        variables.filter_map(|variable| Some((variable, self.pointee(variable)?)))
    }

    /// The ids that the entry point and the functions that it calls mention. Vulkan calls a variable
    /// among them "statically used", and only those need a descriptor.
    pub fn used_ids(&self) -> HashSet<Id> {
        let (mut used, mut worklist) = (HashSet::new(), vec![self.entry.function]);
        while let Some(id) = worklist.pop() {
            let start = self.module.position(id);
            let Some(function) = start.and_then(|at| self.module.flow.function_at(at)) else {
                continue;
            };
            for mentioned in
                self.module.insts[function.start..function.end].iter().flat_map(Inst::ids)
            {
                if used.insert(mentioned) && self.module.has_function(mentioned) {
                    worklist.push(mentioned);
                }
            }
        }
        used
    }

    /// Whether a descriptor is of a kind that can be written, and is not decorated as read-only.
    pub fn may_write(&self, descriptor: &Descriptor) -> bool {
        use DescriptorType::{StorageBuffer, StorageImage, StorageTexelBuffer};
        matches!(descriptor.ty, Some(StorageBuffer | StorageImage | StorageTexelBuffer))
            && !self.is_read_only(descriptor.variable)
    }

    fn is_read_only(&self, variable: Id) -> bool {
        let Some(ty) = self.element(variable) else { return false };
        let is_marked = |i| self.annotations.member(ty.id, i, Decoration::NonWritable).is_some();
        self.annotations.get(variable, Decoration::NonWritable).is_some()
            || ty.op == Op::TypeStruct && (0..ty.operands.len() as u32).all(is_marked)
    }

    /// The first location after those of all the outputs.
    pub fn free_output_location(&self) -> u32 {
        let mut free = 0;
        for (variable, ty) in self.interface(StorageClass::Output) {
            // A block may give locations to its members instead of having one itself.
            let of_member = |i| self.annotations.member(ty.id, i, Decoration::Location);
            let of_members = (0..ty.operands.len() as u32).filter_map(of_member);
            if let Some(last) =
                of_members.chain(self.annotations.get(variable, Decoration::Location)).max()
            {
                free = free.max(last.saturating_add(self.location_count(ty.id, 0)));
            }
        }
        free
    }

    /// How many locations a type takes.
    fn location_count(&self, ty: Id, depth: u32) -> u32 {
        let Some(ty) = self.module.def(ty).filter(|_| depth < MAX_TYPE_DEPTH) else { return 1 };
        let part = |part| self.location_count(part, depth + 1);
        let is_wide = |lane| {
            self.module
                .def(lane)
                .is_some_and(|t| t.operands.first().is_some_and(|bits| bits.word() == 64))
        };
        match ty.op {
            Op::TypeStruct => ty.ids().map(part).fold(0, u32::saturating_add),
            Op::TypeArray => {
                part(ty.word(0)).saturating_mul(self.constant(ty.word(1)).unwrap_or(1))
            }
            Op::TypeMatrix => part(ty.word(0)).saturating_mul(ty.word(1)),
            Op::TypeVector if ty.word(1) > 2 && is_wide(ty.word(0)) => 2,
            _ => 1,
        }
    }
}
