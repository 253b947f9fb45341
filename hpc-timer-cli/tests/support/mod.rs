//! Made-up runs, whose every figure is known, and the command in a folder of its own.

#![allow(dead_code)]

pub mod traces;

use serde_json::{Value, json};
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub const MS: u64 = 1_000_000;
pub const AWKWARD_NAMES: [&str; 12] = [
    "a;b",
    "step 2",
    "=SUM(A1)",
    "\"quoted\", <b>&</b>",
    "line\nbreak",
    "\u{1b}[31mred",
    "数据",
    "fn() -> x",
    "# note",
    "(1) ",
    "back\\slash",
    "",
];

#[derive(Clone)]
pub struct ProfileJson(pub Value);

/// Each path as `a|b`, after its parent, with its calls and its inclusive nanoseconds.
pub fn run(paths: &[(&str, u64, u64)]) -> ProfileJson {
    static RUNS: AtomicU64 = AtomicU64::new(0);
    let name = |path: &str| path.rsplit('|').next().unwrap().to_owned();
    let parent =
        |path: &str| paths.iter().position(|it| Some(it.0) == path.rsplit_once('|').map(|it| it.0));
    let mut names: Vec<String> = paths.iter().map(|it| name(it.0)).collect();
    names.sort();
    names.dedup();
    let path = |(at, &(path, calls, total)): (usize, &(&str, u64, u64))| {
        let own =
            total - paths.iter().filter(|it| parent(it.0) == Some(at)).map(|it| it.2).sum::<u64>();
        let each = total / calls;
        let durations = json!({
            "count": calls, "sum_ns": total, "min_ns": each, "min_thread": 0, "max_ns": each,
            "max_thread": 0, "deviations_ns2": 0, "histogram": [[each, calls]],
        });
        json!({
            "parent": parent(path), "section": "main", "region": names.binary_search(&name(path)).unwrap(),
            "on_workers": false, "recursive_calls": 0, "exclusive_ns": own, "folded_callers": [], "counters": {},
            "outermost": {"count": calls, "open": 0, "untimed": 0, "inclusive_ns": total, "durations": durations},
            "threads": [{"thread": 0, "calls": calls, "inclusive_ns": total, "exclusive_ns": own}],
        })
    };
    let region = |name| json!({"name": name, "function": false, "file": "src/main.rs", "line": 7});
    let wall: u64 = paths.iter().filter(|it| parent(it.0).is_none()).map(|it| it.2).sum();
    ProfileJson(json!({
        "format": "hpc-timer-profile", "version": 1, "never_ran": [], "notes": [],
        "run": {
            "program": "demo", "arguments": [], "build_profile": "release", "clock": "os", "start_unix_s": 1000,
            "processes": 1, "wall_ns": wall, "user_ns": RUNS.fetch_add(1, Relaxed), "metadata": {},
        },
        "threads": [{"name": "main", "number": 0, "count": 1}],
        "regions": names.iter().map(region).collect::<Value>(),
        "paths": paths.iter().enumerate().map(path).collect::<Value>(),
    }))
}

/// `main`, with a child of 1 ms, 2 ms and so on for each awkward name.
pub fn awkward_run() -> ProfileJson {
    let paths = AWKWARD_NAMES.map(|name| format!("main|{name}"));
    let children = (1..).zip(&paths).map(|(number, path)| (path.as_str(), 1, number * MS));
    run(&[("main", 1, 100 * MS)].into_iter().chain(children).collect::<Vec<_>>())
}

impl ProfileJson {
    pub fn set(mut self, pointer: &str, value: impl Into<Value>) -> Self {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        self.0.pointer_mut(parent).unwrap()[key] = value.into();
        self
    }

    pub fn with(self, key: &str, value: impl ToString) -> Self {
        self.set(&format!("/run/metadata/{key}"), value.to_string())
    }

    pub fn rank(self, job: &str, rank: u32, size: u32) -> Self {
        self.set("/run/job", job)
            .set("/run/rank", rank)
            .set("/run/job_size", size)
            .set("/threads/0/rank", rank)
    }

    /// `kind` is `flops` or `bytes`.
    pub fn declaring(self, path: usize, kind: &str, amount: f64) -> Self {
        self.set(
            &format!("/paths/{path}/outermost/{kind}"),
            json!({"amount": amount, "declared": true}),
        )
    }
}

pub fn fixture(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures").join(name)
}

pub struct Folder(pub tempfile::TempDir);

#[derive(Debug)]
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    /// It holds the fixtures, as `fixture.json` and `machine.json`.
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        std::fs::copy(fixture("profile-v1.json"), folder.path("fixture.json")).unwrap();
        std::fs::copy(fixture("machine-v1.json"), folder.path("machine.json")).unwrap();
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn save(&self, name: &str, run: ProfileJson) {
        self.write(name, run.0.to_string());
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn load(&self, name: &str) -> hpc_timer_data::Profile {
        hpc_timer_data::Profile::load(self.path(name)).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hpc-timer"));
        command.args(arguments.split(' ')).current_dir(&self.0).env("LC_ALL", "C.UTF-8");
        command
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        let output = self.command(arguments).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        let is_control = |it: char| it.is_control() && it != '\n';
        assert!(
            !stdout.contains(is_control) && !stderr.contains(is_control),
            "{stdout:?} {stderr:?}"
        );
        Outcome { status: output.status.code().unwrap(), stdout, stderr }
    }

    pub fn succeed(&self, arguments: &str) -> Outcome {
        let outcome = self.run(arguments);
        assert_eq!(outcome.status, 0, "{arguments}: {}", outcome.stderr);
        outcome
    }

    /// What a command prints with `--json`.
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.succeed(&format!("{arguments} --json")).stdout).unwrap()
    }

    /// Gives the message, which is one line.
    pub fn fail(&self, arguments: &str) -> String {
        let Outcome { status, stdout, stderr } = self.run(arguments);
        assert_eq!(
            (status, stdout.as_str(), stderr.lines().count()),
            (2, "", 1),
            "{arguments}: {stderr}"
        );
        stderr
    }
}

impl Outcome {
    /// The cells of each row of the table with this title.
    pub fn table(&self, title: &str) -> Vec<Vec<&str>> {
        let lines =
            self.stdout.lines().skip_while(|line| line.split("  ").next() != Some(title)).skip(1);
        let rows = lines.take_while(|line| !line.is_empty());
        rows.map(|line| line.split("  ").map(str::trim).filter(|it| !it.is_empty()).collect())
            .collect()
    }

    pub fn row(&self, title: &str, name: &str) -> Vec<&str> {
        let found = self.table(title).into_iter().find(|row| row[0] == name);
        found.unwrap_or_else(|| panic!("no {name} under {title}:\n{}", self.stdout))[1..].to_vec()
    }

    pub fn names(&self, title: &str) -> Vec<&str> {
        let is_branch = |it: char| "│├└─ ".contains(it);
        let rows = self.table(title).into_iter();
        rows.map(|row| {
            row.iter().map(|it| it.trim_start_matches(is_branch)).find(|it| !it.is_empty()).unwrap()
        })
        .collect()
    }

    /// Whether it was printed, however its lines were broken.
    pub fn says(&self, text: &str) -> bool {
        self.stdout.split_whitespace().collect::<Vec<_>>().join(" ").contains(text)
    }
}
