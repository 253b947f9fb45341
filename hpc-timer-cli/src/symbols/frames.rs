//! Chooses, among the functions that are inlined at an address, the one that the user would want to see.

use hpc_timer_data::profile::data::Code;

/// A function, and the line in it that is running.
#[derive(Default)]
pub struct Frame {
    pub function: String,
    pub file: Option<String>,
    pub line: Option<u32>,
}

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    User,
    Timer,
    Dependency,
    /// The standard library of Rust, C or C++.
    Language,
}

const TIMERS_CRATES: [&str; 3] = ["hpc-timer", "hpc-timer-data", "hpc-timer-counters"];

/// `frames` go from the innermost outwards. The user's innermost line wins, and failing that a dependency's.
pub fn credit(frames: Vec<Frame>) -> Option<Code> {
    let innermost = |owners: &[Owner]| frames.iter().position(|it| owners.contains(&it.owner()));
    let at: usize = (innermost(&[Owner::User, Owner::Timer]))
        .or_else(|| innermost(&[Owner::Dependency]))
        .or(frames.len().checked_sub(1))?;
    let frame: &Frame = &frames[at];
    if frame.owner() == Owner::Timer {
        return Some(Code { function: Code::PROBES.to_owned(), ..Code::default() });
    }
    // A closure counts as part of the function that it is written in. With line tables alone it has no name
    // to tell that, and the nearest caller in its file is the best evidence.
    let callers = frames[at..].iter().filter(|it| it.file == frame.file);
    let function: Option<&str> =
        callers.map(|it| without_closures(&it.function)).find(|it| !it.is_empty());
    Some(Code {
        function: function.unwrap_or("{closure}").to_owned(),
        line: frame.file.clone().zip(frame.line),
        inlined: frames[..at].last().map(|it| it.function.clone()),
        addresses: Vec::new(),
    })
}

fn without_closures(function: &str) -> &str {
    let is_closure =
        |name: &str| ["{closure", "{{closure", "{async_"].iter().any(|it| name.starts_with(it));
    match function.rsplit_once("::") {
        _ if is_closure(function) => "",
        Some((outer, name)) if is_closure(name) && name.ends_with('}') => without_closures(outer),
        _ => function,
    }
}

impl Frame {
    fn owner(&self) -> Owner {
        let Some(file) = &self.file else {
            let path: &str = self.function.trim_start_matches('<');
            let is_timers =
                |name: &&str| path.starts_with(&format!("{}::", name.replace('-', "_")));
            // The user's future is inlined into the `poll` that times it.
            let is_ours: bool = TIMERS_CRATES.iter().any(is_timers) && !path.ends_with("::poll");
            return if is_ours { Owner::Timer } else { Owner::User };
        };
        // A package's folder has the version in its name if it is from a registry.
        let package: Option<&str> =
            file.rsplit_once("/src/").and_then(|(it, _)| it.rsplit('/').next());
        let package = package
            .map(|it| it.trim_end_matches(|it: char| it.is_ascii_digit() || ".-".contains(it)));
        let has = |parts: &[&str]| parts.iter().any(|part| file.contains(part));
        if package.is_some_and(|it| TIMERS_CRATES.contains(&it)) {
            Owner::Timer
        } else if has(&[
            "/rustc/",
            "/rust/deps/",
            "/rustlib/src/",
            "/usr/include/",
            "/usr/lib/gcc/",
        ]) {
            Owner::Language
        } else if has(&["/registry/src/", "/git/checkouts/"]) {
            Owner::Dependency
        } else {
            Owner::User
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STD: &str = "/rustc/59807616/library/core/src/iter/range.rs";
    const RAYON: &str = "/home/u/.cargo/registry/src/index/rayon-1.11.0/src/iter/mod.rs";
    const TIMER: &str = "/home/u/.cargo/registry/src/index/hpc-timer-0.1.0/src/probe/future.rs";
    const OWN: &str = "/home/u/hpc-timer/solver/src/cg.rs";

    fn credited(frames: &[(&str, &str)]) -> (String, Option<u32>, Option<String>) {
        let frame = |(line, &(function, file)): (u32, &(&str, &str))| Frame {
            function: function.to_owned(),
            file: Some(file.to_owned()).filter(|it| !it.is_empty()),
            line: Some(line),
        };
        let code = credit((1..).zip(frames).map(frame).collect()).unwrap();
        (code.function, code.line.map(|it| it.1), code.inlined)
    }

    #[test]
    fn inlined_code_goes_to_the_users_innermost_line() {
        let frames =
            [("lt", STD), ("next", STD), ("cg::dot::{{closure}}", OWN), ("rayon::bridge", RAYON)];
        assert_eq!(credited(&frames), ("cg::dot".into(), Some(3), Some("next".into())));
        let frames = [("{closure#0}<f64>", OWN), ("fold", STD), ("cg::dot", OWN)];
        assert_eq!(credited(&frames), ("cg::dot".into(), Some(1), None));
        let frames = [("next", STD), ("rayon::bridge", RAYON), ("call_once", STD)];
        assert_eq!(credited(&frames), ("rayon::bridge".into(), Some(2), Some("next".into())));
        assert_eq!(credited(&[("lt", STD), ("core::sort", STD)]).0, "core::sort");
    }

    #[test]
    fn the_timers_code_is_told_from_the_users_whichever_is_inlined_into_the_other() {
        assert_eq!(credited(&[("get", STD), ("enter", TIMER), ("cg::dot", OWN)]).0, Code::PROBES);
        assert_eq!(credited(&[("cg::serve::{{closure}}", OWN), ("poll", TIMER)]).0, "cg::serve");
        assert_eq!(credited(&[("hpc_timer::record::exit", "")]).0, Code::PROBES);
        assert_eq!(credited(&[("hpc_timer_demo::main", "")]).0, "hpc_timer_demo::main");
    }
}
