//! For each region, who called it and what it called.

use super::cells;
use super::page::Page;
use super::selection::{Order, Place};
use super::style::{Paint, Style, grouped};
use super::table::{Column, Table};
use crate::profile::edges::{Edge, Edges};
use std::cmp::Reverse;

const COLUMNS: &[Column] =
    &[Column::figure("calls", 0), Column::figure("total", 0), Column::figure("self", 0)];

pub(super) fn table(page: &Page<'_>) -> Table {
    let (callers, callees) = page.profile.data.edges();
    let mut regions = page.profile.flat_stats();
    let is_in_focus = |paths: &[usize]| paths.iter().any(|&path| page.places[path] == Place::At);
    regions.retain(|(region, _)| is_in_focus(&page.profile.index().paths_of[*region]));
    let regions = page.sorted(regions, Order::Inclusive);
    let (shown, folded) = Page::fold(regions, |(_, stats)| page.is_small(stats));

    let mut table = Table::new("callers and callees", &[COLUMNS]);
    for (at, (region, stats)) in shown.iter().enumerate() {
        if at > 0 {
            table.text("");
        }
        let cells: Vec<String> =
            vec![cells::calls(stats), page.total(stats), page.self_time(stats)];
        table.row("", page.name(*region, stats), cells, Paint::Bold);
        edge_rows(page, &mut table, "  called by ", &callers[*region]);
        edge_rows(page, &mut table, "  calls ", &callees[*region]);
    }
    if !folded.is_empty() {
        table.text("");
        table.row("", cells::more(folded.len()), Vec::new(), Paint::Dim);
    }
    table
}

fn edge_rows(page: &Page<'_>, table: &mut Table, relation: &str, edges: &Edges) {
    let cells = |edge: Edge| vec![grouped(edge.calls), edge.time(page.style)];
    let mut edges: Vec<(&Option<usize>, &Edge)> = edges.iter().collect();
    edges.sort_by_key(|(_, edge)| Reverse(edge.inclusive_ns));
    // A recursive edge has no time of its own, yet it is not small.
    let (shown, folded) = Page::fold(edges, |(_, edge)| {
        edge.inclusive_ns > 0 && (edge.inclusive_ns as f64) < page.threshold_ns
    });
    for (region, edge) in shown {
        let name: String = region.map_or_else(|| "(top level)".to_owned(), |it| page.label(it));
        table.row(relation, name, cells(*edge), Paint::Plain);
    }
    if let Some(sum) = folded.iter().map(|(_, edge)| **edge).reduce(Edge::plus) {
        table.row(relation, cells::more(folded.len()), cells(sum), Paint::Dim);
    }
}

impl Edge {
    /// The edge's time as the callers view shows it. A recursive edge has no time, and shows a
    /// dash.
    pub fn time(&self, style: Style) -> String {
        match self.inclusive_ns {
            time if self.error_ns > time => cells::UNKNOWN.to_owned(),
            0 => style.dash(),
            time => format!("{}{}", if self.is_estimate { "~" } else { "" }, style.time(time)),
        }
    }
}
