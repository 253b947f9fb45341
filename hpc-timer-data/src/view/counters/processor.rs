//! What the portable cache events count on the processor that a profile was recorded on.
//!
//! The kernel maps each portable name to a different event on each family of processors. A profile
//! is often read on another machine, so the family comes from the name that the run recorded.

use crate::profile::data::Run;

/// The families whose portable events differ in a way that a reader of the tables must know.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::view) enum Processor {
    /// AMD's family 17h and later, and Hygon's processors, which derive from it.
    Zen,
    AmdBeforeZen,
    Arm,
    /// Merged runs of several processors, or an AMD processor whose name does not tell its family.
    Unclear,
    /// Intel's, whose events mean what their names say, and any of which nothing is known.
    Other,
}

/// Each row has some processors, some counters, and what these count there.
const MEANINGS: [(&[Processor], &[&str], &str); 8] = {
    use Processor::{AmdBeforeZen, Arm, Unclear, Zen};
    const CACHE: &[&str] = &["cache-references", "cache-misses"];
    [
        (
            &[Zen, AmdBeforeZen],
            CACHE,
            "cache-references and cache-misses are those of the L2 cache",
        ),
        (&[Arm], CACHE, "cache-references and cache-misses are those of the L1 data cache"),
        (&[AmdBeforeZen], &["LLC-loads", "LLC-load-misses"], "LLC is the L2 cache"),
        (&[Zen, AmdBeforeZen], &["L1-dcache-loads"], "L1-dcache-loads includes stores"),
        (&[Zen], &["dTLB-loads"], "dTLB-loads counts only the accesses that missed the L1 TLB"),
        (&[Zen], &["iTLB-loads"], "iTLB-loads counts only the fetches that hit in the L2 TLB"),
        (
            &[Arm],
            &["dTLB-load-misses", "iTLB-load-misses"],
            "a TLB miss is a miss of the L1 TLB, which need not be a page walk",
        ),
        (
            &[Unclear],
            &["cache-references", "cache-misses", "dTLB-loads"],
            "the level that the cache and TLB events count is not known, since the name fits \
             several families. So there is no dTLB miss %",
        ),
    ]
};

impl Processor {
    pub(in crate::view) fn of(run: &Run) -> Self {
        run.cpu.as_deref().map_or(Self::Other, Self::named)
    }

    /// `name` is the model name in `/proc/cpuinfo`. Most Arm kernels give none, and the run then
    /// records its architecture.
    fn named(name: &str) -> Self {
        let has_any = |words: &[&str]| words.iter().any(|word| name.contains(word));
        if has_any(&["EPYC", "Ryzen", "RYZEN", "Instinct", "Hygon"]) {
            Self::Zen
        } else if has_any(&["Opteron", "Phenom", "AMD FX"]) {
            Self::AmdBeforeZen
        } else if has_any(&["aarch64", "ARMv8"]) {
            Self::Arm
        } else if has_any(&["AMD", "(various)"]) {
            Self::Unclear
        } else {
            Self::Other
        }
    }

    /// The title of `dTLB-load-misses` as a percentage of `dTLB-loads`, or `None` where it is not
    /// known what that ratio means. On Zen the divisor counts L2 TLB accesses, not loads.
    pub(super) fn dtlb_miss_title(self) -> Option<&'static str> {
        match self {
            Self::Zen => Some("L2 dTLB miss %"),
            Self::Unclear => None,
            Self::AmdBeforeZen | Self::Arm | Self::Other => Some("dTLB miss %"),
        }
    }

    /// A clause for each of these counters that does not count what its name says.
    pub(in crate::view) fn meanings(self, counters: &[String]) -> Vec<&'static str> {
        let applies = |(processors, names, _): &(&[Self], &[&str], &str)| {
            processors.contains(&self) && counters.iter().any(|it| names.contains(&it.as_str()))
        };
        MEANINGS.into_iter().filter(applies).map(|(_, _, meaning)| meaning).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Processor;

    #[test]
    fn the_family_follows_from_the_recorded_name() {
        for (name, family) in [
            ("AMD EPYC 7763 64-Core Processor", Processor::Zen),
            ("AMD Ryzen Threadripper PRO 5995WX 64-Cores", Processor::Zen),
            ("AMD Instinct MI300A Accelerator", Processor::Zen),
            ("Hygon C86 7285 32-core Processor", Processor::Zen),
            ("AMD Opteron(tm) Processor 6276", Processor::AmdBeforeZen),
            ("AMD Eng Sample", Processor::Unclear),
            ("aarch64", Processor::Arm),
            ("Intel(R) Xeon(R) Platinum 8480+", Processor::Other),
        ] {
            assert_eq!(Processor::named(name), family, "{name}");
        }
    }
}
