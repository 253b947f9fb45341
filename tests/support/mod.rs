//! Child processes for the tests: settings, resets and endings last for a whole process.

#![allow(dead_code)]

#[cfg(target_os = "linux")]
pub mod privileges;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// A command that inherits none of the settings of whoever runs the tests.
pub fn command(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    let prefixes = ["HPC_TIMER", "LC_", "NO_COLOR", "SLURM_", "PMI", "OMPI_"];
    for (key, _) in
        std::env::vars().filter(|(key, _)| prefixes.iter().any(|it| key.starts_with(it)))
    {
        command.env_remove(key);
    }
    command.env("LANG", "C.UTF-8").env("TERM", "xterm").env("RUST_BACKTRACE", "0");
    command
}

/// For a program that was built with the tests, perhaps for another processor.
fn own_command(program: impl AsRef<Path>) -> Command {
    let Some(emulator) = std::env::var_os("TEST_EMULATOR") else { return command(program) };
    let mut command = command(emulator);
    command.arg(program.as_ref());
    command
}

pub fn scenario(name: &str) -> Command {
    let mut command = own_command(env!("CARGO_BIN_EXE_scenario"));
    command.arg(name);
    command
}

/// Runs the calling test's `body` in a process of its own.
pub fn isolated<Body: FnOnce()>(body: Body) {
    isolated_with(&[], body);
}

pub fn isolated_with<Body: FnOnce()>(variables: &[(&str, &str)], body: Body) {
    if std::env::var_os("ISOLATED_TEST").is_some() {
        // A test may ask for several children, and each of them comes through all its requests.
        static ONCE: std::sync::Once = std::sync::Once::new();
        return ONCE.call_once(body);
    }
    let test = std::any::type_name::<Body>().split("::").nth(1).unwrap();
    let mut child = own_command(std::env::current_exe().unwrap());
    child.args(["--exact", test]).env("ISOLATED_TEST", "1").envs(variables.iter().copied());
    let (stdout, _) = succeed(&mut child);
    assert!(stdout.contains(" 1 passed"), "{test} did not run: {stdout}");
}

/// Gives stdout and stderr.
pub fn succeed(command: &mut Command) -> (String, String) {
    let output = command.output().unwrap();
    let (stdout, stderr) = text(&output);
    assert!(output.status.success(), "{command:?}: {}\n{stdout}\n{stderr}", output.status);
    (stdout, stderr)
}

pub fn text(output: &Output) -> (String, String) {
    [&output.stdout, &output.stderr].map(|bytes| String::from_utf8(bytes.clone()).unwrap()).into()
}

/// Cargo, with a target folder of its own: the one of the tests is built with timing on.
pub fn cargo(arguments: &str) -> Command {
    let mut cargo = command(env!("CARGO"));
    // Only the probes and the code around them need optimising, and the rest takes minutes.
    for package in ["'*'", "hpc-timer-data", "hpc-timer-counters"] {
        cargo.arg(format!("--config=profile.release.package.{package}.opt-level=0"));
    }
    cargo
        .args(arguments.split(' '))
        .env("CARGO_TARGET_DIR", built(""))
        .env("CARGO_PROFILE_DEV_DEBUG", "0");
    cargo.env("CARGO_TERM_COLOR", "never");
    cargo
}

/// Builds into the tests' own target folder, and gives its `debug`. With an example among the targets, the
/// features are those of `cargo test --workspace`, which has then built all the dependencies.
pub fn build_beside_tests(arguments: &str) -> PathBuf {
    let target: &Path = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let mut cargo = command(env!("CARGO"));
    succeed(
        cargo
            .args(["build", "--workspace"])
            .args(arguments.split(' '))
            .env("CARGO_TARGET_DIR", target),
    );
    target.join("debug")
}

/// The `hpc-timer` command.
pub fn tool() -> Command {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    command(
        FOLDER
            .get_or_init(|| build_beside_tests("--bin hpc-timer --example quickstart"))
            .join("hpc-timer"),
    )
}

pub fn built(file: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("builds").join(file)
}

pub fn fixture() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/profile-v1.json")
}

/// Gives how long it really took.
pub fn spin(microseconds: u64) -> Duration {
    let start = Instant::now();
    while start.elapsed() < Duration::from_micros(microseconds) {}
    start.elapsed()
}

pub fn has_note(profile: &hpc_timer::Profile, parts: &[&str]) -> bool {
    profile.notes().iter().any(|note| parts.iter().all(|part| note.contains(part)))
}

/// Each call path as `a/b`, with its calls, in alphabetical order.
pub fn paths(profile: &hpc_timer::Profile) -> Vec<String> {
    let mut names = Vec::new();
    let describe = |row: &hpc_timer::Row| {
        names.truncate(row.depth());
        names.push(row.name().to_owned());
        format!("{} {}", names.join("/"), row.stats().calls())
    };
    let mut paths: Vec<String> = profile.tree_rows().iter().map(describe).collect();
    paths.sort();
    paths
}

pub fn load_text(text: impl AsRef<[u8]>) -> Result<hpc_timer::Profile, hpc_timer::Error> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("given.json");
    std::fs::write(&file, text).unwrap();
    hpc_timer::Profile::load(file)
}

pub fn edited_fixture(
    edit: impl FnOnce(&mut serde_json::Value),
) -> Result<hpc_timer::Profile, hpc_timer::Error> {
    let mut json = serde_json::from_slice(&std::fs::read(fixture()).unwrap()).unwrap();
    edit(&mut json);
    load_text(json.to_string())
}
