#[cfg(std)]
use crate::settings::{Assignments, Settings};
#[cfg(std)]
use hpc_timer_data::{Error, Profile};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Context;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Named;

#[derive(Debug)]
pub(crate) struct Call;

impl Call {
    pub(crate) const NONE: Self = Self;

    #[inline(always)]
    pub(crate) fn declare(&self, _work: [Option<f64>; 2]) {}
}

#[inline(always)]
pub(crate) fn enter(_site: Named) -> Call {
    Call
}

#[inline(always)]
pub(crate) fn resume_call(_site: Named) -> Call {
    Call
}

#[inline(always)]
pub(crate) fn context() -> Context {
    Context
}

#[cfg(std)]
#[inline(always)]
pub(crate) fn count_allocation(_bytes: usize) {}

#[inline(always)]
pub(crate) fn reset() {}

#[inline(always)]
pub(crate) fn pause() {}

#[inline(always)]
pub(crate) fn resume() {}

#[inline(always)]
pub(crate) fn metadata(_key: &str, _value: &dyn core::fmt::Display) {}

#[inline(always)]
pub(crate) fn note(_text: &str) {}

#[inline(always)]
pub(crate) fn finish() {}

#[cfg(std)]
pub(crate) fn snapshot() -> Profile {
    Profile::default()
}

#[cfg(std)]
pub(crate) fn configure(assignments: &Assignments) -> Result<(), Error> {
    Settings::default().with(assignments, "".as_ref()).map(drop).map_err(Error::new)
}
