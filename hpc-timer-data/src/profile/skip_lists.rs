//! Which probes were compiled out of a run, or of the runs in a merge.

use super::data::{Run, SkipList};

impl Run {
    /// Says which lists compiled probes out, as in `120 listed in timers.skip`. `None` if none did.
    pub fn compiled_out(&self) -> Option<String> {
        let describe = |list: &SkipList| {
            let name: &str = list.file.rsplit(['/', '\\']).next().unwrap_or_default();
            format!("{} listed in {name}", list.entries)
        };
        match (self.skip_checksums().len(), &self.skip_lists[..]) {
            (0, _) => None,
            (1, lists) if lists.iter().all(|it| it.entries > 0) => Some(describe(&lists[0])),
            _ => Some("not the same in all runs".to_owned()),
        }
    }

    /// The different checksums of the lists that have entries, in order.
    pub fn skip_checksums(&self) -> Vec<&str> {
        let lists = self.skip_lists.iter().filter(|list| list.entries > 0);
        let mut checksums: Vec<&str> = lists.map(|list| list.checksum.as_str()).collect();
        checksums.sort_unstable();
        checksums.dedup();
        checksums
    }

    pub(super) fn add_skip_lists(&mut self, other: &Run) {
        if self.skip_lists.is_empty() != other.skip_lists.is_empty() {
            self.skip_lists.push(SkipList::default());
        }
        self.skip_lists.extend(other.skip_lists.iter().cloned());
        self.skip_lists.sort();
        self.skip_lists.dedup();
    }
}
