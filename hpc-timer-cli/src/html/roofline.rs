//! The roofline's plot, and a key that has every region with declared work.

use super::escape::text;
use crate::roofline::model::{Placed, Roofs};
use crate::roofline::plot::{self, Form};
use crate::roofline::{notes, title};
use hpc_timer_data::profile::data::Run;
use hpc_timer_data::view::style::counted;
use serde_json::{Value, json};

const MOST_IN_KEY: usize = 1000;

/// Gives the plot as SVG, and the rest as JSON.
pub fn draw(facts: &Run, roofs: &Roofs<'_>, placed: &[Placed<'_>]) -> (String, Value) {
    let (shown, rest) = placed.split_at(placed.len().min(MOST_IN_KEY));
    let mut numbers = 1..=Form::Page.most_numbered();
    let line = |it: &Placed<'_>| {
        json!({
            "region": it.region,
            "number": it.intensity().and_then(|_| numbers.next()),
            "label": text(&it.label),
            "share": text(&plot::share(it)),
            "bound": plot::class(it),
        })
    };
    let key: Value = shown.iter().map(line).collect();
    let own = [
        shown
            .is_empty()
            .then(|| "no region declares work; give some `flops =` and `bytes =`".into()),
        plot::note_on_unplotted(shown),
        (!rest.is_empty())
            .then(|| format!("not shown: {}", counted(rest.len() as u64, "shorter region"))),
    ];
    let notes =
        own.into_iter().flatten().map(|it| it + ".").chain(notes(facts, roofs.machine, shown));
    let rest: Value = json!({"key": key, "notes": notes.map(|it| text(&it)).collect::<Value>()});
    (plot::draw(&title(facts, roofs.machine), roofs, shown, Form::Page), rest)
}
