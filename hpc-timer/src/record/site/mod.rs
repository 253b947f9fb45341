//! One probe in the source.

mod changed_gates;
mod gate;
mod moved_body;

pub(crate) use gate::{Gate, Route, Serial, Token};
pub(crate) use moved_body::Written;

use crate::os::Published;
use hpc_timer_data::aggregate::CallKind;
use hpc_timer_data::profile::names::without_closures;
use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

/// What each probe keeps in a `static`. Its address is its identity.
#[derive(Debug)]
pub struct Site {
    pub(crate) gate: Gate,
    ran: AtomicBool,
    /// This is 0 until the filter has been asked, and then 1 if the site is left out or 2 if it is
    /// kept.
    kept: AtomicU8,
    /// This is set until a `Witness` has seen whether the statement that makes the guard also drops
    /// it, as `let _ = region!(…)` does by mistake.
    unwitnessed: AtomicBool,
    dropped_at_once: AtomicBool,
    /// Whether it is in the list of `changed_gates`.
    is_listed: AtomicBool,
    pub(crate) kind: CallKind,
    pub(crate) line: u32,
    pub(crate) file: &'static str,
    name: SiteName,
    /// A function's key, once it has been worked out from the compiler's path.
    key: Published<Cow<'static, str>>,
    /// The site of the later parts of this one's calls, such as the later polls of a future.
    resumption: Published<Site>,
    next_listed: Published<Site>,
    /// Gives the calling thread its recorder, if this is its first probe. The site carries this
    /// function so that `record` need not know of the session, and the probe need not pass it.
    start_thread: fn(&'static Site),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum SiteName {
    Given(&'static str),
    OfFunction {
        /// Gives the type name of an item inside the function.
        inner_item: fn() -> &'static str,
        written: Written,
    },
}

impl Site {
    pub(crate) const fn new(
        name: SiteName,
        file: &'static str,
        line: u32,
        start_thread: fn(&'static Site),
    ) -> Self {
        Self {
            gate: Gate::new(),
            ran: AtomicBool::new(false),
            kept: AtomicU8::new(0),
            unwitnessed: AtomicBool::new(false),
            dropped_at_once: AtomicBool::new(false),
            line,
            file,
            name,
            is_listed: AtomicBool::new(false),
            kind: CallKind::Timed,
            key: Published::empty(),
            resumption: Published::empty(),
            next_listed: Published::empty(),
            start_thread,
        }
    }

    /// A site whose probes never do anything.
    pub(crate) const fn left_out() -> Self {
        Self { gate: Gate::muted(), ..Self::new(SiteName::Given(""), "", 0, |_| {}) }
    }

    /// The site at which a call that began at this one goes on, after a break. The first use allocates.
    #[inline]
    pub(crate) fn resumption(&'static self) -> &'static Self {
        let like = || Self::new(self.name, self.file, self.line, self.start_thread);
        self.resumption.get_or_leak(|| Self { kind: CallKind::Resumed, ..like() })
    }

    /// The name that the user gave, or else the function's key.
    pub(crate) fn name(&self) -> &'static str {
        let written: &Written = match &self.name {
            SiteName::Given(name) => return name,
            SiteName::OfFunction { written, .. } => written,
        };
        self.key.get_or_leak(|| {
            let path: Cow<'static, str> = without_closures(self.compiled_name());
            written.own_path(&path).map_or(path, Cow::Owned)
        })
    }

    /// The name that the user gave, or else the compiler's path of the code around the probe.
    pub(crate) fn compiled_name(&self) -> &'static str {
        match self.name {
            SiteName::Given(name) => name,
            SiteName::OfFunction { inner_item, .. } => {
                let path: &'static str = inner_item();
                path.rsplit_once("::").map_or(path, |(function, _)| function)
            }
        }
    }

    pub(in crate::record) fn start_thread(&'static self) {
        (self.start_thread)(self);
    }

    /// How a list for `HPC_TIMER_SKIP` names this probe, if it is a function's.
    pub(crate) fn skip_key(&self) -> Option<String> {
        let SiteName::OfFunction { written, .. } = &self.name else { return None };
        Some(format!("{}::{} {:08x}", written.module, written.name, written.fingerprint))
    }

    #[inline]
    pub(crate) fn is_named(&self, name: &str) -> bool {
        matches!(self.name, SiteName::Given(own) if own == name)
    }

    pub(crate) fn is_function(&self) -> bool {
        matches!(self.name, SiteName::OfFunction { .. })
    }

    pub(in crate::record) fn is_kept(&self, ask: impl FnOnce() -> bool) -> bool {
        if self.kept.load(Relaxed) == 0 {
            let kept: bool = ask();
            self.kept.store(1 + u8::from(kept), Relaxed);
            self.ran.fetch_or(!kept, Relaxed);
        }
        self.kept.load(Relaxed) == 2
    }

    pub(crate) fn has_run(&self) -> bool {
        self.ran.load(Relaxed)
    }

    pub(in crate::record) fn mark_run(&self) {
        self.ran.store(true, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn wants_witness(&self) -> bool {
        self.unwitnessed.load(Relaxed)
    }

    pub(in crate::record) fn ask_for_witness(&self) {
        self.unwitnessed.store(true, Relaxed);
    }

    pub(crate) fn witness(&self, still_open: bool) {
        if self.unwitnessed.swap(false, Relaxed) {
            self.dropped_at_once.store(!still_open, Relaxed);
        }
    }

    pub(crate) fn is_dropped_at_once(&self) -> bool {
        self.dropped_at_once.load(Relaxed)
    }
}
