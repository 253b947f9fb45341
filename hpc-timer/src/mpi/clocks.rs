//! Measures each rank's clock against rank 0's, down the tree of the reduction.

use crate::clock::Clock;
use crate::os;
use crate::session::ClockOffset;
use crate::trace::Anchor;
use hpc_timer_data::profile::reduction::Transport;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::LazyLock;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

/// Of this many round trips, the quickest is used. The offset's error is at most half of its length.
const ROUND_TRIPS: usize = 24;

/// The job's time is rank 0's monotonic clock, set once by its wall clock.
static ORIGIN: LazyLock<Reading> = LazyLock::new(|| Reading { error_ns: 0, ..wall_clock() });

/// Some clock's time at an instant of this rank, and the most by which that may be off.
#[derive(Clone, Copy)]
struct Reading {
    instant: Instant,
    nanoseconds: u64,
    error_ns: u64,
}

impl Reading {
    fn at(&self, later: Instant) -> u64 {
        self.nanoseconds.wrapping_add((later - self.instant).as_nanos() as u64)
    }
}

/// The tightest of a few tries, since any one may be interrupted.
fn wall_clock() -> Reading {
    let attempt = || {
        let (start, wall) = (Instant::now(), SystemTime::now());
        (start.elapsed() / 2, start, wall)
    };
    let (half, start, wall) = attempt().min(attempt()).min(attempt());
    let nanoseconds = wall.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
    Reading { instant: start + half, nanoseconds, error_ns: half.as_nanos() as u64 }
}

/// Every rank must call it. `None` if a rank did not answer in time.
pub(super) fn measure_offset(link: &mut impl Transport) -> Option<ClockOffset> {
    let host: u64 =
        os::host().map_or(0, |it| BuildHasherDefault::<DefaultHasher>::default().hash_one(it));
    let (job, job_id): (Reading, u64) = match link.parent() {
        Some(parent) => ask(link, parent, host)?,
        None => (*ORIGIN, ORIGIN.nanoseconds),
    };
    let [on_counter, on_os_clock] = [Clock::Fenced, Clock::Os].map(|clock| {
        let (tick, instant) = clock.paired_reading();
        Anchor { tick, instant, job_ns: job.at(instant), error_ns: Some(job.error_ns) }
    });
    let wall: Reading = wall_clock();
    let lead: u64 = job.at(wall.instant).wrapping_sub(wall.nanoseconds);
    // The child with the most ranks below it is served first, since they all wait for it.
    for child in link.children().into_iter().rev() {
        for _ in 0..ROUND_TRIPS {
            link.receive(child)?;
            let answer = [job.at(Instant::now()), job_id, job.error_ns + wall.error_ns, host, lead];
            link.send(child, answer.map(u64::to_le_bytes).concat())?;
        }
    }
    Some(ClockOffset { on_counter, on_os_clock, job_id })
}

/// Asks the parent rank for the job's time, and for the job's id. The answer also has the parent's own
/// error, its host, and how far the job's time is ahead of its wall clock.
fn ask(link: &mut impl Transport, parent: u32, own_host: u64) -> Option<(Reading, u64)> {
    let round_trip = |_| {
        let start = Instant::now();
        link.send(parent, vec![0; 40])?;
        let (answer, half) = (link.receive(parent)?, start.elapsed() / 2);
        let answer: [[u8; 8]; 5] = answer.as_chunks().0.try_into().ok()?;
        Some((half, start + half, answer.map(u64::from_le_bytes)))
    };
    let (half, instant, [nanoseconds, job_id, parents_error_ns, host, lead]) =
        (0..ROUND_TRIPS).map(round_trip).collect::<Option<Vec<_>>>()?.into_iter().min()?;
    let error_ns: u64 = parents_error_ns.saturating_add(half.as_nanos() as u64);
    let measured = Reading { instant, nanoseconds, error_ns };

    // Ranks on one host share its wall clock, which is far more exact than a round trip between busy
    // cores. The round trip still has to agree, since a host's name proves nothing.
    let wall: Reading = wall_clock();
    let shared = Reading {
        instant: wall.instant,
        nanoseconds: wall.nanoseconds.wrapping_add(lead),
        error_ns: parents_error_ns.saturating_add(wall.error_ns),
    };
    let agrees: bool = shared.nanoseconds.abs_diff(measured.at(wall.instant))
        <= measured.error_ns.saturating_add(wall.error_ns);
    Some((if host == own_host && host != 0 && agrees { shared } else { measured }, job_id))
}
