//! The functions of `include/hpc_timer.h`, which documents them.
//!
//! A Rust library exports them as its own if it has `use hpc_timer_c as _;`. Its callers' regions are then in
//! one tree with its own. A misuse gets a note in the report, and no panic leaves any of these functions.

mod handles;
mod open_regions;
mod rows;
mod text;

use handles::Handle;
use std::ffi::{c_char, c_int, c_void};
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// What the functions that can fail give.
const SUCCESS: c_int = 0;
const FAILURE: c_int = -1;

/// Gives `None` if `action` panics.
#[inline(always)]
fn contained<T>(action: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(action)).ok()
}

/// Runs an action that can fail. The cause goes to stderr, since the caller gets only a number.
fn status(action: impl FnOnce() -> Result<(), String>) -> c_int {
    let outcome: Option<Result<(), String>> = contained(action);
    if let Some(Err(cause)) = &outcome {
        _ = writeln!(std::io::stderr(), "hpc-timer: {cause}");
    }
    if matches!(outcome, Some(Ok(()))) { SUCCESS } else { FAILURE }
}

/// # Safety
///
/// Each pointer is null, or that of a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpc_timer_region_at(
    name: *const c_char,
    file: *const c_char,
    line: c_int,
) -> Handle {
    // SAFETY: the caller promises it.
    let (name, file) = unsafe { (text::borrowed(name), text::borrowed(file)) };
    let file = file.map(|it| it.to_string_lossy()).unwrap_or_default();
    contained(|| Handle::of(&text::name(name), &file, line.try_into().unwrap_or(0)))
        .unwrap_or(Handle::NONE)
}

#[unsafe(no_mangle)]
pub extern "C" fn hpc_timer_begin(region: Handle) {
    contained(|| open_regions::begin(region));
}

#[unsafe(no_mangle)]
pub extern "C" fn hpc_timer_end(region: Handle) {
    contained(|| open_regions::end(region));
}

#[unsafe(no_mangle)]
pub extern "C" fn hpc_timer_work(flops: f64, bytes: f64) {
    contained(|| open_regions::add_work(flops, bytes));
}

#[unsafe(no_mangle)]
pub extern "C" fn hpc_timer_record() -> c_int {
    status(|| hpc_timer::Config::new().record(true).apply().map_err(|error| error.to_string()))
}

#[unsafe(no_mangle)]
pub extern "C" fn hpc_timer_reset() {
    contained(hpc_timer::reset);
}

#[unsafe(no_mangle)]
pub extern "C" fn hpc_timer_finish() {
    contained(hpc_timer::finish);
}

#[unsafe(no_mangle)]
pub extern "C" fn hpc_timer_report() {
    contained(|| {
        let profile = hpc_timer::snapshot();
        writeln!(
            std::io::stderr(),
            "{}\n\n{}",
            profile.tree().notes(false),
            profile.flat().header(false)
        )
    });
}

/// # Safety
///
/// `path` is null, or a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpc_timer_save(path: *const c_char) -> c_int {
    // SAFETY: the caller promises it.
    let path = unsafe { text::borrowed(path) };
    status(|| {
        let path =
            path.map(text::path).ok_or("cannot save a profile: its path is a null pointer")?;
        hpc_timer::snapshot().save(path).map_err(|error| error.to_string())
    })
}

/// # Safety
///
/// `visit` is null, or may be called with a row and `data`. It must not unwind.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hpc_timer_each_row(
    visit: Option<unsafe extern "C" fn(&rows::Row, *mut c_void)>,
    data: *mut c_void,
) {
    contained(|| match visit {
        // SAFETY: the caller promises it.
        Some(visit) => rows::each(|row| unsafe { visit(row, data) }),
        None => hpc_timer::note("hpc_timer_each_row was given a null pointer"),
    });
}
