//! Under limits, and whatever it does with its descriptors, a program runs as it would without us.

#![cfg(all(feature = "timing", target_os = "linux"))]
#![allow(unsafe_code)]

mod support;

use hpc_timer::Profile;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use support::{has_note, scenario, succeed};

/// A folder that any user can write to, in which a scenario saves `p.json`.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::set_permissions(&folder, Permissions::from_mode(0o777)).unwrap();
        Self(folder)
    }

    fn scenario(&self, name: &str) -> Command {
        let mut command = scenario(name);
        command.current_dir(&self.0).env("HPC_TIMER_OUT", "p.json");
        command
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn profile(&self) -> Profile {
        Profile::load(self.0.path().join("p.json")).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> =
            entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

fn with_address_space(command: &mut Command, bytes: libc::rlim_t) -> &mut Command {
    let limit = move || {
        // SAFETY: the call reads a local.
        unsafe {
            libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: bytes, rlim_max: bytes })
        };
        Ok(())
    };
    // SAFETY: `setrlimit` is async-signal-safe.
    unsafe { command.env("MALLOC_ARENA_MAX", "1").pre_exec(limit) }
}

#[test]
fn nothing_is_written_into_a_file_that_has_taken_a_standard_descriptor() {
    for name in
        ["files take all descriptors", "C files take all descriptors", "a file takes stderr"]
    {
        for out in ["p.json", "/dev/stdout", "/dev/stderr"] {
            let folder = Folder::new();
            succeed(folder.scenario(name).env("HPC_TIMER_OUT", out));
            assert_eq!(
                ["own0", "own1", "own2"].map(|it| folder.read(it)),
                ["DATA"; 3],
                "{name} {out}"
            );
            assert_eq!(folder.names().len(), if out == "p.json" { 4 } else { 3 });
        }
    }
}

#[test]
fn the_report_follows_a_stderr_that_was_redirected_on_purpose() {
    let folder = Folder::new();
    assert_eq!(succeed(&mut folder.scenario("redirect stderr")).1, "");
    assert!(folder.read("log").contains("call tree"));
}

#[test]
fn the_trace_does_not_take_a_standard_descriptor_that_is_closed() {
    succeed(Folder::new().scenario("print with stdout closed").env("HPC_TIMER_TRACE", "trace"));
}

#[test]
fn the_process_ends_with_its_last_thread() {
    for interval in ["", "1h"] {
        let folder = Folder::new();
        succeed(folder.scenario("main thread ends alone").env("HPC_TIMER_INTERVAL", interval));
        assert_eq!(folder.profile().region("last").unwrap().calls(), 1);
    }
}

#[test]
fn with_no_thread_to_write_on_the_limit_on_file_size_still_does_not_kill() {
    let folder = Folder::new();
    succeed(folder.scenario("no threads and small files").env("HPC_TIMER_TRACE", "trace"));
    assert_eq!(folder.profile().region("tiny").unwrap().calls(), 100_000);
    assert!(has_note(&folder.profile(), &["the trace stopped", "File too large"]));
}

#[test]
fn trace_buffers_fit_the_memory_that_there_is() {
    for (name, buffer, note) in [
        ("return", "1GB", "smaller than HPC_TIMER_TRACE_BUFFER (1 time)"),
        ("many threads", "1MB", "the trace stopped for want of memory"),
    ] {
        let folder = Folder::new();
        let mut command = folder.scenario(name);
        command.envs([("HPC_TIMER_TRACE", "trace"), ("HPC_TIMER_TRACE_BUFFER", buffer)]);
        succeed(with_address_space(&mut command, 400_000_000));
        assert!(has_note(&folder.profile(), &[note]), "{:?}", folder.profile().notes());
    }
}

#[test]
fn a_panic_in_the_users_display_leaves_the_thread_recording() {
    let folder = Folder::new();
    succeed(&mut folder.scenario("panic in metadata"));
    assert_eq!(support::paths(&folder.profile()), ["outer 1", "solve 1", "solve/step 3"]);
    assert!(!folder.profile().region("outer").unwrap().is_open());
}

#[test]
fn a_relative_path_starts_where_the_program_was_started_and_its_folder_is_made() {
    let folder = Folder::new();
    let variables = [("HPC_TIMER_OUT", " a/b/p.json\r"), ("HPC_TIMER_TRACE", "trace ")];
    succeed(folder.scenario("change folder first").envs(variables));
    assert_eq!(folder.names(), ["a", "case", "trace"]);
    assert!(folder.read("a/b/p.json").contains("solve"));
}

#[test]
fn a_path_that_says_off_makes_no_file() {
    for word in ["off", "0", "No", " false"] {
        let folder = Folder::new();
        succeed(
            folder.scenario("return").envs([("HPC_TIMER_OUT", word), ("HPC_TIMER_TRACE", word)]),
        );
        assert_eq!(folder.names(), [""; 0]);
    }
}

#[test]
fn a_dangling_link_is_written_through() {
    let folder = Folder::new();
    fs::create_dir(folder.0.path().join("scratch")).unwrap();
    std::os::unix::fs::symlink("scratch/real.json", folder.0.path().join("p.json")).unwrap();
    succeed(&mut folder.scenario("return"));
    assert!(folder.0.path().join("p.json").is_symlink());
    assert!(folder.read("scratch/real.json").contains("solve"));
}

#[test]
fn a_file_in_a_folder_that_takes_no_draft_is_written_through() {
    let folder = Folder::new();
    let file = folder.0.path().join("p.json");
    fs::write(&file, "x".repeat(100_000)).unwrap();
    fs::set_permissions(&file, Permissions::from_mode(0o666)).unwrap();
    fs::set_permissions(&folder.0, Permissions::from_mode(0o555)).unwrap();
    succeed(&mut folder.scenario("ordinary user"));
    fs::set_permissions(&folder.0, Permissions::from_mode(0o755)).unwrap();
    assert_eq!(folder.profile().region("step").unwrap().calls(), 3);
}

#[test]
fn a_profile_and_a_report_share_one_log() {
    let folder = Folder::new();
    let log = fs::File::create(folder.0.path().join("log")).unwrap();
    let mut command = folder.scenario("return");
    succeed(
        command.env("HPC_TIMER_OUT", "/dev/stdout").stdout(log.try_clone().unwrap()).stderr(log),
    );
    let log = folder.read("log");
    let (json, report) = log.split_once('\n').unwrap();
    assert!(support::load_text(json).is_ok() && report.contains("call tree"), "{log}");
}

#[test]
fn a_program_that_is_typed_in_slurms_shell_is_no_rank() {
    let task = [("SLURM_PROCID", "0"), ("SLURM_STEP_NUM_TASKS", "8"), ("SLURM_STEP_ID", "0")];
    let shell = ("SLURM_PTY_PORT", "40000");
    for (more, file) in [
        (&[][..], "p.rank0.json"),
        (&[shell], "p.json"),
        (&[shell, ("PMIX_RANK", "0"), ("PMIX_NAMESPACE", "slurm.pmix.5.0")], "p.json"),
        (&[shell, ("SLURM_PROCID", "3")], "p.rank3.json"),
        (&[shell, ("OMPI_COMM_WORLD_RANK", "0"), ("OMPI_COMM_WORLD_SIZE", "2")], "p.rank0.json"),
    ] {
        let folder = Folder::new();
        succeed(folder.scenario("return").envs(task).envs(more.iter().copied()));
        assert_eq!(folder.names(), [file], "{more:?}");
    }
    // A step that is launched from that shell has the program, or a script around it, as its task.
    for launch in ["exec \"$0\" return", "\"$0\" return; true"] {
        let folder = Folder::new();
        let mut script = support::command("sh");
        script.args([
            "-c",
            &format!("export SLURM_TASK_PID=$$; {launch}"),
            env!("CARGO_BIN_EXE_scenario"),
        ]);
        script.current_dir(&folder.0).envs(task).envs([shell, ("HPC_TIMER_OUT", "p.json")]);
        succeed(script.stdin(std::process::Stdio::piped()));
        assert_eq!(folder.names(), ["p.rank0.json"], "{launch}");
    }
}
