//! When a snapshot has a note, and when it has none.

use super::readings::NANOSECONDS;
use super::*;

#[test]
fn a_guard_that_was_dropped_at_once_is_noted_only_if_its_region_was_empty() {
    for (still_open, regions, is_noted) in [
        (false, &[("outer", 10)][..], true),
        (true, &[("outer", 10)], false),
        (false, &[("outer", 50_000)], false),
        (false, &[("outer", 10), ("inner", 1)], false),
    ] {
        let rig = Rig::new();
        let [mut main, mut worker] = ["main", "worker"].map(|name| rig.thread(name));
        let outer = site("outer");
        let call = enter(&mut main, outer, plain());
        assert!(outer.wants_witness());
        outer.witness(still_open);
        assert!(!outer.wants_witness());
        rig.advance(regions[0].1);
        rig.nest(&mut main, &regions[1..]);
        // Another thread's totals of the path knows nothing of the guard.
        let parent = Some(main.context());
        rig.call(&mut worker, site("rows"), Options { parent, ..plain() }, 0);
        exit(&mut main, call);
        assert_eq!(has_note(&rig.profile(), &["outer is always empty"]), is_noted, "{regions:?}");
    }
}

#[test]
fn a_fault_in_many_regions_names_ten_and_counts_the_rest() {
    let rig = Rig::new();
    let (mut main, step) = (rig.thread("main"), site("step"));
    for tag in 0..25 {
        let (tag, work) = (tag.to_string(), [Some(-1.0), None]);
        rig.call(&mut main, step, Options { tag: Some(&tag), work, ..plain() }, 1);
    }
    let profile = rig.profile();
    let notes = profile.indexed().data.notes.iter();
    let named = (0..10).map(|region| (Some(region), Some(1)));
    assert_eq!(
        Vec::from_iter(notes.map(|note| (note.region, note.count))),
        Vec::from_iter(named.chain([(None, Some(15))]))
    );
}

#[test]
fn a_torn_row_on_any_thread_is_noted() {
    let rig = Rig::new();
    let mut main = rig.thread("main");
    rig.call(&mut main, site("step"), plain(), 1);
    for torn in [[false, false], [true, false], [false, true]] {
        let threads = torn
            .map(|torn| hpc_timer_data::aggregate::ThreadReading { torn, ..rig.readings(&main) });
        let profile = rig.profile_of(threads, NANOSECONDS);
        assert_eq!(has_note(&profile, &["stood still"]), torn.contains(&true));
    }
}
