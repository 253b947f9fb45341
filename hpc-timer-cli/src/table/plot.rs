//! A table as a heat map in SVG.

use super::sheet::Sheet;
use crate::svg::{escape, shortened, text};
use anyhow::{Result, ensure};
use hpc_timer_data::view::style::{Style, grouped};

/// Viewers grow slow on more shapes than this.
const MOST_CELLS: usize = 70_000;
/// Up to so many columns, a cell has room for its figure.
const MOST_WIDE_COLUMNS: usize = 24;
const WIDE: f64 = 72.0;
const NARROW: f64 = 16.0;
const ROW_HEIGHT: f64 = 20.0;
/// The left and the top of the cells. The names of the rows and of the columns stand before them.
const CORNER: [f64; 2] = [210.0, 190.0];

const STYLE: &str = "\
svg { font-family: sans-serif; font-size: 12px; }
text { fill: #1f2430; }
.title { font-size: 15px; font-weight: bold; }
.middle { text-anchor: middle; }
.end { text-anchor: end; }
.cell { fill: #2563d8; }
";

pub fn draw(sheet: &Sheet<'_>) -> Result<String> {
    let (answer, style) = (&sheet.answer, Style::default());
    let names: Vec<String> = sheet.column_names(style);
    let cells: usize = names.len() * answer.places.len();
    let [all, most] = [cells, MOST_CELLS].map(|it| grouped(it as u64));
    ensure!(
        cells <= MOST_CELLS,
        "an SVG takes at most {most} cells, and this table has {all}; give fewer --bins, or choose CSV"
    );
    let ([left, top], is_wide) = (CORNER, names.len() <= MOST_WIDE_COLUMNS);
    let width: f64 = if is_wide { WIDE } else { NARROW };
    let [x, y] = [(left, width), (top, ROW_HEIGHT)]
        .map(|(first, step)| move |at: usize| first + step * at as f64);
    let middle = |column: usize| x(column) + if column < names.len() { width } else { WIDE } / 2.0;

    let mut parts: Vec<String> = vec![text("title", [10.0, 24.0], &shortened(&sheet.title, 120))];
    for (at, name) in names.iter().map(String::as_str).chain([answer.total_name()]).enumerate() {
        let (label, place) = (text("", [0.0, 4.0], &shortened(name, 24)), middle(at));
        parts.push(format!(
            r#"<g transform="translate({place} {}) rotate(-50)">{label}</g>"#,
            top - 8.0
        ));
    }
    let shading = answer.shading();
    let figure_text = |it: f64| answer.unit().text(it, style);
    for (row, (name, cells)) in answer.row_names().zip(answer.cells()).enumerate() {
        for (column, figure) in cells.iter().enumerate().filter_map(|(at, it)| Some((at, (*it)?))) {
            // The darkest cell still leaves its figure a contrast of 4.5.
            let opacity: f64 = 0.08 + 0.55 * shading(figure);
            let tip: String =
                escape(&format!("{name}, {}: {}", names[column], figure_text(figure)));
            parts.push(format!(
                r#"<rect class="cell" x="{}" y="{}" width="{}" height="{}" opacity="{opacity:.2}"><title>{tip}</title></rect>"#,
                x(column), y(row), width - 1.0, ROW_HEIGHT - 1.0,
            ));
        }
    }
    let texts = |row: &[Option<f64>], text: &dyn Fn(f64) -> String| -> Vec<Option<String>> {
        row.iter().map(|it| it.map(text)).collect()
    };
    let rows = answer
        .row_names()
        .chain([answer.total_name()])
        .zip(answer.figures.iter().map(|it| texts(it, &figure_text)));
    let balance =
        answer.balance.iter().map(|it| ("balance", texts(it, &|it| format!("{:.0}%", 100.0 * it))));
    let mut line: usize = 0;
    for (name, cells) in rows.chain(balance) {
        parts.push(text("end", [left - 8.0, y(line) + 14.0], &shortened(name, 28)));
        let shown = cells.iter().enumerate().skip(if is_wide { 0 } else { names.len() });
        parts.extend(shown.filter_map(|(at, it)| {
            Some(text("middle", [middle(at), y(line) + 14.0], it.as_ref()?))
        }));
        line += 1;
    }
    for note in answer.correlation_text().iter().chain(&sheet.notes) {
        line += 1;
        parts.push(text("", [10.0, y(line)], &shortened(note, 150)));
    }
    let [width, height] = [(x(names.len()) + WIDE + 40.0).max(1000.0), y(line + 1)];
    Ok(format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {width} {height}\" role=\"img\">\n<style>\n{STYLE}</style>\n\
         <rect fill=\"#fff\" width=\"100%\" height=\"100%\"/>\n{}\n</svg>\n",
        parts.join("\n")
    ))
}
