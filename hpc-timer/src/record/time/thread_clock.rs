//! One thread's copy of the time base and the epoch.

use super::control::{Control, TimeBase};
use crate::clock::Clock;

/// The process never reaches this epoch.
const NO_EPOCH: u64 = u64::MAX;

#[repr(C)]
pub(crate) struct ThreadClock {
    control: &'static Control,
    /// This equals `epoch`, except during a pause. It is then `NO_EPOCH`, which closes the fast path.
    fast_epoch: u64,
    base: TimeBase,
    /// The latest epoch that this thread has caught up with.
    epoch: u64,
    source: Clock,
}

impl ThreadClock {
    pub(crate) fn new(source: Clock, control: &'static Control) -> Self {
        Self { control, fast_epoch: NO_EPOCH, base: TimeBase::default(), epoch: NO_EPOCH, source }
    }

    #[inline(always)]
    pub(crate) fn source(&self) -> Clock {
        self.source
    }

    pub(crate) fn base(&self) -> &TimeBase {
        &self.base
    }

    #[inline(always)]
    pub(crate) fn is_paused(&self) -> bool {
        self.base.paused_at.is_some()
    }

    /// Gives the recorded time, by the time base that this thread knows.
    #[inline(always)]
    pub(crate) fn now(&self) -> u64 {
        self.base.now(self.source)
    }

    /// Does as `now` for the fast path, which knows its clock and that there is no pause.
    #[inline(always)]
    pub(crate) fn now_unpaused(&self, source: Clock) -> u64 {
        source.now().wrapping_sub(self.base.paused_ticks)
    }

    /// Whether the thread has caught up with the epoch, and is not paused.
    #[inline(always)]
    pub(crate) fn allows_fast_path(&self) -> bool {
        self.control.epoch() == self.fast_epoch
    }

    /// Gives the epoch of the process if this thread has not caught up with it.
    #[inline(always)]
    pub(crate) fn newer_epoch(&self) -> Option<u64> {
        Some(self.control.epoch()).filter(|&epoch| epoch != self.epoch)
    }

    /// Catches up with `epoch`, and gives the earlier time base. Gives `None` in a forked child.
    pub(crate) fn begin_epoch(&mut self, epoch: u64) -> Option<TimeBase> {
        let newer: Option<TimeBase> = self.control.time_base();
        let earlier: Option<TimeBase> = newer.map(|base| std::mem::replace(&mut self.base, base));
        self.epoch = epoch;
        self.fast_epoch = if self.is_paused() { NO_EPOCH } else { epoch };
        earlier
    }
}
