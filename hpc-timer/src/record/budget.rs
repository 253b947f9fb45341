//! A recorder's side of the budget: counting calls down to the next one that is looked at.

use super::lookup::QuickMap;
use super::node::Node;
use super::sampler::{Progress, Sampler};
use super::stack::NO_STAMP;
use super::sync::Relaxed;
use super::{CallId, Recorder};
use hpc_timer_data::aggregate::Nesting;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Turn {
    Untimed,
    Timed,
    /// Timed, and then shown to the node's sampler.
    Reviewed,
}

impl Node {
    #[inline(always)]
    pub(super) fn turn(&self) -> Turn {
        match self.countdown.load(Relaxed) {
            1.. => Turn::Untimed,
            ..0 => Turn::Timed,
            0 => Turn::Reviewed,
        }
    }

    #[inline(always)]
    pub(super) fn take_turn(&self, turn: Turn) {
        let step = |by: i32| self.countdown.store(self.countdown.load(Relaxed) + by, Relaxed);
        match turn {
            Turn::Untimed => {
                step(-1);
                self.untimed.add(1);
            }
            Turn::Timed => step(1),
            Turn::Reviewed => {}
        }
    }
}

#[derive(Default)]
pub(super) struct Sampling {
    /// By the address of the node.
    samplers: QuickMap<usize, Sampler>,
    /// Sampled nodes, under the open calls that made them. Their last stretches end with those.
    watched: Vec<(CallId, &'static Node)>,
    draws: u64,
}

impl Sampling {
    pub(super) fn clear(&mut self) {
        self.samplers.values_mut().for_each(|sampler| *sampler = Sampler::default());
    }

    /// In (0, 1], by SplitMix64.
    fn random(&mut self, thread: u64) -> f64 {
        self.draws += 1;
        let mut bits: u64 = (self.draws + (thread << 48)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((bits >> 11) + 1) as f64 / (1u64 << 53) as f64
    }
}

impl Recorder {
    /// Only calls that are outermost for their name are sampled.
    #[inline(always)]
    pub(super) fn turn_of(&self, node: &Node) -> Option<Turn> {
        (self.recording.policy.budget.is_some() && node.nesting == Nesting::Outermost)
            .then(|| node.turn())
    }

    /// Follows the general way out of `call`, which took `ticks` if it was timed.
    #[inline(never)]
    pub(super) fn keep_to_budget(
        &mut self,
        node: &'static Node,
        call: CallId,
        ticks: u64,
        now: Option<u64>,
    ) {
        let Some(budget) = &self.recording.policy.budget else { return };
        let progress = |node: &Node, now: u64| {
            let (timed, timed_ticks) = node.row.totals();
            Progress {
                now,
                timed,
                timed_ticks,
                untimed: node.untimed.get(),
                thread_calls: self.last_call.count(),
            }
        };
        let address = |node: &Node| std::ptr::from_ref(node).addr();
        while let Some((_, child)) = self.sampling.watched.pop_if(|(caller, _)| *caller >= call) {
            let sampler =
                self.sampling.samplers.get_mut(&address(child)).filter(|it| it.is_sampling());
            if let Some((sampler, now)) = sampler.zip(now) {
                sampler.close_stretch(progress(child, now));
                child.rare(&mut self.arena).estimate.set(sampler.estimate(budget));
            }
        }
        let Some(now) = now.filter(|_| self.turn_of(node) == Some(Turn::Reviewed)) else { return };
        let random: f64 = self.sampling.random(self.buffer.thread);
        let sampler: &mut Sampler = self.sampling.samplers.entry(address(node)).or_default();
        node.countdown.store(sampler.review(budget, ticks, progress(node, now), random), Relaxed);
        if sampler.is_sampling() || node.untimed.get() > 0 {
            node.rare(&mut self.arena).estimate.set(sampler.estimate(budget));
        }

        let caller = self.stack.top();
        let mut siblings =
            self.sampling.watched.iter().rev().take_while(|(it, _)| *it == caller.call);
        if sampler.is_sampling()
            && caller.node.is_some()
            && !siblings.any(|(_, it)| std::ptr::eq(*it, node))
        {
            caller.stamp = NO_STAMP;
            self.sampling.watched.push((caller.call, node));
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::clock::Clock;
    use crate::record::{Budget, Options, Policy, Recording, Site};
    use hpc_timer_data::aggregate::Limits;
    use std::sync::atomic::AtomicU64;

    #[test]
    fn a_sampled_node_is_watched_once_and_only_while_it_has_a_caller() {
        static TICKS: AtomicU64 = AtomicU64::new(1);
        static SITES: [Site; 2] = [Site::named("loop", "", 1), Site::named("step", "", 2)];
        let budget = Budget {
            share: 0.02,
            call_cost: 50.0,
            sample_cost: 0.0,
            sample_bias: 0.0,
            sparsest: 2.0,
        };
        let policy = Policy { budget: Some(budget), ..Policy::default() };
        let recording = Recording::new(Clock::Mock(&TICKS), Limits::default(), policy);
        let mut recorder = Recorder::new(Box::leak(Box::new(recording)), 0);
        let watched_after = |recorder: &mut Recorder, calls: usize| {
            for _ in 0..calls {
                let call = recorder.enter(&SITES[1], &Options::default()).unwrap();
                recorder.exit(call, None);
            }
            recorder.sampling.watched.len()
        };
        assert_eq!(watched_after(&mut recorder, 2000), 0);
        let call = recorder.enter(&SITES[0], &Options::default()).unwrap();
        assert_eq!([10, 2000].map(|calls| watched_after(&mut recorder, calls)), [0, 1]);
        recorder.exit(call, None);
        assert_eq!(watched_after(&mut recorder, 0), 0);
    }
}
