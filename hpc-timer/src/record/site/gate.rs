//! What a probe reads of its site, to know where to send a call and which link to follow.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

const DISPATCHED: u64 = 0;
const MUTED: u64 = 1;

/// Tells the probes of one site, on all threads, where to send a call.
#[derive(Debug)]
pub(crate) struct Gate {
    /// Holds `DISPATCHED`, `MUTED` or a token.
    state: AtomicU64,
    serial: AtomicU32,
}

/// Where a probe sends a call.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Route {
    /// The site is filtered out, or timing is paused or switched off, so the probe returns at once.
    Muted,
    Dispatcher,
    /// The probe tries to count the call inline.
    Inline(Token),
}

impl Gate {
    pub(super) const fn new() -> Self {
        Self { state: AtomicU64::new(DISPATCHED), serial: AtomicU32::new(Serial::NONE.0) }
    }

    pub(super) const fn muted() -> Self {
        Self { state: AtomicU64::new(MUTED), ..Self::new() }
    }

    #[inline(always)]
    pub(crate) fn route(&self) -> Route {
        let state: u64 = self.state.load(Relaxed);
        if state > MUTED {
            Route::Inline(Token(state))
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
    pub(super) fn mute(&self) -> bool {
        self.state.swap(MUTED, Relaxed) == MUTED
    }

    /// Unmutes the site, or takes its token away.
    pub(crate) fn reopen(&self) {
        self.state.store(DISPATCHED, Relaxed);
    }

    /// Gives the site its token for this version of the time base. Gives false if it is muted or
    /// already has a token.
    pub(super) fn issue_token(&self, version: u64) -> bool {
        let token = Token::new(self.serial(), version);
        self.state.compare_exchange(DISPATCHED, token.0, Relaxed, Relaxed).is_ok()
    }

    /// Gives the site's token, if it was issued for this version of the time base.
    pub(in crate::record) fn token_of(&self, version: u64) -> Option<Token> {
        Some(Token::new(self.serial(), version)).filter(|&it| self.route() == Route::Inline(it))
    }

    #[inline(always)]
    pub(in crate::record) fn serial(&self) -> Serial {
        Serial(self.serial.load(Relaxed))
    }

    /// Gives the serial, and first gives the site one if it has none.
    pub(in crate::record) fn own_serial(&self) -> Option<Serial> {
        if self.serial() == Serial::NONE {
            // If another thread is quicker, its serial stands.
            _ = self.serial.compare_exchange(Serial::NONE.0, Serial::fresh()?.0, Relaxed, Relaxed);
        }
        Some(self.serial())
    }
}

/// Tells one site from all others. The low 16 bits are how far its link lies from the start of a row,
/// in bytes, and the high bits tell apart the sites that share that distance.
///
/// Unsafe code relies on this: the low bits are a multiple of `STEP` below `PLACES * STEP`, and the high
/// bits are not all 0.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Serial(u32);

impl Serial {
    pub(in crate::record) const STEP: usize = 32;
    pub(in crate::record) const PLACES: usize = 512;
    /// The serial of a site that has never been linked. Its place is the start of a row, where no link is.
    const NONE: Self = Self(1 << 16);

    /// Gives a serial that no other site has. The places come round again only after all were used.
    fn fresh() -> Option<Self> {
        static ISSUED: AtomicU32 = AtomicU32::new(0);
        let (number, places) = (ISSUED.fetch_add(1, Relaxed), Self::PLACES as u32 - 1);
        let round = u16::try_from(number / places + 1).ok()?;
        Some(Self(u32::from(round) << 16 | ((number % places + 1) * Self::STEP as u32)))
    }

    pub(in crate::record) fn from_bits(bits: u32) -> Option<Self> {
        let serial = Self(bits);
        let is_placed = serial.offset().is_multiple_of(Self::STEP) && serial.place() < Self::PLACES;
        (is_placed && bits >> 16 != 0).then_some(serial)
    }

    #[inline(always)]
    pub(in crate::record) fn bits(self) -> u32 {
        self.0
    }

    #[inline(always)]
    pub(in crate::record) fn offset(self) -> usize {
        usize::from(self.0 as u16)
    }

    pub(in crate::record) fn place(self) -> usize {
        self.offset() / Self::STEP
    }
}

/// Lets a site's calls be counted inline. It has the site's serial in its low half, and the version of the
/// time base in its high half. So one comparison tells a thread both that it has found the right link and
/// that it has missed no reset or pause.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Token(u64);

impl Token {
    fn new(serial: Serial, version: u64) -> Self {
        Self(version << 32 | u64::from(serial.0))
    }

    #[inline(always)]
    pub(in crate::record) fn bits(self) -> u64 {
        self.0
    }

    #[inline(always)]
    pub(in crate::record) fn serial(self) -> Serial {
        Serial(self.0 as u32)
    }
}
