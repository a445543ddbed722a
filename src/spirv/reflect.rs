//! What a module asks of the pipeline that runs it, whichever tool wrote it.

use rspirv::dr;
use rspirv::spirv::{Capability, Decoration, Dim, ExecutionModel, Op, StorageClass};
use rustc_hash::FxHashMap;

use super::{Id, Inst, Module};

/// An id, or one member of a struct type.
type Decorated = (Id, Option<u32>);

/// The names and decorations of a module's ids, with decoration groups applied.
pub struct Annotations<'m> {
    /// Each decoration, and its first operand or 0.
    decorations: FxHashMap<Decorated, Vec<(u32, u32)>>,
    names: FxHashMap<Id, &'m Inst>,
}

/// An `OpEntryPoint`.
#[derive(Clone, Debug)]
pub struct EntryPoint {
    /// Its stage; `None` if the grammar does not know it.
    pub model: Option<ExecutionModel>,
    /// The id of its function.
    pub function: Id,
    /// The name by which a pipeline asks for it.
    pub name: String,
    /// The global variables that it lists. Before SPIR-V 1.4 these are only inputs and outputs.
    pub interface: Vec<Id>,
}

/// A variable that a pipeline binds a resource to, or an array of resources.
#[derive(Clone, Debug)]
pub struct Descriptor {
    /// The variable.
    pub variable: Id,
    /// Its debug name, or nothing.
    pub name: String,
    /// Its descriptor set.
    pub set: u32,
    /// Its binding within the set. An image and a sampler may share one.
    pub binding: u32,
    /// What can be bound; `None` for a kind that shadersmith lacks, such as an acceleration structure.
    pub ty: Option<DescriptorType>,
    /// Whether it is an array of descriptors.
    pub is_array: bool,
}

/// A kind of descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are those of VkDescriptorType")]
pub enum DescriptorType {
    Sampler,
    CombinedImageSampler,
    SampledImage,
    StorageImage,
    UniformTexelBuffer,
    StorageTexelBuffer,
    UniformBuffer,
    StorageBuffer,
    InputAttachment,
}

impl<'m> Annotations<'m> {
    /// The most decorations that are kept for one id, since decoration groups can multiply them.
    const MOST: usize = 64;

    /// Indexes a module's names and decorations.
    pub fn new(module: &'m Module) -> Self {
        let mut all = Self { decorations: FxHashMap::default(), names: FxHashMap::default() };
        for (_, inst) in module.globals() {
            let word = |index: usize| inst.operands.get(index).map_or(0, |word| word.word());
            match inst.op {
                Op::Name => _ = all.names.insert(word(0), inst),
                Op::Decorate | Op::DecorateId => all.add((word(0), None), &[(word(1), word(2))]),
                Op::MemberDecorate => all.add((word(0), Some(word(1))), &[(word(2), word(3))]),
                Op::GroupDecorate | Op::GroupMemberDecorate => {
                    let group = all.decorations.get(&(word(0), None)).cloned().unwrap_or_default();
                    let has_members = inst.op == Op::GroupMemberDecorate;
                    for index in (1..inst.operands.len()).step_by(1 + usize::from(has_members)) {
                        all.add((word(index), has_members.then(|| word(index + 1))), &group);
                    }
                }
                _ => {}
            }
        }
        all
    }

    fn add(&mut self, target: Decorated, decorations: &[(u32, u32)]) {
        let known = self.decorations.entry(target).or_default();
        known.extend(decorations);
        known.truncate(Self::MOST);
    }

    /// The operand of a decoration on an id; 0 for a decoration that has none.
    pub fn get(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.find((id, None), decoration)
    }

    /// Like `get`, for a decoration on one member of a struct type.
    pub fn member(&self, id: Id, member: u32, decoration: Decoration) -> Option<u32> {
        self.find((id, Some(member)), decoration)
    }

    fn find(&self, target: Decorated, decoration: Decoration) -> Option<u32> {
        let mut decorations = self.decorations.get(&target)?.iter();
        decorations.find(|(kind, _)| *kind == decoration as u32).map(|&(_, operand)| operand)
    }

    /// The debug name of an id, or nothing.
    pub fn name(&self, id: Id) -> String {
        self.names.get(&id).map_or(String::new(), |inst| inst.string(1))
    }
}

impl Module {
    /// The capabilities that it declares; `Err` has the number of one that the grammar lacks.
    pub fn capabilities(&self) -> impl Iterator<Item = Result<Capability, u32>> {
        let declarations = self.insts.iter().filter(|inst| inst.op == Op::Capability);
        declarations.map(|inst| Capability::from_u32(inst.word(0)).ok_or(inst.word(0)))
    }

    /// Whether it declares a capability, or one that implies it, as `Geometry` implies `Shader`.
    pub fn has_capability(&self, wanted: Capability) -> bool {
        fn implies(capability: Capability, wanted: Capability) -> bool {
            let implied = dr::Operand::Capability(capability).required_capabilities();
            capability == wanted || implied.into_iter().any(|next| implies(next, wanted))
        }
        self.capabilities().flatten().any(|declared| implies(declared, wanted))
    }

    /// Its entry points, in order.
    pub fn entry_points(&self) -> impl Iterator<Item = EntryPoint> {
        self.insts.iter().filter(|inst| inst.op == Op::EntryPoint).map(|inst| EntryPoint {
            model: ExecutionModel::from_u32(inst.word(0)),
            function: inst.word(1),
            name: inst.string(2),
            interface: inst.ids().skip(1).collect(),
        })
    }

    /// The `SpecId` of each specialization constant that has one, and its definition.
    pub fn specialization_constants(&self) -> impl Iterator<Item = (u32, &Inst)> {
        let annotations = Annotations::new(self);
        self.globals().filter_map(move |(_, inst)| {
            Some((annotations.get(inst.id, Decoration::SpecId)?, inst))
        })
    }

    /// The variables that have a binding, used or not.
    pub fn descriptors(&self, annotations: &Annotations) -> Vec<Descriptor> {
        let mut descriptors = Vec::new();
        for (_, variable) in self.globals().filter(|(_, inst)| inst.op == Op::Variable) {
            let Some(binding) = annotations.get(variable.id, Decoration::Binding) else { continue };
            let pointer = self.def(variable.ty).filter(|ty| ty.op == Op::TypePointer);
            let pointee = pointer.and_then(|pointer| self.def(pointer.word(1)));
            let array = pointee.filter(|ty| matches!(ty.op, Op::TypeArray | Op::TypeRuntimeArray));
            let element = array.map_or(pointee, |array| self.def(array.word(0)));
            descriptors.push(Descriptor {
                variable: variable.id,
                name: annotations.name(variable.id),
                set: annotations.get(variable.id, Decoration::DescriptorSet).unwrap_or(0),
                binding,
                ty: element.and_then(|ty| self.descriptor_type(variable, ty, annotations)),
                is_array: array.is_some(),
            });
        }
        descriptors
    }

    /// Follows the table "Shader Resource and Descriptor Type Correspondence" of Vulkan.
    fn descriptor_type(
        &self,
        variable: &Inst,
        ty: &Inst,
        annotations: &Annotations,
    ) -> Option<DescriptorType> {
        let is_combined = ty.op == Op::TypeSampledImage;
        let ty = if is_combined { self.def(ty.word(0))? } else { ty };
        Some(match ty.op {
            Op::TypeSampler => DescriptorType::Sampler,
            Op::TypeImage => match (Dim::from_u32(ty.word(1))?, ty.word(5) == 2) {
                (Dim::DimSubpassData, _) => DescriptorType::InputAttachment,
                (Dim::DimBuffer, true) => DescriptorType::StorageTexelBuffer,
                (Dim::DimBuffer, false) => DescriptorType::UniformTexelBuffer,
                (_, true) => DescriptorType::StorageImage,
                (_, false) if is_combined => DescriptorType::CombinedImageSampler,
                (_, false) => DescriptorType::SampledImage,
            },
            Op::TypeStruct => {
                let is_storage = variable.class() == Some(StorageClass::StorageBuffer)
                    || annotations.get(ty.id, Decoration::BufferBlock).is_some();
                if is_storage {
                    DescriptorType::StorageBuffer
                } else {
                    DescriptorType::UniformBuffer
                }
            }
            _ => return None,
        })
    }
}
