//! An answer with its title and its notes, as text, CSV or JSON.

use super::axes::Columns;
use super::bins::Bins;
use super::tally::Answer;
use crate::export::csv::{into_io, text as inert};
use hpc_timer_data::view::style::{Paint, Style, hanging};
use hpc_timer_data::view::table::{Column, Table};
use serde_json::{Value, json};
use std::io::{self, Write};

/// All that is printed. Its texts are not yet escaped.
pub struct Sheet<'a> {
    pub answer: Answer<'a>,
    pub title: String,
    /// They are whole sentences.
    pub notes: Vec<String>,
}

impl Sheet<'_> {
    pub fn column_names(&self, style: Style) -> Vec<String> {
        self.answer.tally.columns.names(self.answer.tally.across, style)
    }

    pub fn text(&self, style: Style) -> String {
        let Self { answer, title, notes } = self;
        let headings = answer.tally.columns.headings(answer.tally.across, style);
        // Only names come from the program. The other headings are already in the style's own alphabet.
        let titles =
            headings.iter().map(|it| style.escape(&it.0)).chain([answer.total_name().to_owned()]);
        let columns: Vec<Column> = titles.map(Column::named).collect();
        let ends: Vec<String> = headings.into_iter().filter_map(|it| it.1).collect();
        let corner: &'static str =
            if ends.is_empty() { answer.tally.rows.kind.name() } else { "from" };
        let mut table = Table::new(corner, &[&columns]).in_bands();
        if !ends.is_empty() {
            table.row("", "to".to_owned(), ends, Paint::Bold);
        }

        let (shading, shades) =
            (answer.shading(), Vec::from_iter(style.pick("░▒▓█", ".:*#").chars()));
        // A column of blanks would be left out, and an empty rank is worth seeing.
        let plain = |it: &Option<f64>| {
            it.map_or(style.pick("·", "--").to_owned(), |it| answer.unit().text(it, style))
        };
        let shaded = |figure: &Option<f64>| {
            let shade = |it: f64| {
                shades[((shading(it) * shades.len() as f64) as usize).min(shades.len() - 1)]
            };
            format!("{} {}", plain(figure), figure.map_or(' ', shade))
        };
        // The totals end where the figures above them do, and not under their shades.
        let aligned = |cells: Vec<String>| -> Vec<String> {
            let last: usize = cells.len() - 1;
            cells
                .into_iter()
                .enumerate()
                .map(|(at, it)| if at < last { it + "  " } else { it })
                .collect()
        };
        for ((name, cells), row) in answer.row_names().zip(answer.cells()).zip(&answer.figures) {
            let cells = cells.iter().map(shaded).chain(row.last().map(plain));
            table.row("", style.escape(name), cells.collect(), Paint::Plain);
        }
        let totals: Vec<String> = answer.figures[answer.places.len()].iter().map(plain).collect();
        table.row("", answer.total_name().to_owned(), aligned(totals), Paint::Bold);
        if let Some(balance) = &answer.balance {
            let percent =
                |it: &Option<f64>| it.map_or(plain(&None), |it| format!("{:.0}%", 100.0 * it));
            table.row(
                "",
                "balance".to_owned(),
                aligned(balance.iter().map(percent).collect()),
                Paint::Plain,
            );
        }

        let note = |note: &String| hanging("note: ", style.escape(note).split(' '), " ", style);
        let below = answer.correlation_text().map(|it| style.escape(&it)).into_iter();
        let blocks: [Vec<String>; 3] = [
            vec![style.paint(Paint::Bold, &style.escape(title))],
            table.lines(style),
            below.chain(notes.iter().flat_map(note)).collect(),
        ];
        let blocks = blocks.iter().filter(|it| !it.is_empty()).map(|it| it.join("\n"));
        blocks.collect::<Vec<String>>().join("\n\n") + "\n"
    }

    /// The rows, and then the totals and the balance. A figure that is unknown is an empty cell.
    pub fn csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let (answer, mut writer) = (&self.answer, csv::Writer::from_writer(out));
        let names = self.column_names(Style::default()).into_iter().map(|it| inert(&it));
        let titles = [answer.tally.rows.kind.name().to_owned()].into_iter().chain(names);
        writer.write_record(titles.chain([answer.total_name().to_owned()])).map_err(into_io)?;
        let in_units = |row: &Vec<Option<f64>>| -> Vec<Option<f64>> {
            row.iter().map(|it| Some(answer.unit().for_files((*it)?))).collect()
        };
        let rows = answer
            .row_names()
            .chain([answer.total_name()])
            .zip(answer.figures.iter().map(in_units));
        for (name, figures) in rows.chain(answer.balance.clone().map(|it| ("balance", it))) {
            let cells = figures.iter().map(|it| it.map_or_else(String::new, |it| it.to_string()));
            writer.write_record([inert(name)].into_iter().chain(cells)).map_err(into_io)?;
        }
        writer.flush()
    }

    pub fn json(&self) -> Value {
        let (answer, tally) = (&self.answer, self.answer.tally);
        let figure = |it: &Option<f64>| it.map(|it| number(answer.unit().for_files(it)));
        let figures = |row: &[Option<f64>]| row.iter().map(figure).collect::<Value>();
        let numbers = |all: &[f64]| {
            all.iter().map(|&it| number(tally.across.unit.for_files(it))).collect::<Value>()
        };
        let (values, edges): (Option<Value>, Option<Value>) = match tally.columns {
            Columns::Numbers(Bins::Values(values)) => (Some(numbers(values)), None),
            Columns::Numbers(Bins::Edges(edges)) => (None, Some(numbers(edges))),
            Columns::Names(_) => (None, None),
        };
        let (width, (rows, totals)) =
            (tally.columns.len(), answer.figures.split_at(answer.places.len()));
        json!({
            "title": self.title,
            "rows": answer.row_names().collect::<Value>(),
            "columns": self.column_names(Style::default()),
            "column_unit": tally.across.unit.in_files(),
            "column_values": values,
            "column_edges": edges,
            "unit": answer.unit().in_files(),
            "cells": answer.cells().map(figures).collect::<Value>(),
            "row_totals": rows.iter().map(|row| figure(&row[width])).collect::<Value>(),
            "column_totals": figures(&totals[0][..width]),
            "total": figure(&totals[0][width]),
            "column_balance": answer.balance.as_ref().map(|it| &it[..width]),
            "balance": answer.balance.as_ref().and_then(|it| it[width]),
            "correlation": tally.correlation().map(|it| it.0),
            "notes": self.notes,
        })
    }
}

/// A whole number is written without a point, so that a count reads back as an integer.
fn number(value: f64) -> Value {
    if value.fract() == 0.0 && value.abs() < 1e15 { json!(value as i64) } else { json!(value) }
}
