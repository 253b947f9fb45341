//! The callgrind format: each region's exclusive nanoseconds, and the inclusive ones of its calls.

use super::unquoted;
use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::profile::data::Region;
use hpc_timer_data::profile::edges::Edge;
use std::collections::HashMap;
use std::io::{self, Write};

/// Readers take a called function's inclusive time from its callers alone, so the outermost regions
/// need one too.
const TOP: &str = "(top level)";

pub fn write(profile: &IndexedProfile, out: &mut dyn Write) -> io::Result<()> {
    let (data, (callers, callees)) = (&profile.data, profile.data.edges());
    let total_ns: u128 = data.paths.iter().map(|path| path.exclusive_ns).sum();
    writeln!(out, "# callgrind format\nversion: 1\ncreator: hpc-timer")?;
    writeln!(
        out,
        "cmd: {}\npositions: line\nevents: ns\nsummary: {total_ns}",
        plain(&data.run.program)
    )?;

    let mut writer = Writer { out, numbers: Default::default() };
    writer.name("\nfl", Table::Files, TOP)?;
    writer.name("fn", Table::Functions, TOP)?;
    writeln!(writer.out, "0 0")?;
    for (region, edges) in data.regions.iter().zip(&callers) {
        edges.get(&None).map_or(Ok(()), |edge| writer.call(0, region, edge))?;
    }
    for (at, stats) in profile.flat_stats() {
        let region: &Region = &data.regions[at];
        writer.name("\nfl", Table::Files, &region.file)?;
        writer.name("fn", Table::Functions, &region.tagged(&region.name))?;
        writeln!(writer.out, "{} {}", region.line, stats.exclusive().as_nanos())?;
        for (callee, edge) in
            callees[at].iter().filter_map(|(callee, edge)| Some(((*callee)?, edge)))
        {
            writer.call(region.line, &data.regions[callee], edge)?;
        }
    }
    Ok(())
}

fn plain(text: &str) -> String {
    unquoted(text, |_, _, _| false)
}

#[derive(Clone, Copy)]
enum Table {
    Files,
    Functions,
}

struct Writer<'a> {
    out: &'a mut dyn Write,
    /// A name is spelt out once, and then goes by its number in its table.
    numbers: [HashMap<String, usize>; 2],
}

impl Writer<'_> {
    fn name(&mut self, key: &str, table: Table, name: &str) -> io::Result<()> {
        let numbers = &mut self.numbers[table as usize];
        if let Some(number) = numbers.get(name) {
            return writeln!(self.out, "{key}=({number})");
        }
        numbers.insert(name.to_owned(), numbers.len() + 1);
        writeln!(self.out, "{key}=({}) {}", numbers.len(), plain(name))
    }

    fn call(&mut self, from_line: u32, callee: &Region, edge: &Edge) -> io::Result<()> {
        self.name("cfi", Table::Files, &callee.file)?;
        self.name("cfn", Table::Functions, &callee.tagged(&callee.name))?;
        writeln!(
            self.out,
            "calls={} {}\n{from_line} {}",
            edge.calls, callee.line, edge.inclusive_ns
        )
    }
}
