//! Text views of a profile. A view builds rows, and `table` lays them out.

mod advice;
mod callers;
mod cells;
mod counter_notes;
mod counters;
#[cfg(feature = "__tools")]
pub(crate) mod figures;
mod flat;
mod header;
mod notes;
mod outline;
mod ranks;
mod selection;
pub mod style;
pub mod table;
mod threads;
mod tree;

use crate::Profile;
use crate::profile::Recorded;
pub use selection::Order;
use selection::Place;
use std::fmt;
pub(crate) use style::Style;
use table::Table;
#[cfg(feature = "__tools")]
pub use {advice::filter_without, ranks::stretches};

#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "public only to the command")]
pub enum Kind {
    Tree,
    Flat,
    Callers,
    Threads,
    Ranks,
}

impl Kind {
    /// What a report shows unless it is told otherwise. One process has no table of ranks.
    #[cfg(any(feature = "enabled", feature = "__tools"))]
    pub const USUAL: [Self; 3] = [Self::Tree, Self::Flat, Self::Ranks];
}

/// A profile as text: a header, a table and notes.
///
/// ```
/// let profile = hpc_timer::snapshot();
/// println!("{}", profile.tree().depth(3).threshold(1.0).width(120));
/// println!("{}", profile.flat().header(false).notes(false));
/// ```
#[derive(Clone, Debug)]
#[must_use = "a view does nothing until it is printed"]
pub struct View {
    profile: Profile,
    kinds: Vec<Kind>,
    style: Style,
    threshold_percent: f64,
    depth: usize,
    header: bool,
    notes: bool,
    without_overhead: bool,
    order: Option<Order>,
    focus: Option<String>,
}

impl Profile {
    /// The call tree, with recursion folded.
    pub fn tree(&self) -> View {
        self.view(&[Kind::Tree])
    }

    /// One row for each region, by falling exclusive time.
    pub fn flat(&self) -> View {
        self.view(&[Kind::Flat])
    }

    /// For each region, who called it and what it called.
    pub fn callers(&self) -> View {
        self.view(&[Kind::Callers])
    }

    /// For each call path, how its time varies over threads.
    pub fn threads(&self) -> View {
        self.view(&[Kind::Threads])
    }

    /// For each call path, how its time varies over ranks. Of a single process, it has no table.
    pub fn ranks(&self) -> View {
        self.view(&[Kind::Ranks])
    }

    /// Whatever makes a number in this profile doubtful, as sentences.
    pub fn notes(&self) -> Vec<String> {
        self.recorded.as_ref().map_or_else(Vec::new, |it| notes::notes(it, Style::default()))
    }

    pub(crate) fn view(&self, kinds: &[Kind]) -> View {
        View {
            profile: self.clone(),
            kinds: kinds.to_vec(),
            style: Style::for_locale(),
            threshold_percent: 0.1,
            depth: usize::MAX,
            header: true,
            notes: true,
            without_overhead: false,
            order: None,
            focus: None,
        }
    }
}

impl View {
    /// Folds the rows that take less than this percentage of the time. The default is 0.1, and 0
    /// shows every row.
    pub fn threshold(self, percent: f64) -> Self {
        Self { threshold_percent: percent, ..self }
    }

    /// Shows this many levels of call paths. The default is all.
    pub fn depth(self, levels: usize) -> Self {
        Self { depth: levels.max(1), ..self }
    }

    /// Sorts rows, and siblings in a tree. The default is by exclusive time in the flat view, and by
    /// inclusive time in the others.
    pub fn sort_by(self, order: Order) -> Self {
        Self { order: Some(order), ..self }
    }

    /// Shows only this region, what ran inside it and, in a tree, the way to it. The name is as for
    /// [`Profile::region`].
    pub fn focus(self, region: impl Into<String>) -> Self {
        Self { focus: Some(region.into()), ..self }
    }

    /// Fits this many columns, by leaving out the lesser figures and wrapping long names. The
    /// default is 100.
    pub fn width(self, columns: usize) -> Self {
        Self { style: Style { width: columns, ..self.style }, ..self }
    }

    /// Uses ANSI colours. The default is not to.
    pub fn color(self, color: bool) -> Self {
        Self { style: Style { color, ..self.style }, ..self }
    }

    /// Uses ASCII alone. The default is to do so outside a UTF-8 locale.
    pub fn ascii(self, ascii: bool) -> Self {
        Self { style: Style { ascii, ..self.style }, ..self }
    }

    /// Shows times with the timer's estimated overhead taken out, never below 0. The default is to
    /// show them as measured.
    pub fn without_overhead(self, without_overhead: bool) -> Self {
        Self { without_overhead, ..self }
    }

    /// Begins with the facts of the run. The default is to.
    pub fn header(self, header: bool) -> Self {
        Self { header, ..self }
    }

    /// Ends with the notes and the regions that never ran. The default is to.
    pub fn notes(self, notes: bool) -> Self {
        Self { notes, ..self }
    }

    fn blocks(&self, profile: &Recorded) -> Vec<Vec<String>> {
        let net: Option<Profile> =
            self.without_overhead.then(|| Profile::new(profile.data.clone().without_overhead()));
        let page =
            Page::new(self, net.as_ref().and_then(|it| it.recorded.as_deref()).unwrap_or(profile));
        let mut blocks: Vec<Vec<String>> = Vec::new();
        if self.header {
            blocks.push(header::header(profile, self.style, self.without_overhead));
        }
        if profile.data.paths.is_empty() {
            blocks.push(vec!["No region was recorded.".to_owned()]);
        } else if !page.places.contains(&Place::At) {
            blocks.push(vec!["The name in focus is that of no region, or of several.".to_owned()]);
        } else {
            let tables =
                |&kind: &Kind| page.table(kind).into_iter().chain(counters::table(&page, kind));
            blocks.extend(self.kinds.iter().flat_map(tables).map(|table| table.lines(self.style)));
        }
        if self.notes {
            blocks.push(notes::never_ran(profile, self.style));
            blocks.push(notes::paragraphs(profile, self.style));
        }
        blocks
    }
}

impl fmt::Display for View {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(profile) = &self.profile.recorded else {
            return out.write_str("Timing is off: build with `--features hpc-timer/enabled`.");
        };
        let blocks = self.blocks(profile).into_iter().filter(|block| !block.is_empty());
        out.write_str(&blocks.map(|block| block.join("\n")).collect::<Vec<String>>().join("\n\n"))
    }
}

/// What every table is built from.
struct Page<'a> {
    profile: &'a Recorded,
    style: Style,
    depth: usize,
    order: Option<Order>,
    places: Vec<Place>,
    /// The sum of all exclusive time at or below the focus.
    timed_ns: f64,
    /// Rows shorter than this are folded.
    threshold_ns: f64,
}

impl<'a> Page<'a> {
    fn new(view: &View, profile: &'a Recorded) -> Self {
        let places: Vec<Place> = selection::places(profile, view.focus.as_deref());
        let inside = profile.data.paths.iter().zip(&places).filter(|it| *it.1 >= Place::At);
        let timed_ns: f64 = inside.map(|(path, _)| path.exclusive_ns as f64).sum();
        let threshold_ns: f64 =
            profile.threshold_base_ns().min(timed_ns) * view.threshold_percent / 100.0;
        let View { style, depth, order, .. } = *view;
        Self { profile, style, depth, order, places, timed_ns, threshold_ns }
    }

    fn table(&self, kind: Kind) -> Option<Table> {
        match kind {
            Kind::Tree => Some(tree::table(self)),
            Kind::Flat => Some(flat::table(self)),
            Kind::Callers => Some(callers::table(self)),
            Kind::Threads => Some(threads::table(self)),
            Kind::Ranks => ranks::table(self),
        }
    }

    /// Splits off the rows to fold. A single one is kept: its summary would be no shorter.
    fn fold<T>(rows: Vec<T>, is_small: impl Fn(&T) -> bool) -> (Vec<T>, Vec<T>) {
        if rows.iter().filter(|row| is_small(row)).count() < 2 {
            return (rows, Vec::new());
        }
        rows.into_iter().partition(|row| !is_small(row))
    }

    fn is_small(&self, stats: &crate::Stats) -> bool {
        !stats.is_open() && (stats.outermost.inclusive_ns as f64) < self.threshold_ns
    }
}
