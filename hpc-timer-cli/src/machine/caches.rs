//! The levels of the memory system, as Linux describes them, and the data that stays in each.

use std::collections::BTreeSet;
use std::path::Path;

const CPUS: &str = "/sys/devices/system/cpu";
/// Where the caches are unknown, this much is surely not in them.
const LEAST_FOR_MEMORY: usize = 512 << 20;

pub struct Cache {
    pub level: u8,
    /// The size of one such cache. The next field says how many the machine has.
    pub bytes: usize,
    instances: usize,
}

/// Data caches, nearest first. Empty where the system does not tell.
pub fn caches() -> Vec<Cache> {
    let read = |file: &Path| Some(std::fs::read_to_string(file).ok()?.trim().to_owned());
    let cpus: Vec<_> = std::fs::read_dir(CPUS).into_iter().flatten().flatten().collect();
    let cache = |index: usize| -> Option<Cache> {
        let field = |cpu: &Path, name: &str| read(&cpu.join(format!("cache/index{index}/{name}")));
        let first = Path::new(CPUS).join("cpu0");
        field(&first, "type").filter(|kind| kind != "Instruction")?;
        let sharers = cpus.iter().filter_map(|cpu| field(&cpu.path(), "shared_cpu_list"));
        Some(Cache {
            level: field(&first, "level")?.parse().ok()?,
            bytes: field(&first, "size")?.strip_suffix('K')?.parse::<usize>().ok()? << 10,
            instances: sharers.collect::<BTreeSet<String>>().len().max(1),
        })
    };
    (0..8).filter_map(cache).collect()
}

impl Cache {
    /// The bytes of this cache that each thread has to itself, when `threads` threads run.
    fn share(&self, threads: usize) -> usize {
        self.bytes / threads.div_ceil(self.instances)
    }
}

/// For each thread: the bytes that fit the cache at `level` but not the one before it, or for a
/// level past the last, that fit none.
pub fn working_set(caches: &[Cache], level: usize, threads: usize) -> usize {
    let nearer: usize = caches[..level].iter().map(|cache| cache.share(threads)).sum();
    match caches.get(level) {
        Some(cache) if level == 0 => cache.share(threads) / 2,
        Some(cache) => (4 * nearer).min(nearer + cache.share(threads) / 2),
        None => (6 * nearer).max(LEAST_FOR_MEMORY / threads),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn working_sets_follow_each_threads_share() {
        let caches =
            [(1, 32, 64), (2, 1024, 64), (3, 32_768, 8)].map(|(level, kibibytes, instances)| {
                Cache { level, bytes: kibibytes << 10, instances }
            });
        let sets = |threads| [0, 1, 2, 3].map(|level| working_set(&caches, level, threads) >> 10);
        assert_eq!(sets(1), [16, 128, 4224, 524_288]);
        // Two threads on each core, and sixteen on each L3.
        assert_eq!(sets(128), [8, 64, 1552, 15_456]);
    }
}
