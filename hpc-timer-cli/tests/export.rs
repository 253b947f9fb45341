//! The formats that Rust can read back. `tests/interop/run` has the other readers.

mod support;

use serde_json::Value;
use std::collections::BTreeSet;
use support::{AWKWARD_NAMES, Folder, MS, awkward_run, run};

#[test]
fn inferno_draws_every_frame_with_its_time() {
    let folder = Folder::new();
    folder.save("awkward.json", awkward_run());
    for name in ["fixture.json", "awkward.json"] {
        let folded = folder.succeed(&format!("export {name} --format folded -o -")).stdout;
        let mut options = inferno::flamegraph::Options::default();
        options.min_width = 0.0;
        let mut svg = Vec::new();
        inferno::flamegraph::from_reader(&mut options, folded.as_bytes(), &mut svg).unwrap();
        let svg = String::from_utf8(svg).unwrap();
        let total: u128 =
            folder.load(name).flat_rows().iter().map(|it| it.stats().exclusive().as_nanos()).sum();
        assert!(svg.contains(&format!("total_samples=\"{total}\"")), "{name}");
        if name == "awkward.json" {
            assert_eq!(svg.matches("<title>").count(), 2 + AWKWARD_NAMES.len());
            assert!((1..=12).all(|it| svg.contains(&format!(" ({it},000,000 samples, {it}.00%)"))));
        }
    }
}

#[test]
fn csv_reads_back_the_same_text_and_no_formula() {
    let folder = Folder::new();
    folder.save("run.json", awkward_run().declaring(1, "flops", 2.5));
    folder.succeed("export run.json --format csv -o run.csv");
    let mut reader = csv::Reader::from_path(folder.path("run.csv")).unwrap();
    let rows: Vec<std::collections::HashMap<String, String>> =
        reader.deserialize().map(Result::unwrap).collect();
    assert!(
        rows.iter()
            .flat_map(|row| row.values())
            .all(|cell| !cell.starts_with(['=', '+', '-', '@']))
    );
    for (number, name) in (1..).zip(AWKWARD_NAMES) {
        let row = rows.iter().find(|row| row["inclusive_ns"] == (number * MS).to_string()).unwrap();
        assert_eq!(row["region"].trim_start_matches('\''), name);
        assert_eq!(
            (&*row["parent_id"], &*row["flops"]),
            ("0", if number == 1 { "2.5" } else { "" })
        );
    }
    assert_eq!(
        rows.iter().map(|row| row["exclusive_ns"].parse::<u64>().unwrap()).sum::<u64>(),
        100 * MS
    );
}

#[test]
fn hatchet_has_a_row_for_each_rank_only_from_their_own_files() {
    let folder = Folder::new();
    for rank in 0..3 {
        let time = 250 * MS * u64::from(rank + 1);
        folder.save(&format!("job/{rank}.json"), run(&[("main", 1, time)]).rank("job", rank, 3));
    }
    folder.succeed("merge job -o job.json");
    let data = |input: &str| {
        let text = folder.succeed(&format!("export {input} --format hatchet -o -")).stdout;
        serde_json::from_str::<Value>(&text).unwrap()["data"].to_string()
    };
    assert_eq!(
        data("job"),
        "[[0,0,0.25,0.25,1.0,null,null,0],[0,1,0.5,0.5,1.0,null,null,0],[0,2,0.75,0.75,1.0,null,null,0]]"
    );
    assert_eq!(data("job.json"), "[[0,1.5,1.5,3.0,null,null,0]]");
}

#[test]
fn extrap_takes_the_parameters_that_vary_and_keeps_paths_apart() {
    let folder = Folder::new();
    for size in [1, 2] {
        folder.save(&format!("runs/{size}.json"), awkward_run().with("size", size).with("seed", 5));
    }
    let outcome = folder.succeed("export runs --format extrap -o -");
    assert!(outcome.stderr.contains("wants runs at 5 values of size"));
    let lines: Vec<Value> =
        outcome.stdout.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    let all = |key: &str| lines.iter().map(|it| it[key].to_string()).collect::<BTreeSet<_>>();
    assert_eq!(Vec::from_iter(all("params")), [r#"{"size":1.0}"#, r#"{"size":2.0}"#]);
    assert_eq!(
        all("callpath").iter().filter(|it| it.matches("->").count() == 1).count(),
        AWKWARD_NAMES.len()
    );
    assert!(folder.fail("export runs/1.json --format extrap -o out").contains("--param"));
}
