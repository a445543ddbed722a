//! Deciding when to stop waiting for a child.
//!
//! The time on the wall says little on a busy machine: a compiler that needs 0.1 s takes 2 s if it
//! shares a core with nineteen others. So a child is charged only for its *own time*, which is the
//! time that it computes or chooses to sleep. An endless loop and a deadlock both use that up, and
//! waiting for a processor does not. The clock looks at the child's processes ten times within the
//! limit, and charges each interval by what it sees.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::process::Pid;

use super::tree::{Activity, Tree};
use crate::{Error, Result};

/// How long a wait may block before it asks its clock again.
pub(super) const POLL: Duration = Duration::from_millis(20);

/// How often a child is looked at within its limit.
const SAMPLES: u32 = 10;

/// How long a child with no limit of its own may be held up from outside.
const MOST_HELD: Duration = Duration::from_secs(20);

/// Set by [`stop`]. A search that should end at the same moment can watch it.
pub static STOP: AtomicBool = AtomicBool::new(false);

/// Makes every wait in this process, now and later, kill its child and give [`Error::Stopped`].
pub fn stop() {
    STOP.store(true, Ordering::Relaxed);
}

/// Whether [`stop`] has been called.
pub fn is_stopped() -> bool {
    STOP.load(Ordering::Relaxed)
}

/// How long to wait for a child. The default is for ever.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limit {
    /// The child hangs once it has computed or slept for this long. Load does not count.
    pub own_time: Option<Duration>,
    /// The wait gives [`Error::Stopped`] at this moment, whatever the child is doing.
    pub deadline: Option<Instant>,
}

impl Limit {
    /// A limit on own time, with no deadline.
    pub fn of(own_time: Duration) -> Self {
        Self { own_time: Some(own_time), deadline: None }
    }

    /// Fails if there is no point in starting or going on.
    pub(super) fn ensure_open(self) -> Result<()> {
        if is_stopped() || self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(Error::Stopped);
        }
        Ok(())
    }
}

/// One wait for one child.
pub(super) struct Clock {
    child: Pid,
    limit: Limit,
    sampled_at: Instant,
    /// Unknown before the first sample, since a server may have worked before this wait began.
    processor_time: Option<Duration>,
    own_time: Duration,
    /// How long the child has now been held up with no progress.
    held: Duration,
}

impl Clock {
    pub fn start(child: Pid, limit: Limit) -> Self {
        let (own_time, held) = (Duration::ZERO, Duration::ZERO);
        Self { child, limit, sampled_at: Instant::now(), processor_time: None, own_time, held }
    }

    /// Whether the child has used up its own time. Call it at least every [`POLL`].
    pub fn is_hung(&mut self) -> Result<bool> {
        self.limit.ensure_open()?;
        let limit = self.limit.own_time.unwrap_or(MOST_HELD);
        let (interval, elapsed) = (limit / SAMPLES, self.sampled_at.elapsed());
        if elapsed < interval {
            return Ok(false);
        }
        // Cap the interval: if this process was suspended, one sample says nothing about what the
        // child did in all that time.
        let elapsed = elapsed.min(2 * (interval + POLL));
        let tree = Tree::of(self.child);
        let before = self.processor_time.replace(tree.processor_time);
        let computed = before.map_or(Duration::ZERO, |old| tree.processor_time.saturating_sub(old));
        self.sampled_at = Instant::now();
        self.own_time += match tree.activity {
            Activity::Asleep => elapsed,
            Activity::Held | Activity::Runnable => computed.min(elapsed),
        };
        let is_held = tree.activity == Activity::Held && computed.is_zero();
        self.held = if is_held { self.held + elapsed } else { Duration::ZERO };
        if self.held >= limit {
            return Err(Error::Disturbed("a process was stopped, or waited for a disk".into()));
        }
        Ok(self.limit.own_time.is_some_and(|limit| self.own_time >= limit))
    }
}
