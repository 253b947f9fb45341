//! Resets and pauses. They change one shared timeline, which each thread adopts at its next probe.

use super::Site;
use super::sync::{Acquire, AtomicU64, Lock, Release, Word};
use crate::clock::Clock;

/// Recorded time is the clock's, less all the time that was paused.
#[derive(Clone, Copy, Default)]
pub(crate) struct Timeline {
    pub(super) version: u64,
    pub(crate) resets: u64,
    pub(crate) reset_at: u64,
    pub(crate) paused_at: Option<u64>,
    pub(super) paused_ticks: u64,
}

impl Timeline {
    #[inline(always)]
    pub(crate) fn now(&self, clock: Clock) -> u64 {
        self.paused_at.unwrap_or_else(|| clock.now().wrapping_sub(self.paused_ticks))
    }
}

pub(crate) struct Control {
    /// Rises with whatever a thread must look at before it takes a short way again.
    changes: AtomicU64,
    /// The timeline's, for probes to check without the lock.
    version: Word,
    clock: Clock,
    state: Lock<State>,
}

#[derive(Default)]
struct State {
    timeline: Timeline,
    /// The sites that were met during this pause.
    muted: Vec<&'static Site>,
}

impl Control {
    pub(super) fn new(clock: Clock) -> Self {
        Self { changes: AtomicU64::new(0), version: Word::default(), clock, state: Lock::default() }
    }

    #[inline(always)]
    pub(super) fn changes(&self) -> u64 {
        self.changes.load(Acquire)
    }

    pub(super) fn announce_change(&self) {
        self.changes.fetch_add(1, Release);
    }

    pub(super) fn version(&self) -> u64 {
        self.version.get()
    }

    pub(crate) fn timeline(&self) -> Option<Timeline> {
        Some(self.state.lock()?.timeline)
    }

    pub(crate) fn reset(&self) {
        self.change(|state, now| {
            state.timeline.resets += 1;
            state.timeline.reset_at = now;
        });
    }

    pub(crate) fn pause(&self) {
        self.change(|state, now| state.timeline.paused_at = Some(now));
    }

    /// If it ends a pause: the recorded time of that, and all the ticks that have been paused now.
    pub(crate) fn resume(&self) -> Option<[u64; 2]> {
        let mut pause: Option<[u64; 2]> = None;
        self.change(|state, _| {
            if let Some(paused_at) = state.timeline.paused_at.take() {
                state.timeline.paused_ticks = self.clock.now().wrapping_sub(paused_at);
                pause = Some([paused_at, state.timeline.paused_ticks]);
            }
            for site in state.muted.drain(..) {
                site.set_muted(false);
            }
        });
        pause
    }

    /// Spares this site's probes all further work until the pause ends.
    #[cold]
    pub(super) fn mute_while_paused(&self, site: &'static Site) {
        site.mark_run();
        if let Some(mut state) = self.state.lock()
            && state.timeline.paused_at.is_some()
            && !site.set_muted(true)
        {
            state.muted.push(site);
        }
    }

    fn change(&self, change: impl FnOnce(&mut State, u64)) {
        let Some(mut state) = self.state.lock() else { return };
        // Announced first: a thread that reads its clock after ours then waits for the result.
        state.timeline.version += 1;
        self.version.set(state.timeline.version);
        self.announce_change();
        let now: u64 = state.timeline.now(self.clock);
        change(&mut state, now);
    }
}
