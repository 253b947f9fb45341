//! The machine to replay on: what the user gave, and for the rest what was fitted or is usual.

use super::fans::Fans;
use super::fit::{Fit, Line, USUAL_EAGER_LIMIT};
use super::settings::{Parameter, Placement, Settings};
use crate::execution::Execution;
use crate::output::listed;
use anyhow::{Result, bail, ensure};
use std::collections::{BTreeMap, BTreeSet};

/// What a message costs on one kind of connection.
#[derive(Clone, Copy)]
pub struct Connection {
    /// In nanoseconds.
    pub latency: f64,
    /// In bytes a nanosecond.
    pub bandwidth: f64,
}

/// Where a parameter's value is from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Given,
    Fitted,
    /// The trace has nothing to fit it to.
    Unknown,
    Default,
}

#[derive(Clone)]
pub struct Machine {
    pub between: Connection,
    pub inside: Connection,
    /// `None` for no limit.
    pub links: Option<u32>,
    pub buses: Option<u32>,
    pub is_half_duplex: bool,
    pub eager_limit: f64,
    /// Each process's node. They are numbered from 0.
    pub nodes: Vec<u32>,
    pub fans: Fans,
    /// For each call path, what its recorded time is multiplied by.
    pub time_factors: Vec<f64>,
    /// Those that matter for this placement, to be printed.
    pub parameters: Vec<(Parameter, f64, Origin)>,
}

impl Machine {
    pub fn new(run: &Execution, fit: &Fit, settings: &Settings) -> Result<Self> {
        use Parameter::*;
        let nodes: Vec<u32> = nodes(run, settings)?;
        let node_count: usize = nodes.iter().max().map_or(0, |&last| last as usize + 1);
        let (has_network, shares_nodes) = (node_count > 1, node_count < nodes.len());
        let mut parameters: Vec<(Parameter, f64, Origin)> = Vec::new();
        let mut choose = |parameter: Parameter, matters: bool, otherwise: (f64, Origin)| {
            let (value, origin) =
                settings.get(parameter).map_or(otherwise, |it| (it, Origin::Given));
            parameters.extend((matters && run.has_mpi()).then_some((parameter, value, origin)));
            value
        };
        let mut connection =
            |[latency, bandwidth]: [Parameter; 2], matters: bool, line: Option<Line>| {
                let fitted = |value: Option<f64>, none: f64| {
                    value.map_or((none, Origin::Unknown), |it| (it, Origin::Fitted))
                };
                Connection {
                    latency: choose(latency, matters, fitted(line.map(|it| it.latency), 0.0)),
                    bandwidth: choose(
                        bandwidth,
                        matters,
                        fitted(line.and_then(|it| it.bandwidth), f64::INFINITY),
                    ),
                }
            };
        let [of_hosts, of_one_host] = fit.lines;
        let between = connection([Latency, Bandwidth], has_network, of_hosts.or(of_one_host));
        let inside = connection(
            [NodeLatency, NodeBandwidth],
            shares_nodes || !has_network,
            of_one_host.or(of_hosts),
        );
        let limit = |count: f64| count.is_finite().then_some(count as u32);
        let links: Option<u32> = limit(choose(Links, has_network, (1.0, Origin::Default)));
        let buses: Option<u32> =
            limit(choose(Buses, has_network, (f64::INFINITY, Origin::Default)));
        // A network that takes no time has no reason to hold a message back sooner than is usual.
        let seen_waiting: Option<f64> =
            fit.seen_waiting.filter(|_| between.latency > 0.0 || between.bandwidth.is_finite());
        let eager_limit: f64 = choose(
            EagerLimit,
            true,
            match seen_waiting {
                _ if fit.least_eager_limit > USUAL_EAGER_LIMIT => {
                    (fit.least_eager_limit, Origin::Fitted)
                }
                Some(size) if size < USUAL_EAGER_LIMIT => (size, Origin::Fitted),
                _ => (USUAL_EAGER_LIMIT, Origin::Default),
            },
        );
        let (is_half_duplex, fans) = (settings.is_half_duplex, settings.fans.clone());
        let time_factors: Vec<f64> = time_factors(run, settings)?;
        Ok(Self {
            between,
            inside,
            links,
            buses,
            is_half_duplex,
            eager_limit,
            nodes,
            fans,
            time_factors,
            parameters,
        })
    }

    pub fn node_count(&self) -> usize {
        self.nodes.iter().max().map_or(0, |&last| last as usize + 1)
    }

    /// The same machine, with one change to the connections between nodes and inside them.
    pub fn with_connections(&self, change: impl Fn(Connection) -> Connection) -> Self {
        Self { between: change(self.between), inside: change(self.inside), ..self.clone() }
    }
}

fn nodes(run: &Execution, settings: &Settings) -> Result<Vec<u32>> {
    use Parameter::*;
    let ranks = run.processes.len() as u32;
    let recorded = || run.processes.iter().map(|process| process.host);
    let hosts: u32 = recorded().max().map_or(1, |last| last + 1);
    let per_node: Option<u32> = settings.get(RanksPerNode).map(|it| (it as u32).min(ranks));
    // A trace from one computer is usually replayed to learn what a network would do to it. So its ranks
    // stay together only if the user speaks of a node alone.
    let is_given = |both: [Parameter; 2]| both.iter().any(|&it| settings.get(it).is_some());
    let stays: bool =
        hosts > 1 || (is_given([NodeLatency, NodeBandwidth]) && !is_given([Latency, Bandwidth]));
    let usual: u32 = if stays { ranks.div_ceil(hosts) } else { 1 };
    Ok(match (&settings.placement, per_node) {
        (Some(Placement::List(_)), Some(_)) => {
            bail!("give ranks-per-node or a list as the placement, not both")
        }
        (Some(Placement::List(list)), None) => {
            ensure!(
                list.len() == ranks as usize,
                "the placement lists {} nodes, and the trace has {ranks} ranks",
                list.len()
            );
            let numbers: BTreeMap<u32, u32> =
                BTreeSet::from_iter(list).into_iter().copied().zip(0..).collect();
            list.iter().map(|node| numbers[node]).collect()
        }
        (Some(Placement::Interleave), _) => {
            (0..ranks).map(|rank| rank % ranks.div_ceil(per_node.unwrap_or(usual))).collect()
        }
        (None, None) if stays => recorded().collect(),
        _ => (0..ranks).map(|rank| rank / per_node.unwrap_or(usual)).collect(),
    })
}

/// A region's factor holds for the work in it and in the regions that it calls.
fn time_factors(run: &Execution, settings: &Settings) -> Result<Vec<f64>> {
    let (paths, all) = (&run.paths, 0..run.paths.count() as u32);
    let mut speeds: Vec<f64> = vec![settings.get(Parameter::Speed).unwrap_or(1.0); paths.count()];
    for (name, speed) in &settings.speeds {
        let mut is_inside: Vec<bool> = Vec::new();
        for (path, is_named) in all.clone().zip(paths.are_named(name)) {
            let is_named: bool = is_named && paths.is_work(path);
            is_inside.push(is_named || paths.parent(path).is_some_and(|it| is_inside[it as usize]));
        }
        if !is_inside.contains(&true) {
            let known: BTreeSet<&str> = all
                .filter(|&it| paths.region_number(it).is_some() && paths.is_work(it))
                .map(|it| paths.region(it))
                .collect();
            bail!(
                "the speed of `{name}` is given, but that is not the name of one region outside MPI. There are: {}",
                listed(known.into_iter())
            );
        }
        speeds.iter_mut().zip(is_inside).filter(|it| it.1).for_each(|(it, _)| *it *= speed);
    }
    Ok(all
        .zip(speeds)
        .map(|(path, speed)| if paths.is_work(path) { 1.0 / speed } else { 1.0 })
        .collect())
}
