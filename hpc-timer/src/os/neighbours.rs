//! Lets a rank that is dying ask the other ranks on its node to save their profiles.
//!
//! Launchers kill the remaining ranks within milliseconds of the first one's death, and MPICH's does
//! so with SIGKILL. The other ranks may be asleep or computing, where no MPI message reaches them. So
//! each rank has a listener thread, which a neighbour finds by its name and wakes with a signal to
//! that thread alone. The listener blocks all signals, so none of this can reach the program. It
//! answers by ending.

#![allow(unsafe_code)]

use super::processes::{self, ThreadId};
use super::signal_mask::set_of;
use super::signals;
use super::threads::{self, THREAD_PREFIX};
use std::ffi::c_int;
use std::time::{Duration, Instant};

const LISTENER: &str = "rank";
/// Two real-time signals, far from those at either end of the range that libraries take.
const SAVE: c_int = 57;
const FINISH: c_int = 58;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Request {
    /// The job will probably be killed, but its other ranks may be able to run on.
    Save,
    /// The job is about to be aborted.
    Finish,
}

/// Starts the listener. `respond` gives whether there may be more to save later.
pub(crate) fn listen(respond: fn(Request) -> bool) -> bool {
    threads::spawn(LISTENER, move || {
        let mut signal: c_int = 0;
        // SAFETY: the call reads a valid set, and fills in `signal`.
        let has_failed = unsafe { libc::sigwait(&set_of(&[SAVE, FINISH]), &raw mut signal) };
        if has_failed == 0
            && respond(if signal == FINISH { Request::Finish } else { Request::Save })
        {
            listen(respond);
        }
    })
}

/// The other ranks on this node, while they save.
pub(crate) struct Neighbours {
    /// How many there are, with those that have finished already.
    pub(crate) count: usize,
    listeners: Vec<ThreadId>,
    programs_threads: Vec<ThreadId>,
}

impl Neighbours {
    /// `rank_variable` is the launcher's word to this process, such as `PMI_RANK=3`.
    pub(crate) fn ask(request: Request, rank_variable: &str) -> Self {
        let own: u32 = std::process::id();
        let is_ours = |(_, name): &(ThreadId, String)| name.starts_with(THREAD_PREFIX);
        let programs_threads = processes::threads_of(own).filter(|it| !is_ours(it)).map(|it| it.0);
        let mut neighbours =
            Self { count: 0, listeners: Vec::new(), programs_threads: programs_threads.collect() };
        // A script between the launcher and the program has the rank's variable too.
        let is_launcher = |&process: &u32| {
            !processes::environment_of(process).iter().any(|it| it == rank_variable)
        };
        let Some(launcher) = ancestors(own).find(is_launcher) else { return neighbours };
        let is_neighbour = |&it: &u32| it != own && ancestors(it).any(|above| above == launcher);
        for process in processes::ids_in("/proc").filter(is_neighbour) {
            let threads: Vec<_> = processes::threads_of(process).filter(is_ours).collect();
            neighbours.count += usize::from(!threads.is_empty());
            let listeners = threads.into_iter().filter(|(_, name)| name.ends_with(LISTENER));
            neighbours.listeners.extend(listeners.map(|(thread, _)| thread));
        }
        let signal: c_int = if request == Request::Finish { FINISH } else { SAVE };
        neighbours.listeners.retain(|&listener| processes::signal_thread(listener, signal));
        neighbours
    }

    /// Returns once all have answered, but no sooner than `earliest` and no later than `latest`. If a
    /// signal is killing this process, its other threads are stopped first, since without us they
    /// would be dead by now.
    pub(crate) fn wait(self, earliest: Instant, latest: Instant) {
        signals::hold_threads(&self.programs_threads);
        let is_saving = || self.listeners.iter().any(|&it| processes::signal_thread(it, 0));
        while Instant::now() < if is_saving() { latest } else { earliest } {
            std::thread::sleep(Duration::from_millis(5));
        }
        // Freeing could wait for a lock that one of the stopped threads holds.
        std::mem::forget(self);
    }
}

/// The parent, its parent and so on. In a container, the launcher may be the first process.
fn ancestors(process: u32) -> impl Iterator<Item = u32> {
    const DEEPEST: usize = 64;
    let parent = |&process: &u32| Some(processes::status(process)?.parent).filter(|&it| it > 0);
    std::iter::successors(parent(&process), parent).take(DEEPEST)
}
