#![deny(dead_code, unused_must_use)]

use hpc_timer::timed;

#[timed]
fn unused() {}

fn guard() -> hpc_timer::Guard {
    hpc_timer::region!("dropped")
}

fn main() {
    guard();
}
