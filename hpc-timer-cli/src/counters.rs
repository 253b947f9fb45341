//! `hpc-timer counters`.

use crate::output;
use anyhow::Result;
use hpc_timer_counters::{GROUPS, Plan};
use hpc_timer_data::view::style::Paint;
use hpc_timer_data::view::table::{Column, Table};

/// Lists what HPC_TIMER_COUNTERS can count here, by opening each counter
///
/// Run it as the user, and on the node, that the program will have.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hpc-timer counters
  hpc-timer counters ipc,PAPI_L1_DCM r01c7 FP_ARITH:SCALAR_DOUBLE")]
pub struct Arguments {
    /// Counters and groups to try [default: all that have a portable name]
    #[arg(value_delimiter = ',', value_name = "NAME")]
    names: Vec<String>,
}

/// Whether these counters work depends on the program's allocator, so they cannot be tried here.
const NEED_ALLOCATOR: [&str; 2] = ["allocs", "alloc-bytes"];

pub fn run(arguments: &Arguments) -> Result<()> {
    let style = output::style();
    let all: bool = arguments.names.is_empty();
    let words: Vec<String> =
        if all { hpc_timer_counters::portable_names() } else { arguments.names.clone() };
    let mut table =
        Table::new("can be counted", &[&[Column::text("in groups"), Column::text("needs")]]);
    let mut refused: Vec<(String, Vec<String>)> = Vec::new();
    let mut seen: Vec<String> = Vec::new();
    for (name, reason) in words.iter().flat_map(|word| try_counters(word.trim())) {
        if seen.contains(&name) {
            continue;
        }
        seen.push(name.clone());
        let needs_allocator: bool = NEED_ALLOCATOR.contains(&name.as_str());
        if let Some(reason) = reason.filter(|_| !needs_allocator) {
            match refused.iter_mut().find(|(it, _)| *it == reason) {
                Some((_, names)) => names.push(name),
                None => refused.push((reason, vec![name])),
            }
            continue;
        }
        let groups = GROUPS.iter().filter(|(_, members)| members.contains(&name.as_str()));
        let groups: String = groups.map(|(group, _)| *group).collect::<Vec<&str>>().join(", ");
        let needs: &str = if needs_allocator { "a CountingAllocator in the program" } else { "" };
        table.row("", style.escape(&name), vec![groups, needs.to_owned()], Paint::Plain);
    }
    let note = |(reason, names): &(String, Vec<String>)| {
        format!("cannot count {}: {reason}.", names.join(", "))
    };
    let tables: Vec<Table> = Vec::from_iter(Some(table).filter(|table| !table.is_empty()));
    output::print_page(&tables, &refused.iter().map(note).collect::<Vec<String>>())
}

/// Opens each counter that the word stands for. Gives its usual name, and the reason if that fails.
fn try_counters(word: &str) -> Vec<(String, Option<String>)> {
    let plan = Plan::new(&[word.to_owned()]);
    let counted = plan.counters.into_iter().map(|counter| (counter.name, None));
    counted.chain(plan.refused.into_iter().map(|(name, reason)| (name, Some(reason)))).collect()
}
