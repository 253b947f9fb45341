//! One thread's open counters.

use crate::plan::{Plan, Source};
use crate::{allocations, perf, usage};
use std::ops::Range;

/// The calling thread's open counters. Dropping them closes their descriptors.
pub struct Counters {
    plan: &'static Plan,
    readers: Vec<Reader>,
}

struct Reader {
    source: &'static Source,
    slots: Range<usize>,
    group: Option<perf::Group>,
}

impl Counters {
    /// Opens the plan's counters for the calling thread. If a group of perf events cannot be
    /// opened, its slots are never written, and [`Plan::problems`] reports it.
    pub fn open(plan: &'static Plan) -> Self {
        let mut readers: Vec<Reader> = Vec::new();
        let mut slots: Range<usize> = 0..0;
        for source in &plan.sources {
            slots = slots.end..slots.end + source.slots();
            let group = match source {
                Source::Group(events) => perf::Group::open(events).map(Some),
                _ => Ok(None),
            };
            match group {
                Ok(group) => readers.push(Reader { source, slots: slots.clone(), group }),
                Err(reason) => plan.note_failure(slots.clone(), &reason),
            }
        }
        Self { plan, readers }
    }

    /// Stores the current totals in `values`, which needs [`Plan::slots`] elements. Returns false
    /// if a source failed, in which case its slots keep their old values.
    #[inline(always)]
    pub fn read(&self, values: &mut [u64]) -> bool {
        let mut all_read: bool = true;
        for reader in &self.readers {
            all_read &= reader.read(values).is_some();
        }
        all_read
    }

    /// Call this after a failed [`read`](Self::read). It stops reading the sources that still fail,
    /// and reports them in [`Plan::problems`].
    #[cold]
    pub fn give_up_failing(&mut self) {
        let mut values: Vec<u64> = vec![0; self.plan.slots()];
        for reader in self.readers.extract_if(.., |it| it.read(&mut values).is_none()) {
            self.plan.note_failure(reader.slots, "reading failed, so its counts end early");
            // The program may have closed these descriptors, and given their numbers to others.
            let _ = std::mem::ManuallyDrop::new(reader.group);
        }
    }
}

impl Reader {
    #[inline(always)]
    fn read(&self, values: &mut [u64]) -> Option<()> {
        fn put<const N: usize>(values: &mut [u64], read: [u64; N]) -> Option<()> {
            values.first_chunk_mut().map(|place| *place = read)
        }
        let values: &mut [u64] = values.get_mut(self.slots.clone())?;
        match self.source {
            Source::CpuTime => put(values, [usage::cpu_time()?]),
            Source::Usage => put(values, usage::usage()?),
            Source::Allocations => put(values, allocations::read()),
            Source::Group(_) => self.group.as_ref()?.read(values),
            #[cfg(feature = "mock")]
            Source::Mock(mock) => {
                let loaded = mock.iter().map(|it| it.load(std::sync::atomic::Ordering::Relaxed));
                values.iter_mut().zip(loaded).for_each(|(value, loaded)| *value = loaded);
                Some(())
            }
        }
    }
}
