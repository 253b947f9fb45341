//! What a report says of the overhead of the whole run, and of the command that mends it.

use super::style::{Style, hanging};
use crate::profile::data::{Data, Run};

/// Without a budget, `prune` is advised if probes take this share of the run, and this long.
const LARGE_SHARE: f64 = 0.1;
const LARGE_NS: u128 = 10_000_000;
/// Near 100%, a small error in the overhead is a huge one in the slowdown. So no more is claimed.
const MOST_SLOWDOWN: f64 = 10.0;
/// The header gives the set-up's time if it is this share of the run.
const NOTABLE_SETUP: f64 = 0.01;

/// The header's phrase for the whole overhead.
pub(super) fn whole(data: &Data, is_taken_out: bool) -> Option<String> {
    let figure: String = match 100.0 * data.run.overhead_share()? {
        ..0.005 => "<0.01%".to_owned(),
        percent => {
            let bound: &str = if data.is_overhead_a_lower_bound() { ", a lower bound" } else { "" };
            format!("~{percent:.*}%{bound}", if percent < 1.0 { 2 } else { 1 })
        }
    };
    Some(format!("timer overhead {figure}{}", if is_taken_out { ", taken out" } else { "" }))
}

/// The header's phrase for the set-up, which is part of the overhead.
pub(super) fn setup(run: &Run, style: Style) -> Option<String> {
    let setup_ns: u128 = run.setup_ns.filter(|&it| run.share(it) >= NOTABLE_SETUP)?;
    Some(format!("timer set-up {}", style.time(setup_ns)))
}

/// Advice to compile probes out. Its command is apart, so that no line breaks inside it.
pub(super) struct Remedy {
    reason: String,
    command: String,
}

impl Remedy {
    /// The warning that opens a report, if counting alone is over the budget. `file` holds the profile.
    pub(super) fn over_budget(data: &Data, file: Option<&str>, style: Style) -> Option<Self> {
        let budget: &str =
            data.run.budget.as_deref().filter(|_| data.run.is_counting_over_budget())?;
        let lead: String = format!("counting the calls alone is over the budget of {budget}: ");
        Self::new(data, &lead, budget, file, style)
    }

    /// The note that ends a report, if there is no budget and the probes cost much.
    pub(super) fn unbudgeted(data: &Data, file: Option<&str>, style: Style) -> Option<Self> {
        let run: &Run = &data.run;
        let probes_ns: u128 =
            data.paths.iter().map(|it| it.overhead.probes_ns).fold(0, u128::saturating_add);
        let is_large: bool = probes_ns >= LARGE_NS && run.share(probes_ns) >= LARGE_SHARE;
        (run.budget.is_none() && is_large).then(|| Self::new(data, "", "2%", file, style))?
    }

    fn new(
        data: &Data,
        lead: &str,
        budget: &str,
        file: Option<&str>,
        style: Style,
    ) -> Option<Self> {
        let slowdown: f64 = (1.0 / (1.0 - data.run.overhead_share()?)).min(MOST_SLOWDOWN);
        let is_bound: bool = slowdown == MOST_SLOWDOWN || data.is_overhead_a_lower_bound();
        let saving: &str =
            if file.is_none() { " save the profile with HPC_TIMER_OUT=run.json, and" } else { "" };
        Some(Self {
            reason: format!(
                "{lead}the timer made this run {} {slowdown:.*}{} as long. To compile out the probes that cost \
                 most,{saving} build with HPC_TIMER_SKIP naming the list that this writes:",
                if is_bound { "at least" } else { "about" },
                if slowdown < 2.0 { 2 } else { 1 },
                style.pick("×", "x"),
            ),
            command: format!(
                "hpc-timer prune {} --budget {budget} -o timers.skip",
                file.map_or_else(|| "run.json".to_owned(), for_shell)
            ),
        })
    }

    pub(super) fn sentence(&self) -> String {
        format!("{} `{}`.", self.reason, self.command)
    }

    /// The lines of a paragraph that begins with `lead`, and ends with the command on a line of its own.
    pub(super) fn paragraph(&self, lead: &str, style: Style) -> Vec<String> {
        let mut lines: Vec<String> =
            hanging(lead, style.escape(&self.reason).split(' '), " ", style);
        lines.push(" ".repeat(lead.len()) + &style.escape(&self.command));
        lines
    }
}

pub(super) fn for_shell(word: &str) -> String {
    match word.chars().all(|it| it.is_alphanumeric() || "/._-+=:,@%".contains(it)) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', "'\"'\"'")),
    }
}
