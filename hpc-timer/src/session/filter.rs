//! Which regions `HPC_TIMER_FILTER` keeps.

use crate::record::{Selection, Site};
use crate::settings::{Pattern, Patterns};
use hpc_timer_data::profile::data::MPI_FILE;
use hpc_timer_data::profile::names::short_forms;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A region is kept if no pattern excludes it and some pattern includes it. If all patterns exclude, as
/// in `-*::len`, every other region is kept.
pub(super) struct Filter {
    /// The patterns, each with a flag that tells whether it has matched any region.
    patterns: Vec<(Pattern, AtomicBool)>,
    /// Whether it has left out an MPI call, so that the time in MPI is unknown.
    pub(super) hides_mpi: AtomicBool,
}

impl Filter {
    pub(super) fn new(patterns: Patterns) -> Self {
        Self {
            patterns: patterns.0.into_iter().map(|it| (it, AtomicBool::new(false))).collect(),
            hides_mpi: AtomicBool::new(false),
        }
    }

    pub(super) fn text(&self) -> String {
        self.patterns.iter().map(|(pattern, _)| pattern.text()).collect::<Vec<String>>().join(",")
    }

    /// Notes on patterns that matched nothing. In a parallel job they are worded with care, since one
    /// rank cannot tell what a pattern matched on the others.
    pub(super) fn notes(&self, has_other_ranks: bool) -> impl Iterator<Item = String> {
        let unmatched = self.patterns.iter().filter(|(_, matched)| !matched.load(Relaxed));
        let place: &str = if has_other_ranks { " on at least one rank" } else { "" };
        let unmatched = unmatched.map(move |(it, _)| {
            format!("the pattern `{}` of HPC_TIMER_FILTER matched no region{place}", it.text())
        });
        let hidden = "HPC_TIMER_FILTER left out MPI calls, so the parallel efficiency is unknown";
        unmatched.chain(self.hides_mpi.load(Relaxed).then(|| hidden.to_owned()))
    }
}

impl Selection for Filter {
    fn names_tags(&self) -> bool {
        self.patterns.iter().any(|(pattern, _)| pattern.glob.ends_with(']'))
    }

    fn keeps(&self, site: &Site, tag: Option<&str>) -> bool {
        let mut forms: Vec<String> = vec![site.name().to_owned()];
        if site.is_function() {
            // A job script may hold a key from an older profile, which was the compiler's path.
            forms.push(site.compiled_name().to_owned());
            forms.extend(short_forms(site.name()));
            forms.extend(site.name().rsplit("::").next().map(str::to_owned));
        }
        let mut included: bool = self.patterns.iter().all(|(pattern, _)| pattern.excludes);
        let mut excluded: bool = false;
        for (pattern, matched) in &self.patterns {
            let tag: Option<&str> = tag.filter(|_| pattern.glob.ends_with(']'));
            let with_tag =
                |form: &String| tag.is_some_and(|tag| pattern.matches(&format!("{form}[{tag}]")));
            if forms.iter().any(|form| pattern.matches(form) || with_tag(form)) {
                matched.store(true, Relaxed);
                *(if pattern.excludes { &mut excluded } else { &mut included }) = true;
            }
        }
        let is_kept: bool = included && !excluded;
        self.hides_mpi.fetch_or(!is_kept && site.file == MPI_FILE, Relaxed);
        is_kept
    }
}
