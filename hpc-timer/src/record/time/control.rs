//! Resets, pauses and the epoch.
//!
//! A reset or a pause never touches another thread's data. It changes the one shared time base, and
//! advances the epoch. Each thread sees the new epoch at its next probe, and applies the change
//! itself.

use crate::clock::Clock;
use crate::record::site::{Site, Token};
use crate::record::sync::{Acquire, AtomicU64, Lock, Release};

/// Turns the clock's ticks into recorded time, which leaves out the pauses, and tells of the last
/// reset.
#[derive(Clone, Copy, Default)]
pub(crate) struct TimeBase {
    /// Rises with each reset, pause and resume.
    version: u64,
    pub(crate) resets: u64,
    pub(crate) reset_at: u64,
    /// The time from which histories count: the start of the run, or the last reset. It may have
    /// wrapped, since a clock can start later than the run.
    pub(crate) origin: u64,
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
    /// A copy of the time base's version, which a thread can check without the lock. A thread that
    /// sees a new epoch takes the slow path once.
    epoch: AtomicU64,
    clock: Clock,
    state: Lock<State>,
}

#[derive(Default)]
struct State {
    base: TimeBase,
    /// The sites that were muted during this pause, for `resume` to unmute.
    muted: Vec<&'static Site>,
    /// The sites that have a token of this version. The inline path does not read the epoch, so each
    /// change takes their tokens away.
    with_tokens: Vec<&'static Site>,
}

impl Control {
    pub(in crate::record) fn new(clock: Clock) -> Self {
        let base = TimeBase { origin: clock.now(), ..TimeBase::default() };
        Self {
            epoch: AtomicU64::new(0),
            clock,
            state: Lock::new(State { base, ..State::default() }),
        }
    }

    #[inline(always)]
    pub(in crate::record) fn epoch(&self) -> u64 {
        self.epoch.load(Acquire)
    }

    /// Gives `None` in a forked child.
    pub(crate) fn time_base(&self) -> Option<TimeBase> {
        Some(self.state.lock()?.base)
    }

    /// Says that the run began `ticks` ago. It must come before the first call.
    pub(crate) fn began_before(&self, ticks: u64) {
        self.change(|state, now| state.base.origin = now.wrapping_sub(ticks));
    }

    pub(crate) fn reset(&self) {
        self.change(|state, now| {
            state.base.resets += 1;
            (state.base.reset_at, state.base.origin) = (now, now);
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
                site.gate.reopen();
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
            && !site.mute()
        {
            state.muted.push(site);
        }
    }

    /// Gives the token by which a site's calls are counted inline. Gives `None` if the time base has
    /// changed since `known` was taken.
    pub(in crate::record) fn token(&self, site: &'static Site, known: &TimeBase) -> Option<Token> {
        site.gate.token_of(known.version).or_else(|| {
            let mut state = self.state.lock()?;
            if state.base.version == known.version && site.issue_token(known.version) {
                state.with_tokens.push(site);
            }
            site.gate.token_of(known.version)
        })
    }

    fn change(&self, change: impl FnOnce(&mut State, u64)) {
        let Some(mut state) = self.state.lock() else { return };
        // The epoch advances before the clock is read. A thread whose own read comes later then
        // sees the new epoch, and waits on the lock for the new time base.
        state.base.version += 1;
        self.epoch.swap(state.base.version, Release);
        state.with_tokens.drain(..).for_each(|site| site.gate.reopen());
        let now: u64 = state.base.now(self.clock);
        change(&mut state, now);
    }
}
