//! Percentages, as the options of several subcommands take them.

/// Parses `5%` or `5` as 5.
pub fn percentage(text: &str) -> Result<f64, &'static str> {
    let number: Option<f64> = text.strip_suffix('%').unwrap_or(text).trim().parse().ok();
    number.filter(|it| it.is_finite() && *it >= 0.0).ok_or("it takes a percentage, such as 5%")
}
