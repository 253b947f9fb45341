//! What the reader of a prediction should know about it, as sentences without their full stops.

use super::machine::{Machine, Origin};
use super::model::Model;
use super::settings::{Parameter, Settings};
use super::simulator::{Detail, Prediction};
use crate::execution::Execution;
use hpc_timer_data::view::style::{Style, counted};

const BETWEEN: [Parameter; 2] = [Parameter::Latency, Parameter::Bandwidth];
const INSIDE: [Parameter; 2] = [Parameter::NodeLatency, Parameter::NodeBandwidth];
/// A fit that misses the recorded run by more than this share gets a warning.
const TOLERANCE: f64 = 0.1;
/// MPI calls that keep their recorded times get a note from this share of the run.
const NOTABLE_KEPT: f64 = 0.02;

pub fn of(
    model: &Model<'_>,
    settings: &Settings,
    machine: &Machine,
    prediction: &Prediction,
) -> Vec<String> {
    let mut notes: Vec<String> = on_the_fit(model, settings, machine, prediction);
    notes.extend(on_the_placement(settings, machine).map(String::from));
    notes.extend(on_the_model(model.run, prediction));
    notes.extend(model.run.reliability.notes());
    notes
}

fn is_given(settings: &Settings, connection: [Parameter; 2]) -> bool {
    connection.iter().any(|&it| settings.get(it).is_some())
}

fn on_the_fit(
    model: &Model<'_>,
    settings: &Settings,
    machine: &Machine,
    prediction: &Prediction,
) -> Vec<String> {
    let has = |origin: Origin, connection: [Parameter; 2]| {
        machine.parameters.iter().any(|it| it.2 == origin && connection.contains(&it.0))
    };
    let is_fitted: bool = has(Origin::Fitted, BETWEEN) || has(Origin::Fitted, INSIDE);
    let lines = || model.fit.lines.iter().flatten();
    let [of_hosts, of_one_host] = model.fit.lines;
    let has_shared_nodes: bool = machine.node_count() < machine.nodes.len();
    let caveats = [
        (
            has(Origin::Fitted, BETWEEN)
                && of_hosts.is_none()
                && (has_shared_nodes || is_given(settings, BETWEEN)),
            "the trace is of one host, so what is fitted between nodes is what held inside it",
        ),
        (
            has(Origin::Fitted, INSIDE) && of_one_host.is_none(),
            "no message stayed on its host, so what is fitted inside a node is what held between them",
        ),
        (
            is_fitted && lines().any(|it| !it.is_separated && it.bandwidth.is_some()),
            "the messages are all of about one size, so the fit cannot tell latency from bandwidth, \
             and takes it all as bandwidth",
        ),
        (
            has(Origin::Unknown, BETWEEN) || has(Origin::Unknown, INSIDE),
            "no transfers in the trace tell the parameters marked unknown, so those cost nothing here",
        ),
    ];
    let basis: Option<String> = is_fitted.then(|| {
        let transfers: String = counted(lines().map(|it| it.samples as u64).sum(), "transfer");
        format!("the fit is to {transfers} in this trace")
            + &check(model, settings, prediction).unwrap_or_default()
    });
    basis
        .into_iter()
        .chain(caveats.into_iter().filter(|it| it.0).map(|it| it.1.to_owned()))
        .collect()
}

/// How well the fit alone gives the recorded run again, as the end of a sentence.
fn check(model: &Model<'_>, settings: &Settings, prediction: &Prediction) -> Option<String> {
    let length: f64 = match *settings == Settings::default() {
        true => prediction.length,
        false => {
            model.predict(&model.machine(&Settings::default()).ok()?, Detail::Totals).ok()?.length
        }
    };
    let error: f64 = length / model.run.length.max(1) as f64 - 1.0;
    let warning: &str =
        if error.abs() > TOLERANCE { ", so take the prediction as rough" } else { "" };
    Some(format!(
        ", and with nothing changed it is off the recorded run by {:+.1}%{warning}",
        100.0 * error
    ))
}

fn on_the_placement(settings: &Settings, machine: &Machine) -> Option<&'static str> {
    let (nodes, ranks): (usize, usize) = (machine.node_count(), machine.nodes.len());
    let is_inside_given: bool =
        INSIDE.iter().any(|&it| settings.get(it).is_some_and(f64::is_normal));
    if ranks > 1 && nodes == 1 && is_given(settings, BETWEEN) && !is_given(settings, INSIDE) {
        Some("all ranks are on one node, so only node-latency and node-bandwidth apply")
    } else if ranks > 1 && nodes == ranks && is_inside_given {
        Some("each rank has a node of its own; --ranks-per-node puts several on one")
    } else {
        None
    }
}

fn on_the_model(run: &Execution, prediction: &Prediction) -> Vec<String> {
    let (mut notes, ranks): (Vec<String>, usize) = (Vec::new(), run.processes.len());
    let kept: f64 = prediction.kept_by_path.iter().sum::<f64>() / ranks as f64;
    let longest = (0..).zip(&prediction.kept_by_path).max_by(|a, b| a.1.total_cmp(b.1));
    if let Some((path, _)) = longest.filter(|_| kept > NOTABLE_KEPT * prediction.length) {
        notes.push(format!(
            "{} of the mean rank is in MPI calls that the model does not cover, most of it in {}; \
             they keep their recorded times",
            Style::for_locale().time(kept as u128),
            run.paths.region(path)
        ));
    }
    if prediction.threads.len() > ranks {
        let text: &str = "several threads of a rank call MPI. Each is replayed alone, and their \
                          waits for each other keep their recorded times";
        notes.push(text.to_owned());
    }
    if !run.has_mpi() {
        notes.push("the trace has no MPI calls, so only --speed changes it".to_owned());
    }
    notes
}
