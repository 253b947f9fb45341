//! Caliper's json-split: a node for each call path, and a row for each node and rank.

use crate::call_paths::CallPaths;
use crate::input::LoadedProfile;
use crate::output;
use anyhow::Result;
use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::profile::data::Data;
use hpc_timer_data::trace::read::Trace;
use hpc_timer_data::{Profile, Stats};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::path::Path;

/// Hatchet knows the first three by these names.
const METRICS: [&str; 5] =
    ["sum#time.duration", "inclusive#sum#time.duration", "count", "flops", "bytes"];

/// The figures of each row, keyed by rank and node.
type Rows = BTreeMap<(Option<u32>, usize), Vec<Option<f64>>>;

pub fn export(run: LoadedProfile, file: &Path) -> Result<()> {
    let sum: &IndexedProfile = run.profile.indexed();
    let counters: &[String] = &sum.index().counters;
    let (mut paths, mut rows) = (CallPaths::default(), Rows::new());
    // A file that is already a sum of ranks cannot be taken apart.
    let are_profiles: bool = !Trace::is_trace(&run.files[0].path);
    let by_rank: bool = are_profiles
        && run.files.len() as u64 == sum.data.run.processes
        && sum.data.run.ranks().is_some();
    if by_rank && run.files.len() > 1 {
        for file in
            output::progress("exporting", run.files.len() as u64).wrap_iter(run.files.iter())
        {
            let profile: Profile = Profile::load(&file.path)?;
            add(profile.indexed(), true, counters, &mut paths, &mut rows);
        }
    } else {
        add(sum, by_rank, counters, &mut paths, &mut rows);
    }

    let of_counters =
        counters.iter().flat_map(|name| [format!("sum#{name}"), format!("inclusive#sum#{name}")]);
    let columns: Vec<String> =
        (["path"].into_iter().chain(by_rank.then_some("mpi.rank")).chain(METRICS))
            .map(str::to_owned)
            .chain(of_counters)
            .chain(["Node order".to_owned()])
            .collect();
    let node = |it: &crate::call_paths::CallPath| match it.parent {
        Some(parent) => json!({"label": it.key, "column": "path", "parent": parent}),
        None => json!({"label": it.key, "column": "path"}),
    };
    let mut head: Map<String, Value> = metadata(&sum.data);
    head.insert(
        "column_metadata".into(),
        columns.iter().map(|it| json!({"is_value": it != "path"})).collect(),
    );
    head.insert("columns".into(), columns.into());
    head.insert("nodes".into(), paths.all.iter().map(node).collect());
    head.remove("data");

    output::write(file, |out| {
        // The rows are written one at a time, because those of many ranks would take gigabytes as
        // one JSON value.
        let head: String = Value::from(head).to_string();
        write!(out, "{},\n\"data\":[", head.strip_suffix('}').unwrap_or(&head))?;
        for (at, ((rank, node), figures)) in rows.into_iter().enumerate() {
            let place = [Some(Value::from(node)), rank.map(Value::from)].into_iter().flatten();
            let row: Value =
                place.chain(figures.into_iter().map(Value::from)).chain([node.into()]).collect();
            write!(out, "{}\n{row}", if at == 0 { "" } else { "," })?;
        }
        writeln!(out, "]}}")
    })
}

fn add(
    profile: &IndexedProfile,
    by_rank: bool,
    counters: &[String],
    paths: &mut CallPaths,
    rows: &mut Rows,
) {
    let rank: Option<u32> = profile.data.run.rank.filter(|_| by_rank);
    let mut add_row = |node: usize, figures: Vec<Option<f64>>| {
        let sums = rows.entry((rank, node)).or_insert_with(|| vec![None; figures.len()]);
        for (sum, figure) in sums.iter_mut().zip(figures) {
            *sum = [*sum, figure].into_iter().flatten().reduce(|a, b| a + b);
        }
    };
    for (at, node) in paths.add(profile).into_iter().enumerate() {
        let figures: Vec<Option<f64>> = figures(&profile.path_stats(at), counters);
        if let Some(heading) = paths.all[node].parent.filter(|&it| paths.all[it].is_heading) {
            let mut enclosing: Vec<Option<f64>> = vec![None; figures.len()];
            enclosing[..3].copy_from_slice(&[Some(0.0), figures[1], Some(0.0)]);
            add_row(heading, enclosing);
        }
        add_row(node, figures);
    }
}

/// One row's figures, in the order of the columns.
fn figures(stats: &Stats, counters: &[String]) -> Vec<Option<f64>> {
    let times = [stats.exclusive(), stats.inclusive()].map(|it| Some(it.as_secs_f64()));
    let counts = counters.iter().map(|name| stats.counter(name)).flat_map(|count| {
        [count.map(|it| it.exclusive() as f64), count.map(|it| it.inclusive() as f64)]
    });
    times
        .into_iter()
        .chain([Some(stats.calls() as f64), stats.flops(), stats.bytes()])
        .chain(counts)
        .collect()
}

fn metadata(data: &Data) -> Map<String, Value> {
    let value = |text: &String| text.parse().map_or_else(|_| text.as_str().into(), Value::Number);
    let own = data.run.metadata.iter().map(|(key, text)| (key.clone(), value(text)));
    let ranks: Option<u64> =
        data.run.job_size.map(u64::from).or(data.run.ranks().map(|it| it.count()));
    let facts = [
        ("program", json!(data.run.program)),
        ("host", json!(data.run.host)),
        ("launchdate", json!(data.run.start_unix_s)),
        ("mpi.world.size", json!(ranks)),
    ];
    own.chain(
        facts.into_iter().filter(|(_, it)| !it.is_null()).map(|(key, it)| (key.to_owned(), it)),
    )
    .collect()
}
