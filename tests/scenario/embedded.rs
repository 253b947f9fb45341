//! Programs in which the timer is switched off, or is one of several.

use super::{fork, inside, step};
use hpc_timer::{Config, measured, region};
use std::process::{Child, Command};
use std::time::Duration;

fn start_child() -> Child {
    let program = std::env::current_exe().expect("it has a path");
    Command::new(program).arg("return").spawn().expect("it starts")
}

fn wait_for(mut child: Child) {
    assert!(child.wait().expect("it was started").success());
}

/// Prints how many threads there are, and which signals have handlers.
fn print_footprint() {
    let status: String = std::fs::read_to_string("/proc/self/status").expect("this is Linux");
    let lines = status.lines().filter(|it| it.starts_with("Threads:") || it.starts_with("SigCgt:"));
    println!("{}", lines.collect::<String>());
}

fn leave_at_once() {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(0) }
}

fn workers() {
    let work = || (0..2).for_each(|_| region!("task", { step() }));
    assert_eq!(fork(work), 0);
    inside(|| {
        assert_eq!(fork(work), 0);
        let once = || {
            region!("task", { step() });
            leave_at_once();
        };
        assert_eq!(fork(once), 0);
    });
}

fn other_kinds() {
    let task = hpc_timer::NamedRegion::new("task", file!(), line!());
    for round in 1..4 {
        _ = task.enter();
        let _guard = task.resume();
        region!(name = format!("round {round}"), {
            measured!("saxpy", Duration::from_millis(round), flops = round)
        });
    }
}

/// Gives false if there is no such scenario here.
pub fn run(name: &str) -> bool {
    match name {
        "footprint" => {
            print_footprint();
            inside(hpc_timer::finish);
            print_footprint();
        }
        "switched on in code" => {
            Config::new().record(true).apply().expect("it is accepted");
            inside(step);
        }
        "after finish" => {
            inside(hpc_timer::finish);
            step();
        }
        "finish again" => {
            inside(hpc_timer::finish);
            step();
            hpc_timer::finish();
        }
        "subprocesses" => {
            wait_for(start_child());
            inside(|| [start_child(), start_child()].into_iter().for_each(wait_for));
            wait_for(start_child());
        }
        "workers" => workers(),
        "other kinds" => other_kinds(),
        "errno" => {
            _ = std::fs::File::open("/dev/null/below");
            inside(|| {});
            assert_eq!(std::io::Error::last_os_error().raw_os_error(), Some(libc::ENOTDIR));
        }
        _ => return false,
    }
    true
}
