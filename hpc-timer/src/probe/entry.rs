//! What a probe calls when timing is on. All of this is inlined at each site, so it is small.

use super::context::Context;
use super::guard::{Guard, unrecorded_guard};
use super::values::{Request, Tag};
use crate::backend::Call;
use crate::record::{CallId, Options, Parent, Site, Variant};
use crate::session::{local, threads};
use std::marker::PhantomData;
use std::time::Duration;

/// Opens a region that has no options.
#[inline(always)]
pub fn enter(site: &'static Site) -> Guard {
    Guard { call: Call(local::enter(site)), not_send: PhantomData }
}

/// Opens a region that has options.
#[inline(always)]
pub fn enter_with(site: &'static Site, request: Request<'_>) -> Guard {
    if site.gate.is_muted() {
        return unrecorded_guard();
    }
    // The compiler knows which options the probe has, so it keeps only the code for those. There is no
    // closure here, since that would make it keep the options in memory.
    let Request { flops, bytes, tag, parent, parallel } = request;
    let variant: Option<Variant> = tag.and_then(variant_of);
    let call: CallId = if !parallel
        && variant.is_some() == tag.is_some()
        && let Some(call) = local::try_with(site, variant, parent_of(parent), &[flops, bytes])
    {
        call
    } else {
        enter_slowly(site, &Request { flops, bytes, tag, parent, parallel })
    };
    Guard { call: Call(call), not_send: PhantomData }
}

/// Writing an integer tag as text takes too much code to inline at each site.
#[cold]
#[inline(never)]
fn enter_slowly(site: &'static Site, request: &Request<'_>) -> CallId {
    local::enter_slowly(site, &options_of(request, &mut [0; Tag::LONGEST_INTEGER]))
}

#[inline(always)]
fn options_of<'a>(
    request: &Request<'a>,
    digits: &'a mut [u8; Tag::LONGEST_INTEGER],
) -> Options<'a> {
    let Request { flops, bytes, tag, parent, parallel } = *request;
    Options {
        work: [flops, bytes],
        tag: tag.map(|tag| tag.text(digits)),
        tag_variant: tag.and_then(variant_of),
        parent: parent_of(parent),
        parallel,
    }
}

#[inline(always)]
fn parent_of(context: Option<&Context>) -> Option<&Parent> {
    context?.0.as_ref()
}

#[inline(always)]
fn variant_of(tag: Tag<'_>) -> Option<Variant> {
    match tag {
        Tag::Integer(is_negative, magnitude) => Variant::of_integer(is_negative, magnitude),
        Tag::Text(text) => Variant::of_text(text),
    }
}

/// Puts an instant, or a value, into the trace.
#[inline(always)]
pub fn mark(site: &'static Site, value: Option<f64>) {
    #[inline(never)]
    fn record(site: &'static Site, value: Option<f64>) {
        threads::probe(site, |recorder| recorder.mark(site, value));
    }
    if !site.gate.is_muted() {
        record(site, value);
    }
}

/// Adds a call that took `duration` by some other clock.
pub fn measured(site: &'static Site, duration: Duration, request: Request<'_>) {
    /// A longer call is no measurement, and could overflow the sums.
    const LONGEST_NS: u128 = 1 << 52;
    if site.gate.is_muted() {
        return;
    }
    if duration.as_nanos() > LONGEST_NS {
        return crate::session::note("a `measured!` call of more than 52 days was dropped");
    }
    let mut digits: [u8; Tag::LONGEST_INTEGER] = [0; Tag::LONGEST_INTEGER];
    let options: Options<'_> = options_of(&request, &mut digits);
    threads::probe(site, |it| it.add_measured(site, &options, duration.as_nanos() as u64));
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
