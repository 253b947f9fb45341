//! Rows for the call paths and the regions that only the baseline has.

use super::baseline::Baseline;
use super::escape::text;
use super::rows::{Shown, with_figures};
use hpc_timer_data::profile::data::{Data, Region};
use hpc_timer_data::view::figures::{Figure, Figures};
use hpc_timer_data::view::style::counted;
use serde_json::{Value, json};
use std::collections::HashMap;

const MOST_PATHS: usize = 2000;

/// Their numbers go on from those of the profile's paths and regions, and they have no figures but their
/// changes.
pub fn rows(baseline: &Baseline, data: &Data, shown: &Shown, figures: &Figures<'_>) -> Value {
    let mut times: Vec<f64> = baseline.removed().map(|it| it.2).collect();
    times.sort_by(|a, b| b.total_cmp(a));
    let least_ns: f64 = times.get(MOST_PATHS - 1).copied().unwrap_or(0.0);

    let mut ids: HashMap<usize, usize> =
        shown.paths.iter().map(|&at| (baseline.numbers[at], at)).collect();
    // A region of the profile that the page lacks has no number here.
    let key =
        |(at, it): (usize, &Region)| (it.tagged(&it.name), shown.has_region[at].then_some(at));
    let mut regions: HashMap<String, Option<usize>> =
        data.regions.iter().enumerate().map(key).collect();
    let [plain, counters] = figures.titles();
    let blanks: Vec<Figure> = vec![Figure::default(); plain.len() + 2 * counters.len()];
    let row =
        |row: Value, changes: Vec<Figure>| with_figures(row, [blanks.clone(), changes].concat());
    let (mut path_rows, mut region_rows): (Vec<Value>, Vec<Value>) = Default::default();
    for (number, path, _) in baseline.removed().filter(|it| it.2 >= least_ns).take(MOST_PATHS) {
        let above: Option<usize> = path.parent.filter(|&it| !baseline.paths.all[it].is_heading);
        if above.is_some_and(|it| !ids.contains_key(&it)) {
            continue;
        }
        let name: String = text(&path.label);
        let region: Option<usize> = *regions.entry(path.key.clone()).or_insert_with(|| {
            let region: usize = data.regions.len() + region_rows.len();
            let facts: Value =
                json!({"region": region, "name": name, "label": name, "removed": true});
            region_rows.push(row(facts, baseline.of_region(&path.key)));
            Some(region)
        });
        if let Some(region) = region {
            let (id, parent) = (data.paths.len() + path_rows.len(), above.map(|it| ids[&it]));
            let facts: Value = json!({"id": id, "parent": parent, "region": region, "name": name, "span": 0, "removed": true});
            path_rows.push(row(facts, baseline.of_path(number)));
            ids.insert(number, id);
        }
    }
    let rest = (times.len() - path_rows.len()) as u64;
    let note =
        (rest > 0).then(|| format!("not on this page: {}.", counted(rest, "short removed path")));
    json!({"paths": path_rows, "regions": region_rows, "notes": Vec::from_iter(note)})
}
