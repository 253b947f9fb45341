//! Fits the recorded machine's latency, bandwidth and eager limit to the trace's own messages.

use super::fans::Fans;
use super::script::{Script, Verb};
use crate::execution::{Execution, Message, NO_STEP, Step};
use hpc_timer_data::trace::mpi::SendMode;

/// POP's convention, and the default of Dimemas.
pub const USUAL_EAGER_LIMIT: f64 = 32_768.0;
/// Of a longer trace, only some calls are sampled.
const MOST_SAMPLES: usize = 1 << 20;
/// A sample counts for at most this many medians of its size, since a longer one met a busy processor.
const LONGEST_SAMPLE: f64 = 10.0;
/// Below this many bytes, a message's time is taken to be all latency.
const SMALL_MESSAGE: f64 = 4096.0;
/// No library makes a smaller message than this wait for its receive.
const LEAST_CREDIBLE_LIMIT: u64 = 256;

/// A straight line through the times of transfers.
#[derive(Clone, Copy)]
pub struct Line {
    pub latency: f64,
    /// `None` if the messages were too small to tell.
    pub bandwidth: Option<f64>,
    pub samples: usize,
    /// Whether the sizes differed enough to tell the latency from the bandwidth.
    pub is_separated: bool,
}

pub struct Fit {
    /// Between two hosts, and inside one. `None` where nothing was sent.
    pub lines: [Option<Line>; 2],
    /// The sizes below this are known to have been sent without waiting for their receives.
    pub least_eager_limit: f64,
    /// The least size above those that was seen to wait for its receive.
    pub seen_waiting: Option<f64>,
}

/// Bytes, and nanoseconds.
type Sample = [f64; 2];

impl Fit {
    pub fn new(run: &Execution, script: &Script) -> Self {
        let (least_eager_limit, seen_waiting) = eager_limits(run, script);
        let mut samples: [Vec<Sample>; 2] = of_messages(run, script, true);
        add_waiting_sends(run, script, least_eager_limit, &mut samples);
        if samples.iter().all(Vec::is_empty) {
            samples = of_messages(run, script, false);
        }
        if samples.iter().all(Vec::is_empty) {
            samples = of_collectives(run);
        }
        Self { lines: samples.map(line), least_eager_limit, seen_waiting }
    }
}

fn host(run: &Execution, step: Step) -> u32 {
    run.processes[run.process_of(run.thread_of(step))].host
}

/// A sample is the time from when both ends of a call's last message were ready, to the call's end. It is
/// the transfer's whole time only if the call was already waiting then, which `is_strict` asks for.
fn of_messages(run: &Execution, script: &Script, is_strict: bool) -> [Vec<Sample>; 2] {
    let steps = &run.steps;
    let mut samples: [Vec<Sample>; 2] = Default::default();
    let (mut seen, stride): (usize, usize) = (0, run.messages.len().div_ceil(MOST_SAMPLES).max(1));
    for call in script.calls() {
        let mut received = call.iter().filter(|it| it.verb() == Verb::Receive).peekable();
        seen += usize::from(received.peek().is_some());
        // The golden ratio keeps the choice from falling into step with a loop of the program.
        if stride > 1 && (seen as f64 * 0.618_033_988_749_895).fract() * stride as f64 >= 1.0 {
            continue;
        }
        let last =
            received.map(|it| &run.messages[it.index()]).max_by_key(|it| steps.begin(it.send));
        let Some(message) = last else { continue };
        let (sent, step): (u64, Step) = (steps.begin(message.send), message.received);
        let is_waited_for: bool = sent >= steps.begin(step);
        let is_local: bool = run.thread_of(message.send) == run.thread_of(step);
        let took: Option<u64> = steps.end(step).checked_sub(sent.max(steps.begin(step)));
        if let Some(took) = took.filter(|_| !is_strict || (is_waited_for && !is_local)) {
            let is_inside: bool = host(run, message.send) == host(run, step);
            samples[usize::from(is_inside)].push([message.bytes() as f64, took as f64]);
        }
    }
    samples
}

/// The sends whose calls complete nothing else, and so can have waited for nothing else.
fn lone_sends<'a>(run: &'a Execution, script: &'a Script) -> impl Iterator<Item = &'a Message> {
    script.calls().filter_map(|call| {
        match &call[call.partition_point(|it| it.verb() < Verb::CompleteSend)..] {
            [only] if only.verb() == Verb::CompleteSend => Some(&run.messages[only.index()]),
            _ => None,
        }
    })
}

/// Where large sends block, the senders wait and the receivers never do. A sample is then the time from
/// the posting of the receive to the end of the send.
fn add_waiting_sends(
    run: &Execution,
    script: &Script,
    least_eager_limit: f64,
    samples: &mut [Vec<Sample>; 2],
) {
    let steps = &run.steps;
    let has_waited = |it: &&Message| {
        it.post != NO_STEP
            && it.mode() != SendMode::Buffered
            && it.bytes() >= LEAST_CREDIBLE_LIMIT.max(least_eager_limit as u64)
            && (steps.begin(it.sent) + 1..steps.end(it.sent)).contains(&steps.begin(it.post))
    };
    let stride: usize = run.messages.len().div_ceil(MOST_SAMPLES).max(1);
    for message in lone_sends(run, script).filter(has_waited).step_by(stride) {
        let took: u64 = steps.end(message.sent) - steps.begin(message.post);
        let is_inside: bool = host(run, message.sent) == host(run, message.post);
        samples[usize::from(is_inside)].push([message.bytes() as f64, took as f64]);
    }
}

/// A program with no messages still shows its network, in the time that the last rank spends in a
/// collective.
fn of_collectives(run: &Execution) -> [Vec<Sample>; 2] {
    let (mut samples, fans): ([Vec<Sample>; 2], Fans) = Default::default();
    let stride: usize = run.collectives.len().div_ceil(MOST_SAMPLES).max(1);
    for collective in run.collectives.iter().step_by(stride).filter(|it| !it.is_empty()) {
        let last = collective.parts.iter().max_by_key(|it| run.steps.begin(it.start));
        let Some(last) = last.filter(|it| it.start == it.end) else { continue };
        let (latencies, bytes) = fans.length(collective, None);
        let is_inside: bool =
            collective.parts.iter().all(|it| host(run, it.start) == host(run, last.start));
        samples[usize::from(is_inside)]
            .push([bytes, run.steps.length(last.start) as f64].map(|it| it / latencies));
    }
    samples
}

/// Least squares through the mean of each doubling of the size. A point's relative error counts by the
/// time that its messages took, so the line is best where the run depends on it most.
fn line(mut samples: Vec<Sample>) -> Option<Line> {
    let doubling = |sample: &Sample| (sample[0] as u64).checked_ilog2();
    samples.sort_unstable_by(|a, b| doubling(a).cmp(&doubling(b)).then(a[1].total_cmp(&b[1])));
    let point = |alike: &[Sample]| {
        let (count, longest) = (alike.len() as f64, LONGEST_SAMPLE * alike[alike.len() / 2][1]);
        let time: f64 = alike.iter().map(|it| it[1].min(longest)).sum::<f64>() / count;
        [alike.iter().map(|it| it[0]).sum::<f64>() / count, time, count / time.max(1.0)]
    };
    let points: Vec<[f64; 3]> =
        samples.chunk_by(|a, b| doubling(a) == doubling(b)).map(point).collect();
    let (least, most): (f64, f64) = (points.first()?[0], points.last()?[0]);
    let weight: f64 = points.iter().map(|it| it[2]).sum();
    let mean = |of: &dyn Fn(f64, f64) -> f64| {
        points.iter().map(|it| it[2] * of(it[0], it[1])).sum::<f64>() / weight
    };
    let (bytes, time) = (mean(&|x, _| x), mean(&|_, y| y));
    let through_zero: f64 = mean(&|x, y| x * y) / mean(&|x, _| x * x);
    let is_separated: bool = most >= 2.0 * least.max(1.0) && most >= SMALL_MESSAGE;
    let slope: f64 = match is_separated {
        true => mean(&|x, y| (x - bytes) * (y - time)) / mean(&|x, _| (x - bytes).powi(2)),
        false if most >= SMALL_MESSAGE => through_zero,
        false => 0.0,
    };
    let (latency, slope): (f64, f64) = match time - slope.max(0.0) * bytes {
        latency @ 0.0.. => (latency, slope),
        _ => (0.0, through_zero),
    };
    let bandwidth: Option<f64> = (slope > 0.0).then(|| 1.0 / slope);
    Some(Line { latency, bandwidth, samples: samples.len(), is_separated })
}

/// A send that ended before its receive was posted was eager. One that lasted until then, for far
/// longer than a transfer takes, was not, if that happened again and again.
fn eager_limits(run: &Execution, script: &Script) -> (f64, Option<f64>) {
    const CLEAR_WAIT_NS: u64 = 50_000;
    const LEAST_WITNESSES: usize = 3;
    let steps = &run.steps;
    let is_telling =
        |it: &&Message| it.mode() == SendMode::Standard && it.sent != NO_STEP && it.post != NO_STEP;
    let error: u64 = run.reliability.clock_error().unwrap_or(run.reliability.contradiction_ns);
    let was_eager = |it: &&Message| steps.end(it.sent).saturating_add(error) < steps.begin(it.post);
    let eager = run.messages.iter().filter(is_telling).filter(was_eager);
    let least: u64 = eager.map(|it| it.bytes() + 1).max().unwrap_or(0);

    let has_waited = |it: &&Message| {
        it.bytes() >= least.max(LEAST_CREDIBLE_LIMIT)
            && steps.begin(it.post) > steps.begin(it.sent).saturating_add(CLEAR_WAIT_NS.max(error))
    };
    let sizes = lone_sends(run, script).filter(is_telling).filter(has_waited).map(Message::bytes);
    let (count, smallest) =
        sizes.fold((0, u64::MAX), |(count, smallest), it| (count + 1, smallest.min(it)));
    (least as f64, (count >= LEAST_WITNESSES).then_some(smallest as f64))
}
