//! Puts `#[timed]` on every function under a crate's `src`, in place, and adds the dependency.

mod function;
mod search;
mod tokens;

use function::{Function, Obstacle};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, io};

const USAGE: &str = "usage: instrument CRATE_FOLDER [--list]";
/// It goes on the function's own line, so that diagnostics keep their line numbers.
const ATTRIBUTE: &str = "#[hpc_timer::timed] ";
const HPC_TIMER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../hpc-timer");

struct File {
    path: PathBuf,
    source: String,
    functions: Vec<Function>,
}

fn main() -> ExitCode {
    let arguments: Vec<PathBuf> = env::args_os().skip(1).map(PathBuf::from).collect();
    let result: Result<(), String> = match &arguments[..] {
        [folder] if folder.is_dir() => run(folder, false),
        [folder, flag] if folder.is_dir() && flag.as_os_str() == "--list" => run(folder, true),
        _ => Err(USAGE.to_owned()),
    };
    result.map_or_else(
        |message| {
            eprintln!("instrument: {message}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(folder: &Path, list: bool) -> Result<(), String> {
    // All is read before anything is written, so that a bad file leaves the crate as it was.
    let mut files: Vec<File> = Vec::new();
    read_folder(&folder.join("src"), &mut files)?;
    add_dependency(folder)?;
    for file in &files {
        fs::write(&file.path, instrumented(file)).map_err(about(&file.path))?;
    }
    print_summary(&files, list);
    Ok(())
}

fn read_folder(folder: &Path, files: &mut Vec<File>) -> Result<(), String> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut paths: Vec<PathBuf> =
        entries.map_err(about(folder))?.iter().map(fs::DirEntry::path).collect();
    paths.sort();
    for path in paths {
        if path.is_dir() {
            read_folder(&path, files)?;
        } else if path.extension().is_some_and(|it| it == "rs") {
            let source: String = fs::read_to_string(&path).map_err(about(&path))?;
            let functions: Vec<Function> = search::functions(&source).map_err(|error| {
                format!("{}:{}: this is not Rust", path.display(), error.span().start().line)
            })?;
            files.push(File { path, source, functions });
        }
    }
    Ok(())
}

fn about(path: &Path) -> impl Fn(io::Error) -> String {
    move |error| format!("{}: {error}", path.display())
}

fn add_dependency(folder: &Path) -> Result<(), String> {
    let cargo = PathBuf::from(env::var_os("CARGO").unwrap_or("cargo".into()));
    let status = Command::new(&cargo)
        .args(["add", "--quiet", "--path", HPC_TIMER, "--manifest-path"])
        .arg(folder.join("Cargo.toml"))
        .status()
        .map_err(about(&cargo))?;
    status.success().then_some(()).ok_or("cargo could not add hpc-timer".to_owned())
}

fn instrumented(file: &File) -> String {
    let mut source: String = file.source.clone();
    for function in file.functions.iter().rev().filter(|it| it.obstacle.is_none()) {
        source.insert_str(function.start, ATTRIBUTE);
    }
    source
}

fn print_summary(files: &[File], list: bool) {
    let mut timed: usize = 0;
    let mut passed_over: BTreeMap<Obstacle, Vec<String>> = BTreeMap::new();
    for file in files {
        for function in &file.functions {
            let place = format!("{}:{}", file.path.display(), function.line);
            match function.obstacle {
                Some(obstacle) => passed_over.entry(obstacle).or_default().push(place),
                None => timed += 1,
            }
        }
    }
    let others: usize = passed_over.values().map(Vec::len).sum();
    println!("functions: {timed} instrumented, {others} passed over");
    for (obstacle, places) in passed_over {
        println!("{:>6} {}", places.len(), obstacle.explanation());
        places.iter().filter(|_| list).for_each(|place| println!("         {place}"));
    }
}
