//! Stands in for `perf` where there are no perf events.

use super::encoding::Encoding;

pub(super) const SCHEDULE: [usize; 2] = [0, 1];
pub(super) const FIRST_VALUE: usize = 2;

pub(super) enum Group {}

impl Group {
    pub(super) fn open(_events: &[Encoding]) -> Result<Self, String> {
        Err("perf events are not available on this system".to_owned())
    }

    pub(super) fn gets_scheduled(&self) -> bool {
        match *self {}
    }

    pub(super) fn read(&self, _values: &mut [u64]) -> Option<()> {
        match *self {}
    }
}

pub(super) fn vendor_event(_name: &str) -> Result<Encoding, String> {
    Err("vendors' names need Linux".to_owned())
}

#[cfg(target_os = "linux")]
#[doc(hidden)]
pub fn open_sampling_event(_period_ns: u64) -> Result<std::os::fd::OwnedFd, String> {
    Err("this processor has no bindings for them".to_owned())
}
