//! Which thread is calling.

#![allow(unsafe_code)]

use std::sync::LazyLock;

/// What threads without a name of their own are called.
pub(super) static PROGRAM_NAME: LazyLock<[u8; 16]> = LazyLock::new(kernel_thread_name);

/// The kernel's name of the calling thread: at most 15 bytes, and inherited from its creator.
fn kernel_thread_name() -> [u8; 16] {
    let mut name: [u8; 16] = [0; 16];
    // SAFETY: the call writes at most 16 bytes.
    unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
    name
}

/// Asks the standard library only for a name that the kernel has cut short, because it panics when
/// asked in a C library's thread destructor.
pub(crate) fn thread_name() -> Option<String> {
    let name: [u8; 16] = Some(kernel_thread_name()).filter(|name| *name != *PROGRAM_NAME)?;
    match std::ffi::CStr::from_bytes_until_nul(&name).ok()? {
        cut if cut.count_bytes() == 15 => std::thread::current().name().map(str::to_owned),
        whole => Some(whole.to_string_lossy().into_owned()),
    }
}

/// This allocates nothing, so a forked child may ask.
pub(crate) fn thread_name_begins_with(prefix: &str) -> bool {
    let name: [u8; 16] = kernel_thread_name();
    name != *PROGRAM_NAME && name.starts_with(prefix.as_bytes())
}

pub(crate) fn is_main_thread() -> bool {
    // SAFETY: `gettid` takes no argument and cannot fail.
    let thread: libc::c_long = unsafe { libc::syscall(libc::SYS_gettid) };
    u32::try_from(thread) == Ok(std::process::id())
}
