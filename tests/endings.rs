//! However a run ends, it gives one report and its file, and ends as it would have without us.

#![cfg(all(feature = "timing", target_os = "linux"))]
#![allow(unsafe_code)]

mod support;

use hpc_timer::Profile;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use support::{has_note, scenario};

/// A child process, with its profile file in a folder of its own.
struct Run {
    child: Child,
    folder: tempfile::TempDir,
}

struct Ended {
    status: ExitStatus,
    stderr: String,
    folder: tempfile::TempDir,
}

impl Run {
    fn start(command: &mut Command) -> Self {
        Self::start_with(command.stderr(Stdio::piped()), tempfile::tempdir().unwrap())
    }

    fn start_with(command: &mut Command, folder: tempfile::TempDir) -> Self {
        command.current_dir(&folder).env("HPC_TIMER_OUT", "profile.json");
        // A test runner in the background of a shell inherits an ignored SIGINT, or SIGHUP.
        let restore = || {
            // SAFETY: these calls are async-signal-safe.
            unsafe {
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                libc::signal(libc::SIGHUP, libc::SIG_DFL);
                // A test that fails must not leave its child running.
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
                libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            }
            Ok(())
        };
        // SAFETY: see above.
        unsafe { command.pre_exec(restore) };
        Self {
            child: command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap(),
            folder,
        }
    }

    fn ready(mut self) -> Self {
        let mut line = String::new();
        BufReader::new(self.child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        assert_eq!(line, "ready\n");
        self
    }

    fn signal(self, signal: libc::c_int) -> Self {
        // SAFETY: the process is our own child, which has not been waited for.
        assert_eq!(unsafe { libc::kill(self.child.id() as libc::pid_t, signal) }, 0);
        self
    }

    fn file(&self) -> PathBuf {
        self.folder.path().join("profile.json")
    }

    /// Lets a waiting scenario go on.
    fn release(mut self) -> Self {
        self.child.stdin.take();
        self
    }

    fn end(mut self) -> Ended {
        if !eventually(|| self.child.try_wait().unwrap().is_some()) {
            self.child.kill().unwrap();
            panic!("the child hangs");
        }
        let output = self.child.wait_with_output().unwrap();
        Ended { status: output.status, stderr: support::text(&output).1, folder: self.folder }
    }
}

impl Ended {
    fn profile(&self) -> Profile {
        Profile::load(self.folder.path().join("profile.json")).unwrap()
    }

    fn reports(&self) -> usize {
        self.stderr.matches("call tree").count()
    }

    #[track_caller]
    fn assert_reported(&self, steps: u64, open: bool) {
        assert_eq!(self.reports(), 1, "{}", self.stderr);
        assert_eq!(self.stderr.contains("solve (open)"), open, "{}", self.stderr);
        assert_eq!(self.profile().path(&["solve", "step"]).unwrap().calls(), steps);
        assert_eq!(self.profile().region("solve").unwrap().is_open(), open);
        assert_eq!(std::fs::read_dir(&self.folder).unwrap().count(), 1);
    }
}

/// The deadline is only there to turn a hang into a failure.
fn eventually(mut holds: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !holds() {
        if start.elapsed() > Duration::from_secs(50) {
            return false;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    true
}

#[test]
fn returns_exits_and_panics_report_once_and_keep_their_status() {
    for (name, code, steps, open) in [
        ("return", 0, 3, false),
        ("exit", 3, 3, true),
        ("exit on a thread", 3, 3, true),
        ("panic", 101, 3, false),
        ("caught panic", 0, 4, false),
        ("finish", 0, 3, true),
        ("stderr locked", 0, 3, false),
        ("change folder", 0, 3, false),
        ("C destructor", 0, 3, false),
    ] {
        let ended = Run::start(&mut scenario(name)).end();
        assert_eq!(ended.status.code(), Some(code), "{name}: {}", ended.stderr);
        ended.assert_reported(steps, open);
    }
}

#[test]
fn forks_beside_a_busy_thread_never_hang_and_leave_the_parents_output_alone() {
    let ended = Run::start(&mut scenario("fork")).end();
    assert_eq!((ended.status.code(), ended.reports()), (Some(0), 1), "{}", ended.stderr);
    assert_eq!(support::paths(&ended.profile()), ["solve 1", "solve/step 3"]);
    // Each child that used the timer has a file of its own.
    assert_eq!(std::fs::read_dir(&ended.folder).unwrap().count(), 51);
}

#[test]
fn a_panic_that_aborts_reports_first() {
    support::succeed(&mut support::cargo(
        "build --config=profile.dev.panic='abort' --bin scenario",
    ));
    let ended = Run::start(support::command(support::built("debug/scenario")).arg("panic")).end();
    assert_eq!(ended.status.signal(), Some(libc::SIGABRT));
    assert!(ended.stderr.contains("planted"));
    ended.assert_reported(3, true);
}

#[test]
fn a_stack_overflow_still_aborts() {
    assert_eq!(Run::start(&mut scenario("overflow")).end().status.signal(), Some(libc::SIGABRT));
}

#[test]
fn a_fatal_signal_reports_and_still_kills() {
    for (signal, name) in [
        (libc::SIGTERM, "SIGTERM"),
        (libc::SIGINT, "SIGINT"),
        (libc::SIGXCPU, "SIGXCPU"),
        (libc::SIGHUP, "SIGHUP"),
        (libc::SIGALRM, "SIGALRM"),
        (libc::SIGUSR2, "SIGUSR2"),
    ] {
        for activity in ["wait", "busy"] {
            let ended =
                Run::start(&mut scenario(activity)).ready().signal(signal).signal(signal).end();
            assert_eq!(ended.status.signal(), Some(signal));
            ended.assert_reported(3, true);
            assert!(has_note(&ended.profile(), &["ended by", name]));
        }
    }
}

#[test]
fn a_program_cannot_outrun_its_signal() {
    for name in ["signal then return", "signal then abort"].repeat(3) {
        let ended = Run::start(&mut scenario(name)).end();
        assert_eq!((ended.status.signal(), ended.reports()), (Some(libc::SIGTERM), 1));
    }
}

#[test]
fn a_large_profile_is_saved_before_it_is_printed() {
    let mut run = Run::start(&mut scenario("large and terminated"));
    let mut report = BufReader::new(run.child.stderr.take().unwrap());
    report.read_line(&mut String::new()).unwrap();
    assert_eq!(Profile::load(run.file()).unwrap().region("inner").unwrap().calls(), 150 * 150);
    std::io::copy(&mut report, &mut std::io::sink()).unwrap();
    let ended = run.end();
    assert_eq!(ended.status.signal(), Some(libc::SIGTERM));
    assert_eq!(std::fs::read_dir(&ended.folder).unwrap().count(), 1);
}

#[test]
fn a_profile_that_cannot_be_saved_in_time_is_given_up_with_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    // Nobody reads this pipe, so opening it never returns.
    support::succeed(Command::new("mkfifo").arg(folder.path().join("profile.json")));
    let run = Run::start_with(scenario("wait").stderr(Stdio::piped()), folder);
    let mut run = run.ready().signal(libc::SIGTERM);
    let _open_input = run.child.stdin.take();
    let ended = run.end();
    assert_eq!(ended.status.signal(), Some(libc::SIGTERM));
    assert!(ended.stderr.contains("gave up on saving the profile"), "{}", ended.stderr);
}

#[test]
fn a_rank_that_is_killed_has_its_neighbour_save_and_run_on() {
    let rank = |rank: &str| {
        Run::start(scenario("wait").envs([("PMI_RANK", rank), ("PMI_SIZE", "2")])).ready()
    };
    let (killed, spared) = (rank("0"), rank("1"));
    let file = spared.folder.path().join("profile.rank1.json");
    assert_eq!(killed.signal(libc::SIGTERM).end().status.signal(), Some(libc::SIGTERM));
    assert!(Profile::load(&file).unwrap().region("solve").unwrap().is_open());
    let ended = spared.release().end();
    assert!(ended.status.success());
    assert!(!Profile::load(&file).unwrap().region("solve").unwrap().is_open());
}

#[test]
fn the_programs_own_handlers_decide() {
    for name in ["handler before", "handler after", "chained handler"] {
        let ended = Run::start(&mut scenario(name)).ready().signal(libc::SIGTERM).end();
        assert_eq!(ended.status.code(), Some(7), "{name}");
        ended.assert_reported(4, true);
    }
    let ended = Run::start(&mut scenario("ignored")).ready().signal(libc::SIGTERM).release().end();
    assert!(ended.status.success());
    ended.assert_reported(3, false);
}

#[test]
fn with_signals_off_there_is_no_handler_and_no_thread() {
    let run = Run::start(scenario("wait").env("HPC_TIMER_SIGNALS", "off")).ready();
    let status = std::fs::read_to_string(format!("/proc/{}/status", run.child.id())).unwrap();
    assert!(status.contains("Threads:\t1\n"));
    let ended = run.signal(libc::SIGTERM).end();
    assert_eq!((ended.status.signal(), &*ended.stderr), (Some(libc::SIGTERM), ""));
}

#[test]
fn sigusr1_reports_and_carries_on_only_if_asked() {
    let run =
        Run::start(scenario("wait").env("HPC_TIMER_SIGNALS", "usr1")).ready().signal(libc::SIGUSR1);
    assert!(eventually(|| run.file().exists()));
    assert!(Profile::load(run.file()).unwrap().region("solve").unwrap().is_open());
    let ended = run.release().end();
    assert_eq!((ended.status.code(), ended.reports()), (Some(0), 2));
    assert!(!ended.profile().region("solve").unwrap().is_open());

    let ended = Run::start(&mut scenario("wait")).ready().signal(libc::SIGUSR1).end();
    assert_eq!((ended.status.signal(), ended.reports()), (Some(libc::SIGUSR1), 0));
}

#[test]
fn sigkill_leaves_the_last_periodic_profile_whole() {
    let run = Run::start(scenario("busy").env("HPC_TIMER_INTERVAL", "2ms")).ready();
    let calls = || Profile::load(run.file()).unwrap().region("busy").map_or(0, |it| it.calls());
    assert!(eventually(|| run.file().exists()));
    let mut seen = std::collections::BTreeSet::new();
    assert!(eventually(|| seen.insert(calls()) && seen.len() > 5));
    let ended = run.signal(libc::SIGKILL).end();
    assert!(ended.profile().region("busy").unwrap().calls() >= *seen.last().unwrap());
    assert_eq!(ended.stderr, "");
}

#[test]
fn without_an_interval_our_thread_never_wakes() {
    let run = Run::start(&mut scenario("wait")).ready();
    let switches = || -> Vec<String> {
        std::thread::sleep(Duration::from_millis(300));
        let tasks = std::fs::read_dir(format!("/proc/{}/task", run.child.id())).unwrap();
        let statuses =
            tasks.map(|task| std::fs::read_to_string(task.unwrap().path().join("status")).unwrap());
        statuses.map(|status| status.split("voluntary_ctxt_switches").skip(1).collect()).collect()
    };
    assert!(eventually(|| switches() == switches()));
    assert!(!run.file().exists());
    assert!(run.release().end().status.success());
}

#[test]
fn a_blocked_stderr_delays_the_end_but_does_not_prevent_it() {
    let start = || {
        let (reader, mut writer) = std::io::pipe().unwrap();
        let mut command = scenario("wait");
        command.stderr(writer.try_clone().unwrap());
        // SAFETY: it only asks for the size of our own pipe.
        let size =
            unsafe { libc::fcntl(std::os::fd::AsRawFd::as_raw_fd(&writer), libc::F_GETPIPE_SZ) };
        writer.write_all(&vec![0; size as usize]).unwrap();
        (Run::start_with(&mut command, tempfile::tempdir().unwrap()).ready(), reader)
    };
    let ((killed, _full), (returning, _also_full)) = (start(), start());
    let (killed, returning) = (killed.signal(libc::SIGTERM), returning.release());
    let (killed, returned) = (killed.end(), returning.end());
    assert_eq!((killed.status.signal(), returned.status.code()), (Some(libc::SIGTERM), Some(0)));
    assert!(
        killed.profile().region("step").is_some() && returned.profile().region("step").is_some()
    );
}

#[test]
fn a_closed_stderr_changes_nothing_even_if_sigpipe_kills() {
    let mut run = Run::start(&mut scenario("sigpipe kills")).ready();
    run.child.stderr.take();
    let ended = run.release().end();
    assert_eq!(ended.status.code(), Some(0));
    assert_eq!(ended.profile().region("step").unwrap().calls(), 3);
}

#[test]
fn a_full_disk_keeps_the_earlier_file_and_the_report() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("profile.json"), "earlier").unwrap();
    let mut command = scenario("return");
    let limit = || {
        // SAFETY: it reads a local.
        unsafe {
            libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 100, rlim_max: 100 })
        };
        Ok(())
    };
    // SAFETY: `setrlimit` is async-signal-safe.
    unsafe { command.pre_exec(limit) };
    let ended = Run::start_with(command.stderr(Stdio::piped()), folder).end();
    assert_eq!((ended.status.code(), ended.reports()), (Some(0), 1));
    assert!(ended.stderr.contains("cannot write") && ended.stderr.contains("profile.json"));
    assert_eq!(
        std::fs::read_to_string(ended.folder.path().join("profile.json")).unwrap(),
        "earlier"
    );
    assert_eq!(std::fs::read_dir(&ended.folder).unwrap().count(), 1);
}
