//! The rule for a fast exit.
//!
//! A call may exit by the fast path if the epoch is still the one in which it began, and it has no
//! exit task other than its work. One word holds both the epoch and the tasks, so the fast path
//! checks the whole rule with one comparison.
//!
//! The fast path may still refuse a call that this rule allows: if its parent has ended, or if
//! `Timings::try_finish` has a new shortest or longest call to record.

/// Something that must be done when a call ends, beside stopping its timer.
#[derive(Clone, Copy)]
pub(crate) enum ExitTask {
    /// The call has flops or bytes, to add to its node and to its caller. This is the only task that
    /// the fast path can do.
    AddWork,
    /// The call began while another call of its name was open, as in recursion.
    EndNestedCall,
    /// Other calls may be attached to this one, because it is `parallel` or gave out a context.
    CloseParent,
    /// The budget wants to see this call's duration.
    Review,
}

impl ExitTask {
    /// The tasks take the top byte. An epoch never gets there: at one each 10 ns, it takes 22 years.
    const ALL_BITS: u64 = 0xff << 56;

    #[inline(always)]
    const fn bit(self) -> u64 {
        1 << (63 - self as u32)
    }
}

/// The epoch in which a call began, and the tasks that it has been given since.
#[derive(Clone, Copy)]
pub(crate) struct ExitPlan(u64);

impl ExitPlan {
    #[inline(always)]
    pub(crate) fn new(epoch: u64) -> Self {
        Self(epoch)
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, task: ExitTask) {
        self.0 |= task.bit();
    }

    /// Whether the fast path may close the call in `epoch`. That path comes in two versions, and
    /// `with_work` says whether the one for calls with work is asking.
    #[inline(always)]
    pub(super) fn allows_fast_exit(self, epoch: u64, with_work: bool) -> bool {
        self.0 == epoch | if with_work { ExitTask::AddWork.bit() } else { 0 }
    }

    #[inline(always)]
    pub(crate) fn includes(self, task: ExitTask) -> bool {
        self.0 & task.bit() != 0
    }

    #[inline(always)]
    pub(crate) fn is_only_work(self) -> bool {
        self.0 & ExitTask::ALL_BITS == ExitTask::AddWork.bit()
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::ExitTask::*;
    use super::*;

    #[test]
    fn a_new_epoch_or_any_task_but_work_forbids_a_fast_exit() {
        let allowed = |tasks: &[ExitTask], epoch: u64| {
            let mut plan = ExitPlan::new(7);
            tasks.iter().for_each(|&task| plan.add(task));
            let [plain, working] = [false, true].map(|it| plan.allows_fast_exit(epoch, it));
            [plain, working, plan.is_only_work()]
        };
        assert_eq!(allowed(&[], 7), [true, false, false]);
        assert_eq!(allowed(&[], 8), [false; 3]);
        assert_eq!(allowed(&[AddWork], 7), [false, true, true]);
        assert_eq!(allowed(&[AddWork], 8), [false, false, true]);
        for task in [EndNestedCall, CloseParent, Review] {
            assert_eq!([allowed(&[task], 7), allowed(&[task, AddWork], 7)], [[false; 3]; 2]);
        }
    }
}
