//! Asks a profile all that a program or the command can.

use fastrand::Rng;
use hpc_timer_data::view::Kind;
use hpc_timer_data::view::figures::Figures;
use hpc_timer_data::{Order, Profile, Row, Stats, View};
use std::hint::black_box;

const KINDS: [Kind; 10] = [
    Kind::Functions,
    Kind::Lines,
    Kind::Short,
    Kind::Summary,
    Kind::Tree,
    Kind::Flat,
    Kind::Callers,
    Kind::Threads,
    Kind::Ranks,
    Kind::History,
];
const ORDERS: [Order; 5] =
    [Order::Inclusive, Order::Exclusive, Order::Calls, Order::Mean, Order::Name];

/// Every view, under options chosen at random, and the figures of every row.
pub fn show(profile: &Profile, random: &mut Rng) {
    let rows: Vec<Row> = [profile.tree_rows(), profile.flat_rows()].concat();
    let mut view: View = profile
        .view(&KINDS)
        .threshold([0.0, 0.1, 30.0][random.usize(..3)])
        .depth([1, 3, usize::MAX, usize::MAX][random.usize(..4)])
        .width([0, 40, 100, 1000][random.usize(..4)])
        .color(random.bool())
        .ascii(random.bool())
        .without_overhead(random.bool());
    if let Some(&order) = ORDERS.get(random.usize(..10)) {
        view = view.sort_by(order);
    }
    if let Some(row) = random.choice(&rows) {
        profile.region(row.name()).iter().chain(&profile.path(&[row.name()])).for_each(check);
        if random.u8(..4) == 0 {
            view = view.focus(row.name());
        }
        black_box(Figures::new(profile.indexed()).of(row.stats(), None));
    }
    let is_in = |text: &[u8], word: &str| String::from_utf8_lossy(text).contains(word);
    let text: String = view.to_string();
    for word in ["NaN", "inf"] {
        assert!(!text.contains(word) || is_in(&json(profile), word), "{text}");
    }
    rows.iter().map(Row::stats).for_each(check);
}

fn check(stats: &Stats) {
    assert!(stats.outermost_calls() <= stats.calls());
    assert!(stats.history().len() <= 64 && stats.trend().is_none_or(f64::is_finite));
    assert!(stats.min() <= stats.max());
    assert!(stats.efficiency().is_none_or(|it| (0.0..=1.0).contains(&it)));
    assert!([stats.flop_rate(), stats.byte_rate()].into_iter().flatten().all(|it| it >= 0.0));
    black_box((
        stats.inclusive(),
        stats.mean(),
        stats.std_dev(),
        stats.error_bound(),
        stats.overhead(),
    ));
}

/// What was read must be saved as it is.
pub fn save_and_load(profile: &Profile) {
    assert!(
        Profile::from(hpc_timer_data::profile::file::parse(&json(profile)).unwrap()) == *profile
    );
}

pub fn json(profile: &Profile) -> Vec<u8> {
    let mut text: Vec<u8> = Vec::new();
    hpc_timer_data::profile::file::write(&profile.indexed().data, &mut text).unwrap();
    text
}
