//! The cells that several views share.

use super::page::Page;
use super::style::{counted, grouped, three_digits};
use super::table::Column;
use crate::profile::Stats;
use crate::profile::data::Ranks;
use std::time::Duration;

/// One cell of a sortable table: the value to sort by, if it has one, and the text to show.
pub type Figure = (Option<f64>, String);

pub(super) const RATES: &[Column] =
    &[Column::figure("GFLOP/s", 1), Column::figure("GB/s", 1), Column::figure("flop/B", 2)];

pub(super) const ERROR_AND_OVERHEAD: &[Column] =
    &[Column::figure("error", 0), Column::figure("overhead", 1)];

/// A row's overhead is shown only if it is at least this share of the row's time.
const NOTABLE_OVERHEAD: f64 = 0.05;

/// A lower bound on a rate says nothing if it is under this many flops or bytes a second. The short report
/// leaves out exact rates under it too.
const LEAST_RATE: f64 = 1e6;

/// What stands for a figure of a row whose error exceeds its time.
pub const UNKNOWN: &str = "?";

/// The text of a figure that follows from the row's time, unless that time is unknown.
pub(super) fn if_known(stats: &Stats, text: String) -> String {
    if stats.is_unknown() && !text.is_empty() { UNKNOWN.to_owned() } else { text }
}

/// The flops and the bytes per second, where they are worth showing. A caller's bandwidth leaves out the
/// messages of its MPI calls.
pub(super) fn shown_rates(stats: &Stats) -> [Option<f64>; 2] {
    let own_share = |bytes: f64| {
        if stats.message_bytes > 0.0 { 1.0 - stats.message_bytes / bytes } else { 1.0 }
    };
    // The two sums are rounded differently.
    let share: Option<f64> = stats.bytes().map(own_share).filter(|it| *it > 1e-9);
    let rates = [stats.flop_rate(), stats.byte_rate().zip(share).map(|(rate, share)| rate * share)];
    [0, 1].map(|kind| rates[kind].filter(|it| !stats.partial_work[kind] || *it >= LEAST_RATE))
}

/// The flops per byte that go with `shown_rates`.
pub(super) fn intensity(stats: &Stats) -> Option<f64> {
    let bytes: f64 = stats.bytes()? - stats.message_bytes;
    let is_shown: bool =
        stats.slowest_rank_ns() == 0.0 || shown_rates(stats).iter().all(Option::is_some);
    (is_shown && bytes > 0.0).then_some(stats.flops()? / bytes)
}

pub(super) fn percent(part: f64, whole: f64) -> String {
    if whole > 0.0 { format!("{:.1}", 100.0 * part / whole) } else { String::new() }
}

/// The name of a row that stands for several.
pub(super) fn more(rows: usize) -> String {
    format!("{} more", grouped(rows as u64))
}

/// The calls cell. With recursion it reads `1+53,843`, as in gprof: the outermost calls, and then
/// the recursive ones.
pub(super) fn calls(stats: &Stats) -> String {
    match stats.calls().saturating_sub(stats.outermost_calls()) {
        0 => grouped(stats.calls()),
        recursive => format!("{}+{}", grouped(stats.outermost_calls()), grouped(recursive)),
    }
}

impl Page<'_> {
    pub(super) fn label(&self, region: usize) -> String {
        self.style.escape(&self.profile.label(region))
    }

    /// The region's label, with any remarks in brackets, as in `solve (4 threads, open)`.
    pub(super) fn name(&self, region: usize, stats: &Stats) -> String {
        let all_ranks: Option<&Ranks> = self.profile.data.run.several_ranks();
        let ranks = stats.over_ranks.zip(all_ranks).map(|((ran, _), all)| (ran, all.wall.ranks));
        let some_ranks = ranks
            .filter(|(ran, all)| ran < all)
            .map(|(ran, all)| format!("on {} of {} ranks", grouped(ran), grouped(all)));
        let threads: Option<String> = (stats.threads() as u64 > ranks.map_or(1, |(ran, _)| ran))
            .then(|| counted(stats.threads() as u64, "thread"));
        let open: Option<String> = stats.is_open().then(|| "open".to_owned());
        let measured: Option<String> = stats.is_measured.then(|| "measured".to_owned());
        let remarks: Vec<String> =
            [measured, some_ranks, threads, open].into_iter().flatten().collect();
        match remarks.is_empty() {
            true => self.label(region),
            false => format!("{} ({})", self.label(region), remarks.join(", ")),
        }
    }

    pub(super) fn total(&self, stats: &Stats) -> String {
        self.sum(stats, stats.outermost.inclusive_ns, stats.is_estimate())
    }

    pub(super) fn self_time(&self, stats: &Stats) -> String {
        self.sum(stats, stats.exclusive_ns, stats.is_estimate() || stats.encloses_estimate)
    }

    /// The self time less the waiting.
    pub(super) fn working_time(&self, stats: &Stats) -> String {
        let is_estimate: bool =
            stats.is_estimate() || stats.encloses_estimate || stats.waiting_is_estimate;
        self.sum(stats, stats.working_ns(), is_estimate)
    }

    pub(super) fn waiting_time(&self, stats: &Stats) -> String {
        let is_estimate: bool = stats.is_estimate() || stats.waiting_is_estimate;
        stats.waiting_ns.map_or_else(String::new, |it| self.sum(stats, it, is_estimate))
    }

    /// Writes a time, with `~` if it is an estimate. It is a dash if no call was timed, and `?` if the
    /// row's time is unknown.
    pub(super) fn sum(&self, stats: &Stats, nanoseconds: u128, is_estimate: bool) -> String {
        if stats.is_unknown() {
            return UNKNOWN.to_owned();
        }
        if stats.outermost.untimed == stats.outermost.count && nanoseconds == 0 {
            return self.style.dash();
        }
        format!("{}{}", if is_estimate { "~" } else { "" }, self.style.time(nanoseconds))
    }

    pub(super) fn duration(&self, stats: &Stats, duration: Option<Duration>) -> String {
        duration.map_or_else(
            || self.style.dash(),
            |it| self.sum(stats, it.as_nanos(), stats.is_estimate()),
        )
    }

    /// The cells under `ERROR_AND_OVERHEAD`.
    pub(super) fn error_and_overhead(&self, stats: &Stats) -> [String; 2] {
        let total_ns: f64 = stats.outermost.inclusive_ns.max(1) as f64;
        let error = |error_ns: u128| match 100.0 * error_ns as f64 / total_ns {
            percent if !stats.is_unknown() => {
                format!("{}{:.0}%", self.style.pick("±", "+-"), percent.ceil())
            }
            // The estimate is not shown, so an error around it would say nothing.
            _ => {
                let most_ns: u128 = stats.outermost.inclusive_ns.saturating_add(error_ns);
                format!("{}{}", self.style.pick("≤", "<="), self.style.time(most_ns))
            }
        };
        let overhead: f64 = stats.overhead_ns as f64 / total_ns;
        let matters: bool =
            overhead >= NOTABLE_OVERHEAD && !self.is_small(stats) && !stats.is_unknown();
        [
            stats.outermost.error_ns.map_or_else(String::new, error),
            if matters { format!("~{:.0}%", 100.0 * overhead) } else { String::new() },
        ]
    }

    /// The cells under `RATES`.
    pub(super) fn rates(&self, stats: &Stats) -> [String; 3] {
        let marked = |value: Option<f64>, mark: &str| {
            value.map_or_else(String::new, |value| format!("{mark}{}", three_digits(value)))
        };
        let rate = |rate: Option<f64>, partial: bool| {
            let mark: &str = match (partial, stats.is_estimate()) {
                (true, _) => self.style.pick("≥", ">="),
                (false, true) => "~",
                (false, false) => "",
            };
            if_known(stats, marked(rate.map(|rate| rate / 1e9), mark))
        };
        let [partial_flops, partial_bytes] = stats.partial_work;
        let least: f64 = if self.kept.is_some() { LEAST_RATE } else { 0.0 };
        let [flop_rate, byte_rate] = shown_rates(stats).map(|rate| rate.filter(|it| *it >= least));
        [
            rate(flop_rate, partial_flops),
            rate(byte_rate, partial_bytes),
            marked(intensity(stats), if partial_flops || partial_bytes { "~" } else { "" }),
        ]
    }
}
