//! Calls back when a thread ends, and keeps the code of our hooks in memory.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::OnceLock;

/// In a shared library, keeps `dlclose` from unmapping the code that our hooks point to.
pub(crate) fn stay_loaded() {
    #[cfg(not(target_feature = "crt-static"))]
    // SAFETY: `dladdr` fills in `found`, whose file name is a C string if the call succeeds.
    // With `RTLD_NOLOAD`, `dlopen` runs no code; `dlerror` clears what it may have left.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        let mut program: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(libc::getauxval(libc::AT_PHDR) as *const c_void, &raw mut program);
        if libc::dladdr(stay_loaded as *const c_void, &raw mut found) != 0
            && found.dli_fbase != program.dli_fbase
        {
            libc::dlopen(
                found.dli_fname,
                libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE,
            );
            libc::dlerror();
        }
    }
}

/// The file name of the shared library whose code is at this address.
pub(super) fn library_holding(address: usize) -> Option<String> {
    if cfg!(target_feature = "crt-static") {
        return None;
    }
    // SAFETY: `dladdr` takes any address, and fills in `found`. Its file name is then null or a C string.
    let path: String = unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(std::ptr::without_provenance(address), &raw mut found);
        std::ffi::CStr::from_ptr((!found.dli_fname.is_null()).then_some(found.dli_fname)?)
            .to_string_lossy()
            .into_owned()
    };
    path.rsplit('/').next().map(str::to_owned)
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
