//! Gives one value to every setting, and uses what is accepted.
//!
//! An input's first line is the value. The rest is a region's name, for the filter's globs.

#![no_main]

use hpc_timer::fuzzing;
use libfuzzer_sys::fuzz_target;
use std::ffi::OsStr;
use std::hint::black_box;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

fuzz_target!(|input: &[u8]| {
    let mut lines = input.splitn(2, |&byte| byte == b'\n');
    let [value, name] = [(); 2].map(|()| OsStr::from_bytes(lines.next().unwrap_or_default()));
    let (accepted, name) = (fuzzing::give_to_every_setting(value), name.to_string_lossy());

    assert!(accepted.interval.is_none_or(|it| it >= Duration::from_millis(1)));
    assert!(accepted.budget_percent.is_none_or(|it| it > 0.0 && it <= 100.0));
    assert!(accepted.trace_buffer.is_none_or(|it| (4_000..=1 << 30).contains(&it)));
    // It resolves the names, and opens nothing.
    black_box(hpc_timer_counters::Plan::slots_for(&accepted.counters));

    // A profile holds the filter in this form, which must mean the same.
    let filter: String = accepted.patterns.join(",");
    assert_eq!(fuzzing::give_to_every_setting(filter.as_ref()).patterns, accepted.patterns);
    black_box(hpc_timer_data::profile::names::short_forms(&name));
    for glob in &accepted.patterns {
        let [symbols, letters] = [glob, &*name].map(|text| Vec::from_iter(text.chars()));
        assert_eq!(fuzzing::glob_matches(glob, &name), matches(&symbols, &letters));
    }
});

/// By backtracking to the last `*`, which is not how the library does it.
fn matches(glob: &[char], name: &[char]) -> bool {
    let (mut symbol, mut letter, mut retry) = (0, 0, None);
    while letter < name.len() {
        (symbol, letter, retry) = match (glob.get(symbol), retry) {
            (Some('*'), _) => (symbol + 1, letter, Some((symbol + 1, letter + 1))),
            (Some(&it), _) if it == '?' || it == name[letter] => (symbol + 1, letter + 1, retry),
            (_, Some((symbol, letter))) => (symbol, letter, Some((symbol, letter + 1))),
            (_, None) => return false,
        };
    }
    glob[symbol..].iter().all(|&it| it == '*')
}
