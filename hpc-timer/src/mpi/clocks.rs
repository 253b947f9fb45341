//! Measures each rank's clock against rank 0's, down the tree of the reduction.

use crate::clock::Clock;
use crate::session::ClockOffset;
use crate::trace::Anchor;
use hpc_timer_data::profile::reduction::Transport;
use std::sync::LazyLock;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

/// Of this many round trips, the quickest is used. The offset's error is at most half of its length.
const ROUND_TRIPS: usize = 24;

/// The job's time is rank 0's monotonic clock, set once by its wall clock.
static ORIGIN: LazyLock<(Instant, u64)> = LazyLock::new(|| {
    (
        Instant::now(),
        SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64,
    )
});

/// Every rank must call it. `None` if a rank did not answer in time.
pub(super) fn measure_offset(link: &mut impl Transport) -> Option<ClockOffset> {
    let ((instant, job_ns), job_id) = match link.parent() {
        Some(parent) => ask(link, parent)?,
        None => (*ORIGIN, ORIGIN.1),
    };
    let time_at = |later: Instant| job_ns + (later - instant).as_nanos() as u64;
    let [on_counter, on_os_clock] = [Clock::Fenced, Clock::Os].map(|clock| {
        let (tick, instant) = clock.paired_reading();
        Anchor { tick, instant, job_ns: time_at(instant), is_measured: true }
    });
    // The child with the most ranks below it is served first, since they all wait for it.
    for child in link.children().into_iter().rev() {
        for _ in 0..ROUND_TRIPS {
            link.receive(child)?;
            link.send(child, [time_at(Instant::now()), job_id].map(u64::to_le_bytes).concat())?;
        }
    }
    Some(ClockOffset { on_counter, on_os_clock, job_id })
}

/// Asks the parent rank for the time. Gives an instant of this rank with the job's time then, and the
/// job's id.
fn ask(link: &mut impl Transport, parent: u32) -> Option<((Instant, u64), u64)> {
    let round_trip = |_| {
        let start = Instant::now();
        link.send(parent, vec![0; 16])?;
        let (answer, took) = (link.receive(parent)?, start.elapsed());
        let &[job_ns, job_id] = answer.as_chunks().0 else { return None };
        Some((took, (start + took / 2, u64::from_le_bytes(job_ns)), u64::from_le_bytes(job_id)))
    };
    let (_, reading, job_id) =
        (0..ROUND_TRIPS).map(round_trip).collect::<Option<Vec<_>>>()?.into_iter().min()?;
    Some((reading, job_id))
}
