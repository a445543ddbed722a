//! Choosing an EGL device, and making a context on it with no surface.

use std::ffi::{CStr, c_char, c_void};

use enumset::EnumSet;
use glow::HasContext;
use khronos_egl as egl;
use shadersmith::ir::Feature;

use crate::runner::protocol::Device;
use crate::runner::server::{is_named, no_device};

/// From `EGL_EXT_platform_device`.
const PLATFORM_DEVICE: egl::Enum = 0x313f;

type Egl = egl::DynamicInstance<egl::EGL1_5>;
type QueryDevices = unsafe extern "system" fn(egl::Int, *mut *mut c_void, *mut egl::Int) -> u32;
type QueryDeviceString = unsafe extern "system" fn(*mut c_void, egl::Int) -> *const c_char;

/// An OpenGL 4.5 core context, current on the thread that opened it.
///
/// The unsafe calls in this module's siblings are sound because it stays current, and because each
/// slice that they pass has the size that the call's other arguments imply.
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
        let mut names = Vec::new();
        for (device, software) in devices(egl).ok_or("there is no EGL driver")? {
            if wanted.is_none() && !software {
                continue;
            }
            let Ok(gl) = make_current(egl, device) else { continue };
            let description = describe(&gl);
            if wanted.is_none_or(|wanted| is_named(&description.name, wanted)) {
                return Ok(Self { description, gl });
            }
            names.push(description.name);
        }
        Err(no_device("OpenGL 4.5", wanted, &names))
    }
}

/// Each device, and whether it is a software one.
fn devices(egl: &Egl) -> Option<Vec<(*mut c_void, bool)>> {
    type Any = extern "system" fn();
    let (mut devices, mut count) = ([std::ptr::null_mut(); 32], 0);
    // SAFETY: the signatures are those of `EGL_EXT_device_base`.
    unsafe {
        let query = egl.get_proc_address("eglQueryDevicesEXT")?;
        let string = egl.get_proc_address("eglQueryDeviceStringEXT")?;
        let string = std::mem::transmute::<Any, QueryDeviceString>(string);
        let query = std::mem::transmute::<Any, QueryDevices>(query);
        query(devices.len() as egl::Int, devices.as_mut_ptr(), &mut count);
        let is_software = |device| {
            let extensions = string(device, egl::EXTENSIONS);
            !extensions.is_null()
                && CStr::from_ptr(extensions).to_string_lossy().contains("EGL_MESA_device_software")
        };
        Some(
            devices[..count as usize].iter().map(|&device| (device, is_software(device))).collect(),
        )
    }
}

fn make_current(egl: &Egl, device: *mut c_void) -> Result<glow::Context, egl::Error> {
    // SAFETY: EGL itself listed `device`.
    let display =
        unsafe { egl.get_platform_display(PLATFORM_DEVICE, device, &[egl::ATTRIB_NONE]) }?;
    egl.initialize(display)?;
    egl.bind_api(egl::OPENGL_API)?;
    let wanted =
        [egl::SURFACE_TYPE, egl::PBUFFER_BIT, egl::RENDERABLE_TYPE, egl::OPENGL_BIT, egl::NONE];
    let config = egl.choose_first_config(display, &wanted)?.ok_or(egl::Error::BadConfig)?;
    let version = [egl::CONTEXT_MAJOR_VERSION, 4, egl::CONTEXT_MINOR_VERSION, 5, egl::NONE];
    let context = egl.create_context(display, config, None, &version)?;
    egl.make_current(display, None, None, Some(context))?;
    let address = |name: &str| egl.get_proc_address(name).map_or(std::ptr::null(), |f| f as _);
    // SAFETY: the context is current.
    unsafe {
        let gl = glow::Context::from_loader_function(address);
        gl.enable(glow::PROGRAM_POINT_SIZE);
        Ok(gl)
    }
}

fn describe(gl: &glow::Context) -> Device {
    let extensions = [
        (Feature::Int8, "GL_EXT_shader_explicit_arithmetic_types_int8"),
        (Feature::Int16, "GL_EXT_shader_explicit_arithmetic_types_int16"),
        (Feature::Float16, "GL_EXT_shader_explicit_arithmetic_types_float16"),
        (Feature::Int64, "GL_ARB_gpu_shader_int64"),
    ];
    let lacking =
        extensions.into_iter().filter(|(_, name)| !gl.supported_extensions().contains(*name));
    let lacking: EnumSet<_> = lacking.map(|(feature, _)| feature).collect();
    // SAFETY: the context is current.
    let [name, driver] =
        [glow::RENDERER, glow::VERSION].map(|n| unsafe { gl.get_parameter_string(n) });
    Device { name, driver: format!("OpenGL {driver}"), features: !lacking }
}
