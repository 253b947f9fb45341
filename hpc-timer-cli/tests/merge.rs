//! Repeats, ranks and folders.

mod support;

use serde_json::json;
use std::time::Duration;
use support::{Folder, MS, ProfileJson, run};

/// Rank `r` solves for `10 (r + 1)` ms, with 10⁷ flops. Only rank 2 has `output`.
fn rank(job: &str, rank: u32, size: u32) -> ProfileJson {
    let solve = 10 * MS * u64::from(rank + 1);
    let mut paths = vec![("main", 1, 2000 * MS), ("main|solve", 5, solve)];
    paths.extend((rank == 2).then_some(("main|output", 1, 7 * MS)));
    let mpi = json!({"span_ns": 50 * MS, "outside_ns": solve});
    run(&paths).rank(job, rank, size).declaring(1, "flops", 1e7).set("/run/mpi", mpi)
}

fn job(folder: &Folder, name: &str, ranks: impl IntoIterator<Item = u32>, size: u32) {
    ranks
        .into_iter()
        .for_each(|it| folder.save(&format!("{name}/{it}.json"), rank(name, it, size)));
}

#[test]
fn repeats_are_summed_by_path_in_any_order() {
    let folder = Folder::new();
    folder
        .save("a.json", run(&[("main", 1, 9 * MS), ("main|x", 2, 2 * MS), ("main|y", 3, 3 * MS)]));
    folder.save("b.json", run(&[("y", 7, MS), ("main", 1, 9 * MS), ("main|y", 5, 4 * MS)]));
    folder.succeed("merge a.json b.json -o ab.json");
    folder.succeed("merge b.json a.json -o ba.json");
    assert_eq!(folder.read("ab.json"), folder.read("ba.json"));
    let inner = folder.load("ab.json").path(&["main", "y"]).unwrap();
    assert_eq!(
        (inner.calls(), inner.inclusive(), inner.threads()),
        (8, Duration::from_millis(7), 1)
    );
    assert_eq!(folder.load("ab.json").region("y").unwrap().calls(), 15);
}

#[test]
fn a_file_given_twice_counts_once_under_any_name_or_layout() {
    let folder = Folder::new();
    let once = run(&[("main", 3, MS)]);
    folder.write("runs/copy.json", format!("{:#}", once.0));
    folder.save("runs/a.json", once);
    let stderr = folder.succeed("merge runs runs/a.json -o sum.json").stderr;
    assert!(
        stderr.contains("given twice") && stderr.contains("copy.json (the same as runs/a.json)"),
        "{stderr}"
    );
    assert_eq!(folder.load("sum.json").region("main").unwrap().calls(), 3);
}

#[test]
fn a_folder_may_hold_logs_and_an_earlier_output() {
    let folder = Folder::new();
    (0..2).for_each(|it| folder.save(&format!("runs/{it}.profile"), run(&[("main", 3, MS)])));
    folder.write("runs/slurm.out", "hello");
    folder.write("runs/slurm.err", "");
    folder.write("runs/.hpc-timer-1-0.tmp", "{\"format\"");
    folder.write("runs/machine.json", folder.read("machine.json"));
    for _ in 0..2 {
        assert!(
            folder
                .succeed("merge runs -o runs/sum.json")
                .stderr
                .contains("left out: runs/machine.json\n")
        );
        assert_eq!(folder.load("runs/sum.json").region("main").unwrap().calls(), 6);
    }
}

#[test]
fn a_job_has_its_extremes_its_rates_and_its_efficiencies() {
    let folder = Folder::new();
    job(&folder, "job", 0..4, 4);
    let report = folder.succeed("report job");
    assert!(report.says("sum of 4 ranks · 2.00 s wall") && !report.says("missing"));
    let solve = ["4 of 4", "10.0 ms", "0", "25.0 ms", "40.0 ms", "3", "1.60"];
    assert_eq!(report.row("time per rank", "├─ solve"), solve);
    assert_eq!(
        report.names("call tree"),
        ["main", "solve", "output (on 1 of 4 ranks)", "(untimed)"]
    );
    assert!(report.says(
        "efficiency 50% = load balance 62% × communication efficiency 80%. The slowest is rank 3"
    ));

    folder.succeed("merge job -o job.json");
    assert_eq!(folder.succeed("report job.json").stdout.replace("job.json", "job"), report.stdout);
    let profile = folder.load("job.json");
    for solve in [profile.region("solve"), profile.path(&["main", "solve"])] {
        assert!((solve.unwrap().flop_rate().unwrap() / (4e7 / 0.04) - 1.0).abs() < 1e-12);
    }
}

#[test]
fn repeated_jobs_keep_their_rate_however_their_files_are_mixed() {
    let folder = Folder::new();
    for (name, it) in ["x", "y"].into_iter().flat_map(|name| (0..4).map(move |it| (name, it))) {
        folder.save(&format!("mixed/{it}{name}.json"), rank(name, it, 4));
    }
    assert!(
        folder.succeed("merge mixed -o sum.json").stderr.contains("8 files, 2 runs of 4 ranks")
    );
    let solve = folder.load("sum.json").region("solve").unwrap();
    assert_eq!(
        (solve.calls(), solve.threads(), solve.flop_rate().map(f64::round)),
        (40, 4, Some(1e9))
    );
    assert!(
        folder.succeed("report sum.json").says("load balance 62% × communication efficiency 80%")
    );
}

#[test]
fn missing_ranks_and_another_jobs_files_are_named() {
    let folder = Folder::new();
    job(&folder, "job", [0, 2, 3, 7], 8);
    folder.save("job/1.json", rank("earlier", 1, 8));
    let report = folder.succeed("report job");
    assert!(report.says("ranks 1, 4-6 of 8 are missing") && report.says("sum of 4 of 8 ranks"));
    assert!(report.says("from another job, and left out: job/1.json"));
    assert_eq!(report.row("call tree", "main")[0], "4");
    assert!(folder.succeed("merge job -o sum.json").stderr.contains("job/7.json: 1, 4-6"));
}

#[test]
fn without_an_id_a_job_is_known_by_its_time() {
    let folder = Folder::new();
    for (it, start) in [(0, 5000), (1, 1000), (2, 5001)] {
        let timed = rank("", it, 3).set("/run/job", ()).set("/run/start_unix_s", start);
        folder.save(&format!("job/{it}.json"), timed.set("/run/end_unix_s", start + 2));
    }
    let report = folder.succeed("report job");
    assert!(report.says("rank 1 of 3 is missing") && report.says("left out: job/1.json"));
}

#[test]
fn past_64_ranks_the_lowest_keep_their_rows_and_the_file_stops_growing() {
    let folder = Folder::new();
    let size_of = |ranks: u32| {
        let name = format!("job{ranks}");
        job(&folder, &name, 0..ranks, ranks);
        folder.succeed(&format!("merge {name} -o sum.json"));
        // Histograms grow with the range of durations, up to their grid.
        let mut sum: serde_json::Value = serde_json::from_str(&folder.read("sum.json")).unwrap();
        sum["paths"][1]["outermost"]["durations"]["histogram"].take();
        sum.to_string().len()
    };
    assert!(size_of(70) * 102 / 100 > size_of(190));
    // By name, 100 comes before 11.
    let text = folder.read("sum.json");
    assert!((0..190).all(|it| text.contains(&format!("\"rank\":{it},")) == (it < 64)));
    let report = folder.succeed("report sum.json --view ranks,threads");
    assert_eq!(
        report.row("time per rank", "├─ solve")[..6],
        ["190 of 190", "10.0 ms", "0", "955 ms", "1.90 s", "189"]
    );
    assert_eq!(
        report.row("time per thread", "├─ solve"),
        ["190", "10.0 ms", "955 ms", "1.90 s", "1.99", "rank 189 main"]
    );
}

#[test]
fn a_job_is_replaced_only_beside_its_ranks() {
    let folder = Folder::new();
    job(&folder, "job", 0..2, 2);
    for _ in 0..2 {
        assert!(folder.succeed("merge job -o job/all.json").stderr.contains("2 files, 1 run"));
    }
    folder.write("jobs/a.json", folder.read("job/all.json"));
    folder.save("jobs/b.json", rank("other", 0, 1));
    assert!(folder.fail("merge jobs -o jobs/a.json").contains("is one of the inputs"));
}

#[test]
fn a_sum_beside_its_parts_is_named() {
    let folder = Folder::new();
    for name in ["flat/0.json", "flat/1.json", "deep/0/p.json", "deep/1/p.json"] {
        folder.save(name, run(&[("main", 3, MS)]));
    }
    for name in ["flat", "deep", "deep"] {
        let stderr = folder.succeed(&format!("merge {name} -o {name}/all.json")).stderr;
        assert!(stderr.starts_with("hpc-timer: merged 2 files"), "{stderr}");
    }
    assert!(folder.succeed("report flat").stderr.contains("its parts: flat/all.json"));
    folder.save("deep/2/p.json", run(&[("main", 3, MS)]));
    let report = folder.succeed("report deep");
    assert!(report.stderr.contains("subfolders of runs: deep/all.json"));
    assert_eq!(report.row("call tree", "main")[0], "9");
}

#[test]
fn a_profile_in_a_folder_is_known_by_its_content() {
    let folder = Folder::new();
    let text = run(&[("main", 3, MS)]).0.to_string();
    let format = r#""format":"hpc-timer-profile""#;
    let rest = text[..text.len() - 1].replace(&format!("{format},"), &" ".repeat(9));
    folder.write("runs/0/reordered", format!("{rest},{}{format}}}", " ".repeat(5000)));
    folder.write("runs/machine.json", folder.read("machine.json"));
    folder.write("runs/runs.jsonl", "{\"run\":1}\n{\"run\":2}\n");
    folder.write("runs/0/train.log", "{\"loss\":1}\n{\"loss\"");
    assert_eq!(folder.succeed("report runs").row("call tree", "main")[0], "3");
    for length in [5, 200] {
        folder.write("runs/0/cut", &text[..length]);
        assert!(folder.fail("report runs").contains("truncated"));
    }
}

#[test]
fn too_many_interleaved_jobs_get_one_warning() {
    let folder = Folder::new();
    for (job, it) in (0..66).flat_map(|job| [(job, 0), (job, 1)]) {
        folder.save(&format!("mixed/{it}-{job}.json"), rank(&job.to_string(), it, 2));
    }
    let stderr = folder.succeed("merge mixed -o sum.json").stderr;
    assert_eq!(stderr.matches("more than 64 jobs").count(), 1);
}

#[test]
fn a_sum_of_unlike_builds_says_so_and_marks_the_rates_of_work_that_only_one_declared() {
    let folder = Folder::new();
    let solve = |total| run(&[("main", 1, 1000 * MS), ("main|solve", 2, total * MS)]);
    let debug = solve(100).declaring(1, "flops", 4e8).set("/run/build_profile", "debug");
    folder.save("a.json", debug);
    folder.save("b.json", solve(300));
    let warning = "a debug build and of a release build";
    assert!(folder.succeed("merge b.json a.json -o sum.json").stderr.contains(warning));
    assert!(folder.succeed("export a.json b.json -f csv -o -").stderr.contains(warning));
    for inputs in ["a.json b.json", "sum.json"] {
        let report = folder.succeed(&format!("report {inputs}"));
        assert!(
            report.says(warning)
                && report.says("only some of the merged runs declared work for solve")
        );
        assert_eq!(report.row("call tree", "└─ solve").last(), Some(&"≥1.00"));
    }
}
