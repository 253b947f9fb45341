//! For systems other than Linux. What the standard library cannot tell is unknown.

pub(crate) mod accounts {
    use crate::os::usage::Usage;

    pub(crate) fn usage() -> Option<Usage> {
        None
    }

    pub(crate) enum ThreadClock {}

    impl ThreadClock {
        pub(crate) fn own() -> Option<Self> {
            None
        }

        pub(crate) fn read(&self) -> Option<std::time::Duration> {
            match *self {}
        }
    }
}

pub(crate) mod claims {
    pub(crate) fn claim(_file: &std::path::Path) -> bool {
        true
    }
}

pub(crate) mod errno {
    pub(crate) struct KeptErrno;

    impl KeptErrno {
        pub(crate) fn new() -> Self {
            Self
        }
    }
}

/// A forked child finds its parent's state here, whose locks all refuse it. So it records nothing.
pub(crate) mod forks {
    pub(crate) fn generation() -> u32 {
        0
    }

    pub(crate) fn unrecorded_children() -> Option<&'static std::sync::atomic::AtomicU64> {
        None
    }

    pub(crate) fn in_each_child(_handler: extern "C" fn()) {}

    pub(crate) fn spawn_in_child(_name: String, _job: Box<dyn FnOnce() + Send>) -> bool {
        false
    }
}

pub(crate) mod files {
    use std::fs::File;
    use std::io;
    use std::path::{Path, PathBuf};

    /// No code runs before `main` here, so the folder at first use stands in.
    pub(crate) fn start_folder() -> PathBuf {
        std::env::current_dir().unwrap_or_default()
    }

    pub(crate) fn file_identity(_file: &File) -> Option<[u64; 2]> {
        None
    }

    pub(crate) fn create_nameless(_folder: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn give_name(_file: &File, _path: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

pub(crate) mod hooks {
    use std::cell::Cell;

    pub(crate) fn stay_loaded() {}

    pub(crate) fn own_library() -> Option<String> {
        None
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
}

pub(crate) mod last_thread {
    pub(crate) fn exit_with_the_last_thread() {}
}

pub(crate) mod machine {
    pub(crate) fn clock_sources() -> Option<String> {
        None
    }

    pub(crate) fn peak_memory_bytes() -> Option<u64> {
        None
    }

    pub(crate) fn time_queued() -> Option<std::time::Duration> {
        None
    }

    pub(crate) fn memory_left_bytes() -> Option<u64> {
        None
    }

    pub(crate) fn host() -> Option<String> {
        ["HOSTNAME", "COMPUTERNAME"].into_iter().find_map(|name| std::env::var(name).ok())
    }
}

pub(crate) mod neighbours {
    use std::time::Instant;

    #[derive(Clone, Copy, PartialEq)]
    #[allow(dead_code)]
    pub(crate) enum Request {
        Save,
        Finish,
    }

    pub(crate) fn listen(_respond: fn(Request) -> bool) -> bool {
        false
    }

    pub(crate) struct Neighbours {
        pub(crate) count: usize,
    }

    impl Neighbours {
        pub(crate) fn ask(_request: Request, _rank_variable: &str) -> Self {
            Self { count: 0 }
        }

        pub(crate) fn wait(self, _earliest: Instant, _latest: Instant) {}
    }
}

pub(crate) mod processes {
    pub(crate) fn lineage(_process: u32) -> Vec<String> {
        Vec::new()
    }

    pub(crate) fn reads_from_a_pipe(_process: u32) -> bool {
        false
    }
}

pub(crate) mod signal_mask {
    pub(crate) fn with_all_blocked<T>(action: impl FnOnce() -> T) -> T {
        action()
    }

    pub(crate) fn without_write_signals(writes: impl FnOnce()) {
        writes();
    }
}

pub(crate) mod signals {
    #[derive(Clone, Copy)]
    #[expect(dead_code)]
    pub(crate) enum Event {
        Fatal(&'static str),
        Handled,
        Usr1,
    }

    pub(crate) fn watch(_usr1: bool, _respond: fn(Event)) -> bool {
        false
    }

    pub(crate) fn has_another_copy() -> bool {
        false
    }

    pub(crate) fn die_if_signalled() {}

    pub(crate) fn release_held_thread() {}
}

pub(crate) mod streams {
    use std::io::Write;

    pub(crate) fn is_standard_stream(_descriptor: u8) -> bool {
        true
    }

    pub(crate) fn write_to_stdout(text: &[u8]) -> bool {
        use std::io::Write;
        std::io::stdout().write_all(text).and_then(|()| std::io::stdout().flush()).is_ok()
    }

    pub(crate) fn write_to_stderr(text: &[u8]) {
        let _ = std::io::stderr().write_all(text);
    }
}

pub(crate) mod thread_names {
    pub(crate) fn thread_name() -> Option<String> {
        std::thread::current().name().map(str::to_owned)
    }

    pub(crate) fn thread_name_begins_with(prefix: &str) -> bool {
        std::thread::current().name().is_some_and(|name| name.starts_with(prefix))
    }

    pub(crate) fn is_main_thread() -> bool {
        std::thread::current().name() == Some("main")
    }
}
