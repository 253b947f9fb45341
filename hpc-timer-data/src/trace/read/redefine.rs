//! Gives a trace's definitions back, for a copy of it in which the events have other times.

use super::file::Trace;
use crate::aggregate::{Launches, NodeState};
use crate::profile::data::Run;
use crate::trace::definitions::{self, Definitions};

impl Trace {
    /// The blocks of definitions of such a copy, which is a trace of `run`. They leave out what held
    /// only for the recorded times: the counters, the pauses, and what probes and launches took.
    pub fn definitions_for_copy(&self, run: Run) -> impl Iterator<Item = Definitions> {
        let symbols = crate::aggregate::Symbols {
            regions: self.symbols.regions.clone(),
            overflows: self.symbols.overflows.clone(),
            paths: self.symbols.paths.clone(),
            sources: self.symbols.sources.clone(),
        };
        let first = Definitions {
            run: Some(run),
            symbols: Some(symbols.into()),
            communicators: self.communicators.clone(),
            mpi_calls: self.mpi_calls.clone().into_iter().collect(),
            ..Definitions::default()
        };
        let threads = self.threads.iter().map(|thread| {
            let nodes = || thread.nodes.iter().flatten();
            let timeless = |state: &NodeState| NodeState {
                launches: Launches::default(),
                outlived_ticks: 0,
                ..state.clone()
            };
            let thread = definitions::Thread {
                number: thread.number,
                name: thread.name.clone(),
                nodes: nodes().map(|(position, _)| (*position).into()).collect(),
                states: (1..).zip(nodes().map(|(_, state)| timeless(state).into())).collect(),
                ..definitions::Thread::default()
            };
            Definitions { thread: Some(thread), ..Definitions::default() }
        });
        std::iter::once(first).chain(threads)
    }
}
