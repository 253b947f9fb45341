//! Profile files: the released formats, damaged files, and merging.

#![cfg(feature = "timing")]

mod support;

use hpc_timer::Profile;
use serde_json::{Value, json};
use std::time::Duration;
use support::{edited_fixture, fixture, has_note, load_text, paths};

/// This file is never to be changed or regenerated: it stands for all that users have saved.
#[test]
fn version_1_opens_whole() {
    let profile = Profile::load(fixture()).unwrap();
    let json: Value = serde_json::from_slice(&std::fs::read(fixture()).unwrap()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("copy.json");
    profile.save(&copy).unwrap();
    assert_contains(&serde_json::from_slice(&std::fs::read(&copy).unwrap()).unwrap(), &json);
    assert_eq!(Profile::load(&copy).unwrap(), profile);

    let relax = profile.path(&["main", "solve", "Grid::relax"]).unwrap();
    assert_eq!((relax.calls(), relax.flops(), relax.bytes()), (20, Some(4e7), Some(1.6e8)));
    assert!(
        relax.quantile(0.5).unwrap().abs_diff(Duration::from_micros(590))
            < Duration::from_micros(24)
    );
    assert_eq!((relax.quantile(0.0), relax.quantile(1.0)), (relax.min(), relax.max()));
    assert_eq!([-0.1, 1.1, f64::NAN].map(|quantile| relax.quantile(quantile)), [None; 3]);
    assert_eq!(profile.region("elements").unwrap().threads(), 260);
    assert_eq!(profile.region("say \"hi\";\n数").unwrap().calls(), 1);
    assert_eq!(profile.metadata("size"), Some("64"));
    assert!(has_note(&profile, &["forgotten", "1 time"]));
}

/// Later releases may add fields, but must keep every value.
fn assert_contains(found: &Value, expected: &Value) {
    match (found, expected) {
        (Value::Object(found), Value::Object(expected)) => {
            expected.iter().for_each(|(key, value)| assert_contains(&found[key], value));
        }
        (Value::Array(found), Value::Array(expected)) if found.len() == expected.len() => {
            found
                .iter()
                .zip(expected)
                .for_each(|(found, expected)| assert_contains(found, expected));
        }
        _ => assert_eq!(found, expected),
    }
}

#[test]
fn every_field_is_documented() {
    fn check(value: &Value) {
        value.as_array().into_iter().flatten().for_each(check);
        for (key, value) in value.as_object().into_iter().flatten() {
            assert!(include_str!("../docs/file-format.md").contains(&format!("`{key}`")), "{key}");
            if key != "metadata" {
                check(value);
            }
        }
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    Profile::load(fixture()).unwrap().save(&file).unwrap();
    check(&serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap());
}

#[test]
fn layout_and_unknown_fields_do_not_matter() {
    let text = std::fs::read_to_string(fixture()).unwrap();
    let edited = text.replace("\"section\":", "\r\n  \"later\": [{}],\r\n  \"section\" : ");
    assert_eq!(load_text(format!("\u{feff} {edited}")).unwrap(), Profile::load(fixture()).unwrap());
}

#[test]
fn a_bad_file_gives_its_name_and_the_cause() {
    let text = std::fs::read_to_string(fixture()).unwrap();
    for (text, cause) in [
        ("", "empty"),
        (&text[..10], "truncated"),
        (&text[..text.len() - 2], "truncated"),
        ("\x7fELF", "not an hpc-timer profile"),
        ("[1, 2]", "not an hpc-timer profile"),
        (r#"{"traceEvents": []}"#, "not an hpc-timer profile"),
        (r#"{"format": "hpc-timer-profile", "version": 2, "paths": 7}"#, "version 2 is newer"),
        (r#"{"format": "hpc-timer-profile"}"#, "version"),
        (r#"{"format": "hpc-timer-profile", "version": 1}"#, "missing field `run`"),
    ] {
        let error = load_text(text).unwrap_err().to_string();
        assert!(error.contains("given.json") && error.contains(cause), "{error}");
    }
    let error = Profile::load("absent.json").unwrap_err().to_string();
    assert!(error.contains("absent.json") && error.contains("No such file"), "{error}");
}

#[test]
fn a_file_that_contradicts_itself_is_refused() {
    for (pointer, value, cause) in [
        ("/paths/0/parent", json!(2), "path 0: its parent"),
        ("/paths/2/region", json!(99), "region is out of range"),
        ("/paths/2/threads/0/thread", json!(999), "thread is out of range"),
        ("/paths/2/outermost/count", json!(1), "more open, untimed or finished calls"),
        ("/paths/2/outermost/durations/count", json!(0), "durations of no call"),
        ("/paths/2/outermost/durations/max_ns", json!(0), "shortest call"),
        ("/paths/2/outermost/flops/amount", json!(-1), "finite number"),
        ("/notes/0/region", json!(99), "note 0"),
    ] {
        let error = edited_fixture(|json| *json.pointer_mut(pointer).unwrap() = value)
            .unwrap_err()
            .to_string();
        assert!(error.contains("damaged") && error.contains(cause), "{error}");
    }
}

#[test]
fn no_number_in_a_file_can_cause_a_panic() {
    fn numbers(value: &Value, pointer: String, found: &mut Vec<String>) {
        match value {
            Value::Number(_) => found.push(pointer),
            Value::Array(items) => {
                let ends = (0..items.len()).filter(|&at| {
                    at < 2 || at + 1 == items.len() || pointer == "/paths" && at < 10
                });
                ends.for_each(|at| numbers(&items[at], format!("{pointer}/{at}"), found));
            }
            Value::Object(fields) => {
                fields.iter().for_each(|(key, it)| numbers(it, format!("{pointer}/{key}"), found))
            }
            _ => {}
        }
    }
    let mut json: Value = serde_json::from_slice(&std::fs::read(fixture()).unwrap()).unwrap();
    // Of the 260 threads' rows, the group's is enough.
    for path in json["paths"].as_array_mut().unwrap() {
        let shares = path["threads"].as_array_mut().unwrap();
        shares.drain(..shares.len().saturating_sub(2));
    }
    let (mut pointers, mut loaded) = (Vec::new(), 0);
    numbers(&json, String::new(), &mut pointers);
    for (pointer, extreme) in pointers.iter().flat_map(|it| [(it, 0), (it, u64::MAX - 1)]) {
        let original = std::mem::replace(json.pointer_mut(pointer).unwrap(), extreme.into());
        if let Ok(mut profile) = load_text(json.to_string()) {
            let _ = profile.merge(&profile.clone());
            let views = [profile.tree(), profile.flat(), profile.callers(), profile.threads()];
            assert!(views.iter().all(|view| !view.to_string().contains("NaN")), "{pointer}");
            loaded += 1;
        }
        *json.pointer_mut(pointer).unwrap() = original;
    }
    assert!(loaded > 200);
}

#[test]
fn sums_beyond_64_bits_and_counters_are_kept() {
    let text = std::fs::read_to_string(fixture()).unwrap();
    let counter =
        r#""counters":{"cycles":{"inclusive":43200000000000000000,"exclusive":7,"estimate":true}}"#;
    let mut profile = load_text(text.replacen(r#""counters":{}"#, counter, 1).replacen(
        r#""inclusive_ns":"#,
        r#""inclusive_ns":43200000000000000000,"was":"#,
        1,
    ))
    .unwrap();
    profile.merge(&profile.clone()).unwrap();
    let main = profile.region("main").unwrap();
    assert_eq!(main.inclusive(), Duration::from_secs(2 * 500_000 * 86_400));
    let cycles = main.counter("cycles").unwrap();
    assert_eq!(
        (cycles.inclusive(), cycles.exclusive(), cycles.is_estimate()),
        (86_400_000_000_000_000_000, 14, true)
    );
    assert_eq!(main.counter("instructions"), None);
}

#[test]
fn merging_a_repeat_doubles_the_sums_and_keeps_the_shape() {
    let once = Profile::load(fixture()).unwrap();
    let mut twice = Profile::default();
    (0..2).for_each(|_| twice.merge(&once).unwrap());
    twice.merge(&Profile::default()).unwrap();
    for (once, twice) in once.tree_rows().iter().zip(twice.tree_rows()) {
        assert_eq!((once.key(), once.depth()), (twice.key(), twice.depth()));
        let (once, twice) = (once.stats(), twice.stats());
        assert_eq!((2 * once.calls(), 2 * once.inclusive()), (twice.calls(), twice.inclusive()));
        assert_eq!(
            (2 * once.exclusive(), once.flops().map(|it| 2.0 * it)),
            (twice.exclusive(), twice.flops())
        );
        let shape = |it: &hpc_timer::Stats| {
            (it.min(), it.max(), it.std_dev(), it.quantile(0.5), it.efficiency())
        };
        assert_eq!(shape(once), shape(twice));
    }
    assert_eq!(twice.region("solve").unwrap().threads(), 1);
    assert!(has_note(&twice, &["forgotten", "2 times"]));
    assert!(twice.tree().to_string().contains("sum of 2 processes"));
}

#[test]
fn merging_goes_by_path_in_any_order_and_keeps_ranks_apart() {
    let rank = |rank: u32| {
        let edit = |json: &mut Value| {
            json["threads"]
                .as_array_mut()
                .unwrap()
                .iter_mut()
                .for_each(|it| it["rank"] = rank.into());
            if rank == 1 {
                json["regions"][1]["name"] = "other".into();
                json["run"]["metadata"]["size"] = "128".into();
            }
        };
        edited_fixture(edit).unwrap()
    };
    let (mut forward, mut backward) = (rank(0), rank(1));
    forward.merge(&rank(1)).unwrap();
    backward.merge(&rank(0)).unwrap();
    assert_eq!(forward.tree().notes(false).to_string(), backward.tree().notes(false).to_string());
    for path in ["main 2", "main/other/Grid::relax 20", "main/solve/Grid::relax 20"] {
        assert!(paths(&forward).contains(&path.to_owned()), "{path}");
    }
    assert_eq!(forward.metadata("size"), Some("(various)"));

    (2..70).for_each(|number| forward.merge(&rank(number)).unwrap());
    let file = tempfile::NamedTempFile::new().unwrap();
    forward.save(&file).unwrap();
    assert_eq!(Profile::load(&file).unwrap().region("main").unwrap().threads(), 70);
    let text = std::fs::read_to_string(&file).unwrap();
    assert!(text.contains("\"rank\":63") && !text.contains("\"rank\":64"));
}

#[test]
#[cfg(unix)]
fn saving_keeps_links_permissions_and_devices() {
    use std::os::unix::fs::PermissionsExt;
    let (profile, folder) = (Profile::load(fixture()).unwrap(), tempfile::tempdir().unwrap());
    let [link, target] = ["link", "target"].map(|name| folder.path().join(name));
    std::fs::write(&target, "earlier").unwrap();
    std::os::unix::fs::symlink(&target, &link).unwrap();
    std::fs::set_permissions(&target, std::fs::Permissions::from_mode(0o600)).unwrap();
    profile.save(&link).unwrap();
    assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(link.is_symlink() && Profile::load(&target).unwrap() == profile);

    let socket = folder.path().join("socket");
    let _listener = std::os::unix::net::UnixListener::bind(&socket).unwrap();
    assert!(profile.save(&socket).unwrap_err().to_string().contains("socket"));
    assert!(!socket.is_file());
}
