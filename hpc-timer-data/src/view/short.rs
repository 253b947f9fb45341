//! The short report: the summary, as much of the tree as fits a page, and how to see the rest.

use super::kind::Kind;
use super::page::Page;
use super::style::{Paint, Style, hanging};
use super::summary::Summary;
use super::table::Table;
use super::{counters, ranks, tree};
use crate::profile::data::{Grouping, Path};

/// The tree gets what the rest of the report leaves of this many lines, within the limits below.
const REPORT_LINES: usize = 72;
const TREE_LINES: [usize; 2] = [20, 50];
/// A tree with no more paths than this is shown whole.
const FEW_PATHS: usize = 20;
/// In a larger one, a path needs this share of the time, and a row of "N more" the second.
const LEAST_SHARE: f64 = 0.005;
const LEAST_SHARE_OF_MORE: f64 = 0.01;
/// A name with this many tags gets one row, since each tag alone would be too small to show.
pub(super) const MANY_TAGS: usize = 33;

/// The tables after the summary. The report has `other_lines` besides them.
pub(super) fn tables(page: &Page<'_>, summary: &Summary, other_lines: usize) -> Vec<Table> {
    let has_ranks: bool = page.profile.data.run.several_ranks().is_some();
    let room: usize = REPORT_LINES.saturating_sub(other_lines) / (1 + usize::from(has_ranks));
    let room: usize = room.clamp(TREE_LINES[0], TREE_LINES[1]);
    let mut ranked: Vec<usize> = by_importance(page, summary, room);
    let mut page: Page<'_> = page.clone();
    page.threshold_ns = LEAST_SHARE_OF_MORE * page.profile.threshold_base_ns();
    loop {
        let mut kept: Vec<bool> = vec![false; page.profile.data.paths.len()];
        ranked.iter().for_each(|&path| kept[path] = true);
        page.kept = Some(kept);
        let tree: Table = tree::table(&page);
        // Long names wrap, so only the laid out table tells its length.
        let excess: usize = tree.lines(page.style).len().saturating_sub(room);
        if excess == 0 || ranked.len() <= 1 {
            let others = counters::table(&page, Kind::Tree).into_iter().chain(ranks::table(&page));
            return [tree].into_iter().chain(others).collect();
        }
        ranked.truncate(ranked.len().saturating_sub(excess.div_ceil(4)).max(1));
    }
}

/// At most `most` paths that are worth a row, each after its parent. Those that the summary names come
/// first, and then the open ones, which tell where a run was stopped.
fn by_importance(page: &Page<'_>, summary: &Summary, most: usize) -> Vec<usize> {
    let paths: &[Path] = &page.profile.data.paths;
    let total = |at: usize| paths[at].inclusive_ns(Grouping::Path);
    let least_ns: f64 =
        if paths.len() <= FEW_PATHS { 0.0 } else { LEAST_SHARE * page.profile.threshold_base_ns() };
    let mut large: Vec<usize> =
        (0..paths.len()).filter(|&at| total(at) as f64 >= least_ns).collect();
    large.sort_by_cached_key(|&at| std::cmp::Reverse(total(at)));
    let open =
        (0..paths.len()).filter(|&at| paths[at].outermost_in(Grouping::Path).any(|it| it.open > 0));
    let mut ranked: Vec<usize> = Vec::new();
    for at in summary.paths().chain(open).chain(large) {
        let above = std::iter::successors(Some(at), |&it| paths[it].parent);
        let missing: Vec<usize> = above.take_while(|it| !ranked.contains(it)).collect();
        ranked.extend(missing.into_iter().rev());
        if ranked.len() >= most {
            break;
        }
    }
    ranked.truncate(most);
    ranked
}

/// The last line.
pub(super) fn how_to_see_more(style: Style) -> Vec<String> {
    const WAYS: &str =
        "set HPC_TIMER_REPORT=tree,flat,threads,history, or give --view to `hpc-timer report`";
    let lines: Vec<String> =
        hanging("in full: ", WAYS.split(' '), " ", Style { color: false, ..style });
    lines.iter().map(|line| style.paint(Paint::Dim, line)).collect()
}
