//! Which threads a profile has, and under what names.

use super::*;
use hpc_timer_data::profile::data::Section;

#[test]
fn live_threads_never_share_a_name_and_idle_ones_have_no_row() {
    let (rig, step) = (Rig::new(), site("step"));
    let start = |name: Option<&str>, is_main: bool| {
        let mut thread = Thread::new(rig.registry.start_thread(name, is_main).unwrap());
        rig.call(&mut thread, step, plain(), 1);
        thread
    };
    let _main = start(Some("renamed"), true);
    let first = start(Some("pool"), false);
    let _others = [start(Some("pool"), false), start(None, false), rig.thread("idle")];
    rig.end(rig.thread("idle and ended"));
    rig.end(first);
    let _successor = start(Some("pool"), false);

    let threads = rig.registry.snapshot(None).unwrap().0.threads;
    assert_eq!(
        Vec::from_iter(threads.iter().map(|it| (it.number.unwrap(), it.name.as_str()))),
        [(0, "main"), (1, "pool"), (2, "pool #2"), (3, "thread 3"), (6, "pool")]
    );
}

#[test]
fn a_spawned_thread_is_the_main_one_only_if_it_is_alone() {
    use Section::{Main, OverLimit, Unattached};
    for (names, expected) in [
        (&["a"][..], &[Main, Main, OverLimit][..]),
        (&["a", "b"], &[Unattached, Unattached, OverLimit]),
        (&["a", "main"], &[Unattached, Unattached, OverLimit, Main, Main]),
    ] {
        let rig = Rig::with_limits(Limits { depth: 2, ..Limits::default() });
        for name in names {
            let mut thread = rig.thread(name);
            rig.nest(&mut thread, &[("outer", 1), ("inner", 1), ("too deep", 1)]);
            rig.end(thread);
        }
        let paths = rig.registry.snapshot(None).unwrap().0.paths;
        assert_eq!(Vec::from_iter(paths.iter().map(|path| path.section)), expected, "{names:?}");
    }
}
