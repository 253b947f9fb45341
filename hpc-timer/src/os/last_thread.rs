//! Ends the process when the program's last thread ends.
//!
//! A C `main` may leave through `pthread_exit`, and the process then lives until its last thread has
//! ended. Our own threads never end, so one of them must notice that they are alone.

#![allow(unsafe_code)]

use super::processes;
use super::threads;
use std::time::Duration;

/// Call it on one of the program's threads. Nothing is checked for as long as that thread lives, so
/// an ordinary run is never woken.
pub(crate) fn exit_with_the_last_thread() {
    let lifeline: Option<Lifeline> = Lifeline::of_this_thread();
    threads::spawn("exit", move || {
        lifeline.into_iter().for_each(Lifeline::wait_for_the_threads_end);
        loop {
            let Some(status) = processes::status("self") else { return };
            // The threads of other copies of the crate have such names too. A list of threads can miss one
            // that starts as another ends, so it is read twice.
            let are_alone = |_| processes::are_other_threads_all_named(threads::THREAD_PREFIX);
            if status.is_zombie && (0..2).all(are_alone) {
                std::process::exit(status.exit_code);
            }
            std::thread::sleep(Duration::from_millis(if status.is_zombie { 20 } else { 500 }));
        }
    });
}

/// A robust mutex that a thread holds for life. The kernel releases it however the thread ends.
struct Lifeline(*mut libc::pthread_mutex_t);

// SAFETY: the mutex is never freed, and is made for sharing between threads.
unsafe impl Send for Lifeline {}

impl Lifeline {
    fn of_this_thread() -> Option<Self> {
        // SAFETY: both objects are plain integers, and are initialised before they are used. The
        // mutex is leaked, so it stays in place while it is on the thread's list of robust mutexes.
        unsafe {
            let mutex: *mut libc::pthread_mutex_t = Box::into_raw(Box::new(std::mem::zeroed()));
            let mut attributes: libc::pthread_mutexattr_t = std::mem::zeroed();
            let is_held: bool = libc::pthread_mutexattr_init(&raw mut attributes) == 0
                && libc::pthread_mutexattr_setrobust(
                    &raw mut attributes,
                    libc::PTHREAD_MUTEX_ROBUST,
                ) == 0
                && libc::pthread_mutex_init(mutex, &raw const attributes) == 0
                && libc::pthread_mutex_lock(mutex) == 0;
            is_held.then_some(Self(mutex))
        }
    }

    fn wait_for_the_threads_end(self) {
        // SAFETY: the mutex was initialised, and is never freed.
        unsafe { libc::pthread_mutex_lock(self.0) };
    }
}
