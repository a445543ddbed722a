//! Choosing an OpenCL device, and making a context on it.

use enumset::EnumSet;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{self, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU};
use opencl3::error_codes::DLOPEN_RUNTIME_LOAD_FAILED;
use opencl3::platform::{self, Platform};
use shadersmith::ir::Feature;

use crate::runner::protocol::Device;
use crate::runner::server::{is_named, no_device};

/// A device that takes SPIR-V, with its context and a queue that runs commands in order.
pub struct OpenCl {
    pub description: Device,
    pub device: device::Device,
    pub queue: CommandQueue,
    pub context: Context,
}

impl OpenCl {
    /// Opens the device that `wanted` names, or else a software one.
    pub fn open(wanted: Option<&str>) -> Result<Self, String> {
        let platforms = match platform::get_platforms() {
            Err(error) if error.0 == DLOPEN_RUNTIME_LOAD_FAILED => {
                return Err("cannot load the OpenCL library".into());
            }
            // The loader reports having no driver as an error.
            platforms => platforms.unwrap_or_default(),
        };
        let (mut names, mut errors) = (Vec::new(), Vec::new());
        for platform in platforms {
            for id in platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default() {
                let device = device::Device::new(id);
                let failed = |error| format!("an OpenCL device could not be opened: {error}");
                let description = match describe(platform, device) {
                    Ok(description) => description,
                    Err(error) => {
                        errors.push(failed(error));
                        continue;
                    }
                };
                let is_software = device.dev_type().is_ok_and(|ty| ty & CL_DEVICE_TYPE_CPU != 0);
                if let Some(what) = lacking(device) {
                    errors.push(format!("{} lacks {what}", description.name));
                } else if wanted.map_or(is_software, |wanted| is_named(&description.name, wanted)) {
                    return Self::new(device, description).map_err(failed);
                } else {
                    names.push(description.name);
                }
            }
        }
        errors.insert(0, no_device("OpenCL", wanted, &names));
        Err(errors.join("; "))
    }

    fn new(device: device::Device, description: Device) -> opencl3::Result<Self> {
        let context = Context::from_device(&device)?;
        let queue = CommandQueue::create_default(&context, 0)?;
        Ok(Self { description, device, queue, context })
    }
}

/// The first thing that every kernel needs and the device does not have.
fn lacking(device: device::Device) -> Option<&'static str> {
    let needs = [
        ("SPIR-V", device.il_version().is_ok_and(|versions| versions.contains("SPIR-V"))),
        ("64-bit addresses", device.address_bits().is_ok_and(|bits| bits == 64)),
        ("little-endian memory", device.endian_little().unwrap_or(false)),
        // The embedded profile allows floats a larger error than the interpreter does.
        ("the full profile", device.profile().is_ok_and(|profile| profile == "FULL_PROFILE")),
    ];
    needs.into_iter().find(|&(_, is_met)| !is_met).map(|(what, _)| what)
}

fn describe(platform: Platform, device: device::Device) -> opencl3::Result<Device> {
    let extensions = device.extensions()?;
    let mut features = EnumSet::all();
    for (feature, name) in [
        (Feature::Float16, "cl_khr_fp16"),
        (Feature::Float64, "cl_khr_fp64"),
        (Feature::NoWrap, "cl_khr_spirv_no_integer_wrap_decoration"),
    ] {
        if !extensions.split_whitespace().any(|extension| extension == name) {
            features.remove(feature);
        }
    }
    // Two drivers may run on the same processor, so `--device` can name the platform too.
    let platform = platform.name()?;
    let name = format!("{} ({platform})", device.name()?);
    let driver = format!("{platform} {}", device.driver_version()?);
    Ok(Device { name, driver, features, subgroup_size: None })
}
