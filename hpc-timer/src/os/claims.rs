//! Lets the timers that are alive on one node agree on who writes a file.
//!
//! A claim is a socket with an abstract name, which only one can have at a time. The kernel frees the name
//! however its process ends, and nothing is left on the disk. Nothing is ever sent to the socket or read.

use hpc_timer_data::atomic_file::above_standard_streams;
use std::os::fd::{IntoRawFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::path::{Path, PathBuf};

/// Claims the file until this process ends. Gives false only if someone else has it.
pub(crate) fn claim(file: &Path) -> bool {
    let folder: Option<PathBuf> = file.parent().and_then(|it| it.canonicalize().ok());
    let file: PathBuf =
        folder.zip(file.file_name()).map_or(file.into(), |(it, name)| it.join(name));
    // Every release must make the same name of a path, so this is FNV-1a, and no library's hash.
    let mix = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    let hash: u64 = file.as_os_str().as_encoded_bytes().iter().fold(0xcbf2_9ce4_8422_2325, mix);
    let address = SocketAddr::from_abstract_name(format!("hpc-timer-{hash:016x}"));
    match address.and_then(|address| UnixDatagram::bind_addr(&address)) {
        Ok(socket) => {
            // It is never closed, since the program may by then have given its number to a file.
            _ = above_standard_streams(OwnedFd::from(socket).into()).into_raw_fd();
            true
        }
        Err(error) => error.kind() != std::io::ErrorKind::AddrInUse,
    }
}
