//! `scaling`, `machine` and `roofline`.

mod support;

use serde_json::json;
use support::{AWKWARD_NAMES, Folder, MS, ProfileJson, awkward_run, run};

/// Puts the second path on this many workers of the first.
fn on_workers(run: ProfileJson, width: u64) -> ProfileJson {
    let parallel = json!({"width": width, "busy_ns": 1, "capacity_ns": 1, "lost_ns": 0});
    run.set("/paths/0/parallel", parallel).set("/paths/1/on_workers", true)
}

#[test]
fn strong_scaling_finds_the_serial_fraction_and_shares_workers_time_out() {
    let folder = Folder::new();
    for threads in [1, 2, 4, 8] {
        let whole = 20 * MS + 80 * MS / threads;
        let launched = run(&[("solve", 1, whole), ("solve|rows", 1, 1)])
            .set("/paths/1/outermost/inclusive_ns", 80 * MS);
        folder.save(&format!("runs/{threads}.json"), on_workers(launched, threads));
    }
    let study = folder.succeed("scaling runs --param threads");
    assert_eq!(study.row("speed-up", "solve"), ["1.00", "1.67", "2.50", "3.33", "20.0%"]);
    assert_eq!(study.row("efficiency", "solve"), ["100%", "83%", "62%", "42%"]);
    assert_eq!(study.row("speed-up", "rows"), ["1.00", "2.00", "4.00", "8.00", "0.0%"]);
}

#[test]
fn weak_scaling_over_ranks_goes_by_the_slowest() {
    let folder = Folder::new();
    for (size, rank) in [2, 4].into_iter().flat_map(|size| (0..size).map(move |rank| (size, rank)))
    {
        let time = if rank == 3 { 125 * MS } else { 100 * MS };
        folder.save(
            &format!("runs/{size}/{rank}.json"),
            run(&[("solve", 1, time)]).rank("job", rank, size),
        );
    }
    let study = folder.succeed("scaling runs --param ranks --weak");
    assert_eq!(study.row("efficiency", "solve"), ["100%", "80%"]);
    assert_eq!(study.row("scaled speed-up", "solve"), ["1.00", "1.60"]);
}

#[test]
fn a_size_gets_a_model_from_enough_points() {
    let folder = Folder::new();
    for n in [64_u64, 128, 256, 512, 1024] {
        let (product, sort) = (5000 + 2 * n.pow(3), 900 * n * u64::from(n.ilog2()));
        let paths = [("product", 1, product), ("sort", 1, sort)];
        folder.save(
            &format!("runs/{n}.json"),
            run(&paths).declaring(0, "flops", 2.0 * n.pow(3) as f64).with("n", n),
        );
    }
    let study = folder.succeed("scaling runs --param n");
    assert_eq!(study.row("model", "product"), ["n³", "5.00 µs", "2.00 ns", "1.0000", "0.0%", "n³"]);
    assert_eq!(study.row("model", "sort")[0], "n log n");

    assert!(
        folder
            .fail("scaling runs/64.json runs/128.json runs/256.json --param n")
            .contains("too few points")
    );
    assert!(
        folder.fail("scaling runs --param size").contains("has no `size`, only n, ranks, threads")
    );
    folder.save("runs/odd.json", run(&[("sort", 1, MS)]).with("n", "large"));
    assert!(folder.fail("scaling runs --param n").contains("runs/odd.json: its `n` is \"large\""));
}

#[test]
fn the_roofline_names_what_bounds_each_region() {
    let folder = Folder::new();
    let names = ["stream", "cached", "dense", "copy", "unsure", "undeclared"];
    let work = [(1e9, 10e9), (5e9, 50e9), (40e9, 1e9), (0.0, 5e9), (10e9, 0.0)];
    let declare = |run: ProfileJson, (at, (flops, bytes))| {
        run.declaring(at, "flops", flops).declaring(at, "bytes", bytes)
    };
    folder.save(
        "run.json",
        work.into_iter().enumerate().fold(run(&names.map(|it| (it, 1, 1000 * MS))), declare),
    );
    let placed = |options: &str, name: &str| {
        folder.succeed(&format!("roofline run.json -m machine.json{options}")).row("roofline", name)
            [1..]
            .join(", ")
    };
    assert_eq!(placed("", "stream"), "0.100, 1.00, 10.0, memory, 2.00 GFLOP/s, 50.0%");
    assert_eq!(placed("", "cached"), "0.100, 5.00, 50.0, L2, 10.0 GFLOP/s, 50.0%");
    assert_eq!(placed("", "dense"), "40.0, 40.0, 1.00, compute, 50.0 GFLOP/s, 80.0%");
    assert_eq!(placed("", "copy"), "5.00, memory, 20.0 GB/s, 25.0%");
    assert_eq!(placed("", "unsure"), "10.0, unknown, 50.0 GFLOP/s, 20.0%");
    assert_eq!(
        placed(" --precision f32", "dense"),
        "40.0, 40.0, 1.00, compute, 100 GFLOP/s, 40.0%"
    );
    assert_eq!(placed(" --level l1", "cached"), "0.100, 5.00, 50.0, L1, 20.0 GFLOP/s, 25.0%");
    let in_memory = folder.succeed("roofline run.json -m machine.json --level memory");
    assert!(in_memory.says("above the roof: cached") && !in_memory.says("undeclared"));
}

#[test]
fn a_launching_region_is_under_the_roof_of_its_threads() {
    let folder = Folder::new();
    let launch = on_workers(run(&[("spmv", 1, 1000 * MS), ("spmv|rows", 1, MS)]), 3);
    folder.save("run.json", launch.declaring(0, "flops", 1.5e9).declaring(0, "bytes", 15e9));
    let placed = folder.succeed("roofline run.json -m machine.json");
    assert_eq!(
        placed.row("roofline", "spmv")[1..],
        ["3", "0.100", "1.50", "15.0", "memory", "3.00 GFLOP/s", "50.0%"]
    );
}

#[test]
fn the_plot_is_xml_whose_names_are_text_and_whose_points_are_in_place() {
    let folder = Folder::new();
    let declare =
        |run: ProfileJson, at: usize| run.declaring(at, "flops", 1e6).declaring(at, "bytes", 1e6);
    folder.save("run.json", (1..=AWKWARD_NAMES.len()).fold(awkward_run(), declare));
    folder.succeed("roofline run.json -m machine.json -o plot.svg");
    let text = folder.read("plot.svg");
    let plot = roxmltree::Document::parse(&text).unwrap();
    let titles: Vec<_> = plot.descendants().filter(|it| it.has_tag_name("title")).collect();
    assert_eq!(titles.len(), AWKWARD_NAMES.len());
    assert!(
        titles.iter().any(|it| it.text().unwrap().starts_with("\"quoted\", <b>&</b>: 1.00 flop/B"))
    );

    // The shortest region makes 1 GFLOP/s at 1 flop per byte, where two grid lines cross.
    let number =
        |node: roxmltree::Node, name| node.attribute(name).unwrap().parse::<f64>().unwrap();
    let dot = titles
        .last()
        .unwrap()
        .next_siblings()
        .find(|it| it.attribute("class") == Some("dot"))
        .unwrap();
    let tick = |class| {
        plot.descendants()
            .find(|it| it.attribute("class") == Some(class) && it.text() == Some("1"))
            .unwrap()
    };
    assert_eq!(number(dot, "cx"), number(tick("middle"), "x"));
    assert!((number(dot, "cy") + 4.0 - number(tick("end"), "y")).abs() < 0.11);
}

#[test]
fn a_measured_machine_serves_a_roofline() {
    let folder = Folder::new();
    let ceilings = folder.succeed("machine --seconds 1 --threads 2 -o here.json");
    assert!(["f64", "f32", "memory"].iter().all(|it| ceilings.names("ceiling").contains(it)));
    assert!(!folder.succeed("roofline fixture.json -m here.json").table("roofline").is_empty());
}
