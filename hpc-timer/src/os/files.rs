//! Files and folders, where the standard library has no call for what is needed.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsStr};
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// The working folder before `main`, as a C string. The program's allocator may not be ready then.
pub(super) static START_FOLDER: LazyLock<[u8; libc::PATH_MAX as usize]> = LazyLock::new(|| {
    let mut folder = [0; libc::PATH_MAX as usize];
    // SAFETY: the call writes at most so many bytes.
    if unsafe { libc::getcwd(folder.as_mut_ptr().cast(), folder.len()) }.is_null() {
        folder[0] = 0;
    }
    folder
});

/// The folder in which the program was started. It is empty if that is unknown.
pub(crate) fn start_folder() -> PathBuf {
    let folder: &CStr = CStr::from_bytes_until_nul(&*START_FOLDER).unwrap_or_default();
    OsStr::from_bytes(folder.to_bytes()).into()
}

/// The device and the inode.
pub(crate) fn file_identity(file: &File) -> Option<[u64; 2]> {
    file.metadata().ok().map(|it| [it.dev(), it.ino()])
}

/// Makes a file that has no name yet, so that nothing is left of it if the process is killed. Most
/// network file systems refuse.
pub(crate) fn create_nameless(folder: &Path) -> io::Result<File> {
    // The file can be given a name only through `/proc`.
    std::fs::metadata("/proc/thread-self/fd")?;
    File::options().read(true).write(true).custom_flags(libc::O_TMPFILE).open(folder)
}

/// Gives a name to a file from `create_nameless`.
pub(crate) fn give_name(file: &File, path: &Path) -> io::Result<()> {
    let from = CString::new(format!("/proc/thread-self/fd/{}", file.as_raw_fd()))?;
    let to = CString::new(path.as_os_str().as_bytes())?;
    let (here, flags) = (libc::AT_FDCWD, libc::AT_SYMLINK_FOLLOW);
    // SAFETY: both paths are C strings that outlive the call.
    match unsafe { libc::linkat(here, from.as_ptr(), here, to.as_ptr(), flags) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
