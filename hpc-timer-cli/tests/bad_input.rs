mod support;

use serde_json::{Value, json};
use std::process::Stdio;
use support::{Folder, MS, awkward_run, run};

const COMMANDS: [&str; 13] = [
    "report given.json --view tree,flat,callers,threads,ranks --threshold 0",
    "merge given.json fixture.json -o out",
    "html given.json -m machine.json -b fixture.json -o out",
    "score given.json",
    "diff fixture.json given.json",
    "diff given.json given.json",
    "scaling given.json fixture.json --param size --as workers",
    "roofline given.json -m machine.json -o out",
    "export given.json -f folded -o out",
    "export given.json -f callgrind -o out",
    "export given.json -f csv -o out",
    "export given.json -f hatchet -o out",
    "export given.json -f extrap --param threads -o out",
];

#[test]
fn a_bad_profile_gets_one_message_and_leaves_the_output_as_it_was() {
    let folder = Folder::new();
    let good = || run(&[("a", 1, 2 * MS), ("a|b", 1, MS)]);
    let edited = |pointer: &str, value: Value| good().set(pointer, value).0.to_string();
    let spread = json!({"ranks": 0, "sum_ns": 1, "min_ns": 1, "min_rank": 0, "max_ns": 1, "max_rank": 0, "slowest_ns": 1});
    for (text, cause) in [
        (String::new(), "empty"),
        (good().0.to_string()[..200].to_owned(), "truncated"),
        ("region,time\n".to_owned(), "not an hpc-timer profile"),
        (folder.read("machine.json"), "not an hpc-timer profile"),
        (format!("{{\"format\":{}", "[".repeat(100_000)), "nested too deeply"),
        (edited("/version", json!(99)), "version 99 is newer"),
        (edited("/paths/0/parent", json!(1)), "parent does not come before"),
        (edited("/paths/1/region", json!(9)), "out of range"),
        (edited("/paths/1/outermost/count", json!(u64::MAX)), "absurdly many"),
        (edited("/paths/1/over_ranks", spread), "contradicts itself"),
        (good().rank("job", 4, 4).0.to_string(), "not in its job"),
    ] {
        folder.write("given.json", text);
        folder.write("out", "earlier");
        for command in COMMANDS {
            let message = folder.fail(command);
            assert!(
                message.contains("given.json") && message.contains(cause),
                "{command}: {message}"
            );
        }
        assert_eq!(folder.read("out"), "earlier");
        assert_eq!(std::fs::read_dir(&folder.0).unwrap().count(), 4);
    }
}

#[test]
fn no_extreme_number_makes_a_command_panic() {
    fn numbers<'a>(value: &'a mut Value, found: &mut Vec<&'a mut Value>) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|it| numbers(it, found)),
            Value::Object(fields) => fields.values_mut().for_each(|it| numbers(it, found)),
            Value::Number(_) => found.push(value),
            _ => {}
        }
    }
    let folder = Folder::new();
    let mpi = json!({"span_ns": 5, "outside_ns": 3});
    for rank in 0..2 {
        let whole =
            support::ProfileJson(serde_json::from_str(&folder.read("fixture.json")).unwrap());
        folder.save(
            &format!("job/{rank}.json"),
            whole.rank("job", rank, 2).set("/run/mpi", mpi.clone()).with("size", 9),
        );
    }
    folder.succeed("merge job -o job.json");
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..30 {
        let mut json: Value = serde_json::from_str(&folder.read("job.json")).unwrap();
        let mut all = Vec::new();
        numbers(&mut json, &mut all);
        for _ in 0..6 {
            let at = random.usize(..all.len());
            *all[at] = random.choice([0, 1, u64::from(u32::MAX), u64::MAX - 1]).unwrap().into();
        }
        folder.write("given.json", json.to_string());
        for outcome in COMMANDS.map(|command| folder.run(command)) {
            assert!([0, 2].contains(&outcome.status), "{}", outcome.stderr);
            accepted += usize::from(outcome.status == 0);
        }
    }
    assert!(accepted > 20);
}

#[test]
fn awkward_names_and_an_empty_run_go_through_every_command() {
    let folder = Folder::new();
    for given in [awkward_run(), run(&[]).set("/run/wall_ns", 5)] {
        let is_empty = given.0["paths"] == json!([]);
        let given = if is_empty { given } else { given.declaring(1, "flops", 1.0) };
        folder.save("given.json", given.with("size", 3).set("/run/program", "\u{1b}]0;title\u{7}"));
        for command in COMMANDS {
            let expected = if is_empty && command.starts_with("roofline") { 2 } else { 0 };
            assert_eq!(folder.run(command).status, expected, "{command}");
        }
    }
}

#[test]
fn a_missing_place_or_a_bad_machine_is_named() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("nothing")).unwrap();
    folder.write("slow.json", folder.read("machine.json").replace("50000000000.0", "0"));
    folder.write(
        "newer.json",
        folder.read("machine.json").replace("\"version\": 1", "\"version\": 2"),
    );
    for (command, message) in [
        ("report absent.json", "cannot load absent.json: No such file"),
        ("report nothing", "nothing: the folder holds no profile"),
        ("merge fixture.json -o absent/out.json", "cannot write absent/out.json"),
        (
            "roofline fixture.json -m fixture.json",
            "fixture.json: not a file of `hpc-timer machine`",
        ),
        (
            "roofline fixture.json -m slow.json",
            "slow.json: the file is damaged: a ceiling is absurd",
        ),
        ("roofline fixture.json -m newer.json", "version 2 is newer"),
        ("roofline fixture.json -m machine.json --level L9", "only L1, L2, memory"),
    ] {
        assert!(folder.fail(command).contains(message), "{command}");
    }
}

#[test]
fn another_layout_reads_the_same() {
    let folder = Folder::new();
    let expected = folder.succeed("roofline fixture.json -m machine.json").stdout;
    for name in ["fixture.json", "machine.json"] {
        folder.write(name, format!("\u{feff}{}", folder.read(name).replace(",\"", ",\r\n\t\"")));
    }
    assert_eq!(folder.succeed("roofline fixture.json -m machine.json").stdout, expected);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = Folder::new();
    for command in ["report fixture.json", "export fixture.json -f csv -o -", "completions zsh"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output =
            folder.command(command).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &[][..]), "{command}");
    }
}

#[test]
fn an_output_replaces_no_input() {
    let folder = Folder::new();
    (0..2).for_each(|it| folder.save(&format!("runs/{it}.json"), run(&[("main", 1, MS)])));
    for (command, output) in [
        ("export fixture.json -f csv", "./fixture.json"),
        ("html fixture.json", "fixture.json"),
        ("html fixture.json -m machine.json", "machine.json"),
        ("html runs -b fixture.json", "fixture.json"),
        ("html fixture.json -b runs", "runs/0.json"),
        ("roofline fixture.json -m machine.json", "machine.json"),
        ("merge runs", "runs/1.json"),
    ] {
        let before = folder.read(output);
        assert!(folder.fail(&format!("{command} -o {output}")).contains("is one of the inputs"));
        assert_eq!(folder.read(output), before);
    }
    folder.succeed("merge runs/0.json runs/1.json -o runs/0.json");
    assert_eq!(folder.load("runs/0.json").region("main").unwrap().calls(), 2);
}
