//! Turning panics into failures.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

/// Where a panic happened, and what it said.
#[derive(Debug, thiserror::Error)]
#[error("panicked at {site}: {message}")]
pub(super) struct Panic {
    pub site: String,
    pub message: String,
}

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
    static IS_CATCHING: Cell<bool> = const { Cell::new(true) };
    static CAUGHT: RefCell<Option<Panic>> = const { RefCell::new(None) };
}

static INSTALL: Once = Once::new();

/// Makes checks report a panic as a `crash` failure. Without this, a panic is left alone.
///
/// It wraps the process's panic hook, which then sees no panic of a check.
pub fn catch_panics() {
    INSTALL.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let (true, Some(location)) = (is_caught(), info.location()) else {
                return previous(info);
            };
            // Drop the part of the path before `src/`, which depends on where the code was built.
            let file = location.file().replace('\\', "/");
            let site = format!("{}:{}", &file[file.rfind("src/").unwrap_or(0)..], location.line());
            CAUGHT.set(Some(Panic { site, message: info.payload_as_str().unwrap_or("").into() }));
        }));
    });
}

/// Whether a panic at this moment would become a failure.
pub(super) fn is_caught() -> bool {
    INSTALL.is_completed() && GUARDED.get() && IS_CATCHING.get()
}

/// Runs `work` as if [`catch_panics`] had not been called.
pub(super) fn uncaught<T>(work: impl FnOnce() -> T) -> T {
    IS_CATCHING.set(false);
    let result = work();
    IS_CATCHING.set(true);
    result
}

pub(super) fn guard<T>(work: impl FnOnce() -> T) -> Result<T, Panic> {
    let outer = GUARDED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    GUARDED.set(outer);
    result.map_err(|payload| CAUGHT.take().unwrap_or_else(|| panic::resume_unwind(payload)))
}
