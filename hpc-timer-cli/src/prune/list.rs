//! The list's text. Lines are only ever added to it, so that the user's edits and comments stay.

use crate::output;
use anyhow::{Context, Result, bail, ensure};
use hpc_timer_data::profile::data::Run;
use std::collections::BTreeSet;
use std::path::Path;

const HEADING: &str = "\
# The probes that hpc-timer compiles out when HPC_TIMER_SKIP names this file. Edit it freely.
#   fn MODULE::NAME              every timed function or method of this name in this module
#   fn MODULE::NAME FINGERPRINT  only one of them
#   region \"NAME\"                every probe that was given this name
";

pub struct List {
    text: String,
}

impl List {
    /// The list that `run` was built with, or else an empty one.
    ///
    /// `file` is about to be replaced. If it exists, it may be the same list in another checkout,
    /// or a copy that the user has edited, so its lines stay too.
    pub fn to_extend(run: &Run, file: &Path) -> Result<Self> {
        let mut earlier: Vec<Self> = Vec::new();
        let has_file: bool = !output::is_stdout(file) && file.is_file();
        if has_file && !run.skip_lists.is_empty() {
            earlier.push(Self::read(file)?);
        }
        for built_with in &run.skip_lists {
            let path = Path::new(&built_with.file);
            if path.is_file() {
                earlier.push(Self::read(path)?);
            } else if !has_file && built_with.entries > 0 {
                bail!(
                    "the program was built with the list {}, which is not here to be extended. \
                     Give -o a copy of it",
                    path.display()
                );
            }
        }
        let mut earlier = earlier.into_iter();
        let mut list: Self = earlier.next().unwrap_or(Self { text: HEADING.to_owned() });
        for other in earlier {
            list.append("# From the list that the program was built with.", other.text.lines());
        }
        Ok(list)
    }

    fn read(file: &Path) -> Result<Self> {
        let text: String = std::fs::read_to_string(file)
            .with_context(|| format!("cannot read the list {}", file.display()))?;
        for (number, line) in (1..).zip(text.lines()) {
            ensure!(
                matches!(entry(line).split(' ').next(), Some("" | "fn" | "region")),
                "cannot extend {}, which is not a list of probes: see its line {number}",
                file.display()
            );
        }
        Ok(Self { text })
    }

    pub fn add(&mut self, lines: &[String], program: &str, budget_percent: f64) {
        let program: String = program.replace(char::is_control, "?");
        let heading: String =
            format!("# From a run of {program}, for a budget of {budget_percent}%.");
        self.append(&heading, lines.iter().map(String::as_str));
    }

    /// Adds under `heading` those lines whose entries are new, with the file's own line ends.
    fn append<'a>(&mut self, heading: &str, lines: impl Iterator<Item = &'a str>) {
        let mut known: BTreeSet<String> = self.text.lines().map(entry).collect();
        known.insert(String::new());
        let new: Vec<&str> = lines.filter(|line| known.insert(entry(line))).collect();
        if new.is_empty() {
            return;
        }
        let end: &str = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.text += end;
        }
        for line in ["", heading].into_iter().chain(new) {
            self.text += line.trim_start_matches('\u{feff}');
            self.text += end;
        }
    }

    pub fn entries(&self) -> usize {
        let entries: BTreeSet<String> = self.text.lines().map(entry).collect();
        entries.iter().filter(|entry| !entry.is_empty()).count()
    }

    pub fn text(&self) -> &str {
        &self.text
    }
}

/// The line without its comment and its stray spaces.
fn entry(line: &str) -> String {
    let line: &str = line.trim_start_matches('\u{feff}').trim();
    let (keyword, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    if let Some(name) = rest.trim_start().strip_prefix('"').filter(|_| keyword == "region") {
        let mut is_escaped: bool = false;
        let is_end = |it: char| {
            let follows_backslash: bool = is_escaped;
            is_escaped = it == '\\' && !follows_backslash;
            it == '"' && !follows_backslash
        };
        return format!("region \"{}\"", name.split(is_end).next().unwrap_or_default());
    }
    let words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
    words.collect::<Vec<&str>>().join(" ")
}
