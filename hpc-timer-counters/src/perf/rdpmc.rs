//! Reading a group without a system call, as `perf_event_open(2)` describes under `cap_user_rdpmc`.
//!
//! Invariant: each page stays mapped while `Pages` lives. The kernel changes it only between this
//! thread's instructions, so volatile reads under its sequence number are enough.

use super::layout::{FIRST_VALUE, SCHEDULE};
use perf_event_open_sys::bindings::perf_event_mmap_page;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

const PAGE_BYTES: usize = 4096;
/// `cap_bit0_is_deprecated`, `cap_user_rdpmc` and `cap_user_time`. Without the last, a region's
/// share of the time counted would be unknown.
const CAPABILITIES: u64 = 0b1110;

pub(super) struct Pages(Vec<*const perf_event_mmap_page>);

/// A consistent copy of a page's fields, with the counter register and the cycle count read at the
/// same time.
#[derive(Clone, Copy, Default)]
struct PageReading {
    offset: i64,
    register: u64,
    width: u16,
    enabled: u64,
    running: u64,
    cycles: u64,
    time_offset: u64,
    time_mult: u32,
    time_shift: u16,
}

impl Pages {
    /// `None` where the kernel does not allow `rdpmc` for all these events.
    pub(super) fn map(events: &[OwnedFd]) -> Option<Self> {
        let mut pages = Self(Vec::with_capacity(events.len()));
        for event in events.iter().map(AsRawFd::as_raw_fd) {
            let (access, sharing) = (libc::PROT_READ, libc::MAP_SHARED);
            // SAFETY: a new mapping, at an address that the kernel chooses.
            let page =
                unsafe { libc::mmap(std::ptr::null_mut(), PAGE_BYTES, access, sharing, event, 0) };
            pages.0.push((page != libc::MAP_FAILED).then_some(page.cast_const().cast())?);
        }
        // SAFETY: by the invariant.
        pages.0.iter().all(|&page| unsafe { is_allowed(page) }).then_some(pages)
    }

    /// `None` while the group is off the PMU, when only the kernel knows its figures.
    #[inline(always)]
    pub(super) fn read(&self, values: &mut [u64]) -> Option<()> {
        let (schedule, counts) = values.split_at_mut_checked(FIRST_VALUE)?;
        for (at, (&page, count)) in self.0.iter().zip(counts).enumerate() {
            // SAFETY: by the invariant. `read_page` reads only a register that the page says it may.
            let reading: PageReading =
                unsafe { read_page(page, at == 0, |register| rdpmc(register)) }?;
            *count = reading.count();
            if at == 0 {
                [schedule[SCHEDULE[0]], schedule[SCHEDULE[1]]] = reading.schedule();
            }
        }
        Some(())
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        for page in &self.0 {
            // SAFETY: mapped with this size, and not used again.
            unsafe { libc::munmap(page.cast_mut().cast(), PAGE_BYTES) };
        }
    }
}

/// # Safety
///
/// The page can be read.
#[inline(always)]
unsafe fn is_allowed(page: *const perf_event_mmap_page) -> bool {
    // SAFETY: the caller promises it, and the union is one number.
    let granted = unsafe { (&raw const (*page).__bindgen_anon_1.capabilities).read_volatile() };
    granted & CAPABILITIES == CAPABILITIES
}

/// # Safety
///
/// The page can be read.
#[inline(always)]
unsafe fn read_page(
    page: *const perf_event_mmap_page,
    timed: bool,
    mut read_register: impl FnMut(u32) -> u64,
) -> Option<PageReading> {
    macro_rules! field {
        ($name:ident) => {
            (&raw const (*page).$name).read_volatile()
        };
    }
    loop {
        // SAFETY: the caller promises it, and every x86-64 processor has `rdtsc`.
        unsafe {
            let sequence: u32 = field!(lock);
            compiler_fence(SeqCst);
            let register: u32 = field!(index).checked_sub(1).filter(|_| is_allowed(page))?;
            let reading = PageReading {
                offset: field!(offset),
                register: read_register(register),
                width: field!(pmc_width),
                enabled: field!(time_enabled),
                running: field!(time_running),
                cycles: if timed { std::arch::x86_64::_rdtsc() } else { 0 },
                time_offset: field!(time_offset),
                time_mult: field!(time_mult),
                time_shift: field!(time_shift),
            };
            compiler_fence(SeqCst);
            if field!(lock) == sequence {
                return Some(reading);
            }
        }
    }
}

/// # Safety
///
/// The kernel allows this thread to read this register.
#[inline(always)]
unsafe fn rdpmc(register: u32) -> u64 {
    let (low, high): (u32, u32);
    // SAFETY: the caller promises it. The fence lets the region's own instructions finish.
    unsafe {
        std::arch::asm!(
            "lfence", "rdpmc", in("ecx") register, out("eax") low, out("edx") high,
            options(nostack, preserves_flags),
        );
    }
    u64::from(high) << 32 | u64::from(low)
}

impl PageReading {
    /// The register is a signed number of `width` bits.
    #[inline(always)]
    fn count(&self) -> u64 {
        let unused: u32 = 64_u32.wrapping_sub(self.width.into());
        let register: i64 = (self.register.wrapping_shl(unused) as i64).wrapping_shr(unused);
        self.offset.wrapping_add(register) as u64
    }

    /// The nanoseconds enabled and running, with those since the kernel wrote the page.
    #[inline(always)]
    fn schedule(&self) -> [u64; 2] {
        let scaled: u128 = u128::from(self.cycles) * u128::from(self.time_mult);
        let since: u64 =
            self.time_offset.wrapping_add(scaled.wrapping_shr(self.time_shift.into()) as u64);
        [self.enabled, self.running].map(|time| time.wrapping_add(since))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_register_is_signed_at_its_own_width() {
        // The kernel starts a 48-bit register at -(2^47 - 1), and keeps the opposite in `offset`.
        let start = (1 << 47) - 1;
        let after = |events: i64| {
            let register = (events - start) as u64 & ((1 << 48) - 1);
            PageReading { offset: start + 500, register, width: 48, ..PageReading::default() }
                .count()
        };
        assert_eq!([after(0), after(1000), after(start + 7)], [500, 1500, start as u64 + 507]);
    }

    #[test]
    fn the_time_since_the_page_was_written_is_that_of_the_manual_page() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..1000 {
            let (cycles, time_mult, time_shift) =
                (random.u64(..), random.u32(..), random.u16(..32));
            let (time_offset, mult) = (random.u64(..), u64::from(time_mult));
            let (quotient, remainder) = (cycles >> time_shift, cycles & ((1 << time_shift) - 1));
            let delta = time_offset
                .wrapping_add(quotient.wrapping_mul(mult))
                .wrapping_add((remainder * mult) >> time_shift);
            let blank = PageReading { enabled: 90, running: 30, ..PageReading::default() };
            let reading = PageReading { cycles, time_offset, time_mult, time_shift, ..blank };
            assert_eq!(reading.schedule(), [delta.wrapping_add(90), delta.wrapping_add(30)]);
        }
    }

    #[test]
    fn a_page_is_read_again_if_it_changed_and_not_at_all_if_the_event_is_off() {
        let mut page =
            perf_event_mmap_page { index: 3, offset: 10, pmc_width: 48, ..Default::default() };
        page.__bindgen_anon_1.capabilities = CAPABILITIES;
        let page = &raw mut page;
        let mut asked = Vec::new();
        // SAFETY: the page is a local, which is used only through this pointer.
        unsafe {
            let rescheduled = |register| {
                asked.push(register);
                ((*page).lock, (*page).index, (*page).offset) = (2, 1, 700);
                5
            };
            assert_eq!(read_page(page, false, rescheduled).unwrap().count(), 705);
            assert_eq!(asked, [2, 0]);

            (*page).index = 0;
            assert!(read_page(page, false, |_| panic!("no register is ours")).is_none());
            ((*page).index, (*page).__bindgen_anon_1.capabilities) = (1, 0b1010);
            assert!(read_page(page, false, |_| panic!("it is not allowed")).is_none());
        }
    }
}
