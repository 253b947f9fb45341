//! Chooses the columns of a numeric quantity: one for each value if there are few, and bins otherwise.

use super::unit::Unit;
use hpc_timer_data::view::style::Style;

/// Values that span more than this ratio get bins of equal ratio, and others bins of equal width.
const WIDEST_LINEAR: f64 = 8.0;

/// What a first pass learns of a quantity's values.
#[derive(Clone)]
pub struct Range {
    least: f64,
    most: f64,
    least_positive: f64,
    are_whole: bool,
    /// The different values in rising order, until there are more than `columns`.
    distinct: Vec<f64>,
    columns: usize,
}

pub enum Bins {
    /// In rising order.
    Values(Vec<f64>),
    /// A bin runs from its edge to just below the next one. The last bin includes its end.
    Edges(Vec<f64>),
}

impl Range {
    /// Its bins will be at most `columns`.
    pub fn new(columns: usize) -> Self {
        let (least, most) = (f64::INFINITY, f64::NEG_INFINITY);
        Self { least, most, least_positive: least, are_whole: true, distinct: Vec::new(), columns }
    }

    pub fn add(&mut self, value: f64) {
        (self.least, self.most) = (self.least.min(value), self.most.max(value));
        if value > 0.0 {
            self.least_positive = self.least_positive.min(value);
        }
        self.are_whole &= value == value as i64 as f64;
        if self.distinct.len() <= self.columns {
            let place: usize = self.distinct.partition_point(|it| *it < value);
            if self.distinct.get(place) != Some(&value) {
                self.distinct.insert(place, value);
            }
        }
    }

    /// The edges are rounded to the digits that their headings show, so the headings are exact.
    pub fn bins(&self, unit: Unit) -> Bins {
        // No two times are quite alike, so a few of them would make columns that say nothing.
        if self.distinct.len() <= self.columns && unit != Unit::Nanoseconds {
            return Bins::Values(self.distinct.clone());
        }
        let inner: Vec<f64> = self.inner_edges();
        let with_digits = |digits: usize| {
            let whole = |edge: f64| if self.are_whole { edge.ceil() } else { edge };
            let inner = inner.iter().map(|&edge| rounded(whole(edge), digits));
            let mut edges: Vec<f64> = vec![outwards(self.least, digits, -1.0)];
            edges.extend(inner.filter(|&edge| self.least < edge && edge < self.most));
            edges.dedup();
            edges.push(outwards(self.most, digits, 1.0));
            edges
        };
        // A time is always written to three digits. Other values get more where they lie close together.
        let most_digits: usize = if unit == Unit::Nanoseconds { 3 } else { 15 };
        let enough: usize = with_digits(most_digits).len();
        let fitting = (3..most_digits).map(with_digits).find(|edges| edges.len() >= enough);
        Bins::Edges(fitting.unwrap_or_else(|| with_digits(most_digits)))
    }

    fn inner_edges(&self) -> Vec<f64> {
        // On a log scale, zero gets the first bin to itself.
        let skipped = usize::from(self.least == 0.0);
        let is_log: bool = self.least >= 0.0
            && self.columns > 2 * skipped
            && self.most > WIDEST_LINEAR * self.least_positive;
        let edge = |at: usize| {
            if is_log {
                let share: f64 = (at - skipped) as f64 / (self.columns - skipped) as f64;
                ((1.0 - share) * self.least_positive.ln() + share * self.most.ln()).exp()
            } else {
                let share: f64 = at as f64 / self.columns as f64;
                (1.0 - share) * self.least + share * self.most
            }
        };
        let mut edges: Vec<f64> = (1..self.columns).map(edge).collect();
        if is_log && skipped > 0 {
            edges[0] = outwards(self.least_positive, 3, -1.0);
        }
        edges
    }
}

/// Rounds to so many significant digits.
fn rounded(value: f64, digits: usize) -> f64 {
    let text: String = format!("{value:.*e}", digits - 1);
    text.parse().ok().filter(|it: &f64| it.is_finite()).unwrap_or(value)
}

/// Rounds up where `direction` is 1, and down where it is -1.
fn outwards(value: f64, digits: usize, direction: f64) -> f64 {
    let step: f64 = 10_f64.powf(value.abs().log10().floor() + 1.0 - digits as f64);
    let near = [value, value + direction * step].map(|it| rounded(it, digits));
    near.into_iter().find(|it| it.is_finite() && (it - value) * direction >= 0.0).unwrap_or(value)
}

impl Bins {
    pub fn len(&self) -> usize {
        match self {
            Self::Values(values) => values.len(),
            Self::Edges(edges) => edges.len() - 1,
        }
    }

    pub fn place(&self, value: f64) -> usize {
        let (Self::Values(starts) | Self::Edges(starts)) = self;
        starts[..self.len()].partition_point(|start| *start <= value).saturating_sub(1)
    }

    /// The text of each value, or of each edge.
    pub fn texts(&self, unit: Unit, style: Style) -> Vec<String> {
        let (Self::Values(all) | Self::Edges(all)) = self;
        let is_short = |it: &f64| rounded(*it, 3) == *it;
        let are_short: bool = all.iter().all(is_short);
        // The values of a ratio have endless digits, and need only be told apart.
        let are_apart = |digits: &usize| {
            all.iter().is_sorted_by(|a, b| rounded(**a, *digits) < rounded(**b, *digits))
        };
        let digits: usize = (3..17).find(are_apart).unwrap_or(17);
        let text = |&it: &f64| match unit {
            Unit::Nanoseconds | Unit::Bytes if are_short => unit.text(it, style),
            _ if it.fract() == 0.0 => unit.exact_text(it, style),
            _ if matches!(self, Self::Edges(_)) => unit.exact_text(it, style),
            _ => unit.exact_text(rounded(it, digits), style),
        };
        all.iter().map(text).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bins(values: &[f64], columns: usize, unit: Unit) -> Bins {
        let mut range = Range::new(columns);
        values.iter().for_each(|&it| range.add(it));
        range.bins(unit)
    }

    #[test]
    fn few_values_get_a_column_each_and_others_get_round_edges() {
        let texts =
            |values, columns, unit| bins(values, columns, unit).texts(unit, Style::default());
        assert_eq!(texts(&[8208.0, 8.0, 8209.0], 3, Unit::Bytes), ["8 B", "8,208 B", "8,209 B"]);
        assert_eq!(texts(&[0.0, 1.0, 7.0, 30.0, 100.0], 3, Unit::Count), ["0", "1", "11", "100"]);
        assert_eq!(
            texts(&[1234.0, 2001.0], 2, Unit::Nanoseconds),
            ["1.23 µs", "1.62 µs", "2.01 µs"]
        );
        assert_eq!(texts(&[-3.0, 0.5, 1.0], 2, Unit::Number), ["-3", "-1", "1"]);
        assert_eq!(
            texts(&[1000.1, 1000.2, 1000.5], 2, Unit::Number),
            ["1000.1", "1000.3", "1000.5"]
        );
    }

    #[test]
    fn every_value_lies_between_the_edges_of_its_bin() {
        let mut random = fastrand::Rng::with_seed(21);
        for _ in 0..2000 {
            let unit = [Unit::Nanoseconds, Unit::Count, Unit::Number][random.usize(..3)];
            let (scale, offset) =
                (10_f64.powi(random.i32(-300..300)), [0.0, -0.5, 1e6][random.usize(..3)]);
            let mut value = || match unit {
                Unit::Number => (random.f64().powi(4) + offset) * scale,
                _ => (random.u64(..1 << 40) >> random.u32(..44)) as f64,
            };
            let values: Vec<f64> = (0..30).map(|_| value()).collect();
            let columns = random.usize(1..20);
            let found = bins(&values, columns, unit);
            assert!((1..=columns).contains(&found.len()));
            for &value in &values {
                let at = found.place(value);
                match &found {
                    Bins::Values(all) => assert_eq!(all[at], value),
                    Bins::Edges(edges) => {
                        let is_last = at + 1 == found.len() && value == edges[at + 1];
                        assert!(
                            edges[at] <= value && (value < edges[at + 1] || is_last),
                            "{edges:?}"
                        );
                    }
                }
            }
        }
    }
}
