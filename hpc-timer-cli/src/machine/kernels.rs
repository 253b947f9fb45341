//! The loops that reach a machine's ceilings, in the widest instructions that its processor has.
//!
//! Invariant: an `InstructionSet` comes only from `widest`, which has seen that it can run here.

#![allow(unsafe_code)]

use std::hint::black_box;

/// Ways to move memory. Which is the fastest depends on the level and the processor.
#[derive(Clone, Copy)]
pub enum Traffic {
    Read,
    Copy,
    Triad,
    Update,
}

impl Traffic {
    pub const ALL: [Self; 4] = [Self::Read, Self::Copy, Self::Triad, Self::Update];
}

#[derive(Clone, Copy)]
pub struct InstructionSet {
    pub name: &'static str,
    arithmetic: [unsafe fn() -> f64; 2],
    traffic: unsafe fn(Traffic, [&mut [f64]; 3]) -> f64,
}

impl InstructionSet {
    pub fn widest() -> Self {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx512f") {
            return avx512::SET;
        } else if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            return avx2::SET;
        }
        baseline::SET
    }

    /// Some microseconds of arithmetic, in `f64` or in `f32`. Gives the flops.
    pub fn compute(&self, single: bool) -> f64 {
        // SAFETY: by the invariant.
        unsafe { self.arithmetic[usize::from(single)]() }
    }

    /// One pass over three arrays of one length. Gives the bytes, counted as STREAM does.
    pub fn stream(&self, traffic: Traffic, arrays: [&mut [f64]; 3]) -> f64 {
        // SAFETY: by the invariant.
        unsafe { (self.traffic)(traffic, arrays) }
    }
}

/// Every kind touches all three arrays, so that they stay in the level that is being measured.
#[inline(always)]
fn pass(traffic: Traffic, [a, b, c]: [&mut [f64]; 3]) -> f64 {
    let (bytes, scale) = (size_of_val(a) as f64, black_box(1e-9));
    let rows = a.iter_mut().zip(b.iter_mut()).zip(c.iter_mut());
    match traffic {
        Traffic::Read => {
            black_box(
                rows.fold(0, |bits, ((a, b), c)| bits ^ a.to_bits() ^ b.to_bits() ^ c.to_bits()),
            );
            3.0 * bytes
        }
        Traffic::Copy => {
            rows.for_each(|((a, b), c)| (*a, *b) = (*c + scale, *c));
            3.0 * bytes
        }
        Traffic::Triad => {
            rows.for_each(|((a, b), c)| *a = *b + scale * *c);
            3.0 * bytes
        }
        Traffic::Update => {
            rows.for_each(|((a, b), c)| (*a, *b, *c) = (*a + scale, *b + scale, *c + scale));
            6.0 * bytes
        }
    }
}

const ROUNDS: usize = 10_000;

/// `chains` independent sums hide the latency of a multiply-add, and still fit the registers.
macro_rules! instruction_set {
    ($name:literal, $(#[$features:meta])? chains: $chains:literal, $([$float:ident, $splat:expr, $fma:expr]),+) => {
        pub const SET: super::InstructionSet =
            super::InstructionSet { name: $name, arithmetic: [$($float),+], traffic };

        $(#[$features])?
        fn traffic(traffic: super::Traffic, arrays: [&mut [f64]; 3]) -> f64 {
            super::pass(traffic, arrays)
        }

        instruction_set!(@each [$(#[$features])?] $chains $([$float, $splat, $fma])+);
    };
    (@each $features:tt $chains:literal $($precision:tt)+) => {
        $(instruction_set!(@one $features $chains $precision);)+
    };
    (@one [$($features:tt)*] $chains:literal [$float:ident, $splat:expr, $fma:expr]) => {
        $($features)*
        fn $float() -> f64 {
            let (factor, term) = std::hint::black_box(($splat(0.999), $splat(0.001)));
            let mut sums = std::hint::black_box([term; $chains]);
            for _ in 0..super::ROUNDS {
                for sum in &mut sums {
                    *sum = $fma(*sum, factor, term);
                }
            }
            (2 * super::ROUNDS * size_of_val(&std::hint::black_box(sums)) / size_of::<$float>()) as f64
        }
    };
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;
    instruction_set!(
        "AVX-512 FMA", #[target_feature(enable = "avx512f")] chains: 16,
        [f64, _mm512_set1_pd, _mm512_fmadd_pd], [f32, _mm512_set1_ps, _mm512_fmadd_ps]
    );
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;
    instruction_set!(
        "AVX2 FMA", #[target_feature(enable = "avx2,fma")] chains: 12,
        [f64, _mm256_set1_pd, _mm256_fmadd_pd], [f32, _mm256_set1_ps, _mm256_fmadd_ps]
    );
}

#[cfg(target_arch = "aarch64")]
mod baseline {
    use std::arch::aarch64::*;
    instruction_set!(
        "NEON FMA", #[target_feature(enable = "neon")] chains: 24,
        [f64, vdupq_n_f64, vfmaq_f64], [f32, vdupq_n_f32, vfmaq_f32]
    );
}

#[cfg(not(target_arch = "aarch64"))]
mod baseline {
    use std::ops::{Add, Mul};

    #[inline(always)]
    fn multiply_add<T, const N: usize>(sum: [T; N], factor: [T; N], term: [T; N]) -> [T; N]
    where
        T: Copy + Mul<Output = T> + Add<Output = T>,
    {
        std::array::from_fn(|lane| sum[lane] * factor[lane] + term[lane])
    }

    instruction_set!(
        "128-bit multiply and add", chains: 12,
        [f64, |it: f64| [it; 2], multiply_add], [f32, |it: f32| [it; 4], multiply_add]
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vector_holds_twice_as_many_f32_and_passes_do_what_they_count() {
        for set in [InstructionSet::widest(), baseline::SET] {
            assert_eq!(set.compute(true), 2.0 * set.compute(false));
            let [mut a, mut b, mut c] = [0.0, 2.0, 1e9].map(|value| vec![value; 100]);
            assert_eq!(set.stream(Traffic::Triad, [&mut a, &mut b, &mut c]), 2400.0);
            assert_eq!(a, [3.0; 100]);
        }
    }
}
