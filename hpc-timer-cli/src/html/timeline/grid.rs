//! An answer of `hpc-timer table`, as the page's shaded grids take it.

use crate::html::escape::text;
use crate::table::tally::Answer;
use hpc_timer_data::view::style::Style;
use serde_json::{Value, json};

pub fn json(answer: &Answer<'_>) -> Value {
    let (shading, width) = (answer.shading(), answer.tally.columns.len());
    let figure = |it: &Option<f64>| {
        it.map_or_else(String::new, |it| answer.unit().text(it, Style::default()))
    };
    let percent =
        |it: &Option<f64>| it.map_or_else(String::new, |it| format!("{:.0}%", 100.0 * it));
    let cell =
        |it: &Option<f64>| Some(json!([(100.0 * shading((*it)?)).round() as u8, figure(it)]));

    let of_all: Vec<String> = answer.figures[answer.places.len()].iter().map(figure).collect();
    let balance = answer.balance.as_ref().map(|it| ("balance", it.iter().map(percent).collect()));
    let footers: Vec<(&str, Vec<String>)> =
        [(answer.total_name(), of_all)].into_iter().chain(balance).collect();
    let of_rows = answer.figures[..answer.places.len()].iter().map(|row| figure(&row[width]));
    let totals: Value =
        of_rows.chain(footers.iter().map(|(_, texts)| texts[width].clone())).collect();
    json!({
        "name": text(&answer.what()),
        "cells": answer.cells().map(|row| row.iter().map(cell).collect::<Value>()).collect::<Value>(),
        "totals": [answer.total_name(), totals],
        "footers": footers.iter().map(|(name, texts)| json!([name, texts[..width]])).collect::<Value>(),
        "correlation": answer.correlation_text().as_deref().map(text),
        "notes": answer.notes().map(|it| text(&it) + ".").collect::<Value>(),
    })
}
