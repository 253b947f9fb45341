//! The differences from an earlier run, as `diff` finds them.

use super::escape::text;
use crate::call_paths::CallPaths;
use crate::diff::compare::{Change, Side};
use crate::diff::metric::Metric;
use crate::diff::{self, signed};
use crate::input::LoadedProfile;
use anyhow::Result;
use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::profile::data::Region;
use hpc_timer_data::view::figures::Figure;
use hpc_timer_data::view::style::Style;
use serde_json::{Value, json};
use std::collections::{HashMap, HashSet};
use std::path::Path;

const MOST_REMOVED: usize = 20;

pub struct Baseline {
    paths: CallPaths,
    /// The change in each call path, by its number. `numbers` maps the profile's paths to those
    /// numbers.
    changes: Vec<Change>,
    numbers: Vec<usize>,
    /// The old and the new self time without waiting, by the region's key.
    own_ns: HashMap<String, [Option<f64>; 2]>,
    /// The keys of the regions with a path that has changed by more than the noise.
    changed: HashSet<String>,
    whole: Change,
    has_repeats: bool,
    notes: Vec<String>,
}

fn time(nanoseconds: f64) -> String {
    Style::default().time(nanoseconds.round() as u128)
}

fn timed(nanoseconds: Option<f64>) -> Figure {
    (nanoseconds, nanoseconds.map_or_else(String::new, time))
}

impl Baseline {
    pub const TITLES: [&str; 7] =
        ["change", "change in self", "change %", "old total", "new total", "old self", "new self"];

    /// Compares `run` with the baseline in `input`. If `run` is a sum of repeats, its files are
    /// read again to find the scatter between them.
    pub fn read(input: &Path, run: &LoadedProfile) -> Result<Self> {
        let profile: &IndexedProfile = run.profile.indexed();
        let (mut paths, mut new) = (CallPaths::default(), Side::default());
        let old = Side::read(input, &Metric::Total, &mut paths)?;
        match run.facts().runs() > 1 && run.files.len() > 1 {
            true => new = Side::of_files(&run.files, &Metric::Total, &mut paths)?,
            false => new.add(profile, &mut paths),
        }
        let changes: Vec<Change> =
            (0..paths.all.len()).map(|it| Change::of(Some(it), &old, &new)).collect();
        let mut own_ns: HashMap<String, [Option<f64>; 2]> = HashMap::new();
        for (path, change) in paths.all.iter().zip(&changes) {
            for (sum, side) in
                own_ns.entry(path.key.clone()).or_default().iter_mut().zip([change.old, change.new])
            {
                side.inspect(|side| *sum.get_or_insert(0.0) += side.own);
            }
        }
        let (numbers, whole) = (paths.add(profile), Change::of(None, &old, &new));
        let beyond_noise = paths.all.iter().zip(&changes).filter(|(_, change)| !change.is_noise());
        let changed: HashSet<String> = beyond_noise.map(|(path, _)| path.key.clone()).collect();
        let (has_repeats, notes) =
            (old.repeats() > 1 || run.facts().runs() > 1, diff::notes(&old, &new));
        Ok(Self { paths, changes, numbers, own_ns, changed, whole, has_repeats, notes })
    }

    /// The change cells of one path. It also sets the row's shade, from -1 for much faster to 1 for
    /// much slower or added.
    pub fn of_path(&self, path: usize, row: &mut Value) -> Vec<Figure> {
        let change: &Change = &self.changes[self.numbers[path]];
        let (rise, own_rise) = (change.rise(), change.rise_in(|it| it.own));
        let percent: Option<f64> = change.percent(rise);
        row["shade"] = json!(if change.is_noise() {
            0.0
        } else {
            (2.0 * rise / change.larger(|it| it.value).max(1.0)).clamp(-1.0, 1.0)
        });
        vec![
            (Some(rise), signed(rise, time)),
            (Some(own_rise), signed(own_rise, time)),
            (percent, percent_text(percent, change.is_noise())),
            timed(change.old.map(|it| it.value)),
            timed(change.new.map(|it| it.value)),
            Figure::default(),
            Figure::default(),
        ]
    }

    /// The change cells of one region. They cover only self time, since inclusive times do not add
    /// up over paths.
    pub fn of_region(&self, region: &Region) -> Vec<Figure> {
        let key: String = region.tagged(&region.name);
        let [old, new] = self.own_ns.get(&key).copied().unwrap_or_default();
        let rise: f64 = new.unwrap_or(0.0) - old.unwrap_or(0.0);
        let percent: Option<f64> = old.map(|old| 100.0 * rise / old.max(1.0));
        vec![
            Figure::default(),
            (Some(rise), signed(rise, time)),
            (percent, percent_text(percent, !self.changed.contains(&key))),
            Figure::default(),
            Figure::default(),
            timed(old),
            timed(new),
        ]
    }

    pub fn summary(&self) -> Value {
        let mut removed: Vec<&Change> =
            self.changes.iter().filter(|it| it.old.is_some() && it.new.is_none()).collect();
        removed.sort_by(|a, b| a.rise().total_cmp(&b.rise()));
        let describe = |it: &&Change| {
            format!("{} ({})", text(&diff::name(it, &self.paths)), time(it.larger(|it| it.value)))
        };
        let rest = (removed.len() > MOST_REMOVED)
            .then(|| format!("{} more", removed.len() - MOST_REMOVED));
        let removed: Vec<String> =
            removed.iter().take(MOST_REMOVED).map(describe).chain(rest).collect();
        let whole: &Change = &self.whole;
        let [old, new] = [whole.old, whole.new].map(|it| time(it.map_or(0.0, |it| it.value)));
        let percent = whole
            .percent(whole.rise())
            .map(|it| format!(" ({})", percent_text(Some(it), whole.is_noise())));
        let headline: String = format!(
            "All regions took {old} in the baseline, and {new} now{}.{}",
            percent.unwrap_or_default(),
            if self.has_repeats {
                " Old, new and changes are per run; other times are sums."
            } else {
                ""
            }
        );
        let removed = (!removed.is_empty()).then(|| format!("removed: {}.", removed.join(", ")));
        json!({"headline": headline, "notes": self.notes.iter().map(|it| text(it)).chain(removed).collect::<Value>()})
    }
}

fn percent_text(percent: Option<f64>, is_noise: bool) -> String {
    percent.map_or("added".to_owned(), |it| {
        format!("{it:+.1}%{}", if is_noise { ", noise" } else { "" })
    })
}
