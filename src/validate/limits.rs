//! The largest programs that are valid. Each limit is far above what the generator makes.

/// Lanes in one type or temp register, laid flat.
pub const TYPE_LANES: u32 = 1 << 16;
/// Arrays and structs inside one another.
pub const TYPE_DEPTH: u32 = 32;
/// Members of one struct.
pub const MEMBERS: usize = 1024;
/// Constructs inside one another, in one function.
pub const NESTING: u32 = 256;
/// Calls inside one another.
pub const CALL_DEPTH: u32 = 64;
/// Parameters of one function. It is SPIR-V's limit.
pub const PARAMETERS: usize = 255;
/// SSA registers, over all functions.
pub const REGISTERS: u32 = 1 << 22;
/// Locations that a vertex or fragment shader's inputs take, and likewise its outputs.
pub const LOCATIONS: u32 = 8;
/// Invocations of a workgroup along x, y and z.
pub const WORKGROUP_SIZE: [u32; 3] = [1024, 1024, 64];
/// Invocations of a workgroup in all.
pub const WORKGROUP_INVOCATIONS: u32 = 1024;
/// Workgroups, vertices or pixels along one axis of a launch.
pub const LAUNCH_SIZE: u32 = 4096;
/// Invocations of a launch in all.
pub const INVOCATIONS: u32 = 1 << 16;
/// Texels or layers along one axis of a texture.
pub const TEXTURE_SIZE: u32 = 256;
/// Channels of a texture, over all its levels.
pub const TEXTURE_LANES: u32 = 1 << 20;
