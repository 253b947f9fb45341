//! Turns one thread's reading, which is in ticks and by node, into totals in nanoseconds and by
//! path.

use super::conversion::Conversion;
use super::estimates::Enclosure;
use super::node::{CallKind, Incident, Nesting, NodePosition};
use super::reading::{Finished, NodeReading, ThreadReading};
use super::symbols::PathId;
use super::totals::{Children, PathTotals, Totals};
use super::units::TickRate;
use super::work::{CallWork, Origin, WorkDeclarations};
use super::{counts, overhead};
use crate::profile::add::both;
use crate::profile::data::{self, Calls, FoldedCaller, Grouping, Path, ThreadShare};
use crate::profile::durations::{Durations, histogram};
use std::collections::{BTreeMap, BTreeSet};

pub(super) fn totals(reading: ThreadReading, thread: u64, conversion: &Conversion<'_>) -> Totals {
    let Conversion { rate, costs, counters } = *conversion;
    let mut nodes: Vec<(NodePosition, NodeReading)> = reading.nodes;
    let mut totals = Totals { torn: reading.torn, ..Totals::default() };
    for (node, reading) in nodes.extract_if(.., |(node, _)| node.kind == CallKind::Measured) {
        add_measured(&mut totals, &node, &reading, thread as usize, conversion);
    }
    carry_open_work(&mut nodes);
    let enclosure: Option<Enclosure> = Enclosure::of(&nodes);
    enclosure.iter().for_each(|it| it.estimate_times(&mut nodes, reading.elapsed));
    if !counters.is_empty() {
        counts::add(&mut totals, &mut nodes, enclosure.as_ref(), counters, &costs.count_biases);
    }
    overhead::charge(&mut totals, &nodes, costs, rate);
    for (node, reading) in &nodes {
        add_calls(totals.path(node.path), node, reading, thread as usize, rate);
        add_to_parent(&mut totals, node, reading, rate);
        totals.path(node.path).evidence.note_calls(node, reading, rate);
        if !node.folded && !node.caller().is_root() {
            totals.path(node.caller()).evidence.note_children(node, reading, rate);
        }
        add_incidents(&mut totals, node, reading);
    }
    let parents: BTreeSet<PathId> = nodes.iter().map(|(node, _)| node.caller()).collect();
    let mut self_times: BTreeMap<PathId, i128> = exclusive_times(&nodes, rate);
    if let Some(Enclosure { cycles, .. }) = &enclosure {
        self_times.extend(cycles.share_out(|path| self_times.get(&path).copied().unwrap_or(0)));
        cycles.blurred_paths().for_each(|path| totals.path(path).figures.shares_self_time = true);
    }
    for (path, exclusive_ns) in self_times {
        let PathTotals { figures, children, evidence, .. } = totals.path(path);
        let (calls, inclusive_ns) = (figures.calls(), figures.inclusive_ns(Grouping::Path));
        let exclusive_ns: u128 = exclusive_ns.clamp(0, inclusive_ns as i128) as u128;
        figures.exclusive_ns = exclusive_ns;
        evidence.end_thread(calls > 0);
        if calls > 0 || figures.is_resumed {
            let thread = thread as usize;
            figures.threads.push(ThreadShare {
                thread,
                calls,
                inclusive_ns,
                exclusive_ns,
                spread: None,
                counters: figures.counters.clone(),
            });
        }
        children.beside_open_parent =
            parents.contains(&path) && figures.outermost_in(Grouping::Path).any(|it| it.open > 0);
    }
    totals
}

/// Adds calls whose lengths the program gave. They take no time from any other path.
fn add_measured(
    totals: &mut Totals,
    node: &NodePosition,
    reading: &NodeReading,
    thread: usize,
    conversion: &Conversion<'_>,
) {
    let path: &mut PathTotals = totals.path(node.path);
    add_calls(path, node, reading, thread, conversion.rate);
    let (figures, own_ns) = (&mut path.figures, u128::from(reading.ticks));
    let share = ThreadShare {
        thread,
        calls: reading.calls,
        inclusive_ns: own_ns,
        exclusive_ns: own_ns,
        spread: None,
        counters: BTreeMap::new(),
    };
    figures.add(&Path {
        on_workers: true,
        is_measured: true,
        exclusive_ns: own_ns,
        threads: vec![share],
        ..Path::default()
    });
    if !node.caller().is_root() {
        totals.path(node.caller()).children.attached_work.add(&reading.finished_work);
    }
    add_incidents(totals, node, reading);
    let cost_ticks: f64 = reading.calls as f64 * conversion.costs.general.whole;
    totals.overhead_ns += conversion.rate.nanoseconds(cost_ticks as u64);
}

fn add_incidents(totals: &mut Totals, node: &NodePosition, reading: &NodeReading) {
    for (incident, count) in Incident::ALL.into_iter().zip(reading.incidents) {
        if count > 0 {
            *totals.incidents.entry((incident, node.path)).or_default() += count;
        }
    }
}

/// Adds one node's calls to the totals of its own path.
fn add_calls(
    totals: &mut PathTotals,
    node: &NodePosition,
    reading: &NodeReading,
    thread: usize,
    rate: TickRate,
) {
    let of_lengths: TickRate =
        if node.kind == CallKind::Measured { TickRate(TickRate::ONE) } else { rate };
    let mut calls = Calls {
        inclusive_ns: of_lengths.nanoseconds(reading.ticks),
        error_ns: reading.error_ticks.map(|ticks| rate.nanoseconds(ticks)),
        ..Calls::default()
    };
    if node.kind == CallKind::Resumed {
        totals.figures.is_resumed = true;
    } else {
        (calls.count, calls.open, calls.untimed) = (reading.calls, reading.open, reading.untimed);
        calls.durations = reading.finished.as_ref().map(|it| durations(it, thread, of_lengths));
        calls.history = reading.history.convert(reading.untimed_ticks, rate, of_lengths);
    }
    // If a call names its own ancestor as its parent, the ancestor's declaration already covers its
    // work.
    let is_attached: bool = node.parent.is_some();
    let work: CallWork = if is_attached && node.folded && !node.is_adopted {
        CallWork::default()
    } else {
        work_of(reading)
    };
    calls.add_work(plain_work(&work));

    let figures: &mut Path = &mut totals.figures;
    match node.nesting {
        Nesting::Outermost => figures.outermost.add(&calls),
        Nesting::InOtherTag => figures.in_other_tag.get_or_insert_default().add(&calls),
        Nesting::InOtherPath => figures.in_other_path.get_or_insert_default().add(&calls),
        Nesting::Recursive => figures.recursive_calls += calls.count,
    }
    if node.nesting == Nesting::Recursive && is_attached {
        // A work-stealing pool ran this task inside another call of the same path. That call's time
        // includes it, but that call's flops do not.
        figures.outermost.add_work(calls.work());
    }
    if node.folded {
        let outermost: bool = matches!(node.nesting, Nesting::Outermost | Nesting::InOtherTag);
        figures.add_folded_caller(&FoldedCaller {
            path: node.caller().number(),
            calls: calls.count,
            inclusive_ns: if outermost { calls.inclusive_ns } else { 0 },
        });
    }
    let first_start = reading.history.first.map(|[start, _]| start).into_iter();
    let first_start: Option<u64> = first_start.chain(reading.open_since).min();
    let first_start_ns: Option<u64> = first_start.map(|it| rate.nanoseconds(it) as u64);
    figures.first_start_ns = both(figures.first_start_ns, first_start_ns, u64::min);
    figures.on_workers |= reading.crossed;
    totals.dropped_at_once |= reading.dropped_at_once;
    totals.hidden_ns += rate.nanoseconds(reading.hidden_ticks);
    totals.children.declarations.0 |= reading.declarations.0;
    if reading.open > 0 && reading.declarations.0 == 0 && node.nesting != Nesting::Recursive {
        totals.children.declarations.0 |= WorkDeclarations::of(&reading.open_work).0;
    }
    totals.children.width = totals.children.width.max(reading.width);
}

/// Tells the path above this node what it needs for its efficiency and its total work.
fn add_to_parent(totals: &mut Totals, node: &NodePosition, reading: &NodeReading, rate: TickRate) {
    let parent: PathId = if node.folded { node.path } else { node.caller() };
    if parent.is_root() {
        return;
    }
    let children: &mut Children = &mut totals.path(parent).children;
    if node.folded && node.is_adopted {
        children.readopted_work.add(&work_of(reading));
    } else if node.parent.is_some() {
        children.attached_work.add(&work_of(reading));
    }
    if !node.folded {
        children.on_other_threads |= reading.crossed;
        children.joined = children.joined.max(reading.joined);
        if node.nesting != Nesting::Recursive {
            children.busy_ns +=
                rate.nanoseconds(reading.ticks.saturating_sub(reading.outlived_ticks));
        }
    }
}

/// Works out each path's self time, which the recorder does not measure.
///
/// Each node's time is added to its own path and subtracted from the path that encloses it. If
/// `step` took 10 ms and called `dot` for 3 ms, `dot` gets +3 and `step` gets +10 − 3. Because the
/// same rounded number is added and subtracted, the self times add up exactly to the outermost
/// calls' time.
fn exclusive_times(
    nodes: &[(NodePosition, NodeReading)],
    rate: TickRate,
) -> BTreeMap<PathId, i128> {
    let mut times: BTreeMap<PathId, i128> = BTreeMap::new();
    let mut recursive_ticks: BTreeMap<PathId, u64> = BTreeMap::new();
    for (node, reading) in nodes {
        for (path, sign) in [(node.path, 1i8), (node.enclosing, -1)] {
            if node.nesting == Nesting::Recursive {
                // Recursive calls overlap, so their sum may wrap on a deep stack. The difference of
                // the sums is still right.
                let balance: &mut u64 = recursive_ticks.entry(path).or_default();
                *balance = balance.wrapping_add(reading.ticks.wrapping_mul(sign as u64));
            } else {
                *times.entry(path).or_default() +=
                    i128::from(sign) * rate.nanoseconds(reading.ticks) as i128;
            }
        }
    }
    // The balances add up to 0 ticks. Converting their running sum, and not each one, makes them
    // add up to 0 ns too.
    let (mut ticks, mut converted): (i64, i128) = (0, 0);
    for (path, balance) in recursive_ticks {
        ticks = ticks.wrapping_add_unsigned(balance);
        let so_far = i128::from(ticks.signum()) * rate.nanoseconds(ticks.unsigned_abs()) as i128;
        *times.entry(path).or_default() += so_far - converted;
        converted = so_far;
    }
    times.retain(|path, _| !path.is_root());
    times
}

/// Passes the work of open calls up to their callers, which the recorder does only when a call
/// ends.
///
/// It stops at a path that is open more than once, because the reading does not show which of those
/// calls is the caller.
fn carry_open_work(nodes: &mut [(NodePosition, NodeReading)]) {
    let open = || nodes.iter().enumerate().filter(|(_, (_, reading))| reading.open > 0);
    let mut by_path: BTreeMap<PathId, Option<usize>> = BTreeMap::new();
    for (at, (node, _)) in open() {
        let only: Option<usize> = (node.nesting != Nesting::Recursive).then_some(at);
        by_path.entry(node.path).and_modify(|entry| *entry = None).or_insert(only);
    }
    let sources: Vec<(usize, CallWork)> = (open()
        .map(|(at, (_, reading))| (at, reading.open_work)))
    .filter(|(_, work)| !work.is_nothing())
    .collect();
    for (mut at, mut work) in sources {
        // The nodes of a running thread are read at slightly different instants and could form a
        // cycle, so the walk is bounded.
        for _ in 0..by_path.len() {
            let node: NodePosition = nodes[at].0;
            let caller = by_path.get(&node.enclosing).filter(|_| node.parent.is_none());
            let Some(&Some(caller)) = caller else { break };
            let held: &mut CallWork = &mut nodes[caller].1.open_work;
            held.roll_up(&work);
            work = work.outside(held);
            at = caller;
        }
    }
}

fn work_of(reading: &NodeReading) -> CallWork {
    let mut work: CallWork = reading.finished_work;
    work.add(&reading.open_work);
    work
}

/// Converts the recorder's flops and bytes to the form that a profile holds.
pub(super) fn plain_work(work: &CallWork) -> [Option<data::Work>; 2] {
    [0, 1].map(|kind| {
        let (amount, origin) = (work.amounts[kind].min(f64::MAX), work.origins[kind]);
        (origin != Origin::Nothing).then_some(data::Work {
            amount,
            declared: origin == Origin::Declared,
            partial: false,
        })
    })
}

fn durations(finished: &Finished, thread: usize, rate: TickRate) -> Durations {
    // Σ(x − mean)² is computed in integers up to the last step, because the difference of two large
    // floats would lose it.
    let (count, sum) = (u128::from(finished.count), u128::from(finished.sum));
    let (whole, rest) = (sum / count, sum % count);
    let around_whole: u128 = finished.squares.saturating_sub(whole.saturating_mul(sum + rest));
    let deviations: f64 = around_whole as f64 - (rest * rest) as f64 / count as f64;
    let buckets = finished.histogram.iter();
    Durations {
        count: finished.count,
        sum_ns: rate.nanoseconds(finished.sum),
        min_ns: rate.nanoseconds(finished.min) as u64,
        min_thread: thread,
        max_ns: rate.nanoseconds(finished.max) as u64,
        max_thread: thread,
        deviations_ns2: deviations.max(0.0) * rate.per_tick().powi(2),
        histogram: histogram(
            buckets.map(|&(ticks, calls)| ((ticks * rate.per_tick()).round() as u64, calls)),
        ),
    }
}
