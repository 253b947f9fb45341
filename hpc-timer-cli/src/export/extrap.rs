//! Extra-P's JSON Lines: a measurement for each run, call path and metric.

use super::unquoted;
use crate::call_paths::CallPaths;
use crate::input::{self, files::File};
use crate::output::{self, listed};
use crate::scaling::series::{number, parameters};
use anyhow::{Result, ensure};
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

const METRICS: [&str; 3] = ["time", "self time", "calls"];
/// How many different values of each parameter Extra-P asks for.
const WANTED_VALUES: usize = 5;

struct Measured {
    parameters: BTreeMap<String, f64>,
    /// By the number of the call path. Times are in seconds, and the slowest rank's.
    figures: Vec<(usize, [f64; METRICS.len()])>,
}

pub fn export(files: &[File], chosen: &[String], file: &Path) -> Result<()> {
    let mut paths = CallPaths::default();
    let mut runs: Vec<Measured> = Vec::new();
    input::each_run(files, |run| {
        run.warn_of_missing_ranks();
        let (profile, repeats) = (run.profile.indexed(), run.facts().runs() as f64);
        let of_path = |(at, path): (usize, usize)| {
            let stats = profile.path_stats(at);
            let seconds: f64 = stats.slowest_rank_ns() / 1e9 / repeats;
            let own: f64 =
                stats.exclusive().as_nanos() as f64 / stats.inclusive().as_nanos().max(1) as f64;
            (path, [seconds, seconds * own, stats.calls() as f64 / repeats])
        };
        let value = |name: String| number(&run, &name).map(|value| (name, value));
        let parameters: BTreeMap<String, f64> = match chosen {
            [] => parameters(&profile.data).into_keys().flat_map(value).collect(),
            _ => chosen.iter().cloned().map(value).collect::<Result<_>>()?,
        };
        let figures = paths.add(profile).into_iter().enumerate().map(of_path).collect();
        runs.push(Measured { parameters, figures });
        Ok(())
    })?;
    let names: Vec<String> = if chosen.is_empty() { varying(&runs)? } else { chosen.to_vec() };
    let scarce: Vec<&String> =
        names.iter().filter(|it| values(&runs, it) < Some(WANTED_VALUES)).collect();
    if !scarce.is_empty() {
        output::warn(&format!(
            "Extra-P wants runs at {WANTED_VALUES} values of {}",
            listed(scarce.iter())
        ));
    }

    let step = |name: &str| unquoted(name, |text, at, it| it == '>' && text[..at].ends_with('-'));
    output::write(file, |out| {
        for run in &runs {
            let params: BTreeMap<&String, f64> =
                names.iter().map(|it| (it, run.parameters[it])).collect();
            for (path, figures) in &run.figures {
                let callpath: String = paths.joined(*path, "->", step);
                for (metric, value) in METRICS.iter().zip(figures) {
                    writeln!(
                        out,
                        "{}",
                        json!({"params": params, "callpath": callpath, "metric": metric, "value": value})
                    )?;
                }
            }
        }
        Ok(())
    })
}

/// How many different values the runs have for this parameter. `None` if any run lacks it.
fn values(runs: &[Measured], name: &str) -> Option<usize> {
    let all = runs.iter().map(|run| Some(run.parameters.get(name)?.to_bits()));
    Some(all.collect::<Option<BTreeSet<u64>>>()?.len())
}

fn varying(runs: &[Measured]) -> Result<Vec<String>> {
    let all = runs.iter().take(1).flat_map(|run| run.parameters.keys());
    let names: Vec<String> = all.filter(|name| values(runs, name) > Some(1)).cloned().collect();
    ensure!(
        !names.is_empty(),
        "Extra-P needs runs that differ in threads, in ranks or in a number of their metadata; \
         give such runs, or name a parameter with --param"
    );
    Ok(names)
}
