//! Every way in which a run ends gives its output, once.

use super::output::Output;
use super::state::with_session;
use super::{facts, local, output, tracing};
use crate::os::neighbours::{self, Neighbours, Request};
use crate::os::{self, signals::Event};
use crate::record::sync::Lock;
use crate::settings::{Settings, Signals};
use hpc_timer_data::Profile;
use hpc_timer_data::profile::data::Run;
use hpc_timer_data::view::Kind;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};

/// How long the output may hold up a signal or an abort. The first limit applies if the output is
/// stuck, and the second if it is still at work on a large profile. Slurm sends SIGKILL 30 s after
/// SIGTERM.
const TIMEOUTS_WHEN_DYING: [Duration; 2] = [Duration::from_secs(4), Duration::from_secs(20)];
/// Ranks on other nodes cannot say when they have saved, so a signalled rank gives them this long.
const TIME_FOR_OTHER_NODES: Duration = Duration::from_secs(2);

/// Held while output is written: a second ending waits for the first, and no earlier snapshot can
/// replace the final file.
static WRITER: LazyLock<Lock<Writer>> = LazyLock::new(Lock::default);
static FINISHED: AtomicBool = AtomicBool::new(false);
/// Set once the last file has been written, or has failed with a warning.
static SAVED: AtomicBool = AtomicBool::new(false);
/// In a job of several ranks: the launcher's variable for this rank, and how many ranks there are.
static PLACE_IN_JOB: OnceLock<(String, Option<u32>)> = OnceLock::new();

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
    /// The run is over. The text says what ended it, if that was not the program's own choice.
    End(Option<&'static str>),
}

pub(super) fn install(settings: &Settings, run: &Run) {
    extern "C" fn at_exit() {
        if !os::is_forked_child() {
            os::signals::die_if_signalled();
            finish();
            #[cfg(feature = "mpi")]
            exit_as_a_rank();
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
            write_while_dying("a panic", Request::Save);
        }));
    }
    let mut has_threads: bool = false;
    if let signals @ (Signals::On | Signals::Usr1) = settings.signals.unwrap_or_default() {
        has_threads |= os::signals::watch(signals == Signals::Usr1, on_signal);
        if let Some(variable) = facts::rank_variable().filter(|_| run.job_size != Some(1)) {
            PLACE_IN_JOB.get_or_init(|| (variable, run.job_size));
            has_threads |= neighbours::listen(on_request);
        }
    }
    if let Some(interval) = settings.interval {
        has_threads |= os::spawn("save", move || {
            while !has_finished() {
                std::thread::sleep(interval);
                write(Occasion::Checkpoint);
            }
        });
    }
    if has_threads {
        os::exit_with_the_last_thread();
    }
}

pub(crate) fn finish() {
    write(Occasion::End(None));
}

pub(super) fn has_finished() -> bool {
    FINISHED.load(Relaxed)
}

fn on_signal(event: Event) {
    // The write runs on another thread, since this one must stay free to answer a fatal signal.
    let carry_on =
        |occasion: Occasion| os::within(Duration::from_millis(500), move || write(occasion));
    match event {
        Event::Fatal(signal) => {
            let signalled = Instant::now();
            write_last(signal);
            wait_for_neighbours(Request::Save, signalled + TIME_FOR_OTHER_NODES);
        }
        Event::Handled => _ = carry_on(Occasion::Checkpoint),
        Event::Usr1 => _ = carry_on(Occasion::Interim),
    }
}

/// Another rank on this node is dying. Gives whether this run goes on.
fn on_request(request: Request) -> bool {
    match request {
        Request::Save => write(Occasion::Checkpoint),
        Request::Finish => write(Occasion::End(Some("MPI_Abort on another rank"))),
    }
    !has_finished()
}

/// Writes the output of a process that is about to abort, and sends `request` to the other ranks on its
/// node.
pub(super) fn write_while_dying(cause: &'static str, request: Request) {
    if !os::is_forked_child() {
        local::unobserved(|_| {
            write_last(cause);
            wait_for_neighbours(request, Instant::now());
        });
    }
}

fn write_last(cause: &'static str) {
    let job = move || write(Occasion::End(Some(cause)));
    if os::supervise(TIMEOUTS_WHEN_DYING, job, os::signals::release_held_thread).is_none() {
        output::remove_drafts();
        let what: &str =
            if SAVED.load(Relaxed) { "printing the report" } else { "saving the profile" };
        let warning = format!("gave up on {what}, which took too long after {cause}");
        output::warn_within(Duration::from_millis(500), &[warning]);
    }
}

/// The launcher kills the other ranks as soon as this one has died, so it stays until those on its node
/// have saved. If there are more elsewhere, it stays until `for_other_nodes`.
pub(super) fn wait_for_neighbours(request: Request, for_other_nodes: Instant) {
    let Some((variable, size)) = PLACE_IN_JOB.get() else { return };
    let [usual, longest] = TIMEOUTS_WHEN_DYING;
    let ask = move || Neighbours::ask(request, variable);
    if let Some(neighbours) = os::supervise([usual; 2], ask, os::signals::release_held_thread) {
        let (now, are_all_here) =
            (Instant::now(), size.is_some_and(|it| it as usize <= 1 + neighbours.count));
        neighbours.wait(if are_all_here { now } else { for_other_nodes }, now + longest);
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
                profile: Profile::from(session.conclude(thread, is_last).0),
                file,
                views: if prints { views(&session.settings()) } else { Vec::new() },
                destination: session.report_destination(),
                warnings: session.take_warnings(),
            })
        })??;
        let failure: Option<String> = output.save().err();
        writer.has_saved |= output.file.is_some() && failure.is_none();
        let repeated: bool = std::mem::replace(&mut writer.failing, failure.is_some());
        if occasion != Occasion::Checkpoint || !repeated {
            output::warn(failure.as_slice());
        }
        if is_last && failure.is_some() {
            output::remove_drafts();
        }
        SAVED.store(is_last, Relaxed);
        output.print();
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

#[cfg(feature = "mpi")]
fn exit_as_a_rank() {
    // Launchers take a rank that exits without `MPI_Finalize` for a failure, and kill the others.
    if with_session(|it, _| it.rank.began.is_some() && it.rank.ended.is_none()) == Some(true) {
        local::unobserved(|_| wait_for_neighbours(Request::Save, Instant::now()));
    }
    warn_of_later_calls();
}

/// Warns if regions ran after the job's one report was made. Only rank 0 does, as it alone prints.
#[cfg(feature = "mpi")]
fn warn_of_later_calls() {
    let has_more = local::unobserved(|thread| {
        with_session(|session, _| {
            let reduced: Option<u64> = session.rank.reduced_calls;
            reduced.is_some_and(|reduced| {
                super::rank::all_calls(&session.snapshot(thread).0) > reduced
            })
        })
    });
    if has_more == Some(true) {
        let warning: &str = "regions that began after MPI_Finalize are in no report. \
                             HPC_TIMER_MPI=files keeps them";
        output::warn(&[warning.to_owned()]);
    }
}
