//! `HPC_TIMER_FILTER`, `HPC_TIMER_BUDGET` and the notes that recommend them, with real probes.

#![cfg(feature = "timing")]

mod support;

use hpc_timer::{region, snapshot, timed};
use support::{has_note, isolated, isolated_with, paths, spin};

#[timed]
mod solver {
    pub struct Grid;

    impl Grid {
        pub fn relax(&self) {
            self.len();
            super::region!("edges", {});
        }

        fn len(&self) {}
    }

    pub fn solve() {
        Grid.relax();
    }
}

#[test]
fn patterns_take_any_form_of_a_name_and_children_move_up() {
    for filter in
        ["*::solver::*,-*::len", "solve , Grid::relax", "-len,-edges", "-relax", "edges,solve"]
    {
        isolated_with(&[("HPC_TIMER_FILTER", filter)], || {
            (0..3).for_each(|_| solver::solve());
            let expected: &[&str] = match &*std::env::var("HPC_TIMER_FILTER").unwrap() {
                "-relax" => &["solve 3", "solve/Grid::len 3", "solve/edges 3"],
                "edges,solve" => &["solve 3", "solve/edges 3"],
                _ => &["solve 3", "solve/Grid::relax 3"],
            };
            assert_eq!(paths(&snapshot()), expected);
            assert!(!has_note(&snapshot(), &["matched no region"]));
        });
    }
}

#[test]
fn time_left_out_is_the_parents_even_across_a_pause_and_an_idle_pattern_is_noted() {
    isolated_with(&[("HPC_TIMER_FILTER", "-inner,-level[1],-typo*")], || {
        let inner = || region!("inner", { spin(1000) });
        let inside = region!("outer", {
            hpc_timer::pause();
            inner();
            hpc_timer::resume();
            (0..3).for_each(|level| region!("level", tag = level, {}));
            inner() + inner()
        });
        let profile = snapshot();
        assert_eq!(paths(&profile), ["outer 1", "outer/level[0] 1", "outer/level[2] 1"]);
        assert!(profile.region("outer").unwrap().exclusive() >= inside.mul_f64(0.99));
        assert_eq!(
            profile.notes(),
            ["the pattern `-typo*` of HPC_TIMER_FILTER matched no region."]
        );
    });
}

#[test]
fn tags_that_are_left_out_do_not_use_up_the_limit() {
    isolated_with(&[("HPC_TIMER_FILTER", "cell[5000]")], || {
        (0..6000).for_each(|index| region!("cell", tag = index, {}));
        assert_eq!(paths(&snapshot()), ["cell[5000] 1"]);
    });
}

#[test]
fn children_on_other_threads_move_up_too() {
    isolated_with(&[("HPC_TIMER_FILTER", "-launch,-task")], || {
        let top = region!("top");
        let context = hpc_timer::context();
        let on_a_thread =
            |job: &(dyn Fn() + Sync)| std::thread::scope(|scope| _ = scope.spawn(job));
        let work = |name: &str| (0..3).for_each(|_| region!("work", tag = name, flops = 1, {}));
        region!("launch", parallel, {
            work("own");
            on_a_thread(&|| work("adopted"));
        });
        on_a_thread(&|| region!("task", parent = context, { work("given") }));
        on_a_thread(&|| work("orphan"));
        drop(top);
        let expected = [
            "top 1",
            "top/work[adopted] 3",
            "top/work[given] 3",
            "top/work[own] 3",
            "work[orphan] 3",
        ];
        assert_eq!(paths(&snapshot()), expected);
        assert_eq!(snapshot().region("top").unwrap().flops(), Some(9.0));
    });
}

#[timed(flops = 2)]
fn tiny() {}

#[test]
fn the_probes_are_measured_and_the_header_gives_their_share() {
    isolated(|| {
        region!("loop", { (0..100_000).for_each(|_| tiny()) });
        let profile = snapshot();
        assert!(profile.region("loop").unwrap().overhead() > std::time::Duration::from_micros(100));
        assert!(profile.tree().to_string().contains("timer overhead ~"));
    });
}

#[test]
fn the_set_up_is_part_of_the_overhead_until_a_reset() {
    isolated(|| {
        let figures = || {
            let profile = snapshot();
            let run = &profile.indexed().data.run;
            (run.setup_ns.unwrap(), run.overhead_ns.unwrap())
        };
        region!("first", {});
        let (setup_ns, overhead_ns) = figures();
        assert!(setup_ns > 0 && overhead_ns > setup_ns);

        // During a pause, a new thread's set-up is no more counted than the run's time is.
        hpc_timer::pause();
        hpc_timer::reset();
        std::thread::spawn(|| region!("paused", {})).join().unwrap();
        assert_eq!(figures(), (0, 0));
    });
}

#[test]
fn short_regions_on_the_unfenced_clock_get_a_note_that_extends_the_filter() {
    let edit = |json: &mut serde_json::Value| {
        json["run"]["clock"] = "tsc, fast".into();
        json["run"]["filter"] = "-other".into();
        json["run"]["probe"] =
            serde_json::json!({"inside_ps": 0, "outside_ps": 0, "resolution_ps": 0});
        json["paths"][2]["outermost"]["count"] = 100_000.into();
    };
    let parts = ["unfenced", "HPC_TIMER_CLOCK=fenced", "HPC_TIMER_FILTER='-other,-Grid::relax'"];
    assert!(has_note(&support::edited_fixture(edit).unwrap(), &parts));
}

#[test]
fn a_budget_keeps_counts_and_work_exact_on_every_clock() {
    for clock in ["fenced", "fast", "os"] {
        isolated_with(&[("HPC_TIMER_BUDGET", "0.5%"), ("HPC_TIMER_CLOCK", clock)], || {
            region!("loop", { (0..100_000).for_each(|_| region!("plain", { tiny() })) });
            let profile = snapshot();
            assert_eq!(paths(&profile), ["loop 1", "loop/plain 100000", "loop/plain/tiny 100000"]);
            let [all, plain, tiny] =
                ["loop", "plain", "tiny"].map(|name| profile.region(name).unwrap());
            assert_eq!(
                [&all, &plain, &tiny].map(|it| (it.flops(), it.is_estimate())),
                [false, true, true].map(|it| (Some(2e5), it))
            );
            assert!(tiny.inclusive() <= plain.inclusive() && plain.inclusive() <= all.inclusive());
        });
    }
}

#[test]
fn a_bad_filter_or_budget_leaves_everything_timed() {
    isolated_with(&[("HPC_TIMER_FILTER", "-tiny,-"), ("HPC_TIMER_BUDGET", "2")], || {
        (0..10_000).for_each(|_| tiny());
        let tiny = snapshot().region("tiny").unwrap();
        assert_eq!((tiny.calls(), tiny.is_estimate()), (10_000, false));
    });
}

#[test]
fn config_sets_them_before_the_first_probe_only() {
    isolated(|| {
        hpc_timer::Config::new().filter("-edges").budget("1%").apply().unwrap();
        solver::solve();
        assert_eq!(snapshot().region("edges"), None);
        assert!(snapshot().tree().to_string().contains("budget 1% · filter -edges"));
        let late = hpc_timer::Config::new().budget("5%").apply().unwrap_err();
        assert!(late.to_string().contains("`budget` comes too late"));
    });
}

#[test]
fn a_rank_does_not_say_that_a_pattern_matched_nothing_in_its_whole_job() {
    isolated_with(&[("HPC_TIMER_FILTER", "-io"), ("PMI_RANK", "1"), ("PMI_SIZE", "2")], || {
        solver::solve();
        assert!(has_note(&snapshot(), &["`-io`", "matched no region on at least one rank"]));
    });
}
