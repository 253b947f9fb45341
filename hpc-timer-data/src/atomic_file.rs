//! Writes a file whole or not at all: the bytes go to a *draft* beside it, which then takes its name.

use crate::error::Error;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufWriter, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

type Output<'a> = BufWriter<&'a File>;

/// The drafts that are being written, each with its process, so that `remove_drafts` can find them.
static DRAFTS: Mutex<Vec<(u32, PathBuf)>> = Mutex::new(Vec::new());

/// Gives `None` after a short wait, since in a forked child the thread that has the lock may not exist.
fn drafts() -> Option<MutexGuard<'static, Vec<(u32, PathBuf)>>> {
    let attempt =
        |_| DRAFTS.try_lock().inspect_err(|_| std::thread::sleep(Duration::from_millis(1))).ok();
    (0..200).find_map(attempt)
}

/// The system calls for a file that has no name until it is complete, such as Linux's `O_TMPFILE`.
/// Even SIGKILL leaves nothing of such a draft behind. The caller supplies them because they need
/// `unsafe`.
#[derive(Clone, Copy)]
pub struct NamelessFiles {
    /// Creates a nameless file in the given folder.
    pub create: fn(&Path) -> io::Result<File>,
    /// Links such a file to the given path, which must not exist yet.
    pub give_name: fn(&File, &Path) -> io::Result<()>,
}

/// Replaces the file at `path` with what `fill` writes. If anything fails, the old file stays.
///
/// A device, a pipe, or a file whose folder allows no draft cannot be replaced, and is written
/// directly.
pub fn write(
    path: &Path,
    nameless: Option<NamelessFiles>,
    fill: impl FnOnce(&mut Output<'_>) -> io::Result<()>,
) -> Result<(), Error> {
    let fill_file = |file: &File| -> io::Result<()> {
        let mut out: Output<'_> = BufWriter::with_capacity(1 << 16, file);
        fill(&mut out)?;
        out.flush()
    };
    let written = Destination::of(path, nameless).and_then(|destination| match destination {
        Destination::Draft(draft) => fill_file(&draft.file).and_then(|()| draft.commit()),
        Destination::Stream => fill_file(&open_stream(path)?),
        Destination::InPlace(file) => file.set_len(0).and_then(|()| fill_file(&file)),
    });
    written.map_err(|error| cannot_write(path, &error))
}

/// Checks that [`write()`] would be allowed, without changing anything. Call it before long work.
pub fn check_writable(path: &Path) -> Result<(), Error> {
    Destination::of(path, None).map(drop).map_err(|error| cannot_write(path, &error))
}

/// Removes the drafts that other threads are still writing, for a process that is about to end. No
/// new draft is made while `end` runs.
pub fn remove_drafts(end: impl FnOnce()) {
    let mut drafts = drafts();
    let all = drafts.iter_mut().flat_map(|drafts| drafts.drain(..));
    all.filter(|(process, _)| *process == std::process::id()).for_each(|(_, path)| remove(&path));
    end();
}

/// Returns 1 if the path names standard output, as `/dev/stdout` does, and 2 for standard error.
pub fn standard_stream(path: &Path) -> Option<u8> {
    let names = [
        (1, ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"]),
        (2, ["/dev/stderr", "/dev/fd/2", "/proc/self/fd/2"]),
    ];
    names.into_iter().find(|(_, names)| names.map(Path::new).contains(&path)).map(|it| it.0)
}

/// Moves a file off descriptors 0 to 2, which it gets if the program has closed them. What the program
/// prints would otherwise land in it.
pub fn above_standard_streams(file: File) -> File {
    // The standard library never gives a copy one of those numbers.
    file.try_clone().unwrap_or(file)
}

fn cannot_write(path: &Path, error: &io::Error) -> Error {
    Error::new(format!("cannot write {}: {error}", path.display()))
}

enum Destination {
    Draft(Draft),
    /// A device, a pipe or an open descriptor. Renaming a draft over it would destroy it.
    Stream,
    /// A file that is overwritten because no draft can be made beside it, as when it is mounted
    /// into a container.
    InPlace(File),
}

impl Destination {
    fn of(path: &Path, nameless: Option<NamelessFiles>) -> io::Result<Self> {
        let descriptors: [&str; 4] = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
        let is_descriptor: bool = descriptors.iter().any(|it| path.starts_with(it));
        match fs::metadata(path) {
            Ok(existing) if existing.is_dir() => return Err(ErrorKind::IsADirectory.into()),
            Ok(existing) if is_descriptor || !existing.is_file() => return Ok(Self::Stream),
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ if path.as_os_str().as_encoded_bytes().ends_with(b"/") => {
                return Err(ErrorKind::IsADirectory.into());
            }
            _ => {}
        }
        match Draft::beside(behind_links(path), nameless) {
            Err(error) if is_refusal(&error) => {
                open_in_place(path).map(Self::InPlace).or(Err(error))
            }
            draft => draft.map(Self::Draft),
        }
    }
}

/// Follows symbolic links to their target, even one that does not exist yet, so that the target is
/// replaced and the link stays.
fn behind_links(path: &Path) -> PathBuf {
    const MOST_LINKS: usize = 40;
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), next)
        .take(MOST_LINKS + 1)
        .last()
        .unwrap_or_default()
}

/// Whether the error says that a name cannot be made or replaced, though the file may be written.
fn is_refusal(error: &io::Error) -> bool {
    use ErrorKind::{CrossesDevices, PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
    matches!(error.kind(), CrossesDevices | PermissionDenied | ReadOnlyFilesystem | ResourceBusy)
}

fn open_in_place(path: &Path) -> io::Result<File> {
    File::options().write(true).open(path).map(above_standard_streams)
}

fn open_stream(path: &Path) -> io::Result<File> {
    // If the stream is redirected to a file, opening it again would give a second file position,
    // and the program's next print would overwrite our output. So the descriptor is duplicated.
    #[cfg(unix)]
    if let Some(descriptor) = standard_stream(path) {
        use std::os::fd::AsFd;
        let (stdout, stderr) = (io::stdout(), io::stderr());
        let stream = if descriptor == 1 { stdout.as_fd() } else { stderr.as_fd() };
        return stream.try_clone_to_owned().map(File::from);
    }
    File::options().append(true).open(path).map(above_standard_streams)
}

/// A hidden temporary name for a file or a folder that is still being written. Dropping it removes
/// whatever has that name, so rename the draft first to keep it.
pub struct DraftName(PathBuf);

impl DraftName {
    /// Picks a name in `folder`. Nothing is created yet.
    pub fn new(folder: &Path) -> Self {
        // Ranks on different nodes may have the same process id, so the name is random.
        let random: u64 = RandomState::new().hash_one(std::process::id());
        let path: PathBuf = folder.join(format!(".hpc-timer-{random:016x}.tmp"));
        drafts().iter_mut().for_each(|drafts| drafts.push((std::process::id(), path.clone())));
        Self(path)
    }

    /// Where to create the draft.
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for DraftName {
    fn drop(&mut self) {
        remove(&self.0);
        drafts().iter_mut().for_each(|drafts| drafts.retain(|(_, path)| *path != self.0));
    }
}

/// Removes a draft. Errors are ignored, because it may have been renamed or never created.
fn remove(draft: &Path) {
    let _ = if draft.is_dir() { fs::remove_dir_all(draft) } else { fs::remove_file(draft) };
}

struct Draft {
    file: File,
    name: DraftName,
    target: PathBuf,
    /// Set if the file does not have its name yet.
    nameless: Option<NamelessFiles>,
}

impl Draft {
    fn beside(target: PathBuf, nameless: Option<NamelessFiles>) -> io::Result<Self> {
        let folder: &Path =
            target.parent().filter(|it| it != &Path::new("")).unwrap_or(Path::new("."));
        let name = DraftName::new(folder);
        let (file, nameless) = match nameless.map(|it| (it.create)(folder)) {
            Some(Ok(file)) => (file, nameless),
            _ => (File::create_new(name.path())?, None),
        };
        if let Ok(earlier) = fs::metadata(&target) {
            // Some file systems have no permissions to set.
            let _ = file.set_permissions(earlier.permissions());
        }
        Ok(Self { file: above_standard_streams(file), name, target, nameless })
    }

    fn commit(mut self) -> io::Result<()> {
        self.file.sync_all()?;
        let named = self.nameless.map_or(Ok(()), |it| (it.give_name)(&self.file, self.name.path()));
        match named.and_then(|()| fs::rename(self.name.path(), &self.target)) {
            // A file that is mounted by itself cannot be replaced, so it is written through.
            Err(error) if is_refusal(&error) => {
                let mut target: File = open_in_place(&self.target).or(Err(error))?;
                self.file.rewind()?;
                target.set_len(0)?;
                io::copy(&mut self.file, &mut target).map(drop)
            }
            outcome => outcome,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_whose_name_cannot_be_replaced_is_written_through() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("mounted.json");
        fs::write(&path, "a longer, earlier text").unwrap();
        let busy = NamelessFiles {
            create: |folder| tempfile::tempfile_in(folder),
            give_name: |_, _| Err(ErrorKind::ResourceBusy.into()),
        };
        write(&path, Some(busy), |out| out.write_all(b"new")).unwrap();
        assert_eq!(fs::read_to_string(path).unwrap(), "new");
    }

    #[test]
    fn a_write_that_fails_leaves_the_earlier_file_and_no_draft() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.json");
        fs::write(&path, "earlier").unwrap();
        let error = write(&path, None, |_| Err(ErrorKind::StorageFull.into())).unwrap_err();
        assert!(error.to_string().contains("run.json"));
        assert_eq!(fs::read_to_string(path).unwrap(), "earlier");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
