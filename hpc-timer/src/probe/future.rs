//! Times a future. Its first poll is a call, and each later one adds its time to that call's region.

use super::context::Context;
use super::entry::enter_with;
use super::guard::Guard;
use super::values::{Request, Tag};
use crate::record::{CallId, Site};
use crate::session::local;
use std::pin::Pin;
use std::task::{self, Poll};

/// A probe with its options, which outlive the expressions that gave them.
pub struct FutureProbe {
    site: &'static Site,
    work: [Option<f64>; 2],
    tag: Option<Box<str>>,
    parent: Option<Context>,
    parallel: bool,
    has_begun: bool,
}

impl FutureProbe {
    /// Keeps the options for the polls to come.
    #[inline]
    pub fn new(
        site: &'static Site,
        Request { flops, bytes, tag, parent, parallel }: Request<'_>,
    ) -> Self {
        let text = |tag: Tag<'_>| local::idly(|| tag.text(&mut [0; Tag::LONGEST_INTEGER]).into());
        let (tag, parent) = (tag.map(text), parent.copied());
        Self { site, work: [flops, bytes], tag, parent, parallel, has_begun: false }
    }

    /// Gives a future that does what this one does, and times each poll.
    #[inline]
    pub fn time<F: Future>(self, future: F) -> Timed<F> {
        Timed { probe: self, future }
    }

    fn enter(&mut self) -> Guard {
        let (site, [flops, bytes]) = match self.has_begun {
            true => (local::idly(|| self.site.resumption()), [None; 2]),
            false => (self.site, self.work),
        };
        let (tag, parent) = (self.tag.as_deref().map(Tag::Text), self.parent.as_ref());
        let guard: Guard =
            enter_with(site, Request { flops, bytes, tag, parent, parallel: self.parallel });
        // If recording is paused or off, the first poll that it sees is the call.
        self.has_begun |= guard.call.0 != CallId::NONE;
        guard
    }
}

/// It holds no guard between polls, so it is `Send` if its future is.
pub struct Timed<F> {
    probe: FutureProbe,
    future: F,
}

impl<F: Future> Future for Timed<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<F::Output> {
        // SAFETY: nothing moves `future` out. The type has no `Drop`, and is `Unpin` only if `F` is.
        #[expect(unsafe_code)]
        let (probe, future) = unsafe {
            let Self { probe, future } = self.get_unchecked_mut();
            (probe, Pin::new_unchecked(future))
        };
        let _guard: Guard = probe.enter();
        future.poll(context)
    }
}
