//! The order, the folding and the branch lines of call paths, for the views that show a tree.

use super::cells;
use super::page::Page;
use super::style::Paint;
use super::table::Table;
use crate::profile::data::{Grouping, Path, Section};

/// Deeper rows are not indented further, and carry their level as a number.
const MAX_INDENT: usize = 12;

pub(super) enum Entry {
    Heading(&'static str),
    Path(usize),
    /// Siblings that are folded into one row.
    More(Vec<usize>),
}

/// An entry on the stack of the depth-first walk.
struct Pending {
    entry: Entry,
    depth: usize,
    /// The vertical lines to its left, which lead down to its ancestors' later siblings.
    trunk: String,
    is_last: bool,
}

/// Adds the tree's rows to `table`. `row` gives a path's name and cells, and the rows that stand
/// for folded paths get no cells.
pub(super) fn fill(
    table: &mut Table,
    page: &Page<'_>,
    row: impl Fn(usize) -> (String, Vec<String>),
) {
    for (indent, entry) in outline(page) {
        match entry {
            Entry::Heading(text) => table.text(text),
            Entry::More(paths) => table.row(&indent, cells::more(paths.len()), vec![], Paint::Dim),
            Entry::Path(at) => {
                let (name, cells) = row(at);
                table.row(&indent, name, cells, Paint::Plain);
            }
        }
    }
}

/// The tree's rows from top to bottom, each with the branch lines that go before its name.
pub(super) fn outline(page: &Page<'_>) -> Vec<(String, Entry)> {
    let (paths, index) = (&page.profile.data.paths, page.profile.index());
    let small: Vec<bool> = small_subtrees(page);
    let siblings = |group: &[usize], depth: usize, trunk: &str| -> Vec<Pending> {
        let (shown, folded) = match &page.kept {
            Some(kept) => cut_short(page, kept, page.chosen(group)),
            None => Page::fold(page.chosen(group), |&path| small[path]),
        };
        let more: Option<Entry> = (!folded.is_empty()).then_some(Entry::More(folded));
        let last_first = shown.into_iter().map(Entry::Path).chain(more).rev().enumerate();
        last_first
            .map(|(at, entry)| Pending { entry, depth, trunk: trunk.to_owned(), is_last: at == 0 })
            .collect()
    };

    let mut entries: Vec<(String, Entry)> = Vec::new();
    for roots in index.roots.chunk_by(|&a, &b| paths[a].section == paths[b].section) {
        let mut pending: Vec<Pending> = siblings(roots, 0, "");
        let heading = heading(paths[roots[0]].section).filter(|_| !pending.is_empty());
        entries.extend(heading.map(|it| (String::new(), Entry::Heading(it))));
        while let Some(next) = pending.pop() {
            let (branch, below) = branch_lines(page, &next);
            if let Entry::Path(path) = next.entry
                && next.depth + 1 < page.depth
            {
                let trunk: String = next.trunk.clone() + below;
                pending.extend(siblings(&index.children[path], next.depth + 1, &trunk));
            }
            entries.push((next.trunk + &branch, next.entry));
        }
    }
    entries
}

/// Splits siblings into those that the short report keeps, and those of its "N more" row. That row is
/// left out if it is small, or if it would be all that is shown under its parent.
fn cut_short(page: &Page<'_>, kept: &[bool], siblings: Vec<usize>) -> (Vec<usize>, Vec<usize>) {
    let (mut shown, mut rest): (Vec<usize>, Vec<usize>) =
        siblings.into_iter().partition(|&it| kept[it]);
    let rest_ns: u128 =
        rest.iter().map(|&it| page.profile.data.paths[it].inclusive_ns(Grouping::Path)).sum();
    let is_under_parent: bool =
        rest.first().is_some_and(|&it| page.profile.data.paths[it].parent.is_some());
    if (rest_ns as f64) < page.threshold_ns || (shown.is_empty() && is_under_parent) {
        rest.clear();
    } else if rest.len() == 1 {
        shown.append(&mut rest);
    }
    (shown, rest)
}

/// The branch that goes before this entry's name, and what continues it beside the entry's
/// children.
fn branch_lines(page: &Page<'_>, entry: &Pending) -> (String, &'static str) {
    let style = page.style;
    match entry.depth {
        0 => (String::new(), ""),
        depth if depth > MAX_INDENT => (format!("[{depth}] "), ""),
        _ if entry.is_last => (style.pick("└─ ", "`- ").to_owned(), "   "),
        _ => (style.pick("├─ ", "|- ").to_owned(), style.pick("│  ", "|  ")),
    }
}

fn heading(section: Section) -> Option<&'static str> {
    match section {
        Section::Main => None,
        Section::Unattached => Some("on other threads, with no parent:"),
        Section::OverLimit => Some("past a limit, counted but not timed:"),
    }
}

/// For each path, whether it and everything under it is under the threshold and finished.
fn small_subtrees(page: &Page<'_>) -> Vec<bool> {
    let paths: &[Path] = &page.profile.data.paths;
    let mut small: Vec<bool> = vec![true; paths.len()];
    for (at, path) in paths.iter().enumerate().rev() {
        small[at] &= (path.inclusive_ns(Grouping::Path) as f64) < page.threshold_ns
            && path.outermost_in(Grouping::Path).all(|calls| calls.open == 0);
        if let Some(parent) = path.parent {
            small[parent] &= small[at];
        }
    }
    small
}
