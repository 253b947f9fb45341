//! A profile's views, with their options.

use super::kind::Kind;
use super::notes::Telling;
use super::overhead::Remedy;
use super::page::Page;
use super::selection::{Order, Place, Selection};
use super::style::Style;
use super::summary::Summary;
use super::table::Table;
use super::{
    callers, counters, flat, header, history, notes, ranks, samples, short, threads, tree,
};
use crate::profile::data::Data;
use crate::profile::samples::Detail;
use crate::profile::{IndexedProfile, Profile};
use std::fmt;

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
    selection: Selection,
    header: bool,
    notes: bool,
    without_overhead: bool,
    fold_tags: bool,
    file: Option<String>,
}

impl Profile {
    /// The call tree, with recursion folded.
    ///
    /// ```
    /// # hpc_timer::region!("solve", { hpc_timer::region!("dot", {}) });
    /// println!("{}", hpc_timer::snapshot().tree());
    /// ```
    pub fn tree(&self) -> View {
        self.view(&[Kind::Tree])
    }

    /// One row for each region, by falling exclusive time.
    ///
    /// ```
    /// # hpc_timer::region!("solve", { hpc_timer::region!("dot", {}) });
    /// println!("{}", hpc_timer::snapshot().flat());
    /// ```
    pub fn flat(&self) -> View {
        self.view(&[Kind::Flat])
    }

    /// For each region, who called it and what it called.
    ///
    /// ```
    /// # hpc_timer::region!("solve", { hpc_timer::region!("dot", {}) });
    /// println!("{}", hpc_timer::snapshot().callers());
    /// ```
    pub fn callers(&self) -> View {
        self.view(&[Kind::Callers])
    }

    /// For each call path, how its time varies over threads.
    ///
    /// ```
    /// # hpc_timer::region!("solve", { hpc_timer::region!("dot", {}) });
    /// println!("{}", hpc_timer::snapshot().threads());
    /// ```
    pub fn threads(&self) -> View {
        self.view(&[Kind::Threads])
    }

    /// For each call path, how its time varies over ranks. Of a single process, it has no table.
    ///
    /// ```
    /// # hpc_timer::region!("solve", { hpc_timer::region!("dot", {}) });
    /// println!("{}", hpc_timer::snapshot().ranks());
    /// ```
    pub fn ranks(&self) -> View {
        self.view(&[Kind::Ranks])
    }

    /// Whatever makes a number in this profile doubtful, as sentences.
    ///
    /// ```
    /// let _guard = hpc_timer::region!("solve");
    /// for note in hpc_timer::snapshot().notes() {
    ///     println!("{note}"); // still open: solve. …
    /// }
    /// ```
    pub fn notes(&self) -> Vec<String> {
        self.recorded.as_ref().map_or_else(Vec::new, |it| notes::sentences(it, Style::default()))
    }

    /// Several tables under one header, in this order.
    pub fn view(&self, kinds: &[Kind]) -> View {
        View {
            profile: self.clone(),
            kinds: kinds.to_vec(),
            style: Style::for_locale(),
            selection: Selection::default(),
            header: true,
            notes: true,
            without_overhead: false,
            fold_tags: false,
            file: None,
        }
    }
}

impl View {
    /// Folds the rows that take less than this percentage of the time. The default is 0.1, and 0
    /// shows every row.
    ///
    /// ```
    /// # hpc_timer::region!("solve", { hpc_timer::region!("dot", {}) });
    /// println!("{}", hpc_timer::snapshot().flat().threshold(5.0));
    /// ```
    pub fn threshold(self, percent: f64) -> Self {
        Self { selection: Selection { threshold_percent: percent, ..self.selection }, ..self }
    }

    /// Shows this many levels of call paths. The default is all.
    ///
    /// ```
    /// # hpc_timer::region!("solve", { hpc_timer::region!("dot", {}) });
    /// println!("{}", hpc_timer::snapshot().tree().depth(1));
    /// ```
    pub fn depth(self, levels: usize) -> Self {
        Self { selection: Selection { depth: levels.max(1), ..self.selection }, ..self }
    }

    /// Sorts rows, and siblings in a tree. The default is by exclusive time in the flat view, and by
    /// inclusive time in the others.
    ///
    /// ```
    /// # hpc_timer::region!("solve", { hpc_timer::region!("dot", {}) });
    /// println!("{}", hpc_timer::snapshot().flat().sort_by(hpc_timer::Order::Calls));
    /// ```
    pub fn sort_by(self, order: Order) -> Self {
        Self { selection: Selection { order: Some(order), ..self.selection }, ..self }
    }

    /// Shows only this region, what ran inside it and, in a tree, the way to it. The name is as for
    /// [`Profile::region`].
    ///
    /// ```
    /// # hpc_timer::region!("solve", { hpc_timer::region!("dot", {}) });
    /// println!("{}", hpc_timer::snapshot().tree().focus("dot"));
    /// ```
    pub fn focus(self, region: impl Into<String>) -> Self {
        Self { selection: Selection { focus: Some(region.into()), ..self.selection }, ..self }
    }

    /// Sets whether all the tags of a name share one row. By default each has its own.
    ///
    /// ```
    /// (0..3).for_each(|level| hpc_timer::region!("smooth", tag = level, {}));
    /// let flat = hpc_timer::snapshot().flat().fold_tags(true).to_string();
    /// assert!(flat.contains("smooth") && !flat.contains("smooth["));
    /// ```
    pub fn fold_tags(self, fold_tags: bool) -> Self {
        Self { fold_tags, ..self }
    }

    /// Fits this many columns, by leaving out the lesser figures and wrapping long names. The
    /// default is 100.
    ///
    /// ```
    /// # hpc_timer::region!("solve", { hpc_timer::region!("dot", {}) });
    /// println!("{}", hpc_timer::snapshot().tree().width(140));
    /// ```
    pub fn width(self, columns: usize) -> Self {
        Self { style: Style { width: columns, ..self.style }, ..self }
    }

    /// Sets whether to use ANSI colours. They are off by default.
    ///
    /// ```
    /// # hpc_timer::region!("solve", { hpc_timer::region!("dot", {}) });
    /// # use std::io::IsTerminal;
    /// println!("{}", hpc_timer::snapshot().tree().color(std::io::stdout().is_terminal()));
    /// ```
    pub fn color(self, color: bool) -> Self {
        Self { style: Style { color, ..self.style }, ..self }
    }

    /// Sets whether to write only ASCII. By default that is on outside a UTF-8 locale.
    ///
    /// ```
    /// # hpc_timer::region!("solve", { hpc_timer::region!("dot", {}) });
    /// println!("{}", hpc_timer::snapshot().tree().ascii(true));
    /// ```
    pub fn ascii(self, ascii: bool) -> Self {
        Self { style: Style { ascii, ..self.style }, ..self }
    }

    /// Shows times with the timer's estimated overhead taken out, never below 0. The default is to
    /// show them as measured.
    ///
    /// ```
    /// # hpc_timer::region!("solve", { hpc_timer::region!("dot", {}) });
    /// println!("{}", hpc_timer::snapshot().flat().without_overhead(true));
    /// ```
    pub fn without_overhead(self, without_overhead: bool) -> Self {
        Self { without_overhead, ..self }
    }

    /// Sets whether the view begins with the facts of the run. It does by default.
    ///
    /// ```
    /// # hpc_timer::region!("solve", { hpc_timer::region!("dot", {}) });
    /// println!("{}", hpc_timer::snapshot().flat().header(false));
    /// ```
    pub fn header(self, header: bool) -> Self {
        Self { header, ..self }
    }

    /// Sets whether the view ends with the notes and the regions that never ran. It does by
    /// default.
    ///
    /// ```
    /// # hpc_timer::region!("solve", { hpc_timer::region!("dot", {}) });
    /// println!("{}", hpc_timer::snapshot().flat().notes(false));
    /// ```
    pub fn notes(self, notes: bool) -> Self {
        Self { notes, ..self }
    }

    /// Names the file that holds the profile, for the commands that the report suggests.
    #[doc(hidden)]
    pub fn saved_in(self, file: Option<&std::path::Path>) -> Self {
        Self { file: file.map(|it| it.display().to_string()), ..self }
    }

    /// The profile as the tables show it, if that differs from the recorded one.
    fn changed(&self, profile: &IndexedProfile) -> Option<Profile> {
        let least_tags: usize = match () {
            () if self.fold_tags => 1,
            () if self.kinds.contains(&Kind::Short) => short::MANY_TAGS,
            () => usize::MAX,
        };
        // A focus on one tag needs that tag's own rows.
        let focus =
            self.selection.focus.as_deref().and_then(|it| profile.index().names.look_up(it));
        let folds: bool = focus.is_none_or(|(_, tag)| tag.is_none())
            && profile.data.tag_counts().into_values().any(|tags| tags >= least_tags);
        let folded: Option<Data> = folds.then(|| profile.data.with_tags_folded(least_tags));
        match self.without_overhead {
            true => Some(folded.unwrap_or_else(|| profile.data.clone()).without_overhead()),
            false => folded,
        }
        .map(Profile::new)
    }

    fn blocks(&self, profile: &IndexedProfile) -> Vec<Vec<String>> {
        let changed: Option<Profile> = self.changed(profile);
        let shown: &IndexedProfile = changed.as_ref().map_or(profile, Profile::indexed);
        let (page, style) = (Page::new(shown, &self.selection, self.style), self.style);
        let is_short: bool = self.kinds.contains(&Kind::Short);
        let summary: Option<Summary> =
            (is_short || self.kinds.contains(&Kind::Summary)).then(|| Summary::new(&page));
        let file: Option<&str> = self.file.as_deref();

        let mut blocks: Vec<Vec<String>> = Vec::new();
        if self.header {
            let remedy = Remedy::over_budget(&profile.data, file, style);
            blocks.extend(remedy.map(|it| it.paragraph("warning: ", style)));
            blocks.push(header::header(profile, style, self.without_overhead));
        }
        let mut ending: Vec<Vec<String>> = Vec::new();
        if self.notes {
            // Folding tags renumbers the paths.
            let is_same: bool = shown.data.paths.len() == profile.data.paths.len();
            let told: Vec<usize> =
                summary.iter().filter(|_| is_same).flat_map(Summary::paths_with_waiting).collect();
            let telling = Telling { is_short, told: &told };
            ending.push(notes::never_ran(profile, telling, style));
            ending.push(notes::paragraphs(profile, file, telling, style));
        }
        if profile.data.paths.is_empty() {
            blocks.push(vec!["No region was recorded.".to_owned()]);
        } else if !page.places.contains(&Place::At) {
            blocks.push(vec!["The name in focus is that of no region, or of several.".to_owned()]);
        } else {
            for &kind in &self.kinds {
                let summary =
                    summary.as_ref().filter(|_| matches!(kind, Kind::Short | Kind::Summary));
                blocks.extend(summary.map(|it| it.table(&page).lines(style)));
                let mut all: Vec<Table> = tables(&page, kind);
                if let Some(summary) = summary.filter(|_| kind == Kind::Short) {
                    blocks.push(samples::in_short(&page, summary, file));
                    ending.push(short::how_to_see_more(style));
                    let lines: usize = blocks.iter().chain(&ending).map(|it| it.len() + 1).sum();
                    all = short::tables(&page, summary, lines);
                }
                all.extend(counters::table(&page, kind));
                blocks.extend(all.iter().map(|table| table.lines(style)));
                match kind {
                    Kind::Functions => {
                        blocks.extend(samples::blocks(&page, Detail::Functions, file))
                    }
                    Kind::Lines => blocks.extend(samples::blocks(&page, Detail::Lines, file)),
                    _ => {}
                }
            }
        }
        blocks.extend(ending);
        blocks
    }
}

/// The tables of a kind that needs no summary.
fn tables(page: &Page<'_>, kind: Kind) -> Vec<Table> {
    match kind {
        Kind::Short | Kind::Summary | Kind::Functions | Kind::Lines => Vec::new(),
        Kind::Tree => vec![tree::table(page)],
        Kind::Flat => vec![flat::table(page)],
        Kind::Callers => vec![callers::table(page)],
        Kind::Threads => vec![threads::table(page)],
        Kind::Ranks => Vec::from_iter(ranks::table(page)),
        Kind::History => history::tables(page),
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
