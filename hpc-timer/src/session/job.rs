//! The run as one rank of an MPI job: its time between `MPI_Init` and `MPI_Finalize`, and the one
//! output for all ranks.

use super::output::{self, Output};
use super::{REGISTRY, ending, local, tracing, with_session};
use crate::config::{self, Mpi};
use crate::mpi::Offset;
use crate::os::neighbours::Request;
use hpc_timer_data::Profile;
use hpc_timer_data::profile::data::{Data, Note, Region, Run};
use hpc_timer_data::profile::ranks::MpiTimes;
use hpc_timer_data::profile::reduction::{Link, reduce};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

#[derive(Default)]
pub(super) struct Job {
    pub(super) first_offset: Option<Offset>,
    /// Of `MPI_COMM_WORLD`.
    size: u32,
    /// How many calls rank 0 had made when the ranks were reduced.
    reduced_calls: Option<u64>,
    /// The stopwatch at the end of `MPI_Init`, and at the start of `MPI_Finalize`.
    began: Option<Duration>,
    ended: Option<Duration>,
}

impl Job {
    pub(super) fn reset(&mut self) {
        (self.began, self.ended) =
            [self.began, self.ended].map(|it| it.and(Some(Duration::ZERO))).into();
    }

    /// Where several threads call MPI, the one that spends the longest in it counts.
    pub(super) fn times(&self, data: &Data) -> Option<MpiTimes<u128>> {
        let end_ns: u128 = self.ended.map_or(data.run.wall_ns, |ended| ended.as_nanos());
        let span_ns: u128 = end_ns.saturating_sub(self.began?.as_nanos());
        let mut inside_ns: BTreeMap<usize, u128> = BTreeMap::new();
        let calls = data.paths.iter().filter(|path| data.regions[path.region].is_mpi());
        for share in calls.flat_map(|path| &path.threads) {
            *inside_ns.entry(share.thread).or_default() += share.exclusive_ns;
        }
        let outside_ns: u128 = span_ns.saturating_sub(inside_ns.into_values().max().unwrap_or(0));
        Some(MpiTimes { span_ns, outside_ns })
    }
}

pub(super) fn note_on_bytes(data: &Data) -> Option<Note> {
    let is_unsure = |it: &Region| it.is_mpi() && ["MPI_Irecv", "MPI_Imrecv"].contains(&&*it.name);
    let text: &str = "a non-blocking receive counts the bytes that its buffer has room for, so its own \
                      and its callers' may be too many";
    data.regions.iter().any(is_unsure).then(|| Note::plain(text))
}

/// MPI knows better than the launcher's variables, unless each of the launcher's ranks is a world of
/// its own. Gives how long to wait for the other ranks, if their clocks are to be aligned now.
pub(crate) fn join(rank: u32, size: u32) -> Option<Duration> {
    with_session(|session, _| {
        session.job.size = size;
        if size > 1 || session.run.job_size.is_none() {
            (session.run.rank, session.run.job_size) = (Some(rank), Some(size));
        }
        match session.settings().mpi? {
            Mpi::Align(deadline) if size > 1 => Some(deadline),
            _ => None,
        }
    })?
}

/// Gives the launch an id, if its launcher has not.
fn identify(run: &mut Run, offset: Offset) {
    if run.job.is_none() || std::mem::take(&mut run.job_is_batch) {
        let batch: String = run.job.take().map_or_else(String::new, |it| it + ".");
        run.job = Some(format!("{batch}{}", offset.job_id));
    }
}

/// Ends `MPI_Init`.
pub(crate) fn begin(offset: Option<Offset>) {
    with_session(|session, _| {
        (session.job.first_offset, session.job.began) =
            (offset, Some(session.stopwatch.read().wall));
        offset.inspect(|&offset| identify(&mut session.run, offset));
        if let Some((writer, registry)) = tracing::writer().zip(REGISTRY.get()) {
            writer.join(session.run.clone(), offset.map(|it| it.anchor(registry.recording.clock)));
        }
    });
}

/// Begins `MPI_Finalize`. Gives how long to wait for the other ranks, if they are to be reduced.
pub(crate) fn end() -> Option<Duration> {
    with_session(|session, _| {
        session.job.ended = Some(session.stopwatch.read().wall);
        match session.settings().mpi.unwrap_or_default() {
            Mpi::Reduce(deadline) | Mpi::Align(deadline) if session.job.size > 1 => Some(deadline),
            _ => None,
        }
    })?
}

pub(crate) fn align(offset: Offset) {
    if let Some((writer, registry)) = tracing::writer().zip(REGISTRY.get()) {
        writer.align(offset.anchor(registry.recording.clock));
    }
}

pub(crate) fn die(cause: &'static str, request: Request) {
    // A rank that aborts before its first probe must still let the others save.
    if local::idly(super::start).is_some() {
        ending::write_while_dying(cause, request);
    }
}

/// False if the output is still to be done, by each rank for itself.
pub(crate) fn finish_together(link: &mut impl Link, offset: Option<Offset>) -> bool {
    let own = with_session(|session, thread| {
        (!ending::has_finished()).then(|| session.conclude(thread, false))
    });
    let (data, taken) = own.flatten().unzip();
    let mut facts =
        Data { run: data.as_ref().map(|it| it.run.clone()).unwrap_or_default(), ..Data::default() };
    let is_root: bool = link.rank() == 0;
    let calls: Option<u64> = data.as_ref().map(all_calls);
    let is_done: bool = reduce(link, data, write_for_all);
    with_session(|session, _| session.job.reduced_calls = calls.filter(|_| is_done && is_root));
    if is_done && !is_root {
        ending::finish_with(|has_saved| {
            let stale =
                with_session(|session, _| session.own_file()).flatten().filter(|_| has_saved);
            stale.into_iter().for_each(output::remove);
        });
    }
    if let Some(taken) = taken.flatten().filter(|_| ending::has_finished()) {
        // Only now is it sure that no rank has written anything without this id.
        offset.filter(|_| is_done).inspect(|&offset| identify(&mut facts.run, offset));
        tracing::complete(&mut facts, taken, true);
    }
    is_done
}

fn all_calls(data: &Data) -> u64 {
    data.paths.iter().map(|path| path.calls()).fold(0, u64::saturating_add)
}

pub(super) fn at_exit() {
    // Launchers take a rank that exits without `MPI_Finalize` for a failure, and kill the others.
    if with_session(|it, _| it.job.began.is_some() && it.job.ended.is_none()) == Some(true) {
        local::unobserved(|_| ending::wait_for_neighbours(Request::Save, Instant::now()));
    }
    warn_of_later_calls();
}

/// Only rank 0 speaks, as in the report.
fn warn_of_later_calls() {
    let has_more = local::unobserved(|thread| {
        with_session(|session, _| {
            let reduced: Option<u64> = session.job.reduced_calls;
            reduced.is_some_and(|reduced| all_calls(&session.snapshot(thread).0) > reduced)
        })
    });
    if has_more == Some(true) {
        let warning: &str = "regions that began after MPI_Finalize are in no report. \
                             HPC_TIMER_MPI=files keeps them";
        output::warn(&[warning.to_owned()]);
    }
}

/// False if the file could not be written.
fn write_for_all(whole: Data) -> bool {
    // With no probe on any rank, there is no output.
    if whole.paths.is_empty() && REGISTRY.get().is_none() {
        return true;
    }
    let mut is_written: bool = false;
    ending::finish_with(|has_saved| {
        let Some((output, own_file)) = with_session(|session, _| {
            let settings = session.settings();
            let output = Output {
                profile: Profile::from(whole),
                file: settings.out.as_ref().map(|it| config::expand_placeholders(it, &session.run)),
                views: ending::views(&settings),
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
