//! The timer is silent until it is asked, and loses nothing where a run has several.

#![cfg(all(feature = "timing", target_os = "linux"))]

mod support;

use hpc_timer::Profile;
use std::collections::HashMap;
use std::path::PathBuf;
use support::{has_note, paths, scenario, succeed, tool};

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// `settings` are `NAME=value`, after `HPC_TIMER`. Gives stdout and stderr.
    fn run(&self, name: &str, settings: &[&str]) -> (String, String) {
        let settings = settings.iter().map(|it| it.split_once('=').unwrap());
        succeed(
            scenario(name)
                .current_dir(&self.0)
                .envs(settings.map(|(name, it)| (format!("HPC_TIMER{name}"), it))),
        )
    }

    fn tool(&self, arguments: &str) -> String {
        succeed(tool().args(arguments.split(' ')).current_dir(&self.0)).0
    }

    fn files(&self) -> Vec<PathBuf> {
        self.0
            .path()
            .read_dir()
            .unwrap()
            .map(|it| it.unwrap().path())
            .filter(|it| it.is_file())
            .collect()
    }

    fn profile(&self) -> Profile {
        Profile::load(self.0.path().join("run.json")).unwrap()
    }

    /// Each call path with these columns, as the command sees them in `input`.
    fn columns(&self, input: &str, names: &[&str]) -> Vec<String> {
        let text = self.tool(&format!("export {input} -f csv -o -"));
        let rows =
            csv::Reader::from_reader(text.as_bytes()).into_deserialize::<HashMap<String, String>>();
        let pick = |row: HashMap<_, String>| {
            ["path"]
                .iter()
                .chain(names)
                .map(|it| &*row[*it])
                .collect::<Vec<_>>()
                .join(" ")
                .replace(" > ", "/")
        };
        let mut rows: Vec<String> = rows.map(|row| pick(row.unwrap())).collect();
        rows.sort();
        rows
    }
}

#[test]
fn switched_off_it_has_no_output_no_thread_and_no_handler() {
    let folder = Folder::new();
    let is_unchanged = |stdout: &str| stdout.lines().next() == stdout.lines().nth(1);
    for word in ["=off", "= OFF ", "=0"] {
        let (stdout, stderr) =
            folder.run("footprint", &[word, "_OUT=a/run.json", "_TRACE=trace", "_CLOCK=sundial"]);
        assert!(is_unchanged(&stdout) && stderr.is_empty(), "{stdout}{stderr}");
    }
    // The environment wins over the code.
    assert_eq!(folder.run("switched on in code", &["=off"]).1, "");
    assert_eq!(folder.0.path().read_dir().unwrap().count(), 0);
    let (stdout, stderr) = folder.run("footprint", &["=onn"]);
    assert!(
        !is_unchanged(&stdout) && stderr.contains("ignoring HPC_TIMER=\"onn\": it takes on or off"),
        "{stderr}"
    );
}

#[test]
fn code_can_switch_it_on_at_any_time() {
    support::isolated(|| {
        let record = |on| hpc_timer::Config::new().record(on).apply();
        let step = || hpc_timer::region!("step", {});
        record(false).unwrap();
        (0..3).for_each(|_| step());
        assert!(has_note(&hpc_timer::snapshot(), &["HPC_TIMER=on"]));
        std::thread::sleep(std::time::Duration::from_millis(100));
        let start = std::time::Instant::now();
        record(true).unwrap();
        (0..2).for_each(|_| step());
        let profile = hpc_timer::snapshot();
        assert_eq!(
            (paths(&profile), has_note(&profile, &["HPC_TIMER=on"])),
            (vec!["step 2".to_owned()], false)
        );
        assert!(profile.untimed() <= start.elapsed());
        assert!(record(false).unwrap_err().to_string().contains("too late"));
    });
}

#[test]
fn regions_after_finish_are_in_the_next_report_or_in_a_warning() {
    let folder = Folder::new();
    for (name, reports, steps) in [("after finish", 1, 3), ("finish again", 2, 4)] {
        let stderr = folder.run(name, &["_OUT=run.json"]).1;
        assert_eq!(stderr.matches("call tree").count(), reports, "{stderr}");
        assert_eq!(stderr.contains("after `finish()` are in no report"), reports == 1, "{stderr}");
        assert_eq!(folder.profile().region("step").unwrap().calls(), steps);
    }
}

#[test]
fn a_parent_and_its_subprocesses_are_one_run_apart_from_the_run_before() {
    let folder = Folder::new();
    for runs in 1..=2 {
        folder.run("subprocesses", &["_OUT=run.json"]);
        assert_eq!(folder.files().len(), 1 + 4 * runs);
        assert_eq!(paths(&folder.profile()), ["solve 1", "solve/step 3"]);
        assert_eq!(folder.columns("run.json", &["calls"]), ["solve 5", "solve/step 15"]);
    }
    assert!(folder.tool("report run.json").contains("the same run saved in"));
    (0..2).for_each(|_| _ = folder.run("subprocesses", &["_TRACE=trace"]));
    assert_eq!(folder.columns("trace", &["calls"]), ["solve 5", "solve/step 15"]);
    assert_eq!(folder.tool("export trace -f chrome -o -").matches("process_name").count(), 5);
}

#[test]
fn forked_workers_save_their_own_calls_even_if_they_leave_at_once() {
    let folder = Folder::new();
    let stderr = folder.run("workers", &["_OUT=run.json", "_TRACE=trace", "_COUNTERS=cpu-time"]).1;
    assert_eq!(stderr.matches("call tree").count(), 1, "{stderr}");
    let profiles: Vec<Profile> =
        folder.files().iter().map(|it| Profile::load(it).unwrap()).collect();
    assert_eq!(
        profiles.iter().filter(|it| has_note(it, &["last calls may be missing"])).count(),
        1
    );
    for input in ["run.json", "trace"] {
        assert_eq!(
            folder.columns(input, &["calls"]),
            ["solve 1", "solve/step 3", "task 5", "task/step 5"]
        );
    }
}

#[test]
fn workers_that_have_nowhere_to_save_are_counted_in_their_parents_report() {
    let stderr = Folder::new().run("workers", &[]).1;
    let words = stderr.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        words.contains("in no profile. A worker needs HPC_TIMER_OUT")
            && words.contains("(3 times)"),
        "{stderr}"
    );
}

#[test]
fn a_trace_has_the_same_names_parts_and_measured_calls_as_the_profile() {
    let folder = Folder::new();
    folder.run("other kinds", &["_OUT=run.json", "_TRACE=trace"]);
    let columns = ["calls", "flops", "max_ns", "mean_ns"];
    let rows = folder.columns("run.json", &columns);
    assert!(
        rows.iter()
            .any(|it| it.starts_with("task/round 2/saxpy 1 2") && it.ends_with(" 2000000 2000000")),
        "{rows:?}"
    );
    assert_eq!(folder.columns("trace", &columns), rows);
    assert!(folder.tool("export trace -f chrome -o -").contains("0.003"));
}

#[test]
fn a_probe_leaves_errno_as_it_was() {
    assert!(Folder::new().run("errno", &["_OUT=new/run.json"]).1.contains("solve"));
}
