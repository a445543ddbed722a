//! The child process that holds the driver.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;

use rustix::process::{Signal, getpid, kill_process};

use super::Api;
use super::opengl::OpenGl;
use super::protocol::{Device, Greeting, Job, Reply, receive, send};
use super::vulkan::Vulkan;

/// Whether the driver has control, and so may never give it back.
static BUSY: AtomicBool = AtomicBool::new(true);

/// An open device.
pub(super) trait Driver {
    fn device(&self) -> Device;
    fn run(&self, job: &Job) -> Reply;
}

/// Runs jobs from the socket that is standard input, until it closes.
///
/// `args` follow [`SUBCOMMAND`](super::SUBCOMMAND): the API, and optionally part of a device's name.
pub fn serve(args: &[String]) -> ExitCode {
    let api = args.first().and_then(|api| api.parse().ok());
    let served = match api {
        Some(api) => serve_jobs(api, args.get(1).map(String::as_str)),
        None => Err(io::Error::other("expected `vulkan` or `opengl`")),
    };
    match served {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: the runner stopped: {error}");
            ExitCode::from(2)
        }
    }
}

fn serve_jobs(api: Api, device: Option<&str>) -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.local_addr()?;
    let jobs = listen(socket.try_clone()?);
    let driver = match api {
        Api::Vulkan => Vulkan::open(device).map(|driver| Box::new(driver) as Box<dyn Driver>),
        Api::Opengl => OpenGl::open(device).map(|driver| Box::new(driver) as Box<dyn Driver>),
    };
    let greeting: Greeting = driver.as_ref().map(|driver| driver.device()).map_err(String::clone);
    BUSY.store(false, Ordering::SeqCst);
    send(&socket, &greeting)?;
    let Ok(driver) = driver else { return Ok(()) };
    for job in jobs {
        let reply = driver.run(&job);
        BUSY.store(false, Ordering::SeqCst);
        send(&socket, &reply)?;
    }
    Ok(())
}

/// Reads jobs on a thread of its own, so that a driver that hangs cannot outlive the parent.
fn listen(socket: UnixStream) -> mpsc::Receiver<Job> {
    let (sender, jobs) = mpsc::channel();
    std::thread::spawn(move || {
        while let Ok(job) = receive(&socket) {
            BUSY.store(true, Ordering::SeqCst);
            let _ = sender.send(job);
        }
        if BUSY.load(Ordering::SeqCst) {
            let _ = kill_process(getpid(), Signal::KILL);
        }
    });
    jobs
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
