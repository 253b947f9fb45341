//! Adds items up in a table's cells, and gives the table of any statistic.

use super::axes::{Columns, RowKind, Rows};
use super::cell::{Cell, Correlation, Statistic};
use super::item::{Item, Kind};
use super::quantity::Quantity;
use super::unit::Unit;
use hpc_timer_data::view::style::counted;

pub struct Tally<'a> {
    pub kind: Kind,
    pub rows: &'a Rows,
    pub columns: &'a Columns,
    /// The quantity that chooses an item's column, and the one that the cells are statistics of.
    pub across: &'a Quantity,
    pub of: &'a Quantity,
    /// A row is empty until it gets an item, since most of a job's threads or regions may have none.
    cells: Vec<Vec<Cell>>,
    correlation: Correlation,
    without_column: u64,
}

/// A table of one statistic. A figure is `None` where there is no item to give it.
pub struct Answer<'a> {
    pub tally: &'a Tally<'a>,
    pub statistic: Statistic,
    /// The places of the rows that are shown, in order.
    pub places: Vec<usize>,
    /// Each row ends with the figure of the whole row, and the last row is that of all rows together.
    pub figures: Vec<Vec<Option<f64>>>,
    /// The mean row over the largest, for each column and then for the whole rows. Only a figure that adds
    /// up over several threads or ranks has one.
    pub balance: Option<Vec<Option<f64>>>,
}

impl<'a> Tally<'a> {
    pub fn new(
        kind: Kind,
        rows: &'a Rows,
        columns: &'a Columns,
        [across, of]: [&'a Quantity; 2],
    ) -> Self {
        let cells: Vec<Vec<Cell>> = vec![Vec::new(); rows.classes.names.len()];
        let correlation = Correlation::default();
        Self { kind, rows, columns, across, of, cells, correlation, without_column: 0 }
    }

    /// `values` are the item's values of the two quantities. It gives the item's row and column.
    pub fn add(&mut self, item: &Item<'_>, [across, of]: [Option<f64>; 2]) -> Option<[usize; 2]> {
        let Some(column) = self.columns.place(item, across) else {
            self.without_column += 1;
            return None;
        };
        let row: usize = self.rows.place(item);
        self.cell(row, column).add(of);
        if self.rows.slices.is_none() || item.shares.is_empty() {
            self.cell(row, column).time_ns += item.time_ns;
        } else {
            for &(slice, share) in item.shares {
                self.cell(slice, column).time_ns += share * item.time_ns;
            }
        }
        across.zip(of).inspect(|&(across, of)| self.correlation.add([across, of]));
        Some([row, column])
    }

    fn cell(&mut self, row: usize, column: usize) -> &mut Cell {
        if self.cells[row].is_empty() {
            self.cells[row] = vec![Cell::EMPTY; self.columns.len()];
        }
        &mut self.cells[row][column]
    }

    /// The correlation of the two quantities over single items, and how many items have both.
    pub fn correlation(&self) -> Option<(f64, u64)> {
        let has_meaning: bool = self.across != self.of && !self.across.is_nominal();
        Some((self.correlation.coefficient().filter(|_| has_meaning)?, self.correlation.pairs))
    }

    pub fn answer(&'a self, statistic: Statistic) -> Answer<'a> {
        let whole = |cells: &[Cell]| cells.iter().fold(Cell::EMPTY, Cell::plus);
        let is_shown = |&at: &usize| self.rows.shows_empty() || !self.cells[at].is_empty();
        let mut places: Vec<usize> = (0..self.cells.len()).filter(is_shown).collect();
        if self.rows.kind == RowKind::Region {
            let time_ns = |at: usize| whole(&self.cells[at]).time_ns as u128;
            places.sort_by_cached_key(|&at| std::cmp::Reverse(time_ns(at)));
        }
        let width: usize = self.columns.len();
        let mut all: Vec<Cell> = vec![Cell::EMPTY; width];
        for row in &self.cells {
            all.iter_mut().zip(row).for_each(|(sum, cell)| *sum = sum.plus(cell));
        }
        let figures_of = |cells: &Vec<Cell>| -> Vec<Option<f64>> {
            let row: Cell = whole(cells);
            let each = (0..width).map(|at| cells.get(at)?.figure(statistic, &row));
            each.chain([row.figure(statistic, &row)]).collect()
        };
        let rows = places.iter().map(|&at| &self.cells[at]);
        let figures: Vec<Vec<Option<f64>>> = rows.chain([&all]).map(figures_of).collect();

        let balance_of = |column: usize| {
            let shown = figures[..places.len()].iter().map(|row| row[column].unwrap_or(0.0));
            let [least, most] = [f64::min, f64::max].map(|it| shown.clone().fold(0.0, it));
            let mean: f64 = figures[places.len()][column]? / places.len() as f64;
            (least >= 0.0 && most > 0.0).then(|| mean / most)
        };
        let is_parallel: bool = matches!(self.rows.kind, RowKind::Thread | RowKind::Rank);
        let has_balance: bool = is_parallel && statistic.adds_up() && places.len() > 1;
        let balance = has_balance.then(|| (0..=width).map(balance_of).collect());
        Answer { tally: self, statistic, places, figures, balance }
    }
}

impl Answer<'_> {
    pub fn unit(&self) -> Unit {
        self.statistic.unit(self.tally.of.unit)
    }

    /// They are not escaped.
    pub fn row_names(&self) -> impl Iterator<Item = &str> {
        self.places.iter().map(|&at| self.tally.rows.classes.names[at].as_str())
    }

    /// The cells of each row, without any totals.
    pub fn cells(&self) -> impl Iterator<Item = &[Option<f64>]> + Clone {
        self.figures[..self.places.len()].iter().map(|row| &row[..row.len() - 1])
    }

    /// What the cells hold, as in `mean page-faults`.
    pub fn what(&self) -> String {
        match self.statistic {
            Statistic::Calls => format!("{}s", self.tally.kind.noun()),
            Statistic::Time => "time".to_owned(),
            Statistic::Share => "share of the row's time".to_owned(),
            Statistic::Sum => format!("sum of {}", self.tally.of.name),
            statistic => format!("{} {}", statistic.name(), self.tally.of.name),
        }
    }

    /// The heading of the figures for a whole row or column.
    pub fn total_name(&self) -> &'static str {
        if self.statistic.adds_up() { "total" } else { "all" }
    }

    /// Gives the function that says how dark a cell is, from 0 to 1.
    pub fn shading(&self) -> impl Fn(f64) -> f64 + use<> {
        let figures = self.cells().flatten().flatten().copied();
        let (least, most) = figures
            .fold((0.0, f64::MIN), |(low, high): (f64, f64), it| (low.min(it), high.max(it)));
        move |figure: f64| if most > least { (figure - least) / (most - least) } else { 0.0 }
    }

    pub fn correlation_text(&self) -> Option<String> {
        let Tally { kind, across, of, .. } = self.tally;
        let (coefficient, items) = self.tally.correlation()?;
        let items: String = counted(items, kind.noun());
        Some(format!(
            "correlation of {} with {}: {coefficient:+.2}, over {items}",
            of.name, across.name
        ))
    }

    /// Which items are not in the figures, as sentences without their full stops.
    pub fn notes(&self) -> impl Iterator<Item = String> + use<> {
        let Tally { kind, across, of, cells, without_column, .. } = self.tally;
        let unvalued = cells.iter().flatten().filter(|_| self.statistic.takes_quantity());
        let lacking = [(*without_column, across), (unvalued.map(Cell::without_value).sum(), of)];
        let note = |(items, quantity): (u64, &&Quantity)| {
            let text = || {
                format!(
                    "{}: left out, with no known {}",
                    counted(items, kind.noun()),
                    quantity.name
                )
            };
            (items > 0).then(text)
        };
        lacking.map(note).into_iter().flatten()
    }
}
