//! How text, numbers and units are written.

use crate::profile::counter_names::Unit;

/// What the output can show.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// Whether to write only ASCII.
    pub ascii: bool,
    /// Whether to use ANSI colours.
    pub color: bool,
    /// How many columns a line may take.
    pub width: usize,
}

/// How a piece of text stands out when colours are on.
#[derive(Clone, Copy, PartialEq)]
pub enum Paint {
    /// Ordinary text.
    Plain,
    /// Titles.
    Bold,
    /// Branch lines, and rows that stand for several.
    Dim,
    /// The label in front of a note.
    Yellow,
}

impl Default for Style {
    fn default() -> Self {
        Self { ascii: false, color: false, width: 100 }
    }
}

impl Style {
    /// The default style, restricted to ASCII unless the environment names a UTF-8 locale.
    pub fn for_locale() -> Self {
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
            .into_iter()
            .find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()));
        let utf8 = locale.is_some_and(|it| it.to_lowercase().replace('-', "").contains("utf8"));
        Self { ascii: !utf8, ..Self::default() }
    }

    /// Whether the environment lets a terminal have colours.
    pub fn allows_color() -> bool {
        let variable = |name: &str| std::env::var_os(name).unwrap_or_default();
        variable("NO_COLOR").is_empty() && variable("TERM") != "dumb"
    }

    /// Chooses between two spellings of a symbol, such as `µs` and `us`.
    pub fn pick(self, unicode: &'static str, ascii: &'static str) -> &'static str {
        if self.ascii { ascii } else { unicode }
    }

    /// The dash that stands in a cell whose figure has no meaning.
    pub fn dash(self) -> String {
        self.pick("–", "-").to_owned()
    }

    /// Wraps `text` in ANSI codes, if colours are on.
    pub fn paint(self, paint: Paint, text: &str) -> String {
        let code: &str = match paint {
            Paint::Bold if self.color => "1",
            Paint::Dim if self.color => "2",
            Paint::Yellow if self.color => "33",
            _ => return text.to_owned(),
        };
        format!("\x1b[{code}m{text}\x1b[0m")
    }

    /// Spells out every character that a terminal would act on or hide, such as `\n`. Use it on any
    /// text that comes from a profile. Backslashes are doubled, so different texts stay different.
    pub fn escape(self, text: &str) -> String {
        let mut escaped = String::with_capacity(text.len());
        for character in text.chars() {
            let invisible = matches!(
                character,
                '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}'
                    | '\u{2060}'..='\u{2069}' | '\u{feff}'
            );
            let unwritable: bool = self.ascii && !character.is_ascii();
            if character == '\\' || character.is_control() || invisible || unwritable {
                escaped.extend(character.escape_default());
            } else {
                escaped.push(character);
            }
        }
        escaped
    }

    /// Writes what a counter of this name counted: a time, a size or a number of events.
    pub fn count(self, counter: &str, value: u128) -> String {
        match Unit::of(counter) {
            Unit::Events => amount(value),
            Unit::Nanoseconds => self.time(value),
            Unit::Bytes => size(value),
        }
    }

    /// Writes a time to three digits in a fitting unit, as in `12.3 ms`.
    pub fn time(self, nanoseconds: u128) -> String {
        let value: f64 = nanoseconds as f64;
        match nanoseconds {
            ..1_000 => format!("{nanoseconds} ns"),
            1_000..999_500 => format!("{} {}", three_digits(value / 1e3), self.pick("µs", "us")),
            999_500..999_500_000 => format!("{} ms", three_digits(value / 1e6)),
            999_500_000..9_999_500_000_000 => format!("{} s", three_digits(value / 1e9)),
            _ => format!("{} h", three_digits(value / 3.6e12)),
        }
    }
}

/// Writes a number to three significant digits, as in `0.0123` or `45.6`. Whole numbers below a
/// million keep all their digits.
pub fn three_digits(value: f64) -> String {
    match value {
        0.0 => "0".to_owned(),
        0.000_999_5..0.009_995 => format!("{value:.5}"),
        0.009_995..0.099_95 => format!("{value:.4}"),
        0.099_95..0.999_5 => format!("{value:.3}"),
        0.999_5..9.995 => format!("{value:.2}"),
        9.995..99.95 => format!("{value:.1}"),
        99.95..999_999.5 => format!("{value:.0}"),
        _ => format!("{value:.2e}"),
    }
}

/// Writes a count with commas between the thousands, as in `12,003,040`.
pub fn grouped(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}

/// Writes a count with its noun, as in `1 call` or `2,000 calls`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// Writes a number of bytes with a decimal prefix, as in `1.50 MB`.
pub fn size(bytes: u128) -> String {
    match bytes {
        ..1000 => format!("{bytes} B"),
        _ => with_prefix(bytes) + "B",
    }
}

/// Writes a count exactly if it is below a million, and otherwise with a prefix, as in `1.50 G`.
pub(crate) fn amount(count: u128) -> String {
    match count {
        ..1_000_000 => grouped(count as u64),
        _ => with_prefix(count),
    }
}

fn with_prefix(count: u128) -> String {
    let mut value: f64 = count as f64;
    for prefix in ["k", "M", "G", "T", "P"] {
        value /= 1e3;
        if value < 999.5 {
            return format!("{} {prefix}", three_digits(value));
        }
    }
    format!("{} E", three_digits(value / 1e3))
}

/// The columns that `text` takes on a terminal.
pub(crate) fn width(text: &str) -> usize {
    #[cfg(feature = "serde")]
    return unicode_width::UnicodeWidthStr::width(text);
    #[cfg(not(feature = "serde"))]
    return text.chars().count();
}

/// Cuts `text` into pieces of at most `columns`; there is always at least one.
pub fn cut(text: &str, columns: usize) -> Vec<&str> {
    cut_at(text, columns, |_| None)
}

/// Like [`cut`], but `joint` is shown each full piece, and may return an earlier place to break it.
pub(crate) fn cut_at(text: &str, columns: usize, joint: fn(&str) -> Option<usize>) -> Vec<&str> {
    // A variation selector has no width itself, but widens what it follows.
    let needed = |it: char| width(it.encode_utf8(&mut [0; 4])) + usize::from(it == '\u{fe0f}');
    let mut pieces: Vec<&str> = Vec::new();
    let (mut start, mut used): (usize, usize) = (0, 0);
    for (at, character) in text.char_indices() {
        while used + needed(character) > columns && at > start {
            let end: usize =
                joint(&text[start..at]).filter(|&it| it > 0).map_or(at, |it| start + it);
            pieces.push(&text[start..end]);
            (start, used) = (end, text[end..at].chars().map(needed).sum());
        }
        used += needed(character);
    }
    pieces.push(&text[start..]);
    pieces
}

/// Finds the last place between words to break a name, unless that would leave the piece mostly
/// empty.
pub(crate) fn between_words(piece: &str) -> Option<usize> {
    let after = |joint: &str| piece.rfind(joint).map(|at| at + joint.len());
    let bracket: Option<usize> = piece.rfind(" (").map(|at| at + 1);
    [bracket, after("::"), after(" "), after("_")]
        .into_iter()
        .flatten()
        .find(|at| 3 * at > piece.len())
}

/// Joins `parts` into lines of at most `columns`, breaking inside a part only if it is too long.
pub(crate) fn flow<'a>(
    parts: impl Iterator<Item = &'a str>,
    separator: &str,
    columns: usize,
) -> Vec<String> {
    // A suggested filter that breaks after a comma still works when it is pasted.
    let after_comma = |piece: &str| piece.rfind(',').map(|at| at + 1);
    let mut lines: Vec<String> = Vec::new();
    for part in parts {
        match lines.last_mut() {
            Some(line) if width(line) + width(separator) + width(part) <= columns => {
                line.extend([separator, part]);
            }
            _ => lines.extend(cut_at(part, columns, after_comma).into_iter().map(str::to_owned)),
        }
    }
    lines
}

/// Lays `parts` out as a paragraph with a hanging indent: the first line begins with `lead`, and
/// the others with as many spaces.
pub fn hanging<'a>(
    lead: &str,
    parts: impl Iterator<Item = &'a str>,
    separator: &str,
    style: Style,
) -> Vec<String> {
    let lines: Vec<String> = flow(parts, separator, style.width.saturating_sub(lead.len()));
    let margin = |at: usize| match at {
        0 => style.paint(Paint::Yellow, lead),
        _ => " ".repeat(lead.len()),
    };
    lines.iter().enumerate().map(|(at, line)| margin(at) + line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_round_into_the_next_unit() {
        for (nanoseconds, text) in [
            (0, "0 ns"),
            (999, "999 ns"),
            (1_000, "1.00 µs"),
            (9_996, "10.0 µs"),
            (999_499, "999 µs"),
            (999_500, "1.00 ms"),
            (999_600_000, "1.00 s"),
            (3_600_000_000_000, "3600 s"),
            (86_400_000_000_000, "24.0 h"),
            (500_000 * 86_400_000_000_000, "1.20e7 h"),
        ] {
            assert_eq!(Style::default().time(nanoseconds), text);
        }
    }

    #[test]
    fn long_names_break_between_words() {
        let pieces = |name| cut_at(name, 16, between_words);
        assert_eq!(pieces("relax all (2 threads)"), ["relax all ", "(2 threads)"]);
        assert_eq!(pieces("Multigrid::smooth_all"), ["Multigrid::", "smooth_all"]);
        assert_eq!(pieces("G::smooth_all_levels"), ["G::smooth_all_", "levels"]);
        assert_eq!(pieces("a bcdefghijklmnopq"), ["a bcdefghijklmno", "pq"]);
    }

    #[test]
    fn a_long_filter_breaks_between_its_patterns() {
        let lines = flow(["set", "F='-Grid::at,-Grid::len'."].into_iter(), " ", 20);
        assert_eq!(lines, ["set", "F='-Grid::at,", "-Grid::len'."]);
    }

    #[test]
    fn counts_are_grouped() {
        assert_eq!([0, 999, 1_000, 12_003_040].map(grouped), ["0", "999", "1,000", "12,003,040"]);
    }

    #[test]
    fn escaping_keeps_different_texts_apart() {
        let escape = |text| Style::default().escape(text);
        assert_eq!(escape("a\nb"), r"a\nb");
        assert_eq!(escape(r"a\nb"), r"a\\nb");
        assert_eq!(escape("\x1b[31m\u{202e}\"数\""), r#"\u{1b}[31m\u{202e}"数""#);
        assert_eq!(Style { ascii: true, ..Style::default() }.escape("é"), r"\u{e9}");
    }
}
