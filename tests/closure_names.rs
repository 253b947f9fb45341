//! Keys hold no segment that the compiler made up, and older files, whose keys do, line up.

#![cfg(feature = "timing")]

mod support;

use hpc_timer::{Profile, region, snapshot, timed};
use hpc_timer_data::trace::block::{HEAD_BYTES, Head};
use hpc_timer_data::trace::status;
use serde_json::{Value, json};
use std::path::Path;
use support::{isolated, isolated_with, load_text, paths, spin, succeed, tool};

fn keys(profile: &Profile) -> Vec<String> {
    let mut keys: Vec<String> =
        profile.flat_rows().iter().map(|row| row.key().to_owned()).collect();
    keys.sort();
    keys
}

fn outer() {
    let run = || {
        struct Local;
        #[timed]
        impl Default for Local {
            fn default() -> Self {
                Self
            }
        }
        #[timed]
        fn helper() -> Local {
            Default::default()
        }
        region!("given::{{closure}}", { helper() });
    };
    run();
}

#[test]
fn a_closure_adds_nothing_to_a_key() {
    isolated(|| {
        outer();
        let of_method = "<closure_names::outer::Local as core::default::Default>::default";
        let expected = [of_method, "closure_names::outer::helper", "given::{{closure}}"];
        assert_eq!(keys(&snapshot()), expected);
        let by_old_key = snapshot().region("closure_names::outer::{{closure}}::helper");
        assert_eq!(by_old_key.map(|stats| stats.calls()), Some(1));
    });
}

#[test]
fn a_filter_takes_the_old_key_and_the_new() {
    let filter = "closure_names::outer::{{closure}}::helper,<closure_names::outer::Local as *";
    isolated_with(&[("HPC_TIMER_FILTER", filter)], || {
        outer();
        assert_eq!(paths(&snapshot()), ["helper 1", "helper/Local::default 1"]);
    });
}

/// A path of the same length as its old key, so that one can replace the other inside a trace.
const STAND_IN: &str = "closure_names::___closure_::twin";
const OLD_KEY: &str = "closure_names::{{closure}}::twin";
const JOINED: [&str; 5] = ["twin 3", "twin/leaf 3", "twin/twin 1", "twin/twin/leaf 1", "twin[1] 1"];

mod ___closure_ {
    #[hpc_timer::timed]
    pub fn twin() {
        super::leaf();
    }
}

#[timed]
fn twin(calls_the_other: bool) {
    leaf();
    if calls_the_other {
        ___closure_::twin();
    }
}

#[timed]
fn leaf() {
    spin(200);
}

/// The two functions run side by side, and one inside the other.
fn run_twins() {
    twin(false);
    twin(true);
    ___closure_::twin();
    region!("closure_names::twin", tag = 1, {});
}

/// `apart` has the two functions under different keys, and `joined` is the same run with one key.
fn assert_nothing_is_lost(apart: &Profile, joined: &Profile) {
    assert_eq!(
        keys(joined),
        ["closure_names::leaf", "closure_names::twin", "closure_names::twin[1]"]
    );
    let mut tree: Vec<String> =
        paths(joined).iter().map(|path| path.replace("closure_names::", "")).collect();
    tree.sort();
    assert_eq!(tree, JOINED);

    let nanoseconds = |profile: &Profile, time: fn(&hpc_timer::Row) -> Option<u128>| -> [u128; 2] {
        [profile.tree_rows(), profile.flat_rows()].map(|rows| rows.iter().filter_map(time).sum())
    };
    let exclusive = |row: &hpc_timer::Row| Some(row.stats().exclusive().as_nanos());
    assert_eq!(nanoseconds(joined, exclusive), nanoseconds(apart, exclusive));
    let roots = apart.tree_rows().into_iter().filter(|row| row.depth() == 0);
    let whole_run = roots.map(|row| row.stats().inclusive()).sum();
    let twins = joined.region("closure_names::twin").unwrap();
    assert_eq!((twins.calls(), twins.inclusive()), (5, whole_run));
}

fn saved(profile: &Profile) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    profile.save(&file).unwrap();
    std::fs::read_to_string(file).unwrap()
}

#[test]
fn functions_of_an_old_profile_that_now_share_a_key_become_one_region() {
    isolated(|| {
        run_twins();
        let apart = snapshot();
        let mut joined = load_text(saved(&apart).replace(STAND_IN, OLD_KEY)).unwrap();
        assert_nothing_is_lost(&apart, &joined);
        assert_eq!(paths(&load_text(saved(&joined)).unwrap()), paths(&joined));

        hpc_timer::reset();
        twin(false);
        joined.merge(&snapshot()).unwrap();
        assert_eq!(joined.path(&["closure_names::twin", "leaf"]).unwrap().calls(), 4);
    });
}

#[test]
fn notes_idle_functions_and_spreads_over_ranks_follow_the_new_keys() {
    isolated(|| {
        run_twins();
        let text = saved(&snapshot()).replace(STAND_IN, OLD_KEY);
        let mut old: Value = serde_json::from_str(&text).unwrap();
        let regions = old["regions"].as_array_mut().unwrap();
        let place = regions.iter().position(|it| it["name"] == OLD_KEY).unwrap();
        let idle = |name: &str| json!({"name": name, "function": true, "file": "", "line": 1});
        let spread = |times: u64| {
            json!({"ranks": 2, "sum_ns": 30 * times, "min_ns": 10 * times, "min_rank": 0,
                   "max_ns": 20 * times, "max_rank": 1, "slowest_ns": 20 * times})
        };
        (regions[0]["over_ranks"], regions[place]["over_ranks"]) = (spread(1), spread(2));
        old["notes"] = json!([{"region": place, "text": "doubtful"}]);
        old["never_ran"] =
            json!([idle("closure_names::{{closure}}::leaf"), idle("a::{{closure}}::idle")]);

        let new = saved(&load_text(old.to_string()).unwrap());
        let new: Value = serde_json::from_str(&new).unwrap();
        assert_eq!(new["regions"][0]["over_ranks"], spread(3));
        assert_eq!([&new["notes"][0]["region"], &new["notes"][1]["region"]], [0, 0]);
        assert!(new["notes"][1]["text"].as_str().unwrap().ends_with("is an estimate"));
        assert_eq!(new["never_ran"].as_array().unwrap().len(), 1);
        assert_eq!(new["never_ran"][0]["name"], "a::idle");
    });
}

/// Replaces the stand-in in each block of a trace, and mends the block's checksums.
fn put_old_key_into(trace: &Path) {
    let mut bytes = std::fs::read(trace).unwrap();
    let mut blocks = &mut bytes[status::BYTES..];
    while let Some((head, rest)) = blocks.split_at_mut_checked(HEAD_BYTES) {
        let [kind, thread, sequence, sizes] =
            [1, 2, 3, 4].map(|at| u64::from_le_bytes(head.as_chunks().0[at]));
        let payload;
        (payload, blocks) = rest.split_at_mut(sizes as u32 as usize);
        if let Some(at) = payload.windows(STAND_IN.len()).position(|it| it == STAND_IN.as_bytes()) {
            payload[at..][..OLD_KEY.len()].copy_from_slice(OLD_KEY.as_bytes());
            head.copy_from_slice(&Head { kind, thread, sequence, events: 0 }.to_bytes(payload));
        }
    }
    std::fs::write(trace, bytes).unwrap();
}

#[test]
fn functions_of_an_old_trace_that_now_share_a_key_become_one_region() {
    let folder = tempfile::tempdir().unwrap();
    let [traces, profile] = ["traces", "profile.json"].map(|name| folder.path().join(name));
    let settings = [
        ("HPC_TIMER_TRACE", traces.to_str().unwrap()),
        ("HPC_TIMER_OUT", profile.to_str().unwrap()),
    ];
    isolated_with(&settings, || {
        run_twins();
        hpc_timer::finish();
    });
    // The child process comes here too, and has done its part.
    if std::env::var_os("ISOLATED_TEST").is_some() {
        return;
    }
    std::fs::read_dir(&traces).unwrap().for_each(|file| put_old_key_into(&file.unwrap().path()));
    let old_profile = std::fs::read_to_string(&profile).unwrap().replace(STAND_IN, OLD_KEY);
    std::fs::write(&profile, old_profile).unwrap();

    let run = |arguments: &str| succeed(tool().args(arguments.split(' ')).current_dir(&folder)).0;
    let timeline = run("export traces -f chrome -o -");
    assert!(
        timeline.contains("twin") && !timeline.contains("_closure_") && !timeline.contains("{{")
    );
    // The test above holds the profile to the right figures, and the trace must give the same.
    let flat = |input: &str| {
        let report = run(&format!("report {input} --view flat")).replace("closure_names::", "");
        let row = report.lines().find(|line| line.starts_with("twin ")).unwrap();
        row.split_whitespace().take(8).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(flat("traces"), flat("profile.json"));
    let stacks = |input: &str| {
        let folded = run(&format!("export {input} -f folded -o -"));
        let stack = |line: &str| line.rsplit_once(' ').unwrap().0.replace("closure_names::", "");
        let mut stacks: Vec<String> = folded.lines().map(stack).collect();
        stacks.sort();
        stacks
    };
    assert_eq!(stacks("traces"), ["twin", "twin;leaf", "twin;twin", "twin;twin;leaf", "twin[1]"]);
}
