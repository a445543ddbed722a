//! What a child and all that it started are doing. This can be read only on Linux.

use std::time::Duration;

use rustix::process::Pid;

/// What a tree of processes is doing, from the least busy to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    /// Every thread waits of its own accord.
    #[default]
    Asleep,
    /// A thread is held up by a signal, a debugger or a disk.
    Held,
    /// A thread has a processor, or is waiting for one.
    Runnable,
}

/// A child, its process group and its descendants, at one moment.
#[derive(Default)]
pub struct Tree {
    pub members: Vec<Pid>,
    /// The processor time of the members, and of the children that they have waited for.
    pub processor_time: Duration,
    pub activity: Activity,
}

impl Tree {
    #[cfg(not(target_os = "linux"))]
    pub fn of(_: Pid) -> Self {
        Self::default()
    }

    #[cfg(target_os = "linux")]
    pub fn of(leader: Pid) -> Self {
        // A process may end while it is being read, so whatever cannot be read is passed over.
        let processes = procfs::process::all_processes().into_iter().flatten().flatten();
        let all: Vec<_> = processes.filter_map(|process| process.stat().ok()).collect();
        let mut members: Vec<_> =
            all.iter().filter(|stat| stat.pgrp == leader.as_raw_pid()).collect();
        let (mut tree, mut ticks, mut next) = (Self::default(), 0, 0);
        while let Some(&member) = members.get(next) {
            next += 1;
            // A wrapper such as `timeout` moves its command to another group.
            let strays = all.iter().filter(|stat| stat.pgrp != leader.as_raw_pid());
            members.extend(strays.filter(|stat| stat.ppid == member.pid));
            tree.members.extend(Pid::from_raw(member.pid));
            ticks += member.utime + member.stime + (member.cutime + member.cstime) as u64;
            tree.activity = tree.activity.max(activity(member.pid).unwrap_or_default());
        }
        tree.processor_time = Duration::from_secs(ticks) / procfs::ticks_per_second() as u32;
        tree
    }
}

/// The activity of a process's busiest thread.
#[cfg(target_os = "linux")]
fn activity(pid: i32) -> Option<Activity> {
    let threads = procfs::process::Process::new(pid).ok()?.tasks().ok()?.flatten();
    let states = threads.filter_map(|thread| thread.stat().ok()).map(|stat| match stat.state {
        'R' => Activity::Runnable,
        'D' | 'T' | 't' => Activity::Held,
        _ => Activity::Asleep,
    });
    states.max()
}
