//! The objects of one job.

use std::cell::RefCell;

use glow::{Context, HasContext};
use shadersmith::emit::{Resource, ResourceKind};

use super::textures::Texture;
use crate::runner::protocol::Problem;

/// Deletes all that a job made when it is dropped.
pub struct Frame<'a> {
    pub gl: &'a Context,
    cleanups: RefCell<Vec<Box<dyn FnOnce() + 'a>>>,
}

/// Something that can be read back.
pub enum Object {
    Buffer(glow::Buffer),
    Texture(Texture),
}

impl<'a> Frame<'a> {
    pub fn new(gl: &'a Context) -> Self {
        Self { gl, cleanups: RefCell::default() }
    }

    /// Has an object that was just `created` deleted with the frame.
    pub fn keep<T: Copy + 'a>(
        &self,
        created: Result<T, String>,
        delete: unsafe fn(&Context, T),
    ) -> Result<T, Problem> {
        // OpenGL fails to name a new object only when it has no room for one.
        let (gl, object) = (self.gl, created.map_err(Problem::Exhausted)?);
        // SAFETY: the context is current, and this runs once.
        self.cleanups.borrow_mut().push(Box::new(move || unsafe { delete(gl, object) }));
        Ok(object)
    }

    /// Fails if any call has failed.
    pub fn check(&self) -> Result<(), Problem> {
        // SAFETY: the context is current.
        match unsafe { self.gl.get_error() } {
            glow::NO_ERROR => Ok(()),
            glow::OUT_OF_MEMORY => Err(Problem::Exhausted("OpenGL ran out of memory".into())),
            glow::CONTEXT_LOST => Err(Problem::Exhausted("the OpenGL context was lost".into())),
            error => Err(Problem::Unsupported(format!("an OpenGL call failed: {error:#06x}"))),
        }
    }

    /// A buffer that holds `bytes`, bound to `target`.
    pub fn buffer(&self, target: u32, bytes: &[u8]) -> Result<glow::Buffer, Problem> {
        // SAFETY: the context is current, and the size comes from the slice.
        unsafe {
            let buffer = self.keep(self.gl.create_buffer(), Context::delete_buffer)?;
            self.gl.bind_buffer(target, Some(buffer));
            self.gl.buffer_data_u8_slice(target, bytes, glow::DYNAMIC_COPY);
            Ok(buffer)
        }
    }

    /// Uploads a resource, and binds it.
    pub fn bind(&self, resource: &Resource) -> Result<Object, Problem> {
        let target = match resource.kind {
            ResourceKind::UniformBuffer => glow::UNIFORM_BUFFER,
            ResourceKind::StorageBuffer => glow::SHADER_STORAGE_BUFFER,
            ResourceKind::Sampler(info) | ResourceKind::Image(info) => {
                return Texture::bind(self, resource, info).map(Object::Texture);
            }
        };
        let buffer = self.buffer(target, &resource.bytes)?;
        // SAFETY: the context is current.
        unsafe { self.gl.bind_buffer_base(target, resource.binding, Some(buffer)) };
        Ok(Object::Buffer(buffer))
    }

    /// The first `length` bytes of an object.
    pub fn read(&self, object: &Object, length: usize) -> Vec<u8> {
        match object {
            Object::Texture(texture) => texture.read(self.gl)[..length].to_vec(),
            // SAFETY: the context is current, and the size comes from the slice.
            Object::Buffer(buffer) => unsafe {
                let mut bytes = vec![0; length];
                self.gl.bind_buffer(glow::COPY_READ_BUFFER, Some(*buffer));
                self.gl.get_buffer_sub_data(glow::COPY_READ_BUFFER, 0, &mut bytes);
                bytes
            },
        }
    }
}

impl Drop for Frame<'_> {
    fn drop(&mut self) {
        // A program in use is not deleted.
        // SAFETY: the context is current.
        unsafe { self.gl.use_program(None) };
        for cleanup in self.cleanups.take().into_iter().rev() {
            cleanup();
        }
        // An error that is left would be held against the next job.
        let _ = self.check();
    }
}
