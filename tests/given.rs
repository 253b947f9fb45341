//! Names and lengths that the program gives at run time. CI runs this with timing on and off.

mod support;

use hpc_timer::{ENABLED, NamedRegion, measured, region, snapshot};
use std::time::Duration;
use support::{has_note, isolated, paths};

#[test]
fn a_name_is_any_text_and_is_evaluated_only_with_timing_on() {
    const CONSTANT: &str = "constant";
    isolated(|| {
        let mut evaluated = 0;
        let mut name = |step: u32| {
            evaluated += 1;
            format!("a name that is long enough to need a hash, {}", step % 2)
        };
        for step in 0..6 {
            let sum =
                region!(name = name(step), flops = 2, { region!(name = CONSTANT, { step + 1 }) });
            assert_eq!(sum, step + 1);
        }
        let kept = String::from("kept");
        region!(name = kept, tag = 1, {});
        let _guard = (region!(name = &kept, tag = 1), kept);
        assert_eq!(evaluated, if ENABLED { 6 } else { 0 });
        let calls = |path: &[&str]| snapshot().path(path).map(|it| it.calls());
        let name = "a name that is long enough to need a hash, 1";
        assert_eq!(
            [calls(&[name, "constant"]), calls(&["kept[1]"])],
            [3, 2].map(|it| ENABLED.then_some(it))
        );
    });
}

#[test]
#[cfg(feature = "timing")]
fn names_past_the_limit_share_a_row_on_any_number_of_threads() {
    support::isolated_with(&[("HPC_TIMER_REPORT", "off"), ("HPC_TIMER_FILTER", "-n7")], || {
        let run = || (0..5000).for_each(|it| region!(name = format!("n{it}"), {}));
        std::thread::scope(|scope| _ = (scope.spawn(run), run()));
        let profile = snapshot();
        let rows = profile.flat_rows();
        assert_eq!(rows.iter().map(|row| row.stats().calls()).sum::<u64>(), 2 * 4999);
        assert!(rows.len() <= 4097 && profile.region("n7").is_none());
        assert!(rows.iter().any(|row| row.name() == "[other]" && row.stats().calls() >= 2 * 903));
        assert!(has_note(&profile, &["[other]", "4096"]));
    });
}

#[test]
fn a_handle_shares_its_region_with_probes_of_its_name() {
    isolated(|| {
        let handle = NamedRegion::new("step", "solver.f90", 12);
        _ = handle.enter();
        _ = handle.resume();
        region!("step", {});
        assert_eq!(paths(&snapshot()), if ENABLED { &["step 2"][..] } else { &[] });
        assert!(
            snapshot().flat_rows().iter().all(|row| (row.file(), row.line()) == ("solver.f90", 12))
        );
    });
}

#[test]
#[cfg(feature = "timing")]
fn a_call_that_goes_on_under_another_path_or_in_another_step_keeps_its_time() {
    isolated(|| {
        let task = NamedRegion::new("task", "", 0);
        _ = task.enter();
        let before = snapshot();
        region!("elsewhere", {
            let _guard = task.resume();
            support::spin(2000);
        });
        for (profile, calls) in [(snapshot(), 1), (snapshot().since(&before), 0)] {
            let task = profile.region("task").unwrap();
            assert_eq!((task.calls(), task.max()), (calls, None));
            assert!(task.inclusive() > Duration::from_micros(1900), "{task:?}");
        }
    });
}

#[test]
fn a_measured_call_keeps_its_length_and_takes_none_from_its_parent() {
    isolated(|| {
        region!("launch", {
            for seconds in [1, 2, 6] {
                measured!("saxpy", Duration::from_secs(seconds), flops = 3e9, bytes = 8);
            }
            measured!("launch", Duration::from_secs(5));
            measured!("absurd", Duration::MAX);
        });
        measured!("copy", Duration::from_secs(7), tag = 1);
        let profile = snapshot();
        let expected = ["copy[1] 1", "launch 1", "launch/launch 1", "launch/saxpy 3"];
        assert_eq!(paths(&profile), if ENABLED { &expected[..] } else { &[] });
        let Some((launch, saxpy)) = profile.path(&["launch"]).zip(profile.region("saxpy")) else {
            return;
        };
        let lengths =
            [Some(saxpy.inclusive()), saxpy.min(), saxpy.max(), saxpy.mean(), saxpy.first()];
        assert_eq!(lengths, [9, 1, 6, 3, 1].map(|it| Some(Duration::from_secs(it))));
        assert_eq!((saxpy.flop_rate(), launch.flops()), (Some(1e9), Some(9e9)));
        assert_eq!(
            (launch.exclusive(), launch.waiting(), launch.efficiency()),
            (launch.inclusive(), None, None)
        );
        assert!(!profile.untimed().is_zero());
        assert!(has_note(&profile, &["52 days"]) && !has_note(&profile, &["efficiency"]));
        let tree = profile.tree().ascii(false).to_string();
        assert!(
            tree.lines().any(|line| line.contains("saxpy (measured)") && line.contains('–')),
            "{tree}"
        );
    });
}
