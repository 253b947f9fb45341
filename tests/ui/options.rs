use hpc_timer::timed;

#[timed(flop = 2)]
fn misspelt() {}

#[timed(flops = 1, flops = 2)]
fn twice() {}

#[timed(bytes)]
fn no_value() {}

#[timed(parallel = true)]
fn needless_value() {}

#[timed(name = "all")]
mod group {}

fn main() {}
