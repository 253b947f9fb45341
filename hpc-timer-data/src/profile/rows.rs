//! The rows of the flat profile and of the call tree.

use super::data::{Grouping, Region};
use super::indexed::IndexedProfile;
use super::stats::Stats;
use std::cmp::Reverse;

/// A region of the flat profile, or a call path of the tree.
///
/// ```
/// for row in hpc_timer::snapshot().tree_rows() {
///     let indent = "  ".repeat(row.depth());
///     println!("{indent}{} {:?}", row.name(), row.stats().inclusive());
/// }
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    name: String,
    region: Region,
    depth: usize,
    stats: Stats,
}

impl Row {
    fn new(profile: &IndexedProfile, region: usize, depth: usize, stats: Stats) -> Self {
        let name: String = profile.label(region);
        Self { name, region: profile.data.regions[region].clone(), depth, stats }
    }

    /// The name as views show it: as short as is unambiguous, with the tag.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// region!("smooth", tag = 2, {});
    /// let row = &snapshot().flat_rows()[0];
    /// assert_eq!(row.name(), "smooth[2]");
    /// ```
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The full name with the tag, which is the same in every profile of the program.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// region!("smooth", tag = 2, {});
    /// let row = &snapshot().flat_rows()[0];
    /// assert_eq!(row.key(), "smooth[2]");
    /// ```
    pub fn key(&self) -> String {
        self.region.tagged(&self.region.name)
    }

    /// The tag alone.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// region!("smooth", tag = 2, {});
    /// let row = &snapshot().flat_rows()[0];
    /// assert_eq!(row.tag(), Some("2"));
    /// ```
    pub fn tag(&self) -> Option<&str> {
        self.region.tag.as_deref()
    }

    /// The source file of the region's first probe.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// region!("smooth", tag = 2, {});
    /// let row = &snapshot().flat_rows()[0];
    /// assert_eq!(row.file(), file!());
    /// ```
    pub fn file(&self) -> &str {
        &self.region.file
    }

    /// The line of the region's first probe.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// let line = region!("smooth", { line!() });
    /// let row = &snapshot().flat_rows()[0];
    /// assert_eq!(row.line(), line);
    /// ```
    pub fn line(&self) -> u32 {
        self.region.line
    }

    /// How many rows enclose this one; 0 in the flat profile.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// region!("step", { region!("halo", {}) });
    /// let depths: Vec<usize> = snapshot().tree_rows().iter().map(|row| row.depth()).collect();
    /// assert_eq!(depths, [0, 1]);
    /// ```
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// The row's figures.
    ///
    /// ```
    /// # use hpc_timer::{region, snapshot};
    /// region!("smooth", tag = 2, {});
    /// let row = &snapshot().flat_rows()[0];
    /// assert_eq!(row.stats().calls(), 1);
    /// ```
    pub fn stats(&self) -> &Stats {
        &self.stats
    }
}

impl IndexedProfile {
    /// The index and the figures of each region that has a path, by falling exclusive time.
    pub fn flat_stats(&self) -> Vec<(usize, Stats)> {
        let mut rows: Vec<(usize, Stats)> = (self.index().paths_of.iter().enumerate())
            .filter(|(_, paths)| !paths.is_empty())
            .map(|(region, paths)| (region, Stats::sum(self, paths, Grouping::Region)))
            .collect();
        rows.sort_by_key(|(region, stats)| {
            (Reverse(stats.exclusive_ns), self.data.regions[*region].identity())
        });
        rows
    }

    /// The figures of the path with this index.
    pub fn path_stats(&self, path: usize) -> Stats {
        Stats::sum(self, &[path], Grouping::Path)
    }

    pub(super) fn flat_rows(&self) -> Vec<Row> {
        let row = |(region, stats): (usize, Stats)| Row::new(self, region, 0, stats);
        self.flat_stats().into_iter().map(row).collect()
    }

    /// One row for each call path, depth first.
    pub fn tree_rows(&self) -> Vec<Row> {
        let index = self.index();
        let mut rows: Vec<Row> = Vec::new();
        let mut pending: Vec<(usize, usize)> =
            index.roots.iter().rev().map(|&it| (it, 0)).collect();
        while let Some((path, depth)) = pending.pop() {
            rows.push(Row::new(self, self.data.paths[path].region, depth, self.path_stats(path)));
            pending.extend(index.children[path].iter().rev().map(|&child| (child, depth + 1)));
        }
        rows
    }
}
