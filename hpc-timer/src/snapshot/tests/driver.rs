//! Calls a thread's dispatcher as probes do, so that the tests take the same paths as a program.

use crate::record::{self, CallId, Dispatcher, Parent, Recorder, Site, Variant};
use hpc_timer_data::aggregate::Amounts;

/// A probe's options. Unlike the recorder's, they own their parent, which keeps the tests short.
#[derive(Clone, Copy, Default)]
pub(super) struct Options<'a> {
    pub(super) work: Amounts,
    pub(super) tag: Option<&'a str>,
    pub(super) parent: Option<Parent>,
    pub(super) parallel: bool,
}

pub(super) struct Thread {
    pub(super) dispatcher: Dispatcher,
    /// How many entries, and how many exits, went to the dispatcher.
    calls: [u64; 2],
    /// How many calls were counted inline.
    pub(super) inline_calls: u64,
}

impl Thread {
    pub(super) fn new(recorder: Recorder) -> Self {
        Self { dispatcher: Dispatcher::with(recorder), calls: [0; 2], inline_calls: 0 }
    }

    /// How many entries, and how many exits, have taken the fast path.
    pub(super) fn fast_calls(&self) -> [u64; 2] {
        [0, 1].map(|kind| self.calls[kind] - self.dispatcher.slow_calls[kind].get())
    }

    pub(super) fn with<T>(&self, action: impl FnOnce(&mut Recorder) -> T) -> T {
        self.dispatcher.with_recorder(action).unwrap()
    }

    pub(super) fn context(&self) -> Parent {
        self.with(Recorder::context)
    }

    pub(super) fn declare(&self, call: CallId, work: Amounts) {
        self.dispatcher.declare(call, work);
    }

    pub(super) fn mark(&self, site: &'static Site, value: Option<f64>) {
        self.with(|recorder| recorder.mark(site, value));
    }

    /// Runs `action` as this thread's own call of `reset`, `snapshot` and the like would run.
    pub(super) fn settled<T>(&self, action: impl FnOnce() -> T) -> T {
        self.with(Recorder::settle_counts);
        let result: T = action();
        self.with(Recorder::unsettle_counts);
        result
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        self.dispatcher.stop();
    }
}

pub(super) fn enter(thread: &mut Thread, site: &'static Site, options: Options) -> CallId {
    if site.gate.is_muted() {
        return CallId::NONE;
    }
    thread.calls[0] += 1;
    let Options { work, tag, ref parent, parallel } = options;
    let (tag_variant, parent) = (tag.and_then(Variant::of_text), parent.as_ref());
    let dispatcher: &Dispatcher = &thread.dispatcher;
    let fast: Option<CallId> = match (work, tag, parent) {
        _ if parallel || tag.is_some() != tag_variant.is_some() => None,
        ([None, None], None, None) => Some(dispatcher.enter(site)),
        _ => dispatcher.try_with(site, tag_variant, parent, &work),
    };
    let options = record::Options { work, tag, tag_variant, parent, parallel };
    let call: CallId = fast.unwrap_or_else(|| dispatcher.enter_slowly(site, &options));
    thread.inline_calls += u64::from(call.is_inline());
    call
}

pub(super) fn exit(thread: &mut Thread, call: CallId) {
    if call != CallId::NONE {
        thread.calls[1] += 1;
        thread.dispatcher.exit(call);
    }
}
