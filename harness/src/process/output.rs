//! What a child prints.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileExt;
use std::process::Stdio;

use rustix::fs::{OFlags, fcntl_setfl};

/// How much of a long log is read from its start, and again from its end.
const LOG_PART: u64 = 2 << 20;

/// What a child prints, in a file with no name. Unlike a pipe, it needs nobody to drain it.
pub struct Log(File);

impl Log {
    /// An empty log.
    pub fn new() -> io::Result<Self> {
        let file = tempfile::tempfile()?;
        fcntl_setfl(&file, OFlags::APPEND)?;
        Ok(Self(file))
    }

    pub(super) fn stream(&self) -> io::Result<Stdio> {
        Ok(self.0.try_clone()?.into())
    }

    pub(super) fn size(&self) -> io::Result<u64> {
        Ok(self.0.metadata()?.len())
    }

    /// Removes and gives what has been printed: all of it, or else its start and its end.
    pub fn take(&self) -> io::Result<String> {
        let read = |start, length| {
            let mut bytes = vec![0; length as usize];
            self.0.read_exact_at(&mut bytes, start)?;
            io::Result::Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        let text = match self.size()? {
            0 => return Ok(String::new()),
            length if length <= 2 * LOG_PART => read(0, length)?,
            length => read(0, LOG_PART)? + "\n" + &read(length - LOG_PART, LOG_PART)?,
        };
        self.0.set_len(0)?;
        log::debug!("{}", text.trim_end());
        Ok(text)
    }
}

impl AsFd for Log {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
