//! Adds threads together, and makes a profile's data from the sum.

use super::conversion::Conversion;
use super::node::Limits;
use super::reading::ThreadReading;
use super::symbols::{PathId, Symbols};
use super::totals::{FOLDED, Totals};
use super::{assemble, thread};
use crate::profile::data::{Data, Run, Samples, Thread};
use std::collections::BTreeMap;

/// One thread's figures, by call path and in nanoseconds.
pub struct ThreadTotals {
    number: u64,
    totals: Totals,
}

impl ThreadTotals {
    /// Converts one thread's reading. `number` identifies the thread, and is 0 for the main thread.
    pub fn new(reading: ThreadReading, number: u64, conversion: &Conversion<'_>) -> Self {
        Self { number, totals: thread::totals(reading, number, conversion) }
    }

    /// Notes that the thread was sampled, and whether its context switches were seen too.
    pub fn mark_sampled(&mut self, is_watched: bool) {
        let paths = self.totals.paths.values_mut().map(|it| &mut it.figures);
        for path in paths.filter(|path| !path.is_measured) {
            let samples: &mut Samples = path.samples.get_or_insert_default();
            samples.covered_ns = path.exclusive_ns;
            samples.watched_ns = if is_watched { path.exclusive_ns } else { 0 };
        }
    }

    /// Whether the thread made no call.
    pub fn is_empty(&self) -> bool {
        self.totals.is_empty()
    }
}

/// The figures of several threads, added by call path.
#[derive(Clone, Default)]
pub struct ThreadSum {
    totals: Totals,
    names: BTreeMap<u64, String>,
    folded: u64,
}

impl ThreadSum {
    /// Converts one thread's reading and adds it. The thread always keeps rows of its own.
    pub fn add(
        &mut self,
        reading: ThreadReading,
        number: u64,
        name: &str,
        conversion: &Conversion<'_>,
    ) {
        self.add_totals(ThreadTotals::new(reading, number, conversion), name, usize::MAX);
    }

    /// Adds one thread. Once `most_kept` threads have rows of their own, further ones are folded
    /// into one group, so that a program that spawns threads without end needs bounded memory.
    pub fn add_totals(&mut self, totals: ThreadTotals, name: &str, most_kept: usize) {
        let ThreadTotals { number, mut totals } = totals;
        if totals.is_empty() {
            return;
        }
        if self.names.len() < most_kept {
            self.names.insert(number, name.to_owned());
        } else {
            totals.fold_thread(name);
            self.folded += 1;
        }
        self.totals.add(totals);
    }

    /// Adds a path's samples, whose hits may be in any order. They are dropped if the path has no call.
    pub fn add_samples(&mut self, path: PathId, samples: &Samples) {
        if let Some(totals) = self.totals.paths.get_mut(&path) {
            totals.figures.samples.get_or_insert_default().add(samples);
        }
    }

    /// Makes a profile's data. Of [`Data::run`] it fills in only the overhead and `probe`, and
    /// leaves the rest to the caller.
    pub fn into_data(self, symbols: &Symbols, limits: Limits, conversion: &Conversion<'_>) -> Data {
        let kept = self.names.into_iter().map(|(number, name)| {
            (number as usize, Thread { name, number: Some(number), rank: None, count: 1 })
        });
        let folded = (self.folded > 0).then(|| (FOLDED, Thread::group(self.folded)));
        let counting_ns: Option<u128> = Some(self.totals.counting_ns).filter(|&it| it > 0);
        let (overhead_ns, probe) =
            (Some(self.totals.overhead_ns), Some(conversion.costs.probe(conversion.rate)));
        let data: Data = assemble::assemble(self.totals, kept.chain(folded), symbols, limits);
        Data { run: Run { overhead_ns, counting_ns, probe, ..Run::default() }, ..data }
    }
}
