//! Least-squares models of how a time depends on a parameter.

/// A model has two coefficients and a form, so fewer points would fit anything.
pub const FEWEST_POINTS: usize = 4;

/// A plainer form wins unless its error is this many times the best one's. Among so many forms, one
/// always fits the noise.
const PLAIN_ALLOWANCE: f64 = 3.0;
/// A model that is off by more than this is not to be trusted.
pub const POOR_FIT: f64 = 0.15;
/// An error this small is no reason to prefer any form.
const NEGLIGIBLE: f64 = 1e-4;

/// nᵃ·logᵇn, with `a` as a fraction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Form {
    pub power: (u8, u8),
    pub logs: u8,
}

/// c₀ + c₁·form.
#[derive(Clone, Copy, Debug)]
pub struct Model {
    pub form: Form,
    pub coefficients: [f64; 2],
    /// The typical residual, as a share of the value.
    pub error: f64,
    pub r_squared: f64,
}

impl Form {
    pub const CONSTANT: Self = Self { power: (0, 1), logs: 0 };

    fn all() -> impl Iterator<Item = Self> {
        let whole = (0..=5).map(|power| (power, 1));
        let fractions =
            [(1, 2), (3, 2), (5, 2), (7, 2), (1, 3), (2, 3), (4, 3), (5, 3), (7, 3), (8, 3)];
        whole.chain(fractions).flat_map(|power| (0..=2).map(move |logs| Self { power, logs }))
    }

    /// How unlikely this form is to be the true one. It is 0 for a constant.
    fn oddity(self) -> u8 {
        match (self.power, self.logs) {
            ((0, _), 0) => 0,
            ((_, 1), 0) | ((0 | 1, 1), 1) => 1,
            ((_, 2), 0) | ((_, 1), 1) => 2,
            _ => 3,
        }
    }

    fn at(self, n: f64) -> f64 {
        n.powf(f64::from(self.power.0) / f64::from(self.power.1)) * n.log2().powi(self.logs.into())
    }

    pub fn text(self, ascii: bool) -> String {
        let raised = |base: &str, power: u8| match power {
            0 => None,
            1 => Some(base.to_owned()),
            _ if ascii => Some(format!("{base}^{power}")),
            _ => Some(format!("{base}{}", ["²", "³", "⁴", "⁵"][usize::from(power) - 2])),
        };
        let power: Option<String> = match self.power {
            (whole, 1) => raised("n", whole),
            (above, below) => Some(format!("n^({above}/{below})")),
        };
        let logs: Option<String> = raised("log", self.logs).map(|log| log + " n");
        power
            .into_iter()
            .chain(logs)
            .reduce(|a, b| format!("{a} {b}"))
            .unwrap_or("constant".to_owned())
    }
}

/// The c₀ and c₁ with which c₀ + c₁·x has the least relative error. The values must be above 0.
fn line(points: &[(f64, f64)]) -> [f64; 2] {
    let sum = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
        points.iter().map(|&(x, y)| term(x, y) / (y * y)).sum()
    };
    let weight: f64 = sum(&|_, _| 1.0);
    let (mean_x, mean_y) = (sum(&|x, _| x) / weight, sum(&|_, y| y) / weight);
    let slope: f64 = sum(&|x, y| (x - mean_x) * (y - mean_y)) / sum(&|x, _| (x - mean_x).powi(2));
    let is_flat: bool = points.iter().all(|point| point.0 == points[0].0);
    match mean_y - slope * mean_x {
        _ if is_flat => [mean_y, 0.0],
        // A negative time at the origin would let a wrong form bend to the points.
        ..0.0 => [0.0, sum(&|x, y| x * y) / sum(&|x, _| x * x)],
        intercept => [intercept, slope],
    }
}

fn fit(form: Form, points: &[(f64, f64)]) -> Model {
    let points: Vec<(f64, f64)> = points.iter().map(|&(n, y)| (form.at(n), y)).collect();
    let [c0, c1] = line(&points);
    let squares = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
        points.iter().map(|&(x, y)| term(x, y).powi(2)).sum()
    };
    let count = points.len() as f64;
    let freedom: f64 = count - if form == Form::CONSTANT { 1.0 } else { 2.0 };
    let mean: f64 = points.iter().map(|point| point.1).sum::<f64>() / count;
    Model {
        form,
        coefficients: [c0, c1],
        error: (squares(&|x, y| ((c0 + c1 * x) / y).ln()) / freedom).sqrt().exp_m1(),
        r_squared: 1.0 - squares(&|x, y| c0 + c1 * x - y) / squares(&|_, y| y - mean),
    }
}

/// `None` with too few points. `expected` is the form that the declared work has: it wins wherever
/// it fits.
pub fn best_model(points: &[(f64, f64)], expected: Option<Form>) -> Option<Model> {
    if points.len() < FEWEST_POINTS || points.iter().any(|point| point.1 <= 0.0) {
        return None;
    }
    let mut models: Vec<Model> = Form::all().map(|form| fit(form, points)).collect();
    models.retain(|model| model.error.is_finite());
    let least: f64 = models.iter().map(|model| model.error).reduce(f64::min)?;
    models.retain(|model| match Some(model.form) == expected {
        true => model.error <= (PLAIN_ALLOWANCE * least).max(POOR_FIT),
        false => model.error <= (PLAIN_ALLOWANCE * least + NEGLIGIBLE).min(least + POOR_FIT),
    });
    let rank = |it: &Model| (Some(it.form) != expected, it.form.oddity());
    models.into_iter().min_by(|a, b| rank(a).cmp(&rank(b)).then(a.error.total_cmp(&b.error)))
}

/// The f of Amdahl's law, T(p) = T(1)·(f + (1 − f)/p), from (workers, time). With two points it is
/// the Karp–Flatt metric. It is above 1 where more workers are slower.
pub fn serial_fraction(points: &[(f64, f64)]) -> Option<f64> {
    let [serial, parallel] =
        line(&points.iter().map(|&(p, time)| (1.0 / p, time)).collect::<Vec<(f64, f64)>>());
    Some(serial / (serial + parallel)).filter(|it| points.len() > 1 && it.is_finite() && *it >= 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZES: [f64; 6] = [50.0, 100.0, 200.0, 400.0, 800.0, 1600.0];

    #[test]
    fn every_form_is_found_in_exact_points_with_its_coefficients() {
        for form in Form::all().filter(|form| *form != Form::CONSTANT) {
            let constant = form.at(50.0);
            let model = best_model(&SIZES.map(|n| (n, constant + 3.0 * form.at(n))), None).unwrap();
            assert_eq!(model.form, form);
            let [c0, c1] = model.coefficients;
            assert!((c0 / constant - 1.0).abs() < 1e-6 && (c1 - 3.0).abs() < 1e-6, "{model:?}");
        }
        assert_eq!(best_model(&SIZES.map(|n| (n, 7.0)), None).unwrap().form, Form::CONSTANT);
    }

    #[test]
    fn noise_seldom_turns_a_cube_into_something_odd() {
        let mut random = fastrand::Rng::with_seed(3);
        let cubes = (0..500).filter(|_| {
            let points = SIZES.map(|n| (n, (2e4 + n.powi(3)) * (0.95 + 0.1 * random.f64())));
            best_model(&points, None).unwrap().form == Form { power: (3, 1), logs: 0 }
        });
        assert!(cubes.count() >= 490);
    }

    #[test]
    fn three_points_are_too_few() {
        assert!(best_model(&[(1.0, 1.0), (2.0, 8.0), (3.0, 27.0)], None).is_none());
    }

    #[test]
    fn amdahls_fraction_is_found_from_any_workers() {
        for workers in [&[1.0, 2.0][..], &[4.0, 8.0, 64.0]] {
            let points: Vec<_> = workers.iter().map(|&p| (p, 100.0 * (0.1 + 0.9 / p))).collect();
            assert!((serial_fraction(&points).unwrap() - 0.1).abs() < 1e-9);
        }
        assert_eq!(serial_fraction(&[(2.0, 5.0)]), None);
    }
}
