//! A long-lived child that answers messages, so that its crash or hang costs only one message.
//!
//! The child's standard input is a socket. Each message on it is a length and then a `postcard`
//! value. What the child prints goes to a log, so a chatty driver cannot corrupt a message.

use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::clock::{Clock, Limit, POLL};
use super::group::{Ending, FILE_LIMIT, Group};
use super::output::Log;
use crate::Result;

/// How long a server may take to shut down.
const SHUTDOWN: Duration = Duration::from_secs(60);

/// The bytes of a message's length.
const HEADER: usize = size_of::<u64>();

/// A path that runs this program. On Linux it outlasts a rebuild or an upgrade during a campaign.
pub fn own_executable() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// A server that died or hung by its own doing, and did not answer.
#[derive(Debug)]
pub struct Loss {
    /// How it ended.
    pub ending: Ending,
    /// What it printed since its last answer.
    pub printed: String,
}

/// The parent's end. After an error or a [`Loss`], the child is gone.
pub struct Server {
    group: Group,
    socket: UnixStream,
    log: Log,
    /// The part of the last message that the child has yet to take.
    unsent: Vec<u8>,
}

impl Server {
    /// Starts a command that calls [`Client::connect`].
    pub fn spawn(mut command: Command) -> Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(POLL))?;
        socket.set_write_timeout(Some(POLL))?;
        command.stdin(OwnedFd::from(theirs));
        let log = Log::new()?;
        // A driver may keep a device's memory in a file of several gigabytes. So only the log is
        // limited, by `receive`.
        let group = Group::spawn_with_any_files(command, &log, &log)?;
        Ok(Self { group, socket, log, unsent: Vec::new() })
    }

    /// Queues a message. It goes out during the next [`Self::receive`], and so under its limit.
    pub fn send(&mut self, message: &impl Serialize) -> Result<()> {
        self.unsent.extend(encode(message)?);
        Ok(())
    }

    /// Waits for the child's next message.
    pub fn receive<T: DeserializeOwned>(
        &mut self,
        limit: Limit,
    ) -> Result<std::result::Result<T, Loss>> {
        let (mut clock, mut bytes) = (Clock::start(self.group.pid(), limit), Vec::new());
        limit.ensure_open().inspect_err(|_| self.group.kill())?;
        let ending = loop {
            match self.flush().and_then(|()| read_message(&self.socket, &mut bytes)) {
                Ok(message) => return Ok(Ok(message)),
                Err(error) if error.kind() == ErrorKind::InvalidData => return Err(error.into()),
                Err(error) if error.kind() != ErrorKind::WouldBlock => {
                    break self.group.wait(Limit { own_time: Some(SHUTDOWN), ..limit })?;
                }
                Err(_) if clock.is_hung().inspect_err(|_| self.group.kill())? => {
                    self.group.kill();
                    break Ending::Hung;
                }
                Err(_) if self.log.size()? > FILE_LIMIT => {
                    self.group.kill();
                    break Ending::Exited(ExitStatus::from_raw(libc::SIGXFSZ));
                }
                Err(_) => {}
            }
        };
        let printed = self.log.take()?;
        Ok(Err(Loss { ending: ending.undisturbed()?, printed }))
    }

    /// Removes and gives what the child has printed.
    pub fn take_printed(&self) -> io::Result<String> {
        self.log.take()
    }

    fn flush(&mut self) -> io::Result<()> {
        while !self.unsent.is_empty() {
            match self.socket.write(&self.unsent) {
                Ok(written) => drop(self.unsent.drain(..written)),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

impl Drop for Server {
    /// Lets the child exit normally, which is when a coverage build writes its counts.
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Write);
        let _ = self.group.wait(Limit::of(SHUTDOWN));
    }
}

/// The child's end.
pub struct Client(UnixStream);

impl Client {
    /// Takes the socket that [`Server::spawn`] made this process's standard input.
    pub fn connect() -> io::Result<Self> {
        let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        socket.local_addr()?;
        Ok(Self(socket))
    }

    /// Waits for the parent's next message. There is none once the parent has finished.
    pub fn receive<T: DeserializeOwned>(&self) -> io::Result<Option<T>> {
        match read_message(&self.0, &mut Vec::new()) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(None),
            message => message.map(Some),
        }
    }

    /// Sends the parent a message.
    pub fn send(&self, message: &impl Serialize) -> io::Result<()> {
        (&self.0).write_all(&encode(message)?)
    }
}

fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut bytes = postcard::to_extend(message, vec![0; HEADER]).map_err(io::Error::other)?;
    let length = (bytes.len() - HEADER) as u64;
    bytes[..HEADER].copy_from_slice(&length.to_le_bytes());
    Ok(bytes)
}

/// Reads one message. After a timeout, `bytes` holds its start, and another call carries on.
fn read_message<T: DeserializeOwned>(socket: &UnixStream, bytes: &mut Vec<u8>) -> io::Result<T> {
    loop {
        let body = bytes.first_chunk::<HEADER>().map_or(0, |length| u64::from_le_bytes(*length));
        let missing = body.saturating_add(HEADER as u64) - bytes.len() as u64;
        if missing == 0 {
            let message = postcard::from_bytes(&bytes[HEADER..]);
            return message.map_err(|error| io::Error::new(ErrorKind::InvalidData, error));
        }
        if socket.take(missing).read_to_end(bytes)? == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ending(script: &str) -> Ending {
        let (folder, mut command) = (tempfile::tempdir().unwrap(), Command::new("sh"));
        command.args(["-c", script]).current_dir(&folder);
        Server::spawn(command).unwrap().receive::<()>(Limit::default()).unwrap().unwrap_err().ending
    }

    #[test]
    fn a_server_may_have_large_files_but_no_endless_log() {
        let large_file = "dd if=/dev/null of=memory bs=1048576 seek=1024 && exit 7";
        assert_eq!(ending(large_file).status().and_then(|status| status.code()), Some(7));
        assert_eq!(ending("exec yes").signal(), Some(libc::SIGXFSZ));
    }
}
