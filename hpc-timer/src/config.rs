//! The public way to change settings from code.

use crate::backend;
use crate::settings::Assignments;
use hpc_timer_data::Error;
use std::ffi::OsStr;
use std::path::Path;

/// The `HPC_TIMER_*` variables, set from code. Where both are set, the environment wins.
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// # std::env::set_current_dir(&folder).unwrap();
/// hpc_timer::Config::new().report("tree,callers").out("profile-%p.json").apply()?;
/// # Ok::<(), hpc_timer::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "settings take effect only through `apply`"]
pub struct Config {
    assignments: Assignments,
}

impl Config {
    /// No settings.
    ///
    /// ```
    /// hpc_timer::Config::new().apply()?;
    /// # Ok::<(), hpc_timer::Error>(())
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether to record at all, as `HPC_TIMER=on` or `off` says. Under the feature `standby` the default
    /// is false. Recording can be switched on at any time, and the run then starts at that moment. It
    /// cannot be switched off again: use [`pause`](crate::pause).
    ///
    /// ```
    /// hpc_timer::Config::new().record(true).apply()?;
    /// # Ok::<(), hpc_timer::Error>(())
    /// ```
    pub fn record(self, records: bool) -> Self {
        self.with("record", if records { "on" } else { "off" })
    }

    /// The views to print at the end: any of `summary,tree,flat,callers,threads,ranks,history`,
    /// `functions` and `lines`, or `off`. They are printed in full. The default is the short report.
    ///
    /// ```
    /// hpc_timer::Config::new().report("tree,threads").apply()?;
    /// # Ok::<(), hpc_timer::Error>(())
    /// ```
    pub fn report(self, views: impl AsRef<str>) -> Self {
        self.with("report", views.as_ref())
    }

    /// Where the report goes: `stderr` (the default), `stdout`, or a file, with placeholders as for
    /// [`out`](Self::out). Warnings go to stderr in any case.
    ///
    /// ```
    /// # let folder = tempfile::tempdir().unwrap();
    /// # std::env::set_current_dir(&folder).unwrap();
    /// hpc_timer::Config::new().report_to("report-%p.txt").apply()?;
    /// # Ok::<(), hpc_timer::Error>(())
    /// ```
    pub fn report_to(self, destination: impl AsRef<Path>) -> Self {
        self.with("report_to", destination.as_ref())
    }

    /// The profile file to write at the end, or `off`. Its folder is made if it is not there. `%r`
    /// stands for the rank, `%p` for the process id, `%h` for the host and `%%` for a percent sign.
    ///
    /// ```
    /// # let folder = tempfile::tempdir().unwrap();
    /// # std::env::set_current_dir(&folder).unwrap();
    /// hpc_timer::Config::new().out("run-%p.json").apply()?;
    /// # Ok::<(), hpc_timer::Error>(())
    /// ```
    pub fn out(self, file: impl AsRef<Path>) -> Self {
        self.with("out", file.as_ref())
    }

    /// `fenced` (the default), `fast` or `os`. It must come before the first probe.
    ///
    /// ```
    /// hpc_timer::Config::new().clock("fast").apply()?;
    /// # Ok::<(), hpc_timer::Error>(())
    /// ```
    pub fn clock(self, clock: impl AsRef<str>) -> Self {
        self.with("clock", clock.as_ref())
    }

    /// How often to rewrite the profile file, such as `30s` or `10m`. It must come before the first
    /// probe.
    ///
    /// ```
    /// # let folder = tempfile::tempdir().unwrap();
    /// # std::env::set_current_dir(&folder).unwrap();
    /// hpc_timer::Config::new().out("run.json").interval("10m").apply()?;
    /// # Ok::<(), hpc_timer::Error>(())
    /// ```
    pub fn interval(self, interval: impl AsRef<str>) -> Self {
        self.with("interval", interval.as_ref())
    }

    /// `on` (the default) reports when SIGTERM, SIGINT, SIGHUP, SIGXCPU, SIGALRM or SIGUSR2 ends the
    /// run. `usr1` also reports on SIGUSR1 and carries on. `off` installs no handler, and starts no
    /// thread. It must come before the first probe.
    ///
    /// ```
    /// hpc_timer::Config::new().signals("usr1").apply()?;
    /// # Ok::<(), hpc_timer::Error>(())
    /// ```
    pub fn signals(self, signals: impl AsRef<str>) -> Self {
        self.with("signals", signals.as_ref())
    }

    /// Which regions to time: globs with commas between, where a leading `-` excludes, as in
    /// `solver::*,-*::len`. It must come before the first probe.
    ///
    /// ```
    /// hpc_timer::Config::new().filter("solver::*,-*::len").apply()?;
    /// # Ok::<(), hpc_timer::Error>(())
    /// ```
    pub fn filter(self, patterns: impl AsRef<str>) -> Self {
        self.with("filter", patterns.as_ref())
    }

    /// The overhead to stay under, such as `2%`. Call paths that are too short and frequent for it
    /// are still counted, but only some of their calls are timed, and the rest are estimated. It must come before the first probe.
    ///
    /// ```
    /// hpc_timer::Config::new().budget("2%").apply()?;
    /// # Ok::<(), hpc_timer::Error>(())
    /// ```
    pub fn budget(self, percentage: impl AsRef<str>) -> Self {
        self.with("budget", percentage.as_ref())
    }

    /// What to count in every region: names of counters and of groups, with commas between, as in
    /// `ipc,cache,page-faults`. One that cannot be counted is no error: the first probe warns of it,
    /// and the report says why. It must come before the first probe.
    ///
    /// ```
    /// hpc_timer::Config::new().counters("ipc,page-faults").apply()?;
    /// # Ok::<(), hpc_timer::Error>(())
    /// ```
    pub fn counters(self, names: impl AsRef<str>) -> Self {
        self.with("counters", names.as_ref())
    }

    /// Whether to sample where each thread is, so that the command can show the functions and the lines
    /// inside a region: `off` (the default), `on`, or a rate such as `5000Hz`. It must come before the first
    /// probe.
    ///
    /// ```
    /// hpc_timer::Config::new().sample("on").apply()?;
    /// # Ok::<(), hpc_timer::Error>(())
    /// ```
    pub fn sample(self, rate: impl AsRef<str>) -> Self {
        self.with("sample", rate.as_ref())
    }

    /// The folder for a trace of every call, which is made if it is not there, or `off`. It must come
    /// before the first probe.
    ///
    /// ```
    /// hpc_timer::Config::new().trace("trace").apply()?;
    /// # Ok::<(), hpc_timer::Error>(())
    /// ```
    pub fn trace(self, folder: impl AsRef<Path>) -> Self {
        self.with("trace", folder.as_ref())
    }

    /// The size of each thread's trace buffer, such as `4MB`. The default is `1MB`. It must come
    /// before the first probe.
    ///
    /// ```
    /// hpc_timer::Config::new().trace("trace").trace_buffer("4MB").apply()?;
    /// # Ok::<(), hpc_timer::Error>(())
    /// ```
    pub fn trace_buffer(self, size: impl AsRef<str>) -> Self {
        self.with("trace_buffer", size.as_ref())
    }

    /// The size at which tracing stops, for all ranks together, such as `2GB`. The default is `10GB`.
    /// It must come before the first probe.
    ///
    /// ```
    /// hpc_timer::Config::new().trace("trace").trace_limit("2GB").apply()?;
    /// # Ok::<(), hpc_timer::Error>(())
    /// ```
    pub fn trace_limit(self, size: impl AsRef<str>) -> Self {
        self.with("trace_limit", size.as_ref())
    }

    /// With the `mpi` feature: `reduce` (the default) gives one report and one file for all ranks,
    /// and `files` has each rank save its own. `reduce,5m` waits that long for late ranks, in place of
    /// 20 s. `align` is `reduce` for a job in which every rank is traced: it also corrects the drift
    /// between their clocks.
    ///
    /// ```
    /// hpc_timer::Config::new().mpi("files").apply()?;
    /// # Ok::<(), hpc_timer::Error>(())
    /// ```
    pub fn mpi(self, mode: impl AsRef<str>) -> Self {
        self.with("mpi", mode.as_ref())
    }

    /// Makes the settings take effect. With timing off, it only checks the values.
    ///
    /// ```
    /// let error = hpc_timer::Config::new().clock("sundial").apply().unwrap_err();
    /// assert!(error.to_string().starts_with("`clock` cannot be \"sundial\""));
    /// ```
    ///
    /// # Errors
    ///
    /// If a value is not accepted, a setting comes too late, or the profile or report file cannot be written.
    /// Then none of these settings takes effect.
    pub fn apply(&self) -> Result<(), Error> {
        backend::configure(&self.assignments)
    }

    fn with(mut self, name: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.assignments.0.push((name, value.as_ref().to_owned()));
        self
    }
}
