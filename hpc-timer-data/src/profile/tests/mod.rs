//! Merging and queries, on data that is written out, so that every figure can be checked by eye.

mod doubts;
mod figures;
mod history;
mod merging;
mod overhead;
mod ranks;
mod samples;
mod short_report;

use super::Profile;
use super::data::{Calls, Data, Path, Region, Run, Thread, ThreadShare};
use super::durations::{Durations, histogram};
use std::time::Duration;

fn ns(nanoseconds: u64) -> Duration {
    Duration::from_nanos(nanoseconds)
}

/// Finished calls of these durations, on the first thread.
fn calls(times: &[u64]) -> Calls {
    let (count, sum) = (times.len() as u64, times.iter().sum::<u64>());
    let deviation = |&time: &u64| (time as f64 - sum as f64 / count as f64).powi(2);
    let durations = Durations {
        count,
        sum_ns: sum.into(),
        min_ns: *times.iter().min().unwrap(),
        min_thread: 0,
        max_ns: *times.iter().max().unwrap(),
        max_thread: 0,
        deviations_ns2: times.iter().map(deviation).sum(),
        histogram: histogram(times.iter().map(|&time| (time, 1))),
    };
    Calls { count, inclusive_ns: sum.into(), durations: Some(durations), ..Calls::default() }
}

fn share(thread: usize, calls: u64, inclusive_ns: u128) -> ThreadShare {
    let (spread, counters) = Default::default();
    ThreadShare { thread, calls, inclusive_ns, exclusive_ns: inclusive_ns, spread, counters }
}

fn path(parent: Option<usize>, region: usize, times: &[u64]) -> Path {
    let outermost: Calls = calls(times);
    let threads = vec![share(0, outermost.count, outermost.inclusive_ns)];
    Path {
        parent,
        region,
        exclusive_ns: outermost.inclusive_ns,
        outermost,
        threads,
        ..Path::default()
    }
}

/// `key` is a name, or a name and a tag with a space between.
fn region(key: &str) -> Region {
    let (name, tag) = key.split_once(' ').map_or((key, None), |(name, tag)| (name, Some(tag)));
    let (name, tag, file) = (name.into(), tag.map(Into::into), "test.rs".into());
    Region { name, tag, function: false, file, line: 1, skip_key: None, over_ranks: None }
}

fn thread(name: &str, number: u64) -> Thread {
    Thread { name: name.into(), number: Some(number), rank: None, count: 1 }
}

fn data(regions: &[&str], paths: Vec<Path>) -> Data {
    Data {
        run: Run { processes: 1, ..Run::default() },
        threads: vec![thread("main", 0)],
        regions: regions.iter().copied().map(region).collect(),
        paths,
        ..Data::default()
    }
}

fn merged(parts: impl IntoIterator<Item = Data>) -> Data {
    let mut sum = Profile::default();
    parts.into_iter().for_each(|part| sum.merge(&Profile::new(part)).unwrap());
    sum.recorded.unwrap().data.clone()
}
