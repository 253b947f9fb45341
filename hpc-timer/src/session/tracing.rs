//! The one trace writer of this process, if the run is traced.

use crate::os::PerProcess;
use crate::record::SharedState;
use crate::snapshot::Taken;
use crate::trace::Writer;
use hpc_timer_data::profile::data::Data;
use std::sync::atomic::Ordering::Relaxed;

pub(super) static WRITER: PerProcess<Writer> = PerProcess::new();

#[inline(always)]
pub(crate) fn writer() -> Option<&'static Writer> {
    WRITER.get()
}

/// What writing buffers has cost the threads.
pub(super) fn waited_ns() -> u128 {
    writer().map_or(0, |it| it.waited_ns.load(Relaxed).into())
}

pub(super) fn reset() {
    writer().inspect(|it| it.waited_ns.store(0, Relaxed));
}

/// Writes the trace up to the instant at which `data` was taken. If events were lost, `data` gets a note.
pub(super) fn complete(
    shared: &'static SharedState,
    data: &mut Data,
    Taken { instant, rate }: Taken,
    is_last: bool,
) {
    if let Some(writer) = writer() {
        let notes = writer.complete(shared, (data.run.clone(), instant, rate), is_last);
        data.notes.splice(..0, notes);
    }
}
