//! Small functions, none marked `#[inline]`: rustc inlines them into other crates only while
//! nothing of a probe is left in them.

#![forbid(unsafe_code, unused_braces, unreachable_code)]
#![deny(warnings, clippy::pedantic)]

pub use timer;
use timer::{region, timed};

#[must_use]
pub fn plain(x: f64) -> f64 {
    x * 1.5 + 2.0
}

#[must_use]
#[timed(crate = timer, name = "secret attribute", flops = 2, tag = "secret tag")]
pub fn with_attribute(x: f64) -> f64 {
    x * 1.5 + 2.0
}

#[must_use]
pub fn with_block(x: f64) -> f64 {
    region!("secret block", parallel, bytes = size_of_val(&x), { x * 1.5 + 2.0 })
}

#[must_use]
pub fn with_guard(x: f64) -> f64 {
    let guard = region!("secret guard", parent = timer::context());
    guard.add_flops(2);
    x * 1.5 + 2.0
}

#[timed(crate = timer)]
pub fn idle_function() {}

/// In edition 2021 a tail's temporaries outlive the locals, and both go before the parameters.
#[timed(crate = timer)]
pub fn drop_order<T>(_parameter: T, make: impl Fn(&'static str) -> T) -> usize {
    let _local = make("local");
    size_of_val(&make("tail"))
}

/// An `impl PartialEq<Other> for i32`, or the like, in any dependency of the timer would break this.
#[must_use]
pub fn infers_types(count: i32, size: usize, share: f64) -> bool {
    count == [1, 2].iter().sum() && size == 3_u8.into() && share < [0.5, 2.0].iter().product()
}
