//! The objects of one job.

use std::cell::RefCell;

use glow::{Context, HasContext};
use shadersmith::launch::{Kind, Resource};

use super::textures::Texture;
use crate::runner::protocol::Problem;

/// Deletes all that a job made when it is dropped.
pub struct Batch<'a> {
    pub gl: &'a Context,
    cleanups: RefCell<Vec<Box<dyn FnOnce() + 'a>>>,
}

/// Something that can be read back.
pub enum Object {
    Buffer(glow::Buffer),
    Texture(Texture),
}

impl<'a> Batch<'a> {
    pub fn new(gl: &'a Context) -> Self {
        Self { gl, cleanups: RefCell::default() }
    }

    /// Arranges for an object that was just `created` to be deleted with the batch.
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

    /// Uploads a resource, and binds it. The elements of an array take consecutive bindings.
    pub fn bind(&self, resource: &Resource, element: u32) -> Result<Object, Problem> {
        let unsupported = || Problem::Unsupported(format!("OpenGL cannot bind {resource}"));
        let binding =
            resource.binding.filter(|_| resource.set == 0).ok_or_else(unsupported)? + element;
        let target = match resource.kind {
            Kind::UniformBuffer => glow::UNIFORM_BUFFER,
            Kind::StorageBuffer => glow::SHADER_STORAGE_BUFFER,
            Kind::Sampled { texture, .. } | Kind::Storage(texture) => {
                return Texture::bind(self, resource, texture, binding);
            }
            Kind::Sampler(_) | Kind::InputAttachment(_) => return Err(unsupported()),
        };
        let buffer = self.buffer(target, &resource.data)?;
        // SAFETY: the context is current.
        unsafe { self.gl.bind_buffer_base(target, binding, Some(buffer)) };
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

impl Drop for Batch<'_> {
    fn drop(&mut self) {
        // OpenGL would put off deleting a program that is still in use.
        // SAFETY: the context is current.
        unsafe { self.gl.use_program(None) };
        for cleanup in self.cleanups.take().into_iter().rev() {
            cleanup();
        }
        // Reading the error flag clears it, so that the next job is not blamed.
        let _ = self.check();
    }
}
