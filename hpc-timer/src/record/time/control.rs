//! Resets, pauses and the epoch.
//!
//! A reset or a pause never touches another thread's data. It changes the one shared time base, and
//! advances the epoch. Each thread sees the new epoch at its next probe, and applies the change
//! itself.

use crate::clock::Clock;
use crate::record::site::Site;
use crate::record::sync::{Acquire, AtomicU64, Lock, Release, Word};

/// Turns the clock's ticks into recorded time, which leaves out the pauses, and tells of the last
/// reset.
#[derive(Clone, Copy, Default)]
pub(crate) struct TimeBase {
    /// Rises with each reset, pause and resume.
    version: u64,
    pub(crate) resets: u64,
    pub(crate) reset_at: u64,
    pub(crate) paused_at: Option<u64>,
    pub(super) paused_ticks: u64,
}

impl TimeBase {
    #[inline(always)]
    pub(crate) fn now(&self, clock: Clock) -> u64 {
        self.paused_at.unwrap_or_else(|| clock.now().wrapping_sub(self.paused_ticks))
    }

    /// Whether the two differ in nothing but their version, as after a `resume` with no pause.
    pub(in crate::record) fn measures_as(&self, other: &Self) -> bool {
        (self.resets, self.paused_at, self.paused_ticks)
            == (other.resets, other.paused_at, other.paused_ticks)
    }
}

pub(crate) struct Control {
    /// Rises whenever something happens that the fast path does not check for: a reset, a pause, a
    /// resume, or the start or end of a parent call. A thread that sees a new epoch takes the slow
    /// path once.
    epoch: AtomicU64,
    /// A copy of the time base's version, which a thread can check without the lock.
    version: Word,
    clock: Clock,
    state: Lock<State>,
}

#[derive(Default)]
struct State {
    base: TimeBase,
    /// The sites that were muted during this pause, for `resume` to unmute.
    muted: Vec<&'static Site>,
}

impl Control {
    pub(in crate::record) fn new(clock: Clock) -> Self {
        Self { epoch: AtomicU64::new(0), version: Word::default(), clock, state: Lock::default() }
    }

    #[inline(always)]
    pub(in crate::record) fn epoch(&self) -> u64 {
        self.epoch.load(Acquire)
    }

    pub(in crate::record) fn advance_epoch(&self) {
        self.epoch.fetch_add(1, Release);
    }

    /// Gives the time base, if it has changed since `known` was taken.
    pub(super) fn time_base_after(&self, known: &TimeBase) -> Option<TimeBase> {
        (self.version.get() != known.version).then(|| self.time_base())?
    }

    /// Gives `None` in a forked child.
    pub(crate) fn time_base(&self) -> Option<TimeBase> {
        Some(self.state.lock()?.base)
    }

    pub(crate) fn reset(&self) {
        self.change(|state, now| {
            state.base.resets += 1;
            state.base.reset_at = now;
        });
    }

    pub(crate) fn pause(&self) {
        self.change(|state, now| state.base.paused_at = Some(now));
    }

    /// Ends the pause, if there is one. It then gives the recorded time at which the pause began,
    /// and the ticks of all the pauses so far.
    pub(crate) fn resume(&self) -> Option<[u64; 2]> {
        let mut pause: Option<[u64; 2]> = None;
        self.change(|state, _| {
            if let Some(paused_at) = state.base.paused_at.take() {
                state.base.paused_ticks = self.clock.now().wrapping_sub(paused_at);
                pause = Some([paused_at, state.base.paused_ticks]);
            }
            for site in state.muted.drain(..) {
                site.set_muted(false);
            }
        });
        pause
    }

    /// Spares this site's probes all further work until the pause ends.
    #[cold]
    pub(in crate::record) fn mute_while_paused(&self, site: &'static Site) {
        site.mark_run();
        if let Some(mut state) = self.state.lock()
            && state.base.paused_at.is_some()
            && !site.set_muted(true)
        {
            state.muted.push(site);
        }
    }

    fn change(&self, change: impl FnOnce(&mut State, u64)) {
        let Some(mut state) = self.state.lock() else { return };
        // The epoch advances before the clock is read. A thread whose own read comes later then
        // sees the new epoch, and waits on the lock for the new time base.
        state.base.version += 1;
        self.version.set(state.base.version);
        self.advance_epoch();
        let now: u64 = state.base.now(self.clock);
        change(&mut state, now);
    }
}
