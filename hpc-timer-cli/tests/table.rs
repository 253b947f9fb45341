//! `table`, on the saved trace of two ranks whose program is `released-c5ace76/ring.rs`.

mod support;

use serde_json::{Value, json};
use support::{Folder, fixture};

fn folder() -> Folder {
    let folder = Folder::new();
    for (name, version) in [("trace", "trace-v2"), ("old", "trace-v1")] {
        for rank in ["rank0.trace", "rank1.trace"] {
            folder.write(
                &format!("{name}/{rank}"),
                std::fs::read(fixture(version).join(rank)).unwrap(),
            );
        }
    }
    folder
}

fn ask(question: &str) -> Value {
    serde_json::from_str(&folder().succeed(&format!("table {question} --json")).stdout).unwrap()
}

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|it| it.as_f64().unwrap_or(0.0)).collect()
}

fn assert_near(found: &Value, expected: f64) {
    let found = found.as_f64().unwrap();
    assert!((found - expected).abs() <= 2e-3 * expected.abs(), "{found}, not {expected}");
}

#[test]
fn a_histogram_has_every_call_on_its_thread() {
    let table = ask("trace --region rows --rows thread --columns duration --cells calls");
    assert_eq!(
        table["rows"],
        json!(["rank 0 main", "rank 0 worker", "rank 1 main", "rank 1 worker"])
    );
    for row in table["cells"].as_array().unwrap() {
        assert_eq!(numbers(row).iter().sum::<f64>(), 3.0);
        assert!(row.as_array().unwrap().iter().all(|it| it.is_null() || it.as_u64() > Some(0)));
    }
    assert_eq!((&table["total"], &table["balance"]), (&json!(12), &json!(1.0)));
    assert_eq!(numbers(&table["column_edges"]).len(), numbers(&table["cells"][0]).len() + 1);
}

#[test]
fn its_times_and_counts_are_the_profiles() {
    let profile = hpc_timer_data::Profile::load(fixture("trace-v2/profile.json")).unwrap();
    let stats = |name| profile.region(name).unwrap();
    for (question, expected) in [
        ("dot --cells time", stats("dot").inclusive()),
        ("dot --cells max", stats("dot").max().unwrap()),
        ("dot --cells min:duration", stats("dot").min().unwrap()),
        ("exchange --cells sum:self", stats("exchange").exclusive()),
        // A recursive call's time is already in its caller's.
        ("cycle --cells time", stats("cycle").inclusive()),
        ("cycle --cells time --rows time --slices 1000", stats("cycle").inclusive()),
    ] {
        assert_near(&ask(&format!("trace -r {question}"))["total"], expected.as_secs_f64());
    }
    assert_eq!(ask("trace -r dot --cells sum:flops")["total"], stats("dot").flops().unwrap());
    let counter = stats("smooth").counter("allocs").unwrap().inclusive() as u64;
    assert_eq!(ask("trace -r smooth --cells sum:allocs")["total"], counter);

    // With all regions chosen, each instant belongs to the innermost call.
    let by_region = ask("trace --rows region --columns region --cells time --bins 1");
    let at = by_region["rows"].as_array().unwrap().iter().position(|it| it == "exchange").unwrap();
    assert_near(&by_region["cells"][at][0], stats("exchange").exclusive().as_secs_f64());
    assert_eq!(by_region["columns"], json!(["(others)"]));
}

#[test]
fn a_long_call_gives_each_slice_its_part() {
    let table =
        ask("trace/rank0.trace -r solve --rows time --slices 50 --columns region --cells time");
    let parts: Vec<f64> =
        numbers(&table["row_totals"]).into_iter().filter(|it| *it > 0.0).collect();
    assert!(parts.len() > 3, "{parts:?}");
    parts[1..parts.len() - 1].iter().for_each(|it| assert_near(&json!(it), parts[1]));
    assert_eq!(ask("trace/rank0.trace -r solve --rows time --cells calls")["total"], 1);
}

#[test]
fn tags_marks_and_messages_have_their_own_values() {
    let by_tag = ask("trace -r smooth --rows rank --columns tag --cells sum:allocs");
    assert_eq!(by_tag["cells"], json!([[12, 12, 12], [12, 12, 12]]));
    assert_near(&ask("trace -r MPI_Send --columns size --cells max:bytes")["correlation"], 1.0);
    assert_eq!(ask("trace -r smooth[1] --rows tag --columns region")["cells"], json!([[24]]));
    assert_eq!(
        ask("trace -r residual --rows rank --columns region --cells min:value")["total"],
        1.0 / 2048.0
    );

    // The halos are 8 to 19 numbers long, and rank 1 sends 100 more at the end.
    let matrix = "trace --rows rank --columns partner --cells sum:size";
    assert_eq!(ask(matrix)["cells"], json!([[null, 1296], [2096, null]]));
    assert_near(&ask(matrix)["balance"], 1696.0 / 2096.0);
    assert_eq!(ask(&format!("{matrix} --received"))["cells"], json!([[null, 2096], [1296, null]]));
    assert_eq!(ask(&format!("{matrix} -r exchange"))["total"], 2 * 1296);
    assert_eq!(ask("old --columns size")["cells"], json!([[3, 3, 3, 3], [3, 3, 3, 3]]));
}

#[test]
fn a_question_may_be_typed_in_many_ways() {
    let folder = folder();
    let answer = |rows: &str, cells: &str| {
        let mut command = folder.command("table trace --json --region");
        let output = command.args([" smooth ", "--rows", rows, "--cells", cells]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        output.stdout
    };
    for cells in ["Mean(Page_Faults)", " mean of page faults", "avg=page-faults", "page-faults"] {
        assert_eq!(answer("Ranks", cells), answer("rank", "mean:page-faults"), "{cells}");
    }
}

#[test]
fn a_window_says_which_calls_it_cuts() {
    let whole = ask("trace/rank0.trace -r solve --rows time --slices 1000 --columns region");
    let start = numbers(&whole["row_totals"]).iter().position(|it| *it > 0.0).unwrap();
    let [from, to] =
        [1, 2].map(|it| whole["rows"][start + it].as_str().unwrap()[5..].replace(' ', ""));
    let question = format!("trace/rank0.trace -r solve --from {from} --to {to}");
    let table = ask(&format!("{question} --columns region"));
    assert!(table["total"] == 1 && table["notes"][0].as_str().unwrap().starts_with("1 call: cut"));
    assert!(
        folder()
            .fail(&format!("table {question}"))
            .contains("no `duration` among calls of solve in this window")
    );
}

#[test]
fn every_format_has_the_figures() {
    let (folder, matrix) = (folder(), "table trace --rows rank --columns partner --cells sum:size");
    let text = folder.succeed(matrix);
    assert_eq!(text.row("rank", "rank 0"), ["·", "1.30 kB ▓", "1.30 kB"]);
    assert_eq!(text.row("rank", "balance"), ["50%", "50%", "81%"]);
    for name in ["out.CSV", "out.svg"] {
        folder.succeed(&format!("{matrix} -o {name}"));
    }
    let csv =
        "rank,rank 0,rank 1,total\nrank 0,,1296,1296\nrank 1,2096,,2096\ntotal,2096,1296,3392\n";
    assert!(folder.read("out.CSV").starts_with(csv));
    let svg = folder.read("out.svg");
    let svg = roxmltree::Document::parse(&svg).unwrap();
    let tips = svg.descendants().filter(|it| it.has_tag_name("title")).filter_map(|it| it.text());
    assert_eq!(Vec::from_iter(tips), ["rank 0, rank 1: 1.30 kB", "rank 1, rank 0: 2.10 kB"]);
}

#[test]
fn a_question_without_an_answer_says_what_there_is() {
    let folder = folder();
    for (question, message) in [
        (
            "trace --columns IPC",
            "no quantity `IPC`. Its quantities are duration, self, region, tag, flops",
        ),
        ("trace --columns IPC", "value, size, partner"),
        ("trace --cells median", "It takes calls, time or share"),
        (
            "trace -r smooth --cells mean:flops",
            "no `flops` among calls of smooth; there is duration",
        ),
        ("trace -r smoth", "no region or mark is named `smoth`; there are"),
        ("trace -r Smooth", "it may be smooth["),
        ("trace -r MPI_Wait --columns size", "give --received"),
        ("trace --cells mean:partner", "only names things"),
        ("trace --cells mean:value", "no `duration`; try --columns region"),
        ("trace --columns value --cells time", "a mark takes no time"),
        ("fixture.json", "a table needs a trace"),
        ("trace -o trace/rank0.trace", "choose another output"),
    ] {
        let found = folder.fail(&format!("table {question}"));
        assert!(found.contains(message), "{question}: {found}");
    }
}
