//! Hooks every way in which a run can end, so that each gives the output.

use super::conclusion::{self, Occasion, has_finished, write};
#[cfg(feature = "mpi")]
use super::state::with_session;
use super::{facts, local, output};
use crate::os::neighbours::{self, Neighbours, Request};
use crate::os::{self, signals::Event};
use crate::settings::{Settings, Signals};
use hpc_timer_data::profile::data::Run;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// How long the output may hold up a signal or an abort. The first limit applies if the output is
/// stuck, and the second if it is still at work on a large profile. Slurm sends SIGKILL 30 s after
/// SIGTERM.
const TIMEOUTS_WHEN_DYING: [Duration; 2] = [Duration::from_secs(4), Duration::from_secs(20)];
/// Ranks on other nodes cannot say when they have saved, so a signalled rank gives them this long.
const TIME_FOR_OTHER_NODES: Duration = Duration::from_secs(2);

/// In a job of several ranks: the launcher's variable for this rank, and how many ranks there are.
static PLACE_IN_JOB: OnceLock<(String, Option<u32>)> = OnceLock::new();

pub(super) fn install(settings: &Settings, run: &Run) {
    extern "C" fn at_exit() {
        os::signals::die_if_signalled();
        write(Occasion::End(None));
        #[cfg(feature = "mpi")]
        if !os::is_forked_child() {
            exit_as_a_rank();
        }
        os::signals::die_if_signalled();
    }
    os::at_exit(at_exit);
    os::stay_loaded();

    // An unwinding panic ends in `at_exit`, or is caught and ends nothing. The hook has a lock, which a thread
    // of a worker's parent may have held.
    if cfg!(panic = "abort") && !std::thread::panicking() && !os::is_forked_child() {
        let earlier = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            earlier(panic);
            write_while_dying("a panic", Request::Save);
        }));
    }
    let mut has_threads: bool = settings.sample_hz.is_some();
    if let signals @ (Signals::On | Signals::Usr1) = settings.signals.unwrap_or_default() {
        has_threads |= os::signals::watch(signals == Signals::Usr1, on_signal);
        if let Some(variable) =
            facts::rank_variable().filter(|_| run.rank.is_some() && run.job_size != Some(1))
        {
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
            if conclusion::is_saved() { "printing the report" } else { "saving the profile" };
        let warning = format!("gave up on {what}, which took too long after {cause}");
        output::warn_within(Duration::from_millis(500), &[warning]);
    }
}

/// The launcher kills the other ranks as soon as this one has died, so it stays until those on its node
/// have saved. If there are more elsewhere, it stays until `for_other_nodes`.
pub(super) fn wait_for_neighbours(request: Request, for_other_nodes: Instant) {
    let Some((variable, size)) = PLACE_IN_JOB.get().filter(|_| !os::is_forked_child()) else {
        return;
    };
    let [usual, longest] = TIMEOUTS_WHEN_DYING;
    let ask = move || Neighbours::ask(request, variable);
    if let Some(neighbours) = os::supervise([usual; 2], ask, os::signals::release_held_thread) {
        let (now, are_all_here) =
            (Instant::now(), size.is_some_and(|it| it as usize <= 1 + neighbours.count));
        neighbours.wait(if are_all_here { now } else { for_other_nodes }, now + longest);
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
            reduced
                .is_some_and(|reduced| conclusion::all_calls(&session.snapshot(thread).0) > reduced)
        })
    });
    if has_more == Some(true) {
        let warning: &str = "regions that began after MPI_Finalize are in no report. \
                             HPC_TIMER_MPI=files keeps them";
        output::warn(&[warning.to_owned()]);
    }
}
