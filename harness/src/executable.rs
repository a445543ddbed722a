//! This program, for starting its workers and runners.

use std::io;
use std::path::PathBuf;

/// A path that runs this program. On Linux it outlasts a rebuild or an upgrade during a campaign.
pub fn own() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}
