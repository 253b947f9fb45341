//! Runs the probes of `shadowing.rs`, which cannot print, and lists what they recorded.

extern crate shadowing;

fn main() {
    println!("{}", shadowing::shadowed::run());
    let rows = hpc_timer::snapshot().flat_rows();
    let describe =
        |row: &hpc_timer::Row| format!("{} {} {}", row.key(), row.stats().calls(), row.file());
    let mut lines: Vec<String> = rows.iter().map(describe).collect();
    lines.sort();
    lines.iter().for_each(|line| println!("{line}"));
}
