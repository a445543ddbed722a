//! Child processes that are timed fairly and leave nothing behind.
//!
//! A [`Group`] is one command, run to its end. A [`Server`] is a group that stays, and answers
//! messages. Both die with this process, however it ends, and both give up at once after [`stop`].

mod clock;
mod group;
mod lifeline;
mod output;
mod server;
mod tree;

pub use clock::{Limit, STOP, is_stopped, stop};
pub use group::{Ending, Group, lower_limit};
pub use output::Log;
pub use server::{Client, Loss, Server, own_executable};
