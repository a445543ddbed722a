//! Ending a child's whole process group when this process dies, even by `kill -9`.
//!
//! A process that is killed runs no code, so the kernel has to do it. We hold the only writing end
//! of a pipe, and the child inherits the reading end. Linux can be asked to send any signal to a
//! process group when a pipe becomes readable, and a pipe does when its last writer closes. The
//! kernel closes ours when we die. Other systems can only send `SIGIO`, which they ignore.

use std::io::{self, PipeWriter};
use std::process::Command;

/// The child's group is killed when this is dropped.
pub struct Lifeline(#[expect(dead_code, reason = "holding it is its use")] PipeWriter);

impl Lifeline {
    /// Makes a command's process group die with this process. The command must lead its own group.
    pub fn attach(command: &mut Command) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        #[cfg(target_os = "linux")]
        kill_when_readable(command, reader);
        Ok(Self(writer))
    }
}

#[cfg(target_os = "linux")]
fn kill_when_readable(command: &mut Command, reader: io::PipeReader) {
    use std::os::fd::AsRawFd;
    use std::os::unix::process::CommandExt;

    /// From `<fcntl.h>`; the `libc` crate lacks it.
    const F_SETSIG: libc::c_int = 10;

    let arm = move || {
        let group = rustix::process::getpid().as_raw_pid();
        // The last request clears close-on-exec, so that the child keeps its end.
        let requests = [
            (libc::F_SETOWN, -group),
            (F_SETSIG, libc::SIGKILL),
            (libc::F_SETFL, libc::O_ASYNC),
            (libc::F_SETFD, 0),
        ];
        for (request, value) in requests {
            // SAFETY: the descriptor is open, and each of these requests takes one integer.
            if unsafe { libc::fcntl(reader.as_raw_fd(), request, value) } == -1 {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(())
    };
    // SAFETY: `getpid` and `fcntl` are async-signal-safe, and nothing is allocated.
    unsafe { command.pre_exec(arm) };
}
