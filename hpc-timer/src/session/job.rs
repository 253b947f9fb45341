//! What `MPI_Init`, `MPI_Finalize` and `MPI_Abort` do to the run, up to the one output for all ranks.

use super::output::{self, Output};
use super::rank::ClockOffset;
use super::state::{REGISTRY, with_session};
use super::{conclusion, ending, local, start, switch, tracing};
use crate::os::neighbours::Request;
use crate::settings::{self, Mpi};
use hpc_timer_data::Profile;
use hpc_timer_data::profile::data::{Data, Run};
use hpc_timer_data::profile::reduction::{Transport, reduce};
use std::time::Duration;

/// Takes the rank and the job's size from MPI, in place of what the launcher's variables said. The
/// exception is a world of one rank, which happens when a launcher starts many independent copies.
/// Gives how long to wait for the other ranks, if their clocks are to be aligned now.
pub(crate) fn join(rank: u32, size: u32) -> Option<Duration> {
    with_session(|session, _| {
        session.rank.world_size = size;
        if size > 1 || session.run.job_size.is_none() {
            (session.run.rank, session.run.job_size) = (Some(rank), Some(size));
            switch::decide(&session.settings(), &session.run);
        }
        match session.settings().mpi? {
            Mpi::Align(deadline) if size > 1 && switch::is_on() => Some(deadline),
            _ => None,
        }
    })?
}

/// Gives the launch an id, if its launcher has not.
fn identify(run: &mut Run, offset: ClockOffset) {
    if run.job.is_none() || std::mem::take(&mut run.job_is_batch) {
        let batch: String = run.job.take().map_or_else(String::new, |it| it + ".");
        run.job = Some(format!("{batch}{}", offset.job_id));
    }
}

/// Called at the end of `MPI_Init`, where the span that the parallel efficiency covers begins.
pub(crate) fn begin(offset: Option<ClockOffset>) {
    with_session(|session, _| {
        (session.rank.first_offset, session.rank.began) =
            (offset, Some(session.stopwatch.read().wall));
        offset.inspect(|&offset| identify(&mut session.run, offset));
        if let Some((writer, registry)) = tracing::writer().zip(REGISTRY.get()) {
            writer.join(session.run.clone(), offset.map(|it| it.anchor(registry.shared.clock)));
        }
    });
}

/// Called at the start of `MPI_Finalize`. Gives how long to wait for the other ranks, if their profiles
/// are to be reduced to one.
pub(crate) fn end() -> Option<Duration> {
    with_session(|session, _| {
        session.rank.ended = Some(session.stopwatch.read().wall);
        match session.settings().mpi.unwrap_or_default() {
            Mpi::Reduce(deadline) | Mpi::Align(deadline)
                if session.rank.world_size > 1 && switch::is_on() =>
            {
                Some(deadline)
            }
            _ => None,
        }
    })?
}

pub(crate) fn align(offset: ClockOffset) {
    if let Some((writer, registry)) = tracing::writer().zip(REGISTRY.get()) {
        writer.align(offset.anchor(registry.shared.clock));
    }
}

pub(crate) fn die(cause: &'static str, request: Request) {
    // A rank that aborts before its first probe must still let the others save.
    if local::idly(start::start).is_some() {
        ending::write_while_dying(cause, request);
    }
}

/// Reduces all ranks' profiles to one, which rank 0 saves and prints. Gives false if that failed, so
/// that each rank must still write its own output.
pub(crate) fn finish_together(link: &mut impl Transport, offset: Option<ClockOffset>) -> bool {
    let own = with_session(|session, thread| {
        (!conclusion::has_finished()).then(|| session.conclude(thread, false))
    });
    let (data, taken) = own.flatten().unzip();
    let mut facts =
        Data { run: data.as_ref().map(|it| it.run.clone()).unwrap_or_default(), ..Data::default() };
    let is_root: bool = link.rank() == 0;
    let calls: Option<u64> = data.as_ref().map(conclusion::all_calls);
    let is_done: bool = reduce(link, data, write_for_all);
    with_session(|session, _| session.rank.reduced_calls = calls.filter(|_| is_done && is_root));
    if is_done && !is_root {
        conclusion::finish_with(|has_saved| {
            let stale =
                with_session(|session, _| session.own_file()).flatten().filter(|_| has_saved);
            stale.into_iter().for_each(output::remove);
        });
    }
    if let Some((taken, registry)) =
        taken.flatten().zip(REGISTRY.get()).filter(|_| conclusion::has_finished())
    {
        // A rank's files must all have the same job id or none, so the id is given only now that it is
        // sure that no rank will write a file of its own.
        offset.filter(|_| is_done).inspect(|&offset| identify(&mut facts.run, offset));
        tracing::complete(registry.shared, &mut facts, taken, true);
    }
    is_done
}

/// On rank 0, saves and prints the profile of the whole job. Gives false if the file could not be
/// written.
fn write_for_all(whole: Data) -> bool {
    // With no probe on any rank, there is no output.
    if whole.paths.is_empty() && REGISTRY.get().is_none() {
        return true;
    }
    let mut is_written: bool = false;
    conclusion::finish_with(|has_saved| {
        let Some((output, own_file)) = with_session(|session, _| {
            let settings = session.settings();
            let output = Output {
                profile: Profile::from(whole),
                file: settings
                    .out
                    .as_ref()
                    .map(|it| settings::expand_placeholders(it, &session.run)),
                views: conclusion::views(&settings),
                destination: session.report_destination(),
                warnings: session.take_warnings(),
            };
            (output, session.own_file())
        }) else {
            return;
        };
        let stale = own_file.filter(|own| has_saved && Some(own) != output.file.as_ref());
        match output.save() {
            Ok(()) => is_written = true,
            Err(warning) => output::warn(&[warning]),
        }
        output.print();
        stale.filter(|_| is_written).into_iter().for_each(output::remove);
    });
    is_written
}

pub(crate) fn note_unreduced(deadline: Duration) {
    with_session(|session, _| {
        session.note(format!(
            "the ranks were not reduced: one was more than {deadline:?} late for MPI_Finalize, is not \
             instrumented, or had called `finish()`. HPC_TIMER_MPI=reduce,10m waits longer, and \
             HPC_TIMER_MPI=files does not wait"
        ));
    });
}

pub(crate) fn note_unaligned(reason: String) {
    let text = format!(
        "the ranks' clocks were not measured in MPI_Init, so their drift is not corrected: {reason}"
    );
    with_session(|session, _| {
        session.note(text.clone());
        session.warnings.push(text);
    });
}
