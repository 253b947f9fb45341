//! Replays the run for several values of one parameter.

use super::model::Model;
use super::quantities::Quantity;
use super::settings::Settings;
use super::simulator::Detail;
use anyhow::{Context, Result, ensure};
use hpc_timer_data::view::style::Style;

const STEPS_OF_A_RANGE: i32 = 9;
const MOST_VALUES: usize = 100;

pub struct Sweep {
    pub parameter: String,
    pub values: Vec<String>,
}

pub struct Point {
    pub value: String,
    pub length: f64,
    pub bound: &'static str,
}

impl Sweep {
    /// Reads `latency=1us,5us` or `latency=1us..100us`. A range goes in equal ratios.
    pub fn parse(text: &str, settings: &Settings) -> Result<Self> {
        let (parameter, values) = text.rsplit_once('=').context(
            "--sweep takes a parameter and its values, such as latency=1us..100us or links=1,2,4",
        )?;
        // A placement and a collective's fans have commas of their own.
        let separator: char = if values.contains(';') { ';' } else { ',' };
        let values: Vec<String> = match (values.split_once(".."), Settings::quantity_of(parameter))
        {
            (Some((first, last)), Some(quantity)) => {
                [first, last].iter().try_for_each(|it| settings.clone().set(parameter, it))?;
                range(quantity, [first, last]).context(
                    "the ends of a range must be neither 0 nor unlimited; list such values",
                )?
            }
            _ => values.split(separator).map(|it| it.trim().to_owned()).collect(),
        };
        ensure!(values.len() <= MOST_VALUES, "a sweep takes at most {MOST_VALUES} values");
        values.iter().try_for_each(|value| settings.clone().set(parameter, value))?;
        Ok(Self { parameter: parameter.trim().to_owned(), values })
    }

    pub fn run(&self, model: &Model<'_>, settings: &Settings) -> Result<Vec<Point>> {
        let point = |value: &String| {
            let mut settings: Settings = settings.clone();
            settings.set(&self.parameter, value)?;
            let machine = model.machine(&settings)?;
            let length: f64 = model.predict(&machine, Detail::Totals)?.length;
            anyhow::Ok(Point {
                value: value.clone(),
                length,
                bound: model.limits(&machine, length)?.bound,
            })
        };
        self.values
            .iter()
            .map(|it| point(it).with_context(|| format!("at {} = {it}", self.parameter)))
            .collect()
    }
}

fn range(quantity: Quantity, ends: [&str; 2]) -> Option<Vec<String>> {
    let [first, last] = ends.map(|it| quantity.parse(it).ok().filter(|it| it.is_normal()));
    let (first, ratio): (f64, f64) =
        (first?, (last? / first?).powf(1.0 / f64::from(STEPS_OF_A_RANGE - 1)));
    let shown = |step: i32| {
        let value: f64 = first * ratio.powi(step);
        quantity.show(
            if quantity == Quantity::Bytes { value.round() } else { value },
            Style::for_locale(),
        )
    };
    let mut values: Vec<String> = (0..STEPS_OF_A_RANGE).map(shown).collect();
    values.dedup();
    Some(values)
}
