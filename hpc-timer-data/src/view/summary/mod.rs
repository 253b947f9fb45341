//! Where the time goes: the few call paths with the largest shares of the run.
//!
//! A path's share is its self time. The time of its workers counts for it and not for them, because the
//! reader tunes the kernel, and not the helper that shares out its rows. So does the time of
//! children that a budget left unknown.

mod remark;

use super::cells;
use super::page::Page;
use super::selection::Place;
use super::style::{Paint, width};
use super::table::{Column, Table};
use super::tree::UNTIMED;
use crate::profile::Stats;
use crate::profile::data::{Grouping, Path, Section};
use remark::{Remark, is_unknown, remark};

const MOST_PATHS: usize = 5;
/// After the first, a row needs this share of the run.
const LEAST_SHARE: f64 = 0.01;
/// The time outside all regions gets a row only from this share on, since most programs have some.
const LEAST_UNTIMED_SHARE: f64 = 0.1;
/// The columns that a path may always take, and those of the share with the gaps around it.
const LEAST_ROOM: usize = 30;
const SHARE_COLUMNS: usize = 9;

pub(super) struct Summary {
    rows: Vec<Row>,
}

struct Row {
    /// This is `None` for the time outside all regions.
    path: Option<usize>,
    nanoseconds: f64,
    share: String,
    remark: Remark,
}

impl Summary {
    pub(super) fn new(page: &Page<'_>) -> Self {
        let wall_ns: f64 = page.profile.data.run.wall_ns as f64;
        let has_focus: bool = page.places.iter().any(|&place| place != Place::At);
        // A main thread with no region at all has left the work to others, as under a test harness or tokio.
        let is_main_timed: bool =
            page.profile.data.paths.iter().any(|it| it.section == Section::Main);
        let untimed_ns: f64 =
            if has_focus || !is_main_timed { 0.0 } else { page.profile.untimed_ns() as f64 };
        let mut ranked: Vec<(Option<usize>, f64)> = credits(page);
        ranked.extend((untimed_ns > LEAST_UNTIMED_SHARE * wall_ns).then_some((None, untimed_ns)));
        let is_aside =
            |at: Option<usize>| at.is_some_and(|it| is_aside(&page.profile.data.paths[it]));
        ranked.sort_by(|a, b| is_aside(a.0).cmp(&is_aside(b.0)).then(b.1.total_cmp(&a.1)));
        let first_path: Option<usize> = ranked.iter().find_map(|(path, _)| *path);
        ranked.retain(|&(path, time)| path == first_path || time >= LEAST_SHARE * wall_ns);
        let row = |&(path, time): &(Option<usize>, f64)| {
            let share: String = cells::percent(time, wall_ns);
            let Some(at) = path else {
                return Row {
                    path,
                    nanoseconds: time,
                    share,
                    remark: Remark::plain("outside every region".to_owned()),
                };
            };
            let stats: Stats = page.profile.path_stats(at);
            let mark: &str = if stats.is_estimate() || stats.encloses_estimate { "~" } else { "" };
            let room: usize = page.style.width.saturating_sub(LEAST_ROOM + SHARE_COLUMNS);
            Row {
                path,
                nanoseconds: time,
                share: cells::if_known(&stats, format!("{mark}{share}")),
                remark: remark(page, at, &stats, room),
            }
        };
        Self { rows: ranked.iter().take(MOST_PATHS).map(row).collect() }
    }

    /// The paths that it names, the largest first.
    pub(super) fn paths(&self) -> impl Iterator<Item = usize> {
        self.rows.iter().filter_map(|row| row.path)
    }

    /// Each row's path and time, and the texts of its name, its share and its remark.
    pub(super) fn figures(
        &self,
        page: &Page<'_>,
        room: usize,
    ) -> Vec<(Option<usize>, f64, [String; 3])> {
        let figures = |row: &Row| {
            let name: String = row.path.map_or(UNTIMED.to_owned(), |at| name(page, at, room));
            (row.path, row.nanoseconds, [name, row.share.clone(), row.remark.text.clone()])
        };
        self.rows.iter().map(figures).collect()
    }

    /// The paths whose threads' waiting it tells of, so that no note need repeat that.
    pub(super) fn paths_with_waiting(&self) -> Vec<usize> {
        self.rows.iter().filter(|row| row.remark.is_on_waiting).filter_map(|row| row.path).collect()
    }

    pub(super) fn table(&self, page: &Page<'_>) -> Table {
        let mut table =
            Table::new("where the time goes", &[&[Column::figure("% run", 0), Column::text("")]]);
        let remarks: usize = self.rows.iter().map(|it| width(&it.remark.text)).max().unwrap_or(0);
        let room: usize = page.style.width.saturating_sub(remarks + SHARE_COLUMNS);
        for Row { path, share, remark, .. } in &self.rows {
            let name: String = path.map_or_else(|| UNTIMED.to_owned(), |at| name(page, at, room));
            table.row("", name, vec![share.clone(), remark.text.clone()], Paint::Plain);
        }
        table
    }
}

/// Whether the path is on threads with no parent, and its time is largely a guess or the timer's own.
/// Such a path is an accessor in some kernel's loop, and must not outrank the kernel that waits for it.
fn is_aside(path: &Path) -> bool {
    let error_ns: u128 = path.outermost.error_ns.unwrap_or(0);
    path.section == Section::Unattached
        && (error_ns > path.outermost.inclusive_ns / 2
            || path.overhead.exclusive_ns > path.exclusive_ns / 4)
}

/// The elapsed time that is due to each path that is not on workers.
fn credits(page: &Page<'_>) -> Vec<(Option<usize>, f64)> {
    let (paths, index) = (&page.profile.data.paths, page.profile.index());
    let total = |&at: &usize| paths[at].inclusive_ns(Grouping::Path) as f64;
    // Threads with no parent run side by side, so their times are scaled to fit the run.
    let unattached = index.roots.iter().filter(|&&at| paths[at].section == Section::Unattached);
    let crowd: f64 =
        (unattached.map(total).sum::<f64>() / page.profile.data.run.wall_ns.max(1) as f64).max(1.0);
    let is_task = |path: &Path| {
        path.parent.is_some() && (is_unknown(path) || (path.on_workers && is_launched(page, path)))
    };
    let mut is_below_launcher: Vec<bool> = Vec::with_capacity(paths.len());
    let mut credits: Vec<(Option<usize>, f64)> = Vec::new();
    for (at, path) in paths.iter().enumerate() {
        // The region in focus is the reader's kernel, wherever it runs.
        let above: Option<usize> = path.parent.filter(|&it| page.places[it] >= Place::At);
        is_below_launcher.push(above.is_some_and(|it| is_below_launcher[it] || is_task(path)));
        if is_below_launcher[at]
            || page.places[at] < Place::At
            || path.section == Section::OverLimit
            || path.is_measured
        {
            continue;
        }
        let children = index.children[at].iter().filter(|&&it| !paths[it].is_measured);
        let (tasks, others): (Vec<usize>, Vec<usize>) =
            children.partition(|&&it| is_task(&paths[it]));
        let with_tasks: f64 =
            if tasks.is_empty() { 0.0 } else { total(&at) - others.iter().map(total).sum::<f64>() };
        let time: f64 = with_tasks.max(path.exclusive_ns as f64);
        let threads: f64 = match path.section {
            Section::Unattached => crowd,
            _ if path.on_workers => (total(&at) / elapsed_ns(page, path)).max(1.0),
            _ => 1.0,
        };
        credits.push((Some(at), time / threads));
    }
    credits
}

/// Whether the path's parent launched it. A recursive path is on workers too if it launches itself.
fn is_launched(page: &Page<'_>, path: &Path) -> bool {
    let launches_itself: bool = path.waiting_ns.is_some() && !path.folded_callers.is_empty();
    !launches_itself || path.parent.is_some_and(|it| page.profile.data.paths[it].parallel.is_some())
}

/// The most elapsed time that a path on several threads can have taken: that of its parent, or of the run.
fn elapsed_ns(page: &Page<'_>, path: &Path) -> f64 {
    let data = &page.profile.data;
    path.parent
        .map_or(data.run.wall_ns, |it| data.paths[it].inclusive_ns(Grouping::Path))
        .clamp(1, data.run.wall_ns.max(1)) as f64
}

/// The path's regions, without as many of the outer ones as it takes to fit `room`.
fn name(page: &Page<'_>, at: usize, room: usize) -> String {
    let (paths, style) = (&page.profile.data.paths, page.style);
    let (joint, ellipsis) = (style.pick(" › ", " > "), style.pick("…", "..."));
    let mut name: String = page.label(paths[at].region);
    if paths[at].section == Section::Unattached {
        name += " (other threads)";
    }
    for above in std::iter::successors(paths[at].parent, |&it| paths[it].parent) {
        let longer: String = [&page.label(paths[above].region), joint, &name].concat();
        let for_more: usize = paths[above].parent.map_or(0, |_| width(ellipsis) + width(joint));
        if width(&longer) + for_more > room {
            let marked: String = [ellipsis, joint, &name].concat();
            return if width(&marked) <= room { marked } else { name };
        }
        name = longer;
    }
    name
}
