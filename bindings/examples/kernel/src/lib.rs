//! A shared library that is shipped with its probes in, and stays silent until `HPC_TIMER=on`.

// The library then exports the timer's C functions too.
use hpc_timer_c as _;

/// # Safety
///
/// `x` points to `length` numbers.
#[unsafe(no_mangle)]
#[hpc_timer::timed(flops = 2 * length, bytes = 8 * length)]
pub unsafe extern "C" fn norm(x: *const f64, length: usize) -> f64 {
    // SAFETY: the caller promises it.
    let x: &[f64] = unsafe { std::slice::from_raw_parts(x, length) };
    x.iter().map(|x| x * x).sum::<f64>().sqrt()
}
