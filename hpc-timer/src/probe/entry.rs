//! What a probe calls when timing is on. All of this is inlined at each site, so it is small.

use super::guard::{Guard, unrecorded_guard};
use super::values::{Request, Tag};
use crate::backend::Call;
use crate::record::{CallId, Options, Site, TagKey};
use crate::session::{local, threads};
use std::marker::PhantomData;

/// Opens a region that has no options.
#[inline(always)]
pub fn enter(site: &'static Site) -> Guard {
    Guard { call: Call(local::enter(site)), not_send: PhantomData }
}

/// Opens a region that has options.
#[inline(always)]
pub fn enter_with(site: &'static Site, request: Request<'_>) -> Guard {
    /// Writing an integer tag as text takes too much code to inline at each site.
    #[inline(never)]
    fn enter_tagged(site: &'static Site, request: &Request<'_>) -> CallId {
        let mut digits: [u8; Tag::LONGEST_INTEGER] = [0; Tag::LONGEST_INTEGER];
        local::enter_with(site, options(request, request.tag.map(|tag| tag.text(&mut digits))))
    }
    if site.gate.is_muted() {
        return unrecorded_guard();
    }
    // The compiler knows whether the probe has a tag, so it keeps only one of these arms.
    let call: CallId = match request.tag {
        None => local::enter_with(site, options(&request, None)),
        Some(tag) => key_of(tag)
            .filter(|_| request.parent.is_none() && !request.parallel)
            .and_then(|key| local::try_tagged(site, key, &[request.flops, request.bytes]))
            .unwrap_or_else(|| enter_tagged(site, &request)),
    };
    Guard { call: Call(call), not_send: PhantomData }
}

#[inline(always)]
fn options<'a>(request: &Request<'a>, tag: Option<&'a str>) -> Options<'a> {
    let Request { flops, bytes, parent, parallel, .. } = *request;
    let (tag_key, parent) = (request.tag.and_then(key_of), parent.and_then(|it| it.0.as_ref()));
    Options { work: [flops, bytes], tag, tag_key, parent, parallel }
}

#[inline(always)]
fn key_of(tag: Tag<'_>) -> Option<TagKey> {
    match tag {
        Tag::Integer(is_negative, magnitude) => TagKey::of_integer(is_negative, magnitude),
        Tag::Text(text) => TagKey::of_text(text),
    }
}

/// Puts an instant, or a value, into the trace.
#[inline(always)]
pub fn mark(site: &'static Site, value: Option<f64>) {
    #[inline(never)]
    fn record(site: &'static Site, value: Option<f64>) {
        threads::probe(|recorder| recorder.mark(site, value));
    }
    if !site.gate.is_muted() {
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
