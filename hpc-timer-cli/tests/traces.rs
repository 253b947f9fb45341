//! The saved traces of two ranks, which every release must open. In version 1's, each rank sent the other
//! messages of 1, 2, 3 and 4 bytes, three times. Version 2's is of `released-c5ace76/ring.rs`, run as that
//! folder's README says.

mod support;

use serde_json::Value;
use support::{Folder, fixture};

fn folder() -> Folder {
    folder_with("trace-v1")
}

fn folder_with(version: &str) -> Folder {
    let folder = Folder::new();
    for rank in ["rank0.trace", "rank1.trace"] {
        folder.write(&format!("trace/{rank}"), std::fs::read(fixture(version).join(rank)).unwrap());
    }
    folder
}

#[test]
fn it_gives_the_profile_that_its_run_gave() {
    for version in ["trace-v1", "trace-v2"] {
        let folder = folder_with(version);
        std::fs::copy(fixture(version).join("profile.json"), folder.path("live.json")).unwrap();
        let [rebuilt, live] = ["trace", "live.json"]
            .map(|it| folder.succeed(&format!("report {it} --view flat,ranks --threshold 0")));
        for table in ["flat profile", "counters, self", "time per rank"] {
            assert!(!live.table(table).is_empty());
            assert_eq!(rebuilt.table(table), live.table(table));
        }
        assert_eq!(rebuilt.stdout.lines().last(), live.stdout.lines().last());
    }
}

#[test]
fn its_messages_marks_and_counters_are_exported() {
    let exported = folder().succeed("export trace -f chrome -o -");
    let json: Value = serde_json::from_str(&exported.stdout).unwrap();
    let of = |phase: &'static str| {
        json["traceEvents"].as_array().unwrap().iter().filter(move |it| it["ph"] == phase)
    };
    assert_eq!(of("s").map(|it| it["args"]["bytes"].as_u64().unwrap()).sum::<u64>(), 2 * 3 * 10);
    assert!(
        of("s")
            .zip(of("f"))
            .all(|(from, to)| from["pid"] != to["pid"] && from["ts"].as_f64() < to["ts"].as_f64())
    );
    let residuals = of("C").filter(|it| it["name"] == "residual" && it["pid"] == 1);
    assert_eq!(
        Vec::from_iter(residuals.map(|it| it["args"]["value"].as_f64().unwrap() as f32)),
        [1.0, 0.1, 0.01]
    );
    assert!(of("C").any(|it| it["name"] == "page-faults (main)") && exported.stderr.is_empty());
}

#[test]
fn a_missing_rank_leaves_its_messages_without_partners() {
    let stderr = folder().succeed("export trace/rank1.trace -f paraver -o out").stderr;
    assert!(
        stderr.contains("only 1 of the 2 ranks") && stderr.contains("not drawn: 24 messages"),
        "{stderr}"
    );
}

#[test]
fn a_trace_with_nothing_to_read_is_named_and_nothing_is_written() {
    let whole = std::fs::read(fixture("trace-v1/rank1.trace")).unwrap();
    let edited = |at: usize, byte: u8| [&whole[..at], &[byte], &whole[at + 1..]].concat();
    for (bytes, cause) in [
        (vec![], "empty"),
        (b"a page of notes".repeat(40), "not an hpc-timer trace"),
        (edited(8, 3), "version 3 is newer"),
        (whole[..50].to_vec(), "damaged at byte 50"),
    ] {
        let folder = folder();
        folder.write("trace/rank1.trace", bytes);
        for command in [
            "report trace",
            "html trace -o out",
            "export trace -f chrome -o out",
            "export trace -f paraver -o out",
        ] {
            let message = folder.fail(command);
            assert!(message.contains("trace/rank1.trace") && message.contains(cause), "{message}");
        }
        assert_eq!(std::fs::read_dir(&folder.0).unwrap().count(), 3);
    }
}

#[test]
fn a_damaged_trace_of_either_version_is_read_with_a_note_and_cannot_pass() {
    for name in ["trace-v1/rank1.trace", "trace-v2/rank1.trace"] {
        let (folder, mut bytes) = (Folder::new(), std::fs::read(fixture(name)).unwrap());
        let marker: &[u8] = if name.contains("v1") {
            &[2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]
        } else {
            b"\xffblock\xfe\xfd\x02"
        };
        let events = bytes.windows(marker.len()).rposition(|it| it == marker).unwrap();
        bytes[events + 60] ^= 1;
        folder.write("rank1.trace", bytes);
        let note = format!("rank1.trace is damaged at byte {events} for");
        assert!(folder.succeed("report rank1.trace").stdout.replace("\n     ", "").contains(&note));
        for format in ["chrome", "paraver"] {
            let stderr = folder.succeed(&format!("export rank1.trace -f {format} -o out")).stderr;
            assert!(stderr.contains(&note), "{stderr}");
        }
        assert_eq!(folder.run("diff rank1.trace rank1.trace --fail-above 5%").status, 2);
    }
}

#[test]
fn the_wrong_kind_of_input_or_window_is_explained() {
    for (command, message) in [
        ("merge trace/rank0.trace -o out", "is a trace, and this command takes profiles"),
        ("export fixture.json -f chrome -o out", "fixture.json: it is not an hpc-timer trace"),
        ("report trace --from 2s --to 1s", "--from must come before --to"),
        ("merge trace -o out", "these are traces, and this command takes profiles"),
        ("report fixture.json --from 1s", "--from and --to need a trace"),
        ("export trace -f chrome -o trace/rank0.trace", "is a trace: choose another output"),
        ("export trace -f paraver -o trace/", "give a name in it"),
        ("report trace --from 1h", "past the end of the trace"),
        ("export trace -f otf2 -o out --otf2-library absent.so", "needs version 3 of its library"),
    ] {
        assert!(folder().fail(command).contains(message), "{command}");
    }
}

#[test]
fn exports_may_lie_beside_their_traces() {
    let folder = folder();
    let expected = folder.succeed("report trace").stdout;
    folder.write("trace/machine.json", folder.read("machine.json"));
    for _ in 0..2 {
        folder.succeed("export trace -f chrome -o trace/timeline.json");
        folder.succeed("html trace -o trace/report.html");
    }
    assert_eq!(folder.succeed("report trace").stdout, expected);
    folder.succeed("export trace -f paraver -o trace");
    assert!(folder.read("trace.prv").starts_with("#Paraver"));
}

#[test]
fn a_trace_that_is_cut_short_says_so_and_cannot_pass() {
    let folder = folder();
    folder.succeed("diff trace trace --fail-above 5%");
    let whole = std::fs::read(folder.path("trace/rank1.trace")).unwrap();
    folder.write("trace/rank1.trace", &whole[..whole.len() - 9]);
    for command in ["export trace -f folded -o -", "score trace", "diff trace trace"] {
        assert!(folder.succeed(command).stderr.contains("is cut short"), "{command}");
    }
    let diff = folder.run("diff trace trace --fail-above 5%");
    assert!(diff.status == 2 && diff.stderr.contains("run: trace/rank1.trace is cut"), "{diff:?}");
}
