//! Stops threads from counting outermost calls inline under an adopter that has changed.
//!
//! The inline path does not look for an adopter. So a thread lists here the links by which it counts its
//! outermost calls, and the next start or end of a `parallel` call turns them off. Calls inside other calls
//! are never adopted, so a launch does nothing to them.

use crate::record::positions::Switch;
use crate::record::site::Token;
use crate::record::sync::Lock;
use crate::record::tree::Buffer;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// One thread's links that are on.
struct Links {
    /// This keeps their memory alive.
    _buffer: Arc<Buffer>,
    switches: Vec<&'static Switch>,
}

/// The keys are the threads' numbers.
#[derive(Default)]
pub(crate) struct OpenRoots(Lock<FxHashMap<u64, Links>>);

impl OpenRoots {
    /// Turns on a link of this buffer's thread, if its adopter `is_current`. The lock makes sure that a
    /// launch either comes before that test, or finds the link on.
    pub(super) fn turn_on(
        &self,
        switch: &'static Switch,
        token: Token,
        buffer: &Arc<Buffer>,
        is_current: impl FnOnce() -> bool,
    ) {
        let Some(mut threads) = self.0.lock().filter(|_| is_current()) else { return };
        let links: &mut Links = (threads.entry(buffer.thread))
            .or_insert_with(|| Links { _buffer: buffer.clone(), switches: Vec::new() });
        if !links.switches.iter().any(|&it| std::ptr::eq(it, switch)) {
            links.switches.push(switch);
        }
        switch.turn_on(token);
    }

    pub(super) fn turn_all_off(&self) {
        for (_, links) in self.0.lock().iter_mut().flat_map(|threads| threads.drain()) {
            links.switches.iter().for_each(|switch| switch.turn_off());
        }
    }

    /// Lets go of the buffer of a thread that ends.
    pub(super) fn remove(&self, thread: u64) {
        self.0.lock().map(|mut threads| threads.remove(&thread));
    }
}
