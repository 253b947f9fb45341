//! A job's trace as tables see it: its quantities, and the first pass that finds their ranges.

use super::axes::Columns;
use super::bins::Range;
use super::item::{Item, Kind, Slices};
use super::quantity::{Quantity, Source};
use super::reader::Reader;
use crate::trace::timeline::JobEvents;
use anyhow::Result;
use std::collections::BTreeSet;

pub struct Tables<'a> {
    pub events: &'a JobEvents<'a>,
    pub quantities: Vec<Quantity>,
    pub counters: Vec<String>,
    /// Each region's tag, where that is a number.
    tags: Vec<Option<f64>>,
}

impl<'a> Tables<'a> {
    pub fn new(events: &'a JobEvents<'a>) -> Self {
        let traces = &events.job.traces;
        let names = traces.iter().flat_map(|trace| trace.counters().map(|it| it.0.to_owned()));
        let counters: Vec<String> = Vec::from_iter(names.collect::<BTreeSet<String>>());
        let tags = events.regions.iter().map(|it| it.0.tag.as_ref()?.trim().parse().ok());
        let quantities: Vec<Quantity> = Quantity::all(&traces[0].run, &counters);
        Self { events, quantities, counters, tags: tags.collect() }
    }

    pub fn reader(
        &'a self,
        kind: Kind,
        groups: &'a [Option<usize>],
        slices: Option<Slices>,
    ) -> Reader<'a> {
        Reader { events: self.events, kind, groups, counters: &self.counters, slices }
    }

    /// `source` must be one that needs no counter.
    pub fn quantity(&self, source: Source) -> &Quantity {
        self.quantities.iter().find(|it| it.source == source).expect("every trace has it")
    }

    pub fn value(&self, quantity: &Quantity, item: &Item<'_>) -> Option<f64> {
        quantity.of(item, &self.tags)
    }

    /// Whether the item has the quantity, be it a number or a name.
    pub fn has(&self, quantity: &Quantity, item: &Item<'_>) -> bool {
        match quantity.source {
            Source::Region => true,
            Source::Tag => self.events.regions[item.region].0.tag.is_some(),
            _ => self.value(quantity, item).is_some(),
        }
    }

    /// The names of the quantities that some item of these regions has. It reads the whole trace.
    pub fn found_in(&self, groups: &[Option<usize>]) -> Result<Vec<&str>> {
        let mut is_found: Vec<bool> = vec![false; self.quantities.len()];
        for kind in [Kind::Calls, Kind::Marks, Kind::Sent, Kind::Received] {
            let has_messages =
                || self.events.job.traces.iter().any(|it| !it.communicators.is_empty());
            if matches!(kind, Kind::Calls | Kind::Marks) || has_messages() {
                self.reader(kind, groups, None).read(&mut |item| {
                    for (is_found, quantity) in is_found.iter_mut().zip(&self.quantities) {
                        *is_found = *is_found || self.has(quantity, item);
                    }
                })?;
            }
        }
        let found = self.quantities.iter().zip(is_found).filter(|it| it.1);
        Ok(found.map(|it| it.0.name.as_str()).collect())
    }

    /// Reads the items once, to find at most `most` columns for them. `None` if none has the quantity.
    pub fn columns(
        &self,
        reader: Reader<'_>,
        across: &Quantity,
        most: usize,
    ) -> Result<Option<Columns>> {
        let mut weights: Vec<Option<f64>> = vec![None; self.events.regions.len()];
        let (mut range, mut is_found) = (Range::new(most), false);
        reader.read(&mut |item| {
            // A mark takes no time, so marks are weighed by their number.
            *weights[item.region].get_or_insert(0.0) += item.time_ns.max(1.0);
            self.value(across, item).inspect(|&value| range.add(value));
            is_found = is_found || self.has(across, item);
        })?;
        let ranks: u32 = self.events.job.traces[0].run.job_size.unwrap_or(0);
        Ok(is_found.then(|| match across.source {
            Source::Region | Source::Tag => {
                Columns::named(across.source, self.events, &weights, most)
            }
            // A matrix of messages is square, so a rank that gets none has a column too.
            Source::Partner if ranks as usize <= most => {
                (0..ranks).for_each(|rank| range.add(rank.into()));
                Columns::Numbers(range.bins(across.unit))
            }
            _ => Columns::Numbers(range.bins(across.unit)),
        }))
    }
}
