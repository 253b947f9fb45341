//! Finds out whether every rank has `HPC_TIMER_MPI=align`, without a message between the ranks.
//!
//! Only some ranks may have the setting, or the timer at all. A message or a collective that the others
//! do not expect would match one of the program's own, and hang or corrupt it. MPI's name service goes
//! through the launcher instead. Each rank publishes a name, and rank 0 publishes whether it found all.
//!
//! Invariant: it is used only inside `MPI_Init`, after the library has been initialised.

use super::call::SUCCESS;
use super::link::returning_errors;
use std::ffi::{CStr, CString, c_char};
use std::time::{Duration, Instant};

const YES: &CStr = c"yes";
const NO: &CStr = c"no";
/// More than `MPI_MAX_PORT_NAME` is in any library.
const LONGEST_VALUE: usize = 4096;

/// The error says why the clocks are not measured now. It is the same on every rank that asks.
pub(super) fn all_ranks_align([rank, size]: [u32; 2], timeout: Duration) -> Result<(), String> {
    let deadline: Instant = Instant::now() + timeout;
    let refusal =
        || format!("not every rank had HPC_TIMER_MPI=align within {timeout:?} of MPI_Init");
    returning_errors(|| {
        publish(rank, YES).ok_or("the launcher has no name service")?;
        let is_agreed: bool = if rank == 0 {
            let are_all_here: bool = (1..size).all(|other| wait_for(other, deadline).is_some());
            // The others wait twice as long, so a verdict that is in time reaches all of them.
            let verdict: bool = are_all_here && Instant::now() < deadline;
            publish("verdict", if verdict { YES } else { NO }).is_some() && verdict
        } else {
            wait_for("verdict", deadline + timeout) == Some(true)
        };
        is_agreed.then_some(()).ok_or_else(refusal)
    })
}

fn service(key: impl std::fmt::Display) -> CString {
    CString::new(format!("hpc-timer-align-{key}")).unwrap_or_default()
}

/// The launcher forgets the name when the job ends.
fn publish(key: impl std::fmt::Display, value: &CStr) -> Option<()> {
    // SAFETY: by the invariant, and both are C strings that outlive the call.
    let code = unsafe {
        mpi_sys::PMPI_Publish_name(service(key).as_ptr(), mpi_sys::RSMPI_INFO_NULL, value.as_ptr())
    };
    (code == SUCCESS).then_some(())
}

/// Whether the name's value is yes. `None` if it is not published by the deadline.
fn wait_for(key: impl std::fmt::Display, deadline: Instant) -> Option<bool> {
    let (name, mut value) = (service(key), [0_u8; LONGEST_VALUE]);
    // The pause grows, so that thousands of waiting ranks do not swamp their launcher.
    let mut pause = Duration::from_millis(1);
    loop {
        let room: *mut c_char = value.as_mut_ptr().cast();
        // SAFETY: by the invariant. The name is a C string, and there is room for any value.
        if unsafe { mpi_sys::PMPI_Lookup_name(name.as_ptr(), mpi_sys::RSMPI_INFO_NULL, room) }
            == SUCCESS
        {
            return Some(CStr::from_bytes_until_nul(&value) == Ok(YES));
        }
        std::thread::sleep(pause.min(deadline.checked_duration_since(Instant::now())?));
        pause = (2 * pause).min(Duration::from_millis(250));
    }
}
