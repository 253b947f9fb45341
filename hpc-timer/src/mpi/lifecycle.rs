//! The start and the end of MPI. These calls are not timed as regions: a probe fixes the settings, and
//! a program may want to apply its `Config` after `MPI_Init`.

use super::agreement::all_ranks_align;
use super::call::SUCCESS;
use super::clocks::measure_offset;
use super::link::{Private, place_in_world};
use crate::os::neighbours::Request;
use crate::session::{ClockOffset, job, local};
use crate::trace::mpi_span;
use mpi_sys::MPI_Comm;
use std::ffi::{c_char, c_int};

#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Init(count: *mut c_int, arguments: *mut *mut *mut c_char) -> c_int {
    // SAFETY: the caller has promised what MPI needs.
    begin(unsafe { mpi_sys::PMPI_Init(count, arguments) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Init_thread(
    count: *mut c_int,
    arguments: *mut *mut *mut c_char,
    required: c_int,
    provided: *mut c_int,
) -> c_int {
    // SAFETY: the caller has promised what MPI needs.
    begin(unsafe { mpi_sys::PMPI_Init_thread(count, arguments, required, provided) })
}

fn begin(code: c_int) -> c_int {
    if code == SUCCESS {
        local::idly(|| {
            let [rank, size] = place_in_world();
            let link: Option<Private> = job::join(rank, size).and_then(|timeout| {
                all_ranks_align([rank, size], timeout).map_err(job::note_unaligned).ok()?;
                Private::connect(timeout)
            });
            job::begin(link.and_then(|mut link| measure_offset(&mut link)));
            mpi_span::begin();
        });
    }
    code
}

#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Finalize() -> c_int {
    local::idly(mpi_span::end);
    // The `mpi` crate finalizes as a panic unwinds, and that may never return: the others still wait
    // for this rank's messages.
    if std::thread::panicking() {
        job::die("a panic", Request::Save);
    } else if let Some(timeout) = job::end() {
        let mut link: Option<Private> = local::idly(|| Private::connect(timeout));
        let offset: Option<ClockOffset> =
            local::idly(|| link.as_mut().and_then(measure_offset).inspect(|&it| job::align(it)));
        if !link.is_some_and(|mut link| job::finish_together(&mut link, offset)) {
            job::note_unreduced(timeout);
        }
    }
    // SAFETY: the caller has promised what MPI needs.
    unsafe { mpi_sys::PMPI_Finalize() }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Abort(comm: MPI_Comm, code: c_int) -> c_int {
    job::die("MPI_Abort", Request::Finish);
    // SAFETY: the caller has promised what MPI needs.
    unsafe { mpi_sys::PMPI_Abort(comm, code) }
}
