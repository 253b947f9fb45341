//! Processor time, as every system gives it.

use std::time::Duration;

/// The processor time of all threads.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    pub(crate) user: Duration,
    pub(crate) system: Duration,
}
