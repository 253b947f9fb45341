//! Tells which profiles belong to one run although they are no ranks: those of a parent and its children,
//! and those of several libraries in one process.

use super::add::both;
use super::data::Run;

/// A merge names at most this many libraries.
const MOST_LIBRARIES: usize = 8;

impl Run {
    /// The program's name, after those of any libraries that the probes are in.
    pub fn title(&self) -> String {
        match self.libraries.is_empty() {
            true => self.program.clone(),
            false => format!("{} in {}", self.libraries.join(" + "), self.program),
        }
    }

    /// The id of the process, unless several are summed.
    pub fn process_id(&self) -> Option<&str> {
        Some(self.process.as_ref()?.split_once('-')?.0)
    }

    /// Whether these are two timers of which one's process began the other's, or which share a process or a
    /// forked one's parent.
    pub fn is_kin_of(&self, other: &Self) -> bool {
        let is_above =
            |a: &Self, b: &Self| a.lineage.first().is_some_and(|it| b.lineage.contains(it));
        self.host == other.host
            && self.process != other.process
            && (is_above(self, other) || is_above(other, self))
    }

    /// Whether these are two timers whose processes have the same parent, and ran in the same second.
    pub fn ran_beside(&self, other: &Self) -> bool {
        let began_in_time =
            |a: &Self, b: &Self| b.end_unix_s.is_none_or(|end| a.start_unix_s <= end);
        self.host == other.host
            && self.lineage.get(1).is_some_and(|parent| other.lineage.get(1) == Some(parent))
            && began_in_time(self, other)
            && began_in_time(other, self)
    }

    /// If these are two copies of the timer in one process, gives that process's own facts. Each copy has
    /// measured them, so they must not be added.
    pub(super) fn shared_process(&self, other: &Self) -> Option<Self> {
        let is_one: bool = self.is_kin_of(other) && self.process_id() == other.process_id();
        is_one.then(|| Self {
            process: self.process.clone(),
            lineage: self.lineage.clone(),
            wall_ns: self.wall_ns.max(other.wall_ns),
            queued_ns: both(self.queued_ns, other.queued_ns, u128::max),
            user_ns: self.user_ns.max(other.user_ns),
            system_ns: self.system_ns.max(other.system_ns),
            ..Self::default()
        })
    }

    /// Takes back what a sum has counted twice, given the answer of `shared_process`.
    pub(super) fn restore(&mut self, shared: Self) {
        let Self { process, lineage, wall_ns, queued_ns, user_ns, system_ns, .. } = shared;
        *self = Self {
            processes: 1,
            process,
            lineage,
            wall_ns,
            queued_ns,
            user_ns,
            system_ns,
            ..std::mem::take(self)
        };
    }

    pub(super) fn add_libraries(&mut self, other: &Self) {
        self.libraries.extend(other.libraries.iter().cloned());
        self.libraries.sort();
        self.libraries.dedup();
        self.libraries.truncate(MOST_LIBRARIES);
    }
}
