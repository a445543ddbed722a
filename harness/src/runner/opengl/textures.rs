//! Textures, images and targets.

use glow::{Context, HasContext, PixelPackData, PixelUnpackData};
use shadersmith::emit::{Resource, TextureInfo};
use shadersmith::ir::{self, Dim, Format, Wrap};

use super::frame::Frame;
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

impl Texture {
    /// Makes a texture with no levels yet, and binds it to the active unit.
    fn new(frame: &Frame, dim: Dim, format: Format, length: usize) -> Result<Self, Problem> {
        let target = match dim {
            Dim::D1 => glow::TEXTURE_1D,
            Dim::D2 => glow::TEXTURE_2D,
            Dim::D2Array => glow::TEXTURE_2D_ARRAY,
            Dim::D2Multisample => glow::TEXTURE_2D_MULTISAMPLE,
            Dim::D3 => glow::TEXTURE_3D,
        };
        // SAFETY: the context is current.
        let handle = frame.keep(unsafe { frame.gl.create_texture() }, Context::delete_texture)?;
        // SAFETY: the context is current.
        unsafe { frame.gl.bind_texture(target, Some(handle)) };
        Ok(Self { handle, target, format, length })
    }

    /// A target for `drawing`, full of zeros.
    pub fn target(frame: &Frame, drawing: &Drawing, format: Format) -> Result<Self, Problem> {
        // The active unit may hold one of the shader's textures.
        // SAFETY: the context is current.
        let previous = unsafe { frame.gl.get_parameter_texture(glow::TEXTURE_BINDING_2D) };
        let texture = Self::new(frame, Dim::D2, format, drawing.target_bytes())?;
        let size = [drawing.size[0], drawing.size[1], 1];
        texture.upload(frame.gl, 0, size, &vec![0; texture.length]);
        // SAFETY: the context is current.
        unsafe { frame.gl.bind_texture(glow::TEXTURE_2D, previous) };
        Ok(texture)
    }

    /// Uploads a sampler's or an image's texture, and binds it.
    pub fn bind(frame: &Frame, resource: &Resource, info: TextureInfo) -> Result<Self, Problem> {
        let (gl, unit, levels) = (frame.gl, resource.binding, resource.levels());
        // SAFETY: the context is current.
        unsafe { gl.active_texture(glow::TEXTURE0 + unit) };
        let texture = Self::new(frame, info.dim, info.format, levels[0].1.len())?;
        let (internal, ..) = formats(info.format);
        if info.dim == Dim::D2Multisample {
            let ([width, height, _], samples) = (info.size.map(|n| n as i32), ir::Texture::SAMPLES);
            let target = texture.target;
            // SAFETY: the context is current.
            unsafe {
                gl.tex_storage_2d_multisample(target, samples as i32, internal, width, height, true)
            };
            programs::fill(frame, &Drawing::samples(info, &resource.bytes)?, &texture)?;
        } else {
            for ((size, bytes), level) in levels.into_iter().zip(0..) {
                texture.upload(gl, level, size, bytes);
            }
            texture.set_sampling(gl, info);
        }
        if resource.is_read_back() {
            let handle = Some(texture.handle);
            // SAFETY: the context is current.
            unsafe { gl.bind_image_texture(unit, handle, 0, true, 0, glow::READ_WRITE, internal) };
        }
        Ok(texture)
    }

    fn upload(&self, gl: &Context, level: i32, size: [u32; 3], bytes: &[u8]) {
        let (internal, channels, ty) = formats(self.format);
        let (target, internal, [x, y, z]) = (self.target, internal as i32, size.map(|n| n as i32));
        let data = PixelUnpackData::Slice(Some(bytes));
        // SAFETY: the context is current, and `bytes` holds `size` texels, whose rows are multiples of 4 bytes.
        unsafe {
            match target {
                glow::TEXTURE_1D => {
                    gl.tex_image_1d(target, level, internal, x, 0, channels, ty, data)
                }
                glow::TEXTURE_2D => {
                    gl.tex_image_2d(target, level, internal, x, y, 0, channels, ty, data)
                }
                _ => gl.tex_image_3d(target, level, internal, x, y, z, 0, channels, ty, data),
            }
        }
    }

    fn set_sampling(&self, gl: &Context, info: TextureInfo) {
        let wrap = if info.wrap == Wrap::Clamp { glow::CLAMP_TO_EDGE } else { glow::REPEAT };
        let compare = if info.shadow { glow::COMPARE_REF_TO_TEXTURE } else { glow::NONE };
        let parameters = [
            (glow::TEXTURE_MAX_LEVEL, info.levels - 1),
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
        let (_, channels, ty) = formats(self.format);
        let mut bytes = vec![0; self.length];
        // SAFETY: the context is current, and `bytes` has the length of the first level.
        unsafe {
            gl.bind_texture(self.target, Some(self.handle));
            gl.get_tex_image(self.target, 0, channels, ty, PixelPackData::Slice(Some(&mut bytes)));
        }
        bytes
    }
}

/// The internal format, and the channels and type that transfer it unchanged.
fn formats(format: Format) -> (u32, u32, u32) {
    use glow::*;
    match format {
        Format::R32ui => (R32UI, RED_INTEGER, UNSIGNED_INT),
        Format::R32i => (R32I, RED_INTEGER, INT),
        Format::R32f => (R32F, RED, FLOAT),
        Format::Rgba32ui => (RGBA32UI, RGBA_INTEGER, UNSIGNED_INT),
        Format::Rgba32i => (RGBA32I, RGBA_INTEGER, INT),
        Format::Rgba32f => (RGBA32F, RGBA, FLOAT),
        Format::Rgba16ui => (RGBA16UI, RGBA_INTEGER, UNSIGNED_SHORT),
        Format::Rgba8i => (RGBA8I, RGBA_INTEGER, BYTE),
        Format::D32f => (DEPTH_COMPONENT32F, DEPTH_COMPONENT, FLOAT),
    }
}
