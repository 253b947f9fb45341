//! What a trace lacks, and how far its clocks can be trusted.

use super::collectives::Collective;
use super::message::Message;
use super::paths::Paths;
use super::steps::{NO_STEP, Steps};
use crate::output::listed;
use crate::trace::Job;
use anyhow::{Result, bail};
use hpc_timer_data::profile::data::Run;
use hpc_timer_data::trace::mpi::MpiKind;
use hpc_timer_data::trace::mpi::operation::{ALLREDUCE, BARRIER};
use hpc_timer_data::trace::read::Trace;
use hpc_timer_data::view::stretches;
use hpc_timer_data::view::style::{Style, counted};

/// A run that lost this share of its time to the machine or to the probes gets a note.
const NOTABLE_LOSS: f64 = 0.1;

/// A send that no receive matches, or a receive that no send matches.
#[derive(Clone, Copy)]
pub struct Stray {
    pub is_send: bool,
    pub rank: u32,
    pub peer: u32,
    pub tag: u32,
}

#[derive(Default)]
pub struct Reliability {
    pub(super) has_mpi: bool,
    /// Whether each rank's end is the start of its `MPI_Finalize`.
    pub knows_finalize: bool,
    /// The whole ranks and stretches of time that are missing, as sentences.
    missing: Vec<String>,
    /// What an earlier release or a setting kept out of the trace, as sentences.
    unrecorded: Vec<String>,
    /// How many receives have no send and how many sends no receive, each with the first of them.
    strays: [Option<(u64, Stray)>; 2],
    pub(super) untimed_messages: u64,
    pub(super) broken_collectives: u64,
    /// Whether threads worked for no launcher, so that it is unknown who waited for them.
    pub has_unattached_work: bool,
    /// Whether a pause or a filter can have left calls out.
    is_selective: bool,
    /// What made the traced run unlike an ordinary one, as sentences.
    distortions: Vec<String>,
    /// For each process, the most by which its clock was off rank 0's. `None` if that is unknown.
    measured_errors: Option<Vec<u64>>,
    /// Whether there are several hosts, whose clocks were not compared at both ends of the run.
    may_drift: bool,
    /// The most by which something seems to end before what it depends on has begun.
    pub contradiction_ns: u64,
}

impl Reliability {
    /// # Errors
    ///
    /// If events are lost in the middle of a trace with messages.
    pub(super) fn of(job: &Job) -> Result<Self> {
        let traces: &[Trace] = &job.traces;
        let with_mpi = || traces.iter().filter(|it| it.regions().iter().any(|it| it.is_mpi()));
        if let Some(trace) = traces.iter().find(|it| it.has_gaps() && with_mpi().next().is_some()) {
            bail!(
                "{} has lost events in its middle, after which sends cannot be paired with their \
                 receives; `hpc-timer report` shows what is intact",
                trace.path.display()
            );
        }
        let has_mpi: bool = with_mpi().next().is_some();
        let is_selective: bool =
            traces.iter().any(|it| it.run.filter.is_some() || it.pauses().next().is_some());
        let cut: Vec<&Trace> = traces.iter().filter(|it| !it.is_whole()).collect();
        let missing = [
            missing_ranks(traces),
            (!cut.is_empty())
                .then(|| format!("these traces are cut short or damaged: {}", names(&cut))),
        ];
        let unrecorded = [
            (
                with_mpi().any(|it| !it.has_requests()),
                "this trace is of version 1, which does not say when a non-blocking receive was posted, or \
                 when a non-blocking send or collective ended; the waits that depend on those are not seen",
            ),
            (
                with_mpi().any(|it| !it.has_kinds_of_calls()),
                "this trace is of an earlier release, which did not record persistent requests, the modes of \
                 sends, what probes found, the making of communicators, or the times of MPI_Init and \
                 MPI_Finalize; the run is taken from the first probe to the last event",
            ),
            (
                has_mpi && is_selective,
                "an MPI call that was paused or filtered out counts as computation",
            ),
            (
                !has_mpi && traces.len() > 1,
                "the trace has no MPI calls, so its processes seem independent; the `mpi` feature records them",
            ),
        ];
        let has_several_hosts: bool = traces.iter().any(|it| it.run.host != traces[0].run.host);
        Ok(Self {
            has_mpi,
            knows_finalize: traces.iter().all(|it| it.is_whole() && it.mpi_span_ns()[1].is_some()),
            missing: missing.into_iter().flatten().collect(),
            unrecorded: unrecorded.iter().filter(|it| it.0).map(|it| it.1.to_owned()).collect(),
            is_selective,
            distortions: distortions(traces),
            measured_errors: traces.iter().map(Trace::clock_error_ns).collect(),
            may_drift: has_several_hosts && !traces.iter().all(Trace::is_drift_corrected),
            ..Self::default()
        })
    }

    pub(super) fn add_stray(&mut self, stray: Stray) {
        self.strays[usize::from(stray.is_send)].get_or_insert((0, stray)).0 += 1;
    }

    /// Ranks that all stopped recording between their MPI calls, as `finish()` makes them, leave a whole
    /// run. Those of a job that was killed do not. Call it once the messages and collectives are matched.
    pub(super) fn check_endings(&mut self, traces: &[Trace], is_any_inside_mpi: bool) {
        let is_unfinished =
            |it: &&Trace| it.is_whole() && matches!(it.mpi_span_ns(), [Some(_), None]);
        let unfinished: Vec<&Trace> = traces.iter().filter(is_unfinished).collect();
        let is_quiet: bool = !is_any_inside_mpi
            && self.strays.iter().all(Option::is_none)
            && self.broken_collectives == 0;
        if unfinished.len() == traces.len() && is_quiet {
            let note: &str = "the trace ends before MPI_Finalize, so each rank is taken to end \
                              at its last event";
            self.unrecorded.push(note.to_owned());
        } else if !unfinished.is_empty() {
            self.missing
                .push(format!("these traces end before MPI_Finalize: {}", names(&unfinished)));
        }
    }

    /// No message arrives before it is sent, and no rank leaves a barrier before the last has come.
    pub(super) fn check_clocks(
        &mut self,
        paths: &Paths,
        steps: &Steps,
        messages: &[Message],
        collectives: &[Collective],
    ) {
        let of_messages =
            messages.iter().map(|it| steps.begin(it.send).saturating_sub(steps.end(it.received)));
        let is_barrier = |it: &&Collective| {
            it.is_of_world
                && it.synchronises()
                && [BARRIER, ALLREDUCE].contains(&it.operation)
                && paths
                    .call(steps.path(it.parts[0].start))
                    .is_some_and(|call| call.kind == MpiKind::Collective)
        };
        let of_barriers = collectives.iter().filter(is_barrier).filter_map(|barrier| {
            let last_in: u64 = barrier.parts.iter().map(|it| steps.begin(it.start)).max()?;
            let ends = barrier.parts.iter().filter(|it| it.end != NO_STEP);
            last_in.checked_sub(ends.map(|it| steps.end(it.end)).min()?)
        });
        // The ends of a trace that is cut are not those of its calls.
        if self.missing.is_empty() {
            self.contradiction_ns = of_messages.chain(of_barriers).max().unwrap_or(0);
        }
    }

    /// The most by which the clocks of two processes may differ.
    pub fn clock_error_between(&self, one: usize, other: usize) -> u64 {
        let measured =
            self.measured_errors.as_ref().map_or(0, |it| it[one].saturating_add(it[other]));
        if one == other { 0 } else { measured.max(self.contradiction_ns) }
    }

    /// The same for any two processes. `None` if the clocks' error was not measured.
    pub fn clock_error(&self) -> Option<u64> {
        let mut errors: Vec<u64> = self.measured_errors.clone()?;
        errors.sort_unstable();
        let two_worst: u64 = errors.into_iter().rev().take(2).fold(0, u64::saturating_add);
        Some(two_worst.max(self.contradiction_ns))
    }

    /// Why the trace does not hold the whole run, as sentences. A send that nobody receives holds nobody
    /// up, and so is no such reason.
    pub fn defects(&self) -> Vec<String> {
        // Where ranks or their ends are missing, that is why messages and collectives are not whole.
        if !self.missing.is_empty() {
            return self.missing.clone();
        }
        let broken = self.broken().filter(|_| !self.is_selective);
        self.stray(false).into_iter().chain(broken).collect()
    }

    /// What else a reader should know, as sentences.
    pub fn notes(&self) -> Vec<String> {
        let is_explained: bool = !self.missing.is_empty();
        let others = [
            self.stray(false).filter(|_| is_explained),
            self.stray(true),
            self.broken().filter(|_| is_explained || self.is_selective),
            (self.untimed_messages > 0).then(|| {
                format!("left out, since an end was paused or filtered out: {}", counted(self.untimed_messages, "message"))
            }),
            self.may_drift.then(|| {
                "the hosts' clocks were compared only once, and may drift apart by more than is stated; \
                 HPC_TIMER_MPI=align compares them at both ends of the run".to_owned()
            }),
            self.has_unattached_work.then(|| {
                "other threads ran regions with no parent, so it is unknown who waited for them; mark the \
                 region that launches them `parallel`".to_owned()
            }),
        ];
        self.unrecorded
            .iter()
            .chain(&self.distortions)
            .cloned()
            .chain(others.into_iter().flatten())
            .collect()
    }

    fn stray(&self, is_send: bool) -> Option<String> {
        let (count, Stray { rank, peer, tag, .. }) = self.strays[usize::from(is_send)]?;
        let [own, other, way] =
            if is_send { ["send", "receive", "to"] } else { ["receive", "send", "from"] };
        Some(format!(
            "no {other} matches {}, such as rank {rank}'s {way} rank {peer} with tag {tag}",
            counted(count, own)
        ))
    }

    fn broken(&self) -> Option<String> {
        let count: u64 = self.broken_collectives;
        (count > 0)
            .then(|| format!("some ranks' parts are missing from {}", counted(count, "collective")))
    }
}

fn distortions(traces: &[Trace]) -> Vec<String> {
    let sum = |of: fn(&Run) -> Option<u128>| {
        traces.iter().filter_map(|it| of(&it.run)).map(|it| it as f64).sum::<f64>()
    };
    let wall: f64 = sum(|run| Some(run.wall_ns)).max(1.0);
    let [queued, probing] = [sum(|run| run.queued_ns), sum(|run| run.overhead_ns)];
    let of_queuing = (queued >= NOTABLE_LOSS * wall).then(|| {
        format!(
            "the run queued for a processor for {:.0}% of its time, which counts as work; it \
             needs a core for each thread to show its own behaviour",
            100.0 * queued / wall
        )
    });
    let of_probes = (probing >= NOTABLE_LOSS * wall).then(|| {
        format!(
            "the timer took about {} on all threads, which counts as work; `hpc-timer prune` \
             finds the probes to leave out",
            Style::for_locale().time(probing as u128)
        )
    });
    of_queuing.into_iter().chain(of_probes).collect()
}

fn names(traces: &[&Trace]) -> String {
    listed(traces.iter().map(|it| it.path.display()))
}

fn missing_ranks(traces: &[Trace]) -> Option<String> {
    let size: u32 = traces[0].run.job_size?;
    let (mut gaps, mut next): (Vec<[u32; 2]>, u32) = (Vec::new(), 0);
    traces[0].run.rank?;
    for rank in traces.iter().filter_map(|it| it.run.rank).filter(|&it| it < size).chain([size]) {
        gaps.extend((rank > next).then(|| [next, rank - 1]));
        next = rank.saturating_add(1);
    }
    (!gaps.is_empty())
        .then(|| format!("of the {size} ranks, these have no trace: {}", stretches(&gaps)))
}
