//! An analysis as a timeline draws it. Threads are named by their places, and times are on the job's axis.

use super::analysis::Analysis;
use super::critical_path;
use super::delays::{Cause, Delays};
use super::states::{Pattern, States, Wait};
use crate::execution::{Execution, Message, Step};
use crate::trace::Job;
use crate::trace::messages::{Arrow, End};
use anyhow::Result;
use hpc_timer_data::view::style::{Style, grouped};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};

const MOST_CAUSES: usize = 100;

/// None of its text is escaped.
pub struct Overlay {
    pub headline: String,
    /// Each pattern's name and its nanoseconds on all ranks, the largest first.
    pub patterns: Vec<(&'static str, u64)>,
    /// The largest first.
    pub causes: Vec<ShownCause>,
    /// By thread, and then by time.
    pub waits: Vec<ShownWait>,
    /// For each arrow, the wait that its message ended, at either end.
    pub message_waits: Vec<Option<ShownWait>>,
    /// In order of time.
    pub critical_path: Vec<ShownStretch>,
    /// Sentences without their full stops.
    pub notes: Vec<String>,
}

pub struct ShownCause {
    /// The regions' short names, outermost first.
    pub path: Vec<String>,
    /// The place of the last one in `JobEvents::regions`. `None` for time that is in no region.
    pub region: Option<usize>,
    pub rank: u32,
    pub direct_ns: u64,
    pub knock_on_ns: u64,
}

pub struct ShownWait {
    pub place: [usize; 2],
    pub span: [u64; 2],
    pub pattern: &'static str,
    pub waited_for: [usize; 2],
    /// The place in `causes` of the one that gets most of it.
    pub cause: Option<usize>,
}

pub struct ShownStretch {
    pub place: [usize; 2],
    pub span: [u64; 2],
}

/// A thread, and a place among its waits.
type WaitId = (usize, usize);

/// Converts between an execution's times and the job's axis.
#[derive(Clone, Copy)]
struct Axis<'a> {
    job: &'a Job,
    run: &'a Execution,
}

impl Axis<'_> {
    fn span(self, thread: usize, span: [u64; 2]) -> [u64; 2] {
        span.map(|it| {
            self.job.on_axis(self.run.process_of(thread), self.run.start_ns + i128::from(it))
        })
    }

    /// The step in which one end of an arrow lies, and the step before. A receive may have the very time
    /// at which its call ends.
    fn steps(self, end: End) -> Option<[Step; 2]> {
        let threads = &self.run.threads[self.run.processes.get(end.place[0])?.threads.clone()];
        let thread = threads.iter().find(|it| it.place == end.place)?;
        let time = u64::try_from(self.job.job_ns(end.place[0], end.nanosecond) - self.run.start_ns)
            .ok()?;
        Some([time, time.saturating_sub(1)].map(|it| self.run.steps.at(&thread.steps, it)))
    }
}

/// Keeps the longest of the items that touch the window.
struct Longest<T> {
    window: [u64; 2],
    most: usize,
    kept: BinaryHeap<Reverse<(u64, T)>>,
    seen: u64,
}

impl<T: Ord> Longest<T> {
    fn new(job: &Job, most: usize) -> Self {
        Self { window: job.bounds(), most, kept: BinaryHeap::new(), seen: 0 }
    }

    fn offer(&mut self, [begin, end]: [u64; 2], item: T) {
        if begin < self.window[1] && end > self.window[0] {
            self.seen += 1;
            self.kept.push(Reverse((end - begin, item)));
            if self.kept.len() > self.most {
                self.kept.pop();
            }
        }
    }

    fn note(&self, items: &str) -> Option<String> {
        (self.seen > self.most as u64).then(|| {
            format!(
                "of {} {items}, the {} longest are drawn",
                grouped(self.seen),
                grouped(self.most as u64)
            )
        })
    }

    fn sorted(self) -> Vec<T> {
        let mut items: Vec<T> = self.kept.into_iter().map(|it| it.0.1).collect();
        items.sort_unstable();
        items
    }
}

impl Overlay {
    /// `arrows` are the messages that are drawn. `most` limits the waits and the critical path's stretches.
    pub fn of(job: &Job, arrows: &[Arrow], most: usize) -> Result<Self> {
        let run = Execution::load(job)?;
        let (states, axis) = (States::find(&run), Axis { job, run: &run });
        let mut delays = Delays::new(&run, &states);
        let analysis = Analysis::new(job, &run, &states, &mut delays);
        let causes: &[Cause] = &analysis.causes[..analysis.causes.len().min(MOST_CAUSES)];

        let (mut waits, mut stretches) = (Longest::new(job, most), Longest::new(job, most));
        for (thread, own) in states.by_thread.iter().enumerate() {
            for (at, wait) in own.iter().enumerate() {
                waits.offer(axis.span(thread, [wait.begin(&run), wait.end]), (thread, at));
            }
        }
        critical_path::walk(&run, &states, |it| {
            let span: [u64; 2] = axis.span(it.thread, it.span);
            stretches.offer(span, (span, it.thread));
        });
        let own_notes = [
            job.is_windowed().then(|| {
                "the causes and the totals of waiting are those of the whole run".to_owned()
            }),
            waits.note("waits"),
            stretches.note("stretches of the critical path"),
        ];

        let mut shown_wait = |(thread, at): WaitId| {
            let (wait, cause): (&Wait, _) =
                (&states.by_thread[thread][at], delays.main_cause(thread, at));
            ShownWait {
                place: run.threads[thread].place,
                span: axis.span(thread, [wait.begin(&run), wait.end]),
                pattern: wait.pattern.name(),
                waited_for: run.threads[wait.causer as usize].place,
                cause: causes.iter().position(|it| Some((it.path, it.process)) == cause),
            }
        };
        let shown_cause = |it: &Cause| ShownCause {
            path: run.paths.regions(it.path).into_iter().map(String::from).collect(),
            region: run.paths.region_number(it.path),
            rank: run.processes[it.process].rank,
            direct_ns: it.direct.round() as u64,
            knock_on_ns: it.knock_on.round() as u64,
        };
        let shown_stretch = |(span, thread): ([u64; 2], usize)| ShownStretch {
            place: run.threads[thread].place,
            span,
        };
        Ok(Self {
            headline: analysis.headline(Style::default()),
            patterns: patterns(&analysis),
            causes: causes.iter().map(shown_cause).collect(),
            waits: waits.sorted().into_iter().map(&mut shown_wait).collect(),
            message_waits: waits_of(arrows, axis, &states)
                .into_iter()
                .map(|it| it.map(&mut shown_wait))
                .collect(),
            critical_path: stretches.sorted().into_iter().map(shown_stretch).collect(),
            notes: analysis
                .notes(Style::default())
                .into_iter()
                .chain(own_notes.into_iter().flatten())
                .collect(),
        })
    }
}

fn patterns(analysis: &Analysis<'_>) -> Vec<(&'static str, u64)> {
    let mut sums: BTreeMap<Pattern, u64> = BTreeMap::new();
    analysis.waiting.iter().for_each(|it| *sums.entry(it.pattern).or_default() += it.nanoseconds);
    let mut patterns: Vec<(&str, u64)> = sums.into_iter().map(|it| (it.0.name(), it.1)).collect();
    patterns.sort_by_key(|it| Reverse(it.1));
    patterns
}

/// An arrow's message is known by the calls that sent it and received it.
fn waits_of(arrows: &[Arrow], axis: Axis<'_>, states: &States) -> Vec<Option<WaitId>> {
    let (run, mut wanted): (_, HashMap<[Step; 2], usize>) = (axis.run, HashMap::new());
    for (at, arrow) in arrows.iter().enumerate() {
        if let Some(([send, _], receives)) = axis.steps(arrow.from).zip(axis.steps(arrow.to)) {
            wanted.extend(receives.map(|received| ([send, received], at)));
        }
    }
    let wait_for = |call: Step, late: Step, pattern: Pattern| {
        let thread: usize = run.thread_of(call);
        let waits: &[Wait] = states.by_thread.get(thread)?;
        let at: usize = waits.binary_search_by_key(&call, |it| it.call).ok()?;
        let is_meant: bool = waits[at].pattern == pattern
            && waits[at].causer as usize == run.thread_of(late)
            && waits[at].end == run.steps.begin(late).min(run.steps.end(call));
        is_meant.then_some((thread, at))
    };
    let mut found: Vec<Option<WaitId>> = vec![None; arrows.len()];
    let probed =
        run.probes.iter().map(|&(probe, message)| (&run.messages[message as usize], probe));
    for (&Message { send, sent, post, received, .. }, call) in
        run.messages.iter().map(|it| (it, it.received)).chain(probed)
    {
        if let Some(&at) = wanted.get(&[send, received]) {
            let of_sender = || wait_for(sent, post, Pattern::LateReceiver);
            found[at] = wait_for(call, send, Pattern::LateSender).or(found[at]).or_else(of_sender);
        }
    }
    found
}
