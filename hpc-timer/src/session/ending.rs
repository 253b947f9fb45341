//! Every way in which a run ends gives its output, once.

use super::output::Output;
use super::{local, output, tracing, with_session};
use crate::Profile;
use crate::config::{Settings, Signals};
use crate::os::{self, signals::Event};
use crate::record::sync::Lock;
use crate::report::Kind;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// However the output goes, a signal or an abort takes effect after this long.
const PATIENCE_WHEN_DYING: Duration = Duration::from_secs(4);

/// Held while output is written: a second ending waits for the first, and no earlier snapshot can
/// replace the final file.
static WRITER: LazyLock<Lock<Writer>> = LazyLock::new(Lock::default);
static FINISHED: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
struct Writer {
    /// Whether the last write of the file failed, and so has been warned of.
    failing: bool,
    has_saved: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    /// Only the file is written.
    Checkpoint,
    Interim,
    /// With what ended the run, if that was not the program's own choice.
    End(Option<&'static str>),
}

pub(super) fn install(settings: &Settings) {
    extern "C" fn at_exit() {
        if !os::is_forked_child() {
            os::signals::die_if_signalled();
            finish();
            #[cfg(feature = "mpi")]
            super::job::warn_of_later_calls();
            os::signals::die_if_signalled();
        }
    }
    os::stay_loaded();
    os::at_exit(at_exit);

    // An unwinding panic ends in `at_exit`, or is caught and ends nothing.
    if cfg!(panic = "abort") && !std::thread::panicking() {
        let earlier = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            earlier(panic);
            write_while_dying("a panic");
        }));
    }
    match settings.signals.unwrap_or_default() {
        Signals::Off => {}
        signals => os::signals::watch(signals == Signals::Usr1, on_signal),
    }
    if let Some(interval) = settings.interval {
        os::spawn(move || {
            while !has_finished() {
                std::thread::sleep(interval);
                write(Occasion::Checkpoint);
            }
        });
    }
}

pub(crate) fn finish() {
    write(Occasion::End(None));
}

pub(super) fn has_finished() -> bool {
    FINISHED.load(Relaxed)
}

fn on_signal(event: Event) {
    // Off this thread, which must stay free for a fatal signal.
    let carry_on =
        |occasion: Occasion| os::within(Duration::from_millis(500), move || write(occasion));
    match event {
        Event::Fatal(signal) => write_while_dying(signal),
        Event::Handled => _ = carry_on(Occasion::Checkpoint),
        Event::Usr1 => _ = carry_on(Occasion::Interim),
    }
}

pub(super) fn write_while_dying(cause: &'static str) {
    if !os::is_forked_child() {
        local::unobserved(|_| {
            os::within(PATIENCE_WHEN_DYING, move || write(Occasion::End(Some(cause))))
        });
    }
}

fn write(occasion: Occasion) {
    if os::is_forked_child() {
        return;
    }
    local::unobserved(|thread| {
        let mut writer = WRITER.lock().filter(|_| !has_finished())?;
        let is_last: bool = matches!(occasion, Occasion::End(_));
        let output: Output = with_session(|session, _| {
            if let Occasion::End(cause) = occasion {
                FINISHED.store(true, Relaxed);
                session.notes.extend(cause.map(|cause| format!("the run was ended by {cause}")));
            }
            let (file, prints) =
                (session.own_file(), occasion != Occasion::Checkpoint && session.prints());
            (prints || file.is_some() || tracing::writer().is_some()).then(|| Output {
                profile: Profile::new(session.conclude(thread, is_last).0),
                file,
                views: if prints { views(&session.settings()) } else { Vec::new() },
                warnings: session.take_warnings(),
            })
        })??;
        let has_file: bool = output.file.is_some();
        let failure: Option<String> = output.write().err();
        writer.has_saved |= has_file && failure.is_none();
        let repeated: bool = std::mem::replace(&mut writer.failing, failure.is_some());
        if occasion != Occasion::Checkpoint || !repeated {
            output::warn(failure.as_slice());
        }
        Some(())
    });
}

pub(super) fn views(settings: &Settings) -> Vec<Kind> {
    settings.report.clone().unwrap_or_else(|| Kind::USUAL.to_vec())
}

/// Ends the run with `write` in place of the usual output. It is told whether this rank has saved a
/// file of its own.
#[cfg(feature = "mpi")]
pub(super) fn finish_with(write: impl FnOnce(bool)) {
    if let Some(writer) = WRITER.lock().filter(|_| !has_finished()) {
        FINISHED.store(true, Relaxed);
        local::idly(|| write(writer.has_saved));
    }
}
