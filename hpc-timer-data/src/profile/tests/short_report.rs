//! The summary, the short report, and the options that choose a view's rows.

use super::*;
use crate::Order;
use crate::profile::data::{MPI_FILE, Note, Parallel, Probe, Section, Work};
use crate::view::{Kind, View};

const MS: u64 = 1_000_000;

/// A path of one call, which has these many milliseconds in all and by itself.
fn timed(parent: Option<usize>, region: usize, total: u64, own: u64) -> Path {
    Path { exclusive_ns: (own * MS).into(), ..path(parent, region, &[total * MS]) }
}

fn lasting(milliseconds: u64, mut data: Data) -> Data {
    data.run.wall_ns = (milliseconds * MS).into();
    data
}

/// The lines of a view, with single spaces.
fn lines(view: View) -> Vec<String> {
    let text = view.header(false).ascii(true).to_string();
    text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect()
}

fn names(view: View) -> Vec<String> {
    let name = |line: &String| {
        line.trim_start_matches(['|', '`', '-', ' ']).split(' ').next().unwrap().to_owned()
    };
    lines(view.notes(false))[1..].iter().map(name).collect()
}

/// `solve` calls `dot`, and `spmv`, which keeps two workers busy for this percentage of its time.
fn solver(percent: u64) -> Data {
    let [busy_ns, capacity_ns, lost_ns] =
        [12 * percent, 1200, 600 - 6 * percent].map(|it| u128::from(it * MS));
    let parallel = Some(Parallel { width: 2, busy_ns, capacity_ns, lost_ns });
    let spmv =
        Path { parallel, waiting_ns: Some((590 * MS).into()), ..timed(Some(0), 1, 600, 600) };
    let threads = vec![share(1, 1, busy_ns / 2), share(2, 1, busy_ns / 2)];
    let rows = Path { on_workers: true, threads, ..timed(Some(1), 2, 12 * percent, 12 * percent) };
    let paths = vec![timed(None, 0, 850, 1), spmv, rows, timed(Some(0), 3, 249, 249)];
    let mut data = lasting(1000, data(&["solve", "spmv", "rows", "dot"], paths));
    data.threads.extend([thread("a", 1), thread("b", 2)]);
    data
}

#[test]
fn the_summary_credits_workers_to_their_launcher_and_no_note_repeats_it() {
    let profile = Profile::new(solver(70));
    assert_eq!(profile.untimed(), ns(150 * MS));
    let report = lines(profile.view(&Kind::USUAL));
    let summary = [
        "where the time goes % run",
        "solve > spmv 60.0 its 2 threads wait 30% of the time",
        "solve > dot 24.9 1 call",
        "(untimed) 15.0 outside every region",
    ];
    assert_eq!(report[..4], summary);
    assert!(report[5].starts_with("by function: set HPC_TIMER_SAMPLE=on"), "{report:?}");
    assert_eq!(report[10], "|- spmv 1 600 ms 10.0 ms 60.0 600 ms 600 ms");
    assert_eq!(
        report[13..],
        [
            "(untimed) 150 ms 15.0",
            "",
            "in full: set HPC_TIMER_REPORT=tree,flat,threads,history, or give --view to `hpc-timer report`"
        ]
    );
    assert_eq!(lines(profile.view(&[Kind::Summary])), summary);
    assert_eq!(
        profile.notes(),
        ["spmv kept its 2 threads busy 70% of the time; 180 ms went to waiting."]
    );
    assert_eq!(Profile::new(solver(98)).notes(), [""; 0]);
}

#[test]
fn a_doubtful_accessor_on_other_threads_does_not_outrank_the_kernels() {
    for (error, overhead, order) in
        [(0, 0, ["get", "spmv"]), (600, 0, ["spmv", "get"]), (0, 300, ["spmv", "get"])]
    {
        let mut get = Path { section: Section::Unattached, ..timed(None, 1, 980, 980) };
        get.outermost.error_ns = Some((error * MS).into());
        get.overhead.exclusive_ns = (overhead * MS).into();
        let paths = vec![timed(None, 0, 950, 950), get];
        let profile = Profile::new(lasting(1000, data(&["spmv", "get"], paths)));
        assert_eq!(names(profile.view(&[Kind::Summary])), order);
    }
}

#[test]
fn a_main_thread_with_no_region_is_no_row_of_the_summary() {
    let task = Path { section: Section::Unattached, ..timed(None, 0, 50, 50) };
    let profile = Profile::new(lasting(1000, data(&["task"], vec![task])));
    assert_eq!(names(profile.view(&[Kind::Summary])), ["task"]);
}

#[test]
fn merged_runs_have_the_shares_of_one() {
    let sum = Profile::new(merged([solver(70), solver(70)]));
    assert_eq!(
        (sum.untimed(), sum.region("spmv").unwrap().waiting()),
        (ns(300 * MS), Some(ns(1180 * MS)))
    );
    assert!(
        lines(sum.view(&[Kind::Summary]))[1]
            .starts_with("solve > spmv 60.0 its 2 threads wait 30%")
    );
}

#[test]
fn the_flat_profile_ranks_by_work_and_marks_waiting_that_was_only_inferred() {
    let flat = lines(Profile::new(solver(70)).flat());
    assert!(flat[1].starts_with("rows (2 threads) 76.4 76.4 840 ms 840 ms"), "{flat:?}");
    assert!(flat[3].starts_with("spmv 0.9 99.9 10.0 ms 590 ms 600 ms"), "{flat:?}");

    let mut old = solver(70);
    old.paths[1].waiting_ns = None;
    old.infer_waiting();
    assert!(lines(Profile::new(old).flat())[4].starts_with("spmv 0.0 100.0 ~0 ns ~600 ms 600 ms"));
}

#[test]
fn processor_time_that_no_timed_thread_explains_gets_a_note() {
    // The regions' work and the untimed time come to 1.586 s.
    for (user, is_noted) in [(1900, false), (2100, true)] {
        let mut data = solver(98);
        (data.run.user_ns, data.run.system_ns) = (Some((user * MS).into()), Some(0));
        let notes = Profile::new(data).notes();
        assert_eq!(
            notes.iter().any(|it| it.contains("other threads ran") && it.contains("1.59 s")),
            is_noted
        );
    }
}

#[test]
fn saturated_processors_leave_no_efficiency_but_sleeping_threads_do() {
    for (user, efficiency) in [(990, None), (100, Some(0.7))] {
        let mut data = solver(70);
        (data.run.user_ns, data.run.system_ns) = (Some((user * MS).into()), Some(0));
        data.run.processors = Some(1);
        data.allow_for_oversubscription();
        let profile = Profile::new(data);
        assert_eq!(profile.region("spmv").unwrap().efficiency(), efficiency);
        assert_eq!(
            lines(profile.view(&Kind::USUAL))[1].ends_with("2 threads share 1 processor"),
            efficiency.is_none()
        );
    }
}

#[test]
fn a_step_has_no_efficiency_if_its_start_had_none() {
    let mut earlier = solver(10);
    earlier.paths[1] = Path { parallel: Some(Parallel::unknown(2)), ..timed(Some(0), 1, 200, 200) };
    let mut later = solver(70);
    later.paths[1].outermost.count = 2;
    let spmv = Profile::new(later).since(&Profile::new(earlier)).region("spmv").unwrap();
    assert_eq!((spmv.inclusive(), spmv.efficiency()), (ns(400 * MS), None));
}

#[test]
fn a_large_tree_with_long_names_and_many_notes_fits_a_page() {
    let names =
        Vec::from_iter((0..700).map(|at| format!("a_function_with_a_rather_long_name_{at}")));
    let mut paths =
        Vec::from_iter((0..700usize).map(|at| timed(at.checked_sub(1).map(|it| it / 2), at, 1, 1)));
    paths[699] = timed(Some(349), 699, 301, 301);
    for at in (1..700).rev() {
        paths[(at - 1) / 2].outermost.inclusive_ns += paths[at].outermost.inclusive_ns;
    }
    let mut data = lasting(1000, data(&Vec::from_iter(names.iter().map(String::as_str)), paths));
    data.notes.extend((0..10).map(|at| Note {
        region: Some(at),
        count: Some(2),
        ..Note::plain("is odd")
    }));
    data.never_ran.extend(names.iter().map(|name| region(&format!("unused_{name}"))));
    let profile = Profile::new(data);
    let report = profile.view(&Kind::USUAL).to_string();
    assert!(
        report.lines().count() <= 80 && report.lines().all(|it| it.chars().count() <= 100),
        "{report}"
    );
    assert!(lines(profile.view(&Kind::USUAL))[1].contains("long_name_699 30.1"), "{report}");
    assert_eq!(
        (report.matches("(20 times)").count(), report.matches("odd").count()),
        (1, 1),
        "{report}"
    );
    assert!(profile.tree().threshold(0.0).to_string().lines().count() > 700);
}

#[test]
fn a_callers_bandwidth_leaves_out_its_messages_and_a_tiny_bound_is_not_shown() {
    let moving = |path: Path, amount: f64, declared: bool| {
        let bytes = Some(Work { amount, declared, partial: false });
        Path { outermost: Calls { bytes, ..path.outermost.clone() }, ..path }
    };
    let rate_of_step = |copied: Option<f64>| {
        let copy =
            copied.map_or(timed(Some(0), 2, 1, 1), |it| moving(timed(Some(0), 2, 1, 1), it, true));
        let step = moving(timed(None, 0, 1000, 997), 1e9 + copied.unwrap_or(0.0), false);
        let paths =
            vec![step, moving(timed(Some(0), 1, 1, 1), 1e9, true), copy, timed(Some(0), 3, 1, 1)];
        let mut data = lasting(1000, data(&["step", "MPI_Send", "copy", "log"], paths));
        data.regions[1].file = MPI_FILE.to_owned();
        lines(Profile::new(data).tree())[1].rsplit(' ').next().unwrap().to_owned()
    };
    // Without a rate, the row ends with a time.
    assert_eq!([None, Some(800.0), Some(2e9)].map(rate_of_step), ["s", "s", ">=2.00"]);
}

#[test]
fn rows_sort_by_execution_and_numeric_tags_as_numbers() {
    let keys = ["a 10", "a 9", "a x", "a -1", "a 2.5", "a"];
    let mut data = lasting(
        21,
        data(&keys, Vec::from_iter((0..6).map(|at| timed(None, at, at as u64 + 1, 1)))),
    );
    let sorted = |data: &Data, order| {
        let profile = Profile::new(data.clone());
        let [tree, flat] =
            [profile.tree(), profile.flat()].map(|it| names(it.sort_by(order)).join(" "));
        assert_eq!(tree, flat);
        tree
    };
    assert_eq!(sorted(&data, Order::Name), "a a[-1] a[2.5] a[9] a[10] a[x]");
    assert_eq!(sorted(&data, Order::Execution), "a[10] a[9] a[x] a[-1] a[2.5] a");
    data.paths
        .iter_mut()
        .zip([3, 1, 6, 2, 5, 4])
        .for_each(|(path, start)| path.first_start_ns = Some(start));
    assert_eq!(sorted(&data, Order::Execution), "a[9] a[-1] a[10] a a[2.5] a[x]");
}

#[test]
fn folded_tags_count_nested_time_once() {
    let nested = |path: Path| Path {
        in_other_tag: Some(path.outermost.clone().into()),
        outermost: Calls::default(),
        ..path
    };
    let paths = vec![
        timed(None, 0, 100, 10),
        timed(Some(0), 2, 50, 50),
        nested(timed(Some(0), 1, 40, 15)),
        timed(Some(2), 3, 25, 25),
    ];
    let profile =
        Profile::new(lasting(100, data(&["cycle 0", "cycle 1", "smooth 0", "smooth 1"], paths)));
    let tree = lines(profile.tree().fold_tags(true));
    assert_eq!(tree.len(), 3);
    assert!(tree[1].starts_with("cycle 1+1 100 ms 25.0 ms 100.0"), "{tree:?}");
    assert!(tree[2].starts_with("`- smooth 2 75.0 ms 75.0 ms 75.0"), "{tree:?}");
    assert_eq!(names(profile.flat().fold_tags(true)), ["smooth", "cycle"]);
    assert_eq!(names(profile.flat().fold_tags(false)).len(), 4);
}

#[test]
fn a_region_that_is_too_short_is_in_one_note() {
    for (probes_ns, note) in [
        (0, "under the clock's resolution of 10 ns: tiny."),
        (50_000, "mostly timer overhead: tiny."),
    ] {
        let mut data = data(&["tiny"], vec![path(None, 0, &[5; 1000])]);
        data.paths[0].overhead.probes_ns = probes_ns;
        data.run.probe =
            Some(Probe { inside_ps: 0, outside_ps: 0, resolution_ps: 10_000, tick_ps: None });
        let notes = Profile::new(data).notes();
        assert!(matches!(&notes[..], [only] if only.starts_with(note)), "{notes:?}");
    }
}

#[test]
fn waiting_on_a_busy_machine_is_doubted() {
    for (busy, queued, is_noted) in [(70, 300, true), (70, 50, false), (98, 300, false)] {
        let mut data = solver(busy);
        data.run.queued_ns = Some((queued * MS).into());
        let report = Profile::new(data).view(&Kind::USUAL).to_string();
        assert_eq!(report.contains("queued for one 30%"), is_noted, "{report}");
    }
}
