//! The functions and the lines inside each region, and what the short report says of them.

use super::cells;
use super::overhead::for_shell;
use super::page::Page;
use super::selection::Place;
use super::style::{Paint, Style, cut, grouped, hanging, width};
use super::summary::Summary;
use super::table::{Column, Table};
use super::tree::UNTIMED;
use crate::profile::data::{Grouping, Path};
use crate::profile::names::short_forms;
use crate::profile::samples::{Detail, Inside, Part, Sampled};
use std::collections::BTreeMap;

/// The source is shown for so many lines of so many regions, if they have this share of the samples.
const LINES_IN_SOURCE: usize = 3;
const REGIONS_IN_SOURCE: usize = 3;
const LEAST_SHARE_FOR_SOURCE: f64 = 0.05;
/// A row with fewer samples than this is folded, unless it has the given share of its region.
const FEW_SAMPLES: u64 = 3;
const LARGE_SHARE: f64 = 0.05;
/// The short report looks inside so many paths, if they have so many samples.
const PATHS_IN_SHORT: usize = 3;
const FEWEST_IN_SHORT: u64 = 10;
/// It advises sampling for a self time of this length and this share of the run.
const LEAST_NS_TO_ADVISE: f64 = 1e8;
const LEAST_SHARE_TO_ADVISE: f64 = 0.3;
/// The most columns for a function's name that stands beside a line.
const NAME_COLUMNS: usize = 22;
/// A longer name of a function loses some of its modules, and a longer place its folder.
const LONG_NAME_COLUMNS: usize = 38;
const PLACE_COLUMNS: usize = 28;

const FIGURES: [Column; 4] = [
    Column::figure("% region", 0),
    Column::figure("error", 0),
    Column::figure("time", 0),
    Column::figure("samples", 1),
];

/// The table of functions or of lines, and what follows it. `file` holds the profile, if it is saved.
pub(super) fn blocks(page: &Page<'_>, detail: Detail, file: Option<&str>) -> Vec<Vec<String>> {
    let view: &'static str = if detail == Detail::Lines { "lines" } else { "functions" };
    let Some(sampled) = page.profile.sampled() else {
        return vec![advice(
            &format!("no {view}: "),
            "this run was not sampled. Set HPC_TIMER_SAMPLE=on",
            page.style,
        )];
    };
    let sections: Vec<(String, Inside<'_>)> = sections(page, &sampled, detail);
    let mut blocks: Vec<Vec<String>> = vec![table(page, &sections, view, detail).lines(page.style)];
    let all: f64 = sections.iter().map(|(_, inside)| inside.samples as f64).sum();
    let large = sections.iter().filter(|it| it.1.samples as f64 >= LEAST_SHARE_FOR_SOURCE * all);
    for (name, inside) in large.take(REGIONS_IN_SOURCE).filter(|_| detail == Detail::Lines) {
        blocks.extend(source(page.style, &sampled, name, inside));
    }
    if all > 0.0 && !sampled.is_resolved() {
        blocks.push(advice("for names: ", &command(file, view, true), page.style));
    }
    blocks
}

/// Each region's self time, largest first. A helper that many kernels launch is shown for each of them.
fn sections<'a>(
    page: &Page<'a>,
    sampled: &Sampled<'a>,
    detail: Detail,
) -> Vec<(String, Inside<'a>)> {
    let mut groups: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (at, path) in page.profile.data.paths.iter().enumerate() {
        if page.places[at] >= Place::At && !path.is_measured {
            groups.entry(title(page, path)).or_default().push(at);
        }
    }
    let mut sections: Vec<(String, Inside<'a>)> =
        groups.into_iter().map(|(name, paths)| (name, sampled.inside(&paths, detail))).collect();
    if !page.has_focus {
        sections.push((UNTIMED.to_owned(), sampled.outside(true, detail)));
        sections.push(("(untimed, other threads)".to_owned(), sampled.outside(false, detail)));
    }
    sections.retain(|(_, inside)| !inside.parts.is_empty());
    // A launcher that only sleeps must not come before the workers that it waits for.
    sections.sort_by(|(_, a), (_, b)| busy_ns(b).total_cmp(&busy_ns(a)));
    sections
}

fn busy_ns(inside: &Inside<'_>) -> f64 {
    inside.parts.iter().filter(|it| it.error_ns.is_some()).map(|it| it.nanoseconds).sum()
}

fn title(page: &Page<'_>, path: &Path) -> String {
    let launcher = path.parent.filter(|_| path.is_on_other_threads());
    let launcher = launcher.map(|at| page.label(page.profile.data.paths[at].region));
    let names: Vec<String> = launcher.into_iter().chain([page.label(path.region)]).collect();
    names.join(page.style.pick(" › ", " > "))
}

fn table(
    page: &Page<'_>,
    sections: &[(String, Inside<'_>)],
    title: &'static str,
    detail: Detail,
) -> Table {
    let style: Style = page.style;
    let beside: &[Column] = match detail {
        Detail::Functions => &[Column::text("hottest line")],
        Detail::Lines => &[Column::text("function"), Column::text("inlined there")],
    };
    let mut table = Table::new(title, &[&FIGURES, beside]);
    let totals = |nanoseconds: f64, samples: u64| {
        vec![String::new(), String::new(), style.time(nanoseconds as u128), grouped(samples)]
    };
    let (shown, small) =
        Page::fold(sections.iter().collect(), |it| it.1.nanoseconds < page.threshold_ns);
    for (name, inside) in shown {
        table.row("", name.clone(), totals(inside.nanoseconds, inside.samples), Paint::Bold);
        let is_small = |it: &&Part<'_>| {
            let is_doubtful: bool = it.samples < FEW_SAMPLES && page.threshold_ns > 0.0;
            it.nanoseconds < LARGE_SHARE * inside.nanoseconds
                && (it.nanoseconds < page.threshold_ns || (is_doubtful && it.samples > 0))
        };
        let (parts, rest) = Page::fold(inside.parts.iter().collect(), is_small);
        for part in parts {
            let (name, beside) = describe(part, detail, style);
            table.row("  ", name, [figures(part, inside, style), beside].concat(), Paint::Plain);
        }
        if !rest.is_empty() {
            let sum = Part {
                nanoseconds: rest.iter().map(|it| it.nanoseconds).sum(),
                samples: rest.iter().map(|it| it.samples).fold(0, u64::saturating_add),
                ..Part::default()
            };
            table.row("  ", cells::more(rest.len()), figures(&sum, inside, style), Paint::Dim);
        }
    }
    if !small.is_empty() {
        let samples: u64 = small.iter().map(|it| it.1.samples).fold(0, u64::saturating_add);
        let cells: Vec<String> = totals(small.iter().map(|it| it.1.nanoseconds).sum(), samples);
        table.row("", format!("{} regions", cells::more(small.len())), cells, Paint::Dim);
    }
    table
}

fn figures(part: &Part<'_>, inside: &Inside<'_>, style: Style) -> Vec<String> {
    let error = |it: f64| [style.pick("±", "+-"), &cells::percent(it, inside.nanoseconds)].concat();
    vec![
        cells::percent(part.nanoseconds, inside.nanoseconds),
        part.error_ns.map_or_else(String::new, error),
        style.time(part.nanoseconds as u128),
        if part.samples > 0 { grouped(part.samples) } else { String::new() },
    ]
}

/// A part's name, and the cells that stand beside its figures.
fn describe(part: &Part<'_>, detail: Detail, style: Style) -> (String, Vec<String>) {
    let line: Option<String> = part.line.map(|it| place(it, style));
    match (detail, line) {
        (Detail::Lines, Some(line)) => {
            let inlined = part.inlined.map(|(name, share)| match share {
                0.95.. => brief(name, style),
                _ => format!("{} {:.0}%", brief(name, style), 100.0 * share),
            });
            (line, vec![brief(&part.name, style), inlined.unwrap_or_default()])
        }
        (_, line) => (style.escape(&shortened(&part.name)), Vec::from_iter(line)),
    }
}

/// A line as `kernels/cg.rs:41`. The source shows the whole path.
fn place((file, line): (&str, u32), style: Style) -> String {
    let from = |slashes: usize| {
        let start: usize = file.rmatch_indices('/').nth(slashes).map_or(0, |(at, _)| at + 1);
        style.escape(&format!("{}:{line}", &file[start..]))
    };
    Some(from(1)).filter(|it| width(it) <= PLACE_COLUMNS).unwrap_or_else(|| from(0))
}

/// As much of a function's path as leaves room for the figures.
fn shortened(name: &str) -> String {
    let forms: Vec<String> = short_forms(name).into_iter().chain([name.to_owned()]).collect();
    forms.iter().rfind(|it| width(it) <= LONG_NAME_COLUMNS).unwrap_or(&forms[0]).clone()
}

/// A function's name without its modules and its type arguments.
fn brief(name: &str, style: Style) -> String {
    let plain: Option<String> = short_forms(name).into_iter().next();
    fitted(&style.escape(plain.as_deref().unwrap_or(name)), NAME_COLUMNS, style)
}

fn fitted(text: &str, columns: usize, style: Style) -> String {
    let ellipsis: &str = style.pick("…", "...");
    match width(text) <= columns {
        true => text.to_owned(),
        false => [cut(text, columns.saturating_sub(width(ellipsis)))[0], ellipsis].concat(),
    }
}

/// A function's name, share, error, time, samples and hottest line, as the table of functions has them.
pub fn function_cells(part: &Part<'_>, inside: &Inside<'_>) -> Vec<String> {
    let (name, beside) = describe(part, Detail::Functions, Style::default());
    [vec![name], figures(part, inside, Style::default()), beside].concat()
}

/// A line of a program's source, ready to show.
pub struct SourceLine {
    /// Its number in its file.
    pub number: u32,
    /// Its percentage of the time, if it has any.
    pub share: Option<String>,
    /// Its text, without the indent that it shares with its neighbours.
    pub text: String,
}

/// For each file with some of the hottest of `lines`, its name, and those lines among their neighbours.
pub fn annotated_source(
    sampled: &Sampled<'_>,
    lines: &Inside<'_>,
    style: Style,
) -> Vec<(String, Vec<SourceLine>)> {
    let annotated = |(file, texts): (&str, BTreeMap<u32, &str>)| {
        let code = texts.values().filter(|text| !text.trim().is_empty());
        let indent: usize =
            code.map(|it| it.len() - it.trim_start_matches(' ').len()).min().unwrap_or(0);
        let line = |(&number, text): (&u32, &&str)| {
            let here = lines.parts.iter().filter(|part| part.line == Some((file, number)));
            let time: Option<f64> = here.map(|part| part.nanoseconds).reduce(|a, b| a + b);
            let share: Option<String> = time.map(|it| cells::percent(it, lines.nanoseconds) + "%");
            // Source is full of backslashes, which need no doubling here.
            let text: String = style.escape(text.get(indent..).unwrap_or("")).replace("\\\\", "\\");
            SourceLine { number, share, text }
        };
        (style.escape(file), texts.iter().map(line).collect())
    };
    sampled.source(lines, LINES_IN_SOURCE).into_iter().map(annotated).collect()
}

fn source(
    style: Style,
    sampled: &Sampled<'_>,
    region: &str,
    lines: &Inside<'_>,
) -> Vec<Vec<String>> {
    let excerpt = |(file, lines): (String, Vec<SourceLine>)| {
        let mut block: Vec<String> =
            vec![style.paint(Paint::Bold, &format!("{region}, in {file}"))];
        let mut next: Option<u32> = None;
        for SourceLine { number, share, text } in lines {
            if next.replace(number.saturating_add(1)).is_some_and(|it| it != number) {
                block.push(style.paint(Paint::Dim, &format!("{:>13}", style.pick("⋮", ":"))));
            }
            let paint: Paint = if share.is_some() { Paint::Plain } else { Paint::Dim };
            let line: String = format!("{:>6} {number:>6}  {text}", share.unwrap_or_default());
            block.push(style.paint(paint, fitted(&line, style.width, style).trim_end()));
        }
        block
    };
    annotated_source(sampled, lines, style).into_iter().map(excerpt).collect()
}

/// For the short report: the hottest function of the summary's first paths, or how to find it.
pub(super) fn in_short(page: &Page<'_>, summary: &Summary, file: Option<&str>) -> Vec<String> {
    let (paths, style) = (&page.profile.data.paths, page.style);
    let busiest: Vec<usize> =
        summary.paths().take(PATHS_IN_SHORT).map(|at| busiest_under(page, at)).collect();
    let sampled: Option<Sampled<'_>> = page.profile.sampled();
    let Some(sampled) = sampled.as_ref().filter(|it| it.is_resolved()) else {
        let is_opaque = |&at: &usize| {
            let (own, run) = (paths[at].working_ns() as f64, &page.profile.data.run);
            own >= LEAST_NS_TO_ADVISE.max(LEAST_SHARE_TO_ADVISE * run.wall_ns as f64)
                && 2.0 * own > paths[at].inclusive_ns(Grouping::Path) as f64
                && !page.profile.data.regions[paths[at].region].is_mpi()
        };
        return match sampled.is_some() || busiest.iter().any(is_opaque) {
            true => {
                advice("by function: ", &command(file, "functions,lines", sampled.is_some()), style)
            }
            false => Vec::new(),
        };
    };
    let columns: [Column; 2] = [Column::figure("% region", 0), Column::text("hottest line")];
    let mut table = Table::new("hottest function", &[&columns]);
    for at in busiest {
        let inside: Inside<'_> = sampled.inside(&[at], Detail::Functions);
        let is_sure = |part: &&Part<'_>| {
            inside.samples >= FEWEST_IN_SHORT
                || part.error_ns.is_none_or(|it| 4.0 * it < part.nanoseconds)
        };
        // Sleep or the kernel is the answer only if it outweighs all functions together.
        let is_answer =
            |part: &&Part<'_>| part.samples > 0 || 2.0 * part.nanoseconds > inside.nanoseconds;
        if let Some(part) = inside.parts.iter().find(is_answer).filter(is_sure) {
            let name: String =
                format!("{}: {}", title(page, &paths[at]), style.escape(&shortened(&part.name)));
            let line: String = part.line.map_or_else(String::new, |it| place(it, style));
            table.row(
                "",
                name,
                vec![cells::percent(part.nanoseconds, inside.nanoseconds), line],
                Paint::Plain,
            );
        }
    }
    if table.is_empty() { Vec::new() } else { table.lines(style) }
}

/// Of a path and the workers that the summary credits to it, the one that does most work itself.
fn busiest_under(page: &Page<'_>, at: usize) -> usize {
    let (paths, index) = (&page.profile.data.paths, page.profile.index());
    let mut below: Vec<usize> = index.children[at].clone();
    below.retain(|&it| paths[it].is_on_other_threads());
    let mut busiest: usize = at;
    while let Some(next) = below.pop() {
        below.extend(&index.children[next]);
        if !paths[next].is_measured {
            busiest = std::cmp::max_by_key(busiest, next, |&it| paths[it].working_ns());
        }
    }
    busiest
}

fn command(file: Option<&str>, views: &str, is_sampled: bool) -> String {
    let settings: &str = match (is_sampled, file) {
        (true, Some(_)) => "",
        (true, None) => "set HPC_TIMER_OUT=run.json, then ",
        (false, Some(_)) => "set HPC_TIMER_SAMPLE=on, then ",
        (false, None) => "set HPC_TIMER_SAMPLE=on HPC_TIMER_OUT=run.json, then ",
    };
    let file: String = file.map_or_else(|| "run.json".to_owned(), for_shell);
    format!("{settings}`hpc-timer report {file} --view {views}`")
}

fn advice(lead: &str, text: &str, style: Style) -> Vec<String> {
    // The command is kept whole on its line.
    let text: String = style.escape(text);
    let parts = text.split_inclusive(", then").map(str::trim_start);
    let lines: Vec<String> = hanging(lead, parts, " ", Style { color: false, ..style });
    lines.iter().map(|line| style.paint(Paint::Dim, line)).collect()
}
