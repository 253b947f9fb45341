//! The event that hpc-timer samples with. It is here because this crate has the bindings.

use super::refusal;
use crate::encoding::Encoding;
use perf_event_open_sys::bindings::{
    PERF_COUNT_SW_CPU_CLOCK, PERF_FLAG_FD_CLOEXEC, PERF_SAMPLE_IP, PERF_SAMPLE_TIME,
    perf_event_attr,
};
use std::os::fd::{FromRawFd, OwnedFd};

/// Opens an event that records the calling thread's address after each period on a processor, unless it is
/// then in the kernel, and the time of each of its context switches. The error is a reason to show the user.
pub fn open_sampling_event(period_ns: u64) -> Result<OwnedFd, String> {
    let event = Encoding::new(Encoding::SOFTWARE, PERF_COUNT_SW_CPU_CLOCK.into());
    let mut attributes = perf_event_attr {
        type_: event.kind,
        size: size_of::<perf_event_attr>() as u32,
        config: event.config[0],
        sample_type: (PERF_SAMPLE_IP | PERF_SAMPLE_TIME).into(),
        clockid: libc::CLOCK_MONOTONIC,
        ..perf_event_attr::default()
    };
    attributes.sample_period = period_ns;
    attributes.set_exclude_kernel(1);
    attributes.set_exclude_hv(1);
    attributes.set_use_clockid(1);
    attributes.set_context_switch(1);
    attributes.set_sample_id_all(1);
    // SAFETY: the attributes state their own size, and a descriptor that comes back is ours alone.
    unsafe {
        match perf_event_open_sys::perf_event_open(
            &raw mut attributes,
            0,
            -1,
            -1,
            PERF_FLAG_FD_CLOEXEC.into(),
        ) {
            ..0 => Err(refusal::explain(&event, &std::io::Error::last_os_error(), || true)),
            descriptor => Ok(OwnedFd::from_raw_fd(descriptor)),
        }
    }
}
