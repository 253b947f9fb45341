//! The run's wall, user and system time, which a reset restarts and a pause stops.

use crate::os::{self, Usage};
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Default)]
pub(super) struct Times {
    pub(super) wall: Duration,
    pub(super) usage: Option<Usage>,
}

pub(super) struct Stopwatch {
    /// The times that had been counted before `running_since`.
    counted: Times,
    running_since: Option<(Instant, Option<Usage>)>,
    /// When the stopwatch was made, and how long the main thread had waited for a processor by then.
    first_queued: Option<(Instant, Duration)>,
}

impl Stopwatch {
    const ZERO: Times = Times {
        wall: Duration::ZERO,
        usage: Some(Usage { user: Duration::ZERO, system: Duration::ZERO }),
    };

    /// It counts from the start of the process or, in a forked child, from now.
    pub(super) fn new() -> Self {
        let since = match os::is_forked_child() {
            true => (Instant::now(), os::usage()),
            false => (os::START.instant, os::START.usage),
        };
        Self {
            counted: Self::ZERO,
            running_since: Some(since),
            first_queued: os::time_queued().map(|it| (Instant::now(), it)),
        }
    }

    pub(super) fn is_paused(&self) -> bool {
        self.running_since.is_none()
    }

    pub(super) fn read(&self) -> Times {
        let Some((instant, before)) = self.running_since else { return self.counted };
        let add = |((counted, before), now): ((Usage, Usage), Usage)| Usage {
            user: counted.user + now.user.saturating_sub(before.user),
            system: counted.system + now.system.saturating_sub(before.system),
        };
        let usage: Option<Usage> = self.counted.usage.zip(before).zip(os::usage()).map(add);
        Times { wall: self.counted.wall + instant.elapsed(), usage }
    }

    /// The share of the time that the main thread spent waiting for a processor. It is that of the whole
    /// run, so that a pause or a reset need not read a file.
    pub(super) fn share_queued(&self) -> Option<f64> {
        let (since, before) = self.first_queued?;
        Some(os::time_queued()?.checked_sub(before)?.div_duration_f64(since.elapsed()).min(1.0))
    }

    pub(super) fn reset(&mut self) {
        self.counted = Self::ZERO;
        if self.running_since.take().is_some() {
            self.resume();
        }
    }

    pub(super) fn pause(&mut self) {
        (self.counted, self.running_since) = (self.read(), None);
    }

    pub(super) fn resume(&mut self) {
        self.running_since.get_or_insert_with(|| (Instant::now(), os::usage()));
    }
}
