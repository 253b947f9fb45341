//! `hpc-timer prune`, on made-up runs in which a probe is calibrated at 50 ns, and so charged 85 ns.

mod support;

use serde_json::json;
use support::{Folder, MS, ProfileJson, run};

fn pilot(paths: &[(&str, u64, u64)]) -> ProfileJson {
    let probe = json!({"inside_ps": 25_000, "outside_ps": 25_000, "resolution_ps": 1000});
    run(paths).set("/run/probe", probe).set("/run/clock", "tsc, fenced")
}

/// Without probes it takes 1 s, of which those of `row` would cost 1.3% and those of `cell` 8.5%.
fn solver() -> ProfileJson {
    pilot(&[
        ("main", 1, 1060 * MS),
        ("main|row", 150_000, 1055 * MS),
        ("main|row|cell", 1_000_000, 825 * MS),
    ])
}

fn entries(folder: &Folder, list: &str) -> Vec<String> {
    let text = folder.read(list);
    let lines = text.lines().map(|line| line.split("  #").next().unwrap().trim());
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(String::from).collect()
}

fn dropped(run: ProfileJson, budget: &str) -> Vec<String> {
    let folder = Folder::new();
    folder.save("run.json", run);
    folder.succeed(&format!("prune run.json --budget {budget} -o timers.skip"));
    entries(&folder, "timers.skip")
        .iter()
        .map(|it| it.replace("region ", "").replace('"', ""))
        .collect()
}

fn built_with(run: ProfileJson, folder: &Folder, list: &str) -> ProfileJson {
    run.set("/run/skip_lists", json!([{"file": folder.path(list), "entries": 2, "checksum": list}]))
}

#[test]
fn it_drops_only_what_the_budget_needs_and_says_what_to_expect() {
    assert_eq!(dropped(solver(), "15%"), [""; 0]);
    assert_eq!(dropped(solver(), "0.5%"), ["cell", "row"]);
    let folder = Folder::new();
    folder.save("run.json", solver());
    let outcome = folder.succeed("prune run.json -o timers.skip");
    assert_eq!(outcome.table("dropped"), [["cell", "1,000,000", "85.0 ms"]]);
    assert!(outcome.says("Dropped 1 of the 3 probes that ran. Expect an overhead of up to 1.4%."));
    assert!(outcome.says(r#"HPC_TIMER_SKIP = { value = "timers.skip", relative = true }"#));
    assert_eq!(folder.succeed("prune run.json -o -").stdout, folder.read("timers.skip"));
    assert!(
        folder
            .succeed("prune run.json --budget 0 -o x")
            .stderr
            .contains("no probe that ran is left")
    );
}

#[test]
fn calls_that_are_far_apart_are_charged_for_cold_caches() {
    // Each wrapper has a call every 100 µs. Ten of them would cost 0.85% if warm, and cost 3.85%.
    let names: Vec<String> = (0..=10)
        .map(|depth| (0..depth).fold("main".into(), |path, it| format!("{path}|w{it}")))
        .collect();
    let calls = |name: &str| if name == "main" { 1 } else { 10_000 };
    let paths: Vec<_> = names.iter().map(|name| (&**name, calls(name), 1000 * MS)).collect();
    assert_eq!(dropped(pilot(&paths), "2%").len(), 5);
}

#[test]
fn time_that_probes_may_have_caused_is_not_taken_for_work() {
    // The probes of `get` took 1.5 times what was calibrated, which looks like 2.5 s of work.
    let swollen = |slowdown: u64| {
        pilot(&[
            ("main", 1, 7500 * MS * slowdown),
            ("main|step", 1000, 7500 * MS * slowdown),
            ("main|step|row", 100_000, 7495 * MS * slowdown),
            ("main|step|row|get", 100_000_000, 3750 * MS * slowdown),
        ])
    };
    assert_eq!(dropped(swollen(1), "2%"), ["get", "row"]);
    let on_a_busy_machine = swollen(4).set("/run/user_ns", 7500 * MS).set("/run/system_ns", 0);
    assert_eq!(dropped(on_a_busy_machine, "2%"), ["get", "row"]);
    assert_eq!(dropped(swollen(4).set("/run/queued_ns", 22_500 * MS), "2%"), ["get", "row"]);
}

#[test]
fn a_rare_long_call_is_taken_for_an_interruption() {
    let lookups = || pilot(&[("main", 1, 1005 * MS), ("main|find", 100_000, 1002 * MS)]);
    assert_eq!(dropped(lookups(), "2%"), [""; 0]);
    let histogram = json!([[20, 99_999], [1000 * MS, 1]]);
    let interrupted = lookups().set("/paths/1/outermost/durations/histogram", histogram);
    assert_eq!(dropped(interrupted, "2%"), ["find"]);
}

#[test]
fn recursive_calls_stand_for_more_work_than_calls_that_can_be_inlined() {
    let flat = pilot(&[("formula", 1000, 500 * MS), ("formula|eval", 10_000_000, 250 * MS)]);
    assert_eq!(dropped(flat, "2%"), ["eval", "formula"]);
    let recursive = pilot(&[("formula", 1000, 500 * MS), ("formula|eval", 1000, 500 * MS)])
        .set("/paths/1/recursive_calls", 10_000_000)
        .set(
            "/paths/1/folded_callers",
            json!([{"path": 1, "calls": 10_000_000, "inclusive_ns": 0}]),
        )
        .set("/paths/1/threads/0/calls", 10_001_000);
    assert_eq!(dropped(recursive, "2%"), ["eval"]);
}

#[test]
fn a_pilot_on_the_fast_clock_is_pruned_for_the_default_one() {
    assert_eq!(dropped(solver().set("/run/clock", "tsc, fast"), "2%"), ["cell", "row"]);
}

#[test]
fn waiting_for_the_probes_of_a_worker_is_not_work_and_a_lost_link_is_warned_of() {
    let worker = |calls: u64, ns: u64| json!([{"thread": 1, "calls": calls, "inclusive_ns": ns, "exclusive_ns": ns}]);
    let mut run = pilot(&[
        ("main", 1, 1000 * MS),
        ("main|launch", 100_000, 990 * MS),
        ("main|launch|get", 10_000_000, 0),
        ("main|launch|rare", 1, 0),
    ]);
    run.0["threads"].as_array_mut().unwrap().push(json!({"name": "pool", "number": 1, "count": 1}));
    let run = (run.set("/paths/2/threads", worker(10_000_000, 400 * MS)))
        .set("/paths/3/threads", worker(1, 1000))
        .set("/paths/2/on_workers", true)
        .set("/paths/3/on_workers", true);
    let folder = Folder::new();
    folder.save("run.json", run);
    let warning = folder.succeed("prune run.json -o timers.skip").stderr;
    assert_eq!(entries(&folder, "timers.skip"), ["region \"get\"", "region \"launch\""]);
    assert!(warning.ends_with("may lose their parent without them: launch\n"), "{warning}");
}

#[test]
fn a_kernel_that_waits_for_workers_with_no_parent_is_worth_more_than_an_accessor() {
    let mut run =
        pilot(&[("kernel", 150, 400 * MS), ("kernel|len", 50, 0), ("get", 10_000_000, 400 * MS)]);
    run.0["threads"].as_array_mut().unwrap().push(json!({"name": "pool", "number": 1, "count": 1}));
    let run = (run.set("/paths/2/threads/0/thread", 1).set("/paths/2/section", "unattached"))
        .set("/run/wall_ns", 400 * MS)
        .set("/run/user_ns", 400 * MS);
    assert_eq!(dropped(run, "2%"), ["get", "len"]);
}

#[test]
fn a_function_is_listed_with_its_fingerprint_where_its_name_is_not_enough() {
    let mut run = pilot(&[
        ("main", 1, 1000 * MS),
        ("main|a::A::new", 1_000_000, 25 * MS),
        ("main|a::B::len", 1, MS),
        ("main|a::dot", 1_000_000, 25 * MS),
        ("main|a::len", 1_000_000, 25 * MS),
        ("main|line\n\"two\" \\", 1_000_000, 25 * MS),
    ]);
    let folder = Folder::new();
    (0..4).for_each(|at| run.0["regions"][at]["function"] = true.into());
    folder.save("old.json", run.clone().set("/run/start_unix_s", 1));
    for (at, name) in ["new", "len", "dot", "len"].into_iter().enumerate() {
        run = run.set(&format!("/regions/{at}/skip_key"), format!("a::{name} 0000000{at}"));
    }
    folder.save("run.json", run);
    assert!(folder.fail("prune old.json -o timers.skip").contains("an older hpc-timer saved it"));
    folder.succeed("prune old.json run.json -o timers.skip");
    assert_eq!(
        entries(&folder, "timers.skip"),
        [
            "fn a::dot",
            "fn a::len 00000003",
            "fn a::new 00000000",
            r#"region "line\u{a}\"two\" \\""#
        ]
    );
}

#[test]
fn a_pruned_run_extends_its_list_and_any_other_run_replaces_it() {
    const EDITED: &str = "\u{feff}# Mine.\r\n  fn a::b  # why\r\nregion \"x # y\"";
    let folder = Folder::new();
    folder.write("first.skip", EDITED);
    folder.save("pruned.json", built_with(solver(), &folder, "first.skip"));
    let outcome = folder.succeed("prune pruned.json -o second.skip");
    assert!(outcome.says("besides the 2 listed before"), "{}", outcome.stdout);
    let extended = format!(
        "{EDITED}\r\n\r\n# From a run of demo, for a budget of 2%.\r\nregion \"cell\"  # 1,000,000 calls\r\n"
    );
    assert_eq!([folder.read("first.skip"), folder.read("second.skip")], [EDITED, &extended]);
    for _ in 0..2 {
        folder.succeed("prune pruned.json -o first.skip");
        assert_eq!(folder.read("first.skip"), extended);
    }
    folder.write("third.skip", "fn c::d\nfn  a::b\n");
    folder.succeed("prune pruned.json -o third.skip");
    let all = ["fn c::d", "fn  a::b", "region \"x # y\"", "region \"cell\""];
    assert_eq!(entries(&folder, "third.skip"), all);

    folder.save("whole.json", solver());
    folder.succeed("prune whole.json -o third.skip");
    assert_eq!(entries(&folder, "third.skip"), ["region \"cell\""]);
}

#[test]
fn it_never_writes_a_list_that_has_lost_entries_nor_over_a_profile() {
    let folder = Folder::new();
    folder.save("run.json", built_with(solver(), &folder, "elsewhere.skip"));
    assert!(folder.fail("prune run.json -o new.skip").contains("Give -o a copy"));
    assert!(folder.fail("prune run.json -o machine.json").contains("not a list of probes"));
    assert!(folder.fail("prune fixture.json -o fixture.json").contains("fixture.json"));
    folder.save("empty.json", run(&[]));
    assert!(folder.fail("prune empty.json -o new.skip").contains("no probe ran"));
    assert!(!folder.path("new.skip").exists());
    folder.write("copy.skip", "fn a::b\n");
    folder.succeed("prune run.json -o copy.skip");
    assert_eq!(entries(&folder, "copy.skip"), ["fn a::b", "region \"cell\""]);
}

#[test]
fn reports_merges_and_diffs_say_that_probes_were_compiled_out() {
    let folder = Folder::new();
    folder.save("whole.json", solver());
    for (name, list) in [("a.json", "a.skip"), ("again.json", "a.skip"), ("b.json", "b.skip")] {
        folder.save(name, built_with(solver(), &folder, list));
    }
    assert!(!folder.succeed("report whole.json").says("compiled out"));
    folder.succeed("merge a.json again.json -o sum.json");
    assert!(folder.succeed("report sum.json").says("probes compiled out: 2 listed in a.skip"));
    for pair in ["a.json b.json", "a.json whole.json", "whole.json a.json"] {
        assert!(
            folder
                .succeed(&format!("report {pair}"))
                .says("compiled out: not the same in all runs")
        );
        assert!(folder.succeed(&format!("diff {pair}")).says("different probes were compiled out"));
    }
    assert!(!folder.succeed("diff a.json again.json").says("compiled out"));
}
