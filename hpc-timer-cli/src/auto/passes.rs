//! Decides which runs are made, and keeps the list of the probes to compile out.

use super::mirror::remove;
use super::own_probes::OwnProbes;
use super::runs::{Output, Run, Runs};
use crate::output::warn;
use crate::project::paths::shown;
use crate::prune::{self, Overhead};
use anyhow::Result;
use hpc_timer_data::Profile;
use hpc_timer_data::profile::data::{Data, Region};
use std::collections::HashMap;
use std::io::IsTerminal;
use std::path::PathBuf;

/// Probes are over the budget once they cost this many times as much. With no margin, noise alone would
/// extend the list.
const TOLERANCE: f64 = 1.5;
/// A probe with no more calls than this stays. It costs under a microsecond, and without this rule a very
/// short run would lose even `main`.
const FEW_CALLS: u64 = 10;

pub struct Passes<'a> {
    pub runs: Runs<'a>,
    pub list: PathBuf,
    pub budget_percent: f64,
    pub own_probes: OwnProbes,
}

impl Passes<'_> {
    /// Gives the run to report.
    pub fn with_pilot(&mut self) -> Result<Run> {
        remove(&self.list)?;
        warn("the program runs twice: first as a pilot, which can be 20 times slower, or more");
        if std::io::stdin().is_terminal() {
            warn("if it reads from the terminal, type its input for each run");
        }
        warn(&format!("run 1 of 2, the pilot; its output goes to {}", self.hidden_folder()));
        let pilot: Run = self.runs.run(None, Some(self.budget_percent), Output::Hidden)?;
        let Some(profile) = pilot.profile.as_ref().filter(|it| has_calls(it)) else {
            pilot.replay();
            return Ok(pilot);
        };
        if is_from_old_library(profile) {
            pilot.replay();
            warn(
                "the project's own hpc-timer is too old to compile probes out, so this report is of the \
                 pilot, with all its overhead. Update that dependency",
            );
            return Ok(pilot);
        }
        // A server's run, or a very long one, can end in no other way.
        if pilot.is_interrupted {
            pilot.replay();
            self.extend_list(profile)?;
            warn(
                "the pilot was stopped, so this report has all its overhead. The next `auto` will use its list",
            );
            return Ok(pilot);
        }
        let budget: Option<f64> = self.extend_list(profile)?;
        warn(&format!("run 2 of 2, without the probes in {}", shown(&self.list)));
        let run: Run = self.runs.run(Some(&self.list), budget, Output::Shown)?;
        if !pilot.status.success() {
            // A pilot that stopped at a wrong argument would spoil all later reports.
            remove(&self.list)?;
            warn("the pilot failed, so its list is not kept for the next time");
        } else if let Some(profile) = self.over_budget(&run) {
            warn("the probes still cost more than the budget, so the next `auto` will have fewer");
            self.extend_list(profile)?;
        }
        Ok(run)
    }

    /// Gives the run to report.
    pub fn with_earlier_list(&mut self) -> Result<Run> {
        warn(&format!("reusing the list {}; --fresh makes a new one", shown(&self.list)));
        warn("the program runs once, and again only if its probes now cost too much");
        // The code or its input may have changed, and a new hot probe must not be timed in full.
        let first: Run =
            self.runs.run(Some(&self.list), Some(self.budget_percent), Output::Shown)?;
        let Some(profile) = self.over_budget(&first) else { return Ok(first) };
        warn("the list no longer fits the budget");
        let budget: Option<f64> = self.extend_list(profile)?;
        if first.is_interrupted {
            return Ok(first);
        }
        warn(&format!("run 2 of 2; its output goes to {}", self.hidden_folder()));
        let second: Run = self.runs.run(Some(&self.list), budget, Output::Hidden)?;
        if second.is_interrupted || (second.status.success() && second.profile.is_some()) {
            return Ok(second);
        }
        warn("the second run failed or saved no profile, so this report is of the first");
        Ok(first)
    }

    fn hidden_folder(&self) -> String {
        shown(&self.runs.folder(Output::Hidden))
    }

    /// Tells which of this run's probes stay, whatever they cost.
    fn fixed<'a>(&'a self, profile: &'a Profile) -> impl Fn(&Region) -> bool + 'a {
        let data: &Data = &profile.indexed().data;
        let mut calls: HashMap<&str, u64> = HashMap::new();
        for path in &data.paths {
            let sum: &mut u64 = calls.entry(&data.regions[path.region].name).or_default();
            *sum = sum.saturating_add(path.calls());
        }
        move |region| {
            let is_rare: bool = calls.get(region.name.as_str()).is_none_or(|&it| it <= FEW_CALLS);
            is_rare || self.own_probes.include(region)
        }
    }

    /// The run's profile, if the run did not fail and the probes that may go cost too much.
    fn over_budget<'a>(&self, run: &'a Run) -> Option<&'a Profile> {
        let profile: &Profile = run.profile.as_ref().filter(|it| has_calls(it))?;
        let overhead: Overhead = prune::overhead(profile, &self.fixed(profile));
        let is_over: bool = overhead.others_percent > TOLERANCE * self.budget_percent;
        (is_over && (run.status.success() || run.is_interrupted)).then_some(profile)
    }

    /// Gives the budget that the next run needs, if it cannot afford to time every call.
    fn extend_list(&self, profile: &Profile) -> Result<Option<f64>> {
        warn(
            &prune::prune(profile, self.budget_percent, &self.list, &self.fixed(profile))?.outcome,
        );
        let own: Overhead = prune::overhead(profile, &|region| self.own_probes.include(region));
        let needs_budget: bool = own.fixed_percent > self.budget_percent;
        if needs_budget {
            warn(
                "your own probes stay, and could cost more than the budget, so some of their calls are \
                 only counted. To drop some, give HPC_TIMER_SKIP a list from `hpc-timer prune`",
            );
        }
        Ok(needs_budget.then_some(self.budget_percent))
    }
}

/// Releases without `HPC_TIMER_SKIP` give no function a key for the list.
fn is_from_old_library(profile: &Profile) -> bool {
    let mut functions = profile.indexed().data.regions.iter().filter(|it| it.function).peekable();
    functions.peek().is_some() && functions.all(|it| it.skip_key.is_none())
}

fn has_calls(profile: &Profile) -> bool {
    !profile.indexed().data.paths.is_empty()
}
