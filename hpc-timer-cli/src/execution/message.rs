//! One point-to-point message, with both of its ends.

use super::steps::{NO_STEP, Step};
use hpc_timer_data::trace::mpi::SendMode;

/// A message, as the four calls that it passes through. A blocking call is two of them.
#[derive(Clone, Copy)]
pub struct Message {
    pub send: Step,
    /// The call that completed the send. `NO_STEP` if none did, or if the trace does not tell.
    pub sent: Step,
    /// The call that posted the receive. `NO_STEP` if the trace does not tell.
    pub post: Step,
    pub received: Step,
    /// The bytes, above two bits for the mode.
    size_and_mode: u64,
}

impl Message {
    /// A message of which neither end has been read yet.
    pub(super) const BLANK: Self =
        Self { send: NO_STEP, sent: NO_STEP, post: NO_STEP, received: NO_STEP, size_and_mode: 0 };

    pub(super) fn set_size_and_mode(&mut self, bytes: u64, mode: SendMode) {
        self.size_and_mode = bytes.min(u64::MAX >> 2) << 2 | mode as u64;
    }

    pub fn bytes(&self) -> u64 {
        self.size_and_mode >> 2
    }

    pub fn mode(&self) -> SendMode {
        match self.size_and_mode & 3 {
            0 => SendMode::Standard,
            1 => SendMode::Buffered,
            _ => SendMode::Synchronous,
        }
    }
}
