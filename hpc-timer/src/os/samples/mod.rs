//! Has the kernel note where a thread is, at even steps of its processor time.
//!
//! A perf event writes those samples into a ring, and needs no signal. Where that is refused, a timer's
//! signal handler writes them into a ring of the same layout, so one reader serves both.

#[cfg(target_os = "linux")]
mod perf;
mod record;
#[cfg(target_os = "linux")]
mod ring;
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod source;
#[cfg(target_os = "linux")]
mod timer;

pub(crate) use record::Record;
pub(crate) use source::{Source, has_lost_its_signal, now_ns};
