//! The other names that counters go by. Profiles hold only the usual one.

/// `perf`'s short forms, and the PAPI presets that mean one of its portable events.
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

/// Letter case is left as it is, unless `name` is an alias.
pub fn usual_name(name: &str) -> &str {
    let alias = ALIASES.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(name));
    alias.map_or(name, |(_, usual)| usual)
}
