//! Says what to do about a module whose samples lack names or lines.

use super::Weights;
use hpc_timer_data::profile::data::{Code, Module};

/// A gap gets a note if it has this share of all samples.
const LEAST_SHARE: f64 = 0.05;
const GIVE_IT: &str = "give that build to `hpc-timer resolve --binary FILE`";

/// `all_ns` is what all modules' samples stand for, and `failure` says why this one's binary was not read.
pub fn note(
    module: &Module,
    weights: &Weights,
    all_ns: f64,
    failure: Option<&String>,
) -> Option<String> {
    let time_of = |is_meant: &dyn Fn(&Code) -> bool| -> f64 {
        let addresses =
            module.code.iter().filter(|code| is_meant(code)).flat_map(|it| &it.addresses);
        addresses.filter_map(|address| weights.get(address)).sum()
    };
    let (file, own_ns, unnamed) = (&module.file, weights.values().sum::<f64>(), module.unnamed());
    let named_ns: f64 = time_of(&|code| code.function != unnamed);
    let is_systems: bool = ["/usr/lib", "/lib"].iter().any(|folder| file.starts_with(folder));
    let is_large = |nanoseconds: f64| nanoseconds > LEAST_SHARE * all_ns && file.starts_with('/');
    if is_large(own_ns - named_ns) {
        let share: f64 = 100.0 * (own_ns - named_ns) / all_ns;
        let cause: String = match failure {
            Some(failure) if module.identity.is_none() => failure.clone(),
            Some(failure) => format!("{failure}. Run the program again, or {GIVE_IT}"),
            None if is_systems => "is stripped. Install its package of debug symbols".to_owned(),
            None => format!(
                "is stripped. Build it without `strip` and run it again, or {GIVE_IT} unstripped"
            ),
        };
        return Some(format!("{share:.0}% of the samples have no name, since {file} {cause}"));
    }
    // The standard library comes with line tables, which a binary may keep while it has none of its own.
    let lineless_ns: f64 = time_of(&|code| code.line.is_none() && code.function != Code::PROBES);
    (is_large(lineless_ns) && lineless_ns > 0.5 * own_ns && !is_systems).then(|| {
        format!(
            "{file} has no line tables, so inlined functions and lines are not shown. Build it with \
             `debug = 1` under [profile.release], or with -g, and run it again"
        )
    })
}
