//! The pieces that every plot in SVG is made of.

use hpc_timer_data::view::style::{Style, cut};

/// Users' text, as the content of an XML element.
pub fn escape(text: &str) -> String {
    let harmless = |it: char| match it {
        '&' => "&amp;".to_owned(),
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '"' => "&quot;".to_owned(),
        '\u{fffe}' | '\u{ffff}' => it.escape_default().to_string(),
        _ => it.to_string(),
    };
    Style::default().escape(text).chars().map(harmless).collect()
}

/// Escapes the text too.
pub fn shortened(text: &str, columns: usize) -> String {
    match cut(text, columns)[..] {
        [start, _, ..] => escape(start) + "…",
        _ => escape(text),
    }
}

/// `content` must have been escaped.
pub fn text(class: &str, [x, y]: [f64; 2], content: &str) -> String {
    format!(r#"<text class="{class}" x="{x:.1}" y="{y:.1}">{content}</text>"#)
}

pub fn line(class: &str, [x1, y1]: [f64; 2], [x2, y2]: [f64; 2]) -> String {
    format!(r#"<line class="{class}" x1="{x1:.1}" y1="{y1:.1}" x2="{x2:.1}" y2="{y2:.1}"/>"#)
}
