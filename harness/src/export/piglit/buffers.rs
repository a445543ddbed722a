//! The commands that fill uniform blocks and storage buffers, and that probe the latter.

use shadersmith::emit::{Interface, Resource, ResourceKind};
use shadersmith::ir::{Case, Scalar, Type, Types};
use shadersmith::launch::{Expected, Launch};

use super::source::Declared;
use super::{SLOTS, Script, cannot};
use crate::export::{Result, number};
use crate::runner::opengl::passthrough::{Shader, type_name};

/// A storage buffer of arrays of four-lane vectors, to which our own shader copies what is checked.
pub struct Results {
    binding: u32,
    members: String,
    size: u32,
    expected: Vec<Expected>,
}

impl Results {
    /// An empty buffer, at a binding that none of the case's storage buffers has.
    pub fn beside(interface: &Interface) -> Result<Self> {
        let takes = |resource: &Resource, binding| {
            let own = resource.binding..resource.binding + resource.descriptors.unwrap_or(1);
            resource.kind == ResourceKind::StorageBuffer && own.contains(&binding)
        };
        let free = (0..SLOTS).find(|&n| !interface.resources.iter().any(|r| takes(r, n)));
        let binding = free.ok_or_else(|| cannot(format_args!("keep over {SLOTS} buffers")))?;
        Ok(Self { binding, members: String::new(), size: 0, expected: Vec::new() })
    }

    /// Adds an array. The offsets of `values` are from its start.
    pub fn add(&mut self, name: &str, scalar: Scalar, length: u32, values: &[Expected]) {
        self.members += &format!("    {} {name}[{length}];\n", type_name(scalar.by(4)));
        let moved = |&value: &Expected| Expected { offset: self.size + value.offset, ..value };
        self.expected.extend(values.iter().map(moved));
        self.size += length * Launch::PIXEL as u32;
    }

    /// Declares the buffer in `shader`, and probes it after `commands`, which run that shader.
    pub fn written_by(self, mut commands: Vec<String>, shader: &mut Shader, script: &mut Script) {
        let Self { binding, members, size, expected } = self;
        if size > 0 {
            shader.globals +=
                &format!("layout(binding = {binding}, std430) buffer Results {{\n{members}}};\n");
            commands.insert(0, format!("ssbo {binding} {size}"));
            commands.push("memory barrier GL_BUFFER_UPDATE_BARRIER_BIT".into());
            script.reach("GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS", binding, 8);
            script.probe(binding, expected.into_iter());
        }
        script.commands.push(commands);
    }
}

/// The values of a uniform or a vertex. A float that has no literal is given as its bits.
pub fn literals(scalar: Scalar, lanes: impl Iterator<Item = u64>) -> String {
    let literal = |bits| match number::has_literal(scalar, bits) {
        true => number::literal(scalar, bits),
        false => format!("{bits:#x}"),
    };
    lanes.map(literal).collect::<Vec<_>>().join(" ")
}

/// What `ssbo` and `probe ssbo` call a type of 32 or 64 bits.
fn ssbo_type(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::F32 => "float",
        Scalar::F64 => "double",
        Scalar::I32 => "int",
        Scalar::I64 => "int64",
        Scalar::U64 => "uint64",
        _ => "uint",
    }
}

/// The probes of one value: that it is equal, or that it is within two bounds.
pub fn probes(binding: u32, Expected { offset, scalar, bits, tolerance }: Expected) -> Vec<String> {
    let probe = |comparison, bits| {
        let (ty, value) = (ssbo_type(scalar), number::literal(scalar, bits));
        format!("probe ssbo {ty} {binding} {offset} {comparison} {value}")
    };
    if !scalar.is_float() {
        return vec![probe("==", bits)];
    }
    // `==` allows a difference of up to `DBL_EPSILON`, so it is exact only if the next float is further.
    let value = scalar.decode_float(bits);
    let neighbour = scalar.decode_float(bits.saturating_sub(1));
    if tolerance == 0.0 && value != 0.0 && (value - neighbour).abs() >= f64::EPSILON {
        return vec![probe("==", bits)];
    }
    let (mut least, mut most) = (value - tolerance, value + tolerance);
    if scalar == Scalar::F32 {
        // These are the outermost floats that are within the bounds.
        let (low, high) = (least as f32, most as f32);
        least = if f64::from(low) < least { low.next_up() } else { low }.into();
        most = if f64::from(high) > most { high.next_down() } else { high }.into();
    }
    vec![probe(">=", scalar.encode_float(least)), probe("<=", scalar.encode_float(most))]
}

fn ensure_wide(lanes: &[(u32, Scalar)]) -> Result<()> {
    match lanes.iter().find(|(_, scalar)| scalar.bytes() < 4) {
        Some(_) => Err(cannot("put 16-bit values in a buffer")),
        None => Ok(()),
    }
}

fn read(bytes: &[u8], (offset, scalar): (u32, Scalar)) -> u64 {
    number::lanes(scalar, &bytes[offset as usize..]).next().unwrap_or(0)
}

impl Script {
    /// Makes a storage buffer, which starts as zeros, and sets its other values. In an array of
    /// buffers, `lanes` goes on past the first, and the others are laid out like it.
    pub(super) fn storage_buffer(
        &mut self,
        binding: u32,
        bytes: &[u8],
        lanes: &[(u32, Scalar)],
    ) -> Result<()> {
        ensure_wide(lanes)?;
        self.reach("GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS", binding, 8);
        let mut commands = vec![format!("ssbo {binding} {}", bytes.len())];
        for &(offset, scalar) in lanes.iter().filter(|lane| (lane.0 as usize) < bytes.len()) {
            let bits = read(bytes, (offset, scalar));
            // `subdata` has no `uint`, and reads a `float` only as a decimal.
            let (ty, value) = match scalar {
                _ if bits == 0 => continue,
                Scalar::U32 | Scalar::Bool => ("int", number::literal(Scalar::U32, bits)),
                Scalar::F32 if !number::has_literal(scalar, bits) => ("int", format!("{bits:#x}")),
                _ => (ssbo_type(scalar), literals(scalar, [bits].into_iter())),
            };
            commands.push(format!("ssbo {binding} subdata {ty} {offset} {value}"));
        }
        self.commands.push(commands);
        Ok(())
    }

    /// Sets every member of a uniform block, or of each block in an array, by name.
    pub(super) fn uniform_block(
        &mut self,
        case: &Case,
        resource: &Resource,
        declared: &Declared,
    ) -> Result<()> {
        ensure_wide(&resource.lanes)?;
        let (types, ty) = (&case.module.types, case.module.variables[resource.var].ty);
        let mut lanes = resource.lanes.iter().map(|&lane| read(&resource.bytes, lane));
        let mut commands = Vec::new();
        match types
            .elements(ty)
            .filter(|_| resource.descriptors.is_some() && declared.has_instance_name)
        {
            Some((element, count)) => {
                for index in 0..count {
                    commands.push(format!("block array index {index}"));
                    let name = format!("{}.m0", declared.name);
                    set_uniform(types, element, &name, &mut lanes, &mut commands);
                }
                commands.push("block array index 0".into());
            }
            None => set_uniform(types, ty, &declared.name, &mut lanes, &mut commands),
        }
        self.commands.push(commands);
        Ok(())
    }
}

/// Adds a command for each scalar, vector and matrix of a uniform, whose values come from `lanes`.
fn set_uniform(
    types: &Types,
    ty: Type,
    name: &str,
    lanes: &mut impl Iterator<Item = u64>,
    commands: &mut Vec<String>,
) {
    let (scalar, spelled) = match ty {
        Type::Shape(shape) => (shape.scalar, type_name(shape)),
        Type::Matrix(matrix) => {
            let (column, prefix) =
                (matrix.column, if ty.scalar() == Some(Scalar::F64) { "d" } else { "" });
            (column.scalar, format!("{prefix}mat{}x{}", matrix.columns, column.lanes))
        }
        Type::Struct(id) => {
            for (index, &member) in types.members(id).iter().enumerate() {
                set_uniform(types, member, &format!("{name}.m{index}"), lanes, commands);
            }
            return;
        }
        _ => {
            let (element, count) = types.elements(ty).expect("a buffer holds only data");
            for index in 0..count {
                set_uniform(types, element, &format!("{name}[{index}]"), lanes, commands);
            }
            return;
        }
    };
    let values = literals(scalar, lanes.take(types.lane_count(ty) as usize));
    commands.push(format!("uniform {spelled} {name} {values}"));
}
