//! The least that a timed region can cost: two bare reads of the clock.

#![allow(unsafe_code)]

use std::hint::black_box;

#[inline(always)]
fn read(fenced: bool) -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has both instructions.
    unsafe {
        if fenced {
            std::arch::x86_64::_mm_lfence();
        }
        std::arch::x86_64::_rdtsc()
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: user code may read the virtual counter, and neither instruction touches memory.
    unsafe {
        if fenced {
            std::arch::asm!("isb");
        }
        let ticks: u64;
        std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks);
        ticks
    }
}

#[inline(never)]
pub fn floor<const FENCED: bool>(regions: usize) {
    let mut total: u64 = 0;
    for _ in 0..regions {
        let start: u64 = read(FENCED);
        total = total.wrapping_add(read(FENCED).wrapping_sub(start));
    }
    black_box(total);
}
