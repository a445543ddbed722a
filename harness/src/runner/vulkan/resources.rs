//! A launch's buffers and textures on the device.

use ash::vk;
use shadersmith::launch::{Kind, Launch, Resource, View};

use super::batch::{Batch, Buffer};
use super::images::Image;
use super::render_pass;
use crate::runner::drawing::Drawing;
use crate::runner::protocol::Problem;

/// One resource on the device. It exists even if a compiler removed its descriptor.
pub struct Uploaded<'b> {
    pub kind: Kind,
    /// The resource itself, or what its image is copied from and to.
    pub buffer: Buffer<'b>,
    pub image: Option<Image>,
}

/// Uploads each of a launch's resources, with the addresses that they hold.
pub fn upload<'b>(batch: &'b Batch, launch: &Launch) -> Result<Vec<Uploaded<'b>>, Problem> {
    let mut uploaded = Vec::new();
    for resource in &launch.resources {
        let buffer = batch.buffer(&resource.data)?;
        uploaded.push(Uploaded {
            kind: resource.kind,
            buffer,
            image: image(batch, resource, buffer)?,
        });
    }
    for address in &launch.addresses {
        if let Some(holder) = address.within {
            let bytes = batch.address(uploaded[address.of].buffer).to_le_bytes();
            uploaded[holder].buffer.write(address.offset as usize, &bytes);
        }
    }
    Ok(uploaded)
}

/// The image of a resource that needs one, filled from `buffer`.
fn image(batch: &Batch, resource: &Resource, buffer: Buffer) -> Result<Option<Image>, Problem> {
    use vk::ImageUsageFlags as Usage;
    let (texture, usage) = match resource.kind {
        Kind::Sampled { texture, .. } => (texture, Usage::SAMPLED),
        Kind::Storage(texture) => (texture, Usage::STORAGE),
        Kind::InputAttachment(texture) => (texture, Usage::INPUT_ATTACHMENT),
        Kind::UniformBuffer | Kind::StorageBuffer | Kind::Sampler(_) => return Ok(None),
    };
    if texture.view == View::Buffer {
        return Ok(None);
    }
    if texture.samples > 1 {
        let drawing = Drawing::samples(texture, &resource.data)?;
        let image = Image::new(batch, texture, usage | Usage::COLOR_ATTACHMENT)?;
        render_pass::fill(batch, &drawing, image)?;
        return Ok(Some(image));
    }
    let image = Image::new(batch, texture, usage)?;
    image.upload(batch, buffer);
    Ok(Some(image))
}

impl<'b> Uploaded<'b> {
    /// The buffer that will hold its contents once the batch has run.
    pub fn download(&self, batch: &Batch) -> Result<Buffer<'b>, Problem> {
        match self.image {
            Some(image) if image.texture.samples > 1 => {
                return Err(Problem::Unsupported(
                    "the runner cannot read back a multisampled image".into(),
                ));
            }
            Some(image) => image.download(batch, self.buffer),
            None => {}
        }
        Ok(self.buffer)
    }
}
