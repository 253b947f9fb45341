//! What a figure is measured in, and how it is written.

use hpc_timer_data::profile::counter_names;
use hpc_timer_data::view::style::{Style, grouped, size, three_digits};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Nanoseconds,
    Bytes,
    Count,
    Percent,
    Number,
}

impl Unit {
    pub fn of_counter(name: &str) -> Self {
        match counter_names::Unit::of(name) {
            counter_names::Unit::Events => Self::Count,
            counter_names::Unit::Nanoseconds => Self::Nanoseconds,
            counter_names::Unit::Bytes => Self::Bytes,
        }
    }

    /// Writes a figure as the reports do, which is mostly to three digits.
    pub fn text(self, value: f64, style: Style) -> String {
        let is_whole: bool = value.fract() == 0.0;
        match self {
            _ if value < 0.0 => format!("-{}", self.text(-value, style)),
            Self::Nanoseconds => style.time(value.round() as u128),
            Self::Bytes => size(value.round() as u128),
            Self::Count | Self::Number if is_whole && value < 1e9 => grouped(value as u64),
            Self::Count if (1e3..1e9).contains(&value) => grouped(value.round() as u64),
            Self::Percent => format!("{value:.1}%"),
            Self::Count | Self::Number => three_digits(value),
        }
    }

    /// Writes a figure with all its digits, so that two headings are never alike.
    pub fn exact_text(self, value: f64, style: Style) -> String {
        let digits: String = match value.abs() {
            ..1e9 if value.fract() == 0.0 => Self::Count.text(value, style),
            1e-3..1e9 => value.to_string(),
            _ => format!("{value:e}"),
        };
        match self {
            Self::Bytes => digits + " B",
            Self::Nanoseconds => digits + " ns",
            _ => digits,
        }
    }

    /// The unit in CSV and JSON, which give times in seconds.
    pub fn in_files(self) -> &'static str {
        match self {
            Self::Nanoseconds => "s",
            Self::Bytes => "B",
            Self::Percent => "%",
            Self::Count | Self::Number => "",
        }
    }

    pub fn for_files(self, value: f64) -> f64 {
        if self == Self::Nanoseconds { value / 1e9 } else { value }
    }
}
