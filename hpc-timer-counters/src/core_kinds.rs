//! Finds out whether the processor has several kinds of core, as Intel's hybrid processors and
//! Arm's big.LITTLE ones do.
//!
//! Each kind of core has a PMU of its own, and the kernel binds a hardware event to one PMU. While
//! the thread runs on another kind of core, the event is enabled but not running. A multiplexed
//! event looks exactly the same, so only the list of PMUs can tell that scaling would be wrong.

use super::encoding::Encoding;
use std::path::Path;

/// Where Linux lists the PMUs, with a folder for each.
pub(super) const SYSFS_FOLDER: &str = "/sys/bus/event_source/devices";

/// The PMUs of the kinds of core, sorted by name.
#[derive(Default)]
pub(super) struct CoreKinds(Vec<Pmu>);

struct Pmu {
    name: String,
    /// The processors that it serves, as in `0-7,16`.
    cpus: String,
    /// The `type` by which `perf_event_open` selects it.
    kind: Option<u32>,
}

impl CoreKinds {
    /// Only the PMU of a kind of core has a file `cpus`. That of a memory controller, or of any
    /// other shared unit, has `cpumask` instead. The file is empty if the kind is switched off.
    pub(super) fn read(folder: &Path) -> Self {
        let pmu = |entry: std::fs::DirEntry| -> Option<Pmu> {
            let read = |file: &str| std::fs::read_to_string(entry.path().join(file)).ok();
            let cpus: String = read("cpus")?.trim().to_owned();
            let kind: Option<u32> = read("type").and_then(|text| text.trim().parse().ok());
            let name: String = entry.file_name().to_string_lossy().into_owned();
            (!cpus.is_empty()).then_some(Pmu { name, cpus, kind })
        };
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        let mut pmus: Vec<Pmu> = entries.filter_map(pmu).collect();
        pmus.sort_by(|left, right| left.name.cmp(&right.name));
        Self(pmus)
    }

    /// Whether `event` counts on only one of several kinds of core, and so misses any time on the
    /// others.
    pub(super) fn limit(&self, event: &Encoding) -> bool {
        self.0.len() > 1 && event.needs_pmu()
    }

    /// Says, as a clause, on which cores `event` counts.
    pub(super) fn describe(&self, event: &Encoding) -> String {
        // Portable events go to the PMU of raw codes, which on Intel is that of the large cores.
        // On Arm no PMU has that type, and the event goes to the first one that accepts it.
        let kind: u32 = match event.kind {
            Encoding::HARDWARE | Encoding::CACHE => Encoding::RAW,
            other => other,
        };
        let counted: Option<&Pmu> = self.0.iter().find(|pmu| pmu.kind == Some(kind));
        let kinds: Vec<String> =
            self.0.iter().map(|pmu| format!("{} is CPUs {}", pmu.name, pmu.cpus)).collect();
        format!(
            "this processor has {} kinds of core ({}), and only {} is counted",
            kinds.len(),
            kinds.join("; "),
            counted.map_or("the one that the kernel picks", |pmu| &pmu.name)
        )
    }

    /// Reads a mock sysfs folder, in which each PMU has a name, a type, and one further file.
    #[cfg(test)]
    pub(super) fn mock(pmus: &[(&str, u32, &str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, kind, file, text) in pmus {
            let pmu = folder.path().join(name);
            std::fs::create_dir(&pmu).unwrap();
            std::fs::write(pmu.join("type"), format!("{kind}\n")).unwrap();
            std::fs::write(pmu.join(file), format!("{text}\n")).unwrap();
        }
        Self::read(folder.path())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn event(kind: u32) -> Encoding {
        Encoding::new(kind, 0)
    }

    #[test]
    fn an_intel_hybrid_counts_on_the_kind_that_the_event_selects() {
        let kinds =
            CoreKinds::mock(&[("cpu_core", 4, "cpus", "0-15"), ("cpu_atom", 10, "cpus", "16-23")]);
        assert_eq!(
            kinds.describe(&event(Encoding::HARDWARE)),
            "this processor has 2 kinds of core (cpu_atom is CPUs 16-23; cpu_core is CPUs 0-15), \
             and only cpu_core is counted"
        );
        assert!(kinds.describe(&event(Encoding::CACHE)).ends_with("only cpu_core is counted"));
        assert!(kinds.describe(&event(10)).ends_with("only cpu_atom is counted"));
        // Types 1 and 2 are software events and tracepoints, which count on every core.
        let limited = [0, 1, 2, 3, 4, 10].map(|kind| kinds.limit(&event(kind)));
        assert_eq!(limited, [true, false, false, true, true, true]);
    }

    #[test]
    fn on_big_little_the_counted_kind_is_not_guessed() {
        let kinds = CoreKinds::mock(&[
            ("armv8_cortex_a55", 8, "cpus", "0-3"),
            ("armv8_cortex_a76", 9, "cpus", "4-7"),
        ]);
        assert!(kinds.limit(&event(Encoding::HARDWARE)));
        assert!(kinds.describe(&event(Encoding::HARDWARE)).contains("that the kernel picks"));
    }

    #[test]
    fn shared_units_and_cores_that_are_off_are_no_second_kind() {
        for kinds in [
            CoreKinds::mock(&[
                ("armv8_pmuv3_0", 8, "cpus", "0-63"),
                ("arm_cmn", 9, "cpumask", "0"),
            ]),
            CoreKinds::mock(&[("cpu_core", 4, "cpus", "0-15"), ("cpu_atom", 10, "cpus", "")]),
            CoreKinds::mock(&[("cpu", 4, "rdpmc", "1")]),
            CoreKinds::read(Path::new("no such folder")),
        ] {
            assert!(!kinds.limit(&event(Encoding::HARDWARE)));
        }
    }
}
