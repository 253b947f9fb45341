//! The callgrind format: each region's exclusive nanoseconds, and the inclusive ones of its calls.
//!
//! In a sampled run, the exclusive time is shared out among lines. A sampled function appears as called by
//! its region, once for each sample, since its true calls are not known.

use super::{samples, unquoted};
use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::profile::data::Region;
use hpc_timer_data::profile::edges::Edge;
use hpc_timer_data::profile::samples::{Detail, Part};
use std::collections::HashMap;
use std::io::{self, Write};

/// Readers take a called function's inclusive time from its callers alone, so the outermost regions
/// need one too.
const TOP: &str = "(top level)";
const NO_FILE: &str = "???";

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
    let (sampled, mut paths) = (profile.sampled(), vec![Vec::new(); data.regions.len()]);
    data.paths.iter().enumerate().for_each(|(at, path)| paths[path.region].push(at));
    for (at, stats) in profile.flat_stats() {
        let region: &Region = &data.regions[at];
        writer.name("\nfl", Table::Files, &region.file)?;
        writer.name("fn", Table::Functions, &region.tagged(&region.name))?;
        let (lines, own_ns) = samples::shares(
            sampled.as_ref(),
            &paths[at],
            Detail::Lines,
            stats.exclusive().as_nanos(),
        );
        writeln!(writer.out, "{} {own_ns}", region.line)?;
        for (callee, edge) in
            callees[at].iter().filter_map(|(callee, edge)| Some(((*callee)?, edge)))
        {
            writer.call(region.line, &data.regions[callee], edge)?;
        }
        writer.lines(region, &lines)?;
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

    /// Writes the sampled lines of the region whose entry is open.
    fn lines(&mut self, region: &Region, lines: &[(Part<'_>, u128)]) -> io::Result<()> {
        let place = |part: &Part<'_>| {
            part.line.map_or((NO_FILE.to_owned(), 0), |it| (it.0.to_owned(), it.1))
        };
        // DWARF has the whole path of a file, where a probe has that from the workspace.
        let is_own = |part: &Part<'_>| {
            part.name == region.name
                && part.line.is_none_or(|(file, _)| file.ends_with(&region.file))
        };
        let (own, others): (Vec<_>, Vec<_>) = lines.iter().partition(|(part, _)| is_own(part));
        for (part, nanoseconds) in own {
            writeln!(self.out, "{} {nanoseconds}", part.line.map_or(region.line, |it| it.1))?;
        }
        for (part, nanoseconds) in &others {
            let (file, line) = place(part);
            self.name("cfi", Table::Files, &file)?;
            self.name("cfn", Table::Functions, &part.name)?;
            writeln!(
                self.out,
                "calls={} {line}\n{} {nanoseconds}",
                part.samples.max(1),
                region.line
            )?;
        }
        for (part, nanoseconds) in &others {
            let (file, line) = place(part);
            self.name("\nfl", Table::Files, &file)?;
            self.name("fn", Table::Functions, &part.name)?;
            writeln!(self.out, "{line} {nanoseconds}")?;
        }
        Ok(())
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
