//! Ctrl-C, for commands that have something to save before they stop.

use std::sync::atomic::{AtomicBool, Ordering};

/// Set by the first Ctrl-C or termination signal.
pub static REQUESTED: AtomicBool = AtomicBool::new(false);

/// The status that a shell gives a command ended by Ctrl-C.
const STATUS: i32 = 130;

/// Makes the first signal a request to stop. A second one ends the process.
pub fn listen() -> anyhow::Result<()> {
    Ok(ctrlc::set_handler(|| {
        if REQUESTED.swap(true, Ordering::Relaxed) {
            std::process::exit(STATUS);
        }
    })?)
}

pub fn requested() -> bool {
    REQUESTED.load(Ordering::Relaxed)
}
