//! What a cell keeps of its items, and the statistics that follow from that.

use super::unit::Unit;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Statistic {
    Calls,
    Time,
    /// The cell's part of its row's time.
    Share,
    Sum,
    Mean,
    Min,
    Max,
}

#[derive(Clone, Copy)]
pub struct Cell {
    pub items: u64,
    pub time_ns: f64,
    /// How many of the items have a value, and the sum and the extremes of those values.
    valued: u64,
    sum: f64,
    extremes: [f64; 2],
}

/// Pearson's correlation of two quantities, by Welford's updates. Plain sums of squares would lose all
/// their digits on large values that vary little.
#[derive(Clone, Copy, Default)]
pub struct Correlation {
    pub pairs: u64,
    means: [f64; 2],
    squares: [f64; 2],
    products: f64,
}

impl Statistic {
    pub const NAMES: [(&str, Self); 7] = [
        ("calls", Self::Calls),
        ("time", Self::Time),
        ("share", Self::Share),
        ("sum", Self::Sum),
        ("mean", Self::Mean),
        ("min", Self::Min),
        ("max", Self::Max),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|it| it.1 == self).map_or("", |it| it.0)
    }

    pub fn takes_quantity(self) -> bool {
        !matches!(self, Self::Calls | Self::Time | Self::Share)
    }

    /// Whether the figure of several cells together is the sum of theirs.
    pub fn adds_up(self) -> bool {
        matches!(self, Self::Calls | Self::Time | Self::Sum)
    }

    pub fn unit(self, of_quantity: Unit) -> Unit {
        match self {
            Self::Calls => Unit::Count,
            Self::Time => Unit::Nanoseconds,
            Self::Share => Unit::Percent,
            _ => of_quantity,
        }
    }
}

impl Cell {
    pub const EMPTY: Self = Self {
        items: 0,
        time_ns: 0.0,
        valued: 0,
        sum: 0.0,
        extremes: [f64::INFINITY, f64::NEG_INFINITY],
    };

    /// Adds an item, apart from its time.
    pub fn add(&mut self, value: Option<f64>) {
        self.items += 1;
        if let Some(value) = value {
            (self.valued, self.sum) = (self.valued + 1, self.sum + value);
            self.extremes = [self.extremes[0].min(value), self.extremes[1].max(value)];
        }
    }

    pub fn plus(self, other: &Self) -> Self {
        Self {
            items: self.items + other.items,
            time_ns: self.time_ns + other.time_ns,
            valued: self.valued + other.valued,
            sum: self.sum + other.sum,
            extremes: [
                self.extremes[0].min(other.extremes[0]),
                self.extremes[1].max(other.extremes[1]),
            ],
        }
    }

    pub fn without_value(&self) -> u64 {
        self.items - self.valued
    }

    /// `None` where the cell is empty. `row` is the whole of the cell's row.
    pub fn figure(&self, statistic: Statistic, row: &Self) -> Option<f64> {
        // A slice of time may have the time of a call that began in an earlier one.
        let has_time: bool = self.items > 0 || self.time_ns > 0.0;
        let (is_known, figure): (bool, f64) = match statistic {
            Statistic::Calls => (self.items > 0, self.items as f64),
            Statistic::Time => (has_time, self.time_ns),
            Statistic::Share => (has_time, 100.0 * self.time_ns / row.time_ns),
            Statistic::Sum => (self.valued > 0, self.sum),
            Statistic::Mean => (self.valued > 0, self.sum / self.valued as f64),
            Statistic::Min => (self.valued > 0, self.extremes[0]),
            Statistic::Max => (self.valued > 0, self.extremes[1]),
        };
        (is_known && figure.is_finite()).then_some(figure)
    }
}

impl Correlation {
    pub fn add(&mut self, pair: [f64; 2]) {
        self.pairs += 1;
        let before: [f64; 2] = [0, 1].map(|at| pair[at] - self.means[at]);
        self.means = [0, 1].map(|at| self.means[at] + before[at] / self.pairs as f64);
        let after: [f64; 2] = [0, 1].map(|at| pair[at] - self.means[at]);
        self.squares = [0, 1].map(|at| self.squares[at] + before[at] * after[at]);
        self.products += before[0] * after[1];
    }

    /// `None` if either quantity never varies, or for two pairs, which always lie on a line.
    pub fn coefficient(&self) -> Option<f64> {
        let found: f64 = self.products / (self.squares[0].sqrt() * self.squares[1].sqrt());
        (self.pairs > 2 && found.is_finite()).then(|| found.clamp(-1.0, 1.0))
    }
}

#[cfg(test)]
mod tests {
    use super::Correlation;

    #[test]
    fn the_correlation_keeps_its_digits_far_from_zero() {
        let of = |pairs: &[[f64; 2]]| {
            let mut correlation = Correlation::default();
            pairs.iter().for_each(|it| correlation.add([it[0] + 1e12, it[1]]));
            correlation.coefficient()
        };
        assert!((of(&[[1.0, 1.0], [2.0, 3.0], [3.0, 2.0]]).unwrap() - 0.5).abs() < 1e-9);
        assert_eq!(of(&[[1.0, 4.0], [2.0, 4.0], [3.0, 4.0]]), None);
        assert_eq!(of(&[[1.0, 1.0], [2.0, 3.0]]), None);
    }
}
