//! Counters on a mock PMU. `random_programs` checks their sums; these check what is not exact.

use super::*;
use crate::Count;
use hpc_timer_data::aggregate::Cost;

fn events(profile: &Profile, region: &str) -> Option<(u128, u128, bool)> {
    let figures = |it: Count| (it.inclusive(), it.exclusive(), it.is_estimate());
    profile.region(region).unwrap().counter("instructions").map(figures)
}

fn row(profile: &Profile, table: &str, region: &str) -> Vec<String> {
    let text = profile.view(&[Kind::Tree, Kind::Flat, Kind::Threads]).ascii(false).to_string();
    let mut lines = text.lines().skip_while(|line| !line.starts_with(table)).skip(1);
    let line = lines.find_map(|line| Some(line.split_once(region)?.1)).unwrap();
    line.split("  ").map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned).collect()
}

#[test]
fn each_region_is_scaled_by_its_own_share_of_the_time() {
    let rig = Rig::counting();
    let mut main = rig.thread("main");
    let outer = enter(&mut main, site("outer"), plain());
    rig.advance(100);
    let inner = enter(&mut main, site("inner"), plain());
    rig.advance_pmu([400, 100, 1000, 500]);
    exit(&mut main, inner);
    exit(&mut main, outer);

    let profile = rig.profile();
    assert_eq!(events(&profile, "inner"), Some((4000, 4000, true)));
    assert_eq!(events(&profile, "outer"), Some((1300 * 500 / 200, 300, true)));
    assert_eq!(row(&profile, "counters, total", "inner"), ["~2.00", "25", "~4,000", "~2,000"]);
    assert!(has_note(&profile, &["took turns", "instructions 33%"]));
}

#[test]
fn scaling_holds_a_week_of_cycles() {
    let rig = Rig::counting();
    let mut main = rig.thread("main");
    let (week_ns, count) = (7 * 86_400 * 1_000_000_000, 999_999_999_999_999);
    let call = enter(&mut main, site("long"), plain());
    rig.advance_pmu([week_ns, week_ns / 3, count, 0]);
    exit(&mut main, call);
    let scaled = 3 * u128::from(count);
    assert_eq!(events(&rig.profile(), "long"), Some((scaled, scaled, true)));
}

#[test]
fn an_event_that_was_never_scheduled_is_no_zero() {
    let rig = Rig::counting();
    let mut main = rig.thread("main");
    rig.call(&mut main, site("seen"), plain(), 100);
    let call = enter(&mut main, site("unseen"), plain());
    rig.advance_pmu([100, 0, 0, 0]);
    exit(&mut main, call);

    let profile = rig.profile();
    assert_eq!(
        (events(&profile, "seen"), events(&profile, "unseen")),
        (Some((300, 300, false)), None)
    );
    assert_eq!(row(&profile, "counters, total", "unseen"), ["–", "–"]);
    assert!(has_note(&profile, &["never scheduled", "cycles, instructions"]));
}

#[test]
fn an_open_region_has_its_counts_up_to_the_last_probe_and_says_so() {
    let rig = Rig::counting();
    let mut main = rig.thread("main");
    enter(&mut main, site("outer"), plain());
    rig.advance(10);
    rig.call(&mut main, site("inner"), plain(), 100);
    rig.advance(1000);

    let profile = rig.profile();
    assert_eq!(events(&profile, "outer"), Some((330, 30, true)));
    assert_eq!(row(&profile, "counters, total", "outer (open)"), ["1.50", "≥330", "≥220"]);
}

#[test]
fn another_threads_reset_leaves_no_earlier_count_behind() {
    let rig = Rig::counting();
    let mut main = rig.thread("main");
    let call = enter(&mut main, site("outer"), plain());
    rig.advance(1000);
    rig.registry.shared.control.reset();
    assert_eq!(events(&rig.profile(), "outer"), None);

    rig.advance(7);
    rig.call(&mut main, site("inner"), plain(), 100);
    exit(&mut main, call);
    let profile = rig.profile();
    assert_eq!(events(&profile, "outer"), Some((300, 0, true)));
    assert_eq!(events(&profile, "inner"), Some((300, 300, false)));
    assert!(has_note(&profile, &["outer was open when another thread reset"]));
}

#[test]
fn derived_figures_set_counts_against_their_own_work() {
    let rig = Rig::counting();
    let (mut main, mut worker) = (rig.thread("main"), rig.thread("worker"));
    let working = Options { work: [Some(800.0), None], ..plain() };
    let launch = enter(&mut main, site("launch"), Options { parallel: true, ..plain() });
    let rows = site("rows");
    rig.call(&mut worker, rows, working, 100);
    rig.call(&mut main, rows, working, 300);
    exit(&mut main, launch);

    let profile = rig.profile();
    assert_eq!(
        row(&profile, "counters, total", "rows (2 threads)"),
        ["1.50", "2.00", "1,200", "800"]
    );
    // Its flops are its workers' too, and its cycles are not.
    assert_eq!(row(&profile, "counters, total", "launch"), ["1.50", "1,200", "800"]);
    assert_eq!(row(&profile, "counters by thread", "on worker"), ["1.50", "300", "200"]);
}

#[test]
fn a_run_without_counters_makes_a_merged_count_a_lower_bound() {
    let [mut profile, other] = [Rig::counting(), Rig::new()].map(|rig| {
        rig.call(&mut rig.thread("main"), site("solve"), plain(), 100);
        rig.profile()
    });
    profile.merge(&other).unwrap();
    assert_eq!(events(&profile, "solve"), Some((300, 300, true)));
    assert_eq!(row(&profile, "counters, self", "solve"), ["1.50", "≥300", "≥200"]);
}

#[test]
fn untimed_calls_count_as_the_representatives_do_and_not_as_the_first_calls() {
    let cost = Cost { whole: 50.0, inside: 0.0 };
    let costs = Costs { plain: cost, general: cost, ..Costs::default() };
    let rig = Rig::counting_under(Some(Budget::new(&costs, 0.02)), costs);
    let (mut main, short) = (rig.thread("main"), site("short"));
    let outer = enter(&mut main, site("outer"), plain());
    for number in 0..100_000 {
        let call = enter(&mut main, short, plain());
        rig.advance(10);
        rig.advance_pmu([0, 0, if number < 500 { 1000 } else { 0 }, 0]);
        exit(&mut main, call);
        rig.advance(1);
    }
    exit(&mut main, outer);

    let profile = rig.profile();
    assert!(profile.region("short").unwrap().is_estimate());
    assert_eq!(events(&profile, "short"), Some((3_500_000, 3_500_000, true)));
    assert_eq!(events(&profile, "outer"), Some((3_800_000, 300_000, true)));
}

#[test]
fn columns_that_do_not_fit_go_below_and_are_not_dropped() {
    let rig = Rig::counting();
    rig.call(&mut rig.thread("main"), site("solve"), plain(), 100);
    let text = rig.profile().tree().width(36).header(false).notes(false).to_string();
    let expected = "counters, total   IPC  instructions\nsolve            1.50           300\n\n\
                    counters, total  cycles\nsolve               200";
    assert!(text.ends_with(expected), "{text}");
}

#[test]
fn a_region_that_counted_only_inside_its_children_takes_their_rate() {
    let rig = Rig::counting();
    let mut main = rig.thread("main");
    let outer = enter(&mut main, site("outer"), plain());
    rig.advance_pmu([300, 0, 0, 0]);
    rig.call(&mut main, site("inner"), plain(), 100);
    rig.call(&mut main, site("instant"), plain(), 0);
    exit(&mut main, outer);

    let profile = rig.profile();
    assert_eq!(events(&profile, "outer"), Some((1200, 900, true)));
    assert!(!has_note(&profile, &["never scheduled"]));
}

#[test]
fn an_untimed_call_that_declares_work_leaves_the_counts_alone() {
    let cost = Cost { whole: 50.0, inside: 0.0 };
    let costs = Costs { plain: cost, general: cost, ..Costs::default() };
    let rig = Rig::counting_under(Some(Budget::new(&costs, 0.02)), costs);
    let (mut main, short) = (rig.thread("main"), site("short"));
    let working = Options { work: [Some(1.0), None], ..plain() };
    (0..3000).for_each(|_| rig.call(&mut main, short, working, 10));
    assert_eq!(events(&rig.profile(), "short"), Some((90_000, 90_000, true)));
}

#[test]
fn the_calibration_reads_one_sites_finished_calls() {
    let rig = Rig::counting();
    let (mut main, [outer, inner]) = (rig.thread("main"), ["outer", "inner"].map(site));
    let call = enter(&mut main, outer, plain());
    rig.advance(1000);
    rig.call(&mut main, inner, plain(), 30);
    assert_eq!([outer, inner].map(|it| main.with(|main| main.is_open(it))), [true, false]);
    exit(&mut main, call);
    rig.call(&mut main, inner, plain(), 70);
    assert_eq!(
        main.with(|it| (it.ticks_of(inner), it.counts_of(inner))),
        (100, vec![100, 100, 300, 200])
    );
}

/// A rig whose events count on one kind of core only.
fn hybrid_rig() -> Rig {
    let pmu: &[AtomicU64; 4] = Box::leak(Box::default());
    let mut plan = Plan::mock(&["instructions", "cycles"], pmu);
    plan.counters.iter_mut().for_each(|it| it.is_on_one_kind_of_core = true);
    let policy = Policy { counters: Some(Box::leak(Box::new(plan))), ..Policy::default() };
    Rig { pmu, ..Rig::with(Limits::default(), policy, Costs::default()) }
}

/// The region `moved` spends three quarters of its time on the uncounted kind of core, and the
/// region `elsewhere` all of it.
fn hybrid_profile() -> Profile {
    let rig = hybrid_rig();
    let mut main = rig.thread("main");
    let outer = enter(&mut main, site("outer"), plain());
    rig.call(&mut main, site("stayed"), plain(), 100);
    for (name, rises) in [("moved", [400, 100, 1000, 500]), ("elsewhere", [400, 0, 0, 0])] {
        let call = enter(&mut main, site(name), plain());
        rig.advance_pmu(rises);
        exit(&mut main, call);
    }
    rig.advance(10);
    exit(&mut main, outer);
    rig.profile()
}

#[test]
fn time_on_another_kind_of_core_is_neither_scaled_up_nor_blamed_on_multiplexing() {
    let profile = hybrid_profile();
    assert_eq!(events(&profile, "stayed"), Some((300, 300, false)));
    assert_eq!(events(&profile, "moved"), Some((1000, 1000, true)));
    assert_eq!(events(&profile, "elsewhere"), None);
    assert_eq!(events(&profile, "outer"), Some((1330, 30, true)));
    assert_eq!(row(&profile, "counters, total", "outer"), ["1.85", "≥1,330", "≥720"]);
    assert!(has_note(&profile, &["lower bounds: instructions, cycles", "kinds of core"]));
    assert!(!has_note(&profile, &["took turns"]) && !has_note(&profile, &["never scheduled"]));
}

#[test]
fn lower_bounds_from_different_stretches_of_time_have_no_ratio() {
    let mut data = hybrid_profile().indexed().data.clone();
    for cycles in data.paths.iter_mut().filter_map(|path| path.counters.get_mut("cycles")) {
        (cycles.enabled_ns, cycles.running_ns) = (50, 50);
    }
    assert_eq!(row(&Profile::from(data), "counters, total", "outer"), ["≥1,330", "≥720"]);
}

/// One call on the processor `cpu`, in which the first counter rose by 300 and the second by 200.
fn recorded_on(cpu: &str, counters: [&str; 2]) -> Profile {
    let pmu: &[AtomicU64; 4] = Box::leak(Box::default());
    let plan = Box::leak(Box::new(Plan::mock(&counters, pmu)));
    let policy = Policy { counters: Some(plan), ..Policy::default() };
    let rig = Rig { pmu, ..Rig::with(Limits::default(), policy, Costs::default()) };
    rig.call(&mut rig.thread("main"), site("solve"), plain(), 100);
    let mut data = rig.profile().indexed().data.clone();
    (data.run.cpu, data.run.counters) = (Some(cpu.to_owned()), counters.map(str::to_owned).into());
    Profile::from(data)
}

#[test]
fn the_tlb_miss_rate_is_titled_by_what_the_recorded_processor_divides_by() {
    let titles = |profile: &Profile| -> Vec<String> {
        let text = profile.flat().to_string();
        let line = text.lines().find_map(|line| line.strip_prefix("counters, self")).unwrap();
        line.split("  ").map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned).collect()
    };
    let [mut amd, intel] = ["AMD EPYC 7763 64-Core Processor", "Intel(R) Xeon(R) Gold 6148"]
        .map(|cpu| recorded_on(cpu, ["dTLB-loads", "dTLB-load-misses"]));
    assert_eq!(titles(&intel), ["dTLB miss %", "dTLB-loads", "dTLB-load-misses"]);
    assert_eq!(titles(&amd), ["L2 dTLB miss %", "dTLB-loads", "dTLB-load-misses"]);
    assert_eq!(row(&amd, "counters, self", "solve"), ["66.7", "300", "200"]);
    assert!(has_note(&amd, &["dTLB-loads counts only the accesses that missed the L1 TLB"]));
    assert!(!has_note(&intel, &["this run's processor"]));

    amd.merge(&intel).unwrap();
    assert_eq!(titles(&amd), ["dTLB-loads", "dTLB-load-misses"]);
    assert!(has_note(&amd, &["there is no dTLB miss %"]));
}

#[test]
fn a_note_says_which_cache_the_portable_events_count() {
    let on = |cpu| recorded_on(cpu, ["cache-references", "cache-misses"]);
    assert!(has_note(&on("AMD EPYC"), &["cache-misses are those of the L2 cache."]));
    assert!(has_note(&on("aarch64"), &["cache-misses are those of the L1 data cache."]));
    assert!(!has_note(&recorded_on("AMD EPYC", ["instructions", "cycles"]), &["processor"]));
}
