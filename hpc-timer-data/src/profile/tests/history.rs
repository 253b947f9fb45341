//! Histories of many processes, and from damaged files.

use super::*;
use crate::profile::history::{FirstCall, History};
use crate::profile::validate;

/// A first call of 50 ns, and then two calls of 10 ns in each of these slices.
fn run(width_ns: f64, indexes: impl Iterator<Item = u64>) -> Data {
    let slices: Vec<(u64, u64, u64)> = indexes.map(|index| (index, 2, 20)).collect();
    let times: Vec<u64> = [50].into_iter().chain(vec![10; 2 * slices.len()]).collect();
    let mut path = path(None, 0, &times);
    let first = Some(FirstCall { start_ns: 0, calls: 1, sum_ns: 50 });
    path.outermost.history = Some(History { first, width_ns, slices });
    data(&["a"], vec![path])
}

fn history(data: &Data) -> &History {
    data.paths[0].outermost.history.as_ref().unwrap()
}

#[test]
fn many_processes_add_up_in_any_order_and_take_no_more_room_than_one() {
    let mut random = fastrand::Rng::with_seed(4);
    let mut process = |_| {
        let width_ns = 20_000.0 * (1.0 + 1e-4 * random.f64()) * f64::from(1 << random.u8(..4));
        let start = random.u64(..500);
        run(width_ns, start..start + 63)
    };
    let mut runs: Vec<Data> = (0..200).map(&mut process).collect();
    let sum = merged(runs.clone());
    random.shuffle(&mut runs);
    assert_eq!(history(&sum), history(&merged(runs.chunks(7).map(|part| merged(part.to_vec())))));
    assert_eq!(history(&sum).first, Some(FirstCall { start_ns: 0, calls: 200, sum_ns: 10_000 }));
    assert_eq!((history(&sum).calls(), validate::check(&sum)), (200 * 127, Ok(())));
}

#[test]
fn slices_from_a_clock_of_another_rate_go_where_their_middles_fall() {
    let sum = merged([run(3000.0, 0..2), run(2000.0, 0..4)]);
    assert_eq!(history(&sum).slices, [(0, 4, 40), (1, 6, 60), (2, 2, 20)]);
}

#[test]
fn a_history_that_contradicts_itself_is_refused() {
    type Damage = fn(&mut History);
    let damages: [(Damage, &str); 8] = [
        (|it| it.width_ns = 0.0, "absurdly fine"),
        (|it| it.width_ns = 1e300, "absurdly long"),
        (|it| it.slices.swap(0, 1), "out of order"),
        (|it| it.slices[1].0 = 0, "out of order"),
        (|it| it.slices[2].0 = 63, "too many slices"),
        (|it| it.slices[1].1 = 0, "no call"),
        (|it| it.first.as_mut().unwrap().calls = 0, "no call"),
        (|it| it.slices[1].1 = u64::MAX, "more calls"),
    ];
    for (damage, cause) in damages {
        let mut data = run(1000.0, 0..3);
        damage(data.paths[0].outermost.history.as_mut().unwrap());
        let error: String = validate::check(&data).unwrap_err();
        assert!(error.starts_with("path 0: its history") && error.contains(cause), "{error}");
    }
}

#[test]
fn an_older_profile_has_no_first_call_history_or_trend() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/profile-v1.json");
    let profile = Profile::load(file).unwrap();
    let stats = profile.flat_rows()[0].stats().clone();
    assert_eq!((stats.first(), stats.history(), stats.trend()), (None, vec![], None));
    assert!(
        profile.since(&profile).flat_rows().iter().all(|row| row.stats().inclusive().is_zero())
    );
}
