//! Times and sizes as people type them, in the settings and in the command's options.

use std::time::Duration;

/// Reads a number with its unit, such as `500ms`, `30 s` or `1.5h`.
///
/// ```
/// use hpc_timer_data::units::duration;
///
/// assert_eq!(duration("1.5 MIN"), Some(std::time::Duration::from_secs(90)));
/// assert_eq!(duration("30"), None);
/// ```
pub fn duration(text: &str) -> Option<Duration> {
    let (number, unit) = number_and_unit(text)?;
    let seconds: f64 = match unit.as_str() {
        "ns" => 1e-9,
        "us" | "µs" => 1e-6,
        "ms" => 1e-3,
        "s" => 1.0,
        "m" | "min" => 60.0,
        "h" => 3600.0,
        _ => return None,
    };
    Duration::try_from_secs_f64(number * seconds).ok()
}

/// Reads a number of bytes, such as `50000`, `4MB` or `64 KiB`.
///
/// ```
/// use hpc_timer_data::units::size;
///
/// assert_eq!([size("4MB"), size("64 KiB"), size("4 megs")], [Some(4_000_000), Some(65_536), None]);
/// ```
pub fn size(text: &str) -> Option<u64> {
    let (number, unit) = number_and_unit(text)?;
    let prefix: &str = unit.strip_suffix('b').unwrap_or(&unit);
    let (prefix, step) = prefix.strip_suffix('i').map_or((prefix, 1e3_f64), |it| (it, 1024.0));
    let power: usize = ["", "k", "m", "g", "t"].iter().position(|it| *it == prefix)?;
    let bytes: f64 = number * step.powi(power as i32);
    (1.0..1e18).contains(&bytes).then_some(bytes as u64)
}

/// Splits `1.5 MIN` into 1.5 and `min`. The unit is the letters at the end, in lower case.
fn number_and_unit(text: &str) -> Option<(f64, String)> {
    let text: &str = text.trim();
    let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    Some((number.trim().parse().ok()?, unit.to_lowercase()))
}
