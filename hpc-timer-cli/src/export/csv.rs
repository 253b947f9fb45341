//! CSV: a row for each call path, depth first. A figure that is unknown is an empty cell.

use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::{Row, Stats};
use std::io::{self, Write};
use std::time::Duration;

type Figure = (&'static str, fn(&Stats) -> Option<String>);

const FIGURES: [Figure; 19] = [
    ("calls", |it| Some(it.calls().to_string())),
    ("outermost_calls", |it| Some(it.outermost_calls().to_string())),
    ("inclusive_ns", |it| nanoseconds(Some(it.inclusive()))),
    ("exclusive_ns", |it| nanoseconds(Some(it.exclusive()))),
    ("mean_ns", |it| nanoseconds(it.mean())),
    ("std_dev_ns", |it| nanoseconds(it.std_dev())),
    ("min_ns", |it| nanoseconds(it.min())),
    ("median_ns", |it| nanoseconds(it.quantile(0.5))),
    ("p99_ns", |it| nanoseconds(it.quantile(0.99))),
    ("max_ns", |it| nanoseconds(it.max())),
    ("flops", |it| Some(it.flops()?.to_string())),
    ("bytes", |it| Some(it.bytes()?.to_string())),
    ("work_is_partial", |it| Some(it.has_partial_work().to_string())),
    ("threads", |it| Some(it.threads().to_string())),
    ("efficiency", |it| Some(it.efficiency()?.to_string())),
    ("overhead_ns", |it| nanoseconds(Some(it.overhead()))),
    ("error_ns", |it| nanoseconds(it.error_bound())),
    ("is_estimate", |it| Some(it.is_estimate().to_string())),
    ("is_open", |it| Some(it.is_open().to_string())),
];

fn nanoseconds(duration: Option<Duration>) -> Option<String> {
    Some(duration?.as_nanos().to_string())
}

/// Puts a quote before text that begins like a formula, which a spreadsheet would otherwise run.
pub fn text(cell: &str) -> String {
    let is_formula: bool =
        cell.trim_start().starts_with(['=', '+', '-', '@']) || cell.starts_with(['\t', '\r', '\'']);
    if is_formula { format!("'{cell}") } else { cell.to_owned() }
}

pub fn write(profile: &IndexedProfile, out: &mut dyn Write) -> io::Result<()> {
    let counters: &[String] = &profile.index().counters;
    let of_counters = counters.iter().flat_map(|name| {
        ["inclusive", "exclusive", "is_estimate"].map(|part| text(&format!("{name}_{part}")))
    });
    let places = ["id", "parent_id", "depth", "path", "region", "name", "file", "line"];
    let fixed = places.into_iter().chain(FIGURES.map(|it| it.0)).map(str::to_owned);
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(fixed.chain(of_counters)).map_err(into_io)?;

    let rows: Vec<Row> = profile.tree_rows();
    let mut chain: Vec<usize> = Vec::new();
    for (id, row) in rows.iter().enumerate() {
        chain.truncate(row.depth());
        let parent: String = chain.last().map(usize::to_string).unwrap_or_default();
        chain.push(id);
        let path: String =
            chain.iter().map(|&it| rows[it].name()).collect::<Vec<&str>>().join(" > ");
        let numbers = [id.to_string(), parent, row.depth().to_string()];
        let names = [&path, &row.key(), row.name(), row.file()].map(text);
        let figures = FIGURES.iter().map(|(_, figure)| figure(row.stats()).unwrap_or_default());
        let counts = counters.iter().flat_map(|name| {
            let parts = |it: hpc_timer_data::Count| {
                [
                    it.inclusive().to_string(),
                    it.exclusive().to_string(),
                    it.is_estimate().to_string(),
                ]
            };
            row.stats().counter(name).map(parts).unwrap_or_default()
        });
        let cells = numbers
            .into_iter()
            .chain(names)
            .chain([row.line().to_string()])
            .chain(figures)
            .chain(counts);
        writer.write_record(cells).map_err(into_io)?;
    }
    writer.flush()
}

/// Keeps the kind of the error, by which a closed pipe is known.
pub fn into_io(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}
