//! What a probe calls when timing is on. All of this is inlined at each site, so it is small.

use super::{Guard, Request, Tag, unrecorded_guard};
use crate::backend::Call;
use crate::record::{Options, Site};
use crate::session::local;
use std::marker::PhantomData;

/// Opens a region that has no options.
#[inline(always)]
pub fn enter(site: &'static Site) -> Guard {
    if site.is_muted() {
        return unrecorded_guard();
    }
    Guard { call: Call(local::enter(site)), not_send: PhantomData }
}

/// Opens a region that has some.
#[inline(always)]
pub fn enter_with(site: &'static Site, request: Request<'_>) -> Guard {
    #[inline(never)]
    fn open(site: &'static Site, request: &Request<'_>) -> Call {
        let mut digits: [u8; Tag::LONGEST_INTEGER] = [0; Tag::LONGEST_INTEGER];
        let tag: Option<&str> = request.tag.map(|tag| tag.text(&mut digits));
        let Request { flops, bytes, parent, parallel, .. } = *request;
        let parent = parent.and_then(|context| context.0);
        Call(local::enter_with(site, &Options { work: [flops, bytes], tag, parent, parallel }))
    }
    if site.is_muted() {
        return unrecorded_guard();
    }
    // Which options a site has is known when it is compiled, so one of these remains.
    let call: Call = match request {
        Request { flops: None, bytes: None, tag: None, parent: Some(context), parallel: false } => {
            Call(
                context
                    .0
                    .as_ref()
                    .map_or_else(|| local::enter(site), |it| local::enter_under(site, it)),
            )
        }
        Request { flops, bytes, tag: None, parent: None, parallel: false } => {
            Call(local::enter_working(site, &[flops, bytes]))
        }
        other => open(site, &other),
    };
    Guard { call, not_send: PhantomData }
}

/// Puts an instant, or a value, into the trace.
#[inline(always)]
pub fn mark(site: &'static Site, value: Option<f64>) {
    #[inline(never)]
    fn record(site: &'static Site, value: Option<f64>) {
        local::probe(|recorder| recorder.mark(site, value));
    }
    if !site.is_muted() {
        record(site, value);
    }
}

/// A temporary of the statement that makes a guard. It is dropped when that statement ends, and
/// so sees whether the guard went first, as in `let _ = region!(…)`.
pub struct Witness(pub &'static Site);

impl Drop for Witness {
    #[inline(always)]
    fn drop(&mut self) {
        if self.0.wants_witness() {
            local::witness(self.0);
        }
    }
}
