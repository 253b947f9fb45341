//! What the command costs and finds: `cargo bench -p hpc-timer-cli [-- PART…]`, with the parts in
//! `PARTS`.

mod analysis;
mod machine;
mod merge;
mod page;
mod reduction;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::process::{Command, Stdio};
use std::time::Instant;

const PARTS: [(&str, fn()); 5] = [
    ("merge", merge::run),
    ("reduction", reduction::run),
    ("machine", machine::run),
    ("page", page::run),
    ("analysis", analysis::run),
];

struct Cost {
    seconds: f64,
    megabytes: f64,
}

/// Runs a command to its end.
#[allow(unsafe_code)]
fn cost(mut command: Command) -> Cost {
    let start = Instant::now();
    let process: u32 =
        command.stdout(Stdio::null()).spawn().map(|child| child.id()).expect("it starts");
    let mut status: libc::c_int = -1;
    // SAFETY: `rusage` is plain integers, which the call fills in.
    let usage: libc::rusage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(process as libc::pid_t, &raw mut status, 0, &raw mut usage);
        usage
    };
    assert_eq!(status, 0, "{command:?} failed");
    Cost {
        seconds: start.elapsed().as_secs_f64(),
        megabytes: usage.ru_maxrss as f64 * 1024.0 / 1e6,
    }
}

fn main() {
    let asked: Vec<String> = std::env::args().skip(1).filter(|it| it != "--bench").collect();
    for name in &asked {
        assert!(PARTS.iter().any(|part| part.0 == name), "`{name}` is no part of the benchmark");
    }
    let is_wanted = |name: &str| asked.is_empty() || asked.iter().any(|it| it == name);
    PARTS.into_iter().filter(|part| is_wanted(part.0)).for_each(|part| part.1());
}
