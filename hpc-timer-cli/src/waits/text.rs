//! An analysis as tables: the causes first, and then the evidence.

use super::analysis::{Analysis, Waiting, threads};
use super::delays::Cause;
use super::efficiency::Efficiency;
use super::states::Pattern;
use crate::output;
use anyhow::Result;
use hpc_timer_data::view::style::{Paint, Style, counted, grouped, hanging};
use hpc_timer_data::view::table::{Column, Table};
use std::collections::BTreeMap;

const USUAL_ROWS: usize = 10;
/// Unless rows are asked for, one is shown only if it has this share of its table.
const LEAST_SHARE: f64 = 0.005;
/// Unless rows are asked for, a call path's further ranks share one row among the causes.
const RANKS_OF_A_CAUSE: usize = 4;

pub struct Text<'a> {
    pub analysis: &'a Analysis<'a>,
    pub style: Style,
    pub by_rank: bool,
    pub top: Option<usize>,
}

struct Row {
    path: u32,
    nanoseconds: f64,
    /// They begin with the time.
    cells: Vec<String>,
}

impl Text<'_> {
    pub fn print(&self, efficiency: Option<&Efficiency>, notes: Vec<String>) -> Result<()> {
        let (analysis, style) = (self.analysis, self.style);
        let headline: String = style.escape(&analysis.headline(style));
        // Only a warning is wrapped, so that a script finds the whole answer in the first line.
        let headline: String = match analysis.incompleteness() {
            Some(_) => hanging("", headline.split(' '), " ", style).join("\n"),
            None => headline,
        };
        output::print(&format!("{}\n{}\n\n", style.paint(Paint::Bold, &headline), self.facts()))?;
        let tables = [self.causes(), self.waiting(), self.critical_path()];
        let tables = tables.into_iter().chain(efficiency.map(|it| self.efficiencies(it)));
        let notes: Vec<String> = notes.into_iter().map(|note| note + ".").collect();
        output::print_page(&tables.filter(|it| !it.is_empty()).collect::<Vec<Table>>(), &notes)
    }

    fn facts(&self) -> String {
        let (run, waited) = (self.analysis.run, self.analysis.total(|_| true) as f64);
        let (ranks, threads): (u64, u64) = (run.processes.len() as u64, threads(run));
        let facts = [
            Some(format!("{} run", self.time(run.length as f64))),
            run.has_mpi().then(|| counted(ranks, "rank")),
            (threads > ranks || !run.has_mpi()).then(|| counted(threads, "thread")),
            (waited > 0.0).then(|| {
                format!(
                    "{} of waiting, {}% of the ranks' time",
                    self.time(waited),
                    percent(waited, self.analysis.capacity())
                )
            }),
        ];
        facts.into_iter().flatten().collect::<Vec<String>>().join(self.style.pick(" · ", ", "))
    }

    fn time(&self, nanoseconds: f64) -> String {
        self.style.time(nanoseconds.round() as u128)
    }

    fn rank(&self, process: usize) -> String {
        self.analysis.run.processes[process].rank.to_string()
    }

    /// Lays out the largest rows, and sums the others in a last one.
    fn table(&self, title: &'static str, columns: &[Column], mut rows: Vec<Row>) -> Table {
        rows.sort_by(|a, b| b.nanoseconds.total_cmp(&a.nanoseconds));
        let least: f64 = LEAST_SHARE * rows.iter().map(|it| it.nanoseconds).sum::<f64>();
        let usual: usize = rows.partition_point(|it| it.nanoseconds >= least).clamp(1, USUAL_ROWS);
        let rest: Vec<Row> = rows.split_off(self.top.unwrap_or(usual).min(rows.len()));
        let mut table = Table::new(title, &[columns]);
        for Row { path, cells, .. } in rows {
            table.row("", self.analysis.run.paths.shown(path, self.style), cells, Paint::Plain);
        }
        if !rest.is_empty() {
            let sum: String = self.time(rest.iter().map(|it| it.nanoseconds).sum());
            table.row("", format!("({} more)", grouped(rest.len() as u64)), vec![sum], Paint::Dim);
        }
        table
    }

    fn causes(&self) -> Table {
        let all = self.analysis.total(|_| true) as f64;
        let row = |causes: &[&Cause]| {
            let [direct, knock_on] =
                causes.iter().fold([0.0; 2], |sum, it| [sum[0] + it.direct, sum[1] + it.knock_on]);
            let ranks: String = match causes {
                [one] => self.rank(one.process),
                _ => format!("{} others", grouped(causes.len() as u64)),
            };
            let total: f64 = direct + knock_on;
            let cells = vec![
                self.time(total),
                percent(total, all),
                ranks,
                self.time(direct),
                self.time(knock_on),
            ];
            Row { path: causes[0].path, nanoseconds: total, cells }
        };
        let mut by_path: BTreeMap<u32, Vec<&Cause>> = BTreeMap::new();
        self.analysis
            .causes
            .iter()
            .for_each(|cause| by_path.entry(cause.path).or_default().push(cause));
        let rows = by_path.values().flat_map(|causes| {
            let (first, others) =
                causes.split_at(self.top.unwrap_or(RANKS_OF_A_CAUSE).min(causes.len()));
            first.chunks(1).chain(Some(others).filter(|it| !it.is_empty())).map(row)
        });
        let columns = ["caused", "% waiting", "on rank", "direct", "knock-on"]
            .map(|it| Column::figure(it, 0));
        self.table("causes", &columns, rows.collect())
    }

    fn waiting(&self) -> Table {
        let mut groups: BTreeMap<(Pattern, u32, Option<usize>), Vec<&Waiting>> = BTreeMap::new();
        for it in &self.analysis.waiting {
            groups
                .entry((it.pattern, it.path, self.by_rank.then_some(it.process)))
                .or_default()
                .push(it);
        }
        let row = |group: Vec<&Waiting>| {
            let (longest, total): (&Waiting, f64) =
                (group[0], group.iter().map(|it| it.nanoseconds as f64).sum());
            let if_summed = |cell: String| if self.by_rank { String::new() } else { cell };
            let cells = vec![
                self.time(total),
                grouped(group.iter().map(|it| it.count).sum()),
                if_summed(grouped(group.len() as u64)),
                if_summed(self.time(longest.nanoseconds as f64)),
                self.rank(longest.process),
                longest.pattern.name().replace('×', self.style.pick("×", "x")),
            ];
            Row { path: longest.path, nanoseconds: total, cells }
        };
        let figures = [("waited", 0), ("calls", 2), ("ranks", 1), ("most", 0), ("on rank", 0)];
        let columns = figures
            .map(|it| Column::figure(it.0, it.1))
            .into_iter()
            .chain([Column::text("pattern")]);
        self.table(
            "waiting",
            &columns.collect::<Vec<Column>>(),
            groups.into_values().map(row).collect(),
        )
    }

    fn critical_path(&self) -> Table {
        let run = self.analysis.run;
        let rows = self.analysis.critical.iter().map(|it| {
            let nanoseconds = it.nanoseconds as f64;
            let rank: String = if run.has_mpi() { self.rank(it.process) } else { String::new() };
            let gain: String =
                if it.imbalance() >= 0.5 { self.time(it.imbalance()) } else { self.style.dash() };
            let cells = vec![
                self.time(nanoseconds),
                percent(nanoseconds, run.length as f64),
                rank,
                self.time(it.mean),
                gain,
            ];
            Row { path: it.path, nanoseconds, cells }
        });
        let columns =
            [("self", 0), ("% run", 0), ("most on", 0), ("mean thread", 1), ("imbalance", 0)];
        self.table("critical path", &columns.map(|it| Column::figure(it.0, it.1)), rows.collect())
    }

    fn efficiencies(&self, root: &Efficiency) -> Table {
        let mut table =
            Table::new("efficiency", &[&[Column::figure("%", 0), Column::figure("% run lost", 0)]]);
        self.add_efficiency(&mut table, root, ["", ""]);
        table
    }

    /// `indents` are those of its own row and of the rows below it.
    fn add_efficiency(&self, table: &mut Table, efficiency: &Efficiency, [own, below]: [&str; 2]) {
        let cells =
            [efficiency.multiplicative, 1.0 - efficiency.additive].map(|it| percent(it, 1.0));
        table.row(own, efficiency.name.to_owned(), cells.into(), Paint::Plain);
        for (at, child) in efficiency.children.iter().enumerate() {
            let [branch, line] = match at + 1 == efficiency.children.len() {
                true => [self.style.pick("└─ ", "`- "), "   "],
                false => [self.style.pick("├─ ", "|- "), self.style.pick("│  ", "|  ")],
            };
            self.add_efficiency(
                table,
                child,
                [&format!("{below}{branch}"), &format!("{below}{line}")],
            );
        }
    }
}

fn percent(part: f64, whole: f64) -> String {
    format!("{:.1}", (100.0 * part / whole).max(0.0))
}
