//! Probes inside the global allocator, and the allocations of probes.

#![cfg(feature = "timing")]
#![allow(unsafe_code)]

mod support;

use hpc_timer::{region, snapshot, timed};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use support::isolated;

struct Timed;

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

#[global_allocator]
static ALLOCATOR: Timed = Timed;

#[timed]
// SAFETY: it hands everything to `System`.
unsafe impl GlobalAlloc for Timed {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn a_timed_allocator_records_the_programs_allocations_and_not_ours() {
    isolated(|| {
        let allocate = || {
            let _guard = region!("work");
            (0..50)
                .for_each(|tag| region!("new path", tag = tag, { drop(black_box(Box::new(1))) }));
        };
        (0..4).for_each(|_| std::thread::spawn(allocate).join().unwrap());
        let profile = snapshot();
        assert_eq!(profile.path(&["work", "new path", "Timed::alloc"]).unwrap().calls(), 200);
        assert_eq!(profile.path(&["work", "Timed::alloc"]), None);
    });
}

#[test]
fn a_timed_allocator_holds_up_neither_the_timers_own_threads_nor_a_new_name() {
    let folder = tempfile::tempdir().unwrap();
    let trace = folder.path().join("trace");
    // The trace's file is made on one of those threads, while the first probe waits for it.
    support::isolated_with(&[("HPC_TIMER_TRACE", trace.to_str().unwrap())], || {
        region!(name = format!("step {}", 1), {});
        let profile = snapshot();
        assert!(profile.region("step 1").is_some() && !support::has_note(&profile, &["gave up"]));
    });
}

#[test]
fn warm_probes_allocate_nothing() {
    fn work(depth: u32) {
        let guard = region!("work", parallel, tag = depth % 2, flops = 1);
        region!("plain", { region!("attached", parent = hpc_timer::context(), tag = "x", {}) });
        guard.add_bytes(8);
        if depth > 0 {
            work(depth - 1);
        }
    }
    isolated(|| {
        (0..100).for_each(|_| work(4));
        let before = ALLOCATIONS.get();
        (0..20_000).for_each(|_| work(4));
        assert_eq!(ALLOCATIONS.get(), before);
    });
}
