//! What the names of counters and of their groups stand for.

use super::encoding::Encoding;
use super::{perf, usage};
use hpc_timer_data::profile::counter_names::{ALIASES, usual_name};

/// The names that stand for several counters, such as `ipc`, each with its members.
pub const GROUPS: [(&str, &[&str]); 6] = [
    ("ipc", &["cycles", "instructions"]),
    (
        "cache",
        &[
            "instructions",
            "cache-references",
            "cache-misses",
            "L1-dcache-loads",
            "L1-dcache-load-misses",
        ],
    ),
    ("branch", &["instructions", "branches", "branch-misses"]),
    ("tlb", &["instructions", "dTLB-loads", "dTLB-load-misses", "iTLB-load-misses"]),
    (
        "os",
        &[
            "cpu-time",
            "user-time",
            "system-time",
            "page-faults",
            "major-faults",
            "context-switches",
        ],
    ),
    ("memory", &["page-faults", "allocs", "alloc-bytes"]),
];

// An event's index in these lists is the kernel's number for it, from `perf_event_open(2)`.
const HARDWARE: [&str; 10] = [
    "cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
];
const CACHES: [&str; 7] = ["L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"];
const ACCESSES: [[&str; 2]; 3] =
    [["loads", "load-misses"], ["stores", "store-misses"], ["prefetches", "prefetch-misses"]];
const SOFTWARE: [(u64, &str); 6] = [
    (0, "cpu-clock"),
    (1, "task-clock"),
    (4, "cpu-migrations"),
    (5, "minor-faults"),
    (7, "alignment-faults"),
    (8, "emulation-faults"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Event {
    CpuTime,
    /// One of the values from `getrusage`, by its index in `usage::NAMES`.
    Usage(usize),
    /// The number of allocations (0), or their bytes (1).
    Allocations(usize),
    Perf(Encoding),
}

/// Every event that can be named without libpfm4.
pub(crate) fn known() -> Vec<(String, Event)> {
    let perf = |kind: u32, config: u64| Event::Perf(Encoding::new(kind, config));
    let mut events: Vec<(String, Event)> = Vec::new();
    let mut add = |name: &str, event: Event| events.push((name.to_owned(), event));
    add("cpu-time", Event::CpuTime);
    (0..).zip(usage::NAMES).for_each(|(place, name)| add(name, Event::Usage(place)));
    add("allocs", Event::Allocations(0));
    add("alloc-bytes", Event::Allocations(1));
    SOFTWARE.into_iter().for_each(|(config, name)| add(name, perf(Encoding::SOFTWARE, config)));
    (0..).zip(HARDWARE).for_each(|(config, name)| add(name, perf(Encoding::HARDWARE, config)));
    for (level, cache) in (0..).zip(CACHES) {
        for (operation, results) in (0..).zip(ACCESSES) {
            for (result, access) in (0..).zip(results) {
                let config: u64 = level | operation << 8 | result << 16;
                add(&format!("{cache}-{access}"), perf(Encoding::CACHE, config));
            }
        }
    }
    events
}

/// The names of all the counters that need no vendor's table.
pub fn portable_names() -> Vec<String> {
    known().into_iter().map(|(name, _)| name).collect()
}

/// Expands groups and aliases into a list of counters under their usual names, each once. A name
/// that cannot be used comes with the reason.
pub(super) fn resolve(words: &[String]) -> Vec<(String, Result<Event, String>)> {
    let known: Vec<(String, Event)> = known();
    let mut found: Vec<(String, Result<Event, String>)> = Vec::new();
    for word in words {
        let group = GROUPS.iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
        let alone: [&str; 1] = [usual_name(word.strip_suffix(":u").unwrap_or(word))];
        for &name in group.map_or(&alone[..], |(_, members)| members) {
            if found.iter().any(|(it, _)| it.eq_ignore_ascii_case(name)) {
                continue;
            }
            found.push(match known.iter().find(|(it, _)| it.eq_ignore_ascii_case(name)) {
                Some((name, event)) => (name.clone(), Ok(*event)),
                None => (name.to_owned(), other_event(name, &known).map(Event::Perf)),
            });
        }
    }
    found
}

/// Reads a raw code such as `r01c7`, or asks libpfm4 about a vendor's name.
fn other_event(name: &str, known: &[(String, Event)]) -> Result<Encoding, String> {
    let digits = name.strip_prefix(['r', 'R']).filter(|it| !it.starts_with('+'));
    if let Some(config) = digits.and_then(|it| u64::from_str_radix(it, 16).ok()) {
        return Ok(Encoding::new(Encoding::RAW, config));
    }
    perf::vendor_event(name).map_err(|why_not| {
        let others = ALIASES.iter().map(|it| it.0).chain(GROUPS.iter().map(|it| it.0));
        let names = known.iter().map(|(name, _)| name.as_str()).chain(others);
        let nearest: &str = names.min_by_key(|it| edit_distance(it, name)).unwrap_or_default();
        format!("the name is unknown, and {why_not}. The nearest known name is `{nearest}`")
    })
}

/// The Levenshtein distance, ignoring letter case.
fn edit_distance(from: &str, to: &str) -> usize {
    let mut row: Vec<usize> = (0..=to.len()).collect();
    for ours in from.bytes() {
        let mut diagonal: usize = row[0];
        row[0] += 1;
        for (at, theirs) in to.bytes().enumerate() {
            let replaced: usize = diagonal + usize::from(!ours.eq_ignore_ascii_case(&theirs));
            diagonal = row[at + 1];
            row[at + 1] = replaced.min(row[at] + 1).min(diagonal + 1);
        }
    }
    row[to.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolved(text: &str) -> Vec<(String, Result<Event, String>)> {
        resolve(&text.split(',').map(str::to_owned).collect::<Vec<_>>())
    }

    #[test]
    fn names_have_the_numbers_of_the_manual_page() {
        for (word, name, kind, config) in [
            ("CYCLES:u", "cycles", 0, 0),
            ("papi_tot_ins", "instructions", 0, 1),
            ("PAPI_BR_MSP", "branch-misses", 0, 5),
            ("ref-cycles", "ref-cycles", 0, 9),
            ("PAPI_L1_DCM", "L1-dcache-load-misses", 3, 0x1_00_00),
            ("dtlb-load-misses", "dTLB-load-misses", 3, 0x1_00_03),
            ("LLC-stores", "LLC-stores", 3, 0x0_01_02),
            ("r01c7", "r01c7", 4, 0x1c7),
        ] {
            let encoding = Encoding { kind, config: [config, 0, 0], user: true, kernel: false };
            assert_eq!(resolved(word), [(name.to_owned(), Ok(Event::Perf(encoding)))]);
        }
    }

    #[test]
    fn every_alias_and_every_member_of_a_group_is_known() {
        let known = known();
        for name in ALIASES.iter().map(|it| &it.1).chain(GROUPS.iter().flat_map(|it| it.1)) {
            assert!(known.iter().any(|it| it.0 == *name), "{name}");
        }
    }

    #[test]
    fn a_counter_that_is_asked_for_twice_counts_once() {
        let names: Vec<_> = resolved("IPC,branch,cpu-cycles").into_iter().map(|it| it.0).collect();
        assert_eq!(names, ["cycles", "instructions", "branches", "branch-misses"]);
    }

    #[test]
    fn an_unknown_name_gets_the_nearest() {
        for (word, nearest) in [
            ("cylces", "cycles"),
            ("page_fault", "page-faults"),
            ("PAPI_TOT_CYCLES", "PAPI_TOT_CYC"),
            ("memry", "memory"),
        ] {
            let reason = resolved(word).remove(0).1.unwrap_err();
            assert!(reason.ends_with(&format!("`{nearest}`")), "{reason}");
        }
    }
}
