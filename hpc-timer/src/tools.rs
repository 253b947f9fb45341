//! What the `hpc-timer` command needs beyond the public API. None of it is stable: the command pins
//! this crate's exact version.

#[cfg(all(fuzzing, feature = "enabled"))]
#[path = "fuzzing.rs"]
pub mod fuzzing;

pub use crate::profile::durations::Durations;
pub use crate::profile::edges::{Edge, Edges};
pub use crate::profile::names;
pub use crate::profile::ranks::{OverRanks, Ranks, Relation};
pub use crate::profile::{Recorded, atomic_file, data};
pub use crate::report::figures::{Figure, Figures};
pub use crate::report::{Kind, filter_without, stretches, style, table};
pub use crate::trace::read as trace;

use crate::counters::{self, Plan};
use crate::profile::data::{Data, Note};
use crate::{Error, Profile, Stats, View};

pub use counters::GROUPS as COUNTER_GROUPS;

/// An unrecorded profile has no data, and reads as an empty one.
pub fn recorded(profile: &Profile) -> &Recorded {
    static EMPTY: std::sync::LazyLock<Recorded> =
        std::sync::LazyLock::new(|| Recorded::new(Data::default()));
    profile.recorded.as_deref().unwrap_or(&EMPTY)
}

pub fn profile(data: Data) -> Profile {
    Profile::new(data)
}

/// `text` is a sentence without its full stop.
pub fn add_note(profile: &mut Profile, text: &str) {
    profile.edit(|data| data.add_note(Note::plain(text)));
}

pub fn write_json(profile: &Profile, out: impl std::io::Write) -> std::io::Result<()> {
    crate::profile::file::write(&recorded(profile).data, out)
}

pub fn read_json(text: &[u8]) -> Result<Profile, String> {
    crate::profile::file::parse(text).map(Profile::new)
}

pub fn view(profile: &Profile, kinds: &[Kind]) -> View {
    profile.view(kinds)
}

pub fn durations(stats: &Stats) -> Option<&Durations> {
    stats.outermost.durations.as_ref()
}

/// Whether its flops or bytes are the sum of its children's, and some of those declare none.
pub fn has_partial_work(stats: &Stats) -> bool {
    (0..2).any(|kind| stats.partial_work[kind] && stats.outermost.work()[kind].is_some())
}

/// The inclusive time, in nanoseconds, that rates are taken over: across ranks, the slowest one's.
pub fn slowest_rank_ns(stats: &Stats) -> f64 {
    stats.slowest_rank_ns()
}

/// Whether `Profile::load` found something other than a profile, rather than a damaged one.
pub fn is_foreign(error: &Error) -> bool {
    error.is_foreign
}

/// In bytes, as the settings take it.
pub fn size(text: &str) -> Option<u64> {
    crate::config::size(&text.trim().to_lowercase())
}

/// How many values a thread reads to count these, if its perf events are one group.
pub fn counter_slots(names: &[String]) -> usize {
    Plan::slots_for(names)
}

pub fn cpu() -> Option<String> {
    crate::os::cpu()
}

/// The names of all the counters that need no vendor's table.
pub fn counter_names() -> Vec<String> {
    counters::known().into_iter().map(|(name, _)| name).collect()
}

/// Opens each counter that the word stands for. Gives its usual name, and why not if it fails.
pub fn try_counters(word: &str) -> Vec<(String, Option<String>)> {
    let plan = Plan::new(&[word.to_owned()]);
    let counted = plan.counters.into_iter().map(|counter| (counter.name, None));
    counted.chain(plan.refused.into_iter().map(|(name, reason)| (name, Some(reason)))).collect()
}
