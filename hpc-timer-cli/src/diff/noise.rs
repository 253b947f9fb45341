//! Whether two sets of repeats differ by more than they scatter.

/// Student's t by degrees of freedom: at 99% two-sided, and at 95% one-sided.
///
/// The first is for calling a change real. A comparison has many rows, so 95% would raise a false alarm
/// in most. The second is for passing a row. A slow row must then slip through by its own luck, however
/// many others there are.
const CRITICAL: [(usize, f64, f64); 13] = [
    (1, 63.66, 6.314),
    (2, 9.925, 2.920),
    (3, 5.841, 2.353),
    (4, 4.604, 2.132),
    (5, 4.032, 2.015),
    (6, 3.707, 1.943),
    (7, 3.499, 1.895),
    (8, 3.355, 1.860),
    (10, 3.169, 1.812),
    (14, 2.977, 1.761),
    (20, 2.845, 1.725),
    (30, 2.750, 1.697),
    (60, 2.660, 1.671),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Margins {
    /// The difference of means that noise alone would rarely exceed.
    pub chance: f64,
    /// How much of a true rise the noise could hide.
    pub hidden: f64,
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}

/// `None` without repeats.
pub fn margins(old: &[f64], new: &[f64]) -> Option<Margins> {
    let squares = |values: &[f64]| -> f64 {
        let mean: f64 = mean(values);
        values.iter().map(|value| (value - mean).powi(2)).sum()
    };
    let freedom: usize = (old.len() + new.len()).checked_sub(2)?;
    let (_, for_alarm, for_pass) = CRITICAL.iter().rfind(|(least, ..)| *least <= freedom)?;
    let variance: f64 = (squares(old) + squares(new)) / freedom as f64;
    let error: f64 = (variance * (1.0 / old.len() as f64 + 1.0 / new.len() as f64)).sqrt();
    Some(Margins { chance: for_alarm * error, hidden: for_pass * error })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_margin_is_students() {
        // A pooled variance of 2.5, with four degrees of freedom.
        let found = margins(&[9.0, 10.0, 11.0], &[18.0, 20.0, 22.0]).unwrap();
        assert!((found.chance - 4.604 * (2.5_f64 * 2.0 / 3.0).sqrt()).abs() < 1e-12);
        assert!((found.hidden / found.chance - 2.132 / 4.604).abs() < 1e-12);
        assert_eq!(margins(&[1.0], &[2.0]), None);
    }

    #[test]
    fn noise_alone_passes_the_margin_about_once_in_a_hundred() {
        let mut random = fastrand::Rng::with_seed(6);
        let mut repeats = || [(); 5].map(|()| (0..12).map(|_| random.f64()).sum::<f64>());
        let alarms = (0..10_000).filter(|_| {
            let (old, new) = (repeats(), repeats());
            (mean(&old) - mean(&new)).abs() > margins(&old, &new).unwrap().chance
        });
        assert!((60..140).contains(&alarms.count()));
    }
}
