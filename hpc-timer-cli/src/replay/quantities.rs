//! The values of a network's parameters, as people type them and as they are printed.

use hpc_timer_data::units;
use hpc_timer_data::view::style::{Style, size, three_digits};

/// A kind of value. Each is an `f64`, which is infinite for `unlimited`.
#[derive(Clone, Copy, PartialEq)]
pub enum Quantity {
    /// In nanoseconds.
    Time,
    /// In bytes a nanosecond, which is GB/s.
    Bandwidth,
    Bytes,
    Count,
    Factor,
}

impl Quantity {
    pub fn parse(self, text: &str) -> Result<f64, &'static str> {
        let text: &str = text.trim();
        let is_unlimited: bool = ["unlimited", "infinite", "inf"].contains(&&*text.to_lowercase());
        match self {
            Self::Time if text == "0" => Ok(0.0),
            // Keyboards give either of two letters for micro.
            Self::Time => units::duration(&text.replace('\u{3bc}', "u"))
                .map(|it| it.as_nanos() as f64)
                .filter(|&it| it <= 3.6e12)
                .ok_or("it takes a time of up to an hour, such as 1.5us or 200ns"),
            Self::Factor => (text.trim_end_matches(['x', 'X', '×']).trim().parse().ok())
                .filter(|it| (1e-6..=1e6).contains(it))
                .ok_or("it takes a factor from 0.000001 to 1000000, such as 2 for twice as fast"),
            _ if is_unlimited => Ok(f64::INFINITY),
            Self::Bandwidth => bandwidth(text),
            Self::Bytes if text == "0" => Ok(0.0),
            Self::Bytes => units::size(text)
                .map(|it| it as f64)
                .ok_or("it takes a size, such as 32KiB, or `unlimited`"),
            Self::Count => match text.parse::<u32>() {
                Ok(0) => Ok(f64::INFINITY),
                Ok(count) => Ok(count.into()),
                Err(_) => Err("it takes a whole number, or `unlimited`"),
            },
        }
    }

    /// `parse` reads the text again.
    pub fn show(self, value: f64, style: Style) -> String {
        match self {
            _ if value.is_infinite() => "unlimited".to_owned(),
            Self::Time => style.time(value.round() as u128),
            Self::Bandwidth => size((value * 1e9).round() as u128) + "/s",
            Self::Bytes if value >= 1024.0 && value % 1024.0 == 0.0 => {
                format!("{} KiB", value / 1024.0)
            }
            Self::Bytes => format!("{value:.0} B"),
            Self::Count => format!("{value:.0}"),
            Self::Factor => three_digits(value),
        }
    }
}

/// Networks are sold in bits and measured in bytes, and only the case of one letter tells them apart.
fn bandwidth(text: &str) -> Result<f64, &'static str> {
    const EXPECTED: &str = "it takes a bandwidth, such as 10GB/s or 100Gbit/s, or `unlimited`";
    let amount = ["/s", "/S", "/sec", "ps"].iter().find_map(|it| text.strip_suffix(it));
    let amount: &str = amount.ok_or(EXPECTED)?.trim_end();
    let in_bits = ["bits", "bit", "Bit", "b"].iter().find_map(|it| amount.strip_suffix(it));
    if amount.ends_with('b') && !amount.contains(char::is_uppercase) {
        return Err("it could be bits or bytes: write it as 10GB/s, or as 10Gbit/s");
    }
    let count: u64 = units::size(in_bits.unwrap_or(amount)).ok_or(EXPECTED)?;
    Ok(count as f64 / if in_bits.is_some() { 8e9 } else { 1e9 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bandwidths_are_read_in_bytes_or_in_bits() {
        for text in
            ["12.5GB/s", " 12.5 GB/s", "12500MBps", "100Gb/s", "100 Gbit/s", "100gbit/s", "100Gbps"]
        {
            assert_eq!(Quantity::Bandwidth.parse(text), Ok(12.5), "{text}");
        }
        for text in ["10", "10GB", "10gb/s", "0GB/s", "-1GB/s", "1,5GB/s", "NaN GB/s", ""] {
            assert!(Quantity::Bandwidth.parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn what_is_shown_can_be_typed() {
        use Quantity::*;
        let values = [
            (Time, 1500.0),
            (Time, 0.0),
            (Bandwidth, 0.25),
            (Bandwidth, f64::INFINITY),
            (Bytes, 32768.0),
            (Bytes, 4041.0),
            (Count, 3.0),
            (Factor, 0.5),
        ];
        for (quantity, value) in values {
            assert_eq!(quantity.parse(&quantity.show(value, Style::default())), Ok(value));
        }
    }
}
