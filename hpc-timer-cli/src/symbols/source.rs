//! Copies the source around a module's hottest lines into the profile.

use super::Weights;
use crate::output::listed;
use hpc_timer_data::profile::data::Module;
use hpc_timer_data::profile::samples::CONTEXT_LINES;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::time::SystemTime;

const MOST_HOT_LINES: usize = 300;
const MOST_CHARACTERS: usize = 200;
const LARGEST_FILE_BYTES: u64 = 16 << 20;

/// A file that was written after the binary may have other lines now. It is left out, and gets a note.
pub fn keep(module: &mut Module, weights: &Weights, built: Option<SystemTime>) -> Vec<String> {
    let mut kept: BTreeMap<(String, u32), String> =
        module.source.drain(..).map(|(file, number, text)| ((file, number), text)).collect();
    let mut changed: Vec<&str> = Vec::new();
    for (file, mut numbers) in wanted_lines(module, weights) {
        numbers.retain(|&number| !kept.contains_key(&(file.to_owned(), number)));
        let is_usable =
            |it: &Metadata| it.is_file() && it.len() <= LARGEST_FILE_BYTES && !numbers.is_empty();
        let Some(facts) = fs::metadata(file).ok().filter(is_usable) else { continue };
        if facts.modified().ok() > built {
            changed.push(file);
            continue;
        }
        let content: Vec<u8> = fs::read(file).unwrap_or_default();
        for (number, text) in (1..).zip(String::from_utf8_lossy(&content).lines()) {
            if numbers.contains(&number) {
                let text: String =
                    text.replace('\t', "    ").chars().take(MOST_CHARACTERS).collect();
                kept.insert((file.to_owned(), number), text);
            }
        }
    }
    let note = (!changed.is_empty()).then(|| {
        format!("source that has changed since the build is not shown: {}", listed(changed.iter()))
    });
    module.source = kept.into_iter().map(|((file, number), text)| (file, number, text)).collect();
    Vec::from_iter(note)
}

fn wanted_lines<'a>(module: &'a Module, weights: &Weights) -> BTreeMap<&'a str, BTreeSet<u32>> {
    let mut times: BTreeMap<&(String, u32), f64> = BTreeMap::new();
    for code in &module.code {
        let time: f64 = code.addresses.iter().filter_map(|address| weights.get(address)).sum();
        code.line.iter().for_each(|line| *times.entry(line).or_default() += time);
    }
    let mut hottest: Vec<(&(String, u32), f64)> = times.into_iter().collect();
    hottest.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut wanted: BTreeMap<&str, BTreeSet<u32>> = BTreeMap::new();
    for ((file, line), _) in hottest.into_iter().take(MOST_HOT_LINES) {
        let around = line.saturating_sub(CONTEXT_LINES).max(1)..=line.saturating_add(CONTEXT_LINES);
        wanted.entry(file).or_default().extend(around);
    }
    wanted
}
