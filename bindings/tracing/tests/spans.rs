use std::time::Duration;
use tracing::info_span;
use tracing_subscriber::prelude::*;

// The timer and the subscriber last for the whole process, so this is one test.
#[test]
fn each_span_is_one_call_however_often_and_wherever_it_is_entered() {
    hpc_timer::Config::new().record(true).report("off").apply().unwrap();
    tracing_subscriber::registry().with(hpc_timer_tracing::layer()).init();
    let pause = Duration::from_millis(5);

    info_span!("solve").in_scope(|| {
        for _ in 0..3 {
            profiling::scope!("step");
            hpc_timer::region!("kernel", {});
        }
        let shared = info_span!("shared");
        shared.in_scope(|| shared.in_scope(|| std::thread::sleep(pause)));
        std::thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| shared.in_scope(|| std::thread::sleep(pause)));
            }
        });
    });
    drop(info_span!("never entered"));

    let profile = hpc_timer::snapshot();
    let calls = |path: &[&str]| profile.path(path).map(|stats| stats.calls());
    assert_eq!(calls(&["solve"]), Some(1));
    assert_eq!(calls(&["solve", "step", "kernel"]), Some(3));
    assert_eq!(calls(&["never entered"]), None);
    let [step, shared] = ["step", "shared"].map(|name| profile.region(name).unwrap());
    assert!(step.calls() == 3 && step.max().is_some());
    assert_eq!((shared.calls(), shared.threads(), shared.max()), (1, 3, None));
    assert!(shared.inclusive() >= 3 * pause.mul_f64(0.95), "{}", profile.tree());
    assert!(profile.flat_rows().iter().all(|row| row.file().ends_with("spans.rs")));
}
