//! Runs the `hpc-timer` command on a trace, and measures it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

pub fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("there is room")
}

/// Gives its seconds and its peak megabytes.
#[allow(unsafe_code)]
fn cost(command: &mut Command) -> (f64, f64) {
    // SAFETY: `rusage` is plain integers.
    let (mut status, mut usage): (libc::c_int, libc::rusage) = (-1, unsafe { std::mem::zeroed() });
    let start = Instant::now();
    let process: u32 = command.stdout(Stdio::null()).spawn().map(|it| it.id()).expect("it starts");
    // SAFETY: the call fills in both.
    unsafe { libc::wait4(process as libc::pid_t, &raw mut status, 0, &raw mut usage) };
    assert_eq!(status, 0, "{command:?} failed");
    (start.elapsed().as_secs_f64(), usage.ru_maxrss as f64 * 1024.0 / 1e6)
}

/// Builds the command, and gives its file.
pub fn built() -> PathBuf {
    let builds: PathBuf = Path::new(env!("CARGO_TARGET_TMPDIR")).join("builds");
    let build = ["build", "--quiet", "--release", "-p", "hpc-timer-cli", "--target-dir"];
    cost(Command::new(env!("CARGO")).args(build).arg(&builds));
    builds.join("release/hpc-timer")
}

/// The folder holds `trace`, which has so many of these things.
pub fn read_trace(folder: &Path, count: usize, things: &str) {
    let tool: PathBuf = built();
    // Chrome's gigabytes go nowhere, so the disk is not what is measured there.
    for arguments in [
        "report",
        "export -f chrome -o -",
        "export -f paraver -o out",
        "export -f otf2 -o out",
        "table --cells mean:self",
        "html -o out.html",
    ] {
        let mut command = Command::new(&tool);
        let (time, megabytes) =
            cost(command.args(arguments.split(' ')).arg("trace").current_dir(folder));
        println!(
            "  {arguments:<26} {:>5.2} million {things} a second, {megabytes:.0} MB",
            count as f64 / time / 1e6
        );
    }
}
