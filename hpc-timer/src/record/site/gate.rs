//! The one word that a probe reads before it does anything else.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

const DISPATCHED: u64 = 0;
const MUTED: u64 = 1;

/// Tells the probes of one site, on all threads, where to send a call.
#[derive(Debug)]
pub(crate) struct Gate {
    /// Holds `DISPATCHED`, `MUTED` or a token.
    state: AtomicU64,
    /// This is 0 until the site first needs a token.
    serial: AtomicU32,
}

/// Where a probe sends a call.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Route {
    /// The site is filtered out or timing is paused, so the probe returns at once.
    Muted,
    Dispatcher,
    /// The probe tries to count the call inline. This *token* names the site in its low half, and the
    /// version of the time base in its high half. So one comparison tells a thread both that it has
    /// found the right position and that it has missed no reset or pause.
    Inline(u64),
}

impl Gate {
    pub(super) const fn new() -> Self {
        Self { state: AtomicU64::new(DISPATCHED), serial: AtomicU32::new(0) }
    }

    #[inline(always)]
    pub(crate) fn route(&self) -> Route {
        let state: u64 = self.state.load(Relaxed);
        if state > MUTED {
            Route::Inline(state)
        } else if state == MUTED {
            Route::Muted
        } else {
            Route::Dispatcher
        }
    }

    #[inline(always)]
    pub(crate) fn is_muted(&self) -> bool {
        self.state.load(Relaxed) == MUTED
    }

    /// Gives whether the site was muted before.
    pub(in crate::record) fn mute(&self) -> bool {
        self.state.swap(MUTED, Relaxed) == MUTED
    }

    /// Unmutes the site, or takes its token away.
    pub(in crate::record) fn reopen(&self) {
        self.state.store(DISPATCHED, Relaxed);
    }

    /// Gives the site its token for this version of the time base. Gives false if it is muted or
    /// already has a token. Only one thread may call this at a time.
    pub(in crate::record) fn issue_token(&self, version: u64) -> bool {
        static ISSUED: AtomicU32 = AtomicU32::new(0);
        if self.serial() == 0 {
            // The serials run 5, 6, 7, 9, 10, 11… None is a multiple of 4, which keeps the first
            // slot of every position free.
            let earlier: u32 = ISSUED.fetch_add(1, Relaxed);
            self.serial.store(5 + earlier + earlier / 3, Relaxed);
        }
        let token: u64 = version << 32 | u64::from(self.serial());
        self.state.compare_exchange(DISPATCHED, token, Relaxed, Relaxed).is_ok()
    }

    /// Gives the site's token, if it was issued for this version of the time base.
    pub(in crate::record) fn token_of(&self, version: u64) -> Option<u64> {
        let token: u64 = version << 32 | u64::from(self.serial());
        (self.route() == Route::Inline(token)).then_some(token)
    }

    /// The low half of each token that the site gets.
    pub(in crate::record) fn serial(&self) -> u32 {
        self.serial.load(Relaxed)
    }
}
