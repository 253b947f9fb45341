//! How samples share out a region's self time.

use super::{Profile, data, path};
use crate::profile::data::{Hit, Module, Samples, Sampling};
use crate::profile::samples::Detail;
use crate::view::Kind;

const MS: u64 = 1_000_000;

/// Each region runs for 100 ms, in the given number of calls, and gets the given samples of 1 ms.
fn kernel_ms_and_largest_error(regions: [(u64, u64); 2]) -> [(f64, f64); 2] {
    let paths = regions.iter().enumerate().map(|(at, &(calls, samples))| {
        let mut path = path(None, at, &vec![100 * MS / calls; calls as usize]);
        path.samples = Some(Box::new(Samples {
            covered_ns: path.exclusive_ns,
            watched_ns: path.exclusive_ns,
            hits: vec![Hit(None, samples, samples * MS)],
            ..Samples::default()
        }));
        path
    });
    let mut data = data(&["a", "b"], paths.collect());
    data.sampling = Some(Sampling { rate_hz: 1000, ..Sampling::default() });
    let profile = Profile::new(data);
    [0, 1].map(|at| {
        let inside = profile.indexed().sampled().unwrap().inside(&[at], Detail::Functions);
        assert_eq!(inside.nanoseconds.round(), 1e8);
        let kernel = inside.parts.iter().find(|it| it.name == "(in the kernel)");
        let error = inside.parts.iter().filter_map(|it| it.error_ns).fold(0.0, f64::max);
        (kernel.map_or(0.0, |it| it.nanoseconds / 1e6), (error / 1e6).round())
    })
}

#[test]
fn a_shortfall_of_samples_is_the_kernels_only_if_chance_does_not_explain_it() {
    // Of 100 samples that are due in short calls, 20 can be missing by chance, and the error says so.
    assert_eq!(kernel_ms_and_largest_error([(1000, 85), (1, 60)]), [(0.0, 20.0), (40.0, 9.0)]);
    assert_eq!(kernel_ms_and_largest_error([(1, 85), (1000, 60)]).map(|it| it.0), [15.0, 40.0]);
    // What one region lacks the other has, so no time is left for the kernel.
    assert_eq!(kernel_ms_and_largest_error([(1000, 70), (1000, 130)]), [(0.0, 3.0); 2]);
}

#[test]
fn the_short_report_names_a_function_unless_most_of_the_time_is_in_none() {
    for (preempted, expected) in
        [(40, "a: (in one) 35.0"), (60, "a: (waiting for a processor) 60.0")]
    {
        let hit = |module: usize, samples: u64| Hit(Some((module, 0)), samples, samples * MS);
        let mut path = path(None, 0, &[100 * MS]);
        path.samples = Some(Box::new(Samples {
            covered_ns: path.exclusive_ns,
            watched_ns: path.exclusive_ns,
            preempted_ns: (preempted * MS).into(),
            hits: vec![hit(0, 75 - preempted), hit(1, 25)],
            ..Samples::default()
        }));
        let module = |file: &str| Module { file: file.into(), ..Module::default() };
        let modules = vec![module("one"), module("other")];
        let mut data = data(&["a"], vec![path]);
        data.run.wall_ns = (100 * MS).into();
        data.sampling =
            Some(Sampling { rate_hz: 1000, is_resolved: true, modules, ..Sampling::default() });
        let report = Profile::new(data).view(&Kind::USUAL).to_string();
        assert!(
            report.split_whitespace().collect::<Vec<_>>().join(" ").contains(expected),
            "{report}"
        );
    }
}
