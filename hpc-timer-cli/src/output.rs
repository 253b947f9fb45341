//! Standard output, warnings, progress bars and output files.

use anyhow::{Context, Result};
use hpc_timer_data::atomic_file;
use hpc_timer_data::view::style::{Style, hanging};
use hpc_timer_data::view::table::Table;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

/// How text is written to standard output.
pub fn style() -> Style {
    Style { color: Style::allows_color() && io::stdout().is_terminal(), ..Style::for_locale() }
}

/// Prints tables, and then notes, which are sentences.
pub fn print_page(tables: &[Table], notes: &[String]) -> Result<()> {
    let style: Style = style();
    let paragraph = |note: &String| hanging("note: ", style.escape(note).split(' '), " ", style);
    let notes: Vec<String> = notes.iter().flat_map(paragraph).collect();
    let blocks = tables.iter().map(|table| table.lines(style)).chain([notes]);
    let blocks: Vec<String> = blocks.filter(|it| !it.is_empty()).map(|it| it.join("\n")).collect();
    print(&(blocks.join("\n\n") + "\n"))
}

pub fn print_json(value: &serde_json::Value) -> Result<()> {
    // JSON leaves some control characters as they are, and a terminal would act on them.
    let harmless = |it: char| match it.is_control() {
        true => format!("\\u{:04x}", u32::from(it)),
        false => it.to_string(),
    };
    print(&(value.to_string().chars().map(harmless).collect::<String>() + "\n"))
}

/// `text` must have been escaped.
pub fn print(text: &str) -> Result<()> {
    to_stdout(|out| out.write_all(text.as_bytes()))
}

fn to_stdout(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match fill(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}

pub fn is_stdout(file: &Path) -> bool {
    ["-", "/dev/stdout"].iter().any(|it| file == Path::new(it))
}

/// Checks that the output can be written. Call it before long work, so that the work is not wasted.
pub fn check_writable(file: &Path) -> Result<()> {
    Ok(if is_stdout(file) { Ok(()) } else { atomic_file::check_writable(file) }?)
}

/// Writes a file whole or not at all. `-` is standard output.
pub fn write(file: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    if !is_stdout(file) {
        return Ok(atomic_file::write(file, None, |out| fill(out))?);
    }
    if !io::stdout().is_terminal() {
        return to_stdout(fill);
    }
    let mut text: Vec<u8> = Vec::new();
    fill(&mut text)?;
    let harmless = |it: char| match it.is_control() && it != '\n' {
        true => it.escape_default().collect(),
        false => it.to_string(),
    };
    print(&String::from_utf8_lossy(&text).chars().map(harmless).collect::<String>())
}

/// As `write`, where reading the input can fail on the way too.
pub fn try_write(file: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut of_input: Option<anyhow::Error> = None;
    let written: Result<()> = write(file, |out| {
        fill(out).map_err(|error| {
            error.downcast::<io::Error>().unwrap_or_else(|other| {
                of_input = Some(other);
                io::ErrorKind::InvalidInput.into()
            })
        })
    });
    of_input.map_or(written, Err)
}

pub fn warn(message: &str) {
    // With standard error closed, there is nobody left to tell.
    let _ = writeln!(io::stderr(), "hpc-timer: {}", Style::for_locale().escape(message));
}

/// A progress bar, which shows only on a terminal and leaves nothing behind.
pub fn progress(task: &'static str, steps: u64) -> ProgressBar {
    let look = ProgressStyle::with_template("{prefix} [{bar:40}] {percent:>3}%");
    ProgressBar::new(steps)
        .with_style(
            look.map_or_else(|_| ProgressStyle::default_bar(), |it| it.progress_chars("=> ")),
        )
        .with_prefix(task)
        .with_finish(ProgressFinish::AndClear)
}

/// Lists the first few items, and says how many more there are.
pub fn listed(items: impl ExactSizeIterator<Item = impl ToString>) -> String {
    const MOST: usize = 8;
    let rest: Option<String> =
        (items.len() > MOST).then(|| format!(" and {} more", items.len() - MOST));
    let named: Vec<String> = items.take(MOST).map(|it| it.to_string()).collect();
    named.join(", ") + &rest.unwrap_or_default()
}
