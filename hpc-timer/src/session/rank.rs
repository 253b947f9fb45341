//! What the run knows of itself as one rank of an MPI job.

use crate::clock::Clock;
use crate::trace::Anchor;
use hpc_timer_data::profile::data::MpiTimes;
use hpc_timer_data::profile::data::{Data, Note, Region};
use std::collections::BTreeMap;
use std::time::Duration;

/// The job's time at one instant here, on both kinds of clock: the first probe may not have chosen yet.
#[derive(Clone, Copy)]
pub(crate) struct ClockOffset {
    pub(crate) on_counter: Anchor,
    pub(crate) on_os_clock: Anchor,
    /// The same on all ranks of a job, and on no other.
    pub(crate) job_id: u64,
}

impl ClockOffset {
    pub(crate) fn anchor(&self, clock: Clock) -> Anchor {
        if matches!(clock, Clock::Os) { self.on_os_clock } else { self.on_counter }
    }
}

#[derive(Default)]
pub(super) struct RankState {
    pub(super) first_offset: Option<ClockOffset>,
    pub(super) world_size: u32,
    /// How many calls rank 0 had made when the ranks were reduced.
    pub(super) reduced_calls: Option<u64>,
    /// The stopwatch at the end of `MPI_Init`, and at the start of `MPI_Finalize`.
    pub(super) began: Option<Duration>,
    pub(super) ended: Option<Duration>,
}

impl RankState {
    pub(super) fn reset(&mut self) {
        (self.began, self.ended) =
            [self.began, self.ended].map(|it| it.and(Some(Duration::ZERO))).into();
    }

    /// Where several threads call MPI, the one that spends the longest in it counts.
    pub(super) fn times(&self, data: &Data) -> Option<MpiTimes<u128>> {
        let end_ns: u128 = self.ended.map_or(data.run.wall_ns, |ended| ended.as_nanos());
        let span_ns: u128 = end_ns.saturating_sub(self.began?.as_nanos());
        let mut inside_ns: BTreeMap<usize, u128> = BTreeMap::new();
        let calls = data.paths.iter().filter(|path| data.regions[path.region].is_mpi());
        for share in calls.flat_map(|path| &path.threads) {
            *inside_ns.entry(share.thread).or_default() += share.exclusive_ns;
        }
        let outside_ns: u128 = span_ns.saturating_sub(inside_ns.into_values().max().unwrap_or(0));
        Some(MpiTimes { span_ns, outside_ns })
    }
}

pub(super) fn note_on_bytes(data: &Data) -> Option<Note> {
    let is_unsure = |it: &Region| {
        it.is_mpi() && ["MPI_Irecv", "MPI_Imrecv", "MPI_Recv_init"].contains(&&*it.name)
    };
    let text: &str = "a non-blocking receive counts the bytes that its buffer has room for, so its own \
                      and its callers' may be too many";
    data.regions.iter().any(is_unsure).then(|| Note::plain(text))
}
