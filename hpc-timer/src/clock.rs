//! Timestamps in ticks, and their conversion to nanoseconds.
//!
//! quanta calibrates the processor's counter and reads it. On x86-64 the read is inlined here,
//! which keeps every call out of the hot path. The only `unsafe` is single instructions that touch
//! no memory.

#![allow(unsafe_code)]

use crate::settings::ClockKind;
use hpc_timer_data::aggregate::TickRate;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

static QUANTA: LazyLock<quanta::Clock> = LazyLock::new(quanta::Clock::new);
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
            // quanta calibrates on first use, which must not fall inside a timed interval.
            LazyLock::force(&QUANTA);
            (counter, None)
        }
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
        #[cfg(not(target_arch = "x86_64"))]
        return QUANTA.raw();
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

/// Whether quanta uses the processor's counter. Where it does not, it silently gives the OS clock's
/// nanoseconds, and it has no method that tells which it chose, so this repeats its conditions.
/// The rate cannot tell the two apart: from Armv8.6 on, the counter itself runs at 1 GHz.
fn has_steady_counter() -> bool {
    #[cfg(target_arch = "x86_64")]
    {
        // SAFETY: every x86-64 processor has `cpuid`. Newer Rust releases declare it safe.
        #[allow(unused_unsafe)]
        let cpuid = |leaf: u32| unsafe { std::arch::x86_64::__cpuid(leaf) };
        cfg!(target_feature = "sse2") && has_steady_tsc(cpuid)
    }
    // Every aarch64 processor has a counter of constant rate, but quanta does not read it on iOS.
    #[cfg(not(target_arch = "x86_64"))]
    cfg!(all(target_arch = "aarch64", not(target_os = "ios")))
}

/// quanta wants a TSC whose rate is invariant, and the `rdtscp` instruction.
#[cfg(target_arch = "x86_64")]
fn has_steady_tsc(cpuid: impl Fn(u32) -> std::arch::x86_64::CpuidResult) -> bool {
    // Each feature is a leaf of `cpuid`, and a bit of that leaf's `edx`.
    const RDTSCP: (u32, u32) = (0x8000_0001, 27);
    const INVARIANT_TSC: (u32, u32) = (0x8000_0007, 8);
    // A leaf past the last one may answer with another leaf's bits.
    let last_leaf: u32 = cpuid(0x8000_0000).eax;
    let has = |(leaf, bit): (u32, u32)| leaf <= last_leaf && cpuid(leaf).edx & (1 << bit) != 0;
    has(RDTSCP) && has(INVARIANT_TSC)
}

/// Linux takes a TSC that it finds unsteady off the list. Where there is no list, trust it.
fn trusts_tsc(available_sources: Option<&str>) -> bool {
    available_sources.is_none_or(|sources| sources.split_whitespace().any(|name| name == "tsc"))
}

/// Checks quanta's quick calibration against the whole run so far.
pub(crate) struct RateEstimator {
    clock: Clock,
    /// `None` where a tick is a nanosecond.
    start: Option<(u64, Instant)>,
    rate: AtomicU64,
}

impl RateEstimator {
    pub(crate) fn new(clock: Clock) -> Self {
        let counts: bool = matches!(clock, Clock::Fenced | Clock::Fast);
        let rate: u64 =
            if counts { QUANTA.delta_as_nanos(0, TickRate::ONE) } else { TickRate::ONE };
        Self { clock, start: counts.then(|| clock.paired_reading()), rate: AtomicU64::new(rate) }
    }

    /// The rate changes only when it proves 100 ppm off, so that snapshots agree with each other.
    pub(crate) fn rate(&self) -> TickRate {
        let kept: u64 = self.rate.load(Relaxed);
        let Some((first_tick, first)) = self.start else { return TickRate(kept) };
        let (last_tick, last) = self.clock.paired_reading();
        if last - first < Duration::from_millis(10) || last_tick <= first_tick {
            return TickRate(kept);
        }
        let measured =
            (((last - first).as_nanos() << 32) / u128::from(last_tick - first_tick)) as u64;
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

    /// The debug text is the only place where quanta shows its choice.
    #[test]
    fn the_counter_is_steady_exactly_where_quanta_reads_it() {
        let choice = format!("{:?}", *QUANTA);
        let expected = if has_steady_counter() { "inner: Counter(" } else { "inner: Monotonic(" };
        assert!(choice.contains(expected), "{choice}");
    }

    #[test]
    #[cfg(target_arch = "aarch64")]
    fn an_arm_counter_is_used_whatever_its_rate() {
        assert!(matches!(Clock::choose(ClockKind::Fenced), (Clock::Fenced, None)));
    }

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn a_tsc_is_steady_by_the_features_that_the_processor_declares() {
        let is_steady = |last_leaf: u32, features: u32, power_management: u32| {
            has_steady_tsc(|leaf| {
                let edx = if leaf == 0x8000_0001 { features } else { power_management };
                std::arch::x86_64::CpuidResult { eax: last_leaf, ebx: 0, ecx: 0, edx }
            })
        };
        assert!(is_steady(0x8000_0007, 1 << 27, 1 << 8));
        assert!(!is_steady(0x8000_0008, !0, !(1 << 8)));
        assert!(!is_steady(0x8000_0008, !(1 << 27), !0));
        assert!(!is_steady(0x8000_0006, !0, !0));
    }

    #[test]
    fn a_poor_first_calibration_is_corrected() {
        let (clock, _) = Clock::choose(ClockKind::Fenced);
        let mut estimator = RateEstimator::new(clock);
        estimator.start = Some(clock.paired_reading());
        let true_rate = estimator.rate.load(Relaxed);
        estimator.rate.store(true_rate / 100 * 105, Relaxed);
        std::thread::sleep(Duration::from_millis(20));
        assert!(estimator.rate().0.abs_diff(true_rate) < true_rate / 50);
    }
}
