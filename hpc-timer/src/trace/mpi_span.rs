//! When `MPI_Init` ended and `MPI_Finalize` began. The trace itself may begin later, at the first probe.

#![cfg_attr(not(feature = "mpi"), allow(dead_code))]

use crate::os::PerProcess;
use std::time::Instant;

static BEGAN: PerProcess<Instant> = PerProcess::new();
static ENDED: PerProcess<Instant> = PerProcess::new();

pub(crate) fn begin() {
    BEGAN.get_or_init(|_| Instant::now());
}

pub(crate) fn end() {
    ENDED.get_or_init(|_| Instant::now());
}

pub(super) fn instants() -> [Option<Instant>; 2] {
    [&BEGAN, &ENDED].map(|instant| instant.get().copied())
}
