//! The quantities that an item may have, and their names.

use super::item::{Item, Kind};
use super::unit::Unit;
use hpc_timer_data::profile::counter_names::usual_name;
use hpc_timer_data::profile::data::Run;
use hpc_timer_data::view::figures::ratios;

/// A figure that is read straight from an item.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    Duration,
    SelfTime,
    Flops,
    Bytes,
    /// The bytes, less those of MPI's messages.
    OwnBytes,
    /// It has the counter's place among the job's.
    Counter(usize),
    Value,
    Size,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Reading(Reading),
    /// One reading over another, times `factor`, and at most `most`.
    Ratio {
        over: [Reading; 2],
        factor: f64,
        most: f64,
    },
    Region,
    Tag,
    Partner,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Quantity {
    pub name: String,
    pub unit: Unit,
    pub source: Source,
}

/// Other words for some of the quantities, as `key` writes them.
const SYNONYMS: [(&str, &str); 8] = [
    ("time", "duration"),
    ("total", "duration"),
    ("inclusive", "duration"),
    ("selftime", "self"),
    ("exclusive", "self"),
    ("work", "flops"),
    ("messagesize", "size"),
    ("peer", "partner"),
];

/// Leaves out all that people type in different ways, so that `Page_Faults` is `page-faults`.
fn key(name: &str) -> String {
    let key: String = name.to_lowercase().chars().filter(|it| it.is_alphanumeric()).collect();
    SYNONYMS.iter().find(|it| it.0 == key).map_or(key, |it| it.1.to_owned())
}

impl Reading {
    fn of(self, item: &Item<'_>) -> Option<f64> {
        let call = item.call.as_ref();
        match self {
            Self::Duration => Some(call?.duration_ns),
            Self::SelfTime => Some(call?.self_ns),
            Self::Flops => call?.flops,
            Self::Bytes => call?.bytes,
            Self::OwnBytes => Some(call?.bytes? - call?.message_bytes).filter(|it| *it > 0.0),
            Self::Counter(place) => *call?.counts.get(place)?,
            Self::Value => item.value,
            Self::Size => Some(item.message?.bytes as f64),
        }
    }
}

impl Quantity {
    /// Every quantity that an item of a run with these counters could have. The duration comes first.
    pub fn all(run: &Run, counters: &[String]) -> Vec<Self> {
        use Reading::{Bytes, Counter, Duration, Flops, OwnBytes, SelfTime, Size, Value};
        let new = |name: &str, unit: Unit, source: Source| Self { name: name.into(), unit, source };
        let plain = |name: &str, unit: Unit, it: Reading| new(name, unit, Source::Reading(it));
        let ratio = |name: &str, factor: f64, over: [Reading; 2]| {
            new(name, Unit::Number, Source::Ratio { over, factor, most: f64::INFINITY })
        };
        let counter = |name: &str| counters.iter().position(|it| it == name).map(Counter);
        let mut all: Vec<Self> = vec![
            plain("duration", Unit::Nanoseconds, Duration),
            plain("self", Unit::Nanoseconds, SelfTime),
            new("region", Unit::Number, Source::Region),
            new("tag", Unit::Number, Source::Tag),
            plain("flops", Unit::Count, Flops),
            plain("bytes", Unit::Bytes, Bytes),
            ratio("GFLOP/s", 1.0, [Flops, Duration]),
            ratio("GB/s", 1.0, [OwnBytes, Duration]),
            ratio("flop/B", 1.0, [Flops, OwnBytes]),
        ];
        let named = counters.iter().enumerate();
        all.extend(named.map(|(at, name)| plain(name, Unit::of_counter(name), Counter(at))));
        all.extend(ratios(run).filter_map(|(name, factor, top, bottom)| {
            Some(ratio(name, factor, [counter(top)?, counter(bottom)?]))
        }));
        all.extend(counter("cycles").map(|cycles| ratio("flop/cycle", 1.0, [Flops, cycles])));
        // The counter is read outside the timestamps, and so sees a little more than the duration.
        let busy = |time: Reading| Source::Ratio { over: [time, Duration], factor: 1e2, most: 1e2 };
        all.extend(counter("cpu-time").map(|time| new("CPU %", Unit::Number, busy(time))));
        all.extend([
            plain("value", Unit::Number, Value),
            plain("size", Unit::Bytes, Size),
            new("partner", Unit::Count, Source::Partner),
        ]);
        all
    }

    pub fn find<'a>(all: &'a [Self], name: &str) -> Option<&'a Self> {
        let usual: String = name.trim().to_lowercase().replace('_', "-");
        let by_key = |wanted: String| all.iter().find(|it| key(&it.name) == wanted);
        let exact = all.iter().find(|it| it.name == name.trim());
        exact.or_else(|| by_key(key(name))).or_else(|| by_key(key(usual_name(&usual))))
    }

    /// The kind of item that it belongs to. A message has the quantities of its call as well.
    pub fn kind(&self) -> Kind {
        match self.source {
            Source::Reading(Reading::Value) => Kind::Marks,
            Source::Reading(Reading::Size) | Source::Partner => Kind::Sent,
            _ => Kind::Calls,
        }
    }

    /// Whether its values only name things, so that a sum or a correlation of them means nothing.
    pub fn is_nominal(&self) -> bool {
        matches!(self.source, Source::Region | Source::Partner)
    }

    pub fn uses_counter(&self, place: usize) -> bool {
        match self.source {
            Source::Reading(reading) => reading == Reading::Counter(place),
            Source::Ratio { over, .. } => over.contains(&Reading::Counter(place)),
            _ => false,
        }
    }

    /// The item's value, if it has a finite one. `tags` has each region's tag, where that is a number.
    pub fn of(&self, item: &Item<'_>, tags: &[Option<f64>]) -> Option<f64> {
        let value: f64 = match self.source {
            Source::Reading(reading) => reading.of(item)?,
            Source::Ratio { over: [top, bottom], factor, most } => {
                let bottom: f64 = bottom.of(item).filter(|it| *it > 0.0)?;
                (factor * top.of(item)? / bottom).min(most)
            }
            Source::Region => return None,
            Source::Tag => tags[item.region]?,
            Source::Partner => item.message?.partner.into(),
        };
        value.is_finite().then_some(value)
    }
}
