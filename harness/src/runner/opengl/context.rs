//! Choosing an EGL device, and making a context on it with no surface.

use std::ffi::{CStr, c_char, c_void};

use enumset::{EnumSet, enum_set};
use glow::HasContext;
use khronos_egl as egl;
use shadersmith::ir::Feature;

use crate::runner::protocol::Device;
use crate::runner::server::{is_named, no_device};

/// From `EGL_EXT_platform_device`.
const PLATFORM_DEVICE: egl::Enum = 0x313f;

/// What no OpenGL driver is given. Only Vulkan has `terminateInvocation`, and OpenGL's subgroup
/// extension may lack any operation.
#[rustfmt::skip]
pub const LACKS: EnumSet<Feature> = enum_set!(
    Feature::Int8 | Feature::PushConstants | Feature::SeparateSamplers | Feature::NonUniformIndexing
        | Feature::BufferAddresses | Feature::Addresses | Feature::SpecializationConstants
        | Feature::SpecializationOverrides | Feature::Terminate | Feature::Subgroups
        | Feature::SubgroupExtras
);

type Egl = egl::DynamicInstance<egl::EGL1_5>;
type QueryDevices = unsafe extern "system" fn(egl::Int, *mut *mut c_void, *mut egl::Int) -> u32;
type QueryDeviceString = unsafe extern "system" fn(*mut c_void, egl::Int) -> *const c_char;

/// An OpenGL 4.5 core context, current on the thread that opened it.
///
/// It stays current for the life of the process, which every OpenGL call relies on.
pub struct OpenGl {
    pub description: Device,
    pub gl: glow::Context,
}

impl OpenGl {
    /// Opens the device that `wanted` names, or else a software one.
    pub fn open(wanted: Option<&str>) -> Result<Self, String> {
        // SAFETY: loading the system's EGL is what this process is for.
        let egl = unsafe { Egl::load_required() }
            .map_err(|error| format!("cannot load EGL 1.5: {error}"))?;
        // The context, and so the library, lasts as long as the process.
        let egl = Box::leak(Box::new(egl));
        let (mut names, mut errors) = (Vec::new(), Vec::new());
        for (device, software) in devices(egl)? {
            if wanted.is_none() && !software {
                continue;
            }
            let gl = match make_current(egl, device) {
                Ok(gl) => gl,
                Err(error) => {
                    errors.push(format!("an EGL device could not be opened: {error}"));
                    continue;
                }
            };
            let description = describe(&gl);
            if wanted.is_none_or(|wanted| is_named(&description.name, wanted)) {
                return Ok(Self { description, gl });
            }
            names.push(description.name);
        }
        errors.insert(0, no_device("OpenGL 4.5", wanted, &names));
        Err(errors.join("; "))
    }
}

/// Each device, and whether it is a software one.
fn devices(egl: &Egl) -> Result<Vec<(*mut c_void, bool)>, String> {
    type Any = extern "system" fn();
    let function = |name| egl.get_proc_address(name).ok_or("there is no EGL driver");
    let (query, string) = (function("eglQueryDevicesEXT")?, function("eglQueryDeviceStringEXT")?);
    let (mut devices, mut count) = ([std::ptr::null_mut(); 32], 0);
    // SAFETY: the signatures are those of `EGL_EXT_device_base`, whose strings end in a null.
    unsafe {
        let query = std::mem::transmute::<Any, QueryDevices>(query);
        let string = std::mem::transmute::<Any, QueryDeviceString>(string);
        if query(devices.len() as egl::Int, devices.as_mut_ptr(), &mut count) == egl::FALSE {
            let error = egl.get_error().map_or(String::new(), |error| format!(" ({error:?})"));
            return Err(format!("there is no EGL driver{error}"));
        }
        let is_software = |device| {
            let extensions = string(device, egl::EXTENSIONS);
            !extensions.is_null()
                && CStr::from_ptr(extensions).to_string_lossy().contains("EGL_MESA_device_software")
        };
        Ok(devices[..count as usize].iter().map(|&device| (device, is_software(device))).collect())
    }
}

/// Creates an OpenGL 4.5 context on a device and makes it current. An error names the failed call.
fn make_current(egl: &Egl, device: *mut c_void) -> Result<glow::Context, String> {
    let failed = |call| move |error: egl::Error| format!("{call} failed ({error:?})");
    // SAFETY: EGL itself listed `device`.
    let display = unsafe { egl.get_platform_display(PLATFORM_DEVICE, device, &[egl::ATTRIB_NONE]) }
        .map_err(failed("eglGetPlatformDisplay"))?;
    egl.initialize(display).map_err(failed("eglInitialize"))?;
    egl.bind_api(egl::OPENGL_API).map_err(failed("eglBindAPI"))?;
    let wanted =
        [egl::SURFACE_TYPE, egl::PBUFFER_BIT, egl::RENDERABLE_TYPE, egl::OPENGL_BIT, egl::NONE];
    let config = egl.choose_first_config(display, &wanted).map_err(failed("eglChooseConfig"))?;
    let config = config.ok_or("it has no configuration for OpenGL")?;
    let version = [egl::CONTEXT_MAJOR_VERSION, 4, egl::CONTEXT_MINOR_VERSION, 5, egl::NONE];
    let context =
        egl.create_context(display, config, None, &version).map_err(failed("eglCreateContext"))?;
    egl.make_current(display, None, None, Some(context)).map_err(failed("eglMakeCurrent"))?;
    let address = |name: &str| egl.get_proc_address(name).map_or(std::ptr::null(), |f| f as _);
    // SAFETY: the context is current.
    unsafe {
        let gl = glow::Context::from_loader_function(address);
        gl.enable(glow::PROGRAM_POINT_SIZE);
        Ok(gl)
    }
}

fn describe(gl: &glow::Context) -> Device {
    // Emitted GLSL needs these extensions on OpenGL. No OpenGL extension has 8-bit arithmetic.
    let extensions = [
        (Feature::Int16, "GL_AMD_gpu_shader_int16"),
        (Feature::Float16, "GL_AMD_gpu_shader_half_float"),
        (Feature::Int64, "GL_ARB_gpu_shader_int64"),
        (Feature::ScalarLayout, "GL_EXT_scalar_block_layout"),
        (Feature::Demote, "GL_EXT_demote_to_helper_invocation"),
    ];
    let mut features = !LACKS;
    for (feature, name) in extensions {
        if !gl.supported_extensions().contains(name) {
            features.remove(feature);
        }
    }
    // SAFETY: the context is current.
    let [name, driver] =
        [glow::RENDERER, glow::VERSION].map(|n| unsafe { gl.get_parameter_string(n) });
    Device { name, driver: format!("OpenGL {driver}"), features, subgroup_size: None }
}
