//! Whether two sets of repeats differ by more than they scatter.

/// Student's t at 99%, two-sided, by degrees of freedom. A comparison has many rows, so 95% would
/// raise a false alarm in most.
const CRITICAL: [(usize, f64); 13] = [
    (1, 63.66),
    (2, 9.925),
    (3, 5.841),
    (4, 4.604),
    (5, 4.032),
    (6, 3.707),
    (7, 3.499),
    (8, 3.355),
    (10, 3.169),
    (14, 2.977),
    (20, 2.845),
    (30, 2.750),
    (60, 2.660),
];

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}

/// The difference of means that noise alone would rarely exceed. `None` without repeats.
pub fn margin(old: &[f64], new: &[f64]) -> Option<f64> {
    let squares = |values: &[f64]| -> f64 {
        let mean: f64 = mean(values);
        values.iter().map(|value| (value - mean).powi(2)).sum()
    };
    let freedom: usize = (old.len() + new.len()).checked_sub(2)?;
    let (_, critical) = CRITICAL.iter().rfind(|(least, _)| *least <= freedom)?;
    let variance: f64 = (squares(old) + squares(new)) / freedom as f64;
    Some(critical * (variance * (1.0 / old.len() as f64 + 1.0 / new.len() as f64)).sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_margin_is_students() {
        // A pooled variance of 2.5, with four degrees of freedom.
        let found = margin(&[9.0, 10.0, 11.0], &[18.0, 20.0, 22.0]).unwrap();
        assert!((found - 4.604 * (2.5_f64 * 2.0 / 3.0).sqrt()).abs() < 1e-12);
        assert_eq!(margin(&[1.0], &[2.0]), None);
    }

    #[test]
    fn noise_alone_passes_the_margin_about_once_in_a_hundred() {
        let mut random = fastrand::Rng::with_seed(6);
        let mut repeats = || [(); 5].map(|()| (0..12).map(|_| random.f64()).sum::<f64>());
        let alarms = (0..10_000).filter(|_| {
            let (old, new) = (repeats(), repeats());
            (mean(&old) - mean(&new)).abs() > margin(&old, &new).unwrap()
        });
        assert!((60..140).contains(&alarms.count()));
    }
}
