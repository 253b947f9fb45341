//! Starting the trace, and making it whole.

use super::{REGISTRY, Session};
use crate::clock::Clock;
use crate::config::{self, Settings};
use crate::os;
use crate::snapshot::Taken;
use crate::trace::{Anchor, Header, Writer};
use hpc_timer_counters::Plan;
use hpc_timer_data::aggregate::Costs;
use hpc_timer_data::profile::data::Data;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{SystemTime, UNIX_EPOCH};

/// It fits a core's own cache, and takes about 170,000 regions.
const BUFFER_BYTES: u64 = 1_000_000;
const LIMIT_BYTES: u64 = 10_000_000_000;
/// However many ranks share the limit, each has room for its definitions and some events.
const LEAST_BYTES: u64 = 32_000;

static WRITER: OnceLock<Writer> = OnceLock::new();

#[inline(always)]
pub(crate) fn writer() -> Option<&'static Writer> {
    WRITER.get()
}

/// What filling and writing buffers has cost the threads.
pub(super) fn waited_ns() -> u128 {
    writer().map_or(0, |it| it.waited_ns.load(Relaxed).into())
}

pub(super) fn reset() {
    writer().inspect(|it| it.waited_ns.store(0, Relaxed));
}

impl Session {
    /// If there is nowhere to write, the run goes on with a warning and a note.
    pub(super) fn start_trace(
        &mut self,
        settings: &Settings,
        clock: Clock,
        costs: &Costs,
        counters: Option<&Plan>,
    ) {
        let Some(pattern) = &settings.trace else { return };
        let folder: PathBuf = config::expand_placeholders(pattern, &self.run);
        let ranks: u64 = self.run.job_size.unwrap_or(1).into();
        let limit: u64 = (settings.trace_limit.unwrap_or(LIMIT_BYTES) / ranks).max(LEAST_BYTES);
        let sizes: [u64; 2] = [settings.trace_buffer.unwrap_or(BUFFER_BYTES), limit];
        let (run, costs) = (self.run.clone(), costs.clone());
        let counters = counters.map_or_else(Vec::new, |plan| plan.counters.clone());
        let anchor: Anchor = self.first_anchor(clock);
        let stuck: String = format!("gave up on tracing into {}", folder.display());
        let create =
            move || Writer::create(&folder, sizes, clock, Header { run, costs, counters, anchor });
        match os::within(os::FILE_TIMEOUT, create).unwrap_or(Err(stuck)) {
            Ok(writer) => _ = WRITER.set(writer),
            Err(warning) => {
                self.notes.push(warning.clone());
                self.warnings.push(warning);
            }
        }
    }

    fn first_anchor(&self, clock: Clock) -> Anchor {
        #[cfg(feature = "mpi")]
        if let Some(offset) = self.job.first_offset {
            return offset.anchor(clock);
        }
        let (tick, instant) = clock.paired_reading();
        let job_ns =
            SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
        Anchor { tick, instant, job_ns, is_measured: false }
    }
}

/// Up to the instant at which `data` was taken, which gets a note if events were lost.
pub(super) fn complete(data: &mut Data, Taken { instant, rate }: Taken, is_last: bool) {
    if let Some((writer, registry)) = writer().zip(REGISTRY.get()) {
        let notes = writer.complete(registry.recording, (data.run.clone(), instant, rate), is_last);
        data.notes.splice(..0, notes);
    }
}
