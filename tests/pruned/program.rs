//! Calls the library's tiny functions far too often to time. With an argument, it calls one more so.

#![deny(warnings)]

use hpc_timer::{region, timed};
use library::{Cold, Hot, Width};

#[timed]
fn late() {}

#[timed]
fn main() {
    for step in 0..100_000 {
        Hot.alone();
        Hot.grouped();
        1_u8.width();
        library::r#mod::r#loop(step);
        library::named();
        library::blocks(step);
        if std::env::args().len() > 1 {
            late();
        }
    }
    Cold.alone();
    Cold.grouped();
    1_u16.width();
    region!("wait", { std::thread::sleep(std::time::Duration::from_millis(100)) });
    let _ = region!("misused");
    println!("{:?} evaluations", library::EVALUATIONS);
}
