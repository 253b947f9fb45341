//! Replays the threads that call MPI. Each runs until it needs something that has not happened yet, and
//! goes on when another thread or the network has done that. Times are nanoseconds.
//!
//! The model is that of Dimemas. A send or a receive first spends the latency on its processor, and the
//! message then takes its bytes over the bandwidth. A large one begins only once its receive is posted.

use super::contention::Contention;
use super::machine::{Connection, Machine};
use super::meetings::Meetings;
use super::script::{Action, Script, Verb};
use crate::execution::{Execution, FINALIZE, Message, NO_STEP, Step, Thread};
use crate::output;
use anyhow::{Result, bail};
use hpc_timer_data::trace::mpi::SendMode;
use indicatif::ProgressBar;
use std::collections::BTreeSet;

/// Two polls that are closer than this are one loop, which does nothing but wait.
const LONGEST_SPIN_NS: u64 = 2000;

/// What to keep of a replay, besides its length.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Totals,
    Steps,
}

pub struct Prediction {
    pub length: f64,
    /// The self time of each call path, summed over the ranks' lead threads.
    pub by_path: Vec<f64>,
    /// The part of that in MPI calls which the model does not cover, and which keep their lengths.
    pub kept_by_path: Vec<f64>,
    /// For `Detail::Steps`, the new start of each step, on the lead threads and all that call MPI.
    pub begins: Vec<u64>,
    /// The threads that were replayed, in rising order.
    pub threads: Vec<usize>,
}

/// How far a message has come.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Nothing,
    Posted,
    Sent,
    Travelling,
    Arrived,
}

#[derive(Clone, Copy, Default)]
struct Actor {
    is_lead: bool,
    /// The step that it is at, and the one at which it ends.
    step: Step,
    last_step: Step,
    /// Its next action, as a place in the script.
    action: usize,
    clock: f64,
    /// When the call that it waits in began, if it is in one.
    call_begin: Option<f64>,
    is_blocked: bool,
}

struct Simulator<'a> {
    run: &'a Execution,
    script: &'a Script,
    machine: &'a Machine,
    /// One for each thread. Those that are not replayed never run.
    actors: Vec<Actor>,
    runnable: Vec<usize>,
    /// Each message's stage, and when it reached that.
    stages: Vec<Stage>,
    times: Vec<f64>,
    /// The probes of the few messages that are found by one thread and received by another.
    foreign_probes: BTreeSet<(u32, Step)>,
    /// Each thread's node.
    nodes: Vec<u32>,
    contention: Option<Contention>,
    meetings: Meetings<'a>,
    prediction: Prediction,
    progress: ProgressBar,
}

pub fn simulate(
    run: &Execution,
    script: &Script,
    machine: &Machine,
    detail: Detail,
) -> Result<Prediction> {
    let actor = |(at, thread): (usize, &Thread)| Actor {
        is_lead: run.processes[run.process_of(at)].threads.start == at,
        step: thread.steps.start,
        // A lead thread ends at `MPI_Finalize`, and any other where it is idle for good.
        last_step: thread.steps.end - 2,
        action: script.first_from(thread.steps.start),
        ..Actor::default()
    };
    let actors: Vec<Actor> = run.threads.iter().enumerate().map(actor).collect();
    let calls_mpi =
        |it: &Actor| script.actions.get(it.action).is_some_and(|next| next.step() < it.last_step);
    let threads: Vec<usize> =
        (0..actors.len()).filter(|&it| actors[it].is_lead || calls_mpi(&actors[it])).collect();
    let steps: usize = if detail == Detail::Steps { run.steps.next() as usize } else { 0 };
    let by_path: Vec<f64> = vec![0.0; run.paths.count()];
    let is_foreign = |&&(probe, message): &&(Step, u32)| {
        run.thread_of(probe) != run.thread_of(run.messages[message as usize].received)
    };
    let mut simulator = Simulator {
        run,
        script,
        machine,
        actors,
        runnable: threads.clone(),
        stages: vec![Stage::Nothing; run.messages.len()],
        times: vec![0.0; run.messages.len()],
        foreign_probes: run.probes.iter().filter(is_foreign).map(|it| (it.1, it.0)).collect(),
        nodes: (0..run.threads.len()).map(|it| machine.nodes[run.process_of(it)]).collect(),
        contention: Contention::new(machine),
        meetings: Meetings::new(run, machine),
        prediction: Prediction {
            length: 0.0,
            kept_by_path: by_path.clone(),
            by_path,
            begins: vec![0; steps],
            threads,
        },
        progress: output::progress("replaying", script.actions.len() as u64),
    };
    simulator.run_all();
    simulator.finish()
}

impl Simulator<'_> {
    fn run_all(&mut self) {
        let mut unreported: usize = 0;
        loop {
            while let Some(thread) = self.runnable.pop() {
                let mut actor: Actor = self.actors[thread];
                self.advance(thread, &mut actor);
                unreported +=
                    actor.action - std::mem::replace(&mut self.actors[thread], actor).action;
                if unreported > 1 << 16 {
                    self.progress.inc(std::mem::take(&mut unreported) as u64);
                }
            }
            let Some((message, time)) = self.contention.as_mut().and_then(Contention::next_arrival)
            else {
                return;
            };
            self.arrive(message, time);
        }
    }

    fn advance(&mut self, thread: usize, actor: &mut Actor) {
        let actions: &[Action] = &self.script.actions;
        loop {
            let call_begin: f64 = match actor.call_begin {
                Some(begin) => begin,
                None => {
                    let next: Step = actions.get(actor.action).map_or(NO_STEP, |it| it.step());
                    self.compute(thread, actor, next.min(actor.last_step));
                    if actor.step == actor.last_step {
                        return;
                    }
                    *actor.call_begin.insert(actor.clock)
                }
            };
            // The receives of a call are prepared beside its sends, as in `MPI_Sendrecv`.
            let mut posting: f64 = call_begin;
            while let Some(&action) = actions.get(actor.action).filter(|it| it.step() == actor.step)
            {
                let Some(time) = self.act(action, actor.clock, &mut posting) else {
                    return actor.is_blocked = true;
                };
                (actor.clock, actor.action) = (actor.clock.max(time), actor.action + 1);
            }
            if actor.is_lead {
                self.prediction.by_path[self.run.steps.path(actor.step) as usize] +=
                    actor.clock - call_begin;
            }
            (actor.step, actor.call_begin) = (actor.step + 1, None);
        }
    }

    /// Passes the steps before `until`, which take their recorded times at the machine's speed.
    fn compute(&mut self, thread: usize, actor: &mut Actor, until: Step) {
        let (run, Prediction { by_path, kept_by_path, begins, .. }) =
            (self.run, &mut self.prediction);
        let steps = &run.steps;
        let is_poll = |step: Step| run.paths.is_poll(steps.path(step));
        let (has_joins, mut skip_until): (bool, Step) = (!run.threads[thread].joins.is_empty(), 0);
        for step in actor.step..=until {
            begins
                .get_mut(step as usize)
                .into_iter()
                .for_each(|it| *it = actor.clock.round() as u64);
            // The poll that ends such a loop waits for the message, so the loop itself takes no time.
            if step + 2 <= until
                && is_poll(step)
                && is_poll(step + 2)
                && steps.length(step + 1) < LONGEST_SPIN_NS
            {
                skip_until = step + 2;
            }
            if step < skip_until || step == until {
                continue;
            }
            let mut spend = |path: u32, nanoseconds: u64| {
                let time: f64 = nanoseconds as f64 * self.machine.time_factors[path as usize];
                actor.clock += time;
                if actor.is_lead {
                    by_path[path as usize] += time;
                    kept_by_path[path as usize] += run.paths.call(path).map_or(0.0, |_| time);
                }
            };
            match has_joins {
                true => run.each_piece(thread, [steps.begin(step), steps.end(step)], spend),
                false => spend(steps.path(step), steps.length(step)),
            }
        }
        actor.step = until;
    }

    /// Gives the time by which the action is done, or `None` if that is not known yet.
    fn act(&mut self, action: Action, now: f64, posting: &mut f64) -> Option<f64> {
        let at: usize = action.index();
        match action.verb() {
            Verb::Send => {
                let time: f64 = now + self.connection(at).0.latency;
                match self.stages[at] {
                    _ if self.is_eager(at) => self.transfer(at, time),
                    Stage::Posted => self.transfer(at, time.max(self.times[at])),
                    _ => {
                        (self.stages[at], self.times[at]) = (Stage::Sent, time);
                        if !self.run.probes.is_empty() {
                            self.wake_receivers(at);
                        }
                    }
                }
                Some(time)
            }
            Verb::Post => {
                *posting += self.connection(at).0.latency;
                match self.stages[at] {
                    Stage::Nothing => (self.stages[at], self.times[at]) = (Stage::Posted, *posting),
                    Stage::Sent => self.transfer(at, posting.max(self.times[at])),
                    _ => {}
                }
                Some(*posting)
            }
            Verb::CompleteSend if self.is_eager(at) => Some(now),
            Verb::CompleteSend | Verb::Receive => {
                (self.stages[at] == Stage::Arrived).then(|| self.times[at])
            }
            // A probe finds a small message once it is there, and a large one once its sender offers it.
            Verb::Probe => {
                matches!(self.stages[at], Stage::Sent | Stage::Arrived).then(|| self.times[at])
            }
            Verb::Arrive => {
                let (collective, part) = self.script.part(action);
                for freed in self.meetings.arrive((collective, part), now) {
                    self.wake(self.run.collectives[collective].parts[freed].end);
                }
                Some(now)
            }
            Verb::Leave => self.meetings.leave(self.script.part(action), now),
        }
    }

    fn is_eager(&self, message: usize) -> bool {
        let message: &Message = &self.run.messages[message];
        match message.mode() {
            _ if message.post == NO_STEP => true,
            SendMode::Standard => (message.bytes() as f64) < self.machine.eager_limit,
            mode => mode == SendMode::Buffered,
        }
    }

    /// What the message travels over, and its two nodes.
    fn connection(&self, message: usize) -> (Connection, [u32; 2]) {
        let (run, Message { send, received, .. }) = (self.run, self.run.messages[message]);
        let nodes: [u32; 2] = [send, received].map(|it| self.nodes[run.thread_of(it)]);
        (if nodes[0] == nodes[1] { self.machine.inside } else { self.machine.between }, nodes)
    }

    fn transfer(&mut self, at: usize, ready: f64) {
        let (message, (connection, nodes)) = (&self.run.messages[at], self.connection(at));
        let duration: f64 = message.bytes() as f64 / connection.bandwidth;
        match self.contention.as_mut().filter(|_| nodes[0] != nodes[1]) {
            Some(contention) => {
                self.stages[at] = Stage::Travelling;
                contention.request([message.send, at as u32], nodes, ready, duration);
            }
            None => self.arrive(at, ready + duration),
        }
    }

    fn arrive(&mut self, at: usize, time: f64) {
        (self.stages[at], self.times[at]) = (Stage::Arrived, time);
        self.wake_receivers(at);
        if !self.is_eager(at) {
            self.wake(self.run.messages[at].sent);
        }
    }

    fn wake_receivers(&mut self, message: usize) {
        self.wake(self.run.messages[message].received);
        let probes = self.foreign_probes.range((message as u32, 0)..=(message as u32, NO_STEP));
        for probe in probes.map(|it| it.1).collect::<Vec<Step>>() {
            self.wake(probe);
        }
    }

    /// Lets the thread of this call try again, if it is blocked.
    fn wake(&mut self, call: Step) {
        let thread: usize = self.run.thread_of(call);
        if self.actors.get_mut(thread).is_some_and(|it| std::mem::take(&mut it.is_blocked)) {
            self.runnable.push(thread);
        }
    }

    fn finish(mut self) -> Result<Prediction> {
        if let Some(first) = self.actors.iter().position(|actor| actor.is_blocked) {
            bail!(self.deadlock(first));
        }
        let length: f64 = self.actors.iter().map(|actor| actor.clock).fold(0.0, f64::max);
        for actor in self.prediction.threads.iter().map(|&it| &self.actors[it]) {
            let after: Option<&mut u64> =
                self.prediction.begins.get_mut(actor.last_step as usize + 1);
            after.into_iter().for_each(|it| *it = length.round() as u64);
            self.prediction.by_path[FINALIZE as usize] +=
                if actor.is_lead { length - actor.clock } else { 0.0 };
        }
        Ok(Prediction { length, ..self.prediction })
    }

    /// Follows who waits for whom, from a blocked thread until one comes up again.
    fn deadlock(&self, first: usize) -> String {
        let run: &Execution = self.run;
        let (mut chain, mut thread): (Vec<(usize, String)>, usize) = (Vec::new(), first);
        let (mut is_seen, mut has_large_send): (Vec<bool>, bool) =
            (vec![false; self.actors.len()], false);
        while self.actors[thread].is_blocked && !std::mem::replace(&mut is_seen[thread], true) {
            let action: Action = self.script.actions[self.actors[thread].action];
            let (needed, what): (Step, String) = match action.verb() {
                Verb::Leave => {
                    let (at, own) = self.script.part(action);
                    let absent: usize = self.meetings.absentee(at).unwrap_or(own);
                    (run.collectives[at].parts[absent].start, "arrive".to_owned())
                }
                _ => {
                    let message: &Message = &run.messages[action.index()];
                    let is_sent: bool = self.stages[action.index()] == Stage::Sent;
                    has_large_send |= is_sent && message.mode() == SendMode::Standard;
                    let (needed, verb) =
                        if is_sent { (message.post, "receive") } else { (message.send, "send") };
                    (needed, format!("{verb} {} bytes", message.bytes()))
                }
            };
            let (other, call) = (
                run.thread_of(needed),
                run.paths.regions(run.steps.path(action.step())).join(" > "),
            );
            chain.push((
                thread,
                format!(
                    "rank {} waits in {call} for rank {} to {what}",
                    run.rank_of(thread),
                    run.rank_of(other)
                ),
            ));
            thread = other;
        }
        let circle = chain[chain.iter().position(|it| it.0 == thread).unwrap_or(0)..].iter();
        let advice: &str = match has_large_send {
            true => {
                "The program relies on such a send not waiting for its receive, so a replay needs a higher --eager-limit"
            }
            false => {
                "The program relies on a collective not waiting, or the trace pairs its messages wrongly"
            }
        };
        format!("the replay deadlocks: {}. {advice}", output::listed(circle.map(|it| &it.1)))
    }
}
