//! What `/proc` tells of this process, and of the others on the node.

#![allow(unsafe_code)]

use std::ffi::c_int;

/// A thread of any process on this node.
#[derive(Clone, Copy)]
pub(super) struct ThreadId {
    process: u32,
    thread: u32,
}

/// Some fields of `/proc/PID/stat`.
pub(super) struct Status {
    /// Whether the main thread has ended. Other threads may still run.
    pub(super) is_zombie: bool,
    pub(super) parent: u32,
    /// When it started, in ticks since the boot.
    start: u64,
    /// The status with which the main thread ended.
    pub(super) exit_code: c_int,
}

/// `process` is a process id, or `self`.
pub(super) fn status(process: impl std::fmt::Display) -> Option<Status> {
    let line: Vec<u8> = std::fs::read(format!("/proc/{process}/stat")).ok()?;
    // The second field is a name in brackets, which may hold anything.
    let line = String::from_utf8_lossy(&line);
    let fields: Vec<&str> = line.rsplit_once(')')?.1.split_whitespace().collect();
    let field = |number: usize| fields.get(number - 3).copied();
    Some(Status {
        is_zombie: field(3)? == "Z",
        parent: field(4)?.parse().ok()?,
        start: field(22)?.parse().ok()?,
        exit_code: libc::WEXITSTATUS(field(52)?.parse().ok()?),
    })
}

/// Names a process and then those above it. Ids are used again, so each goes with its process's start.
pub(crate) fn lineage(process: u32) -> Vec<String> {
    const MOST: usize = 8;
    let with_status = |process: u32| Some((process, status(process)?));
    let all = std::iter::successors(with_status(process), |(_, it)| with_status(it.parent));
    all.take(MOST).map(|(process, status)| format!("{process}-{}", status.start)).collect()
}

/// The ids of the processes, or of the threads, that a folder of `/proc` lists.
pub(super) fn ids_in(folder: &str) -> impl Iterator<Item = u32> + use<> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// Each thread of a process, with its name.
pub(super) fn threads_of(process: u32) -> impl Iterator<Item = (ThreadId, String)> {
    ids_in(&format!("/proc/{process}/task")).map(move |thread| {
        let name = std::fs::read_to_string(format!("/proc/{process}/task/{thread}/comm"));
        (ThreadId { process, thread }, name.unwrap_or_default().trim_end().to_owned())
    })
}

/// Whether all of this process's threads but the main one have names that begin with `prefix`.
pub(super) fn are_other_threads_all_named(prefix: &str) -> bool {
    let own: u32 = std::process::id();
    threads_of(own).all(|(id, name)| id.thread == own || name.starts_with(prefix))
}

/// Gives false if the thread has ended. Signal 0 only asks.
pub(super) fn signal_thread(ThreadId { process, thread }: ThreadId, signal: c_int) -> bool {
    // SAFETY: the call takes three numbers.
    unsafe { libc::syscall(libc::SYS_tgkill, process as c_int, thread as c_int, signal) == 0 }
}

/// The variables with which a process was started, each as `NAME=value`.
pub(super) fn environment_of(process: u32) -> Vec<String> {
    let all: Vec<u8> = std::fs::read(format!("/proc/{process}/environ")).unwrap_or_default();
    String::from_utf8_lossy(&all).split('\0').map(str::to_owned).collect()
}

/// Whether the process has a pipe as its standard input.
pub(crate) fn reads_from_a_pipe(process: u32) -> bool {
    let input = std::fs::read_link(format!("/proc/{process}/fd/0"));
    input.is_ok_and(|input| input.to_string_lossy().starts_with("pipe:"))
}
