//! Merging many profiles, as the ranks of one job and as repeats.

use crate::support::{Folder, MS, ProfileJson, run as made_up};
use crate::{Cost, cost};
use serde_json::Value;

pub const PATHS: usize = 200;
/// Those of a region with some thousands of calls.
const BUCKETS: u64 = 30;

/// Ten phases of 19 steps each.
pub fn template() -> ProfileJson {
    let name = |at: usize| match at % 20 {
        0 => (format!("phase {}", at / 20), 100 * MS),
        step => (format!("phase {}|step {at}", at / 20), step as u64 * MS / 2),
    };
    let names: Vec<(String, u64)> = (0..PATHS).map(name).collect();
    made_up(&names.iter().map(|(name, time)| (name.as_str(), BUCKETS, *time)).collect::<Vec<_>>())
}

/// The template, with histograms of its own.
pub fn varied(template: &ProfileJson, random: &mut fastrand::Rng) -> ProfileJson {
    (0..PATHS).fold(template.clone(), |run, at| {
        let first: u64 = random.u64(10_000..20_000);
        let buckets: Value =
            (0..BUCKETS).map(|it| Value::from([first + it * it * 40, 1])).collect();
        run.set(&format!("/paths/{at}/outermost/durations/histogram"), buckets)
    })
}

pub fn run() {
    let (template, mut random) = (template(), fastrand::Rng::with_seed(1));
    for kind in ["ranks", "repeats"] {
        println!("Merging profiles of {PATHS} paths, as {kind}");
        let mut first: Option<f64> = None;
        for count in [1000_u32, 10_000] {
            let folder = Folder::new();
            for number in 0..count {
                let run: ProfileJson = varied(&template, &mut random).set("/run/user_ns", number);
                let run: ProfileJson =
                    if kind == "ranks" { run.rank("job", number, count) } else { run };
                folder.save(&format!("all/{number}.json"), run);
            }
            let Cost { seconds, megabytes } = cost(folder.command("merge all -o sum.json"));
            let calls: Option<u64> = folder.load("sum.json").region("step 1").map(|it| it.calls());
            assert_eq!(calls, Some(BUCKETS * u64::from(count)));
            let each: f64 = seconds / f64::from(count);
            let growth: f64 = each / *first.get_or_insert(each);
            println!(
                "  {count:>6}: {seconds:>5.1} s, {megabytes:>4.0} MB, {growth:.2}x the time for each of the first"
            );
        }
    }
}
