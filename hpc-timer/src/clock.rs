//! Timestamps in ticks, and their conversion to nanoseconds.
//!
//! The processor's counter is read inline, which keeps every call out of the hot path. The only `unsafe`
//! is single instructions that touch no memory.

#![allow(unsafe_code)]

use crate::settings::ClockKind;
use hpc_timer_data::aggregate::TickRate;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};

/// The first rate is measured over at least this long. Setting up takes longer, so there is seldom a wait.
const FIRST_BASELINE: Duration = Duration::from_micros(100);

/// The counter and the OS clock, when the counter was chosen. Its rate is measured from there.
static COUNTER_ORIGIN: OnceLock<(u64, Instant)> = OnceLock::new();
static OS_ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);

/// A timestamp is never 0, which rows take to mean "not open".
#[derive(Clone, Copy)]
pub(crate) enum Clock {
    /// Waits for earlier instructions, so that short floating-point and memory work is seen.
    Fenced,
    Fast,
    Os,
    #[cfg(test)]
    Mock(&'static AtomicU64),
}

impl Clock {
    /// The clock to use, and the reason if it is not the one asked for.
    pub(crate) fn choose(wanted: ClockKind) -> (Self, Option<&'static str>) {
        let counter: Self = match wanted {
            ClockKind::Os => return (Self::Os, None),
            ClockKind::Fenced => Self::Fenced,
            ClockKind::Fast => Self::Fast,
        };
        if cfg!(target_arch = "x86_64") && !trusts_tsc(crate::os::clock_sources().as_deref()) {
            (Self::Os, Some("the kernel distrusts the TSC"))
        } else if !has_steady_counter() {
            (Self::Os, Some("the processor has no steady counter"))
        } else {
            counter.origin();
            (counter, None)
        }
    }

    /// The calling thread's processor time, which says nothing of a test's mock clock.
    pub(crate) fn processor_clock(self) -> Option<crate::os::ProcessorClock> {
        #[cfg(test)]
        if let Self::Mock(_) = self {
            return None;
        }
        crate::os::ProcessorClock::own()
    }

    pub(crate) fn describe(self) -> String {
        let counter: &str = if cfg!(target_arch = "x86_64") { "tsc" } else { "cntvct" };
        match self {
            Self::Fenced => format!("{counter}, fenced"),
            Self::Fast => format!("{counter}, fast"),
            Self::Os => "os".to_owned(),
            #[cfg(test)]
            Self::Mock(_) => "mock".to_owned(),
        }
    }

    fn origin(self) -> (u64, Instant) {
        *COUNTER_ORIGIN.get_or_init(|| self.paired_reading())
    }

    /// Both clocks at one instant: the tightest of a few tries, since any one may be interrupted.
    pub(crate) fn paired_reading(self) -> (u64, Instant) {
        let attempt = || -> (u64, u64, Instant) {
            let (before, instant, after) = (self.now(), Instant::now(), self.now());
            (after.wrapping_sub(before), before.midpoint(after), instant)
        };
        let (_, tick, instant) = attempt().min(attempt()).min(attempt());
        (tick, instant)
    }

    #[inline(always)]
    pub(crate) fn now(self) -> u64 {
        match self {
            Self::Fenced => fence(),
            Self::Fast => {}
            Self::Os => return os_now(),
            #[cfg(test)]
            Self::Mock(ticks) => return ticks.load(Relaxed),
        }
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has `rdtsc`.
        return unsafe { std::arch::x86_64::_rdtsc() };
        #[cfg(target_arch = "aarch64")]
        // SAFETY: it only reads a register, which programs may read wherever this clock is chosen.
        return unsafe {
            let ticks: u64;
            std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nostack, preserves_flags));
            ticks
        };
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        return os_now();
    }
}

#[inline(never)]
fn os_now() -> u64 {
    OS_ORIGIN.elapsed().as_nanos() as u64 + 1
}

#[inline(always)]
fn fence() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: `lfence` is part of SSE2, which every x86-64 processor has.
    unsafe {
        std::arch::x86_64::_mm_lfence();
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: `isb` only orders instructions.
    unsafe {
        std::arch::asm!("isb", options(nostack, preserves_flags));
    }
}

/// Whether the processor has a counter of constant rate that `Clock::now` can read.
fn has_steady_counter() -> bool {
    #[cfg(target_arch = "x86_64")]
    {
        // SAFETY: every x86-64 processor has `cpuid`. Newer Rust releases declare it safe.
        #[allow(unused_unsafe)]
        let cpuid = |leaf: u32| unsafe { std::arch::x86_64::__cpuid(leaf) };
        cfg!(target_feature = "sse2") && has_steady_tsc(cpuid)
    }
    // Every aarch64 processor has a counter of constant rate, but iOS does not promise access to it.
    #[cfg(not(target_arch = "x86_64"))]
    cfg!(all(target_arch = "aarch64", not(target_os = "ios")))
}

/// Whether the processor declares that its TSC runs at one rate in every power state.
#[cfg(target_arch = "x86_64")]
fn has_steady_tsc(cpuid: impl Fn(u32) -> std::arch::x86_64::CpuidResult) -> bool {
    const POWER_MANAGEMENT: u32 = 0x8000_0007;
    const INVARIANT_TSC: u32 = 1 << 8;
    // A leaf past the last one may answer with another leaf's bits.
    cpuid(0x8000_0000).eax >= POWER_MANAGEMENT && cpuid(POWER_MANAGEMENT).edx & INVARIANT_TSC != 0
}

/// Linux takes a TSC that it finds unsteady off the list. Where there is no list, trust it.
fn trusts_tsc(available_sources: Option<&str>) -> bool {
    available_sources.is_none_or(|sources| sources.split_whitespace().any(|name| name == "tsc"))
}

/// Nanoseconds per tick between two paired readings, as `TickRate` holds them.
fn rate_between(
    (first_tick, first): (u64, Instant),
    (last_tick, last): (u64, Instant),
) -> Option<u64> {
    let ticks: u64 = last_tick.checked_sub(first_tick)?;
    ((last - first).as_nanos() << 32)
        .checked_div(ticks.into())?
        .try_into()
        .ok()
        .filter(|&rate| rate > 0)
}

/// Measures the counter's rate against the OS clock: roughly at first, and then over the whole run.
pub(crate) struct RateEstimator {
    clock: Clock,
    /// `None` where a tick is a nanosecond.
    start: Option<(u64, Instant)>,
    rate: AtomicU64,
}

impl RateEstimator {
    pub(crate) fn new(clock: Clock) -> Self {
        if !matches!(clock, Clock::Fenced | Clock::Fast) {
            return Self { clock, start: None, rate: AtomicU64::new(TickRate::ONE) };
        }
        let mut start: (u64, Instant) = clock.origin();
        // The thread may have moved to a core whose counter lags, so a failed attempt starts afresh.
        let attempt = |_| {
            // The wait has a bound, since a test's fake OS clock may stand still.
            let _ = (0..100_000).any(|_| start.1.elapsed() >= FIRST_BASELINE);
            let end: (u64, Instant) = clock.paired_reading();
            rate_between(start, end).or_else(|| {
                start = end;
                None
            })
        };
        let rate: u64 = (0..3).find_map(attempt).unwrap_or(TickRate::ONE);
        Self { clock, start: Some(start), rate: AtomicU64::new(rate) }
    }

    /// The rate changes only when it proves 100 ppm off, so that snapshots agree with each other.
    pub(crate) fn rate(&self) -> TickRate {
        let kept: u64 = self.rate.load(Relaxed);
        let start = self.start.filter(|(_, first)| first.elapsed() >= 10 * FIRST_BASELINE);
        let Some(measured) = start.and_then(|it| rate_between(it, self.clock.paired_reading()))
        else {
            return TickRate(kept);
        };
        // A large gap means that one clock was stopped or set, as in a suspend, not a bad rate.
        if (kept / 10_000..kept / 10).contains(&measured.abs_diff(kept)) {
            self.rate.store(measured, Relaxed);
        }
        TickRate(self.rate.load(Relaxed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tsc_is_trusted_only_while_the_kernel_lists_it() {
        assert!(trusts_tsc(Some("kvm-clock tsc acpi_pm \n")));
        assert!(!trusts_tsc(Some("hpet acpi_pm\n")));
        assert!(!trusts_tsc(Some("tsc-early hyperv_clocksource_tsc_page\n")));
        assert!(trusts_tsc(None));
    }

    #[test]
    fn a_rate_needs_a_counter_that_went_forward() {
        let first = Instant::now();
        let last = first + Duration::from_micros(100);
        assert_eq!(rate_between((50, first), (400_050, last)), Some(TickRate::ONE / 4));
        assert_eq!(rate_between((50, first), (50, last)), None);
        assert_eq!(rate_between((50, first), (49, last)), None);
    }

    #[test]
    #[cfg(target_arch = "aarch64")]
    fn an_arm_counter_is_used_whatever_its_rate() {
        assert!(matches!(Clock::choose(ClockKind::Fenced), (Clock::Fenced, None)));
    }

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn a_tsc_is_steady_by_the_features_that_the_processor_declares() {
        let is_steady = |eax: u32, edx: u32| {
            has_steady_tsc(|_| std::arch::x86_64::CpuidResult { eax, ebx: 0, ecx: 0, edx })
        };
        assert!(is_steady(0x8000_0007, 1 << 8));
        assert!(!is_steady(0x8000_0008, !(1 << 8)));
        assert!(!is_steady(0x8000_0006, !0));
    }

    #[test]
    fn a_poor_first_calibration_is_corrected() {
        let (clock, _) = Clock::choose(ClockKind::Fenced);
        let mut estimator = RateEstimator::new(clock);
        let start = clock.paired_reading();
        estimator.start = Some(start);
        // The estimator's own first rate is too rough to serve as the truth.
        std::thread::sleep(Duration::from_millis(50));
        let true_rate = rate_between(start, clock.paired_reading()).unwrap();
        estimator.rate.store(true_rate / 100 * 105, Relaxed);
        assert!(estimator.rate().0.abs_diff(true_rate) < true_rate / 50);
    }
}
