//! Loads a profile, shows it, and merges it with itself.

#![no_main]

use fastrand::Rng;
use hpc_timer_data::Profile;
use hpc_timer_data::profile::data::Data;
use hpc_timer_fuzz::{choices, mutate, views, with_file};
use libfuzzer_sys::{fuzz_mutator, fuzz_target};

fuzz_target!(|input: &[u8]| {
    let Ok(profile) = with_file(input, |file| Profile::load(file)) else { return };
    let random: &mut Rng = &mut choices(input);
    views::show(&profile, random);
    views::save_and_load(&profile);
    views::show(&profile.since(&profile), random);

    // Steps that meet share their open calls, and so have fewer than twice as many.
    let mut twice: Profile = profile.clone();
    if profile.indexed().data.run.steps.is_empty() && twice.merge(&profile).is_ok() {
        assert_eq!(calls(&twice), 2 * calls(&profile));
        views::show(&twice, random);
        // A sum may pass the bounds on a file's numbers, but must not contradict itself.
        if let Err(cause) = hpc_timer_data::profile::file::parse(&views::json(&twice)) {
            assert!(cause.to_string().contains("absurdly"), "{cause}");
        }
    }
});

fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let random: &mut Rng = &mut Rng::with_seed(seed.into());
    mutate::in_place(buffer, [size, max_size], |text| match random.u8(..16) {
        0..2 => mutate::bytes(text),
        2..5 => shrink(text, random),
        _ => mutate::json(text, random),
    })
});

fn calls(profile: &Profile) -> u128 {
    profile.indexed().data.paths.iter().map(|path| u128::from(path.calls())).sum()
}

/// Keeps a few paths in a row, since the time of a run goes with their number.
fn shrink(text: &mut Vec<u8>, random: &mut Rng) {
    let Ok(profile) = hpc_timer_data::profile::file::parse(text).map(Profile::from) else {
        return mutate::bytes(text);
    };
    let mut data: Data = profile.indexed().data.clone();
    let first: usize = random.usize(..data.paths.len().max(1));
    let end: usize = data.paths.len().min(first + random.usize(1..6));
    let place = |path: usize| (first..end).contains(&path).then(|| path - first);
    data.paths = data.paths[first..end].to_vec();
    for path in &mut data.paths {
        path.parent = path.parent.and_then(place);
        path.folded_callers.iter_mut().for_each(|it| it.path = place(it.path).unwrap_or(0));
    }
    let mut used: Vec<usize> = data.paths.iter().map(|path| path.region).collect();
    used.sort();
    used.dedup();
    let place = |region: usize| used.binary_search(&region).ok();
    data.paths.iter_mut().for_each(|path| path.region = place(path.region).unwrap());
    data.notes.iter_mut().for_each(|note| note.region = note.region.and_then(place));
    data.regions = used.iter().map(|&region| data.regions[region].clone()).collect();
    *text = views::json(&hpc_timer_data::Profile::from(data));
}
