//! Vendors' event names, through libpfm4 where it is installed.
//!
//! Invariant: the library is never unloaded, and the declarations are those of its version 4.

use crate::encoding::Encoding;
use perf_event_open_sys::bindings::perf_event_attr;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::LazyLock;

const PFM_PLM3: c_int = 8;
const PFM_OS_PERF_EVENT: c_int = 1;

/// `pfm_perf_encode_arg_t`.
#[repr(C)]
struct Request {
    attributes: *mut perf_event_attr,
    full_name: *mut *mut c_char,
    size: usize,
    index_cpu_flags_padding: [c_int; 4],
}

struct Library {
    encode: unsafe extern "C" fn(*const c_char, c_int, c_int, *mut Request) -> c_int,
    describe: unsafe extern "C" fn(c_int) -> *const c_char,
}

static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(load);

fn load() -> Option<Library> {
    if cfg!(target_feature = "crt-static") {
        return None;
    }
    // SAFETY: by the invariant. `dlerror` clears what a failure leaves for the program to find.
    unsafe {
        let handle: *mut c_void = libc::dlopen(c"libpfm.so.4".as_ptr(), libc::RTLD_LAZY);
        let library = || -> Option<Library> {
            let initialize: unsafe extern "C" fn() -> c_int = function(handle, c"pfm_initialize")?;
            let encode = function(handle, c"pfm_get_os_event_encoding")?;
            let describe = function(handle, c"pfm_strerror")?;
            (initialize() == 0).then_some(Library { encode, describe })
        };
        let found: Option<Library> = if handle.is_null() { None } else { library() };
        libc::dlerror();
        found
    }
}

/// # Safety
///
/// `handle` is an open library, and `F` the type of a pointer to this function.
unsafe fn function<F>(handle: *mut c_void, name: &CStr) -> Option<F> {
    // SAFETY: the caller promises it.
    unsafe {
        let address: *mut c_void = libc::dlsym(handle, name.as_ptr());
        (!address.is_null()).then(|| std::mem::transmute_copy(&address))
    }
}

/// Asks libpfm4 for the encoding of a name. The error is a clause that says why there is none.
pub(crate) fn vendor_event(name: &str) -> Result<Encoding, String> {
    let library = LIBRARY.as_ref().ok_or("vendors' names need libpfm4, which is not installed")?;
    let name = CString::new(name).map_err(|_| "it holds a NUL")?;
    let size = size_of::<perf_event_attr>() as u32;
    let mut attributes = perf_event_attr { size, ..perf_event_attr::default() };
    let mut request = Request {
        attributes: &raw mut attributes,
        full_name: std::ptr::null_mut(),
        size: size_of::<Request>(),
        index_cpu_flags_padding: [0; 4],
    };
    // SAFETY: by the invariant. Both structures state their size, and a description is a C string
    // that lasts.
    unsafe {
        let status = (library.encode)(name.as_ptr(), PFM_PLM3, PFM_OS_PERF_EVENT, &raw mut request);
        if status != 0 {
            let description = CStr::from_ptr((library.describe)(status)).to_string_lossy();
            return Err(format!("libpfm4 says \"{description}\""));
        }
    }
    let usual = Encoding::new(attributes.type_, attributes.config);
    Ok(Encoding {
        config: [attributes.config, attributes.config1, attributes.config2],
        user: attributes.exclude_user() == 0,
        kernel: usual.kernel || attributes.exclude_kernel() == 0,
        ..usual
    })
}

#[cfg(test)]
mod tests {
    /// `tests/interop/run` installs the library, and runs this.
    #[test]
    #[ignore = "needs libpfm4, and LIBPFM_FORCE_PMU=skx"]
    fn a_vendors_name_gets_the_vendors_code() {
        // Intel's event 0xc7 with unit mask 0x01.
        let event = super::vendor_event("FP_ARITH:SCALAR_DOUBLE").unwrap();
        assert_eq!((event.kind, event.config[0] & 0xffff), (4, 0x01c7));
        assert_eq!((event.user, event.kernel), (true, false));
        assert!(super::vendor_event("FP_ARITH:SCALAR_DOUBLE:k").unwrap().kernel);
        assert!(super::vendor_event("FP_ARITH:NONSENSE").unwrap_err().contains("libpfm4 says"));
    }
}
