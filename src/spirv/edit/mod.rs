//! Changing a module, for the mutator and the reducer alike.

mod draft;
mod mend;
mod storage_only;

pub use draft::Draft;
pub use mend::{mend_indices, prune, restore_dominance, stub_terminator};

/// What edits must not do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Use zeros in place of undefined values, start a variable at zero if it loses a store, and leave every loop a way out.
    pub no_undef: bool,
    /// Keep the entry points, their modes, and all that a pipeline binds or sets, and add to none.
    pub keep_interface: bool,
    /// Change only the function with this id.
    pub target_function: Option<u32>,
}
