//! The tables of `hpc-timer table` for the longest regions, with some calls of each cell. A page cannot
//! read the trace, so it gets the answers to the usual questions: those that set a quantity against the
//! duration.

use super::grid;
use super::tracks::{MOST_TRACKS, is_drawn};
use crate::html::escape::text;
use crate::table::USUAL_COLUMNS;
use crate::table::axes::{Columns, RowKind, Rows};
use crate::table::bins::Range;
use crate::table::cell::Statistic;
use crate::table::item::{Item, Kind};
use crate::table::quantity::{Quantity, Reading, Source};
use crate::table::reader::Doubts;
use crate::table::survey::Tables;
use crate::table::tally::Tally;
use anyhow::Result;
use hpc_timer_data::view::style::Style;
use serde_json::{Value, json};

pub const MOST_REGIONS: usize = 32;
const SLICES: usize = 20;
/// A region with no more calls than this keeps them all. Of another, about as many are kept.
const KEPT_CALLS: usize = 3000;

/// What a first pass learns of one region's calls.
struct Survey {
    /// The region's numbers in the profile and on the timeline.
    numbers: [usize; 2],
    calls: usize,
    has_callees: bool,
    /// For each of the quantities, its range, if some call has it.
    ranges: Vec<Option<Range>>,
}

pub struct CallTables<'a> {
    tables: &'a Tables<'a>,
    /// The duration comes first.
    quantities: Vec<&'a Quantity>,
    surveys: Vec<Survey>,
    /// For each of the timeline's regions, the place of its survey.
    places: Vec<Option<usize>>,
}

/// One region's tables, as they fill.
struct Subject<'a> {
    survey: &'a Survey,
    axes: &'a [(&'a Quantity, Columns)],
    /// There is one for each quantity and, within that, for each kind of rows.
    layouts: Vec<Layout<'a>>,
    /// A call is kept while one of its cells has fewer kept calls than this.
    quota: u32,
    kept: Vec<Value>,
}

/// One choice of rows and columns.
struct Layout<'a> {
    /// The first is of the duration. If the columns are too, one follows for each other quantity.
    tallies: Vec<Tally<'a>>,
    /// How many calls are kept of each cell, row by row.
    kept: Vec<u32>,
}

impl<'a> CallTables<'a> {
    /// Each of `regions` has its numbers in the profile and on the timeline.
    pub fn new(tables: &'a Tables<'a>, regions: impl Iterator<Item = [usize; 2]>) -> Self {
        let is_amount = |it: &&Quantity| {
            it.kind() == Kind::Calls && !matches!(it.source, Source::Region | Source::Tag)
        };
        let quantities: Vec<&Quantity> = tables.quantities.iter().filter(is_amount).collect();
        let survey = |numbers| Survey {
            numbers,
            calls: 0,
            has_callees: false,
            ranges: vec![None; quantities.len()],
        };
        let surveys: Vec<Survey> = regions.take(MOST_REGIONS).map(survey).collect();
        let mut places: Vec<Option<usize>> = vec![None; tables.events.regions.len()];
        surveys.iter().enumerate().for_each(|(at, it)| places[it.numbers[1]] = Some(at));
        Self { tables, quantities, surveys, places }
    }

    /// It must be given every call before `read` is.
    pub fn survey(&mut self, item: &Item<'_>) {
        let Some((at, call)) = self.places[item.region].zip(item.call) else { return };
        let survey: &mut Survey = &mut self.surveys[at];
        survey.calls += 1;
        survey.has_callees |= call.self_ns < call.duration_ns;
        for (range, quantity) in survey.ranges.iter_mut().zip(&self.quantities) {
            if let Some(value) = self.tables.value(quantity, item) {
                range.get_or_insert_with(|| Range::new(USUAL_COLUMNS)).add(value);
            }
        }
    }

    /// Reads the trace again, and gives the tables of as many regions as fit `room` bytes. `None` if no
    /// region has several calls.
    pub fn read(&self, mut room: usize) -> Result<Option<Value>> {
        let kinds: Vec<Rows> = self.kinds_of_rows();
        let axes: Vec<_> = self.surveys.iter().map(|it| self.axes(it)).collect();
        let mut subjects: Vec<Subject<'_>> = self
            .surveys
            .iter()
            .zip(&axes)
            .map(|(survey, axes)| Subject::new(survey, axes, &kinds))
            .collect();
        let slices = kinds.iter().find_map(|rows| rows.slices);
        let mut cells: Vec<Option<[usize; 2]>> = Vec::new();
        let doubts = self.tables.reader(Kind::Calls, &self.places, slices).read(&mut |item| {
            if let Some(at) = self.places[item.region] {
                subjects[at].add(self.tables, item, &mut cells);
            }
        })?;

        let mut fits = |subject: &Value| {
            room.checked_sub(subject.to_string().len()).inspect(|&left| room = left).is_some()
        };
        let worthwhile = subjects.into_iter().filter(|it| it.survey.calls > 1);
        let subjects: Vec<Value> = worthwhile
            .map(|it| it.json(&self.tables.counters, &doubts))
            .filter(|it| fits(it))
            .collect();
        let of_rows = |rows: &Rows| {
            let names: Value = rows.classes.names.iter().map(|it| text(it)).collect();
            json!({"name": rows.kind.name(), "names": names})
        };
        let notes = self.tables.events.job.notes().into_iter().chain(doubts.notes());
        Ok((!subjects.is_empty()).then(|| {
            json!({
                "subjects": subjects,
                "rowKinds": kinds.iter().map(of_rows).collect::<Value>(),
                "notes": notes.map(|it| text(&it) + ".").collect::<Value>(),
            })
        }))
    }

    /// Threads and ranks serve where there are several, and not too many to draw.
    fn kinds_of_rows(&self) -> Vec<Rows> {
        let rows = |kind: RowKind| Rows::new(kind, self.tables.events, SLICES, Style::default());
        let [threads, ranks, time] = [RowKind::Thread, RowKind::Rank, RowKind::Time].map(rows);
        let adds_to_ranks: bool = threads.classes.names.len() > ranks.classes.names.len();
        let parallel = [Some(ranks), adds_to_ranks.then_some(threads)].into_iter().flatten();
        parallel
            .filter(|it| (2..=MOST_TRACKS).contains(&it.classes.names.len()))
            .chain([time])
            .collect()
    }

    /// The quantities that the region's calls have, each with its columns.
    fn axes(&self, survey: &Survey) -> Vec<(&'a Quantity, Columns)> {
        let axis = |(&quantity, range): (&&'a Quantity, &Option<Range>)| {
            let is_telling: bool =
                survey.has_callees || quantity.source != Source::Reading(Reading::SelfTime);
            Some((
                quantity,
                Columns::Numbers(range.as_ref().filter(|_| is_telling)?.bins(quantity.unit)),
            ))
        };
        self.quantities.iter().zip(&survey.ranges).filter_map(axis).collect()
    }
}

impl<'a> Subject<'a> {
    fn new(survey: &'a Survey, axes: &'a [(&'a Quantity, Columns)], kinds: &'a [Rows]) -> Self {
        let mut layouts: Vec<Layout<'a>> = Vec::new();
        for (at, (across, columns)) in axes.iter().enumerate() {
            let of = if at == 0 { axes } else { &axes[..1] };
            layouts.extend(kinds.iter().map(|rows| {
                Layout {
                    tallies: of
                        .iter()
                        .map(|it| Tally::new(Kind::Calls, rows, columns, [across, it.0]))
                        .collect(),
                    kept: vec![0; rows.classes.names.len() * columns.len()],
                }
            }));
        }
        let cells: usize = layouts.iter().map(|it| it.kept.len()).sum();
        // Most cells are empty, and one call serves a cell of every layout.
        let quota: usize =
            if survey.calls <= KEPT_CALLS { KEPT_CALLS } else { (4 * KEPT_CALLS).div_ceil(cells) };
        Self { survey, axes, layouts, quota: quota as u32, kept: Vec::new() }
    }

    /// `cells` is only room to work in.
    fn add(&mut self, tables: &Tables<'_>, item: &Item<'_>, cells: &mut Vec<Option<[usize; 2]>>) {
        cells.clear();
        for layout in &mut self.layouts {
            let across: Option<f64> = tables.value(layout.tallies[0].across, item);
            let added = layout
                .tallies
                .iter_mut()
                .map(|it| it.add(item, [across, tables.value(it.of, item)]));
            cells.push(added.fold(None, |_, cell| cell));
        }
        let mut places = self.layouts.iter_mut().zip(&*cells);
        if is_drawn(item)
            && places.any(|(layout, cell)| layout.kept_in(*cell).is_some_and(|it| *it < self.quota))
        {
            self.keep(item, cells);
        }
    }

    /// Writes down the call's place on the timeline, its row for each kind of rows, and its column for each
    /// quantity.
    fn keep(&mut self, item: &Item<'_>, cells: &[Option<[usize; 2]>]) {
        let counts =
            self.layouts.iter_mut().zip(cells).filter_map(|(layout, cell)| layout.kept_in(*cell));
        counts.for_each(|count| *count += 1);
        let kinds: usize = self.layouts.len() / self.axes.len();
        let place =
            [item.track as u64, item.depth as u64, item.span[0], item.span[1] - item.span[0]];
        let rows = cells[..kinds].iter().map(|cell| cell.map(|it| it[0] as u64));
        let columns = cells.iter().step_by(kinds).map(|cell| cell.map(|it| it[1] as u64));
        self.kept.push(place.map(Some).into_iter().chain(rows).chain(columns).collect());
    }

    fn json(self, counters: &[String], doubts: &Doubts) -> Value {
        let quantity = |((across, columns), layouts): (&(&Quantity, Columns), &[Layout<'_>])| {
            json!({
                "name": text(&across.name),
                "notes": doubts.estimates(counters, &[across]).iter().map(|it| text(it) + ".").collect::<Value>(),
                "columns": columns.names(across, Style::default()),
                "tables": layouts.iter().map(Layout::json).collect::<Value>(),
            })
        };
        let by_quantity = self.layouts.chunks(self.layouts.len() / self.axes.len());
        json!({
            "region": self.survey.numbers[0],
            "drawnAs": self.survey.numbers[1],
            "quantities": self.axes.iter().zip(by_quantity).map(quantity).collect::<Value>(),
            "calls": self.kept,
        })
    }
}

impl Layout<'_> {
    fn kept_in(&mut self, cell: Option<[usize; 2]>) -> Option<&mut u32> {
        let [row, column] = cell?;
        self.kept.get_mut(row * self.tallies[0].columns.len() + column)
    }

    /// The count of calls comes first.
    fn json(&self) -> Value {
        let counts = [Statistic::Calls, Statistic::Time].map(|it| self.tallies[0].answer(it));
        let rows: Vec<usize> = counts[0].places.clone();
        let means = self
            .tallies
            .iter()
            .filter(|it| it.of != it.across)
            .map(|it| it.answer(Statistic::Mean));
        let statistics: Value = counts.into_iter().chain(means).map(|it| grid::json(&it)).collect();
        json!({"rows": rows, "statistics": statistics})
    }
}
