#![deny(warnings)]

use fixture_library as library;
use std::hint::black_box;

/// Each becomes a symbol of its own, whose machine code the tests compare.
macro_rules! loops {
    ($($name:ident: $function:path),*) => {
        $(#[unsafe(no_mangle)]
        #[inline(never)]
        fn $name(values: &mut [f64]) {
            values.iter_mut().for_each(|value| *value = $function(*value));
        })*
        const LOOPS: &[fn(&mut [f64])] = &[$($name),*];
    };
}

loops! {
    loop_plain: library::plain,
    loop_attribute: library::with_attribute,
    loop_block: library::with_block,
    loop_guard: library::with_guard
}

struct Loud(&'static str);

impl Drop for Loud {
    fn drop(&mut self) {
        println!("drop {}", self.0);
    }
}

#[library::timer::timed(crate = library::timer)]
fn through_a_reexport() {}

fn main() -> Result<(), hpc_timer::Error> {
    hpc_timer::Config::new().report("flat").apply()?;
    let mut values: [f64; 3] = [0.0; 3];
    black_box(LOOPS).iter().for_each(|run| run(&mut values));
    println!("{values:?}");
    library::drop_order(Loud("parameter"), Loud);
    through_a_reexport();

    let profile = hpc_timer::snapshot();
    let mut calls: Vec<u64> = profile.flat_rows().iter().map(|row| row.stats().calls()).collect();
    calls.sort_unstable();
    println!("calls {calls:?}");
    let mut arguments = std::env::args().skip(1);
    if let Some(file) = arguments.next() {
        profile.save(file)?;
    }
    if let Some(file) = arguments.next() {
        println!("{}", hpc_timer::Profile::load(file)?.flat());
    }
    Ok(())
}
