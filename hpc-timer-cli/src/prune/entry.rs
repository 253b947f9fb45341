//! Writes a dropped probe as a line of the list. `hpc-timer/build/skip_list.rs` reads these.

use super::choice::{Candidate, Choice};
use anyhow::{Context, Result};
use hpc_timer_data::profile::IndexedProfile;
use hpc_timer_data::profile::data::Region;
use hpc_timer_data::view::style::counted;
use std::collections::BTreeSet;

/// A line for each probe that is dropped, in an order that does not depend on the run.
pub fn lines(profile: &IndexedProfile, choice: &Choice) -> Result<Vec<String>> {
    let regions: &[Region] = &profile.data.regions;
    let kept = choice.kept.iter().filter_map(|it| path_and_fingerprint(&regions[it.regions[0]]));
    let kept_paths: BTreeSet<&str> = kept.map(|(path, _)| path).collect();
    let line = |candidate: &Candidate| -> Result<String> {
        let region: &Region = &regions[candidate.regions[0]];
        let calls: String = counted(candidate.calls, "call");
        if !region.function {
            return Ok(format!("region \"{}\"  # {calls}", escaped(&region.name)));
        }
        let (path, fingerprint) = path_and_fingerprint(region).with_context(|| {
            format!(
                "the profile does not say how to compile out {}, as an older hpc-timer saved it. \
                 Build the program with this release, and run it again",
                region.name
            )
        })?;
        // A free function can do without its fingerprint, and then stays out when its body changes.
        if region.name.replace("r#", "") == path.replace("r#", "") && !kept_paths.contains(path) {
            return Ok(format!("fn {path}  # {calls}"));
        }
        let names: BTreeSet<String> =
            candidate.regions.iter().map(|&at| label(profile, at)).collect();
        Ok(format!("fn {path} {fingerprint}  # {}, {calls}", Vec::from_iter(names).join(" and ")))
    };
    let mut lines: Vec<String> = choice.dropped.iter().map(line).collect::<Result<_>>()?;
    lines.sort();
    Ok(lines)
}

/// The region's name as a report shows it, but with no tag.
pub fn label(profile: &IndexedProfile, region: usize) -> String {
    let tagged: String = profile.label(region);
    let tag: String = profile.data.regions[region].tagged("");
    tagged.strip_suffix(&tag).unwrap_or(&tagged).replace(char::is_control, "?")
}

/// `None` if the region has no key, or a damaged one.
fn path_and_fingerprint(region: &Region) -> Option<(&str, &str)> {
    let (path, fingerprint) = region.skip_key.as_ref()?.split_once(' ')?;
    let is_sound: bool = path.contains("::")
        && !path.contains(|it: char| it.is_whitespace() || it.is_control())
        && fingerprint.len() == 8
        && fingerprint.bytes().all(|digit| digit.is_ascii_hexdigit());
    is_sound.then_some((path, fingerprint))
}

fn escaped(name: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        _ if character.is_control() => character.escape_unicode().to_string(),
        _ => character.to_string(),
    };
    name.chars().map(escape).collect()
}
