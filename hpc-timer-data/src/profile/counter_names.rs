//! What a counter's name means: its aliases and its unit. Profiles hold only the usual name.

/// Pairs of an alias and the usual name. The aliases are `perf`'s other spellings, and the PAPI
/// presets that mean one of its portable events.
pub const ALIASES: [(&str, &str); 22] = [
    ("cpu-cycles", "cycles"),
    ("branch-instructions", "branches"),
    ("idle-cycles-frontend", "stalled-cycles-frontend"),
    ("idle-cycles-backend", "stalled-cycles-backend"),
    ("faults", "page-faults"),
    ("cs", "context-switches"),
    ("migrations", "cpu-migrations"),
    ("PAPI_TOT_CYC", "cycles"),
    ("PAPI_REF_CYC", "ref-cycles"),
    ("PAPI_TOT_INS", "instructions"),
    ("PAPI_BR_INS", "branches"),
    ("PAPI_BR_MSP", "branch-misses"),
    ("PAPI_L1_DCM", "L1-dcache-load-misses"),
    ("PAPI_L1_LDM", "L1-dcache-load-misses"),
    ("PAPI_L1_STM", "L1-dcache-store-misses"),
    ("PAPI_L1_DCR", "L1-dcache-loads"),
    ("PAPI_L1_DCW", "L1-dcache-stores"),
    ("PAPI_L1_ICM", "L1-icache-load-misses"),
    ("PAPI_L3_LDM", "LLC-load-misses"),
    ("PAPI_L3_STM", "LLC-store-misses"),
    ("PAPI_TLB_DM", "dTLB-load-misses"),
    ("PAPI_TLB_IM", "iTLB-load-misses"),
];

/// Resolves an alias, in any letter case: `papi_tot_cyc` gives `cycles`. Any other name is returned
/// as it is.
pub fn usual_name(name: &str) -> &str {
    let alias = ALIASES.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(name));
    alias.map_or(name, |(_, usual)| usual)
}

/// What a counter's figures are measured in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    /// A plain count.
    Events,
    /// A time.
    Nanoseconds,
    /// A size.
    Bytes,
}

/// The counters that do not count events.
const UNITS: [(&str, Unit); 6] = [
    ("cpu-time", Unit::Nanoseconds),
    ("user-time", Unit::Nanoseconds),
    ("system-time", Unit::Nanoseconds),
    ("cpu-clock", Unit::Nanoseconds),
    ("task-clock", Unit::Nanoseconds),
    ("alloc-bytes", Unit::Bytes),
];

impl Unit {
    /// Looks the unit up by the counter's name, because a profile file does not record it.
    pub fn of(counter: &str) -> Self {
        // libpfm4 puts the name of the PMU in front, as in `perf::task-clock`.
        let name: &str = counter.rsplit_once("::").map_or(counter, |(_, name)| name);
        UNITS.iter().find(|(it, _)| *it == name).map_or(Self::Events, |&(_, unit)| unit)
    }
}

#[cfg(test)]
mod tests {
    use super::Unit;

    #[test]
    fn a_counter_counts_events_unless_it_is_listed() {
        let units = ["user-time", "perf::task-clock", "alloc-bytes", "cycles"].map(Unit::of);
        assert_eq!(units, [Unit::Nanoseconds, Unit::Nanoseconds, Unit::Bytes, Unit::Events]);
    }
}
