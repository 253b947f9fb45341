//! Prints the order in which a local and a temporary of the last expression are dropped.

#![allow(unused_braces)]

extern crate hpc_timer;

use hpc_timer::{region, timed};
use std::cell::RefCell;

struct Logged(&'static str);

impl Drop for Logged {
    fn drop(&mut self) {
        print!(" {}", self.0);
    }
}

fn plain() -> usize {
    let _local = Logged("local");
    { Logged("temporary").0.len() }
}

#[timed]
fn attribute() -> usize {
    let _local = Logged("local");
    { Logged("temporary").0.len() }
}

fn guard() -> usize {
    let _local = Logged("local");
    {
        let _guard = region!("guard");
        Logged("temporary").0.len()
    }
}

fn block() -> usize {
    let _local = Logged("local");
    region!("block", { Logged("temporary").0.len() })
}

/// Before edition 2024, this would not compile if `region!` kept temporaries as a plain block does.
fn borrows_a_local() -> usize {
    let cell = RefCell::new("text");
    region!("borrow", { cell.borrow().len() })
}

fn main() {
    let forms: [fn() -> usize; 4] = [plain, attribute, guard, block];
    for form in &forms {
        form();
        print!(";");
    }
    let extended: &String = region!("extended", { &String::from("text") });
    assert_eq!(extended.len(), borrows_a_local());
}
