//! Lays rows out in aligned columns.

use super::style::{Paint, Style, between_words, cut_at, width};
use std::borrow::Cow;

const GAP: usize = 2;
/// Expendable columns are dropped until names have this much room. Longer names wrap.
const ROOM_FOR_NAMES: usize = 40;
/// However narrow the page, a wrapped name gets this much.
const LEAST_ROOM: usize = 12;

/// A column to the right of the names. It is left out if no row has anything in it.
#[derive(Clone)]
pub struct Column {
    title: Cow<'static, str>,
    /// Columns with the highest number go first when the page is too narrow; 0 never goes.
    expendable: u8,
    is_text: bool,
}

impl Column {
    /// A right-aligned column. If the table is too wide, the columns with the highest `expendable`
    /// are dropped first, and those with 0 never are.
    pub const fn figure(title: &'static str, expendable: u8) -> Self {
        Self { title: Cow::Borrowed(title), expendable, is_text: false }
    }

    /// A right-aligned column that is never dropped, with a title that the caller has escaped.
    pub fn named(title: String) -> Self {
        Self { title: title.into(), expendable: 0, is_text: false }
    }

    /// A left-aligned column that is never dropped.
    pub const fn text(title: &'static str) -> Self {
        Self { title: Cow::Borrowed(title), expendable: 0, is_text: true }
    }
}

struct TableRow {
    indent: String,
    name: String,
    /// The cells from left to right. There may be fewer than there are columns.
    cells: Vec<String>,
    paint: Paint,
}

enum Line {
    Row(TableRow),
    /// A line that runs across all columns.
    Text(&'static str),
}

/// A column of names with columns of cells beside it, fitted to a width.
pub struct Table {
    title: &'static str,
    columns: Vec<Column>,
    lines: Vec<Line>,
    in_bands: bool,
}

impl Table {
    /// An empty table. `title` heads the names, and the groups of `columns` follow in order.
    pub fn new(title: &'static str, columns: &[&[Column]]) -> Self {
        Self { title, columns: columns.concat(), lines: Vec::new(), in_bands: false }
    }

    /// Makes the columns that do not fit continue in another table below, with the same rows.
    pub fn in_bands(self) -> Self {
        Self { in_bands: true, ..self }
    }

    /// Adds a row. `indent` goes before the name. The caller must have passed any text from a
    /// profile through [`Style::escape`].
    pub fn row(&mut self, indent: &str, name: String, cells: Vec<String>, paint: Paint) {
        self.lines.push(Line::Row(TableRow { indent: indent.to_owned(), name, cells, paint }));
    }

    pub(crate) fn text(&mut self, text: &'static str) {
        self.lines.push(Line::Text(text));
    }

    /// Whether no row has been added.
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Lays the table out, with its titles as the first line.
    pub fn lines(&self, style: Style) -> Vec<String> {
        let bands = self.layouts(style).into_iter().map(|layout| self.band(&layout, style));
        bands.collect::<Vec<Vec<String>>>().join(&String::new())
    }

    fn band(&self, layout: &Layout, style: Style) -> Vec<String> {
        let cells = self.columns.iter().map(|column| column.title.to_string()).collect();
        let titles = TableRow {
            indent: String::new(),
            name: self.title.to_owned(),
            cells,
            paint: Paint::Bold,
        };
        let mut lines: Vec<String> = self.write(&titles, layout, style);
        for line in &self.lines {
            match line {
                Line::Row(row) => lines.extend(self.write(row, layout, style)),
                Line::Text("") => lines.push(String::new()),
                Line::Text(text) => lines.push(style.paint(Paint::Dim, text)),
            }
        }
        lines
    }

    fn rows(&self) -> impl Iterator<Item = &TableRow> {
        self.lines.iter().filter_map(|line| match line {
            Line::Row(row) => Some(row),
            Line::Text(_) => None,
        })
    }

    fn layouts(&self, style: Style) -> Vec<Layout> {
        let dash: String = style.dash();
        let mut shown: Vec<(usize, usize)> = Vec::new();
        for (at, column) in self.columns.iter().enumerate() {
            let cells = self.rows().filter_map(|row| row.cells.get(at));
            let widest =
                cells.filter(|it| !it.is_empty() && **it != dash).map(|it| width(it)).max();
            shown.extend(widest.map(|widest| (at, widest.max(width(&column.title)))));
        }
        let wanted: usize = (self.rows().map(|row| width(&row.indent) + width(&row.name)))
            .fold(width(self.title), usize::max);
        let needed: usize = (self.rows().map(|row| width(&row.indent) + LEAST_ROOM))
            .fold(width(self.title), usize::max)
            .min(wanted);
        let room = |shown: &[(usize, usize)]| -> usize {
            style.width.saturating_sub(shown.iter().map(|(_, it)| GAP + it).sum())
        };
        let fits = |shown: &[(usize, usize)]| room(shown) >= wanted.min(ROOM_FOR_NAMES).max(needed);
        while let Some(least @ 1..) = shown.iter().map(|it| self.columns[it.0].expendable).max()
            && !fits(&shown)
        {
            shown.retain(|it| self.columns[it.0].expendable < least);
        }
        let mut layouts: Vec<Layout> = Vec::new();
        while layouts.is_empty() || !shown.is_empty() {
            let mut count: usize = shown.len();
            while self.in_bands && count > 1 && !fits(&shown[..count]) {
                count -= 1;
            }
            let band: Vec<(usize, usize)> = shown.drain(..count).collect();
            layouts.push(Layout { names: room(&band).clamp(needed, wanted), shown: band });
        }
        layouts
    }

    fn write(&self, row: &TableRow, layout: &Layout, style: Style) -> Vec<String> {
        let room: usize = layout.names - width(&row.indent);
        let pieces: Vec<&str> = if width(&row.name) <= room {
            vec![&row.name]
        } else {
            cut_at(&row.name, room, between_words)
        };
        let padding = |text: &str, columns: usize| " ".repeat(columns.saturating_sub(width(text)));
        let mut first: String = [pieces[0], &padding(pieces[0], room)].concat();
        for &(at, columns) in &layout.shown {
            let cell: &str = row.cells.get(at).map_or("", String::as_str);
            let (gap, padding) = (" ".repeat(GAP), padding(cell, columns));
            match self.columns[at].is_text {
                true => first.extend([&gap, cell, &padding]),
                false => first.extend([&gap, &padding, cell]),
            }
        }
        let indent = if row.indent.is_empty() { Paint::Plain } else { Paint::Dim };
        let first = style.paint(indent, &row.indent) + &style.paint(row.paint, first.trim_end());
        let below: String =
            style.paint(indent, &row.indent.chars().map(continued).collect::<String>());
        let rest =
            pieces[1..].iter().map(|it| below.clone() + &style.paint(row.paint, it.trim_end()));
        [first].into_iter().chain(rest).collect()
    }
}

/// What stands below this character of a tree's branch lines, beside the rest of a wrapped name.
fn continued(line: char) -> char {
    match line {
        '│' | '├' => '│',
        '|' => '|',
        _ => ' ',
    }
}

struct Layout {
    names: usize,
    /// The index and the width of each column that is shown.
    shown: Vec<(usize, usize)>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn branch_lines_run_on_beside_a_wrapped_name() {
        let mut table = Table::new("tree", &[]);
        for indent in ["│  ├─ ", "|  `- "] {
            table.row(indent, "first second third".to_owned(), vec![], Paint::Plain);
        }
        let lines = table.lines(Style { width: 20, ..Style::default() });
        assert_eq!(
            lines[1..],
            ["│  ├─ first second", "│  │  third", "|  `- first second", "|     third"]
        );
    }
}
