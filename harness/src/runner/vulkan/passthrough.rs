//! The runner's own shaders, and the changes that let a shader under test be drawn with them.

use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionModel, Op, StorageClass};
use shadersmith::ir::{Scalar, Shape};
use shadersmith::launch::{Attribute, Data, Output};
use shadersmith::spirv::{Id, Operand};

use super::editor::Editor;
use super::shader::Shader;
use crate::runner::drawing::{CENTRE, Drawing, Purpose};

/// The vertex shader that [`Purpose`] describes.
pub fn vertex(drawing: &Drawing) -> Vec<u32> {
    let mut editor = Editor::blank(ExecutionModel::Vertex);
    for (index, stream) in drawing.streams.iter().enumerate() {
        let Some(varying) = drawing.varyings.get(index) else {
            let (_, ty, value) = read_input(&mut editor, stream.shape, stream.location, 0);
            write_builtin(&mut editor, BuiltIn::Position, ty, value);
            continue;
        };
        // A compiler may widen a fragment shader's input, so one that has a location to itself is
        // given all four lanes.
        for (component, shape) in varying.variables() {
            let widens = drawing.purpose == Purpose::Fragment && shape == varying.shape;
            let shape = if widens { shape.scalar.by(4) } else { shape };
            let (_, ty, value) = read_input(&mut editor, shape, stream.location, component);
            write_location(&mut editor, varying.location, component, ty, value);
        }
    }
    write_point_size(&mut editor);
    editor.finish()
}

/// The fragment shader that [`Purpose`] describes.
pub fn fragment(drawing: &Drawing) -> Vec<u32> {
    let mut editor = Editor::blank(ExecutionModel::Fragment);
    for (index, varying) in drawing.varyings.iter().enumerate() {
        for (component, shape) in varying.variables() {
            let (variable, ty, value) = read_input(&mut editor, shape, varying.location, component);
            editor.decorate(variable, Decoration::Flat, None);
            if let Some(target) = drawing.targets.get(index) {
                write_location(&mut editor, target.location, component, ty, value);
            } else {
                let length = editor.constant(Scalar::I32, 1);
                let array = editor.declare(Op::TypeArray, 0, &[ty, length].map(Operand::Id));
                let mask = editor.compute(Op::CompositeConstruct, array, &[value]);
                write_builtin(&mut editor, BuiltIn::SampleMask, array, mask);
            }
        }
    }
    editor.finish()
}

/// A vertex shader that has no point size, changed to set one of 1. HLSL and WGSL cannot set it.
pub fn with_point_size(shader: &Shader) -> Vec<u32> {
    let mut editor = Editor::new(shader.module, shader.entry.function);
    if !builtin_outputs(shader).iter().any(|output| output.builtin == BuiltIn::PointSize) {
        write_point_size(&mut editor);
    }
    editor.finish()
}

/// What each of these outputs is read back as.
pub fn locations(outputs: &[Attribute]) -> Vec<Output> {
    outputs.iter().map(|output| Output::Location(output.location)).collect()
}

/// Any vertex shader, changed so that it can be drawn as a point and its position read. Gives also
/// the outputs to draw, which are the launch's and the position, and what each is read back as.
pub fn with_position_as_output(shader: &Shader) -> (Vec<u32>, Vec<Attribute>, Vec<Output>) {
    let (mut attributes, location) = (shader.launch.outputs.clone(), shader.free_output_location());
    let names = [locations(&attributes), vec![Output::Position]].concat();
    let (scalar, data) = (Scalar::F32, Data::default());
    attributes.push(Attribute { location, scalar, lanes: 4, data, declared: None });
    (as_centred_point(shader, location), attributes, names)
}

/// Any vertex shader, changed to draw one pixel in the middle of the viewport. The position that it
/// computed goes to the output at `location` instead.
fn as_centred_point(shader: &Shader, location: u32) -> Vec<u32> {
    let mut editor = Editor::new(shader.module, shader.entry.function);
    let vec4 = editor.ty(Scalar::F32.by(4));
    let lanes = CENTRE.map(|lane| Operand::Id(editor.constant(Scalar::F32, lane.to_bits())));
    let centre = editor.declare(Op::ConstantComposite, vec4, &lanes);
    let declares = |capability| shader.module.capabilities().any(|found| found == Ok(capability));

    let (mut position, mut has_size) = (None, false);
    for output in builtin_outputs(shader) {
        let value = match output.builtin {
            BuiltIn::Position => {
                let pointer = output.pointer(&mut editor);
                position = Some(editor.compute(Op::Load, vec4, &[pointer]));
                centre
            }
            BuiltIn::PointSize => {
                has_size = true;
                editor.constant(Scalar::F32, 1f32.to_bits())
            }
            // glslang declares clip and cull distances in every shader, but writing them is valid
            // only with the matching capability.
            BuiltIn::ClipDistance if !declares(Capability::ClipDistance) => continue,
            BuiltIn::CullDistance if !declares(Capability::CullDistance) => continue,
            BuiltIn::ClipDistance if shader.launch.clip_distances > 0 => continue,
            BuiltIn::CullDistance if shader.launch.cull_distances > 0 => continue,
            // Zero clips nothing, and chooses the first layer and viewport.
            _ => editor.declare(Op::ConstantNull, output.ty, &[]),
        };
        let pointer = output.pointer(&mut editor);
        editor.store(pointer, value);
    }
    if position.is_none() {
        write_builtin(&mut editor, BuiltIn::Position, vec4, centre);
    }
    if !has_size {
        write_point_size(&mut editor);
    }
    write_location(&mut editor, location, 0, vec4, position.unwrap_or(centre));
    editor.finish()
}

/// Any fragment shader, changed so that its inputs are not interpolated. All three vertices give
/// the same value, but interpolating between them may still round it.
pub fn with_flat_inputs(shader: &Shader) -> Vec<u32> {
    let mut editor = Editor::new(shader.module, shader.entry.function);
    for (variable, ty) in shader.interface(StorageClass::Input) {
        let has = |decoration| {
            shader.annotations.get(variable, decoration).is_some()
                || shader.annotations.member(ty.id, 0, decoration).is_some()
        };
        if !has(Decoration::BuiltIn) && !has(Decoration::Flat) {
            editor.decorate(variable, Decoration::Flat, None);
        }
    }
    editor.finish()
}

/// A built-in output, which is a variable or a member of one.
struct BuiltInOutput {
    builtin: BuiltIn,
    ty: Id,
    variable: Id,
    member: Option<u32>,
}

impl BuiltInOutput {
    fn pointer(&self, editor: &mut Editor) -> Id {
        let Some(member) = self.member else { return self.variable };
        let ty = editor.pointer(StorageClass::Output, self.ty);
        let index = editor.constant(Scalar::I32, member);
        editor.compute(Op::AccessChain, ty, &[self.variable, index])
    }
}

fn builtin_outputs(shader: &Shader) -> Vec<BuiltInOutput> {
    let mut outputs = Vec::new();
    for (variable, ty) in shader.interface(StorageClass::Output) {
        if let Some(builtin) = shader.builtin(variable) {
            outputs.push(BuiltInOutput { builtin, ty: ty.id, variable, member: None });
        }
        for (member, member_type) in (0..).zip(ty.ids()) {
            let number = shader.annotations.member(ty.id, member, Decoration::BuiltIn);
            if let Some(builtin) = number.and_then(BuiltIn::from_u32) {
                outputs.push(BuiltInOutput {
                    builtin,
                    ty: member_type,
                    variable,
                    member: Some(member),
                });
            }
        }
    }
    outputs
}

/// Declares and loads an input, and gives its variable, type and value.
fn read_input(editor: &mut Editor, shape: Shape, location: u32, component: u8) -> (Id, Id, Id) {
    let ty = editor.ty(shape);
    let variable = located(editor, StorageClass::Input, ty, location, component);
    (variable, ty, editor.compute(Op::Load, ty, &[variable]))
}

fn write_location(editor: &mut Editor, location: u32, component: u8, ty: Id, value: Id) {
    let variable = located(editor, StorageClass::Output, ty, location, component);
    editor.store(variable, value);
}

fn located(editor: &mut Editor, class: StorageClass, ty: Id, location: u32, component: u8) -> Id {
    let variable = editor.variable(class, ty, Decoration::Location, location);
    if component > 0 {
        editor.decorate(variable, Decoration::Component, Some(component.into()));
    }
    variable
}

fn write_builtin(editor: &mut Editor, builtin: BuiltIn, ty: Id, value: Id) {
    let variable = editor.variable(StorageClass::Output, ty, Decoration::BuiltIn, builtin as u32);
    editor.store(variable, value);
}

fn write_point_size(editor: &mut Editor) {
    let (float, one) = (editor.ty(Scalar::F32.by(1)), editor.constant(Scalar::F32, 1f32.to_bits()));
    write_builtin(editor, BuiltIn::PointSize, float, one);
}
