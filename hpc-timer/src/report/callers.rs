//! For each region, who called it and what it called.

use super::Page;
use super::cells;
use super::style::{Paint, grouped};
use super::table::{Column, Table};
use crate::profile::data::{Data, Grouping};
use std::cmp::Reverse;
use std::collections::BTreeMap;

const COLUMNS: &[Column] =
    &[Column::figure("calls", 0), Column::figure("total", 0), Column::figure("self", 0)];

/// The calls from one region to another. Only the callee's outermost calls bring time.
#[derive(Clone, Copy, Default)]
struct Edge {
    calls: u64,
    inclusive_ns: u128,
    is_estimate: bool,
}

impl Edge {
    fn plus(self, other: Edge) -> Edge {
        Edge {
            calls: self.calls.saturating_add(other.calls),
            inclusive_ns: self.inclusive_ns.saturating_add(other.inclusive_ns),
            is_estimate: self.is_estimate || other.is_estimate,
        }
    }
}

/// By the region at the other end; `None` is the top level.
type Edges = BTreeMap<Option<usize>, Edge>;

pub(super) fn table(page: &Page<'_>) -> Table {
    let (callers, callees) = edges(&page.profile.data);
    let mut regions = page.profile.flat_stats();
    regions.sort_by_key(|(_, stats)| Reverse(stats.outermost.inclusive_ns));
    let (shown, folded) = Page::fold(regions, |(_, stats)| page.is_small(stats));

    let mut table = Table::new("callers and callees", &[COLUMNS]);
    for (at, (region, stats)) in shown.iter().enumerate() {
        if at > 0 {
            table.text("");
        }
        let cells: Vec<String> = vec![cells::calls(stats), page.total(stats), page.own(stats)];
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
    let cells = |edge: Edge| -> Vec<String> {
        let time = if edge.inclusive_ns > 0 {
            format!(
                "{}{}",
                if edge.is_estimate { "~" } else { "" },
                page.style.time(edge.inclusive_ns)
            )
        } else {
            page.style.dash()
        };
        vec![grouped(edge.calls), time]
    };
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

/// The callers and the callees of each region.
fn edges(data: &Data) -> (Vec<Edges>, Vec<Edges>) {
    let mut callers: Vec<Edges> = vec![Edges::new(); data.regions.len()];
    let mut callees: Vec<Edges> = callers.clone();
    let mut add = |from: Option<usize>, callee: usize, edge: Edge| {
        let caller: Option<usize> = from.map(|path| data.paths[path].region);
        let incoming: &mut Edge = callers[callee].entry(caller).or_default();
        *incoming = incoming.plus(edge);
        if let Some(caller) = caller {
            callees[caller].insert(Some(callee), *incoming);
        }
    };
    for path in &data.paths {
        let mut direct = Edge {
            calls: path.calls(),
            inclusive_ns: path.inclusive_ns(Grouping::Region),
            is_estimate: path.outermost.untimed > 0,
        };
        for folded in &path.folded_callers {
            direct.calls = direct.calls.saturating_sub(folded.calls);
            direct.inclusive_ns = direct.inclusive_ns.saturating_sub(folded.inclusive_ns);
            let edge = Edge { calls: folded.calls, inclusive_ns: folded.inclusive_ns, ..direct };
            add(Some(folded.path), path.region, edge);
        }
        if direct.calls > 0 {
            add(path.parent, path.region, direct);
        }
    }
    (callers, callees)
}
