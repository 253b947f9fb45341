//! A trace, written to a file and read back, must give the profile that the run itself gave.

use super::*;
use crate::record::{Buffer, EventBuffer, SharedState, Sink};
use crate::trace::{Anchor, Header, Writer};
use hpc_timer_data::profile::data::{Data, Note, Run};
use hpc_timer_data::trace::read::{Event, Span, Trace, WHOLE, What};
use std::sync::Arc;

const FLUSH_TICKS: u64 = 1_000_003;

/// A writer whose every flush takes time on the mock clock.
struct Slow(Writer, &'static AtomicU64);

impl Sink for Slow {
    fn lend(&'static self, shared: &SharedState) -> Option<EventBuffer> {
        self.0.lend(shared)
    }

    fn open(&'static self, buffer: &Arc<Buffer>, events: &Arc<EventBuffer>, name: &str) {
        self.0.open(buffer, events, name);
    }

    fn flush(&'static self, shared: &'static SharedState, thread: u64, is_last: bool) -> bool {
        self.1.fetch_add(if is_last { 0 } else { FLUSH_TICKS }, Relaxed);
        self.0.flush(shared, thread, is_last)
    }
}

pub(super) struct Traced {
    pub(super) rig: Rig,
    writer: &'static Writer,
    _folder: tempfile::TempDir,
}

impl Traced {
    /// Its buffers are as small as they can be.
    pub(super) fn new(counts: bool, limit: u64) -> Self {
        Self::with_buffers(4000, counts, limit)
    }

    pub(super) fn with_buffers(bytes: u64, counts: bool, limit: u64) -> Self {
        let (Rig { registry, ticks, pmu }, folder) =
            (Rig::counting(), tempfile::tempdir().unwrap());
        let (clock, counters) =
            (Clock::Mock(ticks), registry.shared.policy.counters.filter(|_| counts));
        let anchor =
            Anchor { tick: 1000, instant: std::time::Instant::now(), job_ns: 0, error_ns: Some(0) };
        let header = Header {
            run: Run { processes: 1, ..Run::default() },
            costs: Costs::default(),
            counters: counters.map_or(vec![], |plan| plan.counters.clone()),
            anchor,
        };
        let writer = Writer::create(folder.path(), [bytes, limit], clock, header).unwrap();
        let slow: &Slow = Box::leak(Box::new(Slow(writer, ticks)));
        // The same instant twice, so that a tick is a nanosecond of the job's time too.
        slow.0.align(anchor);
        let policy = Policy { counters, trace: Some(slow), ..Policy::default() };
        let registry = Registry::new(
            clock,
            Limits { depth: 12, ..Limits::default() },
            policy,
            Costs::default(),
        );
        Self { rig: Rig { registry, ticks, pmu }, writer: &slow.0, _folder: folder }
    }

    pub(super) fn resume(&self) {
        let shared = self.rig.registry.shared;
        shared.control.resume().inspect(|&pause| self.writer.paused(shared, pause));
    }

    /// The live profile, and the writer's note.
    pub(super) fn finish(&self) -> (Data, Option<Note>) {
        let (data, taken) = self.rig.registry.snapshot(None).unwrap();
        let run = Run { processes: 1, ..data.run.clone() };
        (
            data,
            self.writer
                .complete(self.rig.registry.shared, (run, taken.instant, taken.rate), true)
                .pop(),
        )
    }

    pub(super) fn path(&self) -> &std::path::Path {
        &self.writer.path
    }

    pub(super) fn open(&self) -> Trace {
        Trace::open(&self.writer.path).unwrap()
    }

    /// Three threads, with recursion, tags, work, parents, pauses and misused guards.
    pub(super) fn run_random_program(&self, seed: u64, steps: usize, resets: bool) {
        let (mut random, rig) = (fastrand::Rng::with_seed(seed), &self.rig);
        let mut threads = ["main", "a", "b"].map(|name| (rig.thread(name), Vec::<CallId>::new()));
        let (sites, control) = (["a", "b", "c", "d"].map(site), &rig.registry.shared.control);
        let mut context = None;
        for _ in 0..steps {
            let (thread, guards) = &mut threads[[0, 0, 1, 2][random.usize(..4)]];
            let [flops, bytes] =
                [(); 2].map(|()| (random.u8(..5) == 0).then(|| f64::from(random.u8(..4)) / 2.0));
            match random.u16(..1000) {
                0..380 if guards.len() < 14 => {
                    let tag = [Some("1"), Some("2"), None, None, None, None][random.usize(..6)];
                    let (parent, parallel) =
                        (context.filter(|_| random.u8(..8) == 0), random.u8(..12) == 0);
                    let options = Options { tag, work: [flops, bytes], parent, parallel };
                    guards.push(enter(thread, sites[random.usize(..4)], options));
                }
                0..790 => guards.pop().into_iter().for_each(|call| exit(thread, call)),
                790..800 if !guards.is_empty() => {
                    exit(thread, guards.remove(random.usize(..guards.len())))
                }
                800..820 => context = Some(thread.context()),
                820..840 => thread.mark(sites[0], flops),
                840 if resets && random.u8(..3) == 0 => control.reset(),
                841..844 => control.pause(),
                844..900 => self.resume(),
                _ => {}
            }
            rig.advance(1 + (random.u64(..1 << 32) >> random.u32(..32)) as i64);
        }
        self.resume();
        let [_, (ended, _), _] = threads;
        rig.end(ended);
    }
}

pub(super) fn rebuilt(trace: &Trace, window: &std::ops::RangeInclusive<u64>) -> Profile {
    trace.profile(window, &|_| {}).unwrap()
}

/// The first thread's.
pub(super) fn events(trace: &Trace) -> Vec<Event> {
    let mut cursor = trace.events(&trace.threads[0], &WHOLE);
    std::iter::from_fn(|| cursor.next_event().unwrap()).collect()
}

#[test]
fn random_programs_are_rebuilt_exactly() {
    for seed in 0..60 {
        let traced = Traced::new(seed % 3 == 0, u64::MAX);
        traced.run_random_program(seed, 2500, true);
        let (mut live, note) = traced.finish();
        let mut again = rebuilt(&traced.open(), &WHOLE).indexed().data.clone();
        for path in live.paths.iter_mut().chain(&mut again.paths) {
            // A trace has finer buckets, and adds its threads' floats in another order.
            path.calls_mut().flat_map(|it| &mut it.durations).for_each(|it| {
                (it.histogram, it.deviations_ns2) = (vec![], f64::from(it.deviations_ns2 as f32));
            });
        }
        assert_eq!((note, &live.threads, &live.regions), (None, &again.threads, &again.regions));
        live.notes.iter_mut().for_each(|it| it.text = it.text.replace("of 12 ", "of 131072 "));
        assert_eq!(live.notes, again.notes, "seed {seed}");
        assert_eq!(live.paths.len(), again.paths.len(), "seed {seed}");
        live.paths
            .iter()
            .zip(&again.paths)
            .for_each(|(live, again)| assert_eq!(live, again, "seed {seed}"));
    }
}

#[test]
fn the_times_of_two_windows_add_up_to_the_whole() {
    for seed in 0..20 {
        let traced = Traced::new(false, u64::MAX);
        traced.run_random_program(seed, 1500, false);
        traced.finish();
        let trace = traced.open();
        let cut = *trace.window(Some(trace.start_ns().midpoint(trace.end_ns())), None).start();
        let mut sum = rebuilt(&trace, &(0..=cut));
        sum.merge(&rebuilt(&trace, &(cut..=*WHOLE.end()))).unwrap();
        let times = |profile: &Profile| -> Vec<_> {
            let rows =
                profile.tree_rows().into_iter().filter(|it| !it.stats().inclusive().is_zero());
            rows.map(|it| (it.key(), it.stats().inclusive(), it.stats().exclusive())).collect()
        };
        assert_eq!(times(&sum), times(&rebuilt(&trace, &WHOLE)), "seed {seed}");
    }
}

#[test]
fn a_flush_is_in_the_trace_and_in_no_regions_time_and_a_pause_is_a_gap() {
    let traced = Traced::new(false, u64::MAX);
    let (rig, inner) = (&traced.rig, site("inner"));
    let mut main = rig.thread("main");
    let outer = enter(&mut main, site("outer"), plain());
    (0..2000).for_each(|_| rig.call(&mut main, inner, plain(), 10));
    rig.registry.shared.control.pause();
    rig.call(&mut main, inner, plain(), 500);
    traced.resume();
    rig.advance(7);
    exit(&mut main, outer);
    let profile = Profile::from(traced.finish().0);
    assert_eq!(
        ["outer", "inner"].map(|it| profile.region(it).unwrap().inclusive()),
        [ns(20_007), ns(20_000)]
    );

    let trace = traced.open();
    let events = events(&trace);
    let is_flush = |what| what == What::Enter { span: Span::Flush, is_cut: false };
    let flushes: Vec<u64> = events
        .windows(2)
        .filter(|it| is_flush(it[0].what))
        .map(|it| it[1].tick - it[0].tick)
        .collect();
    assert_eq!(flushes, [FLUSH_TICKS; 5]);
    assert_eq!(trace.job_ns(events.last().unwrap().tick), i128::from(20_507 + 5 * FLUSH_TICKS));
}

#[test]
fn a_flush_after_an_untimed_event_takes_none_of_the_programs_time() {
    let traced = Traced::new(false, u64::MAX);
    let mut main = traced.rig.thread("main");
    let outer = enter(&mut main, site("outer"), plain());
    for _ in 0..2000 {
        traced.rig.advance(10);
        main.with(|it| it.trace_other(hpc_timer_data::trace::events::code::MARK, false, &[0]));
    }
    exit(&mut main, outer);
    assert_eq!(traced.finish().0.paths[0].exclusive_ns, 20_000);
}

#[test]
fn a_long_call_that_a_window_cuts_has_no_more_work_than_a_whole_one() {
    let traced = Traced::new(false, u64::MAX);
    let (mut main, step) = (traced.rig.thread("main"), site("step"));
    for ticks in [10, 10, 5000] {
        traced.rig.call(&mut main, step, Options { work: [Some(7.0), None], ..plain() }, ticks);
    }
    traced.finish();
    assert_eq!(rebuilt(&traced.open(), &(0..=4000)).region("step").unwrap().flops(), Some(21.0));
}

#[test]
fn a_checkpoint_leaves_the_trace_unfinished_and_an_ended_thread_is_reset() {
    let traced = Traced::new(false, u64::MAX);
    let (rig, shared) = (&traced.rig, traced.rig.registry.shared);
    let [mut main, mut early] = ["main", "early"].map(|name| rig.thread(name));
    rig.call(&mut early, site("warm-up"), plain(), 500);
    rig.end(early);
    shared.control.reset();
    rig.call(&mut main, site("step"), plain(), 10);
    let (data, taken) = rig.registry.snapshot(None).unwrap();
    traced.writer.complete(
        shared,
        (Run { processes: 1, ..data.run }, taken.instant, taken.rate),
        false,
    );

    let profile = rebuilt(&traced.open(), &WHOLE);
    assert!(has_note(&profile, &["was not finished"]) && has_note(&profile, &["last reset"]));
    assert!(profile.region("step").is_some() && profile.region("warm-up").is_none());
}

#[test]
fn at_the_limit_every_event_is_either_in_the_file_or_counted_as_lost() {
    let traced = Traced::new(false, 32_000);
    let (mut main, step) = (traced.rig.thread("main"), site("step"));
    (0..20_000).for_each(|_| traced.rig.call(&mut main, step, plain(), 10));
    let (live, note) = traced.finish();
    assert_eq!(live.paths[0].calls(), 20_000);
    assert!((28_000..=32_000).contains(&traced.writer.path.metadata().unwrap().len()));

    let profile = rebuilt(&traced.open(), &WHOLE);
    let step = profile.region("step").unwrap();
    let lost = 40_000 - 2 * step.calls() + u64::from(step.is_open());
    assert_eq!(note.unwrap().count, Some(lost));
    assert!(has_note(&profile, &[&format!("{lost} events were lost")]));
}
