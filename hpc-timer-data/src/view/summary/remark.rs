//! The one thing most worth knowing about a path in the summary.

use crate::profile::Stats;
use crate::profile::data::{Grouping, Path};
use crate::view::cells;
use crate::view::history::{self, Finding};
use crate::view::page::Page;
use crate::view::style::{counted, cut, grouped, three_digits, width};
use crate::view::thread_notes::WELL_USED;

/// From these on, the timer's share of a self time and a rank's time over the mean are worth a remark.
const NOTABLE_OVERHEAD: f64 = 0.25;
const NOTABLE_IMBALANCE: f64 = 1.2;
/// A callee can explain a change in its caller if it has one part in so many of the caller's time.
const LARGE_CALLEE: u128 = 10;

pub(super) struct Remark {
    pub(super) text: String,
    /// Whether it tells how long the path's threads waited.
    pub(super) is_on_waiting: bool,
}

impl Remark {
    pub(super) fn plain(text: String) -> Self {
        Self { text, is_on_waiting: false }
    }
}

/// A doubt about the figure comes first, then a cause of lost time, and then a description. The path's rate
/// goes in front if it fits `room`.
pub(super) fn remark(page: &Page<'_>, at: usize, stats: &Stats, room: usize) -> Remark {
    let subject = Subject { page, at, path: &page.profile.data.paths[at], stats };
    let doubt: Option<String> = subject.doubt();
    let rate: Option<String> = subject.rate().filter(|_| doubt.is_none());
    let finding: Option<Finding> = history::finding(page, stats, room);
    // A note tells of waiting that the summary has left out, but nothing else would tell of a change.
    let change: Option<String> =
        finding.as_ref().filter(|it| it.is_change).map(|it| it.text.clone());
    let before_waiting: Option<String> = doubt.or_else(|| subject.ranks()).or(change);
    let waiting: Option<String> = subject.waiting().filter(|_| before_waiting.is_none());
    let is_on_waiting: bool = waiting.is_some();
    let text: String = (before_waiting.or(waiting))
        .or(finding.map(|it| it.text))
        .or_else(|| subject.change_of_caller(room))
        .or_else(|| subject.counters())
        .or_else(|| subject.measured())
        .or_else(|| subject.inside_workers())
        .or_else(|| subject.serial())
        .unwrap_or_else(|| subject.description());
    let with_rate = rate.map(|rate| format!("{rate}; {text}")).filter(|it| width(it) <= room);
    let ellipsis: &str = page.style.pick("…", "...");
    let text: String = match with_rate {
        Some(text) => text,
        None if width(&text) <= room => text,
        None => [cut(&text, room.saturating_sub(width(ellipsis)))[0], ellipsis].concat(),
    };
    Remark { text, is_on_waiting }
}

/// Whether the error of the path's time exceeds its estimate.
pub(super) fn is_unknown(path: &Path) -> bool {
    path.outermost.error_ns > Some(path.outermost.inclusive_ns)
}

struct Subject<'a> {
    page: &'a Page<'a>,
    at: usize,
    path: &'a Path,
    stats: &'a Stats,
}

impl Subject<'_> {
    fn children(&self) -> impl Iterator<Item = &Path> {
        let profile = self.page.profile;
        profile.index().children[self.at].iter().map(|&it| &profile.data.paths[it])
    }

    /// The share of the path's total that is in children with rows of their own.
    fn share_of_children(&self) -> f64 {
        let serial = self.children().filter(|it| !it.on_workers && !is_unknown(it));
        let children_ns: u128 = serial.map(|it| it.inclusive_ns(Grouping::Path)).sum();
        children_ns as f64 / self.stats.outermost.inclusive_ns.max(1) as f64
    }

    fn rate(&self) -> Option<String> {
        let rates = cells::shown_rates(self.stats).into_iter().zip(["GFLOP/s", "GB/s"]);
        let mut whole = rates.zip(self.stats.partial_work).filter(|(_, partial)| !partial);
        let (rate, unit) =
            whole.find_map(|((rate, unit), _)| Some((rate.filter(|it| *it >= 1e6)?, unit)))?;
        let mark: &str = if self.stats.is_estimate() { "~" } else { "" };
        // Otherwise the rate is largely the children's.
        (self.share_of_children() <= 0.25)
            .then(|| format!("{mark}{} {unit}", three_digits(rate / 1e9)))
    }

    fn doubt(&self) -> Option<String> {
        let share: f64 = self.stats.own_overhead_ns as f64 / self.stats.exclusive_ns.max(1) as f64;
        if self.stats.is_unknown() {
            return Some("its calls were too short to time within the budget".to_owned());
        }
        let unknown = || self.children().filter(|it| is_unknown(it));
        if unknown().map(|it| it.outermost.inclusive_ns).sum::<u128>() > self.stats.exclusive_ns {
            let calls: u64 = unknown().map(Path::calls).fold(0, u64::saturating_add);
            return Some(format!("makes {} too short to time", counted(calls, "call")));
        }
        (share >= NOTABLE_OVERHEAD)
            .then(|| format!("~{:.0}% of it is the timer's own", 100.0 * share.min(1.0)))
    }

    fn ranks(&self) -> Option<String> {
        let all: u64 = self.page.profile.data.run.several_ranks()?.wall.ranks;
        let spread = self.path.over_ranks?;
        let ratio: f64 = spread.max_ns as f64 / spread.mean_ns().max(1) as f64;
        let is_mpi: bool = self.page.profile.data.regions[self.path.region].is_mpi();
        let times: &str = self.page.style.pick("×", "x");
        match () {
            () if spread.ranks < all => {
                Some(format!("on {} of {} ranks", grouped(spread.ranks), grouped(all)))
            }
            () if ratio < NOTABLE_IMBALANCE => None,
            // The rank that comes last to a call spends the least time in it.
            () if is_mpi => {
                Some(format!("waits for other ranks; rank {} waits least", spread.min_rank))
            }
            () => Some(format!("rank {} takes {ratio:.1}{times} the mean", spread.max_rank)),
        }
    }

    fn waiting(&self) -> Option<String> {
        let (parallel, run) = (self.path.parallel?, &self.page.profile.data.run);
        let threads: String = counted(parallel.width, "thread");
        match self.stats.efficiency() {
            Some(busy) if parallel.width == 1 => (busy < WELL_USED)
                .then(|| format!("its one worker waits {:.0}% of the time", 100.0 * (1.0 - busy))),
            Some(busy) => (busy < WELL_USED)
                .then(|| format!("its {threads} wait {:.0}% of the time", 100.0 * (1.0 - busy))),
            None => (run.processors.filter(|&it| it < parallel.width))
                .map(|it| format!("{threads} share {}", counted(it, "processor"))),
        }
    }

    /// A caller slows down with no change in its callees if it calls them more often, as a solver does
    /// that needs more iterations. It has no row of its own, so its longest callee tells of that.
    fn change_of_caller(&self, room: usize) -> Option<String> {
        const LEAD: &str = "its caller: ";
        let (profile, caller) = (self.page.profile, self.path.parent?);
        let total = |at: usize| profile.data.paths[at].inclusive_ns(Grouping::Path);
        let change = |at: usize| {
            let room: usize = room.saturating_sub(LEAD.len());
            history::finding(self.page, &profile.path_stats(at), room).filter(|it| it.is_change)
        };
        let siblings: &[usize] = &profile.index().children[caller];
        let is_longest: bool = siblings.iter().max_by_key(|&&it| total(it)) == Some(&self.at)
            && total(self.at) > profile.data.paths[caller].exclusive_ns;
        let finding: Finding = is_longest.then(|| change(caller))??;
        let mut large = siblings.iter().filter(|&&it| total(it) >= total(caller) / LARGE_CALLEE);
        large.all(|&it| change(it).is_none()).then(|| format!("{LEAD}{}", finding.text))
    }

    fn counters(&self) -> Option<String> {
        let share = |name: &str| {
            let count = self
                .stats
                .counter(name)
                .filter(|_| !self.stats.is_open() && !self.stats.has_workers)?;
            Some(count.exclusive() as f64 / self.stats.exclusive_ns.max(1) as f64)
        };
        let in_kernel = share("system-time")
            .filter(|it| *it > 0.5)
            .map(|it| format!("{:.0}% system time", 100.0 * it.min(1.0)));
        in_kernel.or_else(|| {
            share("cpu-time")
                .filter(|it| *it < 0.5)
                .map(|it| format!("on a processor for only {:.0}% of it", 100.0 * it))
        })
    }

    /// Names the longest of the children that were measured elsewhere, which have no rows of their own.
    fn measured(&self) -> Option<String> {
        let most: &Path =
            self.children().filter(|it| it.is_measured).max_by_key(|it| it.exclusive_ns)?;
        let time: String = self.page.style.time(most.exclusive_ns);
        Some(format!("{} was measured at {time}", self.page.label(most.region)))
    }

    /// Where the workers have several regions, names the one that takes most of their time.
    fn inside_workers(&self) -> Option<String> {
        let (paths, index) = (&self.page.profile.data.paths, self.page.profile.index());
        let mut below: Vec<usize> = index.children[self.at].clone();
        below.retain(|&it| paths[it].is_on_other_threads());
        let mut next: usize = 0;
        while let Some(&path) = below.get(next) {
            below.extend(&index.children[path]);
            next += 1;
        }
        let all_ns: u128 = below.iter().map(|&it| paths[it].working_ns()).sum();
        let most: &Path = below.iter().map(|&it| &paths[it]).max_by_key(|it| it.working_ns())?;
        (below.len() > 1 && all_ns > 0).then(|| {
            let share: f64 = most.working_ns() as f64 / all_ns as f64;
            format!("its threads spend {:.0}% in {}", 100.0 * share, self.page.label(most.region))
        })
    }

    /// Tells of a path that has fewer threads than the run's other kernels.
    fn serial(&self) -> Option<String> {
        let data = &self.page.profile.data;
        let widest: u64 = data.paths.iter().filter_map(|it| Some(it.parallel?.width)).max()?;
        let used: u64 = self.path.parallel.map(|it| it.width)?;
        (used < widest).then(|| format!("uses {} of {}", grouped(used), counted(widest, "thread")))
    }

    fn description(&self) -> String {
        if self.share_of_children() > 0.5 {
            return "its own time, outside the regions in it".to_owned();
        }
        let threads: String = self
            .path
            .parallel
            .filter(|it| it.width > 1)
            .map_or_else(String::new, |it| format!(" on {}", counted(it.width, "thread")));
        let (calls, open) = (self.stats.outermost_calls(), self.stats.is_open());
        match self.stats.mean() {
            Some(_) if calls > 1 && !open => format!(
                "{} of {}{threads}",
                counted(calls, "call"),
                self.page.duration(self.stats, self.stats.mean())
            ),
            _ => format!(
                "{}{threads}{}",
                counted(calls, "call"),
                if open { ", still open" } else { "" }
            ),
        }
    }
}
