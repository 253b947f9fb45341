//! How regions' times vary over threads and over ranks: the heat maps, and each region's bars.

use super::escape::text;
use super::rows::Shown;
use hpc_timer_data::Stats;
use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::profile::data::{Data, OverRanks, ThreadShare};
use hpc_timer_data::view::style::{Style, counted, grouped};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

const MOST_COLUMNS: usize = 256;
const MOST_HEAT_ROWS: usize = 16;
const MOST_BARS: usize = 64;

/// The threads, or the ranks, that have rows of their own in the profile.
struct Layout {
    noun: &'static str,
    names: Vec<String>,
    /// For each of the profile's threads, the column that it counts in.
    columns: Vec<Option<usize>>,
    /// How many are in no column.
    missing: u64,
}

/// The layouts, by thread and by rank, that have more than one column.
pub struct Layouts(Vec<Layout>);

fn time(nanoseconds: u128) -> String {
    Style::default().time(nanoseconds)
}

impl Layouts {
    pub fn of(data: &Data) -> Self {
        let has_ranks: bool = data.run.several_ranks().is_some();
        let own = || data.threads.iter().filter(|thread| thread.number.is_some());
        let ranks: Vec<u32> =
            Vec::from_iter(own().filter_map(|it| it.rank).collect::<BTreeSet<u32>>());
        let by_rank = Layout {
            noun: "rank",
            names: ranks.iter().map(|rank| format!("rank {rank}")).collect(),
            columns: data
                .threads
                .iter()
                .map(|it| ranks.binary_search(&it.number.and(it.rank)?).ok())
                .collect(),
            missing: data
                .run
                .several_ranks()
                .map_or(0, |it| it.count().saturating_sub(ranks.len() as u64)),
        };
        let mut threads: Vec<_> = own().collect();
        threads.sort_by_key(|it| (it.rank, it.number));
        threads.truncate(MOST_COLUMNS);
        let all: u64 = data.threads.iter().map(|it| it.count).fold(0, u64::saturating_add);
        let place = |it: &hpc_timer_data::profile::data::Thread| {
            threads.binary_search_by_key(&(it.rank, it.number), |it| (it.rank, it.number))
        };
        let by_thread = Layout {
            noun: "thread",
            names: threads
                .iter()
                .map(|it| text(&if has_ranks { it.label() } else { it.name.clone() }))
                .collect(),
            columns: data.threads.iter().map(|it| place(it).ok()).collect(),
            missing: all.saturating_sub(threads.len() as u64),
        };
        let adds_to_ranks: bool = by_thread.names.len() > by_rank.names.len();
        let layouts = [Some(by_rank), adds_to_ranks.then_some(by_thread)].into_iter().flatten();
        Self(layouts.filter(|layout| layout.names.len() > 1).collect())
    }

    /// How the self time of some paths varies. Self time is used because, unlike inclusive time, it adds
    /// up over paths. `over_ranks` and `stats` are those of the paths together.
    pub fn spreads(
        &self,
        data: &Data,
        paths: &[usize],
        over_ranks: Option<OverRanks>,
        stats: &Stats,
    ) -> Value {
        if stats.is_unknown() {
            return json!([]);
        }
        let mut columns: usize = 1;
        let spread = |layout: &Layout| {
            let times: BTreeMap<usize, u128> = layout.times(data, paths);
            // With one thread in each rank, the threads' bars would repeat the ranks'.
            (times.len() > std::mem::replace(&mut columns, times.len().max(1))).then_some(())?;
            let (&slowest, &most) = times.iter().max_by_key(|it| it.1)?;
            let (least, mean) =
                (*times.values().min()?, times.values().sum::<u128>() / times.len() as u128);
            let percent = |nanoseconds: &u128| (100 * nanoseconds / most.max(1)) as u8;
            Some(json!({
                "title": format!("Self time over {}", counted(times.len() as u64, layout.noun)),
                "bars": times.values().take(MOST_BARS).map(percent).collect::<Value>(),
                "text": format!("min {} · mean {} · max {}, on {}", time(least), time(mean), time(most), layout.names[slowest]),
            }))
        };
        // These cover every rank, where the columns stop at those with rows of their own.
        let of_all_ranks = over_ranks.filter(|it| it.ranks > 1).map(|it| {
            let (least, mean, most) = (time(it.min_ns), time(it.mean_ns()), time(it.max_ns));
            let figures = format!("min {least}, on rank {} · mean {mean} · max {most}, on rank {}", it.min_rank, it.max_rank);
            json!({"title": format!("Total time over {}", counted(it.ranks, "rank")), "text": figures})
        });
        let efficiency = stats.efficiency().map(|it| json!({"title": "Its workers", "text": format!("busy {:.0}% of the time", 100.0 * it)}));
        of_all_ranks.into_iter().chain(self.0.iter().filter_map(spread)).chain(efficiency).collect()
    }
}

impl Layout {
    /// The paths' self time in each column. Waiting is known only for a whole path, so each of its
    /// threads loses the same share.
    fn times(&self, data: &Data, paths: &[usize]) -> BTreeMap<usize, u128> {
        let mut times: BTreeMap<usize, u128> = BTreeMap::new();
        for path in paths.iter().map(|&at| &data.paths[at]) {
            let waiting: f64 = path.waiting().unwrap_or(0) as f64 / path.exclusive_ns.max(1) as f64;
            for (column, &ThreadShare { exclusive_ns, .. }) in
                path.threads.iter().filter_map(|it| Some((self.columns[it.thread]?, it)))
            {
                let working_ns: u128 =
                    exclusive_ns.saturating_sub((exclusive_ns as f64 * waiting) as u128);
                let sum: &mut u128 = times.entry(column).or_default();
                *sum = sum.saturating_add(working_ns).min(1 << 100);
            }
        }
        times
    }
}

pub fn heat_maps(profile: &IndexedProfile, shown: &Shown) -> Value {
    let map = |layout: &Layout| {
        let known = shown.regions.iter().filter(|(_, stats)| !stats.is_unknown());
        let top = known
            .take(MOST_HEAT_ROWS)
            .map(|it| (it.0, layout.times(&profile.data, &profile.index().paths_of[it.0])));
        let top: Vec<(usize, BTreeMap<usize, u128>)> = top.collect();
        let most =
            top.iter().flat_map(|(_, times)| times.values()).fold(1, |most, &it| it.max(most))
                as f64;
        let row = |(region, times): &(usize, BTreeMap<usize, u128>)| {
            let cell = |column: usize| {
                times.get(&column).map(|&it| json!([(100.0 * it as f64 / most).round(), time(it)]))
            };
            json!({"region": region, "cells": (0..layout.names.len()).map(cell).collect::<Vec<_>>()})
        };
        let rest: usize = shown.regions.len() - top.len();
        let left_out = [(rest as u64, "region"), (layout.missing, layout.noun)];
        let left_out = left_out.into_iter().filter(|it| it.0 > 0).map(|(count, noun)| {
            format!("{} more {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
        });
        json!({
            "noun": layout.noun,
            "columns": layout.names,
            "rows": top.iter().map(row).collect::<Value>(),
            "leftOut": left_out.collect::<Vec<String>>().join(" and "),
        })
    };
    Layouts::of(&profile.data).0.iter().map(map).collect()
}
