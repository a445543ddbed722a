//! Textures, images and targets.

use glow::{Context, HasContext, PixelPackData, PixelUnpackData};
use shadersmith::ir::Wrap;
use shadersmith::launch::{self, Resource, Sampler, TexelFormat, View};

use super::batch::{Batch, Object};
use super::programs;
use crate::runner::drawing::Drawing;
use crate::runner::protocol::Problem;

pub struct Texture {
    pub handle: glow::Texture,
    target: u32,
    format: Format,
    /// How many bytes the first level holds.
    length: usize,
}

/// An internal format, and the channels and type that transfer its texels unchanged.
#[derive(Clone, Copy)]
struct Format {
    internal: u32,
    channels: u32,
    ty: u32,
}

impl Texture {
    /// Makes a texture with no levels yet, and binds it to the active unit.
    fn new(batch: &Batch, shape: launch::Texture) -> Result<Self, Problem> {
        let unsupported = || {
            Problem::Unsupported(format!(
                "the OpenGL runner has no {:?} {} textures",
                shape.view, shape.format
            ))
        };
        let target = match (shape.view, shape.samples) {
            (View::D1, 1) => glow::TEXTURE_1D,
            (View::D2, 1) => glow::TEXTURE_2D,
            (View::D2, _) => glow::TEXTURE_2D_MULTISAMPLE,
            (View::D2Array, 1) => glow::TEXTURE_2D_ARRAY,
            (View::D3, 1) => glow::TEXTURE_3D,
            (View::Cube, 1) => glow::TEXTURE_CUBE_MAP,
            (View::CubeArray, 1) => glow::TEXTURE_CUBE_MAP_ARRAY,
            (View::Buffer, 1) => glow::TEXTURE_BUFFER,
            _ => return Err(unsupported()),
        };
        let format = Format::of(shape.format).ok_or_else(unsupported)?;
        let length = (shape.level_texels(0) * shape.format.bytes()) as usize;
        // SAFETY: the context is current.
        unsafe {
            let handle = batch.keep(batch.gl.create_texture(), Context::delete_texture)?;
            batch.gl.bind_texture(target, Some(handle));
            Ok(Self { handle, target, format, length })
        }
    }

    /// A target that is full of zeros.
    pub fn target(batch: &Batch, shape: launch::Texture) -> Result<Self, Problem> {
        // The active unit may hold one of the shader's textures, which must be put back.
        // SAFETY: the context is current.
        let previous = unsafe { batch.gl.get_parameter_texture(glow::TEXTURE_BINDING_2D) };
        let texture = Self::new(batch, shape)?;
        texture.upload(batch.gl, 0, shape.size, &vec![0; texture.length]);
        // SAFETY: the context is current.
        unsafe { batch.gl.bind_texture(glow::TEXTURE_2D, previous) };
        Ok(texture)
    }

    /// Uploads a sampler's or an image's texture, and binds it to `unit`.
    pub fn bind(
        batch: &Batch,
        resource: &Resource,
        shape: launch::Texture,
        unit: u32,
    ) -> Result<Object, Problem> {
        let gl = batch.gl;
        // SAFETY: the context is current.
        unsafe { gl.active_texture(glow::TEXTURE0 + unit) };
        let texture = Self::new(batch, shape)?;
        let internal = texture.format.internal;
        let mut buffer = None;
        if shape.view == View::Buffer {
            buffer = Some(batch.buffer(texture.target, &resource.data)?);
            // SAFETY: the context is current.
            unsafe { gl.tex_buffer(texture.target, internal, buffer) };
        } else if shape.samples > 1 {
            let ([width, height, _], samples) =
                (shape.size.map(|n| n as i32), shape.samples as i32);
            // SAFETY: the context is current.
            unsafe {
                gl.tex_storage_2d_multisample(
                    texture.target,
                    samples,
                    internal,
                    width,
                    height,
                    true,
                )
            };
            programs::fill(batch, &Drawing::samples(shape, &resource.data)?, &texture)?;
        } else {
            for (level, (size, bytes)) in (0..).zip(resource.levels()) {
                texture.upload(gl, level, size, bytes);
            }
            texture.set_sampling(gl, shape.levels, resource.kind.sampler().unwrap_or_default());
        }
        if resource.kind.is_writable() {
            let handle = Some(texture.handle);
            // SAFETY: the context is current.
            unsafe { gl.bind_image_texture(unit, handle, 0, true, 0, glow::READ_WRITE, internal) };
        }
        Ok(buffer.map_or(Object::Texture(texture), Object::Buffer))
    }

    fn upload(&self, gl: &Context, level: i32, size: [u32; 3], bytes: &[u8]) {
        let Format { internal, channels, ty } = self.format;
        let (target, internal, [x, y, z]) = (self.target, internal as i32, size.map(|n| n as i32));
        let data = PixelUnpackData::Slice(Some(bytes));
        // SAFETY: the context is current, and `bytes` holds `size` texels. Each is a multiple of
        // 4 bytes, so rows need no padding.
        unsafe {
            match target {
                glow::TEXTURE_1D => {
                    gl.tex_image_1d(target, level, internal, x, 0, channels, ty, data)
                }
                glow::TEXTURE_2D => {
                    gl.tex_image_2d(target, level, internal, x, y, 0, channels, ty, data)
                }
                glow::TEXTURE_CUBE_MAP => {
                    let faces = bytes.chunks(bytes.len() / z as usize);
                    for (face, bytes) in (glow::TEXTURE_CUBE_MAP_POSITIVE_X..).zip(faces) {
                        let data = PixelUnpackData::Slice(Some(bytes));
                        gl.tex_image_2d(face, level, internal, x, y, 0, channels, ty, data);
                    }
                }
                _ => gl.tex_image_3d(target, level, internal, x, y, z, 0, channels, ty, data),
            }
        }
    }

    fn set_sampling(&self, gl: &Context, levels: u32, sampler: Sampler) {
        let wrap = if sampler.wrap == Wrap::Clamp { glow::CLAMP_TO_EDGE } else { glow::REPEAT };
        let compare = if sampler.compare { glow::COMPARE_REF_TO_TEXTURE } else { glow::NONE };
        let parameters = [
            (glow::TEXTURE_MAX_LEVEL, levels - 1),
            (glow::TEXTURE_MIN_FILTER, glow::NEAREST_MIPMAP_NEAREST),
            (glow::TEXTURE_MAG_FILTER, glow::NEAREST),
            (glow::TEXTURE_WRAP_S, wrap),
            (glow::TEXTURE_WRAP_T, wrap),
            (glow::TEXTURE_WRAP_R, wrap),
            (glow::TEXTURE_COMPARE_MODE, compare),
            (glow::TEXTURE_COMPARE_FUNC, glow::LEQUAL),
        ];
        for (name, value) in parameters {
            // SAFETY: the context is current.
            unsafe { gl.tex_parameter_i32(self.target, name, value as i32) };
        }
    }

    /// The bytes of the first level.
    pub fn read(&self, gl: &Context) -> Vec<u8> {
        let Format { channels, ty, .. } = self.format;
        let mut bytes = vec![0; self.length];
        // SAFETY: the context is current, and `bytes` has the length of the first level.
        unsafe {
            gl.bind_texture(self.target, Some(self.handle));
            gl.get_tex_image(self.target, 0, channels, ty, PixelPackData::Slice(Some(&mut bytes)));
        }
        bytes
    }
}

impl Format {
    /// The OpenGL form of a texel format. `None` for a format that generated cases do not use.
    fn of(format: TexelFormat) -> Option<Self> {
        use glow::*;
        let (internal, channels, ty) = match format {
            TexelFormat::R32ui => (R32UI, RED_INTEGER, UNSIGNED_INT),
            TexelFormat::R32i => (R32I, RED_INTEGER, INT),
            TexelFormat::R32f => (R32F, RED, FLOAT),
            TexelFormat::Rgba32ui => (RGBA32UI, RGBA_INTEGER, UNSIGNED_INT),
            TexelFormat::Rgba32i => (RGBA32I, RGBA_INTEGER, INT),
            TexelFormat::Rgba32f => (RGBA32F, RGBA, FLOAT),
            TexelFormat::Rgba16ui => (RGBA16UI, RGBA_INTEGER, UNSIGNED_SHORT),
            TexelFormat::Rgba8i => (RGBA8I, RGBA_INTEGER, BYTE),
            TexelFormat::D32f => (DEPTH_COMPONENT32F, DEPTH_COMPONENT, FLOAT),
            _ => return None,
        };
        Some(Self { internal, channels, ty })
    }
}
