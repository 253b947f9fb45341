//! Which counters this process reads, found by trying each, and why it does not read the others.

use super::core_kinds::{self, CoreKinds};
use super::encoding::Encoding;
use super::events::{self, Event};
use super::{allocations, perf, usage};
use hpc_timer_data::aggregate::CounterSlot;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;

/// The most counters in a run. The limit bounds the cost of a probe and the memory of a node.
const MOST_COUNTERS: usize = 32;

/// Something that is read in one go, and fills some consecutive slots.
#[derive(Clone)]
pub(super) enum Source {
    CpuTime,
    Usage,
    Allocations,
    /// Events that the kernel schedules together.
    Group(Vec<Encoding>),
    #[cfg(feature = "mock")]
    Mock(&'static [std::sync::atomic::AtomicU64]),
}

impl Source {
    pub(super) fn slots(&self) -> usize {
        match self {
            Self::CpuTime => 1,
            Self::Usage => usage::NAMES.len(),
            Self::Allocations => 2,
            Self::Group(events) => perf::FIRST_VALUE + events.len(),
            #[cfg(feature = "mock")]
            Self::Mock(values) => values.len(),
        }
    }
}

/// Which counters the process reads, and which slot holds each. All threads share one plan.
#[derive(Default)]
pub struct Plan {
    /// The counters that work here, in the order in which they were asked for.
    pub counters: Vec<CounterSlot>,
    /// The name of each counter that does not work here, with the reason.
    pub refused: Vec<(String, String)>,
    pub(super) sources: Vec<Source>,
    core_kinds: CoreKinds,
    /// How many threads have failed to open or to read a source, keyed by the names of its counters
    /// and the reason.
    failures: Mutex<BTreeMap<(String, String), u64>>,
}

impl Plan {
    /// Tries each counter or group that `words` names, on the calling thread, and keeps those that
    /// work.
    pub fn new(words: &[String]) -> Self {
        let core_kinds = CoreKinds::read(Path::new(core_kinds::SYSFS_FOLDER));
        let mut plan = Self { core_kinds, ..Self::default() };
        for (name, event) in events::resolve(words) {
            if let Err(reason) = event.and_then(|event| plan.add(&name, event)) {
                plan.refused.push((name, reason));
            }
        }
        plan
    }

    /// How many values [`Counters::read`](crate::Counters::read) fills in.
    pub fn slots(&self) -> usize {
        self.sources.iter().map(Source::slots).sum()
    }

    /// Predicts [`slots`](Self::slots) for these names without opening anything. It assumes that
    /// every counter works, and that all perf events fit in one group.
    pub fn slots_for(names: &[String]) -> usize {
        let events: Vec<_> =
            events::resolve(names).into_iter().map(|(_, event)| event.ok()).collect();
        let count = |test: fn(&Option<Event>) -> bool| events.iter().filter(|it| test(it)).count();
        let perf_events: usize = count(|it| matches!(it, None | Some(Event::Perf(_))));
        let sources = [
            (
                count(|it| matches!(it, Some(Event::CpuTime | Event::Usage(..usage::TIMES)))),
                Source::CpuTime.slots(),
            ),
            (count(|it| matches!(it, Some(Event::Usage(_)))), Source::Usage.slots()),
            (count(|it| matches!(it, Some(Event::Allocations(_)))), Source::Allocations.slots()),
            (perf_events, perf::FIRST_VALUE + perf_events),
        ];
        sources.into_iter().filter(|(users, _)| *users > 0).map(|(_, slots)| slots).sum()
    }

    fn add(&mut self, name: &str, event: Event) -> Result<(), String> {
        if self.counters.len() == MOST_COUNTERS {
            return Err(format!("a run takes at most {MOST_COUNTERS} counters"));
        }
        let is_sampled: bool = matches!(event, Event::Usage(..usage::TIMES));
        let (source, place): (usize, usize) = match event {
            Event::CpuTime => (self.source(Source::CpuTime)?, 0),
            Event::Usage(place) => {
                if is_sampled {
                    self.source(Source::CpuTime)?;
                }
                (self.source(Source::Usage)?, place)
            }
            Event::Allocations(place) => (self.source(Source::Allocations)?, place),
            Event::Perf(encoding) => self.group(encoding)?,
        };
        let first: usize = self.first_slot(source);
        let schedule = matches!(event, Event::Perf(_)).then(|| perf::SCHEDULE.map(|it| first + it));
        self.counters.push(CounterSlot {
            name: name.to_owned(),
            slot: first + place,
            schedule,
            is_sampled,
            is_on_one_kind_of_core: matches!(event, Event::Perf(it) if self.core_kinds.limit(&it)),
        });
        Ok(())
    }

    fn first_slot(&self, source: usize) -> usize {
        self.sources[..source].iter().map(Source::slots).sum()
    }

    /// Returns the index of the one source of this kind, first adding it if it is new and works
    /// here.
    fn source(&mut self, wanted: Source) -> Result<usize, String> {
        let is_wanted = |it: &Source| std::mem::discriminant(it) == std::mem::discriminant(&wanted);
        if let Some(place) = self.sources.iter().position(is_wanted) {
            return Ok(place);
        }
        const UNSUPPORTED: &str = "this system does not account for it by thread";
        let place: usize = match wanted {
            Source::CpuTime => usage::cpu_time().map(|_| 0).ok_or(UNSUPPORTED)?,
            Source::Usage => usage::usage().map(|_| self.sources.len()).ok_or(UNSUPPORTED)?,
            _ if allocations::is_installed() => self.sources.len(),
            _ => return Err("the global allocator is not a `hpc_timer::CountingAllocator`".into()),
        };
        self.make_room(self.first_slot(place), wanted.slots());
        self.sources.insert(place, wanted);
        Ok(place)
    }

    /// Puts the event in the last group if they fit the PMU together, and otherwise in a new one,
    /// with which the kernel multiplexes the others. Gives the source, and the event's place in it.
    fn group(&mut self, event: Encoding) -> Result<(usize, usize), String> {
        if let Some(source) = self.last_group_for(&event)
            && let Source::Group(events) = &self.sources[source]
        {
            let (larger, place) = ([&events[..], &[event]].concat(), self.sources[source].slots());
            let gets_scheduled =
                |events: &[Encoding]| perf::Group::open(events).ok().map(|it| it.gets_scheduled());
            if fits_the_pmu(&larger, self.core_kinds.limit(&event), gets_scheduled) {
                self.make_room(self.first_slot(source + 1), 1);
                self.sources[source] = Source::Group(larger);
                return Ok((source, place));
            }
        }
        perf::Group::open(&[event])?;
        self.sources.push(Source::Group(vec![event]));
        Ok((self.sources.len() - 1, perf::FIRST_VALUE))
    }

    /// A group counts only while all its events can. So where hardware events miss a kind of core,
    /// software events get a group of their own, which counts everywhere.
    fn last_group_for(&self, event: &Encoding) -> Option<usize> {
        let is_alike =
            |other: &Encoding| self.core_kinds.limit(other) == self.core_kinds.limit(event);
        self.sources
            .iter()
            .rposition(|it| matches!(it, Source::Group(all) if all.iter().all(is_alike)))
    }

    /// Makes a gap of `slots` slots at `first`, by moving the later counters up.
    fn make_room(&mut self, first: usize, slots: usize) {
        for counter in &mut self.counters {
            let all = [&mut counter.slot].into_iter().chain(counter.schedule.iter_mut().flatten());
            all.filter(|slot| **slot >= first).for_each(|slot| *slot += slots);
        }
    }

    /// Notes that the calling thread does not count the source whose slots these are.
    #[cold]
    pub(super) fn note_failure(&self, slots: std::ops::Range<usize>, reason: &str) {
        let hit = self.counters.iter().filter(|it| slots.contains(&it.slot));
        let names: String = hit.map(|it| it.name.as_str()).collect::<Vec<&str>>().join(", ");
        if let Ok(mut failures) = self.failures.lock() {
            *failures.entry((names, reason.to_owned())).or_default() += 1;
        }
    }

    /// A sentence for each reason why something is not counted, without its full stop.
    pub fn problems(&self) -> Vec<String> {
        let mut by_reason: Vec<(Vec<&str>, &str)> = Vec::new();
        for (name, reason) in &self.refused {
            match by_reason.iter_mut().find(|(_, it)| it == reason) {
                Some((names, _)) => names.push(name),
                None => by_reason.push((vec![name], reason)),
            }
        }
        let refused = |(names, reason): (Vec<&str>, &str)| {
            format!("cannot count {}: {reason}", names.join(", "))
        };
        let failure = |((names, reason), threads): ((String, String), u64)| {
            format!("cannot count {names} on {threads} of the threads: {reason}")
        };
        let failures = self.failures.lock().map(|it| it.clone()).unwrap_or_default();
        let refusals = by_reason.into_iter().map(refused);
        refusals.chain(self.uncounted_cores()).chain(failures.into_iter().map(failure)).collect()
    }

    /// A sentence for each set of events that count on the same one of several kinds of core.
    fn uncounted_cores(&self) -> Vec<String> {
        // For each description of the counted cores: the counters' names, and how many groups.
        let mut by_cores: BTreeMap<String, (Vec<&str>, usize)> = BTreeMap::new();
        for (at, source) in self.sources.iter().enumerate() {
            let Source::Group(events) = source else { continue };
            let Some(event) = events.iter().find(|it| self.core_kinds.limit(it)) else { continue };
            let slots = self.first_slot(at)..self.first_slot(at + 1);
            let members = self.counters.iter().filter(|it| slots.contains(&it.slot));
            let (names, groups) = by_cores.entry(self.core_kinds.describe(event)).or_default();
            names.extend(members.map(|it| it.name.as_str()));
            *groups += 1;
        }
        let sentence = |(cores, (names, groups)): (String, (Vec<&str>, usize))| {
            let turns: &str = match groups {
                1 => "",
                _ => ". These events also need several groups and may miss more: ask for fewer",
            };
            format!(
                "cannot count {} on every core: {cores}. A region that ran on another kind has a \
                 lower bound, which is not scaled up, or no count at all. Pin the program to the \
                 counted kind, as with `taskset`{turns}",
                names.join(", ")
            )
        };
        by_cores.into_iter().map(sentence).collect()
    }

    /// A plan for tests, whose counters read whatever is stored in `values`: the time enabled, the
    /// time running, and then a value for each of `names`.
    #[cfg(feature = "mock")]
    pub fn mock(names: &[&str], values: &'static [std::sync::atomic::AtomicU64]) -> Self {
        let counter = |(slot, name): (usize, &&str)| CounterSlot {
            name: name.to_string(),
            slot,
            schedule: Some([0, 1]),
            is_sampled: false,
            is_on_one_kind_of_core: false,
        };
        let counters: Vec<CounterSlot> = (2..).zip(names).map(counter).collect();
        Self { counters, sources: vec![Source::Mock(values)], ..Self::default() }
    }
}

/// Whether the last of `events` can join the others, which are known to fit. `gets_scheduled` opens
/// a group and tries it, and gives `None` if the kernel refuses the group.
fn fits_the_pmu(
    events: &[Encoding],
    is_on_one_kind_of_core: bool,
    gets_scheduled: impl Fn(&[Encoding]) -> Option<bool>,
) -> bool {
    // While this thread is on an uncounted kind of core, not even one event is scheduled. The trial
    // then says nothing about the group's size, and the kernel's acceptance of it has to do.
    let is_on_uncounted_core =
        || is_on_one_kind_of_core && gets_scheduled(&events[..1]) == Some(false);
    gets_scheduled(events).is_some_and(|is_scheduled| is_scheduled || is_on_uncounted_core())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hybrid() -> CoreKinds {
        CoreKinds::mock(&[("cpu_core", 4, "cpus", "0-15"), ("cpu_atom", 10, "cpus", "16-23")])
    }

    /// A plan with a group for each event, of which none has been opened.
    fn plan(core_kinds: CoreKinds, events: &[(&str, u32)]) -> Plan {
        let mut plan = Plan { core_kinds, ..Plan::default() };
        for &(name, kind) in events {
            plan.counters.push(CounterSlot {
                name: name.to_owned(),
                slot: plan.slots() + perf::FIRST_VALUE,
                schedule: None,
                is_sampled: false,
                is_on_one_kind_of_core: false,
            });
            plan.sources.push(Source::Group(vec![Encoding::new(kind, 0)]));
        }
        plan
    }

    const MIXED: [(&str, u32); 2] =
        [("cpu-clock", Encoding::SOFTWARE), ("cycles", Encoding::HARDWARE)];

    #[test]
    fn the_uncounted_kind_of_core_is_named_for_hardware_events_alone() {
        let [problem] = plan(hybrid(), &MIXED).problems().try_into().unwrap();
        assert!(problem.starts_with("cannot count cycles on every core: "), "{problem}");
        assert!(problem.contains("only cpu_core is counted") && !problem.contains("fewer"));
        assert!(plan(hybrid(), &MIXED[..1]).problems().is_empty());
        assert!(plan(CoreKinds::default(), &MIXED).problems().is_empty());

        let two_groups = plan(hybrid(), &[("cycles", Encoding::HARDWARE), ("r0", Encoding::RAW)]);
        let [problem] = two_groups.problems().try_into().unwrap();
        assert!(problem.contains("cycles, r0 on every") && problem.ends_with("ask for fewer"));
    }

    #[test]
    fn a_software_event_joins_no_group_that_misses_a_kind_of_core() {
        let events = MIXED.map(|(_, kind)| Encoding::new(kind, 1));
        let groups = |plan: Plan| events.map(|event| plan.last_group_for(&event));
        assert_eq!(groups(plan(hybrid(), &MIXED)), [Some(0), Some(1)]);
        assert_eq!(groups(plan(hybrid(), &MIXED[1..])), [None, Some(0)]);
        assert_eq!(groups(plan(CoreKinds::default(), &MIXED)), [Some(1), Some(1)]);
    }

    #[test]
    fn a_trial_on_an_uncounted_core_does_not_split_the_group() {
        let events = [Encoding::new(Encoding::HARDWARE, 0); 2];
        assert!(fits_the_pmu(&events, true, |_| Some(false)));
        assert!(!fits_the_pmu(&events, false, |_| Some(false)));
        assert!(!fits_the_pmu(&events, true, |tried| Some(tried.len() == 1)));
        assert!(!fits_the_pmu(&events, true, |tried| (tried.len() == 1).then_some(false)));
    }
}
