//! With no argument it computes and sleeps. Given C libraries, it loads each in turn, runs its `spin` and
//! unloads it.

use hpc_timer::{region, timed};
use std::hint::black_box;
use std::time::Duration;

#[inline(never)]
fn heavy(steps: u64) -> f64 {
    (0..steps).fold(1.5, |value: f64, step| (value + step as f64).sqrt()) // The hottest line.
}

#[inline(never)]
fn light(steps: u64) -> f64 {
    (0..steps).fold(2.5, |value: f64, step| (value + 1.0 + step as f64).sqrt())
}

#[timed]
fn solve() {
    black_box(heavy(black_box(20_000_000)) + light(black_box(4_000_000)));
}

#[cfg(target_os = "linux")]
fn spin_in(library: String) {
    let file = std::ffi::CString::new(library).unwrap();
    // SAFETY: the tests build these libraries, each with such a function.
    unsafe {
        let handle = libc::dlopen(file.as_ptr(), libc::RTLD_NOW);
        assert!(!handle.is_null());
        let spin: extern "C" fn() = std::mem::transmute(libc::dlsym(handle, c"spin".as_ptr()));
        region!("library", tag = file.to_string_lossy().rsplit('/').next().unwrap(), { spin() });
        libc::dlclose(handle);
    }
}

fn main() {
    if std::env::args().len() == 1 {
        solve();
        region!("nap", { std::thread::sleep(Duration::from_millis(50)) });
    }
    #[cfg(target_os = "linux")]
    std::env::args().skip(1).for_each(spin_in);
}
