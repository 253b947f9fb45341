//! Makes sense of what was asked, or says what the trace has instead.

use super::cell::Statistic;
use super::item::Kind;
use super::quantity::{Quantity, Reading, Source};
use super::survey::Tables;
use crate::output::listed;
use crate::trace::timeline::FLUSH;
use anyhow::{Error, Result, anyhow, bail, ensure};
use hpc_timer_data::profile::names::Names;

/// Other words for the statistics.
const SYNONYMS: [(&str, Statistic); 9] = [
    ("count", Statistic::Calls),
    ("messages", Statistic::Calls),
    ("marks", Statistic::Calls),
    ("percent", Statistic::Share),
    ("total", Statistic::Sum),
    ("avg", Statistic::Mean),
    ("average", Statistic::Mean),
    ("minimum", Statistic::Min),
    ("maximum", Statistic::Max),
];

pub struct Question<'a> {
    tables: &'a Tables<'a>,
    /// The chosen regions are group 0, and the others have none.
    pub groups: Vec<Option<usize>>,
    /// The chosen regions, as they were typed.
    regions: &'a [String],
    pub kind: Kind,
    pub across: &'a Quantity,
    pub statistic: Statistic,
    /// What the cells are a statistic of. Counts and times need none, and only the correlation uses it.
    pub of: &'a Quantity,
}

impl<'a> Question<'a> {
    pub fn new(
        tables: &'a Tables<'a>,
        regions: &'a [String],
        [columns, cells]: [&str; 2],
        are_received: bool,
    ) -> Result<Self> {
        let (statistic, of): (Statistic, Option<&str>) = split(cells);
        let find = |option: &str, name: &str| {
            Quantity::find(&tables.quantities, name).ok_or_else(|| unknown(tables, option, name))
        };
        let groups: Vec<Option<usize>> = groups(tables, regions)?;
        let across: &Quantity = find("--columns", columns)?;
        let of: Option<&Quantity> = of.map(|name| find("--cells", name)).transpose()?;
        if let Some(of) = of {
            ensure!(
                statistic.takes_quantity(),
                "--cells {} takes no quantity; try sum:{}",
                statistic.name(),
                of.name
            );
            ensure!(
                !of.is_nominal(),
                "--cells needs an amount, and `{}` only names things; it can go in --columns",
                of.name
            );
        }

        let asked = || [Some(across), of].into_iter().flatten();
        let kind: Kind = match asked().map(Quantity::kind).find(|it| *it != Kind::Calls) {
            Some(Kind::Marks) => Kind::Marks,
            _ if are_received => Kind::Received,
            None if cells.trim().eq_ignore_ascii_case("marks") => Kind::Marks,
            None if cells.trim().eq_ignore_ascii_case("messages") => Kind::Sent,
            kind => kind.unwrap_or(Kind::Calls),
        };
        if kind == Kind::Marks {
            let is_foreign = |it: &&Quantity| it.kind() != kind && it.source != Source::Region;
            if let Some(foreign) = asked().find(is_foreign) {
                bail!(
                    "a mark has a `value` and a `region`, but no `{}`; try --columns region",
                    foreign.name
                );
            }
            ensure!(
                !matches!(statistic, Statistic::Time | Statistic::Share),
                "a mark takes no time; try --cells calls, or mean:value"
            );
            ensure!(!are_received, "--received is for messages, and this is a table of marks");
        }
        let usual = Source::Reading(match kind {
            Kind::Marks => Reading::Value,
            Kind::Sent | Kind::Received if statistic.takes_quantity() => Reading::Size,
            _ => Reading::Duration,
        });
        let of: &Quantity = of.unwrap_or_else(|| tables.quantity(usual));
        Ok(Self { tables, groups, regions, kind, across, statistic, of })
    }

    /// The items that it is about, as in `calls of sweep`.
    pub fn subject(&self) -> String {
        let (items, joint) = match self.kind {
            Kind::Calls => ("calls", "of"),
            Kind::Marks => ("marks", "named"),
            Kind::Sent => ("messages sent", "in"),
            Kind::Received => ("messages received", "in"),
        };
        match self.regions {
            [] => format!("all {items}"),
            regions => format!("{items} {joint} {}", listed(regions.iter().map(|it| it.trim()))),
        }
    }

    /// The error for a quantity that none of the items has.
    pub fn lacks(&self, quantity: &Quantity) -> Error {
        let found: Vec<&str> = match self.tables.found_in(&self.groups) {
            Ok(found) => found,
            Err(error) => return error,
        };
        let subject: String = self.subject();
        let hint: &str = match self.kind {
            Kind::Sent if found.contains(&"size") => {
                ". For the messages that arrive there, give --received"
            }
            Kind::Received if found.contains(&"size") => {
                ". For the messages sent there, leave out --received"
            }
            _ if quantity.source == Source::Tag && found.contains(&"tag") => {
                ". Its tags are no numbers"
            }
            _ => "",
        };
        let window: &str =
            if self.tables.events.job.is_windowed() { " in this window" } else { "" };
        if found.is_empty() || quantity.kind() == Kind::Sent {
            return anyhow!(
                "the trace has no {}{window}{hint}",
                subject.trim_start_matches("all ")
            );
        }
        anyhow!(
            "there is no `{}` among {subject}{window}; there is {}{hint}",
            quantity.name,
            found.join(", ")
        )
    }
}

/// Splits `mean:flops`, `mean(flops)` or `mean of flops`. A quantity alone stands for its mean.
fn split(cells: &str) -> (Statistic, Option<&str>) {
    let cells: &str = cells.trim();
    let (word, rest) = cells.split_once([':', '(', '=', ' ', ',']).unwrap_or((cells, ""));
    let mut words = Statistic::NAMES.iter().chain(&SYNONYMS);
    let Some((_, statistic)) = words.find(|it| it.0.eq_ignore_ascii_case(word)) else {
        return (Statistic::Mean, Some(cells));
    };
    let rest: &str = rest.trim_matches([':', '(', ')', ' ']);
    (*statistic, Some(rest.strip_prefix("of ").unwrap_or(rest)).filter(|it| !it.is_empty()))
}

fn unknown(tables: &Tables<'_>, option: &str, name: &str) -> Error {
    let found: Vec<&str> = match tables.found_in(&vec![Some(0); tables.events.regions.len()]) {
        Ok(found) => found,
        Err(error) => return error,
    };
    let statistics: &str = match option {
        "--cells" => {
            " It takes calls, time or share, or else sum, mean, min or max of a quantity, as in mean:duration."
        }
        _ => "",
    };
    anyhow!(
        "{option}: this trace has no quantity `{}`.{statistics} Its quantities are {}. HPC_TIMER_COUNTERS chooses what a run counts",
        name.trim(),
        if found.is_empty() { "none".to_owned() } else { found.join(", ") },
    )
}

/// A name without a tag chooses all its tags, and no name at all chooses every region.
fn groups(tables: &Tables<'_>, queries: &[String]) -> Result<Vec<Option<usize>>> {
    let regions = &tables.events.regions;
    let names = Names::new(regions.iter().map(|it| &it.0));
    let mut groups: Vec<Option<usize>> = vec![queries.is_empty().then_some(0); regions.len()];
    for query in queries {
        let meant = names.look_up(query).or_else(|| names.look_up(query.trim()));
        let is_meant = |at: &usize| {
            let (name, tag) = regions[*at].0.identity();
            meant.is_some_and(|it| it.0 == name && (it.1.is_none() || it.1 == tag))
        };
        let known = FLUSH + 1..regions.len();
        let found: Vec<usize> = known.clone().filter(is_meant).collect();
        if found.is_empty() {
            let wanted: String = query.trim().to_lowercase();
            let is_like = |at: &usize| regions[*at].0.name.to_lowercase().contains(&wanted);
            let alike: Vec<usize> = known.clone().filter(is_like).collect();
            let label = |at: usize| &regions[at].1;
            ensure!(
                alike.is_empty(),
                "`{query}` is not the name of one region; it may be {}",
                listed(alike.into_iter().map(label))
            );
            bail!("no region or mark is named `{query}`; there are {}", listed(known.map(label)));
        }
        found.into_iter().for_each(|at| groups[at] = Some(0));
    }
    Ok(groups)
}
