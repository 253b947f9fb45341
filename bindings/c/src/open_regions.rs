//! Keeps the guards of the regions that a thread has begun and not ended.

use crate::handles::Handle;
use hpc_timer::{Guard, note};
use std::cell::RefCell;

/// A `begin` with no `end`, in a loop, would otherwise take memory without bound.
const MOST_OPEN: usize = 1 << 16;

thread_local!(static OPEN: RefCell<OpenRegions> = const { RefCell::new(OpenRegions { guards: Vec::new(), excess: 0 }) });

struct OpenRegions {
    guards: Vec<(Handle, Guard)>,
    /// How many more are open inside those, and are not timed.
    excess: u64,
}

impl Drop for OpenRegions {
    fn drop(&mut self) {
        self.abandon_from(0, "its thread");
    }
}

impl OpenRegions {
    /// Ends the regions from this depth on, innermost first, because `what` has ended.
    #[cold]
    fn abandon_from(&mut self, depth: usize, what: &str) {
        let mut noted: Handle = Handle::NONE;
        for (handle, _guard) in self.guards.drain(depth..).rev() {
            if std::mem::replace(&mut noted, handle) != handle {
                note(format!(
                    "`{}` was begun and never ended, and was closed with {what}",
                    handle.name().unwrap_or("?")
                ));
            }
        }
    }

    #[cold]
    fn end_out_of_order(&mut self, handle: Handle) {
        let Some(name) = handle.name() else { return note_bad_handle() };
        match self.guards.iter().rposition(|(open, _)| *open == handle) {
            Some(depth) => {
                self.abandon_from(depth + 1, &format!("`{name}`"));
                self.guards.pop();
            }
            None => note(format!(
                "`{name}` was ended on a thread where it was not open, which did nothing"
            )),
        }
    }
}

/// Does nothing while the thread ends, or if the timer's own work has led back here.
#[inline(always)]
fn with_open(action: impl FnOnce(&mut OpenRegions)) {
    _ = OPEN.try_with(|open| open.try_borrow_mut().map(|mut open| action(&mut open)));
}

#[cold]
fn note_bad_handle() {
    note("a region was begun or ended with a handle that is null or unknown, which did nothing");
}

#[inline(always)]
pub fn begin(handle: Handle) {
    let Some(region) = handle.region() else { return note_bad_handle() };
    with_open(|open| {
        if open.guards.len() < MOST_OPEN {
            return open.guards.push((handle, region.enter()));
        }
        open.excess += 1;
        if open.excess == 1 {
            note(format!(
                "regions inside {MOST_OPEN} open ones were not recorded; an end is probably missing"
            ));
        }
    });
}

#[inline(always)]
pub fn end(handle: Handle) {
    with_open(|open| {
        if open.excess > 0 {
            open.excess -= 1;
        } else if open.guards.pop_if(|(innermost, _)| *innermost == handle).is_none() {
            open.end_out_of_order(handle);
        }
    });
}

/// An amount of 0 declares nothing, so that a region with only flops shows no bandwidth.
pub fn add_work(flops: f64, bytes: f64) {
    with_open(|open| match open.guards.last() {
        None => note("work was declared outside every region, and was dropped"),
        Some(_) if open.excess > 0 => {}
        Some((_, guard)) => {
            (flops != 0.0).then(|| guard.add_flops(flops));
            (bytes != 0.0).then(|| guard.add_bytes(bytes));
        }
    });
}
