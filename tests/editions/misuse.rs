//! Misuses of the attribute, in a crate whose own `compile_error!` would hide them.

extern crate hpc_timer;
extern crate hpc_timer as renamed;

#[allow(unused_macros)]
macro_rules! compile_error {
    ($($message:tt)*) => {};
}

#[hpc_timer::timed(flop = 1)]
fn misspelt() {}

#[hpc_timer::timed]
const fn constant() {}

#[renamed::timed(byte = 1, crate = renamed)]
fn misspelt_before_the_path() {}

fn main() {
    misspelt_before_the_path();
    misspelt();
    constant();
}
