//! What each MPI call does to messages and collectives, in the order of each thread's calls.

use crate::execution::{Execution, NO_STEP, Step};
use anyhow::{Result, ensure};

const INDEX_BITS: u32 = 29;

/// Within one call, they happen in this order: first what the call begins, and then what it completes.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Verb {
    Send,
    Post,
    Arrive,
    CompleteSend,
    Receive,
    Probe,
    Leave,
}

/// One thing that a call does. The call, the verb and the index are packed so that they sort.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Action(u64);

impl Action {
    pub fn step(self) -> Step {
        (self.0 >> 32) as Step
    }

    pub fn verb(self) -> Verb {
        use Verb::*;
        [Send, Post, Arrive, CompleteSend, Receive, Probe, Leave, Leave]
            [(self.0 >> INDEX_BITS & 7) as usize]
    }

    /// The place of a message, or for `Arrive` and `Leave` a number for [`Script::part`].
    pub fn index(self) -> usize {
        (self.0 & ((1 << INDEX_BITS) - 1)) as usize
    }
}

pub struct Script {
    /// Those of all threads, in the order of their steps.
    pub actions: Vec<Action>,
    /// For each collective, how many parts those before it have.
    earlier_parts: Vec<usize>,
}

impl Script {
    pub fn new(run: &Execution) -> Result<Self> {
        let parts: usize = run.collectives.iter().map(|it| it.parts.len()).sum();
        ensure!(
            run.messages.len().max(parts) < 1 << INDEX_BITS,
            "the trace has more than the limit of 500,000,000 messages or collective calls"
        );
        let mut actions: Vec<Action> =
            Vec::with_capacity(4 * run.messages.len() + 2 * parts + run.probes.len());
        let mut add = |step: Step, verb: Verb, index: usize| {
            if step != NO_STEP {
                actions.push(Action(
                    u64::from(step) << 32 | (verb as u64) << INDEX_BITS | index as u64,
                ));
            }
        };
        for (at, message) in run.messages.iter().enumerate() {
            add(message.send, Verb::Send, at);
            add(message.post, Verb::Post, at);
            add(message.sent, Verb::CompleteSend, at);
            add(message.received, Verb::Receive, at);
        }
        run.probes.iter().for_each(|&(step, message)| add(step, Verb::Probe, message as usize));
        let (mut earlier_parts, mut count): (Vec<usize>, usize) = (Vec::new(), 0);
        for collective in &run.collectives {
            earlier_parts.push(count);
            for part in &collective.parts {
                add(part.start, Verb::Arrive, count);
                add(part.end, Verb::Leave, count);
                count += 1;
            }
        }
        actions.sort_unstable();
        Ok(Self { actions, earlier_parts })
    }

    /// The actions of each call.
    pub fn calls(&self) -> impl Iterator<Item = &[Action]> {
        self.actions.chunk_by(|a, b| a.step() == b.step())
    }

    /// The places of an action's collective, and of its part in that collective.
    pub fn part(&self, action: Action) -> (usize, usize) {
        let collective: usize = self.earlier_parts.partition_point(|&it| it <= action.index()) - 1;
        (collective, action.index() - self.earlier_parts[collective])
    }

    /// The place of the first action at this step or after it.
    pub fn first_from(&self, step: Step) -> usize {
        self.actions.partition_point(|action| action.step() < step)
    }
}
