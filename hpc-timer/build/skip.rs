//! Finds the list that `HPC_TIMER_SKIP` names, and hands its entries to the crate.

use super::{key, skip_list};
use std::path::{Path, PathBuf};
use std::{env, fs};

/// The words that switch any other setting off.
const OFF: [&str; 8] = ["", "off", "0", "no", "false", "none", "disable", "disabled"];

pub(crate) fn pass_on() -> Result<(), String> {
    println!("cargo::rerun-if-env-changed=HPC_TIMER_SKIP");
    let typed: PathBuf = env::var_os("HPC_TIMER_SKIP").unwrap_or_default().into();
    if OFF.contains(&typed.to_string_lossy().trim().to_lowercase().as_str()) {
        return Ok(());
    }
    let file: PathBuf = if typed.is_absolute() { typed.clone() } else { beside_cargo(&typed)? };
    // Cargo reads this script's output by lines.
    let shown: String = file.to_string_lossy().replace(['\n', '\r'], "?");
    println!("cargo::rerun-if-changed={shown}");
    let list: Vec<u8> = fs::read(&file).map_err(|error| {
        let cure: &str = if typed.is_absolute() { "" } else { RELATIVE };
        format!(
            "HPC_TIMER_SKIP names {shown}, which cannot be read: {error}. `hpc-timer prune` writes \
             the list, and HPC_TIMER_SKIP=off builds without one.{cure}"
        )
    })?;
    let keys: Vec<u64> = skip_list::keys(&list).map_err(|fault| {
        format!("HPC_TIMER_SKIP names {shown}, which is not a list of probes: {fault}")
    })?;

    let table: PathBuf =
        Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("skip_keys.rs");
    fs::write(&table, format!("{keys:?}"))
        .map_err(|error| format!("cannot write {}: {error}", table.display()))?;
    let checksum: u64 = keys.iter().fold(0, |sum, it| key::extended(sum, &it.to_le_bytes()));
    println!("cargo::rustc-cfg=skip_list");
    println!("cargo::rustc-env=SKIP_LIST_FILE={shown}");
    println!("cargo::rustc-env=SKIP_LIST_ENTRIES={}", keys.len());
    println!("cargo::rustc-env=SKIP_LIST_CHECKSUM={:08x}", checksum >> 32);
    Ok(())
}

const RELATIVE: &str = " Give an absolute path, or put `HPC_TIMER_SKIP = { value = \"timers.skip\", \
                        relative = true }` under [env] in .cargo/config.toml.";

/// Starts the path at the folder in which cargo was started. This script runs in another.
fn beside_cargo(relative: &Path) -> Result<PathBuf, String> {
    println!("cargo::rerun-if-env-changed=PWD");
    // Only shells keep `PWD` true, so it is the second choice.
    #[cfg(unix)]
    let of_parent: Option<PathBuf> =
        fs::read_link(format!("/proc/{}/cwd", std::os::unix::process::parent_id())).ok();
    #[cfg(not(unix))]
    let of_parent: Option<PathBuf> = None;
    let folder: Option<PathBuf> = of_parent.or_else(|| Some(env::var_os("PWD")?.into()));
    folder.filter(|it| it.is_absolute()).map(|it| it.join(relative)).ok_or_else(|| {
        format!("HPC_TIMER_SKIP is a relative path, and cargo's folder is not known.{RELATIVE}")
    })
}
