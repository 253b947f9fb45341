//! One intercepted call: its region, and its bytes.

use crate::Guard;
use crate::record::Site;
use crate::session::{local, tracing};
use hpc_timer_data::trace::mpi::MpiCall;
use mpi_sys::{MPI_Count, MPI_Datatype, MPI_Status};
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub(super) const SUCCESS: c_int = 0;

/// Defines MPI functions. The brackets hold each one's `MpiCall`. `before` may put a status of ours in
/// place of an ignored one, and `after` runs inside the region if the call has succeeded.
macro_rules! intercept {
    ($(
        $name:ident [$kind:expr] = $real:ident($($argument:ident: $type:ty),* $(,)?)
        $(before { $($before:stmt;)* })?
        $(after |$call:pat_param| $after:expr)?;
    )+) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> std::ffi::c_int {
            static SITE: $crate::record::Site = $crate::record::Site::named(
                stringify!($name),
                hpc_timer_data::profile::data::MPI_FILE,
                0,
            );
            static FUNCTION: $crate::mpi::call::Function =
                $crate::mpi::call::Function::new(stringify!($name), $kind);
            let _call = $crate::mpi::call::Call::enter(&SITE, &FUNCTION);
            // SAFETY: the caller has promised what MPI needs, and by the module's invariant nothing
            // more is used.
            unsafe {
                $($($before)*)?
                let code: std::ffi::c_int = mpi_sys::$real($($argument),*);
                $(if code == $crate::mpi::call::SUCCESS {
                    let $call = &_call;
                    $after;
                })?
                code
            }
        }
    )+};
}

/// What a trace says of one of MPI's functions, from its first call on.
pub(super) struct Function {
    name: &'static str,
    kind: MpiCall,
    has_been_called: AtomicBool,
}

impl Function {
    pub(super) const fn new(name: &'static str, kind: MpiCall) -> Self {
        Self { name, kind, has_been_called: AtomicBool::new(false) }
    }

    /// The call's probe has started the trace by now, if there is to be one.
    #[cold]
    fn define(&self) {
        if let Some(writer) = tracing::writer() {
            local::idly(|| writer.define_call(self.name, self.kind));
        }
        self.has_been_called.store(true, Relaxed);
    }
}

pub(super) struct Call {
    guard: Guard,
}

impl Call {
    #[inline(always)]
    pub(super) fn enter(site: &'static Site, function: &Function) -> Self {
        let call = Self { guard: crate::probe::enter(site) };
        if !function.has_been_called.load(Relaxed) && call.is_timed() {
            function.define();
        }
        call
    }

    /// Whether the call has a region. It has none during a pause, or under a filter that leaves it out.
    pub(super) fn is_timed(&self) -> bool {
        self.guard.is_recorded()
    }

    #[inline(always)]
    pub(super) fn add_bytes(&self, bytes: u64) {
        self.guard.add_bytes(bytes);
    }
}

/// # Safety
///
/// MPI has accepted the datatype, unless `count` is 0.
#[inline(always)]
pub(super) unsafe fn bytes(count: impl Into<i64>, datatype: MPI_Datatype) -> u64 {
    let (count, mut size): (i64, MPI_Count) = (count.into(), 0);
    if count > 0 {
        // SAFETY: the caller promises it.
        unsafe { mpi_sys::PMPI_Type_size_x(datatype, &raw mut size) };
    }
    count.saturating_mul(size as _).max(0) as u64
}

/// # Safety
///
/// MPI has filled in the status of a receive.
#[inline(always)]
pub(super) unsafe fn bytes_received(status: *const MPI_Status) -> u64 {
    let mut count: MPI_Count = 0;
    // SAFETY: the caller promises it.
    unsafe { mpi_sys::PMPI_Get_elements_x(status, mpi_sys::RSMPI_UINT8_T, &raw mut count) };
    count.max(0) as u64
}

pub(super) fn blank_status() -> MPI_Status {
    // SAFETY: a status is plain integers.
    unsafe { std::mem::zeroed() }
}

/// The status to hand to MPI: the program's own, or ours if the program has passed `MPI_STATUS_IGNORE`.
#[inline(always)]
pub(super) fn status_or(theirs: *mut MPI_Status, ours: *mut MPI_Status) -> *mut MPI_Status {
    // SAFETY: these are constants.
    let ignored = unsafe { [mpi_sys::RSMPI_STATUS_IGNORE, mpi_sys::RSMPI_STATUSES_IGNORE] };
    if ignored.contains(&theirs) { ours } else { theirs }
}
