//! Which part of its process's run a profile covers, and how two such parts are related.

use crate::profile::add::both;
use crate::profile::data::{Data, MpiTimes, Run};

/// A sum of steps remembers so many separate stretches. Past that, its oldest gaps count as covered.
const MOST_STRETCHES: usize = 1024;

/// How many resets came before a stretch of the run, and the wall time at its start and at its end.
type Stretch = (u64, u128, u128);

/// What two profiles are to each other, as the start and the end of a step.
pub(super) enum Sequence {
    InOrder,
    AcrossReset,
    Unrelated,
}

impl Sequence {
    pub(super) fn of(earlier: &Data, later: &Data) -> Self {
        let (before, after): (&Run, &Run) = (&earlier.run, &later.run);
        let are_snapshots: bool = before.steps.is_empty() && after.steps.is_empty();
        // A profile from an earlier release counts no resets, but shows one by having fewer calls.
        let calls = |data: &Data| data.paths.iter().map(|it| u128::from(it.calls())).sum::<u128>();
        let has_grown: bool = after.process.is_some() || calls(earlier) <= calls(later);
        if !are_snapshots || !after.is_same_process(before) {
            Self::Unrelated
        } else if before.resets < after.resets {
            Self::AcrossReset
        } else if before.resets == after.resets && before.wall_ns <= after.wall_ns && has_grown {
            Self::InOrder
        } else {
            Self::Unrelated
        }
    }
}

impl Run {
    /// A merge, and a profile from an earlier release, name no process. They go by their other facts.
    fn is_same_process(&self, other: &Run) -> bool {
        let is_alike: bool =
            (&self.program, &self.host, self.start_unix_s, self.rank, self.processes)
                == (&other.program, &other.host, other.start_unix_s, other.rank, other.processes);
        self.process == other.process && (self.process.is_some() || is_alike)
    }

    pub(super) fn since(&self, earlier: &Run) -> Run {
        let less = |later: Option<u128>, earlier: Option<u128>| {
            Some(later?.saturating_sub(earlier.unwrap_or(0)))
        };
        let wall_ns: u128 = self.wall_ns.saturating_sub(earlier.wall_ns);
        let before = earlier.mpi.unwrap_or(MpiTimes { span_ns: 0, outside_ns: 0 });
        let mpi = self.mpi.map(|it| {
            let span_ns: u128 = it.span_ns.saturating_sub(before.span_ns);
            let outside_ns: u128 = it.outside_ns.saturating_sub(before.outside_ns).min(span_ns);
            MpiTimes { span_ns, outside_ns }
        });
        Run {
            steps: vec![(self.resets, earlier.wall_ns.min(self.wall_ns), self.wall_ns)],
            wall_ns,
            queued_ns: less(self.queued_ns, earlier.queued_ns).map(|it| it.min(wall_ns)),
            user_ns: less(self.user_ns, earlier.user_ns),
            system_ns: less(self.system_ns, earlier.system_ns),
            overhead_ns: less(self.overhead_ns, earlier.overhead_ns),
            setup_ns: less(self.setup_ns, earlier.setup_ns),
            crowding_ns: less(self.crowding_ns, earlier.crowding_ns),
            counting_ns: less(self.counting_ns, earlier.counting_ns),
            mpi,
            // The extremes over ranks of a whole run say nothing of one step.
            merged_ranks: None,
            ..self.clone()
        }
    }

    fn stretches(&self) -> Vec<Stretch> {
        if self.steps.is_empty() {
            vec![(self.resets, 0, self.wall_ns)]
        } else {
            self.steps.clone()
        }
    }

    /// How to add `other` to this profile, if they are different parts of one process's run. Two whole
    /// snapshots never are, even with a reset between them: they count as repeats.
    pub(in crate::profile) fn joint_with(&self, other: &Run) -> Option<Joint> {
        if (self.steps.is_empty() && other.steps.is_empty()) || !self.is_same_process(other) {
            return None;
        }
        let (ours, theirs): (Vec<Stretch>, Vec<Stretch>) = (self.stretches(), other.stretches());
        let leads = |first: &[Stretch], second: &[Stretch]| {
            let continues =
                |it: &Stretch| first.binary_search_by_key(&(it.0, it.1), |it| (it.0, it.2));
            second.iter().any(|it| continues(it).is_ok())
        };
        let (ours_leads, theirs_leads): (bool, bool) =
            (leads(&ours, &theirs), leads(&theirs, &ours));
        let mut steps: Vec<Stretch> = [ours, theirs].concat();
        steps.sort_unstable();
        if !steps.is_sorted_by(|a, b| (a.0, a.2) <= (b.0, b.1)) {
            return None;
        }
        let mut surplus: usize = steps.len().saturating_sub(MOST_STRETCHES);
        steps.dedup_by(|next, kept| {
            let joins: bool = next.0 == kept.0 && (next.1 == kept.2 || surplus > 0);
            if joins {
                (kept.2, surplus) = (next.2, surplus.saturating_sub(1));
            }
            joins
        });
        steps.drain(..surplus.min(steps.len() - 1));
        Some(Joint { steps, ours_leads, theirs_leads })
    }

    /// Makes this sum of two parts of one run, which was added up as of two processes, that of one.
    pub(in crate::profile) fn join(&mut self, other: &Run, joint: Joint) {
        (self.steps, self.process, self.processes) =
            (joint.steps, other.process.clone(), other.processes);
        self.mpi = both(self.mpi, other.mpi, |ours, theirs| MpiTimes {
            span_ns: ours.span_ns.saturating_add(theirs.span_ns),
            outside_ns: ours.outside_ns.saturating_add(theirs.outside_ns),
        });
    }
}

/// How two parts of one run fit together.
pub(in crate::profile) struct Joint {
    steps: Vec<Stretch>,
    /// Whether one of our stretches ends just where one of theirs begins, and the other way round.
    pub(in crate::profile) ours_leads: bool,
    pub(in crate::profile) theirs_leads: bool,
}
