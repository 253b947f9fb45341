//! Waits and tests. In a trace, a non-blocking operation completes in the one that ends its request.

use super::call::{Call, blank_status, bytes_received, status_or};
use super::pending::{self, Handle, Pending};
use super::{messages, persistent};
use crate::session::{local, tracing};
use hpc_timer_data::trace::mpi::{MpiCall, MpiKind};
use mpi_sys::{MPI_Request, MPI_Status};
use std::ffi::c_int;

/// The traced operations among a call's requests. They are out of the table meanwhile, since another
/// thread may get the handle of one that ends. Those that do not end go back.
#[derive(Default)]
struct Watched {
    operations: Vec<Option<(Handle, Pending)>>,
    statuses: Vec<MPI_Status>,
}

impl Watched {
    /// # Safety
    ///
    /// There are so many requests, or the pointer is null.
    #[inline(always)]
    unsafe fn of(count: c_int, requests: *const MPI_Request) -> Self {
        if tracing::writer().is_none() || count <= 0 || requests.is_null() {
            return Self::default();
        }
        // SAFETY: the caller promises it.
        let handles = unsafe { std::slice::from_raw_parts(requests, count as usize) }.iter();
        local::idly(|| Self {
            statuses: vec![blank_status(); handles.len()],
            operations: handles
                .map(|&it| Handle::of_request(it))
                .map(|it| Some((it, pending::take(it)?)))
                .collect(),
        })
    }

    #[inline(always)]
    fn statuses(&mut self, theirs: *mut MPI_Status) -> *mut MPI_Status {
        if self.statuses.is_empty() {
            theirs
        } else {
            status_or(theirs, self.statuses.as_mut_ptr())
        }
    }

    /// # Safety
    ///
    /// `ended` gives the place of each request that has ended, in the order of the statuses.
    #[inline(always)]
    unsafe fn end(
        &mut self,
        call: &Call,
        statuses: *const MPI_Status,
        ended: impl Iterator<Item = c_int>,
    ) {
        for (at, request) in ended.take(self.operations.len()).enumerate() {
            // `MPI_UNDEFINED` is negative.
            let place: Option<usize> = usize::try_from(request).ok();
            if let Some((_, operation)) = place.and_then(|it| self.operations.get_mut(it)?.take()) {
                // SAFETY: the caller promises that this status is filled in.
                unsafe { complete(call, operation, statuses.add(at)) };
            }
        }
    }
}

/// # Safety
///
/// MPI has filled in the status for this operation.
unsafe fn complete(call: &Call, operation: Pending, status: *const MPI_Status) {
    let is_cancelled = || {
        let mut cancelled: c_int = 0;
        // SAFETY: the caller promises it.
        unsafe { mpi_sys::PMPI_Test_cancelled(status, &raw mut cancelled) };
        cancelled != 0
    };
    match operation {
        // A collective cannot be cancelled, and MPI leaves its status undefined.
        Pending::Collective { order, fields } => messages::collective_ended(call, order, fields),
        Pending::Send { order } => messages::request_ended(call, order, is_cancelled()),
        Pending::Receive(posted) if is_cancelled() => {
            messages::request_ended(call, posted.order, true)
        }
        // SAFETY: the caller promises it, and the receive has delivered a message.
        Pending::Receive(posted) => unsafe {
            messages::received(call, &posted, &*status, bytes_received(status), true)
        },
    }
}

impl Drop for Watched {
    #[inline(always)]
    fn drop(&mut self) {
        self.operations
            .drain(..)
            .flatten()
            .for_each(|(handle, operation)| pending::keep(handle, operation));
    }
}

/// `ended` gives the places of the requests that have ended, once the call has succeeded.
macro_rules! completions {
    ($($waiting:ident $name:ident = $real:ident($($argument:ident: $type:ty),*; $statuses:ident)
        of ($count:expr, $requests:ident) ended $ended:expr;)+) => {
        intercept! {$(
            $name [MpiCall::$waiting(MpiKind::Completion)] = $real($($argument: $type,)* $statuses: *mut MPI_Status)
            before { let mut watched = Watched::of($count, $requests); let $statuses = watched.statuses($statuses); }
            after |call| watched.end(call, $statuses, $ended);
        )+}
    };
}

completions! {
    blocking MPI_Wait = PMPI_Wait(request: *mut MPI_Request; status)
        of (1, request) ended 0..1;
    immediate MPI_Test = PMPI_Test(request: *mut MPI_Request, done: *mut c_int; status)
        of (1, request) ended 0..c_int::from(*done != 0);
    blocking MPI_Waitall = PMPI_Waitall(count: c_int, requests: *mut MPI_Request; statuses)
        of (count, requests) ended 0..count;
    immediate MPI_Testall = PMPI_Testall(count: c_int, requests: *mut MPI_Request, done: *mut c_int; statuses)
        of (count, requests) ended 0..count * c_int::from(*done != 0);
    blocking MPI_Waitany = PMPI_Waitany(count: c_int, requests: *mut MPI_Request, place: *mut c_int; status)
        of (count, requests) ended std::iter::once_with(|| *place);
    immediate MPI_Testany = PMPI_Testany(count: c_int, requests: *mut MPI_Request, place: *mut c_int, done: *mut c_int; status)
        of (count, requests) ended std::iter::once_with(|| *place);
    blocking MPI_Waitsome = PMPI_Waitsome(count: c_int, requests: *mut MPI_Request, done: *mut c_int, places: *mut c_int; statuses)
        of (count, requests) ended (0..*done).map(|at| *places.add(at as usize));
    immediate MPI_Testsome = PMPI_Testsome(count: c_int, requests: *mut MPI_Request, done: *mut c_int, places: *mut c_int; statuses)
        of (count, requests) ended (0..*done).map(|at| *places.add(at as usize));
}

intercept! {
    // A program may wait by polling with this call. It leaves the request for a wait or a test to end.
    MPI_Request_get_status [MpiCall::immediate(MpiKind::Completion)] = PMPI_Request_get_status(request: MPI_Request, done: *mut c_int, status: *mut MPI_Status);

    MPI_Request_free [MpiCall::immediate(MpiKind::Other)] = PMPI_Request_free(request: *mut MPI_Request)
    before {
        persistent::forget(request.as_ref());
        let freed = request.as_ref().and_then(|it| pending::take(Handle::of_request(*it)));
    }
    // Nothing more can be learnt of a freed send, so the trace ends it here.
    after |call| if let Some(Pending::Send { order }) = freed { messages::request_ended(call, order, false) };
}
