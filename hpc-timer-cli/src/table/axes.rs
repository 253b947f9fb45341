//! The rows and the columns of a table: which one an item belongs to, and what each is called.

use super::bins::Bins;
use super::item::{Item, Slices};
use super::quantity::{Quantity, Source};
use crate::trace::timeline::JobEvents;
use clap::ValueEnum;
use hpc_timer_data::view::style::Style;
use std::collections::HashMap;

/// The name of the row or the column of the regions that have no tag.
const UNTAGGED: &str = "(no tag)";
/// The name of the column for the regions or the tags that have none of their own.
const OTHERS: &str = "(others)";

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum RowKind {
    #[value(alias = "threads")]
    Thread,
    #[value(alias = "ranks")]
    Rank,
    #[value(alias = "regions")]
    Region,
    #[value(alias = "tags")]
    Tag,
    #[value(aliases = ["slice", "slices"])]
    Time,
}

/// Sorts things, such as threads or regions, into named classes.
#[derive(Clone, Default)]
pub struct Classes {
    pub names: Vec<String>,
    /// The class of each thing.
    pub places: Vec<usize>,
}

#[derive(Clone)]
pub struct Rows {
    pub kind: RowKind,
    /// The things are tracks or regions. Slices of time have only their names here.
    pub classes: Classes,
    pub slices: Option<Slices>,
}

pub enum Columns {
    Numbers(Bins),
    /// The things are regions.
    Names(Classes),
}

impl RowKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Thread => "thread",
            Self::Rank => "rank",
            Self::Region => "region",
            Self::Tag => "tag",
            Self::Time => "time",
        }
    }
}

impl Classes {
    /// Things of one name share a class.
    fn by_name(names: impl Iterator<Item = String>) -> Self {
        let (mut classes, mut known) = (Self::default(), HashMap::<String, usize>::new());
        for name in names {
            classes.places.push(*known.entry(name).or_insert_with_key(|name| {
                classes.names.push(name.clone());
                classes.names.len() - 1
            }));
        }
        classes
    }

    fn of_regions(events: &JobEvents<'_>) -> Self {
        let names: Vec<String> = events.regions.iter().map(|it| it.1.clone()).collect();
        Self { places: (0..names.len()).collect(), names }
    }

    /// Tags that are numbers come first and in rising order, so that `10` follows `9`.
    fn of_tags(events: &JobEvents<'_>) -> Self {
        let tags = events.regions.iter().map(|it| it.0.tag.as_deref().unwrap_or(UNTAGGED));
        let classes = Self::by_name(tags.map(str::to_owned));
        let mut order: Vec<usize> = (0..classes.names.len()).collect();
        let number = |at: usize| classes.names[at].trim().parse().unwrap_or(f64::INFINITY);
        order.sort_by(|&a, &b| number(a).total_cmp(&number(b)));
        classes.only(&order, false)
    }

    /// Keeps these classes in this order. The things of the others fall in one more class.
    fn only(&self, kept: &[usize], names_others: bool) -> Self {
        let mut new_places: Vec<usize> = vec![kept.len(); self.names.len()];
        kept.iter().enumerate().for_each(|(new, &old)| new_places[old] = new);
        let names = kept.iter().map(|&at| self.names[at].clone());
        Self {
            names: names.chain(names_others.then(|| OTHERS.to_owned())).collect(),
            places: self.places.iter().map(|&old| new_places[old]).collect(),
        }
    }
}

impl Rows {
    pub fn new(kind: RowKind, events: &JobEvents<'_>, slices: usize, style: Style) -> Self {
        let job = events.job;
        let threads = job.traces.iter().enumerate();
        let threads = threads.flat_map(|(at, trace)| trace.threads.iter().map(move |it| (at, it)));
        let slices = Slices::new(job.bounds(), slices);
        let classes: Classes = match kind {
            RowKind::Thread => {
                let process = |at: usize| job.name_of(at).map_or_else(String::new, |it| it + " ");
                let names: Vec<String> = threads.map(|(at, it)| process(at) + &it.name).collect();
                Classes { places: (0..names.len()).collect(), names }
            }
            RowKind::Rank => Classes {
                names: (0..job.traces.len()).map(|at| events.process_name(at)).collect(),
                places: threads.map(|(at, _)| at).collect(),
            },
            RowKind::Region => Classes::of_regions(events),
            RowKind::Tag => Classes::of_tags(events),
            RowKind::Time => Classes { names: starts(slices, style), places: Vec::new() },
        };
        Self { kind, classes, slices: (kind == RowKind::Time).then_some(slices) }
    }

    pub fn place(&self, item: &Item<'_>) -> usize {
        match (self.slices, self.kind) {
            (Some(slices), _) => slices.of(item.span[0]),
            (None, RowKind::Region | RowKind::Tag) => self.classes.places[item.region],
            (None, _) => self.classes.places[item.track],
        }
    }

    /// Whether a row without items is worth showing, as an idle rank or a quiet stretch of time is.
    pub fn shows_empty(&self) -> bool {
        matches!(self.kind, RowKind::Rank | RowKind::Time)
    }
}

/// The start of each slice, in one unit and with enough digits to tell neighbours apart.
fn starts(slices: Slices, style: Style) -> Vec<String> {
    let end_ns = slices.start_ns(slices.count) as f64;
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, style.pick("µs", "us"))];
    let (size, unit) = units.into_iter().find(|it| end_ns >= it.0).unwrap_or((1.0, "ns"));
    let width: f64 = (slices.start_ns(1) - slices.start_ns(0)) as f64 / size;
    let digits = (1.0 - width.log10().floor()).max(0.0) as usize;
    let start = |at: usize| format!("from {:.digits$} {unit}", slices.start_ns(at) as f64 / size);
    (0..slices.count).map(start).collect()
}

impl Columns {
    /// A column for each region or tag that has items. If that is more than `most`, the lightest share one.
    /// `weights` has a weight for each region with items.
    pub fn named(
        source: Source,
        events: &JobEvents<'_>,
        weights: &[Option<f64>],
        most: usize,
    ) -> Self {
        let classes: Classes = match source {
            Source::Tag => Classes::of_tags(events),
            _ => Classes::of_regions(events),
        };
        let mut sums: Vec<Option<f64>> = vec![None; classes.names.len()];
        for (&place, weight) in classes.places.iter().zip(weights) {
            weight.inspect(|weight| *sums[place].get_or_insert(0.0) += weight);
        }
        let mut kept: Vec<usize> = (0..sums.len()).filter(|&at| sums[at].is_some()).collect();
        kept.sort_by(|&a, &b| sums[b].unwrap_or(0.0).total_cmp(&sums[a].unwrap_or(0.0)));
        let has_others: bool = kept.len() > most;
        kept.truncate(most - usize::from(has_others));
        if source == Source::Tag {
            kept.sort_unstable();
        }
        Self::Names(classes.only(&kept, has_others))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Numbers(bins) => bins.len(),
            Self::Names(classes) => classes.names.len(),
        }
    }

    /// `value` is the item's value of the columns' quantity.
    pub fn place(&self, item: &Item<'_>, value: Option<f64>) -> Option<usize> {
        match self {
            Self::Numbers(bins) => Some(bins.place(value?)),
            Self::Names(classes) => Some(classes.places[item.region]),
        }
        .filter(|&place| place < self.len())
    }

    /// A name for each column, such as `1.00 ms to 2.00 ms`.
    pub fn names(&self, quantity: &Quantity, style: Style) -> Vec<String> {
        let name = |(from, to): (String, Option<String>)| {
            to.map_or(from.clone(), |to| format!("{from} to {to}"))
        };
        self.headings(quantity, style).into_iter().map(name).collect()
    }

    /// Each column's name, or its start together with its end if it is a bin. None is escaped.
    pub fn headings(&self, quantity: &Quantity, style: Style) -> Vec<(String, Option<String>)> {
        let alone = |name: String| (name, None);
        match self {
            Self::Names(classes) => classes.names.iter().cloned().map(alone).collect(),
            Self::Numbers(Bins::Values(ranks)) if quantity.source == Source::Partner => {
                ranks.iter().map(|rank| alone(format!("rank {rank}"))).collect()
            }
            Self::Numbers(bins @ Bins::Values(_)) => {
                bins.texts(quantity.unit, style).into_iter().map(alone).collect()
            }
            Self::Numbers(bins) => {
                let edges: Vec<String> = bins.texts(quantity.unit, style);
                edges.windows(2).map(|it| (it[0].clone(), Some(it[1].clone()))).collect()
            }
        }
    }
}
