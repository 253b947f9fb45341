//! A private communicator, on which no call waits past a deadline.
//!
//! Invariant: it is used only between `MPI_Init` and `MPI_Finalize`, from inside one of them. When we
//! give up on a request, its buffer is never freed, since MPI may still read or write it.

use super::call::{SUCCESS, blank_status, bytes_received};
use hpc_timer_data::profile::reduction::Transport;
use mpi_sys::{MPI_Comm, MPI_Request, RSMPI_COMM_WORLD, RSMPI_ERRORS_RETURN, RSMPI_UINT8_T};
use std::ffi::c_int;
use std::time::{Duration, Instant};

const TAG: c_int = 0;

pub(super) struct Private {
    comm: MPI_Comm,
    place: [u32; 2],
    deadline: Instant,
    /// Once a wait has run out, a request may be pending for good.
    is_broken: bool,
}

/// This rank, and how many there are.
pub(super) fn place_in_world() -> [u32; 2] {
    let [mut rank, mut size]: [c_int; 2] = [0; 2];
    // SAFETY: by the invariant.
    unsafe {
        mpi_sys::PMPI_Comm_rank(RSMPI_COMM_WORLD, &raw mut rank);
        mpi_sys::PMPI_Comm_size(RSMPI_COMM_WORLD, &raw mut size);
    }
    [rank as u32, size as u32]
}

/// No error of ours may end the job, so `calls` run with handlers that only return errors. An error
/// that belongs to no communicator is raised on the world in MPI 3, and on `MPI_COMM_SELF` in MPI 4.
pub(super) fn returning_errors<T>(calls: impl FnOnce() -> T) -> T {
    // SAFETY: by the invariant.
    let swap = |comm: MPI_Comm| unsafe {
        let mut theirs = RSMPI_ERRORS_RETURN;
        mpi_sys::PMPI_Comm_get_errhandler(comm, &raw mut theirs);
        mpi_sys::PMPI_Comm_set_errhandler(comm, RSMPI_ERRORS_RETURN);
        (comm, theirs)
    };
    // SAFETY: these are constants.
    let earlier = unsafe { [RSMPI_COMM_WORLD, mpi_sys::RSMPI_COMM_SELF] }.map(swap);
    let result: T = calls();
    for (comm, mut theirs) in earlier {
        // SAFETY: by the invariant, and the handle is the one that MPI gave us.
        unsafe {
            mpi_sys::PMPI_Comm_set_errhandler(comm, theirs);
            mpi_sys::PMPI_Errhandler_free(&raw mut theirs);
        }
    }
    result
}

/// `attempt` gives an error code, and sets its flag when it is done.
fn poll(deadline: Instant, mut attempt: impl FnMut(*mut c_int) -> c_int) -> Option<()> {
    let (start, mut done) = (Instant::now(), 0);
    while attempt(&raw mut done) == SUCCESS {
        match Instant::now() {
            _ if done != 0 => return Some(()),
            now if now > deadline => break,
            // The rank that is waited for may need this core.
            now if now - start < Duration::from_millis(20) => std::thread::yield_now(),
            _ => std::thread::sleep(Duration::from_micros(200)),
        }
    }
    None
}

fn wait(deadline: Instant, start: impl FnOnce(*mut MPI_Request) -> c_int) -> Option<()> {
    // SAFETY: by the invariant.
    unsafe {
        let mut request: MPI_Request = mpi_sys::RSMPI_REQUEST_NULL;
        (start(&raw mut request) == SUCCESS).then_some(())?;
        poll(deadline, |done| {
            mpi_sys::PMPI_Test(&raw mut request, done, mpi_sys::RSMPI_STATUS_IGNORE)
        })
    }
}

impl Private {
    /// Makes the communicator, or gives `None` if some rank does not come within `timeout`. All later
    /// calls on it together get the same time again.
    pub(super) fn connect(timeout: Duration) -> Option<Self> {
        // SAFETY: by the invariant.
        unsafe {
            let comm: &mut MPI_Comm = Box::leak(Box::new(mpi_sys::RSMPI_COMM_NULL));
            // The new communicator inherits the handler that returns errors.
            let connected = returning_errors(|| {
                wait(Instant::now() + timeout, |it| {
                    mpi_sys::PMPI_Comm_idup(RSMPI_COMM_WORLD, comm, it)
                })
            });
            let deadline: Instant = Instant::now() + timeout;
            connected.map(|()| Self {
                comm: *comm,
                place: place_in_world(),
                deadline,
                is_broken: false,
            })
        }
    }

    fn transfer(
        &mut self,
        mut buffer: Vec<u8>,
        start: impl FnOnce(&mut [u8], c_int, *mut MPI_Request) -> c_int,
    ) -> Option<Vec<u8>> {
        let length: c_int = buffer.len().try_into().ok()?;
        if wait(self.deadline, |request| start(&mut buffer, length, request)).is_some() {
            return Some(buffer);
        }
        self.is_broken = true;
        buffer.leak();
        None
    }
}

impl Transport for Private {
    fn rank(&self) -> u32 {
        self.place[0]
    }

    fn size(&self) -> u32 {
        self.place[1]
    }

    fn wait_for_the_file(&mut self) {
        self.deadline += crate::os::FILE_TIMEOUT;
    }

    fn send(&mut self, to: u32, message: Vec<u8>) -> Option<()> {
        let comm: MPI_Comm = self.comm;
        // SAFETY: by the invariant.
        let start = |buffer: &mut [u8], length: c_int, request: *mut MPI_Request| unsafe {
            mpi_sys::PMPI_Isend(
                buffer.as_ptr().cast(),
                length,
                RSMPI_UINT8_T,
                to as c_int,
                TAG,
                comm,
                request,
            )
        };
        self.transfer(message, start).map(drop)
    }

    fn receive(&mut self, from: u32) -> Option<Vec<u8>> {
        let (comm, from, mut status) = (self.comm, from as c_int, blank_status());
        // SAFETY: by the invariant, and the probe fills in the status.
        unsafe {
            let arrived = poll(self.deadline, |found| {
                mpi_sys::PMPI_Iprobe(from, TAG, comm, found, &raw mut status)
            });
            self.is_broken |= arrived.is_none();
            arrived?;
            self.transfer(
                vec![0; bytes_received(&raw const status) as usize],
                |buffer, length, request| {
                    mpi_sys::PMPI_Irecv(
                        buffer.as_mut_ptr().cast(),
                        length,
                        RSMPI_UINT8_T,
                        from,
                        TAG,
                        comm,
                        request,
                    )
                },
            )
        }
    }
}

impl Drop for Private {
    fn drop(&mut self) {
        if !self.is_broken {
            // SAFETY: by the invariant.
            unsafe { mpi_sys::PMPI_Comm_free(&raw mut self.comm) };
        }
    }
}
