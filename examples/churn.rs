//! Allocation churn, and its cure. The allocator takes a large buffer from the kernel and gives it
//! back when it is freed, so a fresh one for each step is paid for in page faults and system time.

use hpc_timer::{Config, CountingAllocator, timed};
use std::alloc::System;

#[global_allocator]
static ALLOCATOR: CountingAllocator<System> = CountingAllocator::new(System);

const POINTS: usize = 5_000_000;
const STEPS: usize = 20;

fn diffuse(field: &[f64], next: &mut [f64]) {
    for (next, around) in next[1..].iter_mut().zip(field.windows(3)) {
        *next = 0.25 * around[0] + 0.5 * around[1] + 0.25 * around[2];
    }
}

#[timed]
fn fresh_buffers(mut field: Vec<f64>) -> Vec<f64> {
    for _ in 0..STEPS {
        let mut next: Vec<f64> = vec![0.0; POINTS];
        diffuse(&field, &mut next);
        field = next;
    }
    field
}

#[timed]
fn two_buffers(mut field: Vec<f64>) -> Vec<f64> {
    let mut next: Vec<f64> = vec![0.0; POINTS];
    for _ in 0..STEPS {
        diffuse(&field, &mut next);
        std::mem::swap(&mut field, &mut next);
    }
    field
}

fn main() -> Result<(), hpc_timer::Error> {
    Config::new().report("flat").counters("user-time,system-time,memory").apply()?;
    let mut field: Vec<f64> = vec![0.0; POINTS];
    field[POINTS / 2] = 1.0;
    assert_eq!(fresh_buffers(field.clone()), two_buffers(field));
    Ok(())
}
