//! Choosing and opening a Vulkan device.

use std::ffi::CStr;

use ash::prelude::VkResult;
use ash::{khr, vk};

use super::support::{Support, create_device};
use crate::runner::protocol::Device;
use crate::runner::server::{is_named, no_device};

/// A device with one queue.
pub struct Vulkan {
    pub description: Device,
    pub support: Support,
    pub limits: vk::PhysicalDeviceLimits,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub family: u32,
    pub physical: vk::PhysicalDevice,
    pub device: ash::Device,
    pub instance: ash::Instance,
    _loader: ash::Entry,
}

/// A device that the loader lists.
struct Candidate {
    name: String,
    is_software: bool,
    version: u32,
    /// A queue family that both draws and computes.
    family: Option<u32>,
}

impl Vulkan {
    /// Opens the device that `wanted` names, or else a software one.
    pub fn open(wanted: Option<&str>) -> Result<Self, String> {
        // SAFETY: loading the system's Vulkan loader is what this process is for.
        let loader = unsafe { ash::Entry::load() }
            .map_err(|error| format!("cannot load the Vulkan loader: {error}"))?;
        let no_driver = |error| format!("there is no Vulkan driver ({error:?})");
        let instance = create_instance(&loader).map_err(no_driver)?;
        // SAFETY: the instance is alive.
        let listed = unsafe { instance.enumerate_physical_devices() }.map_err(no_driver)?;
        let mut candidates: Vec<_> = listed.iter().map(|&id| describe(&instance, id)).collect();
        let (index, family) = choose(&candidates, wanted)?;
        let (physical, name) = (listed[index], candidates.swap_remove(index).name);

        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
        // SAFETY: `physical` belongs to `instance`, and its version has the chained structure.
        let memory = unsafe {
            instance.get_physical_device_properties2(physical, &mut properties);
            instance.get_physical_device_memory_properties(physical)
        };
        let limits = properties.properties.limits;
        let (device, support) = create_device(&instance, physical, family)
            .map_err(|error| format!("cannot open {name} ({error:?})"))?;
        let driver = [driver.driver_name_as_c_str(), driver.driver_info_as_c_str()];
        let driver = driver.map(|text| lossy(text.ok())).join(" ");
        Ok(Self {
            description: Device {
                name,
                driver,
                features: support.features(),
                subgroup_size: Some(support.subgroup_size()),
            },
            support,
            limits,
            memory,
            family,
            physical,
            device,
            instance,
            _loader: loader,
        })
    }
}

impl Drop for Vulkan {
    fn drop(&mut self) {
        // SAFETY: each batch has destroyed what it made.
        unsafe {
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}

fn lossy(text: Option<&CStr>) -> String {
    text.unwrap_or_default().to_string_lossy().into_owned()
}

/// Creates an instance that asks for portability drivers, such as MoltenVK, which the loader
/// otherwise hides.
fn create_instance(loader: &ash::Entry) -> VkResult<ash::Instance> {
    let portability = khr::portability_enumeration::NAME;
    let extensions = [portability.as_ptr()];
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
    let mut info = vk::InstanceCreateInfo::default().application_info(&application);
    // SAFETY: no layer is named, so this only lists the loader's and the drivers' extensions.
    let available = unsafe { loader.enumerate_instance_extension_properties(None) }?;
    if available.iter().any(|extension| extension.extension_name_as_c_str() == Ok(portability)) {
        info = info
            .enabled_extension_names(&extensions)
            .flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
    }
    // SAFETY: `info` names only an extension that is available.
    unsafe { loader.create_instance(&info, None) }
}

fn describe(instance: &ash::Instance, physical: vk::PhysicalDevice) -> Candidate {
    // SAFETY: `physical` belongs to `instance`, and both queries are in Vulkan 1.0.
    let (properties, families) = unsafe {
        (
            instance.get_physical_device_properties(physical),
            instance.get_physical_device_queue_family_properties(physical),
        )
    };
    let both = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
    let family = families.iter().position(|family| family.queue_flags.contains(both));
    Candidate {
        name: lossy(properties.device_name_as_c_str().ok()),
        is_software: properties.device_type == vk::PhysicalDeviceType::CPU,
        version: properties.api_version,
        family: family.map(|family| family as u32),
    }
}

/// The index and queue family of the first device that is wanted and can run cases.
fn choose(candidates: &[Candidate], wanted: Option<&str>) -> Result<(usize, u32), String> {
    let (mut others, mut objections) = (Vec::new(), Vec::new());
    for (index, Candidate { name, is_software, version, family }) in candidates.iter().enumerate() {
        if !wanted.map_or(*is_software, |wanted| is_named(name, wanted)) {
            others.push(name.clone());
        } else if *version < vk::API_VERSION_1_3 {
            objections.push(format!("{name} does not support Vulkan 1.3"));
        } else if let Some(family) = family {
            return Ok((index, *family));
        } else {
            objections.push(format!("{name} has no queue that draws and computes"));
        }
    }
    Err(if objections.is_empty() {
        no_device("Vulkan", wanted, &others)
    } else {
        objections.join("; ")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_device_does_not_hide_a_later_one() {
        let software = |name: &str, version| Candidate {
            name: name.into(),
            is_software: true,
            version,
            family: Some(2),
        };
        let listed = [software("old", vk::API_VERSION_1_1), software("new", vk::API_VERSION_1_3)];
        assert_eq!(choose(&listed, None), Ok((1, 2)));
        assert_eq!(choose(&listed, Some("old")), Err("old does not support Vulkan 1.3".into()));
    }
}
