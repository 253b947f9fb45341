//! The programs' input: a size, and numbers that look random but are the same in every run.

/// The program's one argument. The work grows about in step with it, and 100 takes about 0.1 s.
pub fn size() -> usize {
    std::env::args().nth(1).map_or(100, |it| it.parse().expect("the size is a whole number"))
}

/// A linear congruential generator.
#[derive(Default)]
pub struct Random(u64);

impl Random {
    /// A number from 0 up to 1.
    pub fn fraction(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 11) as f64 / (1_u64 << 53) as f64
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.fraction() * limit as f64) as usize
    }
}
