mod support;

use serde_json::json;
use support::{Folder, MS, ProfileJson, run};

/// `solve` takes this many microseconds in each repeat, and `tiny` a thousandth of `tiny_factor` ms.
fn side(folder: &Folder, name: &str, solves: &[u64], tiny_factor: u64) {
    for (at, solve) in solves.iter().map(|it| it * 1000).enumerate() {
        let paths = [
            ("main", 1, solve + 100 * MS),
            ("main|solve", 10, solve),
            ("main|tiny", 1, tiny_factor * 1000),
        ];
        folder.save(&format!("{name}/{at}.json"), run(&paths));
    }
}

#[test]
fn changes_come_largest_first_with_what_was_added_and_removed() {
    let folder = Folder::new();
    let old = [("main", 1, 100 * MS), ("main|solve", 10, 50 * MS), ("main|output", 1, 20 * MS)];
    let new = [("main", 1, 90 * MS), ("main|check", 2, 5 * MS), ("main|solve", 12, 80 * MS)];
    folder.save("old.json", run(&old).with("size", 1));
    folder.save("new.json", run(&new).with("size", 2));
    let diff = folder.succeed("diff old.json new.json");
    let expected = [
        vec!["(all regions)", "100 ms", "90.0 ms", "-10.0 ms", "-10.0"],
        vec!["main > solve", "50.0 ms", "80.0 ms", "+30.0 ms", "+60.0", "+30.0 ms", "+2"],
        vec!["main > output", "20.0 ms", "–", "-20.0 ms", "-20.0 ms", "-1", "removed"],
        vec!["main", "100 ms", "90.0 ms", "-10.0 ms", "-10.0", "-25.0 ms"],
        vec!["main > check", "–", "5.00 ms", "+5.00 ms", "+5.00 ms", "+2", "added"],
    ];
    assert_eq!(diff.table("call path"), expected);
    assert!(diff.says("noise cannot be told") && diff.says("differ in size: 1, then 2"));
    let status =
        |limit: &str| folder.run(&format!("diff old.json new.json --fail-above {limit}")).status;
    assert_eq!(["59%", "61%", "many"].map(status), [1, 0, 2]);
}

#[test]
fn repeats_tell_noise_from_change() {
    let folder = Folder::new();
    side(&folder, "noisy", &[80_000, 120_000, 95_000, 105_000], 1);
    side(&folder, "noisy2", &[90_000, 135_000, 100_000, 115_000], 1);
    side(&folder, "steady", &[99_000, 101_000, 100_000, 100_000], 1);
    side(&folder, "steady2", &[109_000, 111_000, 110_000, 110_000], 1);
    for (sides, status, verdict) in [
        ("noisy noisy2", 0, "noise"),
        ("steady steady2", 1, "regression"),
        ("steady2 steady", 0, "faster"),
    ] {
        let diff = folder.run(&format!("diff {sides} --fail-above 5%"));
        assert_eq!(
            (diff.status, diff.row("call path", "main > solve").pop()),
            (status, Some(verdict))
        );
    }
}

#[test]
fn a_region_too_small_to_matter_fails_nothing_unless_asked() {
    let folder = Folder::new();
    side(&folder, "old", &[100_000], 100);
    side(&folder, "new", &[100_000], 1000);
    folder.succeed("diff old new --fail-above 5%");
    assert!(
        folder
            .run("diff old new --fail-above 5% --ignore-below 0")
            .says("more than 5%: main > tiny.")
    );
}

#[test]
fn a_sum_of_repeats_is_compared_as_their_mean() {
    let folder = Folder::new();
    side(&folder, "old", &[100_000], 1);
    side(&folder, "new", &[90_000, 110_000], 1);
    folder.succeed("merge new -o new.json");
    let diff = folder.succeed("diff old new.json --fail-above 1%");
    assert_eq!(diff.row("call path", "main > solve"), ["100 ms", "100 ms", "+0.0"]);
}

#[test]
fn an_empty_run_or_one_that_lacks_ranks_cannot_pass() {
    let folder = Folder::new();
    folder.save("old.json", run(&[("main", 1, MS)]));
    folder.save("empty.json", run(&[]));
    folder.save("part.json", run(&[("main", 1, MS)]).rank("job", 0, 2));
    for (bad, cause) in [("empty", "no region was recorded"), ("part", "ranks are missing")] {
        for sides in [format!("old.json {bad}.json"), format!("{bad}.json old.json")] {
            folder.succeed(&format!("diff {sides}"));
            let diff = folder.run(&format!("diff {sides} --fail-above 5%"));
            assert!(diff.status == 2 && diff.stderr.contains(&format!("run: {cause}")), "{diff:?}");
        }
    }
}

#[test]
fn thread_time_is_judged_only_at_the_same_width() {
    let folder = Folder::new();
    for (name, width, wall, busy) in
        [("two", 2, 100, 190), ("four", 4, 60, 230), ("slow", 2, 100, 199)]
    {
        let (wall, busy) = (wall * MS, busy * MS);
        let parallel = json!({
            "width": width, "busy_ns": busy, "capacity_ns": width * wall, "lost_ns": 0,
        });
        let made = run(&[("main", 1, wall), ("work", 1, busy)])
            .set("/paths/0/parallel", parallel)
            .set("/paths/1/parent", 0)
            .set("/paths/1/on_workers", true);
        folder.save(name, made);
    }
    let diff = folder.succeed("diff two four --fail-above 2%");
    assert_eq!(diff.row("call path", "main > work (thread time)")[..2], ["190 ms", "230 ms"]);
    assert!(diff.says("different numbers of threads: main > work."));
    assert_eq!(folder.run("diff two slow --fail-above 2%").status, 1);
}

#[test]
fn a_large_rise_within_the_noise_is_inconclusive() {
    let folder = Folder::new();
    side(&folder, "old", &[90_000, 110_000], 1);
    side(&folder, "new", &[170_000, 206_000], 1);
    let diff = folder.succeed("diff old new --fail-above 50%");
    assert!(diff.says("inconclusive") && diff.says("noise: main > solve. Give more repeats"));
    assert!(!diff.says("no call path"));
}

#[test]
fn where_it_cannot_tell_it_says_so_last_and_fails_under_strict() {
    let folder = Folder::new();
    side(&folder, "noisy", &[80_000, 120_000, 95_000, 105_000], 1);
    side(&folder, "over", &[90_000, 135_000, 100_000, 115_000], 1);
    side(&folder, "under", &[82_000, 118_000, 99_000, 103_000], 1);
    side(&folder, "steady", &[99_000, 101_000, 100_000, 100_000], 1);
    side(&folder, "steady2", &[101_000, 103_000, 102_000, 102_000], 1);
    for (sides, reason) in [
        ("noisy over", "but within the noise: main > solve."),
        (
            "noisy under",
            "could be slower by more than 5% unseen: (all regions), main, main > solve.",
        ),
        ("steady/0.json steady/1.json", "without repeats the noise is unknown"),
    ] {
        let [lax, strict] =
            ["", " --strict"].map(|it| folder.run(&format!("diff {sides} --fail-above 5%{it}")));
        assert_eq!([lax.status, strict.status], [0, 1], "{sides}");
        for diff in [lax, strict] {
            let last = diff.stdout.rsplit("\n\n").next().unwrap();
            assert!(
                last.starts_with("CANNOT TELL") && diff.stderr.contains("cannot tell"),
                "{diff:?}"
            );
            assert!(diff.says(reason) && !diff.says("no call path"), "{diff:?}");
        }
    }
    for sides in ["steady steady2", "steady/0.json steady/0.json"] {
        let diff = folder.succeed(&format!("diff {sides} --fail-above 5% --strict"));
        assert!(diff.says("no call path is slower") && diff.stderr.is_empty(), "{diff:?}");
    }
    assert!(folder.run("diff steady steady2 --strict").stderr.contains("--fail-above"));
}

/// A first step of 10 s, and then `calls` of about `each` nanoseconds, which the histogram has as `bucket`.
fn long_start(calls: u64, each: u64, bucket: u64) -> ProfileJson {
    let first = 10_000 * MS;
    let durations = json!({
        "count": calls + 1, "sum_ns": first + calls * each, "min_ns": each / 2, "min_thread": 0,
        "max_ns": first, "max_thread": 0, "deviations_ns2": 0, "histogram": [[bucket, calls], [first, 1]],
    });
    let history = json!({
        "first": {"start_ns": 0, "calls": 1, "sum_ns": first}, "width_ns": 1e7,
        "slices": (1000..1010).map(|at| [at, calls / 10, calls / 10 * each]).collect::<Vec<_>>(),
    });
    run(&[("step", calls + 1, first + calls * each)])
        .set("/paths/0/outermost/durations", durations)
        .set("/paths/0/outermost/history", history)
}

#[test]
fn the_median_shows_a_loss_that_a_long_first_step_hides() {
    let folder = Folder::new();
    folder.save("old.json", long_start(100, MS, MS));
    folder.save("new.json", long_start(100, 1_300_000, 1_320_000));
    assert!(
        folder
            .succeed("diff old.json new.json --fail-above 5%")
            .says("step. Try `--metric median`")
    );
    let diff = folder.run("diff old.json new.json --fail-above 5% --metric Median");
    let expected = ["step", "1.00 ms", "1.30 ms", "+300 µs", "+30.0", "regression"];
    assert_eq!((diff.status, diff.table("call path")), (1, vec![expected.to_vec()]));

    folder.save("more.json", long_start(120, MS, MS));
    let diff = folder.run("diff old.json more.json --fail-above 5% --metric median --strict");
    assert!(diff.status == 1 && diff.says("more often, which a median does not show: step."));
}

#[test]
fn a_median_that_only_crosses_into_the_next_bucket_is_no_regression() {
    let folder = Folder::new();
    for (name, each, bucket) in [("old", 1_029_000, MS), ("new", 1_031_000, 1_062_000)] {
        folder.save(name, long_start(100, each, bucket));
        let older = long_start(100, each, bucket).set("/paths/0/outermost/history", json!(null));
        folder.save(&format!("{name}-without-history"), older);
    }
    let diff = folder.succeed("diff old new --fail-above 5% --metric median");
    assert_eq!(diff.row("call path", "step")[3], "+0.2");
    let diff = folder
        .succeed("diff old-without-history new-without-history --fail-above 5% --metric median");
    assert!(diff.says("within the noise: step"), "{diff:?}");
}

/// `main > kernel > rows`, in which four workers run `rows` for `busy` ms between them, and `kernel` waits.
fn launch(wall: u64, busy: u64, own: u64) -> ProfileJson {
    let (wall, busy, own) = (wall * MS, busy * MS, own * MS);
    let counter = |inclusive: u64, exclusive: u64| json!({"cpu-time": {"inclusive": inclusive, "exclusive": exclusive, "estimate": false, "calls": 1}});
    run(&[("main", 1, wall + 10 * MS), ("main|kernel", 1, wall), ("rows", 1, busy)])
        .set(
            "/paths/1/parallel",
            json!({"width": 4, "busy_ns": busy, "capacity_ns": 4 * wall, "lost_ns": 0}),
        )
        .set("/paths/1/waiting_ns", wall - own)
        .set("/paths/2/parent", 1)
        .set("/paths/2/on_workers", true)
        .set("/run/counters", json!(["cpu-time"]))
        .set("/paths/0/counters", counter(own + 10 * MS, 10 * MS))
        .set("/paths/1/counters", counter(own, own))
        .set("/paths/2/counters", counter(busy, busy))
}

#[test]
fn workers_come_after_their_launcher_whose_waiting_is_not_its_work() {
    let folder = Folder::new();
    folder.save("old.json", launch(100, 300, 5));
    folder.save("new.json", launch(120, 460, 6));
    let diff = folder.succeed("diff old.json new.json");
    assert_eq!(
        diff.names("call path")[1..],
        ["main", "main > kernel", "main > kernel > rows (thread time)"]
    );
    assert_eq!(diff.row("call path", "main > kernel")[4..], ["+1.00 ms", "+19.0 ms"]);
}

#[test]
fn a_counter_sees_through_a_busy_machine_and_includes_the_workers() {
    let folder = Folder::new();
    for (at, (old, new)) in [(200, 400), (500, 210), (300, 380)].into_iter().enumerate() {
        let busy = |run: ProfileJson| run.set("/run/queued_ns", 100 * MS);
        folder.save(&format!("old/{at}.json"), busy(launch(old, 299 + at as u64, 5)));
        folder.save(&format!("new/{at}.json"), busy(launch(new, 359 + at as u64, 5)));
    }
    let by_time = folder.run("diff old new --fail-above 25%");
    assert!(
        by_time.says("CANNOT TELL") && by_time.says("also have `--metric cpu-time`"),
        "{by_time:?}"
    );
    for name in ["cpu-time", "CPU_TIME"] {
        let diff = folder.run(&format!("diff old new --fail-above 5% --metric {name}"));
        assert_eq!(diff.row("call path", "main > kernel")[..3], ["305 ms", "365 ms", "+60.0 ms"]);
        assert!(
            diff.status == 1 && diff.says("up by more than 5% in cpu-time: (all regions), main,")
        );
    }
    folder.succeed("diff new old --fail-above 5% --metric cpu-time --strict");
    assert!(
        folder.fail("diff old new --metric cycles").contains("0.json has cpu-time but no `cycles`")
    );
}

#[test]
fn a_count_that_was_zero_can_regress_and_one_that_missed_calls_cannot_pass() {
    let folder = Folder::new();
    for (name, count, calls) in [("none", 0, 10), ("some", 40, 10), ("part", 0, 5)] {
        let counter =
            json!({"inclusive": count, "exclusive": count, "estimate": false, "calls": calls});
        folder.save(name, run(&[("main", 10, MS)]).set("/paths/0/counters/page-faults", counter));
    }
    let gate = |new: &str| {
        folder.run(&format!("diff none {new} --metric faults --fail-above 5% --strict"))
    };
    assert_eq!(["none", "some", "part"].map(|it| gate(it).status), [0, 1, 1]);
    assert!(
        gate("some").says("regression") && gate("part").says("not all calls were counted: main")
    );
}
