//! Which processor this is. What some events count depends on it, so a profile records it.

use std::io::{BufRead, BufReader};

/// The processor's model or, failing that, its architecture. `None` on systems other than Linux.
pub fn processor_model() -> Option<String> {
    let model = || -> Option<String> {
        // Only the first processor's lines are read, since the whole file is slow on a large node.
        let lines = BufReader::new(std::fs::File::open("/proc/cpuinfo").ok()?).lines();
        let line: String =
            lines.map_while(Result::ok).find(|line| line.starts_with("model name"))?;
        Some(line.split_once(':')?.1.trim().to_owned())
    };
    cfg!(target_os = "linux").then(|| model().unwrap_or_else(|| std::env::consts::ARCH.to_owned()))
}
