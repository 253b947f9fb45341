//! Takes C strings as they come.

use std::borrow::Cow;
use std::ffi::{CStr, c_char};
use std::path::PathBuf;

/// # Safety
///
/// `text` is null, or a C string that outlives the result.
pub unsafe fn borrowed<'a>(text: *const c_char) -> Option<&'a CStr> {
    // SAFETY: the caller promises it.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
}

/// A bad name still gets a row, so that its time is not lost.
pub fn name(name: Option<&CStr>) -> Cow<'_, str> {
    let Some(name) = name else {
        hpc_timer::note("the name of a region was a null pointer, and is shown as `(null)`");
        return "(null)".into();
    };
    let text: Cow<'_, str> = name.to_string_lossy();
    if matches!(text, Cow::Owned(_)) {
        hpc_timer::note(format!(
            "the name `{text}` is not UTF-8, so some of its bytes were replaced"
        ));
    }
    text
}

#[cfg(unix)]
pub fn path(path: &CStr) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path.to_bytes()).into()
}

#[cfg(not(unix))]
pub fn path(path: &CStr) -> PathBuf {
    path.to_string_lossy().into_owned().into()
}
