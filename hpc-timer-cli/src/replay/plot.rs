//! A sweep as a plot in SVG. The values stand evenly apart, which for a range is a logarithmic axis.

use super::sweep::Point;
use crate::svg::escape;
use hpc_timer_data::view::style::Style;
use std::io::{self, Write};

/// The left, top, right and bottom of the plotting area.
const AREA: [f64; 4] = [90.0, 50.0, 740.0, 380.0];
const MOST_LABELS: usize = 9;

pub fn write(
    out: &mut dyn Write,
    parameter: &str,
    points: &[Point],
    recorded: f64,
) -> io::Result<()> {
    let ([left, top, right, bottom], style) = (AREA, Style::default());
    let longest: f64 = points.iter().map(|it| it.length).fold(recorded.max(1.0), f64::max);
    let decade: f64 = 10_f64.powf((longest / 6.0).log10().floor());
    let tick: f64 =
        [1.0, 2.0, 5.0].into_iter().find(|it| it * decade * 6.0 >= longest).unwrap_or(10.0)
            * decade;
    let ticks: f64 = (longest / tick).ceil();
    let x = |at: usize| left + (right - left) * (at as f64 + 0.5) / points.len() as f64;
    let y = |length: f64| bottom - (bottom - top) * length / (ticks * tick);
    let text = |x: f64, y: f64, anchor: &str, text: &str| {
        format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{}</text>"#, escape(text))
    };
    let level =
        |length: f64, look: &str| format!(r#"<path d="M{left} {:.1}H{right}" {look}/>"#, y(length));

    writeln!(
        out,
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 830 440" font-family="sans-serif" font-size="12">"#
    )?;
    writeln!(out, r#"<rect width="830" height="440" fill="white"/>"#)?;
    writeln!(
        out,
        r#"<g font-size="15" font-weight="bold">{}</g>"#,
        text(left, 28.0, "start", &format!("Predicted run time, by {parameter}"))
    )?;
    for length in (0..=ticks as u32).map(|it| f64::from(it) * tick) {
        writeln!(out, "{}", level(length, r#"stroke="gainsboro""#))?;
        writeln!(out, "{}", text(left - 8.0, y(length) + 4.0, "end", &style.time(length as u128)))?;
    }
    writeln!(out, "{}", level(recorded, r#"stroke="dimgray" stroke-dasharray="4 4""#))?;
    writeln!(out, "{}", text(right + 8.0, y(recorded) + 4.0, "start", "recorded"))?;
    let corners: Vec<String> = points
        .iter()
        .enumerate()
        .map(|(at, it)| format!("{:.1},{:.1}", x(at), y(it.length)))
        .collect();
    writeln!(
        out,
        r#"<polyline points="{}" fill="none" stroke="royalblue" stroke-width="2"/>"#,
        corners.join(" ")
    )?;
    for (at, Point { value, length, bound }) in points.iter().enumerate() {
        let tip: String =
            escape(&format!("{value}: {}, bound by {bound}", style.time(*length as u128)));
        writeln!(
            out,
            r#"<circle cx="{:.1}" cy="{:.1}" r="4" fill="royalblue"><title>{tip}</title></circle>"#,
            x(at),
            y(*length)
        )?;
        if at % points.len().div_ceil(MOST_LABELS) == 0 {
            writeln!(out, "{}", text(x(at), bottom + 20.0, "middle", value))?;
        }
    }
    writeln!(out, "{}\n</svg>", text(left.midpoint(right), bottom + 44.0, "middle", parameter))
}
