//! The functions and the source lines that a sampled run found inside a region or a call path.

use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::profile::samples::{Detail, Inside, Part, Sampled};
use hpc_timer_data::view::figures::{SourceLine, annotated_source, function_cells};
use hpc_timer_data::view::style::{Style, counted};
use serde_json::{Value, json};
use std::collections::BTreeSet;

const MOST_FUNCTIONS: usize = 8;
/// With a smaller share of all samples, paths get no source. That bounds the size of the page.
const LEAST_SHARE_FOR_SOURCE: f64 = 0.002;

pub struct Samples<'a> {
    profile: &'a IndexedProfile,
    sampled: Sampled<'a>,
    fewest_for_source: f64,
}

impl<'a> Samples<'a> {
    /// `None` unless the run was sampled.
    pub fn of(profile: &'a IndexedProfile) -> Option<Self> {
        let all: f64 =
            profile.data.all_samples().flat_map(|it| &it.hits).map(|hit| hit.1 as f64).sum();
        Some(Self {
            profile,
            sampled: profile.sampled()?,
            fewest_for_source: LEAST_SHARE_FOR_SOURCE * all,
        })
    }

    /// What is inside the workers that these paths launched, and then inside their own self time. A
    /// launcher mostly sleeps, and the code that its reader wants to see runs on the workers.
    pub fn inside(&self, paths: &[usize]) -> Value {
        let all = &self.profile.data.paths;
        let children = |at: usize| {
            self.profile.index().children[at].iter().copied().filter(|&it| !all[it].is_measured)
        };
        let launched =
            paths.iter().flat_map(|&at| children(at)).filter(|&it| all[it].is_on_other_threads());
        let (mut pending, mut workers): (Vec<usize>, BTreeSet<usize>) =
            (launched.collect(), BTreeSet::new());
        while let Some(at) = pending.pop() {
            if workers.insert(at) {
                pending.extend(children(at));
            }
        }
        let own: Vec<usize> = paths.iter().copied().filter(|&at| !all[at].is_measured).collect();
        let sections = [
            ("Functions on its workers", Vec::from_iter(workers)),
            ("Functions in its self time", own),
        ];
        sections.iter().filter_map(|(title, paths)| self.section(title, paths)).collect()
    }

    fn section(&self, title: &str, paths: &[usize]) -> Option<Value> {
        let inside: Inside<'_> = self.sampled.inside(paths, Detail::Functions);
        let (shown, rest) = inside.parts.split_at(inside.parts.len().min(MOST_FUNCTIONS));
        let others = (!rest.is_empty()).then(|| Part {
            name: format!("{} more", rest.len()),
            nanoseconds: rest.iter().map(|it| it.nanoseconds).sum(),
            samples: rest.iter().map(|it| it.samples).fold(0, u64::saturating_add),
            ..Part::default()
        });
        let functions: Value =
            shown.iter().chain(&others).map(|it| function_cells(it, &inside)).collect();
        let time: String = Style::default().time(inside.nanoseconds as u128);
        (!shown.is_empty()).then(|| {
            json!({
                "title": title,
                "whole": format!("{time}, with {}", counted(inside.samples, "sample")),
                "functions": functions,
                "source": (inside.samples as f64 > self.fewest_for_source).then(|| self.source(paths)),
            })
        })
    }

    /// Each file's name, and its lines as their number, their share and their text.
    fn source(&self, paths: &[usize]) -> Value {
        let line = |it: SourceLine| json!([it.number, it.share, it.text]);
        let files = annotated_source(
            &self.sampled,
            &self.sampled.inside(paths, Detail::Lines),
            Style::default(),
        );
        files
            .into_iter()
            .map(|(file, lines)| json!([file, lines.into_iter().map(line).collect::<Value>()]))
            .collect()
    }
}
