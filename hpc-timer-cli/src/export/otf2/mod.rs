//! An OTF2 archive, for Vampir and ViTE: `NAME.otf2`, `NAME.def` and the folder `NAME`.

mod content;
mod library;

use crate::output;
use crate::trace::messages::Arrow;
use crate::trace::timeline::Timeline;
use anyhow::{Context, Result, ensure};
use library::Archive;
pub use library::Library;
use std::fs;
use std::path::{Path, PathBuf};

/// `target` is the anchor file if it ends in `.otf2`, and otherwise the folder for `traces.otf2`.
pub fn export(
    library: &Library,
    timeline: &Timeline<'_>,
    arrows: &[Arrow],
    notes: &[String],
    target: &Path,
) -> Result<()> {
    ensure!(
        !output::is_stdout(target),
        "an OTF2 archive is several files: give a folder, or a name such as run.otf2"
    );
    let stem: Option<&str> = target.file_name().and_then(|it| it.to_str()?.strip_suffix(".otf2"));
    let (folder, name): (&Path, &str) = match stem.filter(|it| !it.is_empty() && !target.is_dir()) {
        Some(name) => (target.parent().unwrap_or(target), name),
        None => (target, "traces"),
    };
    let parts: [String; 3] = ["", ".def", ".otf2"].map(|extension| format!("{name}{extension}"));
    let events: PathBuf = folder.join(name);
    ensure!(
        !events.exists() || is_earlier_archive(&events),
        "{} is in the way of the archive",
        events.display()
    );

    let draft: PathBuf = folder.join(format!(".hpc-timer-{}.tmp", std::process::id()));
    let write = || -> Result<()> {
        fs::create_dir_all(&draft)?;
        content::write(
            Archive::create(library, &draft, name, &notes.join(". "))?,
            timeline,
            arrows,
        )?;
        if events.exists() {
            fs::remove_dir_all(&events)?;
        }
        Ok(parts.iter().try_for_each(|part| fs::rename(draft.join(part), folder.join(part)))?)
    };
    let outcome: Result<()> = write();
    // There may be nothing to remove.
    let _ = fs::remove_dir_all(&draft);
    outcome.with_context(|| format!("cannot write {}", target.display()))
}

/// Only such a folder is replaced.
fn is_earlier_archive(folder: &Path) -> bool {
    let is_ours =
        |entry: fs::DirEntry| entry.path().extension().is_some_and(|it| it == "evt" || it == "def");
    fs::read_dir(folder).is_ok_and(|mut entries| entries.all(|entry| entry.is_ok_and(is_ours)))
}
