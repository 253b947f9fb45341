//! The differences from an earlier run, as `diff` finds them.

use super::escape::text;
use crate::call_paths::{CallPath, CallPaths};
use crate::diff::compare::{Change, Side};
use crate::diff::metric::{Figures, Metric};
use crate::diff::{self, signed};
use crate::input::LoadedProfile;
use crate::input::files::File;
use anyhow::Result;
use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::view::figures::Figure;
use hpc_timer_data::view::style::{Style, grouped};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::path::Path;

const ON_CALLERS: &str = "in the flat table, a region's change is that on the call paths which both runs have. What \
    it gained or lost with a whole path is its change from callers.";

pub struct Baseline {
    name: String,
    pub paths: CallPaths,
    /// The change in each call path, by its number.
    changes: Vec<Change>,
    /// The number of each of the profile's paths.
    pub numbers: Vec<usize>,
    /// The numbers of each region's paths, by its key.
    by_region: HashMap<String, Vec<usize>>,
    whole: Change,
    /// How its figures differ from the rest of the page's, where either side has repeats.
    on_repeats: &'static str,
    notes: Vec<String>,
}

/// How a path or a region has changed. Times are in nanoseconds.
struct Difference {
    totals: [Option<f64>; 2],
    rise: f64,
    /// The old time that the rise is compared with.
    base: f64,
    own_rise: f64,
    from_callers: Option<f64>,
    more_calls: f64,
    is_noise: bool,
}

fn time(nanoseconds: f64) -> String {
    Style::default().time(nanoseconds.round() as u128)
}

impl Baseline {
    pub const TITLES: [&str; 7] = [
        "change",
        "change %",
        "change in self",
        "change from callers",
        "change in calls",
        "old total",
        "new total",
    ];

    /// Compares `run` with the baseline in `input`. If `run` has `repeats`, those files are read again to
    /// find the scatter between them.
    pub fn read(input: &Path, run: &LoadedProfile, repeats: Option<&[File]>) -> Result<Self> {
        let profile: &IndexedProfile = run.profile.indexed();
        let (mut paths, mut new) = (CallPaths::default(), Side::default());
        let old = Side::read(input, &Metric::Total, &mut paths)?;
        match repeats {
            Some(files) => new = Side::of_files(files, &Metric::Total, &mut paths)?,
            None => new.add(profile, &mut paths),
        }
        let numbers: Vec<usize> = paths.add(profile);
        let mut by_region: HashMap<String, Vec<usize>> = HashMap::new();
        for (number, path) in paths.all.iter().enumerate().filter(|it| !it.1.is_heading) {
            by_region.entry(path.key.clone()).or_default().push(number);
        }
        Ok(Self {
            name: input.display().to_string(),
            changes: (0..paths.all.len()).map(|it| Change::of(Some(it), &old, &new)).collect(),
            whole: Change::of(None, &old, &new),
            on_repeats: match (run.facts().runs(), old.repeats().max(new.repeats())) {
                (2.., _) => " Old, new and changes are per run; other times are sums.",
                (_, 2..) => " Old, new and changes are means per run; other times are of one run.",
                _ => "",
            },
            notes: diff::notes(&old, &new),
            paths,
            numbers,
            by_region,
        })
    }

    /// The paths that only the baseline has, each with its number and its old time. Parents come first.
    pub fn removed(&self) -> impl Iterator<Item = (usize, &CallPath, f64)> {
        let all = self.paths.all.iter().zip(&self.changes).enumerate();
        all.filter_map(|(at, (path, it))| {
            Some((at, path, it.old.filter(|_| it.new.is_none())?.value))
        })
    }

    /// From -1 for a path that is much faster, to 1 for one that is much slower or added.
    pub fn shade(&self, number: usize) -> f64 {
        let change: &Change = &self.changes[number];
        let shade: f64 = 2.0 * change.rise() / change.larger(|it| it.value).max(1.0);
        if change.is_noise() { 0.0 } else { shade.clamp(-1.0, 1.0) }
    }

    /// The cells of one path, in the order of the titles.
    pub fn of_path(&self, number: usize) -> Vec<Figure> {
        let change: &Change = &self.changes[number];
        let difference = Difference {
            totals: [change.old, change.new].map(|it| Some(it?.value)),
            rise: change.rise(),
            base: change.old.map_or(0.0, |it| it.value),
            own_rise: change.rise_in(|it| it.own),
            from_callers: None,
            more_calls: change.rise_in(|it| it.calls),
            is_noise: change.is_noise(),
        };
        difference.cells()
    }

    /// The cells of one region. A new caller's calls make a region take longer in all without its being
    /// any slower, so they are set apart. A region with no path in both runs is compared as a whole.
    pub fn of_region(&self, key: &str) -> Vec<Figure> {
        let all: &[usize] = self.by_region.get(key).map_or(&[], Vec::as_slice);
        let is_in_both = |&at: &usize| self.changes[at].old.and(self.changes[at].new).is_some();
        let (common, others): (Vec<usize>, Vec<usize>) = all.iter().partition(|it| is_in_both(it));
        let (compared, others) =
            if common.is_empty() { (others, common) } else { (common, others) };
        let rise_in = |paths: &[usize], part: fn(Figures) -> f64| -> f64 {
            paths.iter().map(|&at| self.changes[at].rise_in(part)).sum()
        };
        let rise = |paths: &[usize]| self.totals(paths).map(|it| it.unwrap_or(0.0));
        let ([base, now], [lost, gained]) = (rise(&compared), rise(&others));
        let difference = Difference {
            totals: self.totals(all),
            rise: now - base,
            base,
            own_rise: rise_in(&compared, |it| it.own),
            from_callers: (!others.is_empty()).then_some(gained - lost),
            more_calls: rise_in(all, |it| it.calls),
            is_noise: compared.iter().all(|&at| self.changes[at].is_noise()),
        };
        difference.cells()
    }

    /// The old and the new time of some paths of one region. A path inside the same region adds nothing.
    fn totals(&self, paths: &[usize]) -> [Option<f64>; 2] {
        let all: &[CallPath] = &self.paths.all;
        let is_outermost = |&&at: &&usize| {
            std::iter::successors(all[at].parent, |&it| all[it].parent)
                .all(|it| all[it].key != all[at].key)
        };
        let sides = paths
            .iter()
            .filter(is_outermost)
            .map(|&at| [self.changes[at].old, self.changes[at].new]);
        [0, 1].map(|side| sides.clone().filter_map(|it| Some(it[side]?.value)).reduce(|a, b| a + b))
    }

    pub fn summary(&self) -> Value {
        let whole: &Change = &self.whole;
        let [old, new] = [whole.old, whole.new].map(|it| time(it.map_or(0.0, |it| it.value)));
        let percent = whole
            .percent(whole.rise())
            .map(|it| format!(" ({})", percent_text(it, whole.is_noise())));
        let headline: String = format!(
            "All regions took {old} in the baseline, {}, and {new} now{}.{}",
            self.name,
            percent.unwrap_or_default(),
            self.on_repeats
        );
        let has_other_callers: bool =
            self.changes.iter().any(|it| it.old.is_some() != it.new.is_some());
        let notes =
            self.notes.iter().map(String::as_str).chain(has_other_callers.then_some(ON_CALLERS));
        json!({"headline": text(&headline), "notes": notes.map(text).collect::<Value>()})
    }
}

impl Difference {
    fn cells(&self) -> Vec<Figure> {
        let change =
            |rise: Option<f64>| (rise, rise.map_or_else(String::new, |it| signed(it, time)));
        let percent: Figure = match self.totals {
            [None, _] => (None, "added".to_owned()),
            [_, None] => (None, "removed".to_owned()),
            _ => {
                let percent: Option<f64> =
                    Some(100.0 * self.rise / self.base).filter(|it| it.is_finite());
                (percent, percent.map_or_else(String::new, |it| percent_text(it, self.is_noise)))
            }
        };
        let calls: Figure =
            (Some(self.more_calls), signed(self.more_calls, |it| grouped(it as u64)));
        let [old, new] = self.totals.map(|it| (it, it.map_or_else(String::new, time)));
        vec![
            change(Some(self.rise)),
            percent,
            change(Some(self.own_rise)),
            change(self.from_callers),
            calls,
            old,
            new,
        ]
    }
}

fn percent_text(percent: f64, is_noise: bool) -> String {
    format!("{percent:+.1}%{}", if is_noise { ", noise" } else { "" })
}
