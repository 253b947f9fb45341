//! A prediction as text, and as JSON.

use super::machine::{Machine, Origin};
use super::model::Limits;
use super::quantities::Quantity;
use super::settings::{Parameter, Settings};
use super::simulator::Prediction;
use super::sweep::{Point, Sweep};
use crate::execution::Execution;
use crate::output;
use anyhow::Result;
use hpc_timer_data::view::style::{Paint, Style, counted};
use hpc_timer_data::view::table::{Column, Table};
use serde_json::{Value, json};

const MOST_ROWS: usize = 20;
/// A region is shown if it takes this share of the recorded or the predicted run.
const LEAST_SHARE: f64 = 0.005;
const BAR_WIDTH: f64 = 30.0;

pub struct Report<'a> {
    pub run: &'a Execution,
    pub settings: &'a Settings,
    pub machine: &'a Machine,
    pub prediction: &'a Prediction,
    /// `None` for a run with no MPI.
    pub limits: Option<Limits>,
    pub sweep: Option<(&'a Sweep, Vec<Point>)>,
    pub notes: Vec<String>,
}

/// A call path's total time on the mean rank.
struct Share {
    path: u32,
    recorded: f64,
    predicted: f64,
}

impl Origin {
    fn name(self) -> &'static str {
        ["given", "fitted", "unknown", "default"][self as usize]
    }
}

impl Report<'_> {
    /// The paths that take any time, the longest first.
    fn shares(&self) -> Vec<Share> {
        let (run, ranks) = (self.run, self.run.processes.len() as f64);
        let mut recorded: Vec<f64> = vec![0.0; run.paths.count()];
        for process in &run.processes {
            run.each_piece(process.threads.start, [0, run.length], |path, ns| {
                recorded[path as usize] += ns as f64
            });
        }
        let [recorded, predicted] = [recorded, self.prediction.by_path.clone()].map(|mut times| {
            for path in (0..times.len()).rev() {
                let own: f64 = times[path];
                run.paths
                    .parent(path as u32)
                    .into_iter()
                    .for_each(|parent| times[parent as usize] += own);
            }
            times
        });
        let share = |at: usize| Share {
            path: at as u32,
            recorded: recorded[at] / ranks,
            predicted: predicted[at] / ranks,
        };
        let mut shares: Vec<Share> =
            (0..recorded.len()).map(share).filter(|it| it.recorded + it.predicted > 0.0).collect();
        shares.sort_by(|a, b| b.predicted.total_cmp(&a.predicted));
        shares
    }

    /// Each parameter's name, its value, and where that is from.
    fn parameters(&self, style: Style) -> Vec<(String, String, &'static str)> {
        let of_network = self.machine.parameters.iter().map(|&(parameter, value, origin)| {
            let is_half: bool = parameter == Parameter::Links && self.machine.is_half_duplex;
            let shown: String = parameter.quantity().show(value, style)
                + if is_half { ", half duplex" } else { "" };
            (parameter.name().to_owned(), shown, origin.name())
        });
        let of_processor = self.settings.get(Parameter::Speed).map(|it| ("speed".to_owned(), it));
        let of_regions =
            self.settings.speeds.iter().map(|(region, &it)| (format!("speed:{region}"), it));
        let speeds = of_processor.into_iter().chain(of_regions);
        of_network
            .chain(speeds.map(|(name, it)| (name, Quantity::Factor.show(it, style), "given")))
            .collect()
    }

    /// The machine in one line.
    pub fn description(&self) -> String {
        let parameters = self.parameters(Style::default()).into_iter();
        let shown: Vec<String> =
            parameters.map(|(name, value, _)| format!("{name} {value}")).collect();
        if shown.is_empty() { "as recorded".to_owned() } else { shown.join(", ") }
    }

    pub fn print(&self) -> Result<()> {
        let (run, style, length) = (self.run, output::style(), self.prediction.length);
        let time = |nanoseconds: f64| style.time(nanoseconds.round() as u128);
        let mut lines: Vec<String> = vec![format!(
            "predicted {}, against {} recorded ({})",
            time(length),
            time(run.length as f64),
            change(length, run.length as f64)
        )];
        if let Some(Limits { without_latency, with_unlimited_bandwidth, bound }) = self.limits {
            lines[0] += &format!(
                ", for {} on {}",
                counted(run.processes.len() as u64, "rank"),
                counted(self.machine.node_count() as u64, "node")
            );
            lines.push(format!(
                "bound by {}: {} with no latency, {} with unlimited bandwidth",
                if bound == "neither" { "neither latency nor bandwidth" } else { bound },
                time(without_latency),
                time(with_unlimited_bandwidth)
            ));
        }
        output::print(&format!("{}\n\n", lines.join("\n")))?;

        let mut machine =
            Table::new("machine", &[&[Column::figure("value", 0), Column::text("from")]]);
        for (name, value, origin) in self.parameters(style) {
            machine.row("", style.escape(&name), vec![value, origin.to_owned()], Paint::Plain);
        }
        let last: Table = match &self.sweep {
            Some((sweep, points)) => self.sweep_table(sweep, points, style),
            None => self.share_table(style),
        };
        let tables: Vec<Table> = [machine, last].into_iter().filter(|it| !it.is_empty()).collect();
        let notes: Vec<String> = self.notes.iter().map(|note| format!("{note}.")).collect();
        output::print_page(&tables, &notes)
    }

    fn share_table(&self, style: Style) -> Table {
        let columns =
            ["recorded", "% run", "predicted", "% run"].map(|title| Column::figure(title, 0));
        let mut table = Table::new("total on the mean rank", &[&columns]);
        let wholes: [f64; 2] =
            [self.run.length as f64, self.prediction.length].map(|it| it.max(1.0));
        let is_large =
            |it: &Share| (it.recorded / wholes[0]).max(it.predicted / wholes[1]) >= LEAST_SHARE;
        let shares: Vec<Share> = self.shares().into_iter().filter(is_large).collect();
        for share in shares.iter().take(MOST_ROWS) {
            let cells = [share.recorded, share.predicted].into_iter().zip(wholes);
            let cells = cells.flat_map(|(part, whole)| {
                [style.time(part.round() as u128), format!("{:.1}", 100.0 * part / whole)]
            });
            table.row("", self.run.paths.shown(share.path, style), cells.collect(), Paint::Plain);
        }
        if shares.len() > MOST_ROWS {
            table.row(
                "",
                format!("({} more in --json)", shares.len() - MOST_ROWS),
                Vec::new(),
                Paint::Dim,
            );
        }
        table
    }

    fn sweep_table(&self, sweep: &Sweep, points: &[Point], style: Style) -> Table {
        let figures = [Column::figure("predicted", 0), Column::figure("against recorded", 1)];
        let mut table =
            Table::new("sweep", &[&figures, &[Column::text("bound by"), Column::text("")]]);
        let longest: f64 = points.iter().map(|it| it.length).fold(1.0, f64::max);
        for Point { value, length, bound } in points {
            let bar: String =
                style.pick("█", "#").repeat((BAR_WIDTH * length / longest).ceil() as usize);
            let cells = vec![
                style.time(length.round() as u128),
                change(*length, self.run.length as f64),
                (*bound).to_owned(),
                bar,
            ];
            table.row(
                "",
                style.escape(&format!("{} {value}", sweep.parameter)),
                cells,
                Paint::Plain,
            );
        }
        table
    }

    pub fn json(&self) -> Value {
        let (run, seconds) = (self.run, |nanoseconds: f64| nanoseconds / 1e9);
        let parameter = |&(parameter, value, origin): &(Parameter, f64, Origin)| {
            let in_base_units: f64 = match parameter.quantity() {
                Quantity::Time => value / 1e9,
                Quantity::Bandwidth => value * 1e9,
                _ => value,
            };
            (
                parameter.name().replace('-', "_"),
                json!({"value": in_base_units, "from": origin.name()}),
            )
        };
        let share = |it: Share| {
            json!({
                "region": run.paths.region(it.path), "path": run.paths.regions(it.path),
                "recorded_s": seconds(it.recorded), "predicted_s": seconds(it.predicted),
                "share": it.predicted / self.prediction.length.max(1.0),
            })
        };
        let point = |it: &Point| json!({"value": it.value, "predicted_s": seconds(it.length), "bound": it.bound});
        json!({
            "predicted_s": seconds(self.prediction.length),
            "recorded_s": seconds(run.length as f64),
            "bound": self.limits.as_ref().map(|it| it.bound),
            "without_latency_s": self.limits.as_ref().map(|it| seconds(it.without_latency)),
            "with_unlimited_bandwidth_s": self.limits.as_ref().map(|it| seconds(it.with_unlimited_bandwidth)),
            "ranks": run.processes.len(),
            "nodes": self.machine.node_count(),
            "parameters": self.machine.parameters.iter().map(parameter).collect::<Value>(),
            "regions": self.shares().into_iter().map(share).collect::<Value>(),
            "sweep": self.sweep.as_ref().map(|(sweep, points)| {
                json!({"parameter": sweep.parameter, "points": points.iter().map(point).collect::<Value>()})
            }),
            "notes": self.notes,
        })
    }
}

fn change(new: f64, old: f64) -> String {
    format!("{:+.1}%", 100.0 * (new - old) / old.max(1.0))
}
