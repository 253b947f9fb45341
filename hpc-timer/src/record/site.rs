//! One probe in the source.

mod moved_body;

use hpc_timer_data::profile::names::without_closures;
use moved_body::Written;
use std::borrow::Cow;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

/// What each probe keeps in a `static`. Its address is its identity.
#[derive(Debug)]
pub struct Site {
    /// Probes test this inline: while it is set, they do nothing else.
    muted: AtomicBool,
    ran: AtomicBool,
    /// The filter's answer, plus one; 0 until it has been asked.
    kept: AtomicU8,
    /// Set until it is known whether the statement that makes the guard also drops it.
    unwitnessed: AtomicBool,
    dropped_at_once: AtomicBool,
    pub(crate) line: u32,
    pub(crate) file: &'static str,
    name: Name,
    /// A function's key, once it has been worked out from the compiler's path.
    key: OnceLock<&'static str>,
}

#[derive(Debug)]
enum Name {
    Given(&'static str),
    OfFunction {
        /// Gives the type name of an item inside the function.
        inner_item: fn() -> &'static str,
        /// Known only where another attribute may have moved the function's body.
        written: Option<Written>,
    },
}

impl Site {
    /// The site of a region that the user named.
    pub const fn named(name: &'static str, file: &'static str, line: u32) -> Self {
        Self::new(Name::Given(name), file, line)
    }

    /// The site of the function that holds the item which `inner_item` names.
    pub const fn function(inner_item: fn() -> &'static str, file: &'static str, line: u32) -> Self {
        Self::new(Name::OfFunction { inner_item, written: None }, file, line)
    }

    /// The same for a function that was written as `name` in `module`, and has other attributes.
    pub const fn movable_function(
        inner_item: fn() -> &'static str,
        module: &'static str,
        name: &'static str,
        file: &'static str,
        line: u32,
    ) -> Self {
        let written: Option<Written> = Some(Written { module, name });
        Self::new(Name::OfFunction { inner_item, written }, file, line)
    }

    /// Here rather than in the expansion, where clippy would hold it against the user's `rust-version`.
    pub fn path_of<T>(item: &T) -> &'static str {
        std::any::type_name_of_val(item)
    }

    const fn new(name: Name, file: &'static str, line: u32) -> Self {
        Self {
            muted: AtomicBool::new(false),
            ran: AtomicBool::new(false),
            kept: AtomicU8::new(0),
            unwitnessed: AtomicBool::new(false),
            dropped_at_once: AtomicBool::new(false),
            line,
            file,
            name,
            key: OnceLock::new(),
        }
    }

    /// The name that the user gave, or else the function's key.
    pub(crate) fn name(&self) -> &'static str {
        let written: &Option<Written> = match &self.name {
            Name::Given(name) => return name,
            Name::OfFunction { written, .. } => written,
        };
        if let Some(key) = self.key.get() {
            return key;
        }
        // This allocates, and a timed allocator may ask for the same name meanwhile. That would
        // deadlock inside `get_or_init`, so the key is worked out before it.
        let path: Cow<'static, str> = without_closures(self.compiled_name());
        let own_path: Option<String> = written.as_ref().and_then(|it| it.own_path(&path));
        let key: &'static str = match own_path.map_or(path, Cow::Owned) {
            Cow::Borrowed(path) => path,
            Cow::Owned(path) => path.leak(),
        };
        self.key.get_or_init(|| key)
    }

    /// The name that the user gave, or else the compiler's path of the code around the probe.
    pub(crate) fn compiled_name(&self) -> &'static str {
        match self.name {
            Name::Given(name) => name,
            Name::OfFunction { inner_item, .. } => {
                let path: &'static str = inner_item();
                path.rsplit_once("::").map_or(path, |(function, _)| function)
            }
        }
    }

    pub(crate) fn is_function(&self) -> bool {
        matches!(self.name, Name::OfFunction { .. })
    }

    #[inline(always)]
    pub(crate) fn is_muted(&self) -> bool {
        self.muted.load(Relaxed)
    }

    /// Gives the earlier state.
    pub(super) fn set_muted(&self, muted: bool) -> bool {
        self.muted.swap(muted, Relaxed)
    }

    pub(super) fn is_kept(&self, ask: impl FnOnce() -> bool) -> bool {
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

    pub(super) fn mark_run(&self) {
        self.ran.store(true, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn wants_witness(&self) -> bool {
        self.unwitnessed.load(Relaxed)
    }

    pub(super) fn ask_for_witness(&self) {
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
