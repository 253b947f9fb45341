//! Checks of the recorder's inner state, which no profile shows.

use super::*;
use crate::clock::Clock;
use crate::record::Policy;
use hpc_timer_counters::Plan;
use hpc_timer_data::aggregate::Limits;
use std::sync::atomic::AtomicU64;
use std::time::Instant;

static SITES: [Site; 2] = [Site::named("loop", "", 1), Site::named("step", "", 2)];

fn recorder(policy: Policy) -> Recorder {
    static TICKS: AtomicU64 = AtomicU64::new(1);
    let shared = SharedState::new(Clock::Mock(&TICKS), Limits::default(), policy);
    Recorder::new(Box::leak(Box::new(shared)), 0)
}

#[test]
fn a_reader_gives_up_on_counts_that_stay_in_the_middle_of_a_change_and_says_so() {
    static VALUES: [AtomicU64; 3] = [const { AtomicU64::new(1) }; 3];
    let plan: &Plan = Box::leak(Box::new(Plan::mock(&["cycles"], &VALUES)));
    let mut recorder = recorder(Policy { counters: Some(plan), ..Policy::default() });
    recorder.enter_slow(&SITES[0], &Options::default());

    let counts = recorder.stack.top().node.and_then(Node::counts).unwrap();
    let (buffer, base) = (recorder.buffer(), *recorder.clock.base());
    let is_torn = || buffer.read(recorder.shared, base, None, Instant::now()).torn;
    counts.update(|| assert!(is_torn()));
    assert!(!is_torn());
}
