use hpc_timer::timed;

#[timed]
const fn constant() {}

#[timed]
struct Data;

fn main() {
    let _still_there = (constant(), Data);
}
