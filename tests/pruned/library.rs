//! A dependency with every form of probe. The program calls some often, and their namesakes once.

#![deny(warnings, clippy::pedantic)]

use hpc_timer::{Guard, region, timed};

pub struct Hot;
pub struct Cold;

impl Hot {
    #[timed]
    pub fn alone(&self) -> u64 {
        1
    }
}

impl Cold {
    #[timed]
    pub fn alone(&self) -> u64 {
        2
    }
}

#[timed]
impl Hot {
    pub fn grouped(&self) {}
}

#[timed]
impl Cold {
    pub fn grouped(&self) {}
}

pub trait Width {
    fn width(self) -> usize;
}

macro_rules! widths {
    ($($number:ty)*) => {
        $(impl Width for $number {
            #[timed]
            fn width(self) -> usize {
                size_of::<$number>()
            }
        })*
    };
}

widths!(u8 u16);

#[timed]
pub mod r#mod {
    pub fn r#loop<T>(value: T) -> T {
        value
    }
}

#[timed(name = "secret \"name\" #1\n", flops = count_evaluation())]
pub fn named() {}

pub fn blocks(level: u64) {
    region!("secret block", tag = level % 2, bytes = count_evaluation(), {});
    let guard: Guard = region!("secret guard", flops = count_evaluation());
    guard.add_bytes(8);
}

pub static EVALUATIONS: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);

fn count_evaluation() -> u64 {
    EVALUATIONS.fetch_add(1, std::sync::atomic::Ordering::Relaxed)
}
