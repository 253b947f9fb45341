//! The code and the compile time of 1,000 timed functions.

use crate::{median, seconds};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

const FUNCTIONS: usize = 1000;

fn source(attribute: &str) -> String {
    let mut source = String::new();
    for index in 0..FUNCTIONS {
        let body: String = format!("std::hint::black_box(x) * {index}.5");
        writeln!(source, "{attribute} #[inline(never)] fn f{index}(x: f64) -> f64 {{ {body} }}")
            .expect("a string");
    }
    let calls: String = (0..FUNCTIONS).map(|index| format!("f{index}, ")).collect();
    source
        + &format!(
            "fn main() {{ std::hint::black_box([{calls}]).iter().for_each(|f| _ = f(1.0)); }}"
        )
}

/// The seconds of a release build of the one crate, and the mean bytes of its functions.
fn build(folder: &Path, attribute: &str, features: &str) -> (f64, f64) {
    let build = |_| {
        std::fs::write(folder.join("src/main.rs"), source(attribute)).expect("the folder is ours");
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args([
            "build",
            "--quiet",
            "--release",
            "--target-dir",
            "target",
            "--features",
            features,
        ]);
        seconds(|| assert!(cargo.current_dir(folder).status().expect("cargo starts").success()))
    };
    // The median passes over the first build, which has the dependencies to do too.
    let time: f64 = median((0..5).map(build));

    let mut nm = Command::new("nm");
    let symbols = nm
        .args(["-SC", "target/release/many"])
        .current_dir(folder)
        .output()
        .expect("this needs `nm`");
    let size = |line: &str| match line.split(' ').collect::<Vec<&str>>()[..] {
        [_, size, "t" | "T", name] if name.strip_prefix("many::f")?.parse::<usize>().is_ok() => {
            u64::from_str_radix(size, 16).ok()
        }
        _ => None,
    };
    let sizes: Vec<u64> =
        String::from_utf8_lossy(&symbols.stdout).lines().filter_map(size).collect();
    assert_eq!(sizes.len(), FUNCTIONS);
    (time, sizes.iter().sum::<u64>() as f64 / FUNCTIONS as f64)
}

pub fn run() {
    let folder: PathBuf = Path::new(env!("CARGO_TARGET_TMPDIR")).join("many");
    std::fs::create_dir_all(folder.join("src")).expect("the folder is ours");
    let manifest: String = format!(
        "[workspace]\n[package]\nname = 'many'\nedition = '2024'\n[dependencies]\nhpc-timer.path = {:?}",
        Path::new(env!("CARGO_MANIFEST_DIR")).join("hpc-timer")
    );
    std::fs::write(folder.join("Cargo.toml"), manifest).expect("the folder is ours");

    println!("A release build of {FUNCTIONS} small functions");
    let (plain_time, plain_size) = build(&folder, "", "");
    println!("  plain       {plain_time:>5.2} s           {plain_size:>4.0} bytes of code each");
    for (name, features) in [("timed, off", ""), ("timed, on ", "hpc-timer/enabled")] {
        let (time, size) = build(&folder, "#[hpc_timer::timed]", features);
        println!(
            "  {name}  {time:>5.2} s  {:>5.2}x   {:>+4.0} bytes each",
            time / plain_time,
            size - plain_size
        );
    }
}
