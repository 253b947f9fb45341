mod support;

use support::{Folder, MS, run};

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
        let parallel = serde_json::json!({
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
