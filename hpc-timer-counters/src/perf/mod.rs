//! Linux perf events of the calling thread.
//!
//! Invariant: a group's descriptors and pages are used only in the process that opened them. A
//! forked child has no such pages, and may have reused the descriptors' numbers.

#![allow(unsafe_code)]

mod layout;
mod libpfm;
#[cfg(target_arch = "x86_64")]
mod rdpmc;
mod refusal;
mod sampling;

pub(super) use layout::{FIRST_VALUE, SCHEDULE};
pub(super) use libpfm::vendor_event;
pub use sampling::open_sampling_event;

use super::encoding::Encoding;
use perf_event_open_sys::bindings::{
    PERF_FLAG_FD_CLOEXEC, PERF_FORMAT_GROUP, PERF_FORMAT_TOTAL_TIME_ENABLED,
    PERF_FORMAT_TOTAL_TIME_RUNNING, perf_event_attr,
};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Counters may take one in this many of the process's file descriptors. The rest are left to the
/// program.
const SHARE_OF_DESCRIPTORS: usize = 4;

static DESCRIPTORS: AtomicUsize = AtomicUsize::new(0);
/// This rises in each forked child. Comparing process ids instead would cost a system call at each read.
static FORKS: AtomicUsize = AtomicUsize::new(0);

/// Perf events that the kernel schedules together, and that are read in one go.
pub(super) struct Group {
    /// The leader comes first.
    events: Vec<OwnedFd>,
    /// How many descriptors were set aside for it.
    reserved: usize,
    /// What `FORKS` was when it was opened. A child must leave its parent's events alone.
    forks: usize,
    #[cfg(target_arch = "x86_64")]
    pages: Option<rdpmc::Pages>,
}

impl Group {
    /// Opens and starts the events on the calling thread. The error is a reason to show the user.
    pub(super) fn open(events: &[Encoding]) -> Result<Self, String> {
        watch_for_forks();
        let mut group = Self {
            events: Vec::with_capacity(events.len()),
            reserved: reserve(events.len())?,
            forks: FORKS.load(Relaxed),
            #[cfg(target_arch = "x86_64")]
            pages: None,
        };
        for event in events {
            let opened = open(event, group.events.first());
            group.events.push(opened.map_err(|error| refusal::explain(event, &error, has_pmu))?);
        }
        // The group is enabled only once it is complete, because an event that joins a running
        // group reads 0.
        // SAFETY: the descriptor is a perf event's, and this request takes a number.
        if unsafe { perf_event_open_sys::ioctls::ENABLE(group.events[0].as_raw_fd(), 0) } != 0 {
            return Err(format!("it cannot be enabled: {}", io::Error::last_os_error()));
        }
        #[cfg(target_arch = "x86_64")]
        if events.iter().all(|event| event.kind != Encoding::SOFTWARE) {
            group.pages = rdpmc::Pages::map(&group.events);
        }
        Ok(group)
    }

    /// Whether the group really gets onto the PMU. The kernel accepts a group that needs every
    /// hardware counter even while its watchdog holds one, and then never runs it.
    pub(super) fn gets_scheduled(&self) -> bool {
        let mut values: Vec<u64> = vec![0; FIRST_VALUE + self.events.len()];
        (0..10).any(|_| self.read(&mut values).is_some() && values[SCHEDULE[1]] > 0)
    }

    #[inline(always)]
    pub(super) fn read(&self, values: &mut [u64]) -> Option<()> {
        if FORKS.load(Relaxed) != self.forks {
            return Some(());
        }
        #[cfg(target_arch = "x86_64")]
        if self.pages.as_ref().is_some_and(|pages| pages.read(values).is_some()) {
            return Some(());
        }
        let (leader, bytes) = (self.events.first()?.as_raw_fd(), size_of_val(values));
        // SAFETY: the pointer and the length are those of a slice of plain numbers.
        let read = unsafe { libc::read(leader, values.as_mut_ptr().cast(), bytes) };
        (usize::try_from(read) == Ok(bytes) && values.first() == Some(&(self.events.len() as u64)))
            .then_some(())
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        DESCRIPTORS.fetch_sub(self.reserved, Relaxed);
        if FORKS.load(Relaxed) != self.forks {
            std::mem::forget(std::mem::take(&mut self.events));
            #[cfg(target_arch = "x86_64")]
            std::mem::forget(self.pages.take());
        }
        self.events.drain(..).filter(|it| !is_perf_event(it)).for_each(std::mem::forget);
    }
}

/// False if the program has closed the descriptor, and may have given its number to a file.
fn is_perf_event(descriptor: &OwnedFd) -> bool {
    let mut id: u64 = 0;
    // SAFETY: a perf event fills in `id`, and anything else refuses the request.
    unsafe { perf_event_open_sys::ioctls::ID(descriptor.as_raw_fd(), &raw mut id) == 0 }
}

/// Moves a descriptor to a high number. If the program closes all descriptors, its next files take
/// the lowest numbers, and a read of our old number would otherwise consume its input.
fn out_of_the_way(descriptor: OwnedFd) -> OwnedFd {
    // A higher number would enlarge the kernel's table.
    let lowest = (open_file_limit().min(1024) / 2) as libc::c_int;
    // SAFETY: the request takes a number, and a descriptor that comes back is ours alone.
    unsafe {
        match libc::fcntl(descriptor.as_raw_fd(), libc::F_DUPFD_CLOEXEC, lowest) {
            ..0 => descriptor,
            moved => OwnedFd::from_raw_fd(moved),
        }
    }
}

fn open(event: &Encoding, leader: Option<&OwnedFd>) -> io::Result<OwnedFd> {
    let mut attributes = perf_event_attr {
        type_: event.kind,
        size: size_of::<perf_event_attr>() as u32,
        config: event.config[0],
        read_format: u64::from(
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        ),
        ..perf_event_attr::default()
    };
    (attributes.config1, attributes.config2) = (event.config[1], event.config[2]);
    attributes.set_disabled(leader.is_none().into());
    attributes.set_exclude_user((!event.user).into());
    attributes.set_exclude_kernel((!event.kernel).into());
    attributes.set_exclude_hv(1);
    let (leader, flags) = (leader.map_or(-1, AsRawFd::as_raw_fd), PERF_FLAG_FD_CLOEXEC.into());
    // SAFETY: the attributes state their own size, and a descriptor that comes back is ours alone.
    unsafe {
        match perf_event_open_sys::perf_event_open(&raw mut attributes, 0, -1, leader, flags) {
            ..0 => Err(io::Error::last_os_error()),
            descriptor => Ok(out_of_the_way(OwnedFd::from_raw_fd(descriptor))),
        }
    }
}

fn has_pmu() -> bool {
    open(&Encoding::new(Encoding::HARDWARE, 0), None).is_ok()
}

fn open_file_limit() -> usize {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the call fills in `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &raw mut limit) };
    usize::try_from(limit.rlim_cur).unwrap_or(usize::MAX)
}

fn reserve(descriptors: usize) -> Result<usize, String> {
    let limit: usize = open_file_limit();
    let ours: usize = limit / SHARE_OF_DESCRIPTORS;
    let take = |open: usize| Some(open + descriptors).filter(|&then| then <= ours);
    DESCRIPTORS.fetch_update(Relaxed, Relaxed, take).map(|_| descriptors).map_err(|_| {
        format!("counters may have only {ours} of the {limit} open files; raise `ulimit -n`")
    })
}

fn watch_for_forks() {
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Relaxed);
    }
    static WATCH: std::sync::Once = std::sync::Once::new();
    // SAFETY: the handler only stores to an atomic.
    WATCH.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
}
