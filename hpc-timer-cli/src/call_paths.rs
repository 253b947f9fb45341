//! One numbering of call paths across any number of profiles.

use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::profile::data::Section;
use std::collections::HashMap;

pub struct CallPath {
    pub parent: Option<usize>,
    /// The region's full name with its tag, and the short form of the first profile that had it.
    pub key: String,
    pub label: String,
    /// Whether it only heads the regions that have no parent, and has no figures of its own.
    pub is_heading: bool,
}

/// Parents come before their children.
#[derive(Default)]
pub struct CallPaths {
    pub all: Vec<CallPath>,
    numbers: HashMap<(Option<usize>, String), usize>,
}

impl CallPaths {
    /// Gives the number of each of the profile's paths.
    pub fn add(&mut self, profile: &IndexedProfile) -> Vec<usize> {
        let mut numbers: Vec<usize> = Vec::with_capacity(profile.data.paths.len());
        for path in &profile.data.paths {
            let parent: Option<usize> = match (path.parent, path.section) {
                (Some(parent), _) => Some(numbers[parent]),
                (None, Section::Main) => None,
                (None, Section::Unattached) => Some(self.heading("(other threads)")),
                (None, Section::OverLimit) => Some(self.heading("(past a limit)")),
            };
            let region = &profile.data.regions[path.region];
            let label = || profile.label(path.region);
            numbers.push(self.number(parent, region.tagged(&region.name), label, false));
        }
        numbers
    }

    fn heading(&mut self, text: &str) -> usize {
        self.number(None, text.to_owned(), || text.to_owned(), true)
    }

    fn number(
        &mut self,
        parent: Option<usize>,
        key: String,
        label: impl FnOnce() -> String,
        is_heading: bool,
    ) -> usize {
        *self.numbers.entry((parent, key)).or_insert_with_key(|(_, key)| {
            self.all.push(CallPath { parent, key: key.clone(), label: label(), is_heading });
            self.all.len() - 1
        })
    }

    /// The path's ancestors and the path itself, from the outermost region down.
    pub fn chain(&self, number: usize) -> Vec<&CallPath> {
        let upwards = std::iter::successors(Some(number), |&it| self.all[it].parent);
        let mut chain: Vec<&CallPath> = upwards.map(|it| &self.all[it]).collect();
        chain.reverse();
        chain
    }

    /// Joins the keys from the outermost region down to this one, passing each through `escape`.
    pub fn joined(
        &self,
        number: usize,
        separator: &str,
        escape: impl Fn(&str) -> String,
    ) -> String {
        self.chain(number).iter().map(|it| escape(&it.key)).collect::<Vec<String>>().join(separator)
    }
}
