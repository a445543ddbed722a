//! A module's global variables, and the interface that they form.

use rspirv::spirv::{BuiltIn, Decoration, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Def, Lowering, Pointer, Target, words};
use crate::interpret::lane::Lane;
use crate::interpret::machine::Buffers;
use crate::interpret::spirv::error::{Result, invalid, require, unsupported};
use crate::interpret::spirv::interface::{
    Binding, BufferSource, BuiltInInput, Component, Elements, Interface, UNWRITTEN,
};
use crate::interpret::spirv::types::{Kind, TypeId};
use crate::ir::{Scalar, Type};
use crate::launch::{Launch, Output, Work};
use crate::spirv::{Descriptor, EntryPoint, Id, Inst};

/// The most elements of all descriptor arrays together.
const MAX_DESCRIPTORS: usize = 1 << 14;

/// What lowering the global variables keeps track of.
pub struct Variables {
    descriptors: FxHashMap<Id, Descriptor>,
    /// The variables that the entry point lists. Other inputs and outputs belong to other entry
    /// points.
    listed: FxHashSet<Id>,
    /// The descriptors so far, counting each element of an array.
    elements: usize,
}

/// The decorations that apply to a part of a stage's input or output.
#[derive(Clone, Copy)]
struct Varying {
    variable: Id,
    is_input: bool,
    slot: u32,
    component: u32,
    is_flat: bool,
    is_relaxed: bool,
}

impl Lowering<'_> {
    pub(super) fn variables(&mut self, entry: &EntryPoint) -> Variables {
        let descriptors = self.module.descriptors(&self.annotations).into_iter();
        Variables {
            descriptors: descriptors.map(|descriptor| (descriptor.variable, descriptor)).collect(),
            listed: entry.interface.iter().copied().collect(),
            elements: 0,
        }
    }

    pub(super) fn global_variable(&mut self, inst: &Inst, variables: &mut Variables) -> Result {
        let mut pointer = self.pointer_to(self.ty(inst.ty)?, Target::Slot(0))?;
        let initializer = words(inst, 1).next();
        match pointer.class {
            StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::UniformConstant => {
                pointer = self.resource(inst.id, pointer, variables)?;
            }
            StorageClass::PushConstant => {
                self.out.interface.push_constants.push((inst.id, pointer.pointee));
                pointer.target = self.add_buffer(BufferSource::PushConstants)?;
            }
            StorageClass::Workgroup => {
                let ty = &self.out.types[pointer.pointee];
                let spacing = self.lane_spacing(pointer.class);
                let bytes = spacing.map_or(ty.bytes, |spacing| ty.lanes.saturating_mul(spacing));
                let (variable, is_zeroed, is_block) =
                    (inst.id, initializer.is_some(), self.has_shared_blocks);
                pointer.target =
                    self.add_buffer(BufferSource::Shared { variable, bytes, is_zeroed, is_block })?;
            }
            StorageClass::Private | StorageClass::Input | StorageClass::Output => {
                let slot = self.new_value(pointer.pointee)?.slot;
                pointer.target = Target::Slot(slot);
                if pointer.class != StorageClass::Private {
                    require(
                        variables.listed.contains(&inst.id),
                        "the entry point does not list it",
                    )?;
                    self.stage_variable(inst.id, pointer, slot)?;
                }
                if let Some(initializer) = initializer {
                    let value = self.value(initializer)?;
                    self.store(pointer, value)?;
                }
            }
            class => return Err(unsupported(format!("storage class {class:?}"))),
        }
        self.define(inst.id, Def::Pointer(pointer))
    }

    fn add_buffer(&mut self, source: BufferSource) -> Result<Target> {
        self.out.interface.buffers.push(source);
        self.buffer_address(self.out.interface.buffers.len() - 1)
    }

    /// Lowers a variable that has a binding. A runtime array of descriptors is given a length.
    fn resource(
        &mut self,
        id: Id,
        mut pointer: Pointer,
        variables: &mut Variables,
    ) -> Result<Pointer> {
        let descriptor = variables.descriptors.remove(&id);
        let descriptor = descriptor.ok_or_else(|| invalid("a resource has no binding"))?;
        let is_buffer = pointer.class != StorageClass::UniformConstant;
        let (mut element, mut count) = (pointer.pointee, 1);
        if let Kind::Sequence { element: inner, length, stride } = self.out.types[element].kind {
            let bound =
                || Some(self.launch.resources_for(&descriptor, self.bindings).ok()?.len() as u32);
            (element, count) = (inner, length.or_else(bound).unwrap_or(Interface::UNBOUND_LENGTH));
            let stride = if is_buffer { Buffers::SPACING } else { stride };
            pointer.pointee =
                self.out.types.variant(pointer.pointee, element, Some(count), stride)?;
        }
        variables.elements += count as usize;
        if variables.elements > MAX_DESCRIPTORS {
            return Err(unsupported(format!("room for more than {MAX_DESCRIPTORS} descriptors")));
        }
        let elements = match self.out.types[element].kind {
            Kind::Struct { .. } if is_buffer => {
                let (binding, first) =
                    (self.out.interface.bindings.len(), self.out.interface.buffers.len());
                let sources = (0..count as usize)
                    .map(|element| BufferSource::Descriptor { binding, element });
                self.out.interface.buffers.extend(sources);
                pointer.target = self.buffer_address(first)?;
                Elements::Buffers(element)
            }
            ref kind @ (Kind::Image(_) | Kind::Sampler) if !is_buffer => {
                let image = if let Kind::Image(image) = *kind { Some(image) } else { None };
                let slot = self.allocate(count)?;
                pointer.target = Target::Slot(slot);
                Elements::Handles { slot, image }
            }
            _ => return Err(unsupported("descriptors of this type")),
        };
        self.out.interface.bindings.push(Binding { descriptor, count, elements });
        Ok(pointer)
    }

    /// Adds an input or output to the interface.
    fn stage_variable(&mut self, variable: Id, pointer: Pointer, slot: u32) -> Result {
        let decoration = |decoration| self.annotations.get(variable, decoration);
        let varying = Varying {
            variable,
            is_input: pointer.class == StorageClass::Input,
            slot,
            component: decoration(Decoration::Component).unwrap_or(0),
            is_flat: decoration(Decoration::Flat).is_some(),
            is_relaxed: decoration(Decoration::RelaxedPrecision).is_some(),
        };
        let (built_in, location) =
            (decoration(Decoration::BuiltIn), decoration(Decoration::Location));
        // The second source of dual-source blending reaches no target.
        let is_second_source = decoration(Decoration::Index).is_some_and(|index| index > 0);
        if !varying.is_input {
            self.out.blank_frame[slot as usize..].fill(UNWRITTEN);
        }
        match built_in {
            Some(built_in) => self.built_in(built_in, pointer.pointee, varying),
            None if is_second_source => Ok(()),
            None => self.locate(pointer.pointee, varying, &mut { location }),
        }
    }

    /// Gives each scalar of a type its location and component, and moves `location` past them.
    fn locate(&mut self, ty: TypeId, varying: Varying, location: &mut Option<u32>) -> Result {
        if let Some(Type::Shape(shape)) = self.out.types[ty].number {
            let own = location.ok_or_else(|| invalid("an input or output has no location"))?;
            if own >= Launch::LOCATIONS {
                return Err(unsupported(format!("location {own}")));
            } else if !matches!(shape.scalar.bits(), 16 | 32) {
                return Err(unsupported(format!("inputs and outputs of {}", shape.scalar)));
            }
            require(
                varying.component <= 4 - u32::from(shape.lanes),
                "a component is out of range",
            )?;
            self.add_components(Output::Location(own), shape.scalar, shape.lanes.into(), varying);
            *location = Some(own + 1);
            return Ok(());
        }
        require(self.out.types[ty].lanes > 0, "an input or output is empty")?;
        for index in 0..self.out.types.part_count(ty) {
            let part = self.out.types.part(ty, index)?;
            let mut inner = Varying { slot: varying.slot + part.lane, ..varying };
            if let Kind::Struct { id, .. } = self.out.types[ty].kind {
                let decoration = |decoration| self.annotations.member(id, index, decoration);
                inner.component = decoration(Decoration::Component).unwrap_or(0);
                inner.is_flat |= decoration(Decoration::Flat).is_some();
                inner.is_relaxed |= decoration(Decoration::RelaxedPrecision).is_some();
                *location = decoration(Decoration::Location).or(*location);
                if let Some(built_in) = decoration(Decoration::BuiltIn) {
                    self.built_in(built_in, part.ty, inner)?;
                    continue;
                }
            }
            self.locate(part.ty, inner, location)?;
        }
        Ok(())
    }

    fn add_components(&mut self, place: Output, scalar: Scalar, lanes: u32, varying: Varying) {
        let Varying { variable, slot, component, is_relaxed, .. } = varying;
        let is_interpolated = matches!(self.launch.work, Work::Fragments(_)) && !varying.is_flat;
        let interface = &mut self.out.interface;
        let list = if varying.is_input { &mut interface.inputs } else { &mut interface.outputs };
        for lane in 0..lanes {
            let (slot, index) = (slot + lane, component + lane);
            list.push(Component {
                variable,
                slot,
                place,
                index,
                scalar,
                is_interpolated,
                is_relaxed,
            });
        }
    }

    fn built_in(&mut self, number: u32, ty: TypeId, varying: Varying) -> Result {
        let built_in =
            BuiltIn::from_u32(number).ok_or_else(|| unsupported(format!("built-in {number}")))?;
        let types = &self.out.types;
        let lanes = types[ty].lanes;
        let mut scalars = Vec::new();
        types.visit(ty, 0, &mut |_, leaf| scalars.push(types[leaf].number.and_then(Type::scalar)));
        let scalar =
            scalars.first().copied().flatten().filter(|&s| scalars.iter().all(|&o| o == Some(s)));
        let scalar = scalar.ok_or_else(|| invalid("a built-in has the wrong type"))?;
        let varying = Varying { component: 0, ..varying };
        match built_in {
            _ if varying.is_input => {
                let input = BuiltInInput { built_in, slot: varying.slot, lanes, scalar };
                if !input.is_known() {
                    return Err(unsupported(format!("the built-in {built_in:?}")));
                }
                self.out.interface.built_ins.push(input);
            }
            BuiltIn::Position | BuiltIn::FragDepth => {
                require(scalar == Scalar::F32 && lanes <= 4, "a built-in has the wrong type")?;
                let place =
                    if built_in == BuiltIn::Position { Output::Position } else { Output::Depth };
                self.add_components(place, scalar, lanes, varying);
            }
            BuiltIn::ClipDistance | BuiltIn::CullDistance => {
                require(scalar == Scalar::F32, "a built-in has the wrong type")?;
                let Launch { clip_distances, cull_distances, .. } = *self.launch;
                let enabled =
                    if built_in == BuiltIn::ClipDistance { clip_distances } else { cull_distances };
                self.out
                    .interface
                    .distances
                    .extend(varying.slot..varying.slot + lanes.min(enabled));
            }
            BuiltIn::SampleMask => {
                // A launch has one sample to a pixel, which is covered unless the shader says not.
                self.out.blank_frame[varying.slot as usize] = Lane::new(scalar.mask());
                self.out.interface.sample_mask = Some(varying.slot);
            }
            // Other outputs steer fixed functions, and are not part of the results.
            _ => {}
        }
        Ok(())
    }
}
