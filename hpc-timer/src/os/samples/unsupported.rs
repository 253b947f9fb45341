//! Stands in for `source` on systems other than Linux.

use super::record::Record;

pub(crate) enum Source {}

impl Source {
    pub(crate) fn perf(_period_ns: u64) -> Result<Self, String> {
        Err("they need Linux".to_owned())
    }

    pub(crate) fn timer(_period_ns: u64) -> Result<Self, String> {
        Err("so does a timer".to_owned())
    }

    pub(crate) fn is_timer(&self) -> bool {
        match *self {}
    }

    pub(crate) fn stop_timer(&self) {
        match *self {}
    }

    pub(crate) fn head(&self) -> u64 {
        match *self {}
    }

    pub(crate) fn tail(&self) -> u64 {
        match *self {}
    }

    pub(crate) fn capacity(&self) -> u64 {
        match *self {}
    }

    pub(crate) fn read(&self, _end: u64, _take: impl FnMut(Record)) {
        match *self {}
    }
}

pub(crate) fn has_lost_its_signal() -> bool {
    false
}

pub(crate) fn now_ns() -> u64 {
    0
}
