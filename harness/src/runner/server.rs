//! The child process that holds the driver.

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use super::opencl::OpenCl;
use super::opengl::OpenGl;
use super::protocol::{Device, Greeting, Job, Reply};
use super::vulkan::Vulkan;
use super::{Api, SUBCOMMAND};
use crate::process::{self, Client};

/// Whether this program has called [`host`].
static IS_HOST: AtomicBool = AtomicBool::new(false);

/// An open device.
pub(super) trait Driver {
    fn device(&self) -> Device;
    fn run(&self, job: &Job) -> Reply;
}

/// Lets this program be started again as the child that loads a driver. Call it first in `main`.
///
/// A [`Session`](crate::Session) then starts this program again for each driver, and in that process
/// this function does not return. Without the call, it starts the `shadersmith` on `PATH`, which
/// must be of the same version.
pub fn host() {
    if std::env::args_os().nth(1).is_none_or(|word| word != SUBCOMMAND) {
        return IS_HOST.store(true, Ordering::Relaxed);
    }
    if let Err(error) = serve() {
        eprintln!("error: the runner stopped: {error}");
        std::process::exit(super::PANICKED);
    }
    std::process::exit(0);
}

pub(super) fn default_host() -> io::Result<PathBuf> {
    if IS_HOST.load(Ordering::Relaxed) {
        process::own_executable()
    } else {
        Ok("shadersmith".into())
    }
}

/// Opens the device that the parent names, and runs its jobs until it has no more.
fn serve() -> io::Result<()> {
    let parent = Client::connect()?;
    let Some((api, device)) = parent.receive::<(Api, Option<String>)>()? else { return Ok(()) };
    let device = device.as_deref();
    let driver = match api {
        Api::Vulkan => Vulkan::open(device).map(|driver| Box::new(driver) as Box<dyn Driver>),
        Api::Opengl => OpenGl::open(device).map(|driver| Box::new(driver) as Box<dyn Driver>),
        Api::Opencl => OpenCl::open(device).map(|driver| Box::new(driver) as Box<dyn Driver>),
    };
    let greeting: Greeting = driver.as_ref().map(|driver| driver.device()).map_err(String::clone);
    parent.send(&greeting)?;
    let Ok(driver) = driver else { return Ok(()) };
    while let Some(job) = parent.receive::<Job>()? {
        let reply = driver.run(&job);
        // What the driver printed belongs to this job, so it must not wait in the C library's buffers.
        // SAFETY: a null stream stands for all of them.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        parent.send(&reply)?;
    }
    Ok(())
}

/// Whether `wanted`, from `--device`, names this device.
pub(super) fn is_named(device: &str, wanted: &str) -> bool {
    device.to_lowercase().contains(&wanted.to_lowercase())
}

/// Says that none of the devices with these `names` will do.
pub(super) fn no_device(api: &str, wanted: Option<&str>, names: &[String]) -> String {
    let lack = match wanted {
        Some(wanted) => format!("no {api} device has `{wanted}` in its name"),
        None => format!("there is no software {api} device"),
    };
    match names {
        [] => lack,
        _ => format!("{lack}; `--device` can name one of: {}", names.join("; ")),
    }
}
