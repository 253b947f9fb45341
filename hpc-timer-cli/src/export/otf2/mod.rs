//! An OTF2 archive, for Vampir and ViTE: `NAME.otf2`, `NAME.def` and the folder `NAME`.

mod content;
mod library;

use crate::output;
use crate::trace::messages::Arrows;
use crate::trace::timeline::JobEvents;
use anyhow::{Context, Result, ensure};
use hpc_timer_data::atomic_file::DraftName;
use library::Archive;
pub use library::Library;
use std::fs;
use std::path::{Path, PathBuf};

/// `target` is the anchor file if it ends in `.otf2`, and otherwise the folder for `traces.otf2`.
pub fn export(
    library: &Library,
    timeline: &JobEvents<'_>,
    arrows: &Arrows,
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
    let events: PathBuf = folder.join(name);
    check_place(folder, name)?;

    let draft_name = DraftName::new(folder);
    let draft: &Path = draft_name.path();
    let write = || -> Result<()> {
        fs::create_dir_all(draft)?;
        content::write(
            Archive::create(library, draft, name, &notes.join(". "))?,
            timeline,
            arrows,
        )?;
        if events.exists() {
            fs::remove_dir_all(&events)?;
        }
        Ok(parts(name)
            .iter()
            .try_for_each(|part| fs::rename(draft.join(part), folder.join(part)))?)
    };
    write().with_context(|| format!("cannot write {}", target.display()))
}

/// The folder of events, the definitions and the anchor.
fn parts(name: &str) -> [String; 3] {
    ["", ".def", ".otf2"].map(|extension| format!("{name}{extension}"))
}

/// Only an earlier archive is replaced, which is known by its anchor file.
fn check_place(folder: &Path, name: &str) -> Result<()> {
    let [events, definitions, anchor] = parts(name).map(|part| folder.join(part));
    let is_free = |path: &Path| path.symlink_metadata().is_err();
    ensure!(
        is_free(&events) || (anchor.is_file() && holds_only_events(&events)),
        "{} is in the way: OTF2 needs a folder of that name, so choose another output",
        events.display()
    );
    ensure!(
        is_free(&definitions) || (anchor.is_file() && definitions.is_file()),
        "{} is in the way: OTF2 needs a file of that name, so choose another output",
        definitions.display()
    );
    Ok(())
}

fn holds_only_events(folder: &Path) -> bool {
    let is_ours = |entry: fs::DirEntry| {
        let name = entry.file_name();
        let parts: Option<(&str, &str)> = name.to_str().and_then(|it| it.split_once('.'));
        entry.file_type().is_ok_and(|it| it.is_file())
            && matches!(parts, Some((number, "evt" | "def")) if number.parse::<u64>().is_ok())
    };
    fs::read_dir(folder).is_ok_and(|mut entries| entries.all(|entry| entry.is_ok_and(is_ours)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_earlier_archive_may_be_replaced() {
        for (files, is_allowed) in [
            ("other.def", true),
            ("run.otf2 run.def run/0.evt run/4294967296.def", true),
            ("run.def", false),
            ("run/0.def", false),
            ("run.otf2 run/mine.def", false),
            ("run.otf2 run/0.def/mine", false),
        ] {
            let folder = tempfile::tempdir().unwrap();
            for path in files.split(' ').map(|it| folder.path().join(it)) {
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, "").unwrap();
            }
            assert_eq!(check_place(folder.path(), "run").is_ok(), is_allowed, "{files}");
        }
    }
}
