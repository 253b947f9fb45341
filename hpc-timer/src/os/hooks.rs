//! Calls back when a thread ends, and keeps the code of our hooks in memory.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::OnceLock;

/// In a shared library, keeps `dlclose` from unmapping the code that our hooks point to.
pub(crate) fn stay_loaded() {
    #[cfg(not(target_feature = "crt-static"))]
    if let Some(found) = module_of_this_library() {
        let flags: libc::c_int = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
        // SAFETY: `dladdr` gave the name. With `RTLD_NOLOAD`, `dlopen` runs no code, and `dlerror` clears
        // what it may have left.
        unsafe {
            libc::dlopen(found.dli_fname, flags);
            libc::dlerror();
        }
    }
}

/// The file name of the shared library that this copy of the crate is in. It is `None` in the program itself.
pub(crate) fn own_library() -> Option<String> {
    library_holding(module_of_this_library()?.dli_fbase.addr())
}

fn module_of_this_library() -> Option<libc::Dl_info> {
    // SAFETY: the call only reads what the kernel gave the process at its start.
    let program = module_holding(unsafe { libc::getauxval(libc::AT_PHDR) } as usize);
    module_holding(stay_loaded as *const () as usize)
        .filter(|ours| program.is_none_or(|it| it.dli_fbase != ours.dli_fbase))
}

fn module_holding(address: usize) -> Option<libc::Dl_info> {
    if cfg!(target_feature = "crt-static") {
        return None;
    }
    // SAFETY: the structure is plain pointers. `dladdr` takes any address, and fills it in.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(std::ptr::without_provenance(address), &raw mut found);
        (!found.dli_fname.is_null()).then_some(found)
    }
}

/// The file name of the shared library whose code is at this address.
pub(super) fn library_holding(address: usize) -> Option<String> {
    // SAFETY: `dladdr` gave the name, which is a C string, and is not null.
    let path = unsafe { std::ffi::CStr::from_ptr(module_holding(address)?.dli_fname) };
    path.to_string_lossy().rsplit('/').next().map(str::to_owned)
}

/// Calls `callback`, which must always be the same, when the calling thread ends: after Rust's
/// thread-local destructors, which may hold probes, and never because the process exits.
pub(crate) fn at_thread_end(callback: fn()) {
    /// POSIX promises four rounds of destructors, and the standard library uses the first two.
    const OUR_ROUND: usize = 3;
    type Hook = (libc::pthread_key_t, fn());
    static HOOK: OnceLock<Option<Hook>> = OnceLock::new();

    fn arm(key: libc::pthread_key_t, round: usize) {
        // SAFETY: the key is valid, and its value is only a number.
        unsafe { libc::pthread_setspecific(key, std::ptr::without_provenance(round)) };
    }
    extern "C" fn destructor(round: *mut c_void) {
        match HOOK.get() {
            Some(&Some((key, _))) if round.addr() < OUR_ROUND => arm(key, round.addr() + 1),
            Some(Some((_, callback))) => callback(),
            _ => {}
        }
    }

    let hook = HOOK.get_or_init(|| {
        let mut key: libc::pthread_key_t = 0;
        // SAFETY: the call fills in `key`.
        let status = unsafe { libc::pthread_key_create(&raw mut key, Some(destructor)) };
        (status == 0).then_some((key, callback))
    });
    if let Some((key, _)) = hook {
        arm(*key, 1);
    }
}
