//! The standard streams, as long as their descriptors still stand for them.
//!
//! A program may close descriptor 2, and the next file that it opens then gets that number. A report
//! written there would land in the program's data.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::LazyLock;
use std::time::Duration;

/// What descriptors 0, 1 and 2 were before `main`.
pub(super) static AT_START: LazyLock<[Option<OpenFile>; 3]> =
    LazyLock::new(|| [0, 1, 2].map(OpenFile::behind));

#[derive(Clone, Copy, PartialEq)]
pub(super) struct OpenFile {
    device: libc::dev_t,
    inode: libc::ino_t,
    /// Such as a terminal or `/dev/null`, which hold nobody's data.
    is_character_device: bool,
}

impl OpenFile {
    fn behind(descriptor: c_int) -> Option<Self> {
        // SAFETY: `stat` is plain integers, which the call fills in.
        let status: libc::stat = unsafe {
            let mut status: libc::stat = std::mem::zeroed();
            (libc::fstat(descriptor, &raw mut status) == 0).then_some(status)?
        };
        let is_character_device: bool = status.st_mode & libc::S_IFMT == libc::S_IFCHR;
        Some(Self { device: status.st_dev, inode: status.st_ino, is_character_device })
    }
}

/// Whether descriptor 1 or 2 is the stream that the process began with, or was redirected on purpose.
///
/// `dup2` and `freopen` leave a descriptor open across `exec`, which no file that Rust opens is. Files
/// that C opens are, so a redirection is not believed where the descriptor was closed from the start,
/// or where standard input has become a file too, as it does after all descriptors were closed.
pub(crate) fn is_standard_stream(descriptor: u8) -> bool {
    let Some(now) = OpenFile::behind(descriptor.into()) else { return false };
    let at_start: Option<OpenFile> = AT_START[usize::from(descriptor)];
    if at_start == Some(now) || now.is_character_device {
        return true;
    }
    // SAFETY: the request takes no argument, and changes nothing.
    let survives_exec =
        unsafe { libc::fcntl(descriptor.into(), libc::F_GETFD) } & libc::FD_CLOEXEC == 0;
    let input: Option<OpenFile> = OpenFile::behind(libc::STDIN_FILENO);
    let input_was_reused: bool =
        input != AT_START[0] && input.is_some_and(|it| !it.is_character_device);
    at_start.is_some() && survives_exec && !input_was_reused
}

/// Goes past the standard library's lock on stderr, which another thread may hold for ever.
pub(crate) fn write_to_stderr(text: &[u8]) {
    write_to(2, text);
}

/// Does the same for stdout, and tells whether all the text was written.
pub(crate) fn write_to_stdout(text: &[u8]) -> bool {
    write_to(1, text)
}

fn write_to(descriptor: u8, mut text: &[u8]) -> bool {
    use std::io::ErrorKind::{Interrupted, WouldBlock};
    while !text.is_empty() && is_standard_stream(descriptor) {
        // SAFETY: the pointer and the length are those of a slice.
        let written = unsafe { libc::write(descriptor.into(), text.as_ptr().cast(), text.len()) };
        match (usize::try_from(written), std::io::Error::last_os_error().kind()) {
            (Ok(written @ 1..), _) => text = &text[written..],
            (Err(_), Interrupted | WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            _ => break,
        }
    }
    text.is_empty()
}
