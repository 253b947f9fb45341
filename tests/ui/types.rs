use hpc_timer::timed;

#[timed]
fn in_the_body() -> u32 {
    let one = 1;
    one + 1;
    "two"
}

#[timed(flops = missing)]
fn in_an_option() {}

fn main() {}
