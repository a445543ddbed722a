//! Choosing and opening a Vulkan device.

use std::ffi::CStr;

use ash::{khr, vk};
use enumset::EnumSet;
use shadersmith::ir::Feature;

use crate::runner::protocol::Device;
use crate::runner::server::{is_named, no_device};

/// A device with one queue, and every feature switched on that a compiler might use.
pub struct Vulkan {
    pub description: Device,
    pub limits: vk::PhysicalDeviceLimits,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub family: u32,
    pub physical: vk::PhysicalDevice,
    pub device: ash::Device,
    pub instance: ash::Instance,
    _library: ash::Entry,
}

impl Vulkan {
    /// Opens the device that `wanted` names, or else a software one.
    pub fn open(wanted: Option<&str>) -> Result<Self, String> {
        // SAFETY: loading the system's Vulkan loader is what this process is for.
        let library = unsafe { ash::Entry::load() }
            .map_err(|error| format!("cannot load the Vulkan loader: {error}"))?;
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: `info` is complete, and outlives the call.
        let instance = unsafe { library.create_instance(&info, None) }
            .map_err(|error| format!("there is no Vulkan driver ({error:?})"))?;
        let physical = choose(&instance, wanted)?;

        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
        // SAFETY: `physical` belongs to `instance`.
        let (memory, families) = unsafe {
            instance.get_physical_device_properties2(physical, &mut properties);
            (
                instance.get_physical_device_memory_properties(physical),
                instance.get_physical_device_queue_family_properties(physical),
            )
        };
        let properties = properties.properties;
        let name = lossy(properties.device_name_as_c_str().ok());
        if properties.api_version < vk::API_VERSION_1_3 {
            return Err(format!("{name} does not support Vulkan 1.3"));
        }
        let both = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        let family = families.iter().position(|family| family.queue_flags.contains(both));
        let family = family.ok_or(format!("{name} has no queue that draws and computes"))? as u32;
        let (device, features) = create_device(&instance, physical, family)
            .map_err(|error| format!("cannot open {name} ({error:?})"))?;
        let driver = [driver.driver_name_as_c_str(), driver.driver_info_as_c_str()];
        let driver = driver.map(|text| lossy(text.ok())).join(" ");
        Ok(Self {
            description: Device { name, driver, features },
            limits: properties.limits,
            memory,
            family,
            physical,
            device,
            instance,
            _library: library,
        })
    }
}

impl Drop for Vulkan {
    fn drop(&mut self) {
        // SAFETY: each frame has destroyed what it made.
        unsafe {
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}

fn lossy(text: Option<&CStr>) -> String {
    text.unwrap_or_default().to_string_lossy().into_owned()
}

fn choose(instance: &ash::Instance, wanted: Option<&str>) -> Result<vk::PhysicalDevice, String> {
    let mut names = Vec::new();
    // SAFETY: these calls only query a live instance.
    for physical in unsafe { instance.enumerate_physical_devices() }.unwrap_or_default() {
        let properties = unsafe { instance.get_physical_device_properties(physical) };
        let name = lossy(properties.device_name_as_c_str().ok());
        let software = properties.device_type == vk::PhysicalDeviceType::CPU;
        if wanted.map_or(software, |wanted| is_named(&name, wanted)) {
            return Ok(physical);
        }
        names.push(name);
    }
    Err(no_device("Vulkan", wanted, &names))
}

fn create_device(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
    family: u32,
) -> Result<(ash::Device, EnumSet<Feature>), vk::Result> {
    let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
    let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
    let mut v13 = vk::PhysicalDeviceVulkan13Features::default();
    // It gives points a size of 1 when the language, like HLSL and WGSL, cannot set one.
    let mut maintenance5 = vk::PhysicalDeviceMaintenance5FeaturesKHR::default();
    // SAFETY: `physical` belongs to `instance`, and supports Vulkan 1.3.
    let available = unsafe { instance.enumerate_device_extension_properties(physical) }?;
    let mut all = vk::PhysicalDeviceFeatures2::default()
        .push_next(&mut v11)
        .push_next(&mut v12)
        .push_next(&mut v13);
    let mut extensions = Vec::new();
    if available.iter().any(|one| one.extension_name_as_c_str() == Ok(khr::maintenance5::NAME)) {
        extensions.push(khr::maintenance5::NAME.as_ptr());
        all = all.push_next(&mut maintenance5);
    }
    // SAFETY: as above.
    unsafe { instance.get_physical_device_features2(physical, &mut all) };
    // Bounds checks would hide a miscompiled address.
    all.features.robust_buffer_access = vk::FALSE;
    let v10 = all.features;

    let queues =
        [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
    let info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&extensions)
        .push_next(&mut all);
    // SAFETY: only features and extensions that the device reported are asked for.
    let device = unsafe { instance.create_device(physical, &info, None) }?;

    let storage8 = v12.storage_buffer8_bit_access & v12.uniform_and_storage_buffer8_bit_access;
    let storage16 = v11.storage_buffer16_bit_access & v11.uniform_and_storage_buffer16_bit_access;
    let optional = [
        (Feature::Int8, v12.shader_int8 & storage8),
        (Feature::Int16, v10.shader_int16 & storage16),
        (Feature::Int64, v10.shader_int64),
        (Feature::Float16, v12.shader_float16 & storage16),
        (Feature::Float64, v10.shader_float64),
        (Feature::Gather, v10.shader_image_gather_extended),
        (Feature::VariablePointers, v11.variable_pointers),
        (Feature::BufferAddresses, v12.buffer_device_address),
    ];
    let lacking = optional.into_iter().filter(|&(_, has)| has == vk::FALSE);
    Ok((device, !lacking.map(|(feature, _)| feature).collect::<EnumSet<_>>()))
}
