//! Files that c5ace76 wrote give the figures that c5ace76 read from them.

use crate::folder::{Folder, fixture};
use hpc_timer::Profile;
use serde_json::Value;
use std::collections::BTreeMap;

/// The cells of a CSV export by call path and column, so that rows may move and columns be added.
fn cells(text: &str) -> BTreeMap<String, BTreeMap<String, String>> {
    let by_path = |row: csv::Result<BTreeMap<String, String>>| {
        let mut row = row.unwrap();
        // These two only number the rows in their order.
        row.retain(|column, _| column != "id" && column != "parent_id");
        (row["path"].clone(), row)
    };
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(by_path).collect()
}

fn expect_figures(folder: &Folder, input: &str, released_export: &str) {
    let released = cells(&std::fs::read_to_string(fixture(released_export)).unwrap());
    let today = cells(&folder.run(&format!("export {input} --format csv --output -")));
    assert!(released.len() > 5);
    assert_eq!(Vec::from_iter(today.keys()), Vec::from_iter(released.keys()), "{input}");
    for (path, row) in &released {
        for (column, cell) in row {
            assert_eq!(today[path].get(column), Some(cell), "{input}: {column} of {path}");
        }
    }
}

/// Whether `today` has every field of `released`, with the same value.
fn holds(today: &Value, released: &Value) -> bool {
    match (today, released) {
        (_, Value::Object(fields)) => fields.iter().all(|(key, it)| holds(&today[key], it)),
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| holds(a, b))
        }
        _ => today == released,
    }
}

const PROFILES: [(&str, &str); 3] = [
    ("job.json", "job.csv"),
    ("serial.json", "serial.csv"),
    ("../profile-v1.json", "profile-v1.csv"),
];

#[test]
fn profiles_give_the_same_figures() {
    for (profile, export) in PROFILES {
        expect_figures(&Folder::new(), &format!("@{profile}"), export);
    }
}

/// The export has no column for threads' shares, ranks' extremes or the facts of the run.
#[test]
fn loading_and_saving_a_profile_loses_no_field() {
    for name in ["job.json", "serial.json"] {
        let folder = Folder::new();
        Profile::load(fixture(name)).unwrap().save(folder.path("again.json")).unwrap();
        let released = serde_json::from_slice(&std::fs::read(fixture(name)).unwrap()).unwrap();
        assert!(holds(&folder.json("again.json"), &released), "{name}");
    }
}

#[test]
fn traces_give_the_same_figures_as_a_whole_and_in_a_window() {
    let folder = Folder::new();
    expect_figures(&folder, "@trace", "trace.csv");
    expect_figures(&folder, "@trace --from 45ms --to 62ms", "trace-window.csv");
    expect_figures(&folder, "@../trace-v1/rank0.trace @../trace-v1/rank1.trace", "trace-v1.csv");
}

/// For each rank, phase and name in a Chrome trace: how many events there are, and the sum of their
/// bytes or values.
fn event_counts(chrome: &Value) -> BTreeMap<String, (u64, f64)> {
    let events = chrome["traceEvents"].as_array().unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let processes = events.iter().filter(|event| event["name"] == "process_name");
    let ranks: BTreeMap<String, String> =
        processes.map(|it| (it["pid"].to_string(), text(&it["args"]["name"]))).collect();
    let mut counts: BTreeMap<String, (u64, f64)> = BTreeMap::new();
    for event in events.iter().filter(|event| event["ph"] != "M") {
        let (rank, arguments) = (&ranks[&event["pid"].to_string()], &event["args"]);
        let key = format!("{rank},{},{}", text(&event["ph"]), text(&event["name"]));
        let (count, sum) = counts.entry(key).or_default();
        *count += 1;
        *sum += arguments["bytes"].as_f64().or(arguments["value"].as_f64()).unwrap_or(0.0);
    }
    counts
}

#[test]
fn a_trace_gives_the_same_events() {
    let folder = Folder::new();
    folder.run("export @trace --format chrome --output events.json");
    let today = event_counts(&folder.json("events.json"));
    let mut released = csv::Reader::from_path(fixture("trace-events.csv")).unwrap();
    let rows: Vec<(String, String, String, u64, f64)> =
        released.deserialize().map(Result::unwrap).collect();
    assert!(rows.len() > 50);
    for (rank, phase, name, count, sum) in rows {
        let key = format!("{rank},{phase},{name}");
        assert_eq!(today.get(&key), Some(&(count, sum)), "{key}");
    }
}

#[test]
fn a_trace_pairs_the_same_messages() {
    let folder = Folder::new();
    folder.run("export @trace --format paraver --output out");
    // These fields are the sender's task and time, the receiver's, the size and the tag.
    let figures = |record: &str| {
        let fields: Vec<&str> = record.split(':').collect();
        [3, 5, 9, 12, 13, 14].map(|at| fields[at]).join(",")
    };
    let records = folder.text("out.prv");
    let mut today: Vec<String> =
        records.lines().filter(|line| line.starts_with("3:")).map(figures).collect();
    today.sort();
    let released = std::fs::read_to_string(fixture("trace-messages.csv")).unwrap();
    assert_eq!(today, released.lines().skip(1).collect::<Vec<&str>>());
}

#[test]
fn a_machine_file_gives_the_same_ceilings() {
    let folder = Folder::new();
    let released = std::fs::read_to_string(fixture("roofline.txt")).unwrap();
    for line in released.lines() {
        let (options, figures) = line.split_once(": ").unwrap();
        let table = folder.run(&format!("roofline {options} --machine @machine.json -o plot.svg"));
        let today = table + &folder.text("plot.svg");
        figures.split(' ').for_each(|it| assert!(today.contains(it), "{options}: {it} in {today}"));
    }
}
