//! The critical path: the chain of work that decides how long the run is. It is found backwards from the
//! end, by going over to the thread that was waited for wherever a thread waited.

use super::states::{States, Wait};
use crate::execution::{Execution, Fork, Join, Thread, UNTIMED};

/// A part of the path that lies on one thread.
pub struct Stretch {
    pub thread: usize,
    pub span: [u64; 2],
    /// The call path that gets a worker's time between its tasks, which is that of its launcher.
    pub between_tasks: u32,
}

/// A time before which the path lies on another thread.
struct Handover {
    time: u64,
    thread: u32,
    launch: Option<u32>,
}

/// Visits the stretches from the last to the first. Together they cover the run exactly.
pub fn walk(run: &Execution, states: &States, mut visit: impl FnMut(Stretch)) {
    let Some(last) = run.processes.iter().max_by_key(|process| process.span[1]) else { return };
    let (mut thread, mut now, mut between_tasks): (usize, u64, u32) =
        (last.threads.start, run.length, UNTIMED);
    let mut left_at: Vec<u64> = vec![u64::MAX; run.threads.len()];
    while now > 0 {
        // Inexact clocks can make threads seem to wait for each other in a circle, all at one instant.
        let is_in_circle: bool = left_at[thread] == now;
        let handover: Option<Handover> = last_handover(run, states, thread, now, is_in_circle);
        let begin: u64 = handover.as_ref().map_or(0, |it| it.time);
        if begin < now {
            visit(Stretch { thread, span: [begin, now], between_tasks });
        }
        (left_at[thread], now) = (begin, begin);
        if let Some(handover) = handover {
            (thread, between_tasks) =
                (handover.thread as usize, handover.launch.unwrap_or(between_tasks));
        }
    }
}

fn last_handover(
    run: &Execution,
    states: &States,
    thread: usize,
    now: u64,
    must_be_earlier: bool,
) -> Option<Handover> {
    let (Thread { joins, forks, .. }, waits) = (&run.threads[thread], &states.by_thread[thread]);
    let wait = last_that(
        waits,
        |it: &Wait| if must_be_earlier { it.end < now } else { it.begin(run) < now },
    )
    .map(|it| Handover { time: it.end.min(now), thread: it.causer, launch: None });
    let join = last_that(joins, |it: &Join| it.end <= now - u64::from(must_be_earlier))
        .map(|it| Handover { time: it.end, thread: it.worker, launch: Some(it.path) });
    let fork = last_that(forks, |it: &Fork| it.time < now).map(|fork| {
        // A worker that starts while its launcher already waits takes over from the other workers.
        let launchers_joins: &[Join] = &run.threads[fork.launcher as usize].joins;
        let is_late: bool = last_that(launchers_joins, |it| it.begin < fork.time)
            .is_some_and(|it| it.end > fork.time);
        Handover {
            time: fork.time,
            thread: if is_late { fork.forerunner } else { fork.launcher },
            launch: None,
        }
    });
    [fork, join, wait].into_iter().flatten().max_by_key(|it| it.time)
}

/// The items for which `is_early` holds must come first.
fn last_that<T>(items: &[T], is_early: impl FnMut(&T) -> bool) -> Option<&T> {
    items[..items.partition_point(is_early)].last()
}
