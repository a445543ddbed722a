//! Ctrl-C and other signals that ask a command to stop.
//!
//! The first signal kills every child and makes every wait fail, so a command soon reaches the point
//! where it saves what it has.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use shadersmith_harness::process;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// How long a command has to remove its temporary files.
const GRACE: Duration = Duration::from_millis(500);

static SIGNAL: OnceLock<i32> = OnceLock::new();
static HAS_WORK_TO_SAVE: AtomicBool = AtomicBool::new(false);

/// Starts listening for the signals.
pub fn listen() -> std::io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    // `nohup` works by starting us with this signal ignored.
    if !is_ignored(SIGHUP) {
        signals.add_signal(SIGHUP)?;
    }
    thread::spawn(move || {
        let Some(signal) = signals.forever().next() else { return };
        SIGNAL.get_or_init(|| signal);
        process::stop();
        thread::sleep(GRACE);
        if HAS_WORK_TO_SAVE.load(Ordering::Relaxed) {
            // `timeout` sends its signal twice, so signals that came during the grace period are
            // discarded. Only a signal after that means "exit without saving".
            signals.pending().count();
            signals.forever().next();
        }
        std::process::exit(128 + signal);
    });
    Ok(())
}

/// Lets the command run on after a signal, until it has saved its work or another signal comes.
pub fn wait_for_saving() {
    HAS_WORK_TO_SAVE.store(true, Ordering::Relaxed);
}

/// The signal that asked us to stop, if one has.
pub fn signal() -> Option<i32> {
    SIGNAL.get().copied()
}

/// Whether an error says only that the work was told to stop, by a signal or a deadline.
pub fn is_cause_of(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(shadersmith_harness::Error::Stopped))
}

/// The result of some work, or nothing if it was told to stop.
pub fn unless_stopped<T>(result: anyhow::Result<T>) -> anyhow::Result<Option<T>> {
    match result {
        Err(error) if is_cause_of(&error) => Ok(None),
        result => result.map(Some),
    }
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
