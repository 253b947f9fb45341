//! A run that is ready to be replayed on any machine.

use super::fit::Fit;
use super::machine::{Connection, Machine};
use super::script::Script;
use super::settings::Settings;
use super::simulator::{Detail, Prediction, simulate};
use crate::execution::Execution;
use anyhow::Result;

/// A limit matters if lifting it would shorten the run by this share.
const LEAST_BOUND: f64 = 0.1;

pub struct Model<'a> {
    pub run: &'a Execution,
    pub fit: Fit,
    script: Script,
}

/// The run's length with no latency, and with unlimited bandwidth.
pub struct Limits {
    pub without_latency: f64,
    pub with_unlimited_bandwidth: f64,
    /// `latency`, `bandwidth` or `neither`.
    pub bound: &'static str,
}

impl<'a> Model<'a> {
    pub fn new(run: &'a Execution) -> Result<Self> {
        let script = Script::new(run)?;
        Ok(Self { run, fit: Fit::new(run, &script), script })
    }

    pub fn machine(&self, settings: &Settings) -> Result<Machine> {
        Machine::new(self.run, &self.fit, settings)
    }

    pub fn predict(&self, machine: &Machine, detail: Detail) -> Result<Prediction> {
        simulate(self.run, &self.script, machine, detail)
    }

    /// `length` is the run's on this machine.
    pub fn limits(&self, machine: &Machine, length: f64) -> Result<Limits> {
        let with = |change: fn(Connection) -> Connection| {
            self.predict(&machine.with_connections(change), Detail::Totals).map(|it| it.length)
        };
        let without_latency: f64 = with(|it| Connection { latency: 0.0, ..it })?;
        let with_unlimited_bandwidth: f64 =
            with(|it| Connection { bandwidth: f64::INFINITY, ..it })?;
        let bound: &str = match without_latency.min(with_unlimited_bandwidth) {
            shortest if shortest >= length * (1.0 - LEAST_BOUND) => "neither",
            shortest if shortest == without_latency => "latency",
            _ => "bandwidth",
        };
        Ok(Limits { without_latency, with_unlimited_bandwidth, bound })
    }
}

/// The run's nanoseconds on a network that takes no time.
pub fn ideal_length(run: &Execution) -> Result<f64> {
    let model = Model::new(run)?;
    Ok(model.predict(&model.machine(&Settings::default().ideal())?, Detail::Totals)?.length)
}
