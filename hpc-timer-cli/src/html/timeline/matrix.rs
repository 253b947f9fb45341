//! Who sends how much to whom.

use super::grid;
use crate::html::escape::text;
use crate::table::axes::{Classes, Columns, RowKind, Rows};
use crate::table::bins::Bins;
use crate::table::cell::Statistic;
use crate::table::item::Kind;
use crate::table::quantity::{Reading, Source};
use crate::table::survey::Tables;
use crate::table::tally::Tally;
use anyhow::Result;
use serde_json::{Value, json};

/// In a larger job, neighbouring ranks share a row and a column.
const MOST_ROWS: u32 = 64;

/// `None` if no message was sent.
pub fn read(tables: &Tables<'_>) -> Result<Option<Value>> {
    let traces = &tables.events.job.traces;
    if traces.iter().all(|trace| trace.communicators.is_empty()) {
        return Ok(None);
    }
    let sizes =
        traces.iter().flat_map(|it| [it.run.job_size, it.run.rank.map(|it| it.saturating_add(1))]);
    let ranks: u32 = sizes.flatten().fold(1, u32::max);
    let step: u32 = ranks.div_ceil(MOST_ROWS);
    let starts = (0..ranks).step_by(step as usize);
    let groups: Vec<[u32; 2]> =
        starts.map(|it| [it, it.saturating_add(step).min(ranks) - 1]).collect();
    let name = |&[first, last]: &[u32; 2]| match first == last {
        true => format!("rank {first}"),
        false => format!("ranks {first} to {last}"),
    };
    let group_of = |rank: Option<u32>| (rank.unwrap_or(0).min(ranks - 1) / step) as usize;
    let places = tables.events.tracks().map(|track| group_of(track.trace.run.rank));
    let classes = Classes { names: groups.iter().map(name).collect(), places: places.collect() };
    let rows = Rows { kind: RowKind::Rank, classes, slices: None };
    let columns = Columns::Numbers(Bins::Values(groups.iter().map(|it| it[0].into()).collect()));

    let quantities =
        [Source::Partner, Source::Reading(Reading::Size)].map(|it| tables.quantity(it));
    let (mut tally, mut has_messages) =
        (Tally::new(Kind::Sent, &rows, &columns, quantities), false);
    let everywhere: Vec<Option<usize>> = vec![Some(0); tables.events.regions.len()];
    let doubts = tables.reader(Kind::Sent, &everywhere, None).read(&mut |item| {
        has_messages |= tally.add(item, quantities.map(|it| tables.value(it, item))).is_some();
    })?;
    let statistics = [Statistic::Sum, Statistic::Calls, Statistic::Mean];
    let notes = tables
        .events
        .job
        .notes()
        .into_iter()
        .chain(doubts.notes())
        .chain(["the matrix has point-to-point messages, and no collectives".to_owned()]);
    Ok(has_messages.then(|| {
        json!({
            "names": rows.classes.names,
            "ranks": groups,
            "statistics": statistics.map(|it| grid::json(&tally.answer(it))),
            "notes": notes.map(|it| text(&it) + ".").collect::<Value>(),
        })
    }))
}
