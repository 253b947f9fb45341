//! For systems other than Linux. What the standard library cannot tell is unknown.

use super::Usage;
use std::cell::Cell;
use std::io::Write;

pub(crate) fn usage() -> Option<Usage> {
    None
}

pub(crate) fn thread_cpu_time() -> Option<u64> {
    None
}

pub(crate) fn thread_usage() -> Option<[u64; 5]> {
    None
}

pub(crate) fn file_identity(_file: &std::fs::File) -> Option<[u64; 2]> {
    None
}

pub(crate) fn clock_sources() -> Option<String> {
    None
}

pub(crate) fn peak_memory_bytes() -> Option<u64> {
    None
}

pub(crate) fn host() -> Option<String> {
    ["HOSTNAME", "COMPUTERNAME"].into_iter().find_map(|name| std::env::var(name).ok())
}

pub(crate) fn cpu() -> Option<String> {
    None
}

pub(crate) fn thread_name() -> Option<String> {
    std::thread::current().name().map(str::to_owned)
}

pub(crate) fn is_main_thread() -> bool {
    std::thread::current().name() == Some("main")
}

pub(crate) fn stay_loaded() {}

pub(crate) fn write_to_stderr(text: &[u8]) {
    let _ = std::io::stderr().write_all(text);
}

/// Probes in thread-local destructors that run after this one are not recorded.
pub(crate) fn at_thread_end(callback: fn()) {
    struct Hook(Cell<Option<fn()>>);
    impl Drop for Hook {
        fn drop(&mut self) {
            self.0.get().into_iter().for_each(|callback| callback());
        }
    }
    thread_local!(static HOOK: Hook = const { Hook(Cell::new(None)) });
    let _ = HOOK.try_with(|hook| hook.0.set(Some(callback)));
}

pub(crate) mod signals {
    #[derive(Clone, Copy)]
    #[expect(dead_code)]
    pub(crate) enum Event {
        Fatal(&'static str),
        Handled,
        Usr1,
    }

    pub(crate) fn watch(_usr1: bool, _respond: fn(Event)) {}

    pub(crate) fn die_if_signalled() {}

    pub(crate) fn with_all_blocked<T>(action: impl FnOnce() -> T) -> T {
        action()
    }
}
