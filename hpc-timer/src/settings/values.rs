//! What each setting accepts.

use super::filter::Patterns;
use hpc_timer_data::units;
use hpc_timer_data::view::Kind;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum ClockKind {
    #[default]
    Fenced,
    Fast,
    Os,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Signals {
    #[default]
    On,
    Off,
    Usr1,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mpi {
    /// One output for all ranks. The duration is how long to wait for the other ranks.
    Reduce(Duration),
    /// The same, and a trace's clocks are measured in `MPI_Init` too. That waits for all ranks to agree,
    /// and so is not the default.
    Align(Duration),
    Files,
}

const MPI_DEADLINE: Duration = Duration::from_secs(20);

impl Default for Mpi {
    fn default() -> Self {
        Self::Reduce(MPI_DEADLINE)
    }
}

/// Where the report is printed.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Destination {
    #[default]
    Stderr,
    Stdout,
    File(PathBuf),
}

/// `None` is a setting that was not given.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Settings {
    pub(crate) record: Option<bool>,
    pub(crate) report: Option<Vec<Kind>>,
    pub(crate) report_to: Option<Destination>,
    pub(crate) out: Option<PathBuf>,
    pub(crate) clock: Option<ClockKind>,
    pub(crate) interval: Option<Duration>,
    pub(crate) signals: Option<Signals>,
    pub(crate) filter: Option<Patterns>,
    pub(crate) budget_percent: Option<f64>,
    pub(crate) counters: Option<Vec<String>>,
    pub(crate) sample_hz: Option<u32>,
    pub(crate) trace: Option<PathBuf>,
    pub(crate) trace_buffer: Option<u64>,
    pub(crate) trace_limit: Option<u64>,
    pub(crate) mpi: Option<Mpi>,
}

/// The words with which people switch a setting off. A file of such a name is written `./off`.
const OFF: [&str; 7] = ["off", "0", "no", "false", "none", "disable", "disabled"];

const ON: [&str; 6] = ["on", "1", "yes", "true", "enable", "enabled"];

/// The rate is a prime, so that it does not keep step with a program's own rhythms.
const USUAL_SAMPLE_HZ: u32 = 499;

/// Settings as they were typed, each with its name.
#[derive(Clone, Debug, Default)]
pub(crate) struct Assignments(pub(crate) Vec<(&'static str, OsString)>);

impl Settings {
    /// These settings, changed by `assignments`. A relative path is taken to start in `folder`, which
    /// is a pattern. The error names a value that is not accepted.
    pub(crate) fn with(mut self, assignments: &Assignments, folder: &Path) -> Result<Self, String> {
        for (name, value) in &assignments.0 {
            let refusal =
                |accepted: &str| format!("`{name}` cannot be {value:?}: it takes {accepted}");
            self.set(name, value).map_err(refusal)?;
        }
        for path in [&mut self.out, &mut self.trace].into_iter().flatten() {
            *path = folder.join(&path);
        }
        if let Some(Destination::File(path)) = &mut self.report_to {
            *path = folder.join(&path);
        }
        Ok(self)
    }

    /// Sets the setting of this name. An empty value leaves it as it is. The error says what is
    /// accepted.
    pub(crate) fn set(&mut self, name: &str, value: &OsStr) -> Result<(), &'static str> {
        let text: String = value.to_string_lossy().trim().to_lowercase();
        let is_off: bool = OFF.contains(&text.as_str());
        let path =
            || (!is_off).then(|| value.to_str().map_or(value, |it| it.trim().as_ref()).into());
        match name {
            _ if text.is_empty() => {}
            "record" if is_off || ON.contains(&text.as_str()) => self.record = Some(!is_off),
            "record" => return Err("on or off"),
            "report" if is_off => self.report = Some(Vec::new()),
            "signals" if is_off => self.signals = Some(Signals::Off),
            "interval" if is_off => self.interval = None,
            "budget" if is_off => self.budget_percent = None,
            "counters" if is_off => self.counters = None,
            "sample" if is_off => self.sample_hz = None,
            "sample" if ON.contains(&text.as_str()) => self.sample_hz = Some(USUAL_SAMPLE_HZ),
            "report" => {
                let accepted = "any of summary, tree, flat, callers, threads, ranks, history, functions and lines, with commas between; or off";
                self.report = Some(views(&text).ok_or(accepted)?);
            }
            "report_to" => {
                self.report_to = Some(match text.as_str() {
                    "stderr" => Destination::Stderr,
                    "stdout" | "-" => Destination::Stdout,
                    _ => Destination::File(path().ok_or(
                        "stderr, stdout or a file; HPC_TIMER_REPORT=off prints no report",
                    )?),
                });
            }
            "out" => self.out = path(),
            "clock" => {
                let clocks = [
                    ("fenced", ClockKind::Fenced),
                    ("fast", ClockKind::Fast),
                    ("os", ClockKind::Os),
                ];
                self.clock = Some(keyword(&text, clocks).ok_or("fenced, fast or os")?);
            }
            "interval" => {
                let accepted =
                    "a time of 1ms or more with its unit, such as 500ms, 30s, 10m or 1.5h";
                self.interval = Some(interval(&text).ok_or(accepted)?);
            }
            "signals" => {
                let modes = [("on", Signals::On), ("usr1", Signals::Usr1)];
                self.signals = Some(keyword(&text, modes).ok_or("on, off or usr1")?);
            }
            "filter" => {
                let accepted = "globs with commas between, such as solver::*,-*::len; none may be empty or have a lone bracket";
                self.filter = Some(Patterns::parse(&value.to_string_lossy()).ok_or(accepted)?);
            }
            "budget" => {
                let accepted = "a percentage above 0 and up to 100, with its sign, such as 2%";
                self.budget_percent = Some(percentage(&text).ok_or(accepted)?);
            }
            "counters" => {
                let names: Vec<String> =
                    words(&value.to_string_lossy()).map(str::to_owned).collect();
                let accepted = "names of counters and groups with commas between, such as ipc,os";
                self.counters = Some(Some(names).filter(|it| !it.is_empty()).ok_or(accepted)?);
            }
            "sample" => {
                let accepted =
                    "on, off, or a rate from 10Hz to 20kHz with its unit, such as 5000Hz";
                self.sample_hz = Some(rate_hz(&text).ok_or(accepted)?);
            }
            "trace" => self.trace = path(),
            "trace_buffer" => {
                let bytes: Option<u64> =
                    units::size(&text).filter(|it| (4_000..=1 << 30).contains(it));
                self.trace_buffer = Some(bytes.ok_or("a size from 4kB to 1GB, such as 4MB")?);
            }
            "trace_limit" => {
                let bytes: Option<u64> = units::size(&text).filter(|it| *it >= 32_000);
                self.trace_limit = Some(bytes.ok_or("a size of 32kB or more, such as 2GB")?);
            }
            "mpi" => {
                self.mpi =
                    Some(mpi(&text).ok_or(
                        "reduce, align or files; or one with a deadline, such as reduce,5m",
                    )?)
            }
            _ => return Err("nothing"),
        }
        Ok(())
    }
}

#[cfg(recording)]
impl Settings {
    pub(crate) const NAMES: [&str; 15] = [
        "record",
        "report",
        "report_to",
        "out",
        "clock",
        "interval",
        "signals",
        "filter",
        "budget",
        "counters",
        "sample",
        "trace",
        "trace_buffer",
        "trace_limit",
        "mpi",
    ];

    pub(crate) fn records(&self) -> bool {
        self.record.unwrap_or(cfg!(feature = "enabled"))
    }

    pub(crate) fn saves_files(&self) -> bool {
        self.out.is_some() || self.trace.is_some()
    }

    /// Some settings cannot change after the first probe. This names the first of them on which `other`
    /// differs.
    pub(crate) fn fixed_difference(&self, other: &Self) -> Option<&'static str> {
        [
            ("record", self.records() != other.records()),
            ("clock", self.clock.unwrap_or_default() != other.clock.unwrap_or_default()),
            ("interval", self.interval != other.interval),
            ("filter", self.filter != other.filter),
            ("budget", self.budget_percent != other.budget_percent),
            ("counters", self.counters != other.counters),
            ("sample", self.sample_hz != other.sample_hz),
            ("trace", self.trace != other.trace),
            ("trace_buffer", self.trace_buffer != other.trace_buffer),
            ("trace_limit", self.trace_limit != other.trace_limit),
            ("signals", self.signals.unwrap_or_default() != other.signals.unwrap_or_default()),
        ]
        .into_iter()
        .find_map(|(name, differs)| differs.then_some(name))
    }
}

fn keyword<T, const N: usize>(text: &str, choices: [(&str, T); N]) -> Option<T> {
    choices.into_iter().find_map(|(word, choice)| (word == text).then_some(choice))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|word| !word.is_empty())
}

fn views(text: &str) -> Option<Vec<Kind>> {
    let all = [
        ("summary", Kind::Summary),
        ("tree", Kind::Tree),
        ("flat", Kind::Flat),
        ("callers", Kind::Callers),
        ("threads", Kind::Threads),
        ("ranks", Kind::Ranks),
        ("history", Kind::History),
        ("functions", Kind::Functions),
        ("lines", Kind::Lines),
    ];
    let mut views: Vec<Kind> = Vec::new();
    for word in words(text) {
        if !views.contains(&keyword(word, all)?) {
            views.extend(keyword(word, all));
        }
    }
    (!views.is_empty()).then_some(views)
}

fn interval(text: &str) -> Option<Duration> {
    units::duration(text).filter(|it| *it >= Duration::from_millis(1))
}

fn mpi(text: &str) -> Option<Mpi> {
    let (mode, deadline): (&str, Duration) = match words(text).collect::<Vec<&str>>()[..] {
        ["files"] => return Some(Mpi::Files),
        [mode] => (mode, MPI_DEADLINE),
        // A longer duration could overflow when it is added to an instant.
        [mode, deadline] => (mode, interval(deadline).filter(|it| it.as_secs() < 1 << 30)?),
        _ => return None,
    };
    match mode {
        "reduce" => Some(Mpi::Reduce(deadline)),
        "align" => Some(Mpi::Align(deadline)),
        _ => None,
    }
}

fn rate_hz(text: &str) -> Option<u32> {
    let number: &str = text.strip_suffix("hz")?;
    let (number, unit): (&str, f64) =
        number.strip_suffix('k').map_or((number, 1.0), |it| (it, 1e3));
    let hertz: f64 = number.trim().parse::<f64>().ok()? * unit;
    (10.0..=20_000.0).contains(&hertz).then(|| hertz.round() as u32)
}

fn percentage(text: &str) -> Option<f64> {
    text.strip_suffix('%')?
        .trim()
        .parse()
        .ok()
        .filter(|percent| *percent > 0.0 && *percent <= 100.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(name: &str, value: &str) -> Result<Settings, &'static str> {
        let mut settings = Settings::default();
        settings.set(name, value.as_ref()).map(|()| settings)
    }

    #[test]
    fn case_spaces_repeats_and_empty_values_are_fine() {
        let views = set("report", " Flat , TREE,flat,").unwrap().report;
        assert_eq!(views, Some(vec![Kind::Flat, Kind::Tree]));
        assert_eq!(set("report", "OFF").unwrap().report, Some(vec![]));
        assert_eq!(set("clock", "Fast ").unwrap().clock, Some(ClockKind::Fast));
        assert_eq!(set("out", "My File.JSON").unwrap().out, Some("My File.JSON".into()));
        assert_eq!(set("signals", " "), Ok(Settings::default()));
    }

    #[test]
    fn the_usual_words_switch_off_what_code_has_set_and_paths_lose_stray_spaces() {
        let set_all = |settings: Settings, values: [&str; 5]| {
            let names = ["out", "trace", "interval", "budget", "counters"];
            let assignments = Assignments(names.into_iter().zip(values.map(Into::into)).collect());
            settings.with(&assignments, Path::new("/start")).unwrap()
        };
        let on = set_all(Settings::default(), [" run 1.json\r", "./off ", "1s", "2%", "os"]);
        assert_eq!(on.out.as_deref(), Some(Path::new("/start/run 1.json")));
        assert_eq!(on.trace.as_deref(), Some(Path::new("/start/off")));
        for word in ["off", " OFF ", "0", "No", "false", "none\r"] {
            assert_eq!(set_all(on.clone(), [word; 5]), Settings::default(), "{word}");
        }
    }

    #[test]
    fn intervals_need_a_unit() {
        for (text, milliseconds) in
            [("50ms", 50), ("30 S", 30_000), ("10m", 600_000), ("0.5h", 1_800_000)]
        {
            assert_eq!(
                set("interval", text).unwrap().interval,
                Some(Duration::from_millis(milliseconds))
            );
        }
        for text in ["30", "0s", "-1s", "s", "infs", "1e400s", "3 days"] {
            assert!(set("interval", text).is_err(), "{text}");
        }
    }

    #[test]
    fn sizes_are_decimal_unless_they_say_otherwise() {
        for (text, bytes) in
            [("4MB", 4_000_000), ("1.5 g", 1_500_000_000), ("64KiB", 65_536), ("50000", 50_000)]
        {
            assert_eq!(set("trace_limit", text).unwrap().trace_limit, Some(bytes));
        }
        for text in ["4", "MB", "-4MB", "4 megs", "2GB"] {
            assert!(set("trace_buffer", text).is_err(), "{text}");
        }
    }

    #[test]
    fn only_a_reduction_has_a_deadline() {
        assert_eq!(
            set("mpi", "Reduce, 2m").unwrap().mpi,
            Some(Mpi::Reduce(Duration::from_secs(120)))
        );
        assert!(set("mpi", "files,2m").is_err());
    }

    #[test]
    fn a_budget_is_a_percentage() {
        assert_eq!(set("budget", "0.5 %").unwrap().budget_percent, Some(0.5));
        for text in ["2", "0%", "-1%", "101%", "nan%", "2,5%"] {
            assert!(set("budget", text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_rate_of_sampling_needs_its_unit() {
        for (text, hertz) in
            [("On", 499), ("1", 499), ("5000Hz", 5000), (" 2.5 kHz\r", 2500), ("10 hz", 10)]
        {
            assert_eq!(set("sample", text).unwrap().sample_hz, Some(hertz), "{text}");
        }
        for text in ["5000", "9Hz", "21kHz", "Hz", "nanHz", "1ms", "-100Hz"] {
            assert!(set("sample", text).is_err(), "{text}");
        }
    }

    #[test]
    fn off_does_not_mix_with_views() {
        for text in ["off,tree", "trees", ","] {
            assert!(set("report", text).is_err(), "{text}");
        }
    }
}
