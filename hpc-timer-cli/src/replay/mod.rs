//! `hpc-timer replay`: predicts a traced run on another machine.
//!
//! The user's `settings` and a `fit` to the trace make a `machine`. The `simulator` runs the trace's
//! `script` on it, with `meetings` and `fans` for the collectives, and `contention` for the links.

mod contention;
mod fans;
mod fit;
mod machine;
mod meetings;
mod model;
mod notes;
mod plot;
mod predicted_trace;
mod quantities;
mod report;
mod script;
mod settings;
mod simulator;
mod sweep;

pub use model::ideal_length;

use crate::execution::Execution;
use crate::input::files;
use crate::output;
use crate::trace::Job;
use anyhow::{Context, Result, ensure};
use model::Model;
use predicted_trace::Predicted;
use report::Report;
use settings::Settings;
use simulator::Detail;
use std::path::PathBuf;
use sweep::Sweep;

/// Predicts a traced run on another network, or with faster regions
#[derive(clap::Args)]
#[command(after_help = "\
What is not given is fitted to the trace's own messages. The ranks of a trace from one host get a
node each, unless --ranks-per-node says otherwise.

Examples:
  hpc-timer replay trace --latency 1us --bandwidth 10GB/s
  hpc-timer replay trace --ideal
  hpc-timer replay trace --speed sweep=2
  hpc-timer replay trace --network cluster.txt -o predicted
  hpc-timer replay trace --sweep latency=100ns..1ms --plot latency.svg")]
pub struct Arguments {
    /// The traces of one run, or their folder
    #[arg(required = true, value_name = "TRACE")]
    inputs: Vec<PathBuf>,
    /// A file with a line such as `latency = 1us` for any parameter. The options override it
    #[arg(long, value_name = "FILE")]
    network: Option<PathBuf>,
    /// A network that takes no time, which gives the limit of any faster one
    #[arg(long, conflicts_with_all = ["latency", "bandwidth", "node_latency", "node_bandwidth", "links", "buses"])]
    ideal: bool,
    /// Between nodes, such as 1.5us
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    latency: Option<String>,
    /// Between nodes, such as 10GB/s or 100Gbit/s
    #[arg(long, value_name = "RATE", allow_hyphen_values = true)]
    bandwidth: Option<String>,
    /// The latency inside a node
    #[arg(long, value_name = "TIME")]
    node_latency: Option<String>,
    /// The bandwidth inside a node
    #[arg(long, value_name = "RATE")]
    node_bandwidth: Option<String>,
    /// How many transfers can leave a node at once, and how many can enter it [default: 1]
    #[arg(long, value_name = "COUNT")]
    links: Option<String>,
    /// `half` makes transfers in and out share the links [default: full]
    #[arg(long, value_name = "full|half")]
    duplex: Option<String>,
    /// How many transfers the whole network carries at once [default: unlimited]
    #[arg(long, value_name = "COUNT")]
    buses: Option<String>,
    /// A send of this size or more waits for its receive, such as 32KiB
    #[arg(long, value_name = "SIZE")]
    eager_limit: Option<String>,
    /// How many ranks share a node
    #[arg(long, value_name = "COUNT")]
    ranks_per_node: Option<String>,
    /// `fill`, `interleave`, or each rank's node, such as 0,0,1,1
    #[arg(long, value_name = "ORDER")]
    placement: Option<String>,
    /// A collective's fan-in and fan-out, such as barrier=log,log or allreduce=log:max,0
    #[arg(long, value_name = "NAME=IN,OUT")]
    collective: Vec<String>,
    /// How many times as fast the processor is, or one region with all that it calls
    #[arg(long, value_name = "[REGION=]FACTOR")]
    speed: Vec<String>,
    /// Try several values of a parameter, such as links=1,2,4 or speed:sweep=1..8
    #[arg(long, value_name = "NAME=VALUES")]
    sweep: Option<String>,
    /// Draw the sweep in this SVG file
    #[arg(long, value_name = "FILE", requires = "sweep")]
    plot: Option<PathBuf>,
    /// Write the predicted run as a trace, in this folder
    #[arg(short, long, value_name = "DIR", conflicts_with = "sweep")]
    output: Option<PathBuf>,
    /// Print JSON instead of tables
    #[arg(long)]
    json: bool,
}

impl Arguments {
    fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::default();
        self.network.iter().try_for_each(|file| settings.read(file))?;
        let options = [
            ("--latency", &self.latency),
            ("--bandwidth", &self.bandwidth),
            ("--node-latency", &self.node_latency),
            ("--node-bandwidth", &self.node_bandwidth),
            ("--links", &self.links),
            ("--duplex", &self.duplex),
            ("--buses", &self.buses),
            ("--eager-limit", &self.eager_limit),
            ("--ranks-per-node", &self.ranks_per_node),
            ("--placement", &self.placement),
        ];
        for (name, value) in options {
            value.iter().try_for_each(|value| settings.set(name, value))?;
        }
        for text in &self.collective {
            let (name, fans) = text
                .split_once('=')
                .context("--collective takes a name and two fans, such as barrier=log,log")?;
            settings.set(name, fans)?;
        }
        for text in &self.speed {
            match text.rsplit_once('=') {
                Some((region, factor)) => settings.set(&format!("speed:{region}"), factor)?,
                None => settings.set("--speed", text)?,
            }
        }
        Ok(if self.ideal { settings.ideal() } else { settings })
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let settings: Settings = arguments.settings()?;
    let sweep: Option<Sweep> =
        arguments.sweep.as_deref().map(|it| Sweep::parse(it, &settings)).transpose()?;
    if let Some(plot) = &arguments.plot {
        files::check_output(plot, arguments.inputs.iter().chain(&arguments.network))?;
    }
    let job = Job::open_whole(&arguments.inputs, "a replay")?;
    arguments.output.iter().try_for_each(|it| predicted_trace::check_folder(it, &job).map(drop))?;
    let run = Execution::load(&job)?;
    let defects: Vec<String> = run.reliability.defects();
    ensure!(defects.is_empty(), "a replay needs the whole run, but {}", defects.join("; and "));

    let model = Model::new(&run)?;
    let machine = model.machine(&settings)?;
    let prediction = model.predict(
        &machine,
        if arguments.output.is_some() { Detail::Steps } else { Detail::Totals },
    )?;
    let report = Report {
        run: &run,
        settings: &settings,
        machine: &machine,
        prediction: &prediction,
        limits: run.has_mpi().then(|| model.limits(&machine, prediction.length)).transpose()?,
        sweep: sweep.as_ref().map(|it| anyhow::Ok((it, it.run(&model, &settings)?))).transpose()?,
        notes: job
            .left_out
            .iter()
            .cloned()
            .chain(notes::of(&model, &settings, &machine, &prediction))
            .collect(),
    };
    if let Some(folder) = &arguments.output {
        let description: String = report.description();
        Predicted { job: &job, run: &run, machine: &machine, prediction: &prediction, description }
            .write(folder)?;
    }
    if let Some((file, (sweep, points))) = arguments.plot.as_ref().zip(report.sweep.as_ref()) {
        output::write(file, |out| plot::write(out, &sweep.parameter, points, run.length as f64))?;
        if output::is_stdout(file) {
            return Ok(());
        }
    }
    if arguments.json { output::print_json(&report.json()) } else { report.print() }
}
