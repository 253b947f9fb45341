//! Facts from Linux's `/proc`. Elsewhere they are unknown.

/// The processor's model or, failing that, its architecture.
pub fn cpu() -> Option<String> {
    field("/proc/cpuinfo", "model name").or_else(|| Some(std::env::consts::ARCH.to_owned()))
}

/// The first `name: value` line. The rest is not read: `/proc/cpuinfo` is slow on a large node.
pub(crate) fn field(file: &str, name: &str) -> Option<String> {
    use std::io::BufRead;
    let lines = std::io::BufReader::new(std::fs::File::open(file).ok()?).lines();
    lines.map_while(Result::ok).find_map(|line| {
        let (key, value) = line.split_once(':')?;
        (key.trim() == name).then(|| value.trim().to_owned())
    })
}
