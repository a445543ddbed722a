//! Finds data races.
//!
//! Workgroups run one after another, and between two barriers (a *phase*) so do their invocations.
//! An access is therefore unordered with those of earlier workgroups, and with those of earlier
//! invocations in its own phase. Each location keeps just the kinds of access in those two sets.

use std::ops::Range;

use enumset::EnumSet;

use crate::interpret::UndefinedKind;
use crate::interpret::program::Access;

/// The accesses to one lane. Several lanes may form one location, such as a vector or a texel, and
/// then only the first records accesses.
#[derive(Clone, Copy, Default)]
struct Record {
    /// This lane's offset from the first lane of its location.
    lane: u8,
    /// The phase of the last access. `invocation` made that access.
    phase: u64,
    invocation: u32,
    by_invocation: EnumSet<Access>,
    by_others_in_phase: EnumSet<Access>,
    by_workgroup: EnumSet<Access>,
    by_other_workgroups: EnumSet<Access>,
}

/// The race detector. It records accesses to the first part of memory, which holds everything that
/// invocations can race on.
pub struct Races {
    records: Vec<Record>,
    shared_start: usize,
    /// The current phase of buffers and images, which not every barrier ends.
    buffer_phase: u64,
    shared_phase: u64,
    /// The buffer phase in which the current workgroup began.
    workgroup_start: u64,
}

impl Races {
    /// A detector for memory up to the end of `shared`, with each lane a location of its own.
    pub(super) fn new(shared: Range<usize>) -> Self {
        let records = vec![Record::default(); shared.end];
        let shared_start = shared.start;
        Self { records, shared_start, buffer_phase: 0, shared_phase: 0, workgroup_start: 0 }
    }

    /// Makes each run of `size` lanes within `lanes` one location.
    pub fn group(&mut self, lanes: Range<usize>, size: u8) {
        for (record, lane) in self.records[lanes].iter_mut().zip((0..size).cycle()) {
            record.lane = lane;
        }
    }

    /// Begins a workgroup, which has new shared variables.
    pub(super) fn start_workgroup(&mut self) {
        self.pass_barrier(true);
        self.workgroup_start = self.buffer_phase;
        for record in &mut self.records[self.shared_start..] {
            *record = Record { lane: record.lane, ..Record::default() };
        }
    }

    pub(super) fn pass_barrier(&mut self, orders_buffers: bool) {
        self.shared_phase += 1;
        self.buffer_phase += u64::from(orders_buffers);
    }

    /// Records an access to every location that `lanes` overlaps.
    #[inline]
    pub(super) fn touch(
        &mut self,
        lanes: Range<usize>,
        access: Access,
        invocation: u32,
    ) -> Result<(), UndefinedKind> {
        let Some(record) = self.records.get(lanes.start).filter(|_| !lanes.is_empty()) else {
            return Ok(());
        };
        for index in lanes.start - usize::from(record.lane)..lanes.end {
            if self.records[index].lane == 0 {
                self.record(index, access, invocation)?;
            }
        }
        Ok(())
    }

    fn record(&mut self, at: usize, access: Access, invocation: u32) -> Result<(), UndefinedKind> {
        let phase = if at < self.shared_start { self.buffer_phase } else { self.shared_phase };
        let record = &mut self.records[at];
        if record.phase < self.workgroup_start {
            record.by_other_workgroups |= std::mem::take(&mut record.by_workgroup);
        }
        if record.phase != phase {
            record.by_invocation.clear();
            record.by_others_in_phase.clear();
        } else if record.invocation != invocation {
            record.by_others_in_phase |= std::mem::take(&mut record.by_invocation);
        }
        (record.phase, record.invocation) = (phase, invocation);
        record.by_invocation |= access;
        record.by_workgroup |= access;
        let harmless = EnumSet::only(access) - Access::Write;
        let unordered = record.by_others_in_phase | record.by_other_workgroups;
        if unordered.is_subset(harmless) { Ok(()) } else { Err(UndefinedKind::DataRace) }
    }
}
