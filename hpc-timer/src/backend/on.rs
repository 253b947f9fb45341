use crate::record::{CallId, Parent, Site};
use crate::session::local;
pub(crate) use crate::session::{
    configure, finish, local::context, metadata, note, pause, reset, resume, snapshot,
};

pub(crate) type Context = Option<Parent>;
pub(crate) type Named = &'static Site;

#[inline(always)]
pub(crate) fn enter(site: Named) -> Call {
    Call(local::enter(site))
}

pub(crate) fn resume_call(site: Named) -> Call {
    if site.gate.is_muted() { Call::NONE } else { enter(local::idly(|| site.resumption())) }
}

#[inline(always)]
pub(crate) fn count_allocation(bytes: usize) {
    hpc_timer_counters::allocations::count(bytes, local::is_recording());
}

#[derive(Debug)]
pub(crate) struct Call(pub(crate) CallId);

impl Call {
    pub(crate) const NONE: Self = Self(CallId::NONE);

    #[inline(always)]
    pub(crate) fn declare(&self, work: [Option<f64>; 2]) {
        if self.0 != CallId::NONE {
            local::declare(self.0, work);
        }
    }
}

impl Drop for Call {
    #[inline(always)]
    fn drop(&mut self) {
        local::exit(self.0);
    }
}
